"""A self-contained HTML page of text, tables and figures. All text is escaped."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from trustsim.analysis.output.tables.columns import pieces, text_columns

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


Part: TypeAlias = str | list[str] | pd.DataFrame | Image | Code | Subheading
"""A paragraph, a list, a table, a figure, a listing or a title for one of those."""


def page(title: str, sections: Mapping[str, Sequence[Part]]) -> str:
    """A whole page, from the parts under each heading. A heading with no parts is left out."""
    return _template("page").render(title=title, sections=sections)


def fragment(parts: Sequence[Part]) -> str:
    """HTML for a notebook's cell."""
    # A notebook would read a name between dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{_template("parts").render(parts=parts)}</div>'
    )


def _unbroken(text: str) -> list[str]:
    """The parts between which a line may end, besides at spaces.

    >>> _unbroken("D_spies, malicious.share = 0.123456789012")
    ['D_spies, malicious.', 'share = 0.123456789012']
    """
    ends = [
        word.start() + end.end()
        for word in re.finditer(rf"\S{{{LONGEST_WORD + 1},}}", text)
        for end in re.finditer(r"_(?=.)|\.(?=\D)", word[0])
    ]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]


def _is_long(text: str) -> bool:
    """Whether it has a word that may have to be broken between two letters."""
    return any(len(word) > LONGEST_WORD for word in " ".join(_unbroken(text)).split())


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
        unbroken=_unbroken,
        pieces=lambda table: pieces(text_columns(table), LINE, LONGEST_WORD),
        base64=lambda data: b64encode(data).decode(),
    )
    environment.tests.update(
        long=_is_long,
        list=lambda part: isinstance(part, list),
        table=lambda part: isinstance(part, pd.DataFrame),
        subheading=lambda part: isinstance(part, Subheading),
        image=lambda part: isinstance(part, Image),
    )
    return environment.get_template(f"{name}.jinja", globals={"most_rows": MOST_ROWS})
