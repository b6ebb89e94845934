"""Changes of service, fresh identities and turn metrics, where every outcome is certain."""

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from trustsim.agents import Behaviour, InputError, Setting
from trustsim.sim import Scenario, TrustNetwork

pytestmark = pytest.mark.usefixtures("uncompiled")

GOOD, BAD = ({"kind": "bernoulli", "success": success} for success in (1, 0))
TURNS = {"phases": [GOOD, BAD]}
BETRAYS = {"kind": "scheduled", "after": [3]} | TURNS


def shop(behaviour, raters=1, partner="random", **more):
    """Raters who have one neighbour, the shop."""
    table = {
        "seed": 1,
        "network": nx.DiGraph([(rater, "shop") for rater in range(raters)]),
        "population": {
            "raters": {"behaviour": GOOD, "partner": partner},
            "shop": {"nodes": ["shop"], "behaviour": behaviour},
        },
        "trust": {"m": "beta"},
        "metrics": ["success_rate", "truth", "estimate"],
    }
    return Scenario.parse(table).with_values(more)


def series(scenario, ticks):
    """Each metric's mean in each tick."""
    model = TrustNetwork(scenario)
    model.advance(ticks)
    sums = model.tallies()["m"].by_tick[:, :, :ticks].sum((0, 1))
    return (sums[:, 1:] / sums[:, :1]).T


def turns(scenario, ticks):
    """Each turn metric's amounts and weights in each tick, for the first group."""
    model = TrustNetwork(scenario)
    model.advance(ticks)
    return model.tallies()["m"].by_turn[0, :ticks].transpose(1, 2, 0)


@pytest.mark.parametrize("clock", ["tick", "interaction"])
@pytest.mark.parametrize(
    ("behaviour", "served"),
    [
        (BETRAYS, "11100000"),
        ({"kind": "scheduled", "phases": [BAD, GOOD, BAD], "after": [0, 5]}, "11111000"),
        ({"kind": "on_off", "lengths": [2, 1], "offset": 1} | TURNS, "10110110"),
        # Trust goes 1/2, 2/3, 3/4, 3/5, 3/6, 4/7, 5/8, 6/9, 7/10, 8/11.
        ({"kind": "exploit", "trust": "m", "above": 0.71, "below": 0.55} | TURNS, "1100111110"),
        ({"kind": "exploit", "trust": "m", "above": 0.71} | TURNS, "11000000"),
    ],
)
def test_outcomes_and_truth_follow_the_phases(behaviour, served, clock):
    outcomes, truths, _ = series(shop(behaviour, clock=clock), len(served))
    assert outcomes.tolist() == truths.tolist() == list(map(int, served))


@pytest.mark.parametrize(("clock", "served"), [("tick", "11000"), ("interaction", "11100")])
def test_meetings_are_counted_over_all_raters_unless_each_pair_has_its_own_chain(clock, served):
    scenario = shop(BETRAYS | {"count": "meetings"}, raters=2, clock=clock)
    assert series(scenario, 5)[0].tolist() == list(map(int, served))


def test_a_phase_starts_its_chain_afresh_each_time():
    wears = {"kind": "hmm", "transition": np.eye(4)[[1, 2, 3, 3]].tolist(), "success": [0, 1, 1, 0]}
    phases = [wears | {"initial": [1, 0, 0, 0]}, BAD]
    outcomes, truths, _ = series(shop({"kind": "on_off", "phases": phases, "lengths": [3, 1]}), 8)
    assert outcomes.tolist() == truths.tolist() == [1, 1, 0, 0] * 2


def test_phases_that_are_drawn_together_are_as_each_principals_own():
    moody = {"kind": "hmm", "stability": {"uniform": [0.5, 1]}, "success": [0.9, 0.2]}
    phases = [moody, BAD, {"kind": "bernoulli", "success": {"uniform": [0.2, 0.4]}}]
    behaviour = Behaviour.parse({"kind": "on_off", "phases": phases, "lengths": [3, 1, 2]})
    drawn = {path: draw.draw(np.array([0.1, 0.7])) for path, draw in behaviour.draws.items()}
    chains, records = behaviour.chains(drawn), behaviour.stacked_records(drawn, Setting(2))
    for index in range(2):
        own = behaviour.filled({path: values[index] for path, values in drawn.items()})
        for stacked, part in zip(chains, own.sample, strict=True):
            assert stacked[index] == pytest.approx(part[0])
        assert records[index] == own.records(Setting(2))[0]


def test_a_phases_parameters_and_timing_can_be_drawn_for_each_principal():
    phases = [GOOD, {"kind": "bernoulli", "success": {"uniform": [0.2, 0.4]}}]
    behaviour = {"kind": "scheduled", "phases": phases, "after": [{"choice": [1, 2]}]}
    scenario = shop(GOOD, network=nx.cycle_graph(60), population={"a": {"behaviour": behaviour}})
    model, truths = TrustNetwork(scenario), []
    for _ in range(3):
        model.step()
        truths.append(np.array(model.agents.get("truth")))
    assert (truths[0] == 1).all()
    assert 10 < (truths[1] == 1).sum() < 50
    assert len(set(truths[2])) == 60
    assert (abs(truths[2] - 0.3) <= 0.1).all()


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        (BETRAYS | {"after": [1, 2]}, "each phase but the first"),
        (BETRAYS | {"phases": [GOOD, BAD, GOOD], "after": [5, 2]}, "must not decrease"),
        (BETRAYS | {"phases": [GOOD, BETRAYS]}, "plain chain"),
        ({"kind": "on_off", "lengths": [1, 2, 3]} | TURNS, "one count for each phase"),
        ({"kind": "exploit", "trust": "m", "above": 0.3, "below": 0.6} | TURNS, "higher than"),
    ],
)
def test_phases_that_make_no_sense_are_refused(behaviour, message):
    with pytest.raises(InputError, match=message):
        shop(behaviour)


@pytest.mark.parametrize(
    ("sharing", "estimates"),
    [
        ({"evidence": "public"}, [1 / 2, 1 / 3, 1 / 4]),
        ({"witnesses": "pooling"}, [1 / 2, 2 / 3, 3 / 4]),
    ],
)
def test_a_model_is_scored_against_what_happened_and_not_what_was_told(sharing, estimates):
    lies = {"population.raters.report": "bad_mouthing", "trust.m": {"kind": "beta"} | sharing}
    # A bystander, who meets nobody, has the rater as a witness.
    lies["network"] = nx.DiGraph([(0, "shop"), ("idle", 0), ("idle", "shop")])
    never = {"kind": "threshold", "trust": "m", "minimum": 1}
    lies["population.idle"] = {"nodes": ["idle"], "behaviour": GOOD, "partner": never}
    outcomes, _, estimated = series(shop(GOOD, **lies), 3)
    assert outcomes.tolist() == [1, 1, 1]
    assert estimated == pytest.approx(estimates)


@pytest.mark.parametrize("evidence", ["private", "public"])
@pytest.mark.parametrize("whitewash", [{"every": 3}, {"below": 0.22, "trust": "m"}])
def test_a_fresh_identity_is_trusted_as_a_stranger(whitewash, evidence):
    scenario = shop(BAD, **{"population.shop.whitewash": whitewash, "trust.m": {"kind": "beta"}})
    estimates = series(scenario.with_values({"trust.m.evidence": evidence}), 7)[2]
    assert estimates == pytest.approx([1 / 2, 1 / 3, 1 / 4] * 2 + [1 / 2])


def test_a_whitewasher_wins_back_a_rater_who_had_stopped_coming():
    values = {
        "population.shop.whitewash": {"every": 3},
        "metrics": [
            {"kind": "utility", "payoff": [-5, 1], "decline": 0.5},
            {"kind": "regret", "decline": 0.25},
        ],
    }
    utility, regret = turns(shop(BAD, partner={"kind": "threshold", "trust": "m"}, **values), 5)
    assert utility.tolist() == [[-5, 0.5, 0.5, -5, 0.5], [1] * 5]
    assert regret.tolist() == [[0.25, 0, 0, 0.25, 0], [1] * 5]


@pytest.mark.parametrize(
    ("behaviour", "delay", "changes"),
    [
        # Trust is (3 + 1) / (3 + failures + 2), which is first below 1/2 after 4 failures.
        (BETRAYS, 4, 1),
        ({"kind": "scheduled", "phases": [GOOD, BAD, GOOD], "after": [5, 7]}, 2, 1),
        (BAD, 0, 0),
    ],
)
def test_detection_delay_counts_the_ticks_until_trust_follows_a_change(behaviour, delay, changes):
    (sums,) = turns(shop(behaviour, metrics=["detection_delay"]), 12)
    assert sums.sum(1).tolist() == [delay, changes]


@pytest.mark.parametrize("degree", [9, 300])
def test_rank_correlation_regret_and_utility_follow_from_what_the_agents_show(degree):
    behaviour = {"kind": "bernoulli", "success": {"choice": [0.1, 0.35, 0.5, 0.75, 0.9]}}
    scenario = shop(
        GOOD,
        network=nx.star_graph(degree, nx.Graph).to_directed(),
        population={
            "hub": {"nodes": [0], "behaviour": GOOD, "partner": "everyone"},
            "others": {"behaviour": behaviour},
        },
        metrics=["rank_correlation", "regret", "utility"],
    )
    model = TrustNetwork(scenario)
    hub, *others = model.principals
    model.advance(8)
    before = np.array([hub.trust("m", other) for other in others])
    model.step()
    outcomes = np.array([hub.trust("m", other) for other in others]) > before
    truth, sums = np.array([other.truth for other in others]), model.tallies()["m"].by_turn
    expected = (
        stats.spearmanr(before, truth)[0],
        truth.max() - truth.mean(),
        (2 * outcomes - 1).sum(),
    )
    assert sums[0, 8, :, 0] == pytest.approx(expected)
    assert sums[0, 0, 0].tolist() == [0, 1]  # At first it cannot tell its neighbours apart.
    assert not sums[1, :, 0].any()  # With one neighbour, there is nothing to rank.
