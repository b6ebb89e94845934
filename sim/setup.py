"""One replicate's principals: their network, their groups and the chains that they drew."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trustsim.agents.behaviours.behaviour import Behaviour
from trustsim.agents.behaviours.draws import Path
from trustsim.agents.chains import Chain
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.agents.plugin import Setting
from trustsim.agents.randomness import stream, thresholds
from trustsim.agents.witnesses.rule import WitnessRule
from trustsim.sim import limits
from trustsim.sim.channels import ROLE, Audience, Channels, list_channels
from trustsim.sim.network import Network
from trustsim.sim.placement import place
from trustsim.sim.scenario import Scenario

LEAST_STOCK = 256


@dataclass(frozen=True)
class DrawnGroup:
    """One group's profiles, its distinct behaviours, which are numbered from `first`."""

    first: int
    chains: Chain
    drawn: Mapping[Path, Array]
    """For each parameter that is drawn, its value in each profile."""


class Setup:
    """Everything that is drawn before the first tick. What is not asked for is not drawn."""

    def __init__(self, scenario: Scenario, seed: int, replicate: int) -> None:
        if scenario.tune and scenario.tuning.parameters:
            raise InputError(
                "tune: only `trustsim run` and `analysis.run` tune. Here, set each tuned key to a "
                "value, such as the one in a study's tuning.csv."
            )
        self.scenario, self.seed, self.replicate = scenario, seed, replicate
        self.network: Network = scenario.network.build(int(self.key("network")) >> 32)
        self.groups = place(scenario.population, self.network, self.key("placement"))
        """Each principal's index in the scenario's population."""
        self._restocked = 0
        self._channels: dict[tuple, Channels] = {}
        weights = self.network.weights
        for name, group in scenario.population.items():
            if group.partner.reads_weights() and (weights is None or weights.min() < 0):
                raise InputError(
                    f"population.{name}.partner: choice by weight needs a graph whose edges have "
                    "weights, none of them negative. If a file has them in a column such as "
                    '`value`, name it: weight = "value"'
                )

    def key(self, purpose: str) -> np.uint64:
        """The key of this replicate's random numbers for one purpose."""
        return stream(self.seed, self.replicate, purpose)

    @property
    def drawn_groups(self) -> list[DrawnGroup]:
        return self._drawn[0]

    @property
    def profiles(self) -> Array:
        """Each principal's index in ``setting.chains``."""
        return self._drawn[1]

    def roles(self, model: str) -> Array:
        """Each group's `ROLE` in passing on the model's reports."""
        groups = self.scenario.population.values()
        return np.array([(1 + group.sybils, group.holds(model)) for group in groups], ROLE)

    def audience(self, rule: WitnessRule, roles: Array) -> Audience:
        """What decides the rule's channels on the graph as it starts, given each node's role."""
        network, among_neighbours = self.network, rule.among == "neighbours"
        seating = np.arange(network.principals)
        if not among_neighbours:
            seating = np.random.default_rng(self.key("witnesses")).permutation(seating).argsort()
        sample = rule.sample or network.principals
        graph = network.offsets, network.partners, roles
        return Audience(*graph, among_neighbours, seating, sample, limits.REPORTS)

    def channels(self, model: str) -> Channels:
        """Those of the graph as it starts, with every place filled. Like models share them."""
        rule, roles = self.scenario.trust[model].witnesses, self.roles(model)
        assert rule
        if (key := (rule.among, rule.sample, roles.tobytes())) not in self._channels:
            self._channels[key] = list_channels(self.audience(rule, roles[self.groups]))
        return self._channels[key]

    def witness_counts(self, model: str) -> Array:
        """For each edge of those who hold the model, how many principals are witnesses on it."""
        listens = self.roles(model)["listens"][self.groups] > 0
        return self.channels(model).principal_counts()[listens[self.network.raters]]

    def require_witnesses(self, model: str, rule: WitnessRule) -> None:
        """Refuse a witness rule that would have nothing to weigh, and so would look robust."""
        channels = self.channels(model)
        nobody = f"trust.{model}.witnesses: this graph gives nobody who holds the model a witness"
        if not channels.starts[-1] and len(self.witness_counts(model)):
            raise InputError(
                f"{nobody}, which is a neighbour who has an edge to the same partner. To hear the "
                'partner\'s other raters, set `among = "raters"`. Or use a graph with triangles, '
                'or `evidence = "public"`.'
                if rule.among == "neighbours"
                else f"{nobody}, since none of their partners has another rater."
            )
        if not rule.hears_strangers and channels.are_all_from_strangers():
            raise InputError(
                f"{nobody} who is also its partner, and {rule.kind!r} gives a say only to those "
                "who have served the rater. Use another rule."
            )

    def spare_profiles(self) -> Array:
        """For each group whose members each have their own profile, the end of its profiles."""
        groups = zip(self.scenario.population.values(), self.drawn_groups, strict=True)
        return np.array(
            [-1 if g.behaviour.variants else d.first + len(d.chains.initial) for g, d in groups]
        )

    def restock(self, profiles: Array, arriving: Array) -> Array:
        """Keep the profiles that are in use, renumber them in place, and draw spare ones.

        There are enough for the newcomers of these groups. Returns each group's first spare one.
        """
        self._restocked += 1
        spare, earlier = self.spare_profiles(), profiles.copy()
        groups, first = list[DrawnGroup](), 0
        for index, (name, group) in enumerate(self.scenario.population.items()):
            old, behaviour = self.drawn_groups[index], group.behaviour
            own = (old.first <= earlier) & (earlier < old.first + len(old.chains.initial))
            numbers, chains, drawn = earlier[own] - old.first, old.chains, old.drawn
            if not behaviour.variants:
                used, numbers = np.unique(numbers, return_inverse=True)
                count = max(LEAST_STOCK, len(used), int((arriving == index).sum()))
                rng = np.random.default_rng(self.key(f"newcomers {name} {self._restocked}"))
                new = {path: draw.draw(rng.random(count)) for path, draw in behaviour.draws.items()}
                with behaviour.blamed():
                    parts = zip(chains, behaviour.chains(new), strict=True)
                chains = Chain(*(np.concatenate([kept[used], more]) for kept, more in parts))
                drawn = {path: np.concatenate([drawn[path][used], new[path]]) for path in new}
                spare[index] = first + len(used)
            profiles[own] = first + numbers
            groups.append(DrawnGroup(first, chains, drawn))
            first += len(chains.initial)
        self._drawn = groups, profiles
        del self.setting
        return spare

    @cached_property
    def setting(self) -> Setting:
        """What plug-ins are told. Chains are padded with unreachable states to one size."""
        states = max(group.chains.initial.shape[-1] for group in self.drawn_groups)
        parts = zip(*(_padded(group.chains, states) for group in self.drawn_groups), strict=True)
        chains = Chain(*map(np.concatenate, parts))
        return self.scenario.setting._replace(chains=chains)

    @cached_property
    def _drawn(self) -> tuple[list[DrawnGroup], Array]:
        drawn_groups, first = [], 0
        profiles = np.zeros(self.network.principals, np.uint32)
        for index, (name, group) in enumerate(self.scenario.population.items()):
            members = np.flatnonzero(self.groups == index).astype(np.uint32)
            with group.behaviour.blamed():
                chosen, chains, drawn = self._draw(name, group.behaviour, members)
            drawn_groups.append(DrawnGroup(first, chains, drawn))
            profiles[members] = first + chosen
            first += len(chains.initial)
        return drawn_groups, profiles

    def _draw(self, name: str, behaviour: Behaviour, members: Array) -> tuple[Any, Chain, Any]:
        """Each member's profile within its group, and the profiles' chains and drawn values."""

        def numbers(purpose: object, who: Array) -> Array:
            rng = np.random.default_rng(self.key(f"behaviour {name} {purpose}"))
            return rng.random(self.network.principals)[who]

        if variants := behaviour.variants:
            drawn = {
                path: np.fromiter((each[path] for each in variants.values), object)
                for path in behaviour.draws
            }
            if not drawn:
                return 0, variants.chains, drawn
            chosen = np.searchsorted(
                thresholds(variants.probabilities), numbers("", members), "right"
            )
            return chosen, variants.chains, drawn
        one = sum(part[0].nbytes for part in behaviour.sample)
        limits.require_memory(f"A chain for each member of {name!r}", 6 * one * len(members))
        # An empty group still needs a chain, to give the tables their shape.
        who = members if len(members) else np.zeros(1, int)
        arrays = {path: draw.draw(numbers(path, who)) for path, draw in behaviour.draws.items()}
        return np.arange(len(members)), behaviour.chains(arrays), arrays


def _padded(chains: Chain, states: int) -> Chain:
    count, own, outcomes = chains.emission.shape
    if own == states:
        return chains
    padded = Chain(
        np.zeros((count, states)),
        np.tile(np.eye(states), (count, 1, 1)),
        np.full((count, states, outcomes), 1 / outcomes),
    )
    padded.initial[:, :own], padded.emission[:, :own] = chains.initial, chains.emission
    padded.transition[:, :own, :own] = chains.transition
    return padded
