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
from trustsim.analysis.theory.meetings.bands import Bins, Meetings, Totals, empty_totals
from trustsim.analysis.theory.meetings.exposure import (
    Exposure,
    add_tick,
    counts_at,
    exposure_work,
    exposures,
    mix,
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
    (starts, columns), counts = given.scores.shape[2:], len(bins.of_count)
    totals = empty_totals(meetings, bins, columns)
    for exposure in exposures(meetings, bins, totals):
        means, mixed = np.zeros((2, columns, starts, 1 + counts))
        _pool(given, exposure, means, mixed, np.zeros((columns, counts)))
    return totals


def pooling_work(meetings: Meetings, ticks: int, starts: int, columns: int) -> float:
    """About how many operations `pooled` takes."""
    return exposure_work(
        meetings, ticks, columns * (starts * (starts + 4) + 2 * len(meetings.edges))
    )


@kernel
def _pool(
    given: Conditional, exposure: Exposure, means: Floats, mixed: Floats, values: Floats
) -> None:
    """``means`` is (1 + metrics, starts, 1 + ℓ), with a 0 in front of the counts."""
    means, mixed, values, place = borrow(means), borrow(mixed), borrow(values), 0
    for earlier in range(exposure.bins.last_ticks[-1]):
        low, end = counts_at(exposure.meetings, earlier)
        _forget_oldest(given.transition, means, mixed, earlier, low, end)
        _look_up(given.scores, means, earlier, low, end)
        _average(given.initial, means, values, low, end)
        place = add_tick(exposure, values, earlier, place)


def _forget_oldest(
    transition: Floats, means: Floats, mixed: Floats, earlier: int, low: int, end: int
) -> None:
    """Take the means from n − 1 to n, as if the oldest tick only moved the hidden state."""
    per_rating = 1 / max(earlier, 1)
    for column in range(len(means)):
        for start in range(len(transition)):
            before = means[column, start, low:]
            for cell in range(end - low):
                met = (low + cell) * per_rating
                mixed[column, start, cell] = (1 - met) * before[cell + 1] + met * before[cell]
        for start in range(len(transition)):
            mix(transition[start], mixed[column], 0, means[column, start, 1 + low : 1 + end])


def _look_up(scores: Floats, means: Floats, earlier: int, low: int, end: int) -> None:
    """Put in the means that the table has."""
    for count in range(max(low, earlier + 1 - scores.shape[1]), min(end, len(scores))):
        if scores[count, earlier - count, 0, 0] > 0:
            for column in range(len(means)):
                for start in range(means.shape[1]):
                    means[column, start, 1 + count] = scores[count, earlier - count, start, column]


def _average(initial: Floats, means: Floats, values: Floats, low: int, end: int) -> None:
    """The means over the starts, as shares of the mass that was carried, which is column 0."""
    for column in range(len(means)):
        mix(initial, means[column], 1 + low, values[column, : end - low])
    for column in range(len(means) - 1, -1, -1):
        for cell in range(end - low):
            carried = values[0, cell]
            values[column, cell] = values[column, cell] / carried if carried > 0 else 0.0
