import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from trustsim.agents import DecayedBeta, InputError, Setting
from trustsim.agents.trust.ledger import RATING, Ledger
from trustsim.analysis import theory
from trustsim.analysis.theory import STORJ, BanRule, ban_chance

FOUR = theory.stability_chain(0.9, [1, 0.7, 0.3, 0])


def fixed(success):
    return theory.make_chain([[1]], [[1 - success, success]])


def random_case(seed):
    rng = np.random.default_rng(seed)
    states = rng.integers(1, 4)
    chain = theory.make_chain(
        rng.dirichlet(np.ones(states), states),
        rng.dirichlet([1, 3], states),
        rng.dirichlet(np.ones(states)),
    )
    rule = BanRule(
        decay=1 if seed % 5 == 0 else rng.uniform(0.3, 1),
        below=rng.uniform(0.4, 0.7),
        prior=rng.uniform(0, 2, 2).tolist() if seed % 2 else 0,
        head_start=rng.uniform(0, [1, 5]).tolist(),
        after=rng.integers(6),
    )
    return chain, rule


@pytest.mark.parametrize(
    ("chain", "decay", "below", "ratings", "expected"),
    [
        (fixed(0.8), 0.9, 0.5, 20, 0.423983626316),
        (fixed(0.9), 0.7, 0.35, 20, 0.103990272204),
        (FOUR, 0.7, 0.35, 20, 0.805512319268),
        (fixed(0.8), 1, 0.5, 3000, 0.25),
    ],
)
def test_short_or_undecayed_histories_are_exact(chain, decay, below, ratings, expected):
    found = ban_chance(chain, BanRule(decay=decay, below=below), ratings, mean=False)
    assert (found.probability, found.error) == pytest.approx((expected, 0), abs=1e-12)


@pytest.mark.parametrize(
    ("success", "decay", "below", "chance", "mean"),
    [
        (0.8, 0.9, 0.5, (0.77598, 0.77616), (610.2, 610.8)),
        (0.9, 0.7, 0.35, (0.217375, 0.217382), (6508.1, 6508.6)),
    ],
)
def test_long_histories_are_within_guaranteed_bounds(success, decay, below, chance, mean):
    found = ban_chance(fixed(success), BanRule(decay=decay, below=below), 1000)
    assert chance[0] < found.probability < chance[1]
    assert mean[0] < found.mean_ratings < mean[1]


@pytest.mark.parametrize(
    ("lost", "expected"), [(0.02, (8.0e-8, 3.66e-6, 1.70e9)), (0.04, (0.6259, 0.99947, 2916))]
)
def test_storjs_rule_has_the_reference_values(lost, expected):
    found = ban_chance(fixed(1 - lost), STORJ, 10_000)
    assert (*found.curve[[3000, -1]], found.mean_ratings) == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("seed", range(6))
def test_the_trust_model_itself_bans_each_history_as_often(seed):
    (chain, rule), length = random_case(seed), 8
    histories = np.array(list(itertools.product(range(2), repeat=length)))
    ratings = np.zeros((len(histories), length + 1), np.dtype(RATING, align=True))
    ratings["outcome"][:, :-1], ratings["copies"] = histories, 1
    ratings["row"], ratings["time"] = np.indices(ratings.shape)
    model = DecayedBeta(decay=rule.decay, prior=rule.prior, head_start=rule.head_start)
    ledger = Ledger(model, Setting(2), np.zeros(len(histories), int), ticking=False)
    ledger.compiled = False
    trust = ledger.run(ratings.ravel())["p"][:, 1].reshape(ratings.shape)
    banned = (trust < rule.below) & (np.arange(length + 1) >= max(rule.after, 1))
    seen, masses = theory.observed_transition(chain.transition, 0.4), chain.initial
    for outcomes in histories.T:
        masses = masses @ seen * chain.emission.T[outcomes]
    expected = masses.sum(1) @ np.maximum.accumulate(banned, axis=1)
    found = ban_chance(chain, rule, length, meet=0.4, mean=False)
    assert found.curve == pytest.approx(expected, abs=1e-14)


def test_the_grids_error_covers_its_distance_from_every_history(monkeypatch):
    cases = [random_case(seed) for seed in range(40)]
    exact = np.array([ban_chance(*case, 16, mean=False).probability for case in cases])
    monkeypatch.setattr("trustsim.analysis.theory.bans.chance.HISTORIES", 0)
    found = [ban_chance(*case, 16, mean=False, effort=0.1) for case in cases]
    values, errors = np.array([(each.probability, each.error) for each in found]).T
    assert (abs(values - exact) <= errors + 1e-14).mean() >= 0.95
    assert np.median(errors[errors > 1e-14]) < 1e-3


@pytest.mark.parametrize(
    "transition", [[[0.9, 0.1], [0.3, 0.7]], [[0, 1], [1, 0]], [[1, 0], [0, 1]]]
)
def test_the_mean_time_is_between_those_of_rounding_down_and_up(transition):
    chain = theory.make_chain(transition, [[0.02, 0.98], [0.1, 0.9]], [0.5, 0.5])
    rule = BanRule(decay=0.6, below=0.23, prior=0, head_start=[0, 2.5])
    cells, bounds = np.arange(1001), []
    for rounded in (np.ceil, np.floor):
        moves = 0
        for outcome in range(2):
            to = rounded(0.6 * cells + (1 - outcome) * 1000 / (2.5 * 0.77)).astype(int)
            kept = to < len(cells)
            step = sparse.csr_array((np.ones(kept.sum()), (cells[kept], to[kept])), (1001, 1001))
            moves = moves + sparse.kron(step, chain.transition * chain.emission[:, outcome])
        bounds.append(spsolve((sparse.eye(2002) - moves).tocsc(), np.ones(2002))[:2].mean())
    assert bounds[0] < ban_chance(chain, rule, 1, effort=0.1).mean_ratings < bounds[1]
    assert bounds[1] < 1.2 * bounds[0]


@pytest.mark.parametrize(("success", "mean"), [(0.4, 5), (0.5, np.inf), (0.499, np.nan)])
def test_with_no_decay_the_mean_time_is_that_of_a_gamblers_ruin_or_unknown(success, mean):
    found = ban_chance(fixed(success), BanRule(decay=1, below=0.5), 10, effort=0.01)
    assert found.mean_ratings == pytest.approx(mean, nan_ok=True)


def test_the_mean_time_does_not_depend_on_the_length_of_the_curve():
    rule = BanRule(decay=0.9, below=0.5)
    found = ban_chance(fixed(0.8), rule, 300_000, effort=0.1)
    assert len(found.curve) == 300_001
    assert 610.2 < found.mean_ratings < 610.8
    assert found.mean_error < 1


def test_a_rough_chance_gets_a_finer_grid_unless_the_effort_is_given(monkeypatch):
    monkeypatch.setattr("trustsim.analysis.theory.bans.chance.WORK", 0)
    given = fixed(0.99), BanRule(decay=0.995, below=0.95, prior=0, head_start=[0, 200]), 1000
    rough, found = ban_chance(*given, mean=False, effort=1), ban_chance(*given, mean=False)
    assert found.roughness < 0.01 < rough.roughness
    assert found.probability == pytest.approx(rough.probability, abs=rough.error)


def test_nobody_is_banned_while_being_vetted():
    found = ban_chance(fixed(0), BanRule(decay=0.99, below=0.9, after=300), 300, effort=0.01)
    assert found.curve[-2:].tolist() == pytest.approx([0, 1], abs=1e-12)
    assert found.mean_ratings == pytest.approx(300)


def test_histories_that_end_on_the_bound_leave_the_answer_empty_and_not_rough():
    found = ban_chance(fixed(0.99), BanRule(decay=0.5, below=0.375), 1000, effort=0.1)
    row = theory.ban_table(found).iloc[0]
    assert np.isnan(row.probability)
    assert "Move the bound" in row.note


@pytest.mark.parametrize(
    ("chain", "ratings", "message"),
    [
        (FOUR, 0, "ratings must be a whole number"),
        (theory.make_chain([[1]], [[0.2, 0.3, 0.5]]), 5, "two outcomes"),
        (theory.stability_chain(0.9, np.linspace(0, 1, 50)), 10**6, "too long"),
    ],
)
def test_what_is_out_of_reach_is_refused(chain, ratings, message):
    with pytest.raises(InputError, match=message):
        ban_chance(chain, STORJ, ratings)
