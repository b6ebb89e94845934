"""The chance that a principal's trust has fallen below a bound by each tick of a scenario.

That is the chance of a ban, wherever a principal has just one rater, and so one rating at a time.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.errors import InputError
from trustsim.agents.trust.beta import Beta, DecayedBeta
from trustsim.analysis.theory.assumptions import NoResult, check_model, check_partners
from trustsim.analysis.theory.bans.chance import ROUGH, WORK, ban_chance
from trustsim.analysis.theory.bans.rule import BanRule
from trustsim.analysis.theory.budget import Budget
from trustsim.analysis.theory.meetings.bands import (
    Bins,
    Meetings,
    most_ratings,
    spread_over_ticks,
    spread_work,
)
from trustsim.analysis.theory.meetings.edge_counts import (
    UNKNOWN,
    EdgeCounts,
    pooled_edges,
    pooled_inflows,
)
from trustsim.sim.scenario import Scenario

NEAR_THE_BOUND = "many histories end on the bound or very near it"


def ban_rule(scenario: Scenario, name: str, below: float, after: int) -> BanRule:
    """The rule that bans by the scenario's trust model of that name."""
    model = scenario.trust[name]
    check_model(scenario, model)
    if type(model) not in (Beta, DecayedBeta) or scenario.outcomes != 2:
        raise NoResult(
            "the chance of a ban is known only for plain or decayed beta on two outcomes"
        )
    keys = {key: value for key, value in model.table().items() if key in BanRule.model_fields}
    return BanRule.parse({"decay": 1} | keys | {"below": below, "after": after})


def rating_chances(
    scenario: Scenario, name: str, edge_counts: Sequence[EdgeCounts], group: int
) -> Counter[float]:
    """How many of a group's members have each chance of being rated in a tick, if they have a
    rater, or `NoResult` unless each has at most one."""
    groups, members = list(scenario.population.values()), Counter[float]()
    for rows, count in pooled_inflows(edge_counts, group):
        rater, chance = groups[rows["rater_group"][0]], float(rows["chance"][0])
        if rows["edges"].sum() > 1 or not rater.holds(name):
            raise NoResult("some have several raters, or one who does not hold the trust model")
        if chance == UNKNOWN:
            raise NoResult("their raters do not choose at random")
        if scenario.trust[name].evidence == "public" and (rater.report or rater.sybils):
            raise NoResult("their raters do not report each outcome once, truthfully")
        members[chance] += count
    return members


class Falls:
    """For one group of a scenario. With ``rising``, trust is to go above 1 − ``rule.below``."""

    def __init__(self, scenario: Scenario, group: int, rule: BanRule, rising: bool = False) -> None:
        self.ticks, members = scenario.ticks, list(scenario.population.values())[group]
        check_partners(Beta(), members, [], blind=True)
        if not (variants := members.behaviour.variants):
            raise NoResult("there is no exact result for a uniform parameter")
        chains = variants.chains
        if rising:
            prior, head_start = (counts[::-1].tolist() for counts in rule.pseudo_counts())
            rule = rule.model_copy(update={"prior": prior, "head_start": head_start})
            chains = chains._replace(emission=chains.emission[..., ::-1])
        self.rule, self.budget = rule, Budget.of(scenario)
        self.moving = scenario.clock == "tick" and chains.initial.shape[-1] > 1
        self.budget.spend(10 * WORK * len(variants.probabilities))
        try:
            each = [
                ban_chance(Chain(*parts), rule, self.ticks, mean=False, effort=1)[:2]
                for parts in zip(*chains, strict=True)
            ]
        except InputError:
            raise NoResult("the chance of a ban is out of reach for so many ticks") from None
        self.by_ratings = np.tensordot(variants.probabilities, each, 1).T
        """(ratings, 2): the chance, and its error."""

    def by_ticks(self, chance: float) -> Floats:
        """(ticks, 2): the same by the end of each tick, given the chance of a rating in each."""
        if chance == 1:
            return self.by_ratings[1:]
        if self.moving:
            raise NoResult("their chain also moves in ticks in which they are not rated")
        if not chance or self.rule.after > 1 or self.rule.starts_below():
            raise NoResult("they can be judged in a tick in which they are not rated")
        # The ratings by the end of a tick are those before a meeting in the next.
        meetings, ticks = Meetings.on_one_edge(chance), self.ticks + 1
        self.budget.spend(spread_work(meetings, ticks, ticks, 2))
        bins = Bins(np.arange(1, ticks + 1), np.zeros(most_ratings(meetings, ticks) + 1, int))
        return spread_over_ticks(self.by_ratings.copy(), meetings, bins).by_tick[0, 1:] / chance


def banned_members(scenario: Scenario, edge_counts: Sequence[EdgeCounts], group: int) -> Floats:
    """(ticks, 2): how many of a group are expected to be banned after each tick, and the error."""
    ban = scenario.ban
    assert ban is not None
    members = rating_chances(scenario, ban.trust, edge_counts, group)
    edges = pooled_edges(edge_counts)
    if not members:
        return np.zeros((scenario.ticks, 2))
    if any(each.whitewash for each in scenario.population.values()):
        raise NoResult("some principals take fresh identities")
    if np.isin(edges["rater_group"][edges["group"] == group], edges["group"]).any():
        raise NoResult("their raters are rated too, and so can be banned")
    if set(members) != {1}:
        raise NoResult("a ban changes how often their raters choose the others")
    rule = ban_rule(scenario, ban.trust, ban.below, ban.after)
    return members[1] * Falls(scenario, group, rule).by_ticks(1)


def unless_rough(values: Floats, errors: Floats) -> Floats:
    return np.where(errors <= ROUGH * values + 1e-12, values, np.nan)
