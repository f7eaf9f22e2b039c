"""Digests of source files: of whole packages, and of the packages that they import."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

# What our results rest on. Their own imports, many of them optional, are not followed.
FOUNDATION = (
    "pepd_pymoo",
    "pymoo",
    "sklearn",
    "numpy",
    "scipy",
    "pandas",
    "numba",
    "moocore",
    "weka",
)
_IMPORT = re.compile(rb"^[ \t]*(?:from +(\w+)[\w.]* +import\b|import +([\w., ]+))", re.MULTILINE)
_CODE = tuple(all_suffixes())

# For each file of a loaded module: the module's spec, which a reload renews, and its first digest.
_as_loaded: dict[str, tuple[object, str]] = {}


class Source(NamedTuple):
    digest: str
    imports: frozenset[str]


def digest_sources(
    packages: Iterable[str], files: Iterable[str] = (), skip: Iterable[str] = ()
) -> str:
    """Digest top-level packages and lone files with all that they import, wherever they lie."""
    lone = [_source(file, follow=True) for file in files]
    digests = sorted(source.digest for source in lone)
    waiting = set(packages).union(*(source.imports for source in lone))
    seen = {"__main__", *sys.stdlib_module_names, *skip}
    specs = _loaded_specs()
    while waiting - seen:
        package = min(waiting - seen)
        seen.add(package)
        if package == "pepd_pymoo":
            waiting.update(FOUNDATION)
        for name, file in _files(package):
            source = _source(file, follow=package not in FOUNDATION)
            waiting |= source.imports
            digests += [name, source.digest, _in_memory(file, source.digest, specs.get(file))]
    return hashlib.sha256("\0".join(digests).encode()).hexdigest()


def digest_own_sources() -> str:
    """Digest this package alone, which is the same on any platform."""
    digests = [_source(file, follow=False).digest for _, file in _files("pepd_pymoo")]
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()


def _files(package: str) -> list[tuple[str, str]]:
    """Return the name within the package, and the path, of each of its modules."""
    module = sys.modules.get(package)
    spec = getattr(module, "__spec__", None) if module else find_spec(package)
    if spec is None:
        return []
    if spec.submodule_search_locations is None:
        return [(package, spec.origin)] if spec.origin and Path(spec.origin).is_file() else []
    found = []
    for root in spec.submodule_search_locations:
        for folder, inner, names in os.walk(root):
            inner[:] = [name for name in inner if name not in ("__pycache__", "tests")]
            paths = (f"{folder}{os.sep}{name}" for name in names if name.endswith(_CODE))
            found += [(package + path.removeprefix(root), path) for path in paths]
    return sorted(found)


def _source(file: str, follow: bool) -> Source:
    status = os.stat(file)  # noqa: PTH116, as a Path would take four times as long
    return _read(file, follow, status.st_ctime_ns, status.st_mtime_ns, status.st_size)


@cache
def _read(file: str, follow: bool, *_version: int) -> Source:
    """Digest a file, and with `follow` list its imports. An edit changes `_version`."""
    content = Path(file).read_bytes()
    lines = _IMPORT.findall(content) if follow and file.endswith(".py") else []
    names = (re.findall(r"(?:^|,) *(\w+)", b"".join(line).decode()) for line in lines)
    return Source(hashlib.sha256(content).hexdigest(), frozenset().union(*names))


def _loaded_specs() -> dict[str, object]:
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    return {module.get("__file__", ""): module.get("__spec__") for module in modules}


def _in_memory(file: str, digest: str, spec: object) -> str:
    """Return the digest of what runs. An edit takes effect only once its module is reloaded."""
    if spec is None:
        return digest
    if file not in _as_loaded or _as_loaded[file][0] is not spec:
        _as_loaded[file] = spec, digest
    return _as_loaded[file][1]
