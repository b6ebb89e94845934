"""The parts from which the page is built. Each sets users' names as text, never as HTML."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import solara

MOST_COLUMNS = 4


@solara.component_vue("chart.vue", vuetify=False)
def _Chart(option: str, view: str, event_clicked: Callable | None) -> None: ...


def chart(option: dict, view: dict | None = None, clicked: Callable | None = None) -> None:
    """An Apache ECharts chart. A new ``option`` keeps the user's zoom, and a new ``view``, which is
    laid over the option once, does not. ``clicked`` is given the `picks` of what was clicked."""
    # As text, they spare the widgets and Vue several walks through every point.
    _Chart(option=json.dumps(option), view=json.dumps(view or {}), event_clicked=clicked)


@solara.component_vue("grid.vue", vuetify=False)
def _Grid(headings: list[str], rows: list[dict]) -> None: ...


def table(corner: str, headings: list[str], rows: list[dict]) -> None:
    """A row has a `mark`, its `colour`, a `name` and `cells`, and a cell has a `text` and may be
    `best`. Columns that would not fit go on below."""
    for first in range(0, len(headings), MOST_COLUMNS):
        part = slice(first, first + MOST_COLUMNS)
        own = [row | {"cells": row["cells"][part]} for row in rows]
        _Grid(headings=[corner, *headings[part]], rows=own)


@solara.component_vue("metronome.vue", vuetify=False)
def Metronome(beat: list[int] | None, event_due: Callable) -> None:
    """Given a beat's number and a wait in ms, calls back with that number once the browser has
    dealt with all that was sent before it, and has waited."""


@solara.component
def Choice(label: str, options: Mapping[Any, str], value: Any, choose: Callable) -> None:
    items = [{"value": key, "text": text} for key, text in options.items()]
    solara.v.Select(
        label=label, items=items, v_model=value, on_v_model=choose, dense=True, hide_details=True
    )


@solara.component
def Slider(name: str, value: float, ends: tuple[float, float], step: float, move: Callable) -> None:
    """A value between two steps is shown at the nearest, and is kept until the user moves."""
    low, high = ends
    shown = min(max(round(round(value / step) * step, 10), low), high)
    solara.v.Slider(
        v_model=shown,
        on_v_model=lambda moved: moved == shown or move(moved),
        min=low,
        max=high,
        step=step,
        dense=True,
        hide_details=True,
        attributes={"aria-label": name},
    )


def use_choice(options: list[str], default: str | None = None) -> tuple[str, Callable]:
    """State that outlasts a change of run, for as long as the choice is among the options."""
    chosen, choose = solara.use_state("")
    return chosen if chosen in options else default or options[0], choose


def heading(title: str) -> Any:
    text = solara.Text(title, classes=["trustsim-title"])
    return solara.Div(children=[text], classes=["trustsim-head"])


def key(mark: str, colour: str, text: str) -> None:
    solara.Div([solara.Text(f"{mark} ", style={"color": colour}), solara.Text(text)])


def note(text: str) -> None:
    solara.Text(text, classes=["trustsim-note"])
