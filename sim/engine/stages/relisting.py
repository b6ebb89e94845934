"""Witnesses' channels are listed anew, if the tick's edits have changed who can hear whom.

A channel that was there before keeps its report, and a witness its record.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.population.world import ABSENT, REWIRED, Edits
from trustsim.sim.channels import Audience, Channels, fill
from trustsim.sim.engine.evidence import Evidence
from trustsim.sim.engine.hearsay import UNKNOWN
from trustsim.sim.engine.program import Now, Outdated, Stage
from trustsim.sim.engine.state import Nodes, State

NEW = -1


class Origins(NamedTuple):
    """The index that each witness, and each channel, had before, or `NEW`. Either list is empty if
    nothing is kept for its kind."""

    witnesses: Array
    channels: Array


def stages(state: State, evidence: Evidence, outdating: Callable[[Now], None]) -> Iterator[Stage]:
    if not (hearsay := evidence.hearsay):
        return
    rule, moved, channels = hearsay.rule, hearsay.moved, hearsay.channels
    edits, roles = state.population.edits, (state.setup.roles(evidence.name), hearsay.roles)
    yield Stage(_notice, edits, state.nodes, bool(rule.sample), *roles, moved)

    def make_room(now: Now) -> None:
        outdating(now)
        hearsay.make_room()
        raise Outdated

    remembers = hearsay.draft is not None and (rule.overrides("start") or rule.loss > 0)
    records, held = (kept if remembers else kept[:0] for kept in (hearsay.records, hearsay.held))
    origins = Origins(np.zeros(len(records), int), np.zeros(len(held), int))
    if hearsay.draft:
        audience = state.setup.audience(rule, hearsay.roles)._replace(partners=state.edges.partners)
        lists = audience, channels, hearsay.draft, origins
        yield Stage(_relist, moved, edits.kinds, *lists, len(hearsay.room), then=make_room)
    else:  # Most runs never move a channel, and so need neither the room nor that kernel.
        yield Stage(_is_set, moved, then=make_room)
    if rule.overrides("start"):
        yield Stage(_carry, moved, origins.witnesses, records, records.copy(), hearsay.blank)
    if rule.loss:
        unheard = np.full(1, UNKNOWN, held.dtype)
        yield Stage(_carry, moved, origins.channels, held, held.copy(), unheard)


@kernel
def _notice(
    now: Now, edits: Edits, nodes: Nodes, sampled: bool, by_group: Array, roles: Array, moved: Array
) -> None:
    """Bring each node's role up to date, and note whether any has changed, or an edge has moved.

    An empty place has nothing to tell, so it need be left out only of a sample.
    """
    moved[0] = False
    for node in edits.nodes[: edits.length[0]]:
        role, wanted = roles[node], by_group[nodes.groups[node]]
        identities = 0 if sampled and nodes.status[node] == ABSENT else wanted.identities
        moved[0] |= role.identities != identities or role.listens != wanted.listens
        moved[0] |= edits.kinds[node] & REWIRED > 0
        role.identities, role.listens = identities, wanted.listens


@kernel
def _is_set(now: Now, flag: Array) -> bool:
    return flag[0]


@kernel
def _relist(
    now: Now,
    moved: Array,
    edited: Array,
    audience: Audience,
    channels: Channels,
    draft: Channels,
    origins: Origins,
    widest: int,
) -> bool:
    """Returns True, with the channels as they were, if the new ones need more room."""
    if not moved[0]:
        return False
    if not fill(audience, draft, channels, edited):
        return True
    for edge in range(len(audience.partners)):
        if draft.starts[edge + 1] - draft.starts[edge] > widest:
            return True
    if len(origins.witnesses):
        _trace_witnesses(channels, draft, len(audience.roles), origins.witnesses)
    if len(origins.channels):
        _trace_channels(channels, draft, origins)
    _copy(draft.starts, channels.starts, len(draft.starts))
    _copy(draft.listed, channels.listed, draft.sizes[0].channels)
    _copy(draft.witnesses, channels.witnesses, draft.sizes[0].witnesses)
    _copy(draft.sizes, channels.sizes, 1)
    return False


def _copy(source: Array, target: Array, length: int) -> None:
    for index in range(np.uint64(length)):
        target[index] = source[index]


def _trace_witnesses(old: Channels, new: Channels, nodes: int, origins: Array) -> None:
    """Both lists have principals and then Sybils, each in order of rater, so they are read side by
    side. ``latest`` has each principal's last place so far in the old list."""
    before, after = old.sizes[0], new.sizes[0]
    for first, end, seen, old_end in (
        (0, after.principals, 0, before.principals),
        (after.principals, after.witnesses, before.principals, before.witnesses),
    ):
        latest = np.full(nodes, NEW)
        for index in range(first, end):
            witness = new.witnesses[index]
            while seen < old_end and old.witnesses[seen].rater <= witness.rater:
                latest[old.witnesses[seen].principal], seen = seen, seen + 1
            place = latest[witness.principal]
            known = place != NEW and old.witnesses[place].rater == witness.rater
            later_aliases = np.int64(old.witnesses[place].alias) - np.int64(witness.alias)
            origins[index] = place - later_aliases if known and later_aliases >= 0 else NEW
    _leave_in_place(origins, after.witnesses)


def _trace_channels(old: Channels, new: Channels, origins: Origins) -> None:
    """``latest`` has each old witness's last channel so far."""
    latest = np.full(len(old.witnesses), NEW)
    for edge in range(len(old.starts) - 1):
        for index in range(old.starts[edge], old.starts[edge + 1]):
            latest[old.listed[index].witness] = index
        for index in range(new.starts[edge], new.starts[edge + 1]):
            witness = origins.witnesses[new.listed[index].witness]
            place = NEW if witness == NEW else latest[witness]
            same = (
                place >= old.starts[edge] and old.listed[place].source == new.listed[index].source
            )
            origins.channels[index] = place if same else NEW
    _leave_in_place(origins.channels, new.sizes[0].channels)


def _leave_in_place(origins: Array, first: int) -> None:
    for index in range(first, len(origins)):
        origins[index] = index


@kernel
def _carry(now: Now, moved: Array, origins: Array, kept: Array, spare: Array, blank: Array) -> None:
    """Move what is kept to its new places, by way of the spare array."""
    if not moved[0]:
        return
    for index, origin in enumerate(origins):
        if origin != index:
            spare[index] = blank[0] if origin == NEW else kept[origin]
    for index, origin in enumerate(origins):
        if origin != index:
            kept[index] = spare[index]
