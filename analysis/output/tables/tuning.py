"""The values that tuning found, as people read them."""

import pandas as pd

from trustsim.analysis.output.views.view import View


def tuned_values(view: View) -> pd.DataFrame:
    """A row for each point and tuned key. Each value is shown as it ran."""
    table = view.results.tuning
    points = [view.points.column(table, key) for key in view.results.swept]
    values = table["value"].map("{:.10g}".format)
    return pd.concat([*points, table[["model", "key"]], values], axis=1)
