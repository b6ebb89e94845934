"""Trust is worked out for the coming tick, for those who act on it."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from trustsim.agents.compiler.arguments import reads
from trustsim.agents.compiler.intrinsics import prefetch, scratch
from trustsim.agents.compiler.kernels import Function, Kernel, kernel
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.metrics.metric import mean_outcome
from trustsim.agents.population.world import ABSENT
from trustsim.agents.trust.ledger import LedgerArrays
from trustsim.agents.trust.steps import is_distribution, note
from trustsim.sim.engine.evidence import Evidence, Reputations
from trustsim.sim.engine.lists import AHEAD, Lists, list_of, listed, new_lists
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.stages import consulting
from trustsim.sim.engine.stages.hearing import Exchange
from trustsim.sim.engine.state import State
from trustsim.sim.engine.workspace import Workspace


class Trusting:
    """The stages that keep one model's trust, and its reputations, up to date."""

    def __init__(self, state: State, evidence: Evidence) -> None:
        self.state, self.evidence, name = state, evidence, evidence.name
        rule, choices = evidence.model.witnesses, state.scenario.informed_choices
        self.exchange = Exchange(state, evidence, rule) if rule else None
        self.keeps_reputations = name in state.watched
        self.keeps_trust = (
            self.keeps_reputations
            or any(rule.trust == name for _, _, rule in state.scenario.all_rules)
            or any(choice.trust == name and not choice.ranking for choice in choices)
            or any(metric.reads_trust for metric in state.sums.turn_metrics)
        )
        """Whether any stage reads this trust. Otherwise it is worked out when asked for."""

    def keeps(self, reputations: bool) -> bool:
        """Whether each tick leaves the trust up to date and, if they are asked for, reputations."""
        return self.keeps_reputations if reputations else self.keeps_trust

    def before_rating(self, workspace: Workspace) -> Iterator[Stage]:
        if self.exchange:
            if not self.keeps_trust:
                yield self.exchange.combining(workspace.chosen)
            yield from self.exchange.observing(workspace.meetings)

    def after_rating(self, workspace: Workspace) -> Iterator[Stage]:
        arrived = np.zeros(1, bool)
        if self.exchange:
            yield from self.exchange.passing_on(arrived)
        if self.keeps_trust and self.evidence.public:
            yield from self.over(list_of(np.arange(len(self.evidence.trust))), reputations=False)
        elif self.keeps_trust:
            stale = workspace.chosen
            if (spreads := self._spreads()) or self.exchange:
                stale = new_lists(workspace.lanes, workspace.most_edges)
                offsets = self.state.edges.offsets
                yield Stage(_list_stale, offsets, workspace.chosen, spreads, arrived, stale)
            yield from self.over(stale, self.keeps_reputations)

    def after_edits(self, edges: Lists) -> Iterator[Stage]:
        """Goes over these edges, or over the public records of those who were edited."""
        edits = self.state.population.edits
        rows = Lists(edits.nodes[None], edits.length[None]) if self.evidence.public else edges
        return self.over(rows, self.keeps_reputations)

    def over(self, rows: Lists, reputations: bool) -> Iterator[Stage]:
        """Works out these rows' trust."""
        evidence, ledger, state = self.evidence, self.evidence.ledger, self.state
        if self.exchange:
            yield self.exchange.combining(rows)
        if ledger.listed:
            yield from consulting.on_rows(state, evidence, rows)
        else:
            yield Stage(
                Kernel(_trusting(ledger.forecast, evidence.public, ledger.is_doubted)),
                ledger.arrays._replace(rows=evidence.rows),
                (state.edges.partners, state.nodes.profiles),
                rows,
                evidence.trust,
                then=lambda now: ledger.refuse(),
                culprit=ledger.suspects(),
            )
        if reputations and not evidence.public:
            graph = state.setup.network.raters, state.edges.partners, state.nodes
            holds = state.holds(evidence.name)
            yield Stage(_credit, graph, holds, evidence.trust, rows, evidence.reputations)

    def _spreads(self) -> bool:
        """Whether a tick can change the trust along an edge on which nobody met."""
        model, rule = self.evidence.model, self.evidence.model.witnesses
        if self.evidence.ledger.in_context:  # It may read the time.
            return True
        drifts = self.state.chains.ticking and reads(model.scalar("predict"), 2)
        weighs_anew = rule is not None and (rule.overrides("observe") or reads(rule.weigh, 2))
        return drifts or weighs_anew or model.pools()


@kernel
def _list_stale(
    now: Now, offsets: Array, chosen: Lists, spreads: bool, arrived: Array, stale: Lists
) -> None:
    """List the chosen edges, or all of the tile's if change spreads or reports have arrived."""
    first, edges, everything = offsets[now.low], listed(chosen, now), spreads or arrived[0]
    stale.lengths[now.lane, 0] = offsets[now.high] - first if everything else len(edges)
    rows = listed(stale, now)
    for index in range(len(rows)):
        rows[index] = first + index if everything else edges[index]


@cache
def _trusting(forecast: Function, public: bool, doubted: bool) -> Function:
    def loop(now: Now, ledger: LedgerArrays, graph: tuple, stale: Lists, trust: Array) -> bool:
        """Stops, and returns True, at a prediction that is no distribution."""
        (parameters, rows, marks, refused), (partners, profiles) = ledger, graph
        for row in listed(stale, now):
            p, profile = scratch(refused[0].p), profiles[row if public else partners[row]]
            forecast(parameters, profile, rows[row], marks[row], now.tick + 1, p)
            if doubted and not is_distribution(p):
                note(refused[0], p, marks[row].ratings)
                return True
            trust[row] = mean_outcome(p) / (len(p) - 1)
        return False

    return loop


@kernel
def _credit(
    now: Now, graph: tuple, holds: Array, trust: Array, stale: Lists, reputations: Reputations
) -> None:
    """Replace what these edges have added to their partners' reputations."""
    (raters, partners, nodes), (totals, credits) = graph, reputations
    nobody, edges = np.uint32(len(nodes.groups)), listed(stale, now)
    for index, edge in enumerate(edges):
        prefetch(totals, partners[edges[min(index + AHEAD, len(edges) - 1)]])
        later = edges[min(index + 4 * AHEAD, len(edges) - 1)]
        prefetch(credits, later)
        prefetch(raters, later)
        prefetch(partners, later)
        prefetch(trust, later)
        credit, rater, partner = credits[edge], raters[edge], partners[edge]
        present = (nodes.status[rater] != ABSENT) & (nodes.status[partner] != ABSENT)
        if not (present & holds[nodes.groups[rater]] & (partner != rater)):
            partner = nobody
        if partner != credit.partner:
            _replace(totals[credit.partner], credit.trust, 0.0, -1)
            credit.partner, credit.trust = partner, 0.0
            totals[partner].raters += 1
        _replace(totals[partner], credit.trust, trust[edge], 0)
        credit.trust = trust[edge]


def _replace(total: Record, old: float, new: float, more_raters: int) -> None:
    # Multiples of 2⁻²⁶ add up exactly, so no rounding builds up over a long run.
    old_coarse, new_coarse = (old + 2.0**26) - 2.0**26, (new + 2.0**26) - 2.0**26
    total.coarse += new_coarse - old_coarse
    total.fine += (new - new_coarse) - (old - old_coarse)
    total.raters += more_raters
    total.mean = (total.coarse + total.fine) / total.raters if total.raters else np.nan
