"""What each feature of open and evolving systems adds to a closed loop, through each door.

    python benchmarks/dynamics.py [advance|step|agent|run|command] [WORD ...]

Words pick the rows whose names hold any of them. A cell gives the nanoseconds of CPU for a
principal and tick, on one thread, and then the multiple of the same run without the feature.
`agent` is `step` with a user's Mesa agent in a fifth of the places. The other doors are those of
features.py.
"""

import sys

from features import through

from trustsim.sim import Principal, Scenario

ROUNDS = 2
TURNS = {"advance": 10**6, "step": 300_000, "agent": 30_000, "run": 10**6, "command": 10**6}
"""Principals times ticks."""
LEAST_TICKS = 40
SIZES = 70, 7000
FADING = {"kind": "decayed_beta", "decay": 0.9}
METRICS = ["squared_error", "success_rate"]


class Wary(Principal):
    def choose_partner(self, proposed):
        return proposed if proposed and self.trust("model", proposed) > 0.3 else None


def for_both(key: str, value: object) -> dict:
    return {f"population.{group}.{key}": value for group in ("good", "bad")}


CHURN = for_both("churn", {"leave": 0.01})
BAN = {"ban": {"trust": "model", "below": 0.4, "after": 5, "lasts": 20}}
REWIRE = for_both("rewire", {"trust": "model", "below": 0.6, "chance": 0.05})
PUBLIC = {"trust.model.evidence": "public"}
NEIGHBOURS = {"trust.model.witnesses": {"kind": "pooling"}}
RATERS = {"trust.model.witnesses": {"kind": "pooling", "among": "raters", "sample": 3}}
LOSSY = {"trust.model.witnesses": {"kind": "travos", "loss": 0.1}, "population.bad.sybils": 2}
PAYOFF = {"payoff": {"rater": [0, 3], "partner": [1, 0.5]}}
EVOLUTION = PAYOFF | {"evolution": {"rule": "fermi", "mutation": 0.05}}
DRAWN = {"population.bad.behaviour.success": {"uniform": [0.1, 0.5]}}
PHASES = [{"kind": "bernoulli", "success": success} for success in (0.95, 0.05)]
RECIPROCAL = {"kind": "reciprocal", "trust": "model", "phases": PHASES}
ON_OFF = {"kind": "on_off", "lengths": [7, 3], "phases": PHASES}
DRAWN_ON_OFF = {
    "population.bad.behaviour": ON_OFF,
    "population.bad.behaviour.phases.1.success": {"uniform": [0, 0.3]},
}
BY_PAIR = {"clock": "interaction"}

# Each row has the keys of the run without the feature, and then the feature's own.
FEATURES = {
    "churn": ({}, CHURN),
    "churn, of drawn behaviours": (DRAWN, CHURN),
    "churn, of drawn on-off cheats": (DRAWN_ON_OFF, CHURN),
    "churn, beside witnesses": (NEIGHBOURS, CHURN),
    "churn, beside a sample of witnesses": (
        RATERS,
        for_both("churn", {"leave": 0.01, "join": 0.5}),
    ),
    "enter": ({}, {"population.bad.enter": 10}),
    "whitewash": ({}, {"population.bad.whitewash": {"every": 20, "stagger": True}}),
    "ban": ({}, BAN),
    "ban, on a public record": (PUBLIC, BAN),
    "churn and a ban": ({}, CHURN | BAN),
    "rewire": ({}, REWIRE),
    "rewire, beside witnesses": (NEIGHBOURS, REWIRE),
    "rewire, beside a sample of witnesses": (RATERS, REWIRE),
    "rewire, beside lossy witnesses and Sybils": (LOSSY, REWIRE),
    "half_life": ({}, {"trust.model": {"kind": "decayed_beta", "half_life": 50}}),
    "witnesses among raters": (NEIGHBOURS, {"trust.model.witnesses.among": "raters"}),
    "noisy opinions": (NEIGHBOURS, {"population.bad.report": "noisy"}),
    "proportional choice": ({}, for_both("partner", {"kind": "proportional", "trust": "model"})),
    "payoff": ({}, PAYOFF | {"metrics": [*METRICS, "payoff"]}),
    "evolution": ({}, EVOLUTION),
    "evolution, by birth_death": ({}, EVOLUTION | {"evolution.rule": "birth_death"}),
    "evolution, beside witnesses and Sybils": (LOSSY, EVOLUTION),
    "reciprocity": (BY_PAIR, {"population.good.behaviour": RECIPROCAL}),
    "a norm": (PUBLIC, for_both("report", {"kind": "stern_judging", "trust": "model"})),
    "share, banned and traffic": (BAN, {"metrics": [*METRICS, "share", "banned", "traffic"]}),
    "both splits": (CHURN, {"split": ["age", "trust"]}),
    "auc": ({}, {"metrics": [*METRICS, "auc"]}),
    "auc, with churn": (CHURN, {"metrics": [*METRICS, "auc"]}),
    "kl_divergence": ({}, {"metrics": [*METRICS, "kl_divergence"]}),
    "churn, a ban, rewiring and evolution": ({}, CHURN | BAN | REWIRE | EVOLUTION),
}


def market(principals: int, ticks: int) -> Scenario:
    greedy = {"partner": {"kind": "greedy", "trust": "model"}}
    moody = {"kind": "hmm", "stability": 0.98, "success": [0.95, 0.6]}
    return Scenario(
        seed=1,
        ticks=ticks,
        replicates=1,
        metrics=METRICS,
        network={"kind": "powerlaw_cluster", "n": principals, "m": 5, "p": 0.5, "seed": 1},
        population={
            "good": greedy | {"behaviour": moody},
            "bad": greedy | {"behaviour": {"kind": "bernoulli", "success": 0.3}, "share": 0.2},
        },
        trust={"model": FADING},
    )


def cell(door: str, principals: int, without: dict, feature: dict) -> str:
    ticks = max(TURNS[door] // principals, LEAST_TICKS)
    plain = market(principals, ticks).with_values(without)
    if door == "agent":
        door, plain = "step", plain.with_values({"population.bad.agent": Wary})
    both = plain, plain.with_values(feature)
    for scenario in both:
        through(door, scenario.with_values({"ticks": 10}))
    rounds = [[through(door, scenario) for scenario in both] for _ in range(ROUNDS)]
    before, after = map(min, zip(*rounds, strict=True))
    return f"{after / principals / ticks * 1e9:,.0f} ({after / before:.1f}×)"


def main(door: str = "advance", *words: str) -> None:
    print(f"| Through `{door}` |", " | ".join(f"{size:,} principals" for size in SIZES), "|")
    print("| ---", "| ---: " * len(SIZES) + "|")
    for name, keys in FEATURES.items():
        if not words or any(word in name for word in words):
            cells = (cell(door, size, *keys) for size in SIZES)
            print("|", name, "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
