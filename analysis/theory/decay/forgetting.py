"""The weight that a beta model gives to a rating of each age."""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Floats


class Forgetting(NamedTuple):
    """A rating of age k weighs decayᵏ within any window, times 1 − k/window if linear."""

    decay: float = 1.0
    window: int | None = None
    linear: bool = False

    def weights(self, ages: int) -> Floats:
        """The weights of the latest so many ratings, newest first."""
        age = np.arange(ages, dtype=float)
        weights = self.decay**age
        if self.window:
            weights *= np.maximum(1 - age / self.window, 0) if self.linear else age < self.window
        return np.where(weights > 1e-100, weights, 0.0)  # Subnormal numbers are slow.
