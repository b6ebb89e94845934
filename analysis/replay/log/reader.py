"""Reading a log of ratings, builds or health checks."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trustsim.agents.errors import InputError
from trustsim.analysis.replay.clock import UNIX_SECONDS
from trustsim.analysis.replay.log.columns import vocabulary
from trustsim.analysis.replay.log.order import refuse_if_sorted
from trustsim.analysis.replay.log.ratings import has_own_zero_or_one, listed_values, read_outcomes
from trustsim.analysis.replay.log.rows import LogRows, context_values, ratee_names
from trustsim.analysis.replay.log.times import read_times
from trustsim.sim import limits
from trustsim.sim.readers.columns import Column, identities
from trustsim.sim.readers.data_files import DataFile, data_files, reading
from trustsim.sim.readers.table_sources import frame_table, open_table
from trustsim.sim.readers.vocabulary import Key


@dataclass(frozen=True, eq=False)
class Log:
    """One entry for each row of a log, in the log's order."""

    name: str
    rater: NDArray[np.int32] | None
    """Indices into `rater_labels`, which are sorted. Ratees are numbered apart from raters."""
    rater_labels: NDArray[Any] | None
    ratee: NDArray[np.int32] | None
    ratee_labels: NDArray[Any] | None
    outcome: NDArray[np.uint8]
    grades: tuple[Any, ...]
    """The rating that each outcome stands for, from worst to best."""
    rule: str
    """How ratings became outcomes, in words."""
    time: NDArray[Any] | None
    """The log's own numbers, or its dates as integers."""
    time_unit: str | None
    """NumPy's unit for those integers, counted from 1970, if they are dates."""
    columns: Mapping[str, str]
    """The column that was used for each of rater, ratee, rating and time."""
    format: str
    """What the log was read as, in words."""
    left_out: Mapping[str, int]
    """How many rows had each of the ratings that were to be left out."""
    files: tuple[Path, ...]
    """The files on disk that were read."""
    context: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """The further columns that were asked for: numbers with NaN where empty, or else text."""
    ignore_case: bool = False
    own_zero_or_one: bool = False
    """Whether the rule makes the rating 0 a success, or 1 a failure."""

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def outcomes(self) -> int:
        return len(self.grades)

    def plot_time(self) -> NDArray[Any] | None:
        """Times for an axis: dates, also where the numbers look like Unix times."""
        if self.time is None:
            return None
        if self.time_unit:
            return self.time.view(f"datetime64[{self.time_unit}]")
        low, high = UNIX_SECONDS
        for per_second in (1e0, 1e3, 1e6, 1e9):
            if low < self.time.min() / per_second <= self.time.max() / per_second < high:
                return (self.time * (1e6 / per_second)).astype("datetime64[us]")
        return self.time


def read_log(
    source: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pd.DataFrame,
    *,
    rater: Key = None,
    ratee: Key = None,
    rating: Key = None,
    time: Key = None,
    context: Any = None,
    good: Any = None,
    good_above: float | None = None,
    graded: bool = False,
    leave_out: Any = None,
    time_format: str | None = None,
    ignore_case: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Log:
    """Read delimited text, JSON, a spreadsheet, Parquet or a DataFrame, or several such files.

    Columns go by name or by position from 1. Those with usual names are found unasked, unless given
    as "none". A success is a rating in `good` (one value or several) or above `good_above`;
    `graded` makes each distinct number an outcome instead. Rows whose rating is in `leave_out` are
    only counted. `time` may join two columns, as in "date+clock", and `time_format` is as for
    `strptime`. `ignore_case` says whether ids that differ only in letter case are the same. In a
    folder, a zip archive or a list of files, each file is about one ratee unless they have a column
    for it. `context` names further columns to keep.

    >>> import pandas as pd
    >>> log = read_log(pd.DataFrame({"seller": ["b", "a", "b"], "stars": [5, 2, 4]}), good_above=3)
    >>> log.ratee.tolist(), log.outcome.tolist(), log.rule
    ([1, 0, 1], [1, 0, 1], 'a success is stars above 3')
    """
    given = {"rater": rater, "ratee": ratee, "rating": rating, "time": time}
    rows = LogRows(given, listed_values(leave_out), listed_values(context))
    if isinstance(source, pd.DataFrame):
        name = where = "DataFrame"
        files: list[DataFile] = []
        with reading(where):
            if sheet or encoding:
                raise InputError("a DataFrame has no sheet and no encoding")
            rows.add(frame_table(source))
    else:
        paths = _paths(source)
        name = paths[0].name or str(paths[0])
        name += f" and {len(paths) - 1} more" * (len(paths) > 1)
        where = name if len(paths) > 1 else str(paths[0])
        files = _add_files(rows, paths, sheet, encoding)
    with reading(where):
        read = rows.take()  # Each column is popped as it is converted, to free its text.
        further = {
            str(key): read.pop(f"context {key}") for key in dict.fromkeys(map(str, rows.context))
        }
        values = {key: context_values(column) for key, column in further.items()}
        columns = {role: column.name for role, column in read.items()}
        if time_format and "time" not in read:
            raise InputError("--time-format needs a column of times: give --time")
        outcome, grades, rule = read_outcomes(
            read.pop("rating"), rows.headed, good, good_above, graded
        )
        times, unit = read_times(read.pop("time"), time_format) if "time" in read else (None, None)
        with ThreadPoolExecutor(2) as threads:
            ids = (read.pop(role, None) for role in ("rater", "ratee"))
            raters, ratees = threads.map(partial(_principals, ignore_case=ignore_case), ids)
        if times is None and time is None:
            refuse_if_sorted(outcome, ratees[0])
    on_disk = tuple(dict.fromkeys(file.on_disk.absolute() for file in files))
    return Log(
        name,
        *raters,
        *ratees,
        outcome,
        grades,
        rule,
        times,
        unit,
        columns,
        format=rows.format(),
        left_out=dict(rows.left_out),
        files=on_disk,
        context=values,
        ignore_case=bool(ignore_case),
        own_zero_or_one=has_own_zero_or_one(good, good_above),
    )


def _paths(source: Any) -> list[Path]:
    paths = listed_values(source)
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(
            "a log is a file, a folder, a list of files or a pandas DataFrame, "
            f"not this {type(source).__name__}"
        )
    return [Path(path).expanduser() for path in paths]


def _add_files(
    rows: LogRows, paths: list[Path], sheet: str | None, encoding: str | None
) -> list[DataFile]:
    files = []
    for path in paths:
        with reading(path):
            if not (held := data_files(path, encoding)):
                raise InputError("there are no files in it")
        files += held
    names = ratee_names(files) if len(files) > 1 or paths[0].is_dir() else [""]
    for file, name in zip(files, names, strict=True):
        with reading(file.path):
            rows.add(
                open_table(file, vocabulary([*rows.given.values(), *rows.context]), sheet), name
            )
    return files


def _principals(
    column: Column | None, ignore_case: bool | None
) -> tuple[NDArray[np.int32] | None, NDArray[Any] | None]:
    if column is None:
        return None, None
    (codes,), labels = identities([column], ignore_case)
    limits.require("principals", len(labels), limits.PRINCIPALS)
    return codes, labels
