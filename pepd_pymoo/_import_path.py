"""Imports a user's function or class by its path, as a definition file or a command gives it."""

import pkgutil
import runpy
from pathlib import Path
from typing import Any


def import_object(path: str, folder: Path) -> Any:
    """Import "module:name", or "file.py:name" where the file's path is relative to `folder`."""
    source, _, name = path.rpartition(":")
    try:
        if not source.endswith(".py"):
            return pkgutil.resolve_name(path)
        defined = runpy.run_path(str(folder / source))
    except ModuleNotFoundError as error:
        advice = 'Install it, or put its folder on PYTHONPATH. A lone file is "file.py:name".'
        raise ValueError(f"{error}. {advice}") from error
    except (Exception, SystemExit) as error:  # importing runs the user's code
        raise ValueError(f"{type(error).__name__}: {error}") from error
    if name not in defined:
        raise ValueError(f"{source} defines nothing called {name!r}.")
    return defined[name]


def is_import_path(value: object) -> bool:
    return isinstance(value, str) and ":" in value
