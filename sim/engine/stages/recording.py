"""If somebody observes the run, its meetings and their predictions are written down."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.trust.ledger import prediction_type
from trustsim.sim.engine.lists import Lists, listed
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.state import State
from trustsim.sim.engine.workspace import Workspace

Observer = Callable[[Array, Mapping[str, Array]], None]
"""Is shown `RECORDED` meetings and each model's predictions of them, which it must copy to keep."""

TENURES = ("rater_since", "partner_since", "partner_age")
"""Each one's first tick in its place, and the ticks since the partner's identity began."""
RECORDED = np.dtype(
    [(name, np.uint32) for name in ("tick", "edge", "rater", "partner", "truth", *TENURES)]
    + [(name, np.uint8) for name in ("rater_group", "group", "outcome", "told", "silent")],
    align=True,
)
"""``truth`` is an index in `Chains.truths`. The rater tells others that the outcome was
``told``, unless it is ``silent``."""
BATCH = 2**16


class Recording:
    """The meetings that an observer has yet to be shown. With no observer, it has no room."""

    def __init__(self, state: State, workspace: Workspace, observer: Observer | None) -> None:
        self._observer, self._names = observer, list(state.evidence)
        room = BATCH + workspace.most_meetings if observer else 0
        self.meetings = np.zeros(room, RECORDED)
        self.predictions = np.zeros(
            (len(self._names), room), prediction_type(state.scenario.outcomes)
        )
        self.length = np.zeros(1, int)

    def stages(self, state: State, workspace: Workspace) -> Iterator[Stage]:
        if self._observer:
            places = state.nodes.groups, *state.tenures()
            arguments = places, workspace.meetings, self.meetings, self.length
            yield Stage(_record, *arguments, then=lambda now: self.show())

    def show(self) -> None:
        count, self.length[0] = self.length[0], 0
        if self._observer and count:
            shown = dict(zip(self._names, self.predictions[:, :count], strict=True))
            self._observer(self.meetings[:count], shown)


@kernel
def _record(now: Now, places: tuple, meetings: Lists, recorded: Array, length: Array) -> bool:
    groups, arrived, named = places
    for meeting in listed(meetings, now):
        entry = recorded[length[0]]
        entry.tick, entry.edge, entry.outcome = now.tick, meeting.edge, meeting.outcome
        entry.rater, entry.partner, entry.truth = meeting.rater, meeting.partner, meeting.truth
        entry.rater_group, entry.group = groups[meeting.rater], groups[meeting.partner]
        entry.told, entry.silent = meeting.told, meeting.copies == 0
        entry.rater_since = arrived[meeting.rater] + 1
        entry.partner_since = arrived[meeting.partner] + 1
        entry.partner_age = now.tick - 1 - named[meeting.partner]
        length[0] += 1
    return length[0] >= BATCH
