"""The sums of scores. They are added to as the run goes, so memory does not grow with ticks."""

import math

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.metrics.metric import GroupMetric, Metric, TurnMetric
from trustsim.agents.metrics.predictions import Floored, KLDivergence, LogLoss
from trustsim.agents.population.world import ABSENT
from trustsim.sim import limits
from trustsim.sim.layout import EDGES, Layout, Tally
from trustsim.sim.setup import Setup

# A table of bins is far quicker than a search. A count too large for it drops 7 bits at a time.
SHIFT, FIRST_COUNTS = 7, np.arange(2**14)
BINS = np.array(
    [EDGES.searchsorted(FIRST_COUNTS << SHIFT * row, "right") - 1 for row in range(4)], "u2"
)
"""Row r has the bins of the multiples of 128ʳ."""


class Sums:
    """Every model's sums, for all raters. Each lane has its own, and they are added up in order."""

    def __init__(self, setup: Setup, layout: Layout, lanes: int) -> None:
        self.scenario, self.layout = setup.scenario, layout
        models, groups = self.scenario.trust, len(layout.groups)
        self.metrics = [m for m in self.scenario.metrics if m.kind in layout.metrics]
        self.metrics += map(Metric.parse, layout.split_metrics[len(layout.metrics) :])
        if any(isinstance(metric, LogLoss | KLDivergence) for metric in self.metrics):
            self.metrics.append(Floored())
        self.turn_metrics = [m for m in self.scenario.metrics if isinstance(m, TurnMetric)]
        self.group_metrics = [m for m in self.scenario.metrics if isinstance(m, GroupMetric)]

        ticks = len(layout.tick_edges) - 1
        counts = max(len(layout.observation_edges(model)) for model in models.values()) - 1
        cell = np.dtype([("sums", float, (1 + len(self.metrics),))])
        by_tick = lanes, ticks, len(models), groups, groups
        by_count = lanes, len(models), groups, len(layout.strata), counts
        by_split = len(models), lanes, groups * groups, len(layout.splits), layout.split_bins
        size = sum(map(math.prod, (by_tick, by_count, by_split))) * cell.itemsize
        limits.require_memory("Scoring so many groups and trust models", size)
        self.by_tick = np.zeros(by_tick, cell)
        """(lane, tick bin, model, rater group, partner group)."""
        self.by_count = np.zeros(by_count, cell)
        """(lane, model, rater group, stratum, observation bin)."""
        self.by_split = np.zeros(by_split, cell)
        """(model, lane, pair of groups, split, bin)."""
        self.by_turn = np.zeros((lanes, ticks, len(models), groups, len(self.turn_metrics), 2))
        """A metric that does not read trust is the same for all models, and the first has it."""
        self.memories = {
            (column, index): np.zeros(setup.network.edges)
            for column, metric in enumerate(self.turn_metrics)
            for index in range(len(models) if metric.reads_trust else 1)
        }
        """Each turn metric's `Turn.memory`, for each model."""
        self.by_group = np.zeros((ticks, 1 + groups, len(self.group_metrics), 2))
        """(tick bin, `all` and each group, metric, 2). A run that counts groups has one lane."""
        self.statuses = np.zeros((2, groups, 1 + ABSENT), int)
        """(start or end of the tick, group, status): the numbers of places."""
        self.outcomes = np.zeros((groups * groups, self.scenario.outcomes), int)
        """(pair of groups, outcome): the numbers of the tick's meetings."""

    @property
    def meetings(self) -> int:
        return int(self.by_tick["sums"][:, :, 0, :, :, 0].sum())

    def tally(self, model: str) -> Tally:
        """One model's sums, over the raters who hold it."""
        index, groups = list(self.scenario.trust).index(model), self.scenario.population.values()
        held = np.array([group.holds(model) for group in groups], float)[:, None, None, None]
        by_tick = held * np.moveaxis(self.by_tick["sums"][:, :, index].sum(0), 0, 2)
        by_count = held * self.by_count["sums"][:, index].sum(0)
        by_turn = held * self.for_each_model(self.by_turn.sum(0))[:, index].swapaxes(0, 1)
        totals = *by_tick.sum((0, 1, 2))[1:], *by_turn.sum((0, 1, 3))
        totals += tuple(self.by_group.sum((0, 1, 3)))
        metrics = self.metrics + self.turn_metrics + self.group_metrics
        for metric, total in zip(metrics, totals, strict=True):
            if not np.isfinite(total):
                raise InputError(f"The metric {metric.kind!r} gave {total} for {model!r}.")
        kept = 1 + len(self.layout.metrics)
        bins = len(self.layout.observation_edges(self.scenario.trust[model])) - 1
        split = 1 + len(self.layout.split_metrics)
        by_split = self.by_split["sums"][index, ..., :split].sum(0)
        by_split = held * by_split.reshape(len(groups), len(groups), -1, split)
        floored = int(by_tick[..., split:].sum())
        predictions = by_tick[..., :kept], by_count[:, :, :bins, :kept]
        return Tally(*predictions, by_turn, self.by_group.swapaxes(0, 1).copy(), by_split, floored)

    def for_each_model(self, by_turn: Array) -> Array:
        """Rows of `by_turn`, with the first model's sums copied to those that share them."""
        own = np.array([metric.reads_trust for metric in self.turn_metrics], bool)[:, None]
        return np.where(own, by_turn, by_turn[:, :1])


def observation_bin(observations: int) -> np.uint16:
    """The bin of `EDGES` that holds so many ratings."""
    if observations < len(FIRST_COUNTS):
        return BINS[0, observations]
    row, leading = 0, np.int64(observations)
    while leading >= len(FIRST_COUNTS):
        row, leading = row + 1, leading >> SHIFT
    # Dropping the last digits loses under 1% of the count, and so at most one bin.
    return np.uint16(BINS[row, leading] + (EDGES[BINS[row, leading] + 1] <= observations))
