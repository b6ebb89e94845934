"""What we use of numba beyond its documented API. Check this file when numba is upgraded."""

import pickle
from typing import Any

from numba import types
from numba.core import ir, ir_utils, serialize
from numba.core.codegen import RuntimeLinker
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

COPIES = "trustsim.agents.compiler.copier"
"""The module that the copies of functions belong to."""


def _keep_write(write: Any, names: Any, types: Any, code: Any, aliases: Any, live: Any) -> None:
    """Where it inlines an inner function, numba drops writes to arrays that it does not see read,
    and it cannot tell that a record's field belongs to an argument."""
    if code.func_id.func.__module__ == COPIES:
        live.add(write.target.name)


ir_utils.alias_analysis_extensions[ir.SetItem] = _keep_write


def processor() -> tuple[str, ...]:
    """The kind of processor that code is compiled for."""
    return cpu_target.target_context.codegen().magic_tuple()


def calls_in_a_circle(library: Any) -> bool:
    """Whether some of its functions call each other, which they do by their addresses."""
    variables = library._final_module.global_variables
    return any(each.name.startswith(RuntimeLinker.PREFIX) for each in variables)


def to_bytes(code: Any) -> bytes | None:
    """Compiled code as it can be saved, or None if it holds addresses within this process."""
    if code.library.has_dynamic_globals or calls_in_a_circle(code.library):
        return None
    return serialize.dumps(code._reduce())


def from_bytes(data: bytes) -> Any:
    cpu_target.target_context.refresh()
    return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(data))


def address_of(code: Any) -> int:
    """Where the machine code starts, which `call_address` can jump to."""
    return code.library.get_pointer_to_function(code.fndesc.llvm_func_name)


def call_address(context: Any, builder: Any, address: Any, kinds: Any, arguments: Any) -> Any:
    """Emit a call to compiled code that returns a truth value. Its exceptions are passed on."""
    convention = context.call_conv
    form = convention.get_function_type(types.boolean, kinds)
    function = builder.inttoptr(address, form.as_pointer())
    status, result = convention.call_function(builder, function, types.boolean, kinds, arguments)
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
    return result
