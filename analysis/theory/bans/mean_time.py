"""The mean time until a ban: follow the count until it has settled, and then carry that on."""

import numpy as np

from trustsim.agents.chains import Chain, Floats, reachable, stationary
from trustsim.agents.metrics.metric import TIE
from trustsim.analysis.theory.bans.crossing import Crossing
from trustsim.analysis.theory.bans.rule import WINDOW, BanRule
from trustsim.analysis.theory.markov import average_ahead


def mean_times(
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
        if possible and _have_settled(*estimates[-2:]):
            return np.transpose(estimates[-2:])
    # With no decay they can creep up so slowly that their gap says nothing of their error.
    return np.transpose(estimates[-2:]) if rule.decay < 1 else np.full((2, 2), np.nan)


def _have_settled(before: Floats, now: Floats) -> bool:
    """Whether both sides have changed by little, or by far less than the grid leaves unknown."""
    gap = np.ptp(now) if np.isfinite(now).all() else 0
    return np.allclose(before, now, rtol=1e-5, atol=gap / 300)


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
