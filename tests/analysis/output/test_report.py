import csv
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from trustsim import analysis
from trustsim.analysis.output.reports.agreement import agreement
from trustsim.analysis.output.views.view import View
from trustsim.analysis.replay import replay
from trustsim.analysis.replay.report import scoreboard


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.add(data)


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "out"
    study("names").save(folder)
    return folder


def test_the_report_is_self_contained_and_names_stay_text(folder, names):
    page = Page((folder / "report.html").read_text(encoding="utf-8"))
    assert page.texts >= {
        "Finding",
        "Ranking",
        "Figures",
        "Agreement with theory",
        "Scenario",
        *names,
    }
    assert "script" not in page.tags
    assert len(page.links) > 1
    assert all(link.startswith("data:") for link in page.links)


def test_no_name_reaches_a_file_name(folder):
    assert list(folder.parent.iterdir()) == [folder]
    written = {path.stem for kind in ("figures", "tables") for path in (folder / kind).iterdir()}
    assert written == {"sweep", "series", "learning", "squared_error"}


def test_no_name_is_a_formula_in_a_spreadsheet_and_all_load_back(folder, names):
    with (folder / "summary.csv").open(encoding="utf-8-sig") as file:
        assert not any(row["model"].startswith("=") for row in csv.DictReader(file))
    assert set(analysis.load(folder).summary["model"]) == set(names)


def test_a_loaded_folder_gives_the_same_table(folder):
    assert analysis.load(folder).to_latex() == (folder / "tables/squared_error.tex").read_text()


def test_a_notebook_shows_the_ranking(study, names):
    page = Page(study("names")._repr_html_())
    assert page.texts >= set(names)
    assert "script" not in page.tags


def test_agreement_counts_each_cell_once_and_the_intervals_that_miss(folder):
    results = analysis.load(folder)
    summary = results.summary
    summary["theory"] = summary["mean"]
    cells = summary.query("group == rater_group == 'a'").index
    summary.loc[[0, cells[0]], "theory"] += [5, 1]
    table = agreement(View(results))
    assert table["cells"].sum() == len(cells) == len(summary) / 4
    assert table["within the interval"].sum() == len(cells) - 1
    assert table["largest difference"].max() == pytest.approx(1)


def test_the_report_opens_with_its_name_its_question_and_its_finding(folder):
    html = (folder / "report.html").read_text(encoding="utf-8")
    order = [
        "<h1>out</h1>",
        "Which model has",
        "The lowest squared error is that of",
        "Key: ",
        "<table",
    ]
    assert sorted(order, key=html.index) == order


def test_a_replay_marks_its_best_model_and_those_that_it_cannot_be_told_from():
    outcomes = np.random.default_rng(1).random(400) < np.repeat([0.9, 0.1], 200)
    decays = {f"decay_{each}": {"kind": "decayed_beta", "decay": each} for each in (0.9, 0.92, 1)}
    result = replay(pd.DataFrame({"outcome": outcomes.astype(int)}), models=decays)
    means = scoreboard(result).set_index("model")["log loss"]
    best, tied = result.ranking.loc[0, ["model", "tied_with"]]
    assert [name for name, mean in means.items() if mean.best] == [best]
    assert ", ".join(name for name, mean in means.items() if mean.tied) == tied != ""
    assert not means["decay_1"].tied
