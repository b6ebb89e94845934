"""Behaviours steer their hidden states, and the states move."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from trustsim.agents.behaviours.behaviour import Situation
from trustsim.agents.compiler.kernels import Function, kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.population.world import NOWHERE
from trustsim.agents.randomness import bits_at, pick, position
from trustsim.sim.engine.chains import as_move
from trustsim.sim.engine.evidence import Evidence
from trustsim.sim.engine.lists import look_up
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.state import Edges, Nodes, State
from trustsim.sim.engine.workspace import Members, Workspace, members_of


def stages(state: State, workspace: Workspace) -> Iterator[Stage]:
    chains, setup = state.chains, state.setup
    for index, group in enumerate(state.scenario.population.values()):
        behaviour, drawn = group.behaviour, setup.drawn_groups[index]
        if not behaviour.overrides("steer"):
            continue
        records = behaviour.stacked_records(drawn.drawn, setup.setting)
        parameters = workspace.sealed(behaviour, records)
        model = getattr(behaviour, "trust", None)
        reputation = state.evidence[model].reputation if model else np.zeros(0)
        in_raters = np.zeros(len(state.edges.partners) * behaviour.reads_rater)
        if model and behaviour.reads_rater:
            yield _trust_in_raters(state, state.evidence[model], index, in_raters)
        yield Stage(
            behaviour.bind(_steering, "steer", ticking=chains.ticking),
            (index, parameters, drawn.first, drawn.chains.initial.shape[-1]),
            (state.nodes, state.edges, workspace.members),
            (chains.history, chains.served, reputation, in_raters),
            culprit=type(behaviour).__name__,
        )
    if chains.ticking:  # A pair's chain moves when they meet.
        own = chains.tables, state.nodes.profiles, chains.history
        yield Stage(_move, *own, setup.key("move"), workspace.bits)


def _trust_in_raters(state: State, evidence: Evidence, group: int, in_raters: Array) -> Stage:
    """For each edge to a member of the group, notes that member's trust in the edge's rater."""
    raters, partners = state.setup.network.raters, state.edges.partners
    if evidence.public:
        return Stage(look_up, raters, evidence.trust, in_raters)
    size = np.int64(len(state.nodes.groups))
    reverse = np.searchsorted((size * raters + partners)[:-1], size * partners + raters)
    graph = state.edges, raters, state.nodes.groups
    return Stage(_read_reverse_edges, group, graph, reverse, evidence.trust, in_raters)


@kernel
def _read_reverse_edges(
    now: Now, group: int, graph: tuple, reverse: Array, trust: Array, in_raters: Array
) -> None:
    """``reverse`` has a guess at each edge's way back, which may have moved or may not exist."""
    (offsets, partners), raters, groups = graph
    for edge in range(len(raters)):
        rater, partner, back = raters[edge], partners[edge], reverse[edge]
        if groups[partner] != group:
            continue
        if raters[back] != partner or partners[back] != rater:
            back = NOWHERE
            for other in range(offsets[partner], offsets[partner + 1]):
                if partners[other] == rater:
                    back = reverse[edge] = other
        in_raters[edge] = np.nan if back == NOWHERE else trust[back]


@cache
def _steering(steer: Function, ticking: bool) -> Function:
    def loop(now: Now, own: tuple, graph: tuple[Nodes, Edges, Members], chains: tuple) -> None:
        group, parameters, first_profile, states = own
        nodes, edges, members = graph
        history, served, reputation, in_raters = chains

        def steer_unit(unit: int, node: int) -> None:
            situation = Situation(
                now.tick,
                served[unit] if len(served) else 0,
                reputation[node] if len(reputation) else np.nan,
                in_raters[unit] if len(in_raters) else np.nan,
            )
            profile = np.int64(nodes.profiles[node]) - first_profile
            state = steer(parameters[profile], np.int64(history[unit, 0]), situation)
            if not 0 <= state < states or state % 1:
                raise IndexError("steer returned a state that the chain does not have")
            history[unit, 0] = state

        if ticking:
            for node in members_of(members, group, now):
                steer_unit(node, node)
        else:
            for edge in range(edges.offsets[now.low], edges.offsets[now.high]):
                if nodes.groups[edges.partners[edge]] == group:
                    steer_unit(edge, edges.partners[edge])

    return loop


@kernel
def _move(
    now: Now, tables: Array, profiles: Array, history: Array, key: np.uint64, room: Array
) -> None:
    low, count, bits = np.uint64(now.low), np.uint64(now.high - now.low), room[now.lane]
    for index in range(count):
        bits[index] = bits_at(position(key, low + index, now.tick))
    for index in range(count):
        table, row = tables[profiles[low + index]], history[low + index]
        before = row[0]
        after = row[0] = pick(table.transition[before], bits[index])
        row[np.uint32(now.column)] = as_move(before, after, len(table.initial))
