"""A study's results as the one table that a paper would print."""

import pandas as pd

from trustsim.analysis.output.labels import listed, words
from trustsim.analysis.output.tables.key import key_to_marks
from trustsim.analysis.output.views.raters import raters_note
from trustsim.analysis.output.views.standings import standings
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.tables.raters import (
    COMMON,
    listed_guides,
)


def paper_table(view: View) -> pd.DataFrame:
    """Models by metrics, with theory; or for a sweep, points by models for the first metric.

    The best is bold, and those that cannot be told from it are marked.
    """
    rows = standings(view)
    if view.keys:
        return _by_point(view, rows[rows["metric"] == view.metrics[0]])
    present = [who for who in view.contenders if who in set(rows["who"])]
    columns = [pd.Series(present, present, name=view.heading), *circumstances(rows, rows["who"])]
    for metric in view.metrics:
        own = rows[rows["metric"] == metric].set_index("who")
        columns.append(own["estimate"].rename(words(metric)))
        if own["theory"].notna().any():
            columns.append(own["theory"])
    return pd.concat(columns, axis=1).reset_index(drop=True)


def table_caption(view: View, table: pd.DataFrame) -> str:
    """What a `paper_table` holds, and the meaning of the marks that it has."""
    metrics = listed(map(words, view.metrics[:1] if view.keys else view.metrics), 10)
    notes = key_to_marks([table]), raters_note(view.rows(view.results.summary))
    return " ".join(filter(None, [f"Mean {metrics}.", *notes]))


def circumstances(rows: pd.DataFrame, lines: pd.Series) -> list[pd.Series]:
    """Columns that say who guided and who rated, in a table that puts the rows in these lines.

    Each is left out if it has nothing to say.
    """
    columns = []
    if rows["guide"].ne("").any():
        guides = rows["guide"].groupby(lines, sort=False).agg(listed_guides)
        columns.append(guides.rename("guided by"))
    if raters_note(rows):
        raters = rows["rater_group"].where(rows["alike"], "each model's own")
        raters = raters.replace(COMMON, "holders of all models")
        named = raters.groupby(lines, sort=False).agg(lambda own: ", ".join(own.unique()))
        columns.append(named.rename("raters"))
    return columns


def _by_point(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    values = rows[view.keys].drop_duplicates(ignore_index=True)
    columns = [view.points.column(values, key) for key in view.keys]
    point = rows.groupby(view.keys, sort=False, dropna=False).ngroup()
    names, metric = view.contenders, view.metrics[0]
    if view.by == "model" and metric in view.of_world:
        names, rows = [words(metric)], rows.assign(who=words(metric))
    elif view.by != "model" and rows["guide"][rows["guide"] != ""].nunique() > 1:
        # Those in one line differ in their guides, so each guide gets its contender's name.
        unclear = (rows["guide"] != "") & (rows["guide"] != rows["who"])
        rows = rows.assign(guide=rows["guide"].mask(unclear, rows["who"] + ": " + rows["guide"]))
    wide = rows.assign(point=point).pivot(index="point", columns="who", values="estimate")
    means = [wide[who] for who in names if who in wide]
    return pd.concat([*columns, *circumstances(rows, point), *means], axis=1)
