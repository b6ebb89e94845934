import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from trustsim import analysis, scenarios
from trustsim.agents.errors import InputError
from trustsim.analysis.live import pair, picture, sample
from trustsim.analysis.live.scoreboard import Scoreboard
from trustsim.analysis.live.settings import adjusted, controls, single
from trustsim.analysis.live.watch import Watch
from trustsim.sim.engine.state import Edges
from trustsim.sim.network import Network


def small(**values):
    base = {"network.n": 20, "ticks": 150, "burn_in": 0, "replicates": 1}
    return scenarios.load("demo", base | {"population.switchers.behaviour.stability": 0.7} | values)


def watched(scenario, ticks):
    watch = Watch(scenario)
    for _ in range(ticks):
        watch.step()
    return watch


def test_running_means_and_theory_are_those_of_a_study_that_ends_at_that_tick():
    table = watched(small(), 150).results()
    for tick in (7, table.tick[table.tick > 120].min()):
        summary = analysis.run(small(ticks=int(tick))).summary
        keys = ["model", "rater_group", "group", "metric"]
        both = table[table.tick == tick].merge(summary, on=keys, suffixes=("", "_study"))
        assert len(both) == summary["mean"].notna().sum()
        assert both.query("model != 'oracle' and metric == 'squared_error'").theory.notna().all()
        np.testing.assert_allclose(both.running_mean, both["mean"], rtol=1e-9)
        np.testing.assert_allclose(both.theory, both.theory_study, rtol=1e-9)


def test_the_running_success_rate_is_the_guides_or_else_the_raters_own():
    choice = {"population.steady.partner": {"kind": "greedy", "trust": "fading"}}
    watch = watched(small(metrics=["success_rate", "squared_error"], **choice), 5)
    rows = watch.results().query("metric == 'success_rate'")
    assert set(zip(rows.rater_group, rows.model, rows.guide, strict=True)) == {
        ("all", "", "fading"),
        ("steady", "fading", "fading"),
        ("switchers", "", ""),
    }
    board = Scoreboard(watch.running, watch.run, "success_rate", "all", "all")
    shown = {each.name: (each.model, board.curves[each.name][-1]) for each in board.contenders}
    last = rows.query("tick == 5 and group == 'all'")
    assert shown == {row.rater_group: (row.model, row.running_mean) for row in last.itertuples()}
    assert board.standings()["all"].best == [
        max(["steady", "switchers"], key=lambda g: shown[g][1])
    ]


def test_rater_groups_stand_side_by_side_with_the_best_model_of_each():
    watch = watched(small(), 30)
    rows = watch.results().query("tick == 30 and group == 'steady' and metric == 'squared_error'")
    standings = Scoreboard(watch.running, watch.run, "squared_error", "all", "steady").standings()
    assert list(standings) == ["all", "switchers", "steady"]
    for raters, own in rows.set_index("model").groupby("rater_group").running_mean:
        assert standings[raters] == (own.to_dict(), [own.idxmin()])


def test_running_means_first_show_the_raters_who_hold_every_model():
    assert Watch(small()).running.fair_raters == "all"
    watch = watched(small(**{"population.steady.trust": ["plain"]}), 5)
    assert watch.running.fair_raters == "all (common)"
    for raters, fair in [("all", False), ("all (common)", True)]:
        board = Scoreboard(watch.running, watch.run, "squared_error", raters, "all")
        assert any("different meetings" in note for note in board.notes()) != fair
        assert bool(board.standings()[raters].best) == fair


def test_a_bin_of_ticks_is_shown_only_when_it_is_complete():
    watch = Watch(small())
    assert watch.results().empty
    end = watch.running.ticks[watch.running.ticks > 120][0]
    for _ in range(end - 1):
        watch.step()
    assert watch.results().tick.max() < end - 1
    watch.step()
    assert watch.results().tick.max() == end


@pytest.mark.parametrize("churn", [None, {"leave": 0.3}])
@pytest.mark.parametrize("clock", ["tick", "interaction"])
def test_a_pair_shows_what_the_engine_scores(clock, churn):
    # The group has one member and that has one rater, so the group's cells are the pair's.
    network = {"graph": nx.DiGraph([(0, 1), (0, 2)])}
    members = {"population.switchers.share": None, "population.switchers.nodes": [1]}
    members["population.switchers.churn"] = churn
    metrics = ["estimate", "truth", "success_rate"]
    scenario = small(network=network, clock=clock, ticks=100, metrics=metrics, **members)
    met = watched(scenario, 100).pair.table().dropna(subset="outcome")
    series = analysis.run(scenario).series.query("group == 'switchers' and rater_group == 'all'")
    scored = series.pivot(index=["model", "tick"], columns="metric", values="mean")
    world = scored.pop("success_rate")[""]
    scored = scored.dropna().join(world)
    both = met.merge(scored.reset_index(), on=["model", "tick"], suffixes=("", "_scored"))
    assert 0 < len(met) == len(scored) < 300
    assert met.truth.nunique() > 1
    shown = both[["estimate", "truth", "outcome"]]
    np.testing.assert_allclose(shown, both[["estimate_scored", "truth_scored", "success_rate"]])


def test_another_pair_comes_with_its_past_and_the_run_goes_on_unchanged(monkeypatch):
    monkeypatch.setattr(pair, "KEPT", 40)
    monkeypatch.setattr("trustsim.analysis.live.watch.KEPT", 40)
    late, early = watched(small(), 90), Watch(small())
    other = picture.arrows(late, "plain")[-1][:2]
    assert other != (late.pair.rater, late.pair.partner)
    shares = list(late.turning_to(*other))
    assert (shares, shares[-1]) == (sorted(shares), 1)
    assert not list(early.turning_to(*other))
    for watch, ticks in ((late, 10), (early, 100)):
        for _ in range(ticks):
            watch.step()
    assert late.pair.table().tick.unique().tolist() == list(range(61, 101))
    assert late.pair.table().equals(early.pair.table())
    np.testing.assert_allclose(late.results().running_mean, early.results().running_mean)


def test_a_run_stops_at_its_last_tick():
    assert watched(small(ticks=3), 5).run.tick == 3


@pytest.mark.parametrize("clock", ["tick", "interaction"])
def test_a_pair_whom_rewiring_has_parted_has_no_trust(clock):
    rewire = {"trust": "plain", "below": 1}
    watch = watched(small(clock=clock, **{"population.switchers.rewire": rewire}), 30)
    assert watch.pair.table()["estimate"].isna().any()
    assert {arrow[:2] for arrow in picture.arrows(watch, "plain")} == set(watch.run.graph.edges)


def test_the_table_of_a_rater_with_no_model_has_the_truth_and_the_outcomes():
    watch = Watch(small(**{"population.steady.trust": []}))
    rater = next(dot.node for dot in picture.dots(watch) if dot.group == "steady")
    assert not list(watch.turning_to(*watch.pair_with(rater)))
    for _ in range(20):
        watch.step()
    table = watch.pair.table()
    assert table.tick.tolist() == list(range(1, 21))
    assert table.truth.notna().all()
    assert table.outcome.notna().any()
    assert table.estimate.isna().all()


def test_edges_have_the_trust_of_agents_who_hold_the_model():
    watch = watched(small(**{"population.steady.trust": ["plain"]}), 20)
    agents, arrows = watch.run.principals, picture.arrows(watch, "fading")
    expected = [
        agents[i].trust("fading", agents[j]) if agents[i].group == "switchers" else None
        for i, j, *_ in arrows
    ]
    assert None in expected
    assert [arrow.trust for arrow in arrows] == expected


def attacked(case, ticks, **values):
    only_public = {
        "trust": {"public": {"kind": "decayed_beta", "decay": 0.95, "evidence": "public"}}
    }
    point = single(scenarios.load("tournament"), case)
    return watched(
        point.with_values(only_public | {"network.n": 20, "network.k": 4} | values), ticks
    )


@pytest.mark.parametrize(
    ("case", "columns"),
    [
        ("no_attack", {}),
        ("inverted", {"Lies": [0, 1]}),
        ("silent", {"Silent": [0, 1]}),
        ("whitewashing", {"New identities": [0, 12]}),
    ],
)
def test_each_attack_shows_in_the_picture_and_in_the_groups_counts(case, columns):
    watch = attacked(case, 52)
    shown = {name: values.tolist() for name, values in watch.groups.columns().items()}
    assert shown == {"Members": [14, 6], "Share": [0.7, 0.3]} | columns
    dots, arrows = picture.dots(watch), picture.arrows(watch, "public")
    attackers = [dot.node for dot in dots if dot.group == "attackers"]
    assert [arrow.rater for arrow in arrows if arrow.met] == list(range(20))
    assert [arrow.rater for arrow in arrows if arrow.lied] == attackers * (case == "inverted")
    assert [dot.node for dot in dots if dot.new] == attackers * (case == "whitewashing")


def test_sybils_bans_and_empty_places_show():
    changes = {
        "ban": {"trust": "public", "below": 0.3},
        "population.honest.churn": {"leave": 0.05, "join": 0.05},
    }
    watch = attacked("sybils", 30, **changes)
    dots, agents = picture.dots(watch), watch.run.principals
    assert [dot.present for dot in dots] == [agent is not None for agent in agents]
    assert [dot.banned for dot in dots] == [bool(agent and agent.is_banned) for agent in agents]
    assert {(dot.group, dot.sybils) for dot in dots} == {("honest", 0), ("attackers", 4)}
    assert all(agents[i] and agents[j] for i, j, *_ in picture.arrows(watch, "public"))
    counts, present = watch.groups.columns(), sum(dot.present for dot in dots)
    assert 0 < counts["Banned"].sum() == sum(dot.banned for dot in dots) < present < 20
    assert counts["Sybils"].tolist() == [0, 24]
    assert watch.groups.shares[30].tolist() == [(present - 6) / present, 6 / present]


@pytest.mark.parametrize(
    ("graph", "principals"),
    [
        (nx.compose(nx.empty_graph(200), nx.path_graph([50, 60])), 200),
        (nx.cycle_graph(1000), 100),
        (nx.complete_graph(200), 25),
        (nx.star_graph(5000), 100),
        (nx.DiGraph((leaf, -1) for leaf in range(5000)), 100),
        (nx.compose(nx.empty_graph(1000), nx.path_graph([998, 999])), 100),
    ],
)
def test_a_sample_is_small_and_has_every_edge_between_its_principals(graph, principals):
    network = Network.from_networkx(graph)
    edges = Edges(network.offsets, network.partners)
    labels = network.labels.tolist()
    for around in ([], [network.principals - 1]):
        drawn = sample.sample(edges, around)
        _, raters, partners = drawn.edges(edges)
        inside = graph.subgraph(labels[index] for index in drawn.principals).to_directed()
        assert len(drawn.principals) == principals
        assert set(around) <= set(drawn.principals)
        assert 0 < len(raters) <= sample.MOST_EDGES
        assert {(labels[i], labels[j]) for i, j in np.c_[raters, partners]} == set(inside.edges)
        assert pdist(drawn.positions).min() > 0.01


@pytest.mark.parametrize("name", scenarios.descriptions())
def test_controls_left_alone_change_nothing(name):
    scenario = scenarios.load(name)
    for case in scenario.cases or [None]:
        point = single(scenario, case)
        offered = controls(point, scenario)
        assert not point.sweep
        assert adjusted(point, {key: str(each.value) for key, each in offered.items()}) == point


def test_controls_are_those_that_the_scenario_has():
    sweep = {"population.switchers.share": [0.1, 0.2], "clock": ["tick", "interaction"]}
    ml = {"kind": "ml", "grid": [0.2, 0.8], "window": 5}
    scenario = small(network={"graph": nx.path_graph(5)}, sweep=sweep, **{"trust.ml": ml})
    point = single(scenario.with_values({"seed": None}))
    assert list(controls(point, scenario)) == [
        "population.switchers.behaviour.stability",
        "trust.fading.decay",
        "population.switchers.share",
        "seed",
    ]
    with pytest.raises(InputError, match="seed: give a number, not 'one'"):
        adjusted(point, {"seed": "one"})


def test_a_tuned_key_becomes_a_control_and_the_saved_scenario_tunes_nothing():
    study = small(tune={"trust.plain.prior": {"from": 0.1, "to": 2}})
    assert not single(study).tune
    assert controls(single(study), study)["trust.plain.prior"].value == 1
