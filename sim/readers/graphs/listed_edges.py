"""The edges that a file lists, and the rules that give them a direction."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trustsim.agents.errors import InputError
from trustsim.sim.network import Network, attribute_arrays
from trustsim.sim.readers.columns import INTEGER

STATED = "the file says so"
_RECIPROCATED = 0.1
"""The share of edges also listed in reverse at which a list is taken to be directed."""


@dataclass(frozen=True)
class ListedEdges:
    """`raters` and `partners` are indices into `labels`."""

    format: str
    raters: Any
    partners: Any
    labels: NDArray[Any]
    weights: Any = None
    one_way: Any = None
    """What the file shows, for all edges at once or for each. None if it shows nothing."""
    why: str = STATED
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def network(self, directed: bool | None) -> tuple[Network, str, str]:
        """The network, whether it is "directed", "undirected" or "mixed", and why."""
        if directed is False:
            return self._build(False), "undirected", "directed = false is set"
        if self.one_way is None:
            if directed:
                return self._build(True), "directed", "directed = true is set"
            return self._by_reciprocity()
        one_way = np.asarray(self.one_way, bool)
        if one_way.all():
            return self._build(True), "directed", self.why
        if not one_way.any():
            if directed:
                raise InputError(
                    "the file says that its edges are undirected. Remove directed = true"
                )
            return self._build(False), "undirected", self.why
        raters, partners = np.asarray(self.raters), np.asarray(self.partners)
        back = ~one_way & (raters != partners)
        weights = self.weights
        if weights is not None:
            weights = np.append(weights, np.asarray(weights)[back])
        raters, partners = np.append(raters, partners[back]), np.append(partners, raters[back])
        both = replace(self, raters=raters, partners=partners, weights=weights)
        return both._build(True), "mixed", self.why

    def _by_reciprocity(self) -> tuple[Network, str, str]:
        network = self._build(True)
        share = _reciprocated(network)
        if share >= _RECIPROCATED:
            return network, "directed", f"{share:.0%} of the edges are also listed in reverse"
        if share > 0:
            raise InputError(
                "the file does not say whether its edges are directed, and only a few are listed "
                "both ways. Beside `file`, set directed = false if each edge goes both ways, or "
                "directed = true if only the first node rates the second"
            )
        del network
        return self._build(False), "undirected", "no edge is also listed in reverse"

    def _build(self, directed: bool) -> Network:
        return Network.from_edges(
            self.raters,
            self.partners,
            self.labels,
            directed=directed,
            weights=self.weights,
            attributes=self.attributes,
        )


@dataclass
class Drawing:
    """Nodes and edges with attributes, gathered one at a time from markup."""

    nodes: dict[Hashable, dict[str, Any]] = field(default_factory=dict)
    edges: list[tuple[Hashable, Hashable, bool | None, Any]] = field(default_factory=list)
    """Each one's source, target, whether it is one-way, and weight."""

    def add_node(self, node: Hashable, attributes: Mapping[str, Any]) -> None:
        if node is None or node in self.nodes:
            raise InputError(
                "a node has no id" if node is None else f"two nodes have the id {node!r}"
            )
        self.nodes[node] = dict(attributes)

    def add_edge(
        self,
        source: Hashable,
        target: Hashable,
        one_way: bool | None,
        attributes: Mapping[str, Any],
    ) -> None:
        if source is None or target is None:
            raise InputError(f"edge {len(self.edges) + 1} lacks its source or its target")
        weight = attributes.get("weight", attributes.get("Weight", attributes.get("value")))
        self.edges.append((source, target, one_way, weight))

    def listed(self, kind: str, *, numbered: bool = False) -> ListedEdges:
        """Where a format only numbers its nodes, their labels name them, if each has its own."""
        sources, targets, one_way, weights = ([edge[i] for edge in self.edges] for i in range(4))
        nodes = dict(self.nodes)
        nodes.update({end: {} for end in sources + targets if end not in nodes})
        index = {node: i for i, node in enumerate(nodes)}
        names = [str(data["label"]) for data in nodes.values() if numbered and "label" in data]
        if len(set(names)) < len(nodes):
            names = list(map(str, nodes))
        if len(set(names)) < len(nodes):
            raise InputError("one id is written both as a number and as text. Write it one way")
        whole = all(re.fullmatch(INTEGER, name) for name in names)
        weighted = any(weight is not None for weight in weights)
        return ListedEdges(
            kind,
            [index[source] for source in sources],
            [index[target] for target in targets],
            np.array(names, np.int64 if whole else object),
            [1 if weight is None else weight for weight in weights] if weighted else None,
            None if None in one_way else one_way,
            attributes=attribute_arrays(nodes.values()),
        )


def only_graph(graphs: list[Any]) -> Any:
    """The graph in a file whose format allows several."""
    if len(graphs) != 1:
        raise InputError(f"the file holds {len(graphs)} graphs. Save just one in it")
    return graphs[0]


def _reciprocated(network: Network) -> float:
    """The share of edges whose reverse is an edge too."""
    pairs = np.minimum(network.raters, network.partners).astype(np.uint64)
    pairs <<= 32
    pairs |= np.maximum(network.raters, network.partners)
    pairs.sort()
    return 2 * int(np.count_nonzero(pairs[1:] == pairs[:-1])) / network.edges
