"""Trust models that decide on one of a finite set of parameters (Boreale and Celestini, 2013)."""

from typing import Any

import numpy as np
from pydantic import Field

from trustsim.agents import chains
from trustsim.agents.behaviours.markov import binomial
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.errors import InputError
from trustsim.agents.plugin import Setting
from trustsim.agents.schema import Probability, Weight
from trustsim.agents.trust.decisions import decide, decision_tables
from trustsim.agents.trust.memory import Window, fade, slide, window_fields
from trustsim.agents.trust.model import TrustModel


class ML(TrustModel):
    """Predicts with the parameter under which the ratings are likeliest.

    It can forget by `window` or by `decay`, but not both. A decayed rating never fades to nothing,
    so one failure rules out a grid's 1 for good, and one success its 0. Give such a grid a window.
    """

    offers_counts = True
    grid: list[Probability] | list[list[Probability]] = Field(min_length=1)
    """Success probabilities (binomial ones, with more outcomes), or whole distributions."""
    decay: Probability = 1.0
    """What remains of earlier ratings after each new one."""
    window: Window | None = None
    """If given, only so many of the latest ratings count."""

    def distributions(self, outcomes: int) -> Array:
        """Each parameter's distribution of outcomes, in the grid's order."""
        if not isinstance(self.grid[0], list):
            return np.array([binomial(outcomes - 1, success) for success in self.grid])
        table = chains.distributions(self.grid, "grid")
        if table.shape[1] != outcomes:
            raise InputError(f"grid has rows of {table.shape[1]} entries, for {outcomes} outcomes")
        return table

    def constants(self, setting: Setting) -> dict[str, Any]:
        if self.window and self.decay < 1:
            raise InputError("give either `window` or `decay`")
        table = self.distributions(setting.outcomes)
        rule = decision_tables(table, getattr(self, "prior", None), self.grid)
        # Giving ML and MAP the same fields lets them share their compiled code.
        return rule | {"grid": table, "window": self.window or 0, "prior": 0}

    def start(self, setting: Setting) -> dict[str, Any]:
        ring = window_fields(self.window) if self.window else {}
        return {"counts": np.zeros(setting.outcomes)} | ring

    def predict(self: Record, row: Record, moves: int, p: Array) -> None:
        chosen = decide(self.log_likelihood, self.log_prior, self.order, row.counts)
        for outcome in range(len(p)):
            p[outcome] = self.grid[chosen, outcome]

    @property
    def update(self) -> Any:
        return _slide if self.window else _fade


class MAP(ML):
    """Predicts with the parameter that is likeliest after the ratings, given a prior."""

    prior: list[Weight] | None = None
    """A weight for each parameter of the grid. By default they are equal."""


def _fade(self: Record, row: Record, moves: int, outcome: int) -> None:
    fade(row, self.decay, outcome)


def _slide(self: Record, row: Record, moves: int, outcome: int) -> None:
    slide(row, row.counts, self.window, outcome)
