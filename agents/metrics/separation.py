"""How well trust tells good partners from bad ones."""

import numpy as np

from trustsim.agents.compiler.records import Record
from trustsim.agents.metrics.metric import TIE, Turn, TurnMetric
from trustsim.agents.metrics.turns import FEW, centred_rank
from trustsim.agents.schema import Probability


class AUC(TurnMetric):
    """The chance that a rater trusts one of its good neighbours more than one of its bad ones.

    This is the area under each rater's own ROC curve, averaged over raters: one rater's trust is
    never compared with another's. A tie counts as ½. A rater whose neighbours are all good, or all
    bad, is left out.
    """

    better = "higher"
    reads_trust = True
    threshold: Probability = 0.5
    """The least truth of a good neighbour."""

    def bounds(self, outcomes: int) -> tuple[float, float]:
        return 0, 1

    def assess(self: Record, turn: Turn) -> tuple[float, float]:
        least, degree, good = self.threshold * (1 - TIE), len(turn.trust), 0
        for index in range(degree):
            good += turn.truth[index] >= least
        if good in (0, degree):
            return 0.0, 0.0
        # Mann and Whitney's statistic. Pairs of one kind cancel in the sum of that kind's ranks,
        # which leaves the mixed pairs that it wins, less those that it loses. The rarer is quicker.
        good_are_rarer, balance = 2 * good < degree, 0
        among = np.sort(turn.trust) if degree > FEW else turn.trust
        for index in range(degree):
            if (turn.truth[index] >= least) == good_are_rarer:
                balance += centred_rank(turn.trust[index], among)
        return 0.5 + (balance if good_are_rarer else -balance) / (2 * good * (degree - good)), 1.0
