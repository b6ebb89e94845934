"""Average over the parameters that principals draw."""

import math
from typing import NamedTuple

import numpy as np

from trustsim.agents.behaviours.behaviour import MOST_VARIANTS, Behaviour
from trustsim.agents.behaviours.draws import Uniform
from trustsim.agents.behaviours.markov import HMM, Bernoulli, Binomial
from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.records import Array
from trustsim.agents.trust.beta import Beta
from trustsim.agents.trust.likelihood import ML
from trustsim.agents.trust.model import TrustModel
from trustsim.analysis.theory.assumptions import NoResult


class Mixture(NamedTuple):
    chains: Chain
    """Stacked along the first axis."""
    weights: Floats
    listed: bool
    """False if the chains are the nodes of a quadrature, which is exact only for polynomials."""

    def each(self) -> list[Chain]:
        return [Chain(*parts) for parts in zip(*self.chains, strict=True)]


def mixture(behaviour: Behaviour, model: TrustModel, steps: int) -> Mixture:
    """Chains whose weighted mean result is a principal's, over so many moves or ratings."""
    if variants := behaviour.variants:
        return Mixture(variants.chains, variants.probabilities, listed=True)
    axes: list[tuple[Array, Floats]] = []
    for path, draw in behaviour.draws.items():
        if isinstance(draw, Uniform):
            axes.append(_quadrature(draw, *_polynomial(behaviour, path[0], model, steps)))
        else:
            axes.append((np.fromiter(draw.choice, object), draw.probabilities))
        _check_size(math.prod(len(weights) for _, weights in axes))
    places = np.indices([len(weights) for _, weights in axes]).reshape(len(axes), -1)
    values = [values[place] for (values, _), place in zip(axes, places, strict=True)]
    weights = np.prod([each[place] for (_, each), place in zip(axes, places, strict=True)], axis=0)
    return Mixture(
        behaviour.chains(dict(zip(behaviour.draws, values, strict=True))), weights, False
    )


def _polynomial(
    behaviour: Behaviour, key: object, model: TrustModel, steps: int
) -> tuple[int, Floats]:
    """The degree of the results as polynomials in one parameter, and where their pieces join."""
    outcomes = behaviour.sample.emission.shape[-1]
    if type(behaviour) in (Bernoulli, Binomial, HMM):
        if isinstance(model, Beta) and key in ("success", "stability"):
            return (2 * (outcomes - 1) if key == "success" else steps + 2), np.zeros(0)
        if isinstance(model, ML) and key == "success" and outcomes == 2:
            return min(steps, model.window or steps) + 2, model.distributions(2)[:, 1]
    raise NoResult(f"there is no exact average over a uniform {key!r}")


def _quadrature(draw: Uniform, degree: int, joins: Floats) -> tuple[Floats, Floats]:
    """Gauss–Legendre nodes and weights on each piece of the range.

    n nodes are exact up to degree 2n − 1. The mean of a bounded score over d tosses of a coin is
    within 10⁻¹² of a polynomial of degree 7.5 √d in the coin's bias, so long runs need few.
    """
    from scipy.special import roots_legendre

    low, high = draw.uniform
    ends = np.array([low, *np.unique(joins[(low < joins) & (joins < high)]), high])
    count = min(degree // 2, math.ceil(3.75 * math.sqrt(degree))) + 1
    _check_size(count * (len(ends) - 1))
    nodes, weights = roots_legendre(count)
    shares = np.diff(ends) / (high - low) if high > low else np.ones(1)
    values = ends[:-1, None] + np.outer(np.diff(ends), (nodes + 1) / 2)
    return values.ravel(), np.outer(shares, weights / 2).ravel()


def _check_size(count: int) -> None:
    if count > MOST_VARIANTS:
        raise NoResult("their drawn parameters have too many combinations to average exactly")
