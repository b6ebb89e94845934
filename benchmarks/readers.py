"""The CPU time and peak memory of reading each format, beside peers that read the same file.

    python benchmarks/readers.py [python|command] [ROWS] [FILE ...]

ROWS is the number of edges, and of ratings, by default 50,000. `python` times `read_graph` and
`read_log`. `command` times `trustsim run --set network.file=` for one tick, and `trustsim replay`
with one model, less their imports. Those also draw figures, which takes seconds for any file, so
choose a few: each FILE is a name in `GRAPHS` or `LOGS`. Ratios are of our time, and of our memory,
to the peer's.
"""

import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import igraph
import networkx as nx
import numpy as np
import pandas as pd
from scipy import io, sparse

from trustsim.analysis.replay import read_log
from trustsim.app.cli import main as trustsim
from trustsim.sim.readers.graph_files import read_graph

Reader = Callable[[str], object]
SCENARIO = """format = 1
ticks = 1
replicates = 1
network = { kind = "cycle", n = 3 }
population.fair.behaviour = { kind = "binomial", trials = 1, success = 0.5 }
trust.beta.kind = "beta"
"""


def edge_table(graph: nx.Graph) -> pd.DataFrame:
    return nx.to_pandas_edgelist(graph)


def pandas_edges(read: Callable[[str], pd.DataFrame]) -> dict[str, Reader]:
    def reader(file: str) -> object:
        frame = read(file)
        codes, labels = pd.factorize(pd.concat([frame.source, frame.target]), sort=True)
        return sparse.csr_array(
            (frame.weight.astype(float), np.split(codes, 2)), (len(labels),) * 2
        )

    return {"pandas": reader}


def pandas_log(read: Callable[[str], pd.DataFrame], form: str = "ISO8601") -> dict[str, Reader]:
    def reader(file: str) -> object:
        frame = read(file)
        ids = [pd.factorize(frame[role], sort=True) for role in ("rater", "ratee")]
        return ids, pd.to_datetime(frame.time, format=form)

    return {"pandas": reader}


def write_matrix(graph: nx.Graph, file: str) -> None:
    """A corner of it, with ten cells for each of the whole graph's edges."""
    nodes = list(graph)[: int((10 * graph.number_of_edges()) ** 0.5)]
    nx.to_pandas_adjacency(graph, nodes).to_csv(file)


def write_folder(log: pd.DataFrame, folder: str) -> None:
    os.mkdir(folder)
    for ratee, rows in log.groupby("ratee"):
        rows.drop(columns="ratee").to_csv(Path(folder, f"{ratee}.csv"), index=False)


def read_folder(folder: str) -> pd.DataFrame:
    return pd.concat(read_csv(file).assign(ratee=file.stem) for file in Path(folder).iterdir())


read_csv = partial(pd.read_csv, dtype=str)  # As numbers, the ids 007 and 7 would be one.
read_lines = partial(pd.read_json, lines=True)
read_excel = partial(pd.read_excel, engine="calamine")
LINES: dict[str, Any] = {"orient": "records", "lines": True}
DAY_FIRST = "%d/%m/%Y %H:%M:%S"

# Each file's writer, and its peers' readers.
GRAPHS: dict[str, tuple[Callable[[Any, str], object], dict[str, Reader]]] = {
    "edges.csv": (lambda g, file: edge_table(g).to_csv(file, index=False), pandas_edges(read_csv)),
    "edges.parquet": (
        lambda g, file: edge_table(g).to_parquet(file),
        pandas_edges(pd.read_parquet),
    ),
    "edges.xlsx": (lambda g, file: edge_table(g).to_excel(file), pandas_edges(read_excel)),
    "edges.jsonl": (lambda g, file: edge_table(g).to_json(file, **LINES), pandas_edges(read_lines)),
    "edges.txt": (
        nx.write_weighted_edgelist,
        {"networkx": nx.read_weighted_edgelist, "igraph": igraph.Graph.Read_Ncol},
    ),
    "graph.edgelist": (nx.write_edgelist, {"networkx": nx.read_edgelist}),
    "graph.adjlist": (nx.write_adjlist, {"networkx": nx.read_adjlist}),
    "graph.json": (
        lambda g, file: Path(file).write_text(json.dumps(nx.node_link_data(g, edges="edges"))),
        {"networkx": lambda f: nx.node_link_graph(json.loads(Path(f).read_text()), edges="edges")},
    ),
    "graph.graphml": (nx.write_graphml, {"networkx": nx.read_graphml, "igraph": igraph.read}),
    "graph.gexf": (nx.write_gexf, {"networkx": nx.read_gexf}),
    "graph.gml": (nx.write_gml, {"networkx": nx.read_gml, "igraph": igraph.read}),
    "graph.net": (nx.write_pajek, {"networkx": nx.read_pajek, "igraph": igraph.read}),
    "graph.mtx": (
        lambda g, file: io.mmwrite(file, nx.to_scipy_sparse_array(g)),
        {"scipy": lambda file: sparse.csr_array(io.mmread(file))},
    ),
    "matrix.csv": (
        write_matrix,
        {"pandas": lambda file: sparse.csr_array(pd.read_csv(file, index_col=0))},
    ),
}
LOGS: dict[str, tuple[Callable[[Any, str], object], dict[str, Reader]]] = {
    "log.csv": (partial(pd.DataFrame.to_csv, index=False), pandas_log(read_csv)),
    "day_first.csv": (
        partial(pd.DataFrame.to_csv, index=False, date_format=DAY_FIRST),
        pandas_log(read_csv, DAY_FIRST),
    ),
    "log.parquet": (pd.DataFrame.to_parquet, pandas_log(pd.read_parquet)),
    "log.xlsx": (lambda log, file: log.to_excel(file, index=False), pandas_log(read_excel)),
    "log.json": (
        lambda log, file: log.to_json(file, orient="records", date_format="iso"),
        pandas_log(pd.read_json),
    ),
    "log.jsonl": (
        lambda log, file: log.to_json(file, date_format="iso", **LINES),
        pandas_log(read_lines),
    ),
    "folder": (write_folder, pandas_log(read_folder)),
}


def write(names: list[str], rows: int) -> None:
    """A weighted, directed graph of degree 8, and a log with 500 ratings of each ratee."""
    rng, graph = np.random.default_rng(1), nx.DiGraph()
    if GRAPHS.keys() & names:
        ends = np.arange(rows) // 8, rng.integers(rows // 8, size=rows)
        weights = rng.uniform(1, 9, rows).round(2)
        graph.add_weighted_edges_from(zip(*(a.tolist() for a in (*ends, weights)), strict=True))
    shops = pd.Index([f"shop{number}" for number in range(2 + rows // 500)])
    log = {
        "rater": rng.integers(rows // 10, size=rows),
        "ratee": shops.take(rng.integers(len(shops), size=rows)),
        "rating": rng.integers(2, size=rows),
        "time": rng.integers(15 * 10**8, 16 * 10**8, size=rows).astype("datetime64[s]"),
    }
    for name in names:
        (GRAPHS | LOGS)[name][0](graph if name in GRAPHS else pd.DataFrame(log), name)


def by_python(file: str) -> object:
    return read_graph(Path(file), directed=True) if file in GRAPHS else read_log(file)


def by_command(file: str) -> None:
    Path("scenario.toml").write_text(SCENARIO)
    run = [
        "run",
        "scenario.toml",
        "--set",
        f"network.file={file}",
        "--set",
        "network.directed=true",
    ]
    replay = ["replay", file, "--model", "beta"]
    with redirect_stdout(None):
        if trustsim([*(run if file in GRAPHS else replay), "--out", "out", "--overwrite"]):
            sys.exit(1)


def cost(read: Reader, name: str) -> tuple[float, float]:
    """Seconds of CPU, and the megabytes that it adds. A tiny file first has everything imported."""
    os.chdir("tiny")
    read(name)
    os.chdir("..")
    start, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    read(name)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return time.process_time() - start, added / (1e6 if sys.platform == "darwin" else 1e3)


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """What the work returns in a process of its own, and so with its own peak of memory."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(work(*arguments)))
    child.start()
    child.join()
    return sys.exit(1) if child.exitcode else results.get()


def main(interface: str = "python", rows: str = "50000", *chosen: str) -> None:
    names, ours = list(chosen or GRAPHS | LOGS), {"python": by_python, "command": by_command}
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(Path(folder, "tiny"))
        for place, size in (Path(folder, "tiny"), 400), (folder, int(rows)):
            os.chdir(place)
            apart(write, names, size)
        for name in names:
            seconds, memory = apart(cost, ours[interface], name)
            print(f"{name:15}{seconds:7.3f} s {memory:5.0f} MB", end="", flush=True)
            for peer, read in (GRAPHS | LOGS)[name][1].items():
                theirs = apart(cost, read, name)
                ratios = seconds / theirs[0], max(memory, 1) / max(theirs[1], 1)
                print(f"   {ratios[0]:5.2f}× and {ratios[1]:5.2f}× {peer:8}", end="", flush=True)
            print()


if __name__ == "__main__":
    main(*sys.argv[1:])
