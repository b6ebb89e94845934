"""Figures of a sweep: lines, heat maps, and panels of either for further keys."""

import numpy as np
from matplotlib.axes import Axes

from trustsim.analysis.output.figures.canvas import Canvas
from trustsim.analysis.output.figures.facets import (
    facets,
    interval_panels,
    share_limits,
    subject,
)
from trustsim.analysis.output.figures.heat_maps import heat_maps
from trustsim.analysis.output.figures.lettering import SLANTED, font, text_width
from trustsim.analysis.output.figures.panels import Marks, curves, theory_entry
from trustsim.analysis.output.figures.sweep_axes import (
    axis_key,
    axis_title,
    keys_besides,
    keys_by_interest,
)
from trustsim.analysis.output.labels import distinct_labels, words
from trustsim.analysis.output.style import plain_log_ticks
from trustsim.analysis.output.views.points import is_number
from trustsim.analysis.output.views.view import View

SURFACE = 5
"""Two keys with so many values each make a heat map."""
CROWD = 5
"""So many models are compared over cases in a heat map."""


def sweep(view: View, canvas: Canvas, x: str | None = None, y: str | None = None) -> None:
    """The figure that suits the swept keys."""
    numbered = x and view.points.key(x) in view.points.case_numbers
    if y or (suits_heat_map(view) and not numbered):
        heat_maps(view, canvas, x, y)
    else:
        lines(view, canvas, x)


def suits_heat_map(view: View) -> bool:
    sizes = view.points.table[view.keys].nunique()
    numbers = any(is_number(view.points.table[key]) for key in view.keys)
    crowded = not numbers and len(view.models) >= CROWD and sizes.max() >= 3
    return bool(crowded or (sizes >= SURFACE).sum() >= 2)


def lines(view: View, canvas: Canvas, x: str | None = None) -> None:
    """Each metric against one key. If its values are not numbers, each has a line of its own."""
    key = axis_key(view, x) if x else keys_by_interest(view)[0]
    rows = view.required(view.results.summary)
    others, title = keys_besides(view, key), axis_title(view, key)
    if not is_number(rows[key]):
        rows = rows.assign(y=view.points.column(rows, key))
        interval_panels(view, canvas, rows, others, list(rows["y"].unique()), title)
        return
    panels = facets(view, canvas, rows, others)
    values, marks = np.unique(rows[key]), Marks(view.contenders)
    canvas.say(f"{subject(panels)} against {title}.")
    for ax, own, metric, _ in panels:
        canvas.label(ax, x=title, y=words(metric))
        x_values = _scale(canvas, ax, values)[values.searchsorted(own[key])]
        curves(canvas, ax, own.assign(x=x_values), marks, theory_as_dashes=True)
    share_limits(canvas, panels, "y")
    canvas.legend(marks.entries(rows) | theory_entry(rows, "_"))


def _scale(canvas: Canvas, ax: Axes, values: np.ndarray) -> np.ndarray:
    """Choose a scale on which the values are spread out, and return their positions on it."""
    gaps = np.diff(values)
    if len(values) < 3 or gaps.max() <= 6 * gaps.min():
        ax.locator_params(axis="x", nbins=5, integer=values.dtype.kind != "f")
        ax.ticklabel_format(axis="x", useOffset=False)
        return values
    if (
        values[0] > 0
        and values[-1] > 2 * values[0]
        and np.ptp(ratios := np.diff(np.log(values))) <= 2 * ratios.min()
    ):
        ax.set_xscale("log")
        plain_log_ticks(ax.xaxis)
        return values
    labels = list(distinct_labels(values.tolist(), 3).values())
    # Nobody could guess a value that is thinned out here, so labels are slanted if need be.
    widest = max(text_width(f"{label}n", font("xtick.labelsize")) for label in labels)
    crowded = widest * len(labels) > canvas.size_of(ax)[0]
    ax.set_xticks(range(len(labels)), labels, **SLANTED if crowded else {})
    canvas.say("The swept values are drawn at equal steps.")
    return np.arange(len(values))
