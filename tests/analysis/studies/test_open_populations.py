"""The tables and records of populations that change."""

import numpy as np
import pytest

from trustsim import analysis
from trustsim.analysis.output.reports.facts import facts
from trustsim.analysis.output.tables.rankings import rankings
from trustsim.analysis.output.views.comparisons import comparisons
from trustsim.analysis.output.views.view import View

METRICS = ["decision_loss", "success_rate", "share", "banned", "traffic"]
GONE = {"leave": 1, "join": 0}


def in_both_groups(key, value):
    return {f"population.{group}.{key}": value for group in ("mixed", "good")}


@pytest.mark.parametrize(
    ("changes", "ranked"),
    [
        (in_both_groups("churn", GONE), 0),
        (in_both_groups("enter", 30), 5),
        ({"ban": {"trust": "plain", "below": 1}}, 3),
        ({"population.good.churn": GONE}, 5),
    ],
)
def test_a_mean_is_missing_just_where_nothing_was_counted(study, changes, ranked):
    results = analysis.run(study(changes, metrics=METRICS), workers=1)
    for table in results.summary, results.series, results.learning:
        assert (table["mean"].isna() == (table["count"] == 0)).all()
    assert results.series["mean"].isna().any()
    tables, view = rankings(comparisons(results)), View(results)
    assert len(tables) == ranked
    assert not any("nan" in table.astype(str)["simulated"].str.cat() for table in tables.values())
    unscored = "There was nothing to score for: decision loss, success rate."
    assert (unscored in facts(view)) == (ranked == 3)


def test_the_report_of_a_population_that_died_out_says_so_and_shows_its_curves(study, tmp_path):
    scenario = study(in_both_groups("churn", GONE), metrics=["traffic"])
    results = analysis.run(scenario, tmp_path, workers=1)
    assert "Nobody met" in (tmp_path / "report.html").read_text("utf-8")
    assert [file.name for file in tmp_path.rglob("*.png")] == ["groups_series.png"]
    (ax,) = results.plot("series").axes
    assert ax.get_xlim()[1] > scenario.ticks
    assert max(np.isfinite(line.get_ydata()).sum() for line in ax.lines) == 1


def test_records_tell_the_holders_of_a_place_apart(study, tmp_path):
    changes = {
        "population.mixed.churn": {"leave": 0.1, "join": 0.5},
        "population.mixed.rewire": {"trust": "plain", "below": 0.3},
        "population.good.whitewash": {"every": 7},
    }
    records = ["trust", "interactions"]
    results = analysis.run(study(changes), tmp_path, workers=1, records=records, report=False)
    met = results.interactions.assign(named=lambda rows: rows["tick"] - rows["partner_age"])
    assert met.groupby(["replicate", "partner"])["truth"].nunique().max() > 1
    assert met.groupby(["replicate", "partner", "partner_since"])["truth"].nunique().max() == 1
    washed = met[met["group"] == "good"]
    assert (washed["partner_age"] == (washed["tick"] - 1) % 7).all()

    # A rater's trust follows from its meetings with that identity, since the edge last led there.
    pair = ["replicate", "rater", "rater_since", "partner", "named"]
    first = met.drop_duplicates(pair)
    assert (first["estimate.plain"] == 0.5).all()
    final = results.trust.query("model == 'plain'").assign(named=lambda t: 31 - t["partner_age"])
    seen = met.groupby(pair)["outcome"].agg(["sum", "size"])
    steady = final.query("rater_group == 'good'").join(seen, on=pair).fillna(0)
    assert steady["size"].max() > 1
    assert steady["trust"].tolist() == pytest.approx((steady["sum"] + 1) / (steady["size"] + 2))
