"""What tuning costs and how close it comes, and how often intervals cover under `until`.

Run `python benchmarks/tuning.py speed`, or `python benchmarks/tuning.py coverage [STUDIES]`.
"""

import sys
import tempfile
import time
import warnings
from typing import Any

import numpy as np

from trustsim import analysis
from trustsim.sim import Scenario
from trustsim.sim.limits import cores

STABILITY, DECAY = "population.everyone.behaviour.stability", "trust.fading.decay"


def world(principals: int, ticks: int, **more: Any) -> Scenario:
    behaviour = {"kind": "hmm", "stability": 0.9, "success": [1.0, 0.7, 0.3, 0.0]}
    return Scenario(
        seed=1,
        ticks=ticks,
        burn_in=ticks // 2,
        metrics=["squared_error"],
        network={"kind": "watts_strogatz", "n": principals, "k": 8, "p": 0.1},
        population={"everyone": {"behaviour": behaviour}},
        trust={"fading": {"kind": "decayed_beta"}},
    ).with_values(more)


def speed() -> None:
    """Three models at five stabilities. The tuned decay is held against a grid of exact errors."""
    sweep = {STABILITY: [0.5, 0.8, 0.9, 0.99, 0.999]}
    rivals = {
        "trust.recent": {"kind": "window_beta", "window": 5},
        "trust.linear": {"kind": "linear_beta", "window": 5},
    }
    windows = {f"{key}.window": {"from": 1, "to": 32, "log": True} for key in rivals}
    tune = {DECAY: {"from": 0.05, "to": 1}} | windows
    analysis.run(world(10, 10, **rivals))  # This compiles the kernels.
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        results = analysis.run(world(1000, 1000, **rivals, sweep=sweep, tune=tune), folder)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"3 models tuned at 5 stabilities, with theory and figures, on {cores()} cores")
    print(f"  {wall:.1f} s, {cpu:.1f} s of CPU")

    decays = results.tuning.query("model == 'fading'").set_index(STABILITY)["value"]
    for stability, decay in decays.items():
        tried = [decay, *np.linspace(0.05, 1, 191)]
        trust = {str(i): {"kind": "decayed_beta", "decay": each} for i, each in enumerate(tried)}
        summary = analysis.run(
            world(1000, 1000, trust=trust, replicates=1, **{STABILITY: stability})
        ).summary
        errors = summary.groupby("model")["theory"].first()
        excess = errors["0"] / errors.min() - 1
        print(f"  stability {stability:<6} decay {decay:<7} {excess:.3%} above the least error")


def coverage(studies: int) -> None:
    """On a fixed graph, the exact expectation is the truth that each study's interval must hold.

    This `until` needs a little more than the first look, which is where stopping does most harm.
    """
    scenario = world(10, 20, network={"kind": "cycle", "n": 10})
    truth = analysis.run(scenario).summary["theory"][0]
    many = {"replicates": {"until": 0.11}, "sweep": {"seed": range(studies)}, "theory": False}
    results = analysis.run(scenario.with_values(many), workers=1)
    rows = results.summary.query("rater_group == 'all' and group == 'all'")
    share = ((rows["ci_low"] <= truth) & (truth <= rows["ci_high"])).mean()
    mean = np.mean([point["replicates"] for point in results.record["points"]])
    print(
        f"{share:.1%} ± {np.sqrt(share * (1 - share) / studies):.1%} of {studies} intervals cover, "
        f"after {mean:.0f} replicates on average"
    )


if __name__ == "__main__":
    # Against erratic partners the longest window is the best, as expected.
    warnings.filterwarnings("ignore", "The best .* at the end of its range")
    if sys.argv[1:2] == ["coverage"]:
        coverage(int(sys.argv[2]) if len(sys.argv) > 2 else 300)
    else:
        speed()
