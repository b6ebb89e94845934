"""The figures of a study's results."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.analysis.output.figures import sweeps
from trustsim.analysis.output.figures.calibration import draw_calibration
from trustsim.analysis.output.figures.canvas import Canvas, drawing
from trustsim.analysis.output.figures.facets import facets, interval_panels, share_limits, subject
from trustsim.analysis.output.figures.heat_maps import heat_maps
from trustsim.analysis.output.figures.panels import Marks, curves, theory_entry
from trustsim.analysis.output.labels import words
from trustsim.analysis.output.style import Plot, ink, plain_log_ticks
from trustsim.analysis.output.views.points import is_number
from trustsim.analysis.output.views.raters import raters_note
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.results import ResultTables
from trustsim.analysis.studies.running.sweep import CASE
from trustsim.sim.layout import ALONE

TITLES = {"tick": "tick", "observations": "ratings so far", "age": "partner's age"}
AGAINST = {
    "tick": "over time",
    "observations": "by the number of ratings of the partner",
    "age": "by the ticks since the partner took its identity",
}
MOST_POINTS = 4
"""So many sweep points have their calibration drawn side by side."""
MOST_CASES = 6
"""So many cases of one model share a panel."""
MOST_LINEAR = 150
"""More ticks or ratings than this go on a logarithmic axis, if their bins widen."""


def plot(
    results: ResultTables, kind: str = "auto", ax: Any = None, figsize: Any = None, **options: Any
) -> Plot:
    """A matplotlib figure with a `caption`. For ``ax`` and ``figsize`` see `Canvas`.

    The options are those of `View`, and for a sweep `x` and `y`. One `Axes` gets the first metric.
    `kind` is "summary", "series", "learning", "ages", "calibration", "trust", "lines", "heatmap",
    or "auto": the summary, or for a sweep what suits its keys.
    """
    axes = {name: options.pop(name) for name in ("x", "y") if name in options}
    if kind in ("trust", "calibration"):
        options["metric"] = "estimate"
    view = View(results, **options)
    if isinstance(ax, Axes) and not options.get("metric"):
        options["metric"] = view.metrics[0]
        view = View(results, **options)
    if not (options.get("by") or axes) and _cases_can_be_curves(view, kind):
        options.update(metric=view.metrics, by=CASE)
        view = View(results, **options)
    kinds: dict[str, Any] = {
        "auto": sweeps.sweep if view.keys else summary,
        "summary": summary,
        "series": series,
        "learning": learning,
        "ages": ages,
        "calibration": calibration,
        "trust": trust,
        "lines": sweeps.lines,
        "heatmap": heat_maps,
    }
    if kind not in kinds:
        raise unknown("kind of figure", kind, kinds)
    if axes and kinds[kind] not in (sweeps.sweep, heat_maps) and (kind, *axes) != ("lines", "x"):
        raise InputError("x and y choose the swept keys of a heat map, and x that of lines.")
    with drawing(ax, figsize) as canvas:
        kinds[kind](view, canvas, **axes)
    return canvas.figure


def _cases_can_be_curves(view: View, kind: str) -> bool:
    """Whether each of a few cases would otherwise get a panel with one curve in it."""
    if CASE not in view.keys or view.by != "model" or len(view.models) > 1:
        return False
    numbers = [key for key in view.keys if is_number(view.points.table[key])]
    swept = kind == "lines" or (kind == "auto" and not sweeps.suits_heat_map(view))
    curved = kind in ("series", "learning", "ages", "calibration") or (swept and bool(numbers))
    return curved and view.points.table[CASE].nunique() <= MOST_CASES


def summary(view: View, canvas: Canvas) -> None:
    """Means after the burn-in, for all partners together and for each group of them."""
    split = view.group == "all" and view.by == "model"
    rows = view.required(view.results.summary, every_group=split)
    groups = [name for name in view.groups() if name in set(rows["group"])]
    if split and len(groups) > 1:
        rows, names, title = rows.assign(y=rows["group"]), ["all", *groups], "partner's group"
    else:
        rows = view.required(view.results.summary)
        rows = rows.assign(y=rows["who"])
        names, title = [who for who in view.contenders if who in set(rows["who"])], ""
    interval_panels(view, canvas, rows, view.keys, names, title)


def series(view: View, canvas: Canvas) -> None:
    """Each metric over time. A curve has a gap wherever nothing was scored."""
    view.required(view.results.series)
    rows = view.rows(view.results.series, unscored=True)
    curve = [rows[name] for name in (*view.keys, "who", "metric")]
    _over(
        view, canvas, rows[rows["mean"].groupby(curve, dropna=False).transform("count") > 0], "tick"
    )


def learning(view: View, canvas: Canvas) -> None:
    """Each metric against the ratings so far. Risks by parameter get a panel for each."""
    rows = view.required(view.results.learning)
    # The highest counts are reached by a pair or two, and say nothing.
    _over(view, canvas, rows[~_in_tail(view, rows, "observations")], "observations")


def ages(view: View, canvas: Canvas) -> None:
    """Each metric against the ticks since the partner took its identity."""
    rows = view.required(view.results.ages).assign(theory=np.nan)
    _over(view, canvas, rows[~_in_tail(view, rows, "age")], "age")


def calibration(view: View, canvas: Canvas) -> None:
    """The mean outcome that followed each level of trust, with a column for each sweep point."""
    table = view.results.calibration
    rows = view.required(table.assign(metric=view.metrics[0], mean=table["outcome"]))
    points = rows.assign(model=rows["who"]).groupby(
        ["metric", *view.keys], sort=False, dropna=False
    )
    if len(points) > MOST_POINTS:
        raise InputError(f"This figure shows up to {MOST_POINTS} points. Choose them with `where`.")
    tables = {
        view.points.name(dict(zip(view.keys, values, strict=True))): own
        for (_, *values), own in points
    }
    draw_calibration(canvas, tables, Marks(view.contenders))
    canvas.note(raters_note(rows))


def trust(view: View, canvas: Canvas) -> None:
    """The mean estimate over time beside the truth, with a panel for each group of partners."""
    if not {"estimate", "truth"} <= set(view.results.summary["metric"]):
        raise InputError('This figure needs the scenario to have metrics = ["estimate", "truth"].')
    split = view.group == "all" and len(view.groups()) > 1
    series = view.results.series
    series = series.assign(x=(series["tick"] + series["last"]) / 2)
    cell = [*view.results.swept, "model", "rater_group", "group", "tick"]
    truths = series.loc[series["metric"] == "truth", [*cell, "mean"]]
    rows = view.required(series, every_group=split)
    rows = rows.merge(truths.rename(columns={"mean": "truth"}), on=cell)
    rows = rows[rows["group"] != "all"] if split else rows
    marks = Marks(view.contenders)
    canvas.say("Mean trust in partners over time. The dashed line is their true mean outcome.")
    for ax, own, _, _ in facets(view, canvas, rows, [*view.keys, *["group"] * split]):
        canvas.label(ax, x=_title(rows, "tick"), y="trust")
        ax.locator_params(nbins=5)
        for who, line in own.groupby("who", sort=False):  # Bands would hide these curves.
            marks.line(ax, line["x"], line["mean"], str(who))
        # Thin and at the back, so that a truth that swings fast does not hide the estimates.
        (truth,) = ax.plot(own.groupby("x")["truth"].mean(), "--", color=ink(), lw=0.7, zorder=1)
    canvas.legend(marks.entries(rows) | {"the truth": truth})


def _widen(rows: pd.DataFrame, column: str) -> bool:
    """Whether the first bins hold one number each, and later ones more."""
    alone = rows["last"] == rows[column]
    return bool(alone[rows[column] <= ALONE].all() and not alone.all())


def _title(rows: pd.DataFrame, column: str) -> str:
    """For the axis of ticks, ratings or ages. It says what each value is a mean of."""
    title, width = TITLES[column], (rows["last"] - rows[column]).max() + 1
    if _widen(rows, column):
        return f"{title} (bins widen past {ALONE})"
    return title if width == 1 else f"{title} (bins of {width:,})"


def _in_tail(view: View, rows: pd.DataFrame, column: str) -> pd.Series:
    """Whether a row comes after the last of its curve whose interval is of the usual width."""
    curve = [rows[name] for name in (*view.keys, "who", "metric")]
    width = rows["ci_high"] - rows["ci_low"]
    usual = width <= 2 * width.groupby(curve).transform("median")
    return rows[column] > rows[column].where(usual).groupby(curve).transform("max")


def _over(view: View, canvas: Canvas, rows: pd.DataFrame, column: str) -> None:
    rows = rows.assign(x=(rows[column] + rows["last"]) / 2)
    by_parameter = "parameter" in rows and rows["parameter"].replace("", None).notna().all()
    marks = Marks(view.contenders)
    panels = facets(view, canvas, rows, [*view.keys, *["parameter"] * bool(by_parameter)])
    canvas.say(f"{subject(panels)} {AGAINST[column]}.")
    for ax, own, metric, _ in panels:
        canvas.label(ax, x=_title(rows, column), y=words(metric))
        if rows["x"].max() > MOST_LINEAR and _widen(rows, column):
            ax.set_xscale("symlog", linthresh=1, linscale=0.3)
            plain_log_ticks(ax.xaxis)
        else:
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        curves(canvas, ax, own, marks)
    share_limits(canvas, panels, "y")
    canvas.legend(marks.entries(rows) | theory_entry(rows))
