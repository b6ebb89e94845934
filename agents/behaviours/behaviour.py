"""How a principal serves: the interface of behaviours, and the chains that they give a group."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import field_validator

from trustsim.agents.behaviours.draws import (
    Choice,
    Draw,
    Path,
    extremes,
    fill_draws,
    find_draws,
    read_draws,
)
from trustsim.agents.chains import Chain, make_chain
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.errors import InputError
from trustsim.agents.plugin import Plugin, Setting

MOST_VARIANTS = 4096


class Situation(NamedTuple):
    """What a principal knows when it steers, at the start of a tick."""

    tick: int
    served: int
    """Its meetings as a partner so far. Under the interaction clock, those with this one rater."""
    reputation: float
    """Its raters' mean trust in it, by the model that the behaviour's ``trust`` key names."""
    trust: float = math.nan
    """Its own trust in this one rater by that model, if the behaviour `reads_rater`. It is NaN if
    evidence is private and it has no edge to the rater."""


class Variants(NamedTuple):
    """Behaviours with their draws filled in, along the first axis of each part."""

    values: Sequence[Mapping[Path, Any]]
    chains: Chain
    probabilities: Array


class Behaviour(Plugin):
    """A hidden Markov chain of outcomes. Any of its parameters can be drawn per principal."""

    elementwise: ClassVar[bool] = False
    """True if `chain` is plain arithmetic on nested lists, so that it can be given whole arrays
    of drawn parameters in one call. A subclass does not inherit it."""
    reads_rater: ClassVar[bool] = False
    """True if `steer` reads ``situation.trust``. That needs a chain for each rater, and so the
    interaction clock."""

    def chain(self) -> dict[str, Any]:
        """``transition`` (states × states), ``emission`` (states × outcomes), and optionally
        ``initial``. This is ordinary Python."""
        raise InputError(f"{type(self).__name__} must define `chain`.")

    def steer(self: Record, state: int, situation: Situation) -> int:
        """Scalar function: the state to be in when the chain next moves.

        Steering twice in one situation must give the same state as steering once.
        """
        return state

    def watches(self) -> bool:
        """Whether `steer` reads more of the situation than the tick, which is slower."""
        return self.overrides("steer")

    @field_validator("*", mode="wrap")
    @classmethod
    def _allow_draws(cls, value: Any, validate: Any) -> Any:
        value = read_draws(value)
        draws = dict(find_draws(value))
        for drawn in extremes(draws):
            validate(fill_draws(value, drawn))
        return value if draws else validate(value)

    @cached_property
    def draws(self) -> dict[Path, Draw]:
        """The parameters that are drawn per principal."""
        return dict(find_draws(self))

    @cached_property
    def variants(self) -> Variants | None:
        """All that a principal can draw, or None if there are too many to list."""
        choices = [draw for draw in self.draws.values() if isinstance(draw, Choice)]
        if len(choices) < len(self.draws) or (
            math.prod(len(draw.choice) for draw in choices) > MOST_VARIANTS
        ):
            return None
        combinations = product(*(draw.choice for draw in choices))
        values = [dict(zip(self.draws, each, strict=True)) for each in combinations]
        chances = [math.prod(each) for each in product(*(draw.probabilities for draw in choices))]
        return Variants(values, self._chains_of(values), np.array(chances, float))

    @cached_property
    def sample(self) -> Chain:
        """Some of its chains, among them those at the extremes of its draws."""
        return (
            self.variants.chains if self.variants else self._chains_of(list(extremes(self.draws)))
        )

    def filled(self, drawn: Mapping[Path, Any]) -> "Behaviour":
        """The behaviour of a principal who drew these values."""
        return Behaviour.parse(fill_draws(self, drawn)) if drawn else self

    def chains(self, drawn: Mapping[Path, Array]) -> Chain:
        """The stacked chains of principals, given an array of their values for each draw."""
        first = {path: values[0] for path, values in drawn.items()}
        if not vars(type(self)).get("elementwise") or not all(
            type(x) in (float, np.float64) for x in first.values()
        ):
            return self._chains_of(_for_each_principal(drawn))
        settings = fill_draws(self, {path: values.astype(float) for path, values in drawn.items()})
        parts = settings.pop("kind").model_construct(**settings).chain()
        return make_chain(
            **{name: _stack(part) for name, part in parts.items() if part is not None}
        )

    def stacked_records(self, drawn: Mapping[Path, Array], setting: Setting) -> Array:
        """Likewise their `records`."""
        each = _for_each_principal(drawn) or [{}]
        return np.concatenate([self.filled(values).records(setting) for values in each])

    def _chains_of(self, values: Sequence[Mapping[Path, Any]]) -> Chain:
        each = [self.filled(drawn).chain() for drawn in values]
        if len({parts.get("initial") is None for parts in each}) > 1:
            each = [make_chain(**parts)._asdict() for parts in each]
        names = [name for name, part in each[0].items() if part is not None]
        return make_chain(**{name: [parts[name] for parts in each] for name in names})


def _for_each_principal(drawn: Mapping[Path, Array]) -> list[dict[Path, Any]]:
    rows = zip(*(values.tolist() for values in drawn.values()), strict=True)
    return [dict(zip(drawn, row, strict=True)) for row in rows]


def _stack(nested: Any) -> Array:
    """Nested lists whose leaves are numbers or arrays over principals, with principals first."""
    if isinstance(nested, list):
        return np.stack(np.broadcast_arrays(*map(_stack, nested)), axis=1)
    return np.atleast_1d(np.asarray(nested, float))
