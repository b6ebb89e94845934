"""Each rater chooses whom to meet."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from trustsim.agents.choices.choice import (
    DECLINE,
    EVERYONE,
    InformedChoice,
    Neighbours,
    PartnerChoice,
)
from trustsim.agents.compiler.kernels import Function, kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.population.world import ACTIVE
from trustsim.agents.randomness import GENERATOR, position
from trustsim.agents.witnesses.rule import copy_counts
from trustsim.sim.engine.lists import Lists
from trustsim.sim.engine.program import APART, Now, Stage
from trustsim.sim.engine.stages import ranking
from trustsim.sim.engine.state import Edges, State
from trustsim.sim.engine.workspace import Workspace, members_of

NOTHING, NO_COUNTS = np.zeros(0), np.zeros((0, 0))


class Knowledge(NamedTuple):
    """What a choice may read. What it did not ask for is empty."""

    trust: Array
    counts: Array
    """These two go by edge or, if they are public, by partner."""
    weights: Array
    reach: Array
    """The running total of each rater's weights."""


class Room(NamedTuple):
    """For one rater's options, if they are not read where they lie in its `Knowledge`.

    A stage is given the rooms of all lanes, along a first axis.
    """

    edges: Array
    trust: Array
    counts: Array
    reach: Array


def stages(state: State, workspace: Workspace) -> Iterator[Stage]:
    setup, groups = state.setup, state.scenario.population
    generators = np.zeros((workspace.lanes, APART), GENERATOR)
    weighted: tuple = NOTHING, NOTHING
    if state.scenario.reads_weights:
        weighted = setup.network.weights, _reach(state.edges.offsets, setup.network.weights)
    for index, (name, group) in enumerate(groups.items()):
        choice = group.partner
        trust, counts, by_partner = _evidence(state, choice)
        known = Knowledge(trust, counts, *weighted if choice.reads_weights() else [NOTHING] * 2)
        parameters = workspace.sealed(choice, choice.records(setup.setting._replace(group=name)))
        # A user's choice may write to what it is shown, which must then not be the rater's own.
        copied = by_partner or not type(choice).__module__.startswith("trustsim.")
        kind = {"many": choice.may_meet_everyone, "changes": state.changes, "copied": copied}
        most = workspace.most_neighbours + APART if copied or state.changes else 0
        yield Stage(
            choice.bind(_choosing, "choose", by_partner=by_partner, **kind),
            (index, parameters, setup.key("choice"), generators),
            (state.edges, state.nodes.status, state.has_gaps, workspace.members),
            (known, _rooms(known, workspace.lanes, most)),
            workspace.chosen,
            workspace.meetings.items,
            culprit=type(choice).__name__,
        )


def _evidence(state: State, choice: PartnerChoice) -> tuple[Array, Array, bool]:
    """The trust and the counts that a choice reads, and whether they go by partner."""
    if not isinstance(choice, InformedChoice):
        return NOTHING, NO_COUNTS, False
    if choice.ranking:
        return ranking.scores(state, choice), NO_COUNTS, True
    evidence = state.evidence[choice.trust]
    counts = evidence.rows["counts"] if choice.reads_counts else NO_COUNTS
    return evidence.trust, counts, evidence.public


def _rooms(known: Knowledge, lanes: int, most: int) -> Room:
    parts = known.trust, known.counts, known.reach
    like = (np.zeros((lanes, most if len(part) else 0, *part.shape[1:])) for part in parts)
    return Room(np.zeros((lanes, most), np.uint32), *like)


@kernel
def _reach(offsets: Array, weights: Array) -> Array:
    totals = weights.copy()
    for rater in range(len(offsets) - 1):
        for edge in range(offsets[rater] + 1, offsets[rater + 1]):
            totals[edge] += totals[edge - 1]
    return totals


@cache
def _choosing(
    choose: Function, many: bool, by_partner: bool, changes: bool, copied: bool
) -> Function:
    def loop(
        now: Now, own: tuple, graph: tuple, knowledge: tuple, chosen: Lists, meetings: Array
    ) -> None:
        (group, parameters, key, generators), (edges, status, has_gaps, members) = own, graph
        (known, rooms), lane, gaps = knowledge, now.lane, changes and has_gaps[0]
        room = Room(rooms.edges[lane], rooms.trust[lane], rooms.counts[lane], rooms.reach[lane])
        rng = generators[lane, 0]
        picked, meetings = chosen.items[now.lane], meetings[now.lane]
        count = np.uint64(chosen.lengths[now.lane, 0] if group else 0)
        for rater in members_of(members, group, now):
            if gaps and status[rater] != ACTIVE:
                continue
            start, end = edges.offsets[rater], edges.offsets[np.uint32(rater + 1)]
            if gaps or copied:
                degree = _gather(rater, edges, status, known, room, by_partner, gaps)
                trust, counts, reach = (
                    room.trust[:degree],
                    room.counts[:degree],
                    room.reach[:degree],
                )
            else:
                degree, trust = end - start, known.trust[start:end]
                counts, reach = known.counts[start:end], known.reach[start:end]
            if not degree:
                continue
            rng.position = position(key, rater, now.tick)
            choice = choose(parameters[0], Neighbours(degree, trust, counts, reach), rng)
            if 0 <= choice < degree and choice % 1 == 0:
                picked[count] = room.edges[np.uint32(choice)] if gaps else start + np.int64(choice)
                meetings[count].rater, count = rater, count + np.uint64(1)
            elif many and choice == EVERYONE:
                for index in range(degree):
                    picked[count] = room.edges[index] if gaps else start + index
                    meetings[count].rater, count = rater, count + np.uint64(1)
            elif choice != DECLINE:
                raise IndexError("choose returned no neighbour's index")
        chosen.lengths[now.lane, 0] = count

    return loop


def can_meet(rater: int, partner: Any, status: Array) -> Any:
    """Whether an edge, or each of several, leads to a principal who can be chosen."""
    return (status[partner] == ACTIVE) & (partner != rater)


def _gather(
    rater: int,
    edges: Edges,
    status: Array,
    known: Knowledge,
    room: Room,
    by_partner: bool,
    gaps: bool,
) -> Any:
    """Copy into the room what the rater knows of those whom it can meet, and count them."""
    start, end = edges.offsets[rater], edges.offsets[np.uint32(rater + 1)]
    degree = np.uint64(0)
    for edge in range(np.uint64(start), np.uint64(end)):
        partner = edges.partners[edge]
        if gaps:
            room.edges[degree] = edge
        if by_partner or len(known.trust):
            room.trust[degree] = known.trust[np.uint64(partner) if by_partner else edge]
        degree += np.uint64(can_meet(rater, partner, status) if gaps else 1)
    if len(known.counts) or len(known.weights):
        reach = 0.0
        for index in range(np.int64(degree)):
            met = room.edges[index] if gaps else start + index
            if len(known.counts):
                row = edges.partners[met] if by_partner else met
                copy_counts(known.counts[row], room.counts[index])
            if len(known.weights):
                reach = room.reach[index] = reach + known.weights[met]
    return np.int64(degree)
