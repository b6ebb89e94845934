"""A log's times, as trust models that read their context are told them."""

import math
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustsim.agents.errors import InputError

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
UNIX_SECONDS = (3e8, 4.2e9)
"""From 1979 to 2103."""


class Clock(NamedTuple):
    """Dates and Unix times become seconds since 1970. Other numbers stay as they are."""

    per_second: int = 1
    dated: bool = False

    @classmethod
    def starting_at(cls, first: float) -> "Clock":
        """Only the first time decides whether numbers are Unix times, so no later row can."""
        low, high = UNIX_SECONDS
        fitting = [each for each in PER_SECOND.values() if low < first / each < high]
        return cls(fitting[0], True) if fitting else cls()

    def read(self, time: Any) -> Any:
        """Of one time or an array. Equal dates give equal floats, in whatever unit they come."""
        whole, part = divmod(time, self.per_second)
        return whole + part / self.per_second


NANOSECONDS = Clock(PER_SECOND["ns"], True)


def exact_time(time: Any) -> tuple[Any, bool]:
    """A number as it is, or a date as nanoseconds since 1970, and whether it is a date."""
    number = time.item() if isinstance(time, np.number) else time
    if isinstance(number, (int, float)) and math.isfinite(number):
        return number, False
    if isinstance(time, (date, np.datetime64)) and not pd.isna(time):
        return pd.Timestamp(time).value, True
    raise InputError(f"a time is a number or a datetime, not {time!r:.60}")
