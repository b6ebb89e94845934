"""Where one thread's time goes, in nanoseconds of CPU for each meeting.

    python benchmarks/stages.py [open|private|public:PRINCIPALS ...]

The workloads are those of reference.py and closed_loops_jax.py. A stage's time is what it adds to
the stages before it, once the run has settled.
"""

import sys
import time

from closed_loops_jax import closed_loop
from reference import scenario

from trustsim.sim.engine.engine import Engine
from trustsim.sim.setup import Setup


def profile(workload: str, principals: int) -> str:
    ticks = max(1_300_000 // principals, 10 if workload == "public" else 127)
    size = principals, 100 * ticks
    engine = Engine(
        Setup(scenario(*size) if workload == "open" else closed_loop(workload, *size), 1, 0)
    )
    engine.advance(ticks)
    tick, costs = engine.stages, []

    def nanoseconds(stages: list) -> float:
        program, start = tick.program([(stages, tick.workspace.tiles)]), time.thread_time()
        program.run(engine.tick + 1, ticks)
        engine.state.tick += ticks
        return (time.thread_time() - start) / principals / ticks * 1e9

    for phase in tick.phases:
        before = 0.0
        for count, stage in enumerate(phase, 1):
            after = min(nanoseconds(phase[:count]) for _ in range(3))
            name = stage.loop.py_func.__qualname__.partition(".")[0].strip("_")
            costs.append(f"{name} {after - before:.1f}")
            before = after
    return ", ".join(costs)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("open:10000", "private:20000", "public:20000"):
        workload, size = name.split(":")
        print(f"{name}: {profile(workload, int(size))}")
