"""Properties of transition matrices (sections 4 and 6 of the decay paper).

Each function takes one matrix (S, S) or a batch of them (..., S, S).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trustsim.agents.chains import (
    Chain,
    Floats,
    reachable,
    stationary,
    transition_matrix,
)
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError


def is_irreducible(transition: ArrayLike) -> Array:
    """Whether every state reaches every other (definition 2)."""
    return reachable(transition_matrix(transition)).min(axis=(-2, -1))


def period(transition: ArrayLike) -> Array:
    """The period of an irreducible chain (definition 6). It is 1 if the chain is aperiodic.

    >>> int(period([[0, 1], [1, 0]]))
    2
    """
    return _period(_irreducible(transition, "A single period"))


def time_reversal(transition: ArrayLike) -> Floats:
    """A′, the distribution of the previous state given the current one (equation 26)."""
    matrix = _irreducible(transition, "Time reversal")
    mass = stationary(matrix)
    return matrix.swapaxes(-2, -1) * mass[..., None, :] / mass[..., None]


def state_stability(transition: ArrayLike) -> Floats:
    """Each state's probability of staying where it is."""
    return transition_matrix(transition).diagonal(axis1=-2, axis2=-1)


def system_stability(chain: Chain, tick: ArrayLike | None = None) -> Floats:
    """The probability of staying put after a tick (equation 54), or in the long run (55)."""
    if tick is None:
        return (long_run_states(chain) * state_stability(chain.transition)).sum(-1)
    remaining, power = whole_numbers(tick, "tick", least=0), chain.transition
    states = chain.initial * np.ones((*remaining.shape, 1))
    while remaining.any():
        moved = (states[..., None] * power).sum(-2)
        states = np.where(remaining[..., None] % 2, moved, states)
        remaining, power = remaining // 2, power @ power
        power /= power.sum(-1, keepdims=True)  # Or squaring would square the rounding too.
    return (states * state_stability(chain.transition)).sum(-1)


def long_run_states(chain: Chain) -> Floats:
    """Π, for a chain that is ergodic as the paper assumes, or that never moves as in lemma 3."""
    still = (chain.transition == np.eye(chain.transition.shape[-1])).all((-2, -1))
    moving = np.where(still[..., None, None], 1 / chain.transition.shape[-1], chain.transition)
    fix = "Ask for the error at a given tick, or run a scenario: those hold for any chain."
    if not reachable(moving).all():
        raise InputError(
            "Long-run results assume an ergodic chain, and this one is reducible: "
            f"some state never leads to some other. {fix}"
        )
    if (longest := _period(moving).max()) > 1:
        raise InputError(
            "Long-run results assume an ergodic chain, and this one is periodic, "
            f"with period {longest}. {fix}"
        )
    return np.where(still[..., None], chain.initial, stationary(moving))


def average_ahead(transition: Floats, values: Floats, stop: ArrayLike) -> Floats:
    """ε(I − (1 − ε)A)⁻¹V: the mean of values (..., S, M) where a walk ends, if it stops with
    probability ε before each move. As ε → 0 this is the long-run mean.

    The matrix is nearly singular for small ε, so we eliminate one state at a time without ever
    subtracting, as `stationary` does.
    """
    leak, states = np.maximum(np.asarray(stop, float), 1e-200), transition.shape[-1]
    batch = np.broadcast_shapes(leak.shape, transition.shape[:-2], values.shape[:-2])

    def states_first(matrix: Floats) -> Floats:
        return np.moveaxis(np.broadcast_to(matrix, (*batch, *matrix.shape[-2:])), (-2, -1), (0, 1))

    # Row i holds the flows from i to each state, the flow out, and the values that it carries out.
    rows = np.empty((states, states + 1 + values.shape[-1], *batch))
    np.multiply(states_first(transition), 1 - leak, out=rows[:, :states])
    np.multiply(states_first(values), leak, out=rows[:, states + 1 :])
    rows[:, states] = leak
    for state in range(states):
        onward = rows[state, state + 1 :]
        onward /= onward[: states - state].sum(0)
        for other in range(states):
            if other != state:
                rows[other, state + 1 :] += rows[other, state] * onward
    return np.moveaxis(rows[:, states + 1 :], (0, 1), (-2, -1))


def observed_transition(transition: ArrayLike, meet: ArrayLike) -> Floats:
    """Ã = pA(I − (1 − p)A)⁻¹, the chain as seen by a rater who meets it with probability p."""
    matrix = transition_matrix(transition)
    return average_ahead(matrix, matrix, meeting_probability(meet))


def picked(chains: Chain, index: Any) -> Chain:
    """A batch of chains, indexed as an array would be."""
    return Chain(*(part[index] for part in chains))


def meeting_probability(meet: ArrayLike) -> Floats:
    chance = np.asarray(meet, float)
    if not ((chance > 0) & (chance <= 1)).all():
        raise InputError("meet, the chance of a meeting in a tick, must be above 0 and at most 1.")
    return chance


def whole_numbers(values: ArrayLike, name: str, least: int, most: int = 2**53) -> Array:
    numbers = np.asarray(values, float)
    if not ((numbers >= least) & (numbers <= most) & (numbers == numbers.round())).all():
        raise InputError(f"{name} must be a whole number from {least} to {most:,}.")
    return numbers.astype(np.int64)


def _irreducible(transition: ArrayLike, what: str) -> Floats:
    if not is_irreducible(transition).all():
        raise InputError(f"{what} assumes an irreducible chain, and this one is reducible.")
    return transition_matrix(transition)


def _period(matrix: Floats) -> Array:
    """The greatest common divisor of the detours that each move makes from a shortest path."""
    links, states = matrix > 0, matrix.shape[-1]
    depth = np.broadcast_to(np.where(np.arange(states), states, 0), matrix.shape[:-1])
    while (depth == states).any():
        depth = np.minimum(depth, np.where(links, depth[..., None] + 1, states).min(-2))
    detours = np.where(links, depth[..., None] + 1 - depth[..., None, :], 0)
    return np.gcd.reduce(detours.reshape(*matrix.shape[:-2], -1), axis=-1)
