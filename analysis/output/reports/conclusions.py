"""A study's question and its finding in words, computed from the run.

Every claim of significance is read from `standings`, as the marks in the tables are.
"""

import pandas as pd

from trustsim.analysis.output.labels import listed, words
from trustsim.analysis.output.reports.verdict import UNTESTED, amount, is_level, verdict
from trustsim.analysis.output.views.comparisons import Comparison, with_settings
from trustsim.analysis.studies.running.sweep import CASE

MOST_ITEMS = 8
EXTREMES = {"lower": "lowest", "higher": "highest"}
PICKED = (
    "Each model is taken at its best swept setting. That was picked on these same replicates, "
    "which flatters it, so no difference is called significant."
)

Finding = list[str | list[str]]
"""Paragraphs, and lists of items."""


def question(comparison: Comparison) -> str:
    """What a comparison answers."""
    view, metric, noun = comparison.view, words(comparison.metric), comparison.noun

    def named(keys: list[str]) -> str:
        return listed("the case" if key == CASE else view.points.names[key] for key in keys)

    if comparison.is_ranked:
        noun = noun if noun in ("model", CASE, "group", "rater group") else f"value of {noun}"
        world = named(comparison.world)
        over = f", and how does that depend on {world}" if world else ""
        return f"Which {noun} has the {_superlative(comparison)}{over}?"
    if view.keys:
        return f"How does the {metric} depend on {named(view.keys)}?"
    return f"What is the mean {metric}{f' of each {noun}' if len(comparison.rows) > 1 else ''}?"


def conclusion(comparison: Comparison) -> Finding:
    """The answer."""
    rows = comparison.at_best
    if not rows["alike"].all():
        return [*_ranges(comparison), "Their raters differ, so they are not compared."]
    contested = rows[rows["point"].duplicated(keep=False)]
    if not comparison.better or (contested.empty and not comparison.settings):
        return _ranges(comparison)
    if contested.empty:
        return [_best_settings(comparison)]
    if comparison.among not in ([], [CASE]):  # In a sentence, a swept value needs its key.
        contested = contested.assign(rival=f"{comparison.noun} = " + contested["rival"])
    if rows["point"].nunique() > 1:
        return _over_points(comparison, contested)
    untested = PICKED if comparison.settings else UNTESTED
    named = contested.assign(name=with_settings)
    return [verdict(named, _superlative(comparison), untested) + _choosy(comparison)]


def _superlative(comparison: Comparison) -> str:
    return f"{EXTREMES[str(comparison.better)]} {words(comparison.metric)}"


def _choosy(comparison: Comparison) -> str:
    """A winner that declines meetings is judged only on those that it accepts."""
    best, second = comparison.at_best["count"].iloc[:2]
    if comparison.view.of_groups or not best < 0.9 * second:
        return ""
    return f" Its mean rests on a count that is {1 - best / second:.0%} below the next one's."


def _over_points(comparison: Comparison, rows: pd.DataFrame) -> Finding:
    """Each winner, with its points and its leads."""
    leads, tested = _leads(rows), bool(rows["tested"].eq(True).any())
    wins = sorted(leads.groupby("winner", sort=False), key=lambda win: -len(win[1]))
    items = [
        f"{name}, {_places(comparison, won, len(leads))}.{_margins(comparison, won, tested)}"
        for name, won in wins
    ]
    superlative = _superlative(comparison)
    note = [PICKED] if comparison.settings else [] if tested else [UNTESTED]
    if len(items) == 1:
        return [" ".join([f"The {superlative} is that of {items[0]}", *note])]
    return [f"The winner varies. The {superlative} is that of:", _first_few(items), *note]


def _leads(rows: pd.DataFrame) -> pd.DataFrame:
    """Each point's best row, with its `winner`, the `next`, and a `lead` that may be `clear`."""
    level = is_level(rows["mean"], rows.groupby("point")["mean"].transform("first"))
    winners = rows[level].groupby("point")["rival"]
    best, second = (
        each.drop_duplicates("point").set_index("point") for each in (rows, rows[~level])
    )
    tied = rows["tied_with_best"].eq(True) & ~level
    return best.assign(
        winner=winners.agg(listed) + winners.size().map(lambda size: " equally" * (size > 1)),
        next=second["rival"],
        lead=(best["mean"] - second["mean"]).abs(),
        clear=best["tested"].eq(True) & ~tied.groupby(rows["point"]).any(),
    )


def _margins(comparison: Comparison, won: pd.DataFrame, tested: bool) -> str:
    """By how much one winner leads, and how often that is significant."""
    won = won.dropna(subset="lead")
    if won.empty:
        return ""
    by = " to ".join(dict.fromkeys(map(amount, (won["lead"].min(), won["lead"].max()))))
    text = f" The lead over the next ({listed(won['next'].unique(), joint='or')}) is {by}"
    clear = int(won["clear"].sum())
    if not tested:
        return f"{text}."
    if not clear:
        return f"{text}, but{' each time' * (len(won) > 1)} some rival is not significantly worse."
    text += ", and all others are significantly worse"
    if clear == len(won):
        return f"{text} each time." if clear > 1 else f"{text}."
    return f"{text} in {clear:,} of these{_values(comparison, won[won['clear']])}."


def _places(comparison: Comparison, won: pd.DataFrame, total: int) -> str:
    """Such as "at 2 of 5 points (stability = 0.9 and 0.99)"."""
    at, noun = ("in", "cases") if comparison.world == [CASE] else ("at", "points")
    if len(won) == total > 1:
        return f"{at} all {total:,} {noun}" if total > 2 else f"{at} both {noun}"
    return f"{at} {len(won):,} of {total:,} {noun}{_values(comparison, won)}"


def _values(comparison: Comparison, points: pd.DataFrame) -> str:
    """The points in brackets, if one key names them."""
    if len(comparison.world) > 1:
        return ""
    values = comparison.view.points.column(points, comparison.world[0])
    key = "" if comparison.world == [CASE] else f"{values.name} = "
    return f" ({key}{listed(values, 6)})"


def _best_settings(comparison: Comparison) -> str:
    """Those of a model that has no rival, at the first point and the last."""
    rows, parts = comparison.at_best, []
    for _, row in rows.iloc[sorted({0, len(rows) - 1})].iterrows():
        place = comparison.view.points.name(row[comparison.world].to_dict())
        parts.append(f"{row['setting']}{place and f' at {place}'} ({row['estimate'].figures()})")
    return (
        f"The swept setting that gives {rows['rival'].iloc[0]} its {_superlative(comparison)} is "
        f"{', and '.join(parts)}. Settings are not tested against each other."
    )


def _ranges(comparison: Comparison) -> Finding:
    """The least and the greatest means, where nobody is best."""
    view, rows = comparison.view, comparison.rows.dropna(subset="mean")
    start = f"The mean {words(comparison.metric)}"
    if not view.keys:
        return [f"{start} {_extremes(rows, rows['who'])}."]
    items = {}
    for who in (who for who in view.contenders if (rows["who"] == who).any()):
        own = rows[rows["who"] == who]
        own = own[own["mean"].isin([own["mean"].min(), own["mean"].max()])]
        places = [view.points.name(point) for point in own[view.keys].to_dict("records")]
        items[who] = _extremes(own, pd.Series(places, own.index))
    if len(items) == 1:
        return [f"{start} {text}." for text in items.values()]
    return [f"{start}:", _first_few([f"For {who}, it {text}." for who, text in items.items()])]


def _extremes(rows: pd.DataFrame, names: pd.Series) -> str:
    """Such as "ranges from 0.1 (a and b) to 0.9 (c)"."""
    means, ends = rows["mean"], []
    if means.nunique() == 1:
        return f"is {rows['estimate'].iloc[0].figures()}{' throughout' * (len(rows) > 1)}"
    for end in means.idxmin(), means.idxmax():
        where = listed(names[means == means[end]], 3)
        ends.append(f"{rows['estimate'][end].figures()} ({where})")
    return f"ranges from {ends[0]} to {ends[1]}"


def _first_few(items: list[str]) -> list[str]:
    more = len(items) - MOST_ITEMS
    return [*items[:MOST_ITEMS], f"There are {more:,} more."] if more > 1 else items
