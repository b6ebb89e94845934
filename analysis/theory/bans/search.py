"""The rule that bans a bad partner soonest, within a limit on the chance of banning a good one."""

import math
from functools import cache
from typing import Any

import numpy as np

from trustsim.agents.chains import Chain
from trustsim.agents.errors import InputError
from trustsim.analysis.theory.bans.chance import ban_chance
from trustsim.analysis.theory.bans.rule import BanRule

SKETCH = 0.05
"""The effort with which decays are compared. The winner's bound is then set with full effort."""


def longest_memory(ratings: int) -> int:
    """The last 1/(1 − decay) that is scanned: a power of 2, and never shorter than Storj's."""
    return 2 ** int(math.log2(max(4 * ratings, 1024)))


def best_ban(
    good: Chain,
    bad: Chain,
    false_ban: float,
    ratings: int,
    *,
    meet: float = 1.0,
    **fixed: Any,
) -> BanRule:
    """The decay and bound with the least mean time to ban ``bad``, among those whose chance of
    banning ``good`` within so many ratings, plus its error, is at most ``false_ban``.

    ``fixed`` may hold the rule's ``prior``, ``head_start`` and ``after``. By default it has Storj's
    form: no prior, and a head start of 1/(1 − decay) successes, as after a long and perfect record.
    """
    from scipy.optimize import brentq, minimize_scalar

    if not 1e-100 <= false_ban < 1:
        raise InputError(f"false_ban must be at least 1e-100 and below 1, not {false_ban:g}.")
    if bad.emission[..., -1].min() >= good.emission[..., -1].max():
        raise InputError("The bad partner succeeds at least as often as the good one.")
    if fixed.get("after", 0) > ratings > 0:
        raise InputError(
            "Nobody is banned within those ratings, since the vetting period is longer. So a rule "
            "that then bans everybody would be best. Give more ratings."
        )

    def rule_with(memory: float, below: float) -> BanRule:
        form = {"prior": 0, "head_start": [0, round(memory, 3)]} | fixed
        return BanRule.parse(form | {"decay": round(1 - 1 / memory, 12), "below": below})

    @cache
    def excess(below: float, memory: float, effort: float) -> float:
        rule = rule_with(memory, below)
        found = ban_chance(good, rule, ratings, meet=meet, mean=False, effort=effort)
        chance = found.probability + (found.error if effort == 1 else 0)
        return math.log(max(chance, 1e-300) / false_ban)

    def highest_bound(memory: float, effort: float, near: float, reach: float) -> float:
        """A bound of 0 bans nobody, so there always is one."""
        low = high = near
        while excess(low, memory, effort) > 0:
            low, high, reach = max(low - reach, 0), low, 2 * reach
        while high < 1 and excess(high, memory, effort) <= 0:
            low, high, reach = high, min(high + reach, 1), 2 * reach
        if excess(high, memory, effort) <= 0:
            return high
        step = 10.0 ** -math.ceil(4 + math.log10(memory) / 2)
        below = math.floor(brentq(excess, low, high, (memory, effort), step / 2) / step) * step
        while excess(below := round(max(below, low), 12), memory, effort) > 0:
            below, step = below - step, 2 * step
        return below

    tried: dict[float, tuple[float, float]] = {}

    def log_time(log_memory: float) -> float:
        memory = 1 / float(f"{2**-log_memory:.2g}")  # So that the decay has few digits.
        if memory not in tried:
            nearest = min(tried, key=lambda other: abs(math.log(other / memory)), default=None)
            near = 0.5 if nearest is None else tried[nearest][1]
            below = highest_bound(memory, SKETCH, near, 0.1 / math.sqrt(memory))
            found = ban_chance(bad, rule_with(memory, below), 1, meet=meet, effort=SKETCH)
            tried[memory] = np.nan_to_num(found.mean_ratings, nan=np.inf), below
        return math.log(tried[memory][0])

    # Short memories cannot tell the two apart, and long ones are slow to notice.
    times: list[float] = []
    for log_memory in range(longest_memory(ratings).bit_length()):
        times.append(log_time(log_memory))
        if len(times) > 6 and times[-1] > times[-2] > times[-3]:
            break
    best = int(np.argmin(times))
    if times[best] > math.log(1e290):
        raise InputError("No rule ever bans the bad partner within that chance of a false ban.")
    around = max(best - 1, 0), best + 1
    minimize_scalar(log_time, bounds=around, options={"xatol": 0.1})
    memory = min(tried, key=lambda each: tried[each][0])
    return rule_with(memory, highest_bound(memory, 1, tried[memory][1], 1e-3 / math.sqrt(memory)))
