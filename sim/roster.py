"""A run's Mesa agents, kept in step with its state: what they read of it, and how they edit it."""

from numbers import Integral
from typing import Any

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import Blame, InputError
from trustsim.agents.population import world
from trustsim.agents.population.world import ABSENT, BANNED
from trustsim.agents.principal import METHODS, Principal
from trustsim.agents.schema import unknown
from trustsim.sim.engine.engine import Engine
from trustsim.sim.engine.stages.choosing import can_meet
from trustsim.sim.graph_view import GraphView

EMPTY = -1


class Roster:
    """The `Run` that principals read. Their agents are made when they are first asked for."""

    def __init__(self, model: Any, engine: Engine) -> None:
        self.model, self.engine, self.state = model, engine, engine.state
        self.graph = GraphView(engine, self)
        self.principals: list[Any] = []
        """The agent in each place, or None, as of the last `update`."""
        self.others: dict[Any, None] = {}
        """The agents that are not principals."""
        self.overriding = np.zeros((len(METHODS), 0), bool)
        """For each method, whether each place's agent overrides it."""
        self.meeting = False
        """Whether a tick's meetings are under way. Edits then wait for their end."""
        self._holders = np.zeros(0, int)
        self._leaving: list[Principal] = []
        self._updating = False
        self._updated = -1

    def catch_up(self) -> None:
        """Show what rules have done in the graph and the agents, which a user may have kept."""
        self.graph.catch_up()
        if self.principals:
            self.update()

    def end_meetings(self) -> None:
        """Make the edits that had to wait."""
        self.meeting = False
        self.graph.apply_edits()
        self._vacate()
        self._updated = -1  # The tick's rules are still to come.

    def update(self) -> None:
        """Make and remove agents, to match who is present."""
        if self._updating or self._updated == (self.state.tick if self.state.changes else 0):
            return
        self._updating = True
        try:
            self._replace_agents()
        finally:
            self._updating = False
        self._updated = self.state.tick if self.state.changes else 0
        self._vacate()

    def admit(self, agent: Principal, index: int | None) -> int:
        """Give a new agent its place, which is by default the first that is empty."""
        if self._updating and index is not None and self.principals[index] is agent:
            return index
        self.graph.apply_edits()
        self.update()
        status = self.state.nodes.status
        if self.meeting or self._updating:
            raise InputError("A principal can join only between ticks, or in an agent's `step`.")
        index = int(np.argmax(status == ABSENT)) if index is None else index
        if not isinstance(index, Integral) or index not in range(len(status)):
            raise InputError(f"A place's index runs from 0 to {len(status) - 1}, not {index!r}.")
        if status[index] != ABSENT:
            raise InputError(
                "A new principal needs an empty place. Remove an agent first, or give the graph "
                "spare nodes, in a group with `enter` or `churn`."
            )
        self.engine.edit(world.join, index)
        self._seat(agent, index)
        self.graph.catch_up()
        return index

    def dismiss(self, agent: Principal) -> None:
        """Empty the place of an agent that has been removed."""
        self._leaving.append(agent)
        self._vacate()

    def _vacate(self) -> None:
        while self._leaving and not (self.meeting or self._updating):
            agent = self._leaving.pop()
            if self.seats(agent):  # Or else a rule has already replaced it.
                self.engine.edit(world.leave, agent.index)
                self._seat(None, agent.index)

    def _seat(self, agent: Principal | None, index: int) -> None:
        self.principals[index], self._holders[index] = agent, self._current_holders(index)
        self.overriding[:, index] = type(agent).overridden if agent else False
        if agent and type(agent).overrides("serve"):
            self.state.servers.add(type(agent).__name__)

    def _current_holders(self, index: Any = slice(None)) -> Any:
        """A number that changes when a place gets another principal, or its principal a group."""
        nodes, groups = self.state.nodes, len(self.state.scenario.population)
        arrived = self.state.population.places.arrived[index] if self.state.changes else 0
        holders = np.int64(groups) * arrived + nodes.groups[index]
        return np.where(nodes.status[index] == ABSENT, EMPTY, holders)

    def _replace_agents(self) -> None:
        holders, groups = self._current_holders(), list(self.state.scenario.population.values())
        if not self.principals:
            self.principals, self._holders = [None] * len(holders), np.full(len(holders), EMPTY)
            self.overriding = np.zeros((len(METHODS), len(holders)), bool)
        if not len(changed := np.flatnonzero(holders != self._holders)):
            return
        classes: list[Any] = [group.agent or Principal for group in groups]
        made = []
        for index, holder in zip(changed.tolist(), holders[changed].tolist(), strict=True):
            if earlier := self.principals[index]:
                earlier.remove()
            self.principals[index] = None
            if holder != EMPTY:
                self.principals[index] = classes[holder % len(groups)].unready(self, index)
                made.append((index, groups[holder % len(groups)].parameters))
        overridden = np.array([each.overridden for each in classes]).T
        present = holders[changed] != EMPTY
        self.overriding[:, changed] = overridden[:, holders[changed] % len(groups)] & present
        self._holders = holders
        # All exist before any starts, so that each can look at its neighbours.
        with Blame("An agent's __init__"):
            for index, parameters in made:
                (agent := self.principals[index]).__init__(self.model, index, **parameters)
                if not hasattr(agent, "model"):
                    name = type(agent).__name__
                    raise InputError(f"{name}.__init__ must call `super().__init__(model, index)`.")

    def place_of(self, agent: Principal) -> int:
        if not self.seats(agent):
            raise InputError(f"The principal at {agent.label!r} has left.")
        return agent.index

    def seats(self, agent: Principal) -> bool:
        """Whether the agent still holds its place."""
        return self.principals[agent.index] is agent

    def label_of(self, index: int) -> Any:
        return self.state.setup.network.labels.item(index)

    def group_of(self, index: int) -> str:
        return self.state.layout.groups[self.state.nodes.groups[index]]

    def is_banned(self, index: int) -> bool:
        return bool(self.state.nodes.status[index] == BANNED)

    def state_of(self, index: int) -> int | None:
        self.engine.settle()
        return self.state.chains.history.item(index, 0) if self.state.chains.ticking else None

    def truth_of(self, index: int) -> float | None:
        self.engine.settle()
        state = self.state
        moved = not state.changes or state.population.started[index] < state.tick
        profile = state.nodes.profiles.item(index)
        return state.chains.truth(index, profile, moved) if state.chains.ticking else None

    def neighbours_of(self, index: int) -> list[Principal]:
        self.graph.apply_edits()
        self.update()
        offsets, partners = self.state.edges
        own = partners[offsets[index] : offsets[index + 1]]
        open_ = own[can_meet(index, own, self.state.nodes.status)] if self.state.changes else own
        return [self.principals[partner] for partner in open_.tolist()]

    def prediction(self, model: str, rater: int, partner: int) -> Array:
        return self.engine.prediction(self._known(model), self.state.edge(rater, partner))

    def trust_of(self, model: str, rater: int, partner: int) -> float:
        trust, edge = self.engine.trust(self._known(model)), self.state.edge(rater, partner)
        return trust.item(partner if self.state.evidence[model].public else edge)

    def reputation_of(self, model: str, index: int) -> float:
        return self.engine.reputation(self._known(model)).item(index)

    def _known(self, model: str) -> str:
        if model not in self.state.evidence:
            raise unknown("trust model", model, self.state.evidence)
        self.graph.apply_edits()
        return model


def roster_of(model: Any) -> Roster:
    """A `TrustNetwork`'s roster. It is no public attribute, so that subclasses may use the name."""
    return model._roster
