"""SIMD vectors of 16 float32 values for kernels, with NumPy's arithmetic and comparisons.

Each of the 16 positions is called a lane. LLVM maps a vector to the registers that the CPU has (one
with AVX-512, two with AVX2, four with NEON), so a kernel can keep a tile of sums in registers and
adds in the same order everywhere. A scalar operand is rounded to float32 and broadcast.

Each public function's body says in NumPy what it does, and is what runs under NUMBA_DISABLE_JIT=1.
Inside a kernel it is replaced by the LLVM instructions of an emitter: a function that takes an IR
builder and the operands, and returns the result. Loads and stores check no bounds unless
NUMBA_BOUNDSCHECK=1.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.extending import lower_builtin, models, register_model, type_callable

from hybridsel._core.arrays import Float32
from hybridsel._numba.jit import Function

LANES = 16
Vector = Any
VectorMask = Any
FourVectors = tuple[Vector, Vector, Vector, Vector]

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_BITS = ir.IntType(LANES)


class _VectorType(types.Type):
    """The Numba type of a vector, or of the mask that comparing two vectors gives."""


_VECTOR, _MASK = _VectorType("Vector"), _VectorType("VectorMask")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    """The LLVM representation: 16 floats for a vector, and a 16-bit integer for a mask."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS if numba_type == _VECTOR else _BITS)


def _operand(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    """Return an LLVM operand as a vector or a mask, broadcasting it if it is a scalar."""
    if isinstance(numba_type, _VectorType):
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap an emitter as a Numba lowering function, which first broadcasts scalar operands."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_operand(context, builder, *pair) for pair in pairs))

    return lower


def _compiled(result: Any, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Return a decorator that makes kernels run `emit`'s instructions in place of a function.

    `result` is the Numba type of the function's result.
    """

    def register(function: Function) -> Function:
        type_callable(function)(lambda _: lambda a, b=None, c=None: result)
        lower_builtin(function, types.VarArg(types.Any))(_lowering(emit))
        return function

    return register


def _overload_operator(function: Any, operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Overload a binary Python operator for vectors or masks, with a scalar on either side."""
    type_callable(function)(lambda _: lambda a, b: result if operand in (a, b) else None)
    for pair in ((_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(function, *pair)(_lowering(emit))


def _instruction(name: str) -> Callable[..., Any]:
    """Return an emitter of the LLVM instruction with this name."""
    return lambda builder, *values: getattr(builder, name)(*values)


def _intrinsic(name: str) -> Callable[..., Any]:
    """Return an emitter that calls the vector form of the LLVM intrinsic with this name."""

    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
        function = builder.module.declare_intrinsic(f"llvm.{name}.v{LANES}f32", (), kind)
        return builder.call(function, values)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    """Return an emitter that compares two vectors lane by lane, and gives a mask."""
    return lambda builder, a, b: builder.bitcast(builder.fcmp_ordered(symbol, a, b), _BITS)


def _choice(symbol: str) -> Callable[..., Any]:
    """Return an emitter that takes `a` in the lanes where `a symbol b` holds, and otherwise `b`."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    """Return an emitter that folds all lanes into one number by `combine`, in a fixed order."""

    def emit(builder: Any, vector: Any) -> Any:
        for step in (8, 4, 2, 1):
            partners = _INTS([lane ^ step for lane in range(LANES)])
            vector = combine(builder, vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return emit


for _name, _opcode in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _overload_operator(_function, _VECTOR, _VECTOR, _instruction(_opcode))
for _name, _symbol in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")):
    _overload_operator(getattr(operator, _name), _VECTOR, _MASK, _comparison(_symbol))
for _name in ("and_", "or_"):
    _overload_operator(getattr(operator, _name), _MASK, _MASK, _instruction(_name))


def has_avx512() -> bool:
    """Return whether kernels are compiled for a CPU that holds a vector in one register."""
    if config.CPU_FEATURES is not None:
        return "+avx512f" in config.CPU_FEATURES
    return binding.get_process_triple().startswith("x86") and bool(
        binding.get_host_cpu_features().get("avx512f")
    )


def padded(count: int, multiple: int = LANES) -> int:
    """Round a count up to a multiple, which by default is the length of a vector."""
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> Float32:
    """Return float32 zeros that start on a cache line, so that no vector straddles two lines."""
    size = math.prod(shape)
    buffer = np.zeros(size + LANES, dtype=np.float32)
    start = -buffer.ctypes.data // 4 % LANES
    return buffer[start : start + size].reshape(shape)


def load(array: Float32, index: int | tuple[int, ...]) -> Vector:
    """Return the 16 values that start at array[index]. The array must be C-ordered."""
    return _window(array, index).copy()


def store(array: Float32, index: int | tuple[int, ...], vector: Vector) -> None:
    """Write a vector's 16 values, starting at array[index]. The array must be C-ordered."""
    _window(array, index)[:] = vector


def _window(array: Float32, index: int | tuple[int, ...]) -> Float32:
    """Return a NumPy view of the 16 values that start at array[index]."""
    start = np.ravel_multi_index(index if isinstance(index, tuple) else (index,), array.shape)
    return array.reshape(-1)[start : start + LANES].reshape(LANES)


def _check_bounds(start: int, size: int) -> None:
    if not 0 <= start <= size - LANES:
        raise IndexError("The vector is out of bounds.")


def _addressable(array: Any, index: Any) -> bool:
    """Return whether Numba's types are those of a C-ordered float32 array and a full index."""
    rank = len(index) if isinstance(index, types.BaseTuple) else 1
    return (array.dtype, array.layout, array.ndim) == (types.float32, "C", rank)


type_callable(load)(lambda _: lambda array, index: _VECTOR if _addressable(array, index) else None)
type_callable(store)(
    lambda _: lambda array, index, vector: types.none if _addressable(array, index) else None
)


@lower_builtin(load, types.Array, types.Any)
@lower_builtin(store, types.Array, types.Any, types.Any)
def _access(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Generate the code of `load` or, if there is a third argument, of `store`."""
    array_type, index_type = signature.args[:2]
    parts = [(values[1], index_type)]
    if isinstance(index_type, types.BaseTuple):
        parts = [(builder.extract_value(values[1], at), kind) for at, kind in enumerate(index_type)]
    array = context.make_array(array_type)(context, builder, values[0])
    offset = context.get_constant(types.intp, 0)
    for axis, part in enumerate(parts):
        offset = builder.mul(offset, builder.extract_value(array.shape, axis))
        offset = builder.add(offset, context.cast(builder, *part, types.intp))
    if config.BOUNDSCHECK:
        kind = types.none(types.intp, types.intp)
        context.compile_internal(builder, _check_bounds, kind, [offset, array.nitems])
    address = builder.bitcast(builder.gep(array.data, [offset]), ir.PointerType(_FLOATS))
    if len(values) == 2:
        return builder.load(address, align=4)
    builder.store(_operand(context, builder, signature.args[2], values[2]), address, align=4)
    return context.get_dummy_value()


@_compiled(_VECTOR, lambda _, vector: vector)
def splat(number: Any) -> Vector:
    """Return a vector with the number in every lane."""
    return np.full(LANES, number, dtype=np.float32)


@_compiled(_VECTOR, _intrinsic("fmuladd"))
def fma(a: Vector, b: Vector, c: Vector) -> Vector:
    """Return a * b + c, rounded only once on CPUs that have a fused multiply-add."""
    return splat(splat(a).astype(np.float64) * splat(b) + splat(c))


@_compiled(_VECTOR, _intrinsic("sqrt"))
def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


@_compiled(_VECTOR, _intrinsic("rint"))
def rint(vector: Vector) -> Vector:
    return np.rint(vector)


@_compiled(_VECTOR, _choice("<"))
def minimum(a: Vector, b: Vector) -> Vector:
    """Return the smaller value in each lane, or `b` where either is NaN."""
    return where(a < b, a, b)


@_compiled(_VECTOR, _choice(">"))
def maximum(a: Vector, b: Vector) -> Vector:
    """Return the larger value in each lane, or `b` where either is NaN."""
    return where(a > b, a, b)


def _select(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    """Emit the instructions of `where`."""
    return builder.select(builder.bitcast(mask, ir.VectorType(ir.IntType(1), LANES)), a, b)


@_compiled(_VECTOR, _select)
def where(mask: VectorMask, a: Vector, b: Vector) -> Vector:
    """Return `a` in the lanes where the mask is set, and `b` in the others."""
    return np.where(mask, splat(a), splat(b))


@_compiled(types.int64, lambda builder, mask: builder.zext(mask, ir.IntType(64)))
def bits(mask: VectorMask) -> int:
    """Return the mask as an integer, with lane 0 as its lowest bit. It is 0 if no lane is set."""
    return int(mask @ (1 << np.arange(LANES)))


def as_mask(number: int) -> VectorMask:
    """Return the mask whose lanes are the lowest 16 bits of the number: the inverse of `bits`."""
    return int(number) >> np.arange(LANES) & 1 == 1


type_callable(as_mask)(lambda _: lambda number: _MASK)
lower_builtin(as_mask, types.int64)(lambda _, builder, __, values: builder.trunc(values[0], _BITS))


def count_bits(number: int) -> int:
    """Count the set bits of an integer that is not negative."""
    return int(number).bit_count()


type_callable(count_bits)(lambda _: lambda number: types.int64)
lower_builtin(count_bits, types.int64)(lambda _, builder, __, values: builder.ctpop(values[0]))


def lowest_bit(number: int) -> int:
    """Return the position of the lowest set bit of an integer that is not 0."""
    return (int(number) & -int(number)).bit_length() - 1


type_callable(lowest_bit)(lambda _: lambda number: types.int64)
lower_builtin(lowest_bit, types.int64)(
    lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))
)


@_compiled(types.float32, _reduction(_instruction("fadd")))
def lane_sum(vector: Vector) -> Any:
    return vector.sum()


@_compiled(types.float32, _reduction(_choice("<")))
def lane_min(vector: Vector) -> Any:
    return vector.min()


@_compiled(types.float32, _reduction(_choice(">")))
def lane_max(vector: Vector) -> Any:
    return vector.max()


def _power_of_two(builder: Any, exponent: Any) -> Any:
    biased = builder.add(builder.fptosi(exponent, _INTS), _INTS([127] * LANES))
    return builder.bitcast(builder.shl(biased, _INTS([23] * LANES)), _FLOATS)


@_compiled(_VECTOR, _power_of_two)
def power_of_two(exponent: Vector) -> Vector:
    """Return 2 ** exponent, for whole exponents from -126 to 127."""
    return np.exp2(exponent)


def _low_bits_as_exponent(builder: Any, vector: Any) -> Any:
    shifted = builder.shl(builder.bitcast(vector, _INTS), _INTS([23] * LANES))
    return builder.bitcast(shifted, _FLOATS)


@_compiled(_VECTOR, _low_bits_as_exponent)
def low_bits_as_exponent(vector: Vector) -> Vector:
    """Return the power of two whose sign and biased exponent are each lane's lowest nine bits."""
    return (vector.view(np.int32) << 23).view(np.float32)


def _binary_exponent(builder: Any, vector: Any) -> Any:
    biased = builder.lshr(builder.bitcast(vector, _INTS), _INTS([23] * LANES))
    return builder.sitofp(builder.sub(biased, _INTS([127] * LANES)), _FLOATS)


@_compiled(_VECTOR, _binary_exponent)
def binary_exponent(vector: Vector) -> Vector:
    """Return floor(log2(vector)), for positive numbers that are not denormal."""
    return splat(np.frexp(vector)[1] - 1)


def _interleaving(start: int) -> Callable[..., Any]:
    """Return an emitter that interleaves eight lanes of two vectors, from lane `start` on."""
    lanes = _INTS([start + lane // 2 + lane % 2 * LANES for lane in range(LANES)])
    return lambda builder, a, b: builder.shuffle_vector(a, b, lanes)


@_compiled(_VECTOR, _interleaving(0))
def zip_low(a: Vector, b: Vector) -> Vector:
    """Interleave the first halves of two vectors: a[0], b[0], a[1], b[1] and so on."""
    return np.stack((a, b), axis=1).ravel()[:LANES]


@_compiled(_VECTOR, _interleaving(LANES // 2))
def zip_high(a: Vector, b: Vector) -> Vector:
    """Interleave the second halves of two vectors: a[8], b[8], a[9], b[9] and so on."""
    return np.stack((a, b), axis=1).ravel()[LANES:]
