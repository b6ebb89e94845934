"""The kernel compiler: a loop and all that it calls become one piece of cached machine code.

A loop that takes plug-ins' functions or constants is made by a *template*, a cached function whose
parameters are those, and which returns the loop as a closure over them.

Numba's own cache notices neither an edit to a called function nor a damaged file. So we compile a
private copy of the loop, and keep it under the hash of its code and of the arguments' types.
"""

import sys
import threading
import warnings
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError, NumbaExperimentalFeatureWarning, UnsupportedBytecodeError

from trustsim.agents.compiler import copier, disk_cache, internals, pipelines
from trustsim.agents.compiler.digests import digest
from trustsim.agents.compiler.origins import is_settled
from trustsim.agents.compiler.pointers import from_words
from trustsim.agents.compiler.records import with_attributes
from trustsim.agents.compiler.signatures import type_of
from trustsim.agents.errors import InputError
from trustsim.agents.garbage import uncollected

Function = Callable[..., Any]
Template = Callable[..., Function]

SETTINGS = "BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT"
"""Those of numba's settings that change the machine code."""

_machine_code: dict[tuple[Any, ...], Any] = {}
_compiling = threading.Lock()
_settled_digest = cache(digest)


class Kernel:
    """A loop that is compiled when first called or, if not ``compiled``, runs as plain Python."""

    def __init__(self, loop: Function, compiled: bool = True) -> None:
        self.py_func, self.compiled = loop, compiled

    def __call__(self, *arguments: Any) -> Any:
        if self.compiled:
            return self.compiled_for(*arguments)(*arguments)
        with np.errstate(over="ignore"):  # The random generator wraps around on purpose.
            return self.py_func(*with_attributes(arguments))

    def compiled_for(self, *arguments: Any) -> Function:
        """The machine code for arguments of these types, which is quicker to call again."""
        return self._code(arguments, by_address=False).entry_point

    def entry(self, first: tuple, *others: Any) -> int:
        """An address for `call_at`, which passes the first argument and the others' words."""
        return internals.address_of(self._code((first, *others), by_address=True))

    @cached_property
    def _identity(self) -> str:
        return (_settled_digest if is_settled(self.py_func) else digest)(self.py_func)

    def _code(self, arguments: tuple[Any, ...], by_address: bool) -> Any:
        key = self._identity, by_address, type_of(arguments)
        if key not in _machine_code:
            with _compiling:
                if key not in _machine_code:
                    name = digest(
                        _compiler(),
                        [repr(vars(numba.config)[each]) for each in SETTINGS],
                        repr(key),
                    )
                    _machine_code[key] = self._load_or_compile(name, arguments, by_address)
        return _machine_code[key]

    def _load_or_compile(self, name: str, arguments: tuple[Any, ...], by_address: bool) -> Any:
        if saved := disk_cache.load(name):
            return internals.from_bytes(saved)
        loop, kinds = self.py_func, tuple(map(numba.typeof, arguments))
        if by_address:
            loop, kinds = _entry(loop, numba.typeof(arguments[1:])), (numba.int64, kinds[0])
        try:
            copy = copier.Copier(name).function(loop).py_func
            # Numba remarks on a helper's other signatures, though the exact one always wins.
            quietly = warnings.catch_warnings(
                action="ignore", category=NumbaExperimentalFeatureWarning
            )
            with quietly, uncollected():
                code = pipelines.whole(copy, kinds, from_python=not by_address)
        except (KeyError, NumbaError, UnsupportedBytecodeError) as error:
            if not self.py_func.__closure__:  # It holds no plug-in.
                raise
            raise _refusal(error) from error
        if data := internals.to_bytes(code):
            disk_cache.save(name, data)
        return code


kernel = Kernel


def _entry(loop: Function, kind: Any) -> Function:
    def entry(words: int, first: tuple) -> bool:
        return bool(loop(first, *from_words(words, kind)))

    return entry


def _refusal(error: Exception) -> InputError:
    if isinstance(error, KeyError):  # That is how numba says that a record lacks a field.
        return InputError(
            f"A plug-in uses the field {error}, which is missing. A row has the fields that "
            "`start` returns, and `self` has the numeric parameters and the `constants`."
        )
    return InputError(
        "A plug-in cannot be compiled. Keep to what numba supports, or set "
        f"`compiled = False` in its class to run it as ordinary Python. {error}"
    )


@cache
def _compiler() -> str:
    """A hash of all that shapes machine code, besides the code that is compiled."""
    source = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    return digest(source, sys.version, numba.__version__, np.__version__, internals.processor())
