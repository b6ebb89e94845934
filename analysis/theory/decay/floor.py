"""The least long-run error that any trust model can reach: that of the exact filter.

It has no closed form. A filter that is told the state at the start can only do better than the
long-run one, and a filter that starts from Π only worse. We follow both along the same seeded
histories, and average their posterior variance of the truth.
"""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.intrinsics import borrow
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.errors import InputError
from trustsim.analysis.theory.decay.errors import Steady
from trustsim.analysis.theory.markov import meeting_probability

HISTORIES = 32
WORK = 1e8
STUDENT = 2.744
"""The two-sided 99% point of Student's t, for that many histories."""


class Floor(NamedTuple):
    error: float
    accuracy: float
    """The true floor is within this of ``error``, with 99% confidence."""


def filter_floor(chain: Chain, *, meet: float = 1.0, effort: float = 1.0) -> Floor:
    """The exact filter's long-run error. Four times the ``effort`` halves the uncertainty."""
    if chain.initial.ndim > 1 or np.ndim(meet):
        raise InputError("filter_floor takes one chain and one chance of meeting, not a batch.")
    steady, chance = Steady.of(chain), float(meeting_probability(meet))
    if (chain.transition.diagonal() == 1).all():
        return Floor(0.0, 0.0)
    states, outcomes = chain.emission.shape
    leaps = [chain.transition]
    while 2 ** len(leaps) * chance < 50 and len(leaps) < 62:
        leaps.append(leaps[-1] @ leaps[-1])
        leaps[-1] /= leaps[-1].sum(1, keepdims=True)
    per_step = states * (states * (1 - np.log2(chance) / 2) + outcomes)
    steps = max(int(effort * WORK / HISTORIES / (per_step + 16)), 100)
    rng, bounds = np.random.default_rng(0), []
    for _ in range(HISTORIES):
        start = steady.states[:, 0]
        beliefs = np.array([np.eye(states)[rng.choice(states, p=start)], start, start])
        draws = np.minimum(rng.geometric(chance, steps), 2 ** len(leaps)) - 1, rng.random(steps)
        tables = np.array(leaps), chain.emission.copy(), steady.ahead
        bounds.append(np.array(_follow(*tables, beliefs, *draws)) / steps)
    lower, upper = np.mean(bounds, axis=0)
    noise = STUDENT * np.std(bounds, axis=0, ddof=1).max() / np.sqrt(HISTORIES) + 1e-12
    return Floor(float(lower + upper) / 2, float(abs(upper - lower) / 2 + noise))


@kernel
def _follow(
    leaps: Floats, emission: Floats, truth: Floats, beliefs: Floats, gaps: Floats, draws: Floats
) -> tuple[float, float]:
    """Both filters' summed errors. Outcomes are drawn from the better informed one's belief."""
    leaps, beliefs = borrow(leaps), borrow(beliefs)
    told, untold, spare = beliefs[0], beliefs[1], beliefs[2]
    lower = upper = 0.0
    for step, gap in enumerate(gaps):
        for bit in range(len(leaps)):
            if gap >> bit & 1:
                _move(told, leaps[bit], spare)
                _move(untold, leaps[bit], spare)
        lower += _variance(told, truth)
        upper += _variance(untold, truth)
        _move(told, leaps[0], spare)
        _move(untold, leaps[0], spare)
        left, outcome = draws[step], -1
        while left >= 0 and outcome < emission.shape[1] - 1:
            outcome += 1
            for state in range(len(told)):
                left -= told[state] * emission[state, outcome]
        _observe(told, emission, outcome)
        _observe(untold, emission, outcome)
    return lower, upper


def _move(belief: Floats, transition: Floats, spare: Floats) -> None:
    for following in range(len(belief)):
        total = 0.0
        for state in range(len(belief)):
            total += belief[state] * transition[state, following]
        spare[following] = total
    for state in range(len(belief)):
        belief[state] = spare[state]


def _observe(belief: Floats, emission: Floats, outcome: int) -> None:
    total = 0.0
    for state in range(len(belief)):
        total += belief[state] * emission[state, outcome]
    for state in range(len(belief) if total > 0 else 0):
        belief[state] *= emission[state, outcome] / total


def _variance(belief: Floats, truth: Floats) -> float:
    total = 0.0
    for outcome in range(truth.shape[1]):
        mean = square = 0.0
        for state in range(len(belief)):
            mean += belief[state] * truth[state, outcome]
            square += belief[state] * truth[state, outcome] ** 2
        total += max(square - mean**2, 0.0)
    return total / 2
