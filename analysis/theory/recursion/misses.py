"""The numbers of *misses*, or ticks without a rating, at which the recursion over counts is solved.

The masses at m misses follow from those at m − 1. They change slowly once m is large, so there the
recursion can be solved at only some m, with the masses at m − 1 read off a polynomial through the
latest few. This is a backward differentiation formula, and its cost grows with the logarithm of m.
"""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.records import Array
from trustsim.analysis.theory.recursion.grids import Shares

DEGREE = 5
"""Of the polynomials. The formula is unstable above 6."""
DENSITY = 5
"""At level 0, a step is this many times shorter than the misses before it."""
MOST_SWING = 1.6
"""The formula of degree 5 is stable at every step size only within 51.8° of the negative real axis,
which is a `_swing` of up to 1/cos 51.8°. Beyond that its errors can grow without limit."""


class Misses(NamedTuple):
    counts: Array
    """(K,), rising from 0."""
    one_fewer: Floats
    """(K, 1 + DEGREE): the masses at ``counts[k] − 1``, in terms of those at k, k − 1, …"""

    @classmethod
    def every(cls, most: int) -> "Misses":
        """All of them, which is exact."""
        return cls(np.arange(most + 1), np.tile(np.eye(1 + DEGREE)[1], (most + 1, 1)))

    @classmethod
    def spaced(cls, most: int, transitions: Floats, level: int) -> "Misses":
        """For these stacked chains. Each level divides the error by 4, as it does a grid's."""
        swing = _swing(transitions)
        density, steps = DENSITY * 4 ** (level / DEGREE) * swing, [0]
        if most <= 2 * density or swing > MOST_SWING:
            return cls.every(most)
        while steps[-1] < most:
            steps.append(steps[-1] + max(int(steps[-1] / density), 1))
        counts, one_fewer = np.array(steps), cls.every(len(steps) - 1).one_fewer
        apart = np.flatnonzero(np.diff(counts) > 1) + 1
        weights = Shares.lagrange(counts[apart] - 1, counts, apart - DEGREE, 1 + DEGREE).shares
        one_fewer[apart] = weights[:, ::-1]
        return cls(counts, one_fewer)

    @property
    def skips(self) -> bool:
        return bool(self.counts[-1] >= len(self.counts))

    def filled_in(self, values: Floats) -> Floats:
        """Values (·, K, ·, ·) at these numbers of misses, as values at every number."""
        if not self.skips:
            return values
        every = np.arange(self.counts[-1] + 1)
        first = (self.counts.searchsorted(every) - 3).clip(0, len(self.counts) - 1 - DEGREE)
        nodes, shares = Shares.lagrange(every, self.counts, first, 1 + DEGREE)
        filled = np.zeros((len(values), len(every), *values.shape[2:]))
        for node, share in zip(nodes.T, shares.T, strict=True):
            filled += values.take(node, 1) * share[:, None, None]
        return filled


def _swing(transitions: Floats) -> float:
    """How much faster than they fade the chains' powers change: 1 unless they oscillate, and
    without limit if they are periodic. An eigenvalue e^(−a + bi) gives √(a² + b²)/a."""
    eigenvalues = np.linalg.eigvals(transitions)
    fading = -np.log(abs(eigenvalues).clip(1e-300, 1 - 1e-12))
    return float(np.hypot(1, np.angle(eigenvalues) / fading).max())
