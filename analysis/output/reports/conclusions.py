"""A study's question and its finding in words, computed from the run.

Every claim of significance is read from `standings`, as the marks in the tables are.
"""

import pandas as pd

from trustsim.analysis.output.labels import listed, words
from trustsim.analysis.output.tables.paper import heading
from trustsim.analysis.output.tables.rankings import best_settings, contests, scored_rows
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.tables.comparisons import places

MOST_METRICS, MOST_WINNERS = 4, 4
EXTREMES = {"lower": "lowest", "higher": "highest"}
UNTESTED = "There are too few replicates to test any difference."
PICKED = (
    "The best settings were picked on these same replicates, which flatters them, so no "
    "difference is called significant."
)


def question(view: View) -> str:
    """What the first table answers."""
    if not (shown := contests(view.results)):
        return ""
    view = next(iter(shown.values()))
    metric, rows = view.metrics[0], scored_rows(view)
    among, better = view.rival_keys(metric), view.results.record["better"].get(metric)
    varied = [key for key in view.keys if key not in among or not better]
    keys = ["the case" if key == "case" else view.names[key] for key in varied]
    if better and rows["rank"].notna().any():
        noun = " / ".join(view.names[key] for key in among) or heading(view)
        noun = noun if noun in ("model", "case", "group", "rater group") else f"value of {noun}"
        over = f", and how does that depend on {listed(keys)}" if keys else ""
        return f"Which {noun} has the {EXTREMES[better]} {words(metric)}{over}?"
    if keys:
        return f"How does {words(metric)} depend on {listed(keys)}?"
    return f"What is the mean of {words(metric)} for each {heading(view)}?"


def conclusions(view: View) -> list[str]:
    """A paragraph for each of the first few tables of the ranking."""
    shown = list(contests(view.results).values())[:MOST_METRICS]
    return [text for each in shown if (text := _conclusion(each))]


def _conclusion(view: View) -> str:
    metric, rows = view.metrics[0], scored_rows(view).dropna(subset="mean")
    better = view.results.record["better"].get(metric)
    keys = [key for key in view.keys if key not in view.rival_keys(metric)]
    if rows.empty:
        return ""
    if not better or not rows["alike"].all():
        unlike = " Their raters differ, so they are not compared." * (not rows["alike"].all())
        return _span(view, rows, keys) + unlike
    superlative = f"the {EXTREMES[better]} {words(metric)}"
    tuned = [key for key in keys if key.startswith("trust.")]
    if tuned:
        keys = [key for key in keys if key not in tuned]
        rows = best_settings(view, rows, keys, tuned)
    points = [
        own.sort_values("loss", kind="stable")
        for _, own in rows.groupby(["metric", *keys], sort=False, dropna=False)
    ]
    if not (contested := [own for own in points if len(own) > 1]):
        return (
            _best_alone(view, points, keys, superlative) if tuned else _span(view, rows, view.keys)
        )
    if len(points) == 1:
        return _at_one_point(points[0], superlative, bool(tuned))
    return _over_points(view, contested, keys, superlative, bool(tuned))


def _at_one_point(rows: pd.DataFrame, superlative: str, picked: bool) -> str:
    names = rows["rival"] + rows["setting"].map(lambda setting: setting and f" ({setting})")
    level, best = _level(rows), rows.iloc[0]
    verb = "share" if level > 1 else "has"
    text = f"{listed(names.iloc[:level])} {verb} {superlative}, {best['estimate'].figures()}."
    if level == len(rows):
        return text
    lead, relative = _lead(rows)
    share = f" ({_percent(relative)})" if relative else ""
    side = "below" if best["mean"] < rows["mean"].iloc[level] else "above"
    text += f" That is {_amount(lead)}{share} {side} the next, {names.iloc[level]}."
    if picked or not best["tested"]:
        return f"{text} {PICKED if picked else UNTESTED}"
    others, tied = names.iloc[level:], rows["tied_with_best"].iloc[level:].eq(True)
    if len(others) == 1:
        return f"{text} The difference is {'not ' * int(tied.any())}significant."
    if not tied.any():
        return f"{text} The lead over each of the other {len(others)} is significant."
    if tied.all():
        return f"{text} No lead over any of the other {len(others)} is significant."
    return (
        f"{text} The lead is not significant over {listed(others[tied])}, but it is over "
        f"{listed(others[~tied])}."
    )


def _over_points(
    view: View, points: list[pd.DataFrame], keys: list[str], superlative: str, picked: bool
) -> str:
    wins: dict[str, list[pd.DataFrame]] = {}
    for rows in points:
        wins.setdefault(rows["rival"].iloc[0] if _level(rows) == 1 else "", []).append(rows)
    shared = wins.pop("", [])
    winners = sorted(wins, key=lambda name: -len(wins[name]))
    tested = not picked and any(rows["tested"].eq(True).any() for rows in points)
    sentences: list[str] = []
    for name in winners[:MOST_WINNERS]:
        won, what = wins[name], "it" if sentences else superlative
        leads = sorted(_lead(rows)[0] for rows in won)
        by = " to ".join(dict.fromkeys(map(_amount, (leads[0], leads[-1]))))
        text = (
            f"{name} has {what} at {_places(view, won, keys, len(points))}, {by} ahead of the next"
        )
        sentences.append(text + (f"; {_significance(won)}." if tested else "."))
    if rest := winners[MOST_WINNERS:]:
        sentences.append(f"Elsewhere {listed(rest)} lead{'s' * (len(rest) == 1)}.")
    if shared:
        what = "It" if sentences else superlative[0].upper() + superlative[1:]
        names = dict.fromkeys(
            name for rows in shared for name in rows["rival"].iloc[: _level(rows)]
        )
        place = _places(view, shared, keys, len(points))
        sentences.append(f"{what} is shared at {place}, among {listed(names)}.")
    if picked:
        return " ".join(["Each is taken at its best swept setting.", *sentences, PICKED])
    return " ".join(sentences if tested else [*sentences, UNTESTED])


def _significance(won: list[pd.DataFrame]) -> str:
    clear = sum(
        bool(rows["tested"].eq(True).all() and rows["tied_with_best"].iloc[1:].eq(False).all())
        for rows in won
    )
    if not clear:
        return f"{'at each, ' * (len(won) > 1)}some rival cannot be told from it"
    where = "" if len(won) == 1 else " at each" if clear == len(won) else f" at {clear:,} of these"
    return f"it is significantly better than all others{where}"


def _places(view: View, points: list[pd.DataFrame], keys: list[str], total: int) -> str:
    if len(points) == total:
        return f"all {total:,} points" if total > 2 else "both points" if total > 1 else "one point"
    count = f"{len(points):,} of {total:,} points"
    if len(keys) > 1:
        return count
    values = listed([view.labels[keys[0]][rows[keys[0]].iloc[0]] for rows in points], 6)
    return f"{count} ({view.names[keys[0]]} = {values})"


def _best_alone(view: View, points: list[pd.DataFrame], keys: list[str], superlative: str) -> str:
    """The best swept setting of a model that has no rival, at the first point and the last."""
    parts = []
    for rows in points[:: max(len(points) - 1, 1)]:
        row = rows.iloc[0]
        place = f" at {view.point_name(row[keys].to_dict())}" if keys else ""
        setting = row["setting"] or "any setting"
        parts.append(f"with {setting}{place} ({row['estimate'].figures()})")
    start = f"Of the swept settings, {row['rival']} has {superlative}"
    return f"{start} {', and '.join(parts)}. Settings are not tested against each other."


def _span(view: View, rows: pd.DataFrame, keys: list[str]) -> str:
    """The least and the greatest mean, where nothing is ranked."""
    ends = []
    for index in dict.fromkeys([rows["mean"].idxmin(), rows["mean"].idxmax()]):
        row = rows.loc[index]
        place = f" at {view.point_name(row[keys].to_dict())}" if keys else ""
        more = (rows["mean"] == row["mean"]).sum() - 1
        others = f" (and {more:,} more)" if more else ""
        ends.append(f"{row['estimate'].figures()} for {row['rival']}{place}{others}")
    start = f"The mean of {words(view.metrics[0])}"
    if len(ends) > 1:
        return f"{start} ranges from {ends[0]} to {ends[1]}."
    return f"{start} is {ends[0]}."


def _level(rows: pd.DataFrame) -> int:
    """How many of these rows, which go from the best down, share the first place."""
    return int((places(rows["loss"].to_numpy(float)) == 1).sum())


def _lead(rows: pd.DataFrame) -> tuple[float, float]:
    """The best mean's distance from the next, and that as a share of the next if it has one."""
    best, following = rows["mean"].iloc[0], rows["mean"].iloc[_level(rows)]
    lead = abs(best - following)
    return lead, lead / following if min(best, following) > 0 else 0


def _amount(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _percent(share: float) -> str:
    # Rounding must not turn a small loss into none.
    return "over 99%" if 0.99 < share < 1 else f"{_amount(100 * share)}%"
