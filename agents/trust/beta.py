"""The beta model and its ways of forgetting. With more outcomes it is the Dirichlet model."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from trustsim.agents.compiler.kernels import Function
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.errors import InputError
from trustsim.agents.plugin import Setting
from trustsim.agents.schema import Probability, Weight
from trustsim.agents.trust.memory import Window, fade, slide, window_fields
from trustsim.agents.trust.model import TrustModel

VANISHING_PRIOR = 1e-100
"""Stands for a prior of 0, so that with no evidence at all the outcomes are equally likely."""


class Beta(TrustModel):
    """The posterior mean of all ratings (Jøsang and Ismail, 2002)."""

    aliases = ("dirichlet",)
    offers_counts = True
    prior: list[Weight] | Weight = 1.0
    """Pseudo-counts, failures first, or one number for every outcome. They never fade. With 0,
    the counts alone decide, and the outcomes are equally likely while there are none."""

    def pseudo_counts(self, outcomes: int) -> Array:
        """The prior, with one entry for each outcome."""
        prior = _for_each_outcome("prior", self.prior, outcomes)
        return prior if prior.sum() > VANISHING_PRIOR else np.full(outcomes, VANISHING_PRIOR)

    def constants(self, setting: Setting) -> dict[str, Any]:
        return {"prior": self.pseudo_counts(setting.outcomes), "decay": getattr(self, "decay", 1.0)}

    def start(self, setting: Setting) -> dict[str, Any]:
        return {"counts": np.zeros(setting.outcomes)}

    def ignores_order(self) -> bool:
        return type(self) is Beta

    def predict(self: Record, row: Record, moves: int, p: Array) -> None:
        _posterior_mean(self.prior, row.counts, 1.0, p)

    def update(self: Record, row: Record, moves: int, outcome: int) -> None:
        fade(row, self.decay, outcome)


class DecayedBeta(Beta):
    """A rating of age k weighs decayᵏ (ElSalamouny, Krukow and Sassone, 2009, equation 2)."""

    aliases = ("decayed_dirichlet",)
    decay: Probability = 0.9
    """What remains of earlier ratings after each new one. With a `half_life`, it is 1 unless
    given."""
    head_start: list[Weight] | Weight | None = None
    """Pseudo-counts that a row starts with, failures first. They fade as ratings do."""
    half_life: float | None = Field(None, gt=0)
    """The moves of the scenario's clock in which evidence loses half its weight, rated or not."""

    @model_validator(mode="before")
    @classmethod
    def _fade_by_the_clock_alone(cls, value: Any) -> Any:
        timed = isinstance(value, dict) and value.get("half_life") is not None
        return {"decay": 1.0} | value if timed else value

    @model_validator(mode="after")
    def _check_head_start(self) -> Self:
        if self.witnesses and np.any(self.head_start):
            raise InputError(
                "every witness would report its head_start as ratings. Use `prior` with witnesses"
            )
        return self

    @property
    def offers_counts(self) -> bool:  # type: ignore[override]
        return not self.half_life

    def require_counts(self, user: str) -> None:
        if self.half_life:
            raise InputError(
                f"{user} needs counts that are up to date, and with a half_life they fade only "
                "when they are next rated. Use `decay` instead"
            )
        super().require_counts(user)

    def check(self, setting: Setting) -> None:
        super().check(setting)
        self.starting_counts(setting.outcomes)
        if not self.half_life:
            return
        if setting.is_log:
            raise InputError(
                "half_life needs a scenario's clock, and a replay keeps only the order of its "
                f"ratings. For a half-life of {self.half_life:g} ratings, use "
                f"decay = {0.5 ** (1 / self.half_life):.6g}"
            )
        if (type(self).predict, type(self).update) != (Beta.predict, Beta.update):
            raise InputError("half_life works only with the built-in `predict` and `update`")

    def starting_counts(self, outcomes: int) -> Array:
        """The head start, with one entry for each outcome."""
        given = 0.0 if self.head_start is None else self.head_start
        return _for_each_outcome("head_start", given, outcomes)

    def constants(self, setting: Setting) -> dict[str, Any]:
        constants = super().constants(setting)
        if self.half_life:  # A table for short gaps is several times as quick as the power.
            constants["remaining"] = np.exp2(-np.arange(1024) / self.half_life)
        return constants

    def start(self, setting: Setting) -> dict[str, Any]:
        fields: dict[str, Any] = {"counts": self.starting_counts(setting.outcomes)}
        return fields | {"rated": 0} if self.half_life else fields

    def scalar(self, name: str) -> Function:
        return _BY_THE_CLOCK[name] if self.half_life else super().scalar(name)


class WindowBeta(Beta):
    """Only the latest ratings count."""

    aliases = ("window_dirichlet",)
    window: Window
    """How many ratings are kept."""

    def start(self, setting: Setting) -> dict[str, Any]:
        return super().start(setting) | window_fields(self.window)

    def update(self: Record, row: Record, moves: int, outcome: int) -> None:
        slide(row, row.counts, self.window, outcome)


class LinearBeta(WindowBeta):
    """A rating of age k weighs 1 − k/window."""

    aliases = ("linear_dirichlet",)

    def start(self, setting: Setting) -> dict[str, Any]:
        zeros = np.zeros(setting.outcomes)
        return super().start(setting) | {"within": zeros, "scaled": zeros}

    def update(self: Record, row: Record, moves: int, outcome: int) -> None:
        # Weights times the window are whole numbers, so no rounding builds up.
        for each in range(len(row.counts)):
            row.scaled[each] += self.window * (each == outcome) - row.within[each]
            row.counts[each] = row.scaled[each] / self.window
        slide(row, row.within, self.window, outcome)


def _for_each_outcome(name: str, counts: list[float] | float, outcomes: int) -> Array:
    values = Setting(outcomes).for_each_outcome(name, counts)
    if values.max() >= 1e300 / outcomes:
        raise InputError(f"{name} must have a sum below 1e300")
    return values


def _posterior_mean(prior: Array, counts: Array, weight: float, p: Array) -> None:
    total = 0.0
    for outcome in range(len(p)):
        p[outcome] = weight * counts[outcome] + prior[outcome]
        total += p[outcome]
    for outcome in range(len(p)):
        p[outcome] /= total


def _remaining(self: Record, row: Record, moves: int) -> float:
    """What the clock has left of a row's counts. It starts at the row's first rating, so that a
    head start is as large for a partner who joins late."""
    moves *= int(row.rated)  # A branch on that would be hard to predict.
    if moves < len(self.remaining):
        return self.remaining[moves]
    return np.exp2(-moves / self.half_life)


def _predict_by_the_clock(self: Record, row: Record, moves: int, p: Array) -> None:
    _posterior_mean(self.prior, row.counts, _remaining(self, row, moves), p)


def _update_by_the_clock(self: Record, row: Record, moves: int, outcome: int) -> None:
    fade(row, self.decay * _remaining(self, row, moves), outcome)
    row.rated = 1


_BY_THE_CLOCK: dict[str, Function] = {
    "predict": _predict_by_the_clock,
    "update": _update_by_the_clock,
}
