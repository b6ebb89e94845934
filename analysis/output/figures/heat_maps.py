"""Heat maps of a sweep."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from trustsim.agents.errors import InputError
from trustsim.analysis.output.figures.best_decays import best_decays
from trustsim.analysis.output.figures.canvas import NAME_SPACING, Canvas
from trustsim.analysis.output.figures.facets import TALLEST, Panel, facets, subject
from trustsim.analysis.output.figures.lettering import (
    SLANTED,
    SMALLEST,
    font,
    text_height,
    text_width,
    wrapped,
)
from trustsim.analysis.output.figures.sweep_axes import (
    axis_key,
    axis_title,
    keys_besides,
    keys_by_interest,
)
from trustsim.analysis.output.labels import distinct_labels, words
from trustsim.analysis.output.style import brightness, literal, plain_log_ticks
from trustsim.analysis.output.tables.cells import TIED, ShownMean
from trustsim.analysis.output.views.points import is_number, is_parameter
from trustsim.analysis.output.views.standings import standings
from trustsim.analysis.output.views.view import View

BEST = "•"
WIDE = 10
"""Means whose outer deciles differ by more than this factor are coloured by their logarithms."""


def heat_maps(view: View, canvas: Canvas, x: str | None = None, y: str | None = None) -> None:
    """Simulated means over two keys; or over the models and one key, with the best marked."""
    rows = standings(view).dropna(subset="mean")
    across, up = _heat_axes(view, x, y)
    if across == "who" and not (x or y) and canvas.columns(2) == 1:
        across, up = up, across  # Names are easier to fit beside a narrow map than under it.
    others = keys_besides(view, across, up) + ["who"] * ("who" not in (across, up))
    # A model's parameter leaves the other models' maps in stripes, which say nothing.
    tuned = [name for name in view.models if any(is_parameter(key, name) for key in (across, up))]
    if tuned and "who" in others and view.by == "model" and view.models == view.all_models:
        rows = rows[rows["who"].isin(tuned)]
    columns, index = (_values(view, rows, key) for key in (across, up))
    named = "who" in (across, up) or not is_number(rows[across])
    labels, line = canvas.row_names(distinct_labels(index, 3).values())
    height = min(1.3 + max(line, 0.24) * len(index), TALLEST) if named else None
    panels = facets(view, canvas, rows, others, height, 1 if named else 3)
    sides = (view.heading if key == "who" else view.points.names[key] for key in (across, up))
    canvas.say(f"{subject(panels)} by {' and '.join(sides)}. Colours are simulated means.")
    cells = {}
    for metric in dict.fromkeys(panel.metric for panel in panels):
        own = [panel for panel in panels if panel.metric == metric]
        means = pd.concat([panel.rows["mean"] for panel in own])
        spread = means.min() > 0 and means.quantile(0.9) > WIDE * means.quantile(0.1)
        norm = (LogNorm if spread else Normalize)(means.min(), means.max())
        for panel in own:
            ax, table = panel.ax, panel.rows.set_index([up, across])[["mean", "estimate"]].unstack()
            values, cells[ax] = (
                table[name].reindex(index=index, columns=columns) for name in ("mean", "estimate")
            )
            mesh = ax.pcolormesh(values.to_numpy(float), norm=norm, rasterized=values.size > 2500)
            ax.spines[:].set_visible(False)
            ax.tick_params(length=0)
            ax.set_xticks([])
            ax.set_yticks(np.arange(len(index)) + 0.5, labels, linespacing=NAME_SPACING)
            ax.yaxis.set_inverted(up == "who" or not is_number(rows[up]))
            canvas.label(ax, x=axis_title(view, across), y=axis_title(view, up))
            _draw_best_decay(view, panel, across, up, columns, index)
        _colour_bar(canvas, mesh, [panel.ax for panel in own], metric, named)
    entries = {str(line.get_label()): line for panel in panels for line in panel.ax.lines}
    canvas.legend(entries)
    for meaning in entries:
        canvas.say(f"Circles joined by a dotted line are the {meaning}.")

    canvas.lay_out()
    for panel in panels:
        _label_columns(canvas, panel.ax, columns, across != "who" and is_number(rows[across]))
    if named:
        canvas.lay_out()
        for panel in panels:
            # Marks make sense only where a panel has all the rivals.
            marked = not set(view.rival_keys(panel.metric) or ["who"]) & set(others)
            _write_cells(canvas, panel.ax, cells[panel.ax], marked)


def _colour_bar(canvas: Canvas, mesh: Any, axes: list[Axes], metric: str, named: bool) -> None:
    # Only a layout engine keeps a bar below the map clear of the names of its columns.
    below = named and canvas.columns(2) == 1 and canvas.figure.get_layout_engine()
    place = {"location": "bottom", "pad": 0.04} if below else {}
    bar = canvas.figure.colorbar(mesh, ax=axes, label=literal(words(metric)), **place)
    bar.outline.set_visible(False)
    if isinstance(mesh.norm, LogNorm):
        plain_log_ticks(bar.ax.xaxis if below else bar.ax.yaxis)
    canvas.axes = [*canvas.axes, bar.ax]


def _label_columns(canvas: Canvas, ax: Axes, columns: Sequence, numbers: bool) -> None:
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


def _write_cells(canvas: Canvas, ax: Axes, cells: pd.DataFrame, marked: bool) -> None:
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


def _heat_axes(view: View, x: str | None, y: str | None) -> tuple[str, str]:
    asked = [
        name and ("who" if name in (view.by, view.heading) else axis_key(view, name))
        for name in (x, y)
    ]
    keys = sorted(keys_by_interest(view), key=lambda key: -view.points.table[key].nunique())
    if len(keys) == 1 or view.points.table[keys[1]].nunique() < 3:
        keys.insert(1, "who")
    pair = sorted(keys[:2], key=lambda key: (key != "who", key.startswith("trust.")))
    if "who" not in pair and not is_number(view.points.table[pair[1]]):
        pair.reverse()
    free = [*keys_besides(view, *filter(None, asked)), *{"who"} - set(asked)]
    spare = (key for key in pair if key in free)
    across, up = (name or next(spare) for name in asked)
    if across == up or {across, up} <= {"case", *view.points.case_numbers}:
        raise InputError("x and y must be different keys")
    return across, up


def _values(view: View, rows: pd.DataFrame, key: str) -> list:
    values = list(rows[key].unique())
    if key == "who":
        return [who for who in view.contenders if who in values]
    return sorted(values) if is_number(rows[key]) else values


def _draw_best_decay(
    view: View, panel: Panel, across: str, up: str, columns: Sequence, index: Sequence
) -> None:
    model = panel.values.get("who")
    for key, other, decays, values in (up, across, index, columns), (across, up, columns, index):
        if key != f"trust.{model}.decay" or panel.metric != "squared_error" or len(decays) < 2:
            continue
        if best := best_decays(view, panel.rows, key, other, values):
            centres = np.arange(len(decays)) + 0.5
            # A best decay beyond the cells is left out, rather than drawn at their edge.
            edges = 1.5 * decays[0] - 0.5 * decays[1], 1.5 * decays[-1] - 0.5 * decays[-2]
            places = [edges[0], *decays, edges[1]], [0, *centres, len(decays)]
            line = np.arange(len(values)) + 0.5, np.interp(best.decays, *places, np.nan, np.nan)
            # Where plain beta takes over, the best decay jumps: it takes no value in between.
            jumps = np.flatnonzero(np.diff(np.equal(best.decays, 1))) + 1
            line = np.insert(line[0], jumps, np.nan), np.insert(line[1], jumps, np.nan)
            look: dict = {"color": "#0b8fd6", "mfc": "white", "mec": "black", "mew": 0.7, "ms": 4.5}
            panel.ax.plot(*(line if key == up else line[::-1]), "o:", label=best.meaning, **look)
