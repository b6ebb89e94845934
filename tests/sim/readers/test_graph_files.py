import gzip
import json
import random
import zipfile

import networkx as nx
import pytest

from trustsim.agents.errors import InputError
from trustsim.sim import limits
from trustsim.sim.readers.graph_files import read_graph


def edges(network):
    ends = network.labels[network.raters].tolist(), network.labels[network.partners].tolist()
    weights = [] if network.weights is None else [network.weights.tolist()]
    return set(zip(*ends, *weights, strict=True))


WEIGHTED = {(1, 2, 0.5), (2, 10, 2.0), (10, 1, 1.5)}
SPELLINGS = {
    "konect": "% asym posweighted\n% 3 3 3\n1 2 .5 100 \n2  10\t2 101\n10 1 1.5 102\n",
    "gephi": "Source,Target,Type,Id,Label,Weight\n"
    "1,2,Directed,0,,0.5\n2,10,Directed,1,,2\n10,1,Directed,2,,1.5",
    "reordered": "weight,TO ,from\n0.5,2,1\n2,10,2\n1.5,1,10\n",
    "decimal commas": "1;2;0,5\r\n2;10;2\r\n10;1;1,5\r\n",
    "spaces and decimal commas": "1 2 0,5\n2 10 2,0\n10 1 1,5\n",
    "title": "\ufeffMy graph, 2024\n\nu;v;Weight\n1;2;0,5\n;;\n2;10;2\n  \n10;1;1,5\n\n",
    "title as wide as the table": "My own graph\n\nsource target weight\n1 2 .5\n2 10 2\n10 1 1.5",
    "title with no header": "My graph,,\n,,\n1,2,.5\n2,10,2\n10,1,1.5\n",
    "pandas": ",a,b,weight\n0,1,2.0,0.5\n1,2,10.0,2\n2,10,1.0,1.5\n",
    "networkx": "1 2 {'weight': 0.5}\n2 10 {'a': 1, 'weight': 2}\n10 1 {'weight': 1.5, 'b': 'x'}\n",
    "comments": "#made today\n1 2 .5\n# 7 8\n2 10 2\n% a longer remark here\n10 1 1.5\n",
    "commented header": "# target, source, weight\n2,1,.5\n10,2,2\n1,10,1.5\n",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("name", ["edges.csv", "out [1].gz"])
def test_every_spelling_gives_the_same_graph(read, text, name):
    network = read(text, name, directed=True)
    assert edges(network) == WEIGHTED
    assert network.labels.tolist() == [1, 2, 10]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Directed graph: a.txt\r\n# FromNodeId\tToNodeId\r\n1\t2\r\n", {(1, 2)}),
        ("# Undirected graph: a.txt\n1\t2\n", {(1, 2), (2, 1)}),
        ("% sym unweighted\n1 2\n", {(1, 2), (2, 1)}),
        ("% bip unweighted\n1 1\n", {("left 1", "right 1"), ("right 1", "left 1")}),
        ("Source,Target,Type\n1,2,Undirected\n2,3,directed\n", {(1, 2), (2, 1), (2, 3)}),
        ("rater,ratee,source\n1,2,web\n", {(1, 2)}),
        ("source,target,service\n1,2,web\n", {(1, 2), (2, 1)}),
        ("1 2\n2 1\n2 3\n", {(1, 2), (2, 1), (2, 3)}),
    ],
)
def test_direction_comes_from_the_file(read, text, expected):
    assert edges(read(text)) == expected


def test_an_unmarked_list_is_undirected_unless_some_edges_stand_both_ways(read):
    with pytest.raises(InputError, match=r"edges\.txt: .*directed = false"):
        read("1 0\n" + "".join(f"{i} {i + 1}\n" for i in range(30)))
    assert read("1 2\n2 3\n").edges == 4
    assert read("1 2\n2 3\n", directed=True).edges == 2
    assert read("% asym\n1 2\n2 3\n", directed=False).edges == 4


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("007,7\n7,8\n", ["007", "7", "8"]),
        ("NA,null\nnull,nan\n", ["NA", "nan", "null"]),
        ("#a,#b\n#b,#c\n", ["#a", "#b", "#c"]),
        ("to be\nbe or\n", ["be", "or", "to"]),
        ('"Ann Lee" "Bob"\n"Bob" "Cy D"\n', ["Ann Lee", "Bob", "Cy D"]),
        ('"a", "b"\n"b", "c"\n"a", "c"\n', ["a", "b", "c"]),
        ("Jose\u0301,a\na,Jos\u00e9\n", ["Jos\u00e9", "a"]),
        ("a\xa0b,c\nc,a b\n", ["a b", "c"]),
        ("source,target\nsource,a\na,target\n", ["a", "source", "target"]),
        ("99999999999999999999,1\n", ["1", "99999999999999999999"]),
    ],
)
def test_ids_are_kept_as_written(read, text, labels):
    assert read(text, directed=True).labels.tolist() == labels


def test_options_settle_what_is_ambiguous(read):
    text = "boss,worker\nAnn,bob\nbob,ann\n"
    options = {"source": "worker", "target": "boss", "directed": True}
    assert edges(read(text, **options, ignore_case=True)) == {("bob", "ann"), ("ann", "bob")}
    assert edges(read(text, **options, ignore_case=False)) == {("bob", "Ann"), ("ann", "bob")}
    assert read("1 2 5\n", weight="none", directed=True).weights is None
    assert read("1 2 1700000000\n", directed=True).weights is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("source,target\n", "no rows"),
        ("1 1\n", "no edges"),
        ("1 2\n1 3 5\n1 4 5\n", "line 1 has 2"),
        ("# a\n1 2\n\n# b c d\n3\n4 5\n", "line 5 has 1"),
        ("a,b,weight\n1,2,1\n\n,,\n# c\n2,3,x\n", "line 6: 'x' in weight is not a number"),
        ("a;b;weight\n1;2;1,000\n", "decimal comma or thousands"),
        ("boss,worker\nann,bob\nbob,cy\n", "line 1: 'boss' .* name or data"),
        ("Ann,bob\nbob,ann\n", "letter case"),
        ("1 2\n#2 3\n", "line 2: .* id or a comment"),
        ("from,to\n1,2\nfrom,to\n2,3\n", "line 3: .* repeats the header"),
        ("| from | to |\n|---|---|\n| a | b |\n", "line 2: .* Markdown"),
        ("a,b,c\n1,2,3\n", "Set source and target"),
        ("0,1,0,0,1\n1,0,1,0,0\n", "Set source and target"),
        ("% sym\n1 2\n", "Remove directed = true"),
        ("%%MatrixMarket matrix coordinate\n3 3 1\n1 2 1\n", "cannot be read as Matrix Market"),
        ("caf\xe9,a\n".encode("latin-1"), "UTF-8"),
        ("1 2\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_a_doubtful_edge_list_gets_a_message(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, directed=True)


@pytest.mark.parametrize("suffix", ["graphml", "gml", "gexf", "net", "graphml.gz"])
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_what_networkx_writes_is_read_back(tmp_path, suffix, kind):
    graph = kind()
    graph.add_weighted_edges_from([("Ann Lee", "007", 0.5), ("007", "7", 2.0)])
    graph.add_node("alone")
    path = tmp_path / f"graph.{suffix}"
    getattr(nx, f"write_{suffix.removesuffix('.gz').replace('net', 'pajek')}")(graph, path)
    network = read_graph(path)
    assert network.labels.tolist() == list(graph)
    assert edges(network) == set(graph.to_directed().edges(data="weight"))
    assert read_graph(path, directed=False).edges == 4


GML = """Creator "a graph [ of blogs" graph
[ directed 1 node [ id 5 label "é" side 0 ] node [ id 6 label "é" side 1 ] node [ id 7 ]
edge [ source 5 target 6 value 2 ] edge [ source 5 target 6 ] edge [ source 6 target 6 ] ]"""
PAJEK = '% note\n*Vertices 4\n1 "a b" 0.1 0.2\n2 "a b"\n*Arcs\n*Edges\n1 2 2.5\n2 3 c Blue\n'
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="r" for="node" attr.name="role" attr.type="string"><default>buyer</default></key>
<graph edgedefault="directed"><node id="1"/><node id="2"><data key="r">seller</data></node>
<edge source="1" target="2"/><edge source="1" target="2"/></graph></graphml>"""


def test_gml_may_repeat_edges_and_labels(read):
    network = read(GML, "blogs.GML")
    assert edges(network) == {(5, 6, 3.0)}
    assert (network.principals, network.self_loops, network.repeated_edges) == (3, 1, 1)
    assert network.attributes["side"].tolist() == [0, 1, None]


def test_gml_keeps_the_attributes_that_networkx_writes(read):
    graph = nx.path_graph(2)
    given = {"one": [1], "two": [1, 2.5], "deep": {"x": {"y": 'é&"'}}, "link": "a&copy=1"}
    graph.nodes[0].update(given, low=-float("inf"))
    network = read("\n".join(nx.generate_gml(graph)), "a.gml")
    assert {name: network.attributes[name][0] for name in given} == given
    assert network.attributes["low"][0] == -float("inf")


def test_graphml_defaults_apply(read):
    network = read(GRAPHML, "a.graphml")
    assert (edges(network), network.repeated_edges) == ({(1, 2)}, 1)
    assert network.attributes["role"].tolist() == ["buyer", "seller"]


def test_each_pajek_section_has_its_own_direction(read):
    network = read(PAJEK, "a.net")
    assert (network.principals, network.directed) == (4, False)
    assert edges(network) == {(1, 2, 2.5), (2, 1, 2.5), (2, 3, 1), (3, 2, 1)}
    mixed = "*vertices 3\n*Edgeslist\n1 2\n*Arcslist\n3 1 2\n"
    assert edges(read(mixed, "a.net")) == {(1, 2), (2, 1), (3, 1), (3, 2)}
    assert edges(read("*Vertices 2\n*Matrix\n0 3\n0 0\n", "a.net")) == {(1, 2, 3)}
    with pytest.raises(InputError, match=r"line 3: .* no vertex 3"):
        read("*Vertices 2\n*Arcs\n1 3\n", "a.net")


def graphml(body, default="undirected"):
    key = '<key id="w" for="edge" attr.name="weight" attr.type="double"/>'
    return f'<graphml>{key}<graph edgedefault="{default}">{body}</graph></graphml>'


def gexf(edges, default="directed"):
    graph = (
        f'<graph defaultedgetype="{default}"><nodes><node id="a"/></nodes><edges>{edges}</edges>'
    )
    return f'<gexf xmlns="http://gexf.net/1.2">{graph}</graph></gexf>'


def both_ways(*edges):
    return {*edges, *((b, a, *rest) for a, b, *rest in edges)}


AB, BC = '<edge source="a" target="b"', '<edge source="b" target="c"'
ABC = " ".join(f'node [ id {i} label "{name}" ]' for i, name in enumerate("abc"))
MIXED = {("a", "b"), ("b", "c"), ("c", "b")}
PATH = both_ways(("a", "b"), ("b", "c"))
FORMATS = {
    "exponents.gml": (
        f"graph [ {ABC} edge [ source 0 target 1 weight 1e-05 ] edge [ source 1 target 2 "
        "weight 2.5E+3 ] ]",
        both_ways(("a", "b", 1e-5), ("b", "c", 2500)),
    ),
    "mixed.gml": (
        f"graph [ {ABC} edge [ source 2 target 1 ] edge [ source 0 target 1 directed 1 ] ]",
        MIXED,
    ),
    "mixed.graphml": (graphml(f'{AB}/>{BC} directed="false"/>', "directed"), MIXED),
    "mixed.gexf": (gexf(f'{AB}/>{BC} type="mutual"/>'), MIXED),
    "weight.gexf": (gexf(f'{AB} weight="2"/>'), {("a", "b", 2)}),
    "nested.graphml": (
        graphml(
            f'<node id="team"><graph edgedefault="undirected">{BC}/></graph></node>{AB}/>',
            "directed",
        ),
        MIXED,
    ),
    "repeated ids.graphml": (
        graphml("".join(f'{AB} id="0"><data key="w">{w}</data></edge>' for w in (2, 3))),
        both_ways(("a", "b", 5)),
    ),
    "graphml.txt": (graphml(f"{AB}/>{BC}/>"), PATH),
    "two modes.net": (
        '*Vertices 3 1\n1 "b"\n2 "a"\n3 "c"\n*Matrix\n1 2\n',
        both_ways(("b", "a", 1), ("b", "c", 2)),
    ),
    "lines.json": ('{"to": "b", "from": "a"}\n\n{"from": "b", "to": "c", "x": {"y": 1}}', PATH),
    "keyed.json": ('{"n": 2, "edges": [["a", "b"], ["b", "c"]]}', PATH),
    "d3.json": (
        '{"nodes": [{"name": "x"}, {"name": "y"}], '
        '"links": [{"source": 0, "target": 1, "value": 3}]}',
        both_ways((0, 1, 3)),
    ),
    "cytoscape.json": (
        '{"elements": [{"data": {"id": "a"}}, {"data": {"id": "b"}}, '
        '{"data": {"id": "e", "source": "a", "target": "b"}}]}',
        both_ways(("a", "b")),
    ),
    "sigma.json": (
        '{"options": {"type": "mixed"}, "nodes": [{"key": "a"}, {"key": "b"}, {"key": "c"}], '
        '"edges": [{"source": "a", "target": "b"}, '
        '{"source": "b", "target": "c", "undirected": true}]}',
        MIXED,
    ),
    "stated.json": ('{"directed": true, "edges": [["a", "b", 2]]}', {("a", "b", 2)}),
    "data.json": ('[["a", "b", {"weight": 2}]]', both_ways(("a", "b", 2))),
    "data.jsonl": ('{"from": "a", "to": "b", "data": {"weight": 2}}', both_ways(("a", "b", 2))),
    "gephi.gml": (
        f"graph [ Creator Gephi x NaN {ABC} edge [ source 0 target 1 ] ]",
        both_ways(("a", "b")),
    ),
    "from R.csv": ('"","V1","V2"\n"1","a","b"\n"2","b","c"\n', PATH),
    "pattern.mtx": (
        "%%MatrixMarket matrix coordinate pattern symmetric\n% a note\n3 3 2\n2 1\n3 2\n",
        both_ways((1, 2), (2, 3)),
    ),
    "general.txt": (
        "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1e-3\n",
        {(1, 2, 1e-3)},
    ),
    "labelled.csv": (";b;a\na;0,5;\nb;0;2\n", {("a", "b", 0.5), ("b", "a", 2)}),
    "numbered.csv": (",5,7,\n5,0,1,\n7,2,0,\n", {(5, 7, 1), (7, 5, 2)}),
    "path.adjlist": ("# a note\nb a c\nalone\n", PATH),
    "colons.adjlist": ("a: b\nb: c\nc: b\n", MIXED),
    "path.sif": ("b pp a c\n", PATH),
    "tuples.txt": ("(0, 0) (0, 1) {}\n", both_ways(("(0, 0)", "(0, 1)"))),
    "pandas.csv": ("0,1\na,b\nb,c\n", PATH),
    "roles.csv": ("Seller,Buyer ID,stars\nx,a,1\nx,b,2\n", {("a", "x"), ("b", "x")}),
    "flags.csv": ("from,to,directed\na,b,TRUE\nb,c,FALSE\n", MIXED),
    "kinds.csv": ("source,target,type\na,b,friend\nb,c,foe\n", PATH),
    "kinds.txt": ("a b friend\nb c friend\n", PATH),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_its_edges(read, name):
    text, expected = FORMATS[name]
    assert edges(read(text, name)) == expected


MATRIX = "0,1,1,0\n1,0,1,0\n1,1,0,1\n0,0,1,0\n"
THREE_EACH = "".join(f"{i} {(i + 1) % 30} {(i + 2) % 30} {(i + 5) % 30}\n" for i in range(30))


@pytest.mark.parametrize(
    ("text", "form", "pairs"),
    [
        (MATRIX, "matrix", 4),
        (THREE_EACH, "adjlist", 90),
        ("1 2 3 4\n2 3\n3 4\n", "adjlist", 5),
        ("a pp b\nb pp c\nc pp d\nd pp a\n", "sif", 4),
        ("1 pp 2\n2 pp 3\n", "sif", 2),
        ("a: b\nb: c\n", "adjlist", 2),
        ("0,1,2\n1,2,4\n", "edgelist", 2),
    ],
)
def test_the_format_that_a_refusal_names_reads_the_file(read, text, form, pairs):
    with pytest.raises(InputError, match=f'format = "{form}"'):
        read(text)
    assert read(text, format=form).reading.edges == pairs


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.graphml", graphml(f"{AB}/></graph><graph>{BC}/>"), "holds 2 graphs"),
        ("a.graphml", graphml("<hyperedge/>"), "hyperedges"),
        ("a.graphml", graphml('<node id="a"/><node id="a"/>'), "two nodes have the id 'a'"),
        ("a.gml", "graph [ node [ id 1 ] ] graph [ ]", "more than one graph"),
        ("a.gml", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "undefined target 2"),
        ("a.gml", "graph [ node [ id 1 ]\nnode [ id 2 size 0,5 ] ]", "cannot tokenize ,5"),
        ("a.gml", "graph [ node [ id 1 label Ann van Lee ] ]", "found 'Lee'"),
        ("a.gml", "graph [ node [ id 1 id 2 ] ]", "cannot be read as GML"),
        ("a.gml", "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ]", "found EOF"),
        ("a.xml", '<graph directed="1"><node id="1"/></graph>', "XGMML"),
        ("a.csv", "Source,Target,Type\na,b,Orienté\n", "may be a direction"),
        ("a.csv", "Id,Label\n1,Ann\n2,Bob\n", "table of nodes"),
        ("a.csv", "node,degree\na,1\nb,2\n", "table of nodes"),
        ("a.csv", "vertex ID,name\n0,a\n1,b\n", "table of nodes"),
        ("a.txt", "4 3\n1 2\n2 3\n3 4\n", "numbers of nodes and edges"),
        ("a.csv", "node,rank\n1,0.25\n2,0.5\n", "measurements"),
        ("a.txt", "Ann Lee Bob Ray {}\nBob Ray Cy Dee {}\n", "blanks inside its ids"),
        ("a.txt", "digraph {\na -> b\n}\n", "DOT"),
        ("a.txt", "c made today\np edge 2 1\ne 1 2\n", "DIMACS"),
        ("a.txt", "(1, 2)\n(2, 3)\n", "notation"),
        (
            "a.json",
            '{"nodes": [{"id": 1}], "links": [{"source": 1, "target": 2}]}',
            "ends at 2",
        ),
        ("a.json", '{"a": ["b", "c"], "b": ["c"]}', "adjacency"),
        ("a.jsonl", '{"source": 1, "target": 2}\n{"source": 1,\n', "not valid JSON.* line 3"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 3 1\n", "square"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n", "Truncated"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1,5", "line 3"),
        ("a.csv", ",a,b,c\na,0,1,0\nb,1,0,0\nx,0,0,0\n", "each label once.* 'c'"),
        ("a.csv", ",a,b,c\na,0,1,0\nb,1,0,?\nc,0,0,0\n", "line 3, under c: '.' in the matrix"),
        ("a.csv", ",a,b,c\n", "header with no rows"),
        ("a.jsonl", '{"source": NaN, "target": 2}', "source is empty"),
        ("a.json", json.dumps(nx.tree_data(nx.balanced_tree(2, 2, nx.DiGraph), 0)), "a tree"),
        ("a.pkl", "", "pickle"),
    ],
)
def test_what_is_not_read_is_named(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_an_option_that_cannot_apply_is_refused(read):
    with pytest.raises(InputError, match="takes no weight"):
        read(GML, "a.gml", weight="value")
    with pytest.raises(InputError, match="Did you mean 'adjlist'"):
        read("1 2\n", format="adjlst")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_once_it_is_named(read, encoding):
    content = "from,to\nJosé,Zoë\n".encode(encoding)
    with pytest.raises(InputError, match="encoding = "):
        read(content)
    assert read(content, encoding=encoding).labels.tolist() == ["José", "Zoë"]
    with pytest.raises(InputError, match="no encoding 'ansii'"):
        read(content, encoding="ansii")


def test_a_zip_archive_must_hold_one_graph(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in ("data/a.gml", "readme.html", "__MACOSX/a.gml"):
            archive.writestr(name, GML)
    assert edges(read_graph(path)) == {(5, 6, 3.0)}
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.gml", GML)
    with pytest.raises(InputError, match=r"b\.gml, a\.gml"):
        read_graph(path)


def test_a_network_says_how_it_was_read_and_is_no_other_for_that(read):
    network = read("buyer;seller\na;x\nb;x\n", "sales.csv")
    assert str(network.reading) == (
        "Read sales.csv as an edge list in text separated by semicolons (source = buyer, target = "
        "seller): 3 nodes and 2 edges. The graph is directed, because buyer and seller are roles."
    )
    assert network == read("from,to\na,x\nb,x\n", directed=True)


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.gml.gz"])
def test_a_file_past_the_limit_is_refused_even_if_compressed(read, monkeypatch, name):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with pytest.raises(InputError, match="bytes are too many"):
        read("1 2\n" * 1000, name)


def test_a_truncated_download_is_refused(tmp_path):
    path = tmp_path / "edges.txt.gz"
    path.write_bytes(gzip.compress("".join(f"{i} {i * i}\n" for i in range(999)).encode())[:-40])
    with pytest.raises(InputError, match="cannot be read"):
        read_graph(path, directed=True)


def test_a_damaged_file_gives_a_graph_or_a_message(read, damage):
    samples = [(text, "a.csv") for text in SPELLINGS.values()]
    samples += 2 * [(GML, "a.gml"), (PAJEK, "a.net"), (GRAPHML, "a.graphml")]
    samples += [(text, name) for name, (text, _) in FORMATS.items()]
    rng, graphs = random.Random(1), 0
    for text, name in samples * 20:
        try:
            network = read(damage(text.encode(), rng), name, directed=rng.choice([None, False]))
        except InputError:
            continue
        graphs += 1
        assert network.partners.max() < network.principals == len(set(network.labels.tolist()))
    assert graphs > 50
