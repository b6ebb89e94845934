"""EigenTrust: a global ranking, from the stationary flow of local trust."""

from typing import Any

import numpy as np
from pydantic import Field

from trustsim.agents.choices.choice import Opinions, Ranking
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.plugin import Setting
from trustsim.agents.schema import Weight

ACCURACY = 1e-10


class EigenTrust(Ranking):
    """The fixed point of t ← (1 − a)·Cᵀt + a·p (Kamvar, Schlosser and Garcia-Molina, 2003).

    This is their basic algorithm with pre-trusted peers. Local trust is successes less failures,
    or 0 if that is negative; graded outcomes count evenly from −1 to 1. C is local trust with its
    rows normalised, and an empty row is replaced by p.
    """

    kind = "eigentrust"
    restart: float = Field(0.15, ge=0.001, le=1)
    """The weight a of pre-trust."""
    pretrust: dict[str, Weight] | None = None
    """The weight in p of each identity in these groups. By default all have the same."""

    def constants(self, setting: Setting) -> dict[str, Any]:
        setting.among(self.pretrust or ())
        return {}

    def rank(self, opinions: Opinions, setting: Setting) -> Array:
        weights = dict.fromkeys(setting.groups, 1.0) if self.pretrust is None else self.pretrust
        p = np.array([weights.get(name, 0.0) for name in setting.groups]).take(opinions.groups)
        if not (weight := p.sum()):
            raise InputError(
                "EigenTrust's `pretrust` must give weight to a group that has members present."
            )
        return _global_trust(*opinions[:3], p / weight, self.restart)


@kernel
def _global_trust(raters: Array, partners: Array, counts: Array, p: Array, a: float) -> Array:
    kept, shares = _local_trust(raters, counts, len(p))
    return _fixed_point(raters[kept], partners[kept], shares, p, a)


def _local_trust(raters: Array, counts: Array, identities: int) -> tuple[Array, Array]:
    """The opinions that are positive, and each one's share of all that its rater gives."""
    kept, shares = np.zeros(len(counts), np.uint32), np.zeros(len(counts))
    given, found, best = np.zeros(identities), 0, counts.shape[1] - 1
    for index in range(len(counts)):
        local = weight = 0.0
        for outcome in range(best + 1):
            local += counts[index, outcome] * (2 * outcome - best)
            weight += counts[index, outcome]
        # Normalising would blow up what rounding leaves of a balanced record.
        if local > 1e-12 * best * weight:
            kept[found], shares[found] = index, local
            given[raters[index]] += local
            found += 1
    for index in range(found):
        shares[index] /= given[raters[kept[index]]]
    return kept[:found], shares[:found]


def _fixed_point(raters: Array, partners: Array, shares: Array, p: Array, a: float) -> Array:
    """Each round shrinks the error by 1 − a, so what remains is at most the last change over a."""
    scores, passed, error = p.copy(), np.zeros(len(p)), 2.0
    while error > ACCURACY:
        rest, change = 1.0, 0.0
        for index in range(len(shares)):
            flow = (1 - a) * shares[index] * scores[np.uint32(raters[index])]
            passed[np.uint32(partners[index])] += flow
            rest -= flow
        for index in range(len(p)):
            score = passed[index] + max(rest, 0.0) * p[index]
            change += abs(score - scores[index])
            scores[index], passed[index] = score, 0.0
        error = min(change / a, error * (1 - a))  # Rounding could keep the change from vanishing.
    return scores
