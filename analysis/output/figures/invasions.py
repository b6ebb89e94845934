"""The chance of a takeover, beside the neutral chance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm

from trustsim.analysis.output.figures.canvas import NAME_SPACING, Canvas, drawing
from trustsim.analysis.output.figures.facets import MOST_PANELS
from trustsim.analysis.output.labels import distinct_labels, short_names
from trustsim.analysis.output.style import Plot, ink
from trustsim.analysis.output.views.points import is_number
from trustsim.analysis.studies.invasions.verdicts import INVADES, RESISTED

MOST_ROWS = 60
MARKS = {RESISTED: ("o", "white", "residents resist"), INVADES: ("X", "black", "mutant invades")}


def plot(rows: pd.DataFrame, swept: Sequence[str], ax: Any = None, figsize: Any = None) -> Plot:
    """A map for each pair over the last two numbers that are swept, or else a row for each."""
    names = short_names(swept)
    numbers = [key for key in swept if is_number(rows[key]) and rows[key].nunique() > 1][-2:]
    mapped = numbers if len(numbers) == 2 else []
    titles = rows["mutant"] + " among " + rows["resident"]
    for key in swept:
        if key not in mapped:
            titles += f", {names[key]} " + rows[key].map(distinct_labels(rows[key]))
    with drawing(ax, figsize) as canvas:
        if mapped:
            _maps(canvas, rows.assign(title=titles), {key: names[key] for key in mapped})
        else:
            _intervals(canvas, rows.assign(title=titles))
    return canvas.figure


def _intervals(canvas: Canvas, everything: pd.DataFrame) -> None:
    rows = everything.head(MOST_ROWS)
    (labels, line), places = canvas.row_names(rows["title"]), np.arange(len(rows))
    (ax,) = canvas.panels(1, 1, 1 + max(line, 0.3) * len(rows))
    ax.hlines(places, rows["ci_low"], rows["ci_high"], "C0")
    (simulated,) = ax.plot(rows["fixation"], places, "o", color="C0", clip_on=False)
    (neutral,) = ax.plot(rows["neutral"], places, "|", color="C1", markersize=14, mew=2)
    entries = {"simulated": simulated, "neutral": neutral}
    canvas.say("Points are simulated chances of a takeover, and bars their 95% intervals.")
    canvas.say("Thick dashes are the neutral chance.")
    if rows["theory"].notna().any():
        (entries["theory"],) = ax.plot(rows["theory"], places, "|", c=ink(), ms=10, clip_on=False)
        canvas.say("Thin dashes are theory.")
    ax.set_yticks(places, labels, linespacing=NAME_SPACING)
    ax.set(xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
    canvas.label(ax, x="chance of a takeover")
    canvas.legend(entries)
    _note_omissions(canvas, len(rows), len(everything))


def _maps(canvas: Canvas, rows: pd.DataFrame, axes: dict[str, str]) -> None:
    rows = rows.assign(ratio=rows["fixation"] / rows["neutral"])
    parts = list(rows.groupby("title", sort=False))[:MOST_PANELS]
    panels = canvas.panels(len(parts), canvas.columns(min(len(parts), 2)), 2.8)
    norm = TwoSlopeNorm(1, 0, max(rows["ratio"].max(), 2))
    for ax, (title, own) in zip(panels, parts, strict=True):
        _map(ax, own, axes, norm)
        canvas.label(ax, str(title), *axes.values())
    bar = canvas.figure.colorbar(
        panels[0].images[0], ax=panels, label="chance of a takeover ÷ neutral chance"
    )
    bar.set_ticks([0, 0.5, 1, *(tick for tick in bar.get_ticks() if 1 < tick <= (norm.vmax or 1))])
    entries = {str(line.get_label()): line for ax in panels for line in ax.lines}
    canvas.legend(entries)
    canvas.say("Colours are the simulated chance of a takeover, over the neutral chance.")
    canvas.say("Marks show where the two differ significantly.", entries)
    _note_omissions(canvas, len(parts), rows["title"].nunique())


def _map(ax: Axes, rows: pd.DataFrame, axes: dict[str, str], norm: TwoSlopeNorm) -> None:
    across, up = axes
    ratios, verdicts = (
        rows.pivot(index=up, columns=across, values=name) for name in ("ratio", "verdict")
    )
    ax.imshow(ratios, "RdBu_r", norm, aspect="auto", origin="lower")
    for verdict, (marker, face, meaning) in MARKS.items():
        y, x = np.nonzero(verdicts == verdict)
        edge = "black" if face == "white" else "white"
        if len(x):
            ax.plot(x, y, marker, mfc=face, mec=edge, mew=0.6, markersize=6, label=meaning)
    for axis, values in (ax.xaxis, ratios.columns), (ax.yaxis, ratios.index):
        axis.set_ticks(range(len(values)), list(distinct_labels(values, 3).values()))


def _note_omissions(canvas: Canvas, shown: int, total: int) -> None:
    if shown < total:
        canvas.note(f"The first {shown} of {total}. The table has all.")
