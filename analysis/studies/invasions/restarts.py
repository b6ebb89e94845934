"""When replacing every principal is as good as a new run, so that invasions can share an engine.

Newcomers know nothing, are unknown, and draw their parameters and states anew. What could still
tell one invasion from the next is the clock, and whatever belongs to no principal. Anything that
is not known to be harmless rules sharing out, which costs only time.
"""

import math

from trustsim.agents.behaviours.behaviour import Behaviour
from trustsim.agents.behaviours.phases import Exploit, OnOff, Reciprocal, Scheduled
from trustsim.agents.compiler.origins import package
from trustsim.agents.population.churn import Churn
from trustsim.agents.population.evolution import Evolution
from trustsim.agents.population.identities import Ban, Whitewash
from trustsim.agents.population.rule import PopulationRule
from trustsim.sim.scenario import Scenario

NEVER = 0
LONGEST_WAIT = 1000
"""Waiting for more ticks than this takes longer than making a new engine."""


def restart_period(scenario: Scenario) -> int:
    """Multiples of so many ticks are like tick 0. It is `NEVER` if no later tick is."""
    if (
        scenario.uses_mesa
        or scenario.network.random
        or any(model.pools() or model.witnesses for model in scenario.trust.values())
        or any(choice.ranking for choice in scenario.informed_choices)
    ):
        return NEVER
    periods = [_of_behaviour(group.behaviour) for group in scenario.population.values()]
    period = math.lcm(*periods, *(_of_rule(rule) for _, _, rule in scenario.all_rules))
    return period if period <= LONGEST_WAIT else NEVER


def _of_behaviour(behaviour: Behaviour) -> int:
    if not behaviour.overrides("steer") or type(behaviour) in (Exploit, Reciprocal):
        return 1
    if type(behaviour) in (OnOff, Scheduled) and behaviour.settings()["count"] == "meetings":
        return 1
    if type(behaviour) is OnOff and not any(path[0] == "lengths" for path in behaviour.draws):
        return sum(behaviour.lengths)
    return NEVER


def _of_rule(rule: PopulationRule) -> int:
    if type(rule) is Evolution and package(type(rule.rule)) == "trustsim":
        return rule.every
    if type(rule) is Whitewash:
        return rule.every or 1
    return 1 if type(rule) in (Ban, Churn) else NEVER
