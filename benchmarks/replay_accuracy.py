"""The accuracy of the models that learn. No figure here depends on the machine's load.

    python benchmarks/replay_accuracy.py [FOLDER]

FOLDER holds the public logs that docs/learning.md lists. Without it they are left out.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from trustsim import analysis
from trustsim.agents.chains import Chain, make_chain, stability_matrix
from trustsim.agents.compiler.records import Array
from trustsim.analysis.replay import replay
from trustsim.analysis.theory import best_decay, stability_chain
from trustsim.sim import Scenario

SUCCESS = [1.0, 0.7, 0.3, 0.0]
STABILITIES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.65, 0.68, 0.7, 0.8, 0.9, 0.95, 0.99)
UPTIME = {"time": 1, "rating": 2, "good": "success"}
LOGS = {
    "soc-sign-bitcoinotc.csv": {"rater": 1, "ratee": 2, "rating": 3, "time": 4, "good_above": 0},
    "travis-jruby.csv": {"rating": "build_Failed", "good": 0, "time": "gh_build_started_at"},
    "uptime-worldclock_report.log": UPTIME,
    "uptime-devtondsn_report.log": UPTIME,
}
MODELS = ["base_rate", "beta", "decayed_beta", "adaptive_beta", "hmm_learned", "contextual"]


def four_states(stability: float) -> dict[str, float]:
    """Squared errors over observations 5,001 to 10,000 of 256 partners, with every move seen."""
    decay = float(best_decay(stability_chain(stability, SUCCESS)).decay)
    behaviour = {"kind": "hmm", "stability": stability, "success": SUCCESS}
    trust = {"best_decay": {"kind": "decayed_beta", "decay": decay}}
    scenario = Scenario.parse(
        {"seed": 1, "ticks": 10_000, "burn_in": 5_000, "theory": False}
        | {"metrics": ["squared_error"], "network": nx.cycle_graph(32, nx.DiGraph)}
        | {"population": {"everyone": {"behaviour": behaviour}}}
        | {"trust": trust | {kind: kind for kind in ("adaptive_beta", "hmm_learned", "hmm_filter")}}
    )
    summary = analysis.run(scenario).summary.query("group == rater_group == 'all'")
    return {"decay": decay} | dict(zip(summary["model"], summary["mean"], strict=True))


def synthetic_logs() -> Iterator[tuple[str, pd.DataFrame]]:
    """Logs of many shapes."""
    rng = np.random.default_rng(7)

    def hidden(chain: Chain, ratees: int, steps: int, burst: int = 1) -> pd.DataFrame:
        """In each step, one ratee's chain moves, and it gets so many ratings."""
        states = rng.choice(len(chain.initial), ratees, p=chain.initial)
        ratee, rating = rng.integers(ratees, size=steps), []
        for each in ratee:
            states[each] = rng.multinomial(1, chain.transition[states[each]]).argmax()
            rating += rng.multinomial(1, chain.emission[states[each]], burst).argmax(1).tolist()
        time = np.arange(steps).repeat(burst)
        return pd.DataFrame({"ratee": ratee[time], "time": time, "rating": rating})

    def independent(ratee: Array, success: Array) -> pd.DataFrame:
        return pd.DataFrame({"ratee": ratee, "rating": rng.binomial(1, success)})

    yield "5 ratees, 4,000 ratings each", hidden(stability_chain(0.98, [0.99, 0.8, 0.2]), 5, 20_000)
    yield "10,000 ratees, 4 each", hidden(stability_chain(0.95, [0.97, 0.3]), 10_000, 40_000)
    yield "400 rows in all", hidden(stability_chain(0.9, [0.95, 0.2]), 1, 400)
    yield "bursts of 20 at one time", hidden(stability_chain(0.9, [0.9, 0.7, 0.5]), 10, 2_000, 20)
    yield "states that alternate", hidden(stability_chain(0.15, [0.9, 0.2]), 1, 10_000)
    outages = make_chain([[0.999, 0.001], [0.2, 0.8]], [[0.002, 0.998], [0.9, 0.1]])
    yield "rare outages", hidden(outages, 20, 100_000)
    grades = make_chain(stability_matrix(0.95, 3), rng.dirichlet(np.full(5, 0.5), 3))
    yield "five grades", hidden(grades, 200, 20_000)
    ratee = rng.integers(1000, size=100_000)
    yield "1,000 ratees that never change", independent(ratee, rng.beta(4, 1, 1000)[ratee])
    drift = 1 / (1 + np.exp(-1 - rng.normal(0, 0.03, 20_000).cumsum()))
    yield "slow drift", independent(np.zeros(20_000, int), drift)
    ratee = rng.integers(30, size=90_000)
    yield "30 ratees that never change", independent(ratee, rng.beta(2, 1, 30)[ratee])
    yield "2,000 successes", independent(np.zeros(2_000, int), np.ones(2_000))


def scores(log: Path | pd.DataFrame, metric: str = "log_loss", **options: object) -> pd.Series:
    summary = replay(log, **options).summary
    return summary[summary["metric"] == metric].set_index("model")["mean"][MODELS]


def show(title: str, rows: dict[object, object], digits: int) -> None:
    table = pd.DataFrame(rows).T
    print(f"\n{title}\n{table.to_string(float_format=f'{{:.{digits}f}}'.format)}", flush=True)


def main() -> None:
    show("Squared error on four states", {each: four_states(each) for each in STABILITIES}, 6)
    halves = {
        name: scores(log, score_from=0.5, graded=log["rating"].max() > 1)
        for name, log in synthetic_logs()
    }
    show("Log loss on the second half of synthetic logs", halves, 4)
    for folder in map(Path, sys.argv[1:]):
        for metric, start in (("log_loss", 0.5), ("log_loss", 0), ("brier", 0)):
            rows = {
                name: scores(folder / name, metric, score_from=start, **options)
                for name, options in LOGS.items()
            }
            show(f"{metric}, scored from {start}", rows, 9)
        name, options = next(iter(LOGS.items()))
        print(f"\n{name}\n{replay(folder / name, 'beta', **options).design.resemblance}")


if __name__ == "__main__":
    main()
