"""Lets compiled code call a function that the user has compiled, through a thin wrapper.

Only the wrapper is compiled anew, so our own kernels and their cache on disk stay as they are.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted

from pepd_pymoo._compile._llvm import reader
from pepd_pymoo._compile._structs import plain_words


def name_of(function: Any) -> str:
    """Return a function's name, also inside `functools.partial`."""
    named = function if hasattr(function, "__name__") else getattr(function, "func", function)
    return str(getattr(named, "__name__", type(named).__name__))


def is_compiled(function: Any) -> bool:
    return is_jitted(function) and bool(function.targetoptions.get("nopython"))


class CompiledCall:
    """`call(self.address, self.arguments)` puts `function(*arguments)` into `value`.

    That returns 1 if the function raised. Arrays are passed in place, so they can change between
    calls. `address` is 0 unless numba has compiled the function and can take the arguments.
    """

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.value, self.address, self.arguments = np.zeros(1), 0, 0
        if not is_compiled(function):
            return
        given = self.value, arguments
        try:
            words = np.array(list(plain_words(given)), np.int64)
            wrapper = _wrapper(function, numba.typeof(given))
        except (TypeError, ValueError, numba.NumbaError):  # Python's own call will say why.
            return
        self._alive = given, words, wrapper
        self.address, self.arguments = wrapper.address, words.ctypes.data


@lru_cache(maxsize=64)
def _wrapper(function: Callable[..., Any], kind: types.Type) -> Any:
    read = reader(kind)

    def wrapper(address: int) -> int:
        value, arguments = read(address)
        try:
            value[0] = function(*arguments)
        except Exception:
            return 1
        return 0

    return numba.cfunc(types.int64(types.int64))(wrapper)
