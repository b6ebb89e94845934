"""The work of an invasion study: a point for each pair of groups, and its runs in batches.

A batch stands where a study has a replicate. Its size depends on its number alone, so a study with
more runs goes on from one with fewer, and no result depends on the workers.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import count, product
from typing import Any

import numpy as np

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.agents.trust.beta import Beta
from trustsim.analysis.studies.invasions.referee import invasions
from trustsim.analysis.studies.invasions.restarts import NEVER, restart_period
from trustsim.analysis.studies.running.identities import hashed, replaced
from trustsim.analysis.studies.running.jobs import setup_of
from trustsim.analysis.studies.running.plan import Need, Plan, Unit
from trustsim.analysis.studies.running.sweep import Point, each_point
from trustsim.analysis.studies.running.threads import Cores, Reservation
from trustsim.analysis.studies.storage.store import Entry
from trustsim.sim import limits
from trustsim.sim.engine.evidence import rows_size
from trustsim.sim.scenario import Scenario
from trustsim.sim.scenario.keys import flattened, within

GROWTH = 20
"""Each batch has so many more runs than the one before, so that few share each engine's set-up."""
UNSIZED = {"share": None, "count": None, "nodes": None, "where": None, "hubs": False, "enter": 1}
UNREAD = "evolution.mutation", "metrics", "split", "resolution", "replicates"
RUN = np.dtype([("ending", "u1"), ("principals", "<u4")])


class InvasionPlan(Plan):
    """Its points are the scenario's, crossed with the pairs. No residents or mutants means all."""

    def __init__(
        self, scenario: Scenario, runs: int, residents: Sequence[str], mutants: Sequence[str]
    ) -> None:
        super().__init__(scenario)
        for key, _ in flattened(scenario.sweep):
            require_effect(scenario, f"sweep.{key}", [key])
        for name, case in scenario.cases.items():
            if case:
                require_effect(scenario, f"cases.{name}", list(case))
        self.runs, batches = runs, next(n for n in count(1) if batch(n).start >= runs)
        worlds = list(zip(self.points, self.needs, strict=True))
        self.points, self.needs, self.units = [], [], {}
        self.pairs: dict[str, tuple[str, str]] = {}
        """The resident and the mutant of each unit."""
        for (values, point), need in worlds:
            for resident, mutant in _pairs(point, residents, mutants):
                key = hashed(need.world, resident, mutant)
                start = replaced(_start(point, resident, mutant), replicates=batches)
                self.points.append(Point(values | {"resident": resident, "mutant": mutant}, start))
                self.needs.append(Need(key, {"": key}, ""))
                self.units[key] = Unit(key, start, next(iter(start.trust)))
                self.pairs[key] = resident, mutant
        self.replicates = dict.fromkeys(self.units, batches)
        self.fingerprint = hashed(self.fingerprint, list(self.units), runs)

    @cached_property
    def outline(self) -> dict[str, Any]:
        return super().outline | {"runs": self.runs}


def require_effect(scenario: Scenario, source: str, keys: Sequence[str]) -> None:
    """Refuse a change to keys that no invasion reads, which would seem to make no difference."""
    if not any(_reads(point, key) for _, point in each_point(scenario) for key in keys):
        raise InputError(
            f"{source}: this plays no part in an invasion, which has no use for groups' sizes, "
            "`enter`, `mutation`, `metrics`, `replicates` (give `runs`), or a trust model that "
            "nobody acts on. Leave it out."
        )


def _reads(scenario: Scenario, key: str) -> bool:
    """Whether the key is among those that `_start` keeps."""
    if key.startswith("trust."):
        return any(within(key, f"trust.{name}") for name in scenario.drivers)
    sizes = [f"population.{name}.{size}" for name in scenario.population for size in UNSIZED]
    return not any(within(key, unread) for unread in (*sizes, *UNREAD))


def batch(number: int) -> range:
    """The runs that a batch holds."""
    start = GROWTH * number * (number + 1) // 2
    return range(start, start + GROWTH * (number + 1))


def run_batch(
    plan: InvasionPlan, cores: Cores, keys: Sequence[str], number: int, threads: int
) -> list[Entry]:
    """What a worker does: one batch of one pair, in as few engines as give independent runs."""
    (key,), runs, parts = keys, batch(number), []
    scenario = plan.units[key].scenario
    resident, mutant = map(list(scenario.population).index, plan.pairs[key])
    period = restart_period(scenario)
    sharing = 1 if period == NEVER else max(limits.TICKS // (scenario.ticks + period), 1)
    with Reservation(cores) as reservation:
        reservation.advance(0)
        for first in runs[::sharing]:
            setup, size = setup_of(scenario, first), min(sharing, runs.stop - first)
            if first == runs.start:
                rows = sum(rows_size(model, setup) for model in scenario.trust.values())
                reservation.claim(rows, parallel=False)
            parts.append(part := np.zeros(size, RUN))
            part["principals"] = setup.network.principals
            part["ending"] = invasions(
                setup, resident, mutant, size, period or 1, lambda _: reservation.advance(0)
            )
            reservation.advance(size / len(runs))
    return [Entry("tally", key, number, np.concatenate(parts).tobytes())]


def _pairs(
    scenario: Scenario, residents: Sequence[str], mutants: Sequence[str]
) -> list[tuple[str, str]]:
    groups = scenario.population
    if not scenario.evolution:
        raise InputError("An invasion needs a scenario with [evolution] and [payoff].")
    if scenario.tuning.parameters:
        raise InputError("tune: invasions are not tuned. Set each tuned key to a value.")
    if scenario.uses_mesa and scenario.burn_in:
        raise InputError("burn_in: with Mesa agents or models, the mutant must come at tick 0.")
    for name in (*residents, *mutants):
        if name not in groups:
            raise unknown("group", name, groups)
    both = product(*(dict.fromkeys(names or groups) for names in (residents, mutants)))
    if not (pairs := [(resident, mutant) for resident, mutant in both if resident != mutant]):
        raise InputError("The resident and the mutant must be different groups.")
    return pairs


def _start(scenario: Scenario, resident: str, mutant: str) -> Scenario:
    """The scenario at the start of an invasion, without mutation or anything that only watches."""
    counts = {resident: None, mutant: int(not scenario.burn_in)}
    population = {
        name: replaced(group, **UNSIZED | {"count": counts.get(name, 0)})
        for name, group in scenario.population.items()
    }
    return replaced(
        scenario,
        population=population,
        evolution=replaced(scenario.evolution, mutation=0.0),
        # An engine needs one trust model, and this is the quickest.
        trust={name: scenario.trust[name] for name in scenario.drivers} or {"plain": Beta()},
        metrics=[],
        theory=False,  # That is the theory of metrics.
    )
