"""The work that a study's points need, named by all that its results depend on.

A *world* is a scenario less the trust models that only watch. A *unit* is one trust model in one
world, and its results are stored by replicate. Points that have a world in common share its
simulations, and a resumed run finds its units in the store: both are a matter of equal keys.
"""

import copy
import json
from collections.abc import Sequence
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from trustsim.agents.errors import InputError
from trustsim.agents.trust.model import TrustModel
from trustsim.analysis.studies.running.identities import Identities, hashed, replaced
from trustsim.analysis.studies.running.sweep import Point, describe, each_point
from trustsim.analysis.studies.storage.store import Store
from trustsim.analysis.theory.budget import share_among
from trustsim.sim import limits
from trustsim.sim.layout import EDGES, resolution_of
from trustsim.sim.scenario import Scenario
from trustsim.sim.scenario.group import Group

BESIDE_THE_WORLD = ("description", "replicates", "theory", "sweep", "cases", "tune", "trust")
ROW_BYTES = 100


class Unit(NamedTuple):
    """One trust model in one world, as the first point that has it names it."""

    world: str
    scenario: Scenario
    name: str

    @property
    def model(self) -> TrustModel:
        return self.scenario.trust[self.name]


class Need(NamedTuple):
    """The keys of one point's results."""

    world: str
    units: dict[str, str]
    """By the name of the trust model."""
    theory: str


class Plan:
    """A study's points, with their graph files read, and the keys of their work."""

    def __init__(self, scenario: Scenario, records: Sequence[str] = ()) -> None:
        self.scenario, self.records = scenario, tuple(records)
        self.failures: dict[int, BaseException] = {}
        """The points, by index, that are known to fail before they are simulated."""
        identities, points, rows = Identities(), [], 0
        for values, point in each_point(scenario):
            point = identities.pinned(point)
            # A model that is simulated apart from the others must keep the point's bins.
            point = replaced(point, resolution=resolution_of(point))
            rows += _most_rows(point)
            limits.require_memory("Holding the tables of so large a study", rows * ROW_BYTES)
            points.append(Point(values, point))
        self.theory_share = share_among(len(points))
        """Each point's share of theory's budget, which can change what theory gives."""
        self.set_points(points, identities)
        self.swept = tuple(self.points[0].values)
        if "trust" in self.swept and "trust" in records:
            raise InputError("sweep.trust: trust.csv has a column of this name. Use cases instead.")
        self.fingerprint = hashed([point.values for point in self.points], self.needs)
        """Equal for studies that have equal results."""
        self.graph_files = identities.graph_files
        self.computations = list(identities.computations.values())
        self._sources = identities.sources

    def set_points(self, points: list[Point], identities: Identities | None = None) -> None:
        """Make these the points, and find the keys of their work."""
        self.points, identities = points, identities or Identities()
        self.units: dict[str, Unit] = {}
        self.replicates: dict[str, int] = {}
        """How many replicates are wanted of each unit."""
        self.needs = [self._add(point.scenario, identities) for point in points]

    def with_points(self, points: list[Point]) -> "Plan":
        """A plan for other points, which have been made from this one's."""
        other = copy.copy(self)
        other.failures = {}
        other.set_points(points)
        return other

    def resume(self, store: Store) -> None:
        """Take up what earlier work has found, if the plan depends on that."""

    def wanted(self) -> dict[str, int]:
        """How many numbers of each key in the store belong to this study."""
        wanted = dict(self.replicates)
        for point, need in zip(self.points, self.needs, strict=True):
            wanted[need.world] = max(wanted.get(need.world, 0), point.scenario.replicate_count)
            wanted[need.theory] = len(need.units)
        return wanted

    @cached_property
    def outline(self) -> dict[str, Any]:
        """The fingerprint and all that went into it, as plain data for a folder to keep."""
        sources = {
            "trustsim's code": {hashed(_engine_code(), theory_version())},
            "the version of NumPy": {np.__version__},
            "the version of networkx": {nx.__version__},
        }
        return {
            "fingerprint": self.fingerprint,
            "scenario": json.loads(json.dumps(self.scenario.table(), default=describe)),
            "sources": {what: sorted(each) for what, each in (sources | self._sources).items()},
        }

    def _add(self, point: Scenario, identities: Identities) -> Need:
        def holders(name: str) -> list[bool]:
            return [group.holds(name) for group in point.population.values()]

        models = {
            name: (identities.of(model), identities.computed(model, point), holders(name))
            for name, model in point.trust.items()
        }
        kept = {key: part for key, part in point.settings().items() if key not in BESIDE_THE_WORLD}
        drivers = [(name, models[name]) for name in point.drivers]
        computed = [identities.computed(g, point, name) for name, g in point.population.items()]
        computed.append(identities.computed(kept | {"population": None}, point))
        world = hashed(engine_version(), identities.of(kept), computed, drivers)
        units = {}
        for name, model in models.items():
            key = units[name] = hashed(world, model, name in point.drivers and name)
            self.units.setdefault(key, Unit(world, point, name))
            self.replicates[key] = max(self.replicates.get(key, 0), point.replicate_count)
        theory = hashed(theory_version(), units, point.replicates, point.theory, self.theory_share)
        return Need(world, units, theory)


def narrowed(units: Sequence[Unit]) -> tuple[Scenario, list[str]]:
    """The scenario that runs these units of one world together, and their names in it."""
    scenario = units[0].scenario
    members = {name: units[0]._replace(name=name) for name in scenario.drivers}
    names = []
    for unit in units:
        name = unit.name
        while name in members and unit.name not in scenario.drivers:
            name += "'"
        members[name] = unit
        names.append(name)

    def holding(group: str) -> Group:
        held = [n for n, u in members.items() if u.scenario.population[group].holds(u.name)]
        own = scenario.population[group]
        everything = own.trust is None and len(held) == len(members)
        return own if everything else replaced(own, trust=held)

    trust = {name: unit.model for name, unit in members.items()}
    population = {group: holding(group) for group in scenario.population}
    return replaced(scenario, trust=trust, population=population), names


@cache
def engine_version() -> str:
    """A hash of the code that turns a scenario and a seed into sums."""
    return hashed(_engine_code(), np.__version__, nx.__version__)


@cache
def _engine_code() -> str:
    return hashed(_source("agents"), _source("sim"), _source("analysis.studies"))


@cache
def theory_version() -> str:
    return _source("analysis.theory")


def versions() -> str:
    """What another process must have too, if its work is to count as this one's."""
    return engine_version() + theory_version()


def _most_rows(point: Scenario) -> int:
    models, groups = len(point.trust), len(point.population)
    widening = int(EDGES.searchsorted(point.ticks))
    bins = widening + (point.ticks // point.resolution if point.resolution else widening)
    cells = models * (1 + groups) ** 2 * len(point.metrics)
    return cells * (bins + point.replicate_count + models // 2)


def _source(package: str) -> str:
    folder = Path(import_module(f"trustsim.{package}").__path__[0])
    return hashed([file.read_text("utf-8") for file in sorted(folder.rglob("*.py"))])
