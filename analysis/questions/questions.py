"""The probability that a quantity reaches, or stays within, a bound: statistical model checking."""

from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import count, islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.metrics.metric import TIE
from trustsim.agents.randomness import new_seed
from trustsim.agents.schema import Table
from trustsim.analysis.questions.betting import Means, most_draws
from trustsim.analysis.questions.exact import exact_answer
from trustsim.analysis.questions.quantities import (
    MOST_TICKS,
    Measured,
    Quantity,
    Reputation,
    readings,
)
from trustsim.analysis.studies.running.dispatch import Workers
from trustsim.analysis.studies.running.jobs import setup_of
from trustsim.analysis.studies.running.sweep import points
from trustsim.analysis.studies.running.threads import Cores, Reservation
from trustsim.analysis.studies.running.workers import check_workers, open_workers
from trustsim.analysis.theory.assumptions import NoResult
from trustsim.analysis.theory.column.falls import NEAR_THE_BOUND
from trustsim.sim import limits
from trustsim.sim.engine.evidence import rows_size
from trustsim.sim.scenario import Scenario

MOST_AHEAD = 128


class Question(Table):
    """The arguments of `ask`, checked."""

    above: float | None
    below: float | None
    stays: bool
    since: int = Field(ge=1)
    by: int | None = Field(ge=1)
    error: float = Field(ge=1e-6, lt=1)
    confidence: float = Field(gt=0, lt=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.above is None and self.below is None:
            raise InputError("give a bound: `above`, `below` or both")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise InputError(f"nothing is both above {self.above} and below {self.below}")
        if self.replicates > limits.REPLICATES:
            raise InputError(
                f"this error and confidence may need {self.replicates:,} replicates, and the limit "
                f"is {limits.REPLICATES:,}. Allow a larger error."
            )
        return self

    @property
    def replicates(self) -> int:
        """Enough for any answer. Most need fewer."""
        return most_draws(self.error, self.confidence)

    def ticks(self, scenario: Scenario) -> Array:
        """Those that count."""
        return np.arange(self.since, (self.by or scenario.ticks) + 1)

    def settled_by(self, values: Array) -> Array:
        """Whether each value reaches the bounds or, if it is to stay, breaks them.

        NaN does neither. A value that is on a bound but for rounding is not within it.
        """
        low = -np.inf if self.above is None else self.above + TIE * abs(self.above)
        high = np.inf if self.below is None else self.below - TIE * abs(self.below)
        return (
            (values <= low) | (values >= high) if self.stays else (values > low) & (values < high)
        )


class Inquiry(NamedTuple):
    """What the workers are given."""

    scenarios: list[Scenario]
    quantity: Quantity
    question: Question


def ask(
    scenario: Scenario,
    quantity: Quantity,
    *,
    above: float | None = None,
    below: float | None = None,
    stays: bool = False,
    since: int = 1,
    by: int | None = None,
    error: float = 0.05,
    confidence: float = 0.95,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """The probability that the quantity is within the bounds after some tick from `since` to `by`.

    With `stays`, it must be so after every one of them. `by` is by default the scenario's last
    tick. A quantity with a value for each of several principals stands for one picked at random.

    There is a row for each tick up to `by`, at each point of the scenario's sweep, with the columns
    ``tick, probability, ci_low, ci_high, replicates, seed``. Each row's probability is within
    `error` of the true one with at least this `confidence`: replicates are added until every
    row's interval is that narrow. `progress` is told the replicates done, and the most needed.
    `workers` and `scheduler` are as for a study.

    The further columns ``theory, theory_error`` hold the exact answer, or ``theory_gap`` says why
    there is none.
    """
    if not isinstance(scenario, Scenario) or not (
        isinstance(quantity, Measured) or callable(quantity)
    ):
        raise InputError(
            "Give a Scenario, and then a quantity: `Reputation(model, group)`, "
            "`Score(model, group, metric)` or a function of the run."
        )
    bounds = {"above": above, "below": below, "stays": stays, "since": since, "by": by}
    question = Question.parse(bounds | {"error": error, "confidence": confidence})
    check_workers(workers, scheduler)
    drawn, listed = new_seed(), points(scenario)
    scenarios = [_prepared(each.scenario, quantity, question, drawn) for each in listed]
    # A user's own Python may have side effects, so it stays on one thread.
    alone = not isinstance(quantity, Measured) or not all(each.compiled for each in scenarios)
    inquiry, most, frames = Inquiry(scenarios, quantity, question), question.replicates, []
    with closing(open_workers(inquiry, 1 if alone else workers, scheduler)) as hands:
        for index, point in enumerate(scenarios):
            ticks = question.ticks(point)
            answers = Means(len(ticks), question.error, question.confidence)
            with closing(_answers(hands, index)) as replicates:
                while not answers.accurate():
                    answers.add(next(replicates))
                    if progress:
                        progress(index * most + answers.draws, len(scenarios) * most)
            low, high = answers.intervals
            columns = {"tick": ticks, "probability": answers.means, "ci_low": low, "ci_high": high}
            runs = {"replicates": answers.draws, "seed": point.seed}
            exact = _theory(point, quantity, question, answers.draws)
            frames.append(pd.DataFrame(listed[index].values | columns | runs | exact))
    return pd.concat(frames, ignore_index=True)


def _prepared(scenario: Scenario, quantity: Quantity, question: Question, seed: int) -> Scenario:
    ticks = question.by or scenario.ticks
    limits.require("ticks in a question", ticks, MOST_TICKS)
    if question.since > ticks:
        raise InputError(f"since: {question.since} is after the last tick, {ticks}")
    for name, bound in {"above": question.above, "below": question.below}.items():
        if isinstance(quantity, Reputation) and not 0 <= (bound or 0) <= 1:
            raise InputError(f"{name}: trust runs from 0 to 1, so {bound:g} is no bound on it")
    # A scenario must last until its last group has entered.
    ticks = max(ticks, *(group.enter for group in scenario.population.values()))
    changes: dict[str, Any] = {"ticks": ticks, "burn_in": 0, "network": scenario.network.portable()}
    changes["seed"] = seed if scenario.seed is None else scenario.seed
    if isinstance(quantity, Measured):
        changes |= quantity.changes(scenario)
    return scenario.with_values(changes)


def _theory(
    scenario: Scenario, quantity: Quantity, question: Question, replicates: int
) -> dict[str, Any]:
    bounds = question.above, question.below, question.stays, question.since
    try:
        values, errors = exact_answer(scenario, quantity, replicates, *bounds)
    except NoResult as reason:
        return {"theory": np.nan, "theory_error": np.nan, "theory_gap": str(reason)}
    gaps = np.where(np.isnan(values), NEAR_THE_BOUND, "")
    return {"theory": values, "theory_error": errors, "theory_gap": gaps}


def _answers(workers: Workers, point: int) -> Generator[Array, None, None]:
    """Each replicate's answer, in order, so that the workers do not decide where the run stops."""
    jobs = (workers.submit(_answer, point, replicate) for replicate in count())
    ahead = deque(islice(jobs, min(workers.window, MOST_AHEAD)))
    try:
        while True:
            yield ahead.popleft().result()
            ahead.append(next(jobs))
    finally:
        for job in ahead:
            job.cancel()


def _answer(inquiry: Inquiry, cores: Cores, point: int, replicate: int) -> Array:
    """For each tick from `since`, the share of the quantity's values for which the claim holds."""
    scenario, (_, quantity, question) = inquiry.scenarios[point], inquiry
    settled, pending = list[Array](), None
    with Reservation(cores) as reservation:
        reservation.advance(0)
        setup = setup_of(scenario, replicate)
        reservation.claim(sum(rows_size(m, setup) for m in scenario.trust.values()), parallel=False)
        for values in readings(quantity, setup, question.since, reservation.advance):
            pending = np.ones(values.shape[1], bool) if pending is None else pending
            if not values.size or values.shape[1] != len(pending):
                raise InputError(
                    "The quantity must have as many values in every tick, and at least one. "
                    "Does the group have members, and do they have raters who hold the trust model?"
                )
            so_far = np.logical_or.accumulate(question.settled_by(values)) | ~pending
            settled.append(so_far.mean(1))
            if not (pending := ~so_far[-1]).any():
                break
    share, ticks = np.concatenate(settled), len(question.ticks(scenario))
    share = np.pad(share[:ticks], (0, max(ticks - len(share), 0)), mode="edge")
    return 1 - share if question.stays else share
