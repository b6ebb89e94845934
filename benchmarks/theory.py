"""Exact theory, each task beside a direct NumPy evaluation of the printed formula in the same run.

    python benchmarks/theory.py [GRAPH ...]

Each figure is the least time of a few rounds, after compilation. The recursions and the bans have
no peer. Give a graph's file to time the demo's theory on that graph too, taken as directed.
"""

import subprocess
import sys
import tempfile
import time
import timeit

import numpy as np
from scipy.special import gammaln, logsumexp

from trustsim import scenarios
from trustsim.analysis import theory
from trustsim.analysis.theory.column.sharing import remembered
from trustsim.analysis.theory.column.tallies import expected_tallies
from trustsim.analysis.theory.meetings.edge_counts import count_edges
from trustsim.sim import Scenario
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
    return min(timeit.repeat(task, number=1, repeat=repeat))


def demo_theory(scenario, workers, repeat=3):
    setups = (Setup(scenario, 1, replicate) for replicate in range(scenario.replicates))
    counts = [count_edges(scenario, setup) for setup in setups]

    def task():
        remembered.cache_clear()
        assert not any(e.reasons for e in expected_tallies(scenario, counts, workers).values())

    return seconds(task, repeat)


def recursions(graphs):
    demo = scenarios.load("demo")
    one, two = (demo_theory(demo, workers) for workers in (1, 2))
    print(f"the demo's theory: {one:.2f} s on one core, {two:.2f} s on two")
    for graph in graphs:
        for model in (
            {"kind": "beta"},
            {"kind": "decayed_beta", "decay": 0.7},
            {"kind": "decayed_beta"},
        ):
            values = {"network": {"file": graph, "directed": True}, "trust": {"m": model}}
            print(f"{graph}, {model}: {demo_theory(demo.with_values(values), 1, repeat=1):.1f} s")


def bans():
    good, bad = (theory.make_chain([[1]], [[lost, 1 - lost]]) for lost in (0.02, 0.04))
    storj = seconds(lambda: theory.ban_chance(good, theory.STORJ, 10_000))
    search = seconds(lambda: theory.best_ban(good, bad, 1e-4, 10_000), repeat=1)
    print(f"Storj's curve for 10,000 audits and its mean time: {storj:.2f} s")
    print(f"the search for a rule: {search:.1f} s")


def reproduce():
    code = "from trustsim.app.cli import main; raise SystemExit(main())"
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-c", code, "reproduce", "--out", folder]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


if __name__ == "__main__":
    compare("200 × 200 error surface", surface, direct_surface)
    compare("risk at n = 100,000 on 19 parameters", log_risk, direct_log_risk)
    compare("theory column, scale-free graph, 1,000 ticks", column, direct_column)
    recursions(sys.argv[1:])
    bans()
    print(f"trustsim reproduce: {reproduce():.1f} s, and again: {reproduce():.1f} s")
