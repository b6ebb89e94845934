"""How likely a rule is to ban a partner, and how soon."""

import math
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from trustsim.agents.chains import Chain, Floats, reachable, stationary
from trustsim.agents.errors import InputError
from trustsim.agents.metrics.metric import TIE
from trustsim.agents.schema import Probability, Table, Weight
from trustsim.agents.trust.beta import DecayedBeta
from trustsim.analysis.theory.bans.crossing import Crossing
from trustsim.analysis.theory.markov import average_ahead, observed_transition, whole_numbers

MOST_RATINGS = 1_000_000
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
WINDOW = 120
"""The ratings over which the chance of a ban is averaged, to carry it on for ever."""


class BanRule(Table):
    """Ban a partner once a rating leaves its decayed beta trust below a bound."""

    decay: Probability
    below: Probability
    prior: list[Weight] | Weight = 1.0
    """Pseudo-counts that never fade, failures first."""
    head_start: list[Weight] | Weight = 0.0
    """Pseudo-counts that fade as ratings do."""
    after: int = Field(0, ge=0, le=MOST_RATINGS)
    """The vetting period: the rule first applies once there are so many ratings."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.pseudo_counts()
        return self

    def pseudo_counts(self) -> tuple[Floats, Floats]:
        """The prior and the head start, for each outcome."""
        model = DecayedBeta(prior=self.prior, head_start=self.head_start)
        return model.pseudo_counts(2), model.starting_counts(2)

    def starts_below(self) -> bool:
        """Whether trust is below the bound before any rating."""
        counts = np.add(*self.pseudo_counts())
        return bool(counts[1] / counts.sum() < self.below * (1 - TIE))

    def limits(self, ratings: int) -> tuple[Floats, float]:
        """After each rating, the greatest decayed count of failures that is not banned, which is
        infinite if none is. Then the greatest such count of all."""
        prior, head_start = self.pseudo_counts()
        faded = self.decay ** np.arange(ratings + 1.0)
        weight = faded[:-1].cumsum()
        failures, successes = prior[:, None] + np.outer(head_start, faded[1:])
        limits = successes + weight - self.below * (1 - TIE) * (failures + successes + weight)
        spared = (limits >= weight * (1 - TIE / 100)) | (np.arange(ratings) + 1 < self.after)
        return np.where(spared, np.inf, limits), np.where(spared, weight, limits).max(initial=0)

    def settling(self) -> int:
        """About how many ratings it takes to forget the start."""
        if self.decay == 1:
            return self.after + 2000
        memory = 1 / (1 - self.decay)
        fading = math.log(max(self.pseudo_counts()[1].sum() / memory, 1))
        return self.after + math.ceil(memory * (6 + fading)) + WINDOW


STORJ = BanRule(decay=0.999, below=0.96, prior=0, head_start=[0, 1000])
"""How Storj disqualifies storage nodes by their audits."""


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


def ban_chance(
    chain: Chain,
    rule: BanRule,
    ratings: int,
    *,
    meet: float = 1.0,
    mean: bool = True,
    effort: float = 1.0,
) -> BanChance:
    """The chance of a ban within each number of ratings, and unless told not to, the mean time.

    ``meet`` is the chance that a move of the chain is rated. More ``effort`` gives a finer grid.

    >>> from trustsim.analysis.theory import make_chain
    >>> steady = make_chain([[1]], [[0.2, 0.8]])
    >>> round(ban_chance(steady, BanRule(decay=0.9, below=0.5), 20).probability, 12)
    0.423983626316
    """
    if chain.initial.ndim > 1 or chain.emission.shape[-1] != 2:
        raise InputError("The chance of a ban needs one chain, with two outcomes.")
    ratings = int(whole_numbers(ratings, "ratings", least=1, most=MOST_RATINGS))
    chain = chain._replace(transition=observed_transition(chain.transition, meet))
    states = len(chain.initial)
    # The mean time takes further ratings, and is left out if those are too much work.
    for settling in (rule.settling(), 0) if mean and rule.settling() <= MOST_RATINGS else (0,):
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
        return curves, _mean_times(chain, rule, crossing, limits, banned)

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


def _mean_times(
    chain: Chain, rule: BanRule, crossing: Crossing, limits: Floats, banned: Floats
) -> Floats:
    """(sides, 2): the last two estimates of the mean time, given the chances of a ban so far.

    It goes on until they agree, or the limits run out.
    """
    done, stride = banned.shape[1], max(rule.settling() // 4, WINDOW)
    so_far, estimates = banned @ np.arange(1.0, done + 1), [np.full(2, np.nan)]
    for until in range(max(done, rule.settling()), len(limits) - WINDOW, stride):
        early = crossing.advance(limits[done:until])
        before, window = crossing.remaining(), crossing.advance(limits[until : until + WINDOW])
        passed = np.concatenate([early, window], axis=1).sum(-1)
        so_far += passed @ np.arange(done + 1.0, until + WINDOW + 1)
        done, left = until + WINDOW, crossing.remaining()
        if rule.decay == 1 and _may_escape(chain, rule.below, left[0]):
            return np.full((2, 2), np.inf)
        further = [_further(chain, *side) for side in zip(before, window, left, strict=True)]
        estimates.append(so_far + done * left.sum(-1) + further)
        # With no decay, a ban that has not yet been seen is still to come.
        possible = rule.decay < 1 or np.isfinite(further).all()
        if possible and np.allclose(estimates[-2], estimates[-1], rtol=1e-5, atol=0):
            return np.transpose(estimates[-2:])
    # With no decay they can creep up so slowly that their gap says nothing of their error.
    return np.transpose(estimates[-2:]) if rule.decay < 1 else np.full((2, 2), np.nan)


def _may_escape(chain: Chain, below: float, left: Floats) -> bool:
    """With no decay: whether a partner is left whose long-run success is not below the bound."""
    lasting = average_ahead(chain.transition, chain.emission, 0)[:, 1]
    return bool((lasting[reachable(chain.transition)[left > 0].any(0)] >= below * (1 - TIE)).any())


def _further(chain: Chain, before: Floats, passed: Floats, left: Floats) -> float:
    """The ratings still to come for the mass ``left``, if each hidden state keeps the chance of a
    ban that it had in a window, which began with the mass ``before``."""
    if left.sum() < 1e-200:
        return 0.0
    rated = np.zeros(len(left))
    for banned in passed:
        before = before @ chain.transition
        rated, before = rated + before, np.maximum(before - banned, 0)
    hazard = np.divide(passed.sum(0), rated, np.ones(len(left)), where=rated > 0).clip(0, 1)
    # If each banned partner is replaced, the mean time follows from the share of time spent so
    # (Kac's lemma). `stationary` keeps its accuracy however rare that is.
    moves = np.column_stack([chain.transition * (1 - hazard), chain.transition @ hazard])
    moves = np.vstack([moves, np.append(left / left.sum(), 0)])
    entered = reachable(moves)[-1]
    if not reachable(moves)[entered, -1].all():
        return np.inf
    shares = stationary(moves[np.ix_(entered, entered)])
    return float(left.sum() * shares[:-1].sum() / shares[-1])
