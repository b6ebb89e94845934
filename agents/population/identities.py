"""Rules about identities: banning them, and taking fresh ones."""

from typing import Any, Self

from pydantic import model_validator

from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.errors import InputError
from trustsim.agents.metrics.metric import TIE
from trustsim.agents.plugin import Setting
from trustsim.agents.population.rule import PopulationRule
from trustsim.agents.population.world import (
    ABSENT,
    ACTIVE,
    BANNED,
    World,
    ban,
    pardon,
    renew,
    trait,
)
from trustsim.agents.schema import Count, Probability


class Ban(PopulationRule, abstract=True):
    """A principal is judged after each tick in which it was rated, and may then be banned.

    A banned principal neither chooses nor is chosen.
    """

    trust: str
    """The name of the trust model: its public record counts, or else its raters' mean trust."""
    below: Probability
    """The least trust that escapes a ban."""
    after: Count = 1
    """The ratings that a principal must have had before it can be banned."""
    lasts: Count | None = None
    """The ticks that a ban lasts, by default for good. Afterwards the principal returns with its
    old record."""

    def constants(self, setting: Setting) -> dict[str, Any]:
        return {"lasts": self.lasts or 2**32}

    def revise(self: Record, world: World, members: Array, rng: Record) -> None:
        status, least = world.places.status, self.below * (1 - TIE)
        for node in members:
            record = world.ratings[node]
            judged = (record.time == world.tick) & (record.ratings >= self.after)
            failed = judged & (world.reputation[node] < least)
            lapsed = world.tick - world.places.banned[node] >= self.lasts
            # One rare branch is far easier to predict than one for each of these conditions.
            if (failed & (status[node] == ACTIVE)) + (lapsed & (status[node] == BANNED)):
                if status[node] == ACTIVE:
                    ban(world, node)
                else:
                    pardon(world, node)


class Whitewash(PopulationRule, abstract=True):
    """When a member takes a fresh identity, so that everybody forgets what they knew of it."""

    every: Count | None = None
    """After each so many ticks."""
    stagger: bool = False
    """Whether each member starts at a random point of that cycle, so that they are out of step."""
    below: Probability | None = None
    """As soon as its raters' mean trust in it is below this."""
    trust: str | None = None
    """The name of the trust model that `below` refers to."""
    banned: bool = False
    """Whether it does so as soon as it is banned."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        reasons = self.every or self.trust or self.banned
        if (self.below is None) != (self.trust is None) or not reasons:
            raise InputError("give `every`, or both `below` and `trust`, or `banned = true`")
        if self.stagger and not self.every:
            raise InputError("`stagger` needs `every`")
        return self

    def constants(self, setting: Setting) -> dict[str, Any]:
        return {"every": self.every or 2**32, "below": self.below or 0.0}

    def revise(self: Record, world: World, members: Array, rng: Record) -> None:
        status, phase = world.places.status, world.tick % self.every
        for node in members:
            due = phase == (int(trait(world, node, 0) * self.every) if self.stagger else 0)
            exposed = self.below > 0 and world.reputation[node] < self.below * (1 - TIE)
            caught = self.banned and status[node] == BANNED
            if (due or exposed or caught) and status[node] != ABSENT:
                renew(world, node)
