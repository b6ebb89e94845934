"""The trust models and metrics that a replay is asked for."""

import tomllib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from trustsim.agents.errors import InputError, about
from trustsim.agents.metrics.metric import Metric, TurnMetric
from trustsim.agents.population.identities import Ban
from trustsim.agents.schema import unknown
from trustsim.agents.trust.context import ContextModel
from trustsim.agents.trust.learner import NEEDS, Learner, can_learn
from trustsim.agents.trust.model import TrustModel
from trustsim.analysis.replay.history import Per
from trustsim.analysis.replay.log import Log

Models = Mapping[str, Any] | Iterable[TrustModel | str] | str

BASE_RATE = "base_rate"
DEFAULT_MODELS = ("beta", "decayed_beta", "adaptive_beta", "hmm_learned", "contextual")
RESERVED = (BASE_RATE, "rater", "ratee", "ratings", "outcome", "time", "last_seen", "")
"""Names of the columns that stand beside the models' own."""


def trust_models(models: Models, per: Per) -> dict[str, TrustModel]:
    """Models by name, from a mapping, or from models, kinds and text such as ``NAME={…}``."""
    if per not in ("ratee", "rater"):
        raise InputError(f"--per is ratee or rater, not {per!r}")
    listed: Any = [models] if isinstance(models, (str, TrustModel)) or can_learn(models) else models
    chosen: dict[str, TrustModel] = {}
    for name, value in listed.items() if isinstance(listed, Mapping) else map(_named, listed):
        with about(f"model {name!r}"):
            if name in chosen or name in RESERVED or not isinstance(name, str):
                raise InputError('give it another name, as in slow={kind="decayed_beta"}')
            table = {"kind": name} | value if isinstance(value, dict) else value
            table = Learner(of=table) if can_learn(table) else table
            if not isinstance(table, (str, Mapping, TrustModel)):
                raise _no_model(table)
            chosen[name] = _suited(TrustModel.parse(table), per)
    if not chosen:
        raise InputError("name at least one trust model")
    for name in chosen.keys() & {f"{name}_{end}" for name in chosen for end in ("low", "high")}:
        raise InputError(f"model {name!r}: that names an end of another's interval. Rename it")
    return chosen


def columns_named(models: Mapping[str, TrustModel]) -> list[str]:
    """The further columns that these models ask for."""
    reading = (model for model in models.values() if isinstance(model, ContextModel))
    return [name for model in reading for name in model.columns or ()]


def with_columns(models: Mapping[str, TrustModel], read: Collection[str]) -> dict[str, TrustModel]:
    """The models, of which those that name no further columns now have all that were read."""
    for name in set(columns_named(models)).difference(read):
        raise InputError(f"the column {name!r} was not read: give it to read_log as `context`")
    return {
        name: model.model_copy(update={"columns": sorted(read)})
        if read and isinstance(model, ContextModel) and model.columns is None
        else model
        for name, model in models.items()
    }


def with_features(models: Mapping[str, TrustModel], log: Log) -> dict[str, TrustModel]:
    """The models, of which learners that name no features are shown those that the log has."""
    roles = {"rater": log.rater, "partner": log.ratee, "time": log.time}
    known = [name for name, values in roles.items() if values is not None]
    return {
        name: model.model_copy(update={"features": [*known, *(model.columns or ())] or ["time"]})
        if isinstance(model, Learner) and model.features is None
        else model
        for name, model in models.items()
    }


def require_readers(models: Mapping[str, TrustModel], read: Collection[str]) -> None:
    """Refuse a further column that would have no effect."""
    for name in set(read).difference(columns_named(models)):
        raise InputError(f"no model reads the column {name!r}. Add `contextual`, or leave it out")


def ban_rule(ban: Any, models: Mapping[str, TrustModel], per: Per) -> Ban:
    """The rule, from a table or from text such as ``trust="beta", below=0.5``."""
    try:
        if isinstance(ban, str):
            ban = tomllib.loads(f"ban = {{{ban.strip('{} ')}}}")["ban"]
    except tomllib.TOMLDecodeError:
        example = """'trust="beta", below=0.5'"""
        raise InputError(f"cannot read the ban {ban!r}. Write {example}") from None
    with about("ban"):
        rule = Ban.parse(ban)
        if rule.trust not in models:
            raise unknown("trust model", rule.trust, models)
    if per == "rater":
        raise InputError("a ban goes by a ratee's one record, so it needs --per ratee")
    return rule


def log_metrics(metrics: Iterable[Metric | str] | str) -> list[Metric]:
    """Metrics that need no more than a prediction and an outcome."""
    chosen = [Metric.parse(each) for each in ([metrics] if isinstance(metrics, str) else metrics)]
    for metric in chosen:
        if metric.needs_truth or isinstance(metric, TurnMetric):
            raise InputError(
                f"the metric {metric.kind!r} needs the truth, which a log does not hold. "
                "Use log_loss or brier, or one of your own with `needs_truth = False`."
            )
        if not metric.reads_trust:
            raise InputError(
                f"the metric {metric.kind!r} scores what happened, which no model changes in a "
                "log. Use log_loss or brier."
            )
    if not chosen or chosen[0].better is None:
        raise InputError("the first metric ranks the models: start with log_loss or brier")
    if len({metric.kind for metric in chosen}) < len(chosen):
        raise InputError("name each metric once")
    return chosen


def _named(entry: TrustModel | str) -> tuple[str, Any]:
    if isinstance(entry, TrustModel):
        return entry.kind, entry
    if can_learn(entry):
        return type(entry).__name__, entry
    if not isinstance(entry, str):
        raise _no_model(entry)
    name, equals, table = (part.strip() for part in entry.partition("="))
    try:
        return name, tomllib.loads(f"model = {table}")["model"] if equals else name
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"cannot read the model {entry!r}. Write a kind, or a name and a TOML table in "
            """shell quotes, as in 'slow={kind="decayed_beta", decay=0.99}'."""
        ) from None


def _no_model(value: object) -> InputError:
    return InputError(
        f"a model is a kind's name or an instance of its class, or else {NEEDS}, not {value!r:.60}"
    )


def _suited(model: TrustModel, per: Per) -> TrustModel:
    """The model as replay runs it: if it can pool and was not told otherwise, it does."""
    given = model.model_fields_set
    if model.witnesses:
        raise InputError("a log has no network, and so no witnesses")
    chosen = "evidence" in given and type(model).model_fields["evidence"].default == "private"
    if chosen and (model.evidence == "public") != (per == "ratee"):
        raise InputError("leave `evidence` out, and choose with --per ratee or --per rater")
    if "pooled" in model.settings().keys() - given:
        return model.model_copy(update={"pooled": True})
    return model
