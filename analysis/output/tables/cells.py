"""Values as the cells of a table that people read."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

TIED = "†"


@dataclass(frozen=True)
class ShownMean:
    """A mean and its interval, shown to the digits that the interval warrants.

    >>> print(ShownMean(0.0997412, 0.0993032, 0.1001792))
    0.09974 ± 0.00044
    >>> print(ShownMean(0.0003125, 0.0000214, 0.00138, tied=True))
    0.00031 [2.1e-05, 0.0014]†
    """

    mean: float
    low: float = math.nan
    high: float = math.nan
    best: bool = False
    """Whether it is set in bold."""
    tied: bool = False
    """Whether it is marked as not significantly different from the best."""
    unseen: bool = False
    """Whether no replicate saw any loss, which is no proof that there is none."""

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2

    @property
    def has_interval(self) -> bool:
        return 1e-12 * abs(self.mean) < self.margin < math.inf

    @property
    def nearer_margin(self) -> float:
        return max(min(self.mean - self.low, self.high - self.mean), 0) or self.margin

    def __str__(self) -> str:
        return format(self)

    def __format__(self, form: str) -> str:
        if math.isnan(self.mean):
            return "nothing scored"
        return self.figures(form) + " (too rare to estimate)" * self.unseen + TIED * self.tied

    def __float__(self) -> float:
        return float(self.mean)

    def figures(self, form: str = "") -> str:
        """The numbers without their marks, each in this format if one is given."""
        if not self.has_interval:
            return format(self.mean, form) if form else cell(self.mean)
        even = math.isclose(self.high - self.mean, self.margin, rel_tol=1e-3)
        if form and even:
            return f"{self.mean:{form}} ± {self.margin:{form}}"
        if form:
            return f"{self.mean:{form}} [{self.low:{form}}, {self.high:{form}}]"
        digits = max(0, 1 - math.floor(math.log10(self.margin)))
        if not even:
            # Enough digits to tell the mean from the nearer bound.
            digits = 2 + math.floor(math.log10(max(abs(self.mean) / self.nearer_margin / 2, 1)))
            mean, low, high = (float(f"{x:.{digits}g}") for x in (self.mean, self.low, self.high))
            return f"{mean:g} [{low:g}, {high:g}]"
        if digits > 8:
            return f"{self.mean:.4g} ± {self.margin:.2g}"
        return f"{self.mean:,.{digits}f} ± {self.margin:,.{digits}f}"


def cell(value: object) -> str:
    """Numbers to four significant digits, and nothing for what is missing.

    >>> [cell(value) for value in (0.0123456, 0.5, 12345.6, 20000, float("nan"), "text")]
    ['0.01235', '0.5000', '12,346', '20,000', '', 'text']
    """
    if value is None or isinstance(value, bool) or not isinstance(value, Real):
        return "" if value is None else str(value)
    number = float(value)
    if isinstance(value, Integral) or number == 0 or 999.95 <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return "" if math.isnan(number) else f"{number:#.4g}"


def numeric(column: list[object]) -> bool:
    """Whether a column holds numbers, and so lines up on the right."""
    return any(isinstance(value, (Real, ShownMean)) and cell(value) for value in column)


def bold(value: object) -> bool:
    return isinstance(value, ShownMean) and value.best
