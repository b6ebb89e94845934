"""Scenarios as TOML files. A file is data, and never runs code."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trustsim.agents.errors import InputError, about
from trustsim.sim.scenario import Scenario
from trustsim.sim.scenario.keys import with_values
from trustsim.sim.scenario.scenario_text import write_table

MOST_BYTES = 64 * 2**20

# What a line that is not TOML may show, and the fix.
_SLIPS = {
    r"[“”‘’]": 'Use straight quotes (").',
    r"\u00a0": "Replace its non-breaking spaces with ordinary ones.",
    r'"[^"]*\\': "Put a path with backslashes in single quotes, or use forward slashes.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*-?\d+,\d+\s*(#|$|})": "Write numbers with a decimal point and no commas, as in 0.5.",
    r"[=\[,]\s*\.\d|\d\.\s*([,\]}]|$)": "Put a digit on both sides of a decimal point, as in 0.5.",
    r"=\s*(?!true\b|false\b)[A-Za-z]": 'Put text in quotes, as in kind = "beta".',
    r"{[^}]*$": "Keep a table in { } on one line.",
    r"^[^=]*:": "Write key = value.",
}
_OTHER_FILE = (
    "A scenario is a TOML file, such as `trustsim scenarios demo` prints. A graph goes in its "
    "network.file, Python classes go to --plugin, and a log goes to `trustsim replay`."
)


def read(path: str | Path, values: Mapping[str, Any] | None = None) -> Scenario:
    """The scenario in a file, with some dotted keys set anew before it is checked."""
    path = Path(path)
    with about(path):
        try:
            table = with_values(_parse(_text(path), path.suffix.lower()), values or {})
            return Scenario.parse(_anchored(table, path.parent))
        except RecursionError:
            raise InputError("its lists or tables are nested too deeply") from None


def to_toml(scenario: Scenario) -> str:
    """The text of a file that loads back as an equal scenario."""
    try:
        return write_table(scenario.table())
    except TypeError as error:
        raise InputError(
            f"a scenario file holds only numbers, text, lists and tables ({error}). Write a graph "
            'that is in memory to a file, and set network = { file = "…" }.'
        ) from None


def save(scenario: Scenario, path: str | Path, overwrite: bool = False) -> None:
    """Write a scenario file."""
    text = to_toml(scenario)
    try:
        with open(path, "w" if overwrite else "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists already. Choose another name.") from None


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        raise InputError("there is no such scenario file") from None
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("a scenario is a TOML file. Save it as UTF-8 text.") from None
    if len(text) > MOST_BYTES:
        raise InputError(f"a scenario is a TOML file of at most {MOST_BYTES // 2**20} MiB")
    return text


def _parse(text: str, suffix: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        place = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error))
        if not place:
            raise InputError(f"this is not valid TOML: {error}") from None
        line = text.split("\n")[int(place[2]) - 1][:200].strip(" \t")
        fix = next((fix for slip, fix in _SLIPS.items() if re.search(slip, line)), "")
        if "overwrite" in place[1] or "twice" in place[1]:
            fix = "Give each key and each table once."
        if suffix != ".toml" and place[2] == "1":
            fix = _OTHER_FILE
        raise InputError(f"line {place[2]}: {place[1]} in {line!r}. {fix}".strip()) from None


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """The value with its graph files, in sweeps and cases too, found from the scenario's folder."""
    if isinstance(value, dict):
        return {name: _anchored(item, folder, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list) and key.startswith(".sweep"):
        return [_anchored(item, folder, key) for item in value]
    if isinstance(value, str) and key.endswith(".network.file") and not value.startswith("~"):
        return str(folder.absolute() / value)
    return value
