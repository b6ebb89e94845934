"""The values of a scenario that are worth changing while one watches it."""

import secrets
from collections.abc import Mapping
from typing import NamedTuple

from trustsim.agents.errors import InputError
from trustsim.analysis.studies.running.sweep import each_point
from trustsim.sim.scenario import Scenario
from trustsim.sim.scenario.keys import flattened


class Control(NamedTuple):
    label: str
    value: int | float
    probability: bool = False


def seeded(scenario: Scenario) -> Scenario:
    """The scenario, with a short seed drawn for it if it has none."""
    if scenario.seed is not None:
        return scenario
    return scenario.model_copy(update={"seed": secrets.randbelow(10**6)})


def single(scenario: Scenario, case: str | None = None) -> Scenario:
    """One run's scenario. Swept and tuned keys keep the values that they have outside those tables.

    The description goes, since what it says need not hold at other settings.
    """
    cases = {} if case is None else {case: scenario.cases[case]}
    changes = {"sweep": {}, "cases": cases, "description": ""}
    point = next(each_point(scenario.with_values(changes))).scenario
    return seeded(point.with_values({"tune": {}}))


def controls(point: Scenario, study: Scenario) -> dict[str, Control]:
    """By dotted key: stabilities, decays, sizes, what the study sweeps or tunes, and the seed."""
    found = {}
    for name, group in point.population.items():
        if isinstance(stability := getattr(group.behaviour, "stability", None), float):
            key = f"population.{name}.behaviour.stability"
            found[key] = Control(f"Stability of {name}", stability, True)
    for name, model in point.trust.items():
        decay = model.settings().get("decay")
        # ML and MAP have a decay of 1 unless given one, and then may have a window instead.
        if isinstance(decay, float) and (decay < 1 or "decay" in model.given()):
            found[f"trust.{name}.decay"] = Control(f"Decay of {name}", decay, 0 <= decay <= 1)
    counted = all(g.count is not None or g.nodes is not None for g in point.population.values())
    for name, value in point.network.arguments.items():
        if type(value) is int and name != "seed" and not (name == "n" and counted):
            label = "Size (network.n)" if name == "n" else f"network.{name}"
            found[f"network.{name}"] = Control(label, value)
    values = dict(flattened(point.table()))
    for key, _ in flattened(study.sweep | study.tune):
        if type(values.get(key)) in (int, float) and key not in ("seed", "replicates"):
            found.setdefault(key, Control(key, values[key]))
    return found | {"seed": Control("Seed", values["seed"])}


def adjusted(point: Scenario, values: Mapping[str, str | float]) -> Scenario:
    """The scenario with its controls' values, which may be as they were typed."""
    return point.with_values({key: _number(key, str(value)) for key, value in values.items()})


def _number(key: str, text: str) -> int | float:
    try:
        number = int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        raise InputError(f"{key}: give a number, not {text!r}") from None
    # A count may be written as 1e3. Past 2⁵³, a float no longer says which integer was meant.
    return int(number) if abs(number) < 2**53 and number % 1 == 0 else number
