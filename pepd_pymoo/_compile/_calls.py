"""Lets compiled code call a function that the user has compiled, through a thin wrapper.

Only the wrapper is compiled anew, so our own kernels and their cache on disk stay as they are.
"""

import ctypes
from collections.abc import Callable, Hashable
from functools import lru_cache

import numba
import numpy as np
from numba import types
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher

from pepd_pymoo._compile._llvm import catcher
from pepd_pymoo._compile._structs import address_of, plain_words
from pepd_pymoo._compile._words import reader

# These mean that numba cannot take a function or its arguments. A call from Python then says why.
CANNOT_COMPILE = TypeError, ValueError, numba.NumbaError

# Given an exception's type, value and traceback, this makes ctypes raise that exception.
_THREE_POINTERS = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_restore_error = _THREE_POINTERS(("PyErr_Restore", ctypes.pythonapi))


def name_of(function: object) -> str:
    """Return a function's name, also inside `functools.partial`."""
    if not hasattr(function, "__name__"):
        function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def is_compiled(function: object) -> bool:
    """Tell whether a function has numba's decorator, in nopython mode."""
    return isinstance(function, Dispatcher) and bool(function.targetoptions.get("nopython"))


def machine_code_of(function: Dispatcher, arguments: tuple[object, ...]) -> Hashable:
    """Compile a function for these arguments, and return a key that changes with `recompile()`."""
    function.get_call_template(tuple(map(numba.typeof, arguments)), {})
    return tuple(version.entry_point for version in function.overloads.values())


class CompiledCall:
    """A user's function and its arguments, prepared for a call from compiled code.

    There, `call(self.address, self.arguments)` writes `function(*arguments)` to `self.value[0]`.
    It returns 1 if the function raised an exception, which `raise_error` then raises in Python.
    Arrays are not copied, so their contents can change between calls.

    `address` is 0 if the function is not compiled, or if numba cannot take the arguments.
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
            machine_code = machine_code_of(function, arguments)
            wrapper = _wrapper(function, machine_code, numba.typeof(given))
        except CANNOT_COMPILE:
            return
        self._alive = given, words, wrapper  # Compiled code holds only their addresses.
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
    """Compile a wrapper that reads the words of a `CompiledCall` and calls the function.

    The wrapper holds a copy of the function's code, so `machine_code` is part of the cache's key.
    """
    read_error_address = reader(types.int64)
    read_all = reader(types.Tuple([types.int64, kind]))

    def assign(address: int) -> None:
        value, arguments = read_all(address)[1]
        value[0] = function(*arguments)

    try_to_assign = catcher(assign)

    def wrapper(address: int) -> int:
        return try_to_assign(address, read_error_address(address))

    return numba.cfunc(types.int64(types.int64))(wrapper)
