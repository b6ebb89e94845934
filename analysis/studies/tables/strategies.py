"""Which strategy is best: ranks and tests of rater groups within a run, or of a study's points."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from trustsim.analysis.studies.running.sweep import CASE
from trustsim.analysis.studies.tables.raters import POOLED
from trustsim.analysis.studies.tables.rivals import Rivals

_STRATEGY = re.compile(r"(trust|tune|ban|population\..+\.(partner|rewire))(\..+)?")


class Strategies(NamedTuple):
    """Two tables. In each, `among` names the columns that tell one `strategy` from another."""

    ranking: pd.DataFrame
    """The strategies from the best down, each with those that it cannot be told from."""
    comparisons: pd.DataFrame
    """`strategy` less `other` for each pair, with a p-value corrected for their number."""


def strategy_keys(keys: Sequence[str], cases: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Those of the swept keys that can have a best value: how raters trust, choose and ban.

    Nobody picks a seed, a graph or an attack. The cases count if they differ only in such keys.

    >>> strategy_keys(["case", "seed", "ban.below"], {"calm": {}, "big": {"network.n": 900}})
    ['ban.below']
    """
    by_case = all(_STRATEGY.fullmatch(key) for case in cases.values() for key in case)
    return [key for key in keys if (by_case if key == CASE else _STRATEGY.fullmatch(key))]


def strategy_names(rows: pd.DataFrame, among: Sequence[str]) -> pd.Series:
    """Each row's values in these columns, such as "greedy / 0.1"."""
    first, *others = (rows[column].astype(str) for column in among)
    return first.str.cat(others, sep=" / ") if others else first


def compare_strategies(
    rows: pd.DataFrame, replicates: pd.DataFrame, record: Mapping[str, Any], among: Sequence[str]
) -> Strategies:
    """Compare the rows of a summary that differ only in the columns ``among``.

    A metric of the world is compared whoever guided, and any other for each model on its own.
    """
    if "rater_group" in among:
        rows = rows[~rows["rater_group"].isin(POOLED)]
    names = strategy_names(rows, among)
    scored = rows["model"].mask(rows["metric"].isin(record["of_world"]), "")
    rows = rows.assign(among=" / ".join(among), strategy=names, scored=scored)
    front = [*record["swept"], *record.get("case_numbers", ())]
    labels = [*front, "among", "strategy", "model", "rater_group", "group", "metric"]
    within = [*record["swept"], "scored", "rater_group", "group", "metric"]
    rivals = Rivals(rows, replicates, [c for c in within if c not in among], record["better"])

    ranking = rivals.standings(names).join(rows)
    ranking = ranking[[*labels, "rank", "mean", "ci_low", "ci_high", "tied_with", "count", "guide"]]
    pairs = rivals.differences(names)
    parts = rows.loc[pairs.index, labels], pairs, rows.loc[pairs.index, "guide"]
    comparisons = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    comparisons.insert(labels.index("model"), "other", comparisons.pop("other"))
    for metric, (least, greatest) in record["bounds"].items():
        if least is not None and greatest is not None:
            own = comparisons["metric"] == metric, ["ci_low", "ci_high"]
            comparisons.loc[own] = comparisons.loc[own].clip(least - greatest, greatest - least)
    return Strategies(ranking.reset_index(drop=True), comparisons)
