"""How large each group is, and what its members have done since the run began."""

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.population.world import ABSENT, BANNED
from trustsim.analysis.studies.tables.statistics import divided
from trustsim.sim.engine.state import State

MOST_POINTS = 300


def is_lie(meetings: Array) -> Array:
    """Whether each rater told others of another outcome than the one that it got."""
    return (meetings["told"] != meetings["outcome"]) & (meetings["silent"] == 0)


class GroupCounts:
    """Is shown each tick of a run. Its arrays have an entry for each group."""

    def __init__(self, state: State) -> None:
        self._groups = list(state.scenario.population.values())
        self._meetings, self._lies, self._silences, self._identities = np.zeros(
            (4, len(self._groups))
        )
        self._take_stock(state)
        self.shares = {0: self._shares}
        """Of those present, at evenly spaced ticks."""
        self._spacing = 1

    def note(self, state: State, meetings: Array) -> None:
        raters = meetings["rater_group"]
        self._meetings += self._count(raters)
        self._lies += self._count(raters[is_lie(meetings)])
        self._silences += self._count(raters[meetings["silent"] > 0])
        if not state.changes:
            return
        self._identities += self._count(state.nodes.groups[state.tenures()[1] == state.tick])
        self._take_stock(state)
        if state.tick % self._spacing == 0:
            self.shares[state.tick] = self._shares
        if len(self.shares) > MOST_POINTS:
            self.shares, self._spacing = dict(list(self.shares.items())[::2]), 2 * self._spacing

    @property
    def shares_have_moved(self) -> bool:
        return any((shares != self.shares[0]).any() for shares in self.shares.values())

    def columns(self) -> dict[str, Array]:
        """Counts are integers and shares are fractions. What nobody has done is left out."""
        events = {
            "Banned": self._banned,
            "Sybils": self._members * [group.sybils for group in self._groups],
            "New identities": self._identities.astype(int),
            "Lies": divided(self._lies, self._meetings),
            "Silent": divided(self._silences, self._meetings),
        }
        done = {name: values for name, values in events.items() if (values > 0).any()}
        return {"Members": self._members, "Share": self._shares} | done

    def _take_stock(self, state: State) -> None:
        groups, _, status = state.nodes
        self._members = self._count(groups[status != ABSENT])
        self._banned = self._count(groups[status == BANNED])
        self._shares = divided(self._members, self._members.sum())

    def _count(self, groups: Array) -> Array:
        return np.bincount(groups, minlength=len(self._groups))
