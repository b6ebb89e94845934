"""Who wins among some rivals, by how much, and whether that is significant. Replays say it too."""

import pandas as pd

from trustsim.analysis.output.labels import listed
from trustsim.analysis.studies.tables.statistics import ROUNDING

UNTESTED = "There is too little data to test any difference."


def verdict(rows: pd.DataFrame, superlative: str, untested: str = UNTESTED) -> str:
    """From each rival's `name`, `mean`, `estimate`, `tested` and `tied_with_best`, the best first.

    ``superlative`` is such as "lowest regret", and ``untested`` says why there was no test.
    """
    best, level = rows.iloc[0], is_level(rows["mean"], rows["mean"].iloc[0])
    names, others = listed(rows["name"][level]), rows[~level]
    text = f"The {superlative} is that of {names}: {best['estimate'].figures()}."
    if others.empty:
        return text
    second = others.iloc[0]
    lead, side = (
        abs(best["mean"] - second["mean"]),
        "below" if best["mean"] < second["mean"] else "above",
    )
    share = f" ({_percent(lead / second['mean'])})" if min(best["mean"], second["mean"]) > 0 else ""
    text += f" That is {amount(lead)}{share} {side} the next, {second['name']}."
    return f"{text} {_significance(others) if best['tested'] else untested}"


def is_level(means: pd.Series, best: pd.Series | float) -> pd.Series:
    """Whether each mean equals the best, but for rounding."""
    return (means - best).abs() <= ROUNDING * means.abs()


def amount(value: float) -> str:
    """To two digits."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:.8f}".rstrip("0") if 1e-7 <= rounded < 1e-3 else f"{rounded:,g}"


def _significance(others: pd.DataFrame) -> str:
    tied = others["tied_with_best"].eq(True)
    if len(others) == 1:
        return f"The difference is {'not significant' if tied.any() else 'significant'}."
    if not tied.any():
        return f"The lead over each of the other {len(others):,} is significant."
    if tied.all():
        return f"No lead over any of the other {len(others):,} is significant."
    rest = listed(others["name"][~tied]) if (~tied).sum() < 4 else f"the other {(~tied).sum():,}"
    return (
        f"The lead is not significant over {listed(others['name'][tied])}, but it is over {rest}."
    )


def _percent(share: float) -> str:
    # Rounding must not turn a small loss into none.
    return "over 99%" if 0.99 < share < 1 else f"{amount(100 * share)}%"
