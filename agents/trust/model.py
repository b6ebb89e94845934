"""The interface of trust models."""

from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.errors import InputError
from trustsim.agents.plugin import Plugin, Setting
from trustsim.agents.witnesses.rule import WitnessRule


class TrustModel(Plugin):
    """Predicts a partner's next outcome from a row of state, and learns from each rating.

    In both scalar functions, ``moves`` is how often the partner's chain has moved since the row
    last learned, or since tick 0. It is 1 under the interaction clock and in replay.
    """

    offers_counts: ClassVar[bool] = False
    """True if `predict` reads only ``row.counts``, the weight of evidence for each outcome.
    Witnesses, rankings and Thompson sampling need that."""
    notices_ties: ClassVar[bool] = False
    """True if, in replay too, ``moves`` should be 0 for a further rating at the same time. It is
    otherwise positive there, but counts nothing."""

    evidence: Literal["private", "public"] = "private"
    """Whether each rater keeps its own row on a partner, or all share one record."""
    witnesses: WitnessRule | None = None
    """The witness rule by which raters also use the reports of others."""

    @model_validator(mode="after")
    def _check_evidence(self) -> Self:
        if self.witnesses and self.evidence == "public":
            raise InputError("public evidence already holds every rating, so it has no witnesses")
        if self.witnesses:
            self.require_counts("a witness")
        return self

    def require_counts(self, user: str) -> None:
        """Raise `InputError` unless ``row.counts`` is all the evidence, as this user needs."""
        if not self.offers_counts:
            raise InputError(f"{user} needs counts, which {self.kind!r} does not keep")

    def check(self, setting: Setting) -> None:
        """Raise `InputError` if the model does not suit the setting."""
        for name in ("predict", "update"):
            if not self.overrides(name):
                raise InputError(f"{type(self).__name__} must define `{name}`")
        self.constants(setting)
        if self.witnesses:
            self.witnesses.constants(setting)

    def start(self, setting: Setting) -> dict[str, Any]:
        """The fields of a row before its first rating. This is ordinary Python.

        Numbers and lists become floats; a NumPy value keeps its type.
        """
        return {}

    def predict(self: Record, row: Record, moves: int, p: Array) -> None:
        """Scalar function: fill ``p``, all zeros, with each outcome's probability. Change nothing
        else."""
        raise NotImplementedError

    def update(self: Record, row: Record, moves: int, outcome: int) -> None:
        """Scalar function: learn from one outcome."""
        raise NotImplementedError

    def review(self: Record, row: Record, moves: int, outcome: int) -> None:
        """Optional scalar function of a model that pools: as `update`, but change only ``row``.
        At a log's end, it makes every row anew from what ``self`` has learned by then."""
        raise NotImplementedError

    def pools(self) -> bool:
        """Whether `update` also writes to ``self``, so that all rows learn together."""
        return False

    def ignores_order(self) -> bool:
        """Whether the order of a row's ratings makes no difference, so that none is drawn."""
        return False

    def shares_state(self) -> bool:
        """Whether one rater's ratings can change another's predictions."""
        return self.evidence == "public" or self.witnesses is not None or self.pools()
