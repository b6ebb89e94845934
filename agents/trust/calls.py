"""Calls to a trust model that is not compiled into the loop that needs it.

A loop *sends* each call, in one of three ways: to the model's own machine code, which is then
compiled once for all loops; to Python; or into a script, for Python to go through later.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from trustsim.agents.compiler.intrinsics import prefetch, scratch
from trustsim.agents.compiler.kernels import Function
from trustsim.agents.compiler.pointers import call_at
from trustsim.agents.compiler.records import Array, Record, with_attributes
from trustsim.agents.trust.context import Context

PREDICT, FIT, UPDATE = range(3)
Call = tuple[int, int, int, int, int, int]
"""Its kind, the rating's place in its list, and then the row, profile, moves and outcome."""


def by_address(route: tuple, call: Call) -> None:
    """Send a call to the code that `receiving` makes."""
    code, words, _ = route
    call_at(code, np.int64(words.ctypes.data), call)  # type: ignore[arg-type]


def to_python(route: tuple, call: Call) -> None:
    route[0](call)


def into_script(route: tuple, call: Call) -> None:
    script, length, _ = route
    for place in range(len(call)):
        script[length[0], place] = call[place]
    length[0] += 1


@cache
def receiving(predict: Function, fit: Function, update: Function, in_context: bool) -> Function:
    def receive(call: Call, ledger: tuple, contexts: Array, answer: Array) -> None:
        kind, index, row, profile, moves, outcome = call
        parameters, rows, principals, notes = ledger
        own, p = parameters[profile if len(parameters) > 1 else 0], scratch(answer[0].p)
        if in_context:
            given = contexts[index]
            rater, partner = principals[given.rater], principals[given.partner]
            context = Context(rater, partner, given.time, given.dated, given.columns, notes[0])
            # Among ratings of one time, the notes are those of another, and must be made again.
            if kind == PREDICT or (kind == FIT and notes[0]["of rating"] != index):
                _fetch_ahead(rows, row, principals, contexts[min(index + 1, len(contexts) - 1)])
                predict(own, rows[row], moves, p, context)
                notes[0]["of rating"] = index
            if kind == FIT:
                fit(own, rows[row], moves, outcome, context)
            elif kind == UPDATE:
                update(own, rows[row], moves, outcome, context)
        elif kind == PREDICT:
            predict(own, rows[row], moves, p)
        else:
            update(own, rows[row], moves, outcome)
        for each in range(len(p)):
            answer[0].p[each] = p[each]

    return receive


def _fetch_ahead(rows: Array, row: int, principals: Array, following: Record) -> None:
    prefetch(rows, row)
    prefetch(principals, following.rater)
    prefetch(principals, following.partner)


def cursor(records: Array) -> Any:
    """An object whose attributes are the fields of ``records[cursor._at]``, and quick to reach."""

    def field(column: Array) -> property:
        def assign(self: Any, value: Any) -> None:
            column[self._at] = value

        return property(lambda self: column[self._at], assign)

    members: dict[str, Any] = {
        name: field(with_attributes(records[name])) for name in records.dtype.names or ()
    }
    members |= {"__getitem__": lambda self, name: getattr(self, name), "__slots__": ("_at",)}
    members |= {"__setitem__": lambda self, name, value: setattr(self, name, value)}
    return type("Record", (), members)()


class Caller:
    """Calls a model on its parameters, rows, rows to predict from, principals and notes."""

    def __init__(self, functions: tuple[Function, ...], in_context: bool, *arrays: Array) -> None:
        self._functions, self._in_context, self._arrays = functions, in_context, arrays
        parameters, rows, read, principals, notes = arrays
        self._own, self._written, self._read = map(cursor, (parameters, rows, read))
        self._parties = cursor(principals), cursor(principals), with_attributes(notes)[0]
        self._per_partner = len(parameters) > 1

    def make(self, calls: Sequence[Call], contexts: Array, p: Array) -> None:
        """Make these calls, with each prediction going to its rating's row of ``p``."""
        own, read, written, functions = self._own, self._read, self._written, self._functions
        own._at, per_partner, in_context = 0, self._per_partner, self._in_context
        rater, partner, notes = self._parties
        for kind, index, row, profile, moves, outcome in calls:
            if per_partner:
                own._at = profile
            record, last = (written, outcome) if kind else (read, p[index])
            record._at = row
            if in_context:
                rater._at, partner._at, *rest = contexts.item(index)
                context = Context._make([rater, partner, *rest, notes])
                if kind == FIT:  # For the notes.
                    functions[PREDICT](own, record, moves, np.zeros(p.shape[1]), context)
                functions[kind](own, record, moves, last, context)
            else:
                functions[kind](own, record, moves, last)
