"""Where a plot is drawn: a new figure, or the user's own axes. Lengths are in inches."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text

from trustsim.agents.errors import InputError
from trustsim.analysis.output.figures.lettering import (
    SMALLEST,
    RoomyTicks,
    font,
    text_height,
    text_width,
    wrapped,
)
from trustsim.analysis.output.style import WIDTH, Plot, is_users, literal, style

NARROWEST_PANEL = 2.0
NAME_SPACING = 1.0
"""Of the lines of one wrapped name, which must lie closer together than two names do."""
SIZES = (1, 100)
"""The least and the greatest side of a figure."""
_LEGEND: dict = {
    "handlelength": 1.2,
    "handletextpad": 0.4,
    "columnspacing": 1.0,
    "labelspacing": 0.25,
}


class Canvas:
    """Gives a plot its panels, and fits its legend, labels and notes to them.

    ``ax`` is one `Axes` or one for each panel. ``figsize`` is a width, or a width and a height.
    With no height, the figure is as high as its contents need.
    """

    def __init__(self, ax: Any = None, figsize: Any = None) -> None:
        self.given: list[Axes] = [] if ax is None else list(np.ravel(np.array(ax, object)))
        if ax is not None and not (self.given and all(isinstance(a, Axes) for a in self.given)):
            raise InputError("ax must be a matplotlib Axes, or one for each panel.")
        if self.given and figsize is not None:
            raise InputError("Give ax or figsize, not both: your axes have their size already.")
        self.axes: list[Axes] = []
        self._height: float | None
        if self.given:
            self.figure: Any = self.given[0].figure.figure  # The first may be a subfigure.
            cell = self._cell(self.given[0])
            self.width, self._height = cell.width, cell.height
        else:
            self.width, self._height = _size(figsize)
            self.figure = Plot(self.width, self._height or 1)
        self._labels: list[tuple[Axes, Text, str]] = []
        self._caption: dict[str, None] = {}
        self._remarks: dict[str, None] = {}
        self._notes: list[str] = []

    def columns(self, wanted: int) -> int:
        """As many columns of panels as are wanted, if they fit."""
        return min(wanted, max(1, int(self.width / NARROWEST_PANEL)))

    def panels(self, count: int, columns: int, height: float, **grid: Any) -> list[Axes]:
        """Empty panels, row by row. ``height`` is that of a row, with its labels."""
        if self.given and len(self.given) != count:
            raise InputError(
                f"This figure has {count} panel{'s' * (count != 1)}, and ax has {len(self.given)}. "
                "Give one Axes for each, or choose what to draw."
            )
        lines = math.ceil(count / columns)
        if self.given:
            self.axes = self.given
        else:
            self.figure.set_figheight(self._height or 0.1 + lines * height)
            cells = self.figure.add_gridspec(lines, columns, **grid)
            self.axes = [self.figure.add_subplot(cells[index]) for index in range(count)]
        return self.axes

    def grow(self, height: float) -> None:
        """Make room for more, unless the user chose the height."""
        if self._height is None:
            self.figure.set_figheight(self.figure.get_figheight() + height)

    def label(self, ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
        """Set those of a panel's labels that are given. `finish` wraps them to its size."""
        for setter, text in (ax.set_title, title), (ax.set_xlabel, x), (ax.set_ylabel, y):
            if text:
                self._labels.append((ax, setter(literal(text)), text))

    def row_names(self, names: Iterable[object], columns: int = 1) -> tuple[list[str], float]:
        """Labels for the rows of a panel, and the height that each row needs for them."""
        face, width = font("ytick.labelsize"), self.width * (0.42 if columns == 1 else 0.3)
        labels = [wrapped(name, width, face) for name in names]
        return labels, 0.08 + max(text_height(label, face) for label in labels)

    def legend(self, entries: Mapping[str, Artist]) -> None:
        """One legend above the panels. If it would crowd them out, its type is smaller."""
        if not entries:
            return
        face = font("legend.fontsize")
        # In the user's axes it is centred over the panel, which its labels push aside.
        width = self.width * (0.8 if self.given else 0.97)
        while True:
            labels, columns, height = _legend_layout(list(entries), width, face)
            if height <= 0.3 * (self._height or math.inf) or face.get_size() <= SMALLEST:
                break
            face.set_size(max(face.get_size() - 0.5, SMALLEST))
        handles = list(entries.values())
        look: dict = _LEGEND | {"ncols": columns, "prop": face}
        if not self.given:
            self.figure.legend(handles, labels, loc="outside upper center", **look)
            self.grow(height)
            return
        ax = self.given[0]
        above: dict = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0}
        ax.legend(handles, labels, **above, **look)
        if ax.get_title():
            ax.set_title(ax.get_title(), pad=72 * height + 6)
        if self.figure.get_layout_engine() is None:
            left, bottom, wide, high = ax.get_position().bounds
            lower = max(high - height / self.figure.get_figheight(), high / 3)
            ax.set_position((left, bottom, wide, lower))
            ax.set_in_layout(True)

    def say(self, sentence: str, drawn: object = True) -> None:
        """Add a sentence to the caption, if what it describes is ``drawn``."""
        if sentence and drawn:
            self._caption[sentence] = None

    def say_last(self, sentence: str) -> None:
        """End the caption with a sentence."""
        self._remarks[sentence] = None

    def note(self, sentence: str) -> None:
        """What a reader must know: it goes under a figure of ours, and into the caption."""
        if sentence:
            self._notes.append(sentence)

    def lay_out(self) -> None:
        """Give the panels their sizes, so that they can be measured."""
        if engine := self.figure.get_layout_engine():
            engine.execute(self.figure)

    def size_of(self, ax: Axes) -> tuple[float, float]:
        return ax.bbox.width / self.figure.dpi, ax.bbox.height / self.figure.dpi

    def finish(self) -> None:
        """Fit the notes, ticks and labels, and give the figure its `caption`."""
        if self._notes and not self.given:
            face = font("legend.fontsize")
            text = "\n".join(wrapped(note, 0.95 * self.width, face) for note in self._notes)
            self.figure.supxlabel(text, fontsize=face.get_size())
            self.grow(text_height(text, face))
        for axis in (axis for ax in self.axes for axis in (ax.xaxis, ax.yaxis)):
            if not isinstance(ticks := axis.get_major_locator(), RoomyTicks):
                axis.set_major_locator(RoomyTicks(ticks, axis))
        self.lay_out()
        for ax, artist, text in self._labels:
            if artist.get_text():
                room = self.size_of(ax)[artist is ax.yaxis.label]
                artist.set_text(wrapped(text, max(room, 0.8), artist.get_fontproperties()))
        self.figure.caption = " ".join([*self._caption, *self._remarks, *self._notes])

    def _cell(self, ax: Axes) -> Any:
        """The user's panel with its share of the margins."""
        box = ax.bbox.transformed(self.figure.dpi_scale_trans.inverted())
        return box.expanded(1.25, 1.25)


@contextmanager
def drawing(ax: Any = None, figsize: Any = None) -> Iterator[Canvas]:
    """A canvas to draw on in our `style`. Its `figure` is finished when the block ends."""
    with style(own_type=ax is None):
        yield (canvas := Canvas(ax, figsize))
        canvas.finish()


def _size(figsize: Any) -> tuple[float, float | None]:
    if figsize is None:
        figsize = mpl.rcParams["figure.figsize"] if is_users("figure.figsize") else WIDTH
    sides: list = list(figsize) if isinstance(figsize, (Sequence, np.ndarray)) else [figsize, None]
    known = sides[:1] if sides[1:] == [None] else sides
    if len(sides) != 2 or not all(
        isinstance(s, Real) and SIZES[0] <= float(s) <= SIZES[1] for s in known
    ):
        raise InputError(
            f"figsize must be a width, or (width, height), in inches from {SIZES[0]} to "
            f"{SIZES[1]}, not {figsize!r}."
        )
    return sides[0], sides[1]


def _legend_layout(
    names: list[str], width: float, face: FontProperties
) -> tuple[list[str], int, float]:
    """The labels, the fewest columns that give the fewest rows within a width, and the height."""
    em = face.get_size() / 72
    handle = em * (_LEGEND["handlelength"] + _LEGEND["handletextpad"] + _LEGEND["columnspacing"])
    labels = [wrapped(name, width - handle, face) for name in names]
    widths = np.array([text_width(label, face) + handle for label in labels])
    for rows in range(1, len(labels) + 1):
        columns = math.ceil(len(labels) / rows)
        if sum(part.max() for part in np.array_split(widths, columns)) <= width:
            break
    heights = np.array(
        [text_height(label, face) + _LEGEND["labelspacing"] * em for label in labels]
    )
    return labels, columns, max(part.sum() for part in np.array_split(heights, columns)) + em
