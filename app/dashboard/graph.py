"""The network, as an option for Apache ECharts. As in `charts`, users' names are only data."""

import cmath
from collections.abc import Iterable, Iterator
from itertools import cycle

from matplotlib import colormaps
from matplotlib.colors import to_hex

from trustsim.analysis.live.picture import Arrow, Dot
from trustsim.app.dashboard.charts import GREY, Option, rounded

# Viridis, less its ends, in which a thin line cannot be seen on black or on white.
SCALE = [to_hex(colormaps["viridis"](0.1 + 0.008 * step)) for step in range(101)]
CHOSEN, FALSE, NEW = "#ff9100", "#f0284a", "#d05ce3"
SHAPES = {
    "●": "circle",
    "■": "rect",
    "◆": "diamond",
    "▲": "triangle",
    "▼": "path://M0 0H2L1 2Z",
    "◀": "path://M2 0V2L0 1Z",
    "▶": "path://M0 0V2L2 1Z",
    "✚": "path://M1 0H2V1H3V2H2V3H1V2H0V1H1Z",
}
SIZE = 15
MOST_SYBILS = 6
"""Of those that are drawn around one principal."""


def marks(groups: Iterable[str]) -> dict[str, str]:
    """Each group's shape, as a character. They repeat if there are many."""
    return dict(zip(groups, cycle(SHAPES)))


def network(
    dots: list[Dot],
    arrows: list[Arrow],
    mark: dict[str, str],
    followed: tuple[int, int],
    stressed: set[int],
    named: bool,
) -> Option:
    """Principals in the colour of their truth, and edges in that of the rater's trust."""
    places = {dot.node: place for place, dot in enumerate(dots)}
    nodes = [_node(dot, SHAPES[mark[dot.group]], dot.node in stressed) for dot in dots]
    nodes += [sybil for dot in dots for sybil in _sybils(dot)]
    nodes += [_name(dot, dot.node in stressed) for dot in dots if named or dot.node in stressed]
    links = [
        {
            "source": places[arrow.rater],
            "target": places[arrow.partner],
            "value": rounded(arrow.trust),
            "picks": arrow[:2],
            "lineStyle": _stroke(arrow, arrow[:2] == followed),
        }
        for arrow in sorted(arrows, key=lambda arrow: (arrow.lied, arrow.met))
    ]
    graph = {"id": "network", "type": "graph", "data": nodes, "links": links, "roam": True}
    graph |= {"symbolSize": SIZE, "nodeScaleRatio": 0, "scaleLimit": {"min": 0.5, "max": 30}}
    graph |= {
        "edgeSymbol": ["none", "arrow"],
        "edgeSymbolSize": 5,
        "lineStyle": {"curveness": 0.15},
    }
    graph |= {"label": {"fontSize": 10}, "labelLayout": {"hideOverlap": True}}
    return {"animation": False, "tooltip": {"confine": True}, "series": [graph]}


def view(centre: Dot | None, named: bool) -> Option:
    """One part of the graph, or all. ECharts leaves a fifth of the room empty, which names need."""
    part = {"center": centre.position, "zoom": 2.5} if centre else {"zoom": 1 if named else 1.12}
    return {"series": [{"id": "network"} | part]}


def _node(dot: Dot, shape: str, stressed: bool) -> Option:
    style: Option = {"color": _shade(dot.truth), "borderColor": GREY, "borderWidth": 0.5}
    label = {"show": dot.state is not None, "formatter": str(dot.state)}
    label["color"] = "#000" if (dot.truth or 0) > 0.6 else "#fff"
    if dot.banned:
        style["color"], label = "#555", {"show": True, "formatter": "✕", "color": "#fff"}
    if not dot.present:
        style |= {"color": "transparent", "borderWidth": 1}
    if dot.new:
        style |= {"borderColor": NEW, "borderWidth": 4}
    elif stressed:
        style |= {"borderColor": CHOSEN, "borderWidth": 3}
    about = {"name": f"{dot.name} ({dot.group})", "value": rounded(dot.truth), "picks": [dot.node]}
    return _at(dot, "principal") | about | {"symbol": shape, "itemStyle": style, "label": label}


def _sybils(dot: Dot) -> Iterator[Option]:
    shown = min(dot.sybils, MOST_SYBILS)
    for number in range(shown):
        offset = cmath.rect(0.85 * SIZE, cmath.tau * (number + 0.5) / shown)
        look = {"symbolSize": 5, "symbolOffset": [round(offset.real), round(offset.imag)]}
        about = {"name": f"Sybils of {dot.name}", "value": dot.sybils}
        yield _at(dot, f"sybil {number}") | look | about | {"itemStyle": {"color": FALSE}}


def _name(dot: Dot, stressed: bool) -> Option:
    """A node has one label, so its name is that of another, unseen. Of two labels that overlap,
    ECharts keeps the larger node's."""
    size = SIZE + 1 if stressed else 1
    label = {"show": True, "position": "right", "distance": (SIZE + 5 - size) / 2, "fontSize": 11}
    label |= {"color": "#000", "backgroundColor": CHOSEN if stressed else "#ffffffc0", "padding": 1}
    look = {"symbolSize": size, "itemStyle": {"color": "transparent"}, "label": label}
    name = f"#{dot.name}" if dot.name.isdecimal() else dot.name  # Or it would pass for a state.
    about = {"name": name, "value": rounded(dot.truth), "picks": [dot.node]}
    return _at(dot, "name") | look | about


def _at(dot: Dot, part: str) -> Option:
    x, y = map(rounded, dot.position)
    return {"id": f"{part} {dot.node}", "x": x, "y": y}


def _stroke(arrow: Arrow, followed: bool) -> Option:
    width, opacity = (2.2, 1) if arrow.met else (1, 0.35)
    stroke = {"color": _shade(arrow.trust), "width": width, "opacity": opacity}
    if followed:
        stroke |= {"opacity": 1, "shadowColor": CHOSEN, "shadowBlur": 4}
    return stroke | {"color": FALSE, "type": [5, 2]} if arrow.lied else stroke


def _shade(value: float | None) -> str:
    return GREY if value is None else SCALE[round(100 * value)]
