"""The beta models' error at any tick, for any chain, start, prior and weighting of ratings.

Given that ℓ of the n earlier ticks held a meeting, those ticks are a uniform sample, whatever the
chance of meeting. So one recursion over (n, ℓ) serves every degree of a graph. It grows the history
at its old end, where the added rating has the known age ℓ − 1, and so allows any weights by age.

For each state at the start it carries the expectations of the evidence m (prior included, one entry
for each outcome), of ‖m‖² and of m·σ. These are the terms of equation 9.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.intrinsics import borrow
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.analysis.theory.decay.forgetting import Forgetting
from trustsim.analysis.theory.meetings.bands import (
    Bins,
    Meetings,
    Totals,
    band,
    band_width,
    empty_totals,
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
    masses: Floats
    """(P, counts): the binomial probabilities, each within its own band."""
    exposure: Floats
    """(G, counts): the expected meetings in this tick."""
    added: Floats
    """(2, counts): the chance that the added tick holds a rating, and that rating's weight."""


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
    for cluster, width, own in _clusters(meetings, int(bins.last_ticks[-1])):
        moments, mixed = np.zeros((2, outcomes + 2, states + 1, width + 3))
        masses, exposure = (
            np.zeros((len(cluster.chances), own + 2)),
            np.zeros((len(cluster.edges), width)),
        )
        moments[..., :2], masses[:, 0] = first.T, 1
        tables = Tables(moments, mixed, masses, exposure, np.zeros((2, width)))
        _recur(model, cluster, bins, tables, sums)
    return sums


def moment_work(states: int, outcomes: int, meetings: Meetings, ticks: int) -> float:
    """About how many multiplications `moment_sums` makes."""
    per_count = (outcomes + 2) * states * (states + 4) + 20 * len(meetings.edges)
    per_chance = 2 + 2 * len(meetings.edges)
    return ticks * sum(
        (width / 2 + 30) * per_count + per_chance * band_width(ticks, cluster.chances).sum()
        for cluster, width, _ in _clusters(meetings, ticks)
    )


def _clusters(meetings: Meetings, ticks: int) -> Iterator[tuple[Meetings, int, int]]:
    """Chances whose bands overlap, with the width of their joint band and of the widest one."""
    chances, widths = meetings.chances, band_width(ticks, meetings.chances)
    apart = ticks * np.diff(chances) > widths[1:] + widths[:-1] + 100
    ends = [*(np.flatnonzero(apart) + 1), len(chances)]
    for start, end in zip([0, *ends], ends, strict=False):
        own = int(widths[start:end].max())
        width = min(ticks + 1, int(ticks * (chances[end - 1] - chances[start])) + own + 1)
        yield Meetings(chances[start:end].copy(), meetings.edges[:, start:end].copy()), width, own


@kernel
def _recur(model: Model, meetings: Meetings, bins: Bins, tables: Tables, sums: Totals) -> None:
    moments, mixed, added = borrow(tables.moments), borrow(tables.mixed), borrow(tables.added)
    masses, exposure = borrow(tables.masses), borrow(tables.exposure)
    place = low = 0
    for earlier in range(bins.last_ticks[-1]):
        place += earlier == bins.last_ticks[place]
        before, low = low, band(earlier, meetings.chances[0])[0]
        size = band(earlier, meetings.chances[-1])[1] - low + 1
        if earlier:
            for cell in range(size):
                added[0, cell] = (low + cell) / earlier
                added[1, cell] = model.weights[max(low + cell - 1, 0)]
            _add_rating(model.emission, added, moments, mixed, low > before, size)
            _add_move(model.moves, mixed, moments, size + 1)
        _weigh_counts(meetings, masses, exposure, earlier, low, size)
        _score(model.scales, bins.of_count, moments, exposure, sums, place, low, size)


def _add_rating(
    emission: Floats, added: Floats, moments: Floats, mixed: Floats, shift: bool, size: int
) -> None:
    """The oldest of n ticks holds one of the ℓ ratings with probability ℓ/n."""
    states, outcomes = emission.shape
    for state in range(states):
        for moment in range(outcomes + 2):
            mixed[moment, state, 0] = moments[moment, state, 0]
            for cell in range(size):
                fewer, same = (
                    moments[moment, state, cell + shift],
                    moments[moment, state, cell + shift + 1],
                )
                mixed[moment, state, cell + 1] = (1 - added[0, cell]) * same + added[
                    0, cell
                ] * fewer
        for outcome in range(outcomes):
            chance, truth = emission[state, outcome], moments[outcome, state, 0]
            for cell in range(size):
                gain, others = (
                    chance * added[0, cell] * added[1, cell],
                    moments[outcome, state, cell + shift],
                )
                mixed[outcome, state, cell + 1] += gain
                mixed[outcomes, state, cell + 1] += gain * (2 * others + added[1, cell])
                mixed[outcomes + 1, state, cell + 1] += gain * truth


def _add_move(moves: Floats, mixed: Floats, moments: Floats, size: int) -> None:
    for moment in range(len(moments)):
        for state in range(len(moves)):
            for cell in range(size):
                moments[moment, state, cell] = 0.0
            for following in range(moves.shape[1]):
                chance = moves[state, following]
                for cell in range(size):
                    moments[moment, state, cell] += chance * mixed[moment, following, cell]


def _weigh_counts(
    meetings: Meetings, masses: Floats, exposure: Floats, earlier: int, low: int, size: int
) -> None:
    """Move each binomial on by Pascal's rule, and add it to its groups' expected meetings."""
    for index in range(len(masses)):
        chance = meetings.chances[index]
        first, last = band(earlier, chance)
        if earlier:
            shift = first > band(earlier - 1, chance)[0]
            fewer = masses[index, 0] * shift
            for cell in range(last - first + 1):
                same = masses[index, cell + shift]
                masses[index, cell], fewer = (1 - chance) * same + chance * fewer, same
            masses[index, last - first + 1] = 0.0
        # A band can poke out of the joint one, by counts that carry no mass.
        skipped, start = max(low - first, 0), max(first - low, 0)
        for group in range(len(exposure)):
            rate = chance * meetings.edges[group, index]
            for cell in range(min(last + 1 - low, size) - start):
                exposure[group, np.uint64(start + cell)] += (
                    rate * masses[index, np.uint64(skipped + cell)]
                )


def _score(
    scales: Floats,
    of_count: Array,
    moments: Floats,
    exposure: Floats,
    sums: Totals,
    place: int,
    low: int,
    size: int,
) -> None:
    """Equation 9 for each count, added to the sums. This uses the exposure up."""
    outcomes, start = len(moments) - 2, moments.shape[1] - 1
    true_square, true_mean = moments[outcomes, start, 0], 0.0
    for outcome in range(1, outcomes):
        true_mean += outcome * moments[outcome, start, 0]
    for cell in range(size):
        scale, count_bin, mean = scales[low + cell], of_count[low + cell], 0.0
        for outcome in range(1, outcomes):
            mean += outcome * moments[outcome, start, cell + 1] * scale
        square, product = moments[outcomes, start, cell + 1], moments[outcomes + 1, start, cell + 1]
        error = max((square * scale - 2 * product) * scale + true_square, 0.0) / 2
        values = 1.0, error, error + (1 - true_square) / 2, mean, true_mean
        for group in range(len(exposure)):
            weight, exposure[group, cell] = exposure[group, cell], 0.0
            for quantity in range(len(values)):
                sums.by_tick[group, place, quantity] += weight * values[quantity]
                sums.by_count[group, count_bin, quantity] += weight * values[quantity]
