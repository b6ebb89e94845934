"""The meaning of a table's marks."""

from collections.abc import Iterable

import pandas as pd

from trustsim.analysis.output.tables.cells import TIED, ShownMean

MARGIN = "± gives half the width of a 95% interval."


def key_to_marks(tables: Iterable[pd.DataFrame]) -> str:
    """The meaning of those intervals, ranks and marks that these tables have."""
    tables = list(tables)
    columns = {name for table in tables for name in table}
    means = [v for table in tables for v in table.to_numpy().flat if isinstance(v, ShownMean)]
    texts = [mean.figures() for mean in means]
    tested = any(mean.best or mean.tied for mean in means) or columns & {"tied", "then"}
    meanings = {
        MARGIN: any("±" in text for text in texts),
        "Brackets hold a 95% interval.": any("[" in text for text in texts),
        "Rank 1 is the best mean, and only equal means share a rank.": "rank" in columns,
        "Bold marks the best mean.": any(mean.best for mean in means),
        f"{TIED} marks a mean that is not significantly different from the best.": any(
            mean.tied for mean in means
        ),
        "“Cannot be told from” names all from whom a row does not differ significantly.": (
            "cannot be told from" in columns
        ),
        "“Tied” are not significantly different from the best.": "tied" in columns,
        "“Then” lists the rest, from the best down.": "then" in columns,
        "Any test is paired, at the 5% level, with Holm's correction within each ranking.": tested,
        "“At its best” is the swept setting with the best mean.": "at its best" in columns,
        "Count is the number of meetings, or the weight, behind a mean.": "count" in columns,
        "Theory is the exact expectation.": "theory" in columns,
    }
    return " ".join(meaning for meaning, needed in meanings.items() if needed)
