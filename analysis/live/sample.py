"""A part of a graph that is small enough to draw, and where to draw it."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from trustsim.agents.compiler.records import Array
from trustsim.sim.engine.state import Edges

MOST_PRINCIPALS = 100
MOST_EDGES = 600
WHOLE = 2
"""A whole graph says more than a part, so it is drawn even at so many times those limits."""


class Sample(NamedTuple):
    principals: Array
    """Their indices, in order."""
    positions: Array
    """(principals, 2)."""

    def edges(self, graph: Edges) -> tuple[Array, Array, Array]:
        """The edges that now run between these principals, with their raters and partners."""
        starts, ends = graph.offsets[self.principals], graph.offsets[self.principals + 1]
        edges = np.concatenate(list(map(np.arange, starts, ends)))
        raters, partners = self.principals.repeat(ends - starts), graph.partners[edges]
        inside = np.isin(partners, self.principals) & (raters != partners)
        return edges[inside], raters[inside], partners[inside]


def sample(graph: Edges, around: Sequence[int] = ()) -> Sample:
    """The whole graph if it is small, or else the principals nearest to those given.

    Principals drawn at random from a large graph would have next to no edges between them.
    """
    count = len(graph.offsets) - 1
    ones = np.ones(len(graph.partners), bool)
    rates = csr_array((ones, graph.partners, graph.offsets), (count, count), copy=True)
    principals = np.arange(count)
    if count > WHOLE * MOST_PRINCIPALS or rates.nnz > WHOLE * MOST_EDGES:
        order = _nearest(rates + rates.T, around)
        # An edge comes in with the later of its ends.
        arrivals = np.sort(np.maximum(*rates[order][:, order].nonzero()))
        principals = np.sort(order[: arrivals[MOST_EDGES]] if len(arrivals) > MOST_EDGES else order)
    return Sample(principals, _positions(rates[principals][:, principals]))


def _nearest(linked: csr_array, around: Sequence[int]) -> list[int]:
    """Breadth first, and from the next linked principal whenever no more can be reached."""
    seen: dict[int, None] = {}
    others = np.argsort(np.diff(linked.indptr) == 0, kind="stable")[:MOST_PRINCIPALS]
    for starts in [around, *others[:, None].tolist()]:
        queue = deque(starts)
        while queue and len(seen) < MOST_PRINCIPALS:
            if (principal := queue.popleft()) not in seen:
                seen[principal] = None
                neighbours = linked.indices[linked.indptr[principal] : linked.indptr[principal + 1]]
                queue.extend(neighbours[:MOST_PRINCIPALS].tolist())
    return list(seen)


def _positions(rates: csr_array) -> Array:
    """Points whose distances follow those in the graph, and which spread most from left to right.

    This is stress majorisation, started from classical scaling. networkx's Kamada-Kawai layout has
    the same aim, but takes seconds on a long path.
    """
    hops = shortest_path(rates.toarray(), directed=False)
    count = len(hops)
    hops[np.isinf(hops)] = max(hops[np.isfinite(hops)].max(), count**0.5 / 2)
    centring = np.eye(count) - 1 / count
    sizes, axes = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    # Points are complex numbers. Noise parts those that start in one place.
    start = axes[:, -2:] * abs(sizes[-2:]) ** 0.5 + np.random.default_rng(0).random((count, 2))
    places, weights = start @ [1j, 1], np.where(hops, hops, np.inf) ** -2
    for _ in range(150):
        apart = places[:, None] - places
        wanted = places + hops * apart / np.maximum(abs(apart), 1e-9)
        places = (weights * wanted).sum(1) / weights.sum(1)
    return np.c_[places.real, places.imag]
