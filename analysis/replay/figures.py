"""A replay's figures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from trustsim.agents.schema import unknown
from trustsim.analysis.output.figures.calibration import draw_calibration
from trustsim.analysis.output.figures.canvas import Canvas, drawing
from trustsim.analysis.output.figures.panels import Marks, intervals
from trustsim.analysis.output.labels import words
from trustsim.analysis.output.style import Plot
from trustsim.analysis.replay.findings import ReplayTables
from trustsim.analysis.replay.requested import BASE_RATE

GREY = (0.45, 0.45, 0.45)


def plot(result: ReplayTables, kind: str, ax: Any = None, figsize: Any = None) -> Plot:
    """The figure of that name in `FIGURES`. Given fewer axes than panels, it draws the first."""
    if kind not in FIGURES:
        raise unknown("figure", kind, FIGURES)
    with drawing(ax, figsize) as canvas:
        FIGURES[kind](result, canvas, Marks(result.record["models"], {BASE_RATE: GREY}))
    return canvas.figure


def scores(result: ReplayTables, canvas: Canvas, marks: Marks) -> None:
    """Each model's mean score, with its 95% interval."""
    summary = result.summary
    rows = summary.assign(who=summary["model"], y=summary["model"], theory=np.nan)
    metrics = list(rows.groupby("metric", sort=False))[: len(canvas.given) or None]
    names, columns = list(rows["model"].unique()), canvas.columns(len(metrics))
    labels, line = canvas.row_names(names, columns)
    panels = canvas.panels(len(metrics), columns, 0.7 + line * len(names))
    canvas.say("Each model's score.")
    for index, (ax, (metric, own)) in enumerate(zip(panels, metrics, strict=True)):
        intervals(canvas, ax, own, marks, dict(zip(names, labels, strict=True)))
        ax.tick_params(labelleft=bool(canvas.given) or index % columns == 0)
        canvas.label(ax, x=words(str(metric)))


def calibration(result: ReplayTables, canvas: Canvas, marks: Marks) -> None:
    """What followed each level of trust. A calibrated model lies on the diagonal."""
    draw_calibration(canvas, {"": result.calibration}, marks, BASE_RATE)


def trust(result: ReplayTables, canvas: Canvas, marks: Marks) -> None:
    """Trust in the busiest ratees over time. Each point is a mean over neighbouring ratings."""
    ratees = list(result.series.groupby("ratee", sort=False))[: len(canvas.given) or None]
    panels, entries = canvas.panels(len(ratees), 1, 1.4 + 0.8 / len(ratees)), {}
    canvas.say("Lines are trust in the busiest ratees, and grey dots their outcomes.")
    canvas.say("Each is a mean over neighbouring ratings.", result.series["ratings"].max() > 1)
    for ax, (ratee, rows) in zip(panels, ratees, strict=True):
        seen = rows[rows["model"] == BASE_RATE]
        (entries["outcomes"],) = ax.plot(seen["time"], seen["outcome"], ".", color="0.7")
        for name in result.record["models"]:
            own = rows[rows["model"] == name]
            entries[name] = marks.line(ax, own["time"], own["trust"], name)
        ax.set_ylim(-0.04, 1.04)
        title = f"ratee {ratee!s:.50}: {np.sum(seen['ratings']):,} ratings"
        canvas.label(ax, title * ("ratee" in result.record["read"]), y="trust")
        if pd.api.types.is_datetime64_any_dtype(result.series["time"]):
            # Dates must fit as they are: to thin them out might drop those that name the year.
            locator = AutoDateLocator(minticks=2, maxticks=max(int(1.5 * canvas.width), 5))
            ax.xaxis.set_major_locator(locator)
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    ends = [end for ax in panels for end in ax.get_xlim()]
    for ax in panels:
        ax.set_xlim(min(ends), max(ends))
        if canvas.given or ax is panels[-1]:
            canvas.label(ax, x="time" if "time" in result.record["read"] else "row")
        else:
            ax.tick_params(labelbottom=False)
            ax.xaxis.offsetText.set_visible(False)
    canvas.legend(entries)


FIGURES = {"scores": scores, "calibration": calibration, "trust": trust}
