"""The panels. The run changes in place, so each takes the number of the frame to draw."""

import math
from collections.abc import Callable
from typing import Any, cast

import solara
import solara.lab

from trustsim.analysis.live import picture
from trustsim.analysis.live.pair import Moment
from trustsim.analysis.live.player import Player
from trustsim.analysis.live.running import Running, Theory
from trustsim.analysis.live.scoreboard import Scoreboard, latest
from trustsim.analysis.live.watch import Watch
from trustsim.app.dashboard import charts, graph
from trustsim.app.dashboard.charts import GREY
from trustsim.app.dashboard.widgets import Choice, chart, heading, key, note, table, use_choice
from trustsim.sim.roster import roster_of


@solara.component
def NetworkPanel(player: Player, watch: Watch, act: Callable, frame: int) -> None:
    models, whole = list(watch.scenario.trust), watch.run.engine.setup.network
    model, set_model = use_choice(models)
    dots, arrows = picture.dots(watch), picture.arrows(watch, model)
    followed = watch.pair.rater, watch.pair.partner
    found = next((dot for dot in dots if dot.node == player.found), None)
    stressed = {*followed, *([found.node] if found else [])}
    named = not watch.scenario.network.kind or whole.labels.dtype == object

    def clicked(picks: list[int] | None) -> None:
        if picks and (pair := picks if len(picks) == 2 else watch.pair_with(*picks)):
            act(player.follow, *pair)

    with solara.Div(classes=["trustsim-panel", "trustsim-network"]):
        with heading("Network"):
            Finder(player, watch, act)
            Choice("Trust model", {name: name for name in models}, model, set_model)
        if len(dots) < whole.principals:
            note(f"A sample: {len(dots)} of {whole.principals:,} principals. All are simulated.")
        marks = graph.marks(watch.scenario.population)
        option = graph.network(dots, arrows, marks, followed, stressed, named)
        view = graph.view(found, named) | {"number": player.views}
        chart(option, view, clicked)
        NetworkKey(*_signs(watch))


@solara.component
def Finder(player: Player, watch: Watch, act: Callable) -> None:
    """The page is sent only the names that match, since a graph may have millions."""
    text, set_text = solara.use_state("")
    matches = watch.matches(text) if text else {}
    field = solara.v.Autocomplete(
        label="Find a principal",
        items=[{"value": index, "text": name} for index, name in matches.items()],
        v_model=None,
        on_v_model=lambda index: index is None or act(player.find, index),
        no_data_text="No name holds that." if text else "Type a name.",
        auto_select_first=True,
        no_filter=True,
        dense=True,
        hide_details=True,
    )
    solara.v.use_event(field, "update:search-input", lambda _, __, typed: set_text(typed or ""))


@solara.component
def NetworkKey(ticking: bool, signs: list[tuple[str, str, str]]) -> None:
    with solara.Div(classes=["trustsim-key"]):
        scale = f"background: linear-gradient(90deg, {', '.join(graph.SCALE[::10])})"
        solara.Text("worst")
        solara.Div(classes=["trustsim-scale"], style_=scale)
        solara.Text("best")
        for sign in signs:
            key(*sign)
    principals = "A principal's colour is its truth, and its number its hidden state."
    if not ticking:
        principals = "Each pair has its own hidden state, so the principals are grey."
    note(f"{principals} An arrow has the colour of trust. Click to follow, and scroll to zoom.")


def _signs(watch: Watch) -> tuple[bool, list[tuple[str, str, str]]]:
    """Whether principals have truths of their own, and the signs that this run has needed."""
    done = watch.groups.columns()
    signs = {
        "Lies": ("╍", graph.FALSE, "met and lied"),
        "Sybils": ("∴", graph.FALSE, "Sybils"),
        "New identities": ("◯", graph.NEW, "new identity"),
        "Banned": ("✕", GREY, "banned"),
    }
    always = [("◯", graph.CHOSEN, "the pair"), ("━", GREY, "met in this tick")]
    return watch.scenario.clock == "tick", always + [signs[name] for name in signs if name in done]


@solara.component
def GroupsPanel(watch: Watch, frame: int) -> None:
    columns, marks = watch.groups.columns(), graph.marks(watch.scenario.population)
    moved, shade = watch.groups.shares_have_moved, charts.shades(watch.scenario.population)
    rows = []
    for index, name in enumerate(watch.scenario.population):
        values = [column.item(index) for column in columns.values()]
        cells = [_cell(value, "," if isinstance(value, int) else ".1%") for value in values]
        rows.append(_row(marks[name], shade[name] if moved else GREY, name, cells))
    with solara.Div(classes=["trustsim-panel", "trustsim-groups"]):
        table("Group", list(columns), rows)
        if shares := [name for name in ("Lies", "Silent") if name in columns]:
            note(f"{' and '.join(shares)}: the share of the group's own meetings so far.")
        if moved:
            chart(charts.shares(watch.groups.shares, shade))


@solara.component
def PairPanel(player: Player, watch: Watch, act: Callable, frame: int) -> None:
    pair, roster, shade = watch.pair, roster_of(watch.run), charts.shades(watch.scenario.trust)
    _, raters, partners = watch.sample.edges(watch.run.engine.state.edges)

    def options(current: int, others: Any) -> dict[int, str]:
        indices = sorted({current, *others.tolist()})
        return {i: f"{roster.label_of(i)} ({roster.group_of(i)})" for i in indices}

    def set_rater(rater: int) -> None:
        if edge := watch.pair_with(rater):
            act(player.follow, *edge)

    def set_partner(partner: int) -> None:
        act(player.follow, pair.rater, partner)

    with solara.Div(classes=["trustsim-panel", "trustsim-pair"]):
        with heading("One pair"):
            Choice("Rater", options(pair.rater, raters), pair.rater, set_rater)
            own = options(pair.partner, partners[raters == pair.rater])
            Choice("Partner", own, pair.partner, set_partner)
        chart(charts.pair(pair, shade))
        with solara.Div(classes=["trustsim-key"]):
            key("●", GREY, "outcome")
            last = pair.moments[-1] if pair.moments else Moment(0, math.nan, math.nan, {})
            key("▬", GREY, f"truth {_number(last.truth, '.3f')}")
            for name in pair.models:
                estimate = last.estimates.get(name, math.nan)
                key("━", shade[name], f"{name} {_number(estimate, '.3f')}")
            if not pair.models:
                solara.Text("This rater holds no trust model.")


@solara.component
def RunningPanel(watch: Watch, frame: int) -> None:
    running = watch.running
    metric, set_metric = use_choice(running.metrics)
    raters, set_raters = use_choice(running.rater_sets, running.fair_raters)
    partners, set_partners = use_choice(running.groups)
    theory = _use_theory(running)
    board = Scoreboard(running, watch.run, metric, raters, partners)
    expected = board.expected(theory) if theory else {}
    shade = charts.shades(watch.scenario.trust if board.of_models else watch.scenario.population)
    shade = {name: shade.get(name, GREY) for name in board.curves}

    standings = board.standings()
    headings = [f"● {name}" for name in standings] if len(standings) > 1 else ["● This run"]
    headings.insert(1, "━ Theory")
    rows = []
    for name, _, _, guide in board.contenders:
        cells = [
            _cell(each.means[name]) | {"best": name in each.best} for each in standings.values()
        ]
        cells.insert(1, _cell(latest(expected[name]) if theory else math.nan))
        rows.append(_row("●", shade[name], f"{name}, by {guide}" if guide else name, cells))

    with solara.Div(classes=["trustsim-panel", "trustsim-running"]):
        with heading("Running mean"):
            Choice("Metric", {name: name for name in running.metrics}, metric, set_metric)
            if board.of_models:
                Choice("Raters", {name: name for name in running.rater_sets}, raters, set_raters)
            if not board.of_groups:
                Choice("Partners", {name: name for name in running.groups}, partners, set_partners)
        chart(charts.running(board.ticks, metric, board.curves, expected, shade))
        span = f"From tick {running.ticks[0]:,}"
        if len(board.ticks):
            span = f"Ticks 1 to {board.ticks[-1]:,}"
        table(span, headings, rows)
        notes = board.notes()
        if any(each.best for each in standings.values()):
            notes.insert(0, "★ is the best in this one run.")
        if len(standings) > 1:
            notes.insert(0, "Columns are groups of raters, and theory is for the first.")
        note(" ".join(notes))
        if not theory:
            note("Working out the theory…")
        elif reasons := board.missing_theory(theory):
            with solara.v.Html(tag="details", class_="trustsim-note"):
                solara.v.Html(tag="summary", children=["Why some theory is missing"])
                for reason in reasons:
                    note(reason)


def _use_theory(running: Running) -> Theory | None:
    """Worked out in the background, and given up after the model in hand if the run is replaced."""
    wanted = solara.use_ref(cast(Running | None, running))
    wanted.current = running
    solara.use_effect(lambda: lambda: setattr(wanted, "current", None), [])  # When the page goes.

    def work_out() -> tuple[Running, Theory | None]:
        for model in running.axes.raters.models:
            if wanted.current is not running:
                return running, None
            running.expected(model)
        return running, running.theory

    task = solara.lab.use_task(work_out, dependencies=[running])
    # Just after Reset, the task may still hold the last run's theory.
    return task.value[1] if task.value and task.value[0] is running else None


def _row(mark: str, colour: str, name: str, cells: list[dict]) -> dict:
    return {"mark": mark, "colour": colour, "name": name, "cells": cells}


def _cell(value: float, form: str = "#.4g") -> dict:
    return {"text": _number(value, form)}


def _number(value: float, form: str) -> str:
    return "–" if math.isnan(value) else format(value, form)
