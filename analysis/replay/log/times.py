"""Turning a log's times into numbers that sort as they do."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from trustsim.agents.errors import InputError
from trustsim.sim.readers.columns import NUMBER, Column, cast

CLOCK = r"(?i)^\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AP]M|Z|[-+]\d\d(:?\d\d)?)?$"
"""A time of day, with no date."""
MIDNIGHT = r"[T ]00:00(:00)?(\.0+)?$"
_ZONE = r":\d\d(\.\d+)? ?(Z|[-+]\d\d(:?\d\d)?)$"
_FIX = "Give its form with --time-format, such as '%d/%m/%Y %H:%M'"
_CLOCK_FIRST = r"(?i)^(\d\d?:\d\d[\d:.]*(?: ?[AP]M)?)[ ,]+(?:on )?(.*\d{4}.*)$"
_DOTTED = r"^\d\d?\.(0[1-9]|1[0-2]|(19|20)\d\d)$"
"""A day and its month, as in 31.01, or a month and its year, as in 12.2023."""
_AS_NUMBERS = "number"
"""In place of a form: the times are plain numbers, however like dates they look."""
# Forms that `strptime` accepts, and then reads otherwise than their writer meant.
_SLIPS = {
    r"^(?!ISO8601$)[^%]*$": "it has no field such as %Y, %m or %d",
    r"^(?!.*%I).*%p": "%p only counts beside %I, the hour from 1 to 12, and not beside %H",
    r"^(?!.*%p).*%I": "%I is the hour from 1 to 12, and needs %p. %H is the hour from 0 to 23",
    r"^(?!.*%[HI][^%]*%M).*%M": "%M is the minute, which follows the hour. %m is the month",
    r"%[HI]:%m": "%m is the month. %M is the minute",
    r"^(?!.*%M).*%S": "%S is the second, which needs the minute, %M",
    r"^(?!.*%[mbB])(?=.*%[Yy]).*%d": "it has a year and a day but no month, %m",
    r"^(?!.*%[aAwu]).*%[UW]": "a week only counts beside its day, such as %a",
}


def read_times(column: Column, time_format: str | None) -> tuple[NDArray[Any], str | None]:
    """Numbers as they are, or else dates as integers with their unit. Zoned dates are in UTC."""
    if time_format == _AS_NUMBERS:
        return column.numbers().copy(), None
    if time_format and (slip := _slip(time_format)):
        raise InputError(f"--time-format {time_format!r} cannot mean what it says: {slip}")
    cells = column.cells
    if pa.types.is_duration(cells.type):
        return np.array(cells.cast(pa.int64())), None
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("s"))
    if not pa.types.is_timestamp(cells.type):
        if not time_format and re.match(NUMBER, str(cells[0].as_py())):
            return _numbers(column), None
        # Nanoseconds would end in the year 2262, and some versions of Arrow do not say so.
        iso = pa.timestamp("us"), pa.timestamp("us", "UTC")
        cells = None if time_format else cast(cells.cast(pa.string()), *iso)
    if cells is not None:
        return np.array(cells.cast(pa.int64())), cells.type.unit
    codes, values = column.distinct()
    dates = _spelled(values, time_format)
    return dates.view(np.int64)[codes], np.datetime_data(dates.dtype)[0]


def with_clock(date: Column, clock: Column) -> Column:
    """One column of text, from dates and their times of day, which may be whole hours."""
    days = pc.replace_substring_regex(date.cells.cast(pa.string()), MIDNIGHT, "")
    times = pc.replace_substring_regex(clock.cells.cast(pa.string()), r"^(\d\d?)$", r"\1:00")
    clock.refuse(pc.invert(pc.match_substring_regex(times, CLOCK)), "is not a time of day")
    if pc.all(pc.match_substring_regex(times, r"^\d\d?:\d\d ?-\d\d?:\d\d$")).as_py():
        raise clock.fault(0, "may be a span, or a time and its zone. Put the time in one column")
    date.refuse(pc.match_substring(days, ":"), f"has a time of day of its own, beside {clock.name}")
    cells = pc.binary_join_element_wise(days, times, " ")
    return Column(f"{date.name}+{clock.name}", cells, date.place)


def _slip(form: str) -> str | None:
    return next((why for slip, why in _SLIPS.items() if re.search(slip, form)), None)


def _numbers(column: Column) -> NDArray[Any]:
    """Numbers, unless all could be dates that end in their month or year, and sort otherwise."""
    times, top = column.numbers().copy(), column.cells[:1000].cast(pa.string())
    if pc.all(pc.match_substring_regex(top, _DOTTED)).as_py() and np.ptp(times % 1) > 1e-6:
        raise column.fault(
            0, f"may be a date. Give --time-format '%d.%m', '%m.%Y' or {_AS_NUMBERS}"
        )
    if times.min() < 1_01_00 or times.max() > 31_12_9999 or (times[:1000] % 1).any():
        return times
    for years, year_field in ((100, "%y"), (10_000, "%Y")):
        if times.max() > 31_12_99 and years == 100:
            continue
        front, year = np.divmod(np.unique(times), years)
        one, other = np.divmod(front, 100)
        for day, month in ((one, other), (other, one)):
            valid = (day >= 1) & (day <= 31) & (month >= 1) & (month <= 12)
            if years > 100:
                valid &= (year >= 1970) & (year < 2100)
            if valid.all() and (np.diff((year * 100 + month) * 100 + day) < 0).any():
                raise column.fault(
                    0,
                    f"may be a date that ends in its year. Give --time-format '%d%m{year_field}', "
                    f"'%m%d{year_field}' or {_AS_NUMBERS}",
                )
    return times


def _spelled(values: Column, time_format: str | None) -> NDArray[np.datetime64]:
    """Dates in the one form that fits them all."""
    zoned = pc.match_substring_regex(values.cells, _ZONE).to_numpy()
    values.refuse(zoned != zoned[0], "differs from the first row: give all a time zone, or none")
    cells = values.cells
    if not time_format:  # pandas takes the hour for the month if it comes first.
        cells = pc.replace_substring_regex(cells, _CLOCK_FIRST, r"\2 \1")
    elif re.fullmatch(r"(%[dmyYHMS])+", time_format):  # A number has lost its leading zero.
        cells = pc.utf8_lpad(cells, len(time_format) + 2 * time_format.count("%Y"), "0")
    elif day := re.match(r"(%[dmyY])+(?= )", time_format):  # The same, before a joined clock.
        digits = len(day[0]) + 2 * day[0].count("%Y")
        cells = pc.replace_substring_regex(cells, rf"^(\d{{{digits - 1}}} )", r"0\1")
    text = cells.to_pandas()
    forms = [time_format] if time_format else _forms(text[0])
    # Parsing is slow, so a form goes no further once its first rows fail and another's do not.
    forms = [form for form in forms if not np.isnat(_parsed(text[:1000], form)).any()] or forms
    readings = [_parsed(text, form) for form in forms]
    if not readings:
        raise values.fault(0, f"is not a number or a date in a known form. {_FIX}")
    whole = [dates for dates in readings if not np.isnat(dates).any()]
    if not whole:
        closest = max(readings, key=lambda dates: np.isnat(dates).argmax())
        problem = f"does not fit {time_format!r}" if time_format else "is not a date like the rest"
        raise values.fault(int(np.isnat(closest).argmax()), f"{problem}. Mend it")
    if time_format and not re.search("%[YyGcx]|ISO", time_format):
        leaps = np.abs(np.diff(whole[0], prepend=whole[0][:1])) > np.timedelta64(300, "D")
        values.refuse(
            leaps, "may be in another year than the row before. Give the dates their years"
        )
    for other in whole[1:]:
        values.refuse(other != whole[0], f"may have the day or the month first. {_FIX}")
    return whole[0]


def _forms(date: str) -> list[str]:
    """Every likely way to read a date."""
    if re.match(r"\d{4}-\d\d?-\d\d?([T ][\d:.]+ ?(Z|[-+][\d:]+)?)?$", date):
        return ["ISO8601"]
    # pandas cannot find the form of a 12-hour time unless it is in the morning.
    morning = re.sub(r"\d\d?(:\d\d(:\d\d)? ?)[AP]M", r"10\1AM", date, flags=re.IGNORECASE)
    with warnings.catch_warnings(action="ignore"):
        try:
            form = guess_datetime_format(morning) or ""
        except (ValueError, ArithmeticError):
            return []
    if "%Y" not in form or _slip(form):
        return []
    forms = {form, form.replace("%B", "%b"), form.replace("%b", "%B")}
    if "%d" in form and "%m" in form and not form.startswith("%Y"):
        forms.add(re.sub("%[dm]", lambda field: "%d" if field[0] == "%m" else "%m", form))
    return sorted(forms)


def _parsed(text: pd.Series, form: str) -> NDArray[np.datetime64]:
    try:
        dates = pd.to_datetime(text, format=form, errors="coerce", utc=True, cache=False)
    except (ValueError, re.error) as error:
        raise InputError(f"cannot read times in the form {form!r}: {error}") from None
    if (day := re.split(r",? %[HI]", form)[0]) != form and dates.hasnans:  # Midnight left off.
        dates = dates.fillna(pd.to_datetime(text, format=day, errors="coerce", utc=True))
    # pandas reads these words as the present moment, whatever the form.
    return dates.mask(text.isin(["now", "today"])).dt.tz_localize(None).to_numpy()
