"""What was known of an identity goes with it, and so does what it told others."""

from collections.abc import Iterator

import numpy as np

from trustsim.agents.compiler.kernels import kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.population.world import REGROUPED, RENEWED, REPLACED, Edits, Links
from trustsim.agents.randomness import position, uniform_at
from trustsim.agents.trust.ledger import LedgerArrays
from trustsim.agents.witnesses.rule import copy_counts
from trustsim.sim.channels import Channels
from trustsim.sim.engine.hearsay import UNKNOWN, HearsayArrays
from trustsim.sim.engine.lists import Lists, listed, new_lists
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.stages.changing import FORGOTTEN, NEW_PAIR, Affected
from trustsim.sim.engine.stages.trusting import Trusting
from trustsim.sim.engine.state import State


def of_model(state: State, trusting: Trusting, affected: Affected) -> Iterator[Stage]:
    """Forgets, and then works out anew the trust that may have changed."""
    evidence, stale = trusting.evidence, affected.edges
    edits, links = state.population.edits, state.population.links
    subjects = state.nodes.profiles, state.population.started
    for ledger in dict.fromkeys([evidence.ledger, evidence.told]):
        own = ledger.arrays, ledger.blank, subjects
        if evidence.public:
            yield Stage(_forget_records, edits, own)
        else:
            yield Stage(_forget_edges, edits, links.partners, affected, own)
    if trusting.keeps_reputations and not evidence.public:
        yield Stage(_zero_nodes, edits, evidence.ratings.view(np.uint64))
    if hearsay := evidence.hearsay:
        channels, voided = hearsay.channels, (edits, links.raters, affected.kinds)
        if hearsay.rule.overrides("start"):
            records = hearsay.records, hearsay.blank
            yield Stage(_forget_witnesses, edits, channels.witnesses, *records)
        yield Stage(_forget_reports, *voided, hearsay.arrays)
        if hearsay.rule.loss:
            losses = state.setup.key("loss in catching up"), hearsay.rule.loss
            yield Stage(_catch_up, *voided, channels, hearsay.arrays, losses)
        stale = new_lists(1, len(links.partners))
        yield Stage(_list_retold, edits, links, affected.kinds, hearsay.subjects, stale)
    if evidence.ledger.in_context:
        principals = evidence.ledger.principals, evidence.ledger.blank_principal
        yield Stage(_renew_principals, edits, *principals)
    if trusting.keeps_trust:
        yield from trusting.after_edits(stale)


def of_others(state: State, affected: Affected) -> Iterator[Stage]:
    for scores in state.rankings.values():  # A newcomer waits for the next ranking.
        yield Stage(_zero_nodes, state.population.edits, scores.view(np.uint64))
    for memory in state.sums.memories.values():
        yield Stage(_zero_new_pairs, affected, memory)


def _blank(own: tuple[LedgerArrays, Array, tuple], row: int, partner: int) -> None:
    ledger, blank, (profiles, started) = own
    ledger.rows[row] = blank[profiles[partner] if len(blank) > 1 else np.uint32(0)]
    # A fresh row is about the partner's chain as that started.
    ledger.marks[row].time, ledger.marks[row].ratings = started[partner], 0


def _is_about_old_chain(own: tuple, edits: Edits, partner: int) -> bool:
    """A model that is told each partner's chain starts afresh on one who has changed its group."""
    return len(own[1]) > 1 and edits.kinds[partner] & REGROUPED > 0


@kernel
def _forget_records(now: Now, edits: Edits, own: tuple) -> None:
    for node in edits.nodes[: edits.length[0]]:
        if edits.kinds[node] & RENEWED or _is_about_old_chain(own, edits, node):
            _blank(own, node, node)


@kernel
def _forget_edges(now: Now, edits: Edits, partners: Array, affected: Affected, own: tuple) -> None:
    for edge in listed(affected.edges, now):
        if affected.kinds[edge] >= FORGOTTEN or _is_about_old_chain(own, edits, partners[edge]):
            _blank(own, edge, partners[edge])


@kernel
def _zero_nodes(now: Now, edits: Edits, by_node: Array) -> None:
    for node in edits.nodes[: edits.length[0]]:
        if edits.kinds[node] & RENEWED:
            by_node[node] = 0


@kernel
def _renew_principals(now: Now, edits: Edits, principals: Array, blank: Array) -> None:
    """A fresh identity has a blank record, and an id that nobody has had."""
    for node in edits.nodes[: edits.length[0]]:
        if edits.kinds[node] & RENEWED:
            fresh = principals[node + 1].id + len(edits.kinds)
            principals[node + 1] = blank[0]
            principals[node + 1].id = fresh


@kernel
def _zero_new_pairs(now: Now, affected: Affected, by_edge: Array) -> None:
    for edge in listed(affected.edges, now):
        if affected.kinds[edge] == NEW_PAIR:
            by_edge[edge] = 0


@kernel
def _forget_witnesses(now: Now, edits: Edits, who: Array, records: Array, blank: Array) -> None:
    if edits.length[0]:
        for index, witness in enumerate(who):
            if edits.kinds[witness.principal] & RENEWED or edits.kinds[witness.rater] & REPLACED:
                records[index] = blank[0]


def _is_void(source: int, edits: Edits, raters: Array, edge_kinds: Array) -> bool:
    """Whether the report along this edge is about a former partner, or by a former identity."""
    return edge_kinds[source] >= FORGOTTEN or edits.kinds[raters[source]] & RENEWED > 0


@kernel
def _forget_reports(
    now: Now, edits: Edits, raters: Array, edge_kinds: Array, hearsay: HearsayArrays
) -> None:
    if not edits.length[0]:
        return
    for edge in range(len(edge_kinds)):
        if edge_kinds[edge] >= FORGOTTEN:
            hearsay.asking[edge] = UNKNOWN
        if _is_void(edge, edits, raters, edge_kinds):
            _empty(hearsay.arrived[edge].counts)
            for batch in range(len(hearsay.sent)):
                _empty(hearsay.sent[batch, edge].counts)


@kernel
def _catch_up(
    now: Now,
    edits: Edits,
    raters: Array,
    edge_kinds: Array,
    channels: Channels,
    hearsay: HearsayArrays,
    losses: tuple,
) -> None:
    """A lossy channel that is new, or void, starts with the latest report, unless that is lost."""
    if not edits.length[0]:
        return
    key, loss = losses
    for edge in range(len(edge_kinds)):
        for index in range(channels.starts[edge], channels.starts[edge + 1]):
            channel, held = channels.listed[index], hearsay.heard[index].counts
            is_new = edge_kinds[edge] == NEW_PAIR or held[0] == UNKNOWN
            if is_new or _is_void(channel.source, edits, raters, edge_kinds):
                _empty(held)
                if uniform_at(position(key, channel.witness, now.tick)) >= loss:
                    copy_counts(hearsay.arrived[channel.source].counts, held)


@kernel
def _list_retold(
    now: Now, edits: Edits, links: Links, edge_kinds: Array, subjects: Array, stale: Lists
) -> None:
    """List the affected edges, and those to a partner whose witnesses or reports have changed."""
    stale.lengths[0, 0] = count = 0
    if not edits.length[0]:
        return
    retold = np.zeros(len(edits.kinds), np.bool_)
    for node in edits.nodes[: edits.length[0]]:
        for edge in range(links.offsets[node], links.offsets[node + 1]):
            if edits.kinds[node] & (RENEWED | REGROUPED) or edits.rewired[edge]:
                retold[subjects[edge]] = retold[links.partners[edge]] = True
                subjects[edge] = links.partners[edge]
    for edge in range(len(edge_kinds)):
        stale.items[0, count] = edge
        count += (edge_kinds[edge] > 0) | retold[links.partners[edge]]
    stale.lengths[0, 0] = count


def _empty(counts: Array) -> None:
    for outcome in range(len(counts)):
        counts[outcome] = 0
