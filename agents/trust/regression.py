"""An online Bayesian regression that corrects another model's prediction.

With signals x and weights w, it tilts a distribution q over the outcomes 0, …, M − 1 to
p(k) ∝ q(k)·exp(w·x · k/(M − 1)). For two outcomes that is logistic regression with q's log odds as
an offset. The weights have a normal distribution, which takes one Laplace step for each rating.
"""

import math
from typing import Any

import numpy as np

from trustsim.agents.compiler.intrinsics import scratch
from trustsim.agents.compiler.records import Array, Record, pack

VARIANCE = 0.25
"""Of each weight, before any rating."""
WANDER = 1e-6
"""What each rating adds to that, for each unit of its information, so that learning never ends."""
STEEPEST = 30.0


def new_regression(signals: int) -> Any:
    """A record for so many signals."""
    # In single precision, and whole vector registers, a step takes a fraction of the time.
    width = (signals + 7) // 8 * 8
    covariance = VARIANCE * np.eye(signals, width, dtype=np.float32)
    room = np.zeros(width, np.float32)
    return pack({"weights": np.zeros(signals), "covariance": covariance, "room": room})[0]


def score(regression: Record, x: Array) -> float:
    """w·x, over as many signals as the regression has."""
    total = 0.0
    for each in range(len(regression.weights)):
        total += regression.weights[each] * x[each]
    return total


def tilt(q: Array, slope: float, p: Array) -> None:
    """Fill ``p`` with the distribution that this score makes of ``q``."""
    step = math.exp(min(max(slope, -STEEPEST), STEEPEST) / (len(q) - 1))
    factor, total = 1.0, 0.0
    for outcome in range(len(q)):
        p[outcome] = q[outcome] * factor
        total += p[outcome]
        factor *= step
    for outcome in range(len(q)):
        p[outcome] /= total


def moments(p: Array) -> tuple[float, float]:
    """The mean and the variance of the outcome, on a scale from 0 to 1."""
    mean = variance = 0.0
    for outcome in range(len(p)):
        mean += p[outcome] * outcome / (len(p) - 1)
    for outcome in range(len(p)):
        variance += p[outcome] * (outcome / (len(p) - 1) - mean) ** 2
    return mean, variance


def learn(regression: Record, x: Array, q: Array, outcome: int, p: Array) -> float:
    """Take the Laplace step, and return the chance that the outcome had. ``p`` is working space."""
    direction, signals, spread = scratch(regression.room), len(regression.weights), 0.0
    covariance = regression.covariance
    for each in range(signals):
        signal = np.float32(x[each])
        for other in range(len(direction)):
            direction[other] += signal * covariance[each, other]
    for each in range(signals):
        spread += direction[each] * x[each]
    spread = max(spread, 1e-9)
    before, shift, variance = score(regression, x), 0.0, 0.0
    tilt(q, before, p)
    chance = p[outcome]
    # Newton's method finds the score's posterior mode. After a surprise, one step would overshoot.
    for _ in range(40):
        mean, variance = moments(p)
        step = (spread * (outcome / (len(p) - 1) - mean) - shift) / (1 + spread * variance)
        shift += min(max(step, -1.0), 1.0)
        if abs(step) < 0.05:
            break
        tilt(q, before + shift, p)
    for each in range(signals):
        regression.weights[each] += shift / spread * direction[each]
    _narrow(regression, direction, variance / (1 + spread * variance), WANDER * variance)
    return chance


def _narrow(regression: Record, direction: Array, shrink: float, wander: float) -> None:
    """Σ ← Σ − shrink·ddᵀ + wander·I. Scaling d first keeps Σ exactly symmetric."""
    scale, scaled = np.float32(math.sqrt(shrink)), scratch(regression.room)
    covariance = regression.covariance
    for each in range(len(scaled)):
        scaled[each] = scale * direction[each]
    for each in range(len(regression.weights)):
        factor = scaled[each]
        for other in range(len(scaled)):
            covariance[each, other] -= factor * scaled[other]
    for each in range(len(regression.weights)):
        covariance[each, each] += np.float32(wander)
