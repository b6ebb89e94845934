"""An invasion study's results as users have them: two tables, with their figure and folder."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from trustsim.analysis.studies.storage.folder import Folder, opened
from trustsim.analysis.studies.storage.saved_tables import file_names, read_table, write_tables

TABLES = ("invasion", "stability")
FIGURE = "figures/invasion"


class Invasions:
    """Tidy DataFrames, each led by the `swept` columns, and the `record` that run.json holds."""

    def __init__(self, record: dict[str, Any], tables: Mapping[str, pa.Table]) -> None:
        self.record, self.tables = record, tables
        self.swept: tuple[str, ...] = tuple(record["swept"])
        self.failures: dict[str, str] = record["failures"]
        """The error of each pair that is missing from the tables, by its name."""

    @cached_property
    def invasion(self) -> pd.DataFrame:
        """For each ``resident`` and ``mutant``: the chance of a takeover, and a verdict."""
        return self.tables["invasion"].to_pandas()

    @cached_property
    def stability(self) -> pd.DataFrame:
        """For each ``group``: whether it is stable against the mutants that were tried."""
        return self.tables["stability"].to_pandas()

    def plot(self, ax: Any = None, figsize: Any = None) -> Any:
        """A matplotlib figure: maps if two numbers are swept, and otherwise intervals."""
        from trustsim.analysis.output.figures.invasions import plot  # Matplotlib is slow to import.

        return plot(self.invasion, self.swept, ax, figsize)

    def save(self, folder: Path | str, *, overwrite: bool = False, report: bool = True) -> None:
        """Write the CSV files and run.json, and with ``report`` the figure too."""
        with opened(Path(folder), overwrite) as target:
            target.spare(self.record["graph_files"], self.file_names(report))
            target.admit(self.record, self.file_names(report))
            self.publish(target, report)

    def publish(self, folder: Folder, report: bool) -> None:
        """Save to a folder that has admitted these results."""
        if folder.is_complete(self.record, self.file_names(report)):
            self.record = folder.earlier
            return
        write_tables(self.tables, self.record, folder.stage)
        if report:
            from trustsim.analysis.output.style import save_figure

            save_figure(self.plot(), folder.stage / FIGURE)
        self.record = folder.publish(self.record)

    @staticmethod
    def file_names(report: bool) -> list[str]:
        return file_names(TABLES, report=False) + [f"{FIGURE}.png", f"{FIGURE}.pdf"] * report

    def _repr_html_(self) -> str:
        return self.invasion.to_html(index=False)

    def __repr__(self) -> str:
        return f"Invasions(pairs={len(self.invasion)}, swept={self.swept})"


def open_invasions(folder: Path, record: dict[str, Any]) -> Invasions:
    """The results in a folder that has this record."""
    return Invasions(record, {name: read_table(folder / f"{name}.csv", record) for name in TABLES})
