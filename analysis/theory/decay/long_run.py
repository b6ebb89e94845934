"""Any metric's long-run mean for a decayed beta model, and the decay that makes it best.

In the long run the decayed counts have a constant sum, so one grid serves every rating. The joint
distribution of the hidden state and the count is carried on it until the start is forgotten.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.errors import InputError
from trustsim.agents.metrics.metric import Metric
from trustsim.agents.trust.beta import DecayedBeta
from trustsim.analysis.theory.decay.best import Partners
from trustsim.analysis.theory.markov import average_ahead, long_run_states, picked
from trustsim.analysis.theory.recursion.grids import split
from trustsim.analysis.theory.recursion.rows import Judge, MeanScores

SHARES = (1, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001)
"""The values of 1 − decay that are scanned."""
CELLS = 512
MOST_STATES = 400
"""Summed over each behaviour's degrees."""


class BestScore(NamedTuple):
    decay: float
    score: float
    """The metric's long-run mean with that decay."""
    plain_score: float
    accuracy: float
    """How far off `score` may be."""


def long_run_score(
    population: Sequence[Partners],
    metric: Metric,
    decay: float,
    prior: ArrayLike = 1.0,
    cells: int = CELLS,
) -> float:
    """The metric's long-run mean over all interactions, on a grid of so many cells."""
    if not metric.overrides("score") or not metric.reads_trust:
        raise InputError(f"{metric.kind} does not score a prediction, so it has no best decay.")
    if any(each.chain.emission.shape[1] != 2 for each in population):
        raise InputError("With more than two outcomes, only squared error has a best decay.")
    if sum(len(each.chances) * len(each.chain.initial) for each in population) > MOST_STATES:
        raise InputError("There are too many distinct behaviours and degrees. Give one degree.")
    if decay == 1:
        return sum(_plain(chain, metric) * shares.sum() for chain, _, shares in population)
    model = DecayedBeta(decay=decay, prior=np.asarray(prior).tolist())
    return float(sum(_decayed(each, model, metric, cells) @ each.shares for each in population))


def best_score(population: Sequence[Partners], metric: Metric, prior: ArrayLike = 1.0) -> BestScore:
    """The decay with the best long-run mean of the metric. Ties go to plain beta."""
    from scipy.optimize import minimize_scalar

    if metric.better is None:
        raise InputError(f"Neither a higher nor a lower {metric.kind} is better.")
    sign = 1 if metric.better == "lower" else -1

    @cache
    def loss(share: float, cells: int = CELLS) -> float:
        return sign * long_run_score(population, metric, 1 - share, prior, cells)

    plain, losses = loss(0), [loss(1)]
    for share in SHARES[1:]:
        losses.append(loss(share))
        # Long memories are slow to work out, and by now lead only to plain beta's score.
        if share <= 0.02 and losses[-1] > losses[-2] > losses[-3]:
            break
    best = int(np.argmin(losses))
    if best == len(SHARES) - 1:
        if losses[best] < plain - 1e-6:
            raise InputError(f"The best decay is above {1 - SHARES[-1]}, which is out of reach.")
        return BestScore(1.0, sign * plain, sign * plain, 0.0)
    around = SHARES[best + 1], SHARES[max(best - 1, 0)]
    found = minimize_scalar(loss, bounds=around, options={"xatol": SHARES[best] / 300}).x
    share = min(float(f"{found:.3g}"), SHARES[best], key=loss)
    coarse, middle, fine = (loss(share, CELLS << level) for level in (1, 2, 3))
    accuracy = max(abs(fine - middle), abs(middle - coarse) / 4)
    if fine >= plain - accuracy:
        return BestScore(1.0, sign * plain, sign * plain, 0.0)
    return BestScore(round(1 - share, 12), sign * fine, sign * plain, accuracy)


def _plain(chain: Chain, metric: Metric) -> float:
    """With no decay, the prediction nears the mean outcome of the states that the chain visits."""
    predictions = average_ahead(chain.transition, chain.emission, 0)
    scores = MeanScores([metric], chain.transition @ chain.emission).of(predictions)
    return float(long_run_states(chain) @ scores[..., 1].diagonal())


def _decayed(partners: Partners, model: DecayedBeta, metric: Metric, cells: int) -> Floats:
    """The long-run mean at each of the partners' chances of a meeting."""
    from scipy.sparse import csc_array

    chain, total, axis = partners.chain, 1 / (1 - model.decay), np.linspace(0, 1, cells)
    judge, states = Judge(model, [metric], picked(chain, None)), len(chain.initial)
    rows = judge.blank.repeat(cells)
    rows["counts"] = total * np.column_stack([1 - axis, axis])
    predictions, children = judge.follow(rows)
    targets, shares = split(children["counts"][:, 1:] / total, axis)
    links = csc_array((shares.ravel(), targets.ravel(), 3 * np.arange(len(children) + 1)))
    # From one meeting to the next: a move, an outcome, and then the moves that go unseen.
    unseen = average_ahead(chain.transition, np.eye(states), partners.chances)
    moves = np.concatenate([chain.transition * each @ unseen for each in chain.emission.T], -1)
    masses = np.zeros((cells, len(partners.chances), states))
    masses[cells // 2] = long_run_states(chain)
    for _ in range(math.ceil(math.log(0.01 / cells**2, max(model.decay, 1e-100)))):
        rated = (masses.swapaxes(0, 1) @ moves).reshape(-1, len(children), states).swapaxes(0, 1)
        masses = (links @ rated.reshape(len(children), -1)).reshape(masses.shape)
    return np.einsum("rps,rs->p", masses, judge.scores(predictions)[0, ..., 1])
