from functools import cache

import pytest

from trustsim import analysis
from trustsim.sim import Scenario

STABILITY, DECAY = "population.a.behaviour.stability", "trust.fading.decay"
NAMES = ["<script>x</script>", r"$\frac{a$ & 50%", "_hidden", "[a]|*b*", "../up", "=1+1"]
HMM = {"kind": "hmm", "stability": 0.95, "success": [1, 0.7, 0.3, 0]}
BASE = {
    "seed": 1,
    "ticks": 60,
    "replicates": 4,
    "metrics": ["squared_error"],
    "network": {"kind": "cycle", "n": 30},
    "population": {"a": {"behaviour": HMM}},
    "trust": {"plain": "beta", "fading": {"kind": "decayed_beta", "decay": 0.7}},
}
SURFACE = {STABILITY: [0.3, 0.45, 0.6, 0.9, 0.99], DECAY: {"from": 0.1, "to": 1.0, "steps": 10}}
CLOSE = [0.9, 0.99, 0.995, 0.999, 0.9992, 0.9994, 0.9999]
TWELVE = {
    f"decayed_beta_with_forgetting_{percent}": {"kind": "decayed_beta", "decay": percent / 100}
    for percent in range(40, 100, 5)
}
GUIDED = {
    "metrics": ["success_rate"],
    "population.a.partner": {"kind": "greedy", "trust": "fading"},
    "theory": False,
}
STUDIES = {
    "single": {},
    "numbers": {
        "theory": False,
        "cases": {
            "usual": {},
            "erratic": {STABILITY: 0.6, "ticks": 40},
            "steady": {"population.a.behaviour": HMM | {"stability": 0.8}},
            "fixed": {"population.a.behaviour": {"kind": "bernoulli", "success": 0.9}},
        },
        "sweep": {DECAY: [0.5, 0.9]},
    },
    "seeds": {"sweep": {"seed": [1, 2, 3]}, "theory": False},
    "worlds": GUIDED | {"sweep": {STABILITY: [0.5, 0.99]}},
    "world_cases": GUIDED | {"cases": {"erratic": {STABILITY: 0.5}, "quick": {DECAY: 0.2}}},
    "choice_cases": GUIDED | {"cases": {"slow": {DECAY: 1}, "quick": {DECAY: 0.2}}},
    "guides_rivals": GUIDED
    | {"population.b": {"share": 0.5, "behaviour": HMM}, "sweep": {DECAY: [0.2, 0.9]}},
    "guides_decay": GUIDED
    | {
        "metrics": ["squared_error", "payoff"],
        "payoff": {"rater": [0, 1]},
        "population.b": {"share": 0.5, "behaviour": HMM},
        "sweep": {DECAY: [0.2, 0.9]},
    },
    "twins": {"trust.twin": BASE["trust"]["fading"], "theory": False},
    "stabilities": {"sweep": {STABILITY: [0.3, 0.95, 0.99]}, "ticks": 200, "theory": False},
    "once": {"replicates": 1},
    "line": {"sweep": {DECAY: [0.9, 0.2, 0.5]}},
    "facets": {"sweep": {DECAY: [0.2, 0.5, 0.9], "clock": ["tick", "interaction"]}},
    "surface": {"sweep": SURFACE, "clock": "interaction"},
    "choosers": {
        "metrics": ["success_rate"],
        "population.b": BASE["population"]["a"] | {"share": 0.5, "trust": ["fading"]},
        "population.b.partner": {"kind": "greedy", "trust": "fading"},
    },
    "guides": {
        "metrics": ["success_rate", "squared_error"],
        "population.b": BASE["population"]["a"] | {"share": 0.5},
        "population.b.partner": {"kind": "greedy", "trust": "plain"},
        "cases": {"same": {}, "other": {"population.b.partner.trust": "fading"}},
        "sweep": {"population.a.partner": ["random", {"kind": "greedy", "trust": "fading"}]},
    },
    "trust": {
        "metrics": ["estimate", "truth"],
        "population.b": {"share": 0.5, "behaviour": {"kind": "bernoulli", "success": 0.9}},
    },
    "twelve": {
        "metrics": ["squared_error", "estimate", "truth"],
        "split": ["trust"],
        "trust": TWELVE,
        "theory": False,
    },
    "twelve_cases": {
        "trust": TWELVE,
        "theory": False,
        "cases": {f"partners_of_stability_{s}": {STABILITY: s / 100} for s in (50, 90, 99)},
    },
    "close": {"sweep": {STABILITY: CLOSE, DECAY: [0.5, 0.9, 0.99, 0.995, 0.999]}, "theory": False},
    "names": {
        "description": NAMES[0],
        "trust": {name: {"kind": "decayed_beta", "decay": i / 6} for i, name in enumerate(NAMES)},
        "cases": {name: {STABILITY: 0.5 + i / 5} for i, name in enumerate(NAMES[:3])},
    },
}


@pytest.fixture(scope="session")
def study():
    """A function that gives the results of one of a few small studies."""
    return cache(lambda name: analysis.run(Scenario.parse(BASE).with_values(STUDIES[name])))


@pytest.fixture
def names():
    """The awkward names of the models in the study "names"."""
    return NAMES


@pytest.fixture(scope="session")
def twelve():
    """Twelve trust models with long names."""
    return TWELVE
