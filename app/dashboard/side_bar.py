"""The buttons, the pace and the scenario's settings."""

from collections.abc import Callable
from functools import partial

import solara

from trustsim.analysis.live.player import Player
from trustsim.app.dashboard.widgets import Choice, Slider, note


@solara.component
def Buttons(player: Player, act: Callable, playing: bool, can_play: bool) -> None:
    def button(label: str, action: Callable, disabled: bool = False) -> None:
        solara.Button(label, partial(act, action), disabled=disabled, color="primary", small=True)

    with solara.Row(justify="space-between", gap="0"):
        button("Reset", player.reset)
        button("❚❚" if playing else "▶", player.pause if playing else player.play, not can_play)
        button("Step", player.step, playing or not can_play)


@solara.component
def Pace(label: str, value: int, ends: tuple[int, int], step: int, move: Callable) -> None:
    with solara.Div():
        note(f"{label}: {value}")
        Slider(label, value, ends, step, move)


@solara.component
def Settings(player: Player, act: Callable, case: str | None) -> None:
    """Frames do not draw this again, or they would disturb what is being typed."""
    with solara.Column(gap="8px"):
        if case is not None:
            cases = {name: name for name in player.scenario.cases}
            Choice("Case", cases, case, partial(act, player.choose_case))
        for name in player.controls:
            Field(player, name).key(f"{case} {name}")
        left_out = " The scenario's sweep is not run here." * bool(player.scenario.sweep)
        left_out += " The models are not tuned here." * bool(player.scenario.tune)
        note(f"Changed values apply at Reset.{left_out}")


@solara.component
def Field(player: Player, name: str) -> None:
    control = player.controls[name]
    text, set_text = solara.use_state(player.typed[name])

    def keep(value: object) -> None:
        player.typed[name] = str(value)
        set_text(str(value))

    with solara.Div(classes=["trustsim-field"]):
        note(control.label)  # A field's own label would be cut short.
        named = {"aria-label": control.label}
        solara.v.TextField(
            v_model=text, on_v_model=keep, dense=True, hide_details=True, attributes=named
        )
        if control.probability:
            value = float(text) if text.replace(".", "", 1).isdecimal() else control.value
            Slider(f"{control.label}, slider", value, (0, 1), 0.01, keep)
