"""The networkx generators that a scenario may name, and how large a graph each one makes."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.sim import limits
from trustsim.sim.network import Network

Size = Callable[..., tuple[float, float]]

_NETWORKX_BYTES = 300
"""About what networkx takes for a node or an edge."""
_PAIRS = 2 * 10**9
"""The most pairs of nodes that a generator may try one by one: some minutes' work."""
_TRIES_EVERY_PAIR = {"erdos_renyi", "gnp_random", "binomial", "waxman", "navigable_small_world"}
_PROBABILITIES = {"p", "p_in", "p_out"}
_COUNTS = {"n", "k", "m", "m1", "m2", "d", "l", "h", "sizes", "num_cliques", "clique_size"}
_P_IS_A_DISTANCE = {
    "navigable_small_world",
    "random_geometric",
    "soft_random_geometric",
    "thresholded_random_geometric",
}
_NOT_DATA = {
    "create_using",
    "default",
    "initial_graph",
    "kernel",
    "metric",
    "p_dist",
    "pos",
    "weight",
}


def _pairs(n: float) -> float:
    return n * (n - 1) / 2


def _blocks(sizes: list[int], p: list[list[float]], **_: Any) -> tuple[float, float]:
    pairs = (a * b * p[i][j] for i, a in enumerate(sizes) for j, b in enumerate(sizes))
    return sum(sizes), sum(pairs) / 2


def _partition(n: float, within: float, p_in: float, p_out: float) -> tuple[float, float]:
    return n, within * p_in + (_pairs(n) - within) * p_out


def _power(base: float, exponent: float) -> float:
    return base ** min(exponent, 64.0)


# Nodes and, roughly, edges, from the generator's own arguments. A scenario file is data, so a
# function that is not listed here cannot be called from one.
_FAMILIES: dict[str, Size] = {
    "karate_club davis_southern_women florentine_families les_miserables krackhardt_kite "
    "petersen": lambda **_: (100, 300),
    "empty cycle path star wheel ladder circular_ladder full_rary_tree random_labeled_tree "
    "random_powerlaw_tree gn gnr scale_free random_internet_as duplication_divergence": (
        lambda n, **_: (n, 2 * n)
    ),
    "gnc": lambda n, **_: (n, n * math.log(n + 1)),
    "complete turan": lambda n, **_: (n, _pairs(n)),
    "erdos_renyi gnp_random fast_gnp_random binomial": lambda n, p, **_: (n, p * _pairs(n)),
    "gnm_random dense_gnm_random hnm_harary": lambda n, m, **_: (n, m),
    "watts_strogatz newman_watts_strogatz connected_watts_strogatz hkn_harary": (
        lambda n, k, **_: (n, n * k / 2)
    ),
    "random_k_out": lambda n, k, **_: (n, n * k),
    "random_regular random_regular_expander": lambda n, d, **_: (n, n * d / 2),
    "barabasi_albert extended_barabasi_albert powerlaw_cluster": lambda n, m, **_: (n, n * m),
    "dual_barabasi_albert": lambda n, m1, m2, **_: (n, n * max(m1, m2)),
    "circulant": lambda n, offsets, **_: (n, n * len(offsets)),
    "balanced_tree": lambda r, h, **_: (h + _power(r, h),) * 2,
    "binomial_tree": lambda n, **_: (_power(2, n),) * 2,
    "hypercube": lambda n, **_: (_power(2, n), n * _power(2, n - 1)),
    "dorogovtsev_goltsev_mendes": lambda n, **_: (_power(3, n) / 2, _power(3, n)),
    "grid": lambda dim, **_: (math.prod(dim), len(dim) * math.prod(dim)),
    "grid_2d triangular_lattice hexagonal_lattice": lambda m, n, **_: (m * n, 2 * m * n),
    "navigable_small_world": (
        lambda n, p, q, dim, **_: (_power(n, dim), _power(n, dim) * (_power(2 * p, dim) + q))
    ),
    "barbell": lambda m1, m2, **_: (2 * m1 + m2, 2 * _pairs(m1) + m2),
    "lollipop": lambda m, n, **_: (m + n, _pairs(m) + n),
    "windmill": lambda n, k, **_: (n * k, n * _pairs(k)),
    "caveman connected_caveman relaxed_caveman": (
        lambda k, **rest: (rest["l"] * k, rest["l"] * _pairs(k))
    ),
    "ring_of_cliques": lambda num_cliques, clique_size, **_: (
        num_cliques * clique_size,
        num_cliques * _pairs(clique_size),
    ),
    "stochastic_block_model": _blocks,
    "planted_partition": (
        lambda k, p_in, p_out, **rest: _partition(rest["l"] * k, rest["l"] * _pairs(k), p_in, p_out)
    ),
    "random_partition": (
        lambda sizes, p_in, p_out, **_: _partition(sum(sizes), sum(map(_pairs, sizes)), p_in, p_out)
    ),
    "gaussian_random_partition": (
        lambda n, s, p_in, p_out, **_: _partition(n, n * s / 2, p_in, p_out)
    ),
    "LFR_benchmark": (
        lambda n, average_degree, min_degree, **_: (n, n * (average_degree or min_degree or 1))
    ),
    "random_geometric soft_random_geometric thresholded_random_geometric": (
        lambda n, radius, dim, **_: (n, _pairs(n) * _power(min(2 * radius, 1), dim))
    ),
    "waxman": lambda n, beta, alpha, **_: (n, _pairs(n) * beta * min(1, 8 * alpha**2)),
    "configuration_model havel_hakimi": (
        lambda deg_sequence, **_: (len(deg_sequence), sum(deg_sequence) / 2)
    ),
    "directed_configuration_model": (
        lambda in_degree_sequence, **_: (len(in_degree_sequence), sum(in_degree_sequence))
    ),
    "expected_degree": lambda w, **_: (len(w), sum(w) / 2),
}
_SIZES = {name: size for names, size in _FAMILIES.items() for name in names.split()}
KINDS = tuple(sorted(_SIZES, key=str.lower))


def with_whole_counts(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with a count such as 1e3 as the integer that networkx needs."""

    def whole(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(whole, value))
        return int(value) if isinstance(value, float) and value.is_integer() else value

    return {name: whole(value) if name in _COUNTS else value for name, value in arguments.items()}


def caveats(kind: str | None, arguments: Mapping[str, Any]) -> Iterator[str]:
    """Where networkx makes another graph than its arguments suggest."""
    if (
        kind
        and kind.endswith("watts_strogatz")
        and (k := arguments["k"]) % 2
        and k < arguments["n"]
    ):
        yield (
            f"A {kind} graph joins a node to as many on each side, "
            f"so k = {k} gives the graph of k = {k - 1}"
        )


def check(kind: str, arguments: Mapping[str, Any]) -> None:
    """Refuse an unknown generator or argument, or a graph past the limits, without building it."""
    if kind not in _SIZES:
        raise unknown("network kind", kind, KINDS)
    parameters = _parameters(kind)
    for name in arguments:
        if name not in parameters:
            raise unknown(f"{kind} argument", name, parameters)
    if missing := [name for name in required(kind) if name not in arguments]:
        raise InputError(f"{kind} needs a value for {', '.join(missing)}")
    for name, value in arguments.items():
        if name == "seed" and not isinstance(value, int):
            raise InputError(f"{kind}'s seed must be a whole number, not {value!r}")
        if not all(isinstance(x, int | float) and 0 <= x < math.inf for x in _numbers(value)):
            raise InputError(f"{kind}'s {name} must be a number that is not negative: {value!r}")
        if (
            name in _PROBABILITIES
            and kind not in _P_IS_A_DISTANCE
            and max(_numbers(value), default=0) > 1
        ):
            raise InputError(f"{kind}'s {name} is a probability, so it cannot be {value}")
    nodes, edges = size(kind, arguments)
    limits.require("principals", nodes, limits.PRINCIPALS)
    limits.require("edges", 2 * edges, limits.EDGES)
    if kind in _TRIES_EVERY_PAIR and _pairs(nodes) > _PAIRS:
        raise InputError(
            f"{kind} tries every pair of its {nodes:,} nodes, which would take too long. "
            "Use a generator that does not, such as fast_gnp_random or random_geometric"
        )


def required(kind: str) -> list[str]:
    return [name for name, value in _parameters(kind).items() if value is inspect.Parameter.empty]


def size(kind: str, arguments: Mapping[str, Any]) -> tuple[int, int]:
    """About how many nodes and edges the graph will have."""
    try:
        nodes, edges = _SIZES[kind](**{**_parameters(kind), **arguments})
        return int(min(nodes, 1e30)), int(min(edges, 1e30))
    except (TypeError, ValueError, IndexError, OverflowError):
        raise InputError(_refusal(kind, arguments, "an argument has the wrong form")) from None


def is_random(kind: str) -> bool:
    return "seed" in _parameters(kind)


def generate(kind: str, arguments: Mapping[str, Any]) -> Network:
    """Call a generator with arguments that have passed `check`."""
    import networkx as nx

    limits.require_memory(f"The {kind} graph", sum(size(kind, arguments)) * _NETWORKX_BYTES)
    try:
        graph = _generator(kind)(**arguments)
    except (nx.NetworkXException, TypeError, ValueError, LookupError, ArithmeticError) as error:
        raise InputError(_refusal(kind, arguments, str(error))) from None
    return Network.from_networkx(graph)


def _generator(kind: str) -> Callable[..., Any]:
    import networkx as nx

    return getattr(nx, f"{kind}_graph", None) or getattr(nx, kind)


@cache
def _parameters(kind: str) -> dict[str, Any]:
    """The default of each argument that a scenario can give."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(_generator(kind)).parameters.items()
        if name not in _NOT_DATA and not name.startswith("backend") and not name.endswith("_name")
    }


def _numbers(value: Any) -> list[Any]:
    return [x for item in value for x in _numbers(item)] if isinstance(value, list) else [value]


def _refusal(kind: str, arguments: Mapping[str, Any], reason: str) -> str:
    given = ", ".join(f"{name} = {value}" for name, value in arguments.items() if name != "seed")
    return f"networkx cannot make a {kind} graph with {given}: {reason}"
