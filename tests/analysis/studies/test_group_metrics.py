"""Metrics that belong to a group in a tick, and to no model."""

import numpy as np
import pandas as pd
import pytest

from trustsim import analysis
from trustsim.agents import InputError, PopulationRule, uniform, world
from trustsim.analysis.live.running import Running
from trustsim.analysis.live.scoreboard import Scoreboard
from trustsim.analysis.output.labels import words
from trustsim.analysis.output.tables.rankings import rankings
from trustsim.analysis.output.views.comparisons import comparisons
from trustsim.sim import TrustNetwork

METRICS = ["share", "banned", "traffic"]
OPEN = {
    "metrics": ["squared_error", *METRICS],
    "ban": {"trust": "plain", "below": 0.4, "lasts": 5},
    "population.mixed.churn": {"leave": 0.1, "join": 0.2},
    "population.good.enter": 4,
}


class Defect(PopulationRule):
    compiled = False

    def revise(self, place, members, rng):
        for node in members:
            if uniform(rng) < 0.1:
                world.set_group(place, node, 1 - place.places.groups[node])


def recount(run):
    """(amount, weight) by tick, group and metric, from the meetings and the places."""
    met, cells = [], {}
    run.engine.observe(lambda meetings, _: met.extend(meetings["partner"].tolist()))
    groups, _, status = run.engine.state.nodes
    while run.running:
        met.clear()
        before, members = groups.copy(), status != world.ABSENT
        run.step()
        present = status != world.ABSENT
        for name, indices in {"all": [0, 1], "mixed": [0], "good": [1]}.items():
            was, now = np.isin(before, indices), np.isin(groups, indices) & present
            cells[run.tick, name, "share"] = now.sum(), present.sum()
            cells[run.tick, name, "banned"] = (now & (status == world.BANNED)).sum(), now.sum()
            cells[run.tick, name, "traffic"] = was[met].sum(), (was & members).sum()
    return pd.DataFrame(cells, ["amount", "weight"]).T.rename_axis(["tick", "group", "metric"])


@pytest.mark.parametrize("changes", [OPEN | {"rules": [Defect()]}, {"metrics": METRICS}])
def test_every_door_gives_the_plain_count(study, changes):
    scenario = study(changes, replicates=1)
    run = TrustNetwork(scenario)
    counted, results = recount(run), analysis.run(scenario, workers=1)
    means = (counted["amount"] / counted["weight"]).dropna()
    assert means.xs("banned", level="metric").any() == ("ban" in changes)

    series = results.series[results.series["metric"].isin(METRICS)]
    assert set(series["model"]) == {""}
    assert set(series["rater_group"]) == {"all"}
    found = series.set_index(["tick", "group", "metric"])["mean"].dropna()
    assert found.to_dict() == pytest.approx(means.to_dict())

    collected = run.datacollector.get_model_vars_dataframe()
    for (tick, group, metric), mean in means.items():
        assert collected.loc[tick, f"{group}.{metric}"] == pytest.approx(mean)

    summary, running = results.summary.set_index(["group", "metric"]), Running(run)
    for (group, metric), own in counted.groupby(["group", "metric"]):
        late = own.iloc[scenario.burn_in :].sum()
        assert summary.loc[(group, metric), "mean"].item() == pytest.approx(
            late.amount / late.weight
        )
        whole = own["amount"].sum() / own["weight"].sum()
        assert Scoreboard(running, run, metric, "all", "all").curves[group][-1] == pytest.approx(
            whole
        )


def test_groups_are_shown_side_by_side_and_apart_from_models(study, tmp_path):
    results = analysis.run(study(OPEN), tmp_path, workers=1, report=False)
    assert list(results.table().iloc[:, 0]) == ["plain", "fading"]
    table = analysis.load(tmp_path).table(by="group")
    assert list(table.columns) == ["group", *map(words, METRICS)]
    assert list(table["group"]) == ["mixed", "good"]
    assert sum(map(float, table["share"])) == pytest.approx(1)
    assert list(rankings(comparisons(results)))[1:] == list(map(words, METRICS))
    with pytest.raises(InputError, match="'share' is a metric of groups"):
        results.plot(metric=["squared_error", "share"])
