"""Which of a log's columns are the rater, the ratee, the rating and the time."""

import re
from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from trustsim.agents.errors import InputError
from trustsim.analysis.replay.log.times import CLOCK, MIDNIGHT
from trustsim.sim.readers.columns import is_value
from trustsim.sim.readers.tables import DataTable
from trustsim.sim.readers.vocabulary import NONE, Key, Vocabulary, id_names, plain, plain_field

_VERDICTS = ["success", "ok", "passed", "failed", "failure"]
# For each role, the names that surely mean it, and then those that do if no earlier one is there.
_USUAL = {
    "rater": (
        id_names("rater truster trustor reviewer"),
        id_names("source src from user buyer customer client voter"),
    ),
    "ratee": (
        id_names("ratee trustee partner"),
        id_names("target dst to seller vendor provider supplier service server host item product"),
    ),
    "rating": (
        ["rating", "outcome"],
        ["conclusion"],  # Beside it, GitHub's `status` only says whether a build has ended.
        ["score", "stars", "grade", "vote", "feedback", "result", "status", *_VERDICTS],
    ),
    "time": (
        ["time", "timestamp", "datetime", "date"],
        ["ts", "unixtime", "epoch", "tick", "when", "day"],
        ["createdat"],
    ),
}
_LIKELY = {
    "rating": r"[\W_](rating|outcome|result|success|ok|passed|failed|failure)$",
    "time": r"[\W_](at|date|datetime|timestamp)$|^(date|time|timestamp)[\W_]+(utc|gmt|local)\W*$",
}
_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d|\d\d?([-/])\d\d?\2\d\d|\d\d?\.\d\d?\.\d{4}"
    r"|(\d\d?[ -][A-Za-z]{3,9}|[A-Za-z]{3,9} \d\d?)[ ,-]+\d{4}"
)
# What could be a time: a date or a clock anywhere, a month, 20240131, or Unix time since 2001.
_TIME_CELL = re.compile(
    rf".*(?:{_DATE.pattern}|\d:\d\d)|\d\d?\.\d\d?\.\d\d$|(19|20)\d\d(-[01]\d|[01]\d[0-3]\d)$"
    r"|1\d{9}(\d{3}){0,3}(\.\d*)?$"
)
_TIME_NAME = re.compile(r"t|step|round|period|week|month|year|(time)?steps?|.*(?<!candi)date")
_SUBJECTS = id_names("site url endpoint shop store node agent peer machine device sensor repo")
_MEASURE_NAME = re.compile(
    r".*(ms|time|latency|duration|seconds|count|size|bytes|code|price|amount|quantity|weight)s?"
)
_LENGTH_NAME = re.compile("duration|elapsed|length|took")
_ZONE_NAME = re.compile("^tz|zone$|offset$")
_COUNTS = ("count", "counts", "n", "freq", "frequency")
_FEW_COLUMNS = 3


def vocabulary(given: Iterable[Key]) -> Vocabulary:
    """The names by which a log's header is known, less those that could be a first row's rating."""
    usual = {name for tiers in _USUAL.values() for names in tiers for name in names}
    sure = [name for tiers in _USUAL.values() for name in tiers[0]]
    sure += ["conclusion", "result", "status"]
    return Vocabulary([*given, *sure], usual.difference(_VERDICTS))


def find_columns(table: DataTable, given: Mapping[str, Key]) -> dict[str, int]:
    """The index of each role's column, from what the user gave and from the header.

    A time in two columns, which is given as "DATE+CLOCK", has the further role "clock".
    """
    date, plus, clock = str(given["time"]).partition("+")
    titles = [table.title(column).casefold() for column in table.occupied]
    if plus and str(given["time"]).casefold() not in titles:
        given = {**given, "time": date, "clock": clock}
    found = {
        role: table.position(role, key) for role, key in given.items() if key not in (None, NONE)
    }
    if len(set(found.values())) < len(found):
        raise InputError(f"one column is given for two of {', '.join(found)}")
    for role in (role for role, key in given.items() if key is None):
        candidates = _candidates(table, role, _free(table, found))
        if role == "time" and len(candidates) == 2:
            for day, hour in candidates, candidates[::-1]:
                if _is_day(table, day) and _is_clock(table, hour):
                    candidates, found["clock"] = [day], hour
        if len(candidates) > 1:
            raise InputError(
                f"{' and '.join(map(table.title, candidates))} could each be the {role}. "
                f"Choose with --{role}" + ("" if role == "rating" else f", or give --{role} {NONE}")
            )
        found |= zip([role], candidates, strict=False)
    if "rating" not in found and len(free := _free(table, found)) == 1 and len(table.occupied) <= 2:
        found["rating"] = free[0]
    if "rating" not in found:
        raise InputError(f"give the column of ratings with --rating. {table.listing()}")
    return found


def ask_about_other_columns(
    table: DataTable, found: Mapping[str, int], given: Mapping[str, Key], without_ratee: str
) -> None:
    """Stop if a column that is left over could be the ratee or the time, or change their sense."""
    unsettled = [role for role in ("ratee", "time") if role not in found and given[role] is None]
    free = _free(table, found)
    if (
        "rater" in found
        and "ratee" in unsettled
        and given["rater"] is None
        and without_ratee == NONE
    ):
        raise InputError(
            f"{table.title(found['rater'])} seems to be the rater, but no column is named as the "
            f"ratee. Give --ratee a column, or {NONE!r}. {table.listing()}"
        )
    if table.names is None and unsettled and free:
        options = " and ".join(f"--{role}" for role in unsettled)
        raise InputError(
            f"cannot tell whether another column is the {' or the '.join(unsettled)}. "
            f"Give {options} a column, or {NONE!r}. {table.listing()}"
        )
    spare = {plain(table.title(i)): table.title(i) for i in free}
    if given["rating"] is None and (counts := [spare[name] for name in _COUNTS if name in spare]):
        raise InputError(
            f"{counts[0]} may say how many ratings a row stands for, but each row is read as one. "
            f"Give each rating a row, or if it has one, give --rating {found['rating'] + 1}"
        )
    if given["time"] is None and "clock" in found:
        _ask_about_clock(table, found["time"], found["clock"], free)
    elif given["time"] is None and "time" in found:
        _ask_about_parts(table, found["time"], free)
    for role in reversed(unsettled):
        if role == "time":
            suspects, without = [i for i in free if _could_be_time(table, i)], NONE
        else:
            suspects = [i for i in free if _could_be_ratee(table, i, len(free) <= _FEW_COLUMNS)]
            without = without_ratee
        if suspects:
            raise InputError(
                f"{' or '.join(map(table.title, suspects[:8]))} could be the {role}. Give "
                f"--{role} that column, or else --{role} {without}. {table.listing()}"
            )


def _free(table: DataTable, found: Mapping[str, int]) -> list[int]:
    return [i for i in table.occupied if i not in found.values()]


def _candidates(table: DataTable, role: str, free: list[int]) -> list[int]:
    titles = {i: table.title(i) for i in free if table.names and table.names[i]}
    tiers = [[i for i in titles if plain(titles[i]) in names] for names in _USUAL[role]]
    if role in _LIKELY:
        tiers.append([i for i in titles if re.search(_LIKELY[role], titles[i], re.IGNORECASE)])
    named = next(filter(None, tiers), [])
    if role != "time" or any(_is_date(table, i) for i in named):
        return named
    # A typed date rivals a number under a name such as `day`, and a date index rivals any number.
    unnamed = [i for i in free if i not in titles and _is_date(table, i)]
    return named + unnamed + [i for i in titles if i in table.dates and not tiers[0]]


def _is_date(table: DataTable, column: int) -> bool:
    return column in table.dates or bool(_DATE.match(table.sample(column)[0]))


def _is_day(table: DataTable, column: int) -> bool:
    """Whether a column holds dates with no time of day. A typed date shows midnight."""
    timed = (re.search(r":\d\d", re.sub(MIDNIGHT, "", cell)) for cell in table.sample(column))
    return _is_date(table, column) and not any(timed)


def _is_clock(table: DataTable, column: int) -> bool:
    cells = list(filter(None, table.sample(column)))
    return 2 * sum(bool(re.match(CLOCK, cell)) for cell in cells) > len(cells)


def _ask_about_parts(table: DataTable, time: int, free: list[int]) -> None:
    """Stop if other columns would complete this time."""
    names, parts, fix = {i: plain(table.title(i)) for i in free}, [], "Join them in one column"
    if _is_day(table, time):
        clocks = (i for i in free if _is_clock(table, i) and not _LENGTH_NAME.search(names[i]))
        parts = [*clocks, *(i for i in free if names[i] == "hour")]
        if parts and "minute" not in names.values() and not _clock_qualifiers(table, free):
            fix = f"Give --time {time + 1}+{parts[0] + 1} to join them"
    elif plain(table.title(time)) == "day" and not _is_date(table, time):
        parts = [i for i in free if names[i] in ("year", "month", "week", "hour")]
    if parts:
        raise InputError(
            f"{table.title(time)} may be only part of the time, beside "
            f"{' and '.join(map(table.title, parts))}. {fix}, or if it orders the rows alone, "
            f"give --time {time + 1}"
        )


def _ask_about_clock(table: DataTable, day: int, clock: int, free: list[int]) -> None:
    """Stop if another column would change what the clock means."""
    if qualifiers := _clock_qualifiers(table, free):
        raise InputError(
            f"{table.title(qualifiers[0])} may be part of the time. Join them all in one column, "
            f"or if it is not, give --time {day + 1}+{clock + 1}"
        )


def _clock_qualifiers(table: DataTable, free: list[int]) -> list[int]:
    """The columns that may say which half of the day, or which zone, a clock is in."""

    def holds_halves(column: int) -> bool:
        cells = list(filter(None, table.sample(column)))
        return bool(cells) and all(re.fullmatch(r"(?i)[ap]\.?m\.?", cell) for cell in cells)

    return [i for i in free if holds_halves(i) or _ZONE_NAME.search(plain(table.title(i)))]


def _could_be_time(table: DataTable, column: int) -> bool:
    cells = list(filter(None, table.sample(column)))
    written = 2 * sum(bool(_TIME_CELL.match(cell[:40])) for cell in cells) > len(cells)
    name = plain_field(table.title(column))
    return (
        written or bool(_TIME_NAME.fullmatch(name)) or any(name in each for each in _USUAL["time"])
    )


def _could_be_ratee(table: DataTable, column: int, few: bool) -> bool:
    """Whether a column holds ids that recur. Among many columns, numbers need an id's name."""
    name, sample = plain(table.title(column)), table.sample(column)
    filled = list(filter(None, sample))
    if 2 * len(filled) <= len(sample) or any(name in names for names in _USUAL["rating"]):
        return False
    whole = all(re.fullmatch(r"\d+(\.0)?", cell) for cell in filled)
    if whole and not (
        name in _SUBJECTS or name.endswith("id") or (few and not _MEASURE_NAME.fullmatch(name))
    ):
        return False
    cells = table.cells(column)
    addresses = all(cell.count(".") == 3 for cell in filled)
    if pa.types.is_nested(cells.type) or (all(map(is_value, filled)) and not (whole or addresses)):
        return False
    return 2 <= len(pc.unique(cells)) <= (1 if name in _SUBJECTS else 0.9) * len(cells)
