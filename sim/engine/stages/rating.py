"""Each trust model predicts the tick's meetings, is scored, and learns from them."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from trustsim.agents.compiler.intrinsics import add_multiple, prefetch, scratch
from trustsim.agents.compiler.kernels import Function, Kernel, kernel
from trustsim.agents.compiler.records import Array
from trustsim.agents.metrics.scoring import Scorer
from trustsim.agents.randomness import position, uniform_at
from trustsim.agents.trust.ledger import Ledger, LedgerArrays, ignore
from trustsim.agents.trust.steps import is_distribution, note
from trustsim.sim.engine import splits
from trustsim.sim.engine.evidence import Evidence
from trustsim.sim.engine.lists import AHEAD, Lists, listed
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.stages import consulting
from trustsim.sim.engine.stages.recording import Recording
from trustsim.sim.engine.state import State
from trustsim.sim.engine.sums import observation_bin
from trustsim.sim.engine.workspace import Workspace

MANY = 2**12
"""A tile of more meetings does not stay in the processor's cache, so its rows are fetched early."""


def stages(state: State, workspace: Workspace, recording: Recording) -> Iterator[Stage]:
    scorer = Scorer(state.sums.metrics, state.setup.setting)
    workspace.seals += scorer.seals
    if any(map(_shuffles, state.evidence.values())):
        yield Stage(_shuffle, state.setup.key("order"), workspace.chosen, workspace.shuffled)
    for index, evidence in enumerate(state.evidence.values()):
        ledger, source = evidence.ledger, evidence.rows
        workspace.seals.append(ledger.seal)
        order = workspace.shuffled.items[0] if _shuffles(evidence) else np.zeros(0, np.uint32)
        if ledger.listed:  # It predicts and learns in stages of its own, and is only scored here.
            consulted, source = consulting.on_meetings(state, workspace, evidence, order)
            yield from consulted
        # A row that only its rater writes to can learn as soon as it has predicted.
        shared = evidence.public or evidence.model.pools()
        learns = not (shared or ledger.listed)
        yield _prediction(state, workspace, recording, scorer, index, source, learns)
        if shared and not ledger.listed:
            yield _lesson(ledger, workspace, order, evidence.public, as_told=evidence.public)
        if evidence.told is not ledger:
            yield _lesson(evidence.told, workspace, order, evidence.public, as_told=True)


def _lesson(
    ledger: Ledger, workspace: Workspace, order: Array, public: bool, as_told: bool
) -> Stage:
    loop = Kernel(_learning(ledger.learn, public, as_told), ledger.compiled)
    return Stage(loop, ledger.arrays, workspace.meetings, order, culprit=ledger.suspects())


def _shuffles(evidence: Evidence) -> bool:
    """In the raters' order, a shared row that forgets would give the last group the most weight."""
    return evidence.model.pools() or (evidence.public and not evidence.model.ignores_order())


def _prediction(
    state: State,
    workspace: Workspace,
    recording: Recording,
    scorer: Scorer,
    index: int,
    source: Array,
    learns: bool,
) -> Stage:
    """``source`` has the rows to predict from or, for a listed model, the meetings' predictions."""
    sums, evidence = state.sums, list(state.evidence.values())[index]
    ledger, (lanes, ticks, models, *_) = evidence.ledger, sums.by_tick.shape
    loop = _predicting(
        *((ignore, ignore) if ledger.listed else (ledger.forecast, ledger.learn)),
        scorer.score_all,
        splits.adding(state.layout.splits),
        public=evidence.public,
        fetches=evidence.public or workspace.most_meetings > MANY,
        learns=learns,
        doubted=ledger.is_doubted,
        witnessed=evidence.hearsay is not None,
        answered=ledger.listed,
    )
    cells = sums.by_tick.reshape(lanes, ticks, models, -1), sums.by_count.reshape(lanes, models, -1)
    by_split = splits.SplitSums(sums.by_split[index], state.tenures()[1], state.layout.burn_in)
    return Stage(
        Kernel(loop, scorer.compiled),
        ledger.arrays,
        source,
        workspace.meetings,
        (scorer.panel, state.chains.truths, index, *cells, by_split),
        (recording.predictions[index], recording.length),
        then=lambda now: ledger.refuse(),
        culprit=ledger.suspects(*scorer.metrics),
    )


def _fetch_row(ledger: LedgerArrays, meetings: Array, index: int, public: bool) -> None:
    if index < len(meetings):
        row = meetings[index].partner if public else meetings[index].edge
        prefetch(ledger.rows, row)
        prefetch(ledger.marks, row)


@cache
def _predicting(
    forecast: Function,
    learn: Function,
    score_all: Function,
    add_to_splits: Function,
    public: bool,
    fetches: bool,
    learns: bool,
    doubted: bool,
    witnessed: bool,
    answered: bool,
) -> Function:
    def loop(
        now: Now, ledger: LedgerArrays, source: Array, lists: Lists, scoring: tuple, kept: tuple
    ) -> bool:
        """Stops, and returns True, at a prediction that is no distribution."""
        parameters, rows, marks, refused = ledger
        panel, truths, model, by_tick, by_count, by_split = scoring
        by_tick, by_count = by_tick[now.lane, now.bin, model], by_count[now.lane, model]
        meetings, (predictions, recorded) = listed(lists, now), kept
        for index in range(len(meetings)):
            meeting = meetings[index]
            if fetches:
                _fetch_row(ledger, meetings, index + AHEAD, public)
            row, profile = meeting.partner if public else meeting.edge, meeting.profile
            outcome, mark = np.int64(meeting.outcome), marks[row]
            p, observations = scratch(refused[0].p), mark.ratings
            if answered:
                add_multiple(p, 1.0, source[index].p)
                observations = source[index].observations
            else:
                forecast(
                    parameters, profile, source[row] if witnessed else rows[row], mark, now.tick, p
                )
            if learns:
                learn(parameters, profile, rows[row], mark, now.tick, outcome)
            if doubted and not is_distribution(p):
                note(refused[0], p, observations)
                return True
            scores = scratch(panel[0].scores)
            score_all(panel[0], p, truths[meeting.truth].p, outcome, scores)
            count_cell = np.uint32(meeting.count_cell + observation_bin(observations))
            add_multiple(by_tick[meeting.tick_cell].sums, 1.0, scores)
            add_multiple(by_count[count_cell].sums, 1.0, scores)
            add_to_splits(by_split, now, meeting, p, scores)
            if len(predictions):
                note(predictions[recorded[0] + index], p, observations)
        return False

    return loop


@cache
def _learning(learn: Function, public: bool, as_told: bool) -> Function:
    def loop(now: Now, ledger: LedgerArrays, lists: Lists, order: Array) -> None:
        parameters, rows, marks, _ = ledger
        meetings = listed(lists, now)
        for index in range(len(meetings)):
            if len(order):
                prefetch(meetings, order[index + 2 * AHEAD])
            if public:
                later = order[index + AHEAD] if len(order) else index + AHEAD
                _fetch_row(ledger, meetings, later, public)
            meeting = meetings[order[index]] if len(order) else meetings[index]
            row = meeting.partner if public else meeting.edge
            outcome = np.int64(meeting.told if as_told else meeting.outcome)
            # Sybils repeat a rating on a public record. Elsewhere they repeat the whole row.
            is_heard = meeting.copies > 0 or not as_told
            for _ in range(meeting.copies if public else int(is_heard)):
                learn(parameters, meeting.profile, rows[row], marks[row], now.tick, outcome)

    return loop


@kernel
def _shuffle(now: Now, key: np.uint64, chosen: Lists, shuffled: Lists) -> None:
    """The inside-out Fisher–Yates shuffle."""
    edges, order = listed(chosen, now), listed(shuffled, now)
    for index in range(len(edges)):
        other = np.uint32(uniform_at(position(key, edges[index], now.tick)) * (index + 1))
        order[index] = order[other]
        order[other] = index
