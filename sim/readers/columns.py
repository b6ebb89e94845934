"""What the cells of a table's column mean: identities or numbers."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trustsim.agents.errors import InputError

Row = list[str]
SAMPLE_ROWS = 300
"""How many of its first rows show what a table is like."""
NO_DATA = "there are no rows of data"
COMMENT = r"^[#%]+(\s|$)"
NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
INTEGER = r"0|-?[1-9][0-9]{0,17}"
"""A whole number as it is plainly written, which fits in 64 bits."""
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_NUMBER_OR_DATE = re.compile(r"[-+]?[.,]?\d[\d\s.,:/+\-eETZ]*|.*\d:\d\d.*")


def is_number_or_date(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell cannot be a name."""
    return is_number_or_date(cell) or cell.lower() in ("true", "false", "yes", "no")


def as_text(cell: Any) -> str:
    """A value of JSON or of a spreadsheet, as it would stand in delimited text."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()


@dataclass(frozen=True)
class Column:
    """Cells that know their place: trimmed text, or the values of a typed source."""

    name: str
    cells: pa.ChunkedArray
    place: Callable[[int], str]
    """Where a user finds a row, such as "line 12"."""

    def fault(self, row: int, problem: str) -> InputError:
        cell = str(self.cells[row].as_py())[:60]
        return InputError(f"{self.place(row)}: {cell!r} in {self.name} {problem}")

    def refuse(self, rows: Any, problem: str) -> None:
        """Stop at the first of the rows, given as a mask, if there is one."""
        if (rows := np.asarray(rows)).any():
            raise self.fault(int(rows.argmax()), problem)

    def distinct(self) -> tuple[NDArray[np.int32], "Column"]:
        """Each row's index into a column of the distinct cells, as text."""
        codes, values = _encoded(self.cells.chunks)
        return codes, Column(
            self.name, pa.chunked_array([values]), lambda i: self.place(int(np.argmax(codes == i)))
        )

    def numbers(self) -> NDArray[Any]:
        """Finite numbers, as integers if all are written so. A decimal comma is understood."""
        cells = self.cells
        if not pa.types.is_integer(cells.type) and not pa.types.is_floating(cells.type):
            cells = cells.cast(pa.string())
            cells = cast(cells, pa.int64(), pa.float64()) or self._as_typed(cells)
        numbers = cells.to_numpy()
        self.refuse(~np.isfinite(numbers), "is not a finite number")
        return numbers

    def _as_typed(self, text: pa.ChunkedArray) -> pa.ChunkedArray:
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
        self.refuse(pc.invert(pc.match_substring_regex(text, NUMBER)), "is not a number")
        commas = pc.match_substring(text, ",")
        if pc.any(pc.match_substring(text, ".")).as_py():
            self.refuse(commas, "has a comma where other rows have a point. Use one decimal mark")
        if pc.all(pc.match_substring_regex(text.filter(commas), _THOUSANDS)).as_py():
            self.refuse(commas, "may have a decimal comma or thousands. Write it without the comma")
        return pc.replace_substring(text, ",", ".").cast(pa.float64())


def cast(cells: pa.ChunkedArray, *types: pa.DataType) -> pa.ChunkedArray | None:
    """The cells as the first of these types that fits them all."""
    for kind in types:
        try:
            cells[:100].cast(kind)  # A failing cast still visits every cell, and slowly.
            return cells.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def identities(
    columns: Sequence[Column], ignore_case: bool | None
) -> tuple[list[NDArray[np.int32]], NDArray[Any]]:
    """Each column as indices into one array of sorted labels.

    Labels are integers if all are plainly written as such, and otherwise text: 007 is not 7.
    """
    codes, labels = _encoded([chunk for column in columns for chunk in column.cells.chunks])
    if pc.all(pc.match_substring_regex(labels, rf"^({INTEGER})(\.0+)?$")).as_py():
        labels = pc.replace_substring_regex(labels, r"\..*", "").cast(pa.int64())
    else:
        labels = spelled(labels, ignore_case)
    ranks = pc.rank(labels, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    representative = np.empty(ranks.max() + 1, np.int64)
    representative[ranks] = np.arange(len(ranks))
    ordered = labels.take(representative).to_numpy(zero_copy_only=False).copy()
    ends = np.cumsum([len(column.cells) for column in columns])
    return np.split(ranks[codes], ends[:-1]), ordered


def _encoded(chunks: list[pa.Array]) -> tuple[NDArray[np.int32], pa.Array]:
    encoded = pa.chunked_array(chunks).dictionary_encode()
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return codes, encoded.chunks[-1].dictionary.cast(pa.string())


def spelled(labels: pa.Array, ignore_case: bool | None) -> pa.Array:
    """One spelling for each name, however its accents and spaces are stored or it is quoted."""
    if (accented := pc.invert(pc.string_is_ascii(labels))).true_count:
        # Before version 26, Arrow cannot compose accents.
        composed = [unicodedata.normalize("NFC", x) for x in labels.filter(accented).to_pylist()]
        labels = pc.replace_with_mask(labels, accented, pa.array(composed))
        labels = pc.replace_substring(labels, "\N{NO-BREAK SPACE}", " ")
    labels = pc.replace_substring_regex(labels, r'^"(.*)"$', r"\1")
    if ignore_case is not None:
        return _folded(labels) if ignore_case else labels
    spellings = labels.unique()
    counts = _folded(spellings).value_counts()
    if len(counts) < len(spellings):
        name = counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0]
        one, other, *_ = spellings.filter(pc.equal(_folded(spellings), name)).to_pylist()
        raise InputError(
            f"the ids {one!r} and {other!r} differ only in letter case or form. Set ignore_case "
            "to true if they are one principal, or to false if they are two"
        )
    return labels


def _folded(labels: pa.Array) -> pa.Array:
    visible = pc.replace_substring_regex(labels, r"[\p{Cc}\p{Cf}]", "")
    return pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(visible, "NFKC")), ".")
