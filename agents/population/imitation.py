"""Who copies whom. A principal's fitness is exp(selection × payoff).

Only ratios of fitness are ever worked out, so no selection is strong enough to overflow.
"""

import math
from typing import ClassVar

from trustsim.agents.compiler.records import Record
from trustsim.agents.plugin import Plugin
from trustsim.agents.population.world import ABSENT, NOWHERE, World
from trustsim.agents.randomness import uniform


class Imitation(Plugin):
    """Pairs a principal who has been drawn with another, so that one copies the other's group."""

    draws_by_fitness: ClassVar[bool] = False
    """Whether principals are drawn in proportion to fitness, rather than evenly."""

    def pair(
        self: Record, world: World, node: int, selection: float, rng: Record
    ) -> tuple[int, int]:
        """Scalar function: the reviser, and whom it copies. Either may be `NOWHERE`.

        ``world.payoffs`` has each node's payoff, and ``uniform(rng)`` gives random numbers.
        """
        raise NotImplementedError


class Fermi(Imitation):
    """A random principal looks at a random neighbour, and copies it with the chance
    1 / (1 + exp(−selection × the neighbour's lead in payoff))."""

    def pair(
        self: Record, world: World, node: int, selection: float, rng: Record
    ) -> tuple[int, int]:
        other = neighbour(world, node, 0.0, rng)
        if other == NOWHERE:
            return node, NOWHERE
        lead = selection * (world.payoffs[other] - world.payoffs[node])
        chance = (1 + math.tanh(lead / 2)) / 2  # This equals 1 / (1 + exp(−lead)).
        return node, other if uniform(rng) < chance else NOWHERE


class DeathBirth(Imitation):
    """A random principal copies a neighbour, picked in proportion to fitness."""

    def pair(
        self: Record, world: World, node: int, selection: float, rng: Record
    ) -> tuple[int, int]:
        return node, neighbour(world, node, selection, rng)


class BirthDeath(Imitation):
    """A principal, picked in proportion to fitness, is copied by a random neighbour."""

    draws_by_fitness = True

    def pair(
        self: Record, world: World, node: int, selection: float, rng: Record
    ) -> tuple[int, int]:
        return neighbour(world, node, 0.0, rng), node


def neighbour(world: World, node: int, selection: float, rng: Record) -> int:
    """One of those present whom the node can rate, in proportion to fitness, or `NOWHERE`."""
    offsets, partners = world.links.offsets, world.links.partners
    chosen, best, total = NOWHERE, -math.inf, 0.0
    for edge in range(offsets[node], offsets[node + 1]):
        other = int(partners[edge])
        if other == node or world.places.status[other] == ABSENT:
            continue
        # Each replaces the choice so far with the chance of its share of the fitness so far.
        payoff, fitness = world.payoffs[other], 1.0
        if selection and payoff > best:
            total *= math.exp(selection * (best - payoff))  # Fitness is kept relative to the best.
            best = payoff
        elif selection and payoff < best:
            fitness = math.exp(selection * (payoff - best))
        total += fitness
        if uniform(rng) * total < fitness:
            chosen = other
    return chosen
