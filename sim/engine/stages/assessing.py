"""Turn metrics assess each rater's whole turn, before the tick's meetings change its trust."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from trustsim.agents.compiler.kernels import Function, Kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.metrics.metric import Turn
from trustsim.agents.population.world import ACTIVE
from trustsim.sim.engine.chains import ends_of
from trustsim.sim.engine.lists import Lists, listed, look_up
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.stages.choosing import can_meet
from trustsim.sim.engine.state import Edges, State
from trustsim.sim.engine.workspace import Workspace


def stages(state: State, workspace: Workspace) -> Iterator[Stage]:
    sums, chains, edges = state.sums, state.chains, state.edges
    if not sums.turn_metrics:
        return
    truth, outcomes = np.zeros(len(edges.partners)), np.zeros(len(edges.partners), int)
    hidden = state.nodes.profiles, chains.history, chains.means
    yield Stage(
        Kernel(_looking(chains.ticking)), edges, hidden, workspace.meetings, truth, outcomes
    )
    for (column, index), memory in sums.memories.items():
        metric, trust = sums.turn_metrics[column], np.zeros(0)
        if metric.reads_trust:
            evidence = list(state.evidence.values())[index]
            trust = np.zeros(len(truth)) if evidence.public else evidence.trust
            if evidence.public:
                yield Stage(look_up, edges.partners, evidence.trust, trust)
        yield Stage(
            metric.bind(_assessing, "assess", changes=state.changes),
            workspace.sealed(metric, metric.records(state.setup.setting)),
            (edges, state.nodes, state.has_gaps),
            (whole := Turn(trust, truth, outcomes, memory)),
            Turn(*(part[: workspace.most_neighbours].copy() for part in whole)),
            (sums.by_turn, index, column),
            culprit=type(metric).__name__,
        )


@cache
def _looking(ticking: bool) -> Function:
    def loop(
        now: Now, edges: Edges, hidden: tuple, meetings: Lists, truth: Array, outcomes: Array
    ) -> None:
        """Note the truth and the outcome along each of the tile's edges."""
        profiles, history, means = hidden
        states, column = means.shape[1], np.uint32(now.column)
        for edge in range(np.uint32(edges.offsets[now.low]), np.uint32(edges.offsets[now.high])):
            partner = edges.partners[edge]
            state = ends_of(history[partner, column], states)[0] if ticking else history[edge, 0]
            truth[edge], outcomes[edge] = means[profiles[partner], np.uint32(state)], -1
        for meeting in listed(meetings, now):
            outcomes[meeting.edge] = meeting.outcome
            if not ticking:  # The meeting has moved the pair's chain on.
                truth[meeting.edge] = means[meeting.profile, meeting.truth % states]

    return loop


@cache
def _assessing(assess: Function, changes: bool) -> Function:
    def loop(
        now: Now, parameters: Array, graph: tuple, everyone: Turn, room: Turn, place: tuple
    ) -> None:
        (edges, nodes, has_gaps), (by_turn, model, column) = graph, place
        sums = by_turn[now.lane, now.bin, model]
        for rater in range(now.low, now.high):
            start, end = edges.offsets[rater], edges.offsets[rater + 1]
            if start == end or nodes.status[rater] != ACTIVE:
                continue
            gaps, turn = changes and has_gaps[0], _part(everyone, start, end)
            if gaps:
                turn = _part(room, 0, _gather(everyone, room, rater, edges, nodes.status))
            amount, weight = assess(parameters[0], turn)
            if gaps:
                _put_memory_back(everyone, room, rater, edges, nodes.status)
            sums[nodes.groups[rater], column, 0] += amount
            sums[nodes.groups[rater], column, 1] += weight

    return loop


def _part(turn: Turn, start: int, end: int) -> Turn:
    trust, truth, outcomes, memory = turn
    return Turn(trust[start:end], truth[start:end], outcomes[start:end], memory[start:end])


def _gather(everyone: Turn, room: Turn, rater: int, edges: Edges, status: Array) -> int:
    """Copy into the room the entries of those whom the rater could meet, and count them."""
    count = 0
    for edge in range(edges.offsets[rater], edges.offsets[rater + 1]):
        room.truth[count], room.outcomes[count] = everyone.truth[edge], everyone.outcomes[edge]
        room.memory[count] = everyone.memory[edge]
        if len(everyone.trust):
            room.trust[count] = everyone.trust[edge]
        count += can_meet(rater, edges.partners[edge], status)
    return count


def _put_memory_back(everyone: Turn, room: Turn, rater: int, edges: Edges, status: Array) -> None:
    count = 0
    for edge in range(edges.offsets[rater], edges.offsets[rater + 1]):
        met, earlier = can_meet(rater, edges.partners[edge], status), everyone.memory[edge]
        everyone.memory[edge] = room.memory[count] if met else earlier
        count += met
