"""Expected scores after each number of ratings of a partner whose behaviour is fixed.

Each function returns an array of (numbers of ratings, true distributions, metrics).
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from trustsim.agents.behaviours.markov import binomial
from trustsim.agents.chains import Floats
from trustsim.agents.compiler.intrinsics import scratch
from trustsim.agents.compiler.kernels import Function
from trustsim.agents.compiler.records import Array
from trustsim.agents.metrics.metric import Metric
from trustsim.agents.metrics.scoring import Scorer
from trustsim.agents.plugin import Setting
from trustsim.agents.trust.decisions import decision_tables
from trustsim.agents.trust.likelihood import ML
from trustsim.analysis.theory.decisions import counts
from trustsim.analysis.theory.decisions.counts import Rule, Splits, log_powers, log_ways
from trustsim.analysis.theory.meetings.bands import TAIL, band_width, binomial_band
from trustsim.analysis.theory.recursion.rows import MeanScores, scoring_work


def likelihood_curves(model: ML, truths: Floats, metrics: Sequence[Metric], length: int) -> Floats:
    """ML or MAP: the score of each parameter, weighted by the chance of deciding on it."""
    rule, drawn, draws = _simplest(model, truths)
    grid = model.distributions(truths.shape[1])
    scores = MeanScores(metrics, truths).of(grid)[..., 1:]
    curves = np.empty((length, len(truths), len(metrics)))
    for block in counts.blocks(np.full(length, len(truths) * len(grid) / 10)):
        logs = counts.log_choice_chances(rule, drawn, np.arange(length)[block] * draws, -750.0)
        curves[block] = np.einsum("ntk,ktm->ntm", np.exp(logs), scores)
    return curves


def likelihood_work(model: ML, truths: Floats, metrics: Sequence[Metric], length: int) -> float:
    rule, drawn, draws = _simplest(model, truths)
    scoring = MeanScores(metrics, truths).work(rule.choices)
    sample = _sample(length)
    return scoring + counts.choice_work(rule, drawn, sample * draws) * length / len(sample)


def _simplest(model: ML, truths: Floats) -> tuple[Rule, Floats, int]:
    """The rule, the truths and the draws in a rating. Binomial ratings come down to their total."""
    trials, grid = truths.shape[1] - 1, model.distributions(truths.shape[1])
    if trials > 1 and not isinstance(model.grid[0], list):
        success = np.minimum(truths @ np.linspace(0, 1, trials + 1), 1)
        if np.allclose(truths, np.transpose(binomial(trials, success)), rtol=1e-9, atol=0):
            grid, truths = model.distributions(2), np.transpose(binomial(1, success))
    tables = decision_tables(grid, getattr(model, "prior", None), model.grid)
    return counts.likelihood_rule(tables), truths, trials // (truths.shape[1] - 1)


def beta_curves(prior: Floats, truths: Floats, metrics: Sequence[Metric], length: int) -> Floats:
    """Plain beta: any metric, summed over the counts that carry mass."""
    outcomes = truths.shape[1]
    scorer = Scorer(metrics, Setting(outcomes))
    score_lines = scorer.bind(_score_lines)
    curves, splits = np.zeros((length, len(truths), 1 + len(metrics))), Splits.of(truths)
    model = np.array([(prior,)], [("prior", float, (outcomes,))])
    for block in counts.blocks(counts.count_vectors(np.arange(length), outcomes - 1)):
        lines, owner = counts.lines_of(np.arange(length)[block], outcomes)
        given = scorer.panel, model, truths.copy(), splits, lines, owner
        score_lines(*given, np.zeros(length), curves[block])
    return curves[..., 1:] / curves[..., :1]


def beta_work(prior: Floats, truths: Floats, metrics: Sequence[Metric], length: int) -> float:
    sample, outcomes = _sample(length), truths.shape[1]
    per_line = 400 + band_width(sample, np.array(0.5)) * outcomes * scoring_work(metrics, outcomes)
    total = counts.count_vectors(sample, outcomes - 1) @ per_line
    return float(total) * len(truths) * length / len(sample)


def _sample(length: int) -> Array:
    """Evenly spaced numbers of ratings, from which to estimate work."""
    return np.arange(length - 1, -1, -(1 + length // 32))


@cache
def _score_lines(score_all: Function) -> Function:
    def loop(
        panel: Array,
        model: Array,
        truths: Floats,
        splits: Splits,
        lines: Array,
        owner: Array,
        mass: Floats,
        curves: Floats,
    ) -> None:
        prior, last = model[0].prior, lines.shape[1]
        p, truth, scores = scratch(prior), scratch(prior), scratch(panel[0].scores)
        for line in range(len(lines)):
            ways, trials, total = log_ways(lines, line), lines[line, -1], 0.0
            for outcome in range(len(p)):
                total += prior[outcome] + (lines[line, outcome] if outcome < last else 0)
            for outcome in range(last - 1):
                p[outcome] = (prior[outcome] + lines[line, outcome]) / total
            for index in range(len(truths)):
                log_chance = ways + log_powers(lines, line, splits.log_line, index)
                if log_chance < -2 * TAIL:
                    continue
                chance, at = np.exp(log_chance), owner[line]
                for outcome in range(len(p)):
                    truth[outcome] = truths[index, outcome]
                low, high = binomial_band(trials, splits.last[index], mass)
                for count in range(low, high + 1):
                    p[last - 1] = (prior[last - 1] + (trials - count)) / total
                    p[last] = (prior[last] + count) / total
                    for outcome in range(len(p)):
                        score_all(panel[0], p, truth, outcome, scores)
                        weight = chance * mass[count] * truth[outcome]
                        for column in range(len(scores)):
                            curves[at, index, column] += weight * scores[column]

    return loop
