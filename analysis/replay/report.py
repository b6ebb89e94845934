"""A replay's page."""

from pathlib import Path

import pandas as pd

from trustsim.analysis.output.labels import words
from trustsim.analysis.output.reports.page import Code, Image, Part, Subheading, page
from trustsim.analysis.output.reports.verdict import is_level, verdict
from trustsim.analysis.output.tables.cells import ShownMean
from trustsim.analysis.output.tables.key import key_to_marks
from trustsim.analysis.replay.findings import ReplayTables
from trustsim.analysis.studies.tables.statistics import ALPHA
from trustsim.sim.scenario.scenario_file import to_toml

LISTED = 20


def scoreboard(result: ReplayTables) -> pd.DataFrame:
    """The ranking with every metric, for people to read. The first metric has the marks."""
    board = result.ranking[["rank", "model"]].copy()
    for metric, rows in result.summary.groupby("metric", sort=False):
        cells = map(ShownMean, rows["mean"], rows["ci_low"], rows["ci_high"])
        board[words(str(metric))] = pd.Series(list(cells), dtype=object)
    board[_first_metric(result)] = _standings(result)["estimate"]
    if "auc" in result.ranking:  # Format 1 has none.
        board["AUC"] = result.ranking["auc"]
    return board.assign(**{"cannot be told from": result.ranking["tied_with"]})


def _first_metric(result: ReplayTables) -> str:
    return words(result.summary["metric"].iloc[0])


def _standings(result: ReplayTables) -> pd.DataFrame:
    """The ranking, with the columns that a `verdict` needs."""
    rows, pairs = result.ranking, result.comparisons
    first = pairs[(pairs["metric"] == rows["metric"][0]) & (pairs["model"] == rows["model"][0])]
    p_values = rows["model"].map(first.set_index("other")["p_value"])
    tested, best = bool(p_values.notna().any()), is_level(rows["mean"], rows["mean"][0])
    tied = ~(p_values < ALPHA) & ~best & tested
    shown = map(ShownMean, rows["mean"], rows["ci_low"], rows["ci_high"], best & tested, tied)
    return rows.assign(name=rows["model"], estimate=list(shown), tested=tested, tied_with_best=tied)


def write_report(result: ReplayTables, folder: Path) -> None:
    """Write report.html and figures/."""
    from trustsim.analysis.output.style import WIDTH, save_figure
    from trustsim.analysis.replay.figures import FIGURES, plot

    figures = {kind: plot(result, kind, figsize=WIDTH) for kind in FIGURES}
    images = {
        kind: Image(save_figure(figure, folder / "figures" / kind), figure.caption)
        for kind, figure in figures.items()
    }
    floored = [
        f"{name} held {count:,} outcomes impossible; log loss takes their probability as 10⁻¹⁵."
        for name, count in result.record["log_loss_floored"].items()
    ]
    sections: dict[str, list[Part]] = {
        "": [Subheading(f"Which model predicts this log best, by its {_first_metric(result)}?")],
        "Finding": [
            verdict(_standings(result), f"best {_first_metric(result)}"),
            result.describe(),
        ],
        "Ranking": [
            board := scoreboard(result),
            f"Key: {key_to_marks([board])}",
            "Intervals allow for rows that are close in time or about one ratee. Models are "
            "compared on the same rows, so two whose intervals overlap may still be told "
            "apart. The base rate predicts from all earlier rows, whoever they are about.",
            *floored,
            images["scores"],
        ],
        "What helped": _told(
            result.information,
            result.describe_information(),
            "A gain is how much worse contextual scores when it is run again without that kind of "
            "information, with a 95% interval. Kinds that overlap hide each other's gain.",
        ),
        "Bans": _told(
            result.bans,
            result.describe_bans(),
            "Nobody is taken to react to a ban. The earliest are listed; bans.csv has all.",
        ),
        "Calibration": [images["calibration"]],
        "Trust over time": [images["trust"]],
        "Current trust": [
            "At the log's end, with its 95% interval, for the busiest; trust.csv has all.",
            _current_trust(result),
        ],
        "Fitted behaviour": [
            result.design.describe(),
            result.design.states,
            *_told(
                result.design.resemblance if result.design.cohorts else None,
                "The scenario has a group for each cohort of ratees, by their number of ratings. "
                "Here is what it gives on average. A newcomer is a ratee at its first rating.",
            ),
            "To ask what if, edit scenario.toml and give it to trustsim run.",
            Code(to_toml(result.design.scenario)),
        ],
    }
    html = page(f"Replay of {result.record['log']}", sections)
    (folder / "report.html").write_text(html, encoding="utf-8")


def _told(table: pd.DataFrame | None, *paragraphs: str) -> list[Part]:
    """The paragraphs and the table's first rows, or nothing if there is no table."""
    return [] if table is None else [*paragraphs, _ids_as_text(table.head(LISTED))]


def _current_trust(result: ReplayTables) -> pd.DataFrame:
    table = _ids_as_text(result.trust.nlargest(LISTED, "ratings"))
    for name in result.record["models"]:
        if f"{name}_low" in table:  # Format 1 has no intervals.
            ends = table.pop(f"{name}_low"), table.pop(f"{name}_high")
            table[name] = [
                f"{trust:.3f}" + (f" [{low:.2f},\xa0{high:.2f}]" if pd.notna(low) else "")
                for trust, low, high in zip(table[name], *ends, strict=True)
            ]
    return table


def _ids_as_text(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.astype({name: str for name in ("rater", "ratee") if name in table})
    dates = shown.select_dtypes("datetime")
    return shown.assign(**{name: dates[name].dt.strftime("%Y-%m-%d %H:%M") for name in dates})
