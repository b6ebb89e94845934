"""The comparisons that a study makes: for each metric, who competes, and at which points."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from trustsim.analysis.output.labels import words
from trustsim.analysis.output.views.points import is_parameter
from trustsim.analysis.output.views.standings import standings
from trustsim.analysis.output.views.view import View, views
from trustsim.analysis.studies.results import ResultTables
from trustsim.analysis.studies.tables.comparisons import SIGNS


class Comparison:
    """The rivals by a view's one metric. Its table and its finding in words both come from here."""

    def __init__(self, view: View, aside: str = "") -> None:
        self.view, (self.metric,) = view, view.metrics
        self.better: str | None = view.results.record["better"].get(self.metric)
        sense = f" ({self.better} is better)" if self.better else ""
        self.title = words(self.metric) + aside + sense
        self.among = view.rival_keys(self.metric)
        """The swept keys whose values are the rivals, if the contenders are not."""
        self.noun = " / ".join(view.points.names[key] for key in self.among) or view.heading
        """What a rival is."""
        self.keys = [key for key in view.keys if key not in self.among]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The `standings`, from the best `loss` down at each numbered `point`."""
        rows = standings(self.view)
        losses = rows["mean"] * np.nan_to_num(SIGNS[self.better])
        return _in_order(rows.assign(loss=losses, setting=""), self.keys)

    @property
    def is_ranked(self) -> bool:
        """Whether the metric has a better direction, and anybody has a rival."""
        return bool(self.rows["rank"].notna().any())

    @cached_property
    def settings(self) -> list[str]:
        """The swept keys that a model could pick for itself, and that change no rival's mean."""
        if self.view.by != "model" or not self.better:
            return []
        found = []
        for key in self.keys:
            own = self.rows["rival"].isin([m for m in self.view.models if is_parameter(key, m)])
            fixed = ["rival", *(other for other in self.keys if other != key)]
            if own.any() and (self.rows[~own].groupby(fixed)["mean"].nunique() <= 1).all():
                found.append(key)
        return found

    @property
    def world(self) -> list[str]:
        """The other keys, whose values no rival chooses."""
        return [key for key in self.keys if key not in self.settings]

    @cached_property
    def at_best(self) -> pd.DataFrame:
        """Each rival that was scored, at each point of the `world`, at its best `setting`."""
        rows = self.rows.dropna(subset="mean")
        if not self.settings:
            return rows
        rows = rows.loc[rows.groupby([*self.world, "rival"])["loss"].idxmin()].sort_index()
        names = [
            self.view.points.name({k: row[k] for k in self.settings if is_parameter(k, rival)})
            for rival, row in zip(rows["rival"], rows.to_dict("records"), strict=True)
        ]
        # A test would flatter a setting that was picked for its luck in these very replicates.
        unmarked = [replace(mean, best=False, tied=False) for mean in rows["estimate"]]
        untested = {"rank": np.nan, "tested": False, "tied_with": "", "tied_with_best": False}
        return _in_order(rows.assign(setting=names, estimate=unmarked, **untested), self.world)


def comparisons(results: ResultTables) -> list[Comparison]:
    """One for each metric that has means, and each way in which those are compared.

    A metric of predictions that ranks nobody, such as `truth`, is shown only if there is no other.
    """
    found = []
    for view in views(results):
        ranked = [m for m in view.metrics if results.record["better"].get(m) or view.of_groups]
        for metric in ranked or view.metrics:
            for second, by in enumerate(_ways(view, metric)):
                own = View(results, metric, by=by)
                if len(own.rows(results.summary)):
                    found.append(Comparison(own, " by rater group" if second else ""))
    return found


def with_settings(rows: pd.DataFrame) -> pd.Series:
    """The rivals' names, such as "fading (decay = 0.7)"."""
    return rows["rival"] + rows["setting"].map(lambda setting: setting and f" ({setting})")


def _ways(view: View, metric: str) -> list[str]:
    """The values of `by` that a metric is compared by. By "model" covers `rival_keys`."""
    if view.of_groups:
        return [view.by]
    if metric in view.of_world:
        models, groups = bool(view.points.choices), view.groups_compete
    else:
        models, groups = len(view.all_models) > 1, view.by == "rater_group"
    if not groups:
        return ["model"]
    return ["model", "rater_group"] if models else ["rater_group"]


def _in_order(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    point = rows.groupby(["metric", *keys], sort=False, dropna=False).ngroup()
    return rows.assign(point=point).sort_values(["point", "loss"], kind="stable")
