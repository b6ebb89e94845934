"""What a replay finds. `Replay` adds the figures and the folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.analysis.replay.design import Design
from trustsim.analysis.replay.tracker import Tracker

TABLES = ("summary", "ranking", "comparisons", "trust", "calibration", "series")
"""Those that every replay has."""
OPTIONAL = ("predictions", "information", "bans")


@dataclass(frozen=True, eq=False, repr=False)
class ReplayTables:
    """Tidy DataFrames. Trust is the predicted mean outcome, from 0 (the worst) to 1 (the best)."""

    summary: pd.DataFrame
    """Each metric's mean over the scored rows, with its 95% interval, from the best model down."""
    ranking: pd.DataFrame
    """By the first metric, each model with those that it cannot be told from, and its AUC."""
    comparisons: pd.DataFrame
    """``model`` less ``other`` for each pair, with a p-value corrected for their number."""
    trust: pd.DataFrame
    """Each ratee's or pair's trust at the log's end, and its 95% interval, by each model."""
    calibration: pd.DataFrame
    """Mean trust and mean outcome of the scored rows, in bins of trust."""
    series: pd.DataFrame
    """The same over time, for the busiest ratees."""
    predictions: pd.DataFrame | None
    """If asked for: each row's outcome and each model's trust before it, in the log's order."""
    information: pd.DataFrame | None
    """If `contextual` ran: how much worse it scores without each kind of information."""
    bans: pd.DataFrame | None
    """If a ban rule was given: whom it would have banned, when, and what that had prevented."""
    record: dict[str, Any]
    """How the log was read and replayed, as plain data."""
    make_design: Callable[[], Design]
    """Is called when the `design` is first wanted, since a fit takes time."""
    inputs: tuple[Path, ...] = ()
    """The log's files, which saving must not replace."""
    trackers: Mapping[str, Callable[[], Tracker]] = field(default_factory=dict)
    """Makes each model's. A replay that was loaded has none."""

    def tracker(self, model: str | None = None) -> Tracker:
        """A model, by default the best, as the log has left it, ready for further ratings."""
        if not self.trackers:
            raise InputError(
                "a replay's folder holds no model's state. Replay the log again, and save its "
                "tracker, or give --tracker FILE"
            )
        name = model or next(each for each in self.ranking["model"] if each in self.trackers)
        if name not in self.trackers:
            raise unknown("trust model", name, self.trackers)
        return self.trackers[name]()

    @cached_property
    def design(self) -> Design:
        """The fitted behaviour, its best decay factor and a scenario."""
        return self.make_design()

    def describe_information(self) -> str:
        """Which information helped `contextual`, in words, or nothing if it did not run."""
        if self.information is None:
            return ""
        helped = self.information.query("ci_low > 0")
        gains = [f"{row.information} ({row.gain:.2g})" for row in helped.itertuples()]
        if not gains:
            return "No one kind of information helped contextual by more than chance."
        metric = helped["metric"].iloc[0]
        return f"What helped contextual, with the gain in {metric}: {', '.join(gains)}."

    def describe_bans(self) -> str:
        """What the ban rule would have done, in words, or nothing if there was none."""
        if self.bans is None:
            return ""
        rule = self.record["ban"]
        rows, failures = self.bans[["rows_prevented", "failures_prevented"]].sum()
        return (
            f"A ban below {rule['below']:g} by {rule['trust']} would have hit {len(self.bans):,} "
            f"of {self.record['ratees']:,} ratees. It would have prevented {failures:,} failures, "
            f"and {rows - failures:,} other rows with them."
        )

    def describe(self) -> str:
        """What was replayed, in words."""
        record, name = self.record, self.record["log"]
        columns = ", ".join(f"{role} = {column}" for role, column in record["read"].items())
        order = "time" if "time" in record["read"] else "the file, as it has no times"
        mean = record["mean_outcome"]
        level = f"{100 * mean:.4g}% are successes"
        if record["outcomes"] > 2:
            level = f"The mean grade, from 0 to 1, is {mean:.3g}"
        # Format 1 has neither of these keys.
        read_as = f", read as {record['read_as']}" if record.get("read_as", name) != name else ""
        counts = [f"{count:,} {rating}" for rating, count in record.get("left_out", {}).items()]
        left_out = f" Left out: {', '.join(counts)}." if counts else ""
        return (
            f"{name}{read_as}: {record['rows']:,} rows about {record['ratees']:,} "
            f"ratee{'s' * (record['ratees'] > 1)} ({columns}); {record['rule']}.{left_out} "
            f"{level}. Each row is predicted from those before it in {order}, with a record for "
            f"each {'ratee' if record['per'] == 'ratee' else 'rater and ratee'}, and "
            f"{'all' if record['scored'] == record['rows'] else 'the last'} {record['scored']:,} "
            "are scored."
        )
