"""Behaviours that switch between other behaviours: on a schedule, in cycles, or by trust."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from trustsim.agents.behaviours.behaviour import Behaviour, Situation
from trustsim.agents.behaviours.draws import Path
from trustsim.agents.chains import Chain, make_chain
from trustsim.agents.compiler.origins import package
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.errors import InputError
from trustsim.agents.metrics.metric import TIE
from trustsim.agents.plugin import Setting
from trustsim.agents.schema import Count, Probability

Elapsed = Annotated[int, Field(ge=0, lt=2**31)]


class Phased(Behaviour, abstract=True):
    """Joins its phases' chains into one, between whose blocks only `steer` moves, by `enter`.

    Each phase has one further state, its entry, which moves as the phase's initial distribution
    does. So a phase starts afresh each time, and truth is exact in the tick of a switch.
    """

    phases: list[Behaviour] = Field(min_length=2)
    """The behaviours that it switches between, starting with the first."""

    def chain(self) -> dict[str, Any]:
        if any(phase.overrides("steer") for phase in self.phases):
            raise InputError("a phase must be a plain chain, with no switching of its own")
        if len({phase.sample.emission.shape[-1] for phase in self.phases}) > 1:
            raise InputError("all phases must have the same number of outcomes")
        joined = _joined([phase.sample for phase in self.phases])
        return {name: part[0] for name, part in joined._asdict().items()}

    def chains(self, drawn: Mapping[Path, Array]) -> Chain:
        if not self._differ_only_in_chains(drawn):
            return super().chains(drawn)
        stacks = []
        for index, phase in enumerate(self.phases):
            own = {path[2:]: values for path, values in drawn.items() if path[1] == index}
            stacks.append(phase.chains(own) if own else phase.sample)
        return make_chain(**_joined(stacks)._asdict())

    def stacked_records(self, drawn: Mapping[Path, Array], setting: Setting) -> Array:
        if not self._differ_only_in_chains(drawn):
            return super().stacked_records(drawn, setting)
        return self.records(setting).repeat(len(next(iter(drawn.values()))))

    def _differ_only_in_chains(self, drawn: Mapping[Path, Array]) -> bool:
        """Whether all draws are within phases, so that principals need not be made one by one."""
        within = bool(drawn) and all(path[0] == "phases" and len(path) > 2 for path in drawn)
        return within and package(type(self)) == "trustsim"

    def constants(self, setting: Setting) -> dict[str, Any]:
        sizes = [phase.sample.initial.shape[-1] + 1 for phase in self.phases]
        return {"phase": np.arange(len(sizes)).repeat(sizes), "entry": np.cumsum(sizes) - 1}


def _joined(phases: list[Chain]) -> Chain:
    """The phases' stacked chains as the blocks of larger ones. A stack of one stands for all."""
    count = max(len(phase.initial) for phase in phases)
    states = sum(phase.initial.shape[1] + 1 for phase in phases)
    initial, transition = np.zeros((count, states)), np.zeros((count, states, states))
    emission, first = np.zeros((count, states, phases[0].emission.shape[2])), 0
    initial[:, : phases[0].initial.shape[1]] = phases[0].initial
    for phase in phases:
        entry = first + phase.initial.shape[1]
        transition[:, first:entry, first:entry] = phase.transition
        transition[:, [entry], first:entry] = (phase.initial[:, None] @ phase.transition).clip(
            max=1
        )
        emission[:, first:entry] = phase.emission
        emission[:, entry] = phase.emission[:, 0]  # No move ends in an entry, so it never emits.
        first = entry + 1
    return Chain(initial, transition, emission)


def enter(self: Record, state: int, phase: int) -> int:
    """The state that puts a `Phased` behaviour in this phase, and restarts none that it is in."""
    return state if self.phase[state] == phase else self.entry[phase]


class Timed(Phased, abstract=True):
    """Phases that follow a count of ticks or of meetings."""

    count: Literal["ticks", "meetings"] = "ticks"
    """What it counts. Meetings are those in which it served, up to the start of the tick."""

    def watches(self) -> bool:
        return self.count != "ticks"

    def constants(self, setting: Setting) -> dict[str, Any]:
        return super().constants(setting) | {"by_meetings": self.watches()}


class Scheduled(Timed):
    """Goes through its phases once, and stays in the last."""

    after: list[Elapsed] = Field(min_length=1)
    """The counts, from the start of the run, after which each later phase begins."""

    def chain(self) -> dict[str, Any]:
        if len(self.after) != len(self.phases) - 1:
            raise InputError("`after` needs one count for each phase but the first")
        if any(later < earlier for earlier, later in pairwise(self.after)):
            raise InputError("`after` counts from the start of the run, so it must not decrease")
        return super().chain()

    def steer(self: Record, state: int, situation: Situation) -> int:
        return enter(self, state, _passed(self.after, _elapsed(self, situation)))


class OnOff(Timed):
    """Goes round its phases for ever: the on-off attack (Sun, Han, Yu and Liu, 2006)."""

    lengths: list[Count] = Field(min_length=2)
    """How long each phase lasts."""
    offset: Elapsed = 0
    """How far into the cycle it starts. Draw it to put a group's members out of step."""

    def chain(self) -> dict[str, Any]:
        if len(self.lengths) != len(self.phases):
            raise InputError("`lengths` needs one count for each phase")
        return super().chain()

    def constants(self, setting: Setting) -> dict[str, Any]:
        return super().constants(setting) | {"ends": np.cumsum(self.lengths)}

    def steer(self: Record, state: int, situation: Situation) -> int:
        place = (_elapsed(self, situation) + self.offset) % self.ends[-1]
        return enter(self, state, _passed(self.ends, place))


class Exploit(Phased):
    """Builds a reputation in its first phase, and spends it in its second."""

    phases: list[Behaviour] = Field(min_length=2, max_length=2)
    """How it behaves while it builds, and while it exploits."""
    trust: str
    """The name of the trust model by which it reads its raters' mean trust in it."""
    above: Probability
    """It starts to exploit when that is above this."""
    below: Probability = 0.0
    """It goes back to building when that is below this: by default, never."""

    def chain(self) -> dict[str, Any]:
        if self.below > self.above:
            raise InputError("`below` must not be higher than `above`")
        return super().chain()

    def steer(self: Record, state: int, situation: Situation) -> int:
        if situation.reputation > self.above:
            return enter(self, state, 1)
        return enter(self, state, 0) if situation.reputation < self.below else state


class Reciprocal(Phased):
    """Serves a rater by its first phase, or by its second while it distrusts that rater.

    With a private record of the latest rating this is tit-for-tat, and with a public one it is the
    discriminator of indirect reciprocity. It needs `clock = "interaction"`.
    """

    reads_rater = True
    phases: list[Behaviour] = Field(min_length=2, max_length=2)
    """How it serves those whom it trusts, and the others."""
    trust: str
    """The name of the trust model by which it judges the rater."""
    below: Probability = 0.5
    """The least trust that gets the first phase. So does a rater whom it has no way to judge."""

    def steer(self: Record, state: int, situation: Situation) -> int:
        return enter(self, state, int(situation.trust < self.below * (1 - TIE)))


def _elapsed(self: Record, situation: Situation) -> int:
    return situation.served if self.by_meetings else situation.tick - 1


def _passed(counts: Record, elapsed: int) -> int:
    passed = 0
    for index in range(len(counts)):
        passed += elapsed >= counts[index]
    return passed
