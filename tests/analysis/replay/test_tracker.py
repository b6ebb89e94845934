import pickle
import subprocess
import sys
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trustsim.agents import ContextModel, InputError
from trustsim.analysis.replay import Tracker, replay
from trustsim.analysis.replay.log import read_log


class Shelved(ContextModel):
    """Depends on the order of all its ratings, and on everything in their context."""

    compiled = False

    def start_principal(self, setting):
        return {"mood": 0.5}

    def predict(self, row, moves, p, context):
        wobble = np.nansum([context.rater.id % 7, context.time, *context.columns % 5])
        p[-1] = 0.4 * (context.rater.mood + context.partner.mood) + 0.1 * np.sin(wobble) ** 2
        p[0] = 1 - p[-1]

    def update(self, row, moves, outcome, context):
        context.partner.mood = (
            context.rater.mood + (outcome > 0) + np.nansum(context.columns % 3)
        ) % 1
        context.rater.mood = context.partner.mood / 2


def follow(tracker, log):
    """Trust before each row."""
    trust = []
    for row in log.to_dict("records"):
        rating = row.pop("rating")
        row["context"] = {name: row.pop(name) for name in tracker.context}
        trust.append(tracker.trust(**row))
        tracker.update(rating=rating, **row)
    return trust


@pytest.mark.parametrize("per", ["ratee", "rater"])
@pytest.mark.parametrize("model", ["decayed_beta", "hmm_learned", "contextual"])
def test_it_gives_exactly_replays_predictions_from_the_start_or_after_one(market, model, per):
    expected = replay(market, model, per=per, predictions=True).predictions[model].tolist()
    assert follow(Tracker(model, per=per), market) == expected
    early = market["time"] < "2024-03-02"
    tracker = replay(market[early], model, per=per).tracker()
    assert follow(tracker, market[~early]) == expected[early.sum() :]


@pytest.mark.parametrize("times", ["dates", "milliseconds", "none"])
def test_that_holds_with_columns_grades_and_any_times_and_through_a_file(market, times, tmp_path):
    log = market.assign(rating=market["rating"] * 3 + 1 + market.index % 2)
    log = log.assign(kind=["toy", "book", "", "pen"] * 100, price=[1.5, np.nan] * 200)
    if times == "milliseconds":
        log["time"] = log["time"].astype("datetime64[ms]").astype(int)
    log = log.drop(columns="time") if times == "none" else log
    reading = {"graded": True, "context": ["price", "kind"]}
    expected = replay(log, Shelved(), predictions=True, **reading).predictions["shelved"]
    tracker = Tracker(Shelved(), grades=[1, 2, 4, 5], context=["kind", "price"])
    trust = []
    for start in range(0, 400, 100):  # Some of these cuts are among rows of one time.
        trust += follow(tracker, log[start : start + 100])
        tracker.save(tmp_path / "file")
        tracker = Tracker.load(tmp_path / "file")
    np.testing.assert_allclose(trust, expected, rtol=1e-14)


def test_a_further_column_may_have_the_name_of_a_role(market):
    log = market.rename(columns={"time": "when"}).assign(time=market.index % 3)
    expected = replay(log, Shelved(), time="when", context="time", predictions=True).predictions
    tracker, trust = Tracker(Shelved(), context=["time"]), []
    for row in log.itertuples():
        trust.append(tracker.trust(row.ratee, row.rater, row.when, {"time": row.time}))
        tracker.update(row.ratee, row.rating, row.rater, row.when, {"time": row.time})
    np.testing.assert_allclose(trust, expected["shelved"], rtol=1e-14)


def test_another_process_goes_on_from_the_file_and_unpickles_nothing(market, tmp_path):
    tracker = replay(market, "contextual").tracker()
    tracker.save(tmp_path / "file")
    steps = "tracker.update('new', False, 'user 1', datetime(2025, 1, 1))"
    program = (
        "import pickle, sys; from datetime import datetime\n"
        "from trustsim.analysis.replay import Tracker\n"
        "real, pickle.loads = pickle.loads, None; tracker = Tracker.load(sys.argv[1])\n"
        f"pickle.loads = real; {steps}; print(tracker.trust('new'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "file"])
    tracker.update("new", False, "user 1", datetime(2025, 1, 1))
    assert (
        float(printed) == tracker.trust("new") == pickle.loads(pickle.dumps(tracker)).trust("new")
    )


def test_betas_interval_is_its_posteriors_and_an_id_may_come_in_any_type():
    tracker = Tracker("beta")
    for ratee, rating in zip([7, "7", 7.0, np.int32(7), " 7"] * 2, [1] * 8 + [0] * 2, strict=True):
        tracker.update(ratee, rating)
    assert tracker.interval(7) == pytest.approx(stats.beta(9, 3).interval(0.95))
    assert tracker.trust("007") == 0.5


def test_trust_just_after_a_rating_is_not_that_of_a_rating_in_the_same_instant():
    rng, tracker, time = np.random.default_rng(0), Tracker(), 0.0
    for _ in range(1500):  # The few ratings that come in haste are bad.
        hasty = rng.random() < 0.1
        time += 0.001 if hasty else 1.0
        tracker.update("shop", not hasty, time=time)
    tracker.update("shop", True, time=time + 1)
    assert tracker.trust("shop", time=time + 1.001) < 0.2 < 0.9 < tracker.trust("shop")


def test_asking_changes_nothing(market):
    asked, left = (replay(market, "contextual").tracker() for _ in range(2))
    asked.interval("user 1", "user 2"), asked.interval("stranger", "other stranger")
    for tracker in asked, left:
        tracker.update("newcomer", True, "user 2", pd.Timestamp("2025-01-01"))
    for ratee in "newcomer", "user 1":
        assert asked.trust(ratee, "user 2") == left.trust(ratee, "user 2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rating": 5}, r"one of \[False, True\], not 5"),
        ({"time": 9}, "before that of the latest"),
        ({"time": None}, "every rating, or with none"),
        ({"time": "1/2/24"}, "a number or a datetime"),
        ({"time": datetime(2024, 1, 1)}, "so far are numbers"),
        ({"ratee": np.nan}, "is no id"),
        ({"context": {"price": 3}}, "unknown column 'price'"),
        ({"context": ["price"]}, "a dictionary"),
    ],
)
def test_a_bad_rating_is_refused_and_leaves_no_trace(arguments, message):
    tracker = Tracker("beta")
    tracker.update("a", True, time=10)
    with pytest.raises(InputError, match=message):
        tracker.update(**{"ratee": "a", "rating": False, "time": 11} | arguments)
    assert (tracker.ratings, tracker.trust("a")) == (1, 2 / 3)


def test_a_file_that_is_damaged_or_no_tracker_is_refused_and_never_replaced(tmp_path):
    tracker, file = Tracker("beta"), tmp_path / "file"
    for ratee in range(50):
        tracker.update(ratee, True)
    tracker.save(file)
    whole = file.read_bytes()
    with zipfile.ZipFile(file) as archive:
        inside = archive.getinfo("rows").header_offset + 100
    for damaged in whole[:-30], whole[:inside] + b"\xff" + whole[inside + 1 :], b"ratee,rating\n":
        file.write_bytes(damaged)
        with pytest.raises(InputError, match="not a tracker's file, or it is damaged"):
            Tracker.load(file)
    with pytest.raises(InputError, match="is not replaced"):
        tracker.save(file)


@pytest.mark.parametrize("rule", [{"good": 0}, {"good_above": 3}, {"good": [4, 5]}])
def test_a_logs_own_zero_or_one_is_not_taken_for_false_or_true(rule, tmp_path):
    replay(pd.DataFrame({"rating": [0, 5, 1]}), ["beta"], **rule).tracker().save(tmp_path / "t")
    tracker = Tracker.load(tmp_path / "t")
    before = tracker.trust("all")
    with pytest.raises(InputError, match=r"a success is rating .* Give True for a success"):
        tracker.update("all", 1)
    tracker.update("all", np.True_)
    assert tracker.trust("all") > before


@pytest.mark.parametrize("ignore_case", [False, True])
def test_a_tracker_knows_every_id_as_the_log_spelled_it(ignore_case):
    ids = ["Acme Inc.", "Le\N{NO-BREAK SPACE}Shop", '"quoted"', "Ｗide", "İz", "e\u0301", "Bob"]
    log = read_log(pd.DataFrame({"ratee": ids, "rating": 1}), ignore_case=ignore_case)
    tracker = replay(log, ["beta"]).tracker()
    assert [tracker.trust(each) for each in ids] == pytest.approx([2 / 3] * len(ids))
    with pytest.raises(InputError, match="is no id"):
        tracker.trust(["Bob"])


def test_a_damaged_archive_is_named_when_loaded_or_replaced(tmp_path):
    tracker, file = Tracker("beta"), tmp_path / "t"
    tracker.save(file)
    whole = file.read_bytes()
    file.write_bytes(whole[:29] + b"\xff" + whole[30:])  # The first member starts past the end.
    with pytest.raises(InputError, match="damaged"):
        Tracker.load(file)
    file.write_bytes(whole.replace(b"PK\x01\x02", b"PK\x00\x00"))
    with pytest.raises(InputError, match="not replaced"):
        tracker.save(file)
