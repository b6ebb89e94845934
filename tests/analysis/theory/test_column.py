import itertools
import pickle

import networkx as nx
import numpy as np
import pytest
from scipy.stats import binom

from trustsim.agents import Beta, PartnerChoice, Reporting
from trustsim.agents.principal import Principal
from trustsim.analysis import theory
from trustsim.analysis.theory.column.tallies import expected_tallies
from trustsim.analysis.theory.meetings.edge_counts import count_edges
from trustsim.sim import Scenario, TrustNetwork
from trustsim.sim.layout import Layout
from trustsim.sim.setup import Setup

GRID = [0.2, 0.4, 0.6, 0.8]
SUCCESS = [1.0, 0.7, 0.3, 0.0]
SWITCHER = {"kind": "hmm", "stability": 0.9, "success": SUCCESS}
CYCLE = {
    "kind": "hmm",
    "transition": [[0.7, 0.3, 0, 0], [0, 0.8, 0.2, 0], [0, 0, 0.6, 0.4], [0.1, 0, 0, 0.9]],
    "success": [0.1, 0.9, 0.4, 0.7],
    "initial": [1, 0, 0, 0],
}
STEADY = {"kind": "bernoulli", "success": {"choice": GRID, "weights": [1, 2, 3, 4]}}
ML = {"kind": "ml", "grid": GRID}
MAP = {"kind": "map", "grid": GRID, "prior": [1, 1, 2, 6]}
FADING = {"kind": "decayed_beta", "decay": 0.7, "prior": [0.5, 2]}
METRICS = ["squared_error", "decision_loss"]


def scenario(behaviours, trust, **keys):
    population = {
        name: group if "behaviour" in group else {"behaviour": group}
        for name, group in behaviours.items()
    }
    for group in list(population)[1:]:
        population[group] = {"share": 1 / len(population)} | population[group]
    network = {"kind": "barabasi_albert", "n": 60, "m": 2}
    table = {"seed": 1, "ticks": 130, "network": network, "metrics": METRICS}
    return Scenario.parse(table | {"population": population, "trust": trust} | keys)


def expected(study, replicates=1):
    setups = [Setup(study, 1, replicate) for replicate in range(replicates)]
    return expected_tallies(study, [count_edges(study, setup) for setup in setups])


def means(sums):
    return sums[..., 1:] / sums[..., :1]


def weighted_graph():
    graph = nx.gnm_random_graph(60, 200, seed=1, directed=True)
    weights = np.random.default_rng(0).integers(0, 4, 200).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    return graph


SIMULATED = {
    "moving chains": lambda: scenario(
        {"a": SWITCHER, "b": CYCLE},
        {"fading": FADING, "linear": {"kind": "linear_beta", "window": 6}},
        burn_in=110,
    ),
    "interaction clock": lambda: scenario(
        {"a": SWITCHER, "b": CYCLE}, {"fading": FADING}, clock="interaction"
    ),
    "uniform draws, weighted choice and every neighbour": lambda: scenario(
        {
            "a": {
                "behaviour": SWITCHER | {"stability": {"uniform": [0.5, 1]}},
                "partner": {"kind": "random", "weighted": True},
            },
            "b": {
                "behaviour": CYCLE | {"success": [{"uniform": [0, 1]}, 0.9, 0.4, 0.7]},
                "partner": "everyone",
            },
        },
        {"fading": FADING},
        network=weighted_graph(),
        ticks=40,
    ),
    "fixed behaviours, private and public": lambda: scenario(
        {"a": STEADY, "b": {"behaviour": {"kind": "bernoulli", "success": 0.7}, "trust": ["map"]}},
        {"plain": "beta", "map": MAP, "public": ML | {"evidence": "public"}},
    ),
}


@pytest.mark.parametrize("case", SIMULATED)
def test_the_engine_agrees_with_theory_within_sampling_error(case):
    study, replicates = SIMULATED[case](), 60
    runs = [TrustNetwork(study, 1, replicate=replicate) for replicate in range(replicates)]
    for run in runs:
        run.advance(study.ticks)
    tallies = [run.tallies() for run in runs]
    exact = expected_tallies(study, [count_edges(study, run.engine.setup) for run in runs])
    for name, part in itertools.product(study.trust, (0, 1)):
        sums, theirs = np.array([each[name][part] for each in tallies]), exact[name].tally[part]
        assert theirs.shape == sums.shape[1:]
        if name == "public" and part == 0:
            continue
        # Wide bins of time make the test sharp: the first few, the middle and the last.
        starts = [0, 1, 3, 8, 20, 35, 100][: 6 + (study.ticks > 100)]
        sums, theirs = np.add.reduceat(sums, starts, 3), np.add.reduceat(theirs, starts, 2)
        assert not np.isnan(theirs[..., :2]).any()
        compared = ~np.isnan(theirs) & ((sums > 0).mean(0) > 0.9)
        errors = sums.std(0, ddof=1) * np.sqrt(replicates) + 1e-9 * theirs
        assert compared.sum() > 15
        assert abs((sums.sum(0) - theirs)[compared] / errors[compared]).max() < 4.5


def test_a_regular_graph_has_the_reference_errors_at_each_tick():
    trust = {"plain": "beta", "fading": {"kind": "decayed_beta", "decay": 0.7}}
    study = scenario({"a": SWITCHER}, trust, network=nx.complete_graph(9), ticks=1000, burn_in=999)
    result = expected(study)
    fading = [0.10891111111111126, 0.08795265166349264, 0.10004145726420574, 0.09976473585246498]
    plain = [0.10891111111111126, 0.0892196518589241, 0.12004287997363203, 0.1108074046409151]
    for name, values in {"fading": fading, "plain": plain}.items():
        errors = means(result[name].tally.by_tick)[0, 0, [0, 9, 99, -1], 0]
        assert errors == pytest.approx(values, abs=1e-12)


def test_degrees_that_share_a_recursion_have_their_own_errors():
    study = scenario({"a": CYCLE}, {"fading": FADING}, network=nx.star_graph(40), ticks=3000)
    chain = theory.Chain(*(part[0] for part in study.population["a"].behaviour.sample))
    ticks = np.arange(Layout.of(study).tick_edges[-2], 3001)
    hub, leaf = theory.error_at_tick(chain, ticks, 0.7, prior=[0.5, 2], meet=[[1 / 40], [1]]).sum(1)
    assert expected(study)["fading"].tally.by_tick[0, 0, -1, 1] == pytest.approx(hub + 40 * leaf)


@pytest.mark.parametrize("evidence", ["private", "public"])
def test_learning_curves_hold_the_risk_of_each_parameter(evidence):
    result = expected(scenario({"a": STEADY}, {"map": MAP | {"evidence": evidence}}))["map"]
    risks = means(result.tally.by_observations[0, :, [10, 11]])[..., 1]
    assert risks @ [0.1, 0.1, 0.2, 0.6] == pytest.approx(
        [0.116820246528, 0.108594167808], abs=1e-12
    )
    assert risks.max(1) == pytest.approx([0.32465457152, 0.34514505728], abs=1e-12)


def test_public_records_are_read_as_often_as_direct_convolution_says():
    graph = nx.DiGraph([(1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (3, 2)])
    study = scenario({"a": STEADY}, {"ml": ML | {"evidence": "public"}}, network=graph, ticks=30)
    readings = np.zeros(101)
    for chances in [1, 1 / 2, 1 / 3], [1 / 2, 1 / 3], [1 / 3]:
        mass = np.eye(101)[0]
        for _ in range(30):
            readings += sum(chances) * mass
            for chance in chances:
                mass = np.convolve(mass, [1 - chance, chance])[:101]
    tally = expected(study)["ml"].tally
    assert tally.by_observations[0, :, :101, 0].sum(0) == pytest.approx(readings, abs=1e-11)
    assert np.isnan(tally.by_tick).all()


def test_public_records_skip_counts_when_all_meet_everyone():
    group = {"behaviour": STEADY, "partner": "everyone"}
    trust = {"ml": ML | {"evidence": "public"}}
    tally = expected(scenario({"a": group}, trust, network=nx.complete_graph(5), ticks=9))[
        "ml"
    ].tally
    readings = [20 * (count % 4 == 0 and count < 36) for count in range(60)]
    assert tally.by_observations[0, :, :60, 0].sum(0) == pytest.approx(readings, abs=1e-10)


GRADED = {
    "beta": ({"kind": "dirichlet", "prior": [1, 2, 0.5]}, "categorical"),
    "window": ({"kind": "window_beta", "window": 2}, "categorical"),
    "ml": ({"kind": "ml", "grid": [0.25, 0.5, 0.75], "window": 3}, "categorical"),
    "binomial map": ({"kind": "map", "grid": [0.25, 0.5, 0.75], "prior": [3, 1, 1]}, "binomial"),
    "filter": ("hmm_filter", "categorical"),
}


@pytest.mark.parametrize("case", GRADED)
def test_every_metric_on_graded_outcomes_matches_enumeration(case):
    model, kind = GRADED[case]
    parameters = (
        {"trials": 2, "success": 0.6} if kind == "binomial" else {"probabilities": [0.5, 0.2, 0.3]}
    )
    metrics = [
        *METRICS,
        "prediction_loss",
        "log_loss",
        "brier",
        "estimate",
        "truth",
        "success_rate",
    ]
    study = scenario(
        {"a": {"kind": kind} | parameters},
        {"m": model},
        metrics=metrics,
        network=nx.complete_graph(4),
        ticks=6,
    )
    model, truth = study.trust["m"], study.population["a"].behaviour.sample.emission[0, 0]

    def predict(history):
        counts = np.bincount(history[-(getattr(model, "window", 0) or 9) :], minlength=3)
        if isinstance(model, Beta):
            return (counts + model.prior) / (counts + model.prior).sum()
        if case == "filter":
            return truth
        grid = model.distributions(3)
        scores = (grid**counts).prod(1) * getattr(model, "prior", 1)
        return grid[max([1, 0, 2], key=lambda index: round(scores[index], 14))]

    curves = np.zeros((6, len(metrics)))
    for seen in range(6):
        for *history, outcome in itertools.product(range(3), repeat=seen + 1):
            scores = [m.score(predict(history), truth, outcome) for m in study.metrics]
            curves[seen] += truth[[*history, outcome]].prod() * np.array(scores)
    result = expected(study)["m"]
    assert result.reasons == ()
    assert means(result.tally.by_observations[0, 0, :6]) == pytest.approx(curves, abs=1e-12)
    by_tick = binom.pmf(np.arange(6), np.arange(6)[:, None], 1 / 3) @ curves
    assert means(result.tally.by_tick[0, 0]) == pytest.approx(by_tick, abs=1e-12)


@pytest.mark.parametrize(
    ("behaviour", "key", "model", "metrics"),
    [({"kind": "bernoulli"}, "success", ML, METRICS), (SWITCHER, "stability", "beta", METRICS[:1])],
)
def test_a_uniform_draw_is_averaged_as_adaptive_integration_does(behaviour, key, model, metrics):
    from scipy.integrate import quad_vec

    def total(value):
        study = scenario(
            {"a": behaviour | {key: value}},
            {"m": model},
            network=nx.path_graph(2),
            ticks=150,
            metrics=metrics,
        )
        return expected(study)["m"].tally.by_tick[0, 0, -1]

    integral = quad_vec(total, 0.5, 1, points=[0.6, 0.8], epsrel=1e-10)[0]
    assert total({"uniform": [0.5, 1]}) == pytest.approx(2 * integral, rel=1e-10)


class FirstNeighbour(PartnerChoice):
    def choose(self, neighbours, rng):
        return 0


class AlwaysFails(Reporting):
    def report(self, outcome, group, rng):
        return 0


class TweakedBeta(Beta):
    pass


class Unusual(Principal):
    pass


@pytest.mark.parametrize(
    ("group", "model", "reason"),
    [
        ({}, TweakedBeta(), "'tweaked_beta'"),
        ({}, {"kind": "decayed_beta", "half_life": 9}, "sets `half_life`"),
        ({}, {"kind": "beta", "witnesses": "travos"}, "sets `witnesses`"),
        ({}, {"kind": "hmm_filter", "assume": SWITCHER}, "sets `assume`"),
        ({"agent": Unusual}, "beta", "sets `agent`"),
        ({"partner": FirstNeighbour()}, "beta", "do not choose at random"),
        ({"whitewash": {"every": 5}}, "beta", "fresh identities"),
        ({"churn": {"leave": 0.01}}, "beta", "sets `churn`"),
        ({"behaviour": SWITCHER | {"success": [{"uniform": [0, 1]}, 0.5]}}, ML, "uniform"),
        ({"behaviour": SWITCHER}, {"kind": "beta", "evidence": "public"}, "fixed behaviour"),
        ({"report": AlwaysFails()}, {"kind": "beta", "evidence": "public"}, "truthfully"),
        ({"sybils": 1}, {"kind": "beta", "evidence": "public"}, "once"),
    ],
)
def test_a_broken_assumption_gives_a_reason_and_no_number(group, model, reason):
    result = expected(scenario({"a": {"behaviour": STEADY} | group}, {"m": model}))["m"]
    assert result.tally is None
    assert reason in " ".join(result.reasons)


def test_only_the_cells_that_break_an_assumption_are_empty():
    groups = {"a": STEADY, "b": {"behaviour": SWITCHER, "partner": FirstNeighbour()}}
    result = expected(scenario(groups, {"m": "beta"}, metrics=[*METRICS, "regret"]))["m"]
    known = ~np.isnan(result.tally.by_tick[:, :, 5, 1:])
    assert known.tolist() == [[[1, 1], [1, 1]], [[0, 0], [0, 0]]]
    assert np.isnan(result.tally.by_turn).all()
    assert len(result.reasons) == 2


def test_a_group_with_no_members_empties_no_cell():
    empty = {"behaviour": SWITCHER, "share": 0, "partner": FirstNeighbour()}
    result = expected(scenario({"a": STEADY, "b": empty}, {"m": ML}))["m"]
    assert result.reasons == ()
    assert np.isfinite(result.tally.by_tick).all()


def test_the_budget_declines_long_work_unless_it_is_lifted(monkeypatch):
    study = scenario({"a": SWITCHER}, {"m": "beta"}, network=nx.complete_graph(4), ticks=10**6)
    assert expected(study)["m"].tally is None
    monkeypatch.setattr("trustsim.analysis.theory.budget.LEAST_BUDGET", 0)
    short = study.with_values({"ticks": 100})
    assert "budget" in expected(short)["m"].reasons[0]
    assert expected(short.with_values({"theory": "always"}))["m"].tally is not None


def test_edge_counts_can_be_stored_and_equal_ones_compare_equal():
    study = scenario({"a": STEADY}, {"m": ML | {"evidence": "public"}}, network=nx.wheel_graph(9))
    first, second = (count_edges(study, Setup(study, 1, replicate)) for replicate in range(2))
    assert {pickle.loads(pickle.dumps(first))} == {second}


def test_a_key_that_theory_has_never_heard_of_switches_it_off_once_it_is_set():
    class Seasonal(Scenario):
        seasons: int = 1

    table = scenario({"a": STEADY}, {"m": "beta"}, ticks=5).given()
    assert expected(Seasonal.parse(table | {"seasons": 1}))["m"].reasons == ()
    found = expected(Seasonal.parse(table | {"seasons": 4}))["m"]
    assert found.tally is None
    assert found.reasons == ("there is no exact result when the scenario sets `seasons`",)
