"""The trust models of a scenario, and the points of a sweep, share much of their theory."""

import pickle
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from cachetools import LRUCache, cached

T = TypeVar("T")


def _size(result: Any) -> int:
    return sum(map(_size, result)) if isinstance(result, tuple) else result.nbytes + 1000


@cached(LRUCache(2**26, _size), key=lambda *call: pickle.dumps(call), lock=threading.Lock())
def remembered(function: Callable[..., T], *arguments: Any) -> T:
    """The function's result, an array or a tuple of arrays, which the caller must not change."""
    return function(*arguments)
