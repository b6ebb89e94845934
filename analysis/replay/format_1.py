"""What the record of a replay of format 1 lacks, worked out from the files beside it."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trustsim.agents.errors import InputError
from trustsim.analysis.replay.design import Design
from trustsim.analysis.studies.storage.saved_tables import read_table
from trustsim.analysis.theory.decay.best import best_decay
from trustsim.sim.readers.columns import INTEGER
from trustsim.sim.scenario import scenario_file

TEXT, WHOLE, NUMBER = "string", "int64", "double"
DATE = re.compile(r"[-\d]+ [\d:]+\.?(\d*)")
UNITS = {0: "s", 3: "ms", 6: "us", 9: "ns"}
"""Of a date, by the digits after its seconds."""


def columns(folder: Path, record: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Each table's columns and their types. Those of ids and times show in their text."""

    def texts(table: str, column: str) -> list[str]:
        path = folder / f"{table}.csv"
        return read_table(path, {**record, "columns": {table: {column: TEXT}}})[0].to_pylist()

    roles = ["rater", "ratee"] if record["per"] == "rater" else ["ratee"]
    ids = {role: WHOLE if _are_whole(texts("trust", role)) else TEXT for role in roles}
    interval = dict.fromkeys(["ci_low", "ci_high"], NUMBER)
    summary = {"model": TEXT, "metric": TEXT, "mean": NUMBER} | interval
    pair = dict.fromkeys(["model", "other", "metric"], TEXT)
    means = {"ratings": WHOLE, "trust": NUMBER, "outcome": NUMBER}
    time = _type_of_times(texts("series", "time"))
    return {
        "summary": summary,
        "ranking": {"rank": WHOLE} | summary | {"tied_with": TEXT},
        "comparisons": pair | {"difference": NUMBER} | interval | {"p_value": NUMBER},
        "trust": ids | {"ratings": WHOLE} | dict.fromkeys(record["models"], NUMBER),
        "calibration": {"model": TEXT, "bin": WHOLE} | means,
        "series": {"model": TEXT, "ratee": ids["ratee"], "time": time} | means,
    }


def design(file: Path, facts: Mapping[str, Any]) -> Design:
    """The design, with the chain in the replay's scenario. The fit's `first` was not saved."""
    group = scenario_file.read(file).population.get("fitted")
    if group and group.behaviour.sample.initial.shape == (1, facts["states"]):
        occupancy, transition, emission = (part[0] for part in group.behaviour.sample)
        parts = {"occupancy": occupancy, "transition": transition, "emission": emission}
        decay = float(f"{facts['best_decay']:.6}")  # As the scenario has it.
        found = Design.restored(
            {**facts, **parts, "first": [None] * facts["states"], "best_decay": decay}
        )
        # The record has one figure that follows from the chain, by which an edit shows.
        if math.isclose(
            best_decay(found.chain).error, facts["best_error"], rel_tol=1e-6, abs_tol=1e-12
        ):
            return found
    raise InputError(f"{file} has been edited, and no other file holds the fitted behaviour.")


def _are_whole(texts: list[str]) -> bool:
    return all(re.fullmatch(INTEGER, text) for text in texts)


def _type_of_times(texts: list[str]) -> str:
    if date := DATE.fullmatch(texts[0] if texts else ""):
        return f"timestamp[{UNITS[len(date[1])]}]"
    return WHOLE if _are_whole(texts) else NUMBER
