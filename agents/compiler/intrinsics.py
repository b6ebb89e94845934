"""Functions that compiled code has in a form of its own."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, lower_cast, type_callable

from trustsim.agents.compiler.records import Array


def scratch(like: Array) -> Array:
    """Zeros shaped like an array field of a record. In compiled code they cost no allocation.

    They last until this same call is next reached, and must not be returned from the function.
    """
    return np.zeros_like(like)


def add_multiple(total: Array, factor: float, values: Array) -> None:
    """``total += factor * values``, in vector registers.

    ``total`` is a record's array of floats, or `scratch` like one, and ``values`` a row as long.
    """
    total += factor * values


def borrow(array: Array) -> Array:
    """A kernel's argument, without the reference counting that makes slicing it slow."""
    return array


def prefetch(array: Array, index: Any) -> None:
    """Hint that the element at this flat index will soon be read. Any index is harmless."""


@type_callable(scratch)
def _type_scratch(context: Any) -> Any:
    return lambda like: like if isinstance(like, types.NestedArray) else None


@lower_builtin(scratch, types.NestedArray)
def _lower_scratch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    like = signature.return_type
    array = context.make_array(like)(context, builder, value=arguments[0])
    element = context.get_data_type(like.dtype)
    size = context.get_abi_sizeof(element) * like.nitems
    array.data = cgutils.alloca_once(builder, element, size=like.nitems)
    cgutils.memset(builder, array.data, context.get_constant(types.intp, size), 0)
    return array._getvalue()


@lower_cast(types.Array, types.NestedArray)
def _lower_assignment(context: Any, builder: Any, kind: Any, field: Any, value: Any) -> Any:
    """Let ``row.counts = array`` work as in NumPy. Numba copies only from a field of equal type."""
    shape = (1,) * (kind.ndim - field.ndim) + field.shape

    def fill(space: Array, values: Array) -> None:
        # `space[:] = values` would take seconds to compile, all for the message of its error.
        for axis in range(1, values.ndim + 1):
            if values.shape[-axis] != 1 and values.shape[-axis] != shape[-axis]:
                raise ValueError("cannot assign an array to a field of another shape")
        for place, value in enumerate(np.broadcast_to(values, shape).flat):
            space.flat[place] = value

    space = context.make_array(field)(context, builder)
    element = context.get_data_type(field.dtype)
    context.populate_array(
        space,
        data=cgutils.alloca_once(builder, element, size=field.nitems),
        shape=[cgutils.intp_t(length) for length in field.shape],
        strides=[cgutils.intp_t(stride) for stride in field.strides],
        itemsize=context.get_abi_sizeof(element),
        meminfo=None,
    )
    context.compile_internal(builder, fill, types.none(field, kind), [space._getvalue(), value])
    return space._getvalue()


@type_callable(add_multiple)
def _type_add_multiple(context: Any) -> Any:
    def typer(total: Any, factor: Any, values: Any) -> Any:
        rows = isinstance(total, types.NestedArray) and total.ndim == values.ndim == 1
        floats = total.dtype == values.dtype == factor == types.float64
        return types.none if rows and floats and values.layout == "C" else None

    return typer


@lower_builtin(add_multiple, types.NestedArray, types.float64, types.Array)
def _lower_add_multiple(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = ir.VectorType(ir.DoubleType(), signature.args[0].nitems)
    total, values = (
        builder.bitcast(context.make_array(kind)(context, builder, array).data, vector.as_pointer())
        for kind, array in zip(signature.args[::2], arguments[::2], strict=True)
    )
    factors = vector(ir.Undefined)
    for index in range(vector.count):
        factors = builder.insert_element(factors, arguments[1], cgutils.int32_t(index))
    product = builder.fmul(factors, builder.load(values, align=8), flags=["contract"])
    builder.store(builder.fadd(builder.load(total, align=8), product, flags=["contract"]), total, 8)
    return context.get_dummy_value()


@type_callable(borrow)
def _type_borrow(context: Any) -> Any:
    return lambda array: array


@lower_builtin(borrow, types.Array)
def _lower_borrow(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.return_type)(context, builder, value=arguments[0])
    array.meminfo = cgutils.get_null_value(array.meminfo.type)
    return array._getvalue()


@type_callable(prefetch)
def _type_prefetch(context: Any) -> Any:
    return lambda array, index: types.none if array.layout == "C" else None


@lower_builtin(prefetch, types.Array, types.Integer)
def _lower_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, index = (
        signature.args[0],
        context.cast(builder, arguments[1], signature.args[1], types.intp),
    )
    element = builder.gep(context.make_array(kind)(context, builder, arguments[0]).data, [index])
    pointer = builder.bitcast(element, cgutils.voidptr_t)
    options = [cgutils.int32_t(option) for option in (0, 3, 1)]  # To read, keep close, as data.
    form = ir.FunctionType(ir.VoidType(), [pointer.type] + [cgutils.int32_t] * 3)
    hint = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
    for offset in range(
        0, min(context.get_abi_sizeof(context.get_data_type(kind.dtype)), 1024), 64
    ):
        builder.call(hint, [builder.gep(pointer, [cgutils.int32_t(offset)]), *options])
    return context.get_dummy_value()
