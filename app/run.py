"""`trustsim run`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from trustsim.app.options import (
    REPEATED,
    Cases,
    Out,
    Overwrite,
    Plugins,
    Scheduler,
    Settings,
    Sweeps,
    Workers,
    load,
    watch_study,
)

if TYPE_CHECKING:
    from trustsim.analysis import Results
    from trustsim.analysis.studies.running.dispatch import Progress

MOST_TUNED = 40
"""The rows of tuned values that are printed."""


def run(
    scenario: str,
    /,
    *,
    out: Out = None,
    settings: Settings = (),
    sweep: Sweeps = (),
    case: Cases = (),
    plugin: Plugins = (),
    workers: Workers = None,
    scheduler: Scheduler = None,
    record: Annotated[tuple[Literal["trust", "interactions"], ...], REPEATED] = (),
    report: bool = True,
    overwrite: Overwrite = False,
) -> int:
    """Run a scenario, and compare its trust models beside exact theory.

    Parameters
    ----------
    scenario
        A TOML file, or the name of a built-in scenario (see `trustsim scenarios`).
    record
        Also keep each edge's final trust, or every interaction.
    report
        Write figures, tables and report.html besides the CSV files.
    """
    from trustsim import analysis

    study = load(scenario, plugin, settings, sweep, case)

    def work(folder: Path, progress: "Progress") -> "Results":
        return analysis.run(
            study,
            folder,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            overwrite=overwrite,
            records=record,
            report=report,
            name=Path(scenario).stem,
        )

    results, folder = watch_study(out, scenario, work)
    _show(results, folder)
    return 1 if results.failures else 0


def _show(results: "Results", folder: Path) -> None:
    from trustsim.analysis.output.reports.facts import facts, failures
    from trustsim.analysis.output.tables.rankings import NOTHING, rankings
    from trustsim.analysis.output.tables.tuning import tuned_values
    from trustsim.analysis.output.terminal import print_frame
    from trustsim.analysis.output.views.comparisons import comparisons
    from trustsim.analysis.output.views.view import View
    from trustsim.sim.network import Reading

    for reading in results.record["graphs_read"]:
        print(Reading(**reading))
    view = View(results)
    print(facts(view), end="\n\n")
    for title, table in (tables := rankings(comparisons(results))).items():
        print_frame(table, title)
    if not tables:
        print(NOTHING)
    if "tuning" in results.tables:
        print_frame(tuned_values(view).head(MOST_TUNED), "Tuned values (all in tuning.csv)")
    page = folder / "report.html"
    print(
        f"The results are in {folder}."
        + (f" Open {page}" if page.name in results.record["files"] else "")
    )
    for line in [*results.caveats, *failures(view)]:
        print(f"trustsim: {line}", file=sys.stderr)
