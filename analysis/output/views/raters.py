"""Whose meetings a view shows."""

import pandas as pd

from trustsim.analysis.studies.tables.raters import (
    COMMON,
    UNLIKE,
)


def raters_note(rows: pd.DataFrame) -> str:
    """Whose meetings a view's rows are from, if not simply those of all raters."""
    if not rows["alike"].all():
        return UNLIKE
    if (rows["rater_group"] == COMMON).any():
        return "Models are compared on the raters who hold all of them."
    return ""
