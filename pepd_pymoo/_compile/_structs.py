"""Passes a state, which is a NamedTuple of arrays and numbers, to a `callback` as one address.

`Packed(state).address` points to a list of 64-bit words, such as each array's address and shape.
Compiled code reads the fields, by name, from `unpack(address, State)`. The annotations of `State`
give their types: an array as below, int, float, Generator, `Address`, `Packed`, or another state.
"""

import ctypes
import math
import struct
from collections.abc import Iterator
from functools import cache
from numbers import Integral
from typing import Annotated, Generic, NoReturn, TypeVar, cast

import numpy as np
from numba import from_dtype, types
from numpy.typing import DTypeLike

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._words import DRAWS, BorrowedArray, StateType, unpacker

State = TypeVar("State", bound=tuple)
Field = TypeVar("Field")

# An array's annotation gives its dtype and its number of dimensions. A structured dtype with zero
# dimensions becomes a record, whose numbers compiled code can change.
Mask = Annotated[np.ndarray, np.bool_, 1]
Masks = Annotated[np.ndarray, np.bool_, 2]
Indices = Annotated[np.ndarray, np.uint32, 1]  # unsigned, which spares numba a test on each use
Indices2D = Annotated[np.ndarray, np.uint32, 2]
Ints = Annotated[np.ndarray, np.int64, 1]
Ints2D = Annotated[np.ndarray, np.int64, 2]
Words = Annotated[np.ndarray, np.uint64, 1]
Words2D = Annotated[np.ndarray, np.uint64, 2]
RowSets = Annotated[np.ndarray, np.uint64, 3]  # the last axis has `WORDS` entries
Floats = Annotated[np.ndarray, np.float64, 1]
Floats2D = Annotated[np.ndarray, np.float64, 2]
Floats3D = Annotated[np.ndarray, np.float64, 3]

Address = callback | None  # Compiled code sees the callback's address, or 0 for None.

_CACHE_LINE = 64  # bytes
_NO_BYTES = ctypes.c_char * 0
_NUMBA_TYPES = {
    int: types.int64,
    float: types.float64,
    np.random.Generator: types.UniTuple(types.int64, 2),
}


class Packed(Generic[State]):
    """Gives a state an address, which is valid for as long as this object lives."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._words = np.array(_words(state), np.int64)
        self.address = address_of(self._words)

    def __reduce__(self) -> NoReturn:
        raise TypeError("An address means nothing elsewhere: pickle the state, and pack it anew.")


_ADDRESSED = (Address, Packed, Packed | None)  # the fields that travel as their address, or as 0


def shared(array: np.ndarray) -> np.ndarray:
    """Make an array contiguous and read-only, so that `fork` shares it and makes no copy."""
    array = np.ascontiguousarray(array)
    array.flags.writeable = False
    return array


def fork(state: Field) -> Field:
    """Copy a state, or a field of one. Writable arrays are copied, and all else is shared."""
    if isinstance(state, tuple):
        return type(state)(*map(fork, state))
    if not (isinstance(state, np.ndarray) and state.flags.writeable):
        return state
    copy = aligned(state.shape, state.dtype)
    copy[...] = state
    return cast(Field, copy)


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return an empty array that starts on a cache line, so that no vector straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-address_of(memory) % _CACHE_LINE)


def _words(state: tuple) -> list[int]:
    """Return the words from which `unpack` rebuilds a state."""
    words: list[int] = []
    kind: type = type(state)
    for value, (hint, dtype, ndim) in zip(state, _layout(kind), strict=True):
        if dtype is not None:
            if value.dtype != dtype or value.ndim != ndim or not value.flags.c_contiguous:
                raise TypeError(f"Expected a C-ordered {hint}; got {value.dtype}, {value.shape}.")
            words.append(address_of(value))
            words += value.shape
        elif hint is int:
            words.append(int(value))
        elif hint is float:
            words.append(_bits(value))
        elif hint is np.random.Generator:  # These two words are all that `uniform` needs.
            interface = value.bit_generator.ctypes
            words.append(_function_address(interface.next_double))
            words.append(interface.state_address)
        elif hint in _ADDRESSED:
            words.append(value.address if value else 0)
        else:
            words += _words(value)
    return words


@cache
def _layout(kind: type) -> list[tuple[type, np.dtype | None, int]]:
    """Return each field's annotation, with its dtype and dimensions if it is an array."""
    fields = []
    for hint in kind.__annotations__.values():
        item, ndim = getattr(hint, "__metadata__", (None, 0))
        fields.append((hint, None if item is None else np.dtype(item), ndim))
    return fields


def address_of(array: np.ndarray) -> int:
    """Return where an array's data starts."""
    if array.flags.carray:  # Three times as fast, and even a short run needs 80 addresses.
        return ctypes.addressof(_NO_BYTES.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def _function_address(function: ctypes.c_void_p) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _bits(number: float) -> int:
    """Return the word that has the same bits as a float."""
    return struct.unpack("q", struct.pack("d", number))[0]


def plain_words(value: object) -> Iterator[int]:
    """Yield the words of a user's array, number, Generator or tuple, which has no annotations."""
    if isinstance(value, tuple):
        for each in value:
            yield from plain_words(each)
    elif isinstance(value, np.ndarray) and value.ndim and value.flags.forc:
        yield address_of(value)
        yield from value.shape
    elif isinstance(value, np.random.Generator):
        interface = value.bit_generator.ctypes
        yield interface.state_address
        for draw in DRAWS:
            yield _function_address(getattr(interface, draw))
    elif isinstance(value, float):
        yield _bits(value)
    elif isinstance(value, Integral | np.bool_) and abs(int(value)) < 2**63:
        yield int(value)
    else:
        raise TypeError(f"A {type(value).__name__} cannot travel as words.")


def _numba_type(hint: type) -> types.Type:
    """Return the type that compiled code sees for a state, or for the annotation of a field."""
    if hasattr(hint, "__metadata__"):
        dtype, ndim = hint.__metadata__
        item = from_dtype(np.dtype(dtype))
        return BorrowedArray(item, ndim, "C") if ndim else item
    if hint in _ADDRESSED:
        return types.int64
    if hint in _NUMBA_TYPES:
        return _NUMBA_TYPES[hint]
    fields = {name: _numba_type(field) for name, field in hint.__annotations__.items()}
    return StateType(f"{hint.__module__}.{hint.__qualname__}", fields)


# `unpack(packed.address, type(packed.state))` gives the state in compiled code.
unpack = unpacker(_numba_type)
