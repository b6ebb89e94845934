"""How much work the theory column may take."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from trustsim.analysis.theory.assumptions import NoResult
from trustsim.sim import limits
from trustsim.sim.scenario import Scenario

LEAST_BUDGET = 1e10
"""Operations, of which a core does a few billion a second."""
PER_INTERACTION = 30
"""The operations that simulating one interaction takes, for one trust model."""
MANY_POINTS = 64
"""The recursions on a study's graphs share so many times the least budget."""
MOST_NUMBERS = 2e7
"""The largest table, so that a long run's memory stays bounded."""


@dataclass
class Budget:
    """An allowance of operations. Each trust model has its own, so adding a model never empties
    another's cells."""

    allowance: float
    lifted: bool = False
    spent: float = 0.0

    @classmethod
    def of(cls, scenario: Scenario, interactions: float = 0, share: float = 1) -> "Budget":
        """This share of the least budget, or what the interactions take to simulate if more."""
        allowance = max(share * LEAST_BUDGET, PER_INTERACTION * interactions)
        return cls(float(allowance), lifted=scenario.theory == "always")

    def allows(self, work: float) -> bool:
        return self.lifted or self.spent + work <= self.allowance

    def spend(self, work: float, numbers: float = 0) -> None:
        """Take so many operations, on tables of so many numbers, or raise `NoResult`."""
        if 32 * numbers > limits.MEMORY:
            raise NoResult("the exact result needs more memory than this machine has")
        if not self.allows(work) or (numbers > MOST_NUMBERS and not self.lifted):
            raise NoResult('the exact result is over its budget, which theory = "always" lifts')
        self.spent += work

    @contextmanager
    def part(self, share: float, less: float = 0) -> Iterator["Budget"]:
        """This share of what is left after so much is kept back. What it spends counts here too,
        even if it gets no result."""
        part = Budget(share * (self.allowance - self.spent - less), self.lifted)
        try:
            yield part
        finally:
            self.spent += part.spent


def share_among(points: int) -> float:
    """Each point's share of the least budget. It halves as the study doubles, so that one more
    point seldom changes the others' theory.

    >>> [share_among(points) for points in (1, 64, 65, 400)]
    [1, 1, 0.5, 0.125]
    """
    return 2 ** -max(math.ceil(math.log2(points / MANY_POINTS)), 0)
