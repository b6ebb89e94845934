"""The one loop over ticks. It calls stages that were compiled apart, without holding the GIL."""

import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trustsim.agents.compiler.kernels import Kernel, kernel
from trustsim.agents.compiler.pointers import as_words, call_at
from trustsim.agents.compiler.records import Array, with_attributes
from trustsim.agents.errors import Blame

FIRST_BUDGET, BRIEF_SECONDS = 2**14, 0.025
"""Ctrl-C cannot stop compiled code, so the loop pauses after a budget of work that takes about so
long. Pauses change no result."""
APART = 512
"""So many items part what two threads write, since a processor reads ahead of what it uses."""
DONE, PAUSED, NEEDS_PYTHON = range(3)

TILE = [("tile", int), ("lane", int), ("low", int), ("high", int), ("blocked", int), ("work", int)]
"""A tile is ``blocked`` if it goes through a block of ticks on its own, from moves made before."""
TASK = np.dtype([*TILE, ("first_stage", int), ("stages", int)])
CURSOR = np.dtype([("task", int), ("column", int), ("stage", int), ("work", int)])
"""How far a program has got. The ``column`` counts the ticks that its task has been through."""


class Outdated(Exception):
    """A stage has replaced some of the state's arrays. It runs again, in a new program."""


class Now(NamedTuple):
    """What a stage is to do: one tick for one tile, the nodes from `low` to before `high`."""

    tick: int = 0
    column: int = 1
    """Where `Chains.history` holds the tick's moves."""
    bin: int = 0
    """The tick's bin in the layout."""
    tile: int = 0
    lane: int = 0
    low: int = 0
    high: int = 0


class Stage:
    """One step of a tick: the call ``loop(now, *arguments)``.

    ``then(now)`` is ordinary Python, which follows if the loop returns True or if there is no loop.
    Any error is reported under the name of the ``culprit``, if the stage runs a plug-in.
    """

    def __init__(
        self,
        loop: Kernel | None,
        *arguments: Any,
        then: Callable[[Now], None] | None = None,
        culprit: str | None = None,
    ) -> None:
        self.loop, self.then, self.blame = loop, then, Blame(culprit)
        self.python, self.arguments, self.addresses = None, arguments, (0, 0)
        if loop and loop.compiled:
            self._words = as_words(arguments)
            self.addresses = loop.entry(Now(), *arguments), self._words.ctypes.data
        elif loop:
            self.python, self.arguments = loop.py_func, with_attributes(arguments)

    def finish(self, now: Now) -> None:
        """Do the part of it that is not compiled."""
        if self.python:
            with np.errstate(over="ignore"):  # The random generator wraps around on purpose.
                if not self.python(now, *self.arguments):
                    return
        if self.then:
            self.then(now)


class Program:
    """Takes each part's tiles in turn through some ticks, and each tick through its stages."""

    def __init__(self, parts: Sequence[tuple[Sequence[Stage], Array]], tick_edges: Array) -> None:
        self._stages = [stage for stages, _ in parts for stage in stages]
        self._tasks = np.zeros(sum(len(tiles) for _, tiles in parts), TASK)
        start = first_stage = 0
        for stages, tiles in parts:
            tasks = self._tasks[start : start + len(tiles)]
            tasks[list(TASK.names or ())[: len(TILE)]] = tiles
            tasks["first_stage"], tasks["stages"] = first_stage, len(stages)
            start, first_stage = start + len(tiles), first_stage + len(stages)
        addresses = np.array([stage.addresses for stage in self._stages], int).reshape(-1, 2)
        self.cursor = np.zeros(APART, CURSOR)[:1]
        self._ends = tick_edges[1:-1].tolist()
        self._arrays = self._tasks, addresses, np.array([*self._ends, 2**62]), self.cursor
        self._drive = _drive.compiled_for(*self._arrays, 0, 0, 0, 0)
        self._budget = FIRST_BUDGET

    def run(self, first: int, ticks: int, pause: Callable[[int], None] | None = None) -> None:
        """Run so many ticks from the first. ``pause`` is told the work done, now and then."""
        first_bin = bisect_right(self._ends, first)
        while True:
            start = time.perf_counter()
            try:
                status = self._drive(*self._arrays, first, ticks, first_bin, self._budget)
                if status == NEEDS_PYTHON:
                    self._finish_stage(first)
            except Outdated:
                raise
            except Exception:
                with self._current_stage().blame:
                    raise
            if status == PAUSED:
                brief = time.perf_counter() - start < BRIEF_SECONDS
                self._budget = 2 * self._budget if brief else 1 + self._budget // 2
            if pause:
                pause(int(self.cursor[0]["work"]))
            if status == DONE:
                return

    def _current_stage(self) -> Stage:
        task, _, stage, _ = self.cursor.item()
        return self._stages[self._tasks["first_stage"][task] + stage]

    def _finish_stage(self, first: int) -> None:
        task, column, stage, work = self.cursor.item()
        tick_bin = bisect_right(self._ends, first + column)
        self._current_stage().finish(_moment(self._tasks.item(task), first, column, tick_bin))
        self.cursor[0] = task, column, stage + 1, work


def _moment(tile: Any, first: int, column: int, tick_bin: int) -> Now:
    """``tile`` has the first fields of a `TILE`, in order."""
    number, lane, low, high, blocked = tile[:5]
    return Now(first + column, 1 + column * blocked, tick_bin, number, lane, low, high)


@kernel
def _drive(
    tasks: Array,
    addresses: Array,
    bin_ends: Array,
    cursor: Array,
    first: int,
    ticks: int,
    first_bin: int,
    budget: int,
) -> int:
    """Go on from the cursor, which is left at the stage that must run next, or that has raised."""
    at = cursor[0]
    at.work = 0
    while at.task < len(tasks):
        task, tick_bin = tasks[at.task], first_bin
        while at.column < ticks:
            while first + at.column >= bin_ends[tick_bin]:
                tick_bin += 1
            tile = task.tile, task.lane, task.low, task.high, task.blocked
            now = _moment(tile, first, at.column, tick_bin)
            while at.stage < task.stages:
                if at.work >= budget:
                    return PAUSED
                at.work += task.work
                stage = task.first_stage + at.stage
                code, words = addresses[stage, 0], addresses[stage, 1]
                if not code or call_at(code, words, now):
                    return NEEDS_PYTHON
                at.stage += 1
            at.column, at.stage = at.column + 1, 0
        at.task, at.column = at.task + 1, 0
    at.task = 0
    return DONE
