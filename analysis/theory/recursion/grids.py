"""How a point's mass is shared among a grid's nodes, and the links along which masses then flow."""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.intrinsics import add_multiple, borrow
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array


class Shares(NamedTuple):
    """The nodes among which each of some points is shared. Both are (points, nodes of each)."""

    nodes: Array
    shares: Floats

    @classmethod
    def whole(cls, nodes: Array) -> "Shares":
        return cls(nodes[:, None], np.ones((len(nodes), 1)))

    @classmethod
    def lagrange(cls, values: Floats, axis: Floats, first: Array, count: int) -> "Shares":
        """Lagrange's weights for each value, on so many nodes of the axis from its ``first``."""
        found = cls(np.empty((len(values), count), int), np.empty((len(values), count)))
        _lagrange(np.array(values, float), np.array(axis, float), first, found)
        return found


def split(points: Floats, axis: Floats) -> Shares:
    """Share each point (points, dimensions) among the nearest nodes of a grid, whose every
    dimension has this axis, and whose last dimension varies fastest.

    Three nodes in each dimension take Lagrange's weights. One of those is negative, and so the
    point's mean and variance are both kept, and no blur builds up from rating to rating.
    """
    between = (axis[1:-2] + axis[2:-1]) / 2
    (nodes, shares), *others = (
        Shares.lagrange(values, axis, between.searchsorted(values), 3) for values in points.T
    )
    for other in others:
        nodes = (len(axis) * nodes[:, :, None] + other.nodes[:, None]).reshape(len(points), -1)
        shares = (shares[:, :, None] * other.shares[:, None]).reshape(len(points), -1)
    return Shares(nodes, shares)


class RowLinks(NamedTuple):
    """A sparse matrix: target t gathers from the entries ``bounds[t]`` to ``bounds[t + 1]``."""

    bounds: Array
    sources: Array
    shares: Floats

    @classmethod
    def of(cls, points: Shares, targets: int) -> "RowLinks":
        """The links from each point to the nodes among which it is shared."""
        size, bounds = np.count_nonzero(points.shares), np.zeros(targets + 2, np.uint32)
        links = cls(bounds, np.empty(size, np.uint32), np.empty(size))
        _sort_by_target(points, links)
        return links._replace(bounds=bounds[:-1])


def gather(total: Array, links: RowLinks, target: int, masses: Floats, first: int) -> None:
    """In a kernel: add what flows into a target from (sources, columns), from a column on."""
    bounds, sources, shares = borrow(links.bounds), borrow(links.sources), borrow(links.shares)
    for link in range(bounds[np.uint32(target)], bounds[np.uint32(target + 1)]):
        add_multiple(total, shares[link], masses[sources[link]][first:])


@kernel
def _lagrange(values: Floats, axis: Floats, first: Array, found: Shares) -> None:
    nodes, shares = found
    for point, place in np.ndindex(nodes.shape):
        node, above, below = first[point] + place, 1.0, 1.0
        for other in range(first[point], first[point] + nodes.shape[1]):
            if other != node:
                above *= values[point] - axis[other]
                below *= axis[node] - axis[other]
        nodes[point, place], shares[point, place] = node, above / below


@kernel
def _sort_by_target(points: Shares, links: RowLinks) -> None:
    """A counting sort. It counts two places ahead, so that placing the links leaves the bounds."""
    bounds = links.bounds
    for point, place in np.ndindex(points.nodes.shape):
        bounds[points.nodes[point, place] + 2] += points.shares[point, place] != 0
    for target in range(1, len(bounds)):
        bounds[target] += bounds[target - 1]
    for point, place in np.ndindex(points.nodes.shape):
        node, share = points.nodes[point, place], points.shares[point, place]
        if share != 0:
            link = bounds[node + 1]
            links.sources[link], links.shares[link], bounds[node + 1] = point, share, link + 1
