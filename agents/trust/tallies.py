"""What `contextual` keeps about principals and about the whole log.

Most of it is *tallies*. A tally is a fading count of some ratings, the sum of their values from 0
to 1, and the sum of the values that were expected.
"""

import math
from typing import Any

import numpy as np

from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.trust.context import ANYBODY, Context

GOT, GAVE = range(2)
"""A principal's two roles."""
DECAYS = (0.6, 0.9, 0.995)
"""Of a principal's tallies that fade with each of its ratings."""
SPANS = (1 / 64, 1.0, 64.0)
"""The lifetimes of those that fade with time, in usual gaps between a partner's ratings."""
DRIFTS = (0.7, 0.95, 0.99, 0.999)
"""The decays of the whole log's tallies."""
RECENT = 32
"""A principal remembers with whom it had so many of its latest ratings in each role."""
SLOTS = 1024
"""The values of a further column share so many tallies."""
HOUR, DAY = 3600, 86_400
TALLIES = len(DECAYS) + len(SPANS)


def principal_fields() -> dict[str, Any]:
    return {
        "count": np.zeros(2, np.int64),
        "latest": np.zeros(2),
        "runs": np.zeros(2),
        "since": 0.0,
        "tallies": np.zeros((2, TALLIES, 3)),
        "others": np.zeros((2, RECENT), np.uint32),
        "values": np.zeros((2, RECENT), np.float32),
        "ages": np.zeros((2, RECENT), np.float32),  # The principal's own, at each of those ratings.
    }


def log_fields(columns: int) -> dict[str, Any]:
    return {
        "seen": 0.0,
        "level": 0.5,
        "gaps": 0.0,
        "log_gap": 0.0,
        "usual_gap": 1.0,
        "least_gap": np.inf,
        "latest": 0.0,
        "drifts": np.zeros((len(DRIFTS), 3)),
        "hours": np.zeros((2, 24, 3)),
        "days": np.zeros((7, 3)),
        "slots": np.zeros((columns, SLOTS, 3)),
        "scales": np.zeros((columns, 3)),
    }


def remember(log: Record, context: Context, value: float, expected: float) -> None:
    """Enter a rating's value, from 0 to 1, in the records."""
    rater, partner, time = context.rater, context.partner, context.time
    if partner.count[GOT] and time > partner.latest[GOT]:
        log.gaps += 1
        log.log_gap += (math.log(time - partner.latest[GOT]) - log.log_gap) / log.gaps
        log.usual_gap = math.exp(log.log_gap)
    if log.seen and time > log.latest:
        log.least_gap = min(log.least_gap, time - log.latest)
    _enter(log, partner, GOT, rater, time, value, log.level)
    if rater.id != ANYBODY:
        _enter(log, rater, GAVE, partner, time, value, expected)
    for each in range(len(DRIFTS)):
        _add(log.drifts[each], DRIFTS[each], value, expected)
    if context.dated:
        _add(log.hours[0, hour_of(time)], 0.9, value, expected)
        _add(log.hours[1, hour_of(time)], 0.99, value, expected)
        _add(log.days[weekday_of(time)], 0.999, value, expected)
    for each in range(len(context.columns)):
        number, scale = context.columns[each], log.scales[each]
        _add(log.slots[each, slot_of(number)], 0.999, value, expected)
        if not math.isnan(number):  # Welford's mean and sum of squares.
            scale[0] += 1
            gap = math.asinh(number) - scale[1]
            scale[1] += gap / scale[0]
            scale[2] += gap * gap * (1 - 1 / scale[0])
    log.seen, log.latest = log.seen + 1, time
    log.level += (value - log.level) / (log.seen + 2)


def _enter(
    log: Record, own: Record, role: int, other: Record, time: float, value: float, expected: float
) -> None:
    if not own.count[GOT] + own.count[GAVE]:
        own.since = time
    for each in range(len(DECAYS)):
        _add(own.tallies[role, each], DECAYS[each], value, expected)
    for each in range(len(SPANS)):
        kept = remaining(log, own, role, time, each)
        _add(own.tallies[role, len(DECAYS) + each], kept, value, expected)
    own.runs[role] = value * (own.runs[role] + 1)
    place = own.count[role] % RECENT
    own.others[role, place] = 0 if other.id == ANYBODY else name_of(other)
    own.values[role, place], own.ages[role, place] = value, time - own.since
    own.count[role], own.latest[role] = own.count[role] + 1, time


def _add(tally: Array, decay: float, value: float, expected: float) -> None:
    tally[0] = decay * tally[0] + 1
    tally[1] = decay * tally[1] + value + 1e-30  # That keeps it from becoming subnormal, and slow.
    tally[2] = decay * tally[2] + expected


def remaining(log: Record, own: Record, role: int, time: float, span: int) -> float:
    return 1 / (1 + in_usual_gaps(log, time - own.latest[role]) / SPANS[span])


def in_usual_gaps(log: Record, time: float) -> float:
    """A length of time in usual gaps. None counts as shorter than any that the log has had."""
    return max(time, min(log.least_gap, log.usual_gap)) / log.usual_gap


def name_of(principal: Record) -> Any:
    """32 bits of its id, which are not all 0."""
    return np.uint32(_scrambled(principal.id) >> np.uint64(32) | np.uint64(1))


def slot_of(number: float) -> int:
    """A whole number, such as the code of a text, is a category. Others count to a hundredth."""
    whole = -1e15 if math.isnan(number) else min(max(100 * number, -1e18), 1e18)
    return int(_scrambled(whole) >> np.uint64(40)) % SLOTS


def _scrambled(number: Any) -> Any:
    """Fibonacci hashing, whose high bits depend on all of the number's."""
    return np.uint64(np.int64(number)) * np.uint64(0x9E3779B97F4A7C15)


def hour_of(time: float) -> int:
    return math.floor(time / HOUR) % 24


def weekday_of(time: float) -> int:
    return math.floor(time / DAY) % 7
