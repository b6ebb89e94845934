"""Whether a scenario's groups and rules, each sound by itself, suit the rest of it."""

from collections.abc import Mapping
from typing import NamedTuple

from trustsim.agents.choices.choice import InformedChoice
from trustsim.agents.errors import InputError, about
from trustsim.agents.plugin import Setting
from trustsim.agents.population.churn import Entrance
from trustsim.agents.population.evolution import Evolution
from trustsim.agents.population.identities import Whitewash
from trustsim.agents.population.rewiring import Rewire
from trustsim.agents.population.rule import PopulationRule
from trustsim.agents.reporting.reporting import Reporting
from trustsim.agents.schema import unknown
from trustsim.agents.trust.model import TrustModel
from trustsim.sim.scenario.group import Group


class Surroundings(NamedTuple):
    """The parts of a scenario that a group or a rule must suit."""

    population: Mapping[str, Group]
    trust: Mapping[str, TrustModel]
    setting: Setting
    ticks: int
    clock: str
    may_ban: bool


def check_population(population: Mapping[str, Group]) -> None:
    for name in population.keys() & {"all", "all (common)"}:
        raise InputError(f"the results use {name!r} for everybody, so give that group another name")
    rest = [name for name, group in population.items() if not group.sized_by]
    if len(rest) > 1:
        raise InputError(f"only one group may leave out its share, but {rest} all do")
    shares = [group.share for group in population.values()]
    total = sum(filter(None, shares))
    if total > 1 + 1e-9 or (None not in shares and total < 1 - 1e-9):
        raise InputError(
            f"the shares sum to {total:.10g}, not 1. One group may leave its share out, "
            "and then takes the rest."
        )


def check_group(name: str, around: Surroundings) -> None:
    group, setting = around.population[name], around.setting._replace(group=name)
    models = [(f"{key}.trust", model) for key, model in group.drivers().items()]
    for key, model in models + [("trust", model) for model in group.trust or ()]:
        with about(f"population.{name}.{key}"):
            _require_model(model, around)
    with about(f"population.{name}.behaviour"):
        _check_behaviour(group, around)
    with about(f"population.{name}.partner"), group.partner.blamed():
        group.partner.constants(setting)
        if isinstance(group.partner, InformedChoice):
            _check_choice(group, group.partner, around.trust[group.partner.trust])
    if report := group.report:
        with about(f"population.{name}.report"), report.blamed():
            report.constants(setting)
            _check_report(report, around)


def check_rule(key: str, owner: str | None, rule: PopulationRule, around: Surroundings) -> None:
    """``owner`` is the group whose rule it is, if any."""
    rule.constants(around.setting._replace(group=owner or ""))
    if rule.trust is not None:
        _require_model(rule.trust, around)
    if isinstance(rule, Entrance) and rule.tick > around.ticks:
        raise InputError(f"the run ends at tick {around.ticks}, before the group would appear")
    if isinstance(rule, Evolution):
        if key != "evolution":
            raise InputError("give this rule as the scenario's `evolution`")
        if rule.mutation and any(group.enter > 1 for group in around.population.values()):
            raise InputError("`mutation` would bring in a group before the tick of its `enter`")
    if isinstance(rule, Whitewash) and rule.banned and not around.may_ban:
        raise InputError("`banned` needs a [ban]")
    if isinstance(rule, Rewire):
        for group in [around.population[owner]] if owner else around.population.values():
            _require_holding(group, rule.trust)
    if rule.trust and rule.reads_reputation:
        _require_reputations(rule.trust, around)


def _check_behaviour(group: Group, around: Surroundings) -> None:
    outcomes = group.behaviour.sample.emission.shape[-1]
    if outcomes != around.setting.outcomes:
        raise InputError(
            f"it has {outcomes} outcomes, and the first group's has {around.setting.outcomes}. "
            "All must have the same."
        )
    if not group.behaviour.reads_rater:
        return
    if around.clock == "tick":
        raise InputError('it serves each rater in its own way, which needs `clock = "interaction"`')
    if not (model := group.drivers().get("behaviour")):
        raise InputError("to judge its raters, it needs a parameter `trust` that names a model")
    _require_holding(group, model)


def _check_choice(group: Group, choice: InformedChoice, model: TrustModel) -> None:
    _require_holding(group, choice.trust)
    if choice.reads_counts or choice.ranking:
        model.require_counts("this choice")
    if choice.ranking and (choice.reads_counts or model.evidence == "public"):
        raise InputError("a ranking is made from private counts, and gives no counts")


def _check_report(report: Reporting, around: Surroundings) -> None:
    public = [name for name, model in around.trust.items() if model.evidence == "public"]
    if public and report.overrides("distort"):
        raise InputError(
            f"{report.kind!r} changes whole opinions, and the public record {public[0]!r} takes "
            "single ratings. For a record of opinions, give the model `witnesses` with "
            '`among = "raters"`.'
        )
    if report.judges_by:
        _require_reputations(report.judges_by, around)


def _require_model(model: str, around: Surroundings) -> None:
    if model not in around.trust:
        raise unknown("trust model", model, around.trust)


def _require_holding(group: Group, model: str) -> None:
    if not group.holds(model):
        raise InputError(f"the group does not hold {model!r}")


def _require_reputations(model: str, around: Surroundings) -> None:
    held = any(group.holds(model) for group in around.population.values())
    if not held and around.trust[model].evidence == "private":
        raise InputError(f"no group holds {model!r}, so nobody has a reputation by it")
