"""Reads values from a list of words at an address, in compiled code. _structs.py writes them."""

import itertools
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

from pepd_pymoo._compile._llvm import WORD, Definition, Values

DRAWS = ("next_uint64", "next_uint32", "next_double")  # the functions of a bit generator
_BIT_GENERATOR = types.NumPyRandomBitGeneratorType("bit_generator")


class BorrowedArray(types.Array):
    """The numba type of an array that a `Packed` keeps alive."""


@register_model(BorrowedArray)
class _BorrowedModel(models.ArrayModel):
    def traverse(self, builder: IRBuilder) -> list[object]:
        return []  # Counting references would slow both compiling and running.


class StateType(types.Type):
    """The numba type of an unpacked state: a pointer to its words.

    A field is read where it is used. That compiles sooner than passing on a tuple of them all.
    """

    def __init__(self, name: str, fields: dict[str, types.Type]) -> None:
        super().__init__(name)
        self.fields = fields


register_model(StateType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, WORD.as_pointer())
)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = StateType

    def generic_resolve(self, state: StateType, name: str) -> types.Type | None:
        return state.fields.get(name)


@lower_getattr_generic(StateType)
def _read_field(
    context: BaseContext, builder: IRBuilder, state: StateType, start: Value, name: str
) -> Value:
    earlier = itertools.takewhile(lambda each: each != name, state.fields)
    n_earlier = sum(_count_words(state.fields[each]) for each in earlier)
    start = builder.gep(start, [WORD(n_earlier)], inbounds=True)
    kind = state.fields[name]
    if isinstance(kind, StateType):
        return start
    return _read(context, builder, kind, _words_from(builder, start))


def _count_words(kind: types.Type) -> int:
    if isinstance(kind, StateType):
        return sum(map(_count_words, kind.fields.values()))
    if isinstance(kind, types.UniTuple):
        return len(kind)
    return 1 + kind.ndim if isinstance(kind, types.Array) else 1


@intrinsic
def pack(typing: Context, arrays: types.BaseTuple) -> Definition:
    """Return an address for a tuple of arrays, as `Packed` does, but on the stack."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        words = []
        for kind, value in zip(arrays, cgutils.unpack_tuple(builder, args[0]), strict=True):
            array = context.make_array(kind)(context, builder, value)
            words.append(builder.ptrtoint(array.data, WORD))
            words += cgutils.unpack_tuple(builder, array.shape)
        on_stack = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, words))
        return builder.ptrtoint(on_stack, WORD)

    return types.int64(arrays), generate


def unpacker(type_of: Callable[[type], types.Type]) -> Callable[[int, type], Any]:
    """Return the intrinsic `unpack(address, cls)`. `type_of` gives the numba type of a class."""

    def generate(
        context: BaseContext, builder: IRBuilder, signature: Signature, args: Values
    ) -> Value:
        start = builder.inttoptr(args[0], WORD.as_pointer())
        # This lets LLVM read a field ahead of a loop, even if the loop uses it under a condition.
        n_bytes = 8 * _count_words(signature.return_type)
        start.set_metadata("dereferenceable", builder.module.add_metadata([WORD(n_bytes)]))
        return start

    @intrinsic
    def unpack(typing: Context, address: types.Integer, cls: types.NamedTupleClass) -> Definition:
        return type_of(cls.instance_class)(types.int64, cls), generate

    return unpack


def reader(kind: types.Type) -> Callable[[int], Any]:
    """Return an intrinsic that reads a value of this type from the `plain_words` at an address."""

    def generate(context: BaseContext, builder: IRBuilder, _: Signature, args: Values) -> Value:
        start = builder.inttoptr(args[0], WORD.as_pointer())
        return _read(context, builder, kind, _words_from(builder, start))

    return intrinsic(lambda typing, address: (kind(types.int64), generate))


def _words_from(builder: IRBuilder, start: Value) -> Iterator[Value]:
    """Emit a load of each word in turn. Words never change, so LLVM may take it out of loops."""
    for place in itertools.count():
        pointer = builder.gep(start, [WORD(place)], inbounds=True)
        word = builder.load(pointer, align=1)  # LLVM moves no load whose alignment it cannot prove.
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        yield word


def _read(
    context: BaseContext, builder: IRBuilder, kind: types.Type, words: Iterator[Value]
) -> Value:
    """Emit the code that builds a value of this type from the next words."""
    if isinstance(kind, types.BaseTuple):
        fields = [_read(context, builder, field, words) for field in kind]
        return context.make_tuple(builder, kind, fields)
    if isinstance(kind, types.Array):
        return _read_array(context, builder, kind, words)
    if isinstance(kind, types.NumPyRandomGeneratorType):
        return _read_generator(context, builder, kind, words)
    if isinstance(kind, types.Record):
        return builder.inttoptr(next(words), context.get_value_type(kind))
    if isinstance(kind, types.Integer | types.Boolean):
        return context.cast(builder, next(words), types.int64, kind)
    return builder.bitcast(next(words), context.get_value_type(kind))


def _read_array(
    context: BaseContext, builder: IRBuilder, kind: types.Array, words: Iterator[Value]
) -> Value:
    """Build a contiguous array from the address of its data and the length of each axis."""
    item = context.get_data_type(kind.dtype)
    data = builder.inttoptr(next(words), item.as_pointer())
    shape = [next(words) for _ in range(kind.ndim)]
    itemsize = WORD(context.get_abi_sizeof(item))
    order = -1 if kind.layout == "C" else 1  # from the axis with the smallest stride
    strides = [itemsize]
    for length in shape[::order][:-1]:
        strides.append(builder.mul(strides[-1], length))
    fields = {
        "data": data,
        "itemsize": itemsize,
        "nitems": reduce(builder.mul, shape),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides[::order]),
    }
    model = context.data_model_manager[kind]
    array = model.get_value_type()(None)
    for name, value in fields.items():
        array = model.set(builder, array, value, name)
    return array


def _read_generator(
    context: BaseContext, builder: IRBuilder, kind: types.Type, words: Iterator[Value]
) -> Value:
    """Build a NumPy Generator from the addresses of its state and of its `DRAWS`."""
    rng = cgutils.create_struct_proxy(kind)(context, builder)
    bits = cgutils.create_struct_proxy(_BIT_GENERATOR)(context, builder)
    bits.state = bits.state_address = next(words)
    for draw in DRAWS:
        setattr(bits, f"fnptr_{draw}", next(words))
    rng.bit_generator = bits._getvalue()
    return rng._getvalue()
