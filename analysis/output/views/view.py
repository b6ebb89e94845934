"""The part of a study's results that a figure or a table shows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.analysis.output.labels import words
from trustsim.analysis.output.views.points import ShownPoints
from trustsim.analysis.output.views.raters import of_each_group, of_the_same_raters, uneven_points
from trustsim.analysis.studies.results import ResultTables
from trustsim.analysis.studies.tables.raters import NO_MODEL, POOLED, THE_RATERS


class View:
    """Some metrics, models and sweep points, for one group of raters and one of partners.

    `where` keeps the points with the given values (one, or a list) of swept keys. `by` says who is
    set side by side: "model", "rater_group" or a swept key. It is "model" unless the first metric
    is of the world, and groups choose partners in different ways or a sweep changes the guide.

    Metrics of groups, such as `share`, are shown apart from the others, and `by` "group".
    Without `intervals`, means are shown alone, though still with the marks of their tests.
    """

    def __init__(
        self,
        results: ResultTables,
        metric: str | Sequence[str] | None = None,
        models: str | Sequence[str] | None = None,
        group: str = "all",
        rater_group: str = "all",
        where: Mapping[str, Any] | None = None,
        by: str | None = None,
        intervals: bool = True,
    ) -> None:
        self.intervals = intervals
        self.results, self.group, self.rater_group = results, group, rater_group
        self.scenario: dict[str, Any] = results.record["scenario"]
        self.of_world: list[str] = results.record["of_world"]
        wanted = {name: _listed(value) for name, value in (where or {}).items()}
        self.points = ShownPoints(results, wanted)
        summary = results.summary
        asked = [each["kind"] for each in self.scenario["metrics"]]
        self.all_metrics = _ordered(summary["metric"], asked)
        self.metrics: list[str] = _listed(metric) or self._default_metrics(by)
        self.of_groups = self._are_of_groups(self.metrics)
        named = _ordered(summary["model"], self.scenario["trust"])
        self.all_models = [name for name in named if name != NO_MODEL]
        self.models: list[str] = _listed(models) or self.all_models
        _require("model", self.models, [*self.all_models, *self.scenario["trust"]])
        _require("group", [group], ["all", *summary["group"].unique()])
        _require("rater_group", [rater_group], ["all", *summary["rater_group"].unique()])
        self.by = self._checked(by or self._default_by())
        self.keys = [key for key in self.points.varying if key != self.by]
        """The swept keys that tell one point from another."""

    @property
    def heading(self) -> str:
        """For a column of the contenders' names."""
        return self.points.names.get(self.by) or words(self.by)

    @property
    def groups_compete(self) -> bool:
        """Whether groups of raters choose their partners in different ways."""
        scored = [each for each in self.scenario["population"].values() if each.get("trust") != []]
        guides = (set(point["guides"].values()) for point in self.results.record["points"])
        choices = {str(each.get("partner")) for each in scored}
        return len(choices) > 1 or any(len(each) > 1 for each in guides)

    @property
    def size(self) -> int:
        """The number of sweep points."""
        return len(self.points.table[self.keys].drop_duplicates()) if self.keys else 1

    @cached_property
    def contenders(self) -> list[str]:
        """All who are compared, in an order that gives each the same colour in every figure."""
        if self.by == "model":
            unguided = NO_MODEL in set(self.results.attributed(self.results.summary)["model"])
            return self.all_models + [THE_RATERS] * unguided
        if self.by in ("group", "rater_group"):
            return self.groups(self.by)
        return list(self.points.labels[self.by].values())

    def rival_keys(self, metric: str) -> list[str]:
        """The swept keys across which a metric is ranked, in place of across the contenders.

        At one point only one model can have a metric of the world, so its rivals are elsewhere.
        """
        return self.points.choices if self.by == "model" and metric in self.of_world else []

    def groups(self, column: str = "group") -> list[str]:
        """The groups that have results, in the scenario's order."""
        groups = self.results.summary[column]
        return _ordered(groups[~groups.isin(POOLED)], self.scenario["population"])

    def rows(
        self, frame: pd.DataFrame, every_group: bool = False, unscored: bool = False
    ) -> pd.DataFrame:
        """The rows of one of the results' tables of means, with two more columns.

        `who` is the contender's name, and `alike` whether all were scored on the same meetings.
        With ``unscored``, raters who met nobody keep their row.
        """
        rows = self.points.kept(frame)
        rows = rows[rows["metric"].isin(self.metrics) & (unscored | rows["mean"].notna())]
        if self.by == "group" and self.group == "all":
            rows = rows[rows["group"] != "all"]
        elif not every_group:
            rows = rows[rows["group"] == self.group]
        rows = self.results.attributed(rows)
        rows = rows[rows["model"].isin([*self.models, NO_MODEL])].assign(alike=True)
        if self.of_groups:  # Whatever guides the raters does not belong beside a group's name.
            rows = rows[rows["rater_group"] == self.rater_group].assign(guide="")
        elif self.by == "rater_group":
            rows = of_each_group(rows, self.results.swept, self.models)
        elif self.rater_group == "all":
            rows = of_the_same_raters(rows, self._uneven, self.of_world)
        else:
            rows = rows[rows["rater_group"] == self.rater_group]
        if not self.intervals:
            rows = rows.assign(ci_low=np.nan, ci_high=np.nan)
        who = self.points.column(rows, self.by) if self.by in self.results.swept else rows[self.by]
        return rows.assign(who=who.replace(NO_MODEL, THE_RATERS))

    def required(self, frame: pd.DataFrame, **options: bool) -> pd.DataFrame:
        """Likewise, where having no rows is a fault in what was asked for."""
        rows = self.rows(frame, **options)
        if rows.empty:
            _require("metric", self.metrics, frame["metric"].unique())
            message = "The results have no rows for these metrics, models and groups."
            world = [metric for metric in self.metrics if metric in self.of_world]
            if world and not self.of_groups:
                message += f" A model that only watches has no {world[0]}."
            raise InputError(message)
        return rows

    def _default_metrics(self, by: str | None) -> list[str]:
        """All that can be shown with the first, or with that value of `by`."""
        of_groups = self.results.record["of_groups"]
        first = any(metric in of_groups for metric in self.all_metrics[:1])
        wanted = {"group": True, "model": False, "rater_group": False}.get(by or "", first)
        return [metric for metric in self.all_metrics if (metric in of_groups) == wanted]

    def _are_of_groups(self, metrics: list[str]) -> bool:
        own = [metric for metric in metrics if metric in self.results.record["of_groups"]]
        if 0 < len(own) < len(metrics):
            raise InputError(f"{own[0]!r} is a metric of groups. Show it apart from the others.")
        return bool(own)

    def _default_by(self) -> str:
        if self.of_groups:
            return "group"
        of_world = [metric in self.of_world for metric in self.metrics]
        if not any(of_world[:1]):
            return "model"
        if guide_key := self.points.guide_key:
            return guide_key if all(of_world) and len(self.points.varying) > 1 else "model"
        return "rater_group" if self.groups_compete and self.rater_group == "all" else "model"

    def _checked(self, by: str) -> str:
        """The column that holds the contenders."""
        columns = ["group"] if self.of_groups else ["model", "rater_group"]
        short = [self.points.names[key] for key in self.results.swept]
        _require("value of `by`", [by], [*columns, *self.results.swept, *short])
        if by in columns:
            return by
        if len(self.models) > 1 and not set(self.metrics) <= set(self.of_world):
            raise InputError(f"To compare the values of {by}, choose one of the `models`.")
        return self.points.key(by)

    @cached_property
    def _uneven(self) -> pd.DataFrame:
        rows = self.results.summary
        rows = rows[(rows["group"] == "all") & rows["model"].isin(self.models)]
        return uneven_points(rows[~rows["metric"].isin(self.of_world)], self.results.swept)


def views(results: ResultTables) -> list[View]:
    """One of the first metric and its like, and another if only some metrics are of groups."""
    first = View(results)
    others = [metric for metric in first.all_metrics if metric not in first.metrics]
    return [first, View(results, others)] if others else [first]


def _ordered(column: pd.Series, order: Iterable[str]) -> list[str]:
    present = list(column.unique())
    return [name for name in dict.fromkeys([*order, *present]) if name in present]


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, (list, tuple)) else [value]


def _require(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = list(dict.fromkeys(known))
    for name in names:
        if name not in known:
            raise unknown(what, name, known)
