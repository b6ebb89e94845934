import json

import numpy as np
import pytest

from trustsim.analysis import theory
from trustsim.app.cli import main

FOUR = "decay --stability 0.9 --success 1,0.7,0.3,0"
SCENARIO = """
network = { kind = "star", n = 4 }
trust.plain = { kind = "beta" }
[population.all_alike]
behaviour = { kind = "hmm", stability = 0.9, success = [1, 0.7, 0.3, 0] }
"""


@pytest.fixture
def answer(capsys):
    def run(command, *more):
        assert main([*command.split(), *map(str, more), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_decay_reports_the_best_factor_and_what_error_remains(answer):
    found = answer(FOUR)
    assert found["best_decay"] == pytest.approx(0.615263387, abs=1e-6)
    assert (found["error"], found["plain_error"]) == pytest.approx((0.03605640974, 0.10891111111))
    assert found["floor"] == pytest.approx(0.0276, abs=found["floor_accuracy"] + 5e-5)
    assert found["floor_accuracy"] < 1e-4


def test_decay_takes_a_transition_matrix(answer):
    found = answer("decay --transition 0.99,0.01;0.2,0.8 --success 0.9,0.05")
    assert found["best_decay"] == pytest.approx(0.941989469, abs=1e-6)


def test_decay_weighs_a_scenarios_degrees_by_their_interactions(answer, tmp_path):
    (tmp_path / "star.toml").write_text(SCENARIO)
    found, chain = (
        answer("decay", tmp_path / "star.toml"),
        theory.stability_chain(0.9, [1, 0.7, 0.3, 0]),
    )
    errors = theory.asymptotic_error(chain, found["best_decay"], meet=[1 / 4, 1])
    assert found["error"] == pytest.approx(errors @ [0.2, 0.8])
    assert answer("decay --degree 8", tmp_path / "star.toml") == answer(FOUR, "--degree", 8)


def test_a_plot_is_not_overwritten_unasked(tmp_path, capsys):
    plot = tmp_path / "plot.svg"
    plot.write_text("earlier")
    assert main([*FOUR.split(), "--plot", str(plot)]) == 2
    assert (plot.read_text(), capsys.readouterr().out) == ("earlier", "")
    assert main([*FOUR.split(), "--plot", str(plot), "--overwrite"]) == 0
    assert "<svg" in plot.read_text()
    assert "0.615" in capsys.readouterr().out


def test_decay_says_that_it_does_not_follow_a_scenarios_sweep(answer):
    assert "without its sweep" in answer("decay stability_decay")["note"]


def test_risk_reports_the_risks_and_the_rate(answer):
    found = answer("risk --grid 0.2,0.4,0.6,0.8 --ratings 100")
    values = [found[key] for key in ("bayes_risk", "worst_risk", "rate")]
    assert values == pytest.approx([0.009590947888, 0.016749806534, 0.029446844527])


def test_a_target_gives_the_ratings_needed_and_the_risks_there(answer):
    found = answer("risk --grid 0.2,0.4,0.6,0.8 --target 0.01")
    before = answer("risk --grid 0.2,0.4,0.6,0.8 --ratings", found["ratings_needed"] - 1)
    assert found["bayes_risk"] < 0.01 < before["bayes_risk"]


def test_risks_are_given_even_where_the_rate_is_not(answer):
    found = answer("risk --grid 0.2,0.8 --prior 0,1 --ratings 1")
    assert (found["bayes_risk"], found["rate"]) == (pytest.approx(0.24), None)
    assert "prior above 0" in found["note"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("decay", "Give either"),
        ("decay demo --stability 0.9", "Give either"),
        ("decay --stability 1.5 --success 1,0", "stability"),
        ("decay --stability 0 --success 1,0", "periodic"),
        ("decay --transition 1,0;0.5,0.5 --success 1,0", "reducible"),
        ("decay --transition 0.5,0.4;0.5,0.5 --success 1,0", "row 1 of transition"),
        (f"{FOUR} --degree 0", "degree"),
        (f"{FOUR} --plot plot.doc", "--plot"),
        (f"{FOUR} --overwrite", "--plot, and none is given"),
        ("ban --ratings 5 --decay 0.9 --below 0.5 --success 0.8 --initial 1", "several states"),
        ("ask demo --model plain --below 0.3 --set replicates=3", "until --error is met"),
        ("ask demo --model plain --below 0.3 --by 5 --set ticks=700", "ends at --by"),
        ("ask demo --model plain --metric share --below 0.3", "only watches"),
        ("risk --grid 0.2;0.4", "--grid takes numbers"),
        ("risk --grid 0.2,0.4 --ratings=-1", "ratings"),
    ],
)
def test_bad_input_gets_a_message_and_no_number(command, message, capsys):
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


def test_decay_makes_any_metric_of_a_prediction_best(answer, tmp_path):
    # The Brier score is the squared error plus a constant, so it has the same best decay.
    found = answer(FOUR, "--metric", "brier", "--plot", tmp_path / "decay.svg")
    assert found["best_decay"] == pytest.approx(0.615263387, abs=2e-3)
    assert found["plain_error"] - found["error"] == pytest.approx(0.0728547, abs=1e-6)
    assert "brier" in (tmp_path / "decay.svg").read_text()


def test_ban_gives_the_chance_the_mean_time_and_a_plot(answer, tmp_path):
    rule = "ban --decay 0.9 --below 0.55 --prior 0 --head-start 0,10 --ratings 6"
    found = answer(rule, "--success", 0.5, "--plot", tmp_path / "ban.svg")
    assert (found["probability"], found["error"]) == (0.5**6, 0)  # It takes six failures.
    assert found["mean_ratings"] == pytest.approx(17.965, rel=2e-4)  # By R's package spc.
    assert "chance of a ban" in (tmp_path / "ban.svg").read_text()


def test_ban_finds_a_rule_that_is_safe_and_that_its_neighbours_do_not_beat(answer, monkeypatch):
    monkeypatch.setattr("trustsim.analysis.theory.bans.chance.MOST_CELLS", 4096)
    monkeypatch.setattr("trustsim.analysis.theory.bans.chance.HISTORIES", 2e4)
    found = answer("ban --good 0.9 --bad 0.5 --false-ban 0.01 --ratings 50")
    good, bad = (theory.make_chain([[1]], [[1 - p, p]]) for p in (0.9, 0.5))
    rule = theory.BanRule.parse({key: found[key] for key in theory.BanRule.model_fields})
    assert 0.0098 < theory.ban_chance(good, rule, 50, mean=False).probability <= 0.01
    for memory in (3, 30):
        for below in np.arange(0.2, 0.9, 0.01):
            other = theory.BanRule(
                decay=1 - 1 / memory, below=below, prior=0, head_start=[0, memory]
            )
            if theory.ban_chance(good, other, 50, mean=False, effort=0.1).probability > 0.01:
                break
        assert theory.ban_chance(bad, other, 1).mean_ratings > found["mean_ratings"]
    assert found["storj_mean_ratings"] > found["mean_ratings"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ban --ratings 5 --decay 0.9 --success 0.8", "Give either"),
        ("ban --ratings 5 --decay 0.9 --below 0.5 --success 0.8 --good 0.9", "Give either"),
        ("ban --ratings 5 --decay 0.9 --below 50 --success 0.8", "below: should be less"),
        ("ban --ratings 5 --decay 0.9 --below 0.5 --success 0.8,0.1", "one of --stability"),
        ("ban --ratings 5 --decay 0.9 --below 0.5 --success 0.8 --head-start 1,2,3", "3 entries"),
        ("ban --ratings 5 --good 0.9 --bad 0.5 --false-ban 0", "false_ban must be"),
        (f"{FOUR} --metric estimate", "Neither a higher nor a lower"),
        (f"{FOUR} --metric regret", "does not score a prediction"),
        ("ban --good 0.5 --bad 0.9 --false-ban 0.01 --ratings 50", "at least as often"),
        ("ban --good 0.9 --bad 0.5 --false-ban 0.01 --ratings 50 --after 60", "vetting period"),
    ],
)
def test_a_ban_or_a_metric_that_makes_no_sense_is_refused(command, message, capsys):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err


def test_a_rule_at_the_end_of_the_search_says_so(answer, monkeypatch):
    for module in ("bans.search", "bans.answers"):
        monkeypatch.setattr(f"trustsim.analysis.theory.{module}.longest_memory", lambda _: 4)
    monkeypatch.setattr("trustsim.analysis.theory.bans.chance.MOST_CELLS", 4096)
    monkeypatch.setattr("trustsim.analysis.theory.bans.chance.HISTORIES", 2e4)
    found = answer("ban --good 0.9 --bad 0.7 --false-ban 0.01 --ratings 30")
    assert "longest memory" in found["note"]
