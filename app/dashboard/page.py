"""The page: a side bar and the panels, around one `Player`."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import solara
import solara.lab

from trustsim.agents.errors import InputError
from trustsim.analysis.live.player import Doing, Player
from trustsim.analysis.live.watch import Watch
from trustsim.analysis.studies.storage.csv_files import write_csv
from trustsim.app.dashboard import panels, side_bar
from trustsim.app.dashboard.widgets import Metronome, note
from trustsim.sim.scenario.scenario_file import to_toml

SERVED: dict[str, Any] = {}
"""The `name` and the `scenario`. Solara finds `Page` by import, and gives it no arguments."""
STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


@solara.component
def Layout(children: list[Any]) -> None:
    """Takes the place of Solara's own frame."""
    solara.Div(children=children)


@solara.component
def Page() -> None:
    name, player = SERVED["name"], solara.use_memo(lambda: Player(SERVED["scenario"]), [])
    interval, set_interval = solara.use_state(100)
    beat, set_beat = solara.use_state(0)

    def do(action: Callable, *arguments: Any) -> None:
        """Do something to the player, and draw what has changed."""
        action(*arguments)
        set_beat(lambda beat: beat + 1)

    def due(number: int) -> None:
        if number == beat and player.busy:  # Or else a button has come between.
            act(player.work)

    act = solara.use_memo(lambda: do, [])  # A new function would have every panel drawn again.

    def set_frame(ticks: int) -> None:
        act(setattr, player, "ticks_a_frame", ticks)

    with solara.Div(classes=["trustsim-page"]):
        solara.Style(STYLE)
        solara.Title(f"trustsim: {name}")
        with solara.Div(classes=["trustsim-side"]):
            with solara.Div(classes=["trustsim-head"]):
                solara.Text(f"trustsim: {name}", classes=["trustsim-name"])
                solara.lab.ThemeToggle()
            side_bar.Buttons(player, act, player.playing, player.can_play)
            side_bar.Pace("Play Interval (ms)", interval, (0, 500), 10, set_interval)
            side_bar.Pace("Render Interval (ticks)", player.ticks_a_frame, (1, 100), 1, set_frame)
            side_bar.Settings(player, act, player.case)
        with solara.Div(classes=["trustsim-main"]):
            Progress(player.doing)
            with solara.Div():
                if player.error:
                    _error(player.error)
            if player.watch:
                Run(player, player.watch, act, name, player.frame)
        wait = interval if player.playing and not player.doing else 0
        Metronome(beat=[beat, wait] if player.busy else None, event_due=due)


@solara.component
def Progress(doing: Doing | None) -> None:
    with solara.Div(classes=["trustsim-progress", "trustsim-busy" if doing else "trustsim-idle"]):
        if doing:
            solara.Text(doing.text)
            solara.ProgressLinear(True if doing.share is None else 1 + 99 * doing.share)


@solara.component
def Run(player: Player, watch: Watch, act: Callable, name: str, frame: int) -> None:
    # A faulty plug-in may show itself only when a panel reads it.
    raised, clear = solara.use_exception()
    solara.use_effect(clear, [watch])
    if raised and not isinstance(raised, InputError):
        raise raised
    if raised:
        _error(str(raised))
        return
    with solara.Div(classes=["trustsim-run"]):
        with solara.Div(classes=["trustsim-bar"]):
            tick = f"Tick {watch.run.tick:,} of {watch.scenario.ticks:,}"
            if not watch.run.running and watch.run.tick < watch.scenario.ticks:
                tick += ", where the model stopped"
            solara.Text(tick, classes=["trustsim-tick"])
            settings = " · ".join(f"{label}: {value}" for label, value in player.settings.items())
            note(". ".join([settings, *watch.scenario.network.caveats()]) + ".")
            Downloads(watch, name)
        with solara.Div(classes=["trustsim-panels"]):
            with solara.Div(classes=["trustsim-column"]):
                panels.NetworkPanel(player, watch, act, frame)
                panels.GroupsPanel(watch, frame)
            with solara.Div(classes=["trustsim-column"]):
                panels.RunningPanel(watch, frame)
                # After a refused change of pair, the menus must go back to the pair on show.
                panels.PairPanel(player, watch, act, frame).key(f"pair {player.error}")


@solara.component
def Downloads(watch: Watch, name: str) -> None:
    files = {
        "Scenario": ("settings.toml", lambda: to_toml(watch.scenario).encode()),
        "Results CSV": ("running.csv", lambda: _csv(watch.results())),
        "Pair CSV": ("pair.csv", lambda: _csv(watch.pair.table())),
    }
    with solara.Row(gap="6px"):
        for label, (ending, contents) in files.items():
            with solara.FileDownload(contents, f"{name}-{ending}"):
                solara.Button(label, icon_name="mdi-download", outlined=True, small=True)


def _error(cause: str) -> None:
    solara.Error(f"{cause.rstrip('.')}. Put that right, and press Reset.", dense=True)


def _csv(table: pd.DataFrame) -> bytes:
    with TemporaryDirectory() as folder:
        write_csv(table, file := Path(folder, "table.csv"))
        return file.read_bytes()
