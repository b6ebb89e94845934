"""All that a run remembers from one tick to the next, in plain arrays that can be pickled."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.population.rule import PopulationRule
from trustsim.agents.population.world import ABSENT, ACTIVE, World
from trustsim.agents.trust.ledger import MARK
from trustsim.sim import limits
from trustsim.sim.engine import schedule
from trustsim.sim.engine.chains import Chains
from trustsim.sim.engine.evidence import Evidence, rows_size
from trustsim.sim.engine.population import Population
from trustsim.sim.engine.sums import Sums
from trustsim.sim.layout import Layout
from trustsim.sim.setup import Setup

NO_KEY = np.uint64(0)


class Nodes(NamedTuple):
    """An entry for each node."""

    groups: Array
    """The index in the scenario's population."""
    profiles: Array
    """The index in ``Setting.chains``, which stands for the drawn parameters."""
    status: Array
    """`ACTIVE`, `BANNED` or `ABSENT`."""


class Edges(NamedTuple):
    """Rater i's edges run from ``offsets[i]`` to before ``offsets[i + 1]``."""

    offsets: Array
    partners: Array


class State:
    """One replicate, as it stands after `tick`."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.scenario, network = setup, setup.scenario, setup.network
        self.layout = Layout.of(self.scenario)
        size = sum(rows_size(model, setup) for model in self.scenario.trust.values())
        size += network.principals * schedule.SHORTEST_BLOCK * 2  # `Chains.history`.
        limits.require_memory("Keeping every trust model's rows", size)

        self.tick = 0
        self.coupled = self.scenario.coupled
        self.lanes = (
            1 if self.coupled else schedule.lane_count(network.principals, self.layout.ticks)
        )
        entered = np.array([group.enter == 1 for group in self.scenario.population.values()])
        status = np.where(entered, ACTIVE, ABSENT).astype(np.uint8)[setup.groups]
        self.nodes = Nodes(setup.groups.copy(), setup.profiles.copy(), status)
        self.edges = Edges(network.offsets, network.partners)
        self.has_gaps = np.array([status.max() != ACTIVE])
        """Whether any edge may be vacant, or lead to a place that is empty or banned."""
        self.chains = Chains(setup)
        self.evidence = {name: Evidence(name, setup, status) for name in self.scenario.trust}
        self.rankings: dict[str, Array] = {}
        """Each principal's latest score in each ranking."""
        self.sums = Sums(setup, self.layout, self.lanes)
        agents = [group.agent for group in self.scenario.population.values() if group.serves]
        self.servers = {agent.__name__ for agent in agents if agent}
        """The names of the agents' classes that override `serve`."""
        self.watched = set(self.scenario.reputed)
        """The trust models whose reputations are read in every tick. A hook may add to them."""
        self.payoffs = np.zeros(network.principals if self.scenario.evolution else 0)
        """What each principal has gained since the last revision."""
        self.changes = False
        """Whether the population can change, which gives the state its `population`."""
        if self.scenario.all_rules:
            self.open()

    def open(self) -> None:
        """Allow the population to change from now on."""
        self.changes = self.coupled = True
        self.edges = self.edges._replace(partners=self.edges.partners.copy())  # Runs share a graph.
        groups, _, status = self.nodes
        self.population = Population(self.setup, groups, status, self.edges.partners)

    def world(self, rule: PopulationRule | None = None, key: np.uint64 = NO_KEY) -> World:
        """What a rule is shown, and what edits from Python go through."""
        reputation, ratings, trust, public = np.zeros(0), np.zeros(0, MARK), np.zeros(0), False
        if rule and rule.trust:
            evidence = self.evidence[rule.trust]
            trust, public = evidence.trust, evidence.public
            if rule.reads_reputation:
                reputation, ratings = evidence.reputation, evidence.ratings
        own, groups = self.population, len(self.scenario.population)
        known = reputation, ratings, trust, public
        return World(self.tick, own.places, own.links, *known, groups, own.edits, key, self.payoffs)

    def restock(self) -> None:
        """Draw spare profiles for newcomers, and drop those that nobody has any more."""
        edits = self.population.edits
        arriving = self.nodes.groups[edits.nodes[: edits.length[0]]]
        self.population.spare = self.setup.restock(self.nodes.profiles, arriving)
        self.chains.tabulate(self.setup)
        for evidence in self.evidence.values():
            for ledger in evidence.ledger, evidence.told:
                ledger.adopt(self.setup.setting)

    def require_truth(self) -> None:
        """Refuse to give figures against a truth that an agent's `serve` has made false."""
        needing = [metric.kind for metric in self.scenario.metrics if metric.needs_truth]
        if needing and self.servers:
            raise InputError(
                f"{min(self.servers)}.serve can change outcomes, so their true distribution is "
                f"unknown, and the metric {needing[0]!r} needs it. Score with 'log_loss' or "
                "'brier', or describe the service as a behaviour."
            )

    def edge(self, rater: int, partner: int) -> int:
        """The index of the edge between two principals."""
        if (edge := self.find_edge(rater, partner)) is None:
            labels = map(self.setup.network.labels.item, (rater, partner))
            raise InputError("The graph has no edge from {!r} to {!r}.".format(*labels))
        return edge

    def find_edge(self, rater: int, partner: int) -> int | None:
        """The same, or None if they have no edge."""
        if partner == rater:
            return None
        offsets, partners = self.edges.offsets.data, self.edges.partners.data
        start, end = offsets[rater], offsets[rater + 1]
        edge = bisect_left(partners, partner, start, end)
        if edge < end and partners[edge] == partner:
            return edge
        own = partners[start:end].tolist() if self.changes else []  # Rewiring upsets their order.
        return start + own.index(partner) if partner in own else None

    def tenures(self) -> tuple[Array, Array]:
        """The tick at whose end each place's holder came, and the one for its identity."""
        if self.changes:
            return self.population.places.arrived, self.population.places.named
        never = np.zeros(len(self.nodes.groups), int)
        return never, never

    def holds(self, model: str) -> Array:
        """Whether each group holds the trust model."""
        return np.array([group.holds(model) for group in self.scenario.population.values()])
