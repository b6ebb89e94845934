"""What one trust model's raters have been told by their witnesses, and along which channels."""

from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.records import Array, pack_state
from trustsim.agents.population.world import ABSENT
from trustsim.agents.witnesses.rule import WitnessRule
from trustsim.sim import limits
from trustsim.sim.channels import Channels, list_channels, require_room
from trustsim.sim.setup import Setup

UNKNOWN = -1
SPARE = 1.25
"""Arrays that have to grow are made so much larger than is needed, so that they seldom do."""


class HearsayArrays(NamedTuple):
    """The reports, and what raters have made of them."""

    sent: Array
    """(messages under way, edges): the counts that were sent, in a ring."""
    arrived: Array
    """The latest report from each edge that has had time to arrive."""
    heard: Array
    """If messages can be lost, the latest report along each channel. A new one's is `UNKNOWN`.
    Otherwise all who hear of an edge hold the same report, and this is ``arrived``."""
    witnesses: Array
    """The record that a rater keeps on each witness."""
    asking: Array
    """What `WitnessRule.asks` says of each edge's own counts, or `UNKNOWN` once they change."""
    combined: Array
    """Each edge's row, with the counts that its rater predicts from."""


class Hearsay:
    """One model's channels and reports."""

    def __init__(
        self, model: str, rule: WitnessRule, setup: Setup, status: Array, own: Array
    ) -> None:
        setup.require_witnesses(model, rule)
        self.rule, self.channels = rule, setup.channels(model)
        self.roles = setup.roles(model)[setup.groups]
        """Each node's, as it was when the channels were listed."""
        if rule.sample and ABSENT in status:
            self.roles["identities"][status == ABSENT] = 0
            self.channels = list_channels(setup.audience(rule, self.roles))
        self.subjects = setup.network.partners.copy()
        """The partner whom each edge's reports are about."""
        self.moved = np.zeros(1, bool)
        """Whether the latest edits have changed who can hear whom."""
        self.draft: Channels | None = None
        """Where channels are listed anew. Until they first move, they may be other models' too."""

        with rule.blamed():
            self.blank = pack_state(rule.start(setup.setting))
        report = np.dtype([("counts", float, (setup.setting.outcomes,))])
        under_way = 1 + min(rule.delay, setup.scenario.ticks) // rule.every
        held, witnesses = len(self.channels.listed) * (rule.loss > 0), len(self.channels.witnesses)
        size = report.itemsize * (held + (under_way + 1) * len(own))
        size += self.blank.itemsize * witnesses
        limits.require_memory("Keeping the witnesses' reports", size)
        self.sent = np.zeros((under_way, len(own)), report)
        self.delayed = np.zeros(len(own) if rule.delay else 0, report)
        self.held = np.zeros(held, report)
        self.records = self.blank.repeat(witnesses)
        self.asking, self.combined = np.full(len(own), UNKNOWN, np.int8), own.copy()
        self.room = np.zeros((np.diff(self.channels.starts).max(), setup.setting.outcomes))
        """For the reports on any one edge, while they are weighed."""

    @property
    def arrays(self) -> HearsayArrays:
        arrived = self.delayed if self.rule.delay else self.sent[0]
        heard = self.held if self.rule.loss else arrived
        return HearsayArrays(self.sent, arrived, heard, self.records, self.asking, self.combined)

    def make_room(self) -> None:
        """Replace the arrays with ones that have room to spare, for a draft that did not fit."""
        wanted, (starts, listed, witnesses, sizes) = self.draft or self.channels, self.channels
        require_room(wanted.sizes)
        channel_count, witness_count, _ = wanted.sizes.item()
        self.channels = Channels(
            starts.copy(),
            _widened(listed, channel_count),
            _widened(witnesses, witness_count),
            sizes.copy(),
        )
        self.draft = Channels(*map(np.zeros_like, self.channels))
        self.records = _widened(self.records, witness_count)
        self.held = _widened(self.held, channel_count) if self.rule.loss else self.held
        self.room = _widened(self.room, np.diff(wanted.starts).max())


def _widened(array: Array, needed: int) -> Array:
    length = max(len(array), int(SPARE * needed) + 1)
    # Moving what is kept takes as much again.
    limits.require_memory("Keeping the witnesses' reports", 2 * length * array.itemsize)
    wider = np.zeros((length, *array.shape[1:]), array.dtype)
    wider[: len(array)] = array
    return wider
