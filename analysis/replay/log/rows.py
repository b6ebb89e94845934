"""The cells of a log's rows, from one table or from several files."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trustsim.agents.errors import InputError
from trustsim.analysis.replay.log.columns import ask_about_other_columns, find_columns
from trustsim.analysis.replay.log.ratings import rows_to_leave_out
from trustsim.analysis.replay.log.times import with_clock
from trustsim.sim.readers.columns import NUMBER, Column
from trustsim.sim.readers.data_files import DataFile
from trustsim.sim.readers.tables import DataTable, is_empty
from trustsim.sim.readers.vocabulary import NONE, Key

FILE = "file"
"""In place of the ratee's column: each file is about one ratee."""


@dataclass
class LogRows:
    """Gathers each role's cells from a log's tables, which must all have the same roles."""

    given: Mapping[str, Key]
    leave_out: Sequence[object]
    context: Sequence[str | int]
    """Further columns to keep, each in the role "context KEY"."""
    headed: bool = False
    left_out: Counter[str] = field(default_factory=Counter)
    _formats: list[str] = field(default_factory=list)
    _parts: dict[str, dict[str, Column]] = field(default_factory=dict)

    def add(self, table: DataTable, name: str = "") -> None:
        """`name` is that of a file among several."""
        if table.comment:
            raise InputError(
                f"{table.comment} may be data or a comment. Delete the row or its mark"
            )
        by_file = bool(name) and self.given["ratee"] == FILE and FILE not in (table.names or ())
        given = {**self.given, "ratee": NONE} if by_file else self.given
        found = find_columns(table, given)
        further = {f"context {key}": table.position("context", key) for key in self.context}
        for role in (role for role in found if found[role] in further.values()):
            raise InputError(f"{table.title(found[role])} is the {role}, so it cannot be context")
        self._formats.append(table.format)
        self.headed |= table.names is not None

        rating = table.column(found["rating"])
        unwanted, counts = rows_to_leave_out(rating, self.leave_out)
        self.left_out.update(counts)
        if unwanted.all():
            return
        table = table.without(unwanted)
        ask_about_other_columns(table, found | further, given, FILE if name else NONE)
        columns = dict(zip(found, table.read([*found.values()]), strict=True))
        if "clock" in columns:
            columns["time"] = with_clock(columns["time"], columns.pop("clock"))
        columns |= {role: table.column(position) for role, position in further.items()}
        if name and "ratee" not in columns and self.given["ratee"] != NONE:
            names = pa.chunked_array([pa.repeat(name, len(table))])
            columns["ratee"] = Column("the file's name", names, table.place)
        for other, theirs in list(self._parts.items())[:1]:
            if _titles(theirs) != _titles(columns):
                raise InputError(f"it has {_titles(columns)}, but {other} has {_titles(theirs)}")
        self._parts[name] = columns

    def format(self) -> str:
        """What the tables were read as, in words."""
        kinds = " and ".join(dict.fromkeys(self._formats))
        return f"{len(self._formats):,} files of {kinds}" if len(self._formats) > 1 else kinds

    def take(self) -> dict[str, Column]:
        """Each role's column, which this then no longer keeps in memory."""
        parts, self._parts = self._parts, {}
        if not parts:
            raise InputError("every row is left out")
        first = next(iter(parts.values()))
        roles = [role for role in [*self.given, *first] if role in first]
        return {
            role: _joined({name: parts[name][role] for name in parts})
            for role in dict.fromkeys(roles)
        }


def context_values(column: Column) -> NDArray[Any]:
    """Numbers with NaN for an empty cell if all are numbers, and otherwise text."""
    empty = np.asarray(is_empty(column.cells))
    text = pc.if_else(empty, "", column.cells.cast(pa.string()))
    if not (empty | np.asarray(pc.match_substring_regex(text, NUMBER))).all():
        return text.to_numpy()
    return np.where(empty, np.nan, replace(column, cells=pc.if_else(empty, "0", text)).numbers())


def ratee_names(files: Sequence[DataFile]) -> list[str]:
    """Each file's path below the folder that holds them all, less its extension if possible."""
    paths = [PurePath(os.path.abspath(file.unpacked)) for file in files]
    folder = os.path.commonpath([path.parent for path in paths])
    for shortened in ([path.with_suffix("") for path in paths], paths):
        if len(set(shortened)) == len(files):
            return [path.relative_to(folder).as_posix() for path in shortened]
    raise InputError(f"{Counter(paths).most_common(1)[0][0].name} is given twice")


def _titles(columns: Mapping[str, Column]) -> str:
    return ", ".join(f"{role} = {columns[role].name.casefold()}" for role in sorted(columns))


def _joined(parts: Mapping[str, Column]) -> Column:
    """One column whose rows still know their files."""
    first, *_ = columns = list(parts.values())
    if list(parts) == [""]:
        return first
    cells = [column.cells for column in columns]
    if len({each.type for each in cells}) > 1:
        cells = [each.cast(pa.string()) for each in cells]
    starts = np.cumsum([0, *map(len, cells)])
    places = [(name, column.place) for name, column in parts.items()]

    def place(row: int) -> str:
        part = int(np.searchsorted(starts, row, "right")) - 1
        name, within = places[part]
        return f"{name}, {within(row - int(starts[part]))}"

    chunks = [chunk for each in cells for chunk in each.chunks]
    return Column(first.name, pa.chunked_array(chunks), place)
