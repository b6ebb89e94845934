"""What a worker does: simulate some units of a world, or work out a point's theory."""

import json
from ast import literal_eval
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.population.world import ABSENT
from trustsim.analysis.studies.running.identities import replaced
from trustsim.analysis.studies.running.plan import Plan, narrowed
from trustsim.analysis.studies.running.threads import Cores, Reservation
from trustsim.analysis.studies.storage import node_labels
from trustsim.analysis.studies.storage.packing import packed
from trustsim.analysis.studies.storage.store import Entry
from trustsim.analysis.theory.column.tallies import expected_tallies
from trustsim.analysis.theory.meetings.edge_counts import EdgeCounts, count_edges, needs_inflows
from trustsim.sim import limits
from trustsim.sim.engine.engine import Engine
from trustsim.sim.engine.evidence import rows_size
from trustsim.sim.engine.stages.recording import TENURES
from trustsim.sim.network_source import NetworkSource
from trustsim.sim.scenario import Scenario
from trustsim.sim.setup import Setup

SHARED_BYTES = min(2**30, limits.MEMORY // 8)
"""Trust models whose rows take more than this together are simulated in several passes."""
FINAL_TRUST = np.dtype(
    [("rater", "<u4"), ("partner", "<u4"), ("rater_group", "u1"), ("group", "u1"), ("trust", "<f8")]
    + [(name, "<u4") for name in TENURES]
)


def simulate(
    plan: Plan, cores: Cores, keys: Sequence[str], replicate: int, threads: int
) -> list[Entry]:
    """One replicate of these units, on at least so many threads."""
    units = [plan.units[key] for key in keys]
    scenario, names = narrowed(units)
    with Reservation(cores) as reservation:
        reservation.advance(0)
        setup = setup_of(scenario, replicate)
        sizes = {name: rows_size(model, setup) for name, model in scenario.trust.items()}
        drivers = sum(sizes.pop(name) for name in scenario.drivers)
        passes = list(_passes([sizes.get(name, 0) for name in names]))
        size = drivers + max(size for _, size in passes)
        threads = max(threads, reservation.claim(size, parallel=not scenario.coupled))

        # Now, so that its memory does not add to the engine's.
        counts = count_edges(scenario, setup)
        entries: list[Entry] = []
        for part, _ in passes:
            members = setup
            if len(passes) > 1:
                some, names = narrowed(units[part])
                some = replaced(some, network=NetworkSource(graph=setup.network))
                members = setup_of(some, replicate)
            with started(members) as (engine, advance):
                engine.state.require_truth()
                advance(scenario.ticks, threads, lambda s: reservation.advance(s / len(passes)))
                entries += _outcome(engine, dict(zip(keys[part], names, strict=True)), plan.records)
                interactions = engine.interactions
    about = {
        "facts": _facts(setup, interactions),
        "edge counts": repr((counts.edges, None)),
        edge_counts_kind(scenario): repr(tuple(counts)),
    }
    return entries + [Entry(k, units[0].world, replicate, v.encode()) for k, v in about.items()]


def edge_counts_kind(scenario: Scenario) -> str:
    """Public evidence and bans need fuller counts of edges, stored beside the plain ones."""
    return "public edge counts" if needs_inflows(scenario) else "edge counts"


def expect(plan: Plan, cores: Cores, point: int, edge_counts: Sequence[bytes]) -> list[Entry]:
    """The exact expectations of one point's tallies, pooled over its replicates."""
    scenario, key = plan.points[point].scenario, plan.needs[point].theory
    decoded = {data: EdgeCounts(*literal_eval(data.decode())) for data in set(edge_counts)}
    # Several points keep the cores busy by themselves.
    workers = max(cores.count // len(plan.points), 1)
    expected = expected_tallies(
        scenario, [decoded[data] for data in edge_counts], workers, plan.theory_share
    )
    gaps = {name: each.reasons for name, each in expected.items() if each.reasons}
    entries = [Entry("gaps", key, 0, json.dumps(gaps).encode())]
    for position, each in enumerate(expected.values()):
        for kind, tally in {"expected": each.tally, "theory error": each.errors}.items():
            entries.append(Entry(kind, key, position, packed(tally) if tally else b""))
    return entries


def setup_of(scenario: Scenario, replicate: int) -> Setup:
    assert scenario.seed is not None
    return Setup(scenario, scenario.seed, replicate)


@contextmanager
def started(setup: Setup) -> Iterator[tuple[Engine, Callable[..., None]]]:
    """A run's engine, and what advances it. Only users' own classes need Mesa, a slow import."""
    if not setup.scenario.uses_mesa:
        engine = Engine(setup)
        yield engine, engine.advance
        return
    from trustsim.sim.model import play, start

    model = start(setup.scenario, setup.seed, setup.replicate)
    try:
        yield model.engine, partial(play, model)
    finally:
        model.__dict__.clear()  # Every Mesa model refers to itself.


def _passes(sizes: Sequence[int]) -> Iterator[tuple[slice, int]]:
    start = total = 0
    for index, size in enumerate(sizes):
        if total and total + size > SHARED_BYTES:
            yield slice(start, index), total
            start, total = index, 0
        total += size
    yield slice(start, None), total


def _outcome(engine: Engine, names: dict[str, str], records: Sequence[str]) -> Iterator[Entry]:
    tallies, replicate = engine.tallies(), engine.setup.replicate
    for key, name in names.items():
        yield Entry("tally", key, replicate, packed(tallies[name]))
        witnessed = engine.scenario.trust[name].witnesses
        if witnessed and len(counts := engine.setup.witness_counts(name)):
            means = json.dumps([counts.mean(), np.mean(counts == 0)])
            yield Entry("witnesses", key, replicate, means.encode())
        if "trust" in records:
            yield Entry("trust", key, replicate, _final_trust(engine, name).tobytes())


def _final_trust(engine: Engine, model: str) -> Array:
    """Each edge between principals who are present, whose rater holds the model."""
    trust, state = engine.trust_by_edge(model), engine.state
    (groups, _, status), ends = state.nodes, (state.setup.network.raters, state.edges.partners)
    present = (status[ends[0]] != ABSENT) & (status[ends[1]] != ABSENT) & (ends[0] != ends[1])
    arrived, named = state.tenures()
    tenures = *(arrived[end] + 1 for end in ends), state.tick - named[ends[1]]
    columns = [*ends, *(groups[end] for end in ends), trust, *tenures]
    return np.rec.fromarrays(columns, FINAL_TRUST)[present & state.holds(model)[groups[ends[0]]]]


def _facts(setup: Setup, interactions: int) -> str:
    network = setup.network
    facts = {
        "principals": network.principals,
        "edges": network.edges,
        "interactions": interactions,
        "self_loops": network.self_loops,
        "repeated_edges": network.repeated_edges,
        "sizes": np.bincount(setup.groups, minlength=len(setup.scenario.population)).tolist(),
        "labels": node_labels.kind_of(network.labels),
    }
    return json.dumps(facts, default=int)
