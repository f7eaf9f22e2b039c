"""Lets compiled code call a function that the user has compiled, through a thin wrapper.

Only the wrapper is compiled anew, so our own kernels and their cache on disk stay as they are.
"""

import ctypes
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.ccallback import CFunc
from numba.extending import is_jitted

from pepd_pymoo._compile._llvm import catcher, reader
from pepd_pymoo._compile._structs import address_of, plain_words

# numba cannot take the function or its arguments. A call from Python will say why.
CANNOT_COMPILE = TypeError, ValueError, numba.NumbaError

# It takes an error's type, value and traceback, and ctypes then raises that error.
_restore_error = ctypes.PYFUNCTYPE(None, *[ctypes.c_void_p] * 3)(
    ("PyErr_Restore", ctypes.pythonapi)
)


def name_of(function: Any) -> str:
    """Return a function's name, also inside `functools.partial`."""
    named = function if hasattr(function, "__name__") else getattr(function, "func", function)
    return str(getattr(named, "__name__", type(named).__name__))


def is_compiled(function: Any) -> bool:
    return is_jitted(function) and bool(function.targetoptions.get("nopython"))


def machine_code_of(function: Any, arguments: tuple[object, ...]) -> Hashable:
    """Compile a function for these arguments, and return a key that changes with `recompile()`."""
    function.get_call_template(tuple(map(numba.typeof, arguments)), {})
    return tuple(version.entry_point for version in function.overloads.values())


class CompiledCall:
    """`call(self.address, self.arguments)` puts `function(*arguments)` into `value`.

    That returns 1 if the function raised, and `raise_error` then raises the same error. Arrays are
    passed in place, so they can change between calls. `address` is 0 unless numba has compiled the
    function and can take the arguments.
    """

    def __init__(self, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        self.value = np.zeros(1)
        self.address = 0
        self.arguments = 0
        self._error = np.zeros(3, np.int64)
        if not is_compiled(function):
            return
        given = self.value, arguments
        try:
            words = np.array([address_of(self._error), *plain_words(given)], np.int64)
            wrapper = _wrapper(function, machine_code_of(function, arguments), numba.typeof(given))
        except CANNOT_COMPILE:
            return
        self._alive = given, words, wrapper
        self.address = wrapper.address
        self.arguments = address_of(words)

    def raise_error(self) -> None:
        """Raise the error that the last call ended in, if there was one."""
        error = self._error.tolist()
        self._error[:] = 0
        if any(error):
            _restore_error(*error)


@lru_cache(maxsize=64)
def _wrapper(function: Callable[..., float], machine_code: Hashable, kind: types.Type) -> CFunc:
    """Compile the call. It holds a copy of the function's code, so it is cached by that."""
    read_error = reader(types.int64)
    read_rest = reader(types.Tuple([types.int64, kind]))

    def assign(address: int) -> None:
        value, arguments = read_rest(address)[1]
        value[0] = function(*arguments)

    try_to_assign = catcher(assign)

    def wrapper(address: int) -> int:
        return try_to_assign(address, read_error(address))

    return numba.cfunc(types.int64(types.int64))(wrapper)
