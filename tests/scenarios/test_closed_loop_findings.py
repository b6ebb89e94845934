import pytest

from trustsim import analysis, scenarios


def assert_quoted(scenario, rows, quoted):
    """Each figure is in the description, and within rounding and about 4.5 standard errors."""
    for key, figure in quoted.items():
        row, rounding = rows.loc[key], 0.5 * 10 ** -len(figure.partition(".")[2])
        assert figure in scenario.description
        assert abs(row["mean"] - float(figure)) < rounding + row["ci_high"] - row["ci_low"], key


def test_the_never_experiment_starts_at_one_half_and_drops_after_15_meetings():
    scenario = scenarios.load("never", {"theory": False, "trust.ml_window": None})
    results = analysis.run(scenario)
    series = results.series.query("rater_group == 'all' and group != 'all'")
    assert set(series.query("metric == 'estimate' and tick == 1")["mean"]) == {0.5}
    truth = series.query("metric == 'truth' and model == 'beta'").set_index(["tick", "group"])
    for tick, levels in {1: [0.05, 0.3, 0.5, 0.7, 0.95], 100: [0, 0, 0.1, 0.3, 0.55]}.items():
        assert sorted(truth.loc[tick]["mean"]) == pytest.approx(levels)
    # A party has served as often as its public record has ratings.
    learning = results.learning.query("metric == 'truth' and group == 'good' and model == 'beta'")
    by_count = learning.query("rater_group == 'all'").set_index("observations")["mean"]
    assert by_count[[14, 15]].tolist() == pytest.approx([0.7, 0.3])
    rows = results.summary.query("group == rater_group == 'all' and metric == 'squared_error'")
    quoted = {"beta": "0.024", "beta_window": "0.019", "beta_fading": "0.018"}
    assert_quoted(scenario, rows.set_index("model"), quoted)


def test_partner_choice_gives_what_its_description_says():
    scenario = scenarios.load("partner_choice", {"theory": False})
    summary = analysis.run(scenario).summary.query("group == 'all' and rater_group != 'all'")
    rows = summary.set_index(["metric", "rater_group"])
    quoted = {"random": "0.50", "greedy": "0.83", "threshold": "0.85"}
    assert_quoted(scenario, rows.loc["success_rate"], quoted)
    assert_quoted(scenario, rows.loc["detection_delay"], {"random": "27", "greedy": "94"})
    assert rows.loc["utility"]["mean"].nsmallest(2).index.tolist() == ["random", "threshold"]


def test_the_tournament_gives_what_its_description_says():
    whole = scenarios.load("tournament", {"theory": False})
    quoted = {
        ("no_attack", "alone"): "0.011",
        ("no_attack", "pooling"): "0.002",
        ("sybils", "pooling"): "0.20",
        ("sybils", "whitby"): "0.26",
        ("betrayal", "discounting"): "0.059",
        ("betrayal", "public"): "0.014",
        ("on_off", "public"): "0.046",
    }
    cases, trust = ({key[i]: None for key in quoted} for i in range(2))
    scenario = whole.with_values(
        {"cases": {c: whole.cases[c] for c in cases}, "trust": {m: whole.trust[m] for m in trust}}
    )
    rows = analysis.run(scenario).summary.query("group == rater_group == 'all'")
    assert_quoted(scenario, rows.set_index(["case", "model"]), quoted)


def test_the_liar_experiment_gives_what_its_description_says():
    whole = scenarios.load("travos_liars", {"theory": False, "trust.pooling": None})
    quoted = {
        ("all_noisy", "alone"): "0.078",
        ("all_noisy", "travos"): "0.028",
        ("all_noisy", "whitby"): "0.016",
        ("half_lying", "travos"): "0.018",
        ("half_lying", "whitby"): "0.088",
    }
    scenario = whole.with_values({"cases": {case: whole.cases[case] for case, _ in quoted}})
    rows = analysis.run(scenario).summary.query("group == rater_group == 'all'")
    assert_quoted(scenario, rows.set_index(["case", "model"]), quoted)


def test_eigentrusts_threats_give_what_their_description_says():
    whole = scenarios.load("eigentrust_threats", {"population.malicious.share": 0.7})
    quoted = {"B_collective": "0.85", "C_camouflage": "0.69"}
    scenario = whole.with_values({"cases": {case: whole.cases[case] for case in quoted}})
    rows = analysis.run(scenario).summary.query("group == 'all' and rater_group == 'good'")
    assert_quoted(scenario, rows.set_index("case"), quoted)
