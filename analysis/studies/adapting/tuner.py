"""Tune the trust models at every point. All searches take their next generation together."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing

from trustsim.agents.errors import InputError
from trustsim.analysis.studies.adapting.objective import loss, metric_for
from trustsim.analysis.studies.adapting.optimiser import Values
from trustsim.analysis.studies.adapting.search import Search
from trustsim.analysis.studies.running.identities import replaced
from trustsim.analysis.studies.running.plan import Plan
from trustsim.analysis.studies.running.sweep import Point
from trustsim.analysis.studies.storage.store import Store
from trustsim.sim.scenario import Scenario

Simulate = Callable[[Plan, Store, str], Mapping[int, BaseException]]
"""Stores a plan's simulations, as a stage of this name. Returns the errors, by point."""


class Tuner:
    """``scenarios`` are the plan's points, with the values that have been found so far."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self._asked = [point.scenario for point in plan.points]
        self.scenarios = [replaced(each, tune={}) if each.tune else each for each in self._asked]
        self.searches: dict[str, Search] = {}
        """By their keys, so that points share those that they have in common."""
        self.failures: dict[int, BaseException] = {}
        self._begun: dict[tuple[int, str], Search] = {}
        self.waiting = {
            index: models for index, each in enumerate(self._asked) if (models := _to_tune(each))
        }
        """The models that each point has yet to tune."""
        asked = {p.model for each in self._asked if each.tune for p in each.tuning.parameters}
        if idle := asked.difference(*self.waiting.values()):
            raise InputError(
                f"tune: {min(idle)!r} can change none of the metrics that have a better direction, "
                'so there is nothing to tune it for. Add one such as "squared_error".'
            )
        self._under_way = self._catch_up()

    def searches_at(self, index: int) -> list[Search]:
        """A point's searches, in the order of its models."""
        places = ((index, model) for model in self._asked[index].trust)
        return [self._begun[place] for place in places if place in self._begun]

    def finish(self, simulate: Simulate) -> None:
        generation = 0
        while self._under_way:
            generation += 1
            self._try(self._under_way, simulate, f"tuning, round {generation}")
            self._under_way = self._catch_up()

    def _catch_up(self) -> list[Search]:
        """Apply what searches have found, and return those that need more trials."""
        searches = [search for index in list(self.waiting) for search in self._catch_up_at(index)]
        return list(dict.fromkeys(searches))  # Points may share one.

    def _catch_up_at(self, index: int) -> Iterator[Search]:
        models = self.waiting[index]
        for model in list(models):
            search = self._search(index, model)
            if search.error:
                self.failures[index] = search.error
                models.clear()
                break
            if search.step.wanted:
                yield search
                if model in self._asked[index].drivers:
                    break  # The others are tuned in the world that this one makes.
                continue
            self.scenarios[index] = self.scenarios[index].with_values(search.keys(search.best))
            models.remove(model)
        if not models:
            del self.waiting[index]

    def _search(self, index: int, model: str) -> Search:
        if (index, model) not in self._begun:
            point, tuning = self.scenarios[index], self._asked[index].tuning
            metric = metric_for(point, model)
            assert metric
            search = Search(self._plan, point, tuning, model, metric)
            if search.key not in self.searches:
                search.recall(self._store)
            self._begun[index, model] = self.searches.setdefault(search.key, search)
        return self._begun[index, model]

    def _try(self, searches: list[Search], simulate: Simulate, stage: str) -> None:
        """Run the trials that are wanted as one study, so that they share what they can."""
        points: list[Point] = []
        places: dict[Search, dict[Values, int]] = {search: {} for search in searches}
        for search in searches:
            for values in search.step.wanted:
                try:
                    points.append(Point({}, search.trial(values)))
                except InputError as error:
                    search.error = _blamed(search, values, error)
                    break
                places[search][values] = len(points) - 1
        if not points:
            return
        trials = self._plan.with_points(points)
        trials.records = ()
        with closing(Store()) as scratch:
            failures = simulate(trials, scratch, stage)
            for search, own in places.items():
                for values in (values for values, index in own.items() if index in failures):
                    search.error = search.error or _blamed(search, values, failures[own[values]])
                if not search.error:
                    losses = {v: loss(trials, i, search.model, scratch) for v, i in own.items()}
                    search.learn(losses, self._store)


def _to_tune(point: Scenario) -> list[str]:
    """The models that have parameters and a metric to tune them for, any that steers first."""
    if not point.tune:
        return []
    tuned = [m for m in point.trust if point.tuning.of_model(m) and metric_for(point, m)]
    steering = [model for model in tuned if model in point.drivers]
    if len(steering) > 1:
        raise InputError(
            f"tune: {steering[0]!r} and {steering[1]!r} both steer the run, so the best setting of "
            "each depends on the other's. Tune one of them, or give each a case of its own."
        )
    return steering + [model for model in tuned if model not in steering]


def _blamed(search: Search, values: Values, error: BaseException) -> BaseException:
    if not isinstance(error, InputError):
        return error
    setting = ", ".join(f"{key} = {value:g}" for key, value in search.keys(values).items())
    return InputError(f"tune: with {setting}: {error}")
