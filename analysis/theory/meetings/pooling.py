"""From expected scores given the meetings so far, to the sums over a graph's edges.

Given that ℓ of the n earlier ticks held a meeting, those ticks are a uniform sample, whatever the
chance of meeting. So any one of them held a meeting with the chance ℓ/n, and one table over (ℓ, n)
serves every degree of a graph.

The table need reach only as far as the model remembers. Past that the oldest tick does not matter,
so the expectation at (ℓ, n) is a mixture of those at (ℓ − 1, n − 1) and (ℓ, n − 1).
"""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.intrinsics import borrow
from trustsim.agents.compiler.kernels import kernel
from trustsim.analysis.theory.meetings.bands import (
    Bins,
    Meetings,
    Totals,
    band,
    band_width,
    binomial_band,
    empty_totals,
)


class Conditional(NamedTuple):
    """Expected scores, given ℓ and n."""

    scores: Floats
    """(ℓ, n − ℓ, starts, 1 + metrics). The first column is the mass that was carried, which falls
    below 1 where unlikely histories are left out, and is 0 past the model's memory."""
    initial: Floats
    """The chance of each start. There is one start, or one for each hidden state."""
    transition: Floats
    """How a forgotten tick moves the start."""


def is_stationary(chain: Chain) -> bool:
    """Whether the hidden state has the same distribution in every tick, in all of a batch."""
    moved = (chain.initial[..., None] * chain.transition).sum(-2)
    return bool(abs(moved - chain.initial).max() < 1e-15)


def pooled(given: Conditional, meetings: Meetings, bins: Bins) -> Totals:
    """The expected sums of the scores, over all meetings."""
    totals, counts = empty_totals(meetings, bins, given.scores.shape[-1]), len(bins.of_count) + 1
    means, exposure = (
        np.zeros((counts, *given.scores.shape[2:])),
        np.zeros((counts, len(totals[0]))),
    )
    _pool(given, meetings, bins, means, exposure, np.zeros(counts), totals)
    return totals


def pooling_work(meetings: Meetings, ticks: int, starts: int, columns: int) -> float:
    """About how many operations `pooled` takes."""
    widths, groups = band_width(ticks, meetings.chances), len(meetings.edges)
    joint = min(ticks * np.ptp(meetings.chances) + widths.max(), ticks) / 2 + 1
    per_count = columns * (starts * (starts + 10) + 10 * groups)
    return float(ticks * (widths.sum() * (12 + groups) + joint * per_count))


@kernel
def _pool(
    given: Conditional,
    meetings: Meetings,
    bins: Bins,
    means: Floats,
    exposure: Floats,
    mass: Floats,
    totals: Totals,
) -> None:
    means, exposure = borrow(means), borrow(exposure)
    place = 0
    for earlier in range(bins.last_ticks[-1]):
        place += earlier == bins.last_ticks[place]
        low, high = band(earlier, meetings.chances[0])[0], band(earlier, meetings.chances[-1])[1]
        for index in range(len(meetings.chances)):
            chance = meetings.chances[index]
            first, last = binomial_band(earlier, chance, mass)
            for count in range(max(first, low), min(last, high) + 1):
                for group in range(exposure.shape[1]):
                    exposure[count, group] += meetings.edges[group, index] * chance * mass[count]
        for count in range(high, low - 1, -1):
            _move_on(given, means, count, earlier)
            _add(given.initial, means[count], exposure[count], totals, place, bins.of_count[count])


def _move_on(given: Conditional, means: Floats, count: int, earlier: int) -> None:
    """Take ``means[count]`` from n − 1 to n, while ``means[count - 1]`` is still at n − 1."""
    starts, columns = means.shape[1:]
    met, misses, mixed = count / max(earlier, 1), earlier - count, means[-1]
    within = count < len(given.scores) and misses < given.scores.shape[1]
    if within and given.scores[count, misses, 0, 0] > 0:
        for start in range(starts):
            for column in range(columns):
                means[count, start, column] = given.scores[count, misses, start, column]
        return
    for column in range(columns):
        for start in range(starts):
            same, fewer = means[count, start, column], means[count - 1, start, column]
            mixed[start, column] = (1 - met) * same + met * fewer
        for start in range(starts):
            mean = 0.0
            for following in range(starts):
                mean += given.transition[start, following] * mixed[following, column]
            means[count, start, column] = mean


def _add(
    initial: Floats, means: Floats, exposure: Floats, totals: Totals, place: int, count_bin: int
) -> None:
    """Add one count's scores for each group's expected meetings, which this uses up."""
    carried = 0.0
    for column in range(means.shape[1]):
        mean = 0.0
        for start in range(len(initial)):
            mean += initial[start] * means[start, column]
        carried = carried if column else mean
        for group in range(len(exposure) if carried > 0 else 0):
            totals.by_tick[group, place, column] += exposure[group] * (mean / carried)
            totals.by_count[group, count_bin, column] += exposure[group] * (mean / carried)
    for group in range(len(exposure)):
        exposure[group] = 0.0
