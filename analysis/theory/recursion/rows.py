"""A trust model's rows, as the recursions see them.

Rows are found by the model's own `update`, and judged by its own `predict` and the metrics' own
`score`.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.intrinsics import scratch
from trustsim.agents.compiler.kernels import Function
from trustsim.agents.compiler.records import Array, pack_state
from trustsim.agents.metrics.metric import Metric
from trustsim.agents.metrics.scoring import Scorer
from trustsim.agents.plugin import Setting
from trustsim.agents.trust.model import TrustModel
from trustsim.analysis.theory.decay.forgetting import Forgetting


class Judge:
    """Runs a trust model and metrics on any rows, for partners with these stacked chains."""

    def __init__(self, model: TrustModel, metrics: Sequence[Metric], chains: Chain) -> None:
        self.model, self.chains, self.outcomes = model, chains, chains.emission.shape[-1]
        setting = Setting(self.outcomes, chains)
        self.parameters, self.blank = model.records(setting), pack_state(model.start(setting))
        self.forgetting, self.columns = Forgetting.of(model), 1 + len(metrics)
        self._means = MeanScores(
            metrics, (chains.transition @ chains.emission).reshape(-1, self.outcomes)
        )
        self._follow = model.bind(_follow, "predict", "update")

    def follow(self, rows: Array) -> tuple[Floats, Array]:
        """Each row's prediction, and what it becomes with each outcome in turn."""
        predictions = np.zeros(len(rows), [("p", float, (self.outcomes,))])
        children = rows.repeat(self.outcomes)
        self._follow(self.parameters, rows, predictions, children)
        return predictions["p"], children

    def scores(self, predictions: Floats) -> Floats:
        """(chains, rows, states, 1 + metrics), against the truth in each hidden state."""
        shape = len(predictions), *self.chains.initial.shape, self.columns
        return self._means.of(predictions).reshape(shape).swapaxes(0, 1)

    def work(self, rows: float) -> float:
        """About how many operations it takes to follow, score and link so many rows."""
        return rows * (300 + self.blank.itemsize) * self.outcomes + self._means.work(rows)


class MeanScores:
    """Each metric's mean over the coming outcome, for each of some true distributions."""

    def __init__(self, metrics: Sequence[Metric], truths: Floats) -> None:
        self.truths, self.scorer = truths.copy(), Scorer(metrics, Setting(truths.shape[1]))
        self._score = self.scorer.bind(_score)

    def of(self, predictions: Floats) -> Floats:
        """(predictions, truths, 1 + metrics), with 1 in the first column."""
        means = np.zeros((len(predictions), len(self.truths), 1 + len(self.scorer.metrics)))
        records = np.ascontiguousarray(predictions).view([("p", float, self.truths.shape[1:])])
        self._score(self.scorer.panel, records.ravel(), self.truths, means)
        return means

    def work(self, predictions: float) -> float:
        return (
            predictions * self.truths.size * scoring_work(self.scorer.metrics, self.truths.shape[1])
        )


def scoring_work(metrics: Sequence[Metric], outcomes: int) -> float:
    """About how many operations it takes to score one outcome."""
    compiled = all(metric.compiled for metric in metrics)
    return outcomes * (5 + 3 * len(metrics)) * (1 if compiled else 2000)


def distinct(keys: Floats) -> tuple[Array, Array]:
    """The index of one of each distinct line of keys, and each line's place among those."""
    order = np.lexsort(keys.T)
    new = np.append(True, np.diff(keys.T[:, order]).any(0))
    places = np.empty(len(order), int)
    places[order] = new.cumsum() - 1
    return order[new], places


@cache
def _follow(predict: Function, update: Function) -> Function:
    def loop(parameters: Array, rows: Array, predictions: Array, children: Array) -> None:
        for row in range(len(rows)):
            p = predictions[row].p
            predict(parameters[0], rows[row], 1, p)
            for outcome in range(len(p)):
                update(parameters[0], children[row * len(p) + outcome], 1, outcome)

    return loop


@cache
def _score(score_all: Function) -> Function:
    def loop(panel: Array, predictions: Array, truths: Floats, means: Floats) -> None:
        for row in range(len(predictions)):
            p = predictions[row].p
            truth, scores = scratch(p), scratch(panel[0].scores)
            for state in range(len(truths)):
                for outcome in range(len(p)):
                    truth[outcome] = truths[state, outcome]
                for outcome in range(len(p)):
                    if truth[outcome] > 0:
                        score_all(panel[0], p, truth, outcome, scores)
                        for column in range(len(scores)):
                            means[row, state, column] += truth[outcome] * scores[column]

    return loop
