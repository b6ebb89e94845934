"""The drawn principals and edges, as they stand after the latest tick."""

from typing import NamedTuple

import numpy as np

from trustsim.agents.population.world import ABSENT
from trustsim.analysis.live.groups import is_lie
from trustsim.analysis.live.watch import Watch
from trustsim.sim.roster import roster_of

NEW_FOR = 10
"""The ticks for which an identity is shown as new."""


class Dot(NamedTuple):
    """A principal, or an empty place."""

    node: int
    name: str
    group: str
    position: list[float]
    present: bool
    banned: bool
    new: bool
    sybils: int
    truth: float | None
    state: int | None
    """None if it has only one, or if each pair has its own."""


class Arrow(NamedTuple):
    """An edge between two principals who are present."""

    rater: int
    partner: int
    trust: float | None
    """None if the rater does not hold the model."""
    met: bool
    lied: bool


def dots(watch: Watch) -> list[Dot]:
    roster, state = roster_of(watch.run), watch.run.engine.state
    _, named = state.tenures()
    found = []
    for index, position in zip(*(part.tolist() for part in watch.sample), strict=True):
        group = watch.scenario.population[roster.group_of(index)]
        present = bool(state.nodes.status[index] != ABSENT)
        changes = group.behaviour.sample.initial.shape[-1] > 1
        dot = Dot(
            index,
            name=str(roster.label_of(index)),
            group=roster.group_of(index),
            position=position,
            present=present,
            banned=roster.is_banned(index),
            new=present and bool(named[index] > max(state.tick - NEW_FOR, 0)),
            sybils=group.sybils * present,
            truth=roster.truth_of(index) if present and not group.serves else None,
            state=roster.state_of(index) if present and changes else None,
        )
        found.append(dot)
    return found


def arrows(watch: Watch, model: str) -> list[Arrow]:
    """Each with its rater's trust by this model."""
    engine, meetings = watch.run.engine, watch.pair.meetings
    edges, raters, partners = watch.sample.edges(engine.state.edges)
    groups, _, status = engine.state.nodes
    trust = engine.trust(model)[partners if engine.state.evidence[model].public else edges]
    trust = trust.astype(object)
    trust[~engine.state.holds(model)[groups[raters]]] = None

    # Rewiring may have led an edge elsewhere since its meeting, so meetings go by their two ends.
    meetings = meetings[np.isin(meetings["rater"], watch.sample.principals)]
    lies = dict(
        zip(meetings[["rater", "partner"]].tolist(), is_lie(meetings).tolist(), strict=True)
    )
    present = (status[raters] != ABSENT) & (status[partners] != ABSENT)
    rows = zip(*(column[present].tolist() for column in (raters, partners, trust)), strict=True)
    return [Arrow(i, j, trust, (i, j) in lies, lies.get((i, j), False)) for i, j, trust in rows]
