"""The last stage: rules edit the population, and the consequences of their edits are drawn."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.kernels import Function, kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.population.churn import Entrance
from trustsim.agents.population.world import (
    ACTIVE,
    NOWHERE,
    REGROUPED,
    RENEWED,
    REPLACED,
    REWIRED,
    Edits,
    Links,
    Places,
    World,
)
from trustsim.agents.randomness import GENERATOR, position
from trustsim.sim.engine.lists import Lists, listed, new_lists
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.state import State
from trustsim.sim.engine.workspace import Members, Workspace, members_of, sort_members

# What has happened to an edge in this tick. Each implies those before it.
STALE, FORGOTTEN, NEW_PAIR = 1, 2, 3
EVERYBODY = -1


class Affected(NamedTuple):
    """The edges that the tick's edits bear on."""

    edges: Lists
    kinds: Array
    """For each edge: 0, `STALE` if only its trust must be credited anew, `FORGOTTEN` if its partner
    has a fresh identity, or `NEW_PAIR` if either end is another principal."""


def new_affected(state: State) -> Affected:
    edges = len(state.edges.partners)
    return Affected(new_lists(1, edges), np.zeros(edges, np.uint8))


def rules(state: State, workspace: Workspace) -> Iterator[Stage]:
    """A stage for each of the scenario's rules."""
    setup, groups = state.setup, list(state.scenario.population)
    everybody = np.arange(len(state.nodes.groups), dtype=np.uint32)
    judged_by = {rule.trust for _, _, rule in state.scenario.all_rules if rule.reads_reputation}
    for name, evidence in state.evidence.items():
        if name in judged_by and not evidence.public:
            counting = state.nodes.groups, state.holds(name), evidence.ratings
            yield Stage(_count_ratings, workspace.meetings, *counting)
    for key, group, rule in state.scenario.all_rules:
        parameters = rule.records(setup.setting._replace(group=group or ""))
        start = 1
        if group and not isinstance(rule, Entrance):  # Its other rules wait for its first tick.
            start = state.scenario.population[group].enter
        yield Stage(
            rule.bind(_revising, "revise"),
            (workspace.sealed(rule, parameters), setup.key(key), np.zeros(1, GENERATOR), start),
            (groups.index(group) if group else EVERYBODY, workspace.members, everybody),
            state.world(rule, setup.key(f"{key} traits"))[1:],
            culprit=type(rule).__name__,
        )


@kernel
def _count_ratings(now: Now, meetings: Lists, groups: Array, holds: Array, ratings: Array) -> None:
    for meeting in listed(meetings, now):
        if holds[groups[meeting.rater]]:
            ratings[meeting.partner].ratings += 1
            ratings[meeting.partner].time = now.tick


@cache
def _revising(revise: Function) -> Function:
    def loop(now: Now, own: tuple, whom: tuple[int, Members, Array], world: tuple) -> None:
        (parameters, key, rng, start), (group, members, everybody) = own, whom
        if now.tick >= start:
            nodes = everybody if group == EVERYBODY else members_of(members, group, now)
            rng[0].position = position(key, 0, now.tick)
            revise(parameters[0], World(now.tick, *world), nodes, rng[0])

    return loop


def listing(state: State, workspace: Workspace, affected: Affected) -> Stage:
    """Lists the edges that the edits bear on, and keeps each group's list of members right."""
    population = state.population
    return Stage(
        _list_edges,
        population.places,
        population.links,
        population.edits,
        affected,
        workspace.members,
    )


@kernel
def _list_edges(
    now: Now, places: Places, links: Links, edits: Edits, affected: Affected, members: Members
) -> None:
    def add(edge: int, kind: int) -> None:
        if not affected.kinds[edge]:
            affected.edges.items[0, affected.edges.lengths[0, 0]] = edge
            affected.edges.lengths[0, 0] += 1
        affected.kinds[edge] = max(affected.kinds[edge], kind)

    regrouped = False
    for node in edits.nodes[: edits.length[0]]:
        what = edits.kinds[node]
        regrouped |= what & REGROUPED > 0
        edge = links.first_in[node] if what & (RENEWED | REGROUPED) else NOWHERE
        kind = NEW_PAIR if what & REPLACED else FORGOTTEN if what & RENEWED else STALE
        while edge != NOWHERE:
            add(edge, kind)
            edge = links.next_in[edge]
        if what & (REPLACED | REGROUPED | REWIRED):
            for edge in range(links.offsets[node], links.offsets[node + 1]):
                add(edge, NEW_PAIR if what & REPLACED or edits.rewired[edge] else STALE)
    if regrouped:
        sort_members(0, now.low, now.high, places.groups, members)


def noting_gaps(state: State) -> Stage:
    """Keeps `State.has_gaps` right. Without gaps, a rater's options need not be sifted."""
    own = state.population
    return Stage(
        _note_gaps, own.places.status, own.links, own.edits, own.has_vacated, state.has_gaps
    )


@kernel
def _note_gaps(
    now: Now, status: Array, links: Links, edits: Edits, has_vacated: Array, has_gaps: Array
) -> None:
    if not edits.length[0]:
        return
    for node in edits.nodes[: edits.length[0]]:
        if edits.kinds[node] & REWIRED:
            for edge in range(links.offsets[node], links.offsets[node + 1]):
                has_vacated[0] |= links.partners[edge] == node
    inactive = False
    for node in range(np.uint64(len(status))):
        inactive |= status[node] != ACTIVE
    has_gaps[0] = has_vacated[0] or inactive


def closing(state: State, affected: Affected) -> Stage:
    """Empties the lists, once every other stage has drawn its consequences."""
    return Stage(_clear, state.population.edits, affected)


@kernel
def _clear(now: Now, edits: Edits, affected: Affected) -> None:
    for node in edits.nodes[: edits.length[0]]:
        edits.kinds[node] = 0
    for edge in listed(affected.edges, now):
        affected.kinds[edge] = edits.rewired[edge] = 0
    edits.length[0] = affected.edges.lengths[0, 0] = 0
