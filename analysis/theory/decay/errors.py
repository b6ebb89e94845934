"""The error of the beta models on a hidden Markov chain (sections 3, 5 and 6 of the decay paper).

Error is the mean of ½‖prediction − truth‖², which for two outcomes is the paper's (B − σ)². These
arguments are shared. All but ``prior`` and ``linear`` may be arrays, and are broadcast together.

- ``chain``: from `make_chain`, or a batch of chains.
- ``decay``: r, from 0 to 1. Plain beta has 1.
- ``window``, ``linear``: only so many ratings count, and if ``linear`` they weigh 1 − age/window.
- ``prior``: pseudo-counts, failures first, or one number for every outcome.
- ``meet``: the chance of seeing each move, which is 1/degree on a graph.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trustsim.agents.chains import Chain, Floats, probabilities
from trustsim.agents.errors import InputError
from trustsim.agents.trust.beta import Beta
from trustsim.analysis.theory.decay.forgetting import Forgetting
from trustsim.analysis.theory.decay.moments import moment_sums, moment_work
from trustsim.analysis.theory.markov import (
    average_ahead,
    long_run_states,
    meeting_probability,
    observed_transition,
    whole_numbers,
)
from trustsim.analysis.theory.meetings.bands import Bins, Meetings, most_ratings

MOST_TICKS = 10_000_000
MOST_WORK = 2e11


class Steady(NamedTuple):
    """A chain in the long run, about its mean: equation 53 as printed cancels badly near r = 1."""

    states: Floats
    """Π, (..., S, 1)."""
    mean: Floats
    """ΠΘ, (..., M)."""
    centred: Floats
    """Θ − ΠΘ, (..., S, M)."""
    ahead: Floats
    """Φ − ΠΘ, (..., S, M)."""

    @classmethod
    def of(cls, chain: Chain) -> "Steady":
        states = long_run_states(chain)[..., None]
        mean = (states * chain.emission).sum(-2)
        centred = chain.emission - mean[..., None, :]
        return cls(states, mean, centred, chain.transition @ centred)

    def covariance(self, values: Floats) -> Floats:
        """The covariance of an outcome with values of the state that it came from."""
        return np.einsum("...sm,...sm->...", self.states * self.centred, values)

    def error(self, prior: Floats, share: Any, same: Any, pairs: Any, cross: Any) -> Floats:
        """The error of a model whose ratings' weights, scaled to sum to 1, give these terms.

        ``share`` is that scale, ``same`` the sum of the squared weights, ``pairs`` the weighted
        covariance of distinct ratings, and ``cross`` that of the ratings with the truth.
        """
        kept = 1 / (1 + prior.sum() * share)
        bias = ((prior / prior.sum() - self.mean) ** 2).sum(-1) * (prior.sum() * share * kept) ** 2
        variance = same * (1 - (self.mean**2).sum(-1)) + 2 * pairs
        spread = (self.states * self.ahead**2).sum((-2, -1))
        return np.maximum(bias + kept**2 * variance - 2 * kept * cross + spread, 0) / 2


def asymptotic_error(
    chain: Chain,
    decay: ArrayLike = 1.0,
    *,
    window: ArrayLike | None = None,
    linear: bool = False,
    prior: ArrayLike = 1.0,
    meet: ArrayLike = 1.0,
) -> Floats:
    """The long-run error (equation 53), of an ergodic chain or of one that never moves (64).

    >>> from trustsim.analysis.theory import stability_chain
    >>> chain = stability_chain(0.9, [1, 0.7, 0.3, 0])
    >>> asymptotic_error(chain, 0.7, meet=[1, 1 / 8]).round(4).tolist()
    [0.0372, 0.0998]
    """
    counts = pseudo_counts(prior, chain)
    decay, window, meet = _checked(decay, window, linear, meet)
    if not window.any():
        return exponential_error(chain.transition, Steady.of(chain), decay, counts, meet)
    errors = np.empty(_shape(chain, decay, window, meet))
    for place, one, (factor, length, chance) in _cases(chain, decay, window, meet):
        weights = Forgetting(factor, length, linear).weights(length)
        errors[place] = _windowed_error(one, weights, counts, chance)
    return errors[()]


def exponential_error(
    transition: Floats, steady: Steady, decay: Floats, prior: Floats, meet: Floats
) -> Floats:
    """Equation 53. All its series come down to (1 − r) Σ rᵏ Ãᵏ⁺¹, which is one `average_ahead`."""
    share = 1 - decay
    cross = steady.covariance(average_ahead(transition, steady.ahead, meet * share))
    return steady.error(prior, share, share / (1 + decay), cross * decay / (1 + decay), cross)


def _windowed_error(chain: Chain, weights: Floats, prior: Floats, meet: float) -> Floats:
    steady, seen = Steady.of(chain), observed_transition(chain.transition, meet)
    size, share = len(weights), 1 / weights.sum()
    later, covariances = steady.centred, np.empty(size)
    for lag in range(size):
        later = seen @ later
        covariances[lag] = steady.covariance(later)
    overlaps = np.fft.irfft(abs(np.fft.rfft(weights * share, 2 * size)) ** 2)
    pairs, cross = overlaps[1 : size + 1] @ covariances, share * weights @ covariances
    return steady.error(prior, share, overlaps[0], pairs, cross)


def error_at_tick(
    chain: Chain,
    tick: ArrayLike,
    decay: ArrayLike = 1.0,
    *,
    window: ArrayLike | None = None,
    linear: bool = False,
    prior: ArrayLike = 1.0,
    meet: ArrayLike = 1.0,
) -> Floats:
    """The error of a prediction made at this tick, counted from 1, for any chain and any start."""
    counts, parameters = pseudo_counts(prior, chain), _checked(decay, window, linear, meet)
    asked = whole_numbers(tick, "tick", least=1, most=MOST_TICKS + 1)
    errors = np.empty(_shape(chain, *parameters, asked))
    states, outcomes = chain.emission.shape[-2:]
    # One pass gives every tick, so the loop is over the other arguments alone.
    outer = _shape(chain, *parameters)
    lengths = (1,) * (errors.ndim - len(outer)) + outer
    for place, one, (factor, length, chance) in _cases(chain, *parameters) if errors.size else ():
        padded = (0,) * (errors.ndim - len(place)) + place
        where = tuple(
            at if size > 1 else slice(None) for at, size in zip(padded, lengths, strict=True)
        )
        ticks = np.broadcast_to(asked, errors.shape)[where]
        last_ticks = np.union1d(ticks, np.maximum(ticks - 1, 1))
        meetings = Meetings.on_one_edge(chance)
        if moment_work(states, outcomes, meetings, last_ticks[-1]) > MOST_WORK:
            raise InputError(f"Tick {last_ticks[-1]:,} is too far to reach. Use asymptotic_error.")
        bins = Bins(last_ticks, np.zeros(most_ratings(meetings, last_ticks[-1]) + 1, np.int64))
        sums = moment_sums(one, Forgetting(factor, length, linear), counts, meetings, bins)
        weight, error = sums.by_tick[0, :, :2].T
        errors[where] = (error / weight)[last_ticks.searchsorted(ticks)]
    return errors[()]


def error_after(
    chain: Chain,
    observations: ArrayLike,
    decay: ArrayLike = 1.0,
    *,
    window: ArrayLike | None = None,
    linear: bool = False,
    prior: ArrayLike = 1.0,
) -> Floats:
    """The error after so many observations, one for each move (equation 51)."""
    tick = whole_numbers(observations, "observations", least=0, most=MOST_TICKS) + 1
    return error_at_tick(chain, tick, decay, window=window, linear=linear, prior=prior)


def pseudo_counts(prior: ArrayLike, chain: Chain) -> Floats:
    return Beta.parse({"prior": np.asarray(prior).tolist()}).pseudo_counts(chain.emission.shape[-1])


def _checked(
    decay: ArrayLike, window: ArrayLike | None, linear: bool, meet: ArrayLike
) -> tuple[Floats, Any, Floats]:
    if linear and window is None:
        raise InputError("Linear decay needs a window.")
    length = np.array(0) if window is None else whole_numbers(window, "window", 1, 1_000_000)
    return probabilities(decay, "decay"), length, meeting_probability(meet)


def _shape(chain: Chain, *arrays: Any) -> tuple[int, ...]:
    return np.broadcast_shapes(chain.initial.shape[:-1], *(array.shape for array in arrays))


def _cases(chain: Chain, *arrays: Any) -> Iterator[tuple[tuple[int, ...], Chain, list[Any]]]:
    """Each place in the broadcast of a batch of chains with arrays, and the values there."""
    shape, batch = _shape(chain, *arrays), chain.initial.ndim - 1
    parts = [np.broadcast_to(part, shape + part.shape[batch:]) for part in chain]
    for place in np.ndindex(shape):
        values = [np.broadcast_to(array, shape)[place].item() for array in arrays]
        yield place, Chain(*(part[place] for part in parts)), values
