"""The sweep points that a view shows, and the names of their keys and values."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.analysis.output.labels import distinct_labels, short_names
from trustsim.analysis.studies.results import ResultTables
from trustsim.analysis.studies.running.sweep import CASE
from trustsim.analysis.studies.tables.raters import listed_guides
from trustsim.analysis.studies.tables.strategies import strategy_keys

_NAMES = (CASE, "who", "group")
"""These columns hold names, which speak for themselves."""


class ShownPoints:
    """The points with the values that ``where`` lists, by full or short key."""

    def __init__(self, results: ResultTables, where: Mapping[str, Sequence[Any]]) -> None:
        self._results = results
        self.case_numbers: list[str] = results.record.get("case_numbers", [])
        self.names = short_names([*results.swept, *self.case_numbers])
        self._where = {self.key(name): values for name, values in where.items()}
        self.table = self.kept(results.summary)[list(self.names)].drop_duplicates()
        """A row for each point, and a column for each of the `names`."""
        self.varying = [key for key in results.swept if self.table[key].nunique(dropna=False) > 1]

    @cached_property
    def labels(self) -> dict[str, dict[Any, str]]:
        """For each swept key and each number that cases set, its values as text."""
        return {key: distinct_labels(self._results.summary[key].unique()) for key in self.names}

    @cached_property
    def choices(self) -> list[str]:
        """The `strategy_keys` among those that vary, by the cases that are shown."""
        cases = self._results.record["scenario"].get("cases", {})
        return strategy_keys(self.varying, {name: cases[name] for name in self.table.get(CASE, ())})

    @cached_property
    def guide_key(self) -> str | None:
        """The choice that decides which models guide the raters, if one does."""
        points = self._results.record["points"]
        for key in self.choices:
            pairs = {(at["values"][key], listed_guides(at["guides"].values())) for at in points}
            values, guides = map(set, zip(*pairs, strict=True))
            if len(guides) > 1 and len(values) == len(pairs):
                return key
        return None

    def key(self, name: str) -> str:
        """The swept key with that full or short name."""
        keys = {short: key for key, short in self.names.items()} | {key: key for key in self.names}
        if name not in keys:
            raise unknown("swept key", name, keys)
        return keys[name]

    def name(self, values: Mapping[str, Any]) -> str:
        """Such as "small_world, decay = 0.7"."""
        parts = []
        for key, value in values.items():
            text = self.labels[key][value] if key in self.labels else str(value)
            parts.append(text if key in _NAMES else f"{self.names.get(key, key)} = {text}")
        return ", ".join(parts)

    def column(self, rows: pd.DataFrame, key: str) -> pd.Series:
        """The rows' values of a key as text, under its short name."""
        return rows[key].map(self.labels[key]).rename(self.names[key])

    def kept(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table's rows at these points."""
        for key, wanted in self._where.items():
            column, keep = frame[key], frame[key].isin(wanted)
            if is_number(column):
                for value in (value for value in wanted if isinstance(value, float)):
                    keep |= np.isclose(column, value, rtol=1e-9, atol=0)
            if not keep.any():
                known = ", ".join(map(str, column.unique()[:20]))
                raise InputError(f"where: {key} is never {wanted}. Choose from: {known}.")
            frame = frame[keep]
        return frame


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def is_parameter(key: str, model: str) -> bool:
    """Whether a key sets that trust model, or a part of it."""
    return f"{key}.".startswith(f"trust.{model}.")
