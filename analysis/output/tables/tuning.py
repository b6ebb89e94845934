"""The values that tuning found, as people read them."""

import pandas as pd

from trustsim.analysis.output.views.view import View


def tuned_values(view: View) -> pd.DataFrame:
    """A row for each point, and a column for each tuned key. Each value is shown as it ran."""
    table, swept = view.results.tuning, list(view.results.swept)
    point = table.groupby(swept, sort=False).ngroup() if swept else 0
    table = table.assign(point=point, value=table["value"].map("{:.10g}".format))
    values = table.pivot(index="point", columns="key", values="value")[table["key"].unique()]
    values = values.fillna("").rename(columns=lambda key: key.removeprefix("trust."))
    points = table.drop_duplicates("point").set_index("point")
    return pd.concat([*(view.points.column(points, key) for key in swept), values], axis=1)
