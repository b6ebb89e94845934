"""What a scenario may leave for its study to find: tuned parameters, and how many replicates."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from trustsim.agents.errors import InputError, about
from trustsim.agents.schema import Table, unknown
from trustsim.agents.trust.model import TrustModel
from trustsim.sim import limits
from trustsim.sim.scenario.keys import flattened, with_value

REPLICATES = "replicates"
"""The one key of `[tune]` that names no parameter."""


class Precision(Table):
    """Replicates are added at each point until the first metric's intervals are narrow enough."""

    until: float = Field(gt=0, lt=1)
    """The share of a mean within which both ends of its interval must lie."""
    most: int = Field(1000, ge=2, le=limits.REPLICATES)
    """The replicates after which a point stops all the same, with a warning."""


def _form(replicates: Any) -> str:
    return "[table]" if isinstance(replicates, dict | Precision) else "int"


Replicates = Annotated[
    Annotated[int, Field(ge=1, le=limits.REPLICATES), Tag("int")]
    | Annotated[Precision, Tag("[table]")],
    Discriminator(_form),
]


class Span(Table):
    """The values among which a parameter is tuned."""

    low: float = Field(alias="from")
    high: float = Field(alias="to")
    log: bool = False

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise InputError("give a range, such as { from = 0.05, to = 1 }")
        known = {"from", "to", "log"}
        if strange := value.keys() - known:
            raise unknown("key", min(strange, key=str), known)
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 < self.high - self.low < math.inf:
            raise InputError("`from` must be less than `to`")
        if self.log and self.low <= 0:
            raise InputError("a logarithmic range must start above 0")
        return self


class Parameter(Table):
    """One parameter to tune."""

    key: str
    """Its dotted key in the scenario."""
    model: str
    span: Span
    whole: bool
    """Whether the model takes only whole numbers for it."""

    @property
    def name(self) -> str:
        """Its key within the model."""
        return self.key.removeprefix(f"trust.{self.model}.")

    def at(self, position: float) -> float:
        """The value at this share of the way through the span, rounded to about 1/10,000 of it."""
        low, high = self.span.low, self.span.high
        value, width = low + position * (high - low), high - low
        if self.span.log:
            growth = math.log(high) - math.log(low)
            value = math.exp(math.log(low) + position * growth)
            width = value * growth
        if self.whole:
            return round(value)
        if position in (0, 1):
            return high if position else low
        return min(max(round(value, 4 - math.ceil(math.log10(width))), low), high)

    def allows(self, model: TrustModel, value: float) -> bool:
        try:
            self.given_to(model, value)
        except InputError:
            return False
        return True

    def given_to(self, model: TrustModel, value: float) -> TrustModel:
        return model.parse(with_value(Table.given(model), self.name, value))


class Tuning(Table):
    """A scenario's `[tune]`, checked."""

    parameters: list[Parameter]
    replicates: int = Field(4, ge=1, le=limits.REPLICATES)

    @classmethod
    def of(cls, table: Mapping[str, Any], models: Mapping[str, TrustModel]) -> Self:
        parameters, settings = [], {}
        for key, given in table.items():
            if key == REPLICATES:
                settings[key] = given
                continue
            with about(f"tune.{key}"):
                parameters.append(_parameter(key, given, models))
        try:
            return cls(parameters=parameters, **settings)
        except InputError as error:
            raise InputError(f"tune.{error}") from None

    def of_model(self, name: str) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.model == name]


def flat_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """`[tune]` by dotted keys, whether they were written with quotes or without."""
    flat: dict[str, Any] = {}
    for key, given in flattened(table):
        if key in flat:
            raise InputError(f"{key} is given twice")
        flat[key] = given
    return flat


def _parameter(key: str, given: Any, models: Mapping[str, TrustModel]) -> Parameter:
    # A model's name may itself hold a dot.
    owners = [name for name in models if key.startswith(f"trust.{name}.")]
    if not owners and key.startswith("trust.") and key.count(".") > 1:
        raise unknown("trust model", key.split(".")[1], models)
    if not owners:
        raise InputError('only a trust model\'s parameters are tuned, as in "trust.fading.decay"')
    name, span = max(owners, key=len), Span.parse(given)
    parameter = Parameter(key=key, model=name, span=span, whole=False)
    for end in (span.low, span.high):
        parameter.given_to(models[name], end)
    # Ends such as 0 and 1 do not say whether fractions lie between them, so the model is asked.
    whole = span.low.is_integer() and not parameter.allows(models[name], span.low + 0.5)
    return parameter.model_copy(update={"whole": whole and span.high.is_integer()})
