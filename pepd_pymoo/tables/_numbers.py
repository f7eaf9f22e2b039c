"""Cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pepd_pymoo._types import Floats
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._messages import quote

# These may group thousands under either decimal mark.
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def read_numbers(columns: Sequence[Column]) -> list[Floats]:
    """Return the values of one file's columns, with NaN where a cell holds no finite number.

    The columns are read together, since one of them may prove the decimal mark of another.
    """
    if len(columns) > 1 and len(columns) * len(columns[0].cells) > 100_000:
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            readings = list(threads.map(_read_by_mark, columns))
    else:
        readings = list(map(_read_by_mark, columns))
    proven = {mark for by_mark in readings if len(by_mark) == 1 for mark in by_mark}
    return [
        _choose_mark(column, by_mark, proven)
        for column, by_mark in zip(columns, readings, strict=True)
    ]


def column_numbers(column: Column) -> Floats:
    """Return the values of a column that is read by itself."""
    return read_numbers([column])[0]


def _read_by_mark(column: Column) -> dict[str, Floats]:
    """Return a column's values under the decimal mark that reads most cells, or under both."""
    with suppress(pa.ArrowInvalid):  # Arrow reads plain numbers much faster than our patterns do.
        values: np.ndarray = np.from_dlpack(column.cells.cast(pa.float64()).combine_chunks())
        if column.cells.type != pa.string():
            return {".": np.where(np.isfinite(values), values, np.nan)}
        if np.isfinite(values).all():
            # In 0.123 or 1.2345 the point cannot mark thousands. The first rows mostly hold one.
            first = values[:1000].clip(-1e15, 1e15)
            if np.where(abs(first) < 1, first != 0, first != first.round(3)).any():
                return {".": values}
            if not pc.any(pc.match_substring(column.cells, ".")).as_py():
                return {".": values, ",": values}
    cells = pc.utf8_trim_whitespace(column.distinct.cast(pa.string()))
    parsed = {".": _parse(cells, ".", ","), ",": _parse(cells, ",", ".")}
    n_unread = {mark: np.isnan(parsed[mark]).sum() for mark in parsed}
    fewest = min(n_unread.values())
    return {mark: parsed[mark][column.codes] for mark in parsed if n_unread[mark] == fewest}


def is_fraction(text: str) -> bool:
    """Tell whether a text is a number whose decimals are not all 0, under either decimal mark."""
    matches = (pattern.fullmatch(text) for pattern in _NUMBERS)
    return any(match and (match["decimals"] or "").strip(".,0") for match in matches)


def _pattern(mark: str, other: str) -> str:
    """Return the pattern of a number with this decimal mark. The `other` may mark thousands."""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other}]\d\d)*([{_SPACERS}{other}]\d{{3}})+)"  # or 1,23,456
    digits = f"({whole}(?P<decimals>[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return f"^[-+\N{MINUS SIGN}]?{digits}([eE][-+]?[0-9]+)?$"


_NUMBERS = re.compile(_pattern(".", ","), re.ASCII), re.compile(_pattern(",", "."), re.ASCII)


def _parse(cells: pa.Array, mark: str, other: str) -> Floats:
    fits = pc.match_substring_regex(cells, _pattern(mark, other))
    plain = pc.replace_substring_regex(cells.filter(fits), f"[{_SPACERS}{other}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, mark, "."), "\N{MINUS SIGN}", "-")
    values = np.full(len(cells), np.nan)
    values[np.from_dlpack(fits.cast(pa.uint8())) == 1] = np.from_dlpack(plain.cast(pa.float64()))
    return np.where(np.isfinite(values), values, np.nan)


def _choose_mark(column: Column, by_mark: dict[str, Floats], proven: set[str]) -> Floats:
    """Read values such as 1,234 by the decimal mark that the file's other columns prove."""
    if len(by_mark) == 1:
        return next(iter(by_mark.values()))
    point = by_mark["."]
    comma = by_mark[","]
    differ = abs(point - comma) > 0
    if not differ.any():
        return point
    if len(proven) == 1:
        return by_mark[next(iter(proven))]
    row = differ.argmax()
    text = column.text(row)
    # Beside a bare 950, 1.169 may mean thousands. If commas separate the cells, that is only
    # likely when some value ends in 0, as 12.400 does.
    has_bare_number = (point == comma).any()
    is_doubtful = has_bare_number and (column.separator != "," or any(comma[differ] % 10 == 0))
    if "." in text and column.separator != ";" and not is_doubtful:
        return point
    problem = f"{quote(text)} may mean {point[row]:g} or {comma[row]:g}."
    fix = "Save the numbers without thousands separators, or with four decimals."
    raise column.refusal(f"{problem} {fix}", row)


def check_complete(column: Column, values: Floats, fix: str) -> Floats:
    """Return the values, or refuse a column in which some cell holds no number."""
    is_gap = np.isnan(values)
    if is_gap.any():
        row = is_gap.argmax()
        text = column.text(row)
        problem = f"{quote(text)} is no finite number" if text else "the cell is empty"
        raise column.refusal(f"{problem}. {fix}", row)
    return values


def read_non_negative(column: Column, what: str) -> Floats:
    """Return a column in which every cell holds a number of 0 or more."""
    fix = f"Give a {what} of 0 or more."
    values = check_complete(column, column_numbers(column), fix)
    row = values.argmin()
    if values[row] < 0:
        raise column.refusal(f"{quote(column.text(row))} is negative. {fix}", row)
    return values
