"""The means that a view shows, ranked and tested among themselves."""

import pandas as pd

from trustsim.analysis.output.tables.cells import ShownMean
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.tables.rivals import Rivals
from trustsim.analysis.studies.tables.strategies import strategy_names


def standings(view: View) -> pd.DataFrame:
    """The summary's rows, each with its `estimate` as shown, and its name as a `rival`.

    Those that have rivals also get the columns of `Rivals.standings`. Only the rows shown compete.
    """
    rows = view.required(view.results.summary, unscored=True)
    rows = pd.concat(_ranked(view, own) for _, own in rows.groupby("metric")).sort_index()
    # A value that is smaller than its own error has no digit worth showing.
    rows["theory"] = rows["theory"].mask(rows["theory"].abs() < rows["theory_error"], 0.0)
    tested = rows["tested"].eq(True)
    best = tested & (rows["rank"] == 1)
    tied = tested & rows["tied_with_best"].eq(True) & ~best
    figures = (rows[column] for column in ("mean", "ci_low", "ci_high"))
    shown = map(ShownMean, *figures, best, tied, _unseen(view, rows))
    return rows.assign(estimate=list(shown), tied_with=rows["tied_with"].where(tested, ""))


def _ranked(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """One metric's rows."""
    results, metric = view.results, rows["metric"].iloc[0]
    names = rows["who"]
    if among := view.rival_keys(metric):
        names = strategy_names(
            pd.DataFrame({key: view.points.column(rows, key) for key in among}), among
        )
    runs = results.replicates
    runs = results.attributed(runs[(runs["metric"] == metric) & runs["group"].isin(rows["group"])])
    within = ["metric", *(key for key in view.keys if key not in among)]
    rivals = Rivals(rows[rows["alike"]], runs, within, results.record["better"])
    return rows.assign(rival=names).join(rivals.standings(names))


def _unseen(view: View, rows: pd.DataFrame) -> pd.Series:
    """Whether a mean is as good as its metric allows. A metric with no bounds may be a loss."""
    record, perfect = view.results.record, {}
    for metric, better in record["better"].items():
        least, greatest = record["bounds"].get(metric, (None, None))
        perfect[metric] = {"lower": least or 0, "higher": greatest, None: None}[better]
    return (rows["mean"] == rows["metric"].map(perfect)) & (rows["theory"] != rows["mean"])
