"""The figure of calibration, for a study or a replay."""

from collections.abc import Mapping

import pandas as pd

from trustsim.agents.metrics.calibration import TRUST_BINS
from trustsim.analysis.output.figures.canvas import Canvas
from trustsim.analysis.output.figures.panels import Marks
from trustsim.analysis.output.labels import words
from trustsim.analysis.output.style import plain_log_ticks

FEWEST_RATINGS = 10
"""A bin with fewer ratings is noise, and is not drawn unless all are so small."""


def draw_calibration(
    canvas: Canvas, tables: Mapping[str, pd.DataFrame], marks: Marks, baseline: str | None = None
) -> None:
    """What followed each level of trust, with a panel for each table, under its title.

    Below each is a panel of counts, unless the user's axes leave no place for it. The ``baseline``
    is dotted, so that it hides no other.
    """
    count = len(tables)
    columns = count if canvas.columns(3) == 3 else 1
    height = min(canvas.width / columns + 0.7, 4.4)
    if len(canvas.given) == count:
        pairs = [(ax, None) for ax in canvas.panels(count, columns, height)]
    else:
        ratios = [3, 1] * (count // columns)
        axes: list = canvas.panels(2 * count, columns, height / 2, height_ratios=ratios)
        upper = [index for index in range(2 * count) if index // columns % 2 == 0]
        pairs = [(axes[index], axes[index + columns]) for index in upper]
    canvas.say("The mean outcome that followed each level of trust.")
    canvas.say("A calibrated model lies on the grey diagonal.")
    lines = {}
    for index, ((curves, counts), title) in enumerate(zip(pairs, tables, strict=True)):
        table, first = tables[title], index % columns == 0
        least = FEWEST_RATINGS if table["ratings"].max() >= FEWEST_RATINGS else 1
        curves.axline((0, 0), slope=1, color="0.8", linewidth=0.8)
        for name in (name for name in marks.colours if (table["model"] == name).any()):
            # Empty bins break the line, which would otherwise claim levels never predicted.
            own = table[table["model"] == name].set_index("bin").reindex(range(1, TRUST_BINS + 1))
            shown = own.where(own["ratings"] >= least)
            look: dict = marks.look(name) | {"linestyle": ":" if name == baseline else "-"}
            (lines[name],) = curves.plot(shown["trust"], shown["outcome"], **look)
            canvas.say(f"The dotted line is the {words(name)}.", name == baseline)
            if "ci_low" in table and shown["ci_low"].notna().any():
                ends = shown["ci_low"], shown["ci_high"]
                curves.vlines(shown["trust"], *ends, look["color"], lw=0.6)
                canvas.say("Bars are 95% intervals.")
            if counts:
                counts.plot(own["trust"], own["ratings"], lw=0.6, markersize=2, **look)
        curves.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        canvas.label(curves, title, y="mean outcome" * first)
        canvas.label(counts or curves, x="predicted trust")
        if counts:
            curves.tick_params(labelbottom=False)
            counts.set(xlim=curves.get_xlim(), yscale="log")
            plain_log_ticks(counts.yaxis)
            canvas.label(counts, y="ratings" * first)
        hidden = table["ratings"].between(1, least - 1).any()
        canvas.say(f"Levels with fewer than {least} ratings are left out.", hidden)
    canvas.say("Below are the ratings at each level.", pairs[0][1])
    canvas.legend(lines)
