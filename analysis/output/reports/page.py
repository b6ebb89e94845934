"""A self-contained HTML page of text, tables and figures. All text is escaped."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from trustsim.analysis.output.tables.cells import bold, cell, numeric
from trustsim.analysis.output.tables.columns import column_text

MOST_ROWS = 200
LINE = 110
"""The characters that fit across A4 in a printed table. A wider table is cut into several."""
LONGEST_WORD = 12
"""A longer word in a table may be broken, unless it is a number."""


@dataclass(frozen=True)
class Image:
    """A PNG file's contents, as `save_figure` returns them."""

    png: bytes
    caption: str


@dataclass(frozen=True)
class Code:
    """Text whose lines and spaces are kept."""

    code: str


@dataclass(frozen=True)
class Subheading:
    """A line that stays with what follows it."""

    heading: str


Part: TypeAlias = str | pd.DataFrame | Image | Code | Subheading
"""A paragraph, a table, a figure, a listing or a title for one of those."""


def page(title: str, sections: Mapping[str, Sequence[Part]]) -> str:
    """A whole page, from the parts under each heading. A heading with no parts is left out."""
    return _template("page").render(title=title, sections=sections)


def fragment(parts: Sequence[Part]) -> str:
    """HTML for a notebook's cell."""
    # A notebook would read a name between dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{_template("parts").render(parts=parts)}</div>'
    )


class _PrintedColumn(NamedTuple):
    name: str
    texts: list[str]
    bold: list[bool]
    numeric: bool

    @property
    def width(self) -> int:
        """The least that it takes in characters, with its padding."""
        unbroken = self.texts if self.numeric else " ".join(self.texts).split()
        word = max(map(len, unbroken), default=0)
        title = min(max(map(len, self.name.split()), default=0), LONGEST_WORD)
        return 2 + max(title, word if self.numeric else min(word, LONGEST_WORD))


def _pieces(table: pd.DataFrame) -> list[list[_PrintedColumn]]:
    """The table's columns in sets that fit a page. Each set repeats those that name the rows."""
    columns = []
    for name, column in table.items():
        values = column.tolist()
        columns.append(
            _PrintedColumn(str(name), column_text(values), list(map(bold, values)), numeric(values))
        )
    # The names end where the numbers begin, though a rank may come first.
    named = next((i for i, column in enumerate(columns[:4]) if i and column.numeric), 4)
    pieces = [columns[: named + 1]]
    for column in columns[named + 1 :]:
        if sum(each.width for each in pieces[-1]) + column.width > LINE:
            pieces.append(columns[:named])
        pieces[-1].append(column)
    return pieces


@cache
def _template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        cell=cell, pieces=_pieces, base64=lambda data: b64encode(data).decode()
    )
    environment.tests.update(
        long=lambda text: any(len(word) > LONGEST_WORD for word in text.split()),
        table=lambda part: isinstance(part, pd.DataFrame),
        subheading=lambda part: isinstance(part, Subheading),
        image=lambda part: isinstance(part, Image),
    )
    return environment.get_template(f"{name}.jinja", globals={"most_rows": MOST_ROWS})
