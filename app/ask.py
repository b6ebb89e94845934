"""`trustsim ask`."""

from trustsim.app.options import Flag, Plugins, Scheduler, Settings, Workers, keys_of, load

UNREAD = {
    "replicates": "A question adds replicates until --error is met",
    "burn_in": "A question counts the ticks from --since",
    "resolution": "A question has an answer at every tick",
    "split": "A question has no tables to split",
}
"""Keys of a scenario that only a study reads."""


def ask(
    scenario: str,
    /,
    *,
    model: str = "",
    group: str | None = None,
    metric: str | None = None,
    above: float | None = None,
    below: float | None = None,
    stays: Flag = False,
    since: int = 1,
    by: int | None = None,
    error: float = 0.05,
    confidence: float = 0.95,
    workers: Workers = None,
    scheduler: Scheduler = None,
    settings: Settings = (),
    plugin: Plugins = (),
    json: Flag = False,
) -> None:
    """Find the probability that trust, or a metric, reaches or stays within a bound.

    Parameters
    ----------
    scenario
        A TOML file, or the name of a built-in scenario (see `trustsim scenarios`).
    model
        The trust model's name in the scenario. A metric of groups, such as banned, needs none.
    group
        Ask about the raters' mean trust in a member of this group. By default, in anybody.
    metric
        Ask instead about this metric's mean so far, over the group's raters.
    above
        The lower bound.
    below
        The upper bound.
    stays
        It must be within the bounds after every tick, not just after one.
    since
        The first tick that counts.
    by
        The last tick that counts. By default, the scenario's.
    error
        How far the answer may be from the true probability.
    confidence
        The least chance that it is no further.
    json
        Print the answer at every tick, as JSON.
    """
    from trustsim import analysis
    from trustsim.agents.errors import InputError
    from trustsim.analysis.output.terminal import print_frame, progress_bar

    unread = UNREAD | ({"ticks": "This question ends at --by"} if by else {})
    for key in keys_of(settings):
        if reason := unread.get(key.partition(".")[0]):
            raise InputError(f"--set {key}: {reason}, so this would have no effect.")
    study = load(scenario, plugin, settings)
    with progress_bar("simulating") as update:
        answers = analysis.ask(
            study,
            analysis.Score(model, group, metric) if metric else analysis.Reputation(model, group),
            above=above,
            below=below,
            stays=stays,
            since=since,
            by=by,
            error=error,
            confidence=confidence,
            workers=workers,
            scheduler=scheduler,
            progress=update,
        )
    if json:
        print(answers.to_json(orient="records", double_precision=15))
        return
    bounds = {"above": above, "below": below}
    within = " and ".join(f"{side} {at:g}" for side, at in bounds.items() if at is not None)
    claim = f"{metric or 'trust'} {'stays' if stays else 'gets'} {within}"
    # Each point's rows start again at `since`.
    last = answers[answers["tick"].shift(-1, fill_value=since) == since]
    shown = last.drop(columns="theory_gap")
    if last["theory"].isna().all():
        shown = shown.drop(columns=["theory", "theory_error"])
    print_frame(shown, f"Probability that {claim}, at {confidence * 100:g}% confidence")
