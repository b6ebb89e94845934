import pickle
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from pydantic import ValidationError

from trustsim import scenarios
from trustsim.agents.errors import InputError
from trustsim.analysis.studies.adapting.plan import AdaptivePlan
from trustsim.sim import generators
from trustsim.sim.network import Network
from trustsim.sim.network_source import NetworkSource

source = NetworkSource.model_validate
SMALL_WORLD = {"kind": "watts_strogatz", "n": 50, "k": 4, "p": 0.3}


def test_a_random_generator_is_drawn_once_for_each_seed():
    with ThreadPoolExecutor(4) as threads:
        built = list(threads.map(lambda _: source(SMALL_WORLD).build(2**63), range(8)))
    assert all(network is built[0] for network in built)
    assert source(SMALL_WORLD).random
    assert source(SMALL_WORLD).build(1) != built[0]


def test_a_generator_with_its_own_seed_is_the_graph_that_networkx_makes():
    fixed = source(SMALL_WORLD | {"seed": 5})
    assert not fixed.random
    assert fixed.build(1) is fixed.build(2)
    assert fixed.build(1) == Network.from_networkx(nx.watts_strogatz_graph(50, 4, 0.3, seed=5))


@pytest.mark.parametrize(
    "value", [SMALL_WORLD, nx.path_graph(3), nx.to_scipy_sparse_array(nx.path_graph(3))]
)
def test_a_source_survives_its_table_and_pickling(value):
    original = source(value)
    assert source(original.table()) == pickle.loads(pickle.dumps(original)) == original
    assert original != source(SMALL_WORLD | {"n": 51})


def test_numpy_arguments_give_the_same_source():
    assert source(SMALL_WORLD | {"n": np.int64(50)}) == source(SMALL_WORLD)


def test_a_count_may_be_written_as_1e3():
    assert source(SMALL_WORLD | {"n": 1e3, "k": 4.0}).build(1).edges == 4000
    blocks = {"kind": "random_partition", "sizes": [1e1, 5], "p_in": 1.0, "p_out": 0.0}
    assert source(blocks).build(1).edges == 10 * 9 + 5 * 4


@pytest.mark.parametrize("k", [4, 5, 11])
def test_a_study_says_when_networkx_rounds_an_odd_k_down(k):
    scenario = scenarios.load("strategies", {"network.n": 11, "network.k": k, "sweep": {}})
    rounded = scenario.network.build(1).edges < 11 * min(k, 10)
    caveats = AdaptivePlan(scenario, records=()).caveats([0])
    assert ["k = 5 gives the graph of k = 4" in each for each in caveats] == [True] * rounded


def test_a_file_source_follows_its_file_and_a_portable_one_does_not(tmp_path):
    path = tmp_path / "edges.txt"
    path.write_text("1 2\n2 3\n")
    file = source({"file": path, "directed": True})
    portable = pickle.loads(pickle.dumps(file.portable()))
    assert file.table() == {"file": str(path), "directed": True}
    assert file.build(1) is file.build(2)
    assert portable == file

    path.write_text("1 2\n2 3\n3 1\n")
    assert (file.build(1).edges, portable.build(1).edges) == (3, 2)
    assert portable.digest() != file.digest()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SMALL_WORLD | {"kind": "watts_strogats"}, "Did you mean 'watts_strogatz'"),
        (SMALL_WORLD | {"pp": 1}, "Did you mean 'p'"),
        (SMALL_WORLD | {"create_using": 1}, "unknown"),
        (SMALL_WORLD | {"n": "many"}, "must be a number"),
        (SMALL_WORLD | {"p": 1.5}, "probability"),
        (SMALL_WORLD | {"n": 10**12}, "too many"),
        ({"kind": "watts_strogatz", "n": 5}, "needs a value for k, p"),
        ({"kind": "read_edgelist", "path": "x"}, "unknown network kind"),
        ({"kind": "complete", "n": 10**6}, "edges are too many"),
        ({"kind": "hypercube", "n": 10**9}, "too many"),
        ({"kind": "erdos_renyi", "n": 10**6, "p": 1e-5}, "fast_gnp_random"),
        ({"file": "absent.txt"}, "no graph file"),
        ({"file": "x", "directd": True}, "Did you mean 'directed'"),
        ({"file": "x", "kind": "cycle"}, "either"),
        ([(0, 1)], "not a list"),
    ],
)
def test_a_bad_table_is_refused_before_anything_is_built(table, message):
    with pytest.raises(ValidationError, match=message):
        source(table)


def test_networkx_s_own_objection_is_an_input_error():
    with pytest.raises(InputError, match="k = 60, n = 50"):
        source(SMALL_WORLD | {"k": 60}).build(1)


ARGUMENTS = {
    **{"n": 12, "m": 3, "k": 4, "l": 3, "d": 4, "r": 2, "h": 3, "s": 4, "v": 4, "m1": 3, "m2": 2},
    **{"p": 0.4, "q": 0.1, "p_in": 0.8, "p_out": 0.1, "radius": 0.4, "theta": 0.1, "alpha": 1},
    **{"num_cliques": 3, "clique_size": 4, "sizes": [5, 6], "offsets": [1, 2], "dim": [3, 4]},
    **dict.fromkeys(["w", "deg_sequence", "in_degree_sequence", "out_degree_sequence"], (2,) * 8),
}
PARTICULAR = {
    "stochastic_block_model": {"p": [[0.8, 0.1], [0.1, 0.8]]},
    "LFR_benchmark": {"n": 250, "tau1": 3, "tau2": 1.5, "mu": 0.1, "average_degree": 5}
    | {"min_community": 20, "seed": 10},
    "hnm_harary": {"m": 20},
    "random_powerlaw_tree": {"tries": 10_000},
    "random_internet_as": {"n": 100},
    "waxman": {"n": 60},
    **{kind: {"n": 4} for kind in ("dorogovtsev_goltsev_mendes", "hypercube", "binomial_tree")},
}


@pytest.mark.parametrize("kind", [kind for kind in generators.KINDS if kind != "empty"])
def test_every_generator_builds_a_graph_of_about_the_size_foreseen(kind):
    required = generators.required(kind)
    arguments = {name: ARGUMENTS.get(name) for name in required} | PARTICULAR.get(kind, {})
    network = source({"kind": kind, **arguments}).build(3)
    nodes, edges = generators.size(kind, arguments)
    assert network.principals <= 4 * nodes
    assert network.edges <= 8 * edges
