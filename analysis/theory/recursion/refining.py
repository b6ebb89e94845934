"""Any metric's expectation against any chain, by a recursion that is refined until it is accurate.

The recursion carries the joint distribution of the hidden state and the model's row. Whole counts
need no grid, and are exact. A grid's error is estimated from the two grids before it.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.records import Array
from trustsim.agents.metrics.metric import Metric
from trustsim.agents.trust.filter import HMMFilter
from trustsim.agents.trust.model import TrustModel
from trustsim.analysis.theory.assumptions import NoResult
from trustsim.analysis.theory.budget import Budget
from trustsim.analysis.theory.markov import picked
from trustsim.analysis.theory.meetings.bands import Bins, Meetings, Totals
from trustsim.analysis.theory.meetings.pooling import (
    Conditional,
    is_stationary,
    pooled,
    pooling_work,
)
from trustsim.analysis.theory.recursion import beliefs, layers
from trustsim.analysis.theory.recursion.rows import Judge

UNSEEN = 1e-6
"""A cell that expects fewer predictions than this need not be accurate."""
FINEST = 10
"""The last level, even if the budget is lifted."""
TOGETHER = 16
"""So many chains share their layers of rows, if they are met in every tick."""


class Method(NamedTuple):
    scores: Callable[[Judge, Meetings, int, int, Budget], list[Conditional]]
    forgotten_at: Callable[[int], float]
    tolerance: float
    """How far off a mean may be."""
    relative: bool
    """Whether those two are shares of the mean."""
    gain: float
    growth: float
    """About how much each level divides the error by, and multiplies the work by."""

    def unit(self, weights: Floats, sums: Floats) -> Floats:
        """What an error of 1 in the mean comes to, in sums over so many predictions."""
        return abs(sums) + 1e-9 * weights if self.relative else np.broadcast_to(weights, sums.shape)

    def excess(self, weights: Floats, sums: Floats, errors: Floats) -> Floats:
        """The errors of such sums, as multiples of what is allowed."""
        allowed = self.tolerance * self.unit(weights, sums)
        return np.divide(errors, allowed, np.zeros(errors.shape), where=weights > UNSEEN)

    def accuracy(self) -> str:
        return f"{self.tolerance:.1%}" if self.relative else f"{self.tolerance:g}"


COUNTS = Method(layers.counted_scores, layers.forgotten_at, 1e-6, False, gain=4, growth=2.2)
BELIEFS = Method(beliefs.filtered_scores, beliefs.forgotten_at, 0.005, True, gain=3, growth=4)


def method_for(model: TrustModel) -> Method:
    return BELIEFS if isinstance(model, HMMFilter) else COUNTS


class Estimated(NamedTuple):
    """Each part has a first axis of chains, and a last one of the weight and the metrics."""

    totals: Totals
    errors: Totals
    work: Floats
    """The operations that each chain took."""


def estimated_totals(
    model: TrustModel,
    metrics: Sequence[Metric],
    chains: Chain,
    meetings: Meetings,
    bins: Bins,
    budget: Budget,
) -> Estimated:
    """The expected sums for each of these stacked chains, which share the budget."""
    method, count = method_for(model), len(chains.initial)
    step = TOGETHER if method is COUNTS and meetings.chances[0] == 1 else 1
    found = []
    for first in range(0, count, step):
        judge = Judge(model, metrics, picked(chains, slice(first, first + step)))
        size = len(judge.chains.initial)
        with budget.part(size / (count - first)) as own:
            totals, errors = _refined(method, judge, meetings, bins, own)
        found.append((*totals, *errors, np.full(size, own.spent / size)))
    parts = [np.concatenate(each) for each in zip(*found, strict=True)]
    return Estimated(Totals(*parts[:2]), Totals(*parts[2:4]), parts[4])


def _refined(
    method: Method, judge: Judge, meetings: Meetings, bins: Bins, budget: Budget
) -> tuple[Totals, Totals]:
    ticks, (count, states) = int(bins.last_ticks[-1]), judge.chains.initial.shape
    starts = 1 if method is BELIEFS or is_stationary(judge.chains) else states
    pooling = count * pooling_work(meetings, ticks, starts, judge.columns)
    work: dict[int, float] = {}

    def at(level: int, share: float = 1, poolings: int = 1) -> list[Array]:
        with budget.part(share, less=poolings * pooling) as own:
            given = method.scores(judge, meetings, ticks, level, own)
        budget.spent += pooling
        work[level] = own.spent
        each = [pooled(one, meetings, bins) for one in given]
        return [np.array(part) for part in zip(*each, strict=True)]

    if method is COUNTS and judge.forgetting.decay == 1:
        exact = at(0)
        return Totals(*exact), Totals(*map(np.zeros_like, exact))
    # The finest comes first, and leaves room for the others, so that no work is wasted.
    level, grids = 2, [at(2, share=1 - 1 / method.growth, poolings=3), at(1), at(0)]
    while True:
        errors = [_error(method, level, *parts) for parts in zip(*grids, strict=True)]
        excesses = [
            method.excess(sums[..., :1], sums, error).reshape(-1, judge.columns)[:, 1:]
            for sums, error in zip(grids[0], errors, strict=True)
        ]
        nearest = min((each for each in np.vstack(excesses).max(0) if each > 1), default=np.inf)
        if level == FINEST or nearest == np.inf:
            break
        # Go on if a metric can be made accurate with a tenth of the budget left for others.
        further = math.ceil(math.log(nearest, method.gain))
        needed = work[level] * method.growth**further + further * pooling
        if not budget.allows(needed + budget.allowance / 10):
            break
        try:
            level, grids = level + 1, [at(level + 1), *grids[:2]]
        except NoResult:
            break
    return Totals(*grids[0]), Totals(*errors)


def _error(method: Method, level: int, fine: Floats, middle: Floats, coarse: Floats) -> Floats:
    """Two grids can agree by chance, so the two before are compared too. Levels can also forget
    at the same point, so what that may lose is added."""
    change = np.maximum(abs(fine - middle), abs(middle - coarse) / method.gain)
    return change + method.forgotten_at(level) * method.unit(fine[..., :1], fine)
