"""Who can hear about whom.

Rater i hears about its partner j from a witness w, who has an edge w → j. Each such (i, w, j) is a
channel, and each of w's Sybils opens one more. Among neighbours there must also be an edge i → w,
which closes a triangle. Among raters there need not be.
"""

from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.intrinsics import prefetch
from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.errors import InputError
from trustsim.sim import limits

CHANNEL = np.dtype([("witness", np.uint32), ("source", np.uint32)])
"""The ``source`` is the edge w → j."""
WITNESS = np.dtype([(name, np.uint32) for name in ("rater", "principal", "alias", "edge")])
"""An identity as one rater knows it. The ``alias`` is 0 for the principal itself, and counts its
Sybils. The ``edge`` is i → w, or `NO_EDGE`, as it always is for a Sybil."""
ROLE = np.dtype([("identities", int), ("listens", int)])
"""Under how many identities a node speaks, and whether it holds the model and so hears others."""
SIZES = np.dtype([("channels", int), ("witnesses", int), ("principals", int)])
"""How many there are. The ``principals`` are the witnesses who are no Sybils."""
SEAT = np.dtype((np.record, [("rater", np.uint32), ("edge", np.uint32)]))
"""A `record`, so that its fields are attributes in an uncompiled kernel too."""
NO_EDGE = 2**32 - 1
SEARCH_COST = 24
"""A binary search takes about as long as looking at so many raters in turn."""
SEATS_AHEAD = 8
"""Seats are scattered in memory, so each is fetched so many edges early."""


class Audience(NamedTuple):
    """All that decides who can hear about whom."""

    offsets: Array
    partners: Array
    roles: Array
    """Each node's `ROLE`."""
    among_neighbours: bool
    seating: Array
    """The nodes in the order in which they sit. Among neighbours, that is their own order."""
    sample: int
    """Among raters, the most that a rater hears on one partner."""
    most_channels: int
    """Listing gives up once there are more."""


class Channels(NamedTuple):
    """The channels about edge e's partner are ``listed[starts[e]:starts[e + 1]]``.

    The witnesses are first all raters' principals, and then all raters' Sybils. Both lists are
    longer than their `SIZES`, and what lies beyond those means nothing.
    """

    starts: Array
    listed: Array
    witnesses: Array
    sizes: Array

    def principal_counts(self) -> Array:
        """For each edge, how many principals can tell its rater about its partner."""
        is_real = self.listed["witness"] < self.sizes["principals"]
        return np.diff(np.r_[0, is_real.cumsum()][self.starts])

    def are_all_from_strangers(self) -> bool:
        """Whether there are channels, but none from a witness who is a partner of its rater."""
        is_stranger, heard = self.witnesses["edge"] == NO_EDGE, self.listed[: self.starts[-1]]
        return len(heard) > 0 and bool(is_stranger[heard["witness"]].all())


class Circles(NamedTuple):
    """Partner j's raters sit in a circle, ``seats[bounds[j]:bounds[j + 1]]``."""

    bounds: Array
    seats: Array
    places: Array
    """Where each edge sits in ``seats``."""


def list_channels(audience: Audience) -> Channels:
    """Vacant edges have no channels, and nor have the edges of a node with no identity."""
    starts, sizes = np.zeros(len(audience.partners) + 1, int), np.zeros(1, SIZES)
    everybody = np.ones(len(audience.roles), np.uint8)
    while True:
        require_room(sizes)
        listed = np.zeros(sizes[0]["channels"] + 1, CHANNEL)
        channels = Channels(starts, listed, np.zeros(sizes[0]["witnesses"] + 1, WITNESS), sizes)
        if kernel(fill)(audience, channels, channels, everybody):
            return channels


def require_room(sizes: Array) -> None:
    """Refuse lists of these `SIZES` if they are past the limits."""
    channels, witnesses, _ = sizes.item()
    if channels > limits.REPORTS:
        raise InputError(
            f"Witnesses on this graph would keep over {limits.REPORTS:,} reports, one for each "
            'rater, witness and partner. Use a sparser graph, `among = "raters"` with a small '
            '`sample`, or `evidence = "public"`.'
        )
    limits.require("witnesses", witnesses, limits.EDGES)
    size = channels * CHANNEL.itemsize + witnesses * WITNESS.itemsize
    limits.require_memory("Listing the witnesses", size)


def fill(audience: Audience, channels: Channels, old: Channels, edited: Array) -> bool:
    """List the channels, and say whether they fit. If not, their sizes are at least as noted.

    Only nodes that are ``edited`` have other edges or roles than when the old ones were listed.
    """
    (offsets, partners, roles), sizes = audience[:3], channels.sizes[0]
    circles, sizes.channels, sizes.witnesses = _seat_raters(audience), 0, 0
    # Each node's edge from the latest rater who has one, and its latest number as a witness.
    edge_to, numbers = np.full(len(roles), -1), np.full(len(roles), -1)
    for rater in range(len(roles)):
        first_witness, near_an_edit = sizes.witnesses, edited[rater]
        for edge in range(offsets[rater], offsets[rater + 1]):
            edge_to[partners[edge]] = edge
            near_an_edit |= edited[partners[edge]]
            if audience.among_neighbours:  # So each witness has the number of the edge to it.
                _add_witness(channels, rater, partners[edge], 0, edge)
        for edge in range(offsets[rater], offsets[rater + 1]):
            if roles[rater].listens and _speaks(audience, rater, edge):
                if not audience.among_neighbours:
                    known = edge_to, numbers, first_witness
                    _hear_raters(audience, circles, channels, rater, edge, known)
                elif near_an_edit:
                    _hear_neighbours(audience, circles, channels, rater, edge, edge_to)
                else:
                    _hear_as_before(old, channels, edge)
            channels.starts[edge + 1] = sizes.channels
        if sizes.channels > audience.most_channels:
            return False
    sizes.principals = sizes.witnesses
    if _fit(channels) and _has_sybils(roles):
        _add_sybils(channels, roles)
    return _fit(channels)


def _speaks(audience: Audience, rater: int, edge: int) -> bool:
    return (audience.partners[edge] != rater) & (audience.roles[rater].identities > 0)


def _fit(channels: Channels) -> bool:
    """The last place in each list takes all that it has no room for."""
    sizes = channels.sizes[0]
    return sizes.channels < len(channels.listed) and sizes.witnesses < len(channels.witnesses)


def _add_witness(channels: Channels, rater: int, principal: int, alias: int, edge: int) -> None:
    sizes = channels.sizes[0]
    witness = channels.witnesses[min(sizes.witnesses, len(channels.witnesses) - 1)]
    witness.rater, witness.principal, witness.alias, witness.edge = rater, principal, alias, edge
    sizes.witnesses += 1


def _put(listed: Array, index: int, witness: int, source: int) -> None:
    channel = listed[np.uint64(min(index, len(listed) - 1))]
    channel.witness, channel.source = witness, source


def _seat_raters(audience: Audience) -> Circles:
    """Sort the edges by partner, and then by their raters' seats, by counting."""
    offsets, partners, roles = audience[:3]
    bounds = np.zeros(len(roles) + 2, np.int64)
    for rater in range(len(roles)):
        for edge in range(offsets[rater], offsets[rater + 1]):
            bounds[partners[edge] + 2] += _speaks(audience, rater, edge)
    for partner in range(len(roles)):
        bounds[partner + 2] += bounds[partner + 1]
    seats, places = np.empty(len(partners), SEAT), np.empty(len(partners), np.uint32)
    for rater in audience.seating:
        for edge in range(offsets[rater], offsets[rater + 1]):
            if _speaks(audience, rater, edge):
                place = places[edge] = bounds[partners[edge] + 1]
                seats[place].rater, seats[place].edge = rater, edge
                bounds[partners[edge] + 1] += 1
    return Circles(bounds, seats, places)


def _hear_neighbours(
    audience: Audience, circles: Circles, channels: Channels, rater: int, edge: int, edge_to: Array
) -> None:
    """Add a channel from each of the partner's raters to whom this rater has an edge."""
    partners, seats, count = audience.partners, circles.seats, channels.sizes[0].channels
    first_edge, end_edge = audience.offsets[rater], audience.offsets[rater + 1]
    first, end = circles.bounds[partners[edge]], circles.bounds[partners[edge] + 1]
    if end - first < SEARCH_COST * (end_edge - first_edge):
        for place in range(np.uint64(first), np.uint64(end)):
            seat = seats[place]
            if (edge_to[seat.rater] >= first_edge) & (seat.rater != rater):
                _put(channels.listed, count, edge_to[seat.rater], seat.edge)
                count += 1
    else:  # Searching keeps a hub from costing the square of its degree.
        for via in range(first_edge, end_edge):
            seat = seats[_search(seats, first, end, partners[via])]
            if (seat.rater == partners[via]) & (seat.rater != rater):
                _put(channels.listed, count, via, seat.edge)
                count += 1
    channels.sizes[0].channels = count


def _hear_as_before(old: Channels, channels: Channels, edge: int) -> None:
    """Add the edge's old channels, but for those of Sybils."""
    sizes = channels.sizes[0]
    for channel in old.listed[old.starts[edge] : old.starts[edge + 1]]:
        _put(channels.listed, sizes.channels, channel.witness, channel.source)
        sizes.channels += channel.witness < old.sizes[0].principals


def _search(seats: Array, first: int, end: int, rater: int) -> int:
    """The place of this rater among seats that are in order, if it has one."""
    length = end - first
    while length > 1:
        half = length // 2
        first += half * (seats[np.uint64(first + half)].rater <= rater)
        length -= half
    return first


def _hear_raters(
    audience: Audience, circles: Circles, channels: Channels, rater: int, edge: int, known: tuple
) -> None:
    """Add a channel from each of the next of the partner's raters who follow this one.

    So a sample costs no more than its size, changes little when an edge moves, and has the same
    witnesses for different partners where it can, which lets a rater get to know them.
    """
    (edge_to, numbers, first_witness), sizes = known, channels.sizes[0]
    partner, place = audience.partners[edge], np.int64(circles.places[edge])
    first, end = circles.bounds[partner], circles.bounds[partner + 1]
    prefetch(circles.seats, circles.places[min(edge + SEATS_AHEAD, len(circles.places) - 1)])
    start = sizes.channels
    sizes.channels += min(end - first - 1, audience.sample)
    if sizes.channels >= len(channels.listed):
        return
    for index in range(start, sizes.channels):
        place = place + 1 if place + 1 < end else first
        seat = circles.seats[np.uint64(place)]
        if numbers[seat.rater] < first_witness:
            numbers[seat.rater], via = sizes.witnesses, edge_to[seat.rater]
            is_partner = via >= audience.offsets[rater]
            _add_witness(channels, rater, seat.rater, 0, via if is_partner else NO_EDGE)
        _put(channels.listed, index, numbers[seat.rater], seat.edge)


def _has_sybils(roles: Array) -> bool:
    found = False
    for role in roles:
        found |= role.identities > 1
    return found


def _add_sybils(channels: Channels, roles: Array) -> None:
    """Each Sybil is a further witness, whose channels follow its owner's."""
    (starts, listed, witnesses, _), sizes = channels, channels.sizes[0]
    first_sybil = np.empty(sizes.principals + 1, np.int64)
    for number, owner in enumerate(witnesses[: sizes.principals]):
        first_sybil[number] = sizes.witnesses
        for alias in range(1, roles[owner.principal].identities):
            _add_witness(channels, owner.rater, owner.principal, alias, NO_EDGE)
    first_sybil[sizes.principals] = sizes.witnesses
    for channel in listed[: starts[-1]]:
        sizes.channels += first_sybil[channel.witness + 1] - first_sybil[channel.witness]
    if not _fit(channels):
        return
    place = sizes.channels  # The list is spread out from its end, so nothing is overwritten unread.
    for edge in range(len(starts) - 2, -1, -1):
        end, starts[edge + 1] = starts[edge + 1], place
        for index in range(end - 1, starts[edge] - 1, -1):
            owner, source = listed[index].witness, listed[index].source
            place -= 1 + first_sybil[owner + 1] - first_sybil[owner]
            _put(listed, place, owner, source)
            for sybil in range(first_sybil[owner], first_sybil[owner + 1]):
                _put(listed, place + 1 + sybil - first_sybil[owner], sybil, source)
