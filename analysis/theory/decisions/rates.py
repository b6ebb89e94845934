"""How fast risk falls: Chernoff information, the slides' approximation, and the ratings needed."""

from bisect import bisect_left
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from trustsim.agents.chains import Floats, distributions
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.analysis.theory.decisions.frameworks import DecisionFramework
from trustsim.analysis.theory.decisions.risks import (
    MOST_DRAWS,
    Risks,
    check_work,
    log_excess,
    log_risks,
    risk_limits,
)
from trustsim.analysis.theory.markov import whole_numbers


def chernoff_information(first: ArrayLike, second: ArrayLike) -> Floats:
    """−min log₂ Σ pˢq¹⁻ˢ over 0 ≤ s ≤ 1, in bits, for distributions along the last axis.

    >>> round(float(chernoff_information([0.6, 0.4], [0.4, 0.6])), 5)
    0.02945
    """
    p, q = np.broadcast_arrays(distributions(first, "first"), distributions(second, "second"))
    shared = (p > 0) & (q > 0)
    ratio = np.log(np.where(shared, p, 1)) - np.log(np.where(shared, q, 1))
    power = np.full((*p.shape[:-1], 1), 0.5)
    with np.errstate(divide="ignore"):
        log_q = np.log(q * shared)
        for halving in range(2, 54):  # The sum is convex in s, so follow the sign of its slope.
            slope = (np.exp(log_q + power * ratio) * ratio).sum(-1, keepdims=True)
            power -= np.sign(slope) * 0.5**halving
        return np.maximum(-np.log2(np.exp(log_q + power * ratio).sum(-1)), 0)


def rate(framework: DecisionFramework) -> float:
    """R, the exponent in bits a rating at which the Bayes risk nears its limit.

    It is the least Chernoff information between parameters that call for different decisions, and
    is infinite if none do.
    """
    information = _informations(framework)
    best = (framework.regret == 0).astype(float)
    if framework.rule == "bayes" and ((best @ best.T > 0) & (framework.confusion > 0)).any():
        raise InputError(
            "The Bayes rule's rate assumes that two parameters share all of their best decisions "
            "or none. Here one parameter has several, as 0.5 has in prediction."
        )
    return float(information[framework.confusion > 0].min(initial=np.inf))


def approximate_risk(framework: DecisionFramework, ratings: ArrayLike) -> Risks:
    """The slides' r* + 2⁻ⁿᴿ and w* + 2⁻ⁿᴿ. The exponent is right, but the size can be far off."""
    excess = np.exp2(-rate(framework)) ** whole_numbers(ratings, "ratings", least=0)
    return Risks(*(limit + excess for limit in risk_limits(framework)))


def ratings_needed(
    framework: DecisionFramework, target: float, of: Literal["bayes", "worst"] = "bayes"
) -> int:
    """The first n from which the risk's excess over its limit stays below the target for good.

    Risk is not monotone in n. So we find an n past which the Chernoff bound is below the target,
    and go back from there through the exact risks.
    """
    if of not in Risks._fields:
        raise unknown("risk", of, Risks._fields)
    if not 0 < target < np.inf:
        raise InputError(f"target must be a number above 0, not {target}.")
    safe = _safe_ratings(framework, np.log(target), of)
    negligible = np.log(target) - np.log(max(framework.loss.max(), target)) - 45

    def misses(ratings: Array) -> Array:
        logs = getattr(log_risks(framework, log_excess(framework, ratings, negligible)), of)
        return logs >= np.log(target) - 1e-13

    if (framework.rule, of) == ("bayes", "bayes"):  # This one risk never rises.
        check_work(framework, np.full(safe.bit_length(), safe))
        return bisect_left(range(safe), True, key=lambda n: not misses(np.array([n]))[0])
    check_work(framework, np.arange(safe // 3, safe))
    step = max(safe // 32, 64)
    for end in range(safe, 0, -step):
        ratings = np.arange(max(end - step, 0), end)
        if (above := ratings[misses(ratings)]).size:
            return int(above[-1]) + 1
    return 0


def _safe_ratings(framework: DecisionFramework, log_target: float, of: str) -> int:
    """θ′ beats θ with a chance of at most 2^(−nC), times the prior odds in its favour."""
    decline = np.minimum(_informations(framework), 1e4) * np.log(2)
    prior = framework.observations.prior
    odds = 1 if framework.rule == "ml" else np.maximum(prior / prior[:, None], 1)
    with np.errstate(divide="ignore"):
        start = np.log(framework.confusion * odds)

    def is_safe(ratings: int) -> bool:
        logs = np.logaddexp.reduce(start - ratings * decline, axis=1)
        if framework.rule == "bayes":  # Its Bayes risk is at most MAP's.
            bound = log_risks(framework, logs).bayes - (np.log(prior.min()) if of == "worst" else 0)
        else:
            bound = getattr(log_risks(framework, logs), of)
        return bool(bound < log_target - 1e-6)

    most = MOST_DRAWS // framework.draws
    if not is_safe(most):
        raise InputError(
            f"That target may need more than {most:,} ratings, past which we cannot sum exactly. "
            "Raise the target, or space the parameters more widely."
        )
    return bisect_left(range(most), True, key=is_safe)


def _informations(framework: DecisionFramework) -> Floats:
    """(K, K): the Chernoff information of one rating, where the slides' theorem holds."""
    if callable(framework.rule):
        raise InputError("The rate of convergence assumes the ML, MAP or Bayes rule, not your own.")
    if not framework.observations.prior.all():
        raise InputError(
            "The rate of convergence assumes a prior above 0 on every parameter. "
            "Leave out the parameters with weight 0."
        )
    truths = framework.truths
    rows = np.array_split(truths[:, None], 1 + len(truths) * truths.size // 2**18)
    return framework.draws * np.vstack([chernoff_information(part, truths) for part in rows])
