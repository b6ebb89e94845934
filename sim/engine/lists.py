"""The lists that the stages of one tick hand to each other. Each lane has its own."""

from typing import Any, NamedTuple

import numpy as np

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.sim.engine.program import APART, Now

MEETING = np.dtype(
    [
        ("edge", np.uint32),
        ("rater", np.uint32),
        ("partner", np.uint32),
        ("profile", np.uint32),  # The partner's index in `Setting.chains`.
        ("truth", np.uint32),  # An index in `Chains.truths`.
        ("count_cell", np.uint32),  # Where it is scored, in `Sums`.
        ("tick_cell", np.uint16),
        ("copies", np.uint16),  # How many of the rater's identities tell of it.
        ("outcome", np.uint8),
        ("told", np.uint8),  # The outcome as its rater tells it.
    ],
    align=True,
)
AHEAD = 8
"""What is scattered in memory is fetched so many items of a list early."""


class Lists(NamedTuple):
    """A lane's list is ``items[lane, :lengths[lane, 0]]``."""

    items: Array
    lengths: Array


def new_lists(lanes: int, capacity: int, dtype: Any = np.uint32) -> Lists:
    return Lists(np.zeros((lanes, capacity + APART), dtype), np.zeros((lanes, APART), int))


def list_of(items: Array) -> Lists:
    """One lane's list of these numbers."""
    return Lists(items.astype(np.uint32)[None], np.full((1, APART), len(items)))


def listed(lists: Lists, now: Now) -> Array:
    """The list of the lane that is running."""
    return lists.items[now.lane, : lists.lengths[now.lane, 0]]


@kernel
def look_up(now: Now, nodes: Array, by_node: Array, values: Array) -> None:
    """A stage that notes the value for each in a list of nodes."""
    for index in range(len(nodes)):
        values[index] = by_node[nodes[index]]
