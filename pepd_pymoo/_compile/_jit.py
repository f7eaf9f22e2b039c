"""How the hot loops are compiled and cached.

A `kernel` is a function on arrays, which Python and other kernels can call. A `callback` is a
kernel that is reached by its address, so that callers need not be compiled anew for it. That is
why each search and each term compiles once, whatever it is combined with.

Compiled code checks no bounds.
"""

import hashlib
import pickle
import re
from collections.abc import Callable, Hashable
from functools import cache, cached_property, wraps
from pathlib import Path
from types import FunctionType
from typing import TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba import types
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.typing import Signature
from numba.extending import overload

Compilable = TypeVar("Compilable", bound=Callable[..., object])

if numba.config.DISABLE_JIT:
    raise RuntimeError(
        "pepd_pymoo needs numba's compiler, so unset NUMBA_DISABLE_JIT and debug a function f of "
        "your own by passing it without its numba decorator, or as f.py_func."
    )


def kernel(function: Compilable) -> Compilable:
    """Compile a function on first use, for the types that it is called with."""

    @cache
    def compiled(signature: tuple[types.Type, ...]) -> Dispatcher:
        return _compile(numba.njit, function, signature, nogil=True)

    versions: dict[Hashable, Dispatcher] = {}

    @wraps(function)
    def from_python(*arguments: object) -> object:
        key = tuple(map(_type_key, arguments))
        if key not in versions:
            versions[key] = compiled(tuple(map(numba.typeof, arguments)))
        return versions[key](*arguments)

    @wraps(function)
    def from_compiled_code(*argument_types: types.Type) -> Compilable:
        return function

    options = {"forceinline": True, "error_model": "numpy"}
    overload(from_python, jit_options=options, strict=False)(from_compiled_code)
    return cast(Compilable, from_python)


def _type_key(value: object) -> Hashable:
    """Return a key that determines a value's numba type. `numba.typeof` is slow for arrays."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return numba.typeof(value)


def inlined(function: Compilable) -> Compilable:
    """Paste a function into the compiled code that calls it, which compiles sooner than a call."""
    return cast(Compilable, numba.njit(inline="always")(function))


class callback:
    """Compile a function of integers, such as addresses, that returns an integer."""

    def __init__(self, function: Callable[..., int]) -> None:
        self._function = function
        self.__module__ = function.__module__

    @cached_property
    def _compiled(self) -> CFunc:
        integers = [types.int64] * self._function.__code__.co_argcount
        return _compile(numba.cfunc, self._function, types.int64(*integers))

    @property
    def address(self) -> int:
        """The address of the machine code, which compiled code passes to `call`."""
        return self._compiled.address

    def __reduce__(self) -> str:
        return self._function.__name__  # It is pickled by name, as a function is.

    def __call__(self, *integers: int) -> int:
        return self._compiled.ctypes(*integers)  # ctypes releases the GIL


def _compile(
    compiler: Callable[..., Dispatcher | CFunc],
    function: Callable[..., object],
    signature: Signature | tuple[types.Type, ...],
    **options: object,
) -> Dispatcher | CFunc:
    """Compile for one signature, and cache the result on disk if possible.

    numba numbers a function's cache files as they come, so two processes that save different
    versions together can mix them up. Here every version has a name of its own: processes that
    race then write the same files, and each write is atomic.
    """
    named = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    version = hashlib.sha256(f"{_build_key()} {signature}".encode()).hexdigest()[:16]
    named.__qualname__ = f"{function.__qualname__}_{version}"
    options["error_model"] = "numpy"
    try:
        try:
            return compiler(signature, cache=True, **options)(named)
        except (EOFError, pickle.UnpicklingError):  # A cache file was cut short.
            # With nothing compiled yet, this only empties the index, so both files are saved anew.
            numba.njit(cache=True)(named).recompile()
            return compiler(signature, cache=True, **options)(named)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):  # no folder, or no space
        return compiler(signature, **options)(named)


@cache
def _build_key() -> str:
    """Describe everything that the machine code depends on.

    numba watches only a function's own file, and would miss a change in a function that it calls.
    """
    sources = b"".join(path.read_bytes() for path in compiled_files())
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    settings = numba.config.CPU_NAME, numba.config.CPU_FEATURES, numba.config.BOUNDSCHECK
    return f"{hashlib.sha256(sources).hexdigest()} {numba.__version__} {processor} {settings}"


def compiled_files() -> list[Path]:
    """Return the files that may hold compiled code, or a constant or a state that it reads."""
    imports_compiler = re.compile(rb"(_jit|_llvm|llvmlite) import")
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    return [path for path in paths if imports_compiler.search(path.read_bytes())]
