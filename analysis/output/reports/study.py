"""What a results folder holds for people: figures, tables and report.html."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from trustsim.analysis.output.labels import listed
from trustsim.analysis.output.reports.agreement import agreement, missing_theory
from trustsim.analysis.output.reports.conclusions import conclusion, question
from trustsim.analysis.output.reports.facts import facts, failures
from trustsim.analysis.output.reports.page import Code, Image, Part, Subheading, fragment, page
from trustsim.analysis.output.tables.key import key_to_marks
from trustsim.analysis.output.tables.markup import latex, markdown
from trustsim.analysis.output.tables.paper import paper_table
from trustsim.analysis.output.tables.rankings import NOTHING, rankings
from trustsim.analysis.output.tables.tuning import tuned_values
from trustsim.analysis.output.views.comparisons import Comparison, comparisons
from trustsim.analysis.output.views.view import View, views
from trustsim.analysis.studies.results import ResultTables
from trustsim.sim.scenario.scenario_text import write_table

if TYPE_CHECKING:
    from trustsim.analysis.output.style import Plot

MOST_METRICS = 4
"""So many metrics get a finding, and panels; or two, if each fills a figure."""
MOST_CURVES = 4
"""A sweep of at most so many points has its series and learning curves drawn too."""
MOST_TABLE_ROWS = 1000


def write_outputs(results: ResultTables, folder: Path, title: str) -> None:
    """Write figures/, tables/ and report.html."""
    from trustsim.analysis.output.style import save_figure

    shown, compared = views(results), comparisons(results)
    view = shown[0]
    tables = {name: table for each in shown for name, table in _tables(each)}
    for name, table in tables.items():
        (folder / "tables").mkdir(exist_ok=True)
        (folder / "tables" / f"{name}.tex").write_text(latex(table), encoding="utf-8")
        (folder / "tables" / f"{name}.md").write_text(markdown(table), encoding="utf-8")
    images = [
        Image(save_figure(figure, folder / "figures" / _named(each, name)), figure.caption)
        for each in shown
        for name, figure in _figures(each)
    ]
    record = results.record
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    sections: dict[str, list[Part]] = {
        "": [Subheading(question(first)) for first in compared[:1]],
        "Finding": _finding(view, compared),
        "Failed points": list(failures(view)),
        "Ranking" if any(each.is_ranked for each in compared) else "Means": _rankings(compared),
        "Tuned values": [tuned_values(view)] if "tuning" in results.tables else [],
        "Figures": list(images),
        "Agreement with theory": _agreement(view),
        "Scenario": [
            *_description(view),
            Code(write_table(view.scenario | {"description": ""}, str)),
            f"Run with {versions}.",
        ],
    }
    (folder / "report.html").write_text(page(title, sections), encoding="utf-8")


def results_html(results: ResultTables) -> str:
    """The ranking, for a notebook."""
    view, compared = View(results), comparisons(results)
    return fragment([*_finding(view, compared), *_rankings(compared)])


def _finding(view: View, compared: list[Comparison]) -> list[Part]:
    answers = [part for each in compared[:MOST_METRICS] for part in conclusion(each)]
    return [*answers, *_who_was_tuned(view), *view.results.caveats, facts(view, with_marks=False)]


def _who_was_tuned(view: View) -> list[str]:
    """A tuned model has an advantage over one that was not."""
    if "tuning" not in view.results.tables:
        return []
    tuned = list(view.results.tuning["model"].unique())
    others = [name for name in view.all_models if name not in tuned]
    text = f"Tuned on replicates that are not reported: {listed(tuned, 12)}."
    return [f"{text} Not tuned: {listed(others, 12)}." if others else text]


def _rankings(compared: list[Comparison]) -> list[Part]:
    if not (tables := rankings(compared)):
        return [NOTHING]
    parts: list[Part] = [f"Key: {key}"] if (key := key_to_marks(tables.values())) else []
    for title, table in tables.items():
        parts += [Subheading(title), table]
    return parts


def _description(view: View) -> list[Part]:
    # A scenario is often a changed copy, whose description still quotes the original's figures.
    text = view.scenario.get("description")
    return [f"Its description, which was written before this run: {text}"] if text else []


def _agreement(view: View) -> list[Part]:
    table = agreement(view)
    meaning = (
        "The cells of summary.csv that have an interval and an exact expectation, less the rows "
        "for all, which pool them. Over many seeds, 95% of the intervals hold it. One study's "
        "cells share their random numbers, so they tend to miss together."
    )
    missing = missing_theory(view)
    parts: list[Part] = [meaning, table] if len(table) else []
    return [*parts, missing] if len(missing) else parts


def _named(view: View, name: str) -> str:
    return f"groups_{name}" if view.of_groups else name


def _tables(view: View) -> Iterator[tuple[str, pd.DataFrame]]:
    if view.rows(view.results.summary).empty:
        return
    if not view.keys:
        yield _named(view, "summary"), paper_table(view)
    elif view.size <= MOST_TABLE_ROWS:
        for name, shown in _each_metric(view):
            yield name, paper_table(shown)


def _figures(view: View) -> Iterator[tuple[str, Plot]]:
    """Each figure, after its name."""
    results, curves = view.results, view.size <= MOST_CURVES
    # A population that is gone by the end of the burn-in has curves, but no summary.
    metrics = _measured(view, results.series if curves else results.summary, view.metrics)
    if curves and {"estimate", "truth"} <= set(metrics):
        yield "trust", _plot(view, "trust", ["estimate"])
        metrics = [name for name in metrics if name not in ("estimate", "truth")] or metrics
    metrics = metrics[:MOST_METRICS]
    if summed := _measured(view, results.summary, metrics):
        yield from _summary_figures(view, summed)
    if curves and metrics:
        count = MOST_METRICS // view.size
        yield "series", _plot(view, "series", metrics[:count])
        if not view.of_groups:
            yield from _split_figures(view, metrics, count)


def _split_figures(view: View, metrics: list[str], most: int) -> Iterator[tuple[str, Plot]]:
    """By ratings so far, by age and by trust."""
    results, wanted = view.results, [*metrics[:1], "worst_risk", *metrics[1:]]
    if learned := _measured(view, results.learning, wanted)[: min(most, 2)]:
        yield "learning", _plot(view, "learning", learned)
    if "ages" in results.tables and (aged := _measured(view, results.ages, metrics)[:most]):
        yield "ages", _plot(view, "ages", aged)
    if "calibration" in results.tables and len(results.calibration):
        yield "calibration", _plot(View(results, "estimate"), "calibration", ["estimate"])


def _summary_figures(view: View, metrics: list[str]) -> Iterator[tuple[str, Plot]]:
    from trustsim.analysis.output.figures.sweeps import suits_heat_map

    if not view.keys:
        yield "summary", _plot(view, "summary", metrics)
    elif len(view.keys) == 1 and not suits_heat_map(view):
        yield "sweep", _plot(view, "lines", metrics)
    else:
        for index, (name, one) in enumerate(islice(_each_metric(view), 2)):
            figure = _plot(view, "auto", one.metrics)
            yield f"sweep_{name}" if index else "sweep", figure
            if len(figure.axes) > MOST_METRICS:
                break


def _plot(view: View, kind: str, metrics: list[str]) -> Plot:
    from trustsim.analysis.output.figures.study import plot
    from trustsim.analysis.output.style import WIDTH

    # With `by` left open, a lone model's cases share a panel.
    by = None if View(view.results, metrics).by == view.by else view.by
    return plot(view.results, kind, figsize=WIDTH, metric=metrics, by=by)


def _measured(view: View, frame: pd.DataFrame, metrics: list[str]) -> list[str]:
    metrics = [metric for metric in metrics if (frame["metric"] == metric).any()]
    if not metrics:
        return []
    present = set(View(view.results, metrics, by=view.by).rows(frame)["metric"])
    return [metric for metric in metrics if metric in present]


def _each_metric(view: View) -> Iterator[tuple[str, View]]:
    """Each metric's view, under a name that any file system takes, and keeps apart."""
    for index, metric in enumerate(_measured(view, view.results.summary, view.metrics)):
        safe = re.fullmatch(r"[a-z][a-z_]{3,60}", metric)
        yield metric if safe else f"metric_{index + 1}", View(view.results, metric, by=view.by)
