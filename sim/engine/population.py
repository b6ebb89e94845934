"""The part of the state that only a changing population needs."""

import numpy as np

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.population.world import NOWHERE, Edits, Links, Places
from trustsim.sim.setup import Setup


class Population:
    """Who holds each place, which edges lead to it, and the edits that are pending."""

    def __init__(self, setup: Setup, groups: Array, status: Array, partners: Array) -> None:
        network, nodes = setup.network, len(groups)
        self.places = Places(groups, status, *(np.zeros(nodes, int) for _ in range(3)))
        first_in, next_in = np.full(nodes, NOWHERE, np.int32), np.zeros(len(partners), np.int32)
        _chain_edges(partners, first_in, next_in)
        self.links = Links(network.offsets, network.raters, partners, first_in, next_in)
        kinds, rewired = np.zeros(nodes, np.uint8), np.zeros(len(partners), bool)
        self.edits = Edits(kinds, np.zeros(nodes, np.uint32), np.zeros(1, int), rewired)
        self.started = np.zeros(nodes, np.uint32)
        """The tick at whose end each node's chain started."""
        self.has_vacated = np.zeros(1, bool)
        """Whether any edge has ever been vacant."""
        self.spare = setup.spare_profiles()


@kernel
def _chain_edges(partners: Array, first_in: Array, next_in: Array) -> None:
    for edge in range(len(partners)):
        next_in[edge] = first_in[partners[edge]]
        first_in[partners[edge]] = edge
