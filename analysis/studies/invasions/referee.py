"""Invasions inside one engine: a stage notes how each ends, and starts the next."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NoReturn

import numpy as np

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array, pack
from trustsim.agents.population.evolution import adopt
from trustsim.agents.population.world import World, join, leave, set_group
from trustsim.agents.randomness import position, uniform_at
from trustsim.analysis.studies.running.identities import replaced
from trustsim.analysis.studies.running.jobs import started
from trustsim.sim.engine.engine import Progress
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.state import State
from trustsim.sim.engine.workspace import Workspace
from trustsim.sim.setup import Setup

UNFINISHED, DIED_OUT, TOOK_OVER = range(3)


class _AllEnded(Exception):
    """Stops the engine after the last invasion."""


class Referee:
    """The engine's `Hooks` for invasions. ``bout`` is a record of the terms, and of how it goes."""

    def __init__(self, state: State, bout: Array, endings: Array) -> None:
        self.state, self.bout, self.endings = state, bout, endings

    def stages(self, method: str, workspace: Workspace) -> Iterator[Stage]:
        if method == "step":
            world = self.state.world(key=self.state.setup.key("mutant"))[1:]
            yield Stage(_watch, self.bout, world, self.endings, then=_stop)


def invasions(
    setup: Setup, resident: int, mutant: int, count: int, period: int, progress: Progress
) -> Array:
    """How each of so many invasions ends. Each starts after a multiple of ``period`` ticks.

    The setup holds the start of the first, and its scenario's `ticks` are the most for any one.
    """
    scenario, endings = setup.scenario, np.full(count, UNFINISHED, np.uint8)
    assert scenario.evolution
    terms = {"resident": resident, "mutant": mutant, "period": period}
    terms |= {"ticks": scenario.ticks, "burn_in": scenario.burn_in}
    terms |= {"keeps_reputation": scenario.evolution.keeps_reputation}
    bout = pack(terms | {"start": 0, "open": True, "ended": 0})
    ticks = scenario.ticks + (count - 1) * (scenario.ticks + period)
    setup.scenario = replaced(scenario, ticks=ticks, resolution=ticks)
    with started(setup) as (engine, advance):
        engine.hook(Referee(engine.state, bout, endings))
        with suppress(_AllEnded):
            advance(ticks, 1, progress)
        engine.check_seals()
    return endings


def _stop(now: Now) -> NoReturn:
    raise _AllEnded


@kernel
def _watch(now: Now, bouts: Array, arrays: tuple, endings: Array) -> bool:
    """Returns True once all invasions have ended."""
    bout, world = bouts[0], World(now.tick, *arrays)
    places = len(world.places.groups)
    if bout.open and now.tick - bout.start > bout.burn_in:
        mutants = 0
        for node in range(places):
            mutants += world.places.groups[node] == bout.mutant
        if mutants in (0, places):
            endings[bout.ended] = TOOK_OVER if mutants else DIED_OUT
        if mutants in (0, places) or now.tick - bout.start == bout.ticks:
            bout.open, bout.ended = False, bout.ended + 1
    if not bout.open and now.tick % bout.period == 0:
        bout.open, bout.start = True, now.tick
        for node in range(places):
            leave(world, node)
            set_group(world, node, bout.resident)
            join(world, node)
    if bout.open and now.tick - bout.start == bout.burn_in:
        node = int(uniform_at(position(world.key, 0, now.tick)) * places)
        adopt(world, node, bout.mutant, bout.keeps_reputation)
    return bout.ended == len(endings)
