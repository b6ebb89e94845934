"""A trust model in use: it takes ratings as they come, under their own ids."""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.metrics.metric import scaled_means
from trustsim.agents.plugin import Setting
from trustsim.agents.schema import unknown
from trustsim.agents.trust.context import ANYBODY, code_of, id_of
from trustsim.agents.trust.ledger import Ledger
from trustsim.analysis.replay import requested, tracker_file
from trustsim.analysis.replay.clock import NANOSECONDS, Clock, exact_time
from trustsim.analysis.replay.history import TIES, Per, spread
from trustsim.analysis.replay.log.ratings import listed_values
from trustsim.analysis.replay.scoring import new_ledger
from trustsim.analysis.replay.standing import standing
from trustsim.analysis.replay.tracker_book import Book, ShortList, Waiting
from trustsim.analysis.replay.tracker_start import Ending
from trustsim.sim import limits
from trustsim.sim.readers.columns import spelled

MOST_RATINGS = 2**32 - 2
Columns = Mapping[str, Any]
"""A rating's values in the tracker's further columns. One that is left out counts as empty."""
NO_COLUMNS: Columns = MappingProxyType({})


class Tracker:
    """Any trust model, given as to `replay`, with the predictions that a replay would make.

    A rating is True or False, or else one of the ``grades``, which go from worst to best.
    ``context`` names further columns, whose values then come with each rating or question.

    >>> tracker = Tracker("beta")
    >>> for success in (True, True, False):
    ...     tracker.update("shop", success)
    >>> tracker.trust("shop"), tracker.trust("newcomer")
    (0.6, 0.5)
    """

    def __init__(
        self,
        model: Any = "contextual",
        *,
        per: Per = "ratee",
        grades: Sequence[Any] = (False, True),
        context: Sequence[str] = (),
        ignore_case: bool = False,
    ) -> None:
        self.per, self.grades, self.ignore_case = per, list(grades), ignore_case
        self._outcomes = {grade: outcome for outcome, grade in enumerate(grades)}
        if not 2 <= len(self._outcomes) == len(grades) <= limits.OUTCOMES:
            raise InputError(f"give from 2 to {limits.OUTCOMES} different grades, worst first")
        named = requested.trust_models(model if isinstance(model, str) else {"model": model}, per)
        self.context = sorted({*listed_values(context), *requested.columns_named(named)})
        (self.model,) = requested.with_columns(named, self.context).values()
        with self.model.blamed():
            self.model.check(Setting(len(grades)))
        self.ratings = 0
        """How many it has had."""
        self._tied = self._started = 0  # Ratings that shared a time, and those before the latest.
        self._latest: Any = None
        self._rule = ""  # The log's, if by it 0 and 1 do not stand for False and True.
        self._clock, self._dates = Clock(), False
        self._waiting: list[Waiting] = []
        self._book = Book(new_ledger(self.model, Setting(len(grades)), 0), self.context, [], [])

    def update(
        self,
        ratee: Any,
        rating: Any,
        rater: Any = None,
        time: Any = None,
        context: Columns = NO_COLUMNS,
    ) -> None:
        """Take a rating. Times are numbers or dates, must not fall, and come with all or none."""
        try:
            outcome = self._outcomes[rating]
        except (KeyError, TypeError):
            raise InputError(f"a rating is one of {self.grades}, not {rating!r:.60}") from None
        if self._rule and not isinstance(rating, (bool, np.bool_)):
            raise InputError(
                f"in the log {self._rule}, so {rating} could be taken either way. Give True for a "
                "success and False for a failure"
            )
        if self.ratings and (time is None) != (self._latest is None):
            raise InputError("give a time with every rating, or with none")
        if self.ratings >= MOST_RATINGS:
            raise InputError(f"a tracker takes at most {MOST_RATINGS:,} ratings")
        rated = self._rating(ratee, outcome, rater, context)
        moment, clock, dates = self._moment(time)
        if moment is None or moment != self._latest:
            self._learn()
            self._started = self.ratings
        self._latest, self._clock, self._dates = moment, clock, dates
        self._waiting.append(rated)
        self.ratings += 1

    def predict(
        self, ratee: Any, rater: Any = None, time: Any = None, context: Columns = NO_COLUMNS
    ) -> Array:
        """The chance of each grade in a next rating: by default a typical rater's, and now.

        Ratings at this very ``time`` are left out of it, as in a replay.
        """
        asked = self._ask(ratee, rater, time, context)
        asked.run(1)
        return asked.answers["p"][0].copy()

    def trust(
        self, ratee: Any, rater: Any = None, time: Any = None, context: Columns = NO_COLUMNS
    ) -> float:
        """The mean of that prediction, from 0 (the worst grade) to 1 (the best)."""
        return float(scaled_means(self.predict(ratee, rater, time, context)[None])[0])

    def interval(
        self, ratee: Any, rater: Any = None, time: Any = None, context: Columns = NO_COLUMNS
    ) -> tuple[float, float]:
        """The 95% interval of that trust, as in a replay's `trust` table."""
        asked = self._ask(ratee, rater, time, context)
        _, low, high = standing(self._book.ledger, asked.entries[:1], asked.contexts[:1])
        return float(low[0]), float(high[0])

    def save(self, file: Path | str) -> None:
        """Write a file of numbers and text, in one step. Only a tracker's file is replaced."""
        if self._book.ledger.pupil:
            raise InputError(
                "a Python object cannot go into a tracker's file, which must run no code when it "
                "is loaded. Use `pickle` on the tracker, and load only pickles that you trust"
            )
        keys = {name: getattr(self, name) for name in ("per", "grades", "context", "ignore_case")}
        model = self.model.table()
        del model["evidence"]  # `per` says it.
        facts = {"model": model, "keys": keys}
        facts |= {name: getattr(self, name) for name in _PROGRESS}
        tracker_file.write(Path(file), facts, self._book.arrays())

    @classmethod
    def load(cls, file: Path | str) -> Self:
        """The tracker in a file. A model of your own must have been imported."""
        with tracker_file.read(Path(file)) as (facts, array):
            self = cls(facts["model"], **facts["keys"])
            vars(self).update({name: facts[name] for name in _PROGRESS})
            self._clock = Clock(*self._clock)
            self._waiting = [((a, b), o, r, tuple(c)) for (a, b), o, r, c in self._waiting]
            self._book = Book.restored(self.model, len(self.grades), self.context, array)
        return self

    @classmethod
    def after(cls, ledger: Ledger, ending: Ending) -> Self:
        """One that goes on from a copy of a replay's ledger."""
        self = cls(ledger.model, **ending.keys)
        vars(self).update(ending.progress)
        subjects = list(zip(*(ids.tolist() for ids in ending.subjects), strict=True))
        self._book = Book(copy.deepcopy(ledger), self.context, subjects, ending.ids.tolist())
        return self

    def _id(self, label: Any) -> int:
        if type(label) is int and abs(label) < 10**17:  # It is its own id.
            return label
        if label is None or type(label).__hash__ is None:
            raise InputError(f"{label!r:.60} is no id")
        return _id_of_text(label, self.ignore_case)

    def _rating(self, ratee: Any, outcome: int, rater: Any, context: Columns) -> Waiting:
        if rater is None and self.per == "rater":
            raise InputError("there is a record for each rater and ratee, so name the rater")
        by = ANYBODY if rater is None else self._id(rater)
        columns: tuple[float, ...] = ()
        if context or self.context:
            if not isinstance(context, Mapping):
                raise InputError("context is a dictionary, from columns' names to their values")
            for name in context.keys() - self.context:
                raise unknown("column", name, self.context)
            codes = (code_of(context.get(name)) for name in self.context)
            columns = tuple(math.inf if math.isnan(code) else code for code in codes)
        subject = by if self.per == "rater" else ANYBODY, self._id(ratee)
        return subject, outcome, by, columns

    def _moment(self, time: Any) -> tuple[Any, Clock, bool]:
        """A time as an exact number, the clock that reads it, and whether it was a date."""
        if time is None:
            return None, self._clock, self._dates
        if self.ratings and self._latest is None:
            raise InputError("the ratings have had no times, so give none")
        moment, dates = exact_time(time)
        if not self.ratings:
            return moment, NANOSECONDS if dates else Clock.starting_at(moment), dates
        if dates != self._dates:
            raise InputError(f"the times so far are {'dates' if self._dates else 'numbers'}")
        if moment < self._latest:
            raise InputError(f"the time {time} is before that of the latest rating")
        return moment, self._clock, dates

    def _ask(self, ratee: Any, rater: Any, time: Any, context: Columns) -> ShortList:
        """A list whose first entry is this question."""
        question, (moment, clock, _) = self._rating(ratee, 0, rater, context), self._moment(time)
        tied = moment is not None and moment == self._latest
        if not tied:
            self._learn()
        moment = self._latest if moment is None else moment
        step = self._started if tied else self.ratings
        when = step + 1, self.ratings if moment is None else clock.read(moment), clock.dated
        return self._book.listed([question], when, copies=0)

    def _learn(self) -> None:
        waiting, self._waiting, clock = self._waiting, [], self._clock
        if waiting:
            time = self._started if self._latest is None else clock.read(self._latest)
            waiting = self._interleaved(waiting) if len(waiting) > 1 else waiting
            self._book.listed(waiting, (self._started + 1, time, clock.dated), 1).run(len(waiting))

    def _interleaved(self, ratings: list[Waiting]) -> list[Waiting]:
        ratings.sort()
        runs = enumerate(groupby(ratings, lambda rating: rating[:2]))
        keys = np.array([kind for kind, (_, run) in runs for _ in run], np.uint64)
        spread(keys, np.zeros(len(keys), np.int32), TIES, self._tied)
        self._tied += len(keys)
        return [ratings[index] for index in keys.argsort(kind="stable").tolist()]


_PROGRESS = ("ratings", "_tied", "_started", "_latest", "_clock", "_dates", "_waiting", "_rule")


@lru_cache(2**17, typed=True)
def _id_of_text(label: Any, ignore_case: bool) -> int:
    """The id that a replay gives to this label, in whatever spelling."""
    if pd.isna(label) or not str(label).strip():
        raise InputError(f"{label!r} is no id")
    whole = isinstance(label, (float, np.floating)) and label.is_integer()
    text = str(int(label) if whole else label).strip()
    if text.isascii() and text.isprintable() and text[-1].isalnum():  # It has no other spelling.
        return id_of(text.lower() if ignore_case else text)
    return id_of(spelled(pa.array([text]), ignore_case)[0].as_py())
