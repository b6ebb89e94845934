import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

from trustsim.agents.errors import InputError
from trustsim.analysis import theory
from trustsim.analysis.output.style import colours, png, save_figure

DECAY = "trust.fading.decay"


def overall(frame, model):
    return frame.query("group == 'all' and rater_group == 'all' and model == @model")


def drawn(ax, colour):
    """The theory and the points of that colour."""
    own = [line for line in ax.lines if line.get_color() == colour]
    return own[0], own[-1]


def test_a_sweep_marks_theory_at_its_points_and_only_dots_the_joins(study):
    results = study("line")
    (ax,) = results.plot().axes
    for model, colour in colours(["plain", "fading"]).items():
        rows = overall(results.summary, model).sort_values(DECAY)
        line, points = drawn(ax, colour)
        assert line.get_marker() == "_"
        assert np.array_equal(line.get_xydata(), rows[[DECAY, "theory"]])
        assert np.array_equal(points.get_xydata(), rows[[DECAY, "mean"]])
    assert "-" not in {
        line.get_linestyle() for line in (*ax.lines, *ax.figure.legends[0].get_lines())
    }


@pytest.mark.parametrize(("kind", "x"), [("series", "tick"), ("learning", "observations")])
def test_a_model_keeps_its_colour_when_others_are_left_out(study, kind, x):
    results = study("single")
    figure = results.plot(kind, models="fading")
    assert isinstance(figure, Figure)
    line, _ = drawn(figure.axes[0], colours(["plain", "fading"])["fading"])
    rows = overall(getattr(results, kind), "fading")
    assert np.array_equal(line.get_xydata()[:20], rows[[x, "theory"]][:20])


def test_trust_over_time_lies_beside_each_groups_truth(study):
    results = study("trust")
    axes = results.plot("trust").axes
    assert [ax.get_title() for ax in axes] == ["a", "b"]
    for ax in axes:
        rows = results.series[results.series["group"] == ax.get_title()]
        means = rows.query("rater_group == 'all'").groupby(["model", "metric"])["mean"].agg(list)
        wanted = means["plain", "estimate"], means["fading", "estimate"], means["plain", "truth"]
        assert np.allclose([line.get_ydata() for line in ax.lines], wanted)


def test_a_learning_curve_ends_before_the_counts_that_few_pairs_reach(study):
    results = study("single")
    rows = overall(results.learning, "plain")
    line, _ = drawn(results.plot("learning").axes[0], colours(["plain"])["plain"])
    assert 25 <= line.get_xdata().max() <= rows.dropna(subset="ci_low")["observations"].max()
    assert line.get_xdata().max() < rows["observations"].max()


def test_a_second_key_makes_panels_which_where_selects(study):
    titles = [ax.get_title().split()[-1] for ax in study("facets").plot().axes]
    assert titles == ["tick", "interaction"]
    assert len(study("facets").plot(where={"clock": "tick"}).axes) == 1


def test_the_cases_of_one_model_share_a_panel(study):
    results = study("numbers")
    figure = results.plot(models="fading")
    (ax,), (legend,) = figure.axes, figure.legends
    assert [text.get_text() for text in legend.texts] == ["usual", "erratic", "steady", "fixed"]
    rows = overall(results.summary, "fading").query("case == 'fixed'")
    assert np.array_equal(ax.lines[-1].get_xydata(), rows[[DECAY, "mean"]])
    assert len(results.plot(models="fading", by="model").axes) == 4


def test_the_analytic_best_decay_lies_over_the_heat_map(study):
    results = study("surface")
    ax, _ = results.plot().axes
    means = overall(results.summary, "fading")["mean"].to_numpy().reshape(5, 10)
    assert np.array_equal(ax.collections[0].get_array(), means.T)
    chains = theory.stability_chain([0.3, 0.45, 0.6, 0.9, 0.99], [1, 0.7, 0.3, 0])
    x, y = ax.lines[0].get_xydata()[np.isfinite(ax.lines[0].get_xdata())].T
    assert x.tolist() == [0.5, 1.5, 2.5, 3.5, 4.5]
    assert (y + 0.5) / 10 == pytest.approx(theory.best_decay(chains).decay, abs=1e-6)


def test_past_its_budget_the_line_is_the_least_exact_error(study, monkeypatch):
    monkeypatch.setattr("trustsim.analysis.output.figures.best_decays.BUDGET", 0)
    (line,) = study("surface").plot().axes[0].lines
    exact = overall(study("surface").summary, "fading")["theory"].to_numpy().reshape(5, 10)
    y = line.get_ydata()
    assert "swept" in line.get_label()
    assert y[np.isfinite(y)] == pytest.approx(exact.argmin(1) + 0.5)


def test_cases_against_many_models_are_one_heat_map(study, names):
    results = study("names")
    ax, _ = results.plot().axes
    means = [overall(results.summary, name)["mean"] for name in names]
    assert np.array_equal(ax.collections[0].get_array(), np.transpose(means))
    bold = sum(number.get_fontweight() == "bold" for number in ax.texts)
    assert bold == len(results.ranking.query("rank == 1 and group == rater_group == 'all'"))


def test_names_stay_text_in_labels(study, names):
    figure = study("names").plot("lines")
    png(figure)  # As mathematics, one of the names would raise.
    labels = [text.get_text() for text in figure.legends[0].texts]
    assert [label.replace(r"\$", "$").lstrip("\u200b") for label in labels] == [*names, "theory"]


def test_saving_leaves_the_settings_alone_and_embeds_no_type_3_font(study, tmp_path):
    before = dict(mpl.rcParams)
    image = save_figure(study("single").plot(), tmp_path / "a.b")
    assert dict(mpl.rcParams) == before
    assert (tmp_path / "a.b.png").read_bytes() == image
    document = (tmp_path / "a.b.pdf").read_bytes()
    assert b"/FontFile2" in document
    assert b"/Type3" not in document


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "serie"}, "Did you mean 'series'"),
        ({"metric": "squared"}, "Did you mean 'squared_error'"),
        ({"models": ["fadin"]}, "Did you mean 'fading'"),
        ({"kind": "trust"}, "needs the scenario to have metrics"),
        ({"kind": "series", "x": "decay"}, "x and y choose"),
        ({"group": "z"}, "unknown group"),
        ({"where": {"decay": 0.3}}, "Choose from: 0.9, 0.2, 0.5"),
        ({"kind": "heatmap", "where": {"decay": 0.2}}, "needs a sweep"),
    ],
)
def test_a_wrong_option_gets_the_fix(study, options, cause):
    with pytest.raises(InputError, match=cause):
        study("line").plot(**options)
