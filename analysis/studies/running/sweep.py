"""The points of a study: a scenario's `[cases]`, crossed with its `[sweep]`."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, create_model

from trustsim.agents.errors import InputError, about
from trustsim.agents.schema import Table, plain
from trustsim.sim import limits
from trustsim.sim.scenario import Scenario
from trustsim.sim.scenario.keys import flattened

CASE = "case"
UNSWEPT = ("sweep", "cases", "format", "description", "theory")


class Point(NamedTuple):
    """One combination of a case and of swept values."""

    values: dict[str, Any]
    """What it shows in the leading columns of the results."""
    scenario: Scenario

    @property
    def name(self) -> str:
        return _name(self.values)


_RANGE: dict[str, Any] = {
    "from": (int | float, ...),
    "to": (int | float, ...),
    "steps": (int, Field(ge=2, le=limits.SWEEP_POINTS)),
    "log": (bool, False),
}
Range = create_model("Range", __base__=Table, **_RANGE)


class _Axis(NamedTuple):
    column: str
    labels: list[Any]
    changes: list[dict[str, Any]]


def points(scenario: Scenario) -> list[Point]:
    """Every point, checked. The last swept key changes fastest.

    With no sweep and no cases, the scenario itself is the one point.
    """
    return list(each_point(scenario))


def each_point(scenario: Scenario) -> Iterator[Point]:
    axes = _axes(scenario)
    limits.require("sweep points", math.prod(len(a.labels) for a in axes), limits.SWEEP_POINTS)
    # Defaults are spelt out, or every point would have a copy of its own.
    base = Scenario.parse(scenario.settings() | {"sweep": {}, "cases": {}})
    touching: dict[str, set[int]] = {}
    for index, axis in enumerate(axes):
        for key in {key for change in axis.changes for key in change}:
            touching.setdefault(_top(key), set()).add(index)

    # Each table is checked once for each form that it takes, and then shared by its points.
    checked: dict[tuple[Any, ...], Any] = {}
    for picks in product(*(range(len(axis.labels)) for axis in axes)):
        chosen = list(zip(axes, picks, strict=True))
        values = {axis.column: axis.labels[pick] for axis, pick in chosen}
        forms = {top: (top, *(picks[i] for i in among)) for top, among in touching.items()}
        known = {top: checked[form] for top, form in forms.items() if form in checked}
        changes = [item for axis, pick in chosen for item in axis.changes[pick].items()]
        fresh = {key: value for key, value in sorted(changes, key=_depth) if _top(key) not in known}
        try:
            point = base.with_values(known | fresh)
        except InputError as error:
            raise InputError(f"At {_name(values)}: {error}{_advice(fresh)}") from None
        if point.seed is None and "seed" in fresh:
            raise InputError(f"At {_name(values)}: a seed cannot be removed. Give a number.")
        checked.update((form, getattr(point, top)) for top, form in forms.items())
        yield Point(values, point)


def lacks_seed(scenario: Scenario) -> bool:
    """Whether some point is given no seed: by the scenario, by its sweep or by its case."""
    by_cases = scenario.cases and all("seed" in case for case in scenario.cases.values())
    return scenario.seed is None and "seed" not in scenario.sweep and not by_cases


def labels(values: Sequence[Any]) -> list[Any]:
    """Values as one column holds them: all truth values, whole numbers, numbers, or else text.

    >>> labels([1, 2.5]), labels([1, [2, 3]])
    ([1.0, 2.5], ['1', '[2, 3]'])
    """
    values = [plain(value) for value in values]
    types = set(map(type, values))
    if types in ({bool}, {int}):
        return values
    if types <= {int, float}:
        return list(map(float, values))
    return [value if isinstance(value, str) else _as_text(value) for value in values]


def describe(value: Any) -> Any:
    """What stands for a value that JSON cannot hold: for a graph or a class, a short name."""
    if isinstance(value, range):
        return list(value)
    return getattr(value, "__name__", None) or str(value)


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, (dict, list, range, int, float)):
        return json.dumps(value, ensure_ascii=False, default=describe)
    return describe(value)


def _axes(scenario: Scenario) -> list[_Axis]:
    axes: list[_Axis] = []
    for key, given in flattened(scenario.sweep):
        with about(f"sweep.{key}"):
            if any(axis.column == key for axis in axes):
                raise InputError("this key is swept twice")
            axes.append(_axis(key, given))
    for name, case in scenario.cases.items():
        for key in case:
            if _top(key) in ("sweep", "cases"):
                raise InputError(f"cases.{name}.{key}: a case cannot hold a sweep or more cases")
            if any(axis.column == key for axis in axes):
                raise InputError(f"cases.{name}.{key}: the sweep sets this key too. Keep one.")
    if scenario.cases:
        axes.insert(0, _Axis(CASE, list(scenario.cases), list(scenario.cases.values())))
    return axes


def _axis(key: str, given: Any) -> _Axis:
    if _top(key) in UNSWEPT:
        raise InputError("this key cannot be swept")
    if isinstance(given, Mapping):
        given = _spaced(*Range.parse(dict(given)).settings().values())
    if not isinstance(given, (list, tuple, range, np.ndarray)) or not len(given):
        raise InputError(
            "give a list of values, or a range such as { from = 0.1, to = 0.9, steps = 9 }"
        )
    limits.require("sweep points", len(given), limits.SWEEP_POINTS)
    values = given.tolist() if isinstance(given, np.ndarray) else list(given)
    shown = labels(values)
    label, count = Counter(shown).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{label!r} is listed twice. To tell apart values that read alike, make them cases."
        )
    return _Axis(key, shown, [{key: value} for value in values])


def _spaced(start: float, end: float, steps: int, log: bool) -> list[Any]:
    """Evenly spaced values, both ends included. They are integers if all can be."""
    if log and min(start, end) <= 0:
        raise InputError("a logarithmic range must start and end above 0")
    spaced = (np.geomspace if log else np.linspace)(float(start), float(end), steps)
    if not log:
        spaced[abs(spaced) < 1e-14 * abs(end - start)] = 0
    # Rounded, the third of 0.1 … 0.9 is the 0.3 that a user would type or filter by.
    inner = [float(f"{value:.13g}") for value in spaced[1:-1]]
    whole = type(start) is type(end) is int and all(map(float.is_integer, inner))
    return list(map(int if whole else float, [start, *inner, end]))


def _advice(changes: Mapping[str, Any]) -> str:
    if not any(isinstance(value, dict) and "." not in key for key, value in changes.items()):
        return ""
    return ' (A table is replaced whole. To set one of its keys, use quotes: "network.n" = 50.)'


def _top(key: str) -> str:
    return key.partition(".")[0]


def _depth(change: tuple[str, Any]) -> int:
    """A table is set before the keys inside it."""
    return change[0].count(".")


def _name(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{column} = {label}" for column, label in values.items())
