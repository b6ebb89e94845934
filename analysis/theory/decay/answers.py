"""What `trustsim decay` prints, as a table."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from trustsim.agents.chains import Floats
from trustsim.agents.errors import InputError
from trustsim.agents.metrics.metric import Metric
from trustsim.agents.metrics.predictions import SquaredError
from trustsim.analysis.theory.decay.best import Partners, least_error
from trustsim.analysis.theory.decay.errors import Steady, exponential_error, pseudo_counts
from trustsim.analysis.theory.decay.floor import filter_floor
from trustsim.analysis.theory.decay.long_run import best_score

if TYPE_CHECKING:
    import pandas as pd

MOST_FLOORS = 1000
MOST_ENTRIES = 400_000


def population_error(
    population: Sequence[Partners], prior: ArrayLike = 1.0
) -> Callable[[Floats], Floats]:
    """The long-run error over all interactions, as a function of the decay factor."""
    if sum(each.chances.size * each.chain.transition.size for each in population) > MOST_ENTRIES:
        raise InputError("There are too many distinct behaviours and degrees. Give one degree.")
    counts = pseudo_counts(prior, population[0].chain)
    steady = [Steady.of(each.chain) for each in population]

    def error_of(decay: Floats) -> Floats:
        parts = [
            exponential_error(chain.transition, own, decay[..., None], counts, chances) @ shares
            for (chain, chances, shares), own in zip(population, steady, strict=True)
        ]
        return np.sum(parts, axis=0)

    return error_of


def decay_table(
    population: Sequence[Partners], prior: ArrayLike = 1.0, metric: Metric | str = "squared_error"
) -> "pd.DataFrame":
    """One row: the best decay, its long-run error, plain beta's, and the exact filter's floor.

    For another metric, the errors are its means, and their `accuracy` replaces the floor.
    """
    import pandas as pd

    if type(chosen := Metric.parse(metric)) is not SquaredError:
        columns = ["best_decay", "error", "plain_error", "accuracy"]
        return pd.DataFrame([best_score(population, chosen, prior)], columns=columns)
    best, floor = least_error(population_error(population, prior)), np.full(2, np.nan)
    cases = [
        (chain, chance, share)
        for chain, chances, shares in population
        for chance, share in zip(chances, shares, strict=True)
    ]
    if len(cases) <= MOST_FLOORS:
        floors = [
            filter_floor(chain, meet=meet, effort=max(share, 0.01)) for chain, meet, share in cases
        ]
        floor = np.array([share for *_, share in cases]) @ np.array(floors)
    columns = ["best_decay", "error", "plain_error", "floor", "floor_accuracy"]
    return pd.DataFrame([[*best, *floor]], columns=columns)
