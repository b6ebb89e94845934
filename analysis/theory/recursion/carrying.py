"""One step of the recursion over counts: from the rows of ℓ − 1 ratings to those of ℓ.

Rows lie along the last axis of every array, so that the loops over them become vector code.
"""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.intrinsics import add_multiple, borrow, scratch
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array, PerPartner, Record, pack
from trustsim.analysis.theory.recursion.rows import RowLinks

LANES = 4
"""States are padded to a multiple of this, so that most scenarios share one compiled loop."""
BLOCK = 16
"""Rows are padded to a multiple of this, and summed so many at a time."""


class Layer(NamedTuple):
    links: RowLinks
    """To each row from those of the layer before, with each outcome in turn. Or `ONE_MORE`."""
    scores: Floats
    """As `Judge.scores` gives them."""


ONE_MORE = RowLinks(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0))
"""Row x has x successes, and so comes from row x with a failure, or from x − 1 with a success."""


def padded(size: int, unit: int) -> int:
    return size + -size % unit


def chain_records(chains: Chain) -> Array:
    """Each chain, with its states padded, and the shape of a `BLOCK`."""
    extra = (0, -chains.initial.shape[1] % LANES)
    transition = np.pad(chains.transition, [(0, 0), extra, extra])
    emission = np.pad(chains.emission.swapaxes(1, 2), [(0, 0), (0, 0), extra])
    fields = {"transition": transition, "emission": emission, "state": transition[:, 0]}
    return pack({"block": np.zeros(BLOCK)} | {key: PerPartner(x) for key, x in fields.items()})


@kernel
def carry(
    chain: Array, layer: Layer, masses: Floats, space: Floats, ratings: int, first: int, end: int
) -> Floats:
    """Replace the last layer's masses by this one's, and return its mean scores at each n − ℓ.

    ``masses`` is (n − ℓ, states, rows), after the chain's next move. ``layer.scores`` is
    (1 + metrics, states, rows).
    """
    own, masses, space, scores = chain[0], borrow(masses), borrow(space), borrow(layer.scores)
    means, rows = np.zeros((end - first, len(scores))), scores.shape[2]
    for misses in range(first, end):
        # The latest tick held a rating with the chance ℓ/n.
        met = ratings / max(ratings + misses, 1)
        if not ratings + misses:
            for state in range(len(own.state)):
                for row in range(rows):
                    space[state, row] = masses[0, state, row]
        elif len(layer.links.bounds):
            _follow_links(own, layer.links, masses[misses], met, space, rows)
        else:
            _add_one_more(own, masses[misses], met, space, rows)
        for state in range(len(own.state) if misses > first else 0):
            for row in range(rows):
                space[state, row] += (1 - met) * masses[misses - 1, state, row]
        for column in range(len(scores)):
            means[misses - first, column] = _total(own, space, scores[column])
        for following in range(len(own.state)):
            for row in range(rows):
                moved = 0.0
                for state in range(len(own.state)):
                    moved += space[state, row] * own.transition[state, following]
                masses[misses, following, row] = moved
    return means


def _add_one_more(chain: Record, before: Floats, met: float, mass: Floats, rows: int) -> None:
    for state in range(len(chain.state)):
        failure, success = met * chain.emission[0, state], met * chain.emission[1, state]
        mass[state, 0] = failure * before[state, 0]
        for row in range(rows - 1):
            mass[state, row + 1] = failure * before[state, row + 1] + success * before[state, row]


def _follow_links(
    chain: Record, links: RowLinks, before: Floats, met: float, mass: Floats, rows: int
) -> None:
    outcomes = len(chain.emission)
    for row in range(rows):
        total = scratch(chain.state)
        for outcome in range(outcomes if row * outcomes + 1 < len(links.bounds) else 0):
            target, arriving = row * outcomes + outcome, scratch(total)
            for link in range(links.bounds[target], links.bounds[target + 1]):
                for state in range(len(total)):
                    arriving[state] += links.shares[link] * before[state, links.sources[link]]
            for state in range(len(total)):
                total[state] += arriving[state] * chain.emission[outcome, state]
        for state in range(len(total)):
            mass[state, row] = met * total[state]


def _total(chain: Record, mass: Floats, scores: Floats) -> float:
    """The sum of mass × score, by way of the spare line below the masses."""
    by_row, by_lane, total = mass[len(chain.state)], scratch(chain.block), 0.0
    for row in range(scores.shape[1]):
        product = 0.0
        for state in range(len(chain.state)):
            product += mass[state, row] * scores[state, row]
        by_row[row] = product
    for row in range(0, scores.shape[1], BLOCK):
        add_multiple(by_lane, 1.0, by_row[row:])
    for lane in range(BLOCK):
        total += by_lane[lane]
    return total
