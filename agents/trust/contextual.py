"""A trust model that learns, as it goes, what each part of a rating's context is worth."""

from typing import Any, Literal

import numpy as np

from trustsim.agents.compiler.intrinsics import add_multiple, scratch
from trustsim.agents.compiler.records import Array, Record, pack
from trustsim.agents.plugin import Setting
from trustsim.agents.trust import signals, tallies
from trustsim.agents.trust.adaptive import reweigh
from trustsim.agents.trust.context import ANYBODY, Context, ContextModel
from trustsim.agents.trust.learned import HMMLearned, predict_pooled, update_pooled
from trustsim.agents.trust.regression import learn, moments, new_regression, score, tilt

Information = Literal[
    "clock", "drift", "leniency", "pair", "other_roles", "common_partners", "columns"
]
TYPICAL_OVER = 1000
"""A typical rater has the mean signals of about so many of the latest ratings."""


class Contextual(ContextModel):
    """Corrects a pooled `hmm_learned` by who rates, how the two are related, and when.

    It mixes three predictions by how well each has done: the chain's, a regression's on the
    partner's record, and a regression's on all signals. So context that is useless costs little.
    """

    notices_ties = True
    evidence: Literal["public"] = "public"
    """All raters share what it knows."""
    without: list[Information] = []  # noqa: RUF012 (pydantic copies it)
    """The kinds of information to leave out."""

    def pools(self) -> bool:
        return True

    def constants(self, setting: Setting) -> dict[str, Any]:
        columns = len(self.columns or ())
        sizes = signals.SIZES | {"columns": 2 * columns}
        used = np.repeat([float(kind not in self.without) for kind in sizes], list(sizes.values()))
        return {
            "chain": HMMLearned(pooled=True).records(setting)[0],
            "log": pack(tallies.log_fields(columns))[0],
            "typical": np.zeros(signals.COLUMNS),
            "narrow": new_regression(sizes["record"]),
            "wide": new_regression(len(used)),
            "used": used,
            "weights": np.full(3, 1 / 3),
            "ratings": 0.0,
            "space": np.zeros(setting.outcomes),
        }

    def start(self, setting: Setting) -> dict[str, Any]:
        return HMMLearned(pooled=True).start(setting)

    def start_principal(self, setting: Setting) -> dict[str, Any]:
        return tallies.principal_fields()

    def start_notes(self, setting: Setting) -> dict[str, Any]:
        count = signals.COLUMNS + 2 * len(self.columns or ())
        return {"chain": np.zeros(setting.outcomes), "signals": np.zeros(count)}

    def predict(  # type: ignore[override]
        self: Record, row: Record, moves: int, p: Array, context: Context
    ) -> None:
        q, tilted, x = scratch(self.space), scratch(self.space), scratch(self.used)
        predict_pooled(self.chain, row, moves, q)
        signals.gather(self.log, self.typical, context, moments(q)[0], x)
        for each in range(len(x)):
            x[each] = context.notes.signals[each] = x[each] * self.used[each]
        for each in range(len(q)):
            context.notes.chain[each] = q[each]
        add_multiple(p, self.weights[0], q)
        tilt(q, score(self.narrow, x), tilted)
        add_multiple(p, self.weights[1], tilted)
        tilt(q, score(self.wide, x), tilted)
        add_multiple(p, self.weights[2], tilted)

    def fit(self: Record, row: Record, moves: int, outcome: int, context: Context) -> None:
        q, tilted, x = context.notes.chain, scratch(self.space), context.notes.signals
        chances = scratch(self.weights)
        chances[0] = q[outcome]
        chances[1] = learn(self.narrow, x, q, outcome, tilted)
        chances[2] = learn(self.wide, x, q, outcome, tilted)
        reweigh(self, chances)
        if context.rater.id != ANYBODY:
            share = 1 / min(self.ratings, TYPICAL_OVER)
            for each in range(len(self.typical)):
                self.typical[each] += share * (x[each] - self.typical[each])

    def update(  # type: ignore[override]
        self: Record, row: Record, moves: int, outcome: int, context: Context
    ) -> None:
        q = scratch(self.space)
        predict_pooled(self.chain, row, moves, q)
        tallies.remember(self.log, context, outcome / (len(q) - 1), moments(q)[0])
        update_pooled(self.chain, row, moves, outcome)

    def review(self: Record, row: Record, moves: int, outcome: int) -> None:
        HMMLearned.review(self.chain, row, moves, outcome)
