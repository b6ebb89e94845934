"""GraphML and GEXF, from the tree that ElementTree parses.

networkx refuses or misreads graphs that mix directions, and both it and igraph drop nested graphs,
and any graph after the first, without a word.
"""

from collections.abc import Callable, Iterable
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLParser, fromstring

from trustsim.agents.errors import InputError
from trustsim.sim.readers.data_files import OBJECT_GROWTH, DataFile
from trustsim.sim.readers.graphs.listed_edges import Drawing, ListedEdges, only_graph

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_ONE_WAY = _TRUTH | {"directed": True, "undirected": False, "mutual": False}
_TYPES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(["int", "integer", "long"], int),
    **dict.fromkeys(["float", "double"], float),
    "boolean": lambda text: _TRUTH[text.strip().lower()],
}


class _Declared:
    """The attributes that a file declares for its nodes, or for its edges."""

    def __init__(self, declarations: Iterable[Element], name: str, kind: str) -> None:
        self.keys: dict[str | None, tuple[str, Callable[[str], Any]]] = {}
        self.defaults: dict[str, Any] = {}
        for each in declarations:
            key = each.get("id")
            self.keys[key] = each.get(name, str(key)), _TYPES.get(each.get(kind, ""), str)
            self.defaults |= self.values([(key, each.findtext("default"))])

    def values(self, given: Iterable[tuple[str | None, str | None]]) -> dict[str, Any]:
        """The attributes of an element that gives this text for each key."""
        values = dict(self.defaults)
        for key, text in given:
            if key not in self.keys:
                raise InputError(f"the attribute {key!r} is used but not declared")
            name, convert = self.keys[key]
            if not text or text.isspace():
                continue
            try:
                values[name] = convert(text)
            except (KeyError, ValueError):
                raise InputError(f"{text[:60]!r} does not fit the type of {name}") from None
        return values


def read_xml(file: DataFile) -> ListedEdges:
    try:
        root = fromstring(file.content(OBJECT_GROWTH), XMLParser(encoding=file.encoding))
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"this is not valid XML: {error}") from None
    for element in root.iter():  # Each version of a format has a namespace of its own.
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in ("graphml", "gexf"):
        kind = {"graph": "XGMML", "svg": "an SVG picture"}.get(root.tag, f"XML of <{root.tag}>")
        raise InputError(f"this is {kind}, which cannot be read. Save the graph as GraphML")
    graph = only_graph(root.findall("graph"))
    return _graphml(root) if root.tag == "graphml" else _gexf(graph)


def _graphml(root: Element) -> ListedEdges:
    if root.find(".//hyperedge") is not None:
        raise InputError("the graph has hyperedges, but an edge must join just two nodes")
    declared = {
        kind: _Declared(
            (key for key in root.findall("key") if key.get("for", "all") in (kind, "all")),
            "attr.name",
            "attr.type",
        )
        for kind in ("node", "edge")
    }

    def attributes(element: Element) -> dict[str, Any]:
        given = ((data.get("key"), data.text) for data in element.findall("data"))
        return declared[element.tag].values(given)

    drawing = Drawing()
    for node in root.iter("node"):
        drawn = node.findtext("data//NodeLabel")  # yEd keeps labels in its drawing.
        drawing.add_node(node.get("id"), ({"label": drawn} if drawn else {}) | attributes(node))
    for graph in root.iter("graph"):
        for edge in graph.findall("edge"):
            one_way = _one_way(edge.get("directed", graph.get("edgedefault", "undirected")))
            drawing.add_edge(edge.get("source"), edge.get("target"), one_way, attributes(edge))
    return drawing.listed("GraphML")


def _gexf(graph: Element) -> ListedEdges:
    declared = {
        kind: _Declared(graph.findall(f"attributes[@class='{kind}']/attribute"), "title", "type")
        for kind in ("node", "edge")
    }
    declared["edge"].keys.setdefault("weight", ("weight", float))  # Gephi need not declare it.

    def attributes(element: Element, own: str) -> dict[str, Any]:
        values = [each.attrib for part in element.findall("attvalues") for each in part]
        given = [(value.get("for", value.get("id")), value.get("value")) for value in values]
        if element.tag == "edge" and [key for key, _ in given].count("weight") > 1:
            raise InputError("an edge's weight changes over time. Export the graph at one moment")
        return declared[element.tag].values(given) | (
            {own: element.get(own)} if own in element.attrib else {}
        )

    drawing = Drawing()
    for node in graph.iter("node"):
        drawing.add_node(node.get("id"), attributes(node, "label"))
    for edge in graph.iter("edge"):
        one_way = _one_way(edge.get("type", graph.get("defaultedgetype", "undirected")))
        drawing.add_edge(
            edge.get("source"), edge.get("target"), one_way, attributes(edge, "weight")
        )
    return drawing.listed("GEXF")


def _one_way(word: str) -> bool:
    if word.lower() not in _ONE_WAY:
        raise InputError(f"{word!r} is not a direction that an edge can have")
    return _ONE_WAY[word.lower()]
