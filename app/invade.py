"""`trustsim invade`."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from trustsim.app.options import (
    Cases,
    Flag,
    Out,
    Overwrite,
    Plugins,
    Scheduler,
    Settings,
    Sweeps,
    Words,
    Workers,
    keys_of,
    load,
    watch_study,
)

if TYPE_CHECKING:
    from trustsim.analysis.invasions import Invasions
    from trustsim.analysis.studies.running.dispatch import Progress
    from trustsim.sim import Scenario

MOST_ROWS = 40


def invade(
    scenario: str,
    /,
    *,
    runs: int | None = None,
    out: Out = None,
    resident: Words = (),
    mutant: Words = (),
    settings: Settings = (),
    sweep: Sweeps = (),
    case: Cases = (),
    plugin: Plugins = (),
    workers: Workers = None,
    scheduler: Scheduler = None,
    report: bool = True,
    overwrite: Overwrite = False,
    critical_benefit: Flag = False,
) -> int:
    """Find the chance that one mutant takes over, and which groups are stable.

    Parameters
    ----------
    scenario
        A TOML file with [payoff] and [evolution], or the name of a built-in scenario.
    runs
        The invasions for each pair of groups, at each point of the sweep. By default, 1,000.
    resident
        A group to invade. Repeat for more. By default, all.
    mutant
        A group that invades. Repeat for more. By default, all.
    report
        Draw the figure, besides writing the CSV files.
    critical_benefit
        Simulate nothing, and print the ratio of benefit to cost above which cooperators are
        favoured on the scenario's graph, under death_birth and weak selection.
    """
    from trustsim import analysis
    from trustsim.agents.errors import InputError
    from trustsim.analysis.studies.invasions.plan import require_effect
    from trustsim.analysis.studies.invasions.runner import RUNS

    study = load(scenario, plugin, settings, sweep, case)
    if critical_benefit:
        given = {
            "--runs": runs is not None,
            "--out": out,
            "--resident": resident,
            "--mutant": mutant,
            "--workers": workers is not None,
            "--scheduler": scheduler,
            "--no-report": not report,
            "--overwrite": overwrite,
        }
        changed = keys_of([*settings, *sweep, *(text.partition(":")[2] for text in case)])
        unused = [option for option, is_given in given.items() if is_given]
        unused += [key for key in changed if key.partition(".")[0] != "network"]
        if unused:
            raise InputError(
                f"--critical-benefit prints a property of the graph, so {unused[0]} plays no part "
                "in it. Leave it out."
            )
        _show_critical_benefits(study)
        return 0
    for key in keys_of(settings):
        require_effect(study, f"--set {key}", [key])

    def work(folder: Path, progress: "Progress") -> "Invasions":
        return analysis.invade(
            study,
            folder,
            runs=RUNS if runs is None else runs,
            residents=resident,
            mutants=mutant,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            overwrite=overwrite,
            report=report,
        )

    results, folder = watch_study(out, scenario, work)
    _show(results, folder)
    return 1 if results.failures else 0


def _show(results: "Invasions", folder: Path) -> None:
    from trustsim.analysis.output.labels import short_names
    from trustsim.analysis.output.terminal import print_frame

    pairs, names = results.invasion, short_names(results.swept)
    shown = pairs.drop(columns=["runs", "takeovers"]).dropna(axis="columns", how="all")
    tables = {
        f"The chance of a takeover, from {results.record['runs']:,} runs each": shown,
        "Which groups are stable": results.stability,
    }
    for title, table in tables.items():
        cut = f" (the first {MOST_ROWS} of {len(table):,} rows)" * (len(table) > MOST_ROWS)
        print_frame(table.head(MOST_ROWS).rename(columns=names), title + cut)
    if unfinished := pairs["unfinished"].sum():
        print(
            f"Of {pairs['runs'].sum():,} runs, {unfinished:,} had not ended by the last tick. The "
            "intervals allow for either ending. Raise `ticks` to narrow them."
        )
    print(f"The results are in {folder}.")
    for name, error in results.failures.items():
        print(f"trustsim: {name} failed: {error}", file=sys.stderr)


def _show_critical_benefits(study: "Scenario") -> None:
    from trustsim.analysis.studies.running.sweep import points
    from trustsim.analysis.theory.evolution.critical_benefit import critical_benefit

    graphs = {point.scenario.network: point.name for point in reversed(points(study))}
    for graph, name in reversed(graphs.items()):
        ratio = critical_benefit(graph)
        answer = f"{ratio:.9g} times the cost" if math.isfinite(ratio) else "none is enough"
        print(f"Critical benefit{f' at {name}' * (len(graphs) > 1)}: {answer}.")
    print("That is for the donation game under death_birth and weak selection.")
