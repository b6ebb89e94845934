import re
import shutil
import subprocess
from copy import copy

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from trustsim.agents.errors import InputError
from trustsim.analysis.output.tables.cells import ShownMean
from trustsim.analysis.output.tables.markup import latex, markdown
from trustsim.analysis.output.tables.rankings import rankings
from trustsim.analysis.output.tables.tuning import tuned_values
from trustsim.analysis.output.views.comparisons import comparisons
from trustsim.analysis.output.views.view import View


@pytest.mark.parametrize(
    ("mean", "margin", "text"),
    [
        (1234.56, 123.4, "1,235 ± 123"),
        (0.5, float("nan"), "0.5000"),
        (0.0, 0.0, "0"),
        (1.2e-26, 2.9e-26, "1.2e-26 ± 2.9e-26"),
    ],
)
def test_an_estimate_has_the_digits_that_its_interval_warrants(mean, margin, text):
    assert str(ShownMean(mean, mean - margin, mean + margin)) == text


def test_latex_is_booktabs_and_names_stay_text():
    names = [r"\input{x} & 5%", "[a]_$#~^<"]
    loss = [ShownMean(-0.5, -0.51, -0.49, best=True), float("nan")]
    frame = pd.DataFrame({"*": names, "loss": loss})
    assert latex(frame).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"{*} & loss \\",
        r"\midrule",
        r"\textbackslash{}input\{x\} \& 5\% & \textbf{$-$0.500 $\pm$ 0.010} \\",
        r"{[}a]\_\$\#\textasciitilde{}\textasciicircum{}\textless{} &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_a_markdown_parser_reads_names_back_as_text(names):
    names = [*names, "a_b", "__a__", "`a`", "&amp;", "~~a~~", "a\\|b"]
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(markdown(pd.DataFrame({"name": names})))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [[(part.type, part.content) for part in cell] for cell in cells[1:]] == [
        [("text", name)] for name in names
    ]


def test_a_sweep_has_a_row_for_each_point_and_a_column_for_each_model(study):
    results = study("facets")
    table = results.table()
    assert list(table.columns) == ["decay", "clock", "plain", "fading"]
    for _, row in results.ranking.query("group == rater_group == 'all'").iterrows():
        at = (table["decay"] == str(row["trust.fading.decay"])) & (table["clock"] == row["clock"])
        (shown,) = table.loc[at, row["model"]]
        assert (shown.mean, shown.best) == (row["mean"], row["rank"] == 1)
        assert shown.margin == pytest.approx(row["ci_high"] - row["mean"])


def test_groups_that_choose_differently_are_compared_themselves(study):
    results = study("choosers")
    table = results.table().set_index("rater group")["success rate"].map(float)
    rows = results.summary.query("group == 'all'").set_index("rater_group")
    assert table.to_dict() == rows["mean"][["a", "b"]].to_dict()
    assert list(results.table(by="model")["model"]) == ["(the raters)"]


def test_a_group_is_shown_with_the_model_that_guides_it_at_that_point(study):
    view = View(study("guides"), by="rater_group")
    rows = view.rows(view.results.summary).query("metric == 'squared_error'")
    assert rows.groupby("who")["model"].agg(list).to_dict() == {
        "a": ["plain", "fading", "plain", "fading"],
        "b": ["plain", "plain", "fading", "fading"],
    }
    _, success, _, error = rankings(comparisons(view.results)).values()
    assert "its model" not in success
    assert sorted(error["its model"]) == sorted(rows["model"])


def test_a_large_sweep_shows_each_model_at_its_best_setting(study):
    results = study("surface")
    (table,) = rankings(comparisons(results)).values()
    rows = results.summary.query("group == rater_group == 'all' and model == 'fading'")
    best = rows.loc[rows.groupby(results.swept[0])["mean"].idxmin()]
    shown = table[table["model"] == "fading"]
    assert list(shown["simulated"].map(float)) == list(best["mean"])
    assert list(shown["at its best"]) == [f"decay = {each:g}" for each in best[results.swept[1]]]
    assert set(table.loc[table["model"] == "plain", "at its best"]) == {""}


def test_a_larger_one_shows_the_winners_and_then_an_overview(study, monkeypatch):
    results = study("names")
    rows = results.ranking.query("group == rater_group == 'all'")
    monkeypatch.setattr("trustsim.analysis.output.tables.rankings.MOST_ROWS", 3)
    (winners,) = rankings(comparisons(results)).values()
    assert list(winners["best"]) == list(rows.drop_duplicates("case")["model"])
    monkeypatch.setattr("trustsim.analysis.output.tables.rankings.MOST_ROWS", 2)
    (overview,) = rankings(comparisons(results)).values()
    assert list(overview["average"]) == pytest.approx(sorted(rows.groupby("model")["mean"].mean()))
    firsts = sum(int(re.match(r"\d+", text)[0]) for text in overview["ranks first at"])
    assert firsts == (rows["rank"] == 1).sum()


def test_a_column_has_one_precision():
    means = [ShownMean(0.25, 0.15, 0.35), ShownMean(0.0312, 0.0262, 0.0362), ShownMean(0, 0, 0)]
    frame = pd.DataFrame({"mean": means, "theory": [12.5, 0.003, None], "count": [1, 20, 3000]})
    assert markdown(frame).splitlines()[2:] == [
        "| 0.250 ± 0.100 | 12.500 | 1 |",
        "| 0.031 ± 0.005 | 0.003 | 20 |",
        "| 0.000 |  | 3,000 |",
    ]
    assert markdown(frame, digits=2).splitlines()[3] == "| 0.03 ± 0.01 | 0.00 | 20 |"


def test_a_caption_stays_text_and_a_label_is_checked():
    frame = pd.DataFrame({"loss": [0.5]})
    lines = latex(frame, r"5% of \x", "tab:a_1").splitlines()
    assert lines[:4] == [
        r"\begin{table}",
        r"\centering",
        r"\caption{5\% of \textbackslash{}x}",
        r"\label{tab:a_1}",
    ]
    assert lines[-1] == r"\end{table}"
    assert markdown(frame, "*a*", "t").startswith('<a id="t"></a>Table: \\*a\\*\n\n| loss')
    with pytest.raises(InputError, match="A label may hold only"):
        latex(frame, "Loss", r"a}\input{b")
    with pytest.raises(InputError, match="digits must be"):
        latex(frame, digits=-1)


def test_a_label_alone_gets_a_caption_that_explains_the_marks(study):
    text = study("line").to_latex(label="tab:decay", digits=3)
    assert r"\caption{Mean squared error. $\pm$ gives half the width" in text
    assert {len(decimals) for decimals in re.findall(r"\.(\d+) \$", text)} == {3}


def test_theory_has_the_decimals_of_its_means():
    frame = pd.DataFrame({"mean": [ShownMean(0.03478, 0.03457, 0.03499)], "theory": [0.0348912]})
    assert markdown(frame).splitlines()[2] == "| 0.03478 ± 0.00021 | 0.03489 |"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_and_a_captioned_table_fits_its_page(study, names, tmp_path):
    wide = study("twelve_cases").to_latex(label="tab:wide")
    assert (wide.count("case & "), wide.splitlines()[0]) == (6, r"\begin{table*}")
    awkward = pd.DataFrame({"name": [*names, "{", "λ₁ ≠ Α − √2"], "value": -0.5})
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
        + wide
        + latex(awkward, names[1])
        + r"\end{document}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log


def test_intervals_can_be_left_out_and_the_marks_stay(study):
    results = study("line")
    bare = results.to_latex(label="tab:bare", intervals=False)
    assert r"\pm" not in bare
    assert bare.count(r"\textbf") == results.to_latex().count(r"\textbf") == 3
    assert "interval" not in results.plot(intervals=False).caption


def test_tuned_values_have_a_row_for_each_point(study):
    results = copy(study("stabilities"))
    keys = ["trust.fading.decay", "trust.early.window"]
    found = {results.swept[0]: [0.95, 0.95, 0.3], "key": [*keys, keys[0]], "value": [0.5, 16, 1]}
    results.tuning = pd.DataFrame(found)
    assert tuned_values(View(results)).to_dict("list") == {
        "stability": ["0.95", "0.3"],
        "fading.decay": ["0.5", "1"],
        "early.window": ["16", ""],
    }


def test_theory_that_is_smaller_than_its_error_is_shown_as_0(study):
    results = copy(study("single"))
    summary = results.summary.assign(theory=3e-12, theory_error=5e-12)
    results.summary = summary
    assert results.table()["theory"].tolist() == [0, 0]
