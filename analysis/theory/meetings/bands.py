"""How many ratings a rater holds of a partner whom it meets with some probability in each tick."""

from typing import Any, NamedTuple

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array

TAIL = 36.0
"""Counts whose chance is below e⁻³⁶, which is the rounding error of 1, are left out."""


class Meetings(NamedTuple):
    """Edges that lead to partners of one behaviour."""

    chances: Floats
    """(P,): the distinct probabilities of a meeting in a tick, rising."""
    edges: Floats
    """(G, P): how many edges of each group of raters have each."""

    @classmethod
    def on_one_edge(cls, chance: float) -> "Meetings":
        return cls(np.array([chance], float), np.ones((1, 1)))


class Bins(NamedTuple):
    """How results are pooled."""

    last_ticks: Array
    """The last tick of each bin of ticks, rising. The final one ends the run."""
    of_count: Array
    """The bin of each number of earlier ratings, as far as `most_ratings`."""


class Totals(NamedTuple):
    """Expected sums of Q quantities over the interactions of each of G groups of raters."""

    by_tick: Floats
    """(G, bins of ticks, Q)."""
    by_count: Floats
    """(G, bins of counts, Q)."""


def empty_totals(meetings: Meetings, bins: Bins, quantities: int) -> Totals:
    sizes = len(bins.last_ticks), bins.of_count[-1] + 1
    return Totals(*(np.zeros((len(meetings.edges), size, quantities)) for size in sizes))


def band(trials: int, chance: float) -> tuple[int, int]:
    """The least and greatest binomial counts that carry mass."""
    reach = band_reach(trials, chance)
    return max(0, int(trials * chance - reach)), min(trials, int(trials * chance + reach))


def band_reach(trials: Any, chance: float) -> Any:
    """How far from their mean those are, by Bernstein's inequality."""
    variance = trials * chance * (1 - chance)
    return (0 < chance < 1) * (TAIL / 3 + np.sqrt(TAIL**2 / 9 + 2 * TAIL * variance))


def band_width(trials: int | Array, chances: Floats) -> Floats:
    """An upper bound on the number of counts in each `band`, at this or any earlier trial."""
    spread = 2 * np.sqrt(2 * TAIL * trials * chances * (1 - chances)) + 2 * TAIL
    return np.where(chances < 1, np.minimum(spread, trials), 0) + 2


def most_ratings(meetings: Meetings, ticks: int) -> int:
    """The most ratings that an edge can be expected to hold, at any tick."""
    return band(ticks, meetings.chances[-1])[1]


def binomial_band(trials: int, chance: float, mass: Floats) -> tuple[int, int]:
    """Write the probability of each count in the `band` at its place in ``mass``."""
    low, high = band(trials, chance)
    mode = min(max(int((trials + 1) * chance), low), high)
    mass[mode] = total = 1.0
    for count in range(mode, high):
        mass[count + 1] = mass[count] * ((trials - count) * chance / ((count + 1) * (1 - chance)))
        total += mass[count + 1]
    for count in range(mode, low, -1):
        mass[count - 1] = mass[count] * (count * (1 - chance) / ((trials - count + 1) * chance))
        total += mass[count - 1]
    for count in range(low, high + 1):
        mass[count] /= total
    return low, high


def spread_over_ticks(curves: Floats, meetings: Meetings, bins: Bins) -> Totals:
    """The sums of quantities (counts, Q) that depend only on the number of earlier ratings."""
    sums = empty_totals(meetings, bins, curves.shape[1])
    _spread(curves, meetings, bins, sums, np.zeros((3, len(bins.of_count))))
    return sums


def spread_work(meetings: Meetings, ticks: int, tick_bins: int, quantities: int) -> float:
    """About how many operations `spread_over_ticks` takes."""
    widths = band_width(ticks, meetings.chances)
    visits = (ticks * meetings.chances + widths) * len(meetings.edges) + tick_bins * widths / 3
    return float(visits.sum()) * (20 + 4 * quantities)


@kernel
def _spread(curves: Floats, meetings: Meetings, bins: Bins, sums: Totals, space: Floats) -> None:
    """An edge has used its ℓth count by tick t if it has more than ℓ ratings by then."""
    mass, used, new = space[0], space[1], space[2]
    for index, chance in enumerate(meetings.chances):
        first = high = 0
        for place, tick in enumerate(bins.last_ticks):
            low, high = binomial_band(tick, chance, mass)
            beyond = 0.0
            for count in range(high - 1, first - 1, -1):
                beyond = beyond + mass[count + 1] if count >= low else 1.0
                new[count], used[count] = max(beyond - used[count], 0.0), beyond
            for quantity in range(curves.shape[1]):
                total = 0.0
                for count in range(first, high):
                    total += new[count] * curves[count, quantity]
                for group in range(len(meetings.edges)):
                    sums.by_tick[group, place, quantity] += meetings.edges[group, index] * total
            first = low
        for count in range(high):
            for group in range(len(meetings.edges)):
                weight = meetings.edges[group, index] * used[count]
                for quantity in range(curves.shape[1]):
                    sums.by_count[group, bins.of_count[count], quantity] += (
                        weight * curves[count, quantity]
                    )
            used[count] = 0.0
