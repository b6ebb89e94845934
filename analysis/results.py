"""A study's results as users have them: the tables, with their figures and their folder.

The modules for figures and reports are slow to import, so that is left until they are used.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from trustsim.analysis.output.tables.markup import latex, markdown
from trustsim.analysis.output.tables.paper import paper_table, table_caption
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.results import ResultTables
from trustsim.analysis.studies.storage import format_1
from trustsim.analysis.studies.storage.csv_files import write_csv
from trustsim.analysis.studies.storage.folder import Folder, opened
from trustsim.analysis.studies.storage.saved_tables import file_names, read_table, write_tables
from trustsim.analysis.studies.tables.rows import COLUMNS, RECORDS, SPLITS


class Results(ResultTables):
    """Tidy DataFrames, each led by the `swept` columns, and the `record` that run.json holds."""

    def save(self, folder: Path | str, *, overwrite: bool = False, report: bool = True) -> None:
        """Write the CSV files and run.json, and with ``report`` figures, tables and a page too."""
        with opened(Path(folder), overwrite) as target:
            files = file_names(self.tables, report)
            target.spare(self.record.get("graph_files", ()), files)
            target.admit(self.record, files)
            self.publish(target, report)

    def publish(self, folder: Folder, report: bool) -> None:
        """Save to a folder that has admitted these results."""
        if folder.is_complete(self.record, file_names(self.tables, report)):
            self.record = folder.earlier
        else:
            self._write(folder.stage, report, self.record.get("name") or folder.path.resolve().name)
            self.record = folder.publish(self.record)
        for name, table in self.tables.items():
            if isinstance(table, Path):
                self.tables[name] = folder.path.absolute() / table.name

    def plot(self, kind: str = "auto", **options: Any) -> Any:
        """A matplotlib figure: see `trustsim.analysis.output.figures.study.plot`."""
        from trustsim.analysis.output.figures.study import plot

        return plot(self, kind, **options)

    def table(self, **options: Any) -> pd.DataFrame:
        """One metric as a paper would show it: see `trustsim.analysis.output.views.view.View`."""
        return paper_table(View(self, **options))

    def to_latex(
        self, caption: str = "", label: str = "", digits: int | None = None, **options: Any
    ) -> str:
        """The `table` in LaTeX, for the booktabs package, with numbers to ``digits`` decimals.

        A ``label`` with no ``caption`` gets one that says what the table and its marks show.
        """
        return self._written(latex, caption, label, digits, options)

    def to_markdown(
        self, caption: str = "", label: str = "", digits: int | None = None, **options: Any
    ) -> str:
        """The same in Markdown."""
        return self._written(markdown, caption, label, digits, options)

    def _written(
        self, write: Callable[..., str], caption: str, label: str, digits: int | None, options: dict
    ) -> str:
        table = paper_table(view := View(self, **options))
        if label and not caption:
            caption = table_caption(view, table)
        return write(table, caption, label, digits)

    def _repr_html_(self) -> str:
        from trustsim.analysis.output.reports.study import results_html

        return results_html(self)

    def __repr__(self) -> str:
        return f"Results(points={len(self.record['points'])}, swept={self.swept})"

    def _write(self, folder: Path, report: bool, title: str) -> None:
        write_tables(self.tables, self.record, folder)
        if self.record["of_world"] and len(self.strategies.comparisons):
            for name, frame in self.strategies._asdict().items():
                write_csv(frame, folder / f"strategy_{name}.csv")
        if report:
            from trustsim.analysis.output.reports.study import write_outputs

            write_outputs(self, folder, title)


def open_study(folder: Path, record: dict[str, Any]) -> Results:
    """The results in a folder that has this record."""
    if record["format"] == 1:
        record = format_1.completed_record(record)
    tables: dict[str, pa.Table | Path] = {}
    further = [n for n in (*SPLITS.values(), "tuning", *RECORDS) if n in record["columns"]]
    for name in (*COLUMNS, *further):
        path = folder / f"{name}.csv"
        tables[name] = path if name == "interactions" else read_table(path, record)
    return Results(record, tables)
