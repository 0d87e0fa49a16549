"""Hints to the compiler and the CPU. They change no result, and do nothing outside kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray


def keep_compact() -> None:
    """Stop LLVM from unrolling this function's loops and, if it is a kernel, from inlining it.

    Loops written with vectors gain little from either, and take far longer to compile.
    """


def prefetch(array: NDArray[Any], position: int) -> None:
    """Start to bring array.flat[position] into the cache. The array is C-ordered."""


type_callable(keep_compact)(lambda _: lambda: types.none)
type_callable(prefetch)(lambda _: lambda array, position: types.none)


@lower_builtin(keep_compact)
def _keep_compact(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    attributes = builder.function.attributes
    attributes.add("optsize")
    if "alwaysinline" not in attributes:
        attributes.add("noinline")
    return context.get_dummy_value()


@lower_builtin(prefetch, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
    flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read, into every level, as data
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, *flags])
    return context.get_dummy_value()
