"""The options that several commands share."""

import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from cyclopts import Parameter

if TYPE_CHECKING:
    from trustsim.analysis.studies.running.dispatch import Progress
    from trustsim.sim import Scenario

REPEATED = Parameter(json_list=False, show_default=False)
"""Each use of such an option takes one word as it stands, even if it looks like JSON."""

Result = TypeVar("Result")

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Words = Annotated[tuple[str, ...], REPEATED]
Settings = Annotated[
    Words,
    Parameter(name="--set", help="KEY=VALUE, as in trust.fading.decay=0.8. Repeat for more."),
]
Plugins = Annotated[
    tuple[Path, ...],
    REPEATED,
    Parameter(help="A Python file with your own trust models, behaviours, metrics or agents."),
]
Out = Annotated[
    Path | None,
    Parameter(
        help="The results folder. A stopped study goes on from the work in it. By default "
        "results/NAME, or results/NAME-2 and so on if that holds another study."
    ),
]
Sweeps = Annotated[
    Words,
    Parameter(help="KEY=A,B,C or KEY=FROM:TO:STEPS, with :log at the end for a logarithmic range."),
]
Cases = Annotated[
    Words,
    Parameter(
        help="NAME:KEY=VALUE, a change in the case of that name; or NAME, a case with no changes."
    ),
]
Workers = Annotated[int | None, Parameter(help="How many cores to use. By default, all.")]
Scheduler = Annotated[str | None, Parameter(help="The address of a Dask scheduler to run on.")]
Overwrite = Annotated[
    Flag,
    Parameter(help="Replace other results in the folder. Files that you edited are set aside."),
]


def load(scenario: str, plugins: Sequence[Path], *changes: Sequence[str]) -> "Scenario":
    """The scenario that a command names, with the changes that `override` takes."""
    from trustsim import scenarios
    from trustsim.scenarios.overrides import override

    for file in plugins:
        scenarios.load_plugin(file)
    return override(scenarios.load(scenario), *changes)


def keys_of(changes: Sequence[str]) -> list[str]:
    """The key of each KEY=VALUE."""
    return [text.partition("=")[0].strip() for text in changes if text]


def into_folder(
    out: Path | None, source: str | Path, work: Callable[[Path], Result]
) -> tuple[Result, Path]:
    """Do the work in --out, or else in the first of results/NAME, NAME-2, … that takes it."""
    from trustsim.analysis import Occupied

    if out:
        return work(out), out
    name, number = Path(source).stem, 1
    while True:
        folder = Path("results", f"{name}-{number}" if number > 1 else name)
        with suppress(Occupied):
            return work(folder), folder
        number += 1


def watch_study(
    out: Path | None, scenario: str, study: Callable[[Path, "Progress"], Result]
) -> tuple[Result, Path]:
    """Run a study into its folder under a progress bar. The caller prints what went amiss."""
    from trustsim.agents.errors import InputError
    from trustsim.analysis import Occupied
    from trustsim.analysis.output.terminal import progress_bar
    from trustsim.analysis.studies.running.runner import Caveat

    def work(folder: Path) -> Result:
        with progress_bar("preparing") as update, warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"\d+ of \d+ points failed")
            warnings.simplefilter("ignore", Caveat)
            return study(folder, lambda stage, done, total: update(done, total, stage))

    try:
        return into_folder(out, scenario, work)
    except Occupied:
        raise
    except InputError as error:
        raise InputError(f"{scenario}: {error}") from error
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise
