"""A scenario: everything that defines a simulation, checked before anything runs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from trustsim.agents.choices.choice import InformedChoice
from trustsim.agents.errors import InputError, about
from trustsim.agents.metrics.metric import GroupMetric, Metric, TurnMetric
from trustsim.agents.metrics.predictions import DecisionLoss, SquaredError
from trustsim.agents.plugin import Plugin, Setting
from trustsim.agents.population.evolution import Evolution
from trustsim.agents.population.identities import Ban
from trustsim.agents.population.payoffs import Payoffs
from trustsim.agents.population.rule import PopulationRule
from trustsim.agents.schema import Table, unknown
from trustsim.agents.trust.model import TrustModel
from trustsim.sim import limits
from trustsim.sim.network_source import NetworkSource
from trustsim.sim.scenario.adaptive import Precision, Replicates, Tuning, flat_keys
from trustsim.sim.scenario.checks import Surroundings, check_group, check_population, check_rule
from trustsim.sim.scenario.group import Group
from trustsim.sim.scenario.keys import flattened, with_values
from trustsim.sim.scenario.scenario_text import as_html

SERIES_ROWS = 100_000


class Scenario(Table):
    """A population on a network, the trust models to compare, and what to measure."""

    format: Literal[1] = 1
    """The version of the scenario format."""
    description: str = ""
    """What the scenario shows."""
    seed: int | None = Field(None, ge=0, lt=2**63)
    """Fixes every random draw. With none given, one is drawn and recorded."""
    ticks: int = Field(1000, ge=1, le=limits.TICKS)
    """The length of a run."""
    burn_in: int = Field(0, ge=0)
    """The first ticks, left out of the summary."""
    resolution: int | None = Field(None, ge=1, le=limits.TICKS)
    """The ticks in each row of the series. By default it suits the run."""
    replicates: Replicates = 8
    """The number of independent runs, or `{ until, most }` to run as many as are needed."""
    clock: Literal["tick", "interaction"] = "tick"
    """Whether a chain moves in every tick, or each pair's copy moves when they meet."""
    metrics: list[Metric] = Field([SquaredError(), DecisionLoss()], min_length=1)
    """What to measure."""
    split: list[Literal["age", "trust"]] = Field(default_factory=list)
    """Further tables: the metrics by a partner's "age", and calibration by predicted "trust"."""
    theory: bool | Literal["always"] = True
    """Whether to compute exact expectations. "always" lifts their work budget."""
    network: NetworkSource
    """A networkx generator, a file or a graph."""
    population: dict[str, Group] = Field(min_length=1, max_length=limits.GROUPS)
    """The groups, by name."""
    trust: dict[str, TrustModel] = Field(min_length=1)
    """The trust models, by their names in the results."""
    ban: Ban | None = None
    """When a principal is banned."""
    payoff: Payoffs | None = None
    """What each outcome is worth to the rater and to the partner."""
    evolution: Evolution | None = None
    """How principals copy the groups that earn more."""
    rules: list[PopulationRule] = Field(default_factory=list)
    """Further rules that change the population, which apply after all others."""
    model: type | None = None
    """A subclass of the Mesa model, or its name."""
    sweep: dict[str, Any] = Field(default_factory=dict)
    """Values for any of these keys. Every combination is run."""
    cases: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Named sets of keys that change together, crossed with the sweep."""
    tune: dict[str, Any] = Field(default_factory=dict)
    """A range for each trust model's parameter that a study is to tune, at every point."""

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with some dotted keys, such as ``"trust.fading.decay"``, set anew.

        A key that is set is no longer swept or tuned. One that a sweep or a case would undo is
        refused.
        """
        return self.parse(with_values(self, values))

    def _repr_html_(self) -> str:
        return as_html(self.table())

    @property
    def replicate_count(self) -> int:
        """The number of replicates, or the most that there may be."""
        return self.replicates.most if isinstance(self.replicates, Precision) else self.replicates

    @cached_property
    def tuning(self) -> Tuning:
        return Tuning.of(self.tune, self.trust)

    @cached_property
    def outcomes(self) -> int:
        """How many different outcomes there are."""
        return next(iter(self.population.values())).behaviour.sample.emission.shape[-1]

    @cached_property
    def setting(self) -> Setting:
        """What plug-ins are told before any chains are drawn."""
        with about("payoff"):
            payoffs = self.payoff.by_outcome(self.outcomes) if self.payoff else None
        return Setting(self.outcomes, groups=tuple(self.population), payoffs=payoffs)

    @cached_property
    def all_rules(self) -> list[tuple[str, str | None, PopulationRule]]:
        """The rules that change the population, in order: each one's key, group and rule."""
        own = {"ban": self.ban, "evolution": self.evolution}
        rules: list[Any] = [(key, None, rule) for key, rule in own.items() if rule]
        for name, group in self.population.items():
            rules += [(f"population.{name}.{k}", name, r) for k, r in group.all_rules().items()]
        return rules + [(f"rules.{index}", None, rule) for index, rule in enumerate(self.rules)]

    @cached_property
    def drivers(self) -> list[str]:
        """The trust models that shape the interactions. The others only watch."""
        groups = self.population.values()
        named = {name for group in groups for name in group.drivers().values()}
        named |= {rule.trust for _, _, rule in self.all_rules if rule.trust}
        return [name for name in self.trust if name in named or self.uses_mesa]

    @cached_property
    def informed_choices(self) -> list[InformedChoice]:
        """The groups' partner choices that read trust."""
        choices = [group.partner for group in self.population.values()]
        return [choice for choice in choices if isinstance(choice, InformedChoice)]

    @cached_property
    def reads_weights(self) -> bool:
        """Whether any group chooses by the edges' weights."""
        return any(group.partner.reads_weights() for group in self.population.values())

    @cached_property
    def reputed(self) -> set[str]:
        """The trust models whose reputations a rule, a behaviour or a report reads."""
        drivers = [item for group in self.population.values() for item in group.drivers().items()]
        by_rules = {rule.trust for _, _, rule in self.all_rules if rule.reads_reputation}
        by_groups = {model for key, model in drivers if key in ("behaviour", "report")}
        return {model for model in by_rules | by_groups if model}

    @cached_property
    def uses_mesa(self) -> bool:
        """Whether it names a user's agent or model, whose code may read and change anything."""
        return bool(self.model or any(group.agent for group in self.population.values()))

    @cached_property
    def coupled(self) -> bool:
        """Whether raters affect each other or are counted, and so go through each tick together."""
        return self.coupled_world or any(model.shares_state() for model in self.trust.values())

    @cached_property
    def coupled_world(self) -> bool:
        """Whether they do so even without the trust models that only watch."""
        return (
            bool(self.all_rules or self.reputed)
            or any(isinstance(metric, GroupMetric) for metric in self.metrics)
            or any(self.trust[name].shares_state() for name in self.drivers)
            or any(choice.ranking for choice in self.informed_choices)
            or any(
                group.agent or (self.clock == "tick" and group.behaviour.watches())
                for group in self.population.values()
            )
        )

    @cached_property
    def compiled(self) -> bool:
        """Whether no user's ordinary Python runs in a tick."""
        return not self.uses_mesa and _compiled(self)

    def table(self) -> dict[str, Any]:
        return super().table() | ({"model": self.model.__name__} if self.model else {})

    @field_validator("model", mode="before")
    @classmethod
    def _find_model(cls, value: Any) -> Any:
        if value is None:
            return None
        from trustsim.agents.principal import MODELS  # Mesa is slow to import.

        if isinstance(value, type) and hasattr(value, "tallies"):
            return value
        if str(value) not in MODELS:
            raise unknown("subclass of TrustNetwork", value, MODELS)
        return MODELS[value]

    @field_validator("population", "trust", "cases")
    @classmethod
    def _check_names(cls, named: dict[str, Any]) -> dict[str, Any]:
        if any(not name.strip() or not name.isprintable() for name in named):
            raise InputError("a name must not be blank, nor hold line breaks or tabs")
        return named

    @field_validator("tune")
    @classmethod
    def _flatten_tune(cls, tune: dict[str, Any]) -> dict[str, Any]:
        return flat_keys(tune)

    @field_validator("metrics")
    @classmethod
    def _check_metrics(cls, metrics: list[Metric]) -> list[Metric]:
        kinds = [metric.kind for metric in metrics]
        for kind in kinds:
            if kinds.count(kind) > 1:
                raise InputError(f"{kind!r} is listed twice")
        return metrics

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.burn_in >= self.ticks:
            raise InputError(f"burn_in: {self.burn_in} leaves none of the {self.ticks} ticks")
        if self.resolution:
            with about("resolution"):
                limits.require("rows of a series", self.ticks / self.resolution, SERIES_ROWS)
        with about("population"):
            check_population(self.population)
        setting, groups = self.setting, self.population.values()
        may_ban = bool(self.ban or self.rules or any(group.rules for group in groups))
        around = Surroundings(self.population, self.trust, setting, self.ticks, self.clock, may_ban)
        for name in self.population:
            check_group(name, around)
        for key, owner, rule in self.all_rules:
            with about(key), rule.blamed():
                check_rule(key, owner, rule, around)
        for metric in self.metrics:
            with about(f"metrics.{metric.kind}"), metric.blamed():
                metric.constants(setting)
        if "age" in self.split and all(
            isinstance(m, TurnMetric | GroupMetric) for m in self.metrics
        ):
            raise InputError('split: "age" needs a metric of one meeting, such as "squared_error"')
        behaviours = [group.behaviour for group in groups]
        if not any(behaviour.overrides("steer") for behaviour in behaviours):
            setting = setting._replace(chains=behaviours[0].sample)
        for name, model in self.trust.items():
            with about(f"trust.{name}"), model.blamed():
                model.check(setting)
        if self.tune:
            self._check_tuning()
        return self

    def _check_tuning(self) -> None:
        setters = {"the sweep": dict(flattened(self.sweep))}
        setters |= {f"the case {n!r}": case for n, case in self.cases.items() if "tune" not in case}
        for parameter in self.tuning.parameters:
            for setter in (name for name, keys in setters.items() if parameter.key in keys):
                raise InputError(f"tune.{parameter.key}: {setter} sets this key too. Keep one.")


def _compiled(value: Any) -> bool:
    if isinstance(value, Table):
        return (not isinstance(value, Plugin) or value.compiled) and _compiled(value.settings())
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return all(map(_compiled, parts))
