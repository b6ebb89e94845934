"""Drawing on one pair of axes. Theory is lines or dashes, and simulation is points or bands."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from trustsim.agents.compiler.records import Array
from trustsim.analysis.output.figures.canvas import NAME_SPACING, Canvas
from trustsim.analysis.output.style import Colour, colours, ink

POINTS_PER_INCH = 5
_SHAPES = [
    (shape, filled) for shapes in ("osD^vP", "X<>*") for filled in (True, False) for shape in shapes
]
"""Few shapes can be told apart when small, so each comes filled and hollow."""


class Marks:
    """Each contender's colour and marker, which tell them apart in grey print too."""

    def __init__(self, names: Sequence[str], fixed: Mapping[str, Colour] | None = None) -> None:
        self.colours = colours(names) | dict(fixed or {})
        self._shapes = dict(zip(self.colours, cycle(_SHAPES)))

    def look(self, name: str) -> dict[str, Any]:
        """The options of `Axes.plot` that draw a contender."""
        (shape, filled), colour = self._shapes[name], self.colours[name]
        face, edge = (colour, 0.4) if filled else ("none", 0.8)
        return {"color": colour, "marker": shape, "markerfacecolor": face, "markeredgewidth": edge}

    def line(self, ax: Axes, x: pd.Series, y: pd.Series, name: str) -> Line2D:
        """A thin line with a few markers, which take turns with the other contenders'."""
        turn = list(self.colours).index(name) / len(self.colours)
        return ax.plot(x, y, markevery=(0.3 * turn, 0.3), linewidth=0.8, **self.look(name))[0]

    def entries(self, rows: pd.DataFrame) -> dict[str, Line2D]:
        """For a legend: those who have any of these rows."""
        present = set(rows["who"])
        names = (name for name in self.colours if name in present)
        return {name: Line2D([], [], linestyle="", **self.look(name)) for name in names}


def theory_entry(rows: pd.DataFrame, marker: str = "") -> dict[str, Line2D]:
    """For a legend, if there is any theory. Its name is one that no model's can hide."""
    line = Line2D([], [], color=ink(), ls="" if marker else "-", marker=marker, ms=9, mew=1)
    name = "exact theory" if (rows["who"] == "theory").any() else "theory"
    return {name: line} if rows["theory"].notna().any() else {}


def curves(
    canvas: Canvas, ax: Axes, rows: pd.DataFrame, marks: Marks, theory_as_dashes: bool = False
) -> None:
    """Each contender's values against the column `x`, on the scales that the axes already have.

    Theory that is known only at the values of `x` is drawn as dashes, and not as a line.
    """
    known = rows["theory"].notna()
    canvas.say("Points are simulated means.")
    canvas.say("Bands are their 95% intervals.", rows["ci_low"].notna().any())
    theory_look: dict = {"linestyle": "-", "marker": ""}
    if theory_as_dashes:
        theory_look = {"linestyle": "", "marker": "_", "markersize": 9, "markeredgewidth": 1}
        canvas.say("Dashes are exact theory, at the swept values.", known.any())
    else:
        canvas.say("Solid lines are exact theory.", known.any())
    most = max(int(POINTS_PER_INCH * canvas.size_of(ax)[0]), 12)
    each = rows.sort_values("x", kind="stable").groupby("who", sort=False)
    drawn: dict[bytes, str] = {}
    for turn, (who, own) in enumerate(each):
        x, mean, theory = (own[name].to_numpy(float) for name in ("x", "mean", "theory"))
        colour = marks.colours[who]
        if hidden := drawn.get(mean.tobytes()):
            canvas.say_last(f"Where {who} and {hidden} are equal, the first hides the second.")
        drawn[mean.tobytes()] = who
        ax.plot(x, theory, color=colour, **theory_look)
        scored = np.flatnonzero(~np.isnan(mean))
        places = ax.xaxis.get_transform().transform(x[scored]).ravel()
        shown = scored[_spread(places, most, turn / len(each))]
        if theory_as_dashes or np.isnan(theory).any():
            ax.plot(x, mean, color=colour, linewidth=0.9, linestyle=":", marker="")
            canvas.say("Dotted lines only join values.")
        ax.plot(x[shown], mean[shown], linestyle="", zorder=3, **marks.look(who))
        low, high = own["ci_low"].to_numpy(float), own["ci_high"].to_numpy(float)
        ax.fill_between(x, low, high, color=colour, alpha=min(0.2, 0.8 / len(each)), linewidth=0)
    ax.update_datalim(np.c_[rows["x"], rows["x"]], updatey=False)  # Values may stop short.
    _fit_height(ax, rows)


def _fit_height(ax: Axes, rows: pd.DataFrame) -> None:
    """An interval from few observations can be very wide, and must not flatten the curves."""
    most = 1.5 * (rows["ci_high"] - rows["ci_low"]).groupby(rows["who"]).transform("median")
    low, high = (
        rows[end].clip(rows["mean"] - most, rows["mean"] + most) for end in ("ci_low", "ci_high")
    )
    values = pd.concat([low, high, rows["mean"], rows["theory"]])
    pad = 0.05 * (values.max() - values.min() or 1)
    ax.set_ylim(values.min() - pad, values.max() + pad)


def intervals(
    canvas: Canvas, ax: Axes, rows: pd.DataFrame, marks: Marks, names: Mapping[Any, str]
) -> None:
    """Each contender's mean and interval, in the line for its entry in the column `y`.

    ``names`` has the label of each line, from the top down.
    """
    canvas.say("Points are means.")
    canvas.say("Bars are their 95% intervals.", rows["ci_low"].notna().any())
    canvas.say("Upright dashes are exact theory.", rows["theory"].notna().any())
    present = [who for who in marks.colours if who in set(rows["who"])]
    shared = rows["y"].duplicated().any()
    step = 0.7 / len(present) if shared else 0
    for index, who in enumerate(present):
        own, colour = rows[rows["who"] == who], marks.colours[who]
        offset = step * (index - (len(present) - 1) / 2)
        y = own["y"].map(list(names).index).to_numpy(float) + offset
        ax.hlines(y, own["ci_low"], own["ci_high"], color=colour, linewidth=1.2)
        ax.plot(own["theory"], y, "|", color=ink(), markersize=9, markeredgewidth=0.9)
        ax.plot(own["mean"], y, linestyle="", **marks.look(who))
    between = np.arange(1, len(names)) - 0.5
    ax.hlines(between, 0, 1, ink(), alpha=0.12, lw=0.6, transform=ax.get_yaxis_transform())
    ax.set_yticks(range(len(names)), list(names.values()), linespacing=NAME_SPACING)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=6)
    ax.margins(x=0.08)


def _spread(positions: Array, most: int, shift: float) -> Array:
    """The indices of a few points, spread evenly along the axis.

    Each curve has its own ``shift``, a share of a step, so that its points hide no other's.
    """
    if len(positions) <= 2 * most:
        return np.arange(len(positions))
    wanted = positions[0] + np.ptp(positions) * (np.arange(most) + shift) / (most - 1)
    wanted = wanted[wanted <= positions[-1]]
    return np.unique(np.searchsorted(positions, wanted).clip(max=len(positions) - 1))
