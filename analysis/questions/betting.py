"""Means of numbers from 0 to 1, with intervals that hold whenever one chooses to stop drawing.

If independent draws x have mean m, then for any stake c > −1 the product of (1 + cx) / (1 + cm) is
a martingale. By Ville's inequality it ever reaches 1 / δ with a chance of at most δ, so an m for
which it has is ruled out. Positive stakes bound m from below, and negative ones from above.
"""

import math

import numpy as np

from trustsim.agents.compiler.records import Array

SHARES = np.array([0.7, 0.1, 0.1, 0.1])
"""How the chance of being wrong is split over the stakes. The first suits the largest variance.
The bolder ones end the drawing early where draws vary little."""


def most_draws(error: float, confidence: float) -> int:
    """After so many draws of any kind, the interval lies within the error of their mean.

    This follows from Hoeffding's lemma, for the first stakes, c = exp(±4·error) − 1.
    """
    return math.ceil(_hurdles(confidence)[0] / (2 * error**2))


class Means:
    """So many means side by side. The confidence is that of each one's interval."""

    def __init__(self, size: int, error: float, confidence: float) -> None:
        self.error, self.draws, self._sums = error, 0, np.zeros(size)
        rates = np.outer([1, -1], np.geomspace(4 * error, 4, len(SHARES)))
        self._stakes = np.expm1(rates)[..., None]
        self._logs = np.zeros((2, len(SHARES), size)) - _hurdles(confidence)[:, None]

    def add(self, values: Array) -> None:
        self.draws += 1
        self._sums += values
        self._logs += np.log1p(self._stakes * values)

    @property
    def means(self) -> Array:
        return self._sums / self.draws

    @property
    def intervals(self) -> Array:
        """(2, size): the lower ends, and the upper."""
        lows, highs = np.expm1(self._logs / self.draws) / self._stakes
        return np.array([lows.max(0), highs.min(0)]).clip(0, 1)

    def accurate(self) -> bool:
        """Whether every interval lies within the error of its mean."""
        return self.draws > 0 and bool((abs(self.intervals - self.means) <= self.error).all())


def _hurdles(confidence: float) -> Array:
    return np.log(2 / ((1 - confidence) * SHARES))
