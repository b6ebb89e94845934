"""The interface of reporting: what a rater tells others about an outcome, or about a partner."""

from typing import Self

from pydantic import model_validator

from trustsim.agents.compiler.records import Array, Record
from trustsim.agents.errors import InputError
from trustsim.agents.plugin import Plugin

SILENT = -1


class Reporting(Plugin):
    """Changes what reaches public records, witnesses' reports and rankings.

    Define `report` or `judge` to change single ratings, and `distort` to change whole opinions. The
    rater's own private evidence always holds what really happened.
    """

    @model_validator(mode="after")
    def _check_functions(self) -> Self:
        name = type(self).__name__
        if not any(map(self.overrides, ("report", "judge", "distort"))):
            raise InputError(f"{name} must define `report` or `distort`, or else `judge`")
        if self.overrides("judge") and self.overrides("report"):
            raise InputError(f"{name} must define only one of `report` and `judge`")
        if self.overrides("judge") and not self.judges_by:
            raise InputError(f"{name}.judge needs a parameter `trust` that names a trust model")
        return self

    @property
    def judges_by(self) -> str | None:
        """The name of the trust model whose reputations `judge` is given."""
        return getattr(self, "trust", None) if self.overrides("judge") else None

    def report(self: Record, outcome: int, group: int, rng: Record) -> int:
        """Scalar function: the outcome to tell, or `SILENT`.

        ``group`` is the partner's index in ``Setting.groups``, and ``uniform(rng)`` gives random
        numbers.
        """
        raise NotImplementedError

    def judge(self: Record, outcome: int, group: int, reputation: float, rng: Record) -> int:
        """Scalar function: as `report`, given also the rater's own reputation before this tick.

        That is by the model which the parameter ``trust`` names, and NaN if nobody rates the rater.
        """
        raise NotImplementedError

    def distort(self: Record, counts: Array, group: int, rng: Record) -> None:
        """Scalar function: change a copy of the rater's counts on a partner, each time that they
        are sent to those who hear it or to a ranking. Empty counts are never shown."""
