"""GML, which is keys with values: numbers, strings, or more keys with values in square brackets.

networkx's reader takes 1e-05 for 1, loses the direction of single edges, and is far slower.
"""

import html
import re
from collections import defaultdict
from typing import Any

from trustsim.agents.errors import InputError
from trustsim.sim.readers.data_files import DataFile
from trustsim.sim.readers.graphs.listed_edges import Drawing, ListedEdges, only_graph

_ENTRY = re.compile(
    r"""\s*(?: (?P<key>[A-Za-z]\w*+) \s* (?:
        (?P<whole>[-+]?[0-9]{1,999}) (?![\w.])
        | (?P<opening>\[)
        | (?P<real>[-+]?(?:(?>[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|nan))) (?![\w.])
        | "(?P<string>[^"]*)"
        | (?P<word>[A-Za-z]\w*)
    ) | (?P<closing>\]) | (?P<comment>\#.*) | (?P<other>\S.*) | \Z )""",
    re.VERBOSE,
)
_MAY_LACK_QUOTES = ("id", "label", "source", "target", "Creator")

Entries = dict[str, list[Any]]
"""All the values of each key."""


def read_gml(file: DataFile) -> ListedEdges:
    graph = only_graph(_objects(_parsed(file.text()), "graph"))
    drawing, (directed, *_) = Drawing(), graph.get("directed", [0])
    for node in map(_attributes, _objects(graph, "node")):
        drawing.add_node(_id(node.pop("id", None)), node)
    for edge in map(_attributes, _objects(graph, "edge")):
        source, target = _id(edge.get("source")), _id(edge.get("target"))
        if (one_way := edge.get("directed", directed)) not in (0, 1):
            raise InputError(f"`directed` must be 0 or 1, not {one_way!r:.60}")
        drawing.add_edge(source, target, bool(one_way), edge)
        for end in source, target:
            if end not in drawing.nodes:
                raise InputError(f"an edge ends at {end!r}, which is not among the nodes")
    return drawing.listed("GML", numbered=True)


def _parsed(text: str) -> Entries:
    nested: list[Entries] = [defaultdict(list)]
    for entry in _ENTRY.finditer(text):
        key, kind = entry["key"], entry.lastgroup
        if kind == "whole":
            nested[-1][key].append(int(entry[kind]))
        elif kind == "opening":
            nested.append(defaultdict(list))
            nested[-2][key].append(nested[-1])
        elif kind == "closing" and len(nested) > 1:
            nested.pop()
        elif kind == "real":
            nested[-1][key].append(float(entry[kind]))
        elif kind == "string" or (kind == "word" and key in _MAY_LACK_QUOTES):
            nested[-1][key].append(_unescaped(entry[kind]))
        elif kind not in (None, "comment"):
            line = text.count("\n", 0, entry.start(kind)) + 1
            raise InputError(f"line {line}: {entry[0].strip()[:60]!r} cannot be read as GML")
    if len(nested) > 1:
        raise InputError("this GML is cut short: a [ is never closed")
    return nested[0]


def _unescaped(text: str) -> str:
    """A string on one line. Only whole entities count, or the `&copy` in a link would become ©."""
    text = " ".join(map(str.strip, text.split("\n"))) if "\n" in text else text
    return re.sub(r"&#?\w{1,30};", lambda entity: html.unescape(entity[0]), text)


def _objects(entries: Entries, key: str) -> list[Entries]:
    if not all(isinstance(value, dict) for value in entries[key]):
        raise InputError(f"in GML, each {key} must be followed by [")
    return entries[key]


def _attributes(entries: Entries) -> dict[str, Any]:
    """A key that is repeated has a list of values, which networkx may open with a mark."""
    attributes = {}
    for key, values in entries.items():
        if isinstance(values[0], dict):
            values = [_attributes(each) if isinstance(each, dict) else each for each in values]
        marked = values[0] == "_networkx_list_start"
        attributes[key] = values[0] if len(values) == 1 else values[marked:]
    return attributes


def _id(value: Any) -> Any:
    if isinstance(value, list | dict):
        raise InputError(f"{value!r:.60} is not one id")
    return value
