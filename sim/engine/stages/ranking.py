"""Now and then, a ranking scores every principal from what all of them report."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trustsim.agents.choices.choice import InformedChoice, Opinions
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.population.world import ABSENT
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.stages import reporting
from trustsim.sim.engine.state import State


def stages(state: State) -> Iterator[Stage]:
    ranked = {_name(choice): choice for choice in state.scenario.informed_choices if choice.ranking}
    for choice in ranked.values():
        yield from _Poll(state, choice).stages()


def scores(state: State, choice: InformedChoice) -> Array:
    """Each principal's score in the latest ranking that this choice reads. The best has 1."""
    return state.rankings.setdefault(_name(choice), np.zeros(len(state.nodes.groups)))


def _name(choice: InformedChoice) -> str:
    return repr((choice.ranking, choice.trust))


class Speakers(NamedTuple):
    """Who takes part in a ranking, and who gives which opinion."""

    present: Array
    """The nodes of the first identities."""
    edges: Array
    """The edge behind each opinion."""
    opinions: Opinions
    """Without their counts."""


class _Poll:
    """Gathers all opinions at the start of a tick, and ranks them."""

    def __init__(self, state: State, choice: InformedChoice) -> None:
        assert choice.ranking
        self.state, self.ranking, self.scores = state, choice.ranking, scores(state, choice)
        self.told = state.evidence[choice.trust].told.rows
        self.sent = np.zeros((1, len(self.told)), [("counts", float, state.setup.setting.outcomes)])
        self.fixed_speakers = None if state.changes else _speakers(state)

    def stages(self) -> Iterator[Stage]:
        rounds = reporting.Rounds(self.ranking.every, first=1)
        yield from reporting.sending(self.state, rounds, self.told, self.sent)
        yield Stage(_is_due, rounds, then=self._rank, culprit=type(self.ranking).__name__)

    def _rank(self, now: Now) -> None:
        present, edges, (raters, partners, _, groups) = self.fixed_speakers or _speakers(self.state)
        self.scores.fill(0)
        if not len(present):
            return
        opinions = Opinions(raters, partners, self.sent[0].take(edges)["counts"], groups)
        ranks = np.asarray(self.ranking.rank(opinions, self.state.setup.setting), float)
        if ranks.shape != groups.shape or not 0 <= ranks.min() <= ranks.max() < np.inf:
            raise InputError(f"{type(self.ranking).__name__} must score each identity 0 or more.")
        ranks = ranks[: len(present)]
        self.scores[present] = ranks / (ranks.max() or 1)


@kernel
def _is_due(now: Now, rounds: reporting.Rounds) -> bool:
    return reporting.is_round(now.tick, rounds)


def _speakers(state: State) -> Speakers:
    """Each edge between two who are present is told by its rater, and by each of its Sybils."""
    (groups, _, status), partners = state.nodes, state.edges.partners
    here, raters = status != ABSENT, state.setup.network.raters
    present, numbers = np.flatnonzero(here), here.cumsum() - 1
    sybils = np.array([group.sybils for group in state.scenario.population.values()])
    owners = np.concatenate([present, present.repeat(sybils[groups[present]])])

    live = np.flatnonzero(here[raters] & here[partners] & (raters != partners))
    offsets = np.searchsorted(live, state.edges.offsets)
    degrees = np.diff(offsets)[owners]
    # Each identity takes its owner's run of live edges, so its opinions are numbered with a shift.
    shift = offsets[owners] - (degrees.cumsum() - degrees)
    edges = live[np.arange(degrees.sum()) + shift.repeat(degrees)]
    ends = np.arange(len(owners)).repeat(degrees), numbers[partners[edges]]
    return Speakers(present, edges, Opinions(*ends, np.zeros(0), groups[owners]))
