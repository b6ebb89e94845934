"""Exact results for imitation between two groups whose payoffs are fixed.

Who belongs to which group is then a Markov chain, in which one principal changes at a time. On a
complete graph only the number of mutants matters. On any other, all 2ᴺ states are solved for.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logsumexp, softmax

from trustsim.agents.choices.choice import Everyone
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.population.imitation import BirthDeath, DeathBirth, Fermi
from trustsim.analysis.theory.assumptions import NoResult, check_world
from trustsim.sim.network import Network
from trustsim.sim.scenario import Scenario
from trustsim.sim.scenario.group import Group

MOST_PRINCIPALS = 12
"""On a graph that is not complete."""
STRONGEST = 1e200
"""No stronger selection changes a result, and sums of its products with payoffs stay finite."""
LEAST_CHANCE = 1e-250
"""Beside a smaller chance, those that have been rounded to 0 could matter."""


class Game(NamedTuple):
    """Each array has an entry for the residents, and then one for the mutants."""

    network: Network
    rule: type
    selection: float
    gives: Array
    """What a rater gains from a meeting with a member."""
    keeps: Array
    """What that member gains from it."""

    @property
    def is_complete(self) -> bool:
        return self.network.edges == self.network.principals * (self.network.principals - 1)


def fixation(scenario: Scenario, resident: str, mutant: str) -> float:
    """The chance that one mutant, placed at random, takes over in the end, without mutation.

    Raises `NoResult`, which says why, where that is not known exactly.
    """
    game = _game(scenario, resident, mutant)
    if scenario.evolution and scenario.burn_in % scenario.evolution.every:
        raise NoResult("the mutant comes between two revisions, so its first payoff is mixed")
    if game.is_complete:
        up, down, _ = _steps(game)
        # ρ = 1 / Σₖ Πⱼ≤ₖ (down_j / up_j), for k from 0 to N − 1.
        return float(np.exp(-logsumexp(np.r_[0, np.cumsum(down[1:-1] - up[1:-1])])))
    moves, mutants = _moves(game, mutation=0)
    leaving, chances = _reduced(moves, kept=2), np.r_[0, 1, np.zeros(len(moves) - 2)]
    for state in range(2, len(moves)):
        chances[state] = moves[state, :state] @ chances[:state] / leaving[state]
    return float(chances[mutants == 1].mean())


def long_run_share(scenario: Scenario, group: str) -> float:
    """A group's long-run mean share, in a scenario that has one other group, and mutation."""
    mutation = scenario.evolution.mutation if scenario.evolution else 0
    others = [name for name in scenario.population if name != group]
    if len(others) != 1 or not mutation:
        raise NoResult("the long-run share needs mutation, this group and one other")
    game = _game(scenario, others[0], group)
    if game.is_complete:
        up, down, is_mutant = _steps(game)
        up = (1 - mutation) * np.exp(up) + mutation * (1 - is_mutant)
        down = (1 - mutation) * np.exp(down) + mutation * is_mutant
        chances = softmax(np.r_[0, np.cumsum(np.log(up[:-1] / down[1:]))])
        return float(chances @ np.linspace(0, 1, len(chances)))
    moves, mutants = _moves(game, mutation)
    leaving, weights = _reduced(moves, kept=1), np.ones(len(moves))
    for state in range(1, len(moves)):
        weights[state] = weights[:state] @ moves[:state, state] / leaving[state]
    return float(np.average(mutants, weights=weights) / game.network.principals)


def adjacency(network: Network) -> sparse.csr_array:
    """A 1 for each edge, in its rater's row."""
    parts = np.ones(network.edges), network.partners.astype(int), network.offsets
    return sparse.csr_array(parts, (network.principals,) * 2)


def _game(scenario: Scenario, resident: str, mutant: str) -> Game:
    check_world(scenario, frozenset({"evolution"}))
    evolution, groups = scenario.evolution, scenario.population
    if not evolution or not scenario.payoff or not groups.keys() >= {resident, mutant}:
        raise NoResult("it needs a scenario with [evolution] and these two groups")
    if type(evolution.rule) not in (Fermi, DeathBirth, BirthDeath) or evolution.revisers > 1:
        raise NoResult("exact results assume a built-in rule, and one reviser at a time")
    if len(scenario.all_rules) > 1:
        raise NoResult("other rules change the population too")
    if scenario.network.random:
        raise NoResult("each run has another graph")
    gains = scenario.payoff.by_outcome(scenario.outcomes)
    gives, keeps = gains[:, [_sure_outcome(name, groups[name]) for name in (resident, mutant)]]
    network, selection = scenario.network.build(0), min(evolution.selection, STRONGEST)
    return Game(network, type(evolution.rule), selection, gives, keeps)


def _sure_outcome(name: str, group: Group) -> int:
    behaviour = group.behaviour
    possible = np.flatnonzero(behaviour.sample.emission.any((0, 1)))
    sure = len(possible) == 1 and behaviour.variants and not behaviour.overrides("steer")
    if not sure or type(group.partner) is not Everyone:
        raise NoResult(
            f"payoffs are not fixed unless {name!r} always serves one outcome, and meets everyone"
        )
    return int(possible[0])


def _steps(game: Game) -> tuple[Array, Array, Array]:
    """On a complete graph, for 0 to N mutants: the logarithms of the chances that imitation adds
    one and removes one, and the chance that the reviser is a mutant."""
    size = game.network.principals
    mutants = np.arange(size + 1.0)
    residents, others = size - mutants, size - 1
    # Everybody is served by all but itself.
    lead = game.selection * (others * np.diff(game.keeps) - np.diff(game.gives)).item()

    def log_share(ours: Array, theirs: Array, lead: float) -> Array:
        """Of the fitness of so many, beside others whose log fitness is lower by the lead."""
        return -np.logaddexp(0, np.log(theirs.clip(0)) - np.log(ours.clip(0)) - lead)

    def log_gain(ours: Array, theirs: Array, lead: float) -> Array:
        if game.rule is DeathBirth:
            return np.log(theirs / size) + log_share(ours, theirs - 1, lead)
        if game.rule is BirthDeath:
            return log_share(ours, theirs, lead) + np.log(theirs / others)
        return np.log(theirs / size * ours / others) - np.logaddexp(0, -lead)

    with np.errstate(divide="ignore"):
        up, down = log_gain(mutants, residents, lead), log_gain(residents, mutants, -lead)
        parent = np.exp(log_share(mutants, residents, lead))
    return up, down, (mutants - parent) / others if game.rule is BirthDeath else mutants / size


def _moves(game: Game, mutation: float) -> tuple[Array, Array]:
    """The chances of moves from each state to the others, and each state's number of mutants.

    The states with none and with all come first, and the others by their number of mutants.
    """
    size = game.network.principals
    if size > MOST_PRINCIPALS:
        raise NoResult(f"the graph is not complete, and has over {MOST_PRINCIPALS} principals")
    edges = adjacency(game.network).toarray()
    if connected_components(edges, connection="strong")[0] > 1:
        raise NoResult("some principals cannot reach others")
    bits = 2 ** np.arange(size)
    mutants = (np.arange(2**size)[:, None] & bits > 0).astype(int)
    states = np.argsort(mutants.sum(1) % size, kind="stable")
    mutants = mutants[states]
    payoffs = game.gives[mutants] @ edges.T + game.keeps[mutants] * edges.sum(0)
    log_fitness, steps = game.selection * payoffs, edges / edges.sum(1, keepdims=True)

    # copies[state, i, j] is the chance that i revises and copies j.
    revises = np.full(mutants.shape, 1 / size)
    if game.rule is DeathBirth:
        copies = softmax(np.where(edges, log_fitness[:, None, :], -np.inf), axis=2) / size
    elif game.rule is BirthDeath:
        copies = softmax(log_fitness, axis=1)[:, None, :] * steps.T
        revises = copies.sum(2)
    else:
        copies = steps * expit(log_fitness[:, None, :] - log_fitness[:, :, None]) / size
    differs = mutants[:, :, None] != mutants[:, None, :]
    flips = (1 - mutation) * (copies * differs).sum(2) + mutation * revises
    moves = np.zeros((len(states), len(states)))
    np.put_along_axis(moves, np.argsort(states)[states[:, None] ^ bits], flips, axis=1)
    return moves, mutants.sum(1)


def _reduced(moves: Array, kept: int) -> Array:
    """Takes states out of the chain from the last, and gives each one's chance of then leaving.

    State reduction (Grassmann, Taksar and Heyman) never subtracts, so rare moves stay exact.
    """
    leaving = np.zeros(len(moves))
    for state in reversed(range(kept, len(moves))):
        leaving[state] = moves[state, :state].sum()
        if leaving[state] < LEAST_CHANCE:
            raise NoResult("selection is so strong that a mixed population may never move on")
        _bypass(moves, state, np.flatnonzero(moves[state, :state]), leaving[state])
    return leaving


@kernel
def _bypass(moves: Array, state: int, targets: Array, leaving: float) -> None:
    """Lead each move into the state on to where the chain goes from there."""
    for source in range(state):
        share = moves[source, state] / leaving
        if share > 0:
            for target in targets:
                moves[source, target] += share * moves[state, target]
