"""GML, which networkx parses once a few of its words are respelled."""

import re

from trustsim.agents.errors import InputError
from trustsim.sim.readers.data_files import DataFile
from trustsim.sim.readers.graphs.listed_edges import Drawing, ListedEdges

# Strings and comments are matched only so that nothing within them is.
_WORDS = re.compile(
    r'"[^"]*"|#.*|\b(?:(?P<graph>graph\s*\[)|(?P<own>directed|multigraph)(?=\s+\d)'
    r"|(?P<infinite>(?:NaN|Inf)\b)|(?P<creator>Creator +Gephi)"
    r"|(?<!\.)(?P<mantissa>\d++)(?=[eE][-+]?\d))"
)


def read_gml(file: DataFile) -> ListedEdges:
    import networkx as nx

    text = _WORDS.sub(_respelled, file.text())
    try:
        graph = nx.parse_gml(text, label=None)
    except MemoryError:
        raise
    except Exception as error:  # networkx meets damaged input with errors of every kind.
        raise InputError(f"cannot be read as GML: {error}") from None
    drawing, directed = Drawing(), graph.graph.get("stated_directed", 0)
    for node, data in graph.nodes(data=True):
        drawing.add_node(node, {name.removeprefix("stated_"): data[name] for name in data})
    for source, target, data in graph.edges(data=True):
        drawing.add_edge(source, target, bool(data.get("stated_directed", directed)), data)
    return drawing.listed("GML", numbered=True)


def _respelled(word: re.Match[str]) -> str:
    if word["graph"]:  # So that networkx keeps every edge, and the way that it is written.
        return "graph [ directed 1 multigraph 1 "
    if word["own"]:
        return f"stated_{word[0]}"
    if word["infinite"]:
        return word[0].upper()
    if word["creator"]:  # Gephi leaves out the quotes.
        return ""
    # networkx would read 1e-05 as the number 1, and an attribute e of -5.
    return f"{word[0]}.0" if word["mantissa"] else word[0]
