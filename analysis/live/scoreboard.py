"""One metric's running means, for those who can be compared on it."""

import math
from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.analysis.live.running import Running, Theory
from trustsim.analysis.studies.tables.raters import NO_MODEL, POOLED, UNLIKE, shared_guide
from trustsim.sim.model import TrustNetwork


class Contender(NamedTuple):
    """A trust model or a group, and where its curve is in `Means`."""

    name: str
    model: str
    cell: tuple[int, int, int]
    guide: str = ""
    """For a group of raters, the model by which they choose."""


class LatestMeans(NamedTuple):
    """Each contender's latest mean, by name."""

    means: dict[str, float]
    best: list[str]
    """Empty if the metric has no best, if all are level, or if they cannot be compared."""


class Scoreboard:
    """A metric of predictions compares trust models, one of the world compares groups of raters,
    and one of groups compares those."""

    def __init__(
        self, running: Running, run: TrustNetwork, metric: str, raters: str, partners: str
    ) -> None:
        self._running, self._axes, self._means = running, running.axes, running.simulated(run)
        self._metric, self._raters = running.metrics.index(metric), raters
        self._partners = running.groups.index(partners)
        self.of_groups = metric in self._axes.group_metrics
        self.of_models = not self._axes.of_world[self._metric]
        self.contenders = self._contenders(raters)
        self.curves = {each.name: self._means[each.model][each.cell] for each in self.contenders}
        self.ticks = running.ticks[: next(iter(self._means.values())).shape[-1]]

    def standings(self) -> dict[str, LatestMeans]:
        """For the chosen raters first. If models are compared, then for each other group too."""
        others = [name for name in self._running.rater_sets if name not in POOLED]
        sets = dict.fromkeys([self._raters, *others] if self.of_models else [self._raters])
        return {raters: self._standing(raters) for raters in sets}

    def expected(self, theory: Theory) -> dict[str, Array]:
        """The exact curves, as far as the run has come."""
        return {c.name: theory.means[c.model][c.cell][: len(self.ticks)] for c in self.contenders}

    def notes(self) -> list[str]:
        """What must be known to read the means."""
        guides = self._running.guides[self._raters] if self.of_models else ""
        return [f"Guided by {guides}."] * bool(guides) + [UNLIKE] * self._unlike(self._raters)

    def missing_theory(self, theory: Theory) -> list[str]:
        """Each reason why a contender has none, with all for whom it holds."""
        missing: dict[str, list[str]] = {}
        others = [f"{name}:" for i, name in enumerate(self._running.metrics) if i != self._metric]
        for each in self.contenders:
            given = theory.reasons.get(each.model, next(iter(theory.reasons.values())))
            reasons = [reason for reason in given if not reason.startswith(tuple(others))]
            if reasons and math.isnan(theory.means[each.model][each.cell][-1]):
                missing.setdefault("; ".join(reasons), []).append(each.name)
        return [f"No theory for {', '.join(who)}: {why}." for why, who in missing.items()]

    def _contenders(self, raters: str) -> list[Contender]:
        running, sets = self._running, list(self._running.guides)
        if self.of_groups:
            cells = {name: (0, index, self._metric) for index, name in enumerate(running.groups)}
            return [Contender(name, NO_MODEL, cell) for name, cell in cells.items()]
        cells = {name: (index, self._partners, self._metric) for index, name in enumerate(sets)}
        if self.of_models:
            return [Contender(name, name, cells[raters]) for name in self._axes.raters.models]
        guides = dict(zip(sets, map(shared_guide, self._axes.raters.set_guides), strict=True))
        return [Contender(s, guides[s], cells[s], guides[s]) for s in running.rater_sets]

    def _standing(self, raters: str) -> LatestMeans:
        means = {c.name: latest(self._means[c.model][c.cell]) for c in self._contenders(raters)}
        rivals = {
            name: mean
            for name, mean in means.items()
            if not math.isnan(mean) and (self.of_models or name not in POOLED)
        }
        better = self._axes.better[self._metric]
        if not better or not rivals or self._unlike(raters):
            return LatestMeans(means, [])
        top = min(rivals.values()) if better == "lower" else max(rivals.values())
        best = [name for name, mean in rivals.items() if math.isclose(mean, top)]
        return LatestMeans(means, best if len(best) < len(rivals) else [])

    def _unlike(self, raters: str) -> bool:
        return self.of_models and raters == "all" and self._axes.raters.uneven


def latest(curve: Array) -> float:
    return curve[-1].item() if len(curve) else np.nan
