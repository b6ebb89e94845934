"""Changes to a scenario as they are typed on the command line."""

import tomllib
from collections.abc import Iterable, KeysView
from typing import Any

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.sim.scenario import Scenario
from trustsim.sim.scenario.keys import flattened, within


def override(
    scenario: Scenario,
    settings: Iterable[str] = (),
    sweeps: Iterable[str] = (),
    cases: Iterable[str] = (),
) -> Scenario:
    """Apply KEY=VALUE settings, KEY=VALUES sweeps and NAME:KEY=VALUE cases.

    The settings come first, so a sweep or a case can vary a part of a table that is set. A key that
    is set is no longer swept or tuned by the scenario.
    """
    values = _settings(scenario, settings)
    try:
        scenario = scenario.with_values(values)
    except InputError as error:
        raise InputError(f"--set: {error}") from None
    added = dict(map(_sweep, sweeps))
    named = {name: dict(case) for name, case in scenario.cases.items()}
    for text in cases:
        name, colon, setting = text.partition(":")
        if "=" in name:
            raise InputError(f"--case {text}: start with its name, as in dense:network.k=16")
        named.setdefault(name, {}).update(
            [_pair("--case", setting, "network.k=16")] if colon else []
        )
    for key in values:
        if _sets(added, key):
            raise InputError(f"--set {key}: --sweep would undo this. Give one of the two.")
        if named and all(_sets(case, key) for case in named.values()):
            raise InputError(f"--set {key}: every case would undo this.")
    return scenario.with_values({"sweep": dict(flattened(scenario.sweep)) | added, "cases": named})


def _sets(changes: Iterable[str], key: str) -> bool:
    return any(within(key, changed) for changed in changes)


def _settings(scenario: Scenario, settings: Iterable[str]) -> dict[str, Any]:
    """A list needs no brackets where the scenario has one, and a file replaces a generator."""
    values = dict(_pair("--set", text, "ticks=500") for text in settings)
    lists = {key for key, value in flattened(scenario.table()) if isinstance(value, list)}
    for key, value in values.items():
        if key in lists and isinstance(value, str):
            values[key] = _values("--set", key, value.split(","))
    _require_names(scenario, values.keys())
    if "network.file" in values and scenario.network.file is None:
        return {"network": {}} | values
    return values


def _value(text: str) -> Any:
    """A TOML value, or else plain text. Nothing at all removes the key.

    >>> _value("[1, 2.5]"), _value("interaction"), _value(".5"), _value("")
    ([1, 2.5], 'interaction', 0.5, None)
    """
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return tomllib.loads(f"value = {'0' * text.startswith('.')}{text}")["value"]
    except (ValueError, RecursionError):
        if text.startswith(("[", "{")):
            raise InputError(
                "this is not a TOML list or table, such as '{ kind = \"ml\", grid = [0.2, 0.8] }'. "
                "Put single quotes around it for the shell."
            ) from None
        return text or None


def _pair(option: str, text: str, example: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    try:
        if not (equals and key.strip()):
            raise InputError(f"give KEY=VALUE with no spaces, as in {example}")
        return key.strip(), _value(value)
    except InputError as error:
        raise InputError(f"{option} {text}: {error}") from None


def _values(option: str, key: str, texts: Iterable[str]) -> list[Any]:
    return [_pair(option, f"{key}={text}", "")[1] for text in texts if text]


def _sweep(text: str) -> tuple[str, Any]:
    """Values are a list with commas, FROM:TO:STEPS with an optional ":log", or TOML."""
    key, value = _pair("--sweep", text, "trust.fading.decay=0.5,0.9")
    if isinstance(value, (list, dict)):
        return key, value
    typed = text.partition("=")[2]
    if ":" not in typed:
        return key, _values("--sweep", key, typed.split(","))
    numbers = _values("--sweep", key, typed.removesuffix(":log").split(":"))
    if len(numbers) != 3 or not isinstance(numbers[2], int):
        raise InputError(
            f"--sweep {text}: a range is FROM:TO:STEPS, as in 0.1:0.9:9. STEPS is how many values "
            "there are, not the gap between them."
        )
    ends = dict(zip(("from", "to", "steps"), numbers, strict=True))
    return key, ends | {"log": typed.endswith(":log")}


def _require_names(scenario: Scenario, keys: KeysView[str]) -> None:
    """A misspelt model or group would otherwise be taken for a new one that lacks a key."""
    for top, what in ("trust", "trust model"), ("population", "group"):
        known = getattr(scenario, top)
        for key in (key for key in keys if key.startswith(f"{top}.") and top not in keys):
            name = key.split(".")[1]
            exists = any(within(key, f"{top}.{each}") for each in known)
            makers = {
                f"{top}.{name}{end}" for end in ("", ".kind", ".behaviour", ".behaviour.kind")
            }
            if not (exists or makers & keys):
                raise InputError(f"--set {key}: {unknown(what, name, known)}")
