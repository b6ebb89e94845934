"""Where a replay leaves off, and a tracker starts."""

from typing import Any, NamedTuple, Self

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.trust.context import ANYBODY
from trustsim.analysis.replay.clock import NANOSECONDS
from trustsim.analysis.replay.history import History, Per


class Ending(NamedTuple):
    """What a tracker needs of a log, besides a ledger, to go on from its end."""

    keys: dict[str, Any]
    progress: dict[str, Any]
    subjects: tuple[Array, Array]
    ids: Array

    @classmethod
    def of(cls, history: History, per: Per) -> Self:
        log, last = history.log, history.latest_ratings()
        graded = not isinstance(log.grades[0], str)
        keys: dict[str, Any] = {"per": per, "grades": log.grades if graded else (False, True)}
        keys |= {"context": list(history.columns), "ignore_case": log.ignore_case}
        sizes = np.bincount(history.time)
        progress: dict[str, Any] = {"ratings": len(history), "_tied": int(sizes[sizes > 1].sum())}
        progress |= {"_started": int(history.time[-1]), "_clock": history.clock}
        progress["_rule"] = log.rule if log.own_zero_or_one else ""
        if log.time is not None:
            progress["_latest"] = log.time[history.order[-1]].item()
        if log.time_unit:
            progress["_latest"] *= NANOSECONDS.per_second // history.clock.per_second
            progress |= {"_clock": NANOSECONDS, "_dates": True}
        contexts, ids = history.contexts(last, ()), np.r_[ANYBODY, history.ids]
        raters = ids[contexts["rater"] * (per == "rater")]
        return cls(keys, progress, (raters, ids[contexts["partner"]]), history.ids)
