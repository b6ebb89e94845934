"""Trust models that read their context, or run in Python, take a tick's ratings as one list."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from trustsim.agents.compiler.kernels import Function, Kernel, kernel
from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.metrics.metric import mean_outcome
from trustsim.agents.trust.context import new_contexts
from trustsim.agents.trust.ledger import RATING, ignore
from trustsim.agents.trust.steps import is_distribution, note
from trustsim.sim.engine.evidence import Evidence
from trustsim.sim.engine.lists import Lists, listed
from trustsim.sim.engine.program import Now, Stage
from trustsim.sim.engine.state import State
from trustsim.sim.engine.workspace import Workspace

NO_RATER = -1


class Agenda(NamedTuple):
    """A list for the model, with room for its predictions."""

    ratings: Array
    contexts: Array
    predictions: Array
    length: Array
    attributes: Array
    """For each of the model's columns, its value at each node and then for no node."""
    of_rater: Array
    """Whether each column is the rater's, or else the partner's."""


def on_meetings(
    state: State, workspace: Workspace, evidence: Evidence, order: Array
) -> tuple[list[Stage], Array]:
    """Stages that predict the meetings and learn from them in this order, if one is given, and the
    array in which they leave each meeting's prediction."""
    agenda = _agenda(evidence, workspace.most_meetings)
    sybils = max(group.sybils for group in state.scenario.population.values()) * evidence.public
    in_place = np.zeros_like(agenda.predictions)
    stages = [
        Stage(_list_meetings, workspace.meetings, order, evidence.public, agenda),
        _consulting(evidence, agenda, 1 + sybils),
        Stage(_put_in_place, order, agenda, in_place),
    ]
    return stages, in_place


def on_rows(state: State, evidence: Evidence, rows: Lists) -> Iterator[Stage]:
    """Stages that work out these rows' trust. A public row's is for no rater in particular."""
    agenda, ledger = _agenda(evidence, rows.items.shape[1]), evidence.ledger
    graph = state.setup.network.raters, state.edges.partners, state.nodes.profiles
    yield Stage(_list_rows, rows, graph, evidence.public, agenda)
    yield _consulting(evidence, agenda, 0)
    yield Stage(_note_trust, agenda, ledger.refused, evidence.trust, then=lambda _: ledger.refuse())


def context_along(state: State, evidence: Evidence, edge: int) -> Array:
    """A list of one context, for the next meeting along an edge."""
    agenda = _agenda(evidence, 1)
    whom = int(state.setup.network.raters[edge]), int(state.edges.partners[edge])
    Kernel(_enter, compiled=False)(agenda, 0, (0, 0, state.tick + 1), *whom)
    return agenda.contexts


def _agenda(evidence: Evidence, room: int) -> Agenda:
    ledger = evidence.ledger
    return Agenda(
        np.zeros(room, np.dtype(RATING, align=True)),
        new_contexts(room, len(ledger.columns)),
        np.zeros(room, ledger.refused.dtype),
        np.zeros(1, int),
        evidence.attributes,
        np.array([name.startswith("rater.") for name in ledger.columns], bool),
    )


def _consulting(evidence: Evidence, agenda: Agenda, copies: int) -> Stage:
    ledger, room = evidence.ledger, len(agenda.ratings)
    route = ledger.route(agenda.contexts) if ledger.compiled else ledger.script(room, room * copies)
    p = agenda.predictions["p"]

    def finish(now: Now) -> None:
        if ledger.compiled:
            ledger.refuse()
        length = agenda.length[0]
        ledger.play(route, agenda.contexts[:length], evidence.rows, p[:length])

    loop = Kernel(_going_over(ledger.loop_along(route, ignore), ledger.compiled))
    arguments = route.state, ledger.marks, ledger.refused, agenda
    return Stage(loop, *arguments, then=finish, culprit=ledger.suspects())


@cache
def _going_over(over_list: Function, compiled: bool) -> Function:
    def loop(now: Now, route: tuple, marks: Array, refused: Array, agenda: Agenda) -> bool:
        """Returns True if the calls are still to be made, or a prediction was no distribution."""
        ratings = agenda.ratings[: agenda.length[0]]
        failed = over_list(route, marks, refused, ratings, (), agenda.predictions)
        return failed if compiled else len(ratings) > 0

    return loop


def _enter(agenda: Agenda, index: int, about: tuple, rater: Any, partner: Any) -> Record:
    """Put a question about (row, profile, tick) on the list, and return it."""
    rating, context = agenda.ratings[index], agenda.contexts[index]
    rating.row, rating.profile, rating.time = about
    context.rater, context.partner, context.time = rater + 1, partner + 1, rating.time
    for column in range(len(agenda.of_rater)):
        node = rater if agenda.of_rater[column] else partner
        context.columns[column] = agenda.attributes[column, node]
    return rating


@kernel
def _list_meetings(now: Now, lists: Lists, order: Array, public: int, agenda: Agenda) -> None:
    meetings = listed(lists, now)
    agenda.length[0] = len(meetings)
    for index in range(len(meetings)):
        meeting = meetings[order[index]] if len(order) else meetings[index]
        about = meeting.partner if public else meeting.edge, meeting.profile, now.tick
        rating = _enter(agenda, index, about, np.int64(meeting.rater), np.int64(meeting.partner))
        # A public record has what was told, as often as Sybils told it.
        rating.outcome = meeting.told if public else meeting.outcome
        rating.copies = meeting.copies if public else 1


@kernel
def _put_in_place(now: Now, order: Array, agenda: Agenda, in_place: Array) -> None:
    for index in range(agenda.length[0]):
        in_place[np.int64(order[index]) if len(order) else index] = agenda.predictions[index]


@kernel
def _list_rows(now: Now, lists: Lists, graph: tuple, public: int, agenda: Agenda) -> None:
    (raters, partners, profiles), rows = graph, listed(lists, now)
    agenda.length[0] = len(rows)
    for index, row in enumerate(rows):
        rater = NO_RATER if public else np.int64(raters[row])
        partner = np.int64(row if public else partners[row])
        _enter(agenda, index, (row, profiles[partner], now.tick + 1), rater, partner)


@kernel
def _note_trust(now: Now, agenda: Agenda, refused: Array, trust: Array) -> bool:
    """Stops, and returns True, at a prediction that is no distribution."""
    for index in range(agenda.length[0]):
        p = agenda.predictions[index].p
        if not is_distribution(p):
            note(refused[0], p, agenda.predictions[index].observations)
            return True
        trust[agenda.ratings[index].row] = mean_outcome(p) / (len(p) - 1)
    return False
