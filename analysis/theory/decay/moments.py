"""The beta models' error at any tick, for any chain, start, prior and weighting of ratings.

Given that ℓ of the n earlier ticks held a meeting, those ticks are a uniform sample, whatever the
chance of meeting. So one recursion over (n, ℓ) serves every degree of a graph. It grows the history
at its old end, where the added rating has the known age ℓ − 1, and so allows any weights by age.

For each state at the start it carries the expectations of the evidence m (prior included, one entry
for each outcome), of ‖m‖² and of m·σ. These are the terms of equation 9.
"""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.intrinsics import borrow
from trustsim.agents.compiler.kernels import kernel
from trustsim.analysis.theory.decay.forgetting import Forgetting
from trustsim.analysis.theory.meetings.bands import Bins, Meetings, Totals, empty_totals
from trustsim.analysis.theory.meetings.exposure import (
    Exposure,
    add_tick,
    counts_at,
    exposure_work,
    exposures,
    joint_width,
    mix,
)

QUANTITIES = ("weight", "squared_error", "brier", "estimate", "truth")


class Model(NamedTuple):
    moves: Floats
    """(S + 1, S): A, and below it the row that moves from the initial distribution."""
    emission: Floats
    weights: Floats
    """The weight of a rating of each age."""
    scales: Floats
    """1/a of equation 8, after each number of ratings."""


class Tables(NamedTuple):
    """The recursion's state. The last axes have a cell for each count in the current band."""

    moments: Floats
    """(M + 2, S + 1, 1 + counts): m, ‖m‖² and m·σ, from each state and from the initial
    distribution. The cell in front holds σ and ‖σ‖², which move in the same way."""
    mixed: Floats
    """The same, with the added tick's rating but not yet its move."""
    added: Floats
    """(2, counts): the chance that the added tick holds a rating, and that rating's weight."""
    values: Floats
    """(`QUANTITIES`, counts)."""


def moment_sums(
    chain: Chain, forgetting: Forgetting, prior: Floats, meetings: Meetings, bins: Bins
) -> Totals:
    """The expected sums of `QUANTITIES`, for one chain that moves in every tick."""
    states, outcomes = chain.emission.shape
    weights = forgetting.weights(len(bins.of_count))
    unit = max(prior.sum(), 1.0)  # In this unit no square overflows, however strong the prior.
    model = Model(
        np.vstack([chain.transition, chain.initial @ chain.transition]).copy(),
        chain.emission.copy(),
        weights / unit,
        unit / (prior.sum() + np.append(0, weights.cumsum())),
    )
    truth = chain.transition @ chain.emission
    first = np.zeros((2, states + 1, outcomes + 2))
    first[0, :-1, :outcomes], first[0, :-1, outcomes] = truth, (truth**2).sum(1)
    first[1, :-1, :outcomes], first[1, :-1, outcomes] = prior / unit, ((prior / unit) ** 2).sum()
    first[1, :-1, -1] = truth @ prior / unit
    first[:, -1] = chain.initial @ first[:, :-1]
    sums = empty_totals(meetings, bins, len(QUANTITIES))
    for exposure in exposures(meetings, bins, sums):
        width = joint_width(exposure.meetings, int(bins.last_ticks[-1]))
        moments, mixed = np.zeros((2, outcomes + 2, states + 1, width + 3))
        moments[..., :2] = first.T
        added, values = np.zeros((2, width)), np.ones((len(QUANTITIES), width))
        _recur(model, Tables(moments, mixed, added, values), exposure)
    return sums


def moment_work(states: int, outcomes: int, meetings: Meetings, ticks: int) -> float:
    """About how many multiplications `moment_sums` makes."""
    per_count = (outcomes + 2) * states * (states + 4) + 20 * len(meetings.edges)
    return exposure_work(meetings, ticks, per_count)


@kernel
def _recur(model: Model, tables: Tables, exposure: Exposure) -> None:
    moments, mixed, added = borrow(tables.moments), borrow(tables.mixed), borrow(tables.added)
    moves, values, place, before = borrow(model.moves), borrow(tables.values), 0, 0
    for earlier in range(exposure.bins.last_ticks[-1]):
        low, end = counts_at(exposure.meetings, earlier)
        if earlier:
            for cell in range(end - low):
                added[0, cell] = (low + cell) / earlier
                added[1, cell] = model.weights[max(low + cell - 1, 0)]
            _add_rating(model.emission, added, moments, mixed, low > before, end - low)
            for moment in range(len(moments)):
                for state in range(len(moves)):
                    mix(moves[state], mixed[moment], 0, moments[moment, state, : 1 + end - low])
        _score(borrow(model.scales)[low:end], moments, values)
        place, before = add_tick(exposure, values, earlier, place), low


def _add_rating(
    emission: Floats, added: Floats, moments: Floats, mixed: Floats, shift: bool, size: int
) -> None:
    """The oldest of n ticks holds one of the ℓ ratings with probability ℓ/n."""
    states, outcomes = emission.shape
    for state in range(states):
        for moment in range(outcomes + 2):
            mixed[moment, state, 0] = moments[moment, state, 0]
            for cell in range(size):
                met, fewer = added[0, cell], moments[moment, state, cell + shift]
                same = moments[moment, state, cell + shift + 1]
                mixed[moment, state, cell + 1] = (1 - met) * same + met * fewer
        for outcome in range(outcomes):
            chance, truth = emission[state, outcome], moments[outcome, state, 0]
            for cell in range(size):
                gain = chance * added[0, cell] * added[1, cell]
                others = moments[outcome, state, cell + shift]
                mixed[outcome, state, cell + 1] += gain
                mixed[outcomes, state, cell + 1] += gain * (2 * others + added[1, cell])
                mixed[outcomes + 1, state, cell + 1] += gain * truth


def _score(scales: Floats, moments: Floats, values: Floats) -> None:
    """Equation 9 for each count. The first of the values, the weight, stays 1."""
    outcomes, start = len(moments) - 2, moments.shape[1] - 1
    true_square, true_mean = moments[outcomes, start, 0], 0.0
    for outcome in range(1, outcomes):
        true_mean += outcome * moments[outcome, start, 0]
    for cell in range(len(scales)):
        scale, mean = scales[cell], 0.0
        for outcome in range(1, outcomes):
            mean += outcome * moments[outcome, start, cell + 1] * scale
        square, product = moments[outcomes, start, cell + 1], moments[outcomes + 1, start, cell + 1]
        error = max((square * scale - 2 * product) * scale + true_square, 0.0) / 2
        values[1, cell], values[2, cell] = error, error + (1 - true_square) / 2
        values[3, cell], values[4, cell] = mean, true_mean
