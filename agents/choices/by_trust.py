"""Ways to choose a partner by trust."""

import math
from typing import Annotated, Any

from pydantic import Field

from trustsim.agents.choices.choice import DECLINE, InformedChoice, Neighbours
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.metrics.metric import TIE
from trustsim.agents.plugin import Setting
from trustsim.agents.randomness import uniform
from trustsim.agents.schema import Probability
from trustsim.agents.variates import gamma

# Much below this, a gamma variate underflows to 0.
PseudoCount = Annotated[float, Field(ge=0.1, le=1e12)]


class Greedy(InformedChoice):
    """The most trusted neighbour, with ties broken at random (ε-greedy)."""

    explore: Probability = 0.1
    """The chance of choosing among all neighbours at random instead."""

    def choose(self: Record, neighbours: Neighbours, rng: Record) -> int:
        if uniform(rng) < self.explore:
            return int(uniform(rng) * neighbours.degree)
        leader, highest, second = _leaders(neighbours.trust)
        return leader if second < highest * (1 - TIE) else _any_with(neighbours.trust, highest, rng)


class Threshold(InformedChoice):
    """Any neighbour who is trusted enough, at random. With none, the rater declines."""

    minimum: Probability = 0.5
    """The least trust that is enough."""
    explore: Probability = 0.0
    """The chance of choosing among all neighbours instead, which lets the shunned come back."""

    def choose(self: Record, neighbours: Neighbours, rng: Record) -> int:
        minimum = 0.0 if uniform(rng) < self.explore else self.minimum
        return _any_with(neighbours.trust, minimum, rng)


class Softmax(InformedChoice):
    """Each neighbour with a chance in proportion to exp(trust / temperature)."""

    temperature: float = Field(0.1, gt=0)
    """Near 0 the choice is greedy, and far above 1 it is random."""

    def choose(self: Record, neighbours: Neighbours, rng: Record) -> int:
        highest, total, chosen = _leaders(neighbours.trust)[1], 0.0, 0
        for index in range(neighbours.degree):
            weight = math.exp((neighbours.trust[index] - highest) / self.temperature)
            total += weight
            if uniform(rng) * total < weight:
                chosen = index
        return chosen


class Proportional(InformedChoice):
    """Each neighbour with a chance in proportion to its trust, or evenly if none has any.

    This is EigenTrust's probabilistic choice (Kamvar, Schlosser and Garcia-Molina, 2003).
    """

    newcomers: Probability = 0.0
    """The chance of choosing among those whose trust is 0 instead, if there are any."""

    def choose(self: Record, neighbours: Neighbours, rng: Record) -> int:
        total, untrusted = 0.0, 0
        for trust in neighbours.trust:
            total += trust
            untrusted += trust == 0
        explores = untrusted > 0 and (total == 0 or uniform(rng) < self.newcomers)
        point, reach, chosen = uniform(rng) * (untrusted if explores else total), 0.0, 0
        for trust in neighbours.trust[:-1]:
            reach += 1.0 * (trust == 0) if explores else trust
            chosen += reach <= point
        return chosen


class Thompson(InformedChoice):
    """The neighbour whose mean outcome is best in one draw from each posterior (Thompson, 1933)."""

    reads_counts = True
    prior: list[PseudoCount] | PseudoCount = 1.0
    """What it adds to the model's counts: failures first, or one number for every outcome."""

    def constants(self, setting: Setting) -> dict[str, Any]:
        return {"prior": setting.for_each_outcome("prior", self.prior)}

    def choose(self: Record, neighbours: Neighbours, rng: Record) -> int:
        best, chosen = -1.0, 0
        for index in range(neighbours.degree):
            total = worth = 0.0
            for outcome in range(len(self.prior)):
                share = gamma(neighbours.counts[index, outcome] + self.prior[outcome], rng)
                total += share
                worth += outcome * share
            if worth / total > best:
                best, chosen = worth / total, index
        return chosen


def _leaders(trust: Array) -> tuple[int, float, float]:
    """Who is trusted most, how much, and the trust of the next."""
    leader, highest, second = 0, -1.0, -1.0
    for index in range(len(trust)):
        lower = trust[index] if trust[index] < highest else highest
        second = lower if lower > second else second
        leader = index if trust[index] > highest else leader
        highest = trust[index] if trust[index] > highest else highest
    return leader, highest, second


def _any_with(trust: Array, minimum: float, rng: Record) -> int:
    """One of those who have at least this trust, up to rounding, or `DECLINE`."""
    minimum *= 1 - TIE
    eligible = 0
    for index in range(len(trust)):
        eligible += trust[index] >= minimum
    # Counting those who come before the chosen one leaves no branch to mispredict.
    place, seen, chosen = int(uniform(rng) * eligible), 0, 0
    for index in range(len(trust)):
        seen += trust[index] >= minimum
        chosen += seen <= place
    return chosen if eligible else DECLINE
