"""Metrics of a rater's whole turn: what its choice earned, and how well it knows its neighbours."""

import math
from typing import Any

import numpy as np

from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.metrics.metric import TIE, Turn, TurnMetric
from trustsim.agents.plugin import Setting
from trustsim.agents.schema import Probability

# Up to this degree, comparing all pairs is quicker than sorting.
FEW = 256
# What `DetectionDelay` remembers of a neighbour. The sign is the side that its truth was on.
RIGHT, WRONG, UNNOTICED = 1, 2, 3


class Utility(TurnMetric):
    """What a rater earns in a tick."""

    better = "higher"
    needs_truth = False
    payoff: list[float] | None = None
    """What each outcome pays, the worst first. By default they run evenly from −1 to 1."""
    decline: float = 0.0
    """What a tick with no meeting pays."""

    def constants(self, setting: Setting) -> dict[str, Any]:
        if self.payoff is None:
            return {"payoff": np.linspace(-1, 1, setting.outcomes)}
        return {"payoff": setting.for_each_outcome("payoff", self.payoff)}

    def assess(self: Record, turn: Turn) -> tuple[float, float]:
        earned, met = 0.0, False
        for index in range(len(turn.outcomes)):
            if turn.outcomes[index] >= 0:
                earned, met = earned + self.payoff[turn.outcomes[index]], True
        return earned if met else self.decline, 1.0


class Regret(TurnMetric):
    """The best neighbour's true mean outcome less that of those met, on a scale from 0 to 1."""

    decline: Probability = 0.0
    """What declining is worth on that scale. It is the best choice if no neighbour is better."""

    def bounds(self, outcomes: int) -> tuple[float, float]:
        return 0, 1

    def assess(self: Record, turn: Turn) -> tuple[float, float]:
        best, total, met = self.decline, 0.0, 0
        for index in range(len(turn.truth)):
            best = max(best, turn.truth[index])
            total += turn.truth[index] * (turn.outcomes[index] >= 0)
            met += turn.outcomes[index] >= 0
        return best - (total / met if met else self.decline), 1.0


class RankCorrelation(TurnMetric):
    """Spearman's correlation of trust with truth over a rater's neighbours.

    Ties share their ranks. A rater whose neighbours are all truly alike is left out, and one that
    cannot tell unlike neighbours apart scores 0.
    """

    better = "higher"
    reads_trust = True

    def bounds(self, outcomes: int) -> tuple[float, float]:
        return -1, 1

    def assess(self: Record, turn: Turn) -> tuple[float, float]:
        trust, truth = turn.trust, turn.truth
        if len(truth) > FEW:
            trust, truth = np.sort(trust), np.sort(truth)
        product = trust_spread = truth_spread = 0.0
        for index in range(len(truth)):
            x, y = centred_rank(turn.trust[index], trust), centred_rank(turn.truth[index], truth)
            product += x * y
            trust_spread += x * x
            truth_spread += y * y
        spread = math.sqrt(trust_spread * truth_spread)
        return product / spread if spread else 0.0, 1.0 if truth_spread else 0.0


class DetectionDelay(TurnMetric):
    """The mean ticks until a rater notices that a neighbour has turned good or bad.

    A neighbour turns when its truth crosses the threshold, away from the side on which the rater
    trusted it to be. The rater notices when its trust crosses too. If the neighbour turns back
    before that, the ticks so far count as the delay, and turning back is not counted as a change.
    """

    reads_trust = True
    threshold: Probability = 0.5
    """The least truth or trust of a good neighbour."""

    def bounds(self, outcomes: int) -> tuple[float, float]:
        return 0, math.inf

    def assess(self: Record, turn: Turn) -> tuple[float, float]:
        least, unnoticed, changes = self.threshold * (1 - TIE), 0, 0
        for index in range(len(turn.truth)):
            good, memory = turn.truth[index] >= least, turn.memory[index]
            side, wrong = 2.0 * good - 1, (turn.trust[index] >= least) != good
            changed = memory == -side * RIGHT
            missed = wrong & (changed | (memory == side * UNNOTICED))
            # This sum is UNNOTICED, WRONG or RIGHT, and leaves no branch to mispredict.
            turn.memory[index] = side * (RIGHT + wrong + missed)
            unnoticed += missed
            changes += changed
        return unnoticed, changes


def centred_rank(value: float, among: Array) -> int:
    """How many are lower, less how many are higher. More than `FEW` must be sorted."""
    low, high = value * (1 - TIE), value * (1 + TIE)
    if len(among) > FEW:
        return int(np.searchsorted(among, low) + np.searchsorted(among, high, "right")) - len(among)
    rank = 0
    for index in range(len(among)):
        rank += int(among[index] < low) - int(among[index] > high)
    return rank
