"""A log as the engine's list of ratings, in an order that depends only on the rows' contents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.randomness import position, stream, uniform_at
from trustsim.agents.trust.context import codes_of, id_of, new_contexts
from trustsim.analysis.replay.clock import PER_SECOND, Clock
from trustsim.analysis.replay.log import Log
from trustsim.sim import limits

Per = Literal["ratee", "rater"]

MOST_ROWS = 300_000_000
"""Up to here, a row's time, subject and outcome fit in one 64-bit key."""
TIES = stream(0, 0, "ties")
NOBODY = np.array(["all"], object)


@dataclass(frozen=True, eq=False)
class History:
    """Each array up to ``subject`` has an entry for each rating, in the order of learning."""

    log: Log
    order: Array
    """The rating's row in the log."""
    time: Array
    """The place, from 0, of the first rating with the same time."""
    outcome: Array
    ratee: Array
    subject: Array
    """Whose record the rating goes into: a row of ``subjects``."""
    subjects: pd.DataFrame
    """The labels of each ratee, or of each pair of rater and ratee."""
    ids: Array
    """Of all principals, sorted. One who rates and is rated under the same label is one."""
    of_raters: Array
    """For each of the log's labels of raters, its index among a ledger's principals."""
    of_ratees: Array
    columns: Mapping[str, Array]
    """The further columns as numbers, in the log's order of rows."""

    def __len__(self) -> int:
        return len(self.order)

    @classmethod
    def of(cls, log: Log, per: Per) -> Self:
        limits.require("rows", len(log), MOST_ROWS)
        ratee = np.zeros(len(log), np.int32) if log.ratee is None else log.ratee
        raters = _ids(NOBODY[:0] if log.rater_labels is None else log.rater_labels)
        ids, places = np.unique(np.r_[raters, _ids(ratee_labels(log))], return_inverse=True)
        of_raters, of_ratees = np.split(places.astype(np.uint32) + 1, [len(raters)])
        columns = {name: codes_of(log.context[name]) for name in sorted(log.context)}
        subject, subjects = _subjects(log, ratee, per)
        if log.time is None:
            order = time = np.arange(len(log), dtype=np.int32)
        else:
            order = np.argsort(log.time).astype(np.int32)
            time = _run_starts(log.time[order])
            tied = np.flatnonzero(np.bincount(time)[time] > 1)
            rows = order[tied]
            # Ties are ordered by ids, whose order no other row can change.
            whose = of_ratees[ratee[rows]].astype(np.int64)
            details = [np.nan_to_num(each[rows], nan=np.inf) for each in columns.values()]
            if log.rater is not None:
                details.insert(0, of_raters[log.rater[rows]])
            if per == "rater":
                pairs = details[0] * np.int64(len(ids) + 1) + whose
                _, whose = np.unique(pairs, return_inverse=True)
            kinds = whose.astype(np.uint64) * np.uint64(log.outcomes) + log.outcome[rows]
            order[tied] = rows[_interleaved(time[tied], kinds, details)]
        listed = order, time, log.outcome[order], ratee[order], subject[order]
        return cls(log, *listed, subjects, ids, of_raters, of_ratees, columns)

    def head(self, rows: int) -> Self:
        """The first so many ratings."""
        listed = ("order", "time", "outcome", "ratee", "subject")
        return replace(self, **{name: getattr(self, name)[:rows] for name in listed})

    @property
    def clock(self) -> Clock:
        log = self.log
        if log.time_unit:
            return Clock(PER_SECOND[log.time_unit], True)
        return Clock() if log.time is None else Clock.starting_at(log.time[self.order[0]])

    @property
    def now(self) -> float:
        """The time of a question at the log's end, as a context has it."""
        times = self.log.time
        return len(self) if times is None else self.clock.read(times[self.order[-1]])

    def latest_ratings(self) -> Array:
        """The place of each subject's last rating."""
        latest = np.zeros(len(self.subjects), np.int32)
        np.maximum.at(latest, self.subject, np.arange(len(self), dtype=np.int32))
        return latest

    def contexts(self, part: slice | Array, columns: Sequence[str]) -> Array:
        """Those of these ratings, with these further columns."""
        log, rows = self.log, self.order[part]
        contexts = new_contexts(len(rows), len(columns))
        contexts["partner"], contexts["dated"] = self.of_ratees[self.ratee[part]], self.clock.dated
        contexts["time"] = rows if log.time is None else self.clock.read(log.time[rows])
        if log.rater is not None:
            contexts["rater"] = self.of_raters[log.rater[rows]]
        for index, name in enumerate(columns):
            contexts["columns"][:, index] = self.columns[name][rows]
        return contexts

    def shown_times(self, places: Array) -> Array:
        """These ratings' times for a table or, if the log has none, their rows from 1."""
        rows, times = self.order[places], self.log.plot_time()
        shown = rows.astype(np.int64) + 1 if times is None else times[rows]
        return shown + 0 if shown.dtype == float else shown  # That makes one zero of −0 and 0.


def ratee_labels(log: Log) -> Array:
    return NOBODY if log.ratee_labels is None else log.ratee_labels


def _ids(labels: Array) -> Array:
    return np.array(list(map(id_of, labels)), np.int64) if labels.dtype == object else labels


def _subjects(log: Log, ratee: Array, per: Per) -> tuple[Array, pd.DataFrame]:
    ratees = ratee_labels(log)
    if per == "ratee":
        return ratee, pd.DataFrame({"ratee": ratees})
    if log.rater is None or log.rater_labels is None:
        raise InputError(f"{log.name}: --per rater needs a column of raters. Give --rater.")
    codes, pairs = pd.factorize(log.rater.astype(np.int64) * len(ratees) + ratee, sort=True)
    raters, rated = np.divmod(pairs, len(ratees))
    labels = {"rater": log.rater_labels[raters], "ratee": ratees[rated]}
    return codes.astype(np.int32), pd.DataFrame(labels)


def _run_starts(values: Array) -> Array:
    """For each entry, the index at which its run of equal values starts."""
    starts = np.arange(len(values), dtype=np.int32)
    starts[1:] *= values[1:] != values[:-1]
    return np.maximum.accumulate(starts)


def _interleaved(time: Array, kinds: Array, details: Sequence[Array]) -> Array:
    """An order that spreads the ratings of each kind, a subject and an outcome, over their time.

    Those of one kind come in the order of their ``details``.
    """
    keys = time.astype(np.uint64) * (kinds.max(initial=0) + np.uint64(1)) + kinds
    order = np.argsort(keys)
    keys = keys[order]
    if details:
        runs = _run_starts(keys)
        alike = np.flatnonzero(np.bincount(runs)[runs] > 1)
        rows = order[alike]
        order[alike] = rows[np.lexsort([*(each[rows] for each in details[::-1]), runs[alike]])]
    spread(keys, time, TIES, 0)
    return order[np.argsort(keys, kind="stable")]


@kernel
def spread(keys: Array, time: Array, key: np.uint64, earlier: int) -> None:
    """Replace the i-th of n equal keys by its time plus (i + u)/n, in fixed point.

    The offset u is pseudo-random, or one success and one failure would always come in one order.
    It depends on the number of tied ratings before these, which is ``earlier``.
    """
    start = 0
    while start < len(keys):
        end = start + 1
        while end < len(keys) and keys[end] == keys[start]:
            end += 1
        offset = uniform_at(position(key, earlier + start, 0))
        for index in range(start, end):
            share = (index - start + offset) / (end - start)
            keys[index] = (np.uint64(time[index]) << np.uint64(32)) + np.uint64(share * (2**32 - 1))
        start = end
