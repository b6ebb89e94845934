"""Running trust models over a history, and summing their scores as they go."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.intrinsics import scratch
from trustsim.agents.compiler.kernels import Function
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.errors import about
from trustsim.agents.metrics.calibration import TRUST_BINS, trust_bin
from trustsim.agents.metrics.metric import Metric, mean_outcome
from trustsim.agents.metrics.predictions import Floored
from trustsim.agents.metrics.scoring import Scorer
from trustsim.agents.plugin import Setting
from trustsim.agents.trust.beta import Beta
from trustsim.agents.trust.ledger import (
    NO_CONTEXTS,
    NO_IDS,
    RATING,
    Ledger,
    Sink,
    principal_size,
    row_size,
)
from trustsim.agents.trust.model import TrustModel
from trustsim.analysis.replay.history import History
from trustsim.analysis.replay.requested import BASE_RATE
from trustsim.analysis.replay.separation import sort_keys
from trustsim.sim import limits

STRETCHES = FOLDS = 20
"""Scores are summed by stretch of time and by fold of ratees, which is what intervals need."""
FOLLOWED, POINTS = 4, 150
"""Trust over time is kept for so many of the busiest ratees, at so many points each."""
CHUNK = 2**17

ENTRY = np.dtype(
    [*RATING, ("index", np.uint32), ("cell", np.int16), ("point", np.int16)], align=True
)
"""A rating, its index in its list, and where its scores and its trust are summed, or else −1."""


class Ratings(NamedTuple):
    """As much of a `History` as it takes to score a trust model."""

    subject: Array
    time: Array
    outcome: Array
    outcomes: int
    scored: range
    """The times at which predictions are scored."""

    @classmethod
    def of(cls, history: History, score_from: float) -> "Ratings":
        scored = range(history.time[int(score_from * len(history))], len(history))
        return cls(history.subject, history.time, history.outcome, history.log.outcomes, scored)

    def chunks(self) -> Iterator[tuple[slice, Array]]:
        """Each part and its entries, all in the first fold. None ends among ratings of one time."""
        starts = np.searchsorted(self.time, np.unique(self.time[::CHUNK]))
        for start, end in pairwise([*starts.tolist(), len(self.time)]):
            part = slice(start, end)
            time = self.time[part].astype(np.int64)
            entries = unscored(self.subject[part], time + 1)
            entries["outcome"], entries["copies"] = self.outcome[part], 1
            stretch = (time - self.scored.start) * STRETCHES // len(self.scored)
            entries["cell"] = np.where(stretch < 0, -1, stretch * FOLDS)
            yield part, entries


class Scorecard:
    """One model's ledger, and the sums of its predictions. Each sum's count comes first."""

    def __init__(
        self,
        model: TrustModel,
        metrics: Sequence[Metric],
        setting: Setting,
        rows: int,
        ids: Array = NO_IDS,
    ) -> None:
        self.ledger = new_ledger(model, setting, rows, ids)
        self.scorer = Scorer([*metrics, Floored()], setting)
        self.scores = np.zeros((STRETCHES * FOLDS, 1 + len(metrics) + 1))
        """By cell: each metric, and last the predictions that met the floor of log loss."""
        self.calibration = np.zeros((TRUST_BINS, 3))
        """By bin of trust: the predicted trust and the outcomes, both from 0 to 1."""
        self.series = np.zeros((FOLLOWED * POINTS, 3))
        """The same by point in time."""

    def add(self, entries: Array, contexts: Array = NO_CONTEXTS) -> Array:
        """Predict, score and learn these entries. Return the trust before each."""
        trust, scorer = np.empty(len(entries)), self.scorer
        state = scorer.panel, trust, self.scores, self.calibration, self.series
        sink = Sink(_summing(scorer.score_all), state, scorer.metrics)
        self.ledger.run(entries, sink=sink, keep=False, contexts=contexts)
        for seal in scorer.seals:
            seal.check()
        return trust


class Scoring:
    """Trust models and the base rate, all shown the same history."""

    def __init__(
        self,
        history: History,
        models: Mapping[str, TrustModel],
        metrics: Sequence[Metric],
        score_from: float,
    ) -> None:
        self.history, self.ratings = history, Ratings.of(history, score_from)
        setting, rows = Setting(history.log.outcomes), len(history.subjects)
        _check(models, setting, rows, len(history.ids))
        self.cards = {
            name: Scorecard(each, metrics, setting, rows, history.ids)
            for name, each in models.items()
        }
        self.cards[BASE_RATE] = Scorecard(Beta(), metrics, setting, 1)
        self.keys = {name: np.empty(len(self.ratings.scored), np.float32) for name in self.cards}
        """What sorts the scored rows by each model's trust."""
        self.followed = np.argsort(-np.bincount(history.ratee), kind="stable")[:FOLLOWED]
        self.points = np.full(len(history), -1, np.int16)
        self.point_ends = np.zeros(FOLLOWED * POINTS, np.int64)
        """The last rating in each point of the series."""
        for place, ratee in enumerate(self.followed):
            own = np.flatnonzero(history.ratee == ratee)
            points = place * POINTS + np.arange(len(own)) * POINTS // len(own)
            self.points[own] = points
            np.maximum.at(self.point_ends, points, own)

    def run(self, keep: bool, progress: Callable[[float, float], None] | None) -> dict[str, Array]:
        """Go through the history. With ``keep``, return each model's trust before each log row."""
        history = self.history
        kept = {name: np.empty(len(history)) for name in self.cards if keep}

        def play(name: str, part: slice, entries: Array) -> None:
            if name == BASE_RATE:
                entries = entries.view(np.uint8).copy().view(ENTRY)  # As bytes, it is quicker.
                entries["row"] = 0
            card, first = self.cards[name], self.ratings.scored.start
            contexts = (
                history.contexts(part, card.ledger.columns)
                if card.ledger.in_context
                else NO_CONTEXTS
            )
            trust = card.add(entries, contexts)
            if part.stop > first:
                skipped = max(first - part.start, 0)
                scored = slice(part.start + skipped - first, part.stop - first)
                self.keys[name][scored] = sort_keys(trust[skipped:])
            if keep:
                kept[name][history.order[part]] = trust

        with ThreadPoolExecutor(len(self.cards)) as threads:
            for part, entries in self.ratings.chunks():
                limits.require_memory(
                    "Predicting all rows of one time", 8 * len(entries) * len(self.cards)
                )
                entries["cell"] += (entries["cell"] >= 0) * (history.ratee[part] % FOLDS)
                entries["point"] = self.points[part]
                for task in [threads.submit(play, name, part, entries) for name in self.cards]:
                    task.result()
                if progress:
                    progress(part.stop, len(history))
        return kept


def new_ledger(model: TrustModel, setting: Setting, rows: int, ids: Array = NO_IDS) -> Ledger:
    """A model's state for a log, in which a chain moves once a rating or once a time."""
    return Ledger(model, setting, np.zeros(rows, np.uint8), model.notices_ties, ids)


def unscored(subjects: Array, time: Array | int) -> Array:
    """Entries that are only predicted: neither learned nor summed."""
    entries = np.zeros(len(subjects), ENTRY)
    entries["row"], entries["time"], entries["index"] = subjects, time, np.arange(len(subjects))
    entries["cell"] = entries["point"] = -1
    return entries


def _check(models: Mapping[str, TrustModel], setting: Setting, rows: int, ids: int) -> None:
    size = 0
    for name, model in models.items():
        with about(f"model {name!r}"), model.blamed():
            model.check(setting)
            size += rows * row_size(model, setting) + ids * principal_size(model, setting)
    limits.require_memory("Keeping every trust model's rows", size)


@cache
def _summing(score_all: Function) -> Function:
    def add_up(state: tuple, entry: Record, p: Array, observations: int) -> None:
        panel, trusts, by_cell, calibration, series = state
        outcome, best = np.int64(entry.outcome), len(p) - 1
        trust = trusts[entry.index] = mean_outcome(p) / best
        seen = 1.0, trust, outcome / best
        if entry.point >= 0:
            for column in range(3):
                series[entry.point, column] += seen[column]
        if entry.cell >= 0:
            scores = scratch(panel[0].scores)
            score_all(panel[0], p, p, outcome, scores)  # No metric here reads the truth.
            for column in range(len(scores)):
                by_cell[entry.cell, column] += scores[column]
            for column in range(3):
                calibration[trust_bin(trust), column] += seen[column]

    return add_up
