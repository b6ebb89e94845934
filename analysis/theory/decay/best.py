"""What exponential decay does to a beta model, and which decay factor to use."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trustsim.agents.chains import Chain, Floats, make_chain, probabilities, stability_matrix
from trustsim.agents.errors import InputError
from trustsim.analysis.theory.decay.errors import Steady, exponential_error, pseudo_counts
from trustsim.analysis.theory.markov import meeting_probability, whole_numbers

CANDIDATES = np.concatenate([np.arange(0, 0.8, 0.02), 1 - np.geomspace(0.2, 1e-15, 150)])


class Partners(NamedTuple):
    """One chain in a population."""

    chain: Chain
    chances: Floats
    """The chances with which its raters see each move."""
    shares: Floats
    """The share of all interactions at each."""

    @classmethod
    def alone(cls, chain: Chain, degree: float | None = None) -> list["Partners"]:
        """A population of one behaviour, whose raters each have so many partners."""
        return [cls(chain, cls.chance_at(degree), np.ones(1))]

    @staticmethod
    def chance_at(degree: float | None) -> Floats:
        if degree is not None and not 1 <= degree <= 1e9:
            raise InputError(
                f"degree, a rater's number of partners, must be from 1 to 1e9, not {degree:g}."
            )
        return np.array([1 / (degree or 1)])


class BestDecay(NamedTuple):
    decay: Floats
    error: Floats
    """The long-run error with that decay."""
    plain_error: Floats
    """The long-run error with no decay."""


def stability_chain(stability: ArrayLike, success: ArrayLike) -> Chain:
    """The chain of equation 56, with each state's chance of success. It starts uniform."""
    theta = np.atleast_1d(probabilities(success, "success"))
    states = theta.shape[-1]
    emission = np.stack([1 - theta, theta], axis=-1)
    return make_chain(stability_matrix(stability, states), emission, np.ones(states) / states)


def confidence(decay: ArrayLike, observations: ArrayLike | None = None) -> Floats:
    """α + β after so many observations from the uniform prior (equation 8), or their limit.

    >>> round(float(confidence(0.9)), 9)
    12.0
    """
    factor = probabilities(decay, "decay")
    seen = np.inf if observations is None else whole_numbers(observations, "observations", least=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        series = -np.expm1(seen * np.log(factor)) / (1 - factor)
    return 2 + np.where((factor == 1) | (seen == 0), seen, series)


def confidence_bounds(decay: ArrayLike) -> tuple[Floats, Floats]:
    """The least and the greatest that α + β + 2rⁿ can be, at any n (proposition 1)."""
    limit = confidence(decay)
    return np.minimum(limit, 4), np.maximum(limit, 4)


def confidence_gap(decay: ArrayLike, observations: ArrayLike) -> Floats:
    """Dₙ, how far α + β + 2rⁿ is from its limit. Each rating scales it by r (proposition 2)."""
    seen = whole_numbers(observations, "observations", least=0)
    return abs(4 - confidence(decay)) * probabilities(decay, "decay") ** seen


def expected_estimate(chain: Chain, decay: ArrayLike = 1.0, *, prior: ArrayLike = 1.0) -> Floats:
    """The long-run mean of the predicted outcome (equation 61). At r = 1 it is ΠΘ (lemma 2)."""
    counts, share = pseudo_counts(prior, chain), 1 - probabilities(decay, "decay")
    outcomes = np.arange(len(counts))
    return (Steady.of(chain).mean @ outcomes + share * (counts @ outcomes)) / (
        1 + share * counts.sum()
    )


def best_decay(chain: Chain, *, prior: ArrayLike = 1.0, meet: ArrayLike = 1.0) -> BestDecay:
    """The decay factor with the least long-run error. Ties go to plain beta.

    >>> best = best_decay(stability_chain([0.45, 0.9], [1, 0.7, 0.3, 0]))
    >>> best.decay.round(4).tolist()
    [1.0, 0.6153]
    """
    counts, chance = pseudo_counts(prior, chain), meeting_probability(meet)
    steady = Steady.of(chain)
    return least_error(
        lambda decay: exponential_error(chain.transition, steady, decay, counts, chance)
    )


def least_error(error_of: Callable[[Floats], Floats]) -> BestDecay:
    """Minimise a batch of errors, given a function that broadcasts them against decay factors.

    The error can have a minimum inside and another at r = 1, so we search all of 0 ≤ r < 1 on a
    grid that closes in on its best point, and then compare with r = 1.
    """
    plain = error_of(np.array(1.0))
    grid = np.multiply.outer(CANDIDATES, np.ones(plain.shape))
    for _ in range(10):
        errors = error_of(grid)
        around = np.clip(np.add.outer([-1, 0, 1], errors.argmin(0)), 0, len(grid) - 1)
        low, best, high = np.take_along_axis(grid, around, axis=0)
        grid = np.linspace(low, high, 17)
    wins = errors.min(0) < plain * (1 - 1e-12) - 1e-17
    return BestDecay(np.where(wins, best, 1.0)[()], np.where(wins, errors.min(0), plain)[()], plain)
