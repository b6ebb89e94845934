"""The `trustsim` command. A command's module imports what is heavy inside its function."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError

from trustsim.app import ask, ban, dashboard, decay, invade, replay, reproduce, risk, run, scenarios


def _version() -> str:
    from importlib.metadata import version

    return version("trustsim")


app = App(
    name="trustsim",
    help="Simulate probabilistic trust on networks, beside exact theory.",
    version=_version,
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(run.run)
app.command(scenarios.scenarios)
app.command(ask.ask)
app.command(invade.invade)
app.command(decay.decay)
app.command(risk.risk)
app.command(ban.ban)
app.command(reproduce.reproduce)
app.command(replay.replay)
app.command(dashboard.dashboard)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status: 2 for bad input, and 130 after Ctrl-C."""
    if arguments is None:  # The process is ours. Its imports make many objects, and no garbage.
        gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Tables hold ± and −, which a file or a pipe on Windows would otherwise refuse.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        status = app(
            sys.argv[1:] if arguments is None else arguments, exit_on_error=False, print_error=False
        )
    except KeyboardInterrupt:
        if arguments is None:
            # Work is stored by now, and a thread that is compiling would hold up a normal exit.
            sys.stdout.flush()
            os._exit(130)
        return 130
    except CycloptsError as error:
        return _fail(_wrong_usage(error), 2)
    except BrokenPipeError:
        sys.stdout = None  # Or Python would try to flush it again on the way out.
        return 141
    except (OSError, MemoryError) as error:
        return _fail(str(error) or "out of memory", 1)
    except ValueError as error:
        from trustsim.agents.errors import InputError

        if not isinstance(error, InputError):
            raise
        return _fail(str(error), 2)
    return status or 0


def _wrong_usage(error: CycloptsError) -> str:
    if isinstance(error, UnknownOptionError) and any(
        "--set" in argument.names for argument in error.argument_collection
    ):
        from trustsim.sim import Scenario

        option = (error.token.keyword or error.token.value).partition("=")[0]
        key = option.lstrip("-").replace("-", "_")
        if key.partition(".")[0] in Scenario.model_fields:
            return f"{key} is a key of the scenario, not an option. Write --set {key}=VALUE."
    error.verbose = False
    return f"{error}\nSee `trustsim --help`, or `trustsim COMMAND --help`."


def _fail(message: str, status: int) -> int:
    print(f"trustsim: {message}", file=sys.stderr)
    return status
