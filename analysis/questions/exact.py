"""The exact answer to a question about a reputation, where there is one."""

from collections import defaultdict

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.metrics.metric import TIE
from trustsim.analysis.questions.quantities import Reputation
from trustsim.analysis.studies.running.jobs import setup_of
from trustsim.analysis.theory.assumptions import NoResult, check_world
from trustsim.analysis.theory.column.falls import Falls, ban_rule, rating_chances, unless_rough
from trustsim.analysis.theory.meetings.edge_counts import count_edges
from trustsim.sim.scenario import Scenario


def exact_answer(
    scenario: Scenario,
    quantity: object,
    replicates: int,
    above: float | None,
    below: float | None,
    stays: bool,
    since: int,
) -> tuple[Floats, Floats]:
    """The probability at each tick from ``since`` and its error, on those replicates' graphs, or
    `NoResult`."""
    if type(quantity) is not Reputation or (above is None) == (below is None):
        raise NoResult("there is an exact result only for a reputation, with one bound")
    check_world(scenario)
    # To stay above a bound is never to fall to it. Rising is falling, with the outcomes swapped.
    rising, bound = (below is None) != stays, above or below or 0.0
    bound = (1 - bound if rising else bound) * (1 + 2 * TIE * stays)
    if bound > 1 or (stays and bound == 0):
        raise NoResult("there is no exact result for staying clear of a trust of 0 or 1")
    rule = ban_rule(scenario, quantity.model, bound, since)
    groups = [i for i, name in enumerate(scenario.population) if quantity.group in (None, name)]
    shares: dict[int, dict[float, float]] = defaultdict(lambda: defaultdict(float))
    for replicate in range(replicates):
        counts = [count_edges(scenario, setup_of(scenario, replicate), with_inflows=True)]
        rated = {group: rating_chances(scenario, quantity.model, counts, group) for group in groups}
        everybody = sum(members.total() for members in rated.values())
        for group, members in rated.items():
            for chance, count in members.items():
                shares[group][chance] += count / everybody / replicates
    found = np.zeros((scenario.ticks, 2))
    for group, by_chance in shares.items():
        falls = Falls(scenario, group, rule, rising)
        for chance, share in by_chance.items():
            found += share * falls.by_ticks(chance)
    fallen, errors = found[since - 1 :].T
    values = unless_rough(np.clip(1 - fallen if stays else fallen, 0, 1), errors)
    return values, np.where(np.isnan(values), np.nan, errors)
