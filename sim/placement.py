"""Which principals belong to which group."""

from collections.abc import Mapping

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError, about
from trustsim.agents.schema import unknown
from trustsim.sim.network import Network
from trustsim.sim.scenario.group import Group

UNPLACED = 255


def place(population: Mapping[str, Group], network: Network, key: np.uint64) -> Array:
    """Each principal's group, as an index. Named nodes go first, then hubs, then the rest."""
    groups = list(population.values())
    placed = np.full(network.principals, UNPLACED, np.uint8)
    for index, (name, group) in enumerate(population.items()):
        if group.nodes is not None or group.where is not None:
            with about(f"population.{name}"):
                members = _members(group, network)
                if (taken := members[placed[members] != UNPLACED]).size:
                    label, other = network.labels.item(taken[0]), list(population)[placed[taken[0]]]
                    raise InputError(f"node {label!r} is in {other!r} too")
            placed[members] = index
    sizes = _sizes(groups, network.principals, int((placed == UNPLACED).sum()))
    if len(groups) == 1 and sizes:
        return np.zeros_like(placed)
    free = np.random.default_rng(key).permutation(network.principals)
    for index in sorted(sizes, key=lambda index: not groups[index].hubs):
        free = candidates = free[placed[free] == UNPLACED]
        if groups[index].hubs:
            degree = np.diff(network.offsets) + np.bincount(network.partners, minlength=len(placed))
            candidates = free[np.argsort(-degree[free], kind="stable")]
        placed[candidates[: sizes[index]]] = index
    return placed


def _members(group: Group, network: Network) -> Array:
    if group.nodes is None:
        matches = np.ones(network.principals, bool)
        for name, value in (group.where or {}).items():
            if name not in network.attributes:
                raise unknown("node attribute", name, network.attributes)
            values = network.attributes[name].tolist()
            if value not in values:
                seen = ", ".join(list(dict.fromkeys(map(repr, values)))[:5])
                raise InputError(f"no node has {name} = {value!r}. Some have: {seen}.")
            matches &= [each == value for each in values]
        return np.flatnonzero(matches)
    index = {label: position for position, label in enumerate(network.labels.tolist())}
    # A file has no tuples, so a grid's node is written as a list.
    labels = [tuple(node) if isinstance(node, list) else node for node in group.nodes]
    for label in labels:
        if isinstance(label, dict) or label not in index:
            raise InputError(
                f"the graph has no node {label!r}. Its first is {next(iter(index))!r}."
            )
    return np.array([index[label] for label in labels], int)


def _sizes(groups: list[Group], principals: int, free: int) -> dict[int, int]:
    """The sizes of the groups that name no nodes. Shares are rounded by largest remainder."""
    exact = {
        index: group.count if group.share is None else group.share * principals
        for index, group in enumerate(groups)
        if group.nodes is None and group.where is None
    }
    rest = free - sum(filter(None, exact.values()))
    if rest < -0.5 or (None not in exact.values() and rest > 0.5):
        raise InputError(
            f"population: the groups hold {principals - rest:.10g} principals, and the graph has "
            f"{principals}. One group may leave its size out, and then takes the rest."
        )
    wanted = {index: max(rest, 0) if size is None else size for index, size in exact.items()}
    sizes = {index: int(size) for index, size in wanted.items()}
    by_remainder = sorted(sizes, key=lambda index: round(sizes[index] - wanted[index], 6))
    for index in by_remainder[: free - sum(sizes.values())]:
        sizes[index] += 1
    return sizes
