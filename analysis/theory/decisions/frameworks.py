"""The observation and decision frameworks of Boreale and Celestini (2013)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from trustsim.agents import chains
from trustsim.agents.behaviours.markov import binomial
from trustsim.agents.chains import Floats
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.schema import unknown
from trustsim.agents.trust.decisions import TIE, decision_tables, prior_weights, tie_order
from trustsim.analysis.theory.decisions.counts import Rule, likelihood_rule
from trustsim.analysis.theory.markov import whole_numbers

MOST_PARAMETERS = 1000

Loss = Literal["reputation", "prediction"] | Callable[[Any, Any], float] | ArrayLike
RuleName = Literal["ml", "map", "bayes"]


@dataclass(frozen=True, eq=False)
class ObservationFramework:
    """Ratings that are independent given one of K parameters. Build it with a class method.

    A prior is a weight for each parameter. By default they are equal.
    """

    parameters: Floats
    """(K,) success probabilities, or (K, M) distributions."""
    distributions: Floats
    """(K, M): each parameter's distribution of outcomes."""
    prior: Floats

    @classmethod
    def bernoulli(cls, grid: ArrayLike, prior: ArrayLike | None = None) -> Self:
        """Failure or success, with one of the grid's probabilities."""
        return cls.binomial(grid, 1, prior)

    @classmethod
    def binomial(cls, grid: ArrayLike, trials: int, prior: ArrayLike | None = None) -> Self:
        """A rating from 0 to ``trials``: the number of successes."""
        theta = chains.probabilities(grid, "grid")
        if theta.ndim != 1 or not theta.size:
            raise InputError("grid must be a list of success probabilities.")
        table = np.transpose(binomial(int(whole_numbers(trials, "trials", 1, 1000)), theta))
        return cls(theta, table, prior_weights(prior, len(theta)))

    @classmethod
    def finite(cls, distributions: ArrayLike, prior: ArrayLike | None = None) -> Self:
        """Any family: one row of outcome probabilities for each parameter."""
        table = chains.distributions(distributions, "distributions", axes=2)
        if table.ndim != 2 or table.shape[1] < 2:
            raise InputError("distributions must be a list of rows of 2 or more probabilities.")
        return cls(table, table, prior_weights(prior, len(table)))

    def __post_init__(self) -> None:
        if len(self.parameters) > MOST_PARAMETERS:
            raise InputError(f"A grid can hold at most {MOST_PARAMETERS:,} parameters.")
        if len(np.unique(self.parameters, axis=0)) < len(self.parameters):
            raise InputError(
                "The risks assume distinct parameters, and one is listed twice. "
                "List it once, with more weight in the prior."
            )

    @property
    def draws(self) -> tuple[Floats, int]:
        """The simplest distributions that tell as much, and how many draws make one rating."""
        if self.parameters.ndim > 1:
            return self.distributions, 1
        return np.transpose(binomial(1, self.parameters)), self.distributions.shape[1] - 1


class DecisionFramework:
    """Observations, a loss, and a rule that decides from the counts of the outcomes.

    ``loss`` is one of:

    - "reputation": decide on a parameter, and lose the 1-norm between the distributions.
    - "prediction": decide on the next outcome, and lose 1 − p(outcome | θ).
    - A function of the true and the decided parameter.
    - A table with a row for each parameter and a column for each decision.

    ``rule`` is one of:

    - "ml", "map": choose a parameter as the agents do, then its best decision. Where several
      decisions are best, they share equally.
    - "bayes": the decision with the least posterior expected loss.
    - A function from the array of each outcome's count to a decision's index.
    """

    def __init__(
        self,
        observations: ObservationFramework,
        loss: Loss = "reputation",
        rule: RuleName | Callable[[Array], int] = "ml",
    ) -> None:
        self.observations, self.rule = observations, rule
        self.loss = _loss_table(observations, loss)
        """(K, decisions): L(θ, d)."""
        self.least = self.loss.min(1)
        """(K,): L(θ, d_θ), the loss of a rater who knows θ."""
        regret = self.loss - self.least[:, None]
        self.regret = np.where(regret > TIE * self.loss, regret, 0.0)
        """(K, decisions): the excess over that."""
        best = self.regret == 0
        self.confusion = self.regret @ (best / best.sum(1, keepdims=True)).T
        """(K, K): the excess from acting on the column's parameter when the row's is true."""
        self.truths, self.draws = observations.draws
        """The distributions that `counts_rule` counts, and how many draws make one rating."""
        self.excess = self.confusion if rule in ("ml", "map") else self.regret
        """(K, choices): the excess of each choice that `counts_rule` makes."""
        if callable(rule):
            self.truths, self.draws = observations.distributions, 1
            self.counts_rule = Rule(self._users_choice, self.loss.shape[1], convex=False)
        elif rule == "bayes":
            self.counts_rule = Rule(self._bayes_choice, self.loss.shape[1], convex=False)
        elif rule in ("ml", "map"):
            prior = observations.prior if rule == "map" else None
            tables = decision_tables(self.truths, prior, observations.parameters)
            self.counts_rule = likelihood_rule(tables)
        else:
            raise unknown("rule", rule, ("ml", "map", "bayes"))

    def _users_choice(self, counts: Floats) -> Array:
        assert callable(self.rule)
        chosen = np.array([self.rule(row) for row in counts.astype(np.int64)])
        return whole_numbers(chosen, "The rule's decision", 0, self.loss.shape[1] - 1)

    def _bayes_choice(self, counts: Floats) -> Array:
        prior, decisions = self.observations.prior, self.loss.shape[1]
        names_parameters = np.array_equal(self.regret == 0, np.eye(len(prior)))
        order = (
            tie_order(self.observations.parameters) if names_parameters else np.arange(decisions)
        )
        chosen = []
        for rows in np.array_split(counts, 1 + len(counts) * max(self.loss.shape) // 2**20):
            # A huge finite number stands for ln 0, so that 0 · ln 0 is 0.
            with np.errstate(divide="ignore"):
                scores = rows @ np.maximum(np.log(self.truths.T), -1e200)
                scores += np.maximum(np.log(prior), -1e200)
                scores -= scores.max(1, keepdims=True)
                expected = np.log(np.exp(scores) @ self.regret[:, order])
                # Two decisions that suit the likeliest parameter may differ by less than 10⁻³⁰⁸.
                if (unsure := (expected < -600).sum(1) > 1).any():
                    terms = (scores[unsure] + np.log(column) for column in self.regret.T[order])
                    expected[unsure] = np.transpose([np.logaddexp.reduce(t, axis=1) for t in terms])
            chosen.append((expected <= expected.min(1, keepdims=True) + 100 * TIE).argmax(1))
        return order[np.concatenate(chosen)]


def _loss_table(observations: ObservationFramework, loss: Any) -> Floats:
    table, parameters = observations.distributions, observations.parameters
    if isinstance(loss, str):
        if loss not in ("reputation", "prediction"):
            raise unknown("loss", loss, ("reputation", "prediction"))
        return (
            1 - table if loss == "prediction" else np.array([abs(table - p).sum(1) for p in table])
        )
    if callable(loss):
        loss = [[loss(true, decided) for decided in parameters] for true in parameters]
    losses = np.asarray(loss, float)
    if losses.ndim != 2 or len(losses) != len(table) or not losses.size:
        raise InputError(f"loss needs a row for each of the {len(table)} parameters.")
    if not (np.isfinite(losses) & (losses >= 0)).all():
        raise InputError("The risks assume losses that are finite and not negative.")
    return losses
