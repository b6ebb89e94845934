"""One rater and one partner: the truth, the outcomes and each trust model's estimate."""

from collections import deque
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustsim.agents.compiler.records import Array
from trustsim.agents.population.world import ABSENT
from trustsim.analysis.studies.tables.raters import NO_MODEL
from trustsim.sim.engine.stages.recording import RECORDED
from trustsim.sim.model import TrustNetwork, play
from trustsim.sim.roster import roster_of
from trustsim.sim.scenario.group import Group

KEPT = 300
"""The latest ticks of which a pair keeps a record."""


class Moment(NamedTuple):
    """One tick. All is on a scale from 0 (the worst outcome) to 1 (the best)."""

    tick: int
    truth: float
    outcome: float
    """NaN if they did not meet."""
    estimates: dict[str, float]
    """By each model that the rater holds, and from earlier ticks only: what is scored against this
    truth if they meet."""


class Pair:
    """Takes a run through its ticks, and notes what passes between two places."""

    def __init__(self, run: TrustNetwork, rater: int, partner: int) -> None:
        self.run, self.rater, self.partner = run, rater, partner
        self.moments: deque[Moment] = deque(maxlen=KEPT)
        self.meetings: Array = np.zeros(0, RECORDED)
        """All of the latest tick's, whoever met."""
        self._roster, self._state = roster_of(run), run.engine.state
        self._batches: list[Array] = []
        self._theirs: tuple[float, float] | None = None
        run.engine.observe(self._observe)

    @property
    def models(self) -> list[str]:
        """Those that the rater now holds."""
        return list(filter(self._group(self.rater).holds, self._state.scenario.trust))

    def step(self) -> None:
        """Advance the run by one tick. While the two are parted, there is no estimate."""
        parted = self._edge() is None
        estimates = {
            name: np.nan if parted else self._roster.trust_of(name, self.rater, self.partner)
            for name in self.models
        }
        served_by_agent = self._group(self.partner).serves
        self._batches, self._theirs = [self.meetings[:0]], None
        play(self.run, 1)
        self.meetings = np.concatenate(self._batches)
        truth, outcome = self._theirs or (self._unmet_truth(), np.nan)
        truth = np.nan if served_by_agent else truth  # Its behaviour no longer says what it does.
        self.moments.append(Moment(self.run.tick, truth, outcome, estimates))

    def table(self) -> pd.DataFrame:
        """The record, with a row for each tick and trust model, or one if the rater holds none."""
        labels = [str(self._roster.label_of(index)) for index in (self.rater, self.partner)]
        rows = [
            (*labels, tick, truth, outcome, *estimate)
            for tick, truth, outcome, estimates in list(self.moments)
            for estimate in (estimates or {NO_MODEL: np.nan}).items()
        ]
        columns = ["rater", "partner", "tick", "truth", "outcome", "model", "estimate"]
        return pd.DataFrame(rows, columns=columns)

    def _observe(self, meetings: Array, predictions: object) -> None:
        """Keep the meetings, and the truth and the outcome of the pair's own."""
        self._batches.append(meetings.copy())
        theirs = (meetings["rater"] == self.rater) & (meetings["partner"] == self.partner)
        for truth, outcome in meetings[theirs][["truth", "outcome"]].tolist():
            best = self._state.scenario.outcomes - 1
            self._theirs = self._state.chains.means.item(truth), outcome / best

    def _group(self, node: int) -> Group:
        return self._state.scenario.population[self._roster.group_of(node)]

    def _edge(self) -> int | None:
        """Their edge, unless rewiring has moved it or one of the places is empty."""
        if ABSENT in self._state.nodes.status[[self.rater, self.partner]]:
            return None
        return self._state.find_edge(self.rater, self.partner)

    def _unmet_truth(self) -> float:
        """What a meeting would have been scored against, unless the partner has just gone."""
        state = self._state
        replaced = state.changes and state.population.started[self.partner] == state.tick
        if replaced or state.nodes.status[self.partner] == ABSENT:
            return np.nan
        if (truth := self._roster.truth_of(self.partner)) is not None:
            return truth
        if (edge := self._edge()) is None:
            return np.nan
        return self._state.chains.truth(edge, self._state.nodes.profiles.item(self.partner))
