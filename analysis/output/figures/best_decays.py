"""The best decay factor at each value of another swept key, to draw over a heat map."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.running.sweep import points
from trustsim.analysis.theory.decay.answers import population_error
from trustsim.analysis.theory.decay.best import least_error
from trustsim.analysis.theory.populations import partners_of

BUDGET = 1500
"""The kinds of rater–partner pair that one figure's line may solve for, in about a second."""


class BestDecays(NamedTuple):
    decays: list[float]
    meaning: str


def best_decays(
    view: View, rows: pd.DataFrame, key: str, other: str, values: Sequence[Any]
) -> BestDecays | None:
    """The long-run optimum; or where that is out of reach, the swept decay of least exact error.

    `rows` are one model's squared errors over its decay, which is `key`, and the `other` key.
    """
    # The theory column is filled only where the assumptions of the long-run formula hold too.
    if rows["theory"].isna().any() or set(rows[other]) != set(values):
        return None
    least = rows.loc[rows.groupby(other)["theory"].idxmin()]
    least = least.set_index(other, drop=False).loc[list(values)]
    with suppress(InputError):
        if decays := _long_run(view, least, key):
            return BestDecays(decays, "best decay in the long run (analytic)")
    return BestDecays(least[key].tolist(), "swept decay of least exact error")


def _long_run(view: View, rows: pd.DataFrame, key: str) -> list[float] | None:
    """The best decay at each row's point, on its first replicate's graph."""
    if (view.group, view.rater_group, view.by) != ("all", "all", "model"):
        return None
    model, swept = rows["model"].iloc[0], [each for each in view.results.swept if each != key]
    one_decay = view.results.scenario.with_values({f"sweep.{key}": [0.5]})
    found = {tuple(map(each.values.get, swept)): each.scenario for each in points(one_decay)}
    decays = []
    for at in rows[swept].itertuples(index=False, name=None):
        scenario = found[at].with_values({"replicates": 1})
        if not all(group.holds(model) for group in scenario.population.values()):
            return None
        partners = partners_of(scenario)
        if sum(len(each.chances) for each in partners) * len(rows) > BUDGET:
            return None
        prior = scenario.trust[model].settings()["prior"]
        decays.append(float(least_error(population_error(partners, prior)).decay))
    return decays
