"""How many ticks can pass before an edge has each number of ratings."""

import math

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.records import Array
from trustsim.analysis.theory.meetings.bands import Meetings, band_reach


def likely_misses(meetings: Meetings, ticks: int, remembered: int, tail: float) -> Array:
    """(layers, 2): for each ℓ, the range of n − ℓ, less waits whose chance is below e^−tail."""
    earlier, commonest = np.arange(ticks), meetings.chances[-1]
    most = np.minimum((earlier * commonest + band_reach(earlier, commonest)).astype(int), earlier)
    ratings = np.arange(min(remembered, most[-1]) + 1)
    first = most.searchsorted(ratings)
    # The longest waits are on the few edges of least chance, where they may be that much likelier.
    # The rarest few chances are taken one by one, and the last of them stands for all the rest.
    rarer = meetings.edges.cumsum(1)
    shares = (rarer / np.maximum(rarer[:, -1:], 1)).max(0)[:8]
    shares[-1] = 1
    waits = [
        _longest_wait(ratings, chance, max(tail + math.log(share), 1))
        for chance, share in zip(meetings.chances, shares, strict=False)
    ]
    last = np.clip(np.max(waits, axis=0), first, ticks - 1).astype(int)
    return np.column_stack([first, last + 1]) - ratings[:, None]


def _longest_wait(ratings: Array, chance: float, tail: float) -> Floats:
    """The most ticks that hold only so many ratings, but for e^−tail, by Chernoff's bound."""
    if chance == 1:
        return ratings
    share = chance * (1 - np.geomspace(1 - 1e-9, 1e-3, 200))
    missed = (1 - share) * np.log1p((chance - share) / (1 - chance))
    ticks = tail / (share * np.log(share / chance) + missed)
    return np.interp(ratings, share * ticks, ticks, right=np.inf) + 1
