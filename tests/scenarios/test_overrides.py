import pytest

from trustsim import scenarios
from trustsim.agents.errors import InputError
from trustsim.analysis.studies.running.sweep import points
from trustsim.scenarios.overrides import override

DECAY = "trust.fading.decay"


def test_values_are_toml_or_plain_text_and_nothing_removes_a_key():
    settings = [f"{DECAY}=.5", "clock=interaction", "theory=False", "trust.plain.prior=[1, 2]"]
    scenario = override(scenarios.load("demo"), [*settings, "trust.oracle="])
    assert (scenario.clock, scenario.theory) == ("interaction", False)
    assert list(scenario.trust) == ["plain", "fading", "likeliest"]
    assert (scenario.trust["fading"].decay, scenario.trust["plain"].prior) == (0.5, [1, 2])


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        (f"{DECAY}=0.5,0.9", [0.5, 0.9]),
        (f"{DECAY}=[0.5, 0.9]", [0.5, 0.9]),
        (f"{DECAY}=0.5", [0.5]),
        (f"{DECAY}=0.1:0.5:3", [0.1, 0.3, 0.5]),
        ("network.n=10:1000:3:log", [10, 100, 1000]),
        ("clock=tick,interaction", ["tick", "interaction"]),
    ],
)
def test_a_sweep_is_a_list_or_a_range(typed, values):
    scenario = override(scenarios.load("demo"), sweeps=[typed])
    assert [point.values[typed.partition("=")[0]] for point in points(scenario)] == values


def test_a_new_model_can_be_set_key_by_key():
    scenario = override(
        scenarios.load("demo"), ["trust.new.window=5", "trust.new.kind=window_beta"]
    )
    assert scenario.trust["new"].window == 5


def test_a_list_needs_no_brackets():
    typed = ["metrics=brier", "population.switchers.behaviour.success=0.9,.1"]
    scenario = override(scenarios.load("demo"), typed)
    assert [metric.kind for metric in scenario.metrics] == ["brier"]
    assert scenario.population["switchers"].behaviour.success == [0.9, 0.1]


def test_a_graph_file_takes_the_place_of_a_generator(tmp_path):
    (file := tmp_path / "edges.txt").write_text("1 2\n2 3\n")
    scenario = override(scenarios.load("demo"), ["network.directed=true", f"network.file={file}"])
    assert scenario.network.table() == {"file": str(file), "directed": True}


def test_a_key_that_is_set_is_no_longer_swept():
    found = points(override(scenarios.load("topology"), [f"{DECAY}=0.42"]))
    assert [list(point.values) for point in found] == [["network.d"]] * 6
    assert {point.scenario.trust["fading"].decay for point in found} == {0.42}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"settings": ["ticks"]}, "KEY=VALUE"),
        ({"settings": ["trust.plain.prior=[1,"]}, "not a TOML list"),
        (
            {"settings": ["network.n=9"], "cases": ["a:network.n=8"]},
            "network.n: every case would undo",
        ),
        ({"settings": [f"{DECAY}=0.5"], "sweeps": [f"{DECAY}=0.1,0.2"]}, "one of the two"),
        ({"sweeps": [f"{DECAY}=0.1:0.9"]}, "FROM:TO:STEPS"),
        ({"sweeps": [f"{DECAY}=0.1:0.9:0.1"]}, "not the gap"),
        ({"settings": [f"{DECAY}=0,5"]}, "valid number"),
        ({"settings": ["trust.fadng.decay=0.5"]}, "Did you mean 'fading'"),
        ({"settings": ["population.switcher.share=0.5"]}, "Did you mean 'switchers'"),
        ({"cases": ["network.n=8"]}, "start with its name"),
    ],
)
def test_a_slip_gets_the_fix(options, cause):
    with pytest.raises(InputError, match=cause):
        override(scenarios.load("demo"), **options)


def test_a_table_that_is_set_can_be_varied_in_the_same_command():
    ban = 'ban={trust="record",below=0.5,after=5}'
    swept = override(scenarios.load("market"), [ban], ["ban.below=0,0.5"])
    bans = [(point.scenario.ban.below, point.scenario.ban.after) for point in points(swept)]
    assert bans == [(0, 5), (0.5, 5)] * 3
    cases = override(scenarios.load("demo"), ["network.n=50"], [], ["big:network.n=500", "small"])
    assert [point.scenario.network.arguments["n"] for point in points(cases)] == [500, 50]


def test_clearing_the_sweep_or_the_tuning_leaves_a_sweep_that_is_given_with_it():
    tuned = scenarios.load("strategies", {"tune": {"trust.fading.decay": {"from": 0, "to": 1}}})
    swept = override(tuned, ["tune={}", "sweep={}"], ["trust.fading.decay=0.1,0.2"])
    assert (swept.tune, swept.sweep) == ({}, {"trust.fading.decay": [0.1, 0.2]})


@pytest.mark.parametrize(
    ("sweeps", "cases"),
    [(['network=[{kind="cycle",n=5}]'], []), ([], ["a:network.n=5", "b:network.n=6"])],
)
def test_a_setting_that_no_point_would_keep_is_refused(sweeps, cases):
    with pytest.raises(InputError, match="would undo this"):
        override(scenarios.load("demo"), ["network.n=50"], sweeps, cases)
