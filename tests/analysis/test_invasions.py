"""Invasions: exact values, simulation beside them, and the study's folder."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from trustsim import analysis, scenarios
from trustsim.agents.errors import InputError
from trustsim.analysis.studies.invasions import plan, referee
from trustsim.analysis.studies.invasions.restarts import NEVER, restart_period
from trustsim.analysis.studies.running.jobs import setup_of
from trustsim.analysis.theory.assumptions import NoResult
from trustsim.analysis.theory.evolution import fixation as exact
from trustsim.analysis.theory.evolution.critical_benefit import critical_benefit
from trustsim.app.cli import main
from trustsim.sim import Scenario
from trustsim.sim.engine.engine import Engine

RULES = ["death_birth", "birth_death", "fermi"]
FIXATIONS = {
    "cycle": (nx.cycle_graph(10), 0.2148852583, 0.0006356933, 0.0006356933),
    "petersen": (nx.petersen_graph(), 0.0595418596, 0.0000332393, 0.0000289051),
    "kite": (nx.krackhardt_kite_graph(), 0.0043081485, 0.0000529072, 0.0000382577),
}
WELL_MIXED = {
    "network": {"kind": "complete", "n": 10},
    "payoff.rater": [0, 3],
    "evolution": {"rule": "fermi", "selection": 1 / 90, "mutation": 0.05},
}
ALWAYS, REFUSES = ({"kind": "bernoulli", "success": success} for success in (1, 0))
ON_OFF = {"kind": "on_off", "lengths": [2, 3], "phases": [ALWAYS, REFUSES]}


def donation(values=()):
    return Scenario(
        seed=1,
        ticks=5000,
        metrics=["share", "payoff"],
        network={"kind": "cycle", "n": 10},
        population={
            "givers": {"behaviour": ALWAYS, "partner": "everyone", "share": 0.5},
            "takers": {"behaviour": REFUSES, "partner": "everyone"},
        },
        trust={"plain": "beta"},
        payoff={"rater": [0, 5], "partner": [0, -1]},
        evolution={"rule": "death_birth", "selection": 0.25},
    ).with_values(dict(values))


def assert_near(rows, chances):
    error = np.sqrt(chances * (1 - chances) / rows["runs"])
    assert (abs(rows["fixation"] - chances) <= 4 * error + 1 / rows["runs"]).all()


@pytest.mark.parametrize("name", FIXATIONS)
def test_exact_fixation_on_small_graphs(name):
    graph, *chances = FIXATIONS[name]
    each = (donation({"network": graph, "evolution.rule": rule}) for rule in RULES)
    found = [exact.fixation(scenario, "takers", "givers") for scenario in each]
    assert found == pytest.approx(chances, abs=1e-10)


def test_exact_values_on_the_complete_graph():
    scenario = donation(WELL_MIXED)
    assert exact.fixation(scenario, "takers", "givers") == pytest.approx(0.0510550348762546, 1e-12)
    assert exact.fixation(scenario, "givers", "takers") == pytest.approx(0.1695086852835578, 1e-12)
    assert exact.long_run_share(scenario, "givers") == pytest.approx(0.39890223467, abs=1e-11)


@pytest.mark.parametrize("size", [2, 6])
@pytest.mark.parametrize("rule", RULES)
def test_counting_mutants_gives_what_the_whole_chain_does(rule, size, monkeypatch):
    evolution = {"rule": rule, "selection": 0.1, "mutation": 0.1}
    scenario = donation({"network": nx.complete_graph(size), "evolution": evolution})

    def values():
        return exact.fixation(scenario, "takers", "givers"), exact.long_run_share(
            scenario, "givers"
        )

    counted = values()
    monkeypatch.setattr(exact.Game, "is_complete", False)
    assert values() == pytest.approx(counted, 1e-10)


@pytest.mark.parametrize(
    ("graph", "ratio"),
    [
        (nx.cycle_graph(10), 8 / 3),
        (nx.petersen_graph(), 6),
        (nx.grid_2d_graph(10, 10, periodic=True), 98 / 23),
        (nx.krackhardt_kite_graph(), 33.53360647),
        (nx.karate_club_graph(), 7.63870430),
        (nx.complete_graph(5), math.inf),
        (nx.cycle_graph(4), math.inf),
    ],
)
def test_the_critical_benefit(graph, ratio):
    assert critical_benefit(graph) == pytest.approx(ratio, abs=1e-7)


@pytest.mark.parametrize(
    "graph", [nx.DiGraph([(0, 1), (1, 2), (2, 0)]), nx.Graph([(0, 1), (2, 3)])]
)
def test_a_critical_benefit_needs_an_undirected_connected_graph(graph):
    with pytest.raises(InputError, match="undirected and connected"):
        critical_benefit(graph)


@pytest.mark.parametrize(
    "changes",
    [
        {"population.givers.behaviour.success": 0.9},
        {"population.givers.behaviour": ON_OFF},
        {"population.givers.partner": "random"},
        {"population.givers.churn": {"leave": 0.1}},
        {"ban": {"trust": "plain", "below": 0.3}},
        {"evolution.revisers": 2},
        {"evolution.every": 2, "burn_in": 3},
        {"network.n": 13},
        {"network": {"kind": "random_regular", "n": 10, "d": 3}},
    ],
)
def test_there_is_no_exact_value_unless_payoffs_are_fixed_on_one_small_graph(changes):
    with pytest.raises(NoResult):
        exact.fixation(donation(changes), "takers", "givers")


def test_simulation_matches_the_exact_values():
    directed = nx.DiGraph([(0, 1), (1, 2), (2, 3), (3, 4), (4, 0), (0, 2), (0, 3), (2, 0)])
    cases = {
        "cycle": {},
        "kite": {"network": FIXATIONS["kite"][0], "burn_in": 3, "ticks": 50_000},
        "directed": {"network": directed, "evolution.every": 2},
    }
    scenario = donation({"cases": cases, "sweep": {"evolution.rule": RULES}})
    rows = analysis.invade(scenario, runs=1000).invasion
    assert len(rows) == 18
    assert not rows["unfinished"].any()
    assert_near(rows, rows["theory"])


def test_shares_settle_at_the_exact_long_run_share():
    changes = {"ticks": 100_000, "burn_in": 500, "resolution": 50_000}
    summary = analysis.run(donation(WELL_MIXED | changes)).summary
    row = summary.query("metric == 'share' and group == 'givers'").iloc[0]
    assert abs(row["mean"] - 0.39890223467) < row["ci_high"] - row["ci_low"] < 0.05


def test_evolution_voids_the_theory_of_metrics():
    changes = {"ticks": 5, "metrics": ["squared_error"]}
    scenario = donation(changes | {"cases": {"evolving": {}, "fixed": {"evolution": None}}})
    known = analysis.run(scenario).summary.groupby("case")["theory"].count()
    assert known["evolving"] == 0 < known["fixed"]


@pytest.mark.parametrize("rule", RULES)
def test_a_selection_that_would_overflow_gives_the_limit(rule):
    changes = {"evolution": {"rule": rule, "selection": 1e308}, "network.kind": "complete"}
    rows = analysis.invade(donation(changes), runs=400).invasion
    # Under death_birth, the lone taker may be the first to revise.
    assert rows["theory"].tolist() == pytest.approx([0.9 if rule == "death_birth" else 1, 0])
    assert_near(rows, rows["theory"])


def test_on_a_small_graph_strong_selection_gives_the_exact_value_or_the_reason():
    def chance(selection):
        return exact.fixation(donation({"evolution.selection": selection}), "takers", "givers")

    # A lone giver earns 2 less than its rivals for a place, and two side by side go on to win.
    assert chance(50) == pytest.approx(math.exp(-2 * 50), rel=1e-9, abs=0)
    with pytest.raises(NoResult, match="selection is so strong"):
        chance(1e308)


def test_unfinished_runs_are_counted_and_widen_the_interval():
    results = analysis.invade(donation({"ticks": 12, "theory": False}), runs=500)
    rows = results.invasion
    assert (rows["unfinished"] > 100).all()
    assert (rows["ci_high"] > (rows["takeovers"] + rows["unfinished"]) / 500).all()
    assert set(results.stability["verdict"]) == {"undecided"}


MARKET = {
    "ticks": 40,
    "network": {"kind": "complete", "n": 4},
    "payoff": {"partner": [2, 1]},
    "evolution.selection": 1,
    "population.givers.partner": {"kind": "greedy", "trust": "plain"},
    "population.takers.partner": {"kind": "greedy", "trust": "plain"},
    "population.takers.behaviour": ON_OFF,
    "population.takers.whitewash": {"every": 4},
}


@pytest.mark.parametrize("burn_in", [0, 3])
def test_invasions_that_share_an_engine_end_as_those_with_one_each(burn_in):
    scenario = donation(MARKET | {"burn_in": burn_in, "ticks": 8 + burn_in})
    start = plan.InvasionPlan(scenario, 1, ["givers"], []).points[0].scenario
    assert restart_period(start) == 20

    def endings(replicate, count):
        return referee.invasions(setup_of(start, replicate), 0, 1, count, 20, lambda share: None)

    shared, apart = endings(0, 10_000), np.concatenate([endings(n, 1) for n in range(1, 201)])
    expected = np.bincount(shared) / len(shared)
    error = np.sqrt(expected * (1 - expected) / len(apart))
    assert (abs(np.bincount(apart) / len(apart) - expected) < 3.5 * error).all()
    assert abs(np.corrcoef(shared[1:], shared[:-1])[0, 1]) < 0.04


@pytest.mark.parametrize("evidence", ["private", "public"])
def test_each_invasion_starts_from_the_state_of_a_new_run(evidence, monkeypatch):
    changes = {"trust.plain.evidence": evidence, "ban": {"trust": "plain", "below": 0.4}}
    start = plan.InvasionPlan(donation(MARKET | changes), 1, ["givers"], []).points[0].scenario
    seen = []

    def note(engine):
        state, known = engine.state, engine.state.evidence["plain"]
        arrays = known.rows, known.trust, known.reputation, known.ratings["ratings"]
        arrays += state.nodes.status, state.chains.history[:, 0], np.sort(state.nodes.groups)
        seen.append([array.tobytes() for array in arrays])

    def tick_by_tick(engine, ticks, *_):
        assert engine.stages
        for _ in range(ticks):
            if engine._hooks[0].bout["start"] == engine.tick:
                note(engine)
            advance(engine, 1)

    advance = Engine.advance
    monkeypatch.setattr(Engine, "advance", tick_by_tick)
    referee.invasions(setup_of(start, 0), 0, 1, 20, 20, lambda share: None)
    assert seen == [seen[0]] * 20


@pytest.mark.parametrize(
    "changes",
    [
        {"network": {"kind": "random_regular", "n": 10, "d": 3}},
        {"population.givers.rewire": {"trust": "plain", "below": 0.4}},
        {"population.givers.behaviour": ON_OFF | {"lengths": [2, {"choice": [3, 4]}]}},
        {
            "population.givers.behaviour": {
                "kind": "scheduled",
                "after": [5],
                "phases": [ALWAYS] * 2,
            }
        },
        {
            "population.givers.partner": {
                "kind": "greedy",
                "trust": "plain",
                "ranking": "eigentrust",
            }
        },
        {"trust.plain.witnesses": "pooling"},
        {"trust.plain": {"kind": "hmm_learned", "pooled": True}},
    ],
)
def test_whatever_outlives_the_principals_gets_a_new_engine_for_each_invasion(changes):
    assert restart_period(donation(changes)) == NEVER


def test_each_invasion_of_a_random_graph_has_a_graph_of_its_own(monkeypatch):
    graphs = set()

    def noting(setup, *arguments):
        graphs.add(setup.network)
        return referee.invasions(setup, *arguments)

    monkeypatch.setattr(plan, "invasions", noting)
    scenario = donation({"network": {"kind": "random_regular", "n": 10, "d": 3}})
    results = analysis.invade(scenario, runs=20, residents="givers")
    assert len(graphs) == 20
    assert results.record["points"][0]["theory_gap"] == "each run has another graph"


def test_more_runs_go_on_from_fewer_whatever_the_workers(tmp_path):
    totals = []
    analysis.invade(donation(), tmp_path, runs=50, report=False)
    options = {"runs": 110, "report": False, "progress": lambda *told: totals.append(told[2])}
    resumed = analysis.invade(donation(), tmp_path, workers=2, **options)
    assert set(totals) == {2}  # One further batch for each pair.
    whole = analysis.invade(donation(), runs=110, workers=1)
    for other in whole, analysis.load(tmp_path):
        pd.testing.assert_frame_equal(other.invasion, resumed.invasion)
        pd.testing.assert_frame_equal(other.stability, resumed.stability)
    with pytest.raises(analysis.Occupied, match="runs is 110 there and 20 here"):
        analysis.invade(donation(), tmp_path, runs=20)
    with pytest.raises(analysis.Occupied, match="only one of the two is of invasions"):
        analysis.run(donation(), tmp_path)


def test_a_point_that_fails_leaves_its_residents_undecided():
    with pytest.warns(UserWarning, match="2 of 4 points failed"):
        results = analysis.invade(donation({"sweep": {"evolution.revisers": [1, 11]}}), runs=20)
    assert results.stability["verdict"].tolist() == ["stable", "unstable", *["undecided"] * 2]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"evolution": None}, {}, r"needs a scenario with \[evolution\]"),
        ({}, {"runs": 0}, "runs: give a whole number"),
        ({}, {"mutants": "taker"}, "Did you mean 'takers'"),
        ({}, {"mutants": "takers", "residents": "takers"}, "must be different groups"),
        (
            {"sweep": {"evolution.mutation": [0, 0.1]}},
            {},
            "sweep.evolution.mutation: this plays no",
        ),
        ({"sweep": {"trust.plain.prior": [1, 2]}}, {}, "sweep.trust.plain.prior: this plays no"),
        ({"cases": {"few": {"population.givers.share": 0.1}}}, {}, "cases.few: this plays no"),
    ],
)
def test_bad_input_is_refused(changes, options, message):
    with pytest.raises(InputError, match=message):
        analysis.invade(donation(changes), **options)


def test_the_command_writes_its_table_and_says_who_is_stable(tmp_path, capsys):
    scenarios.save(donation(), file := str(tmp_path / "game.toml"))
    assert main(["invade", file, "--runs", "60", "--out", str(tmp_path / "out")]) == 0
    assert ["givers", "stable", "takers"] in map(str.split, capsys.readouterr().out.splitlines())
    header = (tmp_path / "out" / "invasion.csv").read_text()
    assert header.startswith("resident,mutant,fixation,ci_low,ci_high,neutral,theory,")
    assert (tmp_path / "out" / "figures" / "invasion.png").exists()
    assert main(["invade", file, "--critical-benefit"]) == 0
    assert "2.66666667" in capsys.readouterr().out
    assert main(["invade", file, "--critical-benefit", "--set", "network.n=6"]) == 0
    assert "4 times" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--critical-benefit --runs 1000", "--runs"),
        ("--critical-benefit --resident givers", "--resident"),
        ("--critical-benefit --workers 1", "--workers"),
        ("--critical-benefit --no-report", "--no-report"),
        ("--critical-benefit --set evolution.rule=fermi", "evolution.rule"),
        ("--critical-benefit --case strong:evolution.selection=1", "evolution.selection"),
        ("--set replicates=5", "--set replicates: this"),
    ],
)
def test_the_command_refuses_an_option_that_would_change_nothing(tmp_path, capsys, options, named):
    scenarios.save(donation(), file := str(tmp_path / "game.toml"))
    assert main(["invade", file, *options.split()]) == 2
    assert f"{named} plays no part" in " ".join(capsys.readouterr().err.split())


def test_a_sweep_of_two_numbers_is_drawn_as_a_map_for_each_pair():
    sweep = {"payoff.rater.1": [2, 8], "evolution.selection": [0.1, 0.2, 0.3]}
    results = analysis.invade(donation({"sweep": sweep, "network.n": 6}), runs=20)
    first = results.invasion.query("resident == 'givers'")["fixation"].to_numpy().reshape(2, 3)
    assert np.allclose(results.plot().axes[0].images[0].get_array(), 6 * first.T)


def test_the_built_in_study_shows_what_its_description_says():
    sweep = {"trust.fading.decay": [0.5, 0.99]}
    results = analysis.invade(
        scenarios.load("honesty", {"sweep": sweep}), runs=300, residents="honest"
    )
    assert results.stability["verdict"].tolist() == ["unstable", "stable"]
    assert results.stability["resists"].tolist() == ["on_off", "on_off, whitewashers"]


def test_a_cluster_gives_the_same_table():
    distributed = pytest.importorskip("distributed")
    options = {
        "processes": False,
        "protocol": "tcp://",
        "worker_dashboard_address": None,
        "n_workers": 1,
        "dashboard_address": None,
    }
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(host="127.0.0.1", scheduler_kwargs=quiet, **options) as client:
        there = analysis.invade(donation(), runs=60, scheduler=client)
    pd.testing.assert_frame_equal(there.invasion, analysis.invade(donation(), runs=60).invasion)
