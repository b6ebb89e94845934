"""A study's results as DataFrames. `analysis.Results` adds their figures and their folder."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.analysis.studies.storage import format_1, node_labels
from trustsim.analysis.studies.storage.graph_files import require_same_graphs
from trustsim.analysis.studies.storage.saved_tables import read_table
from trustsim.analysis.studies.tables.rows import COLUMNS, RECORDS, SPLITS
from trustsim.analysis.studies.tables.strategies import (
    Strategies,
    compare_strategies,
    strategy_keys,
)
from trustsim.sim.scenario import Scenario


class ResultTables:
    """Tidy DataFrames, each led by the `swept` columns, and the `record` that run.json holds."""

    def __init__(
        self,
        record: dict[str, Any],
        tables: Mapping[str, pa.Table | Path],
        scenario: Scenario | None = None,
        nodes: Mapping[str, Any] | None = None,
    ) -> None:
        self.record, self.tables = record, dict(tables)
        """A table too long for memory is the path of its file."""
        self._scenario, self._nodes = scenario, nodes or {}

    @property
    def swept(self) -> tuple[str, ...]:
        """The leading columns: ``case`` if there are cases, and then each swept key."""
        return tuple(self.record["swept"])

    @property
    def failures(self) -> dict[str, str]:
        """The error at each point that is missing from the tables, by the point's name."""
        return self.record["failures"]

    @property
    def caveats(self) -> list[str]:
        """Where tuning, or `until`, fell short."""
        return self.record.get("caveats", [])

    @property
    def scenario(self) -> Scenario:
        """The scenario that gives these results, with its seed, its sweep and its `tune`.

        After `load`, this alone needs its plug-ins and graph.
        """
        try:
            self._scenario = self._scenario or Scenario.parse(self.record["scenario"])
        except InputError as error:
            raise InputError(
                f"The scenario needs a plug-in or a graph that is not at hand ({error}). "
                'Its settings are in `record["scenario"]`.'
            ) from None
        require_same_graphs(self.record, self._scenario)
        return self._scenario

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each metric's mean after the burn-in, with its interval and its exact expectation."""
        return self._frame("summary")

    @cached_property
    def series(self) -> pd.DataFrame:
        """The same for the ticks from ``tick`` to ``last``."""
        return self._frame("series")

    @cached_property
    def learning(self) -> pd.DataFrame:
        """The same by the ratings so far of the partner, with risks if behaviours are fixed."""
        return self._frame("learning")

    @cached_property
    def ages(self) -> pd.DataFrame:
        """Means after the burn-in by the age of the partner's identity, with that `split`."""
        return self._frame("ages")

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """The mean ``outcome`` after the burn-in in each bin of ``trust``, with that `split`."""
        return self._frame("calibration")

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """Each replicate's own summary."""
        return self._frame("replicates")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """``model`` less ``other`` for each pair, with a p-value corrected for their number."""
        return self._frame("comparisons")

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The models from the best down, each with those that it cannot be told from."""
        return self._frame("ranking")

    @cached_property
    def tuning(self) -> pd.DataFrame:
        """The ``value`` that each tuned ``key`` had at each point."""
        if "tuning" not in self.tables:
            raise InputError("Nothing was tuned. That needs the scenario to have a [tune].")
        return self._frame("tuning")

    @cached_property
    def strategies(self) -> Strategies:
        """By the metrics of the world: the rater groups at each point, and then the points."""
        rows, replicates = self.attributed(self.summary), self.attributed(self.replicates)
        rows = rows[rows["metric"].isin(self.record["of_world"])]
        keys = strategy_keys(self.swept, self.record["scenario"].get("cases", {}))
        ways = filter(None, [["rater_group"], keys])
        each = (compare_strategies(rows, replicates, self.record, among) for among in ways)
        return Strategies(*(pd.concat(f, ignore_index=True) for f in zip(*each, strict=True)))

    def compare(self, among: str | Sequence[str]) -> Strategies:
        """By every metric: the values of "rater_group", of "case", or of some swept keys."""
        among = [among] if isinstance(among, str) else list(among)
        for column in among or [""]:
            if column not in (known := ("rater_group", *self.swept)):
                raise unknown("column to compare", column, known)
        rows, replicates = self.attributed(self.summary), self.attributed(self.replicates)
        return compare_strategies(rows, replicates, self.record, among)

    def attributed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table of means, less the rows that format 1 gave to models that only watched."""
        old = self.record["format"] == 1
        return format_1.without_watchers(frame, self.record) if old else frame

    @cached_property
    def trust(self) -> pd.DataFrame:
        """Each edge's final trust, if it was recorded."""
        return self._frame("trust")

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """Every interaction, if they were recorded. This reads the whole file."""
        return self._frame("interactions")

    def trust_graph(
        self, model: str, replicate: int = 0, at: Mapping[str, Any] | None = None
    ) -> nx.DiGraph:
        """One run's final ``trust`` on each edge. ``at`` gives the value of each swept column."""
        rows = self.trust
        wanted = {name: (at or {}).get(name) for name in self.swept}
        for name, value in (wanted | {"replicate": replicate, "model": model}).items():
            if name == "model" and not (rows[name] == value).any():
                raise unknown("trust model", model, rows[name].unique())
            if not (rows[name] == value).any():
                choices = ", ".join(map(repr, rows[name].unique()[:10].tolist()))
                raise InputError(f"No run has {name} = {value!r}. Some have: {choices}.")
            rows = rows[rows[name] == value]
        graph = nx.DiGraph()
        for end, group in {"rater": "rater_group", "partner": "group"}.items():
            nodes = dict(zip(rows[end].tolist(), rows[group].tolist(), strict=True))
            graph.add_nodes_from((node, {"group": name}) for node, name in nodes.items())
        columns = (rows[name].tolist() for name in ("rater", "partner", "trust"))
        graph.add_weighted_edges_from(zip(*columns, strict=True), weight="trust")
        return graph

    def _frame(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            for split in (split for split, table in SPLITS.items() if table == name):
                raise InputError(f'This needs the scenario to have split = ["{split}"].')
            raise InputError(f"This was not recorded. Run the study with records=[{name!r}].")
        table = self.tables[name]
        if isinstance(table, Path):
            table = read_table(table, self.record)
        # Categories would show up in legends and groupings even where no row has them.
        types = self.record["columns"][name]
        frame = table.cast(pa.schema(types.items())).to_pandas()
        if types.get("parameter") == "string":  # CSV cannot tell missing text from empty text.
            frame["parameter"] = frame["parameter"].fillna("")
        if name in COLUMNS and self.record["format"] == 1:
            frame = format_1.completed_table(name, frame, self.record)
        if name in RECORDS and self.record["node_labels"] == node_labels.LITERAL:
            for column in ("rater", "partner"):
                codes, texts = pd.factorize(frame[column])
                labels = (self._nodes.get(text) or node_labels.read(text) for text in texts)
                frame[column] = pd.Series(np.fromiter(labels, object)[codes], dtype=object)
        return frame
