"""Exact theory beside direct NumPy evaluations of the formulas, and beside the simulation.

    python benchmarks/theory.py [formulas | column | sweep | answers | GRAPH] ...

Each part takes under a minute, and by default it does all four. Give a graph's file to time the
column on that graph, taken as directed. Each figure is CPU time on one core, after compilation.
"""

import io
import sys
import tempfile
import time
import timeit
from contextlib import redirect_stdout
from functools import partial

import numpy as np
from scipy.special import gammaln, logsumexp

from trustsim import analysis, scenarios
from trustsim.analysis import theory
from trustsim.analysis.theory.column.sharing import remembered
from trustsim.analysis.theory.column.tallies import expected_tallies
from trustsim.analysis.theory.meetings.edge_counts import count_edges
from trustsim.app.cli import main
from trustsim.sim import Scenario
from trustsim.sim.engine.engine import Engine
from trustsim.sim.setup import Setup

THETA = np.array([1.0, 0.7, 0.3, 0.0])
AXIS = (np.arange(200) + 0.5) / 200
GRID, RATINGS = np.arange(1, 20) / 20, 100_000
TICKS, DECAY = 1000, 0.7
SCENARIO = Scenario.parse(
    {
        "ticks": TICKS,
        "metrics": ["squared_error"],
        "network": {"kind": "barabasi_albert", "n": 1000, "m": 4},
        "population": {
            "any": {"behaviour": {"kind": "hmm", "stability": 0.9, "success": THETA.tolist()}}
        },
        "trust": {"fading": {"kind": "decayed_beta", "decay": DECAY}},
    }
)
CAST = Setup(SCENARIO, 1, 0)

MODELS = {
    "beta": "beta",
    "decay 0.7": {"kind": "decayed_beta", "decay": 0.7},
    "decay 0.9": {"kind": "decayed_beta", "decay": 0.9},
    "ML of 10": {"kind": "ml", "grid": [0.2, 0.4, 0.6, 0.8], "window": 10},
    "filter": "hmm_filter",
}
SHAPES = {
    "the demo": {},
    "scale-free": {"network": {"kind": "barabasi_albert", "n": 2000, "m": 3}},
    "5,000 ticks": {"ticks": 5000, "network.n": 400},
    "16 states": {"population.switchers.behaviour.success": np.linspace(0.95, 0.05, 16).tolist()},
}
"""Changes to the demo."""
ANSWERS = [
    "decay demo",
    "decay demo --metric decision_loss",
    "risk --grid 0.2,0.4,0.6,0.8 --target 1e-30",
    "ban --decay 0.999 --below 0.96 --prior 0 --head-start 0,1000 --success 0.98 --ratings 10000",
    "ban --decay 0.9997 --below 0.95 --head-start 0,1000 --success 0.97 --ratings 30000",
    "ban --good 0.98 --bad 0.96 --false-ban 1e-4 --ratings 10000",
    "ask storage --set ban= --set metrics= --model audit --below 0.96 --by 3000 --error 0.2",
]


def surface():
    return theory.asymptotic_error(theory.stability_chain(AXIS[:, None], THETA), AXIS)


def direct_surface():
    """Equation 53. The matrix is symmetric, so it is its own reversal."""
    a, r = theory.stability_matrix(AXIS[:, None], 4), AXIS
    solved = np.linalg.solve(np.eye(4) - r[:, None, None] * a, THETA[:, None])[..., 0]
    phi = a @ THETA
    return (
        (1 - r) * (4 * r**2 - 3) / ((1 + r) * (3 - 2 * r) ** 2) * THETA.mean()
        + ((1 - r) / (3 - 2 * r)) ** 2
        + 2 * (1 - r) * r / ((3 - 2 * r) ** 2 * (1 + r)) * (phi * solved).mean(-1)
        - 2 * (1 - r) / (3 - 2 * r) * (phi * solved).mean(-1)
        + (phi**2).mean(-1)
    )


def log_risk():
    framework = theory.DecisionFramework(theory.ObservationFramework.bernoulli(GRID))
    return theory.risk(framework, RATINGS).log2_excess.bayes


def direct_log_risk():
    k, theta = np.arange(RATINGS + 1), GRID[:, None]
    logs = k * np.log(theta) + (RATINGS - k) * np.log1p(-theta)
    ways = gammaln(RATINGS + 1) - gammaln(k + 1) - gammaln(RATINGS - k + 1)
    losses = 2 * abs(theta - GRID[logs.argmax(0)])
    return logsumexp(logs + ways, b=losses / len(GRID)) / np.log(2)


def column():
    remembered.cache_clear()
    tally = expected_tallies(SCENARIO, [count_edges(SCENARIO, CAST)])["fading"].tally
    return tally.by_tick[..., 1].sum()


def direct_column():
    """The forward recursion over ticks and counts, once for each degree."""
    moves, total = theory.stability_matrix(0.9, 4), 0.0
    phi, scale = moves @ THETA, 2 + (1 - DECAY ** np.arange(TICKS + 1)[:, None]) / (1 - DECAY)
    for degree, raters in zip(
        *np.unique(np.diff(CAST.network.offsets), return_counts=True), strict=True
    ):
        moments = np.zeros((3, TICKS + 1, 4))
        moments[0, 0] = 0.25
        for tick in range(1, TICKS + 1):
            (a, b, c), d = moments[:, :tick], scale[:tick]
            total += raters * ((c + 2 * b + a) / d**2 - 2 * phi * (b + a) / d + phi**2 * a).sum()
            a, b, c = moved = moments[:, :tick] @ moves
            met = np.array([a, DECAY * b + THETA * a, DECAY**2 * c + THETA * (2 * DECAY * b + a)])
            moments[:, :tick] = moved * (1 - 1 / degree)
            moments[:, 1 : tick + 1] += met / degree
    return total


def compare(task, ours, direct):
    np.testing.assert_allclose(ours(), direct(), rtol=1e-7, atol=1e-12)
    own, theirs = seconds(ours), seconds(direct)
    print(f"{task:<52}{own * 1e3:9.1f} ms   NumPy {theirs * 1e3:8.1f} ms   {theirs / own:6.1f} ×")


def seconds(task, repeat=3):
    return min(timeit.repeat(task, timer=time.process_time, number=1, repeat=repeat))


def formulas():
    compare("200 × 200 error surface", surface, direct_surface)
    compare("risk at n = 100,000 on 19 parameters", log_risk, direct_log_risk)
    compare("theory column, scale-free graph, 1,000 ticks", column, direct_column)


def beside_simulation(scenario):
    """The seconds that theory takes and that all replicates do, and the share of cells filled."""
    setups = [Setup(scenario, 1, replicate) for replicate in range(scenario.replicates)]
    counts, found = [count_edges(scenario, setup) for setup in setups], {}
    remembered.cache_clear()
    exact = seconds(lambda: found.update(expected_tallies(scenario, counts)), repeat=1)
    simulation = seconds(lambda: Engine(setups[0]).advance(scenario.ticks, 1), repeat=2)
    cells = [np.isfinite(e.tally.by_tick[..., 1:]).mean() if e.tally else 0 for e in found.values()]
    return f"{exact:5.2f} s against {simulation * len(setups):4.2f}, {np.mean(cells):4.0%} of cells"


def columns(shapes):
    print("The theory column against the simulation")
    for shape, values in shapes.items():
        for name, model in MODELS.items():
            scenario = scenarios.load("demo", values | {"trust": {"m": model}})
            beside_simulation(scenario.with_values({"ticks": 2, "burn_in": 0, "replicates": 1}))
            print(f"  {shape:14}{name:12}{beside_simulation(scenario)}")


def column_of_the_demo():
    columns(SHAPES)
    print(f"  {'the demo, all four models':26}{beside_simulation(scenarios.load('demo'))}")


def sweep():
    stabilities = {"from": 0.5, "to": 0.99, "steps": 70}
    values = {"sweep": {"population.switchers.behaviour.stability": stabilities}, "replicates": 2}
    study = scenarios.load("demo", values | {"trust": {"m": MODELS["decay 0.7"]}})
    analysis.run(study.with_values({"sweep": {}}))
    for wanted in False, True:
        start = time.process_time()
        summary = analysis.run(study.with_values({"theory": wanted}), workers=1).summary
        spent, filled = time.process_time() - start, summary["theory"].notna().mean()
        print(f"70 points with theory = {wanted!s:6}{spent:5.1f} s, {filled:.0%} of cells")


def answers():
    def task(command):
        with redirect_stdout(io.StringIO()):
            assert main(command.split()) == 0

    with tempfile.TemporaryDirectory() as folder:
        for command in *ANSWERS, f"reproduce --overwrite --out {folder}":
            spent = seconds(partial(task, command), repeat=2)
            print(f"{spent:5.2f} s  trustsim {command.removesuffix(folder)}")


if __name__ == "__main__":
    parts = {"formulas": formulas, "column": column_of_the_demo, "sweep": sweep, "answers": answers}
    for word in sys.argv[1:] or parts:
        if word in parts:
            parts[word]()
        else:
            columns({"the graph": {"network": {"file": word, "directed": True}}})
