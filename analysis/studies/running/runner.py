"""Run a study, from its scenario to its results."""

import warnings
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.analysis.results import Results
from trustsim.analysis.studies.adapting.plan import AdaptivePlan
from trustsim.analysis.studies.running import jobs
from trustsim.analysis.studies.running.conduct import (
    check_study,
    conduct,
    dispatching,
    fill,
    silent,
    unmixed,
)
from trustsim.analysis.studies.running.dispatch import Progress
from trustsim.analysis.studies.running.plan import Plan
from trustsim.analysis.studies.storage import node_labels
from trustsim.analysis.studies.storage.csv_files import column_types, stream_csv
from trustsim.analysis.studies.storage.record import make_record
from trustsim.analysis.studies.storage.saved_tables import file_names
from trustsim.analysis.studies.storage.store import Store
from trustsim.analysis.studies.tables.details import Details
from trustsim.analysis.studies.tables.rows import RECORDS, table_names
from trustsim.analysis.studies.tables.tables import StudyTables
from trustsim.sim.scenario import Scenario


class Caveat(UserWarning):
    """A study has results, but fell short of something that its scenario asks for."""


def run(
    scenario: Scenario,
    out: Path | str | None = None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    overwrite: bool = False,
    records: Sequence[str] = (),
    report: bool = True,
    model: type | None = None,
    name: str | None = None,
) -> Results:
    """Simulate every point and replicate of a scenario, beside exact theory.

    A point that fails is left out, with a warning and an entry in `Results.failures`. What
    tuning or `until` fell short of is a warning too, and is in `Results.caveats`.

    Args:
        out: A folder in which work is stored as it completes, and the results at the end. A study
            goes on from the work that it finds there.
        workers: How many cores to use. By default, all.
        scheduler: A Dask scheduler's address, or a ``Client``, to run on instead.
        progress: Is called with the stage, the jobs done and their total. It may raise to stop.
        overwrite: Whether to replace other results in ``out``. Edited files are set aside.
        records: What else to keep: "trust" for each edge's final trust, and "interactions".
        report: Whether ``out`` gets figures, tables and report.html besides the CSV files.
        model: A subclass of `TrustNetwork` to run each replicate as, which sets the scenario's.
        name: The title of the report. By default, the name of its folder.
    """
    records = sorted({records} if isinstance(records, str) else set(records))
    check_study(scenario, workers, scheduler)
    _check_records(records, out)
    scenario = scenario.with_values({"model": model}) if model else scenario
    study = partial(
        _study, name=name, workers=workers, scheduler=scheduler, progress=progress or silent
    )

    def files(plan: AdaptivePlan) -> list[str]:
        tables = table_names(point.scenario for point in plan.points)
        return file_names([*tables, *["tuning"] * plan.tuned, *records], report)

    make_plan = partial(AdaptivePlan, records=records)
    results = conduct(scenario, make_plan, study, out, files, overwrite, report)
    for caveat in results.caveats:
        warnings.warn(caveat, Caveat, stacklevel=2)
    return results


def _check_records(records: list[str], out: Any) -> None:
    for name in records:
        if name not in RECORDS:
            raise unknown("record", name, RECORDS)
    if "interactions" in records and out is None:
        raise InputError("Interactions are streamed to a file, so recording them needs `out`.")


def _study(
    plan: AdaptivePlan,
    store: Store,
    stage: Path | None,
    name: str | None,
    workers: int | None,
    scheduler: Any,
    progress: Progress,
) -> Results:
    def simulate(part: Plan, into: Store, name: str) -> dict[int, BaseException]:
        with dispatching(part, into, workers, scheduler, progress) as dispatcher:
            dispatcher.simulate(jobs.simulate, name)
        return dispatcher.failures

    with unmixed(plan, store):
        plan.settle(store, simulate)
    kept, failures = fill(plan, store, jobs.simulate, workers, scheduler, progress)
    tables = StudyTables(plan, store, kept, lambda done: progress("saving", done, len(kept)))
    kind = node_labels.common_kind(run["labels"] for runs in tables.facts.values() for run in runs)
    details, made = Details(plan, kept, kind), dict[str, Any](tables.tables)
    if plan.tuned:
        made["tuning"] = plan.tuning_table(kept)
    if "trust" in plan.records:
        made["trust"] = details.trust(store)
    columns = {name: column_types(table.schema) for name, table in made.items()}
    if stage and "interactions" in plan.records:
        parts = details.interactions(partial(progress, "recording"))
        first, made["interactions"] = next(parts), stage / "interactions.csv"
        columns["interactions"] = column_types(first.schema)
        stream_csv(first.column_names, chain([first], parts), made["interactions"])
    progress("saving", len(kept), len(kept))
    record = make_record(plan, store, tables, failures)
    record["name"] = name
    record |= {"caveats": plan.caveats(kept), "node_labels": kind, "columns": columns}
    for index, point in zip(tables.facts, record["points"], strict=True):
        point |= plan.facts(index)
    return Results(record, made, plan.scenario, details.nodes)
