"""From tallies to the cells of the result tables. Simulation and theory go through the same code.

Tallies have a leading axis for the models, and may have more before it, which the cells keep. Along
a group's axis, `all` comes first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.metrics.calibration import TRUST_BINS
from trustsim.analysis.studies.storage.packing import unpacked
from trustsim.analysis.studies.tables.raters import NO_MODEL, Raters, shared_guide
from trustsim.analysis.studies.tables.statistics import Ratio
from trustsim.sim.layout import Layout, Tally
from trustsim.sim.scenario import Scenario

RISKS = {"decision_loss": "", "prediction_loss": "prediction_"}
"""The losses whose risks are reported, and how those risks' names begin."""


@dataclass(frozen=True)
class TableAxes:
    """The shape of a point's results. Points of one shape are worked out together."""

    raters: Raters
    metrics: tuple[str, ...]
    turn_metrics: tuple[str, ...]
    group_metrics: tuple[str, ...]
    better: tuple[str | None, ...]
    """For each of `all_metrics`: whether "lower" or "higher" is better."""
    of_world: tuple[bool, ...]
    bounds: tuple[tuple[float, float], ...]
    tick_edges: tuple[int, ...]
    burn_in: int
    observation_edges: tuple[int, ...]
    most_observations: tuple[int, ...]
    """For each trust model."""
    replicates: int
    strata: tuple[int, ...]
    """Each stratum's group."""
    parameters: tuple[tuple[int, tuple[int, ...]], ...]
    """Each true parameter of `all` and then of each group: its place on that axis, and its strata.
    Empty unless risks are reported."""
    splits: tuple[str, ...]
    split_bins: int
    split_metrics: tuple[str, ...]
    outcomes: int

    @classmethod
    def of(cls, scenario: Scenario, layout: Layout) -> Self:
        models = scenario.trust.values()
        edges = max((layout.observation_edges(model) for model in models), key=len)
        by_kind = {metric.kind: metric for metric in scenario.metrics}
        metrics = [by_kind[k] for k in layout.metrics + layout.turn_metrics + layout.group_metrics]
        members: dict[tuple[int, tuple[float, ...]], list[int]] = {}
        for index, (group, parameter) in enumerate(layout.strata):
            if parameter and RISKS.keys() & layout.metrics:
                # From the best outcome down, which sorts by the probability of success.
                rounded = tuple(float(f"{p:.13g}") for p in reversed(parameter))
                for place in (0, 1 + group):
                    members.setdefault((place, rounded), []).append(index)
        return cls(
            raters=Raters.of(scenario),
            metrics=layout.metrics,
            turn_metrics=layout.turn_metrics,
            group_metrics=layout.group_metrics,
            better=tuple(metric.better for metric in metrics),
            of_world=tuple(not metric.reads_trust for metric in metrics),
            bounds=tuple(metric.bounds(scenario.outcomes) for metric in metrics),
            tick_edges=tuple(layout.tick_edges.tolist()),
            burn_in=layout.burn_in,
            observation_edges=tuple(edges.tolist()),
            most_observations=tuple(
                2**32 if model.evidence == "public" else layout.ticks - 1 for model in models
            ),
            replicates=scenario.replicate_count,
            strata=tuple(stratum.group for stratum in layout.strata),
            parameters=tuple((key[0], tuple(members[key])) for key in sorted(members)),
            splits=layout.splits,
            split_bins=layout.split_bins,
            split_metrics=layout.split_metrics,
            outcomes=scenario.outcomes,
        )

    @property
    def groups(self) -> tuple[str, ...]:
        return self.raters.groups

    @property
    def all_metrics(self) -> tuple[str, ...]:
        """Along the axis of the summary and the series."""
        return self.metrics + self.turn_metrics + self.group_metrics

    @property
    def models(self) -> tuple[str, ...]:
        """Along the cells' axis: the trust models, and `NO_MODEL` if a metric is of the world."""
        return self.raters.models + (NO_MODEL,) * any(self.of_world)

    @cached_property
    def scored(self) -> Array:
        """(model, rater group, metric): whether these raters' figures go under that model."""
        raters = self.raters
        holds = np.zeros((len(self.models), len(raters.sets)), bool)
        holds[: len(raters.models)] = raters.pooled(raters.holds, -1)
        owns = [
            [bool(guides) and shared_guide(guides) == model for guides in raters.set_guides]
            for model in self.models
        ]
        scored = np.where(self.of_world, np.array(owns)[..., None], holds[..., None])
        of_groups = self.positions(self.group_metrics)  # They go under `NO_MODEL` and `all` raters.
        scored[..., of_groups], scored[-1, 0, of_groups] = False, True
        return scored

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of a tally's arrays."""
        groups, ticks, columns = len(self.groups), len(self.tick_edges) - 1, 1 + len(self.metrics)
        return [
            (groups, groups, ticks, columns),
            (groups, len(self.strata), len(self.observation_edges) - 1, columns),
            (groups, ticks, len(self.turn_metrics), 2),
            (1 + groups, ticks, len(self.group_metrics), 2),
            (groups, groups, len(self.splits) * self.split_bins, 1 + len(self.split_metrics)),
        ]

    @property
    def losses(self) -> list[str]:
        return [metric for metric in self.metrics if metric in RISKS]

    def stacked(self, data: Sequence[bytes], *lead: int) -> Tally:
        """Packed tallies as one, with the leading axes ``lead`` and then the trust models.

        One that is empty, as where there is no theory, is NaN for all who hold its model.
        """
        lead += (len(self.raters.models),)
        tally = unpacked(data, self.shapes, lead)
        if all(data):
            return tally
        missing = np.reshape([not each for each in data], (*lead, 1)) & self.raters.holds
        of_raters = (np.where(missing[..., None, None, None], np.nan, part) for part in tally[:3])
        return Tally._make([*of_raters, *tally[3:]])

    def ratios(self, tally: Tally) -> dict[str, Ratio]:
        """The cells of each table.

        summary: (rater group, group, metric). series and learning: the same, by bin.
        risk: (rater group, parameter, loss, bin), if there are `parameters`.
        age and trust, if they are `splits`: as learning. Trust has the `CALIBRATED` metrics.
        """
        series = _ratio(_with_all(self._by_raters(tally.by_tick), -3))
        if self.turn_metrics:
            # A turn has no one partner, so its metrics fill only the group `all`.
            only_all = np.arange(1 + len(self.groups))[:, None, None, None] == 0
            turns = self._by_raters(tally.by_turn)[..., None, :, :, :]
            series = _appended(series, np.where(only_all, turns, 0))
        if self.group_metrics:
            series = _appended(series, _of_any_model(tally.by_group)[..., None, :, :, :, :])
        series = self._attributed(series, self.all_metrics)
        first = self.tick_edges.index(self.burn_in + 1)
        by_stratum = self._by_raters(tally.by_observations)
        starts = np.searchsorted(self.strata, range(len(self.groups)))
        learning = _ratio(_with_all(np.add.reduceat(by_stratum, starts, -3), -3))
        ratios = {
            "summary": Ratio(*(part[..., first:].sum(-1) for part in series)),
            "series": series,
            "learning": self._attributed(learning, self.metrics),
        }
        if self.parameters:
            losses = by_stratum[..., [0, *(1 + self.positions(self.losses))]]
            sums = [losses.take(strata, -3).sum(-3) for _, strata in self.parameters]
            ratios["risk"] = self._attributed(_ratio(np.stack(sums, -3)), self.losses)
        return ratios | self._split(tally.by_split)

    def positions(self, metrics: Sequence[str]) -> Array:
        """Where these metrics are among all."""
        return np.array([self.all_metrics.index(metric) for metric in metrics], int)

    def _split(self, by_split: Array) -> dict[str, Ratio]:
        ratios = {}
        for index, name in enumerate(self.splits):
            sums = by_split[..., index * self.split_bins : (index + 1) * self.split_bins, :]
            if name == "age":
                sums = self._by_raters(sums[..., : 1 + len(self.metrics)])
                ratios[name] = self._attributed(_ratio(_with_all(sums, -3)), self.metrics)
            else:  # The bins are each model's own, so outcomes do not go to the raters' guide.
                sums = self.raters.pooled(sums[..., :TRUST_BINS, [0, -2, -1]], -4)
                ratios[name] = _ratio(_with_all(sums, -3))
        return ratios

    def _by_raters(self, sums: Array) -> Array:
        return self.raters.pooled(self.raters.with_world(sums) if any(self.of_world) else sums, -4)

    def _attributed(self, cells: Ratio, metrics: Sequence[str]) -> Ratio:
        """Cells (…, model, rater group, ·, metric, bin), with the world's own under their owner."""
        if not any(self.of_world):
            return cells
        which = self.positions(metrics)
        scored = self.scored[:, :, None, which, None]
        of_world = np.array(self.of_world)[which, None]
        own = (np.where(of_world, part[..., -1:, :, :, :, :], part) for part in cells)
        return Ratio(*(np.where(scored, part, 0) for part in own))


def _with_all(sums: Array, axis: int) -> Array:
    return np.concatenate([sums.sum(axis, keepdims=True), sums], axis)


def _ratio(sums: Array) -> Ratio:
    """(…, bin, 1 + metrics) as (…, metric, bin)."""
    sums = np.ascontiguousarray(sums.swapaxes(-1, -2))
    return Ratio(sums[..., 1:, :], np.broadcast_to(sums[..., :1, :], sums[..., 1:, :].shape))


def _appended(series: Ratio, more: Array) -> Ratio:
    """With further metrics, from amounts and weights (…, bin, metric, 2) that broadcast to it."""
    more = np.broadcast_to(more, (*series.sums.shape[:-2], *more.shape[-3:])).swapaxes(-3, -2)
    return Ratio(*(np.concatenate([part, more[..., i]], -2) for i, part in enumerate(series)))


def _of_any_model(by_group: Array) -> Array:
    """Every model's simulation has the same sums, but theory may have them for only one."""
    heaviest = np.nan_to_num(by_group[..., 1:]).argmax(-5, keepdims=True)
    return np.take_along_axis(by_group, heaviest, -5)
