"""The weight that a model which counts ratings gives to a rating of each age."""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.trust.beta import LinearBeta
from trustsim.agents.trust.model import TrustModel


class Forgetting(NamedTuple):
    """A rating of age k weighs decayᵏ within any window, times 1 − k/window if linear."""

    decay: float = 1.0
    window: int | None = None
    linear: bool = False

    @classmethod
    def of(cls, model: TrustModel) -> "Forgetting":
        decay, window = getattr(model, "decay", 1.0), getattr(model, "window", None)
        return cls(decay, window, isinstance(model, LinearBeta))

    @property
    def is_even(self) -> bool:
        """Whether all the ratings that count weigh the same."""
        return self.decay == 1 and not self.linear

    def weights(self, ages: int) -> Floats:
        """The weights of the latest so many ratings, newest first."""
        age = np.arange(ages, dtype=float)
        weights = self.decay**age
        if self.window:
            weights *= np.maximum(1 - age / self.window, 0) if self.linear else age < self.window
        return np.where(weights > 1e-100, weights, 0.0)  # Subnormal numbers are slow.
