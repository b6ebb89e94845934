"""The table behind an edge list or a log, read so that no row of data is lost unseen."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustsim.agents.errors import InputError
from trustsim.sim.readers.columns import (
    COMMENT,
    NO_DATA,
    SAMPLE_ROWS,
    Column,
    Row,
    is_number_or_date,
)
from trustsim.sim.readers.vocabulary import plain

_TOTALS = ("total", "totals", "grandtotal", "sum", "average", "mean")
_SPREADSHEET_ERROR = r"^#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!)$"


@dataclass(frozen=True)
class DataTable:
    """A table's header and cells, before any column has a meaning."""

    format: str
    names: Row | None
    width: int
    cells: Callable[[int], pa.ChunkedArray]
    """Gives a column, which is only then converted: trimmed text, or a typed source's values."""
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a user finds a row."""
    dates: Collection[int] = ()
    """The columns whose cells have the type of a date."""
    preamble: str | None = None
    """The lines above the data, if the table is laid out as people like, and not by a schema."""
    comment: str | None = None
    """Where the first comment stood that is as wide as the table, and so might be data."""

    def __post_init__(self) -> None:
        if not self.width or not len(self):
            raise InputError(NO_DATA)

    def __len__(self) -> int:
        return len(self.cells(0))

    def sample(self, column: int) -> list[str]:
        """A column's first cells, as text."""
        cells = self.cells(column)[:SAMPLE_ROWS].to_pylist()
        return ["" if cell is None else str(cell) for cell in cells]

    @cached_property
    def first_row(self) -> Row:
        cells = (self.cells(column)[0].as_py() for column in range(self.width))
        return ["" if cell is None else str(cell) for cell in cells]

    @cached_property
    def occupied(self) -> list[int]:
        """The columns, less those that a spreadsheet left empty or where pandas numbered rows."""

        def holds_data(column: int) -> bool:
            if self.names is None:
                return bool(self.first_row[column]) or any(self.sample(column))
            return bool(self.names[column]) or any(
                cell and not (cell.isdecimal() and len(cell) < 9) for cell in self.sample(column)
            )

        return list(filter(holds_data, range(self.width)))

    def title(self, column: int) -> str:
        return self.names[column] if self.names and self.names[column] else f"column {column + 1}"

    def listing(self) -> str:
        """The columns, for a message."""
        shown = self.names or self.first_row
        cells = ", ".join(f"{i + 1} = {shown[i][:30]!r}" for i in self.occupied[:30])
        return f"The columns are {cells}" if self.names else f"The first row is {cells}"

    def position(self, role: str, key: str | int) -> int:
        """The index of a column that a user gave by name, or by position from 1."""
        names, key = self.names or [], str(key).strip()
        found = [i for i, name in enumerate(names) if name == key] or [
            i for i, name in enumerate(names) if plain(name) == plain(key) != ""
        ]
        if key.isdecimal() and 1 <= int(key) <= self.width:
            found = sorted({*found, int(key) - 1})
        if len(found) > 1:
            raise InputError(
                f"{role} {key!r} could mean column {found[0] + 1} or {found[1] + 1}. "
                "Give the columns distinct names that are not numbers"
            )
        if not found:
            raise InputError(f"there is no column {key!r} for the {role}. {self.listing()}")
        return found[0]

    def without(self, rows: Any) -> "DataTable":
        """The table less these rows, given as a mask."""
        if not (rows := np.asarray(rows)).any():
            return self
        cells, place, kept = self.cells, self.place, pa.array(~rows)
        return replace(
            self,
            cells=cache(lambda column: cells(column).filter(kept)),
            place=lambda row: place(int(np.flatnonzero(~rows)[row])),
        )

    def column(self, column: int) -> Column:
        """A column whose cells may be empty."""
        return Column(self.title(column), self.cells(column), self.place)

    def read(self, columns: Sequence[int]) -> list[Column]:
        """These columns, in which every cell must hold data."""
        read = list(map(self.column, columns))
        for column in read:
            if (row := pc.index(is_empty(column.cells), True).as_py()) >= 0:
                raise InputError(
                    f"{self.place(row)}: {column.name} is empty. Fill it or delete the row"
                )
            if column.cells.type == pa.string():
                errors = _marked(column.cells, "#", _SPREADSHEET_ERROR)
                column.refuse(errors, "is a spreadsheet's error. Mend it or delete the row")
        if self.preamble is not None:
            self._refuse_what_may_not_be_data(read)
        return read

    def _refuse_what_may_not_be_data(self, columns: list[Column]) -> None:
        def occurs_once(cell: pa.Scalar) -> bool:
            return sum(pc.sum(pc.equal(column.cells, cell)).as_py() for column in columns) == 1

        first = columns[0]
        if all(re.fullmatch(r":?-{2,}:?", c.cells[0].as_py()) for c in columns):
            raise first.fault(0, "is a rule under the header, as in Markdown. Delete the row")
        if self.names and len(columns) > 1:
            repeats = reduce(pc.and_, (pc.equal(c.cells, c.name) for c in columns))
            first.refuse(repeats, "repeats the header. Delete the row")
        words = not self.names and not any(map(is_number_or_date, self.first_row))
        if words and len(self) > 1 and all(occurs_once(c.cells[0]) for c in columns):
            raise first.fault(
                0,
                "may be a column's name or data. If this is the header, give the columns by these "
                "names; if not, add a header above it",
            )
        for column in columns:
            if plain(column.cells[-1].as_py()) in _TOTALS and occurs_once(column.cells[-1]):
                raise column.fault(len(self) - 1, "looks like a row of totals. Delete it")


def text_table(
    kind: str,
    names: Row | None,
    columns: list[pa.ChunkedArray],
    place: Callable[[int], str],
    preamble: str,
) -> DataTable:
    """A table of delimited text or of a spreadsheet, less its empty rows and comments."""

    @cache
    def cells(column: int) -> pa.ChunkedArray:
        columns[column] = trimmed(columns[column])  # In place, so that it is not in memory twice.
        return columns[column]

    first = cells(0)
    comments = _marked(first, "#", COMMENT) | _marked(first, "%", COMMENT)
    comment = place(int(comments.argmax())) if comments.any() else None
    if (empty := np.asarray(is_empty(first))).any():
        rows = np.flatnonzero(empty)
        empty = empty.copy()
        empty[rows] = np.all([is_empty(trimmed(column.take(rows))) for column in columns], axis=0)
    table = DataTable(kind, names, len(columns), cells, place, (), preamble, comment)
    return table.without(comments | empty)


def is_empty(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if cells.type == pa.string():
        return pc.equal(cells, "").fill_null(True)
    return pc.is_null(cells, nan_is_null=True)


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if cells.type in (pa.string(), pa.large_string(), pa.string_view()):
        return pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return cells


def _marked(cells: pa.ChunkedArray, mark: str, pattern: str) -> np.ndarray:
    """The cells that open with a mark and match a pattern, which is slow to look for."""
    marked = np.asarray(pc.starts_with(cells, mark))
    return marked & np.asarray(pc.match_substring_regex(cells, pattern)) if marked.any() else marked
