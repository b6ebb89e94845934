"""A scenario's partners as long-run theory sees them."""

import numpy as np

from trustsim.agents.errors import InputError
from trustsim.agents.trust.beta import Beta
from trustsim.analysis.theory.assumptions import NoResult, check_partners, check_world
from trustsim.analysis.theory.column.variants import mixture
from trustsim.analysis.theory.decay.best import Partners
from trustsim.analysis.theory.markov import long_run_states
from trustsim.analysis.theory.meetings.edge_counts import (
    UNKNOWN,
    EdgeCounts,
    count_edges,
    meetings_of,
    pooled_edges,
)
from trustsim.sim.scenario import Scenario
from trustsim.sim.setup import Setup

ENOUGH_EDGES = 1_000_000
HORIZON = 1000
"""A uniform stability is averaged as finely as a run of this many ticks would need."""


def partners_of(scenario: Scenario, degree: float | None = None) -> list[Partners]:
    """Each chain in the population, with its share of the interactions at each chance of meeting.

    The chances come from the replicates' graphs and the clock, unless a ``degree`` is given.
    """
    try:
        check_world(scenario)
    except NoResult as reason:
        raise InputError(f"No best decay is known: {reason}.") from None
    if scenario.tune:  # Who meets whom is all that counts here.
        scenario = scenario.with_values({"tune": {}})
    edge_counts: list[EdgeCounts] = []
    counted = 0
    while len(edge_counts) < scenario.replicate_count and counted < ENOUGH_EDGES:
        setup = Setup(scenario, scenario.seed or 0, len(edge_counts))
        edge_counts.append(count_edges(scenario, setup))
        counted += setup.network.edges
    edges, partners = pooled_edges(edge_counts), []
    if UNKNOWN in edges["chance"]:
        raise InputError(
            "The best decay assumes that raters choose their partners at random. "
            "Sweep the decay with `trustsim run` instead."
        )
    for index, (name, group) in enumerate(scenario.population.items()):
        chances, counts = meetings_of(edges[edges["group"] == index], len(scenario.population))
        if not len(chances):
            continue
        shares = chances * counts.sum(0) / (edges["chance"] @ edges["edges"])
        if degree is not None or scenario.clock == "interaction":
            chances, shares = Partners.chance_at(degree), shares.sum(keepdims=True)
        try:
            check_partners(Beta(), group, [], blind=True)
            drawn = mixture(group.behaviour, Beta(), HORIZON)
            long_run_states(drawn.chains)
        except (NoResult, InputError) as reason:
            raise InputError(f"population.{name}: no best decay is known: {reason}") from None
        for chain, weight in zip(drawn.each(), drawn.weights, strict=True):
            partners.append(Partners(chain, chances, np.asarray(weight * shares)))
    if not partners:
        raise InputError("Nobody meets anybody in this scenario.")
    return partners
