"""What all plug-ins share: validated parameters, a name, and functions for the engine's loops."""

import re
from collections.abc import Collection
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import model_validator

from trustsim.agents.chains import Chain
from trustsim.agents.compiler.arguments import require_arguments
from trustsim.agents.compiler.kernels import Function, Kernel, Template
from trustsim.agents.compiler.origins import package, unwrap
from trustsim.agents.compiler.records import Array, pack
from trustsim.agents.errors import Blame, InputError
from trustsim.agents.schema import Table, unknown


class Setting(NamedTuple):
    """What a plug-in is told of the run that it is in."""

    outcomes: int
    chains: Chain | None = None
    """The partners' distinct chains, stacked. A real log has none."""
    groups: tuple[str, ...] = ()
    group: str = ""
    """The group whose partner choice or reporting this is."""
    payoffs: Array | None = None
    """(2, outcomes): what the rater and the partner gain, if the scenario has a [payoff]."""

    @property
    def is_log(self) -> bool:
        """Whether the ratings come from a real log, which has neither chains nor groups."""
        return self.chains is None and not self.groups

    def among(self, names: Collection[str]) -> Array:
        """Whether each group is among those named, all of which must exist."""
        for name in names:
            if name not in self.groups:
                raise unknown("group", name, self.groups)
        return np.array([group in names for group in self.groups])

    def for_each_outcome(self, name: str, values: list[float] | float) -> Array:
        """The parameter of that name, given as a list or as one number for all outcomes."""
        if isinstance(values, list) and len(values) != self.outcomes:
            raise InputError(f"{name} has {len(values)} entries, for {self.outcomes} outcomes")
        return np.full(self.outcomes, values, float)


class Plugin(Table):
    """Parameters, declared as annotated attributes, and short scalar functions.

    In a scalar function ``self`` is a record of the numeric parameters and of `constants`, so it
    has no methods: share code through plain functions, which are compiled too.

    Defining a subclass makes it known to scenario files by its `kind`, which is by default its
    name in snake case. A direct subclass of this class starts a family with kinds of its own.
    """

    kind: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    kinds: ClassVar[dict[str, Any]]
    compiled: ClassVar[bool] = True
    """Set to False if the scalar functions use what numba cannot compile."""

    def __init_subclass__(cls, abstract: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if Plugin in cls.__bases__:
            cls.kinds = {}
        elif not abstract:
            snake_case = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
            cls.kind = vars(cls).get("kind", snake_case)
            for name in (cls.kind, *vars(cls).get("aliases", ())):
                if name in cls.kinds and package(cls.kinds[name]) == "trustsim":
                    raise InputError(
                        f"The kind {name!r} is built in. Give {cls.__name__} another name, "
                        f'or a line such as `kind = "my_{name}"`.'
                    )
                cls.kinds[name] = cls

    @model_validator(mode="wrap")
    @classmethod
    def _choose_class(cls, value: Any, validate: Any) -> Any:
        """Where a family is asked for, make the class that the table's ``kind`` names."""
        if Plugin not in cls.__bases__ or not isinstance(value, (str, dict)):
            return validate(value)
        table = {"kind": value} if isinstance(value, str) else dict(value)
        if "kind" not in table:
            raise InputError(f"the key 'kind' is required. Choose from: {', '.join(cls.kinds)}.")
        kind: Any = table.pop("kind")
        is_class = isinstance(kind, type) and issubclass(kind, cls)
        chosen = kind if is_class else cls.kinds.get(str(kind))
        if chosen is None:
            hint = "If it is a class of your own, import its file, or give that with --plugin."
            raise InputError(f"{unknown('kind', kind, cls.kinds)} {hint}")
        return chosen.model_validate(table)

    def constants(self, setting: Setting) -> dict[str, Any]:
        """More numbers and arrays for ``self``. Raise `InputError` if the setting does not suit."""
        return {}

    def records(self, setting: Setting) -> Array:
        """The array whose element is ``self`` in the scalar functions."""
        numbers = {name: value for name, value in self.settings().items() if _is_numeric(value)}
        return pack(numbers | self.constants(setting))

    def bind(self, template: Template, *names: str, **constants: Any) -> Kernel:
        """The template's loop, for the named scalar functions of this plug-in."""
        functions = {name: self.scalar(name) for name in names}
        return Kernel(template(**functions, **constants), self.compiled)

    def scalar(self, name: str) -> Function:
        """The scalar function of that name, which must take the arguments of its family's."""
        function = unwrap(getattr(self, name))
        if package(function) != "trustsim":
            first = [vars(base)[name] for base in type(self).__mro__ if name in vars(base)][-1]
            require_arguments(function, first, f"{type(self).__name__}.{name}")
        return function

    def blamed(self) -> Blame:
        """A context that names this plug-in in any error that its code raises."""
        return Blame(type(self).__name__)

    def overrides(self, name: str) -> bool:
        """Whether this plug-in replaces the function that its family has under that name."""
        family = next(base for base in type(self).__mro__ if Plugin in base.__bases__)
        return getattr(type(self), name) is not getattr(family, name)

    def given(self) -> dict[str, Any]:
        return ({"kind": type(self)} if hasattr(self, "kind") else {}) | super().given()

    def table(self) -> dict[str, Any]:
        return ({"kind": self.kind} if hasattr(self, "kind") else {}) | super().table()


class Seal:
    """Notices a user's write to ``self``, which would leak between raters in the threads' order."""

    def __init__(self, plugin: Plugin, records: Array, advice: str = "") -> None:
        self.name, self.records, self.advice = type(plugin).__name__, records, advice
        self.given = records.tobytes() if package(type(plugin)) != "trustsim" else b""

    def check(self) -> None:
        if self.given and self.records.tobytes() != self.given:
            raise InputError(
                f"{self.name} breaks the contract: it writes to `self`, which all raters share. "
                + (self.advice or "For working space, use `scratch`.")
            )


def _is_numeric(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return bool(value) and all(map(_is_numeric, value))
    return isinstance(value, (int, float, np.ndarray))
