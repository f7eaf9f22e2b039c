"""The error for a bad file, and the parts of its messages."""

import shlex
from collections.abc import Sequence
from pathlib import Path


class TableError(ValueError):
    """A file is unreadable or ambiguous. The message gives the place, the cause and the fix."""


def refusal(path: Path, problem: str, *place: str) -> TableError:
    """Return an error that begins with the file and the place in it."""
    name = str(path) if str(path).isprintable() else repr(str(path))
    return TableError(f"{', '.join([name, *place])}: {problem}")


def quote(text: str) -> str:
    """Return the start of `text` in quotes, with control characters spelt out."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listing(texts: Sequence[object]) -> str:
    shown = ", ".join(quote(str(text)) for text in texts[:6])
    return f"{shown} and {len(texts) - 6:,} more" if len(texts) > 6 else shown


def leave_out(name: str) -> str:
    """Return the advice to ignore a column, as it would be typed in a shell."""
    typed = shlex.quote(name) if name.isprintable() else quote(name)
    return f"leave the column out with --ignore {typed}"
