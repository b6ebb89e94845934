import itertools

import networkx as nx
import pytest

from trustsim import scenarios
from trustsim.agents.principal import Principal
from trustsim.analysis.live import picture
from trustsim.analysis.live import player as playing
from trustsim.analysis.live.player import Player
from trustsim.sim import TrustNetwork

CASES = {"sparse": {}, "dense": {"network.k": 6}, "long": {"ticks": 200}}


def finished(player):
    while player.busy:
        player.work()
    return player


def opened(**values):
    base = {"network.n": 30, "ticks": 120, "burn_in": 0, "cases": CASES}
    return finished(Player(scenarios.load("demo", base | values)))


@pytest.fixture
def in_mid_frame(monkeypatch):
    """A player that is playing, and has made 7 of a frame's 51 ticks."""
    monkeypatch.setattr(playing, "MOMENT", -1)  # So each call makes one tick.
    player = opened()
    player.ticks_a_frame, frame = 51, player.frame
    player.play()
    for _ in range(7):
        player.work()
    assert (player.watch.run.tick, player.frame) == (7, frame)
    assert player.doing == ("Running to tick 51…", pytest.approx(7 / 51))
    return player


def test_pause_stops_at_once_and_draws_that_tick(in_mid_frame):
    frame = in_mid_frame.frame
    in_mid_frame.pause()
    assert finished(in_mid_frame).watch.run.tick == 7
    assert (in_mid_frame.frame, in_mid_frame.doing) == (frame + 1, None)


@pytest.mark.parametrize("button", [Player.reset, lambda player: player.choose_case("dense")])
def test_starting_again_lands_on_tick_0_and_stops_the_old_run(in_mid_frame, button):
    old = in_mid_frame.watch
    button(in_mid_frame)
    assert (finished(in_mid_frame).watch.run.tick, old.run.tick) == (0, 7)


def test_play_ends_with_the_run(in_mid_frame):
    assert finished(in_mid_frame).watch.run.tick == 120
    assert not in_mid_frame.can_play


def test_each_press_of_step_counts_even_during_the_set_up():
    player = opened()
    player.ticks_a_frame = 5
    player.reset()
    player.step()
    player.step()
    assert finished(player).watch.run.tick == 10


def test_a_set_up_says_what_it_is_doing():
    player = Player(scenarios.load("demo", {"network.n": 30}))
    said = []
    while player.busy:
        said.append(player.doing.text.split()[0])
        player.work()
    assert said == ["Building", "Compiling"]


def test_a_case_keeps_the_users_values_except_those_that_it_sets():
    player = opened(seed=None)
    seed = player.watch.scenario.seed
    player.typed |= {"network.n": "1e2", "network.k": "8"}
    for case, k in [("long", 8), ("dense", 6)]:
        player.choose_case(case)
        scenario = finished(player).watch.scenario
        assert (scenario.seed, scenario.network.arguments) == (seed, {"n": 100, "k": k, "p": 0.1})
    assert player.settings == {"Case": "dense", "Size (network.n)": "1e2", "Seed": str(seed)}


@pytest.mark.parametrize("size", ["many", "", "2", "10.5", "-30", "1e400", "nan"])
def test_a_bad_value_is_named_and_the_last_run_stays(size):
    player = opened()
    player.step()
    watch = finished(player).watch
    player.typed["network.n"] = size
    player.reset()
    assert "network" in finished(player).error
    assert (player.watch, watch.run.tick) == (watch, 1)


def test_reset_keeps_the_chosen_pair_while_the_graph_has_it():
    player = opened()
    chosen = player.watch.pair_with(29)
    player.follow(*chosen)
    finished(player)
    for values, kept in [({"trust.fading.decay": "0.5"}, True), ({"network.n": "20"}, False)]:
        player.typed |= values
        player.reset()
        pair = finished(player).watch.pair
        assert ((pair.rater, pair.partner) == chosen) == kept


def test_any_principal_can_be_found_even_outside_the_sample():
    graph = nx.relabel_nodes(nx.path_graph(500, nx.DiGraph), "Node.{}".format)
    graph.add_node("alone")
    player = opened(network={"graph": graph}, cases={})
    watch = player.watch
    assert list(watch.matches("node.49").values())[:2] == ["Node.49", "Node.490"]
    assert not watch.matches("Node.4.")
    for name, pair in [("Node.300", (300, 301)), ("Node.499", (498, 499)), ("alone", (498, 499))]:
        (principal,) = watch.matches(name)
        assert principal not in watch.sample.principals
        player.find(principal)
        assert principal in finished(player).watch.sample.principals
        assert (watch.pair.rater, watch.pair.partner) == pair


class Unrepeatable(Principal):
    calls = itertools.count()

    def serve(self, rater, outcome):
        return int(next(self.calls) < 50)


def test_an_agent_that_serves_has_no_truth_and_a_run_that_differs_is_not_swapped_in():
    agents = {f"population.{name}.agent": Unrepeatable for name in ("switchers", "steady")}
    player = opened(metrics=["brier"], **agents)
    player.ticks_a_frame = 10
    player.step()
    run, watch = finished(player).watch.run, player.watch
    assert watch.pair.table().truth.isna().all()
    assert {dot.truth for dot in picture.dots(watch)} == {None}
    player.follow(*watch.pair_with(29))
    assert "did not repeat the run" in finished(player).error
    assert player.watch.run is run


class Failing(TrustNetwork):
    def step(self):
        raise KeyError("price")


def test_whatever_a_users_model_raises_is_shown(capsys):
    player = opened(model=Failing)
    player.play()
    assert "KeyError('price')" in finished(player).error
    assert "in step" in capsys.readouterr().err
