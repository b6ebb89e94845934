import numpy as np
import pytest

from trustsim.analysis.output.reports.agreement import missing_theory
from trustsim.analysis.output.reports.conclusions import PICKED, conclusion, question
from trustsim.analysis.output.reports.verdict import UNTESTED
from trustsim.analysis.output.tables.key import key_to_marks
from trustsim.analysis.output.tables.rankings import rankings
from trustsim.analysis.output.views.comparisons import comparisons
from trustsim.analysis.output.views.view import View

OVERALL = "group == rater_group == 'all'"


def finding(results):
    """The first, with the items of its lists in line."""
    parts = conclusion(comparisons(results)[0])
    return " ".join(part if isinstance(part, str) else " ".join(part) for part in parts)


def test_the_finding_has_the_winner_its_lead_and_the_test(study):
    results = study("single")
    best, second = results.ranking.query(OVERALL).itertuples()
    (pair,) = results.comparisons.query(OVERALL).itertuples()
    assert pair.p_value < 0.05
    lead = second.mean - best.mean
    assert question(comparisons(results)[0]) == "Which model has the lowest squared error?"
    assert finding(results).startswith(f"The lowest squared error is that of {best.model}: ")
    assert finding(results).endswith(
        f"That is {lead:.2g} ({100 * lead / second.mean:.2g}%) below the next, {second.model}. "
        "The difference is significant."
    )


@pytest.mark.parametrize("p_value", [0.06, np.nan])
def test_a_lead_that_fails_its_test_is_not_called_significant(study, monkeypatch, p_value):
    def holm(p_values, _):
        return np.full_like(p_values, p_value)

    single, swept = study("single"), study("stabilities")
    monkeypatch.setattr("trustsim.analysis.studies.tables.comparisons.holm", holm)
    ending = UNTESTED if np.isnan(p_value) else "The difference is not significant."
    assert finding(single).endswith(ending)
    assert "are significantly worse" not in finding(swept)


def test_one_replicate_is_not_tested_and_equal_models_share_the_lead(study):
    assert finding(study("once")).endswith(UNTESTED)
    assert finding(study("twins")).startswith("The lowest squared error is that of fading and twin")


def test_a_sweep_says_who_wins_where(study):
    results = study("stabilities")
    firsts = results.ranking.query(f"{OVERALL} and rank == 1")
    assert firsts["model"].tolist() == ["plain", "fading", "fading"]
    assert firsts["tied_with"].tolist() == ["", "", ""]
    gaps = results.comparisons.query(OVERALL)["difference"].abs().tolist()
    least, most = sorted(gaps[1:])
    assert conclusion(comparisons(results)[0])[1] == [
        "fading, at 2 of 3 points (stability = 0.95 and 0.99). The lead over the next (plain) is "
        f"{least:.2g} to {most:.2g}, and all others are significantly worse each time.",
        "plain, at 1 of 3 points (stability = 0.3). The lead over the next (fading) is "
        f"{gaps[0]:.2g}, and all others are significantly worse.",
    ]


def test_a_large_sweep_has_no_best_seed(study, monkeypatch):
    monkeypatch.setattr("trustsim.analysis.output.tables.rankings.MOST_ROWS", 2)
    (table,) = rankings(comparisons(study("seeds"))).values()
    assert list(table) == ["model", "ranks first at", "average", "least", "greatest"]
    means = study("seeds").summary.query(OVERALL).groupby("model")["mean"]
    assert table["least"].to_dict() == means.min().to_dict()


@pytest.mark.parametrize(
    ("name", "ranked"), [("worlds", False), ("world_cases", False), ("choice_cases", True)]
)
def test_points_are_rivals_only_if_they_differ_in_what_raters_can_choose(study, name, ranked):
    results = study(name)
    (table,) = rankings(comparisons(results)).values()
    assert ("rank" in table) == ("**" in results.to_markdown()) == ranked
    assert results.strategies.ranking.empty != ranked
    assert ("highest" in finding(results)) == ranked
    means = results.summary.query(OVERALL)["mean"]
    assert sorted(map(float, table["simulated"])) == sorted(means)


def test_a_guides_settings_are_ranked_even_where_groups_compete(study):
    settings, groups = comparisons(study("guides_rivals"))
    assert (settings.noun, groups.noun) == ("decay", "rater group")
    assert conclusion(settings)[0].startswith("The highest success rate is that of decay = 0.")


def test_nobody_picks_a_setting_that_changes_the_world_for_its_rivals(study):
    errors, payoffs = comparisons(study("guides_decay"))
    for each in errors, payoffs:
        assert (each.settings, len(each.at_best)) == ([], 4)
        assert PICKED not in str(conclusion(each))


def test_a_setting_picked_on_the_same_replicates_is_not_tested(study):
    text = finding(study("surface"))
    assert text.endswith(PICKED)
    assert "significant" not in text.removesuffix(PICKED)


def test_the_key_explains_only_the_marks_that_are_shown(study):
    tested, once = (
        key_to_marks(rankings(comparisons(study(n))).values()) for n in ("twins", "once")
    )
    assert all(word in tested for word in ("±", "Rank 1", "Bold", "Holm", "Cannot be told from"))
    assert "Theory" not in tested
    assert not any(word in once for word in ("±", "Bold", "Holm", "†"))


def test_each_reason_for_missing_theory_is_said_once(study, monkeypatch):
    results = study("single")
    reasons = ["partners in 'a': they lie", "partners in 'b': they lie", "it is off"]
    monkeypatch.setitem(results.record, "theory_gaps", {"plain": reasons, "fading": reasons[:1]})
    assert missing_theory(View(results)).to_numpy().tolist() == [
        ["they lie", "plain, fading", "partners in 'a', partners in 'b'"],
        ["it is off", "plain", ""],
    ]
