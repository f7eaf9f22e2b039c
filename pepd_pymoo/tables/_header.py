"""Find the header and the separator."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from pepd_pymoo.tables._messages import quote, refusal
from pepd_pymoo.tables._text import NOT_TEXT, check_limit

MAX_TITLE_LINES = 30
MAX_COLUMNS = 100_000
_BLANK = re.compile(r'(?:[\s,;]|"")*+|"?sep=."?[\s,;]*')  # Excel's "sep=" line holds no data.


class Header(NamedTuple):
    """A line read as the header. It is ``text[start:stop]``, and the rows follow it."""

    line: int
    start: int
    stop: int
    separator: str
    names: list[str]  # without the empty ones at the end

    def find(self, name: str) -> list[int]:
        """Return the positions of the columns called `name`, ignoring case if none is exact."""
        name = tidy(str(name))
        folded = name.casefold()
        alike = [i for i, own in enumerate(self.names) if own.casefold() == folded]
        return [i for i in alike if self.names[i] == name] or alike


def tidy(cell: str) -> str:
    """Drop the differences that nobody sees: padding, the kind of space, composed accents."""
    return unicodedata.normalize("NFC", cell.strip().replace("\N{NO-BREAK SPACE}", " "))


def find_header(path: Path, text: bytes, key: str | None) -> Header:
    """Return the widest line that has a column called `key`. Any lines above it are a title.

    If no line has that column, the header is the first line or one that follows an empty line.
    """
    lines = list(islice(_candidates(path, text, key), MAX_TITLE_LINES))
    if not lines:
        raise refusal(path, "the file is empty. It needs a header and at least one row.")
    with_key = [line for line in lines if key and line.find(key)]
    after_gap = [below for above, below in pairwise(lines) if above.stop < below.start]
    block_starts = [lines[0], *after_gap]
    header = max(with_key or block_starts, key=lambda line: len(line.names))
    if header in block_starts:
        return header
    for title in lines[: lines.index(header)]:
        is_as_full = sum(map(bool, title.names)) >= sum(map(bool, header.names))
        if is_as_full and title.separator == header.separator:
            problem = (
                f"this is too wide for a title, yet {quote(key or '')} first stands on line "
                f"{header.line}. Check that name, or delete the lines above the header."
            )
            raise refusal(path, problem, f"line {title.line}")
    return header


def _candidates(path: Path, text: bytes, key: str | None) -> Iterator[Header]:
    """Yield each line that is not blank as a header, split by the separator that suits it best."""

    def merit(header: Header) -> tuple[bool, int]:
        return bool(key and header.find(key)), len(header.names)

    file = io.BytesIO(text)  # A quoted name may go on for several lines.
    stop = 0
    for number, line in enumerate(io.BytesIO(text), 1):
        start = stop
        stop += len(line)
        check_limit(path, max(map(line.count, b",;\t")) + 1, MAX_COLUMNS, "columns")
        if _BLANK.fullmatch(line.decode()):
            continue
        if line.count(0) > 1:
            raise refusal(path, f"this is not UTF-8 text. {NOT_TEXT}", f"line {number}")
        headers = []
        for separator in ",;\t":
            file.seek(start)
            reader = csv.reader(map(bytes.decode, file), delimiter=separator, skipinitialspace=True)
            with suppress(csv.Error):  # The wrong separator can make one endless cell.
                names = list(map(tidy, next(reader)))
                while names and not names[-1]:
                    names.pop()
                headers.append(Header(number, start, file.tell(), separator, names))
        if headers:
            yield max(headers, key=merit)
