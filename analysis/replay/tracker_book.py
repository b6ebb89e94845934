"""A tracker's ledger, which grows with its ids, and takes a few ratings with little Python."""

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import Blame
from trustsim.agents.plugin import Setting
from trustsim.agents.trust.context import ANYBODY, new_contexts
from trustsim.agents.trust.ledger import Ledger, ignore
from trustsim.agents.trust.model import TrustModel
from trustsim.analysis.replay.scoring import ENTRY, new_ledger

Subject = tuple[int, int]
"""The ids of a rater, or `ANYBODY` if records are by ratee, and of a ratee."""
Waiting = tuple[Subject, int, int, tuple[float, ...]]
"""A rating that is not yet learned: its subject, outcome, rater's id and columns. Infinity stands
for NaN, so that ratings of one time can be sorted into replay's order."""


class ShortList:
    """Room for a few ratings. It holds the addresses of the ledger's arrays, and so must be made
    anew when that grows."""

    def __init__(self, ledger: Ledger, room: int) -> None:
        self.ledger, self.room = ledger, room
        self.entries, self.contexts = np.zeros(room, ENTRY), new_contexts(room, len(ledger.columns))
        self.answers: Array = np.zeros(room, ledger.refused.dtype)
        self.write_entry, self.write_context = _writer(self.entries), _writer(self.contexts)
        if ledger.compiled:
            route = ledger.route(self.contexts)
            self._first = route.state, ledger.marks, ledger.refused
            kernel = ledger.kernel(ledger.loop_along(route, ignore))
            self._loop = kernel.compiled_for(*self._first, self.entries, (), self.answers)

    def run(self, length: int) -> None:
        """As `Ledger.run`, for so many entries. The predictions go into `answers`."""
        entries = self.entries if length == self.room else self.entries[:length]
        if not self.ledger.compiled:
            self.answers[:length] = self.ledger.run(entries, contexts=self.contexts[:length])
            return
        try:
            refused = self._loop(*self._first, entries, (), self.answers)
        except Exception:
            with Blame(self.ledger.suspects()):
                raise
        if refused:
            self.ledger.refuse()


class Book:
    """A ledger, with a row for each of the ``subjects`` and a record for each of the ``ids``.

    ``columns`` names those that ratings come with, of which the model may read only some.
    """

    def __init__(
        self, ledger: Ledger, columns: Sequence[str], subjects: list[Subject], ids: list[int]
    ) -> None:
        self.ledger = ledger
        self._list: ShortList | None = None
        self._rows = {subject: row for row, subject in enumerate(subjects)}
        self._places = {each: place for place, each in enumerate([ANYBODY, *ids])}
        self._read = [columns.index(name) for name in ledger.columns]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_list": None}

    def arrays(self) -> dict[str, Array]:
        """All that it has learned, less the ledger's spare room."""
        ledger, rows = self.ledger, len(self._rows)
        return {
            "subjects": np.array(list(self._rows), np.int64).reshape(-1, 2),
            "ids": np.array(list(self._places)[1:], np.int64),
            "parameters": ledger.parameters,
            "rows": ledger.rows[:rows],
            "marks": ledger.marks[:rows],
            "principals": ledger.principals[: len(self._places)],
        }

    @classmethod
    def restored(
        cls, model: TrustModel, outcomes: int, columns: Sequence[str], array: Callable[..., Array]
    ) -> Self:
        """The book whose `arrays` this function gives, for a name and a type."""
        subjects, ids = array("subjects", np.int64).reshape(-1, 2), array("ids", np.int64)
        ledger = new_ledger(model, Setting(outcomes), len(subjects), ids)
        for name in ("parameters", "rows", "marks", "principals"):
            part = getattr(ledger, name)
            part[:] = array(name, part.dtype).reshape(part.shape)
        return cls(ledger, columns, list(map(tuple, subjects.tolist())), ids.tolist())

    def listed(self, ratings: list[Waiting], when: tuple, copies: int) -> ShortList:
        """A list of these ratings, or with 0 ``copies`` of these questions, which is ready to run.

        ``when`` is their step in the ledger, their time, and whether that is a date. A stranger who
        is only asked about borrows an unused record.
        """
        ledger, rows, (step, time, dated) = self.ledger, self._rows, when
        rows_needed, places_needed = len(rows) + len(ratings), len(self._places) + 2 * len(ratings)
        lacks_records = ledger.in_context and places_needed > len(ledger.principals)
        if lacks_records or rows_needed > len(ledger.rows):
            ledger.grow(rows_needed * 3 // 2, places_needed * 3 // 2)
            self._list = None
        if self._list is None or self._list.room < len(ratings):
            self._list = ShortList(ledger, 2 * len(ratings) - 1)
        for index, (subject, outcome, rater, columns) in enumerate(ratings):
            row = rows.setdefault(subject, len(rows)) if copies else rows.get(subject, len(rows))
            self._list.write_entry(index, row, step, 0, copies, outcome, index, -1, -1)
            if ledger.in_context:
                by, about = self._place(rater, 0, copies), self._place(subject[1], 1, copies)
                numbers = [_with_nan(columns[each]) for each in self._read] if columns else ()
                self._list.write_context(index, by, about, time, dated, *numbers)
        return self._list

    def _place(self, identity: int, spare: int, keep: int) -> int:
        """Where a principal's record is. Unless it is to be kept, a new one is this spare one."""
        place = self._places.get(identity)
        if place is None:
            place = len(self._places) + (0 if keep else spare)
            self.ledger.principals["id"][place] = identity
            if keep:
                self._places[identity] = place
        return place


def _with_nan(code: float) -> float:
    return math.nan if code == math.inf else code


def _writer(records: Array) -> Any:
    """A function of an index and all of a record's numbers. It is quicker than NumPy's."""
    fields = [records.dtype[name] for name in records.dtype.names or ()]
    layout = "".join(f"{each.itemsize // each.base.itemsize}{each.base.char}" for each in fields)
    pack = struct.Struct(layout).pack_into
    data, size = records.view(np.uint8).data, records.itemsize
    return lambda index, *numbers: pack(data, index * size, *numbers)
