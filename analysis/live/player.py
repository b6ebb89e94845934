"""What one page shows, and what its buttons do.

A button only says what is wanted. The work is done by `work`, a moment at a time, which the page
calls whenever it has drawn the last result. So no thread plays behind its back: a run cannot
outpace the drawing, go on after Pause, or outlive its page.
"""

import traceback
from collections.abc import Iterator
from time import monotonic
from typing import NamedTuple

from trustsim.agents.errors import InputError
from trustsim.analysis.live.settings import adjusted, controls, seeded, single
from trustsim.analysis.live.watch import Watch
from trustsim.sim.scenario import Scenario

MOMENT = 0.05
"""The seconds after which `work` returns, so that buttons are heard."""


class Doing(NamedTuple):
    """Work that is under way."""

    text: str
    share: float | None = None
    """How much of it is done, if that is known."""


class Player:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = seeded(scenario)
        self.case = next(iter(scenario.cases), None)
        self._point = single(self.scenario, self.case)
        self.controls = controls(self._point, scenario)
        self.typed = {key: str(control.value) for key, control in self.controls.items()}
        """Each control's value, as the next Reset will take it."""
        self.ticks_a_frame = 1

        self.watch: Watch | None = None
        self.settings: dict[str, str] = {}
        """Of the run on show, by their labels: the case, the seed and what the user changed."""
        self.found: int | None = None
        """The principal that the user looked for."""
        self.views = 0
        """Rises whenever the network is to be shown from a new point of view."""
        self.frame = 0
        """Rises whenever there is something new to draw."""
        self._chosen: tuple[int, int] | None = None
        self.reset()

    @property
    def busy(self) -> bool:
        """Whether `work` has anything to do."""
        return self._task is not None or self.playing or self._behind

    @property
    def can_play(self) -> bool:
        return self.starting or (self.watch is not None and self.watch.run.running)

    def choose_case(self, case: str) -> None:
        """Start again. What the user has changed stays, unless the case has a value of its own."""
        try:
            point = single(self.scenario, case)
        except InputError as error:
            self.error = str(error)
            return
        earlier, self.controls = self.controls, controls(point, self.scenario)
        self.case, self._point = case, point
        self.typed = {
            key: self.typed[key] if earlier.get(key) == control else str(control.value)
            for key, control in self.controls.items()
        }
        self.reset()

    def reset(self) -> None:
        """Start again with the controls' values. If they are bad, the last run stays on show."""
        self.playing, self.starting, self.error, self._until = False, True, "", 0
        self.doing: Doing | None = Doing("Building the network and its population…")
        self._task: Iterator[Doing] | None = self._starting(dict(self.typed))

    def play(self) -> None:
        self.playing = self.can_play

    def pause(self) -> None:
        """Stop at this tick, even within a frame."""
        self.playing, self._until = False, 0
        if not self._task:
            self._show()

    def step(self) -> None:
        """Advance by one frame."""
        tick = self.watch.run.tick if self.watch and not self.starting else 0
        self._until = max(self._until, tick) + self.ticks_a_frame

    def follow(self, rater: int, partner: int) -> None:
        if self.watch and not self.starting:
            self._task = self._following(self.watch, rater, partner)

    def find(self, principal: int) -> None:
        """Draw a principal, and follow one of its edges."""
        if self.watch and not self.starting:
            self.found, self.views = principal, self.views + 1
            self.watch.draw([principal])
            if pair := self.watch.pair_with(principal):
                self.follow(*pair)
            self._show()

    def work(self) -> None:
        """Go on with the set-up, the change of pair or the frame that is in hand."""
        end = monotonic() + MOMENT
        try:
            for doing in self._task or self._advancing():
                if doing.share is None or monotonic() > end:
                    self.doing = doing
                    return
        except Exception as error:  # Users' code may raise anything, and the page must say so.
            self._fail(error)
        self._task, self.starting = None, False
        self.playing &= self.can_play
        self._show()

    @property
    def _behind(self) -> bool:
        return self.watch is not None and self.can_play and self.watch.run.tick < self._until

    def _fail(self, error: Exception) -> None:
        self.error, self.playing, self._until = str(error), False, 0
        if not isinstance(error, InputError):
            traceback.print_exception(error)
            self.error = f"The run raised {error!r}, and the terminal shows where"
        if not self._task:  # A set-up or a change of pair leaves the run on show whole.
            self.watch = None

    def _show(self) -> None:
        self.frame, self.doing = self.frame + 1, None

    def _advancing(self) -> Iterator[Doing]:
        if self.playing and not self._behind:
            self.step()
        while self.watch and self._behind:
            self.watch.step()
            if self._behind:
                left = (self._until - self.watch.run.tick) / self.ticks_a_frame
                yield Doing(f"Running to tick {self._until:,}…", max(1 - left, 0))

    def _following(self, watch: Watch, rater: int, partner: int) -> Iterator[Doing]:
        if (rater, partner) != (watch.pair.rater, watch.pair.partner):
            for share in watch.turning_to(rater, partner):
                yield Doing("Repeating the run, for this pair's past…", share)
        self._chosen = rater, partner

    def _starting(self, typed: dict[str, str]) -> Iterator[Doing]:
        watch, earlier = Watch(adjusted(self._point, typed)), self.watch
        same = earlier is not None and earlier.scenario == watch.scenario
        if earlier and same:
            watch.running, watch.sample = earlier.running, earlier.sample
        # The same run will bring back an edge that rewiring made.
        if self._chosen and (same or watch.has_edge(*self._chosen)):
            yield from self._following(watch, *self._chosen)

        yield Doing("Compiling the trust models…")
        for model in watch.scenario.trust:
            watch.run.engine.trust(model)
        _ = watch.run.engine.stages  # To ask for them is to compile them.

        self.watch, self.found = watch, self.found if same else None
        self.views += not same
        self.settings = {"Case": self.case} if self.case else {}
        for key, (label, value, _) in self.controls.items():
            if key == "seed" or typed[key] != str(value):
                self.settings[label] = typed[key]
