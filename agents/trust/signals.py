"""The signals that `contextual` reads from its tallies, for its regressions.

A tally's signal is the log of the odds seen over the odds expected, which is 0 while there is
nothing to tell.
"""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.trust.context import ANYBODY, Context
from trustsim.agents.trust.tallies import (
    DAY,
    DECAYS,
    DRIFTS,
    GAVE,
    GOT,
    RECENT,
    SPANS,
    hour_of,
    in_usual_gaps,
    name_of,
    remaining,
    slot_of,
    weekday_of,
)

HISTORY, TIMING, CALENDAR = 6 + len(DECAYS), 2 + len(SPANS), 7
"""How many signals `_history`, `_timing` and `_calendar` give."""

SIZES = {
    "record": 2 + HISTORY,
    "clock": TIMING + CALENDAR,
    "drift": len(DRIFTS),
    "leniency": HISTORY + TIMING,
    "pair": 12,
    "other_roles": 10,
    "common_partners": 8,
}
"""The number of signals from each kind of information, in their order. Columns have two each."""
RECORD, CLOCK, DRIFT, LENIENCY, PAIR, ROLES, COMMON, COLUMNS = accumulate(SIZES.values(), initial=0)


def gather(log: Record, typical: Array, context: Context, expected: float, x: Array) -> None:
    """Fill ``x`` with a rating's signals. ``expected`` is its mean by the partner's chain, and
    the ``typical`` signals stand in for those of a rater who is not named."""
    # A question about the present is one about a next rating, which comes after a usual gap.
    time = context.time if context.time > log.latest else log.latest + log.usual_gap
    rater, partner = context.rater, context.partner
    x[RECORD] = 1
    x[RECORD + 1] = math.log((expected + 1e-4) / (1 - expected + 1e-4)) / 2
    _history(log, partner, GOT, x, RECORD + 2)
    _timing(log, partner, GOT, time, x, CLOCK)
    for each in range(len(DRIFTS)):
        x[DRIFT + each] = _surprise(log.drifts[each], 1.0)
    if context.dated:
        _calendar(log, context.time, x, CLOCK + TIMING)
    if rater.id == ANYBODY:
        for each in range(LENIENCY, COLUMNS):
            x[each] = typical[each]
    else:
        _history(log, rater, GAVE, x, LENIENCY)
        _timing(log, rater, GAVE, time, x, LENIENCY + HISTORY)
        _between(log, partner, rater, time, x, PAIR)
        _between(log, rater, partner, time, x, PAIR + 6)
        _other_role(log, rater, GOT, time, x, ROLES)
        for role in range(2):
            _paths(rater, role, partner, x, COMMON + 4 * role)
    _other_role(log, partner, GAVE, time, x, ROLES + 5)
    for each in range(len(context.columns)):
        _column(log, each, context.columns[each], x, COLUMNS + 2 * each)


def _surprise(tally: Array, weight: float) -> float:
    count, seen, expected = weight * tally[0], weight * tally[1], weight * tally[2]
    above = (seen + 0.5) * (count - expected + 0.5)
    return math.log(above / ((count - seen + 0.5) * (expected + 0.5)))


def _history(log: Record, own: Record, role: int, x: Array, at: int) -> None:
    """Whether it has any ratings in this role, how many, and how they have gone."""
    count = own.count[role]
    if count:
        x[at], x[at + 1] = 1, math.log(count) / 2
        for lag in range(min(count, 2)):
            x[at + 2 + lag] = 2 * (own.values[role, (count - 1 - lag) % RECENT] - log.level)
        x[at + 4] = math.log(1 + own.runs[role])
        lasting = own.tallies[role, len(DECAYS) - 1]
        x[at + 5] = math.log(1 + lasting[0] - lasting[1])
        for each in range(len(DECAYS)):
            x[at + 6 + each] = _surprise(own.tallies[role, each], 1.0)


def _timing(log: Record, own: Record, role: int, time: float, x: Array, at: int) -> None:
    """The time since its latest rating in this role, its age, and its tallies that fade by time."""
    if own.count[role]:
        x[at] = math.log(in_usual_gaps(log, time - own.latest[role])) / 4
        x[at + 1] = math.log(in_usual_gaps(log, time - own.since)) / 4
        for each in range(len(SPANS)):
            kept = remaining(log, own, role, time, each)
            x[at + 2 + each] = _surprise(own.tallies[role, len(DECAYS) + each], kept)


def _has(own: Record, role: int, name: Any) -> bool:
    """Whether it remembers that name in this role. With no branch, all are compared at once."""
    found = False
    for each in range(RECENT):
        found |= own.others[role, each] == name
    return found


def _paths(rater: Record, role: int, partner: Record, x: Array, at: int) -> None:
    """Count the partner's raters whom the rater has met in this role, by how both steps went."""
    for ours in range(min(rater.count[role], RECENT)):
        name = rater.others[role, ours]
        if not (name and _has(partner, GOT, name)):
            continue
        for theirs in range(RECENT):
            if partner.others[GOT, theirs] == name:
                first, second = rater.values[role, ours], partner.values[GOT, theirs]
                x[at] += first * second
                x[at + 1] += first * (1 - second)
                x[at + 2] += (1 - first) * second
                x[at + 3] += (1 - first) * (1 - second)
    for each in range(at, at + 4):
        if x[each]:
            x[each] = 2 * math.log(1 + x[each])


def _between(log: Record, giver: Record, taker: Record, time: float, x: Array, at: int) -> None:
    """How one last rated the other, and how long ago, if either of them remembers it."""
    one, other, elapsed, value = name_of(giver), name_of(taker), np.inf, 0.0
    if not (_has(giver, GAVE, other) or _has(taker, GOT, one)):
        return
    for each in range(RECENT):
        if giver.others[GAVE, each] == other:
            ago = time - giver.since - giver.ages[GAVE, each]
            if ago < elapsed:
                elapsed, value = ago, giver.values[GAVE, each]
        if taker.others[GOT, each] == one:
            ago = time - taker.since - taker.ages[GOT, each]
            if ago < elapsed:
                elapsed, value = ago, taker.values[GOT, each]
    if elapsed < np.inf:
        gap = in_usual_gaps(log, elapsed)
        for place, signal in enumerate((2.0, 2 / (1 + gap / SPANS[0]), math.log(gap) / 4)):
            x[at + place], x[at + 3 + place] = value * signal, (1 - value) * signal


def _other_role(log: Record, own: Record, role: int, time: float, x: Array, at: int) -> None:
    """The rater's record as a partner, or the partner's as a rater."""
    if own.count[role]:
        x[at], x[at + 1] = 1, math.log(own.count[role]) / 2
        x[at + 2] = math.log(in_usual_gaps(log, time - own.latest[role])) / 4
        x[at + 3] = _surprise(own.tallies[role, 1], 1.0)
        x[at + 4] = _surprise(
            own.tallies[role, len(DECAYS) + 1], remaining(log, own, role, time, 1)
        )


def _calendar(log: Record, time: float, x: Array, at: int) -> None:
    angle = 2 * math.pi * (time / DAY - math.floor(time / DAY))
    sine, cosine = math.sin(angle), math.cos(angle)
    x[at], x[at + 1] = sine, cosine
    x[at + 2], x[at + 3] = 2 * sine * cosine, cosine**2 - sine**2
    x[at + 4] = _surprise(log.hours[0, hour_of(time)], 1.0)
    x[at + 5] = _surprise(log.hours[1, hour_of(time)], 1.0)
    x[at + 6] = _surprise(log.days[weekday_of(time)], 1.0)


def _column(log: Record, column: int, number: float, x: Array, at: int) -> None:
    """How ratings with this very value have gone, and its size beside the column's others."""
    count, mean, squares = log.scales[column, 0], log.scales[column, 1], log.scales[column, 2]
    if not math.isnan(number):
        x[at] = _surprise(log.slots[column, slot_of(number)], 1.0)
        if squares:
            x[at + 1] = min(max((math.asinh(number) - mean) / math.sqrt(squares / count), -4), 4)
