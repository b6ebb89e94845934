"""Shared evidence, worked out again in plain Python from the meetings that a run recorded."""

import math
from collections import Counter, defaultdict
from copy import deepcopy
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.special import betainc

from trustsim import analysis
from trustsim.agents import InputError, Noisy, world
from trustsim.sim import Principal, Scenario, TrustNetwork
from trustsim.sim.setup import Setup

DECAY = 0.95
BAN, DROP = 0.46, 0.49
GOOD, BAD = ({"kind": "bernoulli", "success": success} for success in (1, 0))


def mean(counts):
    return (counts[1] + 1) / (counts.sum() + 2)


def mass(counts, low, high):
    below, above = betainc(counts[1] + 1, counts[0] + 1, [max(low, 0), min(high, 1)])
    return above - below


class Pooling:
    """One rater. ``own`` holds counts by partner, and a witness is (node, alias)."""

    def __init__(self):
        self.own = defaultdict(lambda: np.zeros(2))
        self.notes = {}

    def hear(self, witness, message):
        pass

    def observe(self, witness, report, outcome):
        pass

    def weigh(self, witness, own, report):
        return report

    def counts(self, partner, reports):
        own = self.own[partner]
        return own + sum(self.weigh(witness, own, report) for witness, report in reports.items())


class Discounting(Pooling):
    def weigh(self, witness, own, report):
        b, a = (0, 0) if witness[1] else self.own[witness[0]]
        return report * 2 * a / ((b + 2) * (report.sum() + 2) + 2 * a)


class Whitby(Pooling):
    def counts(self, partner, reports):
        reports = list(reports.values())
        while True:
            pooled = self.own[partner] + sum(reports)
            kept = [each for each in reports if 0.01 <= mass(each, 0, mean(pooled)) <= 0.99]
            if len(kept) == len(reports):
                return pooled
            reports = kept


class Travos(Pooling):
    def followed(self, witness, report):
        index = math.ceil(round(5 * mean(report), 12)) - 1
        return self.notes.setdefault(witness, np.zeros((5, 2)))[index], index

    def observe(self, witness, report, outcome):
        self.followed(witness, report)[0][outcome] += 1

    def weigh(self, witness, own, report):
        if mass(own, mean(own) - 0.2, mean(own) + 0.2) > 0.95:
            return 0
        outcomes, index = self.followed(witness, report)
        accuracy = mass(outcomes, index / 5, (index + 1) / 5)
        b, a = report + 1
        spread = math.sqrt(a * b / ((a + b) ** 2 * (a + b + 1)))
        m = accuracy * mean(report) + (1 - accuracy) / 2
        s = accuracy * spread + (1 - accuracy) / math.sqrt(12)
        return np.array([1 - m, m]) * (m * (1 - m) / s**2 - 1) - 1


class Buchegger(Pooling):
    def hear(self, witness, message):
        for partner, report in message.items():
            if self.own[partner].any():
                deviates = abs(mean(report) - mean(self.own[partner])) >= 0.3
                earlier = self.notes.get(witness, np.ones(2))
                self.notes[witness] = 0.99 * earlier + [deviates, not deviates]

    def weigh(self, witness, own, report):
        deviated, agreed = self.notes.get(witness, np.ones(2))
        trusted = deviated / (deviated + agreed) < 0.25
        return 0.1 * report * (trusted or abs(mean(report) - mean(own)) < 0.3)


class PeerTrust(Pooling):
    def hear(self, witness, message):
        pairs = [(self.own[partner], report) for partner, report in message.items()]
        gaps = [own[1] / own.sum() - told[1] / told.sum() for own, told in pairs if own.any()]
        if message:
            self.notes[witness] = 1 - math.sqrt(np.mean(np.square(gaps))) if gaps else 0.5

    def weigh(self, witness, own, report):
        return report * self.notes.get(witness, 0.5)


RULES = [Pooling, Discounting, Whitby, Travos, Buchegger, PeerTrust]


class World:
    """Everybody's evidence under one rule. Liars invert what they tell, and have Sybils.

    Who is present, in which group and with which partners, is read from the run.
    """

    def __init__(self, state, model):
        self.state, self.name, self.model = state, model, state.scenario.trust[model].witnesses
        self.rule = {rule.__name__.lower(): rule for rule in RULES}[self.model.kind]
        self.nodes = range(len(state.nodes.groups))
        self.seats = np.random.default_rng(state.setup.key("witnesses")).permutation(self.nodes)
        self.raters = {node: self.rule() for node in self.nodes}
        self.told = {node: {} for node in self.nodes}
        self.post, self.arrived = {}, {node: {} for node in self.nodes}
        self.look()

    def look(self):
        (groups, _, status), (offsets, partners) = self.state.nodes, self.state.edges
        self.partners = [row.tolist() for row in np.split(partners, offsets[1:-1])]
        self.present = [node for node in self.nodes if status[node] != world.ABSENT]
        self.groups = [list(self.state.scenario.population.values())[group] for group in groups]

    def identities(self, node):
        return [(node, alias) for alias in range(1 + self.groups[node].sybils)]

    def witnesses(self, rater, partner):
        others = [w for w in self.nodes if partner in self.partners[w] and w != rater]
        if not self.groups[rater].holds(self.name):
            return []
        if self.model.among == "neighbours":
            others = [w for w in others if w in self.partners[rater]]
        if self.model.sample:
            others = [w for w in others if w in self.present and rater in self.present]
            others.sort(key=lambda w: (self.seats[w] - self.seats[rater]) % len(self.seats))
        return [each for w in others[: self.model.sample] for each in self.identities(w)]

    def reports(self, rater, partner):
        heard = [w for w in self.witnesses(rater, partner) if partner in self.arrived[w[0]]]
        return {witness: self.arrived[witness[0]][partner] for witness in heard}

    def trust(self, rater, partner):
        return mean(self.raters[rater].counts(partner, self.reports(rater, partner)))

    def learn(self, meetings):
        for node, partner, outcome in meetings:
            rater, said = self.raters[node], 1 - outcome if self.groups[node].report else outcome
            for witness, report in self.reports(node, partner).items():
                rater.observe(witness, report, outcome)
            rater.own[partner] = DECAY * rater.own[partner] + np.eye(2)[outcome]
            self.told[node][partner] = DECAY * self.told[node].get(partner, 0) + np.eye(2)[said]

    def pass_on(self, tick):
        if tick % self.model.every == 0:
            self.post[tick + self.model.delay] = deepcopy(self.told)
        if tick in self.post:
            self.arrived = self.post.pop(tick)
            for node, rater in self.raters.items():
                messages = defaultdict(dict)
                for partner in self.partners[node]:
                    for witness, report in self.reports(node, partner).items():
                        messages[witness][partner] = report
                for witness, message in messages.items():
                    rater.hear(witness, message)

    def forget(self, renewed=(), replaced=()):
        """Follow the run's edits. The replaced are among the renewed."""
        self.look()
        for node in replaced:
            self.raters[node], self.told[node] = self.rule(), {}
        for node, rater in self.raters.items():
            kept = set(self.partners[node]).difference(renewed)
            batches = [batch[node] for batch in (self.arrived, *self.post.values())]
            for opinions in rater.own, self.told[node], *batches:
                for partner in opinions.keys() - kept:
                    del opinions[partner]
            for opinions in batches if node in renewed else ():
                opinions.clear()
            known = {w for partner in self.partners[node] for w in self.witnesses(node, partner)}
            if self.model.among == "neighbours":
                known = {w for partner in self.partners[node] for w in self.identities(partner)}
            rater.notes = {
                w: n for w, n in rater.notes.items() if w in known and w[0] not in renewed
            }

    def assert_bans_and_moves(self, tick, meetings):
        """Those who were banned, and the partners who were dropped, are those it distrusts."""
        holders = [node for node in self.present if self.groups[node].holds(self.name)]
        trust = {(i, j): self.trust(i, j) for i in holders for j in self.partners[i]}
        rated = {partner for rater, partner, _ in meetings if rater in holders}
        low = {j for j in rated if np.mean([t for e, t in trust.items() if e[1] == j]) < BAN}
        assert set(np.flatnonzero(self.state.population.places.banned == tick)) == low
        offsets, partners = self.state.edges
        dropped = [(i, j) for i, j in trust if j not in partners[offsets[i] : offsets[i + 1]]]
        for rater, partner in dropped:
            least = min(trust[rater, each] for each in self.partners[rater])
            assert trust[rater, partner] == pytest.approx(least)
            assert least < DROP
        return Counter(bans=len(low), moves=len(dropped))


def society(sharing, values):
    behaviour = {"kind": "bernoulli", "success": {"choice": [0.1, 0.6, 0.95]}}
    liars = {"nodes": [1, 4], "report": "inverted", "partner": "everyone"}
    rules = {rule.__name__: {"kind": rule.__name__.lower()} for rule in RULES}
    rules["Lossy"] = {"kind": "pooling", "loss": 1e-300}  # It keeps a report for each channel.
    scenario = Scenario(
        seed=1,
        ticks=45,
        network=nx.gnm_random_graph(9, 36, seed=3, directed=True),
        population={"honest": {"behaviour": behaviour}, "liars": {"behaviour": behaviour} | liars},
        trust={
            name: {"kind": "decayed_beta", "decay": DECAY, "witnesses": rule | sharing}
            for name, rule in rules.items()
        },
    )
    return scenario.with_values(values)


SLOW = {"every": 3, "delay": 4}
ATTACK = {
    "population.liars.sybils": 2,
    "population.liars.trust": ["Whitby", "Travos", "Lossy"],
    "population.liars.whitewash": {"every": 17},
    "population.honest.partner": {"kind": "greedy", "trust": "Travos", "explore": 0.3},
}


def upheaval(judge):
    return ATTACK | {
        "ban": {"trust": judge, "below": BAN, "lasts": 3},
        "population.honest.rewire": {"trust": judge, "below": DROP, "chance": 0.3},
        "population.honest.churn": {"leave": 0.03, "join": 0.4},
        "population.liars.enter": 4,
    }


@pytest.mark.parametrize(
    ("sharing", "values"),
    [
        ({}, {}),
        # A metric that reads trust makes every model keep its predictions from tick to tick.
        (SLOW, ATTACK | {"metrics": ["squared_error", "decision_loss", "detection_delay"]}),
        ({}, upheaval("Discounting")),
        (SLOW, upheaval("PeerTrust")),
        ({"among": "raters"}, upheaval("Whitby")),
        ({"among": "raters", "every": 2}, upheaval("Buchegger")),
        ({"among": "raters", "sample": 2}, upheaval("Travos")),
        ({"among": "raters", "sample": 2} | SLOW, upheaval("Pooling")),
    ],
)
def test_every_rules_predictions_follow_from_its_definition(sharing, values):
    scenario, shown, events = society(sharing, values), [], Counter()
    engine = TrustNetwork(scenario).engine
    engine.observe(lambda *arrays: shown.append(deepcopy(arrays)))
    state, worlds = engine.state, {name: World(engine.state, name) for name in scenario.trust}
    for tick in range(1, 46):
        engine.advance(1)
        recorded, predictions = shown.pop()
        meetings = recorded[["rater", "partner", "outcome"]].tolist()
        for name, each in worlds.items():
            expected = [each.trust(rater, partner) for rater, partner, _ in meetings]
            assert predictions[name]["p"][:, 1] == pytest.approx(expected), (name, tick)
            each.learn(meetings)
            each.pass_on(tick)
            if scenario.ban and name == scenario.ban.trust:
                events += each.assert_bans_and_moves(tick, meetings)
        if state.changes:
            places = state.population.places
            replaced = set(np.flatnonzero(places.arrived == tick))
            events["turnover"] += len(replaced)
            for each in worlds.values():
                each.forget(replaced | set(np.flatnonzero(places.named == tick)), replaced)
        if state.changes and tick in (20, 30):  # One principal gains Sybils, and one loses them.
            engine.edit(world.set_group, *((0, 1) if tick == 20 else (1, 0)))
            for each in worlds.values():
                each.forget()
    for name, each in worlds.items():
        expected = [each.trust(i, j) for i in each.nodes for j in each.partners[i]]
        assert engine.trust(name) == pytest.approx(expected), name
    assert not scenario.ban or min(events[key] for key in ("bans", "moves", "turnover")) > 5


def test_moving_channels_give_the_same_figures_in_one_call_and_in_a_copy():
    scenario = society(SLOW, upheaval("Whitby") | {"trust.Lossy.witnesses.loss": 0.4})
    whole, stepped = TrustNetwork(scenario).engine, TrustNetwork(scenario).engine
    whole.advance(45)
    for tick in range(45):
        stepped = deepcopy(stepped) if tick in (0, 20) else stepped
        stepped.advance(1)
    for name, tally in whole.tallies().items():
        assert (tally.by_tick == stepped.tallies()[name].by_tick).all()


def test_channels_follow_the_triangles_of_a_graph_with_a_hub_as_its_edges_move():
    rewiring = {"trust": "Pooling", "below": 1, "chance": 0.03, "to": "partners_partner"}
    values = {"network": nx.wheel_graph(100), "population.honest.rewire": rewiring}
    scenario = society({}, values | {"population.liars.sybils": 1})
    engine = TrustNetwork(
        scenario.with_values({"trust": {"Pooling": scenario.trust["Pooling"]}})
    ).engine
    raters, partners = engine.setup.network.raters, engine.state.edges.partners
    for _ in range(6):
        engine.advance(2)
        edges = {pair: edge for edge, pair in enumerate(zip(raters, partners, strict=True))}
        starts, listed, witnesses, _ = engine.state.evidence["Pooling"].hearsay.channels
        for (rater, partner), edge in edges.items():
            expected = [
                (rater, witness, alias, edges[witness, partner])
                for witness in sorted(partners[raters == rater])
                for alias in range(2 if witness in (1, 4) else 1)
                if (witness, partner) in edges
            ]
            own = listed[starts[edge] : starts[edge + 1]].tolist()
            assert sorted((*witnesses.item(w)[:3], source) for w, source in own) == expected
    assert (partners != engine.setup.network.partners).sum() > 20


def triangles(count, model, **witness):
    """Copies of a rater who meets nobody, its witness, and the good partner of them both."""
    corners = np.arange(3 * count).reshape(-1, 3)
    graph = nx.empty_graph(3 * count, nx.DiGraph)
    graph.add_edges_from(corners[:, [[0, 1], [0, 2], [1, 2]]].reshape(-1, 2).tolist())
    idle = {"kind": "threshold", "trust": "m", "minimum": 1}
    population = {
        "rater": {"nodes": corners[:, 0].tolist(), "behaviour": GOOD, "partner": idle},
        "witness": {"nodes": corners[:, 1].tolist(), "behaviour": GOOD} | witness,
        "partner": {"behaviour": GOOD},
    }
    trust = {"m": {"kind": "beta"} | model}
    return TrustNetwork(Scenario(seed=1, network=graph, population=population, trust=trust))


def hearsay(model, ticks=1):
    """Each rater's trust in the partner, after so many more ticks."""
    model.advance(ticks)
    agents = model.principals
    return np.array([agents[i].trust("m", agents[i + 2]) for i in range(0, len(agents), 3)])


def test_a_report_is_sent_every_so_often_and_arrives_after_its_delay():
    model = triangles(1, {"witnesses": {"kind": "pooling", "every": 3, "delay": 2}})
    trust = [hearsay(model).item() for _ in range(8)]
    assert trust == pytest.approx([1 / 2] * 4 + [4 / 5] * 3 + [7 / 8])


def assert_shares(values, chances):
    counts = np.array([np.isclose(values, value).sum() for value in chances])
    p = np.array(list(chances.values()))
    assert counts.sum() == len(values)
    assert (abs(counts - len(values) * p) <= 4.5 * np.sqrt(len(values) * p * (1 - p))).all()


def test_a_lost_message_leaves_the_last_one_in_place():
    model = triangles(2000, {"witnesses": {"kind": "pooling", "loss": 0.4}})
    chances = {4 / 5: 0.6, 3 / 4: 0.4 * 0.6, 2 / 3: 0.4**2 * 0.6, 1 / 2: 0.4**3}
    assert_shares(hearsay(model, 3), chances)


def test_a_lossy_channel_keeps_its_report_when_others_move_and_a_new_one_may_miss_the_latest():
    model = triangles(2000, {"witnesses": {"kind": "pooling", "loss": 0.4}})
    before, state = hearsay(model, 3), model.engine.state
    # Half of the raters part with their witness, and then return to it.
    edges = state.edges.offsets[:-1:6]
    for step in (0, 1):
        for rater, edge in zip(range(0, 6000, 6), edges, strict=True):
            model.engine.edit(world.set_partner, edge, rater + step)
        after = hearsay(model, 0)
        assert (after[1::2] == before[1::2]).all()
        assert_shares(after[::2], {4 / 5: 0.6, 1 / 2: 0.4} if step else {1 / 2: 1})


def test_a_whitewashed_witness_takes_its_reports_with_it():
    liar = {"nodes": ["w"], "report": "bad_mouthing", "whitewash": {"every": 12}}
    scenario = Scenario(
        network=nx.DiGraph(["iw", "wj", "ij"]),
        population={
            "liar": {"behaviour": GOOD} | liar,
            "rest": {"behaviour": GOOD, "partner": "everyone"},
        },
        trust={"m": {"kind": "beta", "witnesses": {"kind": "pooling", "every": 10}}},
    )
    model = TrustNetwork(scenario)
    rater, _, partner = model.principals
    model.advance(11)
    assert rater.trust("m", partner) == pytest.approx(12 / 23)
    model.advance(1)
    assert rater.trust("m", partner) == pytest.approx(13 / 14)


def market(buyers, sellers, **rules):
    graph = nx.DiGraph([(buyer, f"s{j}") for buyer in range(buyers) for j in range(sellers)])
    return Scenario(
        seed=1,
        ticks=2,
        replicates=2,
        theory=False,
        network=graph,
        population={"everybody": {"behaviour": GOOD}},
        trust={name: {"kind": "beta", "witnesses": rule} for name, rule in rules.items()},
    )


def among_raters(kind="pooling", **more):
    return {"kind": kind, "among": "raters"} | more


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"network": {"kind": "grid_2d", "m": 10, "n": 10}}, 'set `among = "raters"`'),
        ({"population.everybody.rewire": {"trust": "m", "below": 0.5}}, 'set `among = "raters"`'),
        ({"trust.m.witnesses": among_raters("discounting")}, "who have served the rater"),
        ({"trust.m.witnesses": among_raters(), "network": nx.path_graph(2)}, "has another rater"),
        ({"trust.m.witnesses.sample": 2}, '`sample` needs `among = "raters"`'),
        (
            {
                "population.everybody.report": "noisy",
                "trust.m": {"kind": "beta", "evidence": "public"},
            },
            "takes single ratings",
        ),
    ],
)
def test_sharing_that_could_do_nothing_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        TrustNetwork(market(3, 2, m="pooling").with_values(values))


@pytest.mark.usefixtures("uncompiled")  # Python checks every index.
@pytest.mark.parametrize(
    "rule", [among_raters(sample=1, loss=0.5), {"kind": "pooling", "loss": 0.5}]
)
def test_witnesses_outlast_a_population_that_dies_out_and_returns(rule):
    values = {"network": nx.complete_graph(3), "population.everybody.sybils": 1, "ticks": 30}
    engine = TrustNetwork(market(1, 1, m=rule).with_values(values)).engine
    engine.advance(5)
    for node in range(3):
        engine.edit(world.leave, node)
        engine.edit(world.set_partner, 2 * node, node)
    engine.advance(1)
    assert (engine.trust("m") == 1 / 2).all()
    for node, partner in enumerate([1, 0, 0]):
        engine.edit(world.join, node)
        engine.edit(world.set_partner, 2 * node, partner)
    engine.advance(20)
    evidence = engine.state.evidence["m"]
    assert (evidence.ledger.rows["counts"][:, 1] > 0).all()
    assert (engine.trust("m") > [mean(own) for own in evidence.ledger.rows["counts"]]).all()


def test_witnesses_follow_an_edit_of_the_graph():
    values = {
        "network": nx.DiGraph(["ij", "iw", "wj", "vk"]),
        "population.everybody.partner": "everyone",
    }
    model = TrustNetwork(market(1, 1, m=among_raters()).with_values(values))
    i, _, _, _, k = model.principals
    model.step()
    model.graph.remove_edge("i", "j")
    model.graph.add_edge("i", "k")
    assert i.trust("m", k) == pytest.approx(2 / 3)
    model.step()
    assert i.trust("m", k) == pytest.approx(4 / 5)


def test_the_record_states_each_models_witnesses():
    rules = {"near": "pooling", "every": among_raters(), "few": among_raters(sample=1)}
    values = {
        "network": nx.DiGraph(["ab", "as", "bs", "cs"]),
        "population.everybody.sybils": 2,
        "population.others": {"nodes": ["c"], "behaviour": GOOD, "trust": ["every"]},
        "trust.alone": "beta",
    }
    (point,) = analysis.run(market(1, 1, **rules).with_values(values)).record["points"]
    assert point["witnesses"] == {
        "near": pytest.approx({"mean": 1 / 3, "none": 2 / 3}),
        "every": pytest.approx({"mean": 6 / 4, "none": 1 / 4}),
        "few": pytest.approx({"mean": 2 / 3, "none": 1 / 3}),
    }


def test_each_other_rater_is_as_likely_to_be_in_a_sample():
    scenario, heard = market(5, 1, m=among_raters(sample=2)), []
    for replicate in range(600):
        channels = Setup(scenario, 1, replicate).channels("m")
        heard.append(channels.listed["source"][: channels.starts[1]])
    # Each pair of the other four edges, as a sum of powers of 2.
    assert_shares((2 ** np.array(heard)).sum(1), dict.fromkeys([6, 10, 12, 18, 20, 24], 1 / 6))


def test_whitbys_filter_among_raters_guards_a_markets_record():
    values = {
        "ticks": 10,
        "population.liars": {"nodes": [1, 2], "behaviour": GOOD, "report": "bad_mouthing"},
    }
    scenario = market(9, 1, pooled=among_raters(), guarded=among_raters("whitby"))
    engine = TrustNetwork(scenario.with_values(values)).engine
    engine.advance(10)
    assert engine.trust("pooled")[0] == pytest.approx(71 / 92)
    assert engine.trust("guarded")[0] == pytest.approx(71 / 72)


def test_noise_on_an_opinion_is_normal_and_does_not_shrink_with_its_ratings():
    model = triangles(2000, {"witnesses": "pooling"}, report={"kind": "noisy", "spread": 0.1})
    rounds = [(hearsay(model, more) * (n + 2) - 1) / n for more, n in [(1, 1), (49, 50)]]
    for told in rounds:  # Noise cannot lift an opinion of nothing but successes.
        assert_shares(told > 1 - 1e-12, {True: 0.5, False: 0.5})
        assert (
            stats.kstest(1 - told[told < 1 - 1e-12], stats.halfnorm(scale=0.1).cdf).pvalue > 0.001
        )
    assert abs(np.corrcoef(rounds)[0, 1]) < 4.5 / math.sqrt(2000)


@pytest.mark.parametrize(
    ("noise", "told"),
    [(0.25, [1, 0.5, 3.5]), (-0.25, [3.5, 0.5, 1]), (0.7, [0, 0, 5]), (0, [2, 1, 2])],
)
def test_noise_moves_a_graded_opinions_mean_and_keeps_its_weight(noise, told, monkeypatch):
    monkeypatch.setattr("trustsim.agents.reporting.noise.normal", lambda rng: noise)
    counts = np.array([2.0, 1, 2])
    Noisy.distort(SimpleNamespace(spreads=[1]), counts, 0, None)
    assert counts == pytest.approx(told)


@pytest.mark.parametrize("sharing", [{"witnesses": "pooling"}, {"evidence": "public"}])
@pytest.mark.parametrize(
    ("witness", "chances"),
    [
        ({}, {3 / 4: 1}),
        ({"report": "bad_mouthing"}, {1 / 4: 1}),
        ({"report": {"kind": "bad_mouthing", "about": ["rater"]}}, {3 / 4: 1}),
        ({"report": "inverted"}, {1 / 4: 1}),
        ({"report": "silent", "sybils": 2}, {1 / 2: 1}),
        ({"report": "random"}, {1 / 4: 0.25, 1 / 2: 0.5, 3 / 4: 0.25}),
        ({"report": {"kind": "silent", "chance": 0.3}}, {1 / 2: 0.09, 2 / 3: 0.42, 3 / 4: 0.49}),
        ({"report": "collusion", "sybils": 3}, {1 / 10: 1}),
        ({"report": {"kind": "collusion", "allies": ["partner"]}}, {3 / 4: 1}),
    ],
)
def test_two_successes_are_passed_on_as_the_witness_tells_them(sharing, witness, chances):
    assert_shares(hearsay(triangles(500, sharing, **witness), 2), chances)


@pytest.mark.usefixtures("uncompiled")
def test_a_liar_keeps_the_truth_for_itself(ring):
    values = {
        "network": nx.complete_graph(3),
        "population.switchers": {"behaviour": BAD, "partner": "everyone"},
        "population.switchers.report": "ballot_stuffing",
        "trust.fading": {"kind": "beta", "witnesses": "pooling"},
    }
    model = TrustNetwork(ring(values))
    model.advance(4)
    rater, partner, _ = model.principals
    assert (rater.trust("plain", partner), rater.trust("fading", partner)) == (1 / 6, 5 / 10)


@pytest.mark.usefixtures("uncompiled")
def test_a_public_record_predicts_a_whole_tick_before_it_learns(ring):
    values = {
        "network": nx.DiGraph([(rater, "shop") for rater in range(3)]),
        "population.switchers.behaviour": GOOD,
        "trust.plain.evidence": "public",
        "metrics": ["estimate"],
    }
    model = TrustNetwork(ring(values))
    for _ in range(3):
        model.step()
    estimates = model.datacollector.model_vars["plain.estimate"][1:]
    assert estimates == pytest.approx([1 / 2, 4 / 5, 7 / 8])


def test_a_public_record_that_forgets_favours_no_raters_rating(ring):
    shops = range(2, 2002)
    values = {
        "network": nx.DiGraph([(rater, shop) for rater in (0, 1) for shop in shops]),
        "population.switchers": {"behaviour": GOOD, "partner": "everyone"},
        "population.liar": {"nodes": [1], "behaviour": GOOD, "partner": "everyone"},
        "population.liar.report": "inverted",
        "trust.fading": {"kind": "decayed_beta", "decay": 0, "evidence": "public"},
    }
    model = TrustNetwork(ring(values))
    model.step()
    trust = [agent.reputation("fading") for agent in model.agents if agent.label in shops]
    assert_shares(trust, {1 / 3: 0.5, 2 / 3: 0.5})


def test_an_agent_may_keep_silent_or_speak_for_its_sybils():
    class Moody(Principal):
        def report(self, partner, outcome):
            return None if self.model.tick == 0 else 0

    model = triangles(1, {"evidence": "public"}, agent=Moody, sybils=2)
    assert [hearsay(model).item() for _ in range(2)] == pytest.approx([1 / 2, 1 / 5])


def test_a_graph_with_too_many_reports_is_refused(ring, monkeypatch):
    monkeypatch.setattr("trustsim.sim.limits.REPORTS", 10 * 9 * 8)
    scenario = ring({"network": nx.complete_graph(10), "trust.plain.witnesses": "pooling"})
    TrustNetwork(scenario)
    with pytest.raises(InputError, match="Use a sparser graph"):
        TrustNetwork(scenario.with_values({"population.switchers.sybils": 1}))
