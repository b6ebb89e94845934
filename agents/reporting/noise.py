"""Noise on whole opinions, which does not average out as ratings add up."""

from typing import Any

from pydantic import Field

from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.metrics.metric import mean_outcome
from trustsim.agents.plugin import Setting
from trustsim.agents.reporting.reporting import Reporting
from trustsim.agents.variates import normal
from trustsim.agents.witnesses.rule import scale, total


class Noisy(Reporting):
    """Adds normal noise to an opinion's mean outcome, afresh each time that it is told.

    The mean is kept from 0 to 1, and the opinion keeps its weight: a share of its counts moves to
    the best outcome, or to the worst.
    """

    spread: float = Field(0.2, ge=0)
    """The standard deviation of the noise."""
    about: list[str] | None = Field(None, min_length=1)
    """The groups of whom its opinions are noisy. By default, all."""

    def constants(self, setting: Setting) -> dict[str, Any]:
        return {"spreads": self.spread * setting.among(self.about or setting.groups)}

    def distort(self: Record, counts: Array, group: int, rng: Record) -> None:
        weight, best = total(counts), len(counts) - 1
        mean, noise = mean_outcome(counts) / (best * weight), self.spreads[group] * normal(rng)
        if noise != 0:
            towards, distance = (best, 1 - mean) if noise > 0 else (0, mean)
            share = abs(noise) / max(distance, abs(noise))
            scale(counts, 1 - share)
            counts[towards] += share * weight
