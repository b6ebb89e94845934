"""A table's columns as text, with one precision in each."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from trustsim.agents.errors import InputError
from trustsim.analysis.output.tables.cells import ShownMean, cell

MOST_DECIMALS, MOST_DIGITS = 8, 15
"""A number that needs more decimals has an exponent. A float has no more digits."""


def column_text(values: Sequence[Any], digits: int | None = None) -> list[str]:
    """Every number to ``digits`` decimals, or else to as many as any of them warrants.

    >>> column_text([ShownMean(0.25, 0.15, 0.35), ShownMean(0.0312, 0.0262, 0.0362)])
    ['0.2500 ± 0.1000', '0.0312 ± 0.0050']
    >>> column_text([12.3456, 0.5, None]), column_text([0.5, 2e-12]), column_text([0.256], 2)
    (['12.35', '0.50', ''], ['0.5000', '2.0e-12'], ['0.26'])
    """
    if digits is not None and (
        isinstance(digits, bool)
        or not isinstance(digits, Integral)
        or not 0 <= digits <= MOST_DIGITS
    ):
        raise InputError(f"digits must be a whole number from 0 to {MOST_DIGITS}, not {digits!r}")
    if not any(map(_is_measured, values)):
        return list(map(cell, values))
    if digits is not None:
        return [_text(value, f"z,.{digits}f") for value in values]
    needs = [_need(value) for value in values]
    plain = (v for v in values if _is_measured(v) and not getattr(v, "has_interval", False))
    largest = max((abs(float(value)) for value in plain), default=0)
    wanted = [0, *needs, _decimals_for(largest, 4) if largest else 0]
    form = f"z,.{max(need for need in wanted if need <= MOST_DECIMALS)}f"
    forms = (form if need <= MOST_DECIMALS else ".1e" for need in needs)
    return list(map(_text, values, forms))


def _is_measured(value: object) -> bool:
    """Counts and ranks are not: they keep to whole numbers, if their column has nothing else."""
    return isinstance(value, (float, ShownMean)) and math.isfinite(value)


def _need(value: Any) -> int:
    """The decimals that show two digits of a mean's margin, or else of the number itself."""
    if isinstance(value, ShownMean) and value.has_interval:
        return _decimals_for(value.nearer_margin, 2)
    return _decimals_for(abs(float(value)), 2) if _is_measured(value) and float(value) else 0


def _decimals_for(size: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(float(f"{size:.{digits}g}")))


def _text(value: object, form: str) -> str:
    if isinstance(value, ShownMean):
        return format(value, form)
    is_number = isinstance(value, Real) and not isinstance(value, bool) and cell(value)
    return format(value, form) if is_number else cell(value)
