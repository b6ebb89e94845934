"""How a study's means compare with theory, and why some have none."""

import pandas as pd

from trustsim.analysis.output.labels import words
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.tables.raters import (
    NO_MODEL,
    POOLED,
    THE_RATERS,
)


def agreement(view: View) -> pd.DataFrame:
    """For each model and metric, how often the exact expectation lies within the interval.

    A row for `all` repeats the cells that it pools, so it counts only where it has no parts.
    """
    rows = view.results.attributed(view.results.summary)
    for column in ("rater_group", "group"):
        pooled = rows[column].isin(POOLED)
        rows = rows[~pooled | pooled.groupby(rows["metric"]).transform("all")]
    rows = rows.dropna(subset=["theory", "ci_low"])
    slack = rows["theory_error"] + 1e-12
    inside = rows["theory"].between(rows["ci_low"] - slack, rows["ci_high"] + slack)
    rows = rows.assign(gap=(rows["mean"] - rows["theory"]).abs(), inside=inside)
    models = rows["model"].replace(NO_MODEL, THE_RATERS)
    models = models.mask(rows["metric"].isin(view.results.record["of_groups"]), "(the groups)")
    groups = rows.groupby([models, rows["metric"].map(words)], sort=False)
    columns = {
        "cells": groups.size(),
        "within the interval": groups["inside"].sum(),
        "largest difference": groups["gap"].max(),
    }
    return pd.DataFrame(columns).reset_index()


def missing_theory(view: View) -> pd.DataFrame:
    """Each reason once, with all the models and all the groups or metrics that it concerns."""
    # A reason comes after what it is about, as in "partners in 'bad': they take fresh identities".
    gaps = [
        (reason.rpartition(": ")[2], model, reason.rpartition(": ")[0])
        for model, reasons in view.results.record["theory_gaps"].items()
        for reason in reasons
    ]
    rows = pd.DataFrame(gaps, columns=["why theory is missing", "models", "where"])
    table = rows.groupby("why theory is missing", sort=False, as_index=False).agg(
        lambda names: ", ".join(filter(None, names.unique()))
    )
    return table if rows["where"].any() else table.drop(columns="where")
