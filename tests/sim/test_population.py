"""Churn, bans, fresh identities and rewiring, against exact values and a plain re-computation."""

import copy
from collections import defaultdict

import networkx as nx
import numpy as np
import pytest

from trustsim.agents import InputError, PopulationRule, world
from trustsim.agents.population.world import ABSENT, ACTIVE, BANNED
from trustsim.sim import Scenario, TrustNetwork
from trustsim.sim import setup as setups
from trustsim.sim.engine.engine import Engine
from trustsim.sim.setup import Setup

GOOD, BAD = ({"kind": "bernoulli", "success": success} for success in (1, 0))
ANY = {"kind": "bernoulli", "success": {"uniform": [0, 1]}}
DECAY = 0.9


def scenario(network, group, **more):
    table = {
        "seed": 1,
        "network": network,
        "population": {"a": group},
        "metrics": ["squared_error"],
    }
    trust = {"m": {"kind": "decayed_beta", "decay": DECAY}}
    return Scenario.parse(table | {"trust": trust}).with_values(more)


def engine_after(study, ticks, replicate=0):
    engine = Engine(Setup(study, 1, replicate))
    engine.advance(ticks)
    return engine


def assert_share(count, total, chance):
    assert abs(count - total * chance) < 4 * np.sqrt(total * chance * (1 - chance))


@pytest.mark.parametrize("clock", ["tick", "interaction"])
def test_the_error_under_churn_is_that_of_the_formula(clock):
    group = {"behaviour": ANY, "churn": {"leave": 0.05}}
    values = {"trust.m.decay": 1, "ticks": 300, "resolution": 100, "clock": clock}
    study = scenario(nx.cycle_graph(500, nx.DiGraph), group, **values)
    sums = [engine_after(study, 300, r).tallies()["m"].by_tick[0, 0, 1:].sum(0) for r in range(10)]
    errors = [total / count for count, total in sums]
    stays, ratings = 0.95**2, np.arange(1000)
    exact = ((1 - stays) * stays**ratings / (6 * (ratings + 2))).sum()
    assert abs(np.mean(errors) - exact) < 4 * np.std(errors, ddof=1) / np.sqrt(10) < 0.02 * exact


@pytest.mark.parametrize("evidence", ["private", "public"])
@pytest.mark.parametrize(
    ("decay", "below", "success", "chance"),
    [(0.9, 0.5, 0.8, 0.423983626316), (0.7, 0.35, 0.9, 0.103990272204)],
)
def test_the_chance_of_a_ban_within_20_ratings_is_the_exact_one(
    evidence, decay, below, success, chance
):
    pairs = 20_000
    network = nx.DiGraph([(2 * pair, 2 * pair + 1) for pair in range(pairs)])
    values = {
        "trust.m.decay": decay,
        "trust.m.evidence": evidence,
        "ban": {"trust": "m", "below": below},
    }
    study = scenario(network, {"behaviour": {"kind": "bernoulli", "success": success}}, **values)
    assert_share((engine_after(study, 20).state.nodes.status == BANNED).sum(), pairs, chance)


def test_places_fall_empty_and_are_filled_at_each_principals_own_chances():
    churn = {"leave": {"choice": [0, 0.5], "weights": [1, 3]}, "join": 0}
    status = engine_after(scenario(nx.cycle_graph(8000), {"behaviour": GOOD, "churn": churn}), 2)
    assert_share((status.state.nodes.status == ACTIVE).sum(), 8000, 0.25 + 0.75 * 0.5**2)
    churn = {
        "leave": 0.1,
        "join": 0.2,
    }  # An empty place stays so at 0.8, and a held one empties at 0.08.
    status = engine_after(scenario(nx.cycle_graph(8000), {"behaviour": GOOD, "churn": churn}), 60)
    assert_share((status.state.nodes.status == ABSENT).sum(), 8000, 0.08 / 0.28)


def test_every_newcomer_draws_afresh_and_memory_does_not_grow(monkeypatch):
    monkeypatch.setattr(setups, "LEAST_STOCK", 7)
    group = {"behaviour": ANY, "churn": {"leave": 1}}
    model, seen = TrustNetwork(scenario(nx.cycle_graph(5), group)), []
    for _ in range(40):
        seen += model.agents.get("truth")
        model.step()
    assert len(set(seen)) == len(seen) == 200
    assert len(model.engine.setup.setting.chains.initial) <= 12


def test_a_tick_in_which_newcomers_are_restocked_keeps_its_traffic(monkeypatch):
    monkeypatch.setattr(setups, "LEAST_STOCK", 7)
    study = scenario(nx.cycle_graph(5), {"behaviour": ANY, "churn": {"leave": 1}})
    model = TrustNetwork(study, ticks=6, metrics=["traffic"])
    model.run_model()
    assert model.datacollector.model_vars["a.traffic"][1:] == [1] * 6


def test_the_filter_knows_when_a_newcomers_chain_started():
    wears = {"kind": "hmm", "transition": np.eye(4)[[1, 2, 3, 3]].tolist(), "success": [0, 1, 1, 0]}
    group = {"behaviour": wears | {"initial": [1, 0, 0, 0]}, "churn": {"leave": 0.3}}
    study = scenario(nx.cycle_graph(9), group, **{"trust.m": "hmm_filter"})
    count, error = engine_after(study, 50).tallies()["m"].by_tick.sum((0, 1, 2))
    assert (count, error) == (9 * 50, 0)


def history(study, ticks):
    """Each tick's meetings, as (rater, partner, outcome, prediction), and the state after it."""
    engine, seen = Engine(Setup(study, 1, 0)), []
    engine.observe(
        lambda meetings, shown: seen.extend(
            zip(
                *(meetings[name].tolist() for name in ("rater", "partner", "outcome")),
                shown["m"]["p"][:, 1].tolist(),
                strict=True,
            )
        )
    )
    for _ in range(ticks):
        engine.advance(1)
        state = engine.state
        edges = set(
            zip(state.setup.network.raters.tolist(), state.edges.partners.tolist(), strict=True)
        )
        yield seen[:], copy.deepcopy(state.population.places), edges, engine.reputation("m").copy()
        seen.clear()


@pytest.mark.parametrize("to", ["random", "partners_partner"])
@pytest.mark.parametrize("public", [False, True])
def test_all_rules_together_follow_from_their_definitions(public, to):
    """Random draws are read from the run. All that follows from them is worked out here."""
    graph, cheats, late = nx.gnm_random_graph(14, 42, seed=2, directed=True), [0, 1, 2], [3, 4]
    moody = {"kind": "bernoulli", "success": {"choice": [0.3, 0.9]}}
    honest = {"behaviour": moody, "partner": {"kind": "greedy", "trust": "m", "explore": 0.3}}
    honest |= {
        "churn": {"leave": 0.03, "join": 0.3},
        "rewire": {"trust": "m", "below": 0.4, "to": to},
    }
    liars = {"nodes": cheats, "behaviour": moody, "partner": "everyone", "whitewash": {"every": 11}}
    values = {
        "population.cheats": liars | {"report": "inverted", "sybils": 2},
        "population.late": {"nodes": late, "behaviour": moody, "enter": 9, "trust": []},
        "trust.m": {"kind": "beta", "evidence": "public" if public else "private"},
        "ban": {"trust": "m", "below": 0.42, "after": 3, "lasts": 6},
    }
    counts, rated, banned = defaultdict(lambda: np.ones(2)), defaultdict(int), {}
    edges, present, events = set(graph.edges), set(graph) - set(late), defaultdict(int)

    def trust(rater, partner):
        own = counts[None if public else rater, partner]
        return own[1] / own.sum()

    def reputation(node):
        raters = [r for r, p in edges if p == node and r in present and r not in late]
        if public:
            return trust(None, node)
        return np.mean([trust(r, node) for r in raters]) if raters and node in present else np.nan

    def forget(node, as_rater):
        for pair in [pair for pair in counts if node in (pair if as_rater else pair[1:])]:
            del counts[pair]
        rated[node] = 0
        banned.pop(node, None)

    run = history(scenario(graph, honest, **values), 150)
    for tick, (meetings, places, new_edges, reputations) in enumerate(run, 1):
        active = present - set(banned)
        open_edges = {edge for edge in edges if set(edge) <= active}
        assert {(r, p) for r, p, *_ in meetings} <= open_edges
        assert {r for r, *_ in meetings} == {r for r, _ in open_edges}
        assert [m[3] for m in meetings] == pytest.approx([trust(r, p) for r, p, *_ in meetings])
        for rater, partner, outcome, _ in meetings:
            lies = public and rater in cheats
            counts[None if public else rater, partner][outcome ^ lies] += 3 if lies else 1
            rated[partner] += 3 if lies else public or rater not in late
        banned = {node: since for node, since in banned.items() if tick - since < 6}
        for node in {p for r, p, *_ in meetings if public or r not in late}:
            if rated[node] >= 3 and reputation(node) < 0.42 - 1e-9:
                banned[node], events["ban"] = tick, events["ban"] + 1
        for rater in set(graph) - set(cheats + late):
            own = [p for r, p in edges if r == rater]
            dropped = [p for r, p in edges - new_edges if r == rater]
            added = [p for r, p in new_edges - edges if r == rater]
            least, free = min((trust(rater, p) for p in own), default=1), present - set(banned)
            wants = rater in free and least < 0.4 - 1e-9
            assert len(dropped) == len(added) <= wants
            assert to != "random" or len(dropped) == (wants and bool(free - {rater, *own}))
            for old, new in zip(dropped, added, strict=True):
                assert trust(rater, old) == pytest.approx(least)
                assert new in free - {rater}
                assert to == "random" or any((p, new) in edges | new_edges for p in own)
                counts.pop((rater, old), None)
                counts.pop((rater, new), None)
                events["rewiring"] += 1
        edges, present = new_edges, set(np.flatnonzero(places.status != ABSENT).tolist())
        for node in np.flatnonzero(places.arrived == tick).tolist():
            forget(node, as_rater=True)
            events["churn"] += 1
        for node in cheats if tick % 11 == 0 else ():
            forget(node, as_rater=False)
        assert set(np.flatnonzero(places.status == BANNED)) == set(banned)
        assert present & set(late) == (set(late) if tick >= 8 else set())
        np.testing.assert_allclose(reputations, list(map(reputation, range(14))), rtol=1e-13)
    assert min(events[kind] for kind in ("ban", "rewiring", "churn")) > 10


def shop(ticks, **shop):
    """In which ticks a rater meets the shop, its one neighbour, which always fails."""
    values = {"population.shop": {"nodes": [1], "behaviour": BAD} | shop.pop("keys", {})} | shop
    study = scenario(nx.DiGraph([(0, 1)]), {"behaviour": GOOD}, **values)
    counts = engine_after(study, ticks).tallies()["m"].by_tick[..., 0].sum((0, 1))
    return "".join(str(int(count)) for count in counts[:ticks])


@pytest.mark.parametrize(
    ("ban", "keys", "met"),
    [
        ({}, {}, "10000000"),
        ({"after": 3}, {}, "11100000"),
        ({"lasts": 2}, {}, "10010010"),
        ({}, {"whitewash": {"every": 4}}, "10001000"),
        ({}, {"whitewash": {"banned": True}}, "11111111"),
        ({"after": 2}, {"enter": 4}, "00011000"),
        ({"after": 2}, {"enter": 4, "churn": {"leave": 1, "join": 0}}, "00010000"),
    ],
)
def test_a_ban_starts_and_ends_when_it_should(ban, keys, met):
    assert shop(8, ban={"trust": "m", "below": 0.4} | ban, keys=keys) == met


def test_trust_that_is_on_the_bound_but_for_rounding_is_no_reason_to_whitewash():
    group = {"behaviour": GOOD, "whitewash": {"trust": "m", "below": np.nextafter(2 / 3, 1)}}
    study = scenario(nx.path_graph(2), group, **{"trust.m.decay": 1})
    assert not engine_after(study, 1).state.population.places.named.any()


def test_staggered_whitewashers_are_spread_over_their_cycle():
    group = {"behaviour": BAD, "whitewash": {"every": 4, "stagger": True}}
    named = engine_after(scenario(nx.cycle_graph(4000), group), 9).state.population.places.named
    for tick in 6, 7, 8, 9:
        assert_share((named == tick).sum(), 4000, 1 / 4)


def test_a_turn_is_judged_among_those_who_can_be_met():
    values = {
        "population.late": {"nodes": [1], "behaviour": GOOD, "enter": 3},
        "population.a.partner": "everyone",
        "metrics": ["regret"],
    }
    study = scenario(nx.DiGraph([(0, 1), (0, 2)]), {"behaviour": BAD}, **values)
    regret = engine_after(study, 4).tallies()["m"].by_turn[0, :4, 0]
    assert regret.tolist() == [[0, 1], [0, 1], [0.5, 1], [0.5, 1]]


class Exile(PopulationRule):
    """Whoever is trusted too little leaves for good."""

    below: float = 0.3

    def revise(self, population, members, rng):
        for node in members:
            if population.reputation[node] < self.below:
                world.leave(population, node)


def test_a_users_rule_edits_the_population():
    assert (
        shop(5, rules=[Exile(trust="m")]) == shop(5, keys={"rules": [Exile(trust="m")]}) == "11000"
    )
    with pytest.raises(InputError, match="Exile raised IndexError"):
        shop(5, rules=[Exile()])


def test_a_rule_that_moves_an_edge_must_say_so_for_the_graph_to_follow(uncompiled):
    class Loner(PopulationRule):
        def revise(self, population, members, rng):
            world.set_partner(population, 0, 0)

    model = TrustNetwork(scenario(nx.path_graph(2), {"behaviour": GOOD, "rules": [Loner()]}))
    model.step()
    with pytest.raises(InputError, match="rewires = True"):
        len(model.graph)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"ban": {"trust": "n", "below": 0.5}}, "ban: unknown trust model 'n'"),
        ({"ban": {"trust": "m", "below": 0.5}, "population.a.trust": []}, "no group holds 'm'"),
        ({"population.a.churn": {"leave": {"uniform": [0, 2]}}}, "a number from 0 to 1, not 2"),
        ({"population.a.churn": {"leave": 1.5}}, "churn.leave"),
        ({"population.a.churn": {"leave": 0.1, "trust": "m"}}, "takes no `trust`"),
        ({"population.a.enter": 2000}, "before the group would appear"),
        ({"population.a.whitewash": {"banned": True}}, r"needs a \[ban\]"),
        ({"population.a.rewire": {"trust": "m", "below": 0.5, "among": ["b"]}}, "unknown group"),
    ],
)
def test_a_rule_that_cannot_be_honoured_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        scenario(nx.cycle_graph(3), {"behaviour": GOOD}, **values)
