"""Call the methods that users' agents override, as stages of a tick."""

from collections.abc import Iterator
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import Blame, InputError
from trustsim.agents.population.world import ACTIVE
from trustsim.agents.principal import METHODS, Principal
from trustsim.sim.engine.lists import listed
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.workspace import Workspace
from trustsim.sim.roster import Roster


class AgentHooks:
    """The engine's `Hooks`, for the agents on a roster."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.state = roster, roster.engine.state

    def stages(self, method: str, workspace: Workspace) -> Iterator[Stage]:
        if method == "meetings":
            yield Stage(None, then=self._end_meetings)
        elif method == "step":
            yield from self.roster.engine.as_between_ticks(self._step, workspace)
        elif method in METHODS:
            yield Stage(None, then=partial(self._in_meetings, method, workspace))

    def _in_meetings(self, method: str, workspace: Workspace, now: Now) -> None:
        self.roster.update()
        self.roster.meeting = True
        if (overriding := self.roster.overriding[METHODS.index(method)]).any():
            getattr(self, f"_{method}")(overriding, workspace, now)

    def _end_meetings(self, now: Now) -> None:
        self.state.tick, self.state.chains.latest = now.tick, 0
        self.roster.end_meetings()

    def _choose_partner(self, overriding: Array, workspace: Workspace, now: Now) -> None:
        state, agents = self.state, self.roster.principals
        edges, raters = listed(workspace.chosen, now), listed(workspace.meetings, now)["rater"]
        asked = overriding[raters]
        offers = dict(zip(raters[asked].tolist(), edges[asked].tolist(), strict=True))
        answers = []
        for index in np.flatnonzero(overriding & (state.nodes.status == ACTIVE)).tolist():
            edge = offers.get(index)
            if edge is None and not self.roster.neighbours_of(index):
                continue
            offer = None if edge is None else agents[state.edges.partners.item(edge)]
            if (partner := _call(agents[index], "choose_partner", offer)) is not None:
                answers.append(edge if partner is offer else self._edge_to(partner, index))
        edges = np.sort(np.concatenate([edges[~asked], np.array(answers, edges.dtype)]))
        raters = state.setup.network.raters[edges]
        order = state.nodes.groups[raters].argsort(kind="stable")
        workspace.chosen.lengths[now.lane, 0] = len(edges)
        listed(workspace.chosen, now)[:] = edges[order]
        listed(workspace.meetings, now)["rater"] = raters[order]

    def _edge_to(self, partner: Any, rater: int) -> int:
        if not isinstance(partner, Principal):
            raise InputError(f"choose_partner must return a neighbour or None, not {partner!r}.")
        if self.roster.is_banned(self.roster.place_of(partner)):
            raise InputError(f"choose_partner returned {partner.label!r}, who is banned.")
        return self.state.edge(rater, partner.index)

    def _serve(self, overriding: Array, workspace: Workspace, now: Now) -> None:
        meetings = listed(workspace.meetings, now)
        outcomes = meetings["outcome"]
        for index, rater, partner in self._pairs(meetings, overriding[meetings["partner"]]):
            outcomes[index] = self._outcome(partner, "serve", rater, outcomes.item(index))
        meetings["told"] = outcomes

    def _report(self, overriding: Array, workspace: Workspace, now: Now) -> None:
        meetings = listed(workspace.meetings, now)
        told, copies = meetings["told"], meetings["copies"]
        for index, rater, partner in self._pairs(meetings, overriding[meetings["rater"]]):
            said = self._outcome(
                rater, "report", partner, told.item(index) if copies[index] else None
            )
            told[index] = said or 0
            sybils = self.state.scenario.population[self.roster.group_of(rater.index)].sybils
            copies[index] = 0 if said is None else 1 + sybils

    def _step(self) -> None:
        roster = self.roster
        roster.catch_up()
        stepping = np.flatnonzero(roster.overriding[METHODS.index("step")])
        for agent in [*(roster.principals[index] for index in stepping), *roster.others]:
            # An agent that another has just removed takes no step.
            if roster.seats(agent) if isinstance(agent, Principal) else agent in roster.others:
                _call(agent, "step")
        roster.graph.apply_edits()

    def _pairs(self, meetings: Array, concerned: Array) -> Iterator[tuple[int, Any, Any]]:
        """The place, rater and partner of each meeting that is concerned."""
        agents, places = self.roster.principals, np.flatnonzero(concerned)
        ends = (meetings[end][places].tolist() for end in ("rater", "partner"))
        for place, rater, partner in zip(places.tolist(), *ends, strict=True):
            yield place, agents[rater], agents[partner]

    def _outcome(self, agent: Principal, method: str, *arguments: Any) -> Any:
        outcome, best = _call(agent, method, *arguments), self.state.scenario.outcomes - 1
        valid = isinstance(outcome, (Integral, np.bool_)) and 0 <= int(outcome) <= best
        if not valid and not (outcome is None and method == "report"):
            raise InputError(
                f"{type(agent).__name__}.{method} must return an outcome from 0 to {best}, "
                f"not {outcome!r}."
            )
        return outcome


def _call(agent: Any, method: str, *arguments: Any) -> Any:
    try:
        return getattr(agent, method)(*arguments)
    except Exception:
        with Blame(f"{type(agent).__name__}.{method}"):
            raise
