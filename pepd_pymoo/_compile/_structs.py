"""How arrays reach a `callback`: a NamedTuple of them travels as one address.

`Packed(state).address` points to a list of the arrays' addresses and shapes, and compiled code gets
the tuple back with `unpack(address, State)`. The annotations of `State` give the types.
"""

import ctypes
import math
import struct
from collections.abc import Iterator
from functools import cache
from numbers import Integral
from typing import Annotated, Any, Generic, NoReturn, TypeVar

import numpy as np
from numba import from_dtype, types

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import DRAWS, BorrowedArray, unpacker

State = TypeVar("State", bound=tuple)

# Each gives a dtype and a number of dimensions. With none, it is a record of changing numbers.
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

Address = callback | None  # in compiled code, what `call` takes, or 0

_NO_BYTES = ctypes.c_char * 0
_PLAIN = {
    int: types.int64,
    Address: types.int64,
    float: types.float64,
    np.random.Generator: types.UniTuple(types.int64, 2),
}


class Packed(Generic[State]):
    """Keeps a state alive, at an address."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._words = np.array(_words(state), np.int64)
        self.address = address_of(self._words)

    def __reduce__(self) -> NoReturn:
        raise TypeError("An address means nothing elsewhere: pickle the state, and pack it anew.")


def shared(array: np.ndarray) -> np.ndarray:
    """Mark a table as read-only, so that `fork` shares it."""
    array = np.ascontiguousarray(array)
    array.flags.writeable = False
    return array


def fork(state: Any) -> Any:
    """Return a state with the same tables and its own copy of every writable array."""
    if isinstance(state, tuple):
        return type(state)(*map(fork, state))
    if not (isinstance(state, np.ndarray) and state.flags.writeable):
        return state
    own = aligned(state.shape, state.dtype)
    own[...] = state
    return own


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return an empty array that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-address_of(memory) % 64)


def _words(state: Any) -> list[int]:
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
        elif hint is np.random.Generator:
            interface = value.bit_generator.ctypes
            words.append(ctypes.cast(interface.next_double, ctypes.c_void_p).value or 0)
            words.append(interface.state_address)
        elif hint in (Address, Packed):
            words.append(value.address if value else 0)
        else:
            words += _words(value)
    return words


@cache
def _layout(kind: type) -> list[tuple[Any, Any, int]]:
    """Return each field's annotation, with its dtype and dimensions if it is an array."""
    hints = kind.__annotations__.values()
    return [(hint, *getattr(hint, "__metadata__", (None, 0))) for hint in hints]


def address_of(array: np.ndarray) -> int:
    """Return where an array's data starts."""
    if array.flags.carray:  # Thrice as fast, and a short run asks for eighty addresses.
        return ctypes.addressof(_NO_BYTES.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def _bits(number: float) -> int:
    return struct.unpack("q", struct.pack("d", number))[0]


def plain_words(value: Any) -> Iterator[int]:
    """Likewise for a user's arrays, numbers, Generators and tuples, which have no annotations."""
    if isinstance(value, tuple):
        for each in value:
            yield from plain_words(each)
    elif isinstance(value, np.ndarray) and value.ndim and value.flags.forc:
        yield from (address_of(value), *value.shape)
    elif isinstance(value, np.random.Generator):
        interface = value.bit_generator.ctypes
        pointers = interface.state, *(getattr(interface, draw) for draw in DRAWS)
        yield from (ctypes.cast(each, ctypes.c_void_p).value or 0 for each in pointers)
    elif isinstance(value, float):
        yield _bits(value)
    elif isinstance(value, Integral | np.bool_) and abs(int(value)) < 2**63:
        yield int(value)
    else:
        raise TypeError(f"A {type(value).__name__} cannot travel as words.")


def _numba_type(hint: Any) -> types.Type:
    if hasattr(hint, "__metadata__"):
        item, ndim = from_dtype(np.dtype(hint.__metadata__[0])), hint.__metadata__[1]
        return BorrowedArray(item, ndim, "C") if ndim else item
    if hint in _PLAIN or hint is Packed:
        return _PLAIN.get(hint, types.int64)
    return types.NamedTuple([_numba_type(each) for each in hint.__annotations__.values()], hint)


# `unpack(packed.address, type(packed.state))` gives the state in compiled code.
unpack = unpacker(_numba_type)
