"""Closed loops that can be solved by hand, each on many copies of one rater and its neighbours."""

from itertools import product
from typing import ClassVar

import networkx as nx
import numpy as np
import pytest
from scipy import integrate, sparse, stats

from trustsim.agents import InformedChoice, InputError, PartnerChoice, Ranking, TrustModel, world
from trustsim.sim import Principal, Scenario, TrustNetwork

COPIES = 20_000


def fixed(success):
    return {"kind": "bernoulli", "success": success}


def stars(partner, behaviours, weights=1.0, copies=COPIES, **more):
    """Group 0 are raters. Each has one neighbour in every further group."""
    nodes = np.arange(copies * (1 + len(behaviours))).reshape(copies, -1)
    ends = nodes[:, 0].repeat(len(behaviours)), nodes[:, 1:].ravel()
    weights = np.broadcast_to(weights, nodes[:, 1:].shape).ravel()
    population = {
        str(index): {"nodes": nodes[:, index].tolist(), "behaviour": each, "partner": partner}
        for index, each in enumerate([behaviours[0], *behaviours])
    }
    network = sparse.csr_array((weights, ends), shape=(nodes.size,) * 2)
    table = {"seed": 1, "network": network, "population": population, "trust": {"m": "beta"}}
    return Scenario.parse(table | more)


def assert_meetings(scenario, chances):
    """``chances[tick - 1][neighbour]`` is the chance that the rater meets it in that tick."""
    model, p = TrustNetwork(scenario), np.array(chances)
    model.advance(len(p))
    shares = model.tallies()["m"].by_tick[0, 1:, : len(p), 0].T / COPIES
    assert (abs(shares - p) <= 4.5 * np.sqrt(abs(p * (1 - p)) / COPIES) + 1e-9).all()


def trust(counts):
    return np.array(
        [(successes + 1) / (failures + successes + 2) for failures, successes in counts]
    )


def evenly(among):
    return among / max(among.sum(), 1)


def greedy(counts):
    return 0.2 / 3 + 0.8 * evenly(trust(counts) == trust(counts).max())


def softmax(counts):
    return np.exp(trust(counts) / 0.15) / np.exp(trust(counts) / 0.15).sum()


def threshold(counts):
    return 0.1 / 3 + 0.9 * evenly(trust(counts) >= 0.5)


def proportional(counts):
    return trust(counts) / trust(counts).sum()


def thompson(counts):
    x = np.linspace(0, 1, 201)
    b, a = 1 + np.array(counts).T[..., None]
    density, below = stats.beta.pdf(x, a, b), stats.beta.cdf(x, a, b)
    return [integrate.simpson(density[i] * np.delete(below, i, 0).prod(0), x=x) for i in range(3)]


@pytest.mark.parametrize(
    ("policy", "settings"),
    [
        (greedy, {"explore": 0.2}),
        (softmax, {"temperature": 0.15}),
        (threshold, {"minimum": 0.5, "explore": 0.1}),
        (proportional, {"newcomers": 0.5}),
        (thompson, {}),
    ],
)
def test_choices_by_trust_match_the_enumeration_of_all_histories(policy, settings):
    success, chances = [0.1, 0.3, 0.7], np.zeros((6, 3))
    histories = {((0, 0),) * 3: 1.0}
    for tick in range(6):
        earlier, histories = histories, {}
        for counts, weight in earlier.items():
            met = weight * np.array(policy(counts))
            chances[tick] += met
            histories[counts] = histories.get(counts, 0) + weight - met.sum()
            for neighbour, outcome in product(range(3), range(2)):
                after = np.array(counts)
                after[neighbour, outcome] += 1
                key = tuple(map(tuple, after.tolist()))
                chance = success[neighbour] if outcome else 1 - success[neighbour]
                histories[key] = histories.get(key, 0) + met[neighbour] * chance
    partner = {"kind": policy.__name__, "trust": "m"} | settings
    assert_meetings(stars(partner, [fixed(each) for each in success]), chances)


def test_thompson_sampling_draws_from_a_prior_below_one():
    # After one meeting, the good neighbour has Beta(1.3, 0.3), or else the bad one its mirror.
    lead = integrate.quad(lambda u: stats.beta.sf(stats.beta.ppf(u, 0.3, 0.3), 1.3, 0.3), 0, 1)[0]
    scenario = stars({"kind": "thompson", "trust": "m", "prior": 0.3}, [fixed(1), fixed(0)])
    assert_meetings(scenario, [[0.5, 0.5], [lead, 1 - lead]])


@pytest.mark.usefixtures("uncompiled")
def test_graded_outcomes_are_trusted_by_their_mean():
    behaviours = [{"kind": "categorical", "probabilities": p} for p in ([1, 0, 0], [0, 1, 0])]
    model = TrustNetwork(stars({"kind": "threshold", "trust": "m"}, behaviours, copies=1))
    model.advance(40)
    # One worst outcome puts trust below 1/2, and no number of middling ones does.
    assert model.tallies()["m"].by_tick[0, 1:, :, 0].sum(1).tolist() == [1, 39]


def test_random_choice_can_follow_the_weights():
    scenario = stars({"kind": "random", "weighted": True}, [fixed(1)] * 3, weights=[1, 5, 2])
    assert_meetings(scenario, [[1 / 8, 5 / 8, 2 / 8]] * 2)


def test_a_ranking_steers_choice_from_the_tick_after_it_is_made():
    ranking = {"kind": "eigentrust", "every": 3}
    partner = {"kind": "greedy", "trust": "m", "explore": 0, "ranking": ranking}
    # A rater who has not met the good neighbour by the second ranking still sees a tie.
    chances = [[1 / 2, 1 / 2]] * 3 + [[15 / 16, 1 / 16]] * 3 + [[127 / 128, 1 / 128]]
    assert_meetings(stars(partner, [fixed(1), fixed(0)]), chances)


@pytest.mark.parametrize(
    ("liar", "chosen"),
    [({}, "good"), ({"report": "inverted"}, "good"), ({"report": "inverted", "sybils": 2}, "bad")],
)
def test_a_liar_sways_the_ranking_only_when_its_sybils_outnumber_the_honest(liar, chosen):
    ranking = {"kind": "eigentrust", "every": 1, "pretrust": {"honest": 1, "liar": 1}}
    follows = {"kind": "greedy", "trust": "m", "explore": 0, "ranking": ranking}
    population = {
        "good": {"nodes": [0], "behaviour": fixed(1)},
        "bad": {"nodes": [1], "behaviour": fixed(0)},
        "follower": {"nodes": [2], "behaviour": fixed(1), "partner": follows},
        "honest": {"nodes": [3, 4], "behaviour": fixed(1), "partner": "everyone"},
        "liar": {"nodes": [5], "behaviour": fixed(1), "partner": "everyone"} | liar,
    }
    network = sparse.csr_array(np.outer(np.arange(6) >= 2, np.arange(6) < 2))
    model = TrustNetwork(Scenario(network=network, population=population, trust={"m": "beta"}))
    model.advance(10)
    met = model.tallies()["m"].by_tick[2, :2, 1:, 0].sum(1)
    assert dict(zip(["good", "bad"], met, strict=True))[chosen] == 9


class Listed(Ranking):
    """Gives the scores that it is told, over and over, and notes what it is shown."""

    scores: list[float]
    shown: ClassVar[list] = []

    def rank(self, opinions, setting):
        self.shown.append(opinions)
        return np.resize(self.scores, len(opinions.groups))


@pytest.mark.parametrize(
    ("scores", "chances"),
    [([9, 1, 3, 0, 0], [0.2, 0.6, 0.1, 0.1]), ([9, 0, 0, 0, 0], [0.25] * 4)],
)
def test_proportional_choice_gives_those_with_no_trust_their_own_chance(scores, chances):
    ranking = Listed(scores=scores)
    partner = {"kind": "proportional", "trust": "m", "newcomers": 0.2, "ranking": ranking}
    assert_meetings(stars(partner, [fixed(1)] * 4), [chances])


def test_a_ranking_sees_only_those_present_and_their_sybils_of_the_moment(ring):
    choice = {"kind": "greedy", "trust": "plain", "ranking": Listed(every=1, scores=[1, 2, 4, 8])}
    values = {
        "network": nx.complete_graph(4),
        "population.switchers": {"behaviour": fixed(1), "partner": choice},
        "population.many": {"count": 0, "behaviour": fixed(1), "sybils": 1},
    }
    engine = TrustNetwork(ring(values)).engine
    engine.advance(1)
    engine.edit(world.leave, 1)
    engine.edit(world.set_group, 2, 1)
    engine.edit(world.set_partner, engine.state.edge(3, 0), 3)
    engine.advance(1)
    raters, partners, _, groups = Listed.shown[-1]
    # The nodes 0, 2 and 3 are the identities 0, 1 and 2, and the Sybil of node 2 follows them.
    assert groups.tolist() == [0, 1, 0, 1]
    assert np.c_[raters, partners].tolist() == [
        [0, 1],
        [0, 2],
        [1, 0],
        [1, 2],
        [2, 1],
        [3, 0],
        [3, 2],
    ]
    (scores,) = engine.state.rankings.values()
    assert scores.tolist() == [1 / 4, 0, 2 / 4, 1]
    for node in (0, 2, 3):
        engine.edit(world.leave, node)
    engine.advance(1)
    assert not scores.any()


def test_noise_reaches_a_ranking_but_not_the_raters_own_evidence():
    choice = {"kind": "greedy", "trust": "m", "ranking": Listed(every=1, scores=[1])}
    scenario = stars(choice, [fixed(1)], copies=50).with_values({"population.0.report": "noisy"})
    engine = TrustNetwork(scenario).engine
    engine.advance(4)
    counts = Listed.shown[-1].counts
    assert counts.sum(1) == pytest.approx(3)
    assert 10 < (counts[:, 0] > 0).sum() < 40
    assert engine.trust("m") == pytest.approx(5 / 6)


def test_nobody_is_shown_a_prediction_that_is_no_distribution(ring):
    class Boastful(TrustModel):
        compiled = False

        def predict(self, row, moves, p):
            p[1] = 2

        def update(self, row, moves, outcome):
            pass

    model = TrustNetwork(ring({"trust.plain": Boastful()}))
    with pytest.raises(InputError, match=r"Boastful predicted \[0.0, 2.0\]"):
        model.principals[0].reputation("plain")


def test_a_choice_of_nan_is_no_neighbour(ring):
    class Lost(PartnerChoice):
        def choose(self, neighbours, rng):
            return np.nan

    with pytest.raises(InputError, match=r"Lost raised .*no neighbour"):
        TrustNetwork(ring({"population.switchers.partner": Lost()})).step()


class Choosy(Principal):
    def choose_partner(self, proposed):
        return proposed


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"partner": {"kind": "greedy", "trust": "plane"}}, "Did you mean 'plain'"),
        ({"partner": {"kind": "greedy", "trust": "plain"}, "trust": []}, "does not hold"),
        ({"partner": {"kind": "thompson", "trust": "oracle"}}, "needs counts"),
        ({"partner": {"kind": "thompson", "trust": "plain", "prior": [1] * 3}}, "3 entries"),
        ({"partner": {"kind": "random", "weighted": True}}, "edges have weights"),
        ({"partner": "everyone", "agent": Choosy}, "gives one partner"),
        ({"report": {"kind": "inverted", "about": ["nobody"]}}, "'nobody'"),
        ({"whitewash": {"below": 0.3}}, "both `below` and `trust`"),
    ],
)
def test_a_group_that_cannot_act_as_it_is_told_is_refused(ring, values, message):
    values = {f"population.switchers.{key}": value for key, value in values.items()}
    with pytest.raises(InputError, match=message):
        TrustNetwork(ring(values | {"trust.oracle": "hmm_filter"}))


class SecondBest(InformedChoice):
    tidy: bool = False

    def choose(self, neighbours, rng):
        best = np.argmax(neighbours.trust)
        kept, neighbours.trust[best] = neighbours.trust[best], -1.0
        second = np.argmax(neighbours.trust)
        if self.tidy:
            neighbours.trust[best] = kept
        return second


@pytest.mark.parametrize("churn", [None, {"leave": 0.001}])
def test_a_choice_that_writes_to_what_it_is_shown_changes_no_trust(churn):
    def trust(tidy, workers):
        group = {"behaviour": {"kind": "bernoulli", "success": {"uniform": [0.1, 0.9]}}}
        group |= {"partner": SecondBest(trust="m", tidy=tidy), "churn": churn}
        network = {"kind": "random_regular", "n": 2000, "d": 4}
        keys = {"network": network, "population": {"a": group}, "trust": {"m": "beta"}}
        run = TrustNetwork(Scenario(seed=1, ticks=200, **keys))
        run.advance(200, workers)
        return run.engine.trust("m")

    np.testing.assert_array_equal(trust(tidy=False, workers=2), trust(tidy=True, workers=1))
