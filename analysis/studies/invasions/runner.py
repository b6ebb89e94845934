"""Run an invasion study, from its scenario to its results."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trustsim.agents.errors import InputError
from trustsim.analysis.invasions import TABLES, Invasions
from trustsim.analysis.studies.invasions.plan import RUN, InvasionPlan, run_batch
from trustsim.analysis.studies.invasions.verdicts import estimate, stability
from trustsim.analysis.studies.running.conduct import check_study, conduct, fill, silent
from trustsim.analysis.studies.running.dispatch import Progress
from trustsim.analysis.studies.running.sweep import Point
from trustsim.analysis.studies.storage.csv_files import column_types
from trustsim.analysis.studies.storage.record import plain_record
from trustsim.analysis.studies.storage.store import Store
from trustsim.analysis.theory.assumptions import NoResult
from trustsim.analysis.theory.evolution.fixation import fixation
from trustsim.sim.scenario import Scenario

RUNS, MOST_RUNS = 1000, 100_000_000


def invade(
    scenario: Scenario,
    out: Path | str | None = None,
    *,
    runs: int = RUNS,
    residents: Sequence[str] = (),
    mutants: Sequence[str] = (),
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    overwrite: bool = False,
    report: bool = True,
) -> Invasions:
    """For each pair of groups, the chance that one mutant takes over from the residents.

    Residents hold every place until the scenario's `burn_in` is over, and then a random one turns
    into a mutant. A run that is still mixed after the scenario's `ticks` is unfinished.

    Args:
        runs: The invasions for each pair, at each point of the sweep.
        residents: The groups to invade. By default, all.
        mutants: The groups that invade them. By default, all.
        report: Whether ``out`` gets a figure besides the CSV files.

    The other arguments are those of `run`.
    """
    check_study(scenario, workers, scheduler)
    if type(runs) is bool or not isinstance(runs, (int, np.integer)) or not 1 <= runs <= MOST_RUNS:
        raise InputError(f"runs: give a whole number from 1 to {MOST_RUNS:,}, not {runs!r}")
    residents, mutants = ([n] if isinstance(n, str) else list(n) for n in (residents, mutants))

    def study(plan: InvasionPlan, store: Store, stage: Path | None) -> Invasions:
        kept, failures = fill(plan, store, run_batch, workers, scheduler, progress or silent)
        return _results(plan, store, kept, failures)

    make_plan = partial(InvasionPlan, runs=int(runs), residents=residents, mutants=mutants)
    files = Invasions.file_names(report)
    return conduct(scenario, make_plan, study, out, lambda plan: files, overwrite, report)


def _results(
    plan: InvasionPlan, store: Store, kept: list[int], failures: dict[str, str]
) -> Invasions:
    rows, points = {}, []
    for index in kept:
        point, key = plan.points[index], plan.needs[index].world
        stored = b"".join(store.read("tally", key, range(plan.replicates[key])))
        theory, gap = _theory(point, plan.scenario)
        rows[index] = point.values | estimate(np.frombuffer(stored, RUN, plan.runs), theory)
        points.append({"values": point.values, "theory_gap": gap})
    every_pair = [rows.get(index, point.values) for index, point in enumerate(plan.points)]
    frames = pd.DataFrame(rows.values()), stability(pd.DataFrame(every_pair), plan.swept)
    tables = {
        name: pa.Table.from_pandas(frame, preserve_index=False)
        for name, frame in zip(TABLES, frames, strict=True)
    }
    columns = {name: column_types(table.schema) for name, table in tables.items()}
    return Invasions(plain_record(plan, failures) | {"points": points, "columns": columns}, tables)


def _theory(point: Point, study: Scenario) -> tuple[float, str | None]:
    """The exact chance, or else NaN and the reason."""
    if not study.theory:
        return math.nan, "the scenario has theory = false"
    try:
        return fixation(point.scenario, point.values["resident"], point.values["mutant"]), None
    except NoResult as reason:
        return math.nan, str(reason)
