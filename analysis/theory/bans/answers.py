"""What `trustsim ban` prints, as tables."""

from typing import TYPE_CHECKING, Any

import numpy as np

from trustsim.analysis.theory.bans.chance import ROUGH, BanChance
from trustsim.analysis.theory.bans.rule import BanRule
from trustsim.analysis.theory.bans.search import longest_memory

if TYPE_CHECKING:
    import pandas as pd

_LONGEST = (
    "This is about the longest memory that is tried, and a longer one may ban a little sooner. "
    "Such a rule hardly forgets, and may well ban the good partner after those ratings."
)


def ban_table(found: BanChance) -> "pd.DataFrame":
    """One row: the chance of a ban and the mean time, each with its error."""
    return _table(
        _chance("probability", "error", found), _time("mean_ratings", "mean_error", found)
    )


def best_ban_table(
    rule: BanRule, own: tuple[BanChance, BanChance], storj: tuple[BanChance, BanChance]
) -> "pd.DataFrame":
    """One row: a rule, and how it and Storj's treat the good partner and the bad one."""
    at_the_end = (1 - rule.decay) * longest_memory(len(own[0].curve) - 1) < 1
    return _table(
        rule.table() | ({"note": _LONGEST} if at_the_end else {}),
        _chance("false_ban", "error", own[0]),
        _time("mean_ratings", "mean_error", own[1]),
        _chance("storj_false_ban", "storj_error", storj[0]),
        _time("storj_mean_ratings", "storj_mean_error", storj[1]),
    )


def _chance(name: str, error: str, found: BanChance) -> dict[str, Any]:
    return _unless_rough(name, found.probability, error, found.error)


def _time(name: str, error: str, found: BanChance) -> dict[str, Any]:
    answer = _unless_rough(name, found.mean_ratings, error, found.mean_error)
    if np.isinf(answer[name]):
        answer["note"] = f"{name} is infinite: a ban may never come, or takes over 1e290 ratings."
    return answer


def _unless_rough(name: str, value: float, error_name: str, error: float) -> dict[str, Any]:
    if error <= ROUGH * value and np.isfinite(error):
        return {name: value, error_name: error}
    reason = (
        "it takes too many ratings to settle"
        if np.isnan(value)
        else f"it is not known to {ROUGH:.0%}. Either a ban is too rare to work out, or many "
        "histories end on the bound or very near it. Move the bound a little to mend the latter"
    )
    return {name: np.nan, error_name: np.nan, "note": f"{name} is left out: {reason}."}


def _table(*parts: dict[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    notes = [part.pop("note") for part in parts if "note" in part]
    row = {key: value for part in parts for key, value in part.items()}
    return pd.DataFrame([row | ({"note": "\n".join(notes)} if notes else {})])
