"""A run's means from tick 1 onwards, beside the exact expectations of the same sums.

Sums are kept by bins of ticks, so both are given where a bin ends.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustsim.agents.compiler.records import Array
from trustsim.analysis.studies.storage.packing import packed
from trustsim.analysis.studies.tables.axes import TableAxes
from trustsim.analysis.studies.tables.raters import COMMON, POOLED
from trustsim.analysis.studies.tables.statistics import divided
from trustsim.analysis.theory.column.tallies import Expected, expected_tally
from trustsim.analysis.theory.meetings.edge_counts import EdgeCounts, count_edges
from trustsim.sim.layout import EDGES, Tally
from trustsim.sim.model import TrustNetwork

Means = dict[str, Array]
"""For each model: (rater group, group, metric, bin), with `all` before the groups. As in a study, a
metric of the world is under the raters' guide, or else under `NO_MODEL`."""


class Theory(NamedTuple):
    means: Means
    """Over the whole run, with NaN where there is no result."""
    reasons: dict[str, tuple[str, ...]]
    """For each trust model, why results are missing."""


class Running:
    """The running means of one scenario's runs."""

    def __init__(self, run: TrustNetwork) -> None:
        self._setup = run.engine.setup
        self._expected: dict[str, Expected] = {}
        self.axes = axes = TableAxes.of(run.engine.setup.scenario, run.engine.layout)
        self.groups = ["all", *axes.groups]
        self.guides = axes.raters.listed
        """For each set of raters, the models that guide them."""
        scored = [
            name for name, own in zip(self.guides, axes.raters.set_guides, strict=True) if own
        ]
        groups = [name for name in scored if name not in POOLED]
        self.rater_sets = groups if len(groups) == 1 else scored or ["all"]
        """Those that are worth showing: the groups that are scored, and their pools if several."""
        self.fair_raters = COMMON if COMMON in self.rater_sets else self.rater_sets[0]
        """The widest of those sets on which the models can be compared, if there is one."""
        self.metrics = list(axes.all_metrics)
        ends = np.array(axes.tick_edges[1:]) - 1
        # A running mean changes ever more slowly, so it is given at ever fewer ticks.
        self._bins = np.unique(ends.searchsorted(EDGES - 1).clip(max=len(ends) - 1))
        self.ticks = ends[self._bins]
        """The last tick of each of those bins."""

    def simulated(self, run: TrustNetwork) -> Means:
        """As far as the bins that are complete."""
        complete = self.ticks.searchsorted(run.tick, "right")
        return {name: means[..., :complete] for name, means in self._means(run.tallies()).items()}

    def expected(self, model: str) -> Expected:
        """Given this run's graph and placement. It may take seconds, and reads no run's state."""
        if model not in self._expected:
            self._expected[model] = expected_tally(self._setup.scenario, [self._edges], model)
        return self._expected[model]

    @cached_property
    def theory(self) -> Theory:
        expected = {name: self.expected(name) for name in self.axes.raters.models}
        return Theory(
            self._means({name: each.tally for name, each in expected.items()}),
            {name: each.reasons for name, each in expected.items()},
        )

    def table(self, simulated: Means) -> pd.DataFrame:
        """A row for each cell in which something was scored."""
        means = np.array(list(simulated.values()))
        bins = means.shape[-1]
        expected = np.array([self.theory.means[name][..., :bins] for name in simulated])
        index = pd.MultiIndex.from_product(
            [list(simulated), list(self.guides), self.groups, self.metrics, self.ticks[:bins]],
            names=["model", "rater_group", "group", "metric", "tick"],
        )
        table = pd.DataFrame({"running_mean": means.ravel(), "theory": expected.ravel()}, index)
        table = table.dropna(subset="running_mean").reset_index()
        return table.assign(guide=table["rater_group"].map(self.guides))

    @cached_property
    def _edges(self) -> EdgeCounts:
        return count_edges(self._setup.scenario, self._setup)

    def _means(self, tallies: Mapping[str, Tally | None]) -> Means:
        axes = self.axes
        data = [packed(tally) if (tally := tallies[name]) else b"" for name in axes.raters.models]
        sums, weights = axes.ratios(axes.stacked(data))["series"]
        means = divided(sums.cumsum(-1), weights.cumsum(-1))[..., self._bins]
        return dict(zip(axes.models, means, strict=True))
