"""What one trust model knows in a run: its rows, its witnesses' reports and its trust."""

from copy import deepcopy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trustsim.agents.compiler.records import Array
from trustsim.agents.schema import unknown
from trustsim.agents.trust.context import codes_of
from trustsim.agents.trust.ledger import MARK, Ledger, principal_size, row_size
from trustsim.agents.trust.model import TrustModel
from trustsim.sim.engine.hearsay import Hearsay
from trustsim.sim.network import Network
from trustsim.sim.setup import Setup


class Reputations(NamedTuple):
    """Each principal's mean trust among its raters, and the running sums behind it."""

    totals: Array
    credits: Array
    """What each edge last added to the totals, and to whose."""


class Evidence:
    """A row for each edge or, if the evidence is public, for each principal."""

    def __init__(self, name: str, setup: Setup, status: Array) -> None:
        self.name, self.model, self.network = name, setup.scenario.trust[name], setup.network
        self.public = self.model.evidence == "public"
        profiles = setup.profiles if self.public else setup.profiles[self.network.partners]
        ticking, ids = setup.scenario.clock == "tick", np.arange(self.network.principals)
        self.ledger = self.told = Ledger(self.model, setup.setting, profiles, ticking, ids)
        """`told` holds the rows as raters show them to others, which differ if any can lie."""
        ranked = [choice.trust for choice in setup.scenario.informed_choices if choice.ranking]
        self._shown = self.model.witnesses or name in ranked
        if any(group.report for group in setup.scenario.population.values()):
            self.allow_lies()
        self.attributes = _attributes(self.ledger.columns, self.network)
        """For each column that the model reads, its value at each node and then for no node."""
        rule = self.model.witnesses
        self.hearsay = Hearsay(name, rule, setup, status, self.ledger.rows) if rule else None

    def allow_lies(self) -> None:
        """From now on, keep what raters tell others apart from what they know."""
        if self._shown and self.told is self.ledger:
            self.told = deepcopy(self.ledger, {id(self.model): self.model})

    @property
    def rows(self) -> Array:
        """The rows to predict from."""
        return self.hearsay.combined if self.hearsay else self.ledger.rows

    @cached_property
    def trust(self) -> Array:
        """Each row's predicted mean outcome, from 0 to 1, as `trusting` last left it."""
        return np.zeros(len(self.ledger.rows))

    @cached_property
    def reputations(self) -> Reputations:
        nobody = self.network.principals
        sums = [("mean", float), ("coarse", float), ("fine", float), ("raters", int)]
        totals = np.zeros(nobody + 1, sums)
        totals["mean"] = np.nan
        credits = np.zeros(self.network.edges, [("trust", float), ("partner", np.uint32)])
        credits["partner"] = nobody
        return Reputations(totals, credits)

    @cached_property
    def ratings(self) -> Array:
        """The `MARK` of each principal's reputation: its ratings, and the time of the latest."""
        return self.ledger.marks if self.public else np.zeros(self.network.principals, MARK)

    @property
    def reputation(self) -> Array:
        """Each principal's public record, or else its raters' mean trust, or else NaN."""
        return self.trust if self.public else self.reputations.totals["mean"][:-1]


def rows_size(model: TrustModel, setup: Setup) -> int:
    """The bytes that a trust model's rows take."""
    row = row_size(model, setup.setting)
    if model.evidence == "public":
        return (row + principal_size(model, setup.setting)) * setup.network.principals
    # With witnesses there are also the rows as they are told, and as they are combined.
    return row * setup.network.edges * (3 if model.witnesses else 1)


def _attributes(columns: list[str], network: Network) -> Array:
    table = np.full((len(columns), network.principals + 1), np.nan)
    for values, column in zip(table, columns, strict=True):
        if (name := column.partition(".")[2]) not in network.attributes:
            raise unknown("node attribute", name, network.attributes)
        values[:-1] = codes_of(network.attributes[name])
    return table
