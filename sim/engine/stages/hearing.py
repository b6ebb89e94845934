"""Witnesses send their reports, and a rule weighs those that a rater last heard."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from trustsim.agents.compiler.intrinsics import prefetch, scratch
from trustsim.agents.compiler.kernels import Function, kernel
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.randomness import position, uniform_at
from trustsim.agents.witnesses.rule import WitnessRule, copy_counts, total
from trustsim.sim.channels import NO_EDGE, Channels
from trustsim.sim.engine.evidence import Evidence
from trustsim.sim.engine.hearsay import UNKNOWN, HearsayArrays
from trustsim.sim.engine.lists import AHEAD, Lists, listed
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.stages.reporting import Rounds, batch_of, sending
from trustsim.sim.engine.state import State

CACHED = 2**14
"""The reports on so many edges stay in the processor's cache. More are fetched early."""


class Exchange:
    """The stages of one trust model's witness rule."""

    def __init__(self, state: State, evidence: Evidence, rule: WitnessRule) -> None:
        assert evidence.hearsay
        self.state, self.evidence, self.hearsay = state, evidence, evidence.hearsay
        self.rule, self.lossy = rule, rule.loss > 0
        with rule.blamed():
            self.parameters = rule.records(state.setup.setting)

    def combining(self, edges: Lists) -> Stage:
        """Brings these edges' combined rows up to date."""
        loop = self.rule.bind(_combining, "asks", "weigh", "combine", lossy=self.lossy)
        return self._stage(loop, self.evidence.ledger.rows, edges, self.hearsay.room)

    def observing(self, meetings: Lists) -> Iterator[Stage]:
        """Sets the reports on the partners who were met beside what they served."""
        if self.rule.overrides("observe") or self.rule.overrides("asks"):
            yield self._stage(self.rule.bind(_observing, "observe", lossy=self.lossy), meetings)

    def passing_on(self, arrived: Array) -> Iterator[Stage]:
        """Sends and delivers reports, and notes in ``arrived[0]`` whether any do arrive."""
        rule, rounds = self.rule, Rounds(self.rule.every, first=self.rule.every)
        timing = rounds, rule.delay
        yield from sending(self.state, rounds, self.evidence.told.rows, self.hearsay.sent)
        yield Stage(_deliver, timing, self.hearsay.arrays, arrived)
        if self.lossy or rule.overrides("hear"):
            loop = rule.bind(_hearing, "hear", lossy=self.lossy)
            losses = self.state.setup.key("loss"), rule.loss
            yield self._stage(loop, self.evidence.ledger.rows, timing, losses)

    def _stage(self, loop: kernel, *more: object) -> Stage:
        shared = self.parameters, self.hearsay.channels, self.hearsay.arrays
        return Stage(loop, *shared, *more, culprit=type(self.rule).__name__)


def _channels_of(channels: Channels, edge: int) -> range:
    starts = channels.starts
    return range(np.uint32(starts[edge]), np.uint32(starts[np.uint32(edge + 1)]))


def _fetch_reports(channels: Channels, hearsay: HearsayArrays, edge: int, lossy: bool) -> None:
    for index in _channels_of(channels, edge):
        prefetch(hearsay.heard, index if lossy else channels.listed[index].source)
        prefetch(hearsay.witnesses, channels.listed[index].witness)


@kernel
def _deliver(now: Now, timing: tuple[Rounds, int], hearsay: HearsayArrays, arrived: Array) -> None:
    rounds, delay = timing
    batch = batch_of(now.tick - delay, rounds, hearsay.sent)
    arrived[0] = len(batch) > 0
    if delay:  # Or else they arrive where they were sent.
        for edge in range(len(batch)):
            copy_counts(batch[edge].counts, hearsay.arrived[edge].counts)


@cache
def _hearing(hear: Function, lossy: bool) -> Function:
    def loop(
        now: Now,
        parameters: Array,
        channels: Channels,
        hearsay: HearsayArrays,
        rows: Array,
        timing: tuple[Rounds, int],
        losses: tuple,
    ) -> None:
        (rounds, delay), (key, loss) = timing, losses
        sent_at = now.tick - delay
        batch = batch_of(sent_at, rounds, hearsay.sent)
        for edge in range(np.uint32(len(batch))):
            # The rule's work on a copy of the rater's counts can be done once for all reports.
            own = scratch(rows[edge].counts)
            copy_counts(rows[edge].counts, own)
            for index in _channels_of(channels, edge):
                witness, source = channels.listed[index].witness, channels.listed[index].source
                report = hearsay.heard[index if lossy else source].counts
                if lossy:
                    if uniform_at(position(key, witness, sent_at)) < loss:
                        continue
                    copy_counts(batch[source].counts, report)
                if total(report) > 0:
                    hear(parameters[0], hearsay.witnesses[witness], sent_at, own, report)

    return loop


@cache
def _combining(asks: Function, weigh: Function, combine: Function, lossy: bool) -> Function:
    def weigh_all(
        rule: Record,
        channels: Channels,
        hearsay: HearsayArrays,
        rows: Array,
        edge: int,
        room: Array,
        in_order: bool,
    ) -> int:
        """Put into the room what each report on this edge's partner is worth, and count them.

        If the edges come ``in_order``, so do the channels, and later ones' reports are fetched.
        """
        own, count = rows[edge].counts, 0
        for index in _channels_of(channels, edge):
            witness, source = channels.listed[index].witness, channels.listed[index].source
            if in_order and not lossy:
                later = channels.listed[min(index + 2 * AHEAD, len(channels.listed) - 1)]
                prefetch(hearsay.heard, later.source)
            told = hearsay.heard[index if lossy else source].counts
            if total(told) > 0:
                report, standing = scratch(own), scratch(own)
                copy_counts(told, report)
                if channels.witnesses[witness].edge != NO_EDGE:
                    copy_counts(rows[channels.witnesses[witness].edge].counts, standing)
                weigh(rule, hearsay.witnesses[witness], standing, own, report)
                for outcome in range(len(own)):
                    room[np.uint32(count), outcome] = report[outcome]
                count += 1
        return count

    def loop(
        now: Now,
        parameters: Array,
        channels: Channels,
        hearsay: HearsayArrays,
        rows: Array,
        wanted: Lists,
        room: Array,
    ) -> None:
        rule, edges = parameters[0], listed(wanted, now)
        large, whole = len(rows) > CACHED, len(edges) == len(rows)
        for place in range(len(edges)):
            if large and not whole and place + 2 * AHEAD < len(edges):
                prefetch(channels.listed, channels.starts[edges[place + 2 * AHEAD]])
                _fetch_reports(channels, hearsay, edges[place + AHEAD], lossy)
            edge = edges[place]
            counts = hearsay.combined[edge].counts
            copy_counts(rows[edge].counts, counts)
            if hearsay.asking[edge] == UNKNOWN:
                hearsay.asking[edge] = bool(asks(rule, rows[edge].counts))
            if hearsay.asking[edge]:
                heard = weigh_all(rule, channels, hearsay, rows, edge, room, large and whole)
                combine(rule, counts, room[:heard])

    return loop


@cache
def _observing(observe: Function, lossy: bool) -> Function:
    def loop(
        now: Now, parameters: Array, channels: Channels, hearsay: HearsayArrays, meetings: Lists
    ) -> None:
        for meeting in listed(meetings, now):
            hearsay.asking[meeting.edge] = UNKNOWN
            for index in _channels_of(channels, meeting.edge):
                channel = channels.listed[index]
                report = hearsay.heard[index if lossy else channel.source].counts
                if total(report) > 0:
                    witness = hearsay.witnesses[channel.witness]
                    observe(parameters[0], witness, report, np.int64(meeting.outcome))

    return loop
