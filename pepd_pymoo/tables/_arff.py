"""Converts Weka's ARFF to CSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import arff

from pepd_pymoo.tables._header import tidy
from pepd_pymoo.tables._messages import TableError, quote, refusal
from pepd_pymoo.tables._text import MAX_CELLS, check_limit

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+["]"""
_COMMENT = re.compile(rf"({_QUOTED})|\s%.*")
_TABS = re.compile(rf"({_QUOTED})|\s*+,\s*+| *+\t\s*+")
_SIMPLE_ATTRIBUTE = re.compile(
    rf"(@attribute (?:{_QUOTED}|\S+))\s+(?:(integer|real|numeric)|date)\b.*", re.IGNORECASE
)


def arff_as_csv(path: Path, text: bytes) -> tuple[bytes, list[str]]:
    """Return an ARFF file as CSV, and the names of its nominal columns.

    Each row stays on its line number, so that messages point to the right line of the file.
    """
    lines = text.decode().split("\n")
    line = 0  # the number of the last line that the parser has taken

    def feed_parser() -> Iterator[str]:
        nonlocal line
        for each in lines:
            line += 1
            yield _simplify(each)

    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    try:
        table = arff.load(feed_parser(), return_type=arff.DENSE_GEN)
        names = [name for name, _ in table["attributes"]]
        check_limit(path, len(lines) * len(names), MAX_CELLS, "cells")
        n_written = 0
        for row in chain([names], table["data"]):
            out.write("\n" * (line - n_written - 1))
            writer.writerow(str(x).removesuffix(".0") if isinstance(x, float) else x for x in row)
            n_written = line
    except TableError:
        raise
    except (arff.ArffException, OverflowError, ValueError) as error:
        problem = f"this is not valid ARFF ({type(error).__name__}): {quote(lines[line - 1])}."
        raise refusal(path, problem, f"line {line}") from None
    nominal = [tidy(name) for name, kind in table["attributes"] if isinstance(kind, list)]
    return out.getvalue().encode(), nominal


def _simplify(line: str) -> str:
    """Spell a line so that liac-arff reads it as Weka does.

    The library cuts fractions off an `integer`, and knows no dates, tabs or trailing comments.
    """
    if "%" in line:
        line = _COMMENT.sub(r"\1", line)
    line = line.strip()
    if line.startswith("@"):
        line = " ".join(line.split(maxsplit=1))
        if attribute := _SIMPLE_ATTRIBUTE.fullmatch(line):
            return f"{attribute[1]} {'numeric' if attribute[2] else 'string'}"
    elif "\t" in line and not line.startswith("{"):
        return _TABS.sub(lambda found: found[1] or ",", line)
    return line
