"""Means pooled over replicates, their intervals, and tests of their differences.

Replicate r gives a sum yᵣ over nᵣ predictions. The mean is m = Σy / Σn, and the replicate's
*influence* on it is (yᵣ − m nᵣ) / Σn. Over R replicates the variance of m is R/(R − 1) times the
sum of squared influences (Cochran's ratio estimator), which with equal counts is the usual s²/R.
The influence on a difference or a weighted sum of means is the same combination of influences.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtr, stdtrit

from trustsim.agents.compiler.records import Array

ALPHA = 0.05
ROUNDING = 1e-11
"""Figures that agree to this share of their size differ only in how their sums were rounded."""


class Ratio(NamedTuple):
    """Sums, and the numbers of predictions (or the weights) behind them."""

    sums: Array
    weights: Array

    @property
    def mean(self) -> Array:
        return divided(self.sums, self.weights)

    def influence(self, pooled: "Ratio") -> Array:
        """Of these replicates, along the first axis, on the pooled mean."""
        residual = self.sums - np.nan_to_num(pooled.mean) * self.weights
        return residual / np.where(pooled.weights > 0, pooled.weights, 1)


class PooledMean(NamedTuple):
    """Means, with the sum of squared influences and the replicates that saw each cell."""

    mean: Array
    squares: Array
    replicates: Array

    @property
    def error(self) -> Array:
        """The standard error."""
        return np.sqrt(divided(self.squares * self.replicates, self.replicates - 1))

    def interval(self) -> tuple[Array, Array]:
        """Student's 95% interval, as suits a difference.

        It is NaN where the replicates do not differ: they then say nothing about the error.
        """
        margin = self._margin(ALPHA / 2)
        return self.mean - margin, self.mean + margin

    def interval_within(
        self, least: Any, greatest: Any, below: float = ALPHA / 2, above: float = ALPHA / 2
    ) -> tuple[Array, Array]:
        """An interval for means with this range, whose bounds fail with the given chances.

        It is Student's, unless that leaves the range. The mean's distance d from the nearer end
        then comes from a few rare events, and is skewed. It is taken as a Poisson count of
        k = (d · z / (t · error))² events of the size d/k, and gets the exact interval for such a
        count: d/k times quantiles of the gamma distributions with the shapes k and k + 1.
        """
        margins = {tail: self._margin(tail) for tail in {below, above, ALPHA / 2}}
        low, high = self.mean - margins[below], self.mean + margins[above]
        margin = margins[ALPHA / 2]
        end = _nearest_end(self.mean, self.error, least, greatest)
        rare = (margin > abs(self.mean - end)) & (self.mean != end)
        end, distance = end[rare], (self.mean - end)[rare]
        events = (distance * ndtri(ALPHA / 2) / margin[rare]) ** 2
        inner, outer = np.where(distance > 0, [[below], [above]], [[above], [below]])
        near = end + distance / events * gammaincinv(events, inner)
        far = end + distance / events * gammaincinv(events + 1, 1 - outer)
        declared = np.broadcast_to(np.isfinite(least) | np.isfinite(greatest), rare.shape)[rare]
        near = np.where(declared, near, np.where(distance > 0, low[rare], high[rare]))
        low[rare], high[rare] = np.minimum(near, far), np.maximum(near, far)
        return low.clip(least, greatest), high.clip(least, greatest)

    def p_value(self) -> Array:
        """Of Student's two-sided test that the mean is 0."""
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.where(self.mean == 0, 0, abs(self.mean) / self.error)
        return np.where(self.replicates > 1, 2 * stdtr(self.replicates - 1, -t), np.nan)

    def _margin(self, tail: float) -> Array:
        """How far Student's bound with this chance of failing lies from the mean."""
        counts = np.flatnonzero(np.bincount(self.replicates.ravel()))
        quantiles = np.zeros(counts.max(initial=0) + 1)
        quantiles[counts] = -stdtrit(counts - 1, tail)
        error = self.error
        varied = error > ROUNDING * abs(self.mean)
        return np.where(varied, error, np.nan) * quantiles[self.replicates]


def _nearest_end(mean: Array, error: Array, least: Any, greatest: Any) -> Array:
    """The end of the range that is nearest to each mean.

    A metric that declares no range may yet be a loss. The standard error of values of one sign is
    at most about their mean, so where that holds 0 is taken as an end. This only widens intervals.
    """
    end = np.where(mean - least <= greatest - mean, least, greatest)
    return np.where(np.isinf(end) & (error <= 1.25 * abs(mean)), 0, end)


def divided(above: Array, below: Array) -> Array:
    """The quotient, or NaN where the divisor is not positive."""
    return above / np.where(below > 0, below, np.nan)


def holm(p_values: Array, untested: int = 0) -> Array:
    """Holm's (1979) correction of each family along the last axis. NaN is no test.

    Each family has ``untested`` more members, whose p-values are taken as 1.

    >>> holm(np.array([0.04, 0.01, np.nan, 0.03])).round(2).tolist()
    [0.06, 0.03, nan, 0.06]
    """
    order = np.argsort(p_values, axis=-1)
    members = np.isfinite(p_values).sum(-1, keepdims=True) + untested
    remaining = members - np.arange(p_values.shape[-1])
    raised = np.maximum.accumulate(np.take_along_axis(p_values, order, -1) * remaining, axis=-1)
    corrected = np.empty_like(p_values)
    np.put_along_axis(corrected, order, np.minimum(raised, 1), -1)
    return corrected
