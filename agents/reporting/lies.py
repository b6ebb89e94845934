"""Dishonest reports. Each is a table of what is told for what happened, so all share one kernel."""

from typing import Any

import numpy as np
from pydantic import Field

from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.plugin import Setting
from trustsim.agents.randomness import pick, thresholds, uniform
from trustsim.agents.reporting.reporting import SILENT, Reporting
from trustsim.agents.schema import Probability


class Lie(Reporting, abstract=True):
    """Replaces some ratings, and tells the others as they were."""

    about: list[str] | None = Field(None, min_length=1)
    """The groups whose ratings it replaces. By default, all."""
    chance: Probability = 1.0
    """The chance that it replaces each of those ratings."""

    def told(self, honest: Array, setting: Setting) -> Array:
        """The chances of what is told, in a shape that broadcasts to (groups, *honest.shape).

        ``honest[outcome]`` is sure to tell that outcome. Its last column is for silence.
        """
        raise NotImplementedError

    def constants(self, setting: Setting) -> dict[str, Any]:
        honest = np.eye(setting.outcomes, setting.outcomes + 1)
        chance = self.chance * setting.among(self.about or setting.groups)[:, None, None]
        return {"told": thresholds(chance * self.told(honest, setting) + (1 - chance) * honest)}

    def report(self: Record, outcome: int, group: int, rng: Record) -> int:
        told = pick(self.told[group, outcome], uniform(rng))
        return told if told < self.told.shape[1] else SILENT


class BadMouthing(Lie):
    """Tells the worst outcome."""

    def told(self, honest: Array, setting: Setting) -> Array:
        return honest[0]


class BallotStuffing(Lie):
    """Tells the best outcome."""

    def told(self, honest: Array, setting: Setting) -> Array:
        return honest[-1]


class Inverted(Lie):
    """Tells the opposite of what happened."""

    def told(self, honest: Array, setting: Setting) -> Array:
        return honest[::-1]


class RandomReport(Lie):
    """Tells any outcome, at random."""

    kind = "random"

    def told(self, honest: Array, setting: Setting) -> Array:
        return honest.mean(0)


class Silent(Lie):
    """Tells nothing."""

    def told(self, honest: Array, setting: Setting) -> Array:
        return 1.0 - honest.sum(0)


class Collusion(Lie):
    """Tells the best outcome of its own group and its allies, and the worst of all others."""

    allies: list[str] = Field(default_factory=list)
    """The other groups that it praises."""

    def told(self, honest: Array, setting: Setting) -> Array:
        praised = setting.among([setting.group, *self.allies])[:, None, None]
        return np.where(praised, honest[-1], honest[0])
