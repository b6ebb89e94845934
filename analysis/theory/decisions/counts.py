"""The exact chance of each decision after n independent ratings, by summing over their counts.

A *line* fixes the count of every outcome but the last two, and holds those two's total in its last
place. Along it the last outcome's count is binomial. A rule cuts each line into *runs* with one
decision, and each run's chance is summed from its likelier end, in the log domain.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trustsim.agents.chains import Floats
from trustsim.agents.compiler.intrinsics import borrow
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.trust.decisions import decide

BLOCK = 200_000


class Rule(NamedTuple):
    choose: Callable[[Floats], Array]
    """From rows of counts to the index of each row's choice."""
    choices: int
    convex: bool
    """Whether two counts with one choice have only that choice between them."""


def likelihood_rule(tables: dict[str, Array]) -> Rule:
    """ML or MAP as the agents run it, from its `decision_tables`."""

    def choose(counts: Floats) -> Array:
        chosen = np.empty(len(counts), np.int64)
        _decide_rows(*tables.values(), counts, chosen)
        return chosen

    return Rule(choose, len(tables["order"]), convex=True)


def lines_of(ratings: Array, outcomes: int) -> tuple[Array, Array]:
    """Every line with each of these totals, and the index of its total."""
    lines, owner = ratings[:, None].astype(np.int64), np.arange(len(ratings))
    for _ in range(outcomes - 2):
        parent, taken = _unroll(lines[:, -1] + 1)
        lines = np.column_stack([lines[parent, :-1], taken, lines[parent, -1] - taken])
        owner = owner[parent]
    return lines, owner


def count_vectors(ratings: Array, parts: int) -> Floats:
    """In how many ways each total splits into so many counts. For lines, give outcomes − 1."""
    with np.errstate(over="ignore"):
        return (1 + np.asarray(ratings)[..., None] / np.arange(1, parts)).prod(-1)


def choice_work(rule: Rule, truths: Floats, ratings: Array) -> float:
    """About how many operations `log_choice_chances` takes."""
    parameters, outcomes = truths.shape
    runs = np.minimum(rule.choices, ratings + 1)
    tried = 2 + runs * np.log2(2 + ratings / runs) if rule.convex else ratings + 1
    summing = parameters * (runs * 300 + 40 * np.minimum(np.sqrt(ratings), 4 * runs))
    per_line = tried * (500 + rule.choices * (10 * outcomes if rule.convex else 300)) + summing
    return float(count_vectors(ratings, outcomes - 1) @ per_line)


def log_choice_chances(
    rule: Rule, truths: Floats, ratings: Array, least: float = -np.inf
) -> Floats:
    """ln P(choice | truth) after each number of ratings: (ratings, truths, choices).

    Runs whose likeliest count has a log chance below ``least`` are left out.
    """
    outcomes = truths.shape[1]
    chances = np.full((len(ratings), len(truths), rule.choices), -np.inf)
    sizes = count_vectors(ratings, outcomes - rule.convex) * (rule.choices if rule.convex else 1)
    for block in blocks(sizes):
        lines, owner = lines_of(ratings[block], outcomes)
        step = max(BLOCK // (rule.choices if rule.convex else int(lines.max()) + 1), 1)
        for start in range(0, len(lines), step):
            some, owners = lines[start : start + step], owner[start : start + step]
            _weigh(some, owners, _runs(rule, some), Splits.of(truths), float(least), chances[block])
    return chances


def blocks(sizes: Floats) -> list[slice]:
    """Consecutive items whose sizes add up to about `BLOCK`."""
    starts = np.unique((sizes.cumsum() - sizes) // BLOCK, return_index=True)[1].tolist()
    return [slice(*ends) for ends in zip(starts, [*starts[1:], None], strict=False)]


class Splits(NamedTuple):
    """True distributions as lines need them."""

    log_line: Floats
    """(truths, M − 1): the log chances of the outcomes, with the last two joined."""
    last: Floats
    """(truths,): the last outcome's share of those two."""
    other: Floats
    """The other's share, which 1 − last would round away if it is tiny."""

    @classmethod
    def of(cls, truths: Floats) -> "Splits":
        both = truths[:, -2] + truths[:, -1]
        other, last = np.where(both > 0, truths[:, -2:].T, [[1], [0]]) / np.where(both > 0, both, 1)
        with np.errstate(divide="ignore"):
            log_line = np.log(np.column_stack([truths[:, :-2], both]))
        return cls(log_line.copy(), last.copy(), other.copy())


def log_ways(lines: Array, line: int) -> float:
    """The log of a line's multinomial coefficient."""
    total, ways = 0, 0.0
    for place in range(lines.shape[1]):
        total += lines[line, place]
        ways -= math.lgamma(lines[line, place] + 1.0)
    return ways + math.lgamma(total + 1.0)


def log_powers(lines: Array, line: int, log_line: Floats, truth: int) -> float:
    total = 0.0
    for place in range(lines.shape[1]):
        total += lines[line, place] * log_line[truth, place] if lines[line, place] else 0.0
    return total


def _unroll(lengths: Array) -> tuple[Array, Array]:
    """For 0 ≤ j < lengths[i], every i and j."""
    parent = np.repeat(np.arange(len(lengths)), lengths)
    return parent, np.arange(len(parent)) - (lengths.cumsum() - lengths)[parent]


def _runs(rule: Rule, lines: Array) -> Array:
    """Rows of (line, first count, last count, choice)."""

    def choose(line: Array, last: Array) -> Array:
        counts = np.column_stack([lines[line, :-1], lines[line, -1] - last, last])
        return rule.choose(np.ascontiguousarray(counts, float))

    if rule.convex:
        line, first, choice = _bisect(choose, lines[:, -1])
    else:
        line, first = _unroll(lines[:, -1] + 1)
        choice = choose(line, first)
        changes = (first == 0) | (choice != np.roll(choice, 1))
        line, first, choice = line[changes], first[changes], choice[changes]
    following = np.roll(first, -1)
    return np.column_stack(
        [line, first, np.where(following, following - 1, lines[line, -1]), choice]
    )


def _bisect(choose: Callable[[Array, Array], Array], lengths: Array) -> Array:
    """The line, first count and choice of each run, found by halving where two ends differ."""
    line, low, high = np.arange(len(lengths)), np.zeros_like(lengths), lengths
    left, right = choose(line, low), choose(line, high)
    starts, spans = [np.array([line, low, left])], np.array([line, low, high, left, right])
    while spans.size:
        line, low, high, left, right = spans = spans[:, spans[3] != spans[4]]
        starts.append(np.array([line, high, right])[:, high == low + 1])
        line, low, high, left, right = spans[:, high > low + 1]
        middle = (low + high) // 2
        choice = choose(line, middle)
        spans = np.hstack([[line, low, middle, left, choice], [line, middle, high, choice, right]])
    found = np.hstack(starts)
    return found[:, np.lexsort(found[1::-1])]


@kernel
def _decide_rows(
    log_likelihood: Floats, log_prior: Floats, order: Array, counts: Floats, chosen: Array
) -> None:
    counts = borrow(counts)
    for row in range(len(counts)):
        chosen[row] = decide(log_likelihood, log_prior, order, counts[row])


@kernel
def _weigh(
    lines: Array, owner: Array, runs: Array, splits: Splits, least: float, chances: Floats
) -> None:
    for run in range(len(runs)):
        line, first, last, choice = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        trials, ways = lines[line, -1], log_ways(lines, line)
        ends = _log_choose(trials, first), _log_choose(trials, last)
        for truth in range(len(splits.last)):
            base = ways + log_powers(lines, line, splits.log_line, truth)
            if base > least:
                p, q = splits.last[truth], splits.other[truth]
                chance = base + _log_interval(trials, p, q, first, last, ends, least - base)
                if chance > -np.inf:
                    cell = owner[line], truth, choice
                    chances[cell] = np.logaddexp(chances[cell], chance)


def _log_choose(trials: int, count: int) -> float:
    return math.lgamma(trials + 1.0) - math.lgamma(count + 1.0) - math.lgamma(trials - count + 1.0)


def _log_interval(
    trials: int, p: float, q: float, first: int, last: int, ends: tuple[float, float], least: float
) -> float:
    """ln P(first ≤ Binomial(trials, p) ≤ last), given the log coefficients at those ends."""
    mode = min(int((trials + 1) * p), trials)
    if p == 0 or q == 0:
        return 0.0 if first <= mode <= last else -np.inf
    at_first = ends[0] + first * math.log(p) + (trials - first) * math.log(q)
    at_last = ends[1] + last * math.log(p) + (trials - last) * math.log(q)
    if first <= mode <= last:
        # The tails are quicker to sum than the bulk.
        below = math.exp(at_first) * _onward(trials, q / p, trials - first, trials)
        return math.log1p(-below - math.exp(at_last) * _onward(trials, p / q, last, trials))
    if max(at_first, at_last) < least:
        return -np.inf
    if mode < first:
        return at_first + math.log1p(_onward(trials, p / q, first, last))
    return at_last + math.log1p(_onward(trials, q / p, trials - last, trials - first))


def _onward(trials: int, odds: float, start: int, stop: int) -> float:
    """The falling binomial chances after ``start`` up to ``stop``, as a multiple of its own."""
    term, total = 1.0, 0.0
    while start < stop and term > 1e-18:
        term *= odds * (trials - start) / (start + 1)
        total += term
        start += 1
    return total
