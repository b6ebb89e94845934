"""Heat maps of a sweep."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from trustsim.agents.errors import InputError
from trustsim.analysis.output.figures.best_decays import draw_best_decay
from trustsim.analysis.output.figures.canvas import NAME_SPACING, Canvas
from trustsim.analysis.output.figures.facets import TALLEST, Panel, facets, subject
from trustsim.analysis.output.figures.heat_labels import label_columns, write_cells
from trustsim.analysis.output.figures.sweep_axes import (
    axis_key,
    axis_title,
    keys_besides,
    keys_by_interest,
)
from trustsim.analysis.output.labels import distinct_labels, words
from trustsim.analysis.output.style import literal, plain_log_ticks
from trustsim.analysis.output.views.points import is_number, is_parameter
from trustsim.analysis.output.views.standings import standings
from trustsim.analysis.output.views.view import View

WIDE = 10
"""Means whose outer deciles differ by more than this factor are coloured by their logarithms."""


def heat_maps(view: View, canvas: Canvas, x: str | None = None, y: str | None = None) -> None:
    """Simulated means over two keys; or over the models and one key, with the best marked."""
    rows = standings(view).dropna(subset="mean")
    across, up = _heat_axes(view, x, y)
    if across == "who" and not (x or y) and canvas.columns(2) == 1:
        across, up = up, across  # Names are easier to fit beside a narrow map than under it.
    others = keys_besides(view, across, up) + ([] if "who" in (across, up) else ["who"])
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

    def grid(panel: Panel, values: str) -> pd.DataFrame:
        table = panel.rows.pivot(index=up, columns=across, values=values)
        return table.reindex(index=index, columns=columns)

    for metric in dict.fromkeys(panel.metric for panel in panels):
        own = [panel for panel in panels if panel.metric == metric]
        norm = _colour_scale(pd.concat([panel.rows["mean"] for panel in own]))
        for panel in own:
            ax, means = panel.ax, grid(panel, "mean").to_numpy(float)
            mesh = ax.pcolormesh(means, norm=norm, rasterized=means.size > 2500)
            ax.spines[:].set_visible(False)
            ax.tick_params(length=0)
            ax.set_xticks([])
            ax.set_yticks(np.arange(len(index)) + 0.5, labels, linespacing=NAME_SPACING)
            ax.yaxis.set_inverted(not is_number(rows[up]))
            canvas.label(ax, x=axis_title(view, across), y=axis_title(view, up))
            draw_best_decay(view, panel, across, up, columns, index)
        _colour_bar(canvas, mesh, [panel.ax for panel in own], metric, named)
    entries = {str(line.get_label()): line for panel in panels for line in panel.ax.lines}
    canvas.legend(entries)
    for meaning in entries:
        canvas.say(f"Circles joined by a dotted line are the {meaning}.")

    canvas.lay_out()
    for panel in panels:
        label_columns(canvas, panel.ax, columns, is_number(rows[across]))
    if named:
        canvas.lay_out()
        for panel in panels:
            # Marks make sense only where a panel has all the rivals.
            marked = not set(view.rival_keys(panel.metric) or ["who"]) & set(others)
            write_cells(canvas, panel.ax, grid(panel, "estimate"), marked)


def _colour_scale(means: pd.Series) -> Normalize:
    wide = means.min() > 0 and means.quantile(0.9) > WIDE * means.quantile(0.1)
    return (LogNorm if wide else Normalize)(means.min(), means.max())


def _colour_bar(canvas: Canvas, mesh: Any, axes: list[Axes], metric: str, named: bool) -> None:
    # Only a layout engine keeps a bar below the map clear of the names of its columns.
    below = named and canvas.columns(2) == 1 and canvas.figure.get_layout_engine()
    place = {"location": "bottom", "pad": 0.04} if below else {}
    bar = canvas.figure.colorbar(mesh, ax=axes, label=literal(words(metric)), **place)
    bar.outline.set_visible(False)
    if isinstance(mesh.norm, LogNorm):
        plain_log_ticks(bar.ax.xaxis if below else bar.ax.yaxis)
    canvas.axes = [*canvas.axes, bar.ax]


def _heat_axes(view: View, x: str | None, y: str | None) -> tuple[str, str]:
    """The columns that go across and up: those asked for, or else those with the most values."""
    asked = [
        name and ("who" if name in (view.by, view.heading) else axis_key(view, name))
        for name in (x, y)
    ]
    keys = sorted(keys_by_interest(view), key=lambda key: -view.points.table[key].nunique())
    if len(keys) == 1 or view.points.table[keys[1]].nunique() < 3:
        keys.insert(1, "who")
    # Contenders go across and a model's parameter up, but names are best read from the side.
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
