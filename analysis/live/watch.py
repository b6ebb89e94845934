"""One run, and all that is kept of it to be shown."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from threading import RLock

import numpy as np
import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.agents.population.world import ABSENT
from trustsim.analysis.live.groups import GroupCounts
from trustsim.analysis.live.pair import KEPT, Pair
from trustsim.analysis.live.running import Running
from trustsim.analysis.live.sample import sample
from trustsim.sim.layout import Tally
from trustsim.sim.model import play, start
from trustsim.sim.roster import roster_of
from trustsim.sim.scenario import Scenario

MOST_MATCHES = 20
STRIDE = 10**6
"""A run is repeated in strides of about so many edges times ticks."""


class Watch:
    """The run that a study of this scenario makes as its first replicate."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.run = scenario, start(scenario)
        self.sample = sample(self.run.engine.state.edges)
        self.running = Running(self.run)
        self.groups = GroupCounts(self.run.engine.state)
        _, raters, partners = self.sample.edges(self.run.engine.state.edges)
        self.pair = Pair(self.run, *self._most_telling(raters.tolist(), partners.tolist()))
        self._lock = RLock()

    def step(self) -> None:
        """Advance one tick, unless the run is over."""
        with self._lock:
            if self.run.running:
                self.pair.step()
                self.groups.note(self.run.engine.state, self.pair.meetings)

    def turning_to(self, rater: int, partner: int) -> Iterator[float]:
        """Turn to another pair, and yield the share of that work which is done.

        The seed repeats the run, so the pair's past need not have been kept. Nothing changes until
        the last share is taken.
        """
        now, run = self.run.tick, self.run
        if now:
            run = start(self.scenario, self.run.engine.setup.seed)
        stride = 1 + STRIDE // run.engine.setup.network.edges
        while run.tick < now - KEPT:
            play(run, min(stride, now - KEPT - run.tick))
            yield run.tick / now
        pair = Pair(run, rater, partner)
        while run.tick < now:
            pair.step()
            yield run.tick / now
        if now and not all(map(_alike, run.tallies().values(), self.run.tallies().values())):
            raise InputError(
                "the seed did not repeat the run, so this pair's past is lost. Agents must draw "
                "from `self.random` or `self.rng`"
            )
        self.run, self.pair = run, pair
        self.draw([rater, partner])

    def draw(self, principals: Sequence[int]) -> None:
        """Move the sample to these principals, unless they are in it."""
        if not np.isin(principals, self.sample.principals).all():
            self.sample = sample(self.run.engine.state.edges, principals)

    def has_edge(self, rater: int, partner: int) -> bool:
        state = self.run.engine.state
        return rater < len(state.nodes.groups) and state.find_edge(rater, partner) is not None

    def pair_with(self, principal: int) -> tuple[int, int] | None:
        """An edge that a drawn principal rates along, or else is rated along."""
        _, raters, partners = self.sample.edges(self.run.engine.state.edges)
        for own in (raters == principal, partners == principal):
            if own.any():
                return self._most_telling(raters[own].tolist(), partners[own].tolist())
        return None

    def matches(self, text: str) -> dict[int, str]:
        """The principals whose names hold this text in any letter case, the likeliest first."""
        text = text.strip().removeprefix("#")
        found = self._names[self._names.str.contains(text, case=False, regex=False)]
        # Those that begin with the text come first, and then the short.
        rank = found.str.len() + 10 * found.str.lower().str.find(text.lower())
        return found[rank.nsmallest(MOST_MATCHES).index].to_dict()

    def results(self) -> pd.DataFrame:
        """The running means so far, beside theory. Another thread may step the run meanwhile."""
        with self._lock:
            simulated = self.running.simulated(self.run)
        return self.running.table(simulated)

    @cached_property
    def _names(self) -> pd.Series:
        labels = self.run.engine.setup.network.labels.tolist()
        return pd.Series(map(str, labels), dtype="string[pyarrow]")

    def _most_telling(self, raters: list[int], partners: list[int]) -> tuple[int, int]:
        """Most is to be seen where the rater holds every model and the partner can change."""
        roster, status = roster_of(self.run), self.run.engine.state.nodes.status

        def interest(edge: tuple[int, int]) -> tuple[bool, int, int]:
            ours, theirs = (self.scenario.population[roster.group_of(end)] for end in edge)
            held = sum(map(ours.holds, self.scenario.trust))
            return ABSENT not in status[list(edge)], held, theirs.behaviour.sample.initial.shape[-1]

        return max(zip(raters, partners, strict=True), key=interest)


def _alike(one: Tally, other: Tally) -> bool:
    return np.allclose(one.by_tick, other.by_tick, rtol=1e-9, atol=1e-9, equal_nan=True)
