"""Rules about who is there: leaving, joining, and entering late."""

import math
from typing import Any

import numpy as np
from pydantic import field_validator

from trustsim.agents.behaviours.draws import Choice, Uniform, read_draws
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.errors import InputError
from trustsim.agents.plugin import Setting
from trustsim.agents.population.rule import PopulationRule
from trustsim.agents.population.world import ABSENT, World, join, leave, trait
from trustsim.agents.randomness import thresholds, uniform
from trustsim.agents.schema import Count, Probability

RANGE = np.dtype([("threshold", float), ("low", float), ("high", float)])


class Churn(PopulationRule, abstract=True):
    """Members leave, and newcomers take their places. Either chance can be drawn per principal."""

    leave: Probability | Choice | Uniform
    """The chance, in each tick, that a member leaves. Banned members leave too."""
    join: Probability | Choice | Uniform = 1.0
    """The chance, in each tick, that an empty place is filled, from the tick that empties it."""

    @field_validator("leave", "join", mode="before")
    @classmethod
    def _check_draws(cls, value: Any) -> Any:
        value = read_draws(value)
        for chance in getattr(value, "extremes", ()):
            if type(chance) not in (int, float) or not 0 <= chance <= 1:
                raise InputError(f"a chance must be a number from 0 to 1, not {chance!r}")
        return value

    def constants(self, setting: Setting) -> dict[str, Any]:
        if self.trust is not None:
            raise InputError("members leave by chance, so it takes no `trust`")
        chances = {"leave": _ranges(self.leave), "join": _ranges(self.join)}
        return chances | {f"{name}_at_most": each["high"].max() for name, each in chances.items()}

    def revise(self: Record, world: World, members: Array, rng: Record) -> None:
        status = world.places.status
        # Skipping to those whom the highest chance would pick costs nothing for the others.
        place = _skipped(self.leave_at_most, rng)
        while place < len(members):
            node = members[place]
            picked = uniform(rng) * self.leave_at_most < _chance(self.leave, world, node, 0)
            if picked and status[node] != ABSENT:
                leave(world, node)
            place += 1 + _skipped(self.leave_at_most, rng)
        for node in members:
            if status[node] == ABSENT and uniform(rng) < _chance(self.join, world, node, 2):
                join(world, node)


class Entrance(PopulationRule, abstract=True):
    """Fills a group's places, which have been empty, in time for a tick."""

    tick: Count

    def revise(self: Record, world: World, members: Array, rng: Record) -> None:
        if world.tick + 1 == self.tick:
            for node in members:
                if world.places.status[node] == ABSENT:
                    join(world, node)


def _ranges(chance: float | Choice | Uniform) -> Array:
    """A draw as ranges of values, of which `pick` selects one."""
    if isinstance(chance, Choice):
        rows = zip(thresholds(chance.probabilities), chance.choice, chance.choice, strict=True)
        return np.array(list(rows), RANGE)
    return np.array(
        [(1, *(chance.uniform if isinstance(chance, Uniform) else [chance] * 2))], RANGE
    )


def _chance(ranges: Array, world: World, node: int, which: int) -> float:
    number, index = trait(world, node, which), 0
    while number >= ranges[index].threshold:
        index += 1
    low, high = ranges[index].low, ranges[index].high
    return low + (high - low) * trait(world, node, which + 1)


def _skipped(chance: float, rng: Record) -> int:
    """The failures before the next success: a geometric variate."""
    if not 0 < chance < 1:
        return 0 if chance else 2**40
    return int(min(math.log(1 - uniform(rng)) / math.log1p(-chance), 2.0**40))
