"""Text that fits its place in a figure. Lengths are in inches."""

import re
from functools import lru_cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Locator

from trustsim.analysis.output.style import literal

SMALLEST = 6
"""Points: no text is shrunk below this."""
SLANTED: dict = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}


def font(setting: Any) -> FontProperties:
    """The font whose size this matplotlib setting gives, such as "legend.fontsize"."""
    return FontProperties(size=mpl.rcParams[setting])


def text_width(text: str, face: FontProperties) -> float:
    return max(_line_width(line, face.copy()) for line in text.split("\n"))


def text_height(text: str, face: FontProperties) -> float:
    return (1 + 1.2 * text.count("\n")) * face.get_size_in_points() / 72


def wrapped(name: object, width: float, face: FontProperties) -> str:
    """A user's whole name as a label. Lines end after a space or an underscore, if they can."""
    lines = [""]
    # A short aside in brackets stays on one line.
    for word in re.split(r"(?<=[ _])(?![^(]{0,16}\)$)", str(name).replace("\n", " ")):
        for piece in [word] if text_width(word, face) <= 1.3 * width else word:
            if lines[-1] and text_width((lines[-1] + piece).rstrip(), face) > width:
                lines.append("")
            lines[-1] += piece
    return literal("\n".join(line.rstrip() for line in lines))


class RoomyTicks(Locator):
    """Another locator's ticks; or every second or third, where their labels would touch.

    It decides as the figure is drawn, and so follows any later change of size or limits.
    """

    def __init__(self, ticks: Locator, axis: Axis) -> None:
        self._ticks, self._axis = ticks, axis

    def __call__(self) -> Any:
        values, axis = np.asarray(self._ticks()), self._axis
        low, high = sorted(axis.get_view_interval())
        slack = 1e-9 * (high - low)
        values = values[(low - slack <= values) & (values <= high + slack)]
        if len(values) < 2:
            return values
        labels = axis.get_major_formatter().format_ticks(values.tolist())
        places, sizes = self._places(values), np.array(list(map(self._size, labels)))
        for step in range(1, len(values) + 1):
            # The shortest labels are the roundest numbers.
            first = min(range(step), key=lambda i: np.mean([*map(len, labels[i::step])]))
            at, size = places[first::step], sizes[first::step]
            if (abs(np.diff(at)) >= (size[1:] + size[:-1]) / 2).all():
                break
        return values[first::step]

    def _places(self, values: np.ndarray) -> np.ndarray:
        axis, axes = self._axis, self._axis.axes
        ends = axis.get_transform().transform(np.array(axis.get_view_interval())).ravel()
        pixels = axes.bbox.width if axis is axes.xaxis else axes.bbox.height
        scaled = axis.get_transform().transform(values.astype(float)).ravel()
        return scaled / (ends[1] - ends[0]) * pixels / axes.figure.dpi

    def _size(self, label: str) -> float:
        """What a label takes along the axis, with a gap."""
        sample = self._axis.majorTicks[0].label1
        face, slant = sample.get_fontproperties(), np.radians(sample.get_rotation())
        if self._axis is self._axis.axes.yaxis:
            return 1.1 * text_height(label, face)
        if slant:
            return 1.1 * text_height(label, face) / abs(np.sin(slant))
        return text_width(re.sub(r"\\mathdefault|[${}]", "", label) + "n", face)

    def set_params(self, **options: Any) -> None:
        self._ticks.set_params(**options)

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return self._ticks.nonsingular(v0, v1)

    def view_limits(self, vmin: float, vmax: float) -> tuple[float, float]:
        return self._ticks.view_limits(vmin, vmax)


@lru_cache(4096)
def _line_width(line: str, face: FontProperties) -> float:
    return text_to_path.get_text_width_height_descent(line, face, ismath=False)[0] / 72
