"""Figures of exact results, and the files that hold them."""

from collections.abc import Callable, Iterable, Mapping
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustsim.agents.chains import Floats
from trustsim.agents.errors import InputError
from trustsim.analysis.output.style import Plot, literal, save_figure, style
from trustsim.analysis.studies.storage.csv_files import write_csv
from trustsim.analysis.theory.bans.chance import BanChance

DECAYS = 1 - np.linspace(1, 0, 200) ** 3


class Exhibit(NamedTuple):
    """A figure, and every number that it draws."""

    figure: Plot
    table: pd.DataFrame


def exhibit_files(names: Iterable[str], folder: Path) -> list[Path]:
    return [folder / f"{name}.{suffix}" for name in names for suffix in ("pdf", "png", "csv")]


def check_free(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse to replace an earlier result unasked."""
    for path in paths:
        if blocking := next((above for above in path.parents if above.is_file()), None):
            raise InputError(f"{blocking} is a file, not a folder. Choose another place.")
        if path.exists() and not overwrite:
            raise InputError(
                f"{path} exists. Choose another place, or replace it with --overwrite "
                "(in Python, overwrite=True)."
            )


def save_exhibits(
    exhibits: Mapping[str, Exhibit], folder: str | Path, overwrite: bool = False
) -> None:
    """Write each as NAME.pdf, NAME.png and NAME.csv."""
    check_free(exhibit_files(exhibits, Path(folder)), overwrite)
    for name, (figure, table) in exhibits.items():
        save_figure(figure, Path(folder, name))
        write_csv(table, Path(folder, f"{name}.csv"))


@style()
def decay_plot(
    error_of: Callable[[Floats], Floats],
    answer: pd.DataFrame,
    metric: str = "squared error",
    decays: Floats = DECAYS,
) -> Plot:
    """A long-run mean against these decays, given its function and its `decay_table`."""
    best, figure = answer.iloc[0], Plot()
    axes = figure.add_subplot()
    decays = np.sort(np.append(decays, best.best_decay))
    axes.plot(decays, error_of(decays), label="decayed beta")
    axes.axhline(best.plain_error, color="C1", linestyle="--", label="plain beta")
    if np.isfinite(best.get("floor", np.nan)):
        axes.axhline(best.floor, color="C2", linestyle=":", label="exact filter (the floor)")
    axes.plot(
        best.best_decay, best.error, "ko", label=f"best decay, {best.best_decay:.4g}", clip_on=False
    )
    axes.set(xlabel="decay", ylabel=literal(f"long-run {metric}"), xlim=(0, 1))
    axes.set_ylim(min(axes.dataLim.ymin, 0), None)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


@style()
def ban_plot(chances: Mapping[str, BanChance]) -> Plot:
    """The chance of a ban against the ratings, for partners by name, with a band for its error."""
    figure = Plot()
    axes = figure.add_subplot()
    for (name, (curve, errors, *_)), dashes in zip(chances.items(), cycle(["-", "--", ":"])):
        ratings = np.unique(np.linspace(0, len(curve) - 1, 2000).astype(int))
        chance, error = curve[ratings], errors[ratings]
        axes.plot(ratings, chance, linestyle=dashes, drawstyle="steps-post", label=name)
        axes.fill_between(ratings, chance - error, chance + error, step="post", alpha=0.3, lw=0)
    axes.set(xlabel="ratings", ylabel="chance of a ban so far", xlim=(0, ratings[-1]))
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ends = [each.probability for each in chances.values() if each.probability > 0]
    if ends and min(ends) < 0.01:
        axes.set(yscale="log", ylim=(min(ends) / 1e4, 2 * max(ends)))
    else:
        axes.set_ylim(0, None)
    if len(chances) > 1:
        figure.legend(loc="outside upper center", ncols=len(chances))
    return figure
