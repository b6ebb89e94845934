"""The recursion for models that count ratings: beta, ML and MAP, however they forget.

It carries the joint distribution of the hidden state and the model's row, given ℓ ratings in n
ticks. The rows that ℓ ratings can leave make a *layer*. Whole counts are listed, and so are decayed
ones while they are few. After that they lie on a grid, which each *level* makes twice as fine,
and only some numbers of `Misses` are solved for.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.records import Array
from trustsim.analysis.theory.assumptions import NoResult
from trustsim.analysis.theory.budget import Budget
from trustsim.analysis.theory.decisions.counts import count_vectors
from trustsim.analysis.theory.meetings.bands import Meetings
from trustsim.analysis.theory.meetings.pooling import Conditional, is_stationary
from trustsim.analysis.theory.recursion.carrying import LANES, ONE_MORE, Carrier, Layer, padded
from trustsim.analysis.theory.recursion.grids import RowLinks, Shares, split
from trustsim.analysis.theory.recursion.misses import Misses
from trustsim.analysis.theory.recursion.rows import Judge, distinct
from trustsim.analysis.theory.recursion.waits import likely_misses

CELLS = 440
"""The grid's size at level 0, for a decay near 1."""
EXACT_TAIL = 28.0
"""With whole counts, only waits for a rating whose chance is below e⁻²⁸ are left out."""
PER_LAYER = 5e5
"""What NumPy's overhead for one layer costs, in operations."""


def counted_scores(
    judge: Judge, meetings: Meetings, ticks: int, level: int, budget: Budget
) -> list[Conditional]:
    """For each of the judge's chains."""
    chains, remembered = judge.chains, min(_memory(judge, level), ticks)
    count, states = chains.initial.shape
    whole = judge.forgetting.decay == 1
    tail = EXACT_TAIL if whole else -math.log(forgotten_at(level))
    spans = likely_misses(meetings, ticks, remembered, tail)
    most = int(spans.max()) - 1
    misses = Misses.every(most) if whole else Misses.spaced(most, chains.transition, level)
    if misses.skips:  # A polynomial could not follow masses that are cut off.
        spans[:] = 0, len(misses.counts)
    # What the forgotten ticks do to a hidden state that is not stationary must be kept.
    by_state = len(spans) > remembered and not is_stationary(chains)
    starts = np.tile(np.eye(states), (count, 1, 1)) if by_state else chains.initial[:, None]

    sizes = _sizes(judge, level, len(spans)).clip(max=1e18)
    budget.spend(*_cost(judge, starts, misses, np.diff(spans)[:, 0], sizes))

    carrier = Carrier(chains, starts, misses, int(sizes.max()))
    means = np.zeros((count, len(spans), len(misses.counts), starts.shape[1], judge.columns))
    for (first, end), layer in zip(spans.tolist(), _layers(judge, level), strict=False):
        means[:, layer.ratings, first:end] = carrier.advance(layer, first, end)
    initial = chains.initial if by_state else np.ones((count, 1))
    transition = chains.transition if by_state else np.ones((count, 1, 1))
    return [
        Conditional(misses.filled_in(scores), start.copy(), moves.copy())
        for scores, start, moves in zip(means, initial, transition, strict=True)
    ]


def _cost(
    judge: Judge, starts: Floats, misses: Misses, steps: Array, sizes: Floats
) -> tuple[float, float]:
    """The operations and the numbers held, given each layer's steps of misses and its rows."""
    copies, lanes = math.prod(starts.shape[:2]), padded(starts.shape[2], LANES)
    per_mass = (lanes * (1 + misses.skips) + judge.columns) / 3
    per_mass += 0 if _counts_successes(judge) else 3
    table = (misses.counts[-1] + 1.0) * len(sizes) * judge.columns
    carrying = copies * (lanes * per_mass * steps @ sizes + 50 * table * misses.skips)
    numbers = copies * max(len(misses.counts) * lanes * sizes.max(), table)
    return carrying + judge.work(sizes.sum()) + PER_LAYER * len(sizes), numbers


def _counts_successes(judge: Judge) -> bool:
    """Whether the rows of a layer differ only in their whole number of successes."""
    return judge.forgetting.is_even and judge.outcomes == 2


def forgotten_at(level: int) -> float:
    """The share of a decayed count's weight, and of the histories, that a level leaves out."""
    return 1e-6 / 4**level


def _memory(judge: Judge, level: int) -> int:
    """How many of the latest ratings matter."""
    if (decay := judge.forgetting.decay) == 1:
        return judge.forgetting.window or 2**62
    weight = 1 + judge.blank["counts"].sum() * (1 - decay)  # A head start must fade too.
    return math.ceil(math.log(forgotten_at(level) / weight, max(decay, 1e-100)))


def _sizes(judge: Judge, level: int, layers: int) -> Floats:
    """At most how many rows each layer has."""
    ratings = np.arange(layers)
    if judge.forgetting.decay < 1:
        if judge.outcomes > 2:
            raise NoResult("there is no exact result for decayed counts of more than two outcomes")
        return np.minimum(2.0 ** ratings.clip(max=62), _cells(judge, level))
    if judge.forgetting.linear:  # Each outcome's count, and the sum of its ages.
        with np.errstate(over="ignore"):
            return (1 + ratings * (ratings**2.0 + 5) / 6) ** (judge.outcomes - 1)
    return count_vectors(ratings, judge.outcomes).round()


def _cells(judge: Judge, level: int) -> int:
    """The grid's size, in proportion to the range of trust that a uniform prior leaves."""
    return round(CELLS / (3 - 2 * judge.forgetting.decay)) << level


def _layers(judge: Judge, level: int) -> Iterator[Layer]:
    rows, links, cells = judge.blank, ONE_MORE, _cells(judge, level)
    for ratings in itertools.count():
        predictions, children = judge.follow(rows)
        yield Layer(ratings, links, judge.scores(predictions).swapaxes(1, 3))
        if _counts_successes(judge):  # Each row with a failure, and then the last with a success.
            rows = children.take(np.append(np.arange(0, len(children), 2), -1))
            continue
        on_grid = judge.forgetting.decay < 1 and len(children) > cells
        rows, shares = _gridded(children, cells) if on_grid else _listed(children)
        links = RowLinks.of(shares, len(rows))


def _listed(children: Array) -> tuple[Array, Shares]:
    """The distinct rows. A window's record of its ratings is not read until it is full."""
    fields = [children[name] for name in children.dtype.names or ()]
    chosen, places = distinct(np.hstack([field for field in fields if field.dtype == float]))
    return children.take(chosen), Shares.whole(places)


def _gridded(children: Array, cells: int) -> tuple[Array, Shares]:
    """Rows whose counts are evenly spaced, from the least successful child's to the most's."""
    successes, axis = children["counts"][:, 1], np.linspace(0, 1, cells)
    lowest, highest = children["counts"][[successes.argmin(), successes.argmax()]]
    rows = children[:1].repeat(cells)
    rows["counts"] = lowest + np.outer(axis, highest - lowest)
    return rows, split((successes[:, None] - lowest[1]) / (highest[1] - lowest[1]), axis)
