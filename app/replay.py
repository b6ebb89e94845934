"""`trustsim replay`."""

from pathlib import Path
from typing import Any, Literal

from trustsim.app.options import Flag, Plugins, Words, into_folder


def replay(
    log: Path,
    /,
    *more: Path,
    rating: str | None = None,
    ratee: str | None = None,
    rater: str | None = None,
    time: str | None = None,
    good: Words = (),
    good_above: float | None = None,
    graded: Flag = False,
    leave_out: Words = (),
    time_format: str | None = None,
    ignore_case: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    context: Words = (),
    model: Words = (),
    plugin: Plugins = (),
    per: Literal["ratee", "rater"] = "ratee",
    score_from: float = 0.0,
    ban: str | None = None,
    predictions: Flag = False,
    tracker: Path | None = None,
    out: Path | None = None,
    overwrite: Flag = False,
) -> None:
    """Rank trust models on a real log, and fit a behaviour to it.

    Parameters
    ----------
    log
        A CSV, JSON, Parquet or xlsx file with one rating a row, or a folder or zip of such files.
    more
        Further files. Each is about one ratee, unless they have a column for it.
    rating
        The column of ratings, by name or by position from 1. Usual names are found unasked, for
        this column and the next three; "none" turns that off.
    ratee
        The column of who was rated. Without one, the log is about one principal.
    rater
        The column of who rated.
    time
        The column of times, or two as in date+clock. Without one, the rows are in order.
    good
        A rating that counts as a success. Repeat it for more.
    good_above
        Or the number above which a rating is a success.
    graded
        Or keep each distinct rating as an outcome of its own.
    leave_out
        A rating, such as cancelled or empty, whose rows are only counted. Repeat it for more.
    time_format
        How dates are written, as in "%d/%m/%Y".
    ignore_case
        Whether ids that differ only in letter case are the same.
    sheet
        The sheet of a spreadsheet, or the key of a list in JSON.
    encoding
        The encoding of text that is not UTF-8, such as cp1252 or utf-16.
    context
        A further column for models to read, which must be known before the rating. Repeat for more.
    model
        A kind of trust model, or a name and a table, as in 'slow={kind="decayed_beta",decay=0.99}'.
        Repeat it for more. By default beta, decayed_beta, adaptive_beta, hmm_learned and
        contextual.
    per
        Keep one record for each ratee, or one for each rater and ratee.
    score_from
        The share of the rows, from the earliest, that is learned from but not scored.
    ban
        A ban rule to try on the log, with a scenario's keys, as in 'trust="beta", below=0.5'.
    predictions
        Also write predictions.csv, with each model's trust before each row.
    tracker
        A file for the best model as the log leaves it, which `Tracker.load` opens in Python.
    out
        The results folder. By default results/NAME, or results/NAME-2 and so on if that is taken.
    overwrite
        Replace earlier results in the folder.
    """
    from trustsim import scenarios
    from trustsim.agents.errors import InputError
    from trustsim.analysis.output.terminal import print_frame, progress_bar
    from trustsim.analysis.replay import report, requested, runner, tracker_file

    for file in plugin:
        scenarios.load_plugin(file)
    options: dict[str, Any] = {"rating": rating, "ratee": ratee, "rater": rater, "time": time}
    options |= {"good": list(good) or None, "good_above": good_above, "graded": graded}
    options |= {"time_format": time_format, "ignore_case": ignore_case, "sheet": sheet}
    options |= {"leave_out": leave_out, "encoding": encoding}
    options |= {"per": per, "score_from": score_from, "overwrite": overwrite}
    options |= {"context": context, "ban": ban, "predictions": predictions}
    if tracker:
        tracker_file.require_room(tracker)
        if tracker.exists() and not overwrite:
            raise InputError(
                f"{tracker} holds a tracker. Choose another file, or give --overwrite."
            )
    models = model or requested.DEFAULT_MODELS
    source, name = ([log, *more], log.parent.absolute()) if more else (log, log.absolute())
    with progress_bar("replaying") as update:
        result, folder = into_folder(
            out,
            name,
            lambda to: runner.replay(source, models, out=to, progress=update, **options),
        )
    print(result.describe(), end="\n\n")
    print_frame(report.scoreboard(result))
    findings = result.describe_information(), result.describe_bans(), result.design.describe()
    print(*filter(None, findings), sep="\n\n", end="\n\n")
    if tracker:
        (best := result.tracker()).save(tracker)
        print(f"The tracker of {best.model.kind} is in {tracker}.")
    print(f"The results are in {folder}. Open {folder / 'report.html'}")
    print(f"To ask what if, edit and run the scenario: trustsim run {folder / 'scenario.toml'}")
