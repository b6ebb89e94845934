"""Dotted keys, such as ``trust.fading.decay``, which name one value of a scenario."""

from collections.abc import Iterator, Mapping
from typing import Any

from trustsim.agents.errors import InputError, about
from trustsim.agents.schema import Table
from trustsim.sim.network_source import NetworkSource

THE_SWEEP = "the sweep"


def with_values(scenario: Any, values: Mapping[str, Any]) -> Any:
    """A scenario, or its table, with these keys set in their order.

    A key that is set is no longer swept or tuned. One that a sweep or a case would still undo is
    refused.

    >>> with_values({"sweep": {"ticks": [1, 2], "seed": [3, 4]}}, {"ticks": 5})
    {'sweep': {'seed': [3, 4]}, 'ticks': 5}
    """
    for name in ("sweep", "tune"):
        ranges = dict(flattened(_part(scenario, name)))
        # The `replicates` in [tune] are its own, and not the scenario's.
        if fixed := ranges.keys() & values.keys() - {"replicates" if name == "tune" else None}:
            kept = {key: item for key, item in ranges.items() if key not in fixed}
            scenario = with_value(scenario, name, kept)
    earlier = _variations(scenario)
    for key, value in values.items():
        scenario = with_value(scenario, key, value)
    for setter, varied in _variations(scenario):
        for key, value in values.items():
            if (setter, varied) in earlier:
                part = within(varied, key) and _decides(value, varied[len(key) + 1 :])
                undone = part or within(key, varied)
            else:  # It comes with the value and, as in a file, is meant to vary it.
                undone = setter == THE_SWEEP and key.startswith(f"{varied}.")
            if undone:
                raise InputError(
                    f"{key}: {setter} sets {varied}, which would undo this. Change it there."
                )
    return scenario


def within(key: str, outer: str) -> bool:
    """Whether a key is the other one, or names a part of it."""
    return f"{key}.".startswith(f"{outer}.")


def with_value(table: Any, key: str, value: Any) -> Any:
    """A copy of the table with the key set. Only the tables on the way to it are opened.

    A list's entries go by their index from 0. A value of None removes the key.

    >>> with_value({"a": {"b": [1, 2]}}, "a.b.1", 5)
    {'a': {'b': [1, 5]}}
    """
    with about(key):
        return _set(table, key, value)


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A sweep's keys and their values. TOML reads a dotted key without quotes as nested tables."""
    for key, value in table.items():
        nested = isinstance(value, Mapping) and value and not value.keys() & {"from", "to"}
        if nested:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _part(scenario: Any, name: str) -> Mapping[str, Any]:
    """The sweep, the cases or the tuned keys. A file's are not checked yet, and may be anything."""
    part = scenario.get(name) if isinstance(scenario, dict) else getattr(scenario, name)
    return part if isinstance(part, Mapping) else {}


def _variations(scenario: Any) -> list[tuple[str, str]]:
    """Each key that the sweep or a case sets, after the name of what sets it."""
    found = [(THE_SWEEP, key) for key, _ in flattened(_part(scenario, "sweep"))]
    for name, case in _part(scenario, "cases").items():
        found += [(f"the case {name!r}", key) for key in case] if isinstance(case, Mapping) else []
    return found


def _decides(value: Any, key: str) -> bool:
    """Whether a value gives this key inside it. None does, since it removes them all."""
    if value is None or not key:
        return True
    table = _opened(value)
    if isinstance(table, (list, tuple)):
        table = {str(index): item for index, item in enumerate(table)}
    names = [name for name in table if within(key, name)] if isinstance(table, dict) else []
    return any(_decides(table[name], key[len(name) + 1 :]) for name in names)


def _opened(value: Any) -> Any:
    """A checked table as the keys that it was given. Any other value stays as it is."""
    if isinstance(value, NetworkSource):
        return value.table()
    return value.given() if isinstance(value, Table) else value


def _set(table: Any, key: str, value: Any) -> Any:
    defaults = table.settings() if isinstance(table, Table) else {}
    table = _opened(table)
    name, _, rest = key.partition(".")
    if isinstance(table, (list, tuple)):
        if not name.isdecimal() or int(name) >= len(table):
            raise InputError(f"{name!r} is not an index from 0 to {len(table) - 1}")
        items = list(table)
        items[int(name)] = _set(items[int(name)], rest, value) if rest else value
        return items
    if not isinstance(table, dict):
        raise InputError(f"{table!r} is one value, which has no key {name!r}")
    # A name that the user chose may itself hold a dot.
    name = max((own for own in table if within(key, own)), key=len, default=name)
    if rest := key[len(name) + 1 :]:
        return table | {name: _set(table.get(name, defaults.get(name) or {}), rest, value)}
    if value is None:
        return {own: item for own, item in table.items() if own != name}
    return table | {name: value}
