"""Keys, swept values and metrics as people read them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

_SPELLINGS = {"auc": "AUC", "bayes": "Bayes", "kl": "KL"}
_PHRASES = {"banned": "share banned", "brier": "Brier score"}


def short_names(keys: Sequence[str]) -> dict[str, str]:
    """Each dotted key's last parts: as few as say something, and tell it from the others.

    >>> list(short_names(["trust.a.decay", "trust.b.decay", "network.k", "ticks"]).values())
    ['a.decay', 'b.decay', 'network.k', 'ticks']
    """
    ends = {key: [key.split(".", cut)[-1] for cut in range(key.count("."), -1, -1)] for key in keys}
    counts = Counter(end for each in ends.values() for end in each)
    return {
        key: next((end for end in each if counts[end] == 1 and _says_something(end)), key)
        for key, each in ends.items()
    }


def distinct_labels(values: Iterable[Any], digits: int = 6) -> dict[Any, str]:
    """Swept values as text: long numbers are rounded to ``digits``, or to more if two read alike.

    >>> list(distinct_labels([0.999, 0.9992, 1 / 3], 3).values())
    ['0.999', '0.9992', '0.333']
    >>> list(distinct_labels([0.12345671, 0.12345679]).values())
    ['0.1234567', '0.1234568']
    """
    values = list(dict.fromkeys(values))
    for more in range(digits, 18):
        labels = {value: _label(value, more) for value in values}
        if len(set(labels.values())) == len(labels):
            break
    return labels


def listed(names: Iterable[str], most: int = 4, joint: str = "and") -> str:
    """Names in a sentence.

    >>> listed("a"), listed("abc"), listed("abcdef")
    ('a', 'a, b and c', 'a, b, c and 3 more')
    """
    names = list(names)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def words(name: str) -> str:
    """A metric's or a key's name as part of a sentence."""
    return _PHRASES.get(name) or " ".join(_SPELLINGS.get(word, word) for word in name.split("_"))


def _label(value: object, digits: int) -> str:
    if isinstance(value, (bool, np.bool_)):
        return str(value).lower()
    if not isinstance(value, float):
        return str(value)
    # A number as short as people type stays as it is, and 0.9999999 must not turn into 1.
    rounded = float(f"{value:.{digits}g}")
    exact = rounded == 1 or float(f"{value:.6g}") == value
    return repr(float(value) if exact else rounded).removesuffix(".0")


def _says_something(end: str) -> bool:
    first = end.partition(".")[0]
    return (
        not first.isdecimal()
        and first not in ("behaviour", "kind", "share", "count")
        and len(end) > 2
    )
