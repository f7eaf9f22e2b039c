"""All the LLVM code: what compiled code needs, and numba has no words for or compiles slowly."""

import itertools
import operator
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_WORD = ir.IntType(64)
DRAWS = ("next_uint64", "next_uint32", "next_double")  # the functions of a bit generator
_BIT_GENERATOR = types.NumPyRandomBitGeneratorType("bit_generator")

# Calls, and the states that travel with them


@intrinsic
def call(typing: Any, address: Any, *integers: Any) -> Any:
    """`call(callback.address, *integers)` in compiled code."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [builder.extract_value(values[1], i) for i in range(len(integers))]
        function = ir.FunctionType(_WORD, [_WORD] * len(integers)).as_pointer()
        return builder.call(builder.inttoptr(values[0], function), arguments)

    return types.int64(types.int64, types.UniTuple(types.int64, len(integers))), generate


def catcher(function: Callable[[int], None]) -> Any:
    """Return a function for compiled code that calls `function` and keeps what that raises.

    It takes the argument, and the address of three words. After an error it returns 1, and the
    words hold the type, value and traceback. numba's own `except` would lose them, and would leave
    an error from `objmode` pending in the interpreter.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        signature = types.void(types.int64)
        compiled = context.compile_subroutine(builder, function, signature, caching=False)
        status, _ = context.call_internal_no_propagate(
            builder, compiled.fndesc, signature, values[:1]
        )
        with builder.if_then(status.is_error, likely=False):
            python = context.get_python_api(builder)
            gil = python.gil_ensure()
            context.call_conv.raise_error(builder, python, status)
            words = builder.inttoptr(values[1], python.pyobjptr)
            python.err_fetch(*(builder.gep(words, [_WORD(place)]) for place in range(3)))
            python.gil_release(gil)
        return builder.zext(status.is_error, _WORD)

    kind = types.int64(types.int64, types.int64)
    return intrinsic(lambda typing, argument, error: (kind, generate))


class BorrowedArray(types.Array):
    """An array that a `Packed` keeps alive."""


@register_model(BorrowedArray)
class _BorrowedModel(models.ArrayModel):
    def traverse(self, builder: Any) -> list[Any]:
        return []  # so no references are counted, which would slow both compiling and running


@intrinsic
def pack(typing: Any, arrays: Any) -> Any:
    """Do on the stack what `Packed` does, for a tuple of arrays."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = []
        for kind, value in zip(arrays, cgutils.unpack_tuple(builder, values[0]), strict=True):
            array = context.make_array(kind)(context, builder, value)
            words += [
                builder.ptrtoint(array.data, _WORD),
                *cgutils.unpack_tuple(builder, array.shape),
            ]
        return builder.ptrtoint(
            cgutils.alloca_once_value(builder, cgutils.pack_array(builder, words)), _WORD
        )

    return types.int64(arrays), generate


def unpacker(type_of: Callable[[type], types.Type]) -> Any:
    """Return a function for compiled code that reads an instance of a class at an address."""

    @intrinsic
    def unpack(typing: Any, address: Any, cls: Any) -> Any:
        kind = type_of(cls.instance_class)
        return kind(types.int64, cls), _reading(kind)

    return unpack


def reader(kind: types.Type) -> Any:
    """Return a function for compiled code that reads `plain_words` of this type at an address."""
    return intrinsic(lambda typing, address: (kind(types.int64), _reading(kind)))


def _reading(kind: types.Type) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words, places = builder.inttoptr(values[0], _WORD.as_pointer()), itertools.count()
        return _read(
            context, builder, kind, lambda: builder.load(builder.gep(words, [_WORD(next(places))]))
        )

    return generate


def _read(context: Any, builder: Any, kind: types.Type, next_word: Callable[[], Any]) -> Any:
    """Generate the code that reads a value from the words that `Packed` lists."""
    if isinstance(kind, types.BaseTuple):
        fields = [_read(context, builder, field, next_word) for field in kind]
        return context.make_tuple(builder, kind, fields)
    if isinstance(kind, types.Record):
        return builder.inttoptr(next_word(), context.get_value_type(kind))
    if isinstance(kind, types.NumPyRandomGeneratorType):
        rng = cgutils.create_struct_proxy(kind)(context, builder)
        bits = cgutils.create_struct_proxy(_BIT_GENERATOR)(context, builder)
        bits.state = bits.state_address = next_word()
        for draw in DRAWS:
            setattr(bits, f"fnptr_{draw}", next_word())
        rng.bit_generator = bits._getvalue()
        return rng._getvalue()
    if isinstance(kind, types.Integer | types.Boolean):
        return context.cast(builder, next_word(), types.int64, kind)
    if not isinstance(kind, types.Array):
        return builder.bitcast(next_word(), context.get_value_type(kind))
    slot = cgutils.alloca_once(builder, context.get_value_type(kind), zfill=True)
    array = context.make_array(kind)(context, builder, ref=slot)
    data = builder.inttoptr(next_word(), array.data.type)
    shape = [next_word() for _ in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    itemsize, order = strides[0], -1 if kind.layout == "C" else 1
    for length in shape[::order][:-1]:
        strides.append(builder.mul(strides[-1], length))
    context.populate_array(
        array, data=data, shape=shape, strides=strides[::order], itemsize=itemsize, meminfo=None
    )
    return builder.load(slot)


# The clock

# Windows exports C's `timespec_get` under another name.
_TIMESPEC_GET = "_timespec64_get" if sys.platform == "win32" else "timespec_get"
_TIME_UTC = 1


@intrinsic
def wall_time(typing: Any) -> Any:
    """Return what `time.time()` would, without needing the interpreter."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        c_int = ir.IntType(32)
        timespec = cgutils.alloca_once_value(builder, ir.ArrayType(_WORD, 2)([0, 0]))
        kind = ir.FunctionType(c_int, [timespec.type, c_int])
        function = cgutils.get_or_insert_function(builder.module, kind, _TIMESPEC_GET)
        builder.call(function, [timespec, c_int(_TIME_UTC)])
        fields = cgutils.unpack_tuple(builder, builder.load(timespec), 2)
        seconds, nanoseconds = (builder.sitofp(field, ir.DoubleType()) for field in fields)
        return builder.fadd(seconds, builder.fmul(nanoseconds, ir.DoubleType()(1e-9)))

    return types.float64(), generate


# Numbers and arrays


@intrinsic
def plus(typing: Any, total: Any, term: Any) -> Any:
    """Add, and let the compiler regroup a loop's sum into vectors. It does so in one fixed way."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(*values, flags=["reassoc"])

    return types.float64(types.float64, types.float64), generate


@intrinsic
def uniform(typing: Any, rng: Any) -> Any:
    """Draw what `rng.random()` would, from an unpacked Generator."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function, state = (builder.extract_value(values[0], i) for i in range(2))
        draw = ir.FunctionType(ir.DoubleType(), [_WORD]).as_pointer()
        return builder.call(builder.inttoptr(function, draw), [state])

    return types.float64(rng), generate


@intrinsic
def clear(typing: Any, array: Any) -> Any:
    """Fill a C-ordered array with zeros. `array[:] = 0` takes far longer to compile."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = context.make_array(array)(context, builder, values[0])
        cgutils.memset(builder, target.data, builder.mul(target.nitems, target.itemsize), 0)

    return types.void(array), generate


@intrinsic
def copy(typing: Any, target: Any, source: Any) -> Any:
    """Copy a C-ordered array onto another of its type and size, likewise."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, of = (context.make_array(target)(context, builder, each) for each in values)
        cgutils.raw_memmove(builder, to.data, of.data, to.nitems, to.itemsize)

    return types.void(target, source), generate


# Sets of 256 rows, a bit for each, held in one vector register. They take &, |, ^ and ~.

WORDS = 4
ROWS = 64 * WORDS
RowSet = Any

_VECTOR = ir.VectorType(_WORD, WORDS)


class _RowSetType(types.Type):
    pass


_ROW_SET = _RowSetType("RowSet")
register_model(_RowSetType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(operation: Any, n_operands: int, instruction: Any) -> None:
    type_callable(operation)(
        lambda _: lambda left, right=_ROW_SET: _ROW_SET if left == right == _ROW_SET else None
    )
    lower_builtin(operation, *[_RowSetType] * n_operands)(
        lambda context, builder, signature, values: instruction(builder, *values)
    )


_define(operator.and_, 2, ir.IRBuilder.and_)
_define(operator.or_, 2, ir.IRBuilder.or_)
_define(operator.xor, 2, ir.IRBuilder.xor)
_define(operator.invert, 1, ir.IRBuilder.not_)


def _builtin(builder: Any, name: str, result: Any, vector: Any) -> Any:
    kind = ir.FunctionType(result, [_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WORDS}i64")
    return builder.call(function, [vector])


def _pointer(context: Any, builder: Any, kind: Any, array: Any, i: Any, j: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    height, width = (builder.extract_value(array.shape, axis) for axis in range(2))
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, i, height)
        cgutils.do_boundscheck(context, builder, j, width)
    place = builder.mul(builder.add(builder.mul(i, width), j), _WORD(WORDS))
    return builder.bitcast(builder.gep(array.data, [place]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """Return the rows `array[i, j]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *values), align=8)

    return _ROW_SET(array, types.int64, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, i: Any, j: Any, rows: Any) -> Any:
    """Write the rows to `array[i, j]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _pointer(context, builder, array, *values[:3]), align=8)

    return types.void(array, types.int64, types.int64, _ROW_SET), generate


@intrinsic
def all_if(typing: Any, condition: Any) -> Any:
    """Return all rows if the condition holds, and else none."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], _VECTOR([-1] * WORDS), _VECTOR([0] * WORDS))

    return _ROW_SET(types.boolean), generate


@intrinsic
def has_any(typing: Any, rows: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.IntType(ROWS)
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], wide), wide(0))

    return types.boolean(_ROW_SET), generate


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """Return the number of bits set in one word."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def count(typing: Any, rows: Any) -> Any:
    """Return the number of rows in the set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counts = _builtin(builder, "ctpop", _VECTOR, values[0])
        return _builtin(builder, "vector.reduce.add", _WORD, counts)

    return types.int64(_ROW_SET), generate


@intrinsic
def word_of(typing: Any, rows: Any, place: Any) -> Any:
    """Return one of the set's `WORDS` words."""
    return types.int64(_ROW_SET, types.int64), lambda _, builder, __, at: builder.extract_element(
        *at
    )
