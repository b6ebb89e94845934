"""One run of a scenario, as a Mesa model."""

import gc
import warnings
import weakref
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import mesa
import numpy as np

from trustsim.agents.errors import Blame, InputError
from trustsim.agents.principal import MODELS, Principal
from trustsim.sim.collector import Collector
from trustsim.sim.engine.engine import Engine, Progress
from trustsim.sim.hooks import AgentHooks
from trustsim.sim.layout import Tally
from trustsim.sim.limits import cores
from trustsim.sim.roster import Roster
from trustsim.sim.scenario import Scenario
from trustsim.sim.setup import Setup

LARGE_EDGES = 100_000


class TrustNetwork(mesa.Model):
    """Principals who meet, predict and rate each other.

    ``rng`` is the seed, by default the scenario's. With the same seed, this is the run that a study
    makes as that ``replicate``. Further keywords set dotted keys of the scenario, so Mesa's
    ``batch_run`` can sweep them. Without a scenario, which is how ``SolaraViz`` resets a model, it
    starts the latest model of its class again.

    The model's ``datacollector`` collects at the start and after each `step`. It has each trust
    model's mean of each metric in that tick, as ``"fading.squared_error"``, and any reporters given
    here. If you replace it with your own, call that one's ``collect`` yourself.
    """

    _latest: ClassVar[weakref.WeakValueDictionary[type, Any]] = weakref.WeakValueDictionary()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        MODELS[cls.__name__] = cls

    def __init__(
        self,
        scenario: Scenario | None = None,
        rng: Any = None,
        *,
        replicate: int = 0,
        model_reporters: dict[str, Any] | None = None,
        agent_reporters: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(scenario, Scenario):
            given = self._latest_given(scenario)
            scenario, first_rng, replicate, model_reporters, agent_reporters = given
            rng = first_rng if rng is None else rng
        assert scenario is not None
        scenario = scenario.with_values({"sweep": {}, "cases": {}} | kwargs) if kwargs else scenario
        self._given = scenario, rng, replicate, model_reporters, agent_reporters
        if scenario.model and not isinstance(self, scenario.model):
            raise InputError(f"The scenario's `model` is {scenario.model.__name__}, so make that.")
        seed = scenario.seed if rng is None else rng
        if not isinstance(seed, Integral):
            seed = np.random.default_rng(seed).integers(2**53)
        setup = Setup(scenario, int(seed), replicate)
        if setup.network.edges > LARGE_EDGES:
            gc.collect()  # Every Mesa model refers to itself, so finished ones wait for this.
        self._roster: Any = None  # Mesa must not make the agents while it starts.
        super().__init__(rng=int(setup.key("agents")))
        self.engine = Engine(setup)
        self._roster, self._hooked = Roster(self, self.engine), False
        self._agents_made = self._agents_removed = 0
        self._reporters = model_reporters, agent_reporters
        if any(group.agent for group in scenario.population.values()):
            self._hook_agents()
            self._roster.update()
        if model_reporters or agent_reporters:
            self.datacollector = self._collector
        TrustNetwork._latest[type(self)] = self

    @property
    def tick(self) -> int:
        """The ticks that are complete."""
        return self.engine.state.tick

    @property
    def graph(self) -> Any:
        """The network, as a networkx graph. The run follows changes to its edges."""
        return self._roster.graph.current()

    @graph.setter
    def graph(self, graph: Any) -> None:
        raise InputError("A run's graph cannot be replaced. Edit it, or give it as the `network`.")

    def step(self) -> None:
        """Advance one tick, and collect its data."""
        collector = self._collector
        self._note_tick()
        collector.collect(self)

    def advance(
        self, ticks: int, workers: int | None = None, progress: Progress | None = None
    ) -> None:
        """Advance many ticks at full speed, by default on every core, without calling `step`."""
        self._take_edits()
        self.engine.require_ticks(ticks)
        # A collector may be asked for the last tick's means.
        noted = ticks > 0 and "_collector" in vars(self)
        self.engine.advance(ticks - int(noted), cores() if workers is None else workers, progress)
        self._take_edits()
        self._catch_up()
        if noted:
            self._note_tick()

    def tallies(self) -> dict[str, Tally]:
        """Each trust model's sums so far, in the cells of ``engine.layout``."""
        return self.engine.tallies()

    @cached_property
    def datacollector(self) -> mesa.DataCollector:
        return self._collector

    @property
    def principals(self) -> list[Any]:
        """The agents in the order of the graph's nodes, with None for an empty place."""
        self._populated()
        return self._roster.principals

    @property
    def agents(self) -> Any:
        return self._populated().agents

    @property
    def agents_by_type(self) -> Any:
        return self._populated().agents_by_type

    @property
    def agent_types(self) -> Any:
        return self._populated().agent_types

    def register_agent(self, agent: Any) -> None:
        self._roster.update()
        super().register_agent(agent)
        # Mesa 3.3 counts ids in a table that would keep every model alive, and is not copied.
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
        agent.unique_id = self._agents_made = self._agents_made + 1
        if not isinstance(agent, Principal):
            self._roster.others[agent] = None
        if not isinstance(agent, Principal) or any(type(agent).overridden):
            self._hook_agents()

    def deregister_agent(self, agent: Any) -> None:
        super().deregister_agent(agent)
        self._agents_removed += 1
        if isinstance(agent, Principal):
            self._roster.dismiss(agent)
        else:
            del self._roster.others[agent]

    def remove_all_agents(self) -> None:
        for agent in list(self.agents):
            agent.remove()

    @cached_property
    def _collector(self) -> Collector:
        try:
            self.engine.state.require_truth()
        except InputError as error:
            warnings.warn(f"{error} Until then, its means are NaN.", stacklevel=2)
        collector = Collector(self.engine.state, *self._reporters)
        collector.collect(self)
        return collector

    def _note_tick(self) -> None:
        self._take_edits()
        self._collector.make_room()
        self.engine.step(self._collector.program)
        self._catch_up()

    def _catch_up(self) -> None:
        self._roster.catch_up()
        if self.engine.state.tick == self.engine.layout.ticks:
            self.running = False

    def _take_edits(self) -> None:
        if self._agents_made and len(super().agents) != self._agents_made - self._agents_removed:
            raise InputError(
                "`model.agents` was changed in place, which Mesa does not pass on. To take an "
                "agent out of the run, call its `remove()`."
            )
        self._roster.graph.apply_edits()
        if self.engine.scenario.reads_weights:
            self._roster.graph.check_weights()

    def _hook_agents(self) -> None:
        if not self._hooked:
            self._hooked = True
            self.engine.open()
            for evidence in self.engine.state.evidence.values():
                evidence.allow_lies()
            self.engine.hook(AgentHooks(self._roster))

    def _populated(self) -> Any:
        if self._roster:
            self._roster.graph.apply_edits()
            self._roster.update()
        return super()

    def _latest_given(self, scenario: Any) -> Any:
        from_mesa = scenario is None or type(scenario).__module__.startswith("mesa.")
        if not from_mesa or type(self) not in TrustNetwork._latest:
            raise InputError(
                "Give a Scenario, from `scenarios.load(name)` or `Scenario.parse(table)`."
            )
        return TrustNetwork._latest[type(self)]._given


def start(scenario: Scenario, seed: int | None = None, replicate: int = 0) -> TrustNetwork:
    """The scenario's Mesa model, of its own class if it names one."""
    call = f"{scenario.model.__name__}(scenario, rng=, replicate=)" if scenario.model else None
    with Blame(call):
        return (scenario.model or TrustNetwork)(scenario, rng=seed, replicate=replicate)


def play(
    model: TrustNetwork, ticks: int, workers: int = 1, progress: Progress | None = None
) -> None:
    """Go on for so many ticks, as a study does: through `step` if a subclass overrides it."""
    name, end = type(model).__name__, model.tick + ticks
    while (start := model.tick) < end:
        if not model.running:
            raise InputError(
                f"{name}.running was set to False by tick {start}, but figures are of whole runs. "
                "Let it run on, or lower the scenario's `ticks`."
            )
        if type(model).step is TrustNetwork.step:
            # The last tick goes alone, so that an agent which has stopped the run is noticed.
            model.advance(max(end - start - 1, 1), workers, progress)
            continue
        model.step()
        if model.tick == start:
            raise InputError(f"{name}.step must call `super().step()`.")
        if progress:
            progress((model.tick - start) / model.engine.layout.ticks)
