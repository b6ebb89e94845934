import numpy as np
import pytest

from trustsim.analysis.output.reports.agreement import missing_theory
from trustsim.analysis.output.reports.conclusions import PICKED, UNTESTED, conclusions, question
from trustsim.analysis.output.tables.key import key_to_marks
from trustsim.analysis.output.tables.rankings import rankings
from trustsim.analysis.output.views.view import View

OVERALL = "group == rater_group == 'all'"


def finding(results):
    return conclusions(View(results))[0]


def test_the_finding_has_the_winner_its_lead_and_the_test(study):
    results = study("single")
    best, second = results.ranking.query(OVERALL).itertuples()
    (pair,) = results.comparisons.query(OVERALL).itertuples()
    assert pair.p_value < 0.05
    lead = second.mean - best.mean
    assert question(View(results)) == "Which model has the lowest squared error?"
    assert finding(results).startswith(f"{best.model} has the lowest squared error, ")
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
    assert "significantly better" not in finding(swept)


def test_one_replicate_is_not_tested_and_equal_models_share_the_lead(study):
    assert finding(study("once")).endswith(UNTESTED)
    assert finding(study("twins")).startswith("fading and twin share the lowest squared error")


def test_a_sweep_says_who_wins_where(study):
    results = study("stabilities")
    firsts = results.ranking.query(f"{OVERALL} and rank == 1")
    assert firsts["model"].tolist() == ["plain", "fading", "fading"]
    assert firsts["tied_with"].tolist() == ["", "", ""]
    text = finding(results)
    assert text.startswith("fading has the lowest squared error at 2 of 3 points (stability = 0.95")
    assert "significantly better than all others at each. plain has it at 1 of 3 points" in text


def test_a_setting_picked_on_the_same_replicates_is_not_tested(study):
    text = finding(study("surface"))
    assert text.endswith(PICKED)
    assert "significant" not in text.removesuffix(PICKED)


def test_the_key_explains_only_the_marks_that_are_shown(study):
    tested, once = (key_to_marks(rankings(View(study(n))).values()) for n in ("twins", "once"))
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
