"""Whose meetings a view's rows are from, where raters differ in the models that they hold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trustsim.analysis.studies.tables.raters import COMMON, NO_MODEL, POOLED, UNLIKE


def of_each_group(rows: pd.DataFrame, swept: Sequence[str], models: Sequence[str]) -> pd.DataFrame:
    """Each group of raters with the model that guides it, or else the first that it holds."""
    rows = rows[~rows["rater_group"].isin(POOLED)]
    order = rows["model"].map([*models, NO_MODEL].index).astype(int)
    order = order.mask(rows["model"] == rows["guide"], -1)
    cells = [rows[key] for key in (*swept, "rater_group", "metric")]
    return rows[order == order.groupby(cells, dropna=False).transform("min")]


def uneven_points(predictions: pd.DataFrame, swept: Sequence[str]) -> pd.DataFrame:
    """The points at which these rows' models differ in their raters.

    The column `common` says whether some raters hold them all.
    """
    point = [*swept, "of_world"]
    by_raters = predictions.assign(of_world=False).groupby([*point, "rater_group"])
    held = by_raters["model"].nunique().reset_index()
    points = held.assign(common=held["rater_group"] == COMMON).groupby(point)
    return points["common"].any()[points["model"].nunique() > 1].reset_index()


def of_the_same_raters(
    rows: pd.DataFrame, uneven: pd.DataFrame, of_world: Sequence[str]
) -> pd.DataFrame:
    """All raters; or for predictions at the `uneven_points`, those who hold every model."""
    if uneven.empty:
        return rows[rows["rater_group"] == "all"]
    places = rows.assign(of_world=rows["metric"].isin(of_world))
    # This is missing wherever the raters are even.
    common = places.merge(uneven, "left")["common"].set_axis(rows.index)
    wanted = np.where(common.eq(True), COMMON, "all")
    return rows.assign(alike=common.ne(False))[rows["rater_group"] == wanted]


def raters_note(rows: pd.DataFrame) -> str:
    """Whose meetings a view's rows are from, if not simply those of all raters."""
    if not rows["alike"].all():
        return UNLIKE
    if (rows["rater_group"] == COMMON).any():
        return "Models are compared on the raters who hold all of them."
    return ""
