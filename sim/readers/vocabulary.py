"""The names by which a table's columns are known."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trustsim.agents.errors import InputError

Key = str | int | None
"""A column as a user gives it: by name, or by position from 1."""
NONE = "none"
"""In place of a column: do without one, even if it has a usual name."""


def plain(name: object) -> str:
    """A column name without case or punctuation: `From Node_ID` is `fromnodeid`."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def plain_field(name: str) -> str:
    """The plain name of a field that JSON nests: `data.weight` is `weight`."""
    return plain(name.rpartition(".")[2])


def id_names(words: str) -> list[str]:
    """The plain names of a column of ids: `seller`, `sellerid`, `sellername` and so on."""
    return [word + tail for word in words.split() for tail in ("", "id", "name", "node", "nodeid")]


class Vocabulary:
    """The names by which a header is known: one that is `sure`, or any two."""

    def __init__(self, sure: Iterable[object], usual: Iterable[str]) -> None:
        self.sure = {plain(name) for name in sure if not str(name).isdecimal()} - {"", NONE}
        self.usual = self.sure | set(usual)

    def count(self, row: Iterable[object]) -> int:
        return len(self.usual.intersection(map(plain, set(map(str, row)))))

    def count_in_line(self, line: str) -> int:
        """Names between blanks count only if most are known, as they are not in a title."""
        words = line.split()
        between_blanks = self.count(words) if 2 * self.count(words) > len(words) else 0
        return max(between_blanks, self.count(re.split(r"[\t;|,]", line)))

    def choose(self, parts: Mapping[str, Sequence[Any]], given: str | None, kind: str) -> str:
        """Of a file's parts, each with its first rows, the one that is given or has a header."""
        chosen = [name for name in parts if given is None or name.casefold() == given.casefold()]
        for least in (1, 2):  # The others may be notes.
            if len(chosen) > 1:
                chosen = [name for name in chosen if max(map(self.count, parts[name])) >= least]
        if len(chosen) != 1:
            raise InputError(
                f"keep only one of the {kind} that hold data, or for a log choose it with --sheet: "
                + (", ".join(parts) or "there are none")
            )
        return chosen[0]
