"""How likely a rule is to ban a partner, and how soon."""

import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Chain, Floats
from trustsim.agents.errors import InputError
from trustsim.analysis.theory.bans.crossing import Crossing
from trustsim.analysis.theory.bans.mean_time import mean_times
from trustsim.analysis.theory.bans.rule import MOST_RATINGS, BanRule
from trustsim.analysis.theory.markov import observed_transition, whole_numbers

WORK = 1e8
"""Ratings × cells × states. A grid has as many cells as this allows, within the limits below."""
MOST_WORK = 1e10
MOST_CELLS = 2**16
CELLS_PER_FAILURE = 60
"""The fewest cells between two whole counts, whatever the work."""
HISTORIES = 1.2e6
"""Enough for every history of 20 ratings."""
ROUGH = 0.01
"""A chance or a time whose error is above this share of it is not shown."""
MOST_EFFORT = 4


class BanChance(NamedTuple):
    curve: Floats
    """The chance of a ban within 0, 1, 2, … ratings."""
    errors: Floats
    """How far off each may be."""
    mean_ratings: float
    """Until the ban. It is infinite if a ban may never come, and NaN if it is out of reach."""
    mean_error: float

    @property
    def probability(self) -> float:
        """The chance of a ban within all the ratings."""
        return float(self.curve[-1])

    @property
    def error(self) -> float:
        return float(self.errors[-1])

    @property
    def roughness(self) -> float:
        """The larger error of the probability and of the mean time, as a share of its value."""
        pairs = (self.error, self.probability), (self.mean_error, self.mean_ratings)
        return max((error / value for error, value in pairs if 0 < value < np.inf), default=0.0)


def ban_chance(
    chain: Chain,
    rule: BanRule,
    ratings: int,
    *,
    meet: float = 1.0,
    mean: bool = True,
    effort: float | None = None,
) -> BanChance:
    """The chance of a ban within each number of ratings, and unless told not to, the mean time.

    ``meet`` is the chance that a move of the chain is rated. More ``effort`` gives a finer grid. By
    default it is 1, or up to `MOST_EFFORT` where that gets a rough answer within `ROUGH`.

    >>> from trustsim.analysis.theory import BanRule, make_chain
    >>> steady = make_chain([[1]], [[0.2, 0.8]])
    >>> round(ban_chance(steady, BanRule(decay=0.9, below=0.5), 20).probability, 12)
    0.423983626316
    """
    if chain.initial.ndim > 1 or chain.emission.shape[-1] != 2:
        raise InputError("The chance of a ban needs one chain, with two outcomes.")
    ratings = int(whole_numbers(ratings, "ratings", least=1, most=MOST_RATINGS))
    if effort is None:
        attempt = partial(ban_chance, chain, rule, ratings, meet=meet, mean=mean)
        found = attempt(effort=1)
        # Where the answer is smooth in the bound, its error falls as this power of the effort.
        needed = (found.roughness / ROUGH) ** (1 / 1.3)
        if 1 < needed <= MOST_EFFORT:
            with suppress(InputError):  # That would take too long.
                finer = attempt(effort=math.ceil(needed))
                if math.isnan(finer.mean_ratings):  # The finer grid took too long to settle.
                    return finer._replace(
                        mean_ratings=found.mean_ratings, mean_error=found.mean_error
                    )
                return finer
        return found
    if mean and rule.decay < 1 and ratings > 8 * rule.settling():
        # So long a curve has a coarse grid, which the mean time need not share.
        curve, errors, *_ = ban_chance(chain, rule, ratings, meet=meet, mean=False, effort=effort)
        soon = ban_chance(chain, rule, 1, meet=meet, effort=effort)
        return soon._replace(curve=curve, errors=errors)
    chain = chain._replace(transition=observed_transition(chain.transition, meet))
    states = len(chain.initial)
    # The mean time takes further ratings, and is left out if those are too much work.
    wanted = mean and rule.settling() <= MOST_RATINGS
    for settling in [rule.settling(), 0] if wanted else [0]:
        limits, highest = rule.limits(ratings + 8 * settling)
        per_cell = max(ratings, 2 * settling) * states * (1 + states / 8)
        cells = effort * max(min(WORK / per_cell, MOST_CELLS), CELLS_PER_FAILURE * (highest + 1))
        if per_cell * (highest / 2 if rule.decay == 1 else cells) <= MOST_WORK:
            break
    else:
        raise InputError("This ban would take too long to work out. Ask about fewer ratings.")

    def follow(cells: float) -> tuple[Floats, Floats]:
        histories = min(effort, 1) * HISTORIES * 4 / max(states, 4)
        crossing = Crossing(chain, rule.decay, highest, cells, histories)
        banned = crossing.advance(limits[:ratings]).sum(-1)
        curves = np.pad(banned.cumsum(-1), [(0, 0), (1, 0)])
        if not settling:
            return curves, np.full((2, 2), np.nan)
        return curves, mean_times(chain, rule, crossing, limits, banned)

    fine = follow(16 + cells)
    coarse = fine if rule.decay == 1 else follow(8 + cells / 2)
    curve, errors = _between(fine[0], coarse[0])
    times, error = _between(fine[1], coarse[1])
    unsettled = 0.0 if times[0] == times[1] else abs(times[1] - times[0])
    return BanChance(np.minimum(curve, 1), errors, float(times[1]), float(error[1] + unsettled))


def _between(fine: Floats, coarse: Floats) -> tuple[Floats, Floats]:
    """The middle of the fine grid's two sides, and its error, given a grid of twice the step.

    Where the answer is smooth in the limit, each side nears it in proportion to the step, so twice
    the fine side less the coarse one is the answer again. Where it jumps, the sides stay apart. A
    tenth of their gap is added, since the two grids can agree by chance.
    """
    middle = fine.mean(0)
    with np.errstate(invalid="ignore"):
        error = 2 * abs(2 * fine - coarse - middle).max(0) + abs(fine[1] - fine[0]) / 10
    return middle, np.where(np.isinf(fine).all(0), 0, error)
