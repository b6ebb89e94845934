"""What a study was, and what went wrong in it, for the terminal and the report."""

from trustsim.analysis.output.labels import words
from trustsim.analysis.output.tables.cells import TIED
from trustsim.analysis.output.tables.key import MARGIN
from trustsim.analysis.output.views.raters import raters_note
from trustsim.analysis.output.views.view import View
from trustsim.analysis.studies.running.sweep import CASE

MARKS = f"Bold marks the best mean, and {TIED} those that are not significantly different from it."


def facts(view: View, with_marks: bool = True) -> str:
    """The size of the study in one sentence, and how to read its means."""
    record, scenario = view.results.record, view.scenario
    counts = {
        "case" if view.keys == [CASE] else "sweep point": len(view.points.table)
        if view.keys
        else None,
        "principal": record["principals"],
        "directed edge": record["edges"],
        "tick": scenario["ticks"],
    }
    # What a sweep or a case changes has no one value.
    cases = scenario.get("cases", {}).values()
    varied = {key.split(".")[0] for keys in (view.results.swept, *cases) for key in keys}
    source = {"principal": "network", "directed edge": "network", "tick": "ticks"}
    parts = [
        f"{count:,.0f} {noun}{'s' * (count != 1)}"
        for noun, count in counts.items()
        if count is not None and source.get(noun) not in varied
    ]
    # Points of format 1 do not state their replicates.
    runs = [point.get("replicates") for point in record["points"]]
    if not all(runs):
        runs = [scenario["replicates"]] * ("replicates" not in varied)
    if runs:
        span = " to ".join(f"{count:,}" for count in sorted({min(runs), max(runs)}))
        parts.append(f"{span} replicate{'s' * (max(runs) != 1)}")
    if record["seed"] is not None:
        parts.append(f"seed {record['seed']}")
    sentences = [f"{', '.join(parts)}."]
    if scenario["burn_in"] and "burn_in" not in varied:
        sentences.append(f"Means leave out the ticks up to {scenario['burn_in']:,}.")
    if with_marks and view.results.summary["ci_low"].notna().any():
        sentences += [MARGIN, MARKS if any(record["better"].values()) else ""]
    notes = raters_note(view.rows(view.results.summary)), _unscored(view)
    return " ".join(filter(None, [*sentences, *notes]))


def failures(view: View) -> list[str]:
    """A line for each of the first few points that failed."""
    lines = [f"Failed at {point}: {cause}" for point, cause in view.results.failures.items()]
    more = [f"{len(lines) - 10:,} more failed: see run.json."] if len(lines) > 10 else []
    return lines[:10] + more


def _unscored(view: View) -> str:
    """Names the metrics that have no mean anywhere, and so no table, while others have one."""
    scored = view.results.summary.groupby("metric", sort=False)["mean"].count() > 0
    missing = ", ".join(map(words, scored.index[~scored]))
    return f"There was nothing to score for: {missing}." if missing and scored.any() else ""
