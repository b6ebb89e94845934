"""`trustsim decay`."""

from pathlib import Path

from trustsim.app.options import Flag, Plugins, load

MEANINGS = {
    "best_decay": "the factor with the best mean; 1 is plain beta",
    "error": "its mean",
    "plain_error": "that of plain beta",
    "accuracy": "how far off the best mean may be",
    "floor": "that of the exact filter, the least possible",
    "floor_accuracy": "how far off the floor may be, at 99% confidence",
}


def decay(
    scenario: str | None = None,
    /,
    *,
    stability: float | None = None,
    transition: str | None = None,
    success: str | None = None,
    degree: float | None = None,
    prior: str = "1",
    metric: str = "squared_error",
    plot: Path | None = None,
    overwrite: Flag = False,
    json: Flag = False,
    plugin: Plugins = (),
) -> None:
    """Find the best decay factor for a behaviour, and the long-run error that remains.

    Parameters
    ----------
    scenario
        A built-in name or a file, to use its whole population, network and clock.
    stability
        The chance that the behaviour stays in its state.
    transition
        Or its transition matrix, as in "0.99,0.01;0.2,0.8".
    success
        The chance of success in each state, as in 1,0.7,0.3,0.
    degree
        The number of partners that a rater divides its ticks between. By default it is the
        scenario's own, or else 1, which sees every move.
    prior
        The beta model's pseudo-counts: failures,successes.
    metric
        The metric of a prediction to make best, such as decision_loss or log_loss.
    plot
        A .png, .pdf or .svg file for a plot of error against decay.
    overwrite
        Replace that file if it exists.
    json
        Print JSON, at full precision.
    """
    import numpy as np

    from trustsim.agents import InputError, Metric
    from trustsim.analysis.theory import Partners, decay_table, long_run_score, population_error
    from trustsim.app.answer import chains_of, check_plot, pseudo_counts, save_plot, show
    from trustsim.scenarios import load_plugin

    check_plot(plot, overwrite)
    for file in plugin:
        load_plugin(file)
    if scenario is not None and (stability, transition, success) == (None, None, None):
        from trustsim.analysis.theory.populations import partners_of

        study = load(scenario, ())
        population, varied = partners_of(study, degree), bool(study.sweep or study.cases)
    elif scenario is None and success is not None and (stability is None) != (transition is None):
        # The long run forgets the start, and says for itself why a chain has none.
        rows = transition.count(";") + 1 if transition else 0
        initial = ",".join([str(1 / rows)] * rows) if rows else None
        (chain,) = chains_of({"--success": success}, stability, transition, initial)
        population, varied = Partners.alone(chain, degree), False
    else:
        raise InputError(
            "Give either a scenario, or --success with one of --stability and --transition, as in "
            "`trustsim decay --stability 0.9 --success 1,0.7,0.3,0`."
        )
    counts, chosen = pseudo_counts(prior, "--prior"), Metric.parse(metric)
    answer, label = decay_table(population, counts, chosen), chosen.kind.replace("_", " ")
    if varied:
        answer["note"] = "This is for the scenario's own values, without its sweep or its cases."
    if plot:
        from trustsim.analysis.output.theory_figures import decay_plot

        if "floor" in answer:
            figure = decay_plot(population_error(population, counts), answer)
        else:
            score_of = np.vectorize(lambda r: long_run_score(population, chosen, r, counts))
            figure = decay_plot(score_of, answer, label, np.linspace(0, 0.99, 45))
        save_plot(figure, plot)
    where = "on the scenario's network" if scenario and not degree else f"at degree {degree or 1:g}"
    show(answer, MEANINGS, json, f"In the long run, {where}: {label}")
