"""The plan of a study, whose points get their tuned values and their replicates as it goes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from trustsim.agents.errors import InputError
from trustsim.analysis.studies.adapting.optimiser import MOST_GENERATIONS
from trustsim.analysis.studies.adapting.stopping import next_look, widest_margin
from trustsim.analysis.studies.adapting.tuner import Simulate, Tuner
from trustsim.analysis.studies.running.identities import hashed, replaced
from trustsim.analysis.studies.running.plan import Plan
from trustsim.analysis.studies.running.sweep import Point
from trustsim.analysis.studies.storage.store import Store
from trustsim.sim.scenario import Scenario
from trustsim.sim.scenario.adaptive import Precision

MOST_NAMED = 3


class AdaptivePlan(Plan):
    """Its fingerprint and its scenario stay those of what was asked for.

    `resume` takes the points as far as the stored work goes, and `settle` the rest of the way.
    """

    def __init__(self, scenario: Scenario, records: Sequence[str] = ()) -> None:
        super().__init__(scenario, records)
        asked = [point.scenario for point in self.points]
        keys = {p.key for each in asked if each.tune for p in each.tuning.parameters}
        if both := keys.intersection(self.swept):
            raise InputError(f"sweep.{min(both)}: a case tunes this key too. Keep one.")
        self.tuned = bool(keys)
        if self.tuned:
            self.fingerprint = hashed(self.fingerprint, [each.tune for each in asked])
        self._adapts = any(each.tune or isinstance(each.replicates, Precision) for each in asked)
        self._precisions = {
            index: each.replicates
            for index, each in enumerate(asked)
            if isinstance(each.replicates, Precision)
        }
        self._looks = {i: next_look(0, each.most) for i, each in self._precisions.items()}
        """The replicates at which each point's intervals are next looked at, or were last."""
        self._margins: dict[int, float] = {}
        """Of the points that have stopped."""

    def __getstate__(self) -> dict[str, Any]:
        """Workers have no use for the tuner, whose store cannot be sent."""
        return {name: part for name, part in vars(self).items() if name != "_tuner"}

    def resume(self, store: Store) -> None:
        if self._adapts:
            self._tuner = Tuner(self, store)
            self._look(store)
            self._adopt()

    def settle(self, store: Store, simulate: Simulate) -> None:
        if not self._adapts:
            return
        self._tuner.finish(simulate)
        self.failures |= self._tuner.failures
        while going := self._look(store):
            stage = f"simulating, to {max(map(self._looks.__getitem__, going))} replicates"
            failures = simulate(self._at_looks(going), store, stage)
            self.failures |= {going[index]: error for index, error in failures.items()}
        self._adopt()

    def wanted(self) -> dict[str, int]:
        if not self._adapts:
            return super().wanted()
        # What was run with the value that a model has outside its tuning is another study's work.
        untuned = set(self.units)
        for index, need in enumerate(self.needs):
            waiting = self._tuner.waiting.get(index, ())
            untuned -= {key for model, key in need.units.items() if model not in waiting}
        wanted = {key: count for key, count in super().wanted().items() if key not in untuned}
        return wanted | dict.fromkeys(self._tuner.searches, MOST_GENERATIONS)

    def tuning_table(self, kept: Sequence[int]) -> pa.Table:
        """The tuned values at these points."""
        rows = [
            self.points[index].values | {"model": search.model, "key": key, "value": float(value)}
            for index in kept
            for search in self._tuner.searches_at(index)
            for key, value in search.keys(search.best).items()
        ]
        own = {"model": pa.string(), "key": pa.string(), "value": pa.float64()}
        swept = pa.Table.from_pylist([self.points[0].values]).schema
        return pa.Table.from_pylist(rows, pa.schema([*swept, *own.items()]))

    def caveats(self, kept: Sequence[int]) -> list[str]:
        """What readers of these points' results must be told, in sentences."""
        places: dict[str, list[str]] = {}
        for index in kept:
            of_graph = self.points[index].scenario.network.caveats()
            for caveat in [*of_graph, *(self._caveats_at(index) if self._adapts else ())]:
                places.setdefault(caveat, []).append(self.points[index].name)
        return [f"{caveat}{_listed(names)}." for caveat, names in places.items()]

    def facts(self, index: int) -> dict[str, Any]:
        """What the record says of a point, besides what it says of any study's."""
        facts: dict[str, Any] = {}
        if self._adapts and (found := self._tuner.searches_at(index)):
            facts["tuned"] = {
                search.model: {"metric": search.metric.kind, "values": search.keys(search.best)}
                for search in found
            }
        if (margin := self._margins.get(index)) is not None:
            facts["margin"] = margin if math.isfinite(margin) else None
        return facts

    def _caveats_at(self, index: int) -> Iterator[str]:
        for search in self._tuner.searches_at(index):
            yield from search.caveats()
        if (precision := self._precisions.get(index)) and self._margins[index] > precision.until:
            yield (
                f"The intervals of {self.points[index].scenario.metrics[0].kind} were not all "
                f"within {100 * precision.until:g}% of their means after the most replicates "
                f"allowed, {precision.most:,}"
            )

    def _look(self, store: Store) -> list[int]:
        """Take the looks that the stored work allows. Returns the points that need more of it."""
        stored, going = store.numbers("tally"), []
        for index, precision in self._precisions.items():
            if index in self._tuner.waiting or index in self.failures:
                continue
            while index not in self._margins:
                look, replicates = self._at_looks([index]), self._looks[index]
                if any(not stored.get(key, set()) >= set(range(replicates)) for key in look.units):
                    going.append(index)
                    break
                margin = widest_margin(look.points[0].scenario, look.needs[0], store)
                if margin <= precision.until or replicates == precision.most:
                    self._margins[index] = margin
                else:
                    self._looks[index] = next_look(replicates, precision.most)
        return going

    def _at_looks(self, indices: Sequence[int]) -> Plan:
        scenarios = (replaced(self._tuner.scenarios[i], replicates=self._looks[i]) for i in indices)
        return self.with_points([Point({}, scenario) for scenario in scenarios])

    def _adopt(self) -> None:
        """Take on the tuned values. A point that has not stopped may yet need its most."""
        scenarios = list(self._tuner.scenarios)
        for index, replicates in self._looks.items():
            if index in self._margins or index in self.failures:
                scenarios[index] = replaced(scenarios[index], replicates=replicates)
        self.set_points(list(map(Point, (point.values for point in self.points), scenarios)))


def _listed(names: list[str]) -> str:
    """The points that a caveat is about. A study's only point has no name."""
    more = [f"and {len(names) - MOST_NAMED:,} more"] if len(names) > MOST_NAMED else []
    return f" (at {'; '.join(names[:MOST_NAMED] + more)})" if any(names) else ""
