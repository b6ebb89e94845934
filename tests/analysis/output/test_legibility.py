from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from trustsim.agents.errors import InputError
from trustsim.analysis.output.style import literal, plain_log_ticks
from trustsim.analysis.replay import replay

COLUMN = 3.3


def faults(figure):
    """The texts that are drawn over each other, off the figure or too small, and tiny panels."""
    drawn, draw = {}, Text.draw

    def noted(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[text] = text.get_window_extent(renderer).padded(-1)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", noted)
        patch.setattr(RendererAgg, "draw_text", lambda *_, **__: None)
        FigureCanvasAgg(figure).draw()
    found = [
        f"{a.get_text()!r} overlaps {b.get_text()!r}"
        for a, b in combinations(drawn, 2)
        # The boxes around slanted labels overlap where their letters do not.
        if drawn[a].overlaps(drawn[b]) and not (a.get_rotation() % 90 and b.get_rotation() % 90)
    ]
    for text, box in drawn.items():
        if figure.bbox.count_contains(box.corners()) < 4:
            found.append(f"{text.get_text()!r} is cut off")
        if text.get_size() < 6:
            found.append(f"{text.get_text()!r} is too small")
    panels = (ax for ax in figure.axes if ax.get_label() != "<colorbar>")
    return found + ["a panel is tiny" for ax in panels if min(ax.bbox.size) < 0.3 * figure.dpi]


def texts(artists):
    return [artist.get_text().replace("\n", "") for artist in artists]


def test_the_check_finds_labels_that_overlap_or_are_cut_off():
    ax = Figure((2, 2)).add_subplot()
    ax.set_xticks([0.4, 0.5], ["a long name", "another"])
    ax.set_title("a title " * 9)
    assert "'a long name' overlaps 'another'" in faults(ax.figure)
    assert f"{'a title ' * 9!r} is cut off" in faults(ax.figure)


@pytest.mark.parametrize(
    ("name", "kind", "figsize"),
    [
        ("twelve", "summary", COLUMN),
        ("twelve", "series", (COLUMN, 2.6)),
        ("twelve", "calibration", COLUMN),
        ("twelve_cases", "heatmap", COLUMN),
        ("twelve_cases", "heatmap", None),
    ],
)
def test_twelve_long_names_are_whole_and_clear_of_each_other(study, name, kind, figsize):
    results = study(name)
    figure = results.plot(kind, figsize=figsize, metric="squared_error")
    assert faults(figure) == []
    assert set(texts(figure.findobj(Text))) >= set(results.record["scenario"]["trust"])
    assert figure.get_figwidth() == (COLUMN if figsize else 6.4)


def test_twelve_models_differ_in_grey(study):
    (legend,) = study("twelve").plot("series", metric="squared_error").legends
    assert len({(h.get_marker(), h.get_mfc() == "none") for h in legend.legend_handles}) == 12


@pytest.mark.parametrize("kind", ["scores", "calibration", "trust"])
def test_a_replay_fits_a_column(replayed, kind):
    figure = replayed.plot(kind, figsize=COLUMN)
    assert faults(figure) == []
    assert set(texts(figure.findobj(Text))) >= set(replayed.record["models"])


def test_a_narrow_axis_of_dates_keeps_its_years(replayed):
    labels = texts(replayed.plot("trust", figsize=COLUMN).axes[-1].get_xticklabels())
    assert {"2021", "2022"} <= set(labels)


@pytest.fixture(scope="module")
def replayed(twelve):
    random = np.random.default_rng(1)
    log = pd.DataFrame(
        {
            "time": pd.date_range("2020-01-01", periods=300, freq="3D"),
            "ratee": random.choice(["a", "b"], 300),
            "outcome": random.integers(0, 2, 300),
        }
    )
    return replay(log, models=twelve)


@pytest.mark.parametrize(("kind", "figsize"), [("heatmap", None), ("lines", 2.6)])
def test_close_values_get_distinct_labels(study, kind, figsize):
    where = {"decay": 0.5} if kind == "lines" else None
    figure = study("close").plot(kind, where=where, figsize=figsize)
    assert faults(figure) == []
    wanted = ["0.9", "0.99", "0.995", "0.999", "0.9992", "0.9994", "0.9999"]
    assert texts(figure.axes[0].get_xticklabels()) == wanted


def test_ticks_that_would_touch_are_thinned_out(study):
    figure = study("close").plot(figsize=(2.6, 2))
    assert faults(figure) == []
    assert 1 < len(figure.axes[0].get_xticklabels()) < 7


@pytest.mark.parametrize(
    ("limits", "labels"), [((0.1, 1e-4), {"0.1", "0.01", "0.001"}), ((1, 20), {"2", "5", "10"})]
)
def test_a_logarithmic_axis_has_round_labels_either_way_round(limits, labels):
    ax = Figure().add_subplot(xscale="log", xlim=limits)
    plain_log_ticks(ax.xaxis)
    assert set(texts(ax.get_xticklabels())) >= labels


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_plot_keeps_to_the_axes_that_it_is_given(study, layout):
    figure = Figure((7, 4), layout=layout)
    left, right = figure.subplots(1, 2)
    assert study("twelve").plot("series", ax=right) is figure
    assert (figure.axes, figure.legends, list(left.lines)) == ([left, right], [], [])
    assert len(right.get_legend().texts) == 12
    assert right.get_legend().texts[0].get_family() == right.xaxis.label.get_family()
    assert tuple(figure.get_size_inches()) == (7, 4)
    assert faults(figure) == []


def test_the_users_settings_win(study):
    own = {
        "font.family": "DejaVu Sans Mono",
        "font.size": 7,
        "axes.spines.left": False,
        "axes.prop_cycle": mpl.cycler(color=["red", "blue"]),
        "figure.figsize": (4, 3),
    }
    with mpl.rc_context(own):
        (ax,) = study("line").plot().axes
    label = ax.xaxis.label
    assert (label.get_family(), label.get_size()) == (["DejaVu Sans Mono"], 7)
    assert not ax.spines["left"].get_visible()
    assert not ax.spines["right"].get_visible()
    assert {line.get_color() for line in ax.lines} == {(1, 0, 0), (0, 0, 1)}
    assert tuple(ax.figure.get_size_inches()) == (4, 3)
    with mpl.rc_context({"text.usetex": True}):
        assert literal("50%_a") == r"50\%\_a"


def test_a_caption_names_just_what_is_drawn(study):
    exact = study("single").plot("series").caption
    assert exact == (
        "Squared error over time. Points are simulated means. Bands are their 95% intervals. "
        "Solid lines are exact theory."
    )
    without_theory = study("twelve").plot("series", metric="squared_error").caption
    assert "theory" not in without_theory
    assert "Dotted lines only join values." in without_theory
    assert "Bold" not in study("surface").plot().caption
    assert "dotted line are the best decay" in study("surface").plot().caption
    assert "Where twin and fading are equal" in study("twins").plot("series").caption
    assert "interval" not in study("once").plot().caption


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"figsize": (0, 2)}, "figsize must be"),
        ({"figsize": "33"}, "figsize must be"),
        ({"ax": "left"}, "ax must be"),
        ({"ax": Figure().add_subplot(), "figsize": 3}, "not both"),
        ({"ax": Figure().add_subplot()}, "has 2 panels, and ax has 1"),
    ],
)
def test_a_wrong_size_or_place_is_refused(study, options, cause):
    with pytest.raises(InputError, match=cause):
        study("facets").plot(**options)
