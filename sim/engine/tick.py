"""The stages of a tick, in order."""

from collections.abc import Iterator
from typing import Protocol

from trustsim.sim.engine import schedule
from trustsim.sim.engine.program import Now, Program, Stage
from trustsim.sim.engine.stages import (
    arriving,
    assessing,
    changing,
    choosing,
    counting,
    earning,
    forgetting,
    moving,
    ranking,
    rating,
    relisting,
    reporting,
    serving,
)
from trustsim.sim.engine.stages.recording import Observer, Recording
from trustsim.sim.engine.stages.trusting import Trusting
from trustsim.sim.engine.state import State
from trustsim.sim.engine.workspace import Workspace


class Hooks(Protocol):
    """Adds stages after those named "choose_partner", "serve" or "report", after all of the
    "meetings", at the "step" that follows the population's rules, or at the very "end"."""

    def stages(self, method: str, workspace: Workspace) -> Iterator[Stage]: ...


class Tick:
    """A run's stages, as phases. All tiles go through one phase of a block before the next."""

    def __init__(self, state: State, hooks: list[Hooks], observer: Observer | None) -> None:
        self.state, self.hooks, self.workspace = state, hooks, Workspace(state)
        self.recording = Recording(state, self.workspace, observer)
        self.trusting = {name: Trusting(state, each) for name, each in state.evidence.items()}
        moves, meetings = list(moving.stages(state, self.workspace)), list(self._meetings())
        self._consequences = list(self._drawing_consequences()) if state.changes else []
        if state.coupled:
            stages = [*counting.at_start(state), *ranking.stages(state), *moves, *meetings]
            stages += [*counting.after_meetings(state, self.workspace), *self._hook("meetings")]
            if state.changes:
                stages += [*changing.rules(state, self.workspace), *self._consequences]
            if hooks:  # Agents may make edits too.
                stages += [*self._hook("step"), *self._consequences]
            self.phases = [[*stages, *counting.at_end(state, self.workspace), *self._hook("end")]]
        else:  # Raters do not affect each other, so a tile needs only the moves of a whole block.
            self.phases = [moves, meetings] if state.chains.ticking else [moves + meetings]
        self.work = int(self.workspace.tiles["work"].sum()) * sum(map(len, self.phases))
        """Of one tick, in the units that a program counts."""

    def share(self, phase: int, worker: int, workers: int) -> Program:
        """One phase, for the lanes that fall to one of so many workers."""
        tiles = self.workspace.tiles
        return self.program([(self.phases[phase], tiles[tiles["lane"] % workers == worker])])

    def around(self, before: list[Stage], after: list[Stage]) -> Program:
        """All of one tick, between further stages that run once."""
        whole, tiles = schedule.whole(self.state.edges.offsets), self.workspace.tiles
        return self.program([(before, whole), *((p, tiles) for p in self.phases), (after, whole)])

    def settling(self) -> Program:
        """Draws the consequences of edits that were made from Python."""
        return self.program([(self._consequences, self.workspace.tiles)])

    def program(self, parts: list) -> Program:
        return Program(parts, self.state.layout.tick_edges)

    def _meetings(self) -> Iterator[Stage]:
        state, workspace = self.state, self.workspace
        yield from choosing.stages(state, workspace)
        yield from self._hook("choose_partner")
        yield from serving.stages(state, workspace)
        yield from self._hook("serve")
        yield from earning.stages(state, workspace)
        yield from reporting.stages(state, workspace)
        yield from self._hook("report")
        yield from assessing.stages(state, workspace)
        for trusting in self.trusting.values():
            yield from trusting.before_rating(workspace)
        yield from rating.stages(state, workspace, self.recording)
        yield from self.recording.stages(state, workspace)
        for trusting in self.trusting.values():
            yield from trusting.after_rating(workspace)

    def _drawing_consequences(self) -> Iterator[Stage]:
        state, affected = self.state, changing.new_affected(self.state)
        # These may outdate the program, so they come before any stage that fills a list.
        yield from arriving.drawing(state, self._outdating)
        for evidence in state.evidence.values():
            yield from relisting.stages(state, evidence, self._outdating)
        yield changing.listing(state, self.workspace, affected)
        yield changing.noting_gaps(state)
        yield arriving.starting(state, affected)
        yield from forgetting.of_others(state, affected)
        for trusting in self.trusting.values():
            yield from forgetting.of_model(state, trusting, affected)
        yield changing.closing(state, affected)

    def _outdating(self, now: Now) -> None:
        """Leave things as the new program that finishes this tick must find them."""
        self.recording.show()
        self.state.tick = now.tick

    def _hook(self, method: str) -> Iterator[Stage]:
        for hooks in self.hooks:
            yield from hooks.stages(method, self.workspace)
