"""The theory column: the exact expectations of the very sums that the engine collects."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.records import Array
from trustsim.agents.metrics.groups import Banned
from trustsim.analysis.theory.assumptions import (
    NoResult,
    check_model,
    check_partners,
    check_world,
)
from trustsim.analysis.theory.budget import Budget
from trustsim.analysis.theory.column.expectations import Expectations
from trustsim.analysis.theory.column.falls import NEAR_THE_BOUND, banned_members, unless_rough
from trustsim.analysis.theory.column.sharing import remembered
from trustsim.analysis.theory.column.variants import mixture
from trustsim.analysis.theory.meetings import public
from trustsim.analysis.theory.meetings.bands import (
    Bins,
    Totals,
    most_ratings,
    spread_over_ticks,
    spread_work,
)
from trustsim.analysis.theory.meetings.edge_counts import (
    UNKNOWN,
    EdgeCounts,
    meetings_of,
    pooled_edges,
    pooled_inflows,
)
from trustsim.sim.layout import Layout, Tally
from trustsim.sim.scenario import Scenario


class Expected(NamedTuple):
    tally: Tally | None
    """The expected sums over all the replicates, with NaN where there is no result."""
    reasons: tuple[str, ...]
    """Why cells are empty."""
    errors: Tally | None = None
    """With the same weights, how far off each sum may be. None if all are exact."""


def expected_tallies(
    scenario: Scenario, edge_counts: Sequence[EdgeCounts], workers: int = 1, share: float = 1
) -> dict[str, Expected]:
    """Each trust model's `expected_tally`."""
    expected = partial(expected_tally, scenario, edge_counts, share=share)
    with ThreadPoolExecutor(workers) as threads:
        results = (threads.map if workers > 1 else map)(expected, scenario.trust)
        return dict(zip(scenario.trust, results, strict=True))


def expected_tally(
    scenario: Scenario, edge_counts: Sequence[EdgeCounts], name: str, share: float = 1
) -> Expected:
    """For the trust model of this name, given each replicate's `count_edges`.

    The recursion on a graph gets this ``share`` of the least budget.
    """
    try:
        check_model(scenario, scenario.trust[name])
        if scenario.ban and scenario.ban.trust == name and Banned() in scenario.metrics:
            return _bans(scenario, edge_counts)
        check_world(scenario)
    except NoResult as reason:
        return Expected(None, (str(reason),))
    return _Column(scenario, edge_counts, name, share).expected()


def _bans(scenario: Scenario, edge_counts: Sequence[EdgeCounts]) -> Expected:
    """The share of each group that is banned. No other metric has a result where there are bans."""
    check_world(scenario, allowed=frozenset({"ban"}))
    layout = Layout.of(scenario)
    reasons, starts = ["with a ban, only `banned` has an exact result"], layout.tick_edges[:-1] - 1
    banned = np.full((len(layout.groups), scenario.ticks, 2), np.nan)
    for index, name in enumerate(layout.groups):
        try:
            banned[index] = banned_members(scenario, edge_counts, index)
        except NoResult as reason:
            reasons.append(f"banned in {name!r}: {reason}")
    banned = np.add.reduceat(np.vstack([banned.sum(0)[None], banned]), starts, axis=1)
    values = unless_rough(*np.moveaxis(banned, -1, 0))
    if np.isnan(values).sum() > np.isnan(banned[..., 0]).sum():
        reasons.append(f"banned: {NEAR_THE_BOUND}")
    sizes = np.sum([each.sizes for each in edge_counts], axis=0)
    present = np.outer([sizes.sum(), *sizes], np.diff(layout.tick_edges))

    def tally(amounts: Floats) -> Tally:
        by_group = np.zeros((*present.shape, len(layout.group_metrics), 2))
        by_group[:, :, layout.group_metrics.index(Banned.kind)] = np.dstack([amounts, present])
        groups, columns = len(layout.groups), 1 + len(layout.metrics)
        shapes = [
            (groups, groups, len(starts), columns),
            (groups, len(layout.strata), 1, columns),
            (groups, len(starts), len(layout.turn_metrics), 2),
        ]
        by_tick, by_count, by_turn = (np.full(shape, np.nan) for shape in shapes)
        return Tally(by_tick, by_count, by_turn, by_group)

    return Expected(tally(values), tuple(reasons), tally(banned[..., 1]))


class _Column:
    """One trust model's cells, filled one group of partners at a time."""

    def __init__(
        self, scenario: Scenario, edge_counts: Sequence[EdgeCounts], name: str, share: float
    ) -> None:
        layout, edges = Layout.of(scenario), pooled_edges(edge_counts)
        self.scenario, self.layout = scenario, layout
        self.edge_counts, self.edges = edge_counts, edges
        self.model, self.groups = scenario.trust[name], list(scenario.population.values())
        self.holds = np.array([group.holds(name) for group in self.groups])
        interactions = scenario.ticks * edges["chance"].clip(0) @ edges["edges"]
        metrics = [metric for metric in scenario.metrics if metric.kind in layout.metrics]
        self.budget = Budget.of(scenario, interactions)
        moving = Budget.of(scenario, interactions, share)
        self.source = Expectations(self.model, metrics, self.budget, moving)
        self.count_bins = layout.observation_edges(self.model)
        self.reasons = [
            f"{metric.kind}: there is no exact result for this metric"
            for metric in scenario.metrics
            if metric not in metrics
        ]

    def expected(self) -> Expected:
        groups, ticks = len(self.groups), len(self.layout.tick_edges) - 1
        strata, columns = np.array([each.group for each in self.layout.strata]), self.source.columns
        by_tick = np.zeros((groups, groups, ticks, columns))
        by_count = np.zeros((groups, len(strata), len(self.count_bins) - 1, columns))
        found = False
        for index, name in enumerate(self.layout.groups):
            edges, own = self.edges[self.edges["group"] == index], np.flatnonzero(strata == index)
            raters = self.holds & self._groups_of(edges)
            exact = raters & ~self._groups_of(edges[edges["chance"] == UNKNOWN])
            for rater in np.flatnonzero(raters & ~exact):
                self.reasons.append(
                    f"raters in {self.layout.groups[rater]!r}: they do not choose at random"
                )
            by_tick[raters, index] = by_count[np.ix_(raters, own)] = np.nan
            if exact.any() and (sums := self._partners(index, name, edges, exact, len(own))):
                counts = sums.by_count[exact]
                padded = np.zeros((len(counts), len(own), *by_count.shape[2:]))
                padded[:, :, : counts.shape[1]] = counts.swapaxes(1, 2)
                by_count[np.ix_(exact, own)] = padded
                by_tick[exact, index] = sums.by_tick[exact]
                found |= not np.isnan(self.source.parts(counts[:, 0])[1]).all()
        by_turn = np.full((groups, ticks, len(self.layout.turn_metrics), 2), np.nan)
        by_turn[~self.holds] = 0
        reasons = tuple(dict.fromkeys(self.reasons))
        if not found:
            return Expected(None, reasons)
        weights, values, errors = zip(*map(self.source.parts, (by_tick, by_count)), strict=True)

        def tally(sums: Sequence[Floats]) -> Tally:
            tick, count = (np.concatenate(pair, -1) for pair in zip(weights, sums, strict=True))
            return Tally(tick, count, by_turn)

        inexact = any((part > 0).any() for part in errors)
        return Expected(tally(values), reasons, tally(errors) if inexact else None)

    def _groups_of(self, edges: Array) -> Array:
        return np.bincount(edges["rater_group"], minlength=len(self.groups)) > 0

    def _partners(
        self, index: int, name: str, edges: Array, exact: Array, strata: int
    ) -> Totals | None:
        """One group's sums. By count, they have an axis of strata before the last."""
        source = self.source
        source.gaps.clear()
        raters = [self.groups[rater] for rater in np.flatnonzero(self._groups_of(edges))]
        try:
            check_partners(self.model, self.groups[index], raters, UNKNOWN not in edges["chance"])
            if self.model.evidence == "public":
                by_tick, by_count = self._public(index, strata)
            else:
                by_tick, by_count = self._private(index, edges[exact[edges["rater_group"]]], strata)
            sums = Totals(by_tick, by_count.reshape(*by_count.shape[:2], strata, -1))
            for part in sums:
                source.drop_rough(part)
            return sums
        except NoResult as reason:
            source.gaps.append(str(reason))
            return None
        finally:
            self.reasons += [f"partners in {name!r}: {gap}" for gap in source.gaps]

    def _private(self, index: int, edges: Array, strata: int) -> Totals:
        ticks, behaviour = self.layout.ticks, self.groups[index].behaviour
        meetings = meetings_of(edges, len(self.groups))
        length, columns = most_ratings(meetings, ticks) + 1, strata * self.source.columns
        work = spread_work(meetings, ticks, len(self.layout.tick_edges), columns)
        self.budget.spend(work, length * columns)
        of_count = self.count_bins[1:-1].searchsorted(np.arange(length), side="right")
        bins = Bins(self.layout.tick_edges[1:] - 1, of_count)
        if self.scenario.clock == "tick" and behaviour.sample.initial.shape[-1] > 1:
            return self.source.of_moving(mixture(behaviour, self.model, ticks), meetings, bins)
        by_tick, by_count = spread_over_ticks(self._curves(index, length, strata), meetings, bins)
        return Totals(by_tick.reshape(*by_tick.shape[:2], strata, -1).sum(2), by_count)

    def _public(self, index: int, strata: int) -> Totals:
        if any(each.inflows is None for each in self.edge_counts):
            raise ValueError("These edge_counts were taken for a scenario with no public evidence.")
        inflows, ticks = pooled_inflows(self.edge_counts, index), self.layout.ticks
        lengths = public.record_lengths(inflows, ticks)
        self.budget.spend(
            public.reading_work(inflows, lengths), 4.0 * len(self.groups) * lengths.max()
        )
        curves = self._curves(index, int(lengths.max()), strata)
        starts = self.count_bins[self.count_bins < len(curves)]
        readings = remembered(public.readings, inflows, lengths, len(self.groups), ticks)
        by_count = np.array([np.add.reduceat(each[:, None] * curves, starts) for each in readings])
        self.reasons.append("with public evidence, only the results by observations are exact")
        return Totals(np.full((len(self.groups), 1, self.source.columns), np.nan), by_count)

    def _curves(self, index: int, length: int, strata: int) -> Floats:
        partners = mixture(self.groups[index].behaviour, self.model, length)
        curves = self.source.by_ratings(partners, length) * partners.weights[:, None]
        return np.ascontiguousarray(curves.reshape(length, -1) if strata > 1 else curves.sum(1))
