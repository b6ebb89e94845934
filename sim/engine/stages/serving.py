"""Each chosen partner serves an outcome."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from trustsim.agents.compiler.intrinsics import prefetch
from trustsim.agents.compiler.kernels import Function, Kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.randomness import bits_at, pick, position
from trustsim.sim.engine.chains import ends_of
from trustsim.sim.engine.lists import Lists, listed
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.state import Edges, Nodes, State
from trustsim.sim.engine.workspace import Workspace

MOST_FETCHED = 1024
"""Of a tile's partners, so that a hub's do not push each other out of the cache."""
CELL = np.dtype([("tick", np.uint16), ("copies", np.uint16), ("count", np.uint32)])
"""What a rater's group, or a partner's profile, adds to the indices of a meeting's cells."""


def stages(state: State, workspace: Workspace) -> Iterator[Stage]:
    chains, setup = state.chains, state.setup
    yield Stage(
        Kernel(_serving(chains.ticking)),
        (state.nodes, state.edges, *_cells(state)),
        (chains.tables, chains.history, chains.served, setup.key("move"), setup.key("outcome")),
        workspace.chosen,
        workspace.meetings.items,
        workspace.bits,
    )


def _cells(state: State) -> tuple[Array, Array]:
    """The `CELL` of each group as raters, and of each profile as partners."""
    _, _, groups, strata, bins = state.sums.by_count.shape
    of_raters = np.zeros(groups, CELL)
    of_raters["tick"] = np.arange(groups) * groups
    of_raters["count"] = np.arange(groups) * strata * bins
    of_raters["copies"] = [1 + group.sybils for group in state.scenario.population.values()]
    sizes = [len(drawn.chains.initial) for drawn in state.setup.drawn_groups]
    of_partners = np.zeros(sum(sizes), CELL)
    of_partners["tick"] = group = np.arange(groups).repeat(sizes)
    by_profile = state.layout.strata[0].parameter is not None
    of_partners["count"] = bins * (np.arange(sum(sizes)) if by_profile else group)
    return of_raters, of_partners


def _fetch_block(
    now: Now, offsets: Array, partners: Array, profiles: Array, history: Array
) -> None:
    """Partners are scattered in memory, and it is quicker to fetch many at once than one by one."""
    for edge in range(offsets[now.low], min(offsets[now.high], offsets[now.low] + MOST_FETCHED)):
        prefetch(profiles, partners[edge])
        for ahead in 0, 64, 127:  # A block's moves lie on up to three lines of the cache.
            prefetch(history, np.int64(partners[edge]) * history.shape[1] + ahead)


@cache
def _serving(ticking: bool) -> Function:
    def loop(
        now: Now,
        graph: tuple[Nodes, Edges, Array, Array],
        chains: tuple,
        chosen: Lists,
        meetings: Array,
        room: Array,
    ) -> None:
        nodes, (offsets, partners), rater_cells, partner_cells = graph
        tables, history, served, move_key, outcome_key = chains
        if ticking and now.column == 1 and history.shape[1] > 2:
            _fetch_block(now, offsets, partners, nodes.profiles, history)
        edges, bits = listed(chosen, now), room[now.lane]
        for index in range(np.uint32(len(edges))):
            bits[index] = bits_at(position(outcome_key, edges[index], now.tick))
        for index in range(np.uint32(len(edges))):
            edge, meeting = edges[index], meetings[np.uint32(now.lane), index]
            partner = partners[edge]
            profile = nodes.profiles[partner]
            table = tables[profile]
            if ticking:
                move = history[partner, np.uint32(now.column)]
                before, after = ends_of(move, len(table.initial))
            else:
                before, move = history[edge, 0], bits_at(position(move_key, edge, now.tick))
                after = history[edge, 0] = pick(table.transition[before], move)
            if len(served):
                served[partner if ticking else edge] += 1
            meeting.outcome = meeting.told = pick(table.emission[np.uint32(after)], bits[index])
            meeting.edge, meeting.partner, meeting.profile = edge, partner, profile
            meeting.truth = profile * len(table.initial) + before
            ours, theirs = rater_cells[nodes.groups[meeting.rater]], partner_cells[profile]
            meeting.tick_cell, meeting.copies = ours.tick + theirs.tick, ours.copies
            meeting.count_cell = ours.count + theirs.count

    return loop
