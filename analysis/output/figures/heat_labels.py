"""The text under a heat map's columns, and in its cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from trustsim.analysis.output.figures.canvas import Canvas
from trustsim.analysis.output.figures.lettering import (
    SLANTED,
    SMALLEST,
    font,
    text_height,
    text_width,
    wrapped,
)
from trustsim.analysis.output.labels import distinct_labels
from trustsim.analysis.output.style import brightness, literal
from trustsim.analysis.output.tables.cells import TIED, ShownMean

BEST = "•"


def label_columns(canvas: Canvas, ax: Axes, columns: Sequence, numbers: bool) -> None:
    """Numbers may be thinned out. Names all stay, slanted or upright if they must be."""
    names, face = list(distinct_labels(columns, 3).values()), font("xtick.labelsize")
    places, room = np.arange(len(names)) + 0.5, canvas.size_of(ax)[0] / len(names)
    if numbers or max(text_width(f"{name}n", face) for name in names) <= room:
        ax.set_xticks(places, list(map(literal, names)))
        return
    labels = [wrapped(name, 1.2, face) for name in names]
    if 1.3 * max(text_height(label, face) for label in labels) > room:
        labels = list(map(literal, names))
    # A slanted name reaches to the left, and squeezes the map if it is long.
    slanted = 2.2 * text_height("", face) < room and all(text_width(n, face) < 1 for n in names)
    ax.set_xticks(places, labels, **SLANTED if slanted else {"rotation": 90})
    canvas.grow(max(text_width(label, face) for label in labels) * (0.5 if slanted else 1))


def write_cells(canvas: Canvas, ax: Axes, cells: pd.DataFrame, marked: bool) -> None:
    """Each cell's mean, if all fit. If they do not, only the marks of the best and its ties."""
    means = {at: mean for at, mean in np.ndenumerate(cells) if isinstance(mean, ShownMean)}
    mesh: Any = ax.collections[0]
    face = font("xtick.labelsize")
    largest = max(abs(mesh.norm.vmin or 0), abs(mesh.norm.vmax or 0), 1e-9)
    digits = max(0, 2 + isinstance(mesh.norm, LogNorm) - int(np.floor(np.log10(largest))))
    texts = {at: f"{m.mean:.{digits}f}" + TIED * (m.tied and marked) for at, m in means.items()}
    width, height = np.divide(canvas.size_of(ax), cells.shape[::-1])
    if height < 1.1 * SMALLEST / 72 or width < SMALLEST / 72:
        return
    widest = text_width(max(texts.values(), key=len), face)
    size = face.get_size() * min(1, 0.85 * width / widest, 0.9 * height / text_height("", face))
    fit = size >= min(SMALLEST, face.get_size())
    if not fit:
        texts = {at: BEST * m.best + TIED * m.tied for at, m in means.items() if marked}
        size = min(face.get_size(), 65 * height)
    for (row, column), text in texts.items():
        mean = means[row, column]
        dark = brightness(mesh.to_rgba(mean.mean)) < 0.5
        look: dict = {"ha": "center", "va": "center", "in_layout": False, "size": size}
        look |= {"color": "white" if dark else "black"}
        weight = "bold" if mean.best and marked else "normal"
        ax.text(column + 0.5, row + 0.5, text, weight=weight, **look)
    best, tied = (
        marked and any(getattr(m, mark) for m in means.values()) for mark in ("best", "tied")
    )
    canvas.say(f"{'Bold' if fit else BEST} marks the best of the rivals.", best)
    canvas.say(f"{TIED} marks those not significantly different from it.", tied)
