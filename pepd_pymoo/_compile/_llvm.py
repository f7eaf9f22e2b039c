"""Operations for compiled code that numba lacks, or compiles slowly, written in LLVM.

Most are numba intrinsics, which Python cannot call. The outer function gets the types of the
arguments and returns the signature. The inner one, `generate`, emits the instructions.
A word is a 64-bit integer.
"""

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Protocol, Self, TypeAlias

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Values: TypeAlias = Sequence[Value]
Generate: TypeAlias = Callable[[BaseContext, IRBuilder, Signature, Values], Value | None]
Definition: TypeAlias = tuple[Signature, Generate]

WORD = ir.IntType(64)
_DOUBLE = ir.DoubleType()

# Calls by address


@intrinsic
def call(typing: Context, address: types.Integer, *integers: types.Integer) -> Definition:
    """Call the `callback` at an address with these integers, and return its result."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        arguments = [builder.extract_value(args[1], i) for i in range(len(integers))]
        function_type = ir.FunctionType(WORD, [WORD] * len(integers))
        function = builder.inttoptr(args[0], function_type.as_pointer())
        return builder.call(function, arguments)

    return types.int64(types.int64, types.UniTuple(types.int64, len(integers))), generate


def catcher(function: Callable[[int], None]) -> Callable[[int, int], int]:
    """Return an intrinsic that calls `function` and stores any exception that it raises.

    The intrinsic takes the function's argument and the address of three words. After an exception
    it returns 1, and the words hold the type, value and traceback. numba's own `except` would lose
    them, and would leave an error from `objmode` pending in the interpreter.
    """

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        inner = types.void(types.int64)
        compiled = context.compile_subroutine(builder, function, inner, caching=False)
        status, _ = context.call_internal_no_propagate(builder, compiled.fndesc, inner, args[:1])
        with builder.if_then(status.is_error, likely=False):
            python = context.get_python_api(builder)
            gil = python.gil_ensure()
            context.call_conv.raise_error(builder, python, status)
            words = builder.inttoptr(args[1], python.pyobjptr)
            python.err_fetch(*(builder.gep(words, [WORD(place)]) for place in range(3)))
            python.gil_release(gil)
        return builder.zext(status.is_error, WORD)

    signature = types.int64(types.int64, types.int64)
    return intrinsic(lambda typing, argument, error: (signature, generate))


# The clock

# Windows exports C's `timespec_get` under another name.
_TIMESPEC_GET = "_timespec64_get" if sys.platform == "win32" else "timespec_get"
_TIME_UTC = 1


@intrinsic
def wall_time(typing: Context) -> Definition:
    """Return what `time.time()` would, without needing the interpreter."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        c_int = ir.IntType(32)
        timespec = cgutils.alloca_once_value(builder, ir.ArrayType(WORD, 2)([0, 0]))
        kind = ir.FunctionType(c_int, [timespec.type, c_int])
        function = cgutils.get_or_insert_function(builder.module, kind, _TIMESPEC_GET)
        builder.call(function, [timespec, c_int(_TIME_UTC)])
        fields = cgutils.unpack_tuple(builder, builder.load(timespec), 2)
        seconds = builder.sitofp(fields[0], _DOUBLE)
        nanoseconds = builder.sitofp(fields[1], _DOUBLE)
        return builder.fadd(seconds, builder.fmul(nanoseconds, _DOUBLE(1e-9)))

    return types.float64(), generate


# Numbers and arrays


@intrinsic
def plus(typing: Context, total: types.Float, term: types.Float) -> Definition:
    """Add two floats, and allow the compiler to vectorise a loop that sums in this way.

    That changes the order of the additions, but the order is the same in every run.
    """

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        return builder.fadd(*args, flags=["reassoc"])

    return types.float64(types.float64, types.float64), generate


@intrinsic
def uniform(typing: Context, rng: types.UniTuple) -> Definition:
    """Draw what `rng.random()` would, where `rng` is a Generator in an unpacked state."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        address, state = cgutils.unpack_tuple(builder, args[0])
        next_double = builder.inttoptr(address, ir.FunctionType(_DOUBLE, [WORD]).as_pointer())
        return builder.call(next_double, [state])

    return types.float64(rng), generate


@intrinsic
def clear(typing: Context, array: types.Array) -> Definition:
    """Fill a C-ordered array with zeros. `array[:] = 0` takes far longer to compile."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> None:
        target = context.make_array(array)(context, builder, args[0])
        cgutils.memset(builder, target.data, builder.mul(target.nitems, target.itemsize), 0)

    return types.void(array), generate


@intrinsic
def copy(typing: Context, target: types.Array, source: types.Array) -> Definition:
    """Copy a C-ordered array onto another of its type and size. Slicing compiles far slower."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> None:
        new = context.make_array(target)(context, builder, args[0])
        old = context.make_array(target)(context, builder, args[1])
        cgutils.raw_memmove(builder, new.data, old.data, new.nitems, new.itemsize)

    return types.void(target, source), generate


# Sets of rows

WORDS = 4
ROWS = 64 * WORDS
_VECTOR = ir.VectorType(WORD, WORDS)


class RowSet(Protocol):
    """A subset of a block of `ROWS` rows, with a bit for each, held in one vector register.

    It exists only in compiled code. This class serves to annotate it.
    """

    def __and__(self, other: Self) -> Self: ...
    def __or__(self, other: Self) -> Self: ...
    def __xor__(self, other: Self) -> Self: ...
    def __invert__(self) -> Self: ...


class _RowSetType(types.Type):
    """The numba type of a `RowSet`."""


_ROW_SET = _RowSetType("RowSet")
register_model(_RowSetType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(operation: object, n_operands: int, instruction: Callable[..., Value]) -> None:
    """Make a Python operator work on row sets, as one LLVM instruction."""

    def result_type(left: types.Type, right: types.Type = _ROW_SET) -> types.Type | None:
        return _ROW_SET if left == right == _ROW_SET else None

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        return instruction(builder, *args)

    type_callable(operation)(lambda typing: result_type)
    lower_builtin(operation, *[_RowSetType] * n_operands)(generate)


_define(operator.and_, 2, IRBuilder.and_)
_define(operator.or_, 2, IRBuilder.or_)
_define(operator.xor, 2, IRBuilder.xor)
_define(operator.invert, 1, IRBuilder.not_)


def _builtin(builder: IRBuilder, name: str, result: ir.Type, vector: Value) -> Value:
    """Emit a call of one of LLVM's own functions on a vector of words."""
    kind = ir.FunctionType(result, [_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WORDS}i64")
    return builder.call(function, [vector])


def _pointer(
    context: BaseContext, builder: IRBuilder, kind: types.Array, array: Value, i: Value, j: Value
) -> Value:
    """Return a pointer to the row set `array[i, j]`, in an array whose last axis has `WORDS`."""
    array = context.make_array(kind)(context, builder, array)
    height = builder.extract_value(array.shape, 0)
    width = builder.extract_value(array.shape, 1)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, i, height)
        cgutils.do_boundscheck(context, builder, j, width)
    place = builder.mul(builder.add(builder.mul(i, width), j), WORD(WORDS))
    return builder.bitcast(builder.gep(array.data, [place]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Context, array: types.Array, i: types.Integer, j: types.Integer) -> Definition:
    """Return the row set `array[i, j]`."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        return builder.load(_pointer(context, builder, array, *args), align=8)

    return _ROW_SET(array, types.int64, types.int64), generate


@intrinsic
def store(
    typing: Context, array: types.Array, i: types.Integer, j: types.Integer, rows: _RowSetType
) -> Definition:
    """Write a row set to `array[i, j]`."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> None:
        builder.store(args[3], _pointer(context, builder, array, *args[:3]), align=8)

    return types.void(array, types.int64, types.int64, _ROW_SET), generate


@intrinsic
def all_if(typing: Context, condition: types.Boolean) -> Definition:
    """Return the set of all rows if the condition holds, and otherwise the empty set."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        return builder.select(args[0], _VECTOR([-1] * WORDS), _VECTOR([0] * WORDS))

    return _ROW_SET(types.boolean), generate


@intrinsic
def has_any(typing: Context, rows: _RowSetType) -> Definition:
    """Tell whether the set holds any row."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        wide = ir.IntType(ROWS)
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], wide), wide(0))

    return types.boolean(_ROW_SET), generate


@intrinsic
def popcount(typing: Context, word: types.Integer) -> Definition:
    """Return the number of bits set in one word."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), generate


@intrinsic
def count(typing: Context, rows: _RowSetType) -> Definition:
    """Return the number of rows in the set."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        counts = _builtin(builder, "ctpop", _VECTOR, args[0])
        return _builtin(builder, "vector.reduce.add", WORD, counts)

    return types.int64(_ROW_SET), generate


@intrinsic
def word_of(typing: Context, rows: _RowSetType, place: types.Integer) -> Definition:
    """Return one of the set's `WORDS` words."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        return builder.extract_element(*args)

    return types.int64(_ROW_SET, types.int64), generate
