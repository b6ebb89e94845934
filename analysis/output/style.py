"""The look of every figure, and its files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from trustsim.analysis.output.tables.markup import latex_text

Colour = tuple[float, float, float]

WIDTH = 6.4
"""Inches: the text width of a paper."""
# These are of seaborn's palette "colorblind", with the most distinct first.
_HEX = "#0173b2 #de8f05 #029e73 #d55e00 #cc78bc #56b4e9 #949494 #ca9161 #fbafe4 #ece133"
_PALETTE = [to_rgb(colour) for colour in _HEX.split()]
# Both come with matplotlib. The first matches Times, and is much the quicker to embed.
_FONTS = ["STIXGeneral", "DejaVu Sans"]
_TYPE = {
    "font.family": _FONTS,
    "mathtext.fontset": "stix",
    "axes.titlesize": "medium",
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "legend.fontsize": "small",
}
_SETTINGS: dict[str, Any] = {
    "legend.frameon": False,
    "axes.prop_cycle": cycler(color=_PALETTE),
    "image.cmap": "magma_r",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "xtick.major.size": 3,
    "ytick.major.size": 3,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "figure.dpi": 150,
}


def is_users(setting: Any) -> bool:
    """Whether a matplotlib setting has been changed from its default."""
    return bool(mpl.rcParams[setting] != mpl.rcParamsDefault[setting])


@contextmanager
def style(own_type: bool = True) -> Iterator[None]:
    """Our matplotlib settings, wherever the user has none of their own.

    They hold within a `with` block, or a function decorated by ``@style()``. Without
    ``own_type`` fonts are left alone, to match axes that exist already.
    """
    settings = _SETTINGS | (_TYPE if own_type else {})
    ours: Any = {name: value for name, value in settings.items() if not is_users(name)}
    if is_users("font.sans-serif") or mpl.rcParams["text.usetex"]:
        ours.pop("font.family", None)
    with mpl.rc_context(ours):
        yield


def ink() -> Any:
    """The colour of what belongs to no model."""
    return mpl.rcParams["text.color"]


class Plot(Figure):
    """A matplotlib figure that keeps our style when saved, and shows itself in a notebook.

    pyplot does not know of it, so it needs no display and no closing.
    """

    caption = ""
    """What is drawn, in sentences."""

    def __init__(self, width: float = WIDTH, height: float = 3.6) -> None:
        super().__init__((width, height), layout="constrained")

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        return png(self)


def png(figure: Figure) -> bytes:
    """The figure as the contents of a PNG file."""
    image = BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()


def save_figure(figure: Figure, stem: Path) -> bytes:
    """Write `stem`.png and `stem`.pdf, and return the PNG for a report."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    # Laying a figure out takes as long as drawing it, and once is enough for both files.
    if engine := figure.get_layout_engine():
        with style():
            engine.execute(figure)
    figure.set_layout_engine(None)
    Path(f"{stem}.png").write_bytes(image := png(figure))
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    figure.set_layout_engine(engine)
    return image


def colours(models: Iterable[str]) -> dict[str, Colour]:
    """One colour for each model. Pass all of a run's models, so that its figures agree."""
    names = list(dict.fromkeys(models))
    palette = _PALETTE
    own = mpl.rcParams["axes.prop_cycle"].by_key().get("color", palette)
    if is_users("axes.prop_cycle") and own != palette:
        palette = own
    elif len(names) > len(palette):
        rainbow = mpl.colormaps["turbo"](np.linspace(0, 1, len(names)))[:, :3]
        # Its yellows and greens would be lost on white, and more so in grey.
        palette = [colour * min(1, 0.58 / brightness(colour)) for colour in rainbow]
    return dict(zip(names, cycle(map(to_rgb, palette))))


def brightness(colour: Any) -> float:
    """Its grey, from 0 to 1, by the weights of ITU-R BT.601."""
    return float(np.dot(to_rgb(colour), (0.299, 0.587, 0.114)))


def literal(text: object) -> str:
    """A user's name as a label, which matplotlib neither reads as mathematics nor hides."""
    if mpl.rcParams["text.usetex"]:
        return "\n".join(map(latex_text, str(text).split("\n")))
    label = str(text).replace("$", r"\$") if mpl.rcParams["text.parse_math"] else str(text)
    # A legend leaves out what starts with an underscore.
    return f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label


class _RoundLogTicks(LogLocator):
    """Powers of ten, and round numbers between them where those are few."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        vmin, vmax = sorted((vmin, vmax))  # The axis may be inverted.
        if vmax < 5 * vmin:
            return MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(vmin, vmax)
        if vmax < 100 * vmin:
            return LogLocator(subs=(1, 2, 5), numticks=10).tick_values(vmin, vmax)
        return super().tick_values(vmin, vmax)


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis 0.1, 1, 10, which also spares the slow parser of mathematics."""
    if axis.get_scale() == "log":
        axis.set_major_locator(_RoundLogTicks())
    axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
