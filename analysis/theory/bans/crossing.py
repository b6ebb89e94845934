"""The first time that a decayed count of failures passes a limit (Brook and Evans, 1972).

We carry the joint distribution of the hidden state and the count from rating to rating, and take
out the mass that passes. While the histories are few, each keeps its exact count. After that the
counts lie on a grid whose step shrinks by the decay, so that a success moves no mass, and a failure
shifts all of it alike. That shift is split between the two nearest cells, which keeps its mean.

The grid blurs a count by about a step, which matters if much mass is that near the limit. So there
are two *sides*, with the limit `MARGIN` steps too low and too high.
"""

from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.compiler.intrinsics import borrow
from trustsim.agents.compiler.kernels import kernel

MARGIN = 2.0
NEGLIGIBLE = 1e-290
"""Smaller masses are dropped, because subnormal numbers are slow."""
PER_BRANCHING = 1000
"""What NumPy's overhead for one rating costs, in histories."""


class Walk(NamedTuple):
    """How the count moves."""

    transition: Floats
    failure: Floats
    """Each state's chance of a failure."""
    decay: float
    highest: float
    """The most that a count can be without having passed its limit."""
    widest: float
    """The grid's step is between this and its half."""


class Crossing:
    """The distribution of the counts that have not yet passed their limit.

    It follows about so many ``histories`` in all, and then a grid of at least so many ``cells``.
    """

    def __init__(
        self, chain: Chain, decay: float, highest: float, cells: float, histories: float
    ) -> None:
        # With no decay the counts are whole numbers, and a grid of those is exact.
        self.step = 1.0 if decay == 1 else (highest + 1) / cells
        self.margin = 0.0 if decay == 1 else MARGIN * self.step
        moves, failure = chain.transition.copy(), chain.emission[:, 0].copy()
        self.walk = Walk(moves, failure, float(decay), float(highest), self.step)
        self.counts, self.masses = np.zeros(1), chain.initial[None]
        """Each history's count, and its mass in each state."""
        self.histories_left, self.on_grid = 0 if decay == 1 else histories, False
        self.grids = np.zeros((2, len(failure), int(2 * (highest + 1) / self.step) + 16))
        """(sides, states, cells)."""

    def advance(self, limits: Floats) -> Floats:
        """Take a rating for each limit. Return the mass that passes: (sides, ratings, states)."""
        passed, done = np.zeros((2, len(limits), len(self.walk.failure))), 0
        while not self.on_grid and done < len(limits):
            self.histories_left -= len(self.counts) + PER_BRANCHING
            if self.histories_left < 0:
                self._move_to_grid()
            else:
                passed[:, done] = self._branch(limits[done])
                done += 1
        if self.on_grid:
            step, shifts = self.step, (-self.margin, self.margin)
            for grid, shift, out in zip(self.grids, shifts, passed, strict=True):
                used = np.flatnonzero(grid.any(0)).max(initial=0) + 1
                tables = used, grid, np.zeros((len(grid), 2 * grid.shape[1])), out[done:]
                self.step = _carry(self.walk, limits[done:] + shift, step, *tables)
        return passed

    def remaining(self) -> Floats:
        """(sides, states): the mass that has not passed."""
        return self.grids.sum(-1) if self.on_grid else np.tile(self.masses.sum(0), (2, 1))

    def _branch(self, limit: float) -> Floats:
        failure = self.walk.failure
        moved, faded = self.masses.dot(self.walk.transition), self.walk.decay * self.counts
        counts = np.concatenate([faded, faded + 1])
        masses = np.concatenate([moved * (1 - failure), moved * failure])
        kept = (counts <= limit) & (masses.dot(np.ones(len(failure))) > NEGLIGIBLE)
        self.counts, self.masses = counts[kept], masses.compress(kept, axis=0)
        return (counts > limit) @ masses

    def _move_to_grid(self) -> None:
        above, cell = np.modf(self.counts / self.step)
        cells = np.concatenate([cell, cell + 1]).astype(np.int64)
        for state, mass in enumerate(self.masses.T):
            shares = np.concatenate([(1 - above) * mass, above * mass])
            self.grids[:, state] = np.bincount(cells, shares, self.grids.shape[-1])
        self.on_grid = True


@kernel
def _carry(
    walk: Walk, limits: Floats, step: float, used: int, grid: Floats, moved: Floats, passed: Floats
) -> float:
    """Carry the grid through a rating for each limit, and return its step at the end.

    Only the first ``used`` cells hold mass. ``moved`` has a grid's length of zeros in front.
    """
    grid, moved, front = borrow(grid), borrow(moved), grid.shape[1]
    for rating in range(len(limits)):
        step *= walk.decay
        if step < walk.widest / 2:
            used, step = _coarsen(grid, used, step / walk.widest), walk.widest
        reached = used + int(1 / step) + 1
        for state in range(len(grid)):
            _move(walk.transition[:, state], grid, used, moved[state, front : front + reached])
        # A cell stands for the counts within half a step of it, unless all counts are whole.
        limit = min(limits[rating], walk.highest + MARGIN * walk.widest)
        kept = limit / step + 0.5 if walk.decay < 1 else np.floor(limit) + 1
        kept = min(max(kept, 0.0), float(reached))
        for state in range(len(grid)):
            _rate(moved[state], front, walk.failure[state], 1 / step, grid[state, :reached])
            over = _cut(grid[state, :reached], kept)
            if limits[rating] < np.inf:
                passed[rating, state] = over
            else:  # Only blur can be above the highest count.
                grid[state, int(kept) - 1] += over
        used = int(np.ceil(kept))
    for state in range(len(grid)):
        _cut(grid[state], float(used))
    return step


def _move(chances: Floats, grid: Floats, used: int, moved: Floats) -> None:
    """The masses that move into one state, given each state's chance of moving there."""
    chance = chances[0]
    for cell in range(used):
        moved[cell] = chance * grid[0, cell] if grid[0, cell] > NEGLIGIBLE else 0.0
    for state in range(1, len(grid)):
        chance = chances[state]
        for cell in range(used):
            moved[cell] += chance * grid[state, cell] if grid[state, cell] > NEGLIGIBLE else 0.0
    beyond = moved[used:]
    for cell in range(len(beyond)):
        beyond[cell] = 0.0


def _coarsen(grid: Floats, used: int, ratio: float) -> int:
    """Split each cell between two of a wider step, and return how many of those are used."""
    for state in range(len(grid)):
        grid[state, used] = 0.0
        for cell in range(1, used):
            mass, grid[state, cell] = grid[state, cell], 0.0
            below = int(cell * ratio)
            grid[state, below] += mass * (below + 1 - cell * ratio)
            grid[state, below + 1] += mass * (cell * ratio - below)
    return int(max(used - 1, 0) * ratio) + 2 if used else 0


def _rate(before: Floats, front: int, failure: float, shift: float, after: Floats) -> None:
    """One rating: a success leaves the mass where it is, and a failure shifts it."""
    whole, part = int(shift), shift - int(shift)
    same, near, far = before[front:], before[front - whole :], before[front - whole - 1 :]
    to_near, to_far = failure * (1 - part), failure * part
    for cell in range(len(after)):
        after[cell] = (1 - failure) * same[cell] + to_near * near[cell] + to_far * far[cell]


def _cut(masses: Floats, kept: float) -> float:
    """Keep so many cells, the last of them in part. Return the mass that is taken out."""
    taken = 0.0
    for cell in range(int(kept), len(masses)):
        part = min(cell + 1 - kept, 1.0) * masses[cell]
        masses[cell] -= part
        taken += part
    return taken
