"""Adjacency matrices: as a table, with or without labels, and in Matrix Market's format."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trustsim.agents.errors import InputError
from trustsim.sim import limits
from trustsim.sim.readers.columns import Column, identities, is_number_or_date
from trustsim.sim.readers.data_files import DataFile
from trustsim.sim.readers.graphs.listed_edges import ListedEdges
from trustsim.sim.readers.tables import DataTable, is_empty
from trustsim.sim.readers.vocabulary import plain


def is_matrix(table: DataTable) -> bool:
    """Whether the same labels stand along both sides, or a square is too wide for an edge list."""
    if table.width < 3 or len(table) > table.width + 1:
        return False
    if table.names in (["", "0", "1"], ["", "0", "1", "2"]):  # pandas may number edges so too.
        diagonal = {table.sample(i + 1)[i] for i in range(min(len(table), table.width - 1))}
        return table.sample(0) == table.names[1:] and diagonal <= {"0", "0.0"}
    if table.names is None and table.first_row[0]:
        top = [table.first_row[i] for i in table.occupied]
        return len(table) == len(top) > 4 and all(map(is_number_or_date, top))
    return len(table) > 1 and _side(_headed(table)) is not None


def read_matrix(
    table: DataTable, directed: bool | None, ignore_case: bool | None = None
) -> ListedEdges:
    from scipy.sparse import coo_array

    if table.names is None and (len(table) > len(table.occupied) or not table.first_row[0]):
        table = _headed(table)
    size, side = len(table), _side(table)
    if side is None and len(table.occupied) > size:
        side = table.occupied[0]
    columns = [i for i in table.occupied if i != side]
    if len(columns) != size:
        raise InputError(f"a matrix must be square, but this one is {size} by {len(columns)}")
    entries = coo_array(_entries(table, columns))
    sides, labels = [] if side is None else table.read([side]), np.arange(size)
    if table.names:
        sides.append(Column("the header", pa.chunked_array([[*map(table.title, columns)]]), str))
    if sides:
        codes, labels = identities(sides, ignore_case)
        if len(labels) != size or any(len(set(each)) != size for each in codes):
            odd = labels[np.bincount(np.concatenate(codes)) != len(codes)][0]
            raise InputError(f"a matrix has each label once on each side, but not '{odd}'")
        ends = codes[0][entries.row], codes[-1][entries.col]
        entries = coo_array((entries.data, ends), (size, size))
    return _listed(f"an adjacency matrix in {table.format}", entries, labels, directed, True)


def _headed(table: DataTable) -> DataTable:
    """Labels that are numbers do not look like a header, and are then still the first row."""
    if table.names:
        return table
    return replace(table.without(np.arange(len(table)) == 0), names=table.first_row)


def _side(table: DataTable) -> int | None:
    """The first or last column, if it mostly holds the names of the others."""
    for column in (0, table.width - 1):
        others = {plain(name) for i, name in enumerate(table.names or []) if i != column and name}
        shared = others.intersection(map(plain, table.cells(column).to_pylist()))
        if 2 * len(shared) > max(len(others), 2):
            return column
    return None


def _entries(table: DataTable, columns: list[int]) -> NDArray[Any]:
    """The numbers in this square. Its columns are read end to end, which is far quicker."""
    size, parts = len(columns), [table.cells(i) for i in columns]
    if len({part.type for part in parts}) > 1:
        parts = [part.cast(pa.string()) for part in parts]
    cells = pa.chunked_array([chunk for part in parts for chunk in part.chunks])
    if cells.type == pa.string():  # Gephi and spreadsheets may leave a zero out.
        cells = pc.if_else(is_empty(cells), "0", cells)

    def place(cell: int) -> str:
        return f"{table.place(cell % size)}, under {table.title(columns[cell // size])}"

    return Column("the matrix", cells, place).numbers().reshape(size, size).T


def read_matrix_market(file: DataFile, directed: bool | None) -> ListedEdges:
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_array

    content = b"".join(block.encode() for block in file.blocks(growth=8)) + b"\n"
    try:
        rows, columns, listed, layout, field, _ = mminfo(io.BytesIO(content))
        if rows != columns or field == "complex":
            raise ValueError(f"a graph's matrix is square and real, not {rows} × {columns} {field}")
        limits.require("principals", rows, limits.PRINCIPALS)
        if listed > 2 * len(content):
            raise ValueError(f"it is too short for the {listed:,} entries that it declares")
        _require_entries(content, layout, field)
        entries = coo_array(mmread(io.BytesIO(content)))
    except (ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"cannot be read as Matrix Market: {error}") from None
    return _listed("Matrix Market", entries, np.arange(1, rows + 1), directed, field != "pattern")


def _require_entries(content: bytes, layout: str, field: str) -> None:
    """SciPy passes over whatever follows a number, so that 0,5 would be 0, and may crash on it."""
    value = [r"[-+]?\d+" if "integer" in field else r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"]
    cells = [r"\d+"] * 2 * (layout == "coordinate") + value * (field != "pattern")
    entry = "[ \t]+".join(cells)
    lines = re.match(rf"(?:\s*%.*\n)*+\s*[\d \t]+\n(?:\s*{entry}[ \t]*\n)*+\s*".encode(), content)
    if (end := lines.end() if lines else 0) < len(content):
        line = content.count(b"\n", 0, end) + 1
        raise ValueError(f"line {line} is not an entry of this {field} matrix")


def _listed(
    kind: str, entries: Any, labels: NDArray[Any], directed: bool | None, weighted: bool
) -> ListedEdges:
    """A symmetric matrix holds each edge twice, unless it is said to be directed."""
    one_way = True if (entries != entries.T).nnz else None if directed else False
    kept = (entries.data != 0) & ((one_way is not False) | (entries.row <= entries.col))
    weights = entries.data[kept] if weighted else None
    why = f"the matrix is {'not ' * bool(one_way)}symmetric"
    return ListedEdges(kind, entries.row[kept], entries.col[kept], labels, weights, one_way, why)
