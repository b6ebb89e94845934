"""Choose the method that gives each metric's expectation, for one model and one kind of partner."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.origins import package
from trustsim.agents.compiler.records import Array
from trustsim.agents.metrics import predictions as built_in
from trustsim.agents.metrics.metric import Metric
from trustsim.agents.trust.beta import Beta
from trustsim.agents.trust.filter import HMMFilter
from trustsim.agents.trust.likelihood import ML
from trustsim.agents.trust.model import TrustModel
from trustsim.analysis.theory.assumptions import NoResult
from trustsim.analysis.theory.budget import Budget
from trustsim.analysis.theory.column import curves
from trustsim.analysis.theory.column.sharing import remembered
from trustsim.analysis.theory.column.variants import Mixture
from trustsim.analysis.theory.decay.forgetting import Forgetting
from trustsim.analysis.theory.decay.moments import QUANTITIES, moment_sums, moment_work
from trustsim.analysis.theory.meetings.bands import Bins, Meetings, Totals, empty_totals
from trustsim.analysis.theory.recursion.refining import estimated_totals, method_for
from trustsim.analysis.theory.recursion.rows import MeanScores
from trustsim.sim.layout import ALONE

MOMENTS: dict[type, str] = {
    built_in.SquaredError: "squared_error",
    built_in.Brier: "brier",
    built_in.Estimate: "estimate",
    built_in.Truth: "truth",
    built_in.SuccessRate: "truth",
}
"""Metrics that the beta models' first two moments give, and from which of `QUANTITIES`."""
POLYNOMIAL = (*MOMENTS, built_in.DecisionLoss, built_in.PredictionLoss, built_in.LogLoss)
"""Metrics whose mean for ML is a polynomial in the chance of success, between the grid's points."""
EVERY_MOVE = Meetings.on_one_edge(1)


class Expectations:
    """Results have a last axis of the weight, each metric, and then each metric's error.

    They are NaN where there is none.
    """

    def __init__(
        self, model: TrustModel, metrics: Sequence[Metric], budget: Budget, moving: Budget
    ) -> None:
        self.model, self.metrics, self.columns = model, metrics, 1 + 2 * len(metrics)
        # The recursion takes what it can get, which must not leave a closed form with nothing.
        self.budget, self.moving_budget = budget, moving
        self.gaps: list[str] = []
        """Why metrics were left empty."""

    def of_moving(self, partners: Mixture, meetings: Meetings, bins: Bins) -> Totals:
        """The sums for chains that move in every tick."""
        each = self._totals(partners, meetings, bins, self.metrics)
        return Totals(*(np.tensordot(partners.weights, part, 1) for part in each))

    def by_ratings(self, partners: Mixture, length: int) -> Floats:
        """(length, chains, columns), where only the number of earlier ratings matters."""
        model, truths = self.model, partners.chains.emission[:, 0]
        shape = length, len(truths), self.columns
        self.budget.spend(10.0 * length * shape[1] * shape[2], np.prod(shape, dtype=float) / 2)
        counted = self._counted(partners)
        if rest := [metric for metric in self.metrics if metric not in counted]:
            bins = Bins(np.array([length]), np.arange(length))
            result = self._totals(partners, EVERY_MOVE, bins, rest).by_count[:, 0].swapaxes(0, 1)
        else:
            result = np.full(shape, np.nan)
        places = self._places(counted)
        result[..., 0], result[..., places + len(self.metrics)] = 1, 0
        if counted and isinstance(model, HMMFilter):  # It knows a fixed behaviour from the start.
            result[..., places] = [
                MeanScores(counted, p[None]).of(p[None])[0, 0, 1:] for p in truths
            ]
        elif counted and isinstance(model, ML):
            self._count(
                result, counted, curves.likelihood_curves, curves.likelihood_work, model, truths
            )
        elif counted and isinstance(model, Beta):
            prior = model.pseudo_counts(truths.shape[1])
            self._count(result, counted, curves.beta_curves, curves.beta_work, prior, truths)
        return result

    def drop_rough(self, sums: Floats) -> None:
        """Empty the cells of a result whose error is above what its method allows."""
        method, (weights, values, errors) = method_for(self.model), self.parts(sums)
        rough = method.excess(weights, values, errors) > 1
        if method.relative:  # Near 0, the estimate of the error is itself no more than rounding.
            least = method.tolerance * method.unit(weights, np.zeros_like(values))
            np.maximum(errors, least, out=errors, where=errors > 0)
        values[rough] = errors[rough] = np.nan
        if metrics := [each for index, each in enumerate(self.metrics) if rough[..., index].any()]:
            self._note(
                metrics, f"some cells are not known to {method.accuracy()} within the budget"
            )

    def parts(self, sums: Floats) -> list[Floats]:
        """Views of a result's weights, values and errors."""
        return np.split(sums, [1, 1 + len(self.metrics)], axis=-1)

    def _counted(self, partners: Mixture) -> list[Metric]:
        """The metrics for which a fixed behaviour's counts are binomial, and can just be summed."""
        model, metrics = self.model, list(self.metrics)
        equal_weights = Forgetting.of(model).is_even
        if partners.chains.initial.shape[-1] > 1 or not equal_weights or _has_head_start(model):
            return []
        if isinstance(model, Beta):
            return [each for each in metrics if partners.listed and type(each) not in MOMENTS]
        return [each for each in metrics if partners.listed or type(each) in POLYNOMIAL]

    def _totals(
        self, partners: Mixture, meetings: Meetings, bins: Bins, metrics: Sequence[Metric]
    ) -> Totals:
        """Each chain's sums, stacked: by moments where those serve, and else by the recursion."""
        has_moments = isinstance(self.model, Beta) and not _has_head_start(self.model)
        closed = [metric for metric in metrics if has_moments and type(metric) in MOMENTS]
        rest = [metric for metric in metrics if metric not in closed]
        self.budget.spend(0, len(partners.weights) * len(meetings.edges) * bins.of_count[-1] * 10.0)
        shapes = (part.shape for part in empty_totals(meetings, bins, self.columns))
        result = Totals(*(np.full((len(partners.weights), *shape), np.nan) for shape in shapes))
        for some, method in (closed, self._moments), (rest, self._recursion):
            try:
                found = method(partners, meetings, bins, some) if some else None
            except NoResult as reason:
                self._note(some, str(reason))
                continue
            for own, totals, errors in zip(result, *found, strict=True) if found else ():
                own[..., [0, *self._places(some)]] = totals
                own[..., self._places(some) + len(self.metrics)] = errors[..., 1:]
        return result

    def _moments(
        self, partners: Mixture, meetings: Meetings, bins: Bins, metrics: Sequence[Metric]
    ) -> tuple[Totals, Totals]:
        assert isinstance(self.model, Beta)
        count, states, outcomes = partners.chains.emission.shape
        self.budget.spend(count * moment_work(states, outcomes, meetings, int(bins.last_ticks[-1])))
        forgetting, prior = Forgetting.of(self.model), self.model.pseudo_counts(outcomes)
        each = [
            remembered(moment_sums, chain, forgetting, prior, meetings, bins)
            for chain in partners.each()
        ]
        places = [0, *(QUANTITIES.index(MOMENTS[type(metric)]) for metric in metrics)]
        scales = [1, *(outcomes - 1 if type(m) is built_in.SuccessRate else 1 for m in metrics)]
        totals = [np.array(part)[..., places] / scales for part in zip(*each, strict=True)]
        return Totals(*totals), Totals(*map(np.zeros_like, totals))

    def _recursion(
        self, partners: Mixture, meetings: Meetings, bins: Bins, metrics: Sequence[Metric]
    ) -> tuple[Totals, Totals]:
        if not partners.listed:
            raise NoResult("there is no exact result for a uniform parameter")
        # With a rating at every move it is cheap, and shares the closed forms' budget.
        budget, share = (self.budget, 0.5) if meetings is EVERY_MOVE else (self.moving_budget, 1)
        with budget.part(share) as own:
            given = self.model, metrics, partners.chains, meetings, bins, own
            totals, errors, work = _shared(metrics, estimated_totals, *given)
            own.spent = work.sum()  # Whether or not it was remembered.
        return totals, errors

    def _count(
        self, result: Floats, metrics: list[Metric], method: Any, work: Any, *given: Any
    ) -> None:
        """Fill in metrics by a sum over counts; only the first ratings', if all cost too much."""
        window, columns = Forgetting.of(self.model).window or len(result), self._places(metrics)
        needed = min(len(result), window + 1)
        for length in needed, min(needed, ALONE + 1):
            try:
                self.budget.spend(work(*given, metrics, length))
            except NoResult as reason:
                self._note(metrics, str(reason))
                continue
            values = _shared(metrics, method, *given, metrics, length)
            result[:length, :, columns] = values
            if length == needed:
                result[length:, :, columns] = values[-1]
            return

    def _places(self, metrics: Sequence[Metric]) -> Array:
        return np.array([1 + self.metrics.index(metric) for metric in metrics], int)

    def _note(self, metrics: Sequence[Metric], reason: str) -> None:
        self.gaps.append(f"{', '.join(metric.kind for metric in metrics)}: {reason}")


def _shared(metrics: Sequence[Metric], function: Callable[..., Any], *arguments: Any) -> Any:
    """A user's metric is not remembered, since its code may change while its name does not."""
    if all(package(type(metric)) == "trustsim" for metric in metrics):
        return remembered(function, *arguments)
    return function(*arguments)


def _has_head_start(model: TrustModel) -> bool:
    return bool(np.any(getattr(model, "head_start", None)))
