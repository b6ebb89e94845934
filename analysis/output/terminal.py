"""Tables and progress in a terminal. No text is read as markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from trustsim.analysis.output.tables.cells import bold, cell, numeric

if TYPE_CHECKING:
    import pandas as pd


def print_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], title: str = ""
) -> None:
    """Print rows, with numbers rounded for reading."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        right = numeric([row[index] for row in rows])
        table.add_column(Text(str(name)), justify="right" if right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(value), "bold" if bold(value) else "") for value in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200  # A file or a pipe has no edge to fold at.
    if title:
        console.print(Text(title, style="bold"))
    console.print(table)
    console.print()


def print_frame(frame: "pd.DataFrame", title: str = "") -> None:
    """Print a DataFrame's columns, without its index."""
    print_table(list(frame.columns), frame.itertuples(index=False), title)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """A bar on standard error, if that is a terminal. It yields `update(done, total, label)`."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(label, total=None)

        def update(done: float, total: float, stage: str = label) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, description=stage)
            bar.update(task, completed=done, total=total)

        yield update
