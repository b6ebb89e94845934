"""A figure with one panel for each metric and each value of some other columns."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from trustsim.analysis.output.figures.canvas import Canvas
from trustsim.analysis.output.figures.panels import Marks, intervals, theory_entry
from trustsim.analysis.output.labels import listed, words
from trustsim.analysis.output.views.raters import raters_note
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.tables.raters import listed_guides

MOST_PANELS = 12
TALLEST = 9
"""Inches: what still fits a page."""


class Panel(NamedTuple):
    ax: Axes
    rows: pd.DataFrame
    metric: str
    values: dict[str, Any]


def facets(
    view: View,
    canvas: Canvas,
    rows: pd.DataFrame,
    keys: Sequence[str],
    height: float | None = None,
    most_columns: int = 3,
) -> list[Panel]:
    """Titled, empty panels, each with its rows. If there are too many, the figure says so."""
    parts = _parts(view, rows, keys)
    shown = list(islice(parts, max(MOST_PANELS, len(canvas.given))))
    # Where it can, each value of the last key keeps to one column.
    paired = len(shown) == 4 or (len(shown) <= 8 and keys and rows[keys[-1]].nunique() == 2)
    columns = canvas.columns(min(len(shown), 2 if paired else 3, most_columns))
    lines = math.ceil(len(shown) / columns)
    usual = {1: 3.3, 2: 2.5}.get(max(columns, lines), 2.0)
    fitted = max(min(usual, 0.7 * canvas.width, (TALLEST - 1) / lines), 1.3)
    axes = canvas.panels(len(shown), columns, height or fitted)
    panels = [Panel(ax, *part) for ax, part in zip(axes, shown, strict=True)]
    for panel in panels:
        unbroken = "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"
        canvas.label(panel.ax, view.points.name(panel.values).replace(" = ", unbroken))
    canvas.note(raters_note(rows))
    if guides := listed_guides(rows["guide"].unique()):
        canvas.say_last(f"Raters who choose by trust are guided by {guides}.")
    if next(parts, None):
        canvas.note(f"The first {len(shown)} panels. Choose others with `where` or `metric`.")
    return panels


def interval_panels(
    view: View,
    canvas: Canvas,
    rows: pd.DataFrame,
    keys: Sequence[str],
    names: Sequence[str],
    title: str = "",
) -> None:
    """Panels of means, with a line for each of the ``names`` in the column `y`."""
    marks, shared = Marks(view.contenders), not rows["y"].equals(rows["who"])
    several = len(view.metrics) > 1 or bool(keys)
    labels, line = canvas.row_names(names, canvas.columns(1 + several))
    line = max(line, 0.1 * (rows["who"].nunique() + 1) * shared)
    panels = facets(view, canvas, rows, keys, min(0.8 + line * len(names), TALLEST), 2)
    canvas.say(f"{subject(panels)} by {title or ('case' if shared else view.heading)}.")
    for ax, own, metric, _ in panels:
        intervals(canvas, ax, own, marks, dict(zip(names, labels, strict=True)))
        canvas.label(ax, x=words(metric), y=title)
    share_limits(canvas, panels, "x")
    canvas.legend((marks.entries(rows) if shared else {}) | theory_entry(rows, "|"))


def subject(panels: Sequence[Panel]) -> str:
    """The start of a caption, such as "Squared error and regret"."""
    metrics = listed(dict.fromkeys(words(panel.metric) for panel in panels), MOST_PANELS)
    return metrics[0].upper() + metrics[1:]


def share_limits(canvas: Canvas, panels: Sequence[Panel], axis: str) -> None:
    """Give a metric's panels one range on the "x" or "y" axis, and label only what differs."""
    for metric in {panel.metric for panel in panels}:
        axes = [panel.ax for panel in panels if panel.metric == metric]
        limits = [limit for ax in axes for limit in getattr(ax, f"get_{axis}lim")()]
        for ax in axes:
            ax.set(**{f"{axis}lim": (min(limits), max(limits))})
    # The user's axes may lie anywhere, so each keeps its labels.
    for before, panel in pairwise([] if canvas.given else panels):
        inner = not panel.ax.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        if inner and (axis == "x" or before.metric == panel.metric):
            panel.ax.tick_params(labelleft=False)
            panel.ax.set_ylabel("")


def _parts(
    view: View, rows: pd.DataFrame, keys: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, str, dict[str, Any]]]:
    for metric in view.metrics:
        own = rows[rows["metric"] == metric]
        for (_, *values), part in own.groupby(["metric", *keys], sort=False, dropna=False):
            yield part, metric, dict(zip(keys, values, strict=True))
