"""A replay's results as users have them: the tables, with their figures and their folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from trustsim.analysis.output.reports.page import fragment
from trustsim.analysis.replay import format_1
from trustsim.analysis.replay.design import Design
from trustsim.analysis.replay.findings import OPTIONAL, TABLES, ReplayTables
from trustsim.analysis.replay.report import scoreboard, write_report
from trustsim.analysis.studies.storage.csv_files import column_types
from trustsim.analysis.studies.storage.folder import FITTED, Folder, opened
from trustsim.analysis.studies.storage.record import REPLAY
from trustsim.analysis.studies.storage.saved_tables import file_names, read_table, write_tables
from trustsim.sim.scenario import scenario_file

FILES = (*file_names(TABLES, report=True), FITTED)


class Replay(ReplayTables):
    """Tidy DataFrames, the `record` that run.json holds, and a `design` for a scenario."""

    def plot(self, kind: str = "scores", ax: Any = None, figsize: Any = None) -> Any:
        """A matplotlib figure: "scores", "calibration" or "trust"."""
        from trustsim.analysis.replay.figures import plot  # Matplotlib is slow to import.

        return plot(self, kind, ax, figsize)

    def save(self, folder: Path | str, *, overwrite: bool = False) -> None:
        """Write the CSV files, the scenario, the figures, report.html and run.json."""
        with claimed(folder, overwrite) as target:
            self.publish(target)

    def publish(self, folder: Folder) -> None:
        """Save to a folder that was `claimed`."""
        tables = {
            name: pa.Table.from_pandas(frame, preserve_index=False)
            for name in (*TABLES, *OPTIONAL)
            if (frame := getattr(self, name)) is not None
        }
        folder.spare(self.inputs, [*FILES, *file_names(tables, report=False)])
        write_tables(tables, self.record, folder.stage)
        scenario_file.save(self.design.scenario, folder.stage / FITTED)
        write_report(self, folder.stage)
        columns = {name: column_types(table.schema) for name, table in tables.items()}
        record = self.record | {"fit": self.design.facts(), "columns": columns}
        # JSON has no NaN, which is written as null.
        record = json.loads(json.dumps(record, default=str), parse_constant=lambda _: None)
        self.record.update(folder.publish(record))

    def _repr_html_(self) -> str:
        return fragment([self.describe(), scoreboard(self)])

    def __repr__(self) -> str:
        return f"Replay(log={self.record['log']!r}, rows={self.record['rows']})"


def open_replay(folder: Path, record: dict[str, Any]) -> Replay:
    """The replay in a folder that has this record."""
    if record["columns"]:
        make_design = partial(Design.restored, record["fit"])
    else:
        record = record | {"columns": format_1.columns(folder, record)}
        make_design = partial(format_1.design, folder / FITTED, record["fit"])
    frames: dict[str, Any] = dict.fromkeys(OPTIONAL)
    for name in (*TABLES, *record["columns"].keys() & OPTIONAL):
        frames[name] = read_table(folder / f"{name}.csv", record).to_pandas()
    return Replay(**frames, record=record, make_design=make_design)


@contextmanager
def claimed(path: Path | str, overwrite: bool) -> Iterator[Folder]:
    """Lock a folder in which a replay's files would replace nothing, unless that is asked for."""
    with opened(Path(path), overwrite) as folder:
        folder.admit({"fingerprint": REPLAY}, FILES)
        yield folder
