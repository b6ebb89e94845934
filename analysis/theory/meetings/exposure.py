"""Sum values that depend on the tick and the number of earlier ratings over a graph's meetings.

A kernel goes through the ticks. In each it works out its values for the `counts_at` that tick, and
passes them to `add_tick`, which weighs them by the expected meetings at each count.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.intrinsics import borrow
from trustsim.analysis.theory.meetings.bands import Bins, Meetings, Totals, band, band_width


class Exposure(NamedTuple):
    """A cluster of edges on its way through the ticks."""

    meetings: Meetings
    bins: Bins
    masses: Floats
    """(2, P, ·): each chance's binomial probabilities from its `band`'s start, in even and odd
    ticks. A 0 lies in front."""
    expected: Floats
    """(G, counts): the meetings in this tick."""
    pending: Floats
    """(G, Q, counts): the sums over this bin of ticks so far."""
    totals: Totals


def exposures(meetings: Meetings, bins: Bins, totals: Totals) -> Iterator[Exposure]:
    """One for each cluster of the edges. They all add to these totals."""
    ticks, (groups, _, quantities) = int(bins.last_ticks[-1]), totals.by_tick.shape
    for cluster in clusters(meetings, ticks):
        widest, counts = int(band_width(ticks, cluster.chances).max()), len(bins.of_count)
        masses = np.zeros((2, len(cluster.chances), widest + 3))
        masses[0, :, 1] = 1
        room = np.zeros((groups, counts)), np.zeros((groups, quantities, counts))
        yield Exposure(cluster, bins, masses, *room, totals)


def clusters(meetings: Meetings, ticks: int) -> list[Meetings]:
    """The edges, split where their bands of counts are far apart by the last tick."""
    chances, widths = meetings.chances, band_width(ticks, meetings.chances)
    starts = 1 + np.flatnonzero(ticks * np.diff(chances) > widths[1:] + widths[:-1] + 100)
    parts = zip(np.split(chances, starts), np.split(meetings.edges, starts, axis=1), strict=True)
    return [Meetings(own.copy(), edges.copy()) for own, edges in parts]


def joint_width(meetings: Meetings, ticks: int) -> int:
    """An upper bound on how many `counts_at` gives, in any tick."""
    widest = int(band_width(ticks, meetings.chances).max())
    return min(ticks + 1, int(ticks * np.ptp(meetings.chances)) + widest + 1)


def exposure_work(meetings: Meetings, ticks: int, per_count: float) -> float:
    """About how many operations all ticks take, if the values at one count take so many."""
    groups = len(meetings.edges)
    return ticks * sum(
        (joint_width(cluster, ticks) / 2 + 30) * per_count
        + (2 + 2 * groups) * band_width(ticks, cluster.chances).sum()
        for cluster in clusters(meetings, ticks)
    )


def counts_at(meetings: Meetings, earlier: int) -> tuple[int, int]:
    """The least count that carries mass after so many ticks, and the one past the greatest."""
    return band(earlier, meetings.chances[0])[0], band(earlier, meetings.chances[-1])[1] + 1


def add_tick(exposure: Exposure, values: Floats, earlier: int, place: int) -> int:
    """Add the values (Q, counts from the least) of the tick that follows so many ``earlier`` ones.

    It is in the bin at this ``place``. Return the place of the next tick's.
    """
    meetings, bins = exposure.meetings, exposure.bins
    expected, pending = borrow(exposure.expected), borrow(exposure.pending)
    low, end = counts_at(meetings, earlier)
    _expect(meetings, borrow(exposure.masses), expected, earlier, low, end)
    for group in range(len(expected)):
        weights = expected[group, low:end]
        for quantity in range(len(values)):
            sums = pending[group, quantity, low:end]
            for cell in range(len(weights)):
                sums[cell] += weights[cell] * values[quantity, cell]
        for cell in range(len(weights)):
            weights[cell] = 0.0
    if earlier + 1 < bins.last_ticks[place]:
        return place
    first = counts_at(meetings, bins.last_ticks[place - 1] if place else 0)[0]
    for group in range(len(expected)):
        for quantity in range(len(values)):
            for count in range(first, end):
                amount, pending[group, quantity, count] = pending[group, quantity, count], 0.0
                exposure.totals.by_tick[group, place, quantity] += amount
                exposure.totals.by_count[group, bins.of_count[count], quantity] += amount
    return place + 1


def _expect(
    meetings: Meetings, masses: Floats, expected: Floats, earlier: int, low: int, end: int
) -> None:
    """Move each binomial on by Pascal's rule, and add it to its groups' expected meetings."""
    for index in range(len(meetings.chances)):
        chance, now = meetings.chances[index], masses[earlier % 2, index, 1:]
        first, last = band(earlier, chance)
        if earlier:
            before = masses[1 - earlier % 2, index, first - band(earlier - 1, chance)[0] :]
            for cell in range(last - first + 1):
                now[cell] = (1 - chance) * before[cell + 1] + chance * before[cell]
            now[last - first + 1] = 0.0
        # A band can poke out of the joint one, by counts that carry no mass.
        start, stop = max(first, low), min(last + 1, end)
        for group in range(len(expected)):
            rate, into = chance * meetings.edges[group, index], expected[group, start:stop]
            inside = now[start - first :]
            for cell in range(len(into)):
                into[cell] += rate * inside[cell]


def mix(weights: Floats, lines: Floats, first: int, result: Floats) -> None:
    """``result[:] = weights @ lines[:, first:]``, for as many counts as the result has."""
    for cell in range(len(result)):
        result[cell] = 0.0
    for index in range(len(weights)):
        weight, line = weights[index], lines[index, first:]
        for cell in range(len(result)):
            result[cell] += weight * line[cell]
