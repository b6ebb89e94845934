"""The best decay factor at each value of another swept key, to draw over a heat map."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.analysis.output.figures.facets import Panel
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.running.sweep import points
from trustsim.analysis.theory.decay.answers import population_error
from trustsim.analysis.theory.decay.best import least_error
from trustsim.analysis.theory.populations import partners_of

BUDGET = 1500
"""The kinds of rater–partner pair that one figure's line may solve for, in about a second."""
_LOOK: dict = {"color": "#0b8fd6", "mfc": "white", "mec": "black", "mew": 0.7, "ms": 4.5}


class BestDecays(NamedTuple):
    decays: list[float]
    meaning: str


def draw_best_decay(
    view: View, panel: Panel, across: str, up: str, columns: Sequence, index: Sequence
) -> None:
    """Over a heat map of one model's squared error, if either axis is that model's decay."""
    model = panel.values.get("who")
    for key, other, decays, values in (up, across, index, columns), (across, up, columns, index):
        if key != f"trust.{model}.decay" or panel.metric != "squared_error" or len(decays) < 2:
            continue
        if best := _best_decays(view, panel.rows, key, other, values):
            line = _through_cells(best.decays, decays)
            panel.ax.plot(*(line if key == up else line[::-1]), "o:", label=best.meaning, **_LOOK)


def _through_cells(best: list[float], swept: Sequence[float]) -> np.ndarray:
    """The line's two coordinates, where each cell is 1 wide and has its decay at its centre."""
    # A best decay beyond the cells is left out, rather than drawn at their edge.
    decays = [1.5 * swept[0] - 0.5 * swept[1], *swept, 1.5 * swept[-1] - 0.5 * swept[-2]]
    places = [0, *np.arange(len(swept)) + 0.5, len(swept)]
    line = np.arange(len(best)) + 0.5, np.interp(best, decays, places, np.nan, np.nan)
    # Where plain beta takes over, the best decay jumps: it takes no value in between.
    jumps = np.flatnonzero(np.diff(np.equal(best, 1))) + 1
    return np.insert(line, jumps, np.nan, axis=1)


def _best_decays(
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
