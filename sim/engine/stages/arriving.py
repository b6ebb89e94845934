"""Newcomers, and those who change their group, draw their parameters and start their chains."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.population.world import ABSENT, REGROUPED, REPLACED, Edits, Links, Places
from trustsim.agents.randomness import pick, position, thresholds, uniform_at
from trustsim.sim.engine.chains import first_state
from trustsim.sim.engine.lists import listed
from trustsim.sim.engine.program import Now, Outdated, Stage
from trustsim.sim.engine.stages.changing import NEW_PAIR, Affected
from trustsim.sim.engine.state import State


class Stock(NamedTuple):
    """The profiles that each group's newcomers can draw."""

    starts: Array
    """Where each group's profiles start, and the last group's end."""
    odds: Array
    """The `thresholds` of those profiles that members share."""
    spare: Array
    """For each group, its first unused profile if each member has its own, or else −1."""


def drawing(state: State, outdating: Callable[[Now], None]) -> Iterator[Stage]:
    population, groups = state.population, state.setup.drawn_groups
    odds = [
        thresholds(group.behaviour.variants.probabilities)
        if group.behaviour.variants
        else np.ones(len(drawn.chains.initial))
        for group, drawn in zip(state.scenario.population.values(), groups, strict=True)
    ]
    stock = Stock(np.cumsum([0, *map(len, odds)]), np.concatenate(odds), population.spare)
    shared = population.places, population.edits, stock

    def restock(now: Now) -> None:
        outdating(now)
        state.restock()
        raise Outdated

    if (population.spare >= 0).any():
        yield Stage(_runs_short, *shared, np.zeros(len(groups), int), then=restock)
    yield Stage(
        _draw, *shared, state.setup.key("newcomers"), state.nodes.profiles, population.started
    )


def starting(state: State, affected: Affected) -> Stage:
    population, chains = state.population, state.chains
    own = chains.tables, chains.history, chains.served, state.setup.key("newcomers' states")
    if chains.ticking:
        return Stage(_start_nodes, population.edits, state.nodes.profiles, own)
    return Stage(
        _start_pairs, population.edits, population.links, affected, state.nodes.profiles, own
    )


def _draws_anew(places: Places, edits: Edits, node: int) -> bool:
    return edits.kinds[node] & (REPLACED | REGROUPED) > 0 and (
        places.status[node] != ABSENT or edits.kinds[node] & REGROUPED > 0
    )


@kernel
def _runs_short(now: Now, places: Places, edits: Edits, stock: Stock, needed: Array) -> bool:
    for group in range(len(needed)):
        needed[group] = stock.spare[group]
    for node in edits.nodes[: edits.length[0]]:
        group = places.groups[node]
        if _draws_anew(places, edits, node) and stock.spare[group] >= 0:
            needed[group] += 1
            if needed[group] > stock.starts[group + 1]:
                return True
    return False


@kernel
def _draw(
    now: Now,
    places: Places,
    edits: Edits,
    stock: Stock,
    key: np.uint64,
    profiles: Array,
    started: Array,
) -> None:
    for node in edits.nodes[: edits.length[0]]:
        if not _draws_anew(places, edits, node):
            continue
        group, started[node] = places.groups[node], now.tick
        if stock.spare[group] >= 0:
            profiles[node] = stock.spare[group]
            stock.spare[group] += 1
        else:
            first, number = stock.starts[group], uniform_at(position(key, node, now.tick))
            profiles[node] = first + pick(stock.odds[first : stock.starts[group + 1]], number)


def _start(chains: tuple, unit: int, profile: int, tick: int) -> None:
    tables, history, served, key = chains
    history[unit, 0] = first_state(tables[profile], key, unit, tick)
    if len(served):
        served[unit] = 0


@kernel
def _start_nodes(now: Now, edits: Edits, profiles: Array, chains: tuple) -> None:
    for node in edits.nodes[: edits.length[0]]:
        if edits.kinds[node] & (REPLACED | REGROUPED):
            _start(chains, node, profiles[node], now.tick)


@kernel
def _start_pairs(
    now: Now, edits: Edits, links: Links, affected: Affected, profiles: Array, chains: tuple
) -> None:
    for edge in listed(affected.edges, now):
        partner = links.partners[edge]
        if affected.kinds[edge] == NEW_PAIR or edits.kinds[partner] & REGROUPED:
            _start(chains, edge, profiles[partner], now.tick)
