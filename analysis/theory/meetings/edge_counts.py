"""All that theory needs to know of one replicate's graph and placement."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustsim.agents.choices.choice import Everyone, Random
from trustsim.agents.compiler.records import Array
from trustsim.analysis.theory.meetings.bands import Meetings
from trustsim.sim.scenario import Scenario
from trustsim.sim.setup import Setup

UNKNOWN = -1.0
"""The chance of a meeting, where the rater's choice is not blind."""
EDGE_CLASS = np.dtype([("rater_group", "u1"), ("group", "u1"), ("chance", "<f8"), ("edges", "<f8")])


class EdgeCounts(NamedTuple):
    """Edges, counted by both ends' groups and by the chance of a meeting in a tick."""

    edges: bytes
    """An array of `EDGE_CLASS`."""
    inflows: tuple[tuple[bytes, int], ...] | None
    """If they are needed: the same for the edges into one principal, and how many
    principals have just those."""
    sizes: tuple[int, ...] = ()
    """With the inflows: how many members each group has, rated or not."""


def needs_inflows(scenario: Scenario) -> bool:
    """Whether theory must know who rates each principal: for a public record, or for a ban."""
    return bool(scenario.ban) or any(m.evidence == "public" for m in scenario.trust.values())


def count_edges(scenario: Scenario, setup: Setup, with_inflows: bool = False) -> EdgeCounts:
    """Count the edges. Only partner choice, and whether it `needs_inflows`, affect this."""
    network, groups = setup.network, len(scenario.population)
    chances, kinds = _kinds(scenario, setup)

    def classes(codes: Array, counts: Array, group: Array) -> Array:
        table = np.empty(len(codes), EDGE_CLASS)
        table["chance"], table["rater_group"] = chances[codes // groups], codes % groups
        table["group"], table["edges"] = group, counts
        return table

    codes, counts = np.unique(kinds * groups + setup.groups[network.partners], return_counts=True)
    edges = classes(codes // groups, counts, codes % groups).tobytes()
    if not (with_inflows or needs_inflows(scenario)):
        return EdgeCounts(edges, None)
    size = len(chances) * groups
    codes, counts = np.unique(network.partners.astype(np.int64) * size + kinds, return_counts=True)
    rows = classes(codes % size, counts, setup.groups[codes // size]).tobytes()
    starts = np.flatnonzero(np.diff(codes // size, prepend=-1, append=-1)) * EDGE_CLASS.itemsize
    inflows = Counter(rows[start:end] for start, end in pairwise(starts.tolist()))
    sizes = np.bincount(setup.groups, minlength=groups).tolist()
    return EdgeCounts(edges, tuple(inflows.items()), tuple(sizes))


def pooled_edges(edge_counts: Sequence[EdgeCounts]) -> Array:
    """The classes of edges that are ever used, in all these replicates."""
    edges = np.frombuffer(b"".join(each.edges for each in edge_counts), EDGE_CLASS)
    return edges[edges["chance"] != 0]


def meetings_of(edges: Array, groups: int) -> Meetings:
    """Classes of edges to one group, as a table by rater group and chance."""
    chances, which = np.unique(edges["chance"], return_inverse=True)
    meetings = Meetings(chances, np.zeros((groups, len(chances))))
    np.add.at(meetings.edges, (edges["rater_group"], which), edges["edges"])
    return meetings


def pooled_inflows(edge_counts: Sequence[EdgeCounts], group: int) -> list[tuple[Array, int]]:
    """The distinct inflows of one group's members, and how many members have each."""
    members: Counter[bytes] = Counter()
    for each in edge_counts:
        members.update(dict(each.inflows or ()))
    inflows = ((np.frombuffer(rows, EDGE_CLASS), count) for rows, count in members.items())
    return [(rows, count) for rows, count in inflows if rows["group"][0] == group]


def _kinds(scenario: Scenario, setup: Setup) -> tuple[Array, Array]:
    """The distinct chances, and for each edge its chance's index × groups + its rater's group."""
    network, choices = setup.network, [group.partner for group in scenario.population.values()]
    degrees = np.diff(network.offsets)
    random = np.array([type(choice) is Random for choice in choices])
    otherwise = np.array([1.0 if type(choice) is Everyone else UNKNOWN for choice in choices])
    chance = np.where(random[setup.groups], 1 / np.maximum(degrees, 1), otherwise[setup.groups])
    weighted = random & [choice.reads_weights() for choice in choices]
    if not weighted.any() or network.weights is None:
        chances, index = np.unique(chance, return_inverse=True)
        return chances, np.repeat(index * len(choices) + setup.groups, degrees)
    raters, totals = network.raters, np.bincount(network.raters, network.weights)
    shares = network.weights / np.where(totals > 0, totals, 1)[raters]
    chance = np.where(weighted[setup.groups[raters]], shares, chance[raters])
    chances, index = np.unique(chance, return_inverse=True)
    return chances, index * len(choices) + setup.groups[raters]
