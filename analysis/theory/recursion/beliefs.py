"""The recursion for the filter, which knows its partner's chain.

Its belief is the hidden state's true distribution, so only the distribution of beliefs is carried,
given ℓ ratings in n ticks. The beliefs of the first ticks are listed. Later ones lie on a grid,
which is finer where a state is nearly ruled out. Each *level* makes it 1.5 times as fine.
"""

from bisect import bisect_left

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.intrinsics import borrow, scratch
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.analysis.theory.assumptions import NoResult
from trustsim.analysis.theory.budget import Budget
from trustsim.analysis.theory.markov import picked
from trustsim.analysis.theory.meetings.bands import Meetings, band
from trustsim.analysis.theory.meetings.pooling import Conditional, is_stationary
from trustsim.analysis.theory.recursion.grids import RowLinks, Shares, gather, split
from trustsim.analysis.theory.recursion.rows import Judge, distinct

NODES = {2: 64, 3: 20, 4: 8.5}
"""Along each axis of the grid at level 0, by the number of states."""
MOST_STATES = 5
LISTED = 1000
"""About how many beliefs are listed."""
BLOCK = np.zeros(1, [("of", float, (16,))])
"""So many values of ℓ are carried together, in vector registers."""


def filtered_scores(
    judge: Judge, meetings: Meetings, ticks: int, level: int, budget: Budget
) -> list[Conditional]:
    """For the judge's one chain."""
    chain = picked(judge.chains, 0)
    links, scores = _beliefs(judge, chain, level, budget)
    forgotten, stationary = forgotten_at(level), is_stationary(chain)
    # From a stationary start, what the ratings tell of the early ticks averages out.
    horizon = _mixing_time(chain, forgotten**0.5 if stationary else forgotten, ticks - 1)
    chances, lanes = np.geomspace(meetings.chances[0], meetings.chances[-1], 6), BLOCK["of"].size
    masses, low, weights = np.zeros((len(scores), lanes + 2)), 0, [np.ones(1)] * len(chances)
    masses[0, 1] = 1
    found = [(np.zeros(1, int), scores[:1])]
    for earlier in range(1, horizon + 1):
        counts = np.arange(band(earlier, chances[0])[0], band(earlier, chances[-1])[1] + 1)
        width = -(-len(counts) // lanes) * lanes
        numbers = 2.0 * len(scores) * width + counts[-1] * (earlier - counts[0])
        budget.spend(len(links.shares) * width / 3 + 2e5, numbers)
        before, masses = masses, np.zeros((len(scores), width + 2))
        if before.shape[1] < masses.shape[1]:
            before = np.pad(before, [(0, 0), (0, lanes)])
        met = (counts[0] + np.arange(width)) / earlier
        _carry(BLOCK, links, before, counts[0] - low, met.clip(max=1), masses)
        masses[:, 1 + len(counts) :], low = 0, counts[0]
        found.append((counts, (scores.T @ masses).T[1 : 1 + len(counts)]))
        if stationary:
            weights = [np.convolve(w, [1 - p, p]) for w, p in zip(weights, chances, strict=True)]
            change, size = _latest_change(found[-2], found[-1], np.array(weights))
            if (change * (horizon - earlier) <= forgotten * size).all():
                break
    misses = [earlier - counts for earlier, (counts, _) in enumerate(found)]
    table = np.zeros((found[-1][0][-1] + 1, max(each[0] for each in misses) + 1, 1, judge.columns))
    for (counts, means), missed in zip(found, misses, strict=True):
        table[counts, missed, 0] = means
    return [Conditional(table, np.ones(1), np.ones((1, 1)))]


def forgotten_at(level: int) -> float:
    """Older ticks are forgotten if they change a score by less than this share of it."""
    return 3e-3 / 2.25**level


def _mixing_time(chain: Chain, spread: float, most: int) -> int:
    """After how many moves the first state changes no state's chance by more than the spread."""

    def has_mixed(moves: int) -> bool:
        return np.ptp(np.linalg.matrix_power(chain.transition, moves), axis=0).max() < spread

    return bisect_left(range(most), True, key=has_mixed)


def _latest_change(
    before: tuple[Array, Floats], now: tuple[Array, Floats], weights: Floats
) -> tuple[Floats, Floats]:
    """How much the oldest tick changed each score, and its size, for each of the weights on ℓ."""
    earlier, (counts, means) = weights.shape[1] - 1, now
    known = np.zeros((earlier + 2, means.shape[1]))
    known[before[0]] = before[1]
    met = counts[:, None] / earlier
    without = (1 - met) * known[counts] + met * known[counts - 1]
    return weights[:, counts] @ abs(means - without), weights[:, counts] @ abs(means)


def _beliefs(judge: Judge, chain: Chain, level: int, budget: Budget) -> tuple[RowLinks, Floats]:
    """The links into each belief, from a tick with no rating and then from one with a rating, and
    each belief's scores. The first belief is the one at the start."""
    states = len(chain.initial)
    if states > MOST_STATES:
        raise NoResult(f"the filter's beliefs over more than {MOST_STATES} states are out of reach")
    nodes = round(NODES.get(states, 6) * 1.5**level)
    size = (3.0 * nodes) ** (states - 1) * (judge.outcomes + 1)
    budget.spend(100 * size + judge.work(size / 3 ** (states - 1)), size)
    axis = np.sin(np.linspace(0, np.pi / 2, nodes)) ** 2
    grid = _from_shares(axis[np.indices([nodes] * (states - 1)).reshape(states - 1, -1).T])

    listed, places = _listed(judge, chain)
    beliefs = np.vstack([listed, grid])
    predictions, children = _follow(judge, chain, beliefs)
    targets, shares = split(_to_shares(children.reshape(-1, states)), axis)
    targets += len(listed)
    targets[: len(places)], shares[: len(places)] = places[:, None], np.eye(shares.shape[1])[0]
    shares *= np.column_stack([np.ones(len(beliefs)), predictions]).reshape(-1, 1)
    shape = *children.shape[:2], -1
    links, kept = _links(targets.reshape(shape), shares.reshape(shape))
    return links, np.einsum("bs,bsc->bc", beliefs[kept], judge.scores(predictions[kept])[0])


def _follow(judge: Judge, chain: Chain, beliefs: Floats) -> tuple[Floats, Floats]:
    """The predictions, and each belief's *children*: after no rating, and after each outcome."""
    rows = judge.blank.repeat(len(beliefs))
    rows["belief"] = beliefs
    predictions, children = judge.follow(rows)
    rated = children["belief"].reshape(len(beliefs), judge.outcomes, -1)
    return predictions, np.hstack([(beliefs @ chain.transition)[:, None], rated])


def _listed(judge: Judge, chain: Chain) -> tuple[Floats, Array]:
    """The beliefs of the first ticks, and the places among them of the earlier ones' children."""
    listed = chain.initial[None]
    for _ in range(12):
        # Keep the first of each belief, so that the listed ones keep their places.
        parents, both = len(listed), np.vstack([listed, *_follow(judge, chain, listed)[1]])
        firsts, places = distinct(both.round(12))
        listed, places = both[np.sort(firsts)], firsts.argsort().argsort()[places[parents:]]
        if len(listed) > LISTED / 2:
            break
    return listed, places


def _links(targets: Array, shares: Floats) -> tuple[RowLinks, Array]:
    """From (beliefs, children, ·): the links among the beliefs that are ever reached, and which
    those are."""
    children, width = targets.shape[1:]
    targets = np.where(shares, targets, 0)
    kept = _reached(targets)
    # Each belief has two targets: for a tick with no rating, and for one with any outcome.
    targets = 2 * (kept.cumsum() - 1)[targets[kept]] + (np.arange(children) > 0)[:, None]
    flows = Shares(targets.reshape(-1, width), shares[kept].reshape(-1, width))
    links = RowLinks.of(flows, 2 * len(targets))
    return links._replace(sources=links.sources // children), kept


def _reached(targets: Array) -> Array:
    """Whether the first belief ever leads to each, given those to which each leads at once."""
    reached, new = np.zeros((2, len(targets)), bool)
    new[0] = True
    while new.any():
        reached |= new
        new[targets[new]] = True
        new &= ~reached
    return reached


def _to_shares(beliefs: Floats) -> Floats:
    """The grid's coordinates: each state's share of the belief in it and in the later states."""
    rest = beliefs[:, ::-1].cumsum(1)[:, ::-1]
    return (beliefs / np.where(rest > 0, rest, 1))[:, :-1]


def _from_shares(shares: Floats) -> Floats:
    ones = np.ones((len(shares), 1))
    return np.hstack([ones, np.cumprod(1 - shares, 1)]) * np.hstack([shares, ones])


@kernel
def _carry(
    block: Array, links: RowLinks, before: Floats, shift: int, met: Floats, masses: Floats
) -> None:
    """One tick. Column 1 + j is the jth count in the band, which has moved on by ``shift``."""
    before = borrow(before)
    for belief in range(len(masses)):
        for first in range(0, len(met), len(block[0].of)):
            missed, rated = scratch(block[0].of), scratch(block[0].of)
            gather(missed, links, 2 * belief, before, first + shift + 1)
            gather(rated, links, 2 * belief + 1, before, first + shift)
            for lane in range(len(missed)):
                column, chance = 1 + first + lane, met[first + lane]
                masses[belief, column] = (1 - chance) * missed[lane] + chance * rated[lane]
