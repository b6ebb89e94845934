"""Write reference.md from the schema: `python docs/write_reference.py`. A test keeps it current."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

import tomli_w

from trustsim import agents
from trustsim.agents.schema import plain
from trustsim.sim import Ban, Churn, Evolution, Group, Payoffs, Rewire, Scenario, Whitewash, limits
from trustsim.sim.generators import KINDS
from trustsim.sim.scenario.adaptive import Precision

PAGE = Path(__file__).with_name("reference.md")
TABLES = {
    "Top level": Scenario,
    "`replicates` as a table": Precision,
    "A group: `[population.NAME]`": Group,
    "`whitewash`": Whitewash,
    "`churn`": Churn,
    "`rewire`": Rewire,
    "`[ban]`": Ban,
    "`[payoff]`": Payoffs,
    "`[evolution]`": Evolution,
}
FAMILIES = {
    "Behaviours": (agents.Behaviour, "a group's `behaviour`"),
    "Trust models": (agents.TrustModel, "the entries of `[trust]`"),
    "Metrics": (agents.Metric, "the list `metrics`"),
    "Partner choices": (agents.PartnerChoice, "a group's `partner`"),
    "Rankings": (agents.Ranking, "a partner choice's `ranking`"),
    "Witness rules": (agents.WitnessRule, "a trust model's `witnesses`"),
    "Reports": (agents.Reporting, "a group's `report`"),
    "Imitation rules": (agents.Imitation, "the `rule` of `[evolution]`"),
}
# These classes inherit a key that they refuse.
REFUSED = {(Churn, "trust"), (Evolution, "trust"), (agents.Thompson, "ranking")}
INTRODUCTION = """# Scenario reference

A value after = is the key's default. A kind that needs no further keys can be written as its name
alone. [Scenarios](scenarios.md) explains how the keys fit together.
`python docs/write_reference.py` generates this page."""


@cache
def descriptions(cls: type) -> dict[str, str]:
    """The string that follows each attribute of a class and of its bases."""
    found = {}
    if cls.__module__.startswith("trustsim."):
        for base in reversed(cls.__bases__):
            found |= descriptions(base)
        for one, after in pairwise(ast.parse(inspect.getsource(cls)).body[0].body):
            if isinstance(one, ast.AnnAssign) and isinstance(after, ast.Expr):
                found[one.target.id] = " ".join(after.value.value.split())
    return found


def with_default(name: str, field) -> str:
    """The key, its default, and its other values if it has only a few."""
    if field.is_required():
        return f"`{name}` (required)"
    value = plain(field.get_default(call_default_factory=True))
    if value in (None, "", {}, []):
        return f"`{name}`"
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    others = [f"`{inline(choice)}`" for choice in choices if choice != value]
    return " or ".join([f"`{name} = {inline(value)}`", *others])


def inline(value) -> str:
    if isinstance(value, dict):
        return inline(value["kind"])
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    return tomli_w.dumps({"key": value}).removeprefix("key = ").strip()


def keys(cls: type, without=()) -> dict[str, str]:
    """A list item for each key."""
    meanings = descriptions(cls)
    return {
        name: f"- {with_default(name, field)}: {meanings.get(name, '')}".removesuffix(": ")
        for name, field in cls.model_fields.items()
        if name not in without and (cls, name) not in REFUSED
    }


def quoted(names) -> str:
    return ", ".join(f"`{name}`" for name in names)


def kinds(family: type) -> Iterator[str]:
    """Each built-in kind. A key that several share is explained under the first of them."""
    explained_under = {}
    for cls in dict.fromkeys(family.kinds.values()):
        if not cls.__module__.startswith("trustsim."):
            continue
        own, shared = [], defaultdict(list)
        for name, item in keys(cls, family.model_fields).items():
            if item in explained_under and ": " in item:
                shared[explained_under[item]].append(name)
            else:
                explained_under[item] = cls.kind
                own.append(item)
        others = [f"- {quoted(names)}: As for `{kind}`." for kind, names in shared.items()]
        yield f"### {quoted(name for name, each in family.kinds.items() if each is cls)}"
        yield inspect.getdoc(cls)
        yield "\n".join(own + others)


def page() -> str:
    parts = [INTRODUCTION]
    for heading, table in TABLES.items():
        parts += [f"## {heading}", inspect.getdoc(table), "\n".join(keys(table).values())]
    parts += ["## Network generators", f"The `kind` of a [network](networks.md): {quoted(KINDS)}."]
    for heading, (family, place) in FAMILIES.items():
        common = "\n".join(keys(family).values())
        lead = f"These are for {place}." + " They all take these keys:" * bool(common)
        parts += [f"## {heading}", lead, common, *kinds(family)]
    rows = [
        f"| {name.lower().replace('_', ' ').capitalize()} | {value:,} |"
        for name, value in vars(limits).items()
        if name.isupper() and name != "MEMORY"
    ]
    parts += ["## Limits", "Input past one of these, or past the memory available, is refused."]
    parts.append("\n".join(["| What | At most |", "| --- | ---: |", *rows]))
    return "\n\n".join(filter(None, parts)).replace("``", "`") + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
