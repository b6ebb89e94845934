"""Copy a loop and all that it reaches, in the form that numba is to compile as one piece."""

from functools import cache
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba

from trustsim.agents.compiler import internals, intrinsics, pipelines, pointers
from trustsim.agents.compiler.digests import digest, names_used
from trustsim.agents.compiler.origins import is_settled, is_source, package, unwrap

INTRINSICS = {
    *(intrinsics.scratch, intrinsics.add_multiple, intrinsics.borrow, intrinsics.prefetch),
    *(pointers.from_words, pointers.call_at),
}
"""The functions that compiled code has in a form of its own."""


class Copier:
    """Copies functions, so that each calls compiled copies of the functions that it reaches."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.copies: dict[FunctionType, Any] = {}

    def value(self, value: Any, names: tuple[str, ...]) -> Any:
        value = unwrap(value)
        if not is_source(value) or value in INTRINSICS:
            return value
        if isinstance(value, FunctionType):
            if is_settled(value):
                return _shared_copy(value, vars(numba.config)["BOUNDSCHECK"])
            return self.copies.get(value) or self.function(value)
        if isinstance(value, type) and issubclass(value, tuple):
            return value
        # Numba looks attributes up in modules only, so a class becomes one too.
        module = ModuleType(value.__name__)
        for name in set(names) & set(dir(value)):
            others = tuple(other for other in names if other != name)
            setattr(module, name, self.value(getattr(value, name), others))
        return module

    def function(self, original: Any) -> Any:
        scope: dict[str, Any] = {"__name__": internals.COPIES}
        cells = tuple(CellType() for _ in original.__closure__ or ())
        copy = FunctionType(original.__code__, scope, None, original.__defaults__, cells)
        copy.__qualname__ = f"{original.__name__}_{self.name}_{len(self.copies)}"
        # A user's wrong index must be an error, not a wrong number.
        checks_bounds = package(original) != "trustsim"
        self.copies[original] = pipelines.inlined(copy, checks_bounds)
        names = names_used(original)
        for name in original.__globals__.keys() & names:
            scope[name] = self.value(original.__globals__[name], names)
        for cell, source in zip(cells, original.__closure__ or (), strict=True):
            cell.cell_contents = self.value(source.cell_contents, names)
        return self.copies[original]


@cache
def _shared_copy(function: FunctionType, checks_bounds: object) -> Any:
    """Our own functions never change, so a process compiles each once, whatever calls it."""
    return Copier(digest(function, checks_bounds)).function(function)
