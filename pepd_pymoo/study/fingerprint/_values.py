"""A digest of a value that changes when its state does, or any code that it runs.

A pickle would not serve: it names functions and classes without their code, fails on lambdas, and
differs between processes.
"""

import dis
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from numba.core.dispatcher import Dispatcher
from numba.extending import is_jitted

from pepd_pymoo.objectives import Metric, Pairwise
from pepd_pymoo.study.fingerprint._sources import FOUNDATION, digest_sources

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)
_LONE_FILE = "<run_path>"  # the name of the module that a "file.py:name" is run as


class _Origin(NamedTuple):
    """Where some code comes from."""

    module: str
    file: str | None = None


def described(value: object) -> Any:
    """Return a value as JSON, with a name and a fingerprint in place of whatever is code."""
    if isinstance(value, bool | int | str | None):
        return value
    if isinstance(value, float):
        return value if abs(value) < float("inf") else str(value)
    if type(value) is list:
        return [described(each) for each in value]
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: described(each) for key, each in value.items()}
    named = value.function if isinstance(value, Metric | Pairwise) else value
    return f"{getattr(named, '__name__', type(named).__name__)} ({fingerprint(value)[:16]})"


def fingerprint(value: object) -> str:
    """Digest a value's state, and the source files of every package that it refers to.

    The user's own functions, classes and modules also count by their content. A script may have
    set their variables, and what it or a notebook defines belongs to no package.
    """
    digest = hashlib.sha256()
    origins: set[_Origin] = set()
    for part in _walk(value):
        if isinstance(part, _PLAIN):
            digest.update(repr(part).encode() + b"\0")
        elif isinstance(part, _Origin):
            origins.add(part)
    files = {file for module, file in origins if module == _LONE_FILE and file}
    packages = {module.partition(".")[0] for module, _ in origins}
    digest.update(digest_sources(filter(str.isidentifier, packages), files).encode())
    return digest.hexdigest()


def compiled_functions(value: object) -> list[Dispatcher]:
    """Return the user's numba functions that a value can call, each after those that it calls."""

    def reached_from(start: object) -> list[Dispatcher]:
        compiled = filter(is_jitted, _walk(start))
        return [each for each in compiled if not _is_library(each.__module__)]

    return sorted(reached_from(value), key=lambda function: len(reached_from(function)))


def _walk(value: object) -> Iterator[Any]:
    """Yield a value and all that it holds or refers to, in an order that any process repeats."""
    seen = {}
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, _PLAIN):
            yield part
        elif isinstance(part, _Origin):
            yield part
            waiting.append(part.module)
        elif type(part) is tuple:
            waiting += [len(part), *part]
        elif id(part) not in seen:
            yield part
            seen[id(part)] = part  # held, so that its id is not used again
            waiting.append(tuple(_parts(part)))


def _parts(value: Any) -> Iterator[object]:
    """Yield what decides a value's behaviour. A library's code counts by its files instead."""
    value = getattr(value, "py_func", value) if callable(value) else value  # numba's wrapper
    if isinstance(value, ModuleType):
        yield _Origin(value.__name__)
        if not _is_library(value.__name__):
            yield _members(value)
    elif isinstance(value, type):
        yield _Origin(value.__module__), value.__qualname__
        if not _is_library(value.__module__):
            yield value.__bases__, _members(value)
    elif isinstance(value, FunctionType):
        origin = _Origin(value.__globals__.get("__name__", ""), value.__globals__.get("__file__"))
        yield origin, value.__qualname__, inspect.getclosurevars(value).nonlocals
        if not _is_library(origin.module):
            yield _own_function(value)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_consts, value.co_names
        steps = dis.get_instructions(value)
        yield from (_Origin(step.argval) for step in steps if step.opname == "IMPORT_NAME")
    elif isinstance(value, property):
        yield value.fget, value.fset
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, set | frozenset):
        yield from sorted(repr(v) if isinstance(v, _PLAIN) else fingerprint(v) for v in value)
    elif type(value) in (list, dict):
        yield from value.items() if isinstance(value, dict) else value
    else:
        yield type(value)
        yield from _state(value)


def _state(value: object) -> Iterator[object]:
    """Yield what a pickle of the value would hold."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:  # a lock, an open file or a descriptor
        yield getattr(value, "__dict__", None)
        return
    for part in [reduced] if isinstance(reduced, str) else reduced:
        yield tuple(part) if isinstance(part, Iterator) else part
    yield getattr(value, "__wrapped__", None)
    if callable(value):  # a compiled function, whose type does not tell where it comes from
        yield _Origin(getattr(value, "__module__", None) or "")


def _own_function(function: FunctionType) -> tuple[object, ...]:
    used = [function.__globals__.get(name) for name in _names(function.__code__)]
    return function.__code__, function.__defaults__, function.__kwdefaults__, used


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _members(owner: type | ModuleType) -> dict[str, object]:
    """Leave out what Python notes on a class or a module, which says nothing of its behaviour."""
    return {
        name: member
        for name, member in vars(owner).items()
        if name != "_abc_impl" and (not name.startswith("__") or isinstance(member, FunctionType))
    }


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package in FOUNDATION or package in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    # A profiler or a debugger runs the user's script under its own name, "__main__".
    return module != "__main__" and file is not None and _is_installed(file)


@cache
def _is_installed(file: str) -> bool:
    return any(Path(file).is_relative_to(folder) for folder in _LIBRARY_FOLDERS)
