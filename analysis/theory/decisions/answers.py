"""What `trustsim risk` prints, as a table."""

from typing import TYPE_CHECKING, Any

import numpy as np

from trustsim.agents.errors import InputError
from trustsim.analysis.theory.decisions.frameworks import DecisionFramework
from trustsim.analysis.theory.decisions.rates import approximate_risk, rate, ratings_needed
from trustsim.analysis.theory.decisions.risks import risk, risk_limits

if TYPE_CHECKING:
    import pandas as pd


def risk_table(
    framework: DecisionFramework, ratings: int | None = None, target: float | None = None
) -> "pd.DataFrame":
    """One row: the limits, the rate, the ratings that a target needs, and the risks.

    The risks are after so many ``ratings``, or else after those that the ``target`` needs.
    """
    import pandas as pd

    row: dict[str, Any] = {}
    if target is not None:
        row["target"], row["ratings_needed"] = target, ratings_needed(framework, target)
        row["ratings_needed_worst"] = ratings_needed(framework, target, of="worst")
        ratings = row["ratings_needed"] if ratings is None else ratings
    if ratings is not None:
        exact = risk(framework, ratings)
        row |= {"ratings": ratings, "bayes_risk": exact.bayes, "worst_risk": exact.worst}
        row["frequentist_risk"] = exact.frequentist.tolist()
        row["log2_bayes_excess"] = exact.log2_excess.bayes
    row["bayes_limit"], row["worst_limit"] = risk_limits(framework)
    try:
        row["rate"] = rate(framework)
    except InputError as assumption:  # The risks hold without it.
        row |= {"rate": np.nan, "note": str(assumption)}
    if ratings is not None and "note" not in row:
        approximate = approximate_risk(framework, ratings)
        row["approximate_bayes_risk"], row["approximate_worst_risk"] = approximate
    return pd.DataFrame([row])
