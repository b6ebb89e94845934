"""Every plug-in on five kinds of input, through one of the doors that users call.

    python benchmarks/features.py [advance|step|run|command] [WORD ...]

Words pick the rows whose names hold any of them. Each cell gives the nanoseconds of CPU for one
meeting, and how many times as fast that is as the plain Mesa baseline. `advance` and `step` leave
out the set-up. `run` adds that, theory and tables, and `command` adds files and figures too.
"""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from reference import baseline

from trustsim import analysis
from trustsim.agents import InputError, TrustModel
from trustsim.app import cli
from trustsim.sim import Scenario, TrustNetwork
from trustsim.sim.scenario.scenario_text import write_table

SECONDS = {"advance": 0.2, "step": 0.2, "run": 0.5, "command": 0.5}
"""How long the simulation of each cell should take."""
FOUR = {"kind": "hmm", "stability": 0.9, "success": [1.0, 0.7, 0.3, 0.0]}
EMISSION = np.random.default_rng(1).dirichlet(np.ones(10), 16).tolist()
SIXTEEN = {"kind": "hmm", "stability": 0.9, "emission": EMISSION}
INPUTS = {
    "100 principals": ({"kind": "watts_strogatz", "n": 100, "k": 8, "p": 0.1}, FOUR),
    "20,000, hubs": ({"kind": "barabasi_albert", "n": 20_000, "m": 4, "seed": 1}, FOUR),
    "150, complete": ({"kind": "complete", "n": 150}, FOUR),
    "16 states, 10 outcomes": ({"kind": "watts_strogatz", "n": 1000, "k": 8, "p": 0.1}, SIXTEEN),
    "3, up to a million ticks": ({"kind": "cycle", "n": 3}, FOUR),
}


class Own(TrustModel):
    """Decayed beta, as a user would write it."""

    decay: float = 0.9

    def start(self, setting):
        return {"counts": [0] * setting.outcomes, "total": 0}

    def predict(self, row, moves, p):
        for each in range(len(p)):
            p[each] = (row.counts[each] + 1) / (row.total + len(p))

    def update(self, row, moves, outcome):
        for each in range(len(row.counts)):
            row.counts[each] = self.decay * row.counts[each] + (each == outcome)
        row.total = self.decay * row.total + 1


class Uncompiled(Own):
    compiled = False


def features(chain: dict) -> dict[str, dict]:
    """The keys that each feature changes, in a scenario of decayed beta and random choice."""
    trials = 9 if chain is SIXTEEN else 1
    fixed = {"kind": "binomial", "trials": trials, "success": 0.7}
    phases = {"phases": [chain, fixed]}
    grid = {"grid": [0.1, 0.3, 0.5, 0.7, 0.9]}
    informed = {"trust": "model"}
    families = {
        "population.all_of_them.behaviour": {
            "hmm": chain,
            "binomial": fixed,
            "drawn per principal": chain | {"stability": {"uniform": [0.5, 1]}},
            "scheduled": {"kind": "scheduled", "after": [20]} | phases,
            "on_off": {"kind": "on_off", "lengths": [7, 3]} | phases,
            "exploit": {"kind": "exploit", "above": 0.5, "below": 0.4} | phases | informed,
        },
        "clock": {"interaction clock": "interaction"},
        "trust.model": {
            "beta": "beta",
            "window_beta": {"kind": "window_beta", "window": 25},
            "linear_beta": {"kind": "linear_beta", "window": 25},
            "ml": {"kind": "ml"} | grid,
            "map": {"kind": "map", "window": 25} | grid,
            **{kind: kind for kind in ("hmm_filter", "adaptive_beta", "hmm_learned")},
            "a user's decayed beta": "own",
            "the same, uncompiled": "uncompiled",
            "public evidence": {"kind": "decayed_beta", "evidence": "public"},
        },
        "population.all_of_them.partner": {
            "everyone": "everyone",
            **{k: {"kind": k} | informed for k in ("greedy", "softmax", "thompson", "threshold")},
            "eigentrust": {"kind": "greedy", "ranking": "eigentrust"} | informed,
        },
        "trust.model.witnesses": {
            kind: kind
            for kind in ("pooling", "discounting", "whitby", "travos", "buchegger", "peertrust")
        },
        "metrics": {
            kind: [kind]
            for kind in (
                *("decision_loss", "prediction_loss", "log_loss", "brier", "success_rate"),
                *("utility", "regret", "rank_correlation", "detection_delay"),
            )
        },
    }
    return {name: {key: value} for key, each in families.items() for name, value in each.items()}


def through(door: str, scenario: Scenario) -> float:
    """The seconds of CPU that a run takes."""
    model = TrustNetwork(scenario)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        file = Path(folder, "scenario.toml")
        file.write_text(write_table(scenario.table()))
        start = time.process_time()
        if door == "advance":
            model.advance(scenario.ticks, workers=1)
        elif door == "step":
            model.run_model()
        elif door == "run":
            analysis.run(scenario, workers=1)
        else:
            cli.main(["run", str(file), "--out", f"{folder}/out", "--workers", "1"])
        return time.process_time() - start


def meetings(scenario: Scenario) -> int:
    """Those of a whole run. Declining counts as one."""
    model = TrustNetwork(scenario)
    model.advance(scenario.ticks, workers=1)
    return max(model.engine.interactions, model.engine.setup.network.principals * scenario.ticks)


def nanoseconds(door: str, scenario: Scenario) -> float:
    pilot = "step" if door == "step" else "advance"
    through(door, scenario)
    while (seconds := through(pilot, scenario)) < SECONDS[door] / 2 and scenario.ticks < 10**6:
        ticks = int(scenario.ticks * min(SECONDS[door] / seconds, 100))
        scenario = scenario.with_values({"ticks": min(ticks, 10**6)})
    return through(door, scenario) / meetings(scenario) * 1e9


def main(door: str = "advance", *words: str) -> None:
    mesa = 1e9 / baseline("plain_mesa", 1000, 200)["interactions_per_s"]
    print(f"Through `{door}`. Plain Mesa takes {mesa:,.0f} ns.\n")
    print("| |", " | ".join(INPUTS), "|\n| ---", "| ---: " * len(INPUTS) + "|")
    for name in features(FOUR):
        if words and not any(word in name for word in words):
            continue
        cells = []
        for network, chain in INPUTS.values():
            scenario = Scenario(
                seed=1,
                ticks=4,
                replicates=1,
                metrics=["squared_error"],
                network=network,
                population={"all_of_them": {"behaviour": chain}},
                trust={"model": "decayed_beta"},
            )
            try:
                scenario = scenario.with_values(features(chain)[name])
            except InputError:  # The feature is for two outcomes only.
                cells.append("")
                continue
            cost = nanoseconds(door, scenario)
            cells.append(f"{cost:,.0f} ({mesa / cost:,.{int(cost > mesa / 10)}f}×)")
        print("|", name, "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
