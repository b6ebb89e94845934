"""Replaying a log, from the file to the results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.agents.metrics.metric import Metric
from trustsim.agents.population.identities import Ban
from trustsim.agents.trust.contextual import Contextual
from trustsim.analysis.replay import requested, tables
from trustsim.analysis.replay.banning import ban_table
from trustsim.analysis.replay.cohorts import Lifetimes
from trustsim.analysis.replay.design import Design, sample
from trustsim.analysis.replay.history import History, Per
from trustsim.analysis.replay.information import information_table
from trustsim.analysis.replay.log import Log, read_log
from trustsim.analysis.replay.log.ratings import listed_values
from trustsim.analysis.replay.requested import DEFAULT_MODELS, Models
from trustsim.analysis.replay.results import Replay, claimed
from trustsim.analysis.replay.scoring import Scoring
from trustsim.analysis.replay.tracker import Tracker
from trustsim.analysis.replay.tracker_start import Ending
from trustsim.analysis.studies.storage.record import FORMAT, REPLAY


def replay(
    log: str | Path | Sequence[str | Path] | pd.DataFrame | Log,
    models: Models = DEFAULT_MODELS,
    *,
    per: Per = "ratee",
    score_from: float = 0.0,
    metrics: Iterable[Metric | str] = ("log_loss", "brier"),
    predictions: bool = False,
    ban: Ban | Mapping[str, Any] | str | None = None,
    out: Path | str | None = None,
    overwrite: bool = False,
    progress: Callable[[float, float], None] | None = None,
    **reading: Any,
) -> Replay:
    """Predict each row of a log from the earlier ones, and rank trust models beside the base rate.

    ``per`` says whether there is one record for each ratee, or one for each rater and ratee. The
    share ``score_from`` of the rows is learned from but not scored. ``ban`` has the keys of a
    scenario's. ``progress`` is told the rows done and their total. Other keywords, such as
    ``rating``, ``good`` and ``context``, go to `read_log`.

    >>> result = replay(pd.DataFrame({"success": [1, 1, 0]}), ["beta"], predictions=True)
    >>> result.predictions["beta"].round(2).tolist(), result.trust["beta"].tolist()
    ([0.5, 0.67, 0.75], [0.6])
    """
    if not 0 <= score_from < 1:
        raise InputError(
            f"--score-from is a share from 0 to below 1, such as 0.5, not {score_from}"
        )
    if isinstance(log, Log) and reading:
        raise InputError(f"this log is read already: give {min(reading)!r} to read_log")
    chosen, measures = requested.trust_models(models, per), requested.log_metrics(metrics)
    rule = None if ban is None else requested.ban_rule(ban, chosen, per)
    if named := requested.columns_named(chosen):
        given = map(str, listed_values(reading.get("context") or ()))
        reading["context"] = list(dict.fromkeys([*given, *named]))
    with nullcontext() if out is None else claimed(out, overwrite) as folder:
        log = log if isinstance(log, Log) else read_log(log, **reading)
        history, chosen = History.of(log, per), requested.with_columns(chosen, log.context)
        chosen = requested.with_features(chosen, log)
        requested.require_readers(chosen, log.context)
        scoring = Scoring(history, chosen, measures, score_from)
        kept = scoring.run(predictions, progress)
        floored = {name: int(card.scores[:, -1].sum()) for name, card in scoring.cards.items()}
        studied = next((each for each in chosen.values() if isinstance(each, Contextual)), None)
        ending = Ending.of(history, per)
        result = Replay(
            **tables.score_tables(scoring, measures),
            trust=tables.trust_table(scoring),
            calibration=tables.calibration_table(scoring),
            series=tables.series_table(scoring),
            predictions=tables.predictions_table(history, kept) if predictions else None,
            information=studied and information_table(history, studied, measures, score_from),
            bans=rule and ban_table(history, chosen[rule.trust], rule),
            record={
                "format": FORMAT,
                "fingerprint": REPLAY,
                "log": log.name,
                "read_as": log.format,
                "left_out": dict(log.left_out),
                "read": dict(log.columns),
                "rule": log.rule,
                "outcomes": log.outcomes,
                "rows": len(log),
                "mean_outcome": float(log.outcome.mean() / (log.outcomes - 1)),
                "ratees": 1 if log.ratee_labels is None else len(log.ratee_labels),
                "per": per,
                "score_from": score_from,
                "scored": len(scoring.ratings.scored),
                "models": {name: model.table() for name, model in chosen.items()},
                "context": list(history.columns),
                "ban": rule and rule.table(),
                "log_loss_floored": {name: count for name, count in floored.items() if count},
                "versions": {name: version(name) for name in ("trustsim", "numba", "numpy")},
            },
            make_design=partial(Design.of, sample(history), scoring.ratings, Lifetimes.of(history)),
            trackers={
                name: partial(Tracker.after, scoring.cards[name].ledger, ending) for name in chosen
            },
            inputs=log.files,
        )
        del scoring, history
        if folder:
            result.publish(folder)
    return result
