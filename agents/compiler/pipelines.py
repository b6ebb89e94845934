"""Numba's compiler, less the work that it would throw away.

A kernel is compiled `whole`, and each function that it calls is compiled `inlined`. Like
`internals.py`, this file goes beyond numba's documented API: check it when numba is upgraded.
"""

from collections import defaultdict
from functools import cached_property
from types import FunctionType, SimpleNamespace
from typing import Any

import llvmlite.binding
import numba
from numba import types
from numba.core import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.errors import NumbaError
from numba.core.lowering import Lower
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering

from trustsim.agents.compiler.internals import calls_in_a_circle

OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": True,  # Count references, even if the caller does not.
}


def whole(function: FunctionType, kinds: tuple, from_python: bool) -> Any:
    """Machine code for arguments of these numba types.

    Unless it is called from Python, the function must only pass on bare pointers, as a kernel's
    entry does: it counts no references.
    """
    options = OPTIONS | {"no_cpython_wrapper": not from_python, "_nrt": from_python}
    dispatcher = CPUDispatcher(function, targetoptions=options, pipeline_class=_WholeCompiler)
    dispatcher.compile(kinds)
    return dispatcher.overloads[kinds]


# CPython keeps its frames in chunks of 16 KB, and asks the system for one each time that a call
# crosses a chunk's end. The compiler's deep calls do so all the time, which cost it an eighth. This
# frame of just over half a megabyte opens a chunk of a whole one, which holds all calls below it.
whole.__code__ = whole.__code__.replace(co_stacksize=2**16)


def inlined(function: FunctionType, checks_bounds: bool) -> Any:
    """The function, in the form in which a kernel is to call it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "boundscheck": checks_bounds}
    return _Called(function, targetoptions=OPTIONS | options, pipeline_class=_InlinedCompiler)


class _Called(CPUDispatcher):
    """Numba would compile a function anew for each constant that is passed to it."""

    def get_call_template(self, kinds: Any, keywords: Any) -> Any:
        general = [each.literal_type if _is_constant_number(each) else each for each in kinds]
        try:
            return super().get_call_template(general, keywords)
        except NumbaError:  # It may need the value, as to index a tuple of mixed types.
            return super().get_call_template(kinds, keywords)


def _is_constant_number(kind: Any) -> bool:
    return isinstance(kind, (types.IntegerLiteral, types.BooleanLiteral))


class _WholeCode(JITCodeLibrary):
    """Since 0.62, numba sets up an optimiser even for each function that is only declared."""

    def _optimize_functions(self, module: Any) -> None:
        if numba.version_info.short >= (0, 62):
            module.data_layout = self._codegen._data_layout
            defined = [function for function in module.functions if not function.is_declaration]
            module = SimpleNamespace(functions=defined)
        super()._optimize_functions(module)


class _InlinedCode(_WholeCode):
    def _optimize_final_module(self) -> None:
        """It is optimised where it is called, which is where its arrays' lengths are known. Alone,
        its loops become vector code for long arrays, and run slowly on two outcomes."""

    def _finalize_final_module(self) -> None:
        """It needs no machine code of its own, only the variables that numba fills in at once."""
        code = self._final_module
        if not calls_in_a_circle(self):
            variables = [str(each) for each in code.global_variables if "NumbaEnv" in each.name]
            self._final_module = llvmlite.binding.parse_assembly("\n".join(variables))
        super()._finalize_final_module()
        self._final_module = code


class _Borrowing(Lower):
    """Counts no references to the arguments' arrays, which the caller keeps alive. Numba would
    count every array of a tuple at each mention of it, and then work to remove the counting."""

    def lower_inst(self, statement: Any) -> None:
        counting = self.context.enable_nrt
        if isinstance(statement, ir.Assign):
            self.context.enable_nrt = counting and not self._is_borrowed(statement.target.name)
        elif isinstance(statement, ir.Del):
            self.context.enable_nrt = counting and not self._is_borrowed(statement.value)
        super().lower_inst(statement)
        self.context.enable_nrt = counting

    def _is_borrowed(self, variable: str) -> bool:
        """Whether it only ever holds an argument, part of a borrowed tuple, or a record's field."""
        values, holds_arrays = self._values[variable], (types.Array, types.BaseTuple)
        if len(values) != 1 or not isinstance(self.typeof(variable), holds_arrays):
            return False
        match values[0]:
            case ir.Arg():
                return not self.generator_info  # A generator outlives the call.
            case ir.Var(name=other):
                return self._is_borrowed(other)
            case ir.Expr(op="getattr" | "static_getitem" | "exhaust_iter") as part:
                kind = self.typeof(part.value.name)
                in_tuple = isinstance(kind, types.BaseTuple) and self._is_borrowed(part.value.name)
                return in_tuple or isinstance(kind, types.Record)
        return False

    @cached_property
    def _values(self) -> dict[str, list]:
        """All that is assigned to each variable."""
        values = defaultdict(list)
        for block in self.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                values[assignment.target.name].append(assignment.value)
        return values


@register_pass(mutates_CFG=True, analysis_only=False)
class _BorrowingPass(NativeLowering):
    _name = "trustsim_lowering"
    lowering_class = _Borrowing


class _WholeCompiler(Compiler):
    code = _WholeCode

    def define_pipelines(self) -> list[Any]:
        self.state.library = self.code(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_BorrowingPass if step is NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


class _InlinedCompiler(_WholeCompiler):
    code = _InlinedCode
