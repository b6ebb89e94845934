"""A table's columns as text, with one precision in each."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from statistics import median_high
from typing import Any, NamedTuple

import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.analysis.output.tables.cells import TIED, ShownMean, bold, cell, numeric

MOST_DECIMALS, MOST_DIGITS = 8, 15
"""A number that needs more decimals has an exponent. A float has no more digits."""


class TextCell(NamedTuple):
    text: str
    bold: bool
    mark: str
    """It hangs after the text, so that digits stay in line."""


class TextColumn(NamedTuple):
    name: str
    cells: list[TextCell]
    numeric: bool

    def width(self, longest_word: int | None = None) -> int:
        """In characters, with its padding. With a ``longest_word``, names are wrapped to that."""
        texts = [cell.text for cell in self.cells]
        if longest_word is None:
            return 2 + max(map(len, [self.name, *texts]))
        numbers, names = (texts, [self.name]) if self.numeric else ([], [self.name, *texts])
        words = (word[:longest_word] for name in names for word in name.split())
        return 2 + max(map(len, [*numbers, *words]), default=0)


def text_columns(table: pd.DataFrame, digits: int | None = None) -> list[TextColumn]:
    """Every number to ``digits`` decimals, or else to as many as its column warrants.

    Theory has the decimals of the means before it, so that the two can be compared by eye.

    >>> means = [ShownMean(0.25, 0.15, 0.35), ShownMean(0.0312, 0.0262, 0.0362)]
    >>> table = pd.DataFrame({"mean": means, "theory": [0.256789, 2e-6], "x": [12.3456, 0.5]})
    >>> [[each.text for each in column.cells] for column in text_columns(table)]
    [['0.250 ± 0.100', '0.031 ± 0.005'], ['0.257', '2.0e-06'], ['12.35', '0.50']]
    """
    if digits is not None and not (
        isinstance(digits, Integral) and not isinstance(digits, bool) and 0 <= digits <= MOST_DIGITS
    ):
        raise InputError(f"digits must be a whole number from 0 to {MOST_DIGITS}, not {digits!r}")
    columns, of_means = [], None
    for name, column in table.items():
        values = column.tolist()
        decimals = _decimals(values)
        if any(map(_margin, values)):
            of_means = decimals
        else:
            decimals, of_means = of_means if name == "theory" and of_means else decimals, None
        cells = [_cell(value, decimals, digits) for value in values]
        columns.append(TextColumn(str(name), cells, numeric(values)))
    return columns


def pieces(
    columns: list[TextColumn], line: int, longest_word: int | None = None
) -> list[list[TextColumn]]:
    """The columns in sets that fit a line of characters. Each repeats those that name the rows."""
    # The names end where the numbers begin, though a rank may come first.
    named = next((i for i, column in enumerate(columns[:4]) if i and column.numeric), 4)
    sets = [columns[: named + 1]]
    for column in columns[named + 1 :]:
        full = sum(each.width(longest_word) for each in [*sets[-1], column]) > line
        if full and column.name != "theory":  # That stays beside its means.
            sets.append(columns[:named])
        sets[-1].append(column)
    return sets


def _decimals(values: Sequence[Any]) -> int | None:
    """Those that show two digits of a typical margin, and one of the smallest.

    Numbers with no margin get four digits of the largest, and two of the smallest. Counts and ranks
    get none, if their column has nothing else.
    """
    measured = [v for v in values if isinstance(v, (float, ShownMean)) and math.isfinite(v)]
    if not measured:
        return None
    if margins := list(filter(None, map(_margin, measured))):
        needs = [_decimals_for(median_high(margins), 2), *(_decimals_for(m, 1) for m in margins)]
    else:
        sizes = [abs(float(value)) for value in measured if float(value)]
        needs = [_decimals_for(max(sizes, default=1e3), 4), *(_decimals_for(s, 2) for s in sizes)]
    return max([0, *(need for need in needs if need <= MOST_DECIMALS)])


def _margin(value: object) -> float:
    """It is 0 for anything that has no interval."""
    return value.nearer_margin if isinstance(value, ShownMean) and value.has_interval else 0


def _decimals_for(size: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(float(f"{size:.{digits}g}")))


def _cell(value: Any, decimals: int | None, digits: int | None) -> TextCell:
    is_number = isinstance(value, (Real, ShownMean)) and not isinstance(value, bool)
    if decimals is None or not is_number or not math.isfinite(value):
        return TextCell(cell(value), bold(value), "")
    size = _margin(value) or abs(float(value))
    # Unless the user chose the digits, nothing is rounded away to 0.
    lost = digits is None and size and not round(size, decimals)
    text = format(value, ".1e" if lost else f"z,.{decimals if digits is None else digits}f")
    return TextCell(text.removesuffix(TIED), bold(value), TIED if text.endswith(TIED) else "")
