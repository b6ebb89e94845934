"""The part of a study's results that a figure or a table shows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.analysis.output.labels import distinct_labels, listed, short_names
from trustsim.analysis.studies.results import ResultTables
from trustsim.analysis.studies.running.sweep import CASE
from trustsim.analysis.studies.tables.raters import (
    COMMON,
    NO_MODEL,
    POOLED,
    THE_RATERS,
    listed_guides,
)
from trustsim.analysis.studies.tables.strategies import strategy_keys

# These columns hold names, which speak for themselves.
_NAMES = ("case", "who", "group")


class View:
    """Some metrics, models and sweep points, for one group of raters and one of partners.

    `where` keeps the points with the given values (one, or a list) of swept keys. `by` says who is
    set side by side: "model", "rater_group" or a swept key. It is "model" unless the first metric
    is of the world, and groups choose partners in different ways or a sweep changes the guide.

    Metrics of groups, such as `share`, are shown apart from the others, and `by` "group".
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
    ) -> None:
        self.results, self.group, self.rater_group = results, group, rater_group
        self.scenario: dict[str, Any] = results.record["scenario"]
        self.of_world: list[str] = results.record["of_world"]
        self.case_numbers: list[str] = results.record.get("case_numbers", [])
        self.names = short_names([*results.swept, *self.case_numbers])
        self.where = {self.key(name): _listed(value) for name, value in (where or {}).items()}
        summary = results.summary
        self.all_metrics = _ordered(
            summary["metric"], (m["kind"] for m in self.scenario["metrics"])
        )
        self.metrics: list[str] = _listed(metric) or self._default_metrics(by)
        self.of_groups = self._are_of_groups(self.metrics)
        named = _ordered(summary["model"], self.scenario["trust"])
        self.all_models = [name for name in named if name != NO_MODEL]
        self.models: list[str] = _listed(models) or self.all_models
        _require("model", self.models, [*self.all_models, *self.scenario["trust"]])
        _require("group", [group], ["all", *summary["group"].unique()])
        _require("rater_group", [rater_group], ["all", *summary["rater_group"].unique()])
        self.points = self._at_points(summary)[list(self.names)].drop_duplicates()
        self.keys = [key for key in results.swept if self.points[key].nunique(dropna=False) > 1]
        """The swept keys that still vary, less the one that is `by`."""
        self.guide_key = next(filter(self._sets_guides, self.keys), None)
        """The swept key that changes which model guides, if one does."""
        by = by or self._default_by()
        columns = ["group"] if self.of_groups else ["model", "rater_group"]
        short = [self.names[key] for key in results.swept]
        _require("value of `by`", [by], [*columns, *results.swept, *short])
        self.by = by if by in columns else self.key(by)
        if self.by in results.swept:
            if len(self.models) > 1 and not set(self.metrics) <= set(self.of_world):
                raise InputError(f"To compare the values of {by}, choose one of the `models`.")
            self.keys = [key for key in self.keys if key != self.by]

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
        return len(self.points[self.keys].drop_duplicates()) if self.keys else 1

    @cached_property
    def labels(self) -> dict[str, dict[Any, str]]:
        """For each swept key and each number that cases set, its values as text."""
        return {key: distinct_labels(self.results.summary[key].unique()) for key in self.names}

    @cached_property
    def contenders(self) -> list[str]:
        """All who are compared, in an order that gives each the same colour in every figure."""
        if self.by == "model":
            unguided = NO_MODEL in set(self.results.attributed(self.results.summary)["model"])
            return self.all_models + [THE_RATERS] * unguided
        if self.by in ("group", "rater_group"):
            return self.groups(self.by)
        return list(self.labels[self.by].values())

    def rival_keys(self, metric: str) -> list[str]:
        """The swept keys across which a metric is ranked, in place of across the contenders.

        At one point only one model can have a metric of the world, so its rivals are elsewhere.
        """
        return strategy_keys(self.keys) if self.by == "model" and metric in self.of_world else []

    def groups(self, column: str = "group") -> list[str]:
        """The groups that have results, in the scenario's order."""
        groups = self.results.summary[column]
        return _ordered(groups[~groups.isin(POOLED)], self.scenario["population"])

    def keys_by_interest(self) -> list[str]:
        """First the keys that are numbers, and among them those with the most values."""
        if not self.keys:
            raise InputError("This figure needs a sweep or cases, with at least two values.")
        sizes = self.points.nunique()
        return sorted(self.keys, key=lambda key: (not is_number(self.points[key]), -sizes[key]))

    def key(self, name: str) -> str:
        """The swept key with that full or short name."""
        keys = {short: key for key, short in self.names.items()} | {key: key for key in self.names}
        _require("swept key", [name], keys)
        return keys[name]

    def axis(self, name: str) -> str:
        """The key with that name. A number that cases set must tell the cases apart."""
        key = self.key(name)
        if key in self.case_numbers:
            if self.by == CASE:
                raise InputError(f"{name} cannot be an axis while cases are set side by side.")
            cases = self.points.drop_duplicates(CASE)
            unclear = cases[key].isna() | cases[key].duplicated(keep=False)
            if unclear.any():
                raise InputError(
                    f"{name} has no value of its own in the cases {listed(cases[CASE][unclear])}. "
                    'Choose cases that differ in it, with where={"case": [...]}.'
                )
        return key

    def keys_besides(self, *axes: str) -> list[str]:
        """The swept keys that these axes leave to vary."""
        drawn = [CASE if key in self.case_numbers else key for key in axes]
        return [key for key in self.keys if key not in drawn]

    def rows(
        self, frame: pd.DataFrame, every_group: bool = False, unscored: bool = False
    ) -> pd.DataFrame:
        """The rows of one of the results' tables of means, with two more columns.

        `who` is the contender's name, and `alike` whether all were scored on the same meetings.
        With ``unscored``, raters who met nobody keep their row.
        """
        rows = self._at_points(frame)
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
            rows = self._of_each_group(rows)
        elif self.rater_group == "all":
            rows = self._of_the_same_raters(rows)
        else:
            rows = rows[rows["rater_group"] == self.rater_group]
        who = rows[self.by].map(self.labels[self.by]) if self.by in self.names else rows[self.by]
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

    def point_name(self, values: Mapping[str, Any]) -> str:
        """Such as "small_world, decay = 0.7"."""
        parts = []
        for key, value in values.items():
            text = self.labels[key][value] if key in self.labels else str(value)
            parts.append(text if key in _NAMES else f"{self.names.get(key, key)} = {text}")
        return ", ".join(parts)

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
        if self.guide_key:
            return self.guide_key if all(of_world) and len(self.keys) > 1 else "model"
        return "rater_group" if self.groups_compete and self.rater_group == "all" else "model"

    def _sets_guides(self, key: str) -> bool:
        points = self.results.record["points"]
        pairs = {(each["values"][key], listed_guides(each["guides"].values())) for each in points}
        values, guides = (set(part) for part in zip(*pairs, strict=True))
        return len(guides) > 1 and len(values) == len(pairs)

    def _of_each_group(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each group of raters with the model that guides it, or else the first that it holds."""
        rows = rows[~rows["rater_group"].isin(POOLED)]
        order = rows["model"].map([*self.models, NO_MODEL].index).astype(int)
        order = order.mask(rows["model"] == rows["guide"], -1)
        cells = [rows[key] for key in (*self.results.swept, "rater_group", "metric")]
        return rows[order == order.groupby(cells, dropna=False).transform("min")]

    def _of_the_same_raters(self, rows: pd.DataFrame) -> pd.DataFrame:
        """All raters; or where they differ in which models they hold, those who hold all."""
        if self._uneven.empty:
            return rows[rows["rater_group"] == "all"]
        points = list(self.results.swept)
        at = rows[points].assign(of_world=rows["metric"].isin(self.of_world))
        common = at.merge(self._uneven, "left")["common"].set_axis(rows.index)
        wanted = np.where(common.eq(True), COMMON, "all")
        return rows.assign(alike=common.ne(False))[rows["rater_group"] == wanted]

    @cached_property
    def _uneven(self) -> pd.DataFrame:
        """The points at which the models differ in their raters, and whether some are `common`."""
        rows, points = self.results.summary, [*self.results.swept, "of_world"]
        rows = rows[(rows["group"] == "all") & rows["model"].isin(self.models)]
        rows = rows[~rows["metric"].isin(self.of_world)].assign(of_world=False)
        held = rows.groupby([*points, "rater_group"])["model"].nunique().reset_index()
        at_points = held.assign(common=held["rater_group"] == COMMON).groupby(points)
        uneven = at_points["model"].nunique() > 1
        return at_points["common"].any()[uneven].reset_index()

    def _at_points(self, frame: pd.DataFrame) -> pd.DataFrame:
        for key, wanted in self.where.items():
            column, keep = frame[key], frame[key].isin(wanted)
            if is_number(column):
                for value in (value for value in wanted if isinstance(value, float)):
                    keep |= np.isclose(column, value, rtol=1e-9, atol=0)
            if not keep.any():
                known = ", ".join(map(str, column.unique()[:20]))
                raise InputError(f"where: {key} is never {wanted}. Choose from: {known}.")
            frame = frame[keep]
        return frame


def views(results: ResultTables) -> list[View]:
    """One of the first metric and its like, and another if only some metrics are of groups."""
    first = View(results)
    others = [metric for metric in first.all_metrics if metric not in first.metrics]
    return [first, View(results, others)] if others else [first]


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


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
