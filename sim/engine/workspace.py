"""What the stages share besides the state: the tiles, and the lists that a tick fills."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.plugin import Plugin, Seal
from trustsim.sim.engine import schedule
from trustsim.sim.engine.lists import MEETING, Lists, new_lists
from trustsim.sim.engine.program import APART, Now
from trustsim.sim.engine.state import State


class Members(NamedTuple):
    """The nodes in order of tile, and then of group."""

    nodes: Array
    starts: Array
    """(tiles, groups + 1): where each group's nodes in each tile begin."""


def members_of(members: Members, group: int, now: Now) -> Array:
    """The group's nodes in the tile that is running."""
    return members.nodes[members.starts[now.tile, group] : members.starts[now.tile, group + 1]]


class Workspace:
    """It can be made again from the state, between any two ticks."""

    def __init__(self, state: State) -> None:
        offsets, groups = state.edges.offsets, state.scenario.population.values()
        self.lanes = 1 if state.coupled else state.lanes
        self.tiles = schedule.whole(offsets) if state.coupled else schedule.cut(offsets, self.lanes)
        self.most_edges = int((offsets[self.tiles["high"]] - offsets[self.tiles["low"]]).max())
        """Of any one tile."""
        self.most_neighbours = int(np.diff(offsets).max())
        raters = int((self.tiles["high"] - self.tiles["low"]).max())
        everyone = any(group.partner.may_meet_everyone for group in groups)
        self.most_meetings = self.most_edges if everyone else raters

        self.chosen = new_lists(self.lanes, self.most_meetings)
        """The edges along which raters meet."""
        self.meetings = Lists(
            new_lists(self.lanes, self.most_meetings, MEETING).items, self.chosen.lengths
        )
        self.bits = np.zeros((self.lanes, max(raters, self.most_meetings) + APART), np.uint64)
        """Room for random bits. Made in a loop of their own, several come from one instruction."""
        starts = np.zeros((len(self.tiles), len(groups) + 1), int)
        self.members = Members(np.zeros(len(offsets) - 1, np.uint32), starts)
        _sort_tiles(self.tiles, state.nodes.groups, self.members)
        self.seals: list[Seal] = []

    @cached_property
    def shuffled(self) -> Lists:
        """The places in the list of meetings, in a random order."""
        return Lists(new_lists(self.lanes, self.most_meetings).items, self.chosen.lengths)

    def sealed(self, plugin: Plugin, parameters: Array) -> Array:
        """A plug-in's records, which will be checked for writes."""
        self.seals.append(Seal(plugin, parameters))
        return parameters


def sort_members(tile: int, low: int, high: int, groups: Array, members: Members) -> None:
    """Put one tile's nodes in order of group, by counting."""
    starts = members.starts[tile]
    for group in range(len(starts)):
        starts[group] = 0
    for node in range(low, high):
        starts[groups[node]] += 1
    for group in range(len(starts)):
        starts[group] += starts[group - 1] if group else low
    for node in range(high - 1, low - 1, -1):
        starts[groups[node]] -= 1
        members.nodes[starts[groups[node]]] = node


@kernel
def _sort_tiles(tiles: Array, groups: Array, members: Members) -> None:
    for tile in tiles:
        sort_members(tile.tile, tile.low, tile.high, groups, members)
