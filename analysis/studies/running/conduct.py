"""What studies of every kind share: plan, go on from stored work, fill the store, and publish."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from trustsim.agents.errors import InputError
from trustsim.agents.randomness import new_seed
from trustsim.analysis.studies.running.dispatch import Dispatcher, Progress
from trustsim.analysis.studies.running.identities import Computation
from trustsim.analysis.studies.running.plan import Plan
from trustsim.analysis.studies.running.sweep import lacks_seed
from trustsim.analysis.studies.running.workers import check_workers, open_workers
from trustsim.analysis.studies.storage.folder import opened, storage_errors
from trustsim.analysis.studies.storage.store import Entry, Store
from trustsim.sim.scenario import Scenario


def conduct(
    scenario: Scenario,
    make_plan: Callable[[Scenario], Plan],
    study: Callable[[Any, Store, Path | None], Any],
    out: Path | str | None,
    files: Callable[[Any], list[str]],
    overwrite: bool,
    report: bool,
) -> Any:
    """Plan a study of any kind, go on from the work in its folder, and publish its results there.

    ``study`` makes the results from the plan, the store, and a place for files that it streams.
    """
    if out is None:
        plan = make_plan(_seeded(scenario, None))
        with storage_errors("the folder for temporary files"), closing(Store()) as store:
            plan.resume(store)
            results = study(plan, store, None)
    else:
        with opened(Path(out), overwrite) as folder:
            store = folder.store
            seed = store.recall("seed", (folder.earlier.get("scenario") or {}).get("seed"))
            plan = make_plan(_seeded(scenario, seed))
            plan.resume(store)
            folder.spare(plan.graph_files, files(plan))
            folder.admit(plan.outline, files(plan), plan)
            if lacks_seed(scenario):
                store.note("seed", plan.scenario.seed)
            results = study(plan, store, folder.stage)
            store.note("studies", [folder.earlier.get("fingerprint"), plan.fingerprint])
            results.publish(folder, report)
            # To run a finished study again must not cost a larger one its unfinished work.
            if overwrite or folder.earlier.get("fingerprint") != plan.fingerprint:
                store.keep(plan.wanted())
    if failures := results.failures:
        listed = "".join(f"\n{name}: {error}" for name, error in list(failures.items())[:10])
        warnings.warn(f"{len(failures)} of {len(plan.points)} points failed:{listed}", stacklevel=3)
    return results


def fill(
    plan: Plan,
    store: Store,
    job: Callable[..., list[Entry]],
    workers: int | None,
    scheduler: Any,
    progress: Progress,
) -> tuple[list[int], dict[str, str]]:
    """Do the work that the store lacks. Returns the whole points, and the others' errors."""
    with unmixed(plan, store), dispatching(plan, store, workers, scheduler, progress) as dispatcher:
        dispatcher.simulate(job)
        dispatcher.expect()
    kept = _survivors(plan, store, dispatcher.failures)
    return kept, {plan.points[i].name: _message(e) for i, e in sorted(dispatcher.failures.items())}


@contextmanager
def dispatching(
    plan: Plan, store: Store, workers: int | None, scheduler: Any, progress: Progress
) -> Iterator[Dispatcher]:
    with closing(open_workers(plan, workers, scheduler)) as hands:
        yield Dispatcher(plan, store, hands, progress)


def check_study(scenario: Any, workers: Any, scheduler: Any) -> None:
    if not isinstance(scenario, Scenario):
        raise InputError("Give a Scenario, from `scenarios.load(name)` or `Scenario.parse(table)`.")
    check_workers(workers, scheduler)


def _seeded(scenario: Scenario, earlier: int | None) -> Scenario:
    if not lacks_seed(scenario):
        return scenario
    return scenario.model_copy(update={"seed": new_seed() if earlier is None else earlier})


@contextmanager
def unmixed(plan: Plan, store: Store) -> Iterator[None]:
    """Keep no work if a plug-in's values change meanwhile, for some of it may have used either."""
    try:
        yield
    finally:
        for changed in filter(Computation.has_changed, plan.computations):
            store.keep({})
            raise InputError(
                f"What {type(changed.plugin).__name__} computes changed during the run, as when a "
                "file that it reads is edited. Run the study again."
            )


def _survivors(plan: Plan, store: Store, failures: Mapping[int, BaseException]) -> list[int]:
    """The points that did not fail, of which there must be one."""
    kept = [index for index in range(len(plan.points)) if index not in failures]
    if kept:
        # Work that no result shows must not make the mended scenario count as another study.
        shown = {key for index in kept for key in plan.needs[index].units.values()}
        store.note("spare", sorted(plan.units.keys() - shown))
        return kept
    stored = store.numbers("tally").keys()
    begun = any(stored >= set(need.units.values()) for need in plan.needs)
    if not begun and stored <= plan.units.keys() and not store.recall("studies"):
        store.keep({})  # Not one run came through, so the input is at fault: leave nothing.
    if not plan.swept:
        raise failures[0]
    first = f"at {plan.points[0].name}: {_message(failures[0])}"
    raise InputError(f"Every point failed. The first, {first}") from failures[0]


def _message(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else repr(error)


def silent(stage: str, done: float, total: int) -> None:
    pass
