"""Who did best: short tables for the terminal, a notebook and the report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trustsim.analysis.output.labels import listed, words
from trustsim.analysis.output.tables.paper import circumstances, heading
from trustsim.analysis.output.views.standings import standings
from trustsim.analysis.output.views.view import View, views
from trustsim.analysis.studies.results import ResultTables
from trustsim.analysis.studies.tables.comparisons import SIGNS

MOST_ROWS = 50
"""Over all metrics."""
NOTHING = (
    "No prediction was made after the burn-in, so there is nothing to rank. Nobody met: they may "
    "all have declined, left or been banned."
)


def rankings(view: View) -> dict[str, pd.DataFrame]:
    """A short table for each of the `contests`. The larger the sweep, the more it sums up."""
    tables = {}
    for title, own in contests(view.results).items():
        alike = View(view.results, by="group" if own.of_groups else "model").metrics
        table = _table(own, MOST_ROWS // min(len(alike), 4))
        tables[title] = table.loc[:, (table.notna() & table.astype(object).ne("")).any()]
    return tables


def contests(results: ResultTables) -> dict[str, View]:
    """By title, a view of one metric for each way in which its means are compared.

    A metric of predictions that ranks nobody, such as `truth`, is shown only if there is no other.
    """
    found = {}
    for view in views(results):
        if view.rows(results.summary).empty:
            continue
        senses = {metric: results.record["better"].get(metric) for metric in view.metrics}
        for metric in [metric for metric in senses if senses[metric] or view.of_groups] or senses:
            for number, by in enumerate(_ways(view, metric)):
                own = View(results, metric, by=by)
                if len(own.rows(results.summary)):
                    title = words(metric) + (" by rater group" if number else "")
                    found[title + (f" ({senses[metric]} is better)" if senses[metric] else "")] = (
                        own
                    )
    return found


def scored_rows(view: View) -> pd.DataFrame:
    """The `standings` of one metric, with each mean as a `loss`, and as yet no `setting`."""
    rows, better = standings(view), view.results.record["better"].get(view.metrics[0])
    return rows.assign(loss=rows["mean"] * np.nan_to_num(SIGNS[better]), setting="")


def _ways(view: View, metric: str) -> list[str]:
    """The values of `by` that a metric gets a table for."""
    if view.of_groups or metric not in view.of_world:
        return [view.by]
    groups = ["rater_group"] * view.groups_compete
    return ["model", *groups] if view.guide_key or not groups else groups


def _table(view: View, most: int) -> pd.DataFrame:
    rows, among = scored_rows(view), view.rival_keys(view.metrics[0])
    better = view.results.record["better"].get(view.metrics[0])
    keys = [key for key in view.keys if key not in among]
    title = " / ".join(view.names[key] for key in among) or heading(view)
    if not view.keys or len(rows) <= most:
        return _ranking(view, rows, keys, title)
    rows = rows.dropna(subset="mean")
    tuned = [key for key in keys if key.startswith("trust.")]
    world = [key for key in keys if key not in tuned]
    if not better or rows.groupby(["metric", *world]).ngroups > most:
        table = _overview(view, rows, keys, title, bool(better))
        return table.head(most) if among else table
    if tuned:
        # A test would flatter a setting that was picked for its luck in these very replicates.
        rows = best_settings(view, rows, world, tuned)
        rows = rows.assign(rank=np.nan, tied_with="", tied_with_best=False)
    if len(rows) <= most:
        return _ranking(view, rows, world, title)
    return _winners(view, rows, world, f"best {title}" if among else "best")


def best_settings(
    view: View, rows: pd.DataFrame, within: list[str], over: list[str]
) -> pd.DataFrame:
    """Each rival's best row, whose `setting` names the keys that make a difference to it."""
    matter = {
        rival: [key for key in over if own.groupby(key)["mean"].mean().nunique() > 1]
        for rival, own in rows.groupby("rival")
    }
    best = rows.loc[rows.groupby([*within, "rival"], sort=False)["loss"].idxmin()]
    settings = [row[matter[row["rival"]]].to_dict() for _, row in best.iterrows()]
    return best.assign(
        setting=list(map(view.point_name, settings)),
        estimate=[replace(estimate, best=False, tied=False) for estimate in best["estimate"]],
    )


def _ranking(view: View, rows: pd.DataFrame, keys: list[str], title: str) -> pd.DataFrame:
    """At each point, everybody from the best down."""
    point = rows.groupby(["metric", *keys], sort=False).ngroup()
    rows = rows.assign(point=point).sort_values(["point", "loss"], kind="stable")
    first = ~rows["point"].duplicated()
    unnamed = view.by != "model" and len(view.all_models) > 1
    # Rivals that were scored unequally often may have been choosy, or have stopped meeting.
    unequal = not view.of_groups and rows.groupby("point")["count"].nunique().max() > 1
    columns = [
        *(rows[key].map(view.labels[key]).where(first, "").rename(view.names[key]) for key in keys),
        rows["rank"].astype("Int64").astype(object).where(rows["rank"].notna(), None),
        rows["rival"].rename(title),
        rows["model"].where(unnamed & ~rows["metric"].isin(view.of_world)).rename("its model"),
        *circumstances(rows, rows.index.to_series()),
        rows["setting"].rename("at its best"),
        rows["estimate"].rename("simulated"),
        rows["theory"],
        *[rows["count"].map(lambda count: int(count) if count % 1 == 0 else count)] * int(unequal),
        rows["tied_with"].rename("cannot be told from"),
    ]
    return pd.concat(columns, axis=1)


def _winners(view: View, rows: pd.DataFrame, keys: list[str], title: str) -> pd.DataFrame:
    """At each point the best, those that cannot be told from it, and the next."""
    lines, points = [], rows.groupby(["metric", *keys], sort=False)
    for _, own in points:
        own = own.sort_values("loss", kind="stable")
        names = own["rival"] + own["setting"].map(lambda setting: setting and f" ({setting})")
        best, tied = own.iloc[0], own["tied_with_best"].iloc[1:].eq(True)
        lines.append(
            [view.labels[key][best[key]] for key in keys]
            + [names.iloc[0], replace(best["estimate"], best=False), best["theory"]]
            + [listed(names.iloc[1:][tied]), listed(names.iloc[1:][~tied])]
        )
    header = [*(view.names[key] for key in keys), title, "simulated", "theory", "tied", "then"]
    table = pd.DataFrame(lines, columns=header)
    return pd.concat([table, *circumstances(rows, points.ngroup())], axis=1)


def _overview(
    view: View, rows: pd.DataFrame, keys: list[str], title: str, ranked: bool
) -> pd.DataFrame:
    """Each rival over all points."""
    own = rows.groupby("rival", sort=False)
    names = own["rival"].first().rename(title)
    table = pd.concat([names, *circumstances(rows, rows["rival"])], axis=1)
    if rows["rank"].notna().any():
        firsts = own["rank"].agg(lambda ranks: (ranks == 1).sum())
        table["ranks first at"] = firsts.map("{:,.0f} of ".format) + own.size().map("{:,}".format)
    table["average"] = own["mean"].mean()
    if not ranked:
        return table.assign(least=own["mean"].min(), greatest=own["mean"].max())
    best = best_settings(view, rows, [], keys).set_index("rival")
    table = table.assign(best=best["estimate"], theory=best["theory"], at=best["setting"])
    return table.loc[own["loss"].mean().sort_values().index]
