"""The charts by tick, as options for Apache ECharts, which draws them in the browser.

Users' names go in only as data, never into a formatter, so they stay text.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from trustsim.agents.compiler.records import Array
from trustsim.analysis.live.pair import KEPT, Pair
from trustsim.analysis.output.style import colours

Option = dict[str, Any]
GREY = "#8a8a8a"  # It reads on both the light and the dark theme.


def shades(names: Iterable[str]) -> dict[str, str]:
    """The colours that these models or groups have in a study's figures."""
    return {name: to_hex(colour) for name, colour in colours(names).items()}


def pair(pair: Pair, shade: Mapping[str, str]) -> Option:
    """The truth, the outcomes and each estimate, over the ticks that the pair has kept."""
    moments, ticks = pair.moments, [moment.tick for moment in pair.moments]
    truth = _line("truth", ticks, [moment.truth for moment in moments], GREY)
    truth["lineStyle"] = {"width": 5, "opacity": 0.7}
    outcomes = _points("outcome", ticks, [moment.outcome for moment in moments], GREY)
    estimates = [
        _line(name, ticks, [each.estimates.get(name, math.nan) for each in moments], shade[name])
        for name in pair.models
    ]
    span = {"min": max(pair.run.tick - KEPT, 0), "max": max(pair.run.tick, 20)}
    series = [*(line | {"step": "middle"} for line in (truth, *estimates)), outcomes]
    return _axes(span, {"name": "mean outcome", "min": 0, "max": 1, "interval": 0.25}, series)


def running(
    ticks: Array,
    metric: str,
    simulated: Mapping[str, Array],
    theory: Mapping[str, Array],
    shade: Mapping[str, str],
) -> Option:
    """Theory as lines and the run as points."""
    series, reached = [], ticks.tolist()
    for name, means in simulated.items():
        series.append(_points(name, reached, means.tolist(), shade[name]))
        if name in theory and not np.isnan(theory[name]).all():
            series.append(_line(f"{name}, theory", reached, theory[name].tolist(), shade[name]))
    return _axes({"min": 0, "max": max([20, *reached])}, {"name": metric, "scale": True}, series)


def shares(by_tick: Mapping[int, Array], shade: Mapping[str, str]) -> Option:
    """Each group's share of those who are present."""
    series = [
        _line(name, list(by_tick), [each.item(index) for each in by_tick.values()], colour)
        for index, (name, colour) in enumerate(shade.items())
    ]
    y = {"name": "share", "min": 0, "max": 1, "interval": 0.5}
    return _axes({"min": 0, "max": max(20, *by_tick)}, y, series)


def rounded(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else float(f"{value:.4g}")


def _axes(x: Option, y: Option, series: list[Option]) -> Option:
    axis = {"type": "value", "axisLine": {"lineStyle": {"color": GREY}}, "splitNumber": 4}
    axis["axisLabel"] = {"hideOverlap": True}
    faint = {"lineStyle": {"color": GREY, "opacity": 0.15}}
    return {
        "animation": False,
        "tooltip": {"trigger": "axis", "confine": True},
        "grid": {"left": 68, "right": 44, "top": 10, "bottom": 22},
        "xAxis": axis | {"name": "tick", "splitLine": {"show": False}} | x,
        "yAxis": axis | {"nameLocation": "middle", "nameGap": 53, "splitLine": faint} | y,
        "series": [each | {"id": index} for index, each in enumerate(series)],
    }


def _line(name: str, ticks: list[int], values: list[float], colour: str) -> Option:
    """It has a gap where a value is missing."""
    data = list(zip(ticks, map(rounded, values), strict=True))
    look = {"color": colour, "showSymbol": False, "lineStyle": {"width": 1.6}}
    return {"type": "line", "name": name, "data": data} | look


def _points(name: str, ticks: list[int], values: list[float], colour: str) -> Option:
    data = [(t, rounded(v)) for t, v in zip(ticks, values, strict=True) if math.isfinite(v)]
    return {"type": "scatter", "name": name, "data": data, "color": colour, "symbolSize": 4.5}
