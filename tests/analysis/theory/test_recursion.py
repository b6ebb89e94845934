"""The theory column where it has no closed form."""

import itertools

import networkx as nx
import numpy as np
import pytest

from trustsim import analysis, scenarios
from trustsim.agents import Metric, Setting
from trustsim.agents.compiler.records import pack_state, with_attributes
from trustsim.analysis import theory
from trustsim.analysis.theory import budget
from trustsim.analysis.theory.column import expectations
from trustsim.analysis.theory.column.tallies import expected_tallies
from trustsim.analysis.theory.meetings.edge_counts import count_edges
from trustsim.analysis.theory.recursion import beliefs, layers, misses
from trustsim.sim import Scenario
from trustsim.sim.setup import Setup

FOUR = {"kind": "hmm", "stability": 0.9, "success": [1.0, 0.7, 0.3, 0.0]}
GRID = [0.2, 0.4, 0.6, 0.8]
FADING = {"kind": "decayed_beta", "decay": 0.7}


def scenario(behaviour, model, degree, ticks, **keys):
    return Scenario.parse(
        {
            "seed": 1,
            "ticks": ticks,
            "burn_in": ticks - 1,
            "network": nx.complete_graph(degree + 1),
            "population": {"everyone": {"behaviour": behaviour}},
            "trust": {"m": model},
        }
        | keys
    )


def expected(study):
    return expected_tallies(study, [count_edges(study, Setup(study, 1, 0))])["m"]


def means(tally, part="by_tick"):
    sums = getattr(tally, part)[0, 0]
    return sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], np.nan)


def random_behaviour(rng, states, stationary):
    moves = 0.6 * np.eye(states) + 0.4 * rng.dirichlet(np.ones(states), states)
    table = {"kind": "hmm", "transition": moves.tolist(), "success": rng.random(states).tolist()}
    return table if stationary else table | {"initial": rng.dirichlet(np.ones(states)).tolist()}


@pytest.mark.parametrize(
    ("model", "degree", "tick", "values", "accuracy"),
    [
        ("beta", 2, 10, (0.066527827393, 0.395923591087), 1e-11),
        (FADING, 2, 10, (0.055763000811, 0.386338643983), 1e-11),
        ({"kind": "ml", "grid": GRID}, 2, 10, (0.074601145602, 0.432642076564), 1e-11),
        ("hmm_filter", 2, 10, (0.048931127313, 0.351799959236), 1e-5),
        ("beta", 4, 200, (0.112800545591, 0.587995628702), 1e-11),
        (FADING, 4, 400, (0.0820304, 0.4743192), 1e-6),
        (FADING, 1, 400, (0.0371685, 0.3193096), 1e-6),
        ("hmm_filter", 4, 400, (0.06847, 0.4300), 2e-4),
    ],
)
def test_losses_against_four_states_have_the_reference_values(
    model, degree, tick, values, accuracy
):
    found = expected(scenario(FOUR, model, degree, tick))
    assert found.reasons == ()
    assert means(found.tally)[-1] == pytest.approx(values, abs=accuracy)


class Overconfidence(Metric):
    """A user's metric, with a constant of its own."""

    def constants(self, setting):
        return {"weights": np.array([3.0, 1.0])}

    def score(self, p, truth, outcome):
        return self.weights[outcome] * max(p[outcome] - truth[outcome], 0.0)


def enumerated(study, meet):
    """Sums by tick and by ratings, over every history, with the model in plain Python."""
    model, chains = study.trust["m"], study.population["everyone"].behaviour.sample
    setting, (initial, moves, emission) = Setting(2, chains), (part[0] for part in chains)
    own, truths = with_attributes(model.records(setting))[0], moves @ emission
    metrics = [(each, with_attributes(each.records(setting))[0]) for each in study.metrics]
    by_tick, by_count = np.zeros((2, study.ticks, 1 + len(metrics)))

    def visit(rows, mass, tick, ratings, gap):
        p = np.zeros(2)
        model.scalar("predict")(own, with_attributes(rows)[0], gap, p)
        for state, outcome in itertools.product(range(len(mass)), range(2)):
            scores = [type(each).score(at, p, truths[state], outcome) for each, at in metrics]
            weighted = mass[state] * truths[state, outcome] * np.array([1, *scores])
            by_tick[tick] += weighted
            by_count[ratings] += weighted
        if tick + 1 < study.ticks:
            unmet = mass @ moves if study.clock == "tick" else mass
            visit(rows, (1 - meet) * unmet, tick + 1, ratings, gap + (study.clock == "tick"))
            for outcome in range(2):
                later = rows.copy()
                model.scalar("update")(own, with_attributes(later)[0], gap, outcome)
                visit(later, meet * (mass @ moves) * emission[:, outcome], tick + 1, ratings + 1, 1)

    visit(pack_state(model.start(setting)), initial, 0, 0, 1)
    return [sums[:, 1:] / sums[:, :1] for sums in (by_tick, by_count)]


MODELS = [
    {"kind": "beta", "prior": [0.5, 2]},
    FADING | {"prior": 0, "head_start": [1, 2]},
    FADING | {"decay": 0},
    {"kind": "window_beta", "window": 2},
    {"kind": "linear_beta", "window": 3},
    {"kind": "map", "grid": GRID, "prior": [1, 1, 2, 6], "window": 3},
    {"kind": "ml", "grid": GRID, "decay": 0.8},
    {"kind": "hmm_filter"},
]


@pytest.mark.parametrize("seed", range(len(MODELS)), ids=[model["kind"] for model in MODELS])
def test_every_history_of_a_random_chain_gives_the_same(seed):
    rng, metrics = np.random.default_rng(seed), ["prediction_loss", "log_loss", Overconfidence()]
    for clock, stationary in ("tick", True), ("tick", False), ("interaction", False):
        behaviour = random_behaviour(rng, 3, stationary)
        study = scenario(behaviour, MODELS[seed], 3, 6, metrics=metrics, clock=clock)
        found = expected(study)
        assert found.reasons == ()
        for part, exact in zip(
            ("by_tick", "by_observations"), enumerated(study, 1 / 3), strict=True
        ):
            error = means(found.errors, part)[:6] if found.errors else 0
            assert (abs(means(found.tally, part)[:6] - exact) <= error + 1e-12).all()


@pytest.mark.parametrize("model", [FADING, "hmm_filter"])
def test_a_stated_error_is_small_and_covers_the_distance_to_a_much_finer_grid(model, monkeypatch):
    rng = np.random.default_rng(1)
    studies = [scenario(random_behaviour(rng, 2 + n % 2, n < 2), model, 2, 30) for n in range(3)]
    found = [expected(study) for study in studies]
    values = np.array([means(each.tally) for each in found])
    errors = np.array([means(each.errors) for each in found])
    monkeypatch.setattr(layers, "CELLS", 4 * layers.CELLS)
    monkeypatch.setattr(beliefs, "NODES", {2: 500, 3: 60})
    monkeypatch.setattr(layers, "forgotten_at", lambda level: 1e-10)
    monkeypatch.setattr(beliefs, "forgotten_at", lambda level: 1e-7)
    monkeypatch.setattr(misses, "DENSITY", 1000)
    monkeypatch.setattr(expectations, "remembered", lambda function, *given: function(*given))
    finer = np.array([means(expected(study).tally) for study in studies])
    assert (errors <= (1e-6 if model is FADING else 0.005 * values)).all()
    assert (values != finer).any()
    assert (abs(values - finer) <= errors + 1e-12).mean() > 0.97


def test_a_cell_that_is_not_known_accurately_is_empty_and_says_so(monkeypatch):
    monkeypatch.setattr(budget, "LEAST_BUDGET", 5e8)
    found = expected(scenario(FOUR, {"kind": "ml", "grid": GRID, "decay": 0.9}, 1, 40))
    assert np.isfinite(means(found.tally)[:8]).all()
    assert np.isnan(means(found.tally)[20:]).any()
    assert np.nanmax(means(found.errors)) <= 1e-6
    assert "not known to 1e-06" in found.reasons[0]


def test_a_recursion_over_the_budget_leaves_the_closed_forms():
    found = expected(scenario(FOUR, "beta", 2, 20_000))
    assert np.isnan(means(found.tally)).mean(0).tolist() == [0, 1]
    assert "decision_loss: the exact result is over its budget" in found.reasons[0]


def test_intervals_hold_the_theory_as_often_as_they_claim_and_tables_give_its_error():
    rng, tables = np.random.default_rng(2), []
    trust = {"plain": "beta", "fading": FADING, "ml": {"kind": "ml", "grid": GRID}}
    for seed in range(6):
        study = scenario(
            random_behaviour(rng, 2, seed % 2),
            "beta",
            2,
            25,
            seed=seed,
            replicates=12,
            trust=trust | {"filter": "hmm_filter"},
            network={"kind": "barabasi_albert", "n": 60, "m": 2},
        )
        tables.append(analysis.run(study).series.query("tick > 1"))
    held = np.concatenate([t["theory"].between(t["ci_low"], t["ci_high"]) for t in tables])
    assert 0.91 < held.mean() < 0.985
    errors = tables[0].groupby(["model", "metric"])["theory_error"].max()
    assert errors["plain"].max() == errors["ml"].max() == errors["fading", "squared_error"] == 0
    assert 0 < errors["fading", "decision_loss"] <= 1e-6
    assert 0 < errors["filter"].min() < 1e-3


@pytest.mark.parametrize(("degree", "loss"), [(1, 0.3193096), (4, 0.4743192)])
def test_the_long_run_loss_has_the_reference_value(degree, loss):
    partners = theory.Partners.alone(theory.stability_chain(0.9, FOUR["success"]), degree)
    found = theory.long_run_score(partners, Metric.parse("decision_loss"), 0.7, cells=4096)
    assert found == pytest.approx(loss, abs=1e-7)


@pytest.mark.parametrize(
    ("behaviour", "model", "reason"),
    [
        (FOUR | {"success": [0.5] * 256}, "hmm_filter", "out of reach"),
        ({"kind": "binomial", "trials": 100, "success": 0.5}, FADING, "more than two outcomes"),
        ({"kind": "binomial", "trials": 100, "success": 0.5}, MODELS[4] | {"window": 9}, "memory"),
    ],
)
def test_rows_past_the_methods_reach_give_a_reason(behaviour, model, reason):
    found = expected(scenario(behaviour, model, 2, 10, metrics=["decision_loss"]))
    assert found.tally is None
    assert reason in found.reasons[0]


def test_a_sweeps_points_share_the_recursions_budget_and_keep_their_closed_forms(monkeypatch):
    monkeypatch.setattr(budget, "MANY_POINTS", 1)
    monkeypatch.setattr(budget, "LEAST_BUDGET", 4e7)
    study = scenario(FOUR, "beta", 2, 30, replicates=1)

    def known(points, wanted=True):
        values = {"sweep": {"seed": list(range(points))}, "theory": wanted}
        summary = analysis.run(study.with_values(values)).summary
        return set(summary.dropna(subset="theory")["metric"])

    assert known(2) == known(3, "always") == {"squared_error", "decision_loss"}
    assert known(3) == {"squared_error"}


def test_work_that_gets_no_result_is_not_done_again_for_each_group(monkeypatch):
    spent, spend = [], budget.Budget.spend

    def counted(self, work, numbers=0):
        spend(self, work, numbers)
        spent.append(work)

    monkeypatch.setattr(budget.Budget, "spend", counted)
    monkeypatch.setattr(budget, "LEAST_BUDGET", 1.2e8)
    groups = {name: {"behaviour": FOUR | {"stability": 0.98}, "count": 1} for name in "abcdef"}
    study = scenario(FOUR, "hmm_filter", 5, 100, population=groups)
    assert expected(study).tally is None
    assert 5e7 < sum(spent) <= 1.2e8


SWINGING = {"kind": "hmm", "success": [0.9, 0.5, 0.1], "initial": [1, 0, 0]}


@pytest.mark.parametrize(
    ("behaviour", "skips"),
    [
        (FOUR, True),
        (random_behaviour(np.random.default_rng(3), 3, stationary=False), True),
        (SWINGING | {"transition": [[0.7, 0.3, 0], [0, 0.7, 0.3], [0.3, 0, 0.7]]}, True),
        (SWINGING | {"transition": [[0, 1, 0], [0, 0, 1], [1, 0, 0]]}, False),
    ],
    ids=["stationary", "settling", "circling", "periodic"],
)
def test_solving_at_only_some_numbers_of_misses_is_within_the_stated_error(
    behaviour, skips, monkeypatch
):
    monkeypatch.setattr(expectations, "remembered", lambda function, *given: function(*given))
    study = scenario(behaviour, FADING | {"decay": 0.3}, 8, 150, metrics=["decision_loss"])
    found = expected(study)
    monkeypatch.setattr(misses, "DENSITY", 1000)
    every = expected(study)
    assert found.reasons == ()
    for part in "by_tick", "by_observations":
        distance = abs(means(found.tally, part) - means(every.tally, part))[:25]
        assert (distance <= means(found.errors, part)[:25]).all()
    distance = abs(means(found.tally) - means(every.tally))
    assert distance.max() < 1e-7
    assert distance.any() == skips


def test_the_stated_error_of_a_filter_that_has_learned_the_state_reaches_zero():
    values = {"sweep": {}, "replicates": 2, "network.n": 20, "trust": {"oracle": "hmm_filter"}}
    values["population.switchers.share"] = 0
    rows = analysis.run(scenarios.load("mixed", values)).summary.query("group == 'steady'")
    assert (rows["mean"] < 1e-15).all()
    assert (rows["theory"] <= rows["theory_error"]).all()


@pytest.mark.parametrize("stay", [0.05, 0.46])
def test_a_chain_that_nearly_alternates_has_the_values_of_the_exact_recursion(stay, monkeypatch):
    moves = [[stay, 1 - stay], [1 - stay, stay]]
    behaviour = {"kind": "hmm", "transition": moves, "success": [0.9, 0.2], "initial": [1, 0]}
    study = scenario(behaviour, FADING | {"decay": 0.2}, 100, 1200)
    found = expected(study)
    closed = expected(study.with_values({"metrics": ["squared_error"]}))
    assert means(found.tally)[:, 0] == pytest.approx(means(closed.tally)[:, 0], abs=1e-9)
    monkeypatch.setattr(misses, "DENSITY", 10**6)
    monkeypatch.setattr(expectations, "remembered", lambda function, *given: function(*given))
    assert means(found.tally) == pytest.approx(means(expected(study).tally), abs=1e-6)
