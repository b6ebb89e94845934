"""The recursion for models that count ratings: beta, ML and MAP, however they forget.

It carries the joint distribution of the hidden state and the model's row, given ℓ ratings in n
ticks. The rows that ℓ ratings can leave make a *layer*. Whole counts are listed, and so are decayed
ones while they are few. After that they lie on a grid, which each *level* makes twice as fine.
"""

import math
from collections.abc import Iterator

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.records import Array
from trustsim.agents.trust.beta import LinearBeta
from trustsim.analysis.theory.assumptions import Budget, NoResult
from trustsim.analysis.theory.decisions.counts import count_vectors
from trustsim.analysis.theory.meetings.bands import Meetings
from trustsim.analysis.theory.meetings.pooling import Conditional, is_stationary
from trustsim.analysis.theory.meetings.waits import likely_misses
from trustsim.analysis.theory.recursion.carrying import (
    BLOCK,
    LANES,
    ONE_MORE,
    Layer,
    carry,
    chain_records,
    padded,
)
from trustsim.analysis.theory.recursion.rows import Judge, RowLinks, Shares, distinct, split

CELLS = 440
"""The grid's size at level 0, for a decay near 1."""
EXACT_TAIL = 28.0
"""With whole counts, only waits for a rating whose chance is below e⁻²⁸ are left out."""


def counted_scores(
    judge: Judge, meetings: Meetings, ticks: int, level: int, budget: Budget
) -> list[Conditional]:
    """For each of the judge's chains."""
    chains, remembered = judge.chains, min(_memory(judge, level), ticks)
    count, states = chains.initial.shape
    tail = EXACT_TAIL if decay_of(judge) == 1 else -math.log(forgotten_at(level))
    misses = likely_misses(meetings, ticks, remembered, tail)
    # What the forgotten ticks do to a hidden state that is not stationary must be kept.
    by_state = len(misses) > remembered and not is_stationary(chains)
    starts = np.tile(np.eye(states), (count, 1, 1)) if by_state else chains.initial[:, None]
    sizes, lanes = _sizes(judge, level, len(misses)).clip(max=1e18), padded(states, LANES)
    shape = *starts.shape[:2], int(misses.max()), lanes, padded(int(sizes.max()), BLOCK)
    per_row = lanes * ((lanes + judge.columns) / 3 + (0 if _counts_successes(judge) else 3))
    carrying = count * starts.shape[1] * per_row * np.diff(misses)[:, 0] @ sizes
    budget.spend(carrying + judge.work(sizes.sum()) + 5e5 * len(sizes), math.prod(shape))

    masses, space, records = (
        np.zeros(shape),
        np.zeros((lanes + 1, shape[-1])),
        chain_records(chains),
    )
    masses[:, :, 0, :states, 0] = starts
    means = np.zeros((count, len(misses), shape[2], shape[1], judge.columns))
    for ratings, (span, layer) in enumerate(zip(misses, _layers(judge, level), strict=False)):
        rows = layer.scores.shape[1]
        scores = np.zeros((count, judge.columns, lanes, padded(rows, BLOCK)))
        scores[:, :, :states, :rows] = layer.scores.swapaxes(1, 3)
        for chain, start in np.ndindex(starts.shape[:2]):
            given = records[chain:], Layer(layer.links, scores[chain]), masses[chain, start], space
            means[chain, ratings, slice(*span), start] = carry(*given, ratings, *span)

    initial = chains.initial if by_state else np.ones((count, 1))
    transition = chains.transition if by_state else np.ones((count, 1, 1))
    return [
        Conditional(*map(np.copy, each)) for each in zip(means, initial, transition, strict=True)
    ]


def _counts_successes(judge: Judge) -> bool:
    """Whether the rows of a layer differ only in their whole number of successes."""
    return decay_of(judge) == 1 and judge.outcomes == 2 and not isinstance(judge.model, LinearBeta)


def forgotten_at(level: int) -> float:
    """The share of a decayed count's weight, and of the histories, that a level leaves out."""
    return 1e-6 / 4**level


def decay_of(judge: Judge) -> float:
    return getattr(judge.model, "decay", 1.0)


def _memory(judge: Judge, level: int) -> int:
    """How many of the latest ratings matter."""
    if (decay := decay_of(judge)) == 1:
        return getattr(judge.model, "window", None) or 2**62
    weight = 1 + judge.blank["counts"].sum() * (1 - decay)  # A head start must fade too.
    return math.ceil(math.log(forgotten_at(level) / weight, max(decay, 1e-100)))


def _sizes(judge: Judge, level: int, layers: int) -> Floats:
    """At most how many rows each layer has."""
    ratings = np.arange(layers)
    if decay_of(judge) < 1:
        if judge.outcomes > 2:
            raise NoResult("there is no exact result for decayed counts of more than two outcomes")
        return np.minimum(2.0 ** ratings.clip(max=62), _cells(judge, level))
    if isinstance(judge.model, LinearBeta):  # Each outcome's count, and the sum of its ages.
        with np.errstate(over="ignore"):
            return (1 + ratings * (ratings**2.0 + 5) / 6) ** (judge.outcomes - 1)
    return count_vectors(ratings, judge.outcomes).round()


def _cells(judge: Judge, level: int) -> int:
    """The grid's size, in proportion to the range of trust that a uniform prior leaves."""
    return round(CELLS / (3 - 2 * decay_of(judge))) << level


def _layers(judge: Judge, level: int) -> Iterator[Layer]:
    rows, links, cells = judge.blank, ONE_MORE, _cells(judge, level)
    while True:
        predictions, children = judge.follow(rows)
        yield Layer(links, judge.scores(predictions))
        if _counts_successes(judge):
            rows = children.take([*range(0, len(children), 2), -1])
            continue
        on_grid = decay_of(judge) < 1 and len(children) > cells
        rows, (targets, shares) = _gridded(children, cells) if on_grid else _listed(children)
        parents, outcomes = np.divmod(np.arange(len(children))[:, None], judge.outcomes)
        links = RowLinks.of(
            parents, targets * judge.outcomes + outcomes, shares, len(rows) * judge.outcomes
        )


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
