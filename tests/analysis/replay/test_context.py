"""Replay with context: `contextual`, Python objects, trust at the end, AUC and bans."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from trustsim import analysis
from trustsim.agents import Context, ContextModel, Contextual, InputError, Learner, Setting, code_of
from trustsim.agents.compiler.records import pack, with_attributes
from trustsim.agents.trust import regression, signals, tallies
from trustsim.analysis.replay import Tracker, replay, results, scoring


def losses(log, models, **options):
    return replay(log, models, score_from=0.5, **options).ranking.set_index("model")["mean"]


def test_the_report_names_the_information_that_a_log_was_made_from():
    rng, rows = np.random.default_rng(0), 6000
    rater, time = rng.integers(40, size=rows), 1.7e9 + rng.integers(3e6, size=rows)
    odds = np.where(rater < 15, -1.5, 1.5) + 1.5 * np.sin(time * 2 * np.pi / 86_400)
    log = {"rater": rater, "ratee": rng.integers(100, 400, rows), "time": time}
    rating = rng.binomial(1, chance := special.expit(odds))
    result = replay(pd.DataFrame(log | {"rating": rating}), "contextual", score_from=0.5)
    assert set(result.information.query("ci_low > 0.005")["information"]) == {"leniency", "clock"}
    assert "contextual, with the gain in log_loss: leniency" in result.describe_information()
    late = time >= np.median(time)
    ideal = -stats.bernoulli.logpmf(rating, chance)[late].mean()
    assert result.ranking["mean"][0] < 1.04 * ideal
    # All ratees are alike, so their own trust does not depend on who happened to rate them.
    by_ratee = pd.Series(rater < 15).groupby(log["ratee"]).mean().to_numpy()
    assert abs(np.polyfit(by_ratee, result.trust["contextual"], 1)[0]) < 0.15


def test_useless_context_costs_under_one_percent():
    rng, rows = np.random.default_rng(1), 6000
    ratee = rng.integers(100, size=rows)
    log = pd.DataFrame({"ratee": ratee, "rating": rng.binomial(1, rng.beta(3, 1, 100)[ratee])})
    noise = {
        "rater": rng.integers(100, size=rows),
        "time": 1.7e9 + rng.exponential(999, rows).cumsum(),
    }
    without = losses(log, ["contextual", "hmm_learned"])
    assert losses(log.assign(**noise), "contextual")["contextual"] < 1.01 * without.min()


def test_the_regression_ends_near_the_exact_posterior_mode():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    y = rng.binomial(1, special.expit(0.5 + x @ [1, -0.5, 0]))
    record = with_attributes(np.array([regression.new_regression(3)]))[0]
    for row, outcome in zip(x, y, strict=True):
        regression.learn(record, row, special.expit([-0.5, 0.5]), outcome, np.zeros(2))
    mode = np.zeros(3)
    for _ in range(10):
        p = special.expit(0.5 + x @ mode)
        precision = (x.T * p * (1 - p)) @ x + np.eye(3) / regression.VARIANCE
        mode += np.linalg.solve(precision, x.T @ (y - p) - mode / regression.VARIANCE)
    np.testing.assert_allclose(record.weights, mode, atol=0.03)
    np.testing.assert_allclose(
        record.covariance.diagonal(), np.linalg.inv(precision).diagonal(), rtol=0.15
    )


def test_neither_later_rows_nor_the_order_within_a_time_change_a_prediction(market, monkeypatch):
    expected = replay(market, predictions=True).predictions
    late = market["time"] > "2024-03-04"
    other = market.copy()
    other.loc[late, ["rater", "ratee", "rating"]] = "a newcomer", "3", 0
    other.loc[late, "time"] += pd.Timedelta(days=9999)
    other = other.sample(frac=1, random_state=0)
    monkeypatch.setattr(scoring, "CHUNK", 16)
    found = replay(other, predictions=True).predictions.set_index(other.index).sort_index()
    pd.testing.assert_frame_equal(found[~late], expected[~late], check_exact=True)


@np.errstate(over="ignore")  # Hashes wrap around on purpose.
def test_a_column_gives_signals_of_its_values_record_and_of_its_size():
    log = with_attributes(pack(tallies.log_fields(1)))[0]
    rater, partner = with_attributes(Contextual().blank_principal(Setting(2)).repeat(2))

    def context(price):
        return Context(rater, partner, log.seen, False, np.array([price]), None)

    def of(price):
        x = np.zeros(signals.COLUMNS + 2)
        signals.gather(log, np.zeros(signals.COLUMNS), context(price), 0.5, x)
        return x[signals.COLUMNS :]

    for price, value in [(1.0, 1), (100.0, 0), (np.nan, 1)] * 4:
        tallies.remember(log, context(price), value, 0.5)
    np.testing.assert_allclose([of(1.0), of(100.0)], [[np.log(9), -1], [-np.log(9), 1]], rtol=0.01)
    assert of(7.0)[0] == 0
    assert not of(np.nan).any()


def test_a_model_is_given_the_columns_that_it_names():
    seen = []

    class Listening(ContextModel):
        compiled = False

        def predict(self, row, moves, p, context):
            p[:] = 0.5

        def update(self, row, moves, outcome, context):
            seen.append((context.rater.id, context.partner.id, context.time, *context.columns))

    log = pd.DataFrame({"rater": [5], "ratee": [9], "rating": [1], "time": [pd.Timestamp(0)]})
    log = log.assign(price=2.5, kind="toy")
    replay(log, Listening(columns=["price", "kind"]))
    assert seen[0] == (5, 9, 0, 2.5, code_of("toy"))
    with pytest.raises(InputError, match="no model reads the column 'price'"):
        replay(log, "beta", context="price")


def test_a_river_model_predicts_as_it_does_when_run_by_hand(market):
    from river import linear_model, optim, preprocessing

    def fresh():
        return preprocessing.OneHotEncoder() | linear_model.LogisticRegression(optim.SGD(0.3))

    log = market.assign(rater=market["rater"].str[5:].astype(int)).drop(columns="time")
    by_hand, expected = fresh(), []
    for rater, rating in zip(log["rater"], log["rating"], strict=True):
        expected.append(by_hand.predict_proba_one({"rater": float(rater)})[True])
        by_hand.learn_one({"rater": float(rater)}, rating)
    result = replay(log, {"river": Learner(of=fresh(), features=["rater"])}, predictions=True)
    np.testing.assert_allclose(result.predictions["river"], expected)
    assert result.trust["river_low"].isna().all()


def test_a_scikit_learn_model_learns_in_batches_across_chunks(market, monkeypatch, tmp_path):
    from sklearn.naive_bayes import BernoulliNB

    monkeypatch.setattr(scoring, "CHUNK", 70)
    log = market.assign(harsh=market["rater"].str[5:].astype(int).lt(4) * 1).drop(columns="time")
    model = Learner(of=BernoulliNB(), columns=["harsh"], features=["harsh"], batch=150)
    result = replay(log, {"bayes": model}, predictions=True)
    x, expected = log[["harsh"]].to_numpy(), np.full(400, 0.5)
    for start in (150, 300):
        fitted = BernoulliNB().fit(x[:start], log["rating"][:start])
        expected[start:] = fitted.predict_proba(x[start:])[:, 1]
    np.testing.assert_allclose(result.predictions["bayes"], expected)
    with pytest.raises(InputError, match="must run no code"):
        Tracker(model).save(tmp_path / "file")


def test_trust_is_as_of_the_end_with_an_interval_and_the_time_last_seen(market):
    ends = market.iloc[[0, -1]].assign(ratee=["early", "late"], rating=1)
    trust = replay(pd.concat([market, ends])).trust.set_index("ratee")
    early, late = trust.loc["early"], trust.loc["late"]
    assert early["hmm_learned"] == late["hmm_learned"]
    assert (early["last_seen"], late["last_seen"]) == tuple(ends["time"])
    assert (early["beta_low"], early["beta_high"]) == pytest.approx(stats.beta(2, 1).interval(0.95))
    for name in ("decayed_beta", "adaptive_beta"):
        assert ((trust[f"{name}_low"] < trust[name]) & (trust[name] < trust[f"{name}_high"])).all()


def test_auc_is_mann_and_whitneys_on_the_scored_rows(market):
    result = replay(market, "beta", score_from=0.5, predictions=True)
    scored = result.predictions[-result.record["scored"] :]
    for name, auc in zip(result.ranking["model"], result.ranking["auc"], strict=True):
        bad, good = (rows[name] for _, rows in scored.groupby("outcome"))
        assert auc == pytest.approx(stats.mannwhitneyu(good, bad).statistic / len(good) / len(bad))


@pytest.mark.parametrize("keys", [{}, {"after": 5}, {"lasts": 7200}])
def test_a_ban_does_what_a_plain_loop_does(market, keys):
    counts, since, found = {}, {}, {}
    for time, rows in market.groupby("time"):
        for ratee, ratings in rows.groupby("ratee")["rating"]:
            if ratee in since and (time - since[ratee]).total_seconds() <= keys.get("lasts", 1e9):
                found[ratee][3:] += np.array([len(ratings), (ratings == 0).sum()])
                continue
            good, seen = counts[ratee] = counts.get(ratee, 0) + np.array(
                [ratings.sum(), len(ratings)]
            )
            if 5 * (good + 1) < 3 * (seen + 2) and seen >= keys.get("after", 1):  # 3/5 escapes.
                found.setdefault(ratee, np.array([time, seen, 0, 0, 0]))[2] += 1
                since[ratee] = time
    bans = replay(market, "beta", ban={"trust": "beta", "below": 0.6} | keys).bans
    assert len(found) > 3
    assert {row[0]: row[1:] for row in bans.to_numpy().tolist()} == {
        ratee: row.tolist() for ratee, row in found.items()
    }


def test_the_optional_tables_are_saved_and_loaded(market, tmp_path, monkeypatch):
    monkeypatch.setattr(results, "write_report", lambda result, folder: None)
    result = replay(market, predictions=True, ban='trust="contextual", below=0.4', out=tmp_path)
    loaded = analysis.load(tmp_path)
    for name in ("predictions", "information", "bans"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    assert loaded.describe_bans() == result.describe_bans()
    with pytest.raises(InputError, match="holds no model's state"):
        loaded.tracker()


def test_the_fitted_scenario_resembles_a_log_whose_cheats_are_soon_gone():
    rng = np.random.default_rng(0)
    cheats = rng.random(1500) < 0.4
    ratee = np.arange(1500).repeat(rng.geometric(np.where(cheats, 0.5, 0.1)))
    log = pd.DataFrame(
        {"ratee": ratee, "rating": rng.binomial(1, np.where(cheats, 0.2, 0.95)[ratee])}
    )
    design = replay(log, "beta").design
    table = design.resemblance
    np.testing.assert_allclose(table["scenario"][:3], table["log"][:3], atol=0.015)
    np.testing.assert_allclose(table["scenario"][3:], table["log"][3:], rtol=0.35)
    keys = {
        "trust": {"beta": "beta"},
        "metrics": ["success_rate"],
        "theory": False,
        "replicates": 1,
    }
    summary = analysis.run(design.scenario.with_values(keys)).summary
    simulated = summary.query("group == rater_group == 'all'")["mean"].item()
    assert simulated == pytest.approx(table["scenario"][0], abs=0.004)


class SureWithoutIds:
    def predict_proba_one(self, x):
        sure = x.keys() == {"time"}
        return {False: 1 - sure, True: sure}

    def learn_one(self, x, y):
        pass


def test_an_object_is_shown_no_ids_that_the_log_lacks():
    result = replay(pd.DataFrame({"rating": [1, 0, 1]}), {"it": SureWithoutIds()}, predictions=True)
    assert result.predictions["it"].tolist() == [1, 1, 1]


def test_a_binary_classifier_is_refused_for_grades():
    with pytest.raises(InputError, match="only True from False, not 3 outcomes"):
        replay(pd.DataFrame({"rating": [1, 3, 2]}), [SureWithoutIds()], graded=True)


def test_an_object_is_shown_only_the_columns_of_a_log_without_ids_or_times():
    log = pd.DataFrame({"rating": [1, 0, 1], "price": [3, 1, 2]})
    result = replay(log, {"it": SureWithoutIds()}, context="price")
    assert result.record["models"]["it"]["features"] == ["price"]
