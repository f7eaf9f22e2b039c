"""Reads a file's bytes, and decodes them."""

import gzip
import re
import zlib
from pathlib import Path

from pepd_pymoo.tables._messages import quote, refusal

MAX_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what Excel saves
NOT_TEXT = "Save the file as CSV in UTF-8, or name its encoding, as in --encoding cp1251."
# Other code pages, read as Windows-1252, give runs of odd characters or symbols inside words.
_GARBLED = re.compile(r"([¼-ÿ])(?!\1)[¡-ÿ]{2}|[a-zÀ-ÿ][¡-©¬¯±³¶¹¼-¿][a-zÀ-ÿ]|[ÂÃ][¡-¿]")


def read_text(path: Path, encoding: str) -> bytes:
    """Return a file's text in UTF-8, with LF at the ends of its lines."""
    is_gzipped = path.suffix.lower() == ".gz"
    try:
        with gzip.open(path) if is_gzipped else path.open("rb") as file:
            size = path.stat().st_size
            check_limit(path, size, MAX_BYTES, "bytes")
            is_size_known = size > 0 and not is_gzipped  # A pipe has size 0.
            data = file.read(size if is_size_known else MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise refusal(path, f"cannot be read ({reason}).") from None
    check_limit(path, len(data), MAX_BYTES, "bytes")
    if len(data) > MAX_CELLS:  # Each cell ends in a separator or a line end.
        counts = [data.count(end) if end in data else 0 for end in b",;\t\r\n"]
        check_limit(path, max(counts[:3]) + max(counts[3:]), MAX_CELLS, "cells")
    if not data.isascii() or encoding != "auto":
        data = _decode(path, data, encoding).removeprefix("\ufeff").encode()
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _decode(path: Path, data: bytes, encoding: str) -> str:
    try:
        if encoding != "auto":
            return data.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise refusal(path, f"cannot be read as {quote(encoding)} ({error}). {NOT_TEXT}") from None
    from charset_normalizer import from_bytes  # Most files are ASCII, and need not wait for it.

    # A table is no prose, so skip the library's tests of language: the first encoding to fit wins.
    text = from_bytes(data, steps=1, chunk_size=0, cp_isolation=ENCODINGS).best()
    if text is None:
        raise refusal(path, f"this is not UTF-8, UTF-16 or Windows-1252 text. {NOT_TEXT}")
    if text.encoding == "cp1252" and (odd := _GARBLED.search(str(text))):
        problem = f"this is not UTF-8, and {quote(odd[0])} is unlikely in Windows-1252. {NOT_TEXT}"
        raise refusal(path, problem, f"line {len(data[: odd.end()].splitlines())}")
    return str(text)


def check_limit(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise refusal(path, f"it passes the limit of {limit:,} {unit}. Keep fewer rows or columns.")
