"""What `trustsim decay`, `risk` and `ban` share: lists of numbers in, one row and a plot out."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trustsim.agents.behaviours.markov import HMM
from trustsim.agents.chains import Chain
from trustsim.agents.errors import InputError
from trustsim.analysis.output.terminal import print_table
from trustsim.analysis.theory.markov import picked

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def numbers(text: str, option: str) -> list[float]:
    try:
        return [float(part) for part in text.strip("[] ").split(",")]
    except ValueError:
        raise InputError(
            f"{option} takes numbers with commas between them, such as 0.2,0.8, not {text!r}."
        ) from None


def pseudo_counts(text: str, option: str) -> list[float] | float:
    """One number for each outcome, or one for all."""
    counts = numbers(text, option)
    return counts if len(counts) > 1 else counts[0]


def chains_of(
    successes: dict[str, str], stability: float | None, transition: str | None, initial: str | None
) -> list[Chain]:
    """A chain for each option that gives chances of success. One with a single chance is fixed."""
    moves: dict[str, Any] = {"stability": stability}
    if transition is not None:
        moves["transition"] = [numbers(row, "--transition") for row in transition.split(";")]
    if initial is not None:
        moves["initial"] = numbers(initial, "--initial")
    given = {option: numbers(text, option) for option, text in successes.items()}
    several = any(len(success) > 1 for success in given.values())
    if not several and transition is None and (stability, initial) != (None, None):
        raise InputError(
            "--stability and --initial are for a partner with several states, such as 0.9,0.1."
        )
    chains = []
    for option, success in given.items():
        if len(success) > 1 and (stability is None) == (transition is None):
            raise InputError(
                f"{option} has several states. Give one of --stability and --transition."
            )
        # The options on moves belong to the other partner, if there is one who moves.
        fixed = len(success) == 1 and (several or moves == {"stability": None})
        behaviour = HMM.parse({"success": success} | ({"transition": [[1]]} if fixed else moves))
        chains.append(picked(behaviour.sample, 0))
    return chains


def check_plot(path: Path | None, overwrite: bool) -> None:
    """Refuse a file that cannot take the plot, before any work is done."""
    if overwrite and not path:
        raise InputError("--overwrite replaces the file of --plot, and none is given.")
    if path:
        from trustsim.analysis.output.theory_figures import check_free

        if path.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise InputError(f"--plot takes a .png, .pdf or .svg file, not {path}.")
        check_free([path], overwrite)


def save_plot(figure: "Figure", path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def show(answer: "pd.DataFrame", meanings: dict[str, str], as_json: bool, title: str) -> None:
    """Print a table's one row, as JSON at full precision or beside what each number means."""
    row = answer.to_dict("records")[0]
    if as_json:
        missing = {
            key: None for key, x in row.items() if isinstance(x, float) and not math.isfinite(x)
        }
        print(json.dumps(row | missing, indent=2))
        return
    rows = [(key, row[key], meaning) for key, meaning in meanings.items() if key in row]
    print_table(["", "value", "meaning"], rows, title)
    if "note" in row:
        print(row["note"])
