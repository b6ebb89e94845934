"""The rule by which raters change their partners."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.metrics.metric import TIE
from trustsim.agents.plugin import Setting
from trustsim.agents.population.rule import PopulationRule
from trustsim.agents.population.world import (
    ACTIVE,
    NOWHERE,
    World,
    is_partner,
    set_partner,
    trust_along,
)
from trustsim.agents.randomness import uniform
from trustsim.agents.schema import Probability

TRIES = 16
"""After so many random tries have failed, all who could be picked are counted."""


class Rewire(PopulationRule, abstract=True):
    """After a tick, a rater replaces the partner whom it trusts least, if it distrusts it.

    Only the rater's own edge moves, so it keeps its number of partners. The new partner is present,
    not banned, and not a partner already. If there is no such principal, the old one stays.
    """

    reads_reputation = False
    rewires = True
    trust: str
    """The name of the trust model that the rater goes by."""
    below: Probability
    """The least trust that keeps a partner."""
    to: Literal["random", "partners_partner"] = "random"
    """Whether the new partner is any principal, or one at the end of any path of two edges."""
    among: list[str] | None = Field(None, min_length=1)
    """The groups that the new partner may belong to. By default, all."""
    chance: Probability = 1.0
    """The chance, in each tick, that a rater looks over its partners."""

    def constants(self, setting: Setting) -> dict[str, Any]:
        wanted = setting.among(self.among or setting.groups)
        return {"wanted": wanted, "nearby": self.to == "partners_partner"}

    def revise(self: Record, world: World, members: Array, rng: Record) -> None:
        for rater in members:
            if world.places.status[rater] != ACTIVE or uniform(rng) >= self.chance:
                continue
            edge = _least_trusted(world, rater, self.below * (1 - TIE), rng)
            if edge == NOWHERE:
                continue
            if self.nearby:
                partner = _nearby(self, world, rater, rng)
            else:
                partner = _any(self, world, rater, rng)
            if partner != NOWHERE:
                set_partner(world, edge, partner)


def _least_trusted(world: World, rater: int, least: float, rng: Record) -> int:
    """The edge with the lowest trust below this, with ties broken at random."""
    worst, ties = NOWHERE, 0
    for edge in range(world.links.offsets[rater], world.links.offsets[rater + 1]):
        trust = trust_along(world, edge)
        if (trust < least or (ties > 0 and trust == least)) and world.links.partners[edge] != rater:
            ties = ties + 1 if trust == least else 1
            least, worst = trust, edge if uniform(rng) * ties < 1 else worst
    return worst


def _suits(self: Record, world: World, rater: int, node: int) -> bool:
    free = node != rater and world.places.status[node] == ACTIVE
    return (
        free and self.wanted[world.places.groups[node]] > 0 and not is_partner(world, rater, node)
    )


def _any(self: Record, world: World, rater: int, rng: Record) -> int:
    nodes, chosen, seen = len(world.places.status), NOWHERE, 0
    for _ in range(TRIES):
        node = int(uniform(rng) * nodes)
        if _suits(self, world, rater, node):
            return node
    for node in range(nodes):
        if _suits(self, world, rater, node):
            seen += 1
            chosen = node if uniform(rng) * seen < 1 else chosen
    return chosen


def _nearby(self: Record, world: World, rater: int, rng: Record) -> int:
    """Each path of two edges that ends at a suitable node is as likely as any other."""
    offsets, partners, chosen, seen = world.links.offsets, world.links.partners, NOWHERE, 0
    for edge in range(offsets[rater], offsets[rater + 1]):
        via = partners[edge]
        if world.places.status[via] == ACTIVE:
            for onward in range(offsets[via], offsets[via + 1]):
                node: Any = np.int64(partners[onward])
                if _suits(self, world, rater, node):
                    seen += 1
                    chosen = node if uniform(rng) * seen < 1 else chosen
    return chosen
