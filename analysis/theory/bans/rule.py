"""A rule that bans by decayed beta trust, and the limits that it sets on a count of failures."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from trustsim.agents.chains import Floats
from trustsim.agents.metrics.metric import TIE
from trustsim.agents.schema import Probability, Table, Weight
from trustsim.agents.trust.beta import DecayedBeta

MOST_RATINGS = 1_000_000
WINDOW = 120
"""The ratings over which the chance of a ban is averaged, to carry it on for ever."""


class BanRule(Table):
    """Ban a partner once a rating leaves its decayed beta trust below a bound."""

    decay: Probability
    below: Probability
    prior: list[Weight] | Weight = 1.0
    """Pseudo-counts that never fade, failures first."""
    head_start: list[Weight] | Weight = 0.0
    """Pseudo-counts that fade as ratings do."""
    after: int = Field(0, ge=0, le=MOST_RATINGS)
    """The vetting period: the rule first applies once there are so many ratings."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.pseudo_counts()
        return self

    def pseudo_counts(self) -> tuple[Floats, Floats]:
        """The prior and the head start, for each outcome."""
        model = DecayedBeta(prior=self.prior, head_start=self.head_start)
        return model.pseudo_counts(2), model.starting_counts(2)

    def starts_below(self) -> bool:
        """Whether trust is below the bound before any rating."""
        counts = np.add(*self.pseudo_counts())
        return bool(counts[1] / counts.sum() < self.below * (1 - TIE))

    def limits(self, ratings: int) -> tuple[Floats, float]:
        """After each rating, the greatest decayed count of failures that is not banned, which is
        infinite if none is. Then the greatest such count of all."""
        prior, head_start = self.pseudo_counts()
        faded = self.decay ** np.arange(ratings + 1.0)
        weight = faded[:-1].cumsum()
        failures, successes = prior[:, None] + np.outer(head_start, faded[1:])
        limits = successes + weight - self.below * (1 - TIE) * (failures + successes + weight)
        spared = (limits >= weight * (1 - TIE / 100)) | (np.arange(ratings) + 1 < self.after)
        return np.where(spared, np.inf, limits), np.where(spared, weight, limits).max(initial=0)

    def settling(self) -> int:
        """About how many ratings it takes to forget the start."""
        if self.decay == 1:
            return self.after + 2000
        memory = 1 / (1 - self.decay)
        fading = math.log(max(self.pseudo_counts()[1].sum() / memory, 1))
        return self.after + math.ceil(memory * (6 + fading)) + WINDOW


STORJ = BanRule(decay=0.999, below=0.96, prior=0, head_start=[0, 1000])
"""How Storj disqualifies storage nodes by their audits."""
