"""One step of the recursion over counts: from the rows of ℓ − 1 ratings to those of ℓ.

Rows lie along the last axis of the masses, so that the loops over them become vector code.
"""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.intrinsics import add_multiple, borrow, scratch
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import PerPartner, Record, pack
from trustsim.analysis.theory.recursion.grids import RowLinks, gather
from trustsim.analysis.theory.recursion.misses import Misses

LANES = 4
"""States are padded to a multiple of this, so that most scenarios share one compiled loop."""
BLOCK = 16
"""Rows are padded to a multiple of this, and summed so many at a time."""

ONE_MORE = RowLinks(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0))
"""Row x has x successes, and so comes from row x with a failure, or from x − 1 with a success."""


class Layer(NamedTuple):
    """The rows that so many ratings can leave."""

    ratings: int
    links: RowLinks
    """To each row from what those of the layer before become with each outcome. Or `ONE_MORE`."""
    scores: Floats
    """(chains, 1 + metrics, states, rows)."""


class Space(NamedTuple):
    """Room for the masses at one number of misses."""

    arriving: Floats
    """(states, rows)."""
    settled: Floats
    """(states, rows)."""
    children: Floats
    """(rows × outcomes, states)."""
    products: Floats
    """(rows,)."""


def padded(size: int, unit: int) -> int:
    return size + -size % unit


class Carrier:
    """The joint distribution of the hidden state and the row, at each number of misses.

    There is one for each of the stacked chains, and for each of its ``starts``, which are
    (chains, starts, states). No layer has more than so many ``rows``.
    """

    def __init__(self, chains: Chain, starts: Floats, misses: Misses, rows: int) -> None:
        states, rows = starts.shape[-1], padded(rows, BLOCK)
        lanes, extra = padded(states, LANES), (0, -states % LANES)
        transition = np.pad(chains.transition, [(0, 0), extra, extra])
        emission = np.pad(chains.emission.swapaxes(1, 2), [(0, 0), (0, 0), extra])
        fields = {"transition": transition, "emission": emission, "state": transition[:, 0]}
        each = {name: PerPartner(values) for name, values in fields.items()}
        self._chains, self._misses = pack(each | {"block": np.zeros(BLOCK)}), misses
        self._masses = np.zeros((*starts.shape[:2], len(misses.counts), lanes, rows))
        """After the chain's next move."""
        self._masses[:, :, 0, :states, 0] = starts
        self._rows = 0
        """The most that a layer has had so far."""
        children = np.zeros((rows * emission.shape[1], lanes))
        arriving, settled = np.zeros((2, lanes, rows))
        self._space = Space(arriving, settled, children, np.zeros(rows))

    def advance(self, layer: Layer, first: int, end: int) -> Floats:
        """Move on to the layer, at the misses from the ``first`` to the ``end``. Return its mean
        scores there: (chains, misses, starts, 1 + metrics)."""
        (count, columns, states, rows), starts = layer.scores.shape, self._masses.shape[1]
        self._rows = max(self._rows, padded(rows, BLOCK))
        scores = np.zeros((count, columns, padded(states, LANES), self._rows))
        scores[:, :, :states, :rows] = layer.scores
        means = np.zeros((count, starts, end - first, columns))
        given = layer._replace(scores=scores), self._misses, self._settling(layer.ratings), first
        _carry(self._chains, *given, self._masses, self._space, means)
        return means.swapaxes(1, 2)

    def _settling(self, ratings: int) -> Floats:
        """(chains, misses, states, states): (I − cA)⁻¹, which solves for masses that are c times
        their own next move, plus what arrives."""
        if not self._misses.skips:
            return np.zeros((len(self._chains), 0, 0, 0))
        counts, moves = self._misses.counts, self._chains["transition"][:, None]
        own_share = counts / np.maximum(ratings + counts, 1) * self._misses.one_fewer[:, 0]
        return np.linalg.inv(np.eye(moves.shape[-1]) - own_share[:, None, None] * moves)


@kernel
def _carry(
    chains: Record,
    layer: Layer,
    misses: Misses,
    settling: Floats,
    first: int,
    all_masses: Floats,
    space: Space,
    means: Floats,
) -> None:
    arriving, settled, rows = borrow(space.arriving), borrow(space.settled), layer.scores.shape[3]
    for index, start in np.ndindex(means.shape[:2]):
        chain, masses = chains[index], borrow(all_masses)[index, start]
        for step in range(first, first + means.shape[2]):
            # The latest tick held a rating with the chance ℓ/n, and else was one more miss.
            earlier = layer.ratings + misses.counts[step]
            met = layer.ratings / max(earlier, 1)
            if not earlier:
                _fill(arriving, masses[step], rows)
            elif len(layer.links.bounds):
                _follow_links(chain, layer.links, masses[step], met, space, rows)
            else:
                _add_one_more(chain, masses[step], met, arriving, rows)
            for back in range(1, min(misses.one_fewer.shape[1], step - first + 1)):
                share = (1 - met) * misses.one_fewer[step, back]
                if share != 0:
                    _add(arriving, share, masses[step - back], rows)
            now = arriving
            if misses.one_fewer[step, 0]:
                now = _multiply(chain, arriving, settling[index, step], settled, rows)
            for column in range(means.shape[3]):
                mean = _total(chain, now, layer.scores[index, column], space.products)
                means[index, start, step - first, column] = mean
            _multiply(chain, now, chain.transition, masses[step], rows)


def _fill(masses: Floats, values: Floats, rows: int) -> None:
    for state in range(len(masses)):
        for row in range(rows):
            masses[state, row] = values[state, row]


def _add(masses: Floats, share: float, values: Floats, rows: int) -> None:
    for state in range(len(masses)):
        for row in range(rows):
            masses[state, row] += share * values[state, row]


def _multiply(chain: Record, masses: Floats, matrix: Floats, result: Floats, rows: int) -> Floats:
    for following in range(len(chain.state)):
        for row in range(rows):
            moved = 0.0
            for state in range(len(chain.state)):
                moved += masses[state, row] * matrix[state, following]
            result[following, row] = moved
    return result


def _add_one_more(chain: Record, before: Floats, met: float, masses: Floats, rows: int) -> None:
    for state in range(len(chain.state)):
        failure, success = met * chain.emission[0, state], met * chain.emission[1, state]
        masses[state, 0] = failure * before[state, 0]
        for row in range(rows - 1):
            masses[state, row + 1] = failure * before[state, row + 1] + success * before[state, row]


def _follow_links(
    chain: Record, links: RowLinks, before: Floats, met: float, space: Space, rows: int
) -> None:
    """With each row's states side by side, a link moves them all in one instruction."""
    outcomes, children, masses = len(chain.emission), borrow(space.children), borrow(space.arriving)
    for row in range(rows):
        for outcome in range(outcomes):
            for state in range(len(chain.state)):
                chance = met * chain.emission[outcome, state]
                children[np.uint32(row * outcomes + outcome), state] = chance * before[state, row]
    for row in range(rows):
        total = scratch(chain.state)
        if row + 1 < len(links.bounds):  # The others are padding.
            gather(total, links, row, children, 0)
        for state in range(len(total)):
            masses[state, row] = total[state]


def _total(chain: Record, masses: Floats, scores: Floats, products: Floats) -> float:
    """The sum of mass × score."""
    by_lane, total, products = scratch(chain.block), 0.0, borrow(products)
    for row in range(scores.shape[1]):
        product = 0.0
        for state in range(len(chain.state)):
            product += masses[state, row] * scores[state, row]
        products[row] = product
    for row in range(0, scores.shape[1], BLOCK):
        add_multiple(by_lane, 1.0, products[row:])
    for lane in range(BLOCK):
        total += by_lane[lane]
    return total
