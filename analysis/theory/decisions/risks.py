"""Exact frequentist, Bayes and worst risk, and their limits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.trust.decisions import TIE
from trustsim.analysis.theory.decisions.counts import (
    blocks,
    choice_work,
    count_vectors,
    log_choice_chances,
)
from trustsim.analysis.theory.decisions.frameworks import DecisionFramework
from trustsim.analysis.theory.markov import whole_numbers

MOST_DRAWS = 10_000_000
MOST_LINES = 5_000_000
MOST_WORK = 4e11


class Risks(NamedTuple):
    bayes: Floats
    worst: Floats


class ExactRisk(NamedTuple):
    """Each part has the shape of the numbers of ratings that were asked for."""

    frequentist: Floats
    """Rⁿ(θ), with a last axis over the parameters."""
    bayes: Floats
    """rⁿ, its mean under the prior."""
    worst: Floats
    """wⁿ, its maximum."""
    log2_excess: Risks
    """log₂(rⁿ − r*) and log₂(wⁿ − w*), which hold long after the excess itself underflows."""


def risk(framework: DecisionFramework, ratings: ArrayLike) -> ExactRisk:
    """The expected losses after so many ratings.

    >>> from trustsim.analysis.theory import ObservationFramework
    >>> framework = DecisionFramework(ObservationFramework.bernoulli([0.2, 0.4, 0.6, 0.8]))
    >>> risk(framework, [10, 100]).bayes.round(4).tolist()
    [0.1576, 0.0096]
    """
    counts = whole_numbers(ratings, "ratings", 0, MOST_DRAWS // framework.draws)
    check_work(framework, counts.ravel())
    logs = log_excess(framework, counts.ravel()).reshape(*counts.shape, len(framework.least))
    frequentist = framework.least + np.exp(logs)
    return ExactRisk(
        frequentist,
        frequentist @ framework.observations.prior,
        frequentist.max(-1),
        Risks(*(part / np.log(2) for part in log_risks(framework, logs))),
    )


def risk_limits(framework: DecisionFramework) -> Risks:
    """r* and w*, the risks of a rater who knows the parameter. No rule does better."""
    return Risks(framework.observations.prior @ framework.least, framework.least.max(-1))


def log_excess(framework: DecisionFramework, ratings: Array, least: float = -np.inf) -> Floats:
    """ln(Rⁿ(θ) − L(θ, d_θ)): (ratings, K)."""
    logs = np.empty((len(ratings), len(framework.least)))
    for block in blocks(np.full(len(ratings), framework.excess.size / 10)):
        draws = ratings[block] * framework.draws
        chances = log_choice_chances(framework.counts_rule, framework.truths, draws, least)
        logs[block] = _log_dot(chances, framework.excess)
    return logs


def log_risks(framework: DecisionFramework, logs: Floats) -> Risks:
    """ln(rⁿ − r*) and ln(wⁿ − w*), from `log_excess`."""
    slack = framework.least.max() - framework.least
    with np.errstate(divide="ignore"):
        beyond = np.log(np.maximum(np.exp(logs) - slack, 0))
    worst = np.where(slack > TIE * framework.least, beyond, logs).max(-1)
    return Risks(_log_dot(logs, framework.observations.prior), worst)


def check_work(framework: DecisionFramework, ratings: Array) -> None:
    """Refuse sums that would take minutes, or more than the memory."""
    draws, outcomes = ratings * framework.draws, framework.truths.shape[1]
    work = choice_work(framework.counts_rule, framework.truths, draws)
    if callable(framework.rule):
        work += 2e4 * count_vectors(draws, outcomes).sum()
    if work > MOST_WORK or (count_vectors(draws, outcomes - 1) > MOST_LINES).any():
        raise InputError(
            f"Exact risks up to {ratings.max():,} ratings, for {len(framework.truths)} parameters "
            f"and {outcomes} outcomes, need too long a sum. Use fewer of one of these, or the "
            "approximate risk."
        )


def _log_dot(logs: Floats, weights: Floats) -> Floats:
    """ln Σ weight · exp(log), over the last axis."""
    with np.errstate(divide="ignore"):
        terms = logs + np.log(weights)
        top = np.maximum(terms.max(-1), -1e300)
        return top + np.log(np.exp(terms - top[..., None]).sum(-1))
