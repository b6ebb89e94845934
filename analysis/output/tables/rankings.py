"""Who did best: short tables for the terminal, a notebook and the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from trustsim.analysis.output.labels import listed
from trustsim.analysis.output.tables.paper import circumstances
from trustsim.analysis.output.views.comparisons import Comparison, with_settings

MOST_ROWS = 50
"""Over the first four tables of predictions and the world, and again over those of groups."""
NOTHING = (
    "No prediction was made after the burn-in, so there is nothing to rank. Nobody met: they may "
    "all have declined, left or been banned."
)


def rankings(comparisons: Sequence[Comparison]) -> dict[str, pd.DataFrame]:
    """A short table for each, by its title. The larger the sweep, the more it sums up."""
    tables, alike = {}, Counter(each.view.of_groups for each in comparisons)
    for each in comparisons:
        table = _table(each, MOST_ROWS // min(alike[each.view.of_groups], 4))
        tables[each.title] = table.loc[:, (table.notna() & table.astype(object).ne("")).any()]
    return tables


def _table(comparison: Comparison, most: int) -> pd.DataFrame:
    if not comparison.view.keys or len(comparison.rows) <= most:
        return _ranking(comparison, comparison.rows, comparison.keys)
    rows = comparison.at_best
    if len(rows) <= most or not comparison.world:
        return _ranking(comparison, rows, comparison.world).head(most)
    if comparison.better and rows["rival"].nunique() > 1 and rows["point"].nunique() <= most:
        return _winners(comparison)
    overview = _overview(comparison)
    return overview.head(most) if comparison.among else overview


def _ranking(comparison: Comparison, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """At each point, everybody from the best down."""
    view, first = comparison.view, ~rows["point"].duplicated()
    unnamed = view.by != "model" and len(view.all_models) > 1
    # A metric of the world has no model but its guide, which has a column of its own.
    only_guide = comparison.metric in view.of_world and comparison.noun == "model"
    columns = [
        *(view.points.column(rows, key).where(first, "") for key in keys),
        rows["rank"].astype("Int64").astype(object).where(rows["rank"].notna(), None),
        *([] if only_guide else [rows["rival"].rename(comparison.noun)]),
        rows["model"].where(unnamed & ~rows["metric"].isin(view.of_world)).rename("its model"),
        *circumstances(rows, rows.index.to_series()),
        rows["setting"].rename("at its best"),
        rows["estimate"].rename("simulated"),
        rows["theory"],
    ]
    # Rivals that were scored unequally often may have been choosy, or have stopped meeting.
    counts = rows.groupby("point")["count"]
    if not view.of_groups and (counts.min() < 0.99 * counts.max()).any():
        columns.append(rows["count"].map(lambda count: int(count) if count % 1 == 0 else count))
    return pd.concat([*columns, rows["tied_with"].rename("cannot be told from")], axis=1)


def _winners(comparison: Comparison) -> pd.DataFrame:
    """At each point the best, those that cannot be told from it, and the rest."""
    rows = comparison.at_best.assign(name=with_settings)
    best = rows.drop_duplicates("point").set_index("point")
    others = rows[rows["point"].duplicated()]
    tied = others["tied_with_best"].eq(True)
    columns = [
        *(comparison.view.points.column(best, key) for key in comparison.world),
        best["name"].rename(f"best {comparison.noun}" if comparison.among else "best"),
        best["estimate"].map(lambda mean: replace(mean, best=False)).rename("simulated"),
        best["theory"],
        others[tied].groupby("point")["name"].agg(listed).rename("tied"),
        others[~tied].groupby("point")["name"].agg(listed).rename("then"),
    ]
    return pd.concat([*columns, *circumstances(rows, rows["point"])], axis=1)


def _overview(comparison: Comparison) -> pd.DataFrame:
    """Each rival's means over all points."""
    rows = comparison.at_best
    own = rows.groupby("rival", sort=False)
    names = own["rival"].first().rename(comparison.noun)
    table = pd.concat([names, *circumstances(rows, rows["rival"])], axis=1)
    if rows["rank"].notna().any():
        firsts = own["rank"].agg(lambda ranks: (ranks == 1).sum())
        table["ranks first at"] = firsts.map("{:,.0f} of ".format) + own.size().map("{:,}".format)
    for heading, how in {"average": "mean", "least": "min", "greatest": "max"}.items():
        table[f"{heading} at best settings" if comparison.settings else heading] = own["mean"].agg(
            how
        )
    return table.loc[own["loss"].mean().sort_values(kind="stable").index]
