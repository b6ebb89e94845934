"""Reading a graph file, in the format that its extension or its opening names."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from trustsim.agents.errors import InputError
from trustsim.agents.garbage import uncollected
from trustsim.agents.schema import unknown
from trustsim.sim.network import Network, Reading
from trustsim.sim.readers import json_tables
from trustsim.sim.readers.data_files import DataFile, data_files, reading
from trustsim.sim.readers.delimited import Ragged, read_delimited
from trustsim.sim.readers.graphs import edge_lists, matrices, node_link
from trustsim.sim.readers.graphs.adjacency_lists import read_adjacency_list
from trustsim.sim.readers.graphs.gml import read_gml
from trustsim.sim.readers.graphs.listed_edges import ListedEdges
from trustsim.sim.readers.graphs.lookalikes import AS_ADJACENCY_LIST
from trustsim.sim.readers.graphs.pajek import read_pajek
from trustsim.sim.readers.graphs.xml_formats import read_xml
from trustsim.sim.readers.table_sources import NOT_TEXT, open_table

# Each format's extensions, and how its text opens after any comments.
_READ = {
    "graphml": (".graphml .xml", r"<(\?xml|!--|graphml|graph\s|svg)"),
    "gexf": (".gexf", r"<gexf"),
    "gml": (".gml", r'(creator\s+".*\s+)?(version\s.*\s+)?graph\s*\['),
    "pajek": (".net .paj .pajek", r"\*(vertices|network)\s"),
    "mtx": (".mtx .mm", r"%+MatrixMarket"),
    "adjlist": (".adjlist", r"# GMT \w{3} \w{3} "),
    "sif": (".sif", None),
}
_NOT_READ = {
    "Graphviz's DOT": (".dot .gv", r"(/\*.*\s+|//.*\s+)*(strict\s+)?(di)?graph\b[^\n,;]*\s*\{"),
    "LGL": (".lgl", r"\A(?!# \D\S*\n\d)(# \S+\n([^#\s]+( [-+.\de]+)?\n)+){2}"),
    "LEDA": (".leda .gw .lgr", r"LEDA\.GRAPH"),
    "DIMACS": (".dimacs .col .gr", r"(c( .*)?\n)*p [a-z]+ \d+ \d+\n"),
    "UCINET's DL": (".dl", r"dl[\s,]+n\w?\s*="),
    "GUESS's GDF": (".gdf", r"nodedef>"),
    "Netdraw's VNA": (".vna", r"\*(node|tie) data"),
    "Tulip's TLP": (".tlp", r"\(tlp\s"),
    "the Trivial Graph Format": (".tgf", r"\A(\d+( .*)?\n)+#\n\d+ \d+"),
    "graph6 or sparse6": (".g6 .s6 .graph6 .sparse6", r">>(graph|sparse)6<<"),
    "METIS": (".metis", None),
    "YAML": (".yaml .yml", None),
}
FORMATS = ("edgelist", "matrix", *_READ)


def read_graph(
    path: Path,
    directed: bool | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    **options: Any,
) -> Network:
    """`options` are `ignore_case`, and an edge list's `source`, `target` and `weight`."""
    with reading(path), uncollected():
        if format not in (None, *FORMATS):
            raise unknown("format", str(format), FORMATS)
        files = data_files(path, encoding)
        if len(files) != 1:
            names = ", ".join(file.path.name for file in files[:10]) or "none"
            raise InputError(f"a graph is one file, so unpack it. The files here are: {names}")
        listed = _listed(files[0], format or _format(files[0]), directed, options)
        pa.default_memory_pool().release_unused()
        network, direction, why = listed.network(directed)
    edges = network.edges if network.directed else network.edges // 2
    how = Reading(path.name, listed.format, network.principals, edges, direction, why)
    return replace(network, reading=how)


def _format(file: DataFile) -> str | None:
    """None for a table or JSON, whose contents must show what it is."""
    if file.suffix in NOT_TEXT:
        return None
    known = _READ | _NOT_READ
    named = (name for name, (suffixes, _) in known.items() if file.suffix in suffixes.split())
    opened = (
        name
        for name, (_, opening) in known.items()
        if opening and re.match(rf"(\s*[#%].*\n)*?\s*({opening})", file.head, re.IGNORECASE)
    )
    name = next(named, None) or next(opened, None)
    if name in _NOT_READ:
        raise InputError(
            f"this seems to be {name}, which cannot be read. Save the graph as GraphML, or set "
            f"format if it is one of {', '.join(FORMATS)}"
        )
    return name


def _listed(
    file: DataFile, name: str | None, directed: bool | None, options: dict[str, Any]
) -> ListedEdges:
    if name in (None, "edgelist", "matrix"):
        return _from_table(file, name, directed, options)
    if name in ("adjlist", "sif"):
        return read_adjacency_list(file, **_only(options, "ignore_case"), sif=name == "sif")
    _only(options)
    if name == "mtx":
        return matrices.read_matrix_market(file, directed)
    return {"gml": read_gml, "pajek": read_pajek}.get(str(name), read_xml)(file)


def _from_table(
    file: DataFile, name: str | None, directed: bool | None, options: dict[str, Any]
) -> ListedEdges:
    columns = [options[key] for key in ("source", "target", "weight") if key in options]
    vocabulary = edge_lists.edge_vocabulary(*columns)
    text = file.suffix not in NOT_TEXT
    try:
        if text and json_tables.is_json(file):
            values = json_tables.documents(file)
            if name is None and (graph := node_link.find_graph(values)):
                _only(options)
                return node_link.read_node_link(graph)
            table = json_tables.read_json(values, vocabulary)
        elif text and edge_lists.is_from_networkx(file):
            table = read_delimited(edge_lists.as_plain_text(file), vocabulary)
        else:
            table = open_table(file, vocabulary)
    except Ragged as error:
        raise InputError(f"{error}. Or this may be {AS_ADJACENCY_LIST}") from None
    if name == "matrix" or (name is None and not columns and matrices.is_matrix(table)):
        return matrices.read_matrix(table, directed, **_only(options, "ignore_case"))
    return edge_lists.read_edge_list(table, directed, sure=name is not None, **options)


def _only(options: dict[str, Any], *taken: str) -> dict[str, Any]:
    if others := [key for key in options if key not in taken]:
        raise InputError(f"this is not an edge list, so it takes no {', '.join(others)}")
    return options
