"""Quantities that a question can be about. Each is read from a run after every tick."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import Blame, InputError
from trustsim.agents.metrics.metric import GroupMetric, Metric
from trustsim.agents.population.world import ABSENT
from trustsim.agents.schema import unknown
from trustsim.analysis.studies.running.jobs import started
from trustsim.analysis.studies.tables.raters import NO_MODEL, guides_of
from trustsim.sim.engine.engine import Progress
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.state import State
from trustsim.sim.engine.workspace import Workspace
from trustsim.sim.scenario import Scenario
from trustsim.sim.setup import Setup

MOST_TICKS = 1_000_000
VALUES_AT_ONCE, MOST_TICKS_AT_ONCE = 2**16, 1024


@dataclass(frozen=True)
class Measured:
    """A quantity of one trust model, over one group or by default over all."""

    model: str = NO_MODEL
    group: str | None = None

    def changes(self, scenario: Scenario) -> dict[str, Any]:
        """Check the names, and give the keys that strip the scenario of what this does not read."""
        if self.model != NO_MODEL or not self._is_of_group():
            _require("trust model", self.model, scenario.trust)
        if self.group is not None:
            _require("group", self.group, scenario.population)
        kept = {n: m for n, m in scenario.trust.items() if n == self.model or n in scenario.drivers}
        kept = kept or dict(islice(scenario.trust.items(), 1))  # A scenario needs one.
        holdings = {
            f"population.{name}.trust": list(filter(group.holds, kept))
            for name, group in scenario.population.items()
        }
        return holdings | {"trust": kept, "metrics": None, "split": [], "resolution": MOST_TICKS}

    def size(self, state: State) -> int:
        """How many values it has in each tick."""
        raise NotImplementedError

    def stage(self, state: State, log: Array) -> Stage:
        """Writes each tick's values into the row ``(tick − 1) % len(log)``."""
        raise NotImplementedError

    def _is_of_group(self) -> bool:
        return False

    def _groups(self, state: State) -> Array:
        return np.array([self.group in (None, name) for name in state.layout.groups])


@dataclass(frozen=True)
class Reputation(Measured):
    """Its raters' mean trust in a member of the group. Members who have no rater are left out.

    Where principals come and go, it is one of the first members, for as long as it stays
    in the run and in the group.
    """

    def size(self, state: State) -> int:
        return len(self._members(state))

    def stage(self, state: State, log: Array) -> Stage:
        members, groups = self._members(state), state.scenario.population.values()
        entered = np.array([group.enter - 1 for group in groups])[state.setup.groups[members]]
        arrived = state.population.places.arrived if state.changes else np.zeros(0, int)
        whom = members, entered, arrived, state.nodes, self._groups(state)
        return Stage(_log_reputations, state.evidence[self.model].reputation, whom, log)

    def _members(self, state: State) -> Array:
        groups, network = state.setup.groups, state.setup.network
        rated = np.unique(network.partners[state.holds(self.model)[groups[network.raters]]])
        return rated[self._groups(state)[groups[rated]]]


@dataclass(frozen=True)
class Score(Measured):
    """A metric's mean over the group's raters, from tick 1 to now, or NaN while it has none.

    A metric of groups, such as `banned`, is of the group's members, and needs no model.
    """

    metric: str = "success_rate"

    def changes(self, scenario: Scenario) -> dict[str, Any]:
        if self._is_of_group() and self.model in scenario.trust.keys() - scenario.drivers:
            raise InputError(
                f"{self.model!r} only watches, so it has no part in {self.metric}. Name no model."
            )
        own: list[Any] = [metric for metric in scenario.metrics if metric.kind == self.metric]
        return super().changes(scenario) | {"metrics": own or [self.metric]}

    def size(self, state: State) -> int:
        return 1

    def stage(self, state: State, log: Array) -> Stage:
        state.require_truth()
        (metric,), sums = state.scenario.metrics, state.sums
        if self._is_of_group():
            rows = np.array([self.group == name for name in (None, *state.layout.groups)])
            return Stage(_log_mean, sums.by_group[0, ..., 0], sums.by_group[0, ..., 1], rows, log)
        raters = self._groups(state) & state.holds(self.model)
        if not raters[state.nodes.groups].any():
            raise InputError(f"Nobody in that group holds {self.model!r}, so it has no score.")
        for name, guide in guides_of(state.scenario).items():
            asked = raters[state.layout.groups.index(name)]
            if asked and not metric.reads_trust and guide not in (self.model, NO_MODEL):
                raise InputError(
                    f"The {metric.kind} of {name!r} belongs to {guide!r}, which guides them. "
                    f"{self.model!r} only watches."
                )
        # The whole run is one bin, in one lane.
        index = list(state.evidence).index(self.model) if metric.reads_trust else 0
        cells = (
            sums.by_turn[0, 0, index] if sums.turn_metrics else sums.by_tick["sums"][0, 0, index]
        )
        amount, weight = (0, 1) if sums.turn_metrics else (1, 0)
        return Stage(_log_mean, cells[..., amount], cells[..., weight], raters, log)

    def _is_of_group(self) -> bool:
        return issubclass(Metric.kinds.get(self.metric, Metric), GroupMetric)


Quantity = Measured | Callable[[Any], ArrayLike]
"""A function of the Mesa model gives one number, or one for each of the same principals."""


class Probe:
    """The engine's `Hooks` for a quantity that is read in compiled code."""

    def __init__(self, quantity: Measured, state: State) -> None:
        self.quantity, self.state, size = quantity, state, quantity.size(state)
        ticks = min(VALUES_AT_ONCE // (size + 1) + 1, MOST_TICKS_AT_ONCE, state.layout.ticks)
        self.log = np.zeros((ticks, size))
        if isinstance(quantity, Reputation):
            state.watched.add(quantity.model)

    def stages(self, method: str, workspace: Workspace) -> Iterator[Stage]:
        if method == "end":
            yield self.quantity.stage(self.state, self.log)


def readings(quantity: Quantity, setup: Setup, since: int, progress: Progress) -> Iterator[Array]:
    """The quantity's values from this tick on, a few ticks at a time: (ticks, values)."""
    ticks = setup.scenario.ticks
    if isinstance(quantity, Measured):
        with started(setup) as (engine, advance):
            engine.hook(probe := Probe(quantity, engine.state))
            for done in range(0, ticks, len(probe.log)):
                advance(min(len(probe.log), ticks - done), 1, progress)
                if engine.tick >= max(since, done + 1):
                    yield probe.log[max(since - 1 - done, 0) : engine.tick - done]
        return
    from trustsim.sim.model import play, start  # Mesa is slow to import.

    run = start(setup.scenario, setup.seed, setup.replicate)
    play(run, since - 1, 1, progress)
    while run.tick < ticks:
        play(run, 1, 1, progress)
        with Blame("The quantity"):
            if (given := quantity(run)) is None:  # NumPy would make NaN of it.
                raise InputError("The quantity returned None. It must return numbers.")
            values = np.asarray(given, float).reshape(1, -1)
        yield values


@kernel
def _log_reputations(now: Now, reputation: Array, whom: tuple, log: Array) -> None:
    (members, entered, arrived, nodes, asked), row = whom, log[(now.tick - 1) % len(log)]
    for index, node in enumerate(members):
        same = not len(arrived) or arrived[node] == entered[index]
        stays = same and nodes.status[node] != ABSENT and asked[nodes.groups[node]]
        row[index] = reputation[node] if stays else np.nan


@kernel
def _log_mean(now: Now, amounts: Array, weights: Array, raters: Array, log: Array) -> None:
    amount = weight = 0.0
    for group in range(len(raters)):
        if raters[group]:
            for part in range(amounts.shape[1]):
                amount, weight = amount + amounts[group, part], weight + weights[group, part]
    log[(now.tick - 1) % len(log), 0] = amount / weight if weight else np.nan


def _require(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise unknown(what, name, known)
