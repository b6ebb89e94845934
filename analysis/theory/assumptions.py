"""What a scenario, its groups and its trust models must be like to have exact results."""

from trustsim.agents.choices.choice import Everyone, Random
from trustsim.agents.schema import Table
from trustsim.agents.trust.beta import Beta, DecayedBeta, LinearBeta, WindowBeta
from trustsim.agents.trust.filter import HMMFilter
from trustsim.agents.trust.likelihood import MAP, ML
from trustsim.agents.trust.model import TrustModel
from trustsim.sim.scenario import Scenario
from trustsim.sim.scenario.group import Group

KNOWN_MODELS = (Beta, DecayedBeta, WindowBeta, LinearBeta, ML, MAP, HMMFilter)

# Theory allows for these keys, or checks them below. Any other that is set switches it off, so that
# a new feature never gets a number that was worked out without it.
SCENARIO_KEYS = {
    *("format", "description", "seed", "ticks", "burn_in", "resolution", "replicates", "clock"),
    *("metrics", "payoff", "split", "theory", "network", "population", "trust", "sweep", "cases"),
    "tune",
}
GROUP_KEYS = {
    *("behaviour", "share", "count", "nodes", "where", "hubs", "trust"),
    *("partner", "report", "sybils", "whitewash"),
}
BAN_KEYS = {"trust", "below", "after"}
CHOICE_KEYS = {"weighted"}
MODEL_KEYS = {"evidence", "prior", "decay", "head_start", "window", "grid"}


class NoResult(Exception):
    """Says why some cells are empty."""


def check_world(scenario: Scenario, allowed: frozenset[str] = frozenset()) -> None:
    """Raise `NoResult` if the scenario sets a key that neither theory nor the caller allows for."""
    _check_keys(scenario, SCENARIO_KEYS | allowed, "the scenario")
    if scenario.ban:
        _check_keys(scenario.ban, BAN_KEYS, "the ban")
    for name, group in scenario.population.items():
        _check_keys(group, GROUP_KEYS, f"the group {name!r}")
        if type(group.partner) in (Random, Everyone):
            _check_keys(group.partner, CHOICE_KEYS, f"the choice of {name!r}")


def check_model(scenario: Scenario, model: TrustModel) -> None:
    """Raise `NoResult` if nothing is known of this model, wherever it is."""
    if not scenario.theory:
        raise NoResult("the scenario has theory = false")
    if type(model) not in KNOWN_MODELS:
        raise NoResult(f"there is no exact result for the trust model {model.kind!r}")
    _check_keys(model, MODEL_KEYS, "the trust model")


def _check_keys(table: Table, known: set[str], owner: str) -> None:
    for key, field in type(table).model_fields.items():
        if key not in known and getattr(table, key) != field.get_default(call_default_factory=True):
            raise NoResult(f"there is no exact result when {owner} sets `{key}`")


def check_partners(model: TrustModel, group: Group, raters: list[Group], blind: bool) -> None:
    """Likewise for one group of partners, given who rates them and whether all choose blindly."""
    if group.behaviour.overrides("steer"):
        raise NoResult("their behaviour is not a Markov chain")
    if group.whitewash:
        raise NoResult("they take fresh identities")
    if model.evidence == "public":
        if group.behaviour.sample.initial.shape[-1] > 1:
            raise NoResult("with public evidence, exact results assume a fixed behaviour")
        if not blind or any(rater.report or rater.sybils for rater in raters):
            raise NoResult(
                "with public evidence, exact results assume that all raters choose at random and "
                "report each outcome once, truthfully"
            )
