"""The engine: it takes one replicate's state through its ticks."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from numbers import Integral
from typing import Any

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.trust.ledger import NO_CONTEXTS, RATING
from trustsim.sim.engine import schedule
from trustsim.sim.engine.lists import list_of
from trustsim.sim.engine.program import Now, Outdated, Program, Stage
from trustsim.sim.engine.stages.consulting import context_along
from trustsim.sim.engine.stages.recording import Observer
from trustsim.sim.engine.stages.trusting import Trusting
from trustsim.sim.engine.state import State
from trustsim.sim.engine.tick import Hooks, Tick
from trustsim.sim.engine.workspace import Workspace
from trustsim.sim.layout import Tally
from trustsim.sim.setup import Setup

Progress = Callable[[float], None]
"""Is told, from any thread, each further share of the run that is done. It may raise to stop it."""


class Engine:
    """A state, and the programs that are made from it. A copy of it makes its programs anew."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.scenario, self.state = setup, setup.scenario, State(setup)
        self.layout = self.state.layout
        self._hooks: list[Hooks] = []
        self._observer: Observer | None = None
        self._broken = self._running = False
        self.reset()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tick": None, "_programs": {}, "_trusted": {}}

    @property
    def tick(self) -> int:
        """The ticks that are complete."""
        return self.state.tick

    @property
    def interactions(self) -> int:
        return self.state.sums.meetings

    def reset(self) -> None:
        """Drop the programs, which hold the addresses of the state's arrays."""
        self._tick: Tick | None = None
        self._programs: dict[Any, Any] = {}
        self._trusted: dict[tuple[str, bool], tuple[int, bool]] = {}
        """When each model's trust, without or with reputations, was last known to be up to date."""

    def hook(self, hooks: Hooks) -> None:
        """Add further stages to each tick from now on."""
        self._hooks.append(hooks)
        self.state.coupled = True
        self.reset()

    def as_between_ticks(self, act: Callable[[], None], workspace: Workspace) -> Iterator[Stage]:
        """Stages for Python that may make edits, and at once read what follows from them."""

        def pause(now: Now) -> None:
            self._running = False
            act()
            self._running = True

        def resume(now: Now) -> None:
            if self._tick is None or self._tick.workspace is not workspace:
                raise Outdated

        yield Stage(None, then=pause)
        yield Stage(None, then=resume)

    def open(self) -> None:
        """Allow the population to change from now on."""
        if not self.state.changes:
            self.state.open()
            self.reset()

    def edit(self, edit: Callable[..., None], *arguments: int) -> None:
        """Make one of the edits of `population.world`, from Python."""
        self.open()
        edit(self.state.world(), *arguments)
        self._trusted.clear()

    def observe(self, observer: Observer) -> None:
        """Show every meeting from now on, by the end of each `advance`, and in no fixed order."""
        self._observer = observer
        self.reset()

    def advance(self, ticks: int, workers: int = 1, progress: Progress | None = None) -> None:
        """Run so many more ticks."""
        state, end = self.state, self.require_ticks(ticks)
        _require_count("workers", workers, 1)
        block = ticks if state.coupled else schedule.block_length(len(state.nodes.groups))
        if not state.coupled and state.chains.make_room(min(block, ticks)):
            self.reset()
        threaded = ticks > 1 and not state.coupled and self.scenario.compiled and not self._observer
        workers = min(workers, state.lanes) if threaded else 1
        with ExitStack() as stack:
            spread: Any = map
            if workers > 1:
                spread = stack.enter_context(ThreadPoolExecutor(workers)).map
            stack.push(self._note_failure)  # Tell the threads before waiting for them.
            while state.tick < end:
                self._block(min(block, end - state.tick), workers, spread, progress)
            self.stages.recording.show()
            self.check_seals()

    def step(self, more: Callable[[Tick], Program]) -> None:
        """Run one tick, by a program that ``more`` makes of its stages and any others."""
        end = self.require_ticks(1)
        try:
            self._run("step", more, end, 1)
        except BaseException:
            self._broken = True
            raise
        self.state.tick, self.state.chains.latest = end, 0
        self._trusted.clear()
        if self._observer:
            self.stages.recording.show()
        if end.bit_count() == 1:  # Only at powers of 2, as large tables are slow to compare.
            self.check_seals()

    @property
    def stages(self) -> Tick:
        """The stages of a tick, which are compiled when first asked for."""
        if self._tick is None:
            self._tick = Tick(self.state, self._hooks, self._observer)
            for name, trusting in self._tick.trusting.items():
                if trusting.keeps_trust:
                    self._work_out(name, trusting.keeps_reputations)
        return self._tick

    def settle(self) -> None:
        """Draw the consequences of edits that were made between ticks."""
        if self._unsettled and not self._running:
            self._run("settle", Tick.settling, self.tick, 1)
            self._trusted.clear()

    def tallies(self) -> dict[str, Tally]:
        """Each trust model's sums so far."""
        self._check_whole()
        self.state.require_truth()
        self.check_seals()
        return {name: self.state.sums.tally(name) for name in self.scenario.trust}

    def trust(self, model: str) -> Array:
        """Each row's predicted mean outcome, from 0 to 1, until the next tick overwrites it."""
        self._bring_up_to_date(model, reputations=False)
        return self.state.evidence[model].trust

    def trust_by_edge(self, model: str) -> Array:
        public = self.state.evidence[model].public
        return self.trust(model)[self.state.edges.partners if public else slice(None)]

    def reputation(self, model: str) -> Array:
        """Each principal's public record, or its raters' mean trust. With neither it is NaN."""
        self._bring_up_to_date(model, reputations=True)
        return self.state.evidence[model].reputation

    def prediction(self, model: str, edge: int) -> Array:
        """The distribution of the next outcome along an edge."""
        evidence, partner = self.state.evidence[model], self.state.edges.partners[edge]
        self._bring_up_to_date(model, reputations=False)
        asked = np.zeros(1, np.dtype(RATING, align=True))
        asked["row"], asked["time"] = partner if evidence.public else edge, self.tick + 1
        asked["profile"] = self.state.nodes.profiles[partner]
        ledger = evidence.ledger
        contexts = context_along(self.state, evidence, edge) if ledger.in_context else NO_CONTEXTS
        return ledger.run(asked, read=evidence.rows, contexts=contexts)["p"][0]

    def check_seals(self) -> None:
        """Refuse a run in which a user's plug-in has written to its parameters."""
        for seal in self._tick.workspace.seals if self._tick else ():
            seal.check()

    @property
    def _unsettled(self) -> bool:
        return self.state.changes and bool(self.state.population.edits.length[0])

    def _block(self, ticks: int, workers: int, spread: Any, progress: Progress | None) -> None:
        first, whole = self.tick + 1, self.stages.work * self.scenario.ticks

        def pause(work: int) -> None:
            self._check_whole()
            if progress:
                progress(work / whole)

        def run_share(share: tuple[int, int, int]) -> None:
            self._run(share, lambda tick: tick.share(*share), first, ticks, pause)

        for phase in range(len(self.stages.phases)):
            list(spread(run_share, [(phase, worker, workers) for worker in range(workers)]))
        self.state.tick = first + ticks - 1
        self.state.chains.latest = 0 if self.state.coupled else ticks - 1
        self._trusted.clear()

    def _run(self, key: Any, make: Callable[[Tick], Program], *arguments: Any) -> None:
        """Run a program. If a stage outdates it, a new one goes on from where it stopped."""
        cursor = None
        while True:
            if (program := self._programs.get(key)) is None:
                program = self._programs[key] = make(self.stages)
            if cursor is not None:
                program.cursor[:] = cursor
            self._running = True
            try:
                program.run(*arguments)
                return
            except Outdated:
                cursor = program.cursor
                self.reset()
            finally:
                self._running = False

    def _bring_up_to_date(self, model: str, reputations: bool) -> None:
        self.settle()
        moment = self.tick, self._unsettled
        if self._trusted.get((model, reputations)) == moment:
            return
        if not (self._tick and self._tick.trusting[model].keeps(reputations)):
            self._work_out(model, reputations)
        self._trusted[model, reputations] = moment

    def _work_out(self, model: str, reputations: bool) -> None:
        state = self.state
        if (key := (model, reputations)) not in self._programs:
            evidence = state.evidence[model]
            rows = list_of(np.arange(len(evidence.trust)))
            stages = Trusting(state, evidence).over(rows, reputations)
            parts = [(list(stages), schedule.whole(state.edges.offsets))]
            self._programs[key] = Program(parts, self.layout.tick_edges)
        self._programs[key].run(self.tick, 1)

    def require_ticks(self, ticks: int) -> int:
        """The tick that so many more lead to, if the run can go that far."""
        _require_count("ticks", ticks, 0)
        self._check_whole()
        self.settle()
        if self.state.tick + ticks > self.layout.ticks:
            raise InputError(f"The scenario ends at tick {self.layout.ticks}. Raise its `ticks`.")
        return self.state.tick + ticks

    def _note_failure(self, kind: object, error: object, traceback: object) -> None:
        self._broken |= error is not None

    def _check_whole(self) -> None:
        if self._broken:
            raise InputError("This run was stopped in the middle of a tick. Start a new one.")


def _require_count(name: str, count: object, least: int) -> None:
    if not isinstance(count, int | Integral) or int(count) < least:
        raise InputError(f"{name}: give a whole number, {least} or more, not {count!r}")
