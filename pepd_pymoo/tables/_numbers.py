"""Cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._messages import leave_out, quote

Numbers = NDArray[np.float64]
MANY = 10  # More distinct values than this are unlikely to be codes, or distinct by chance.
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|index|idx|row|no\.?|nr\.?|#))|.*[a-z]I[Dd]")


def read_numbers(columns: Sequence[Column]) -> list[Numbers]:
    """Return the values of one file's columns, with NaN where a cell holds no finite number."""
    is_large = len(columns) > 1 and len(columns) * len(columns[0].cells) > 100_000
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        readings = list((threads.map if is_large else map)(_readings, columns))
    proven = {mark for own in readings if len(own) == 1 for mark in own}
    return [_settle(*pair, proven) for pair in zip(columns, readings, strict=True)]


def _readings(column: Column) -> dict[str, Numbers]:
    """Return a column's values under each decimal mark that fits it best."""
    with suppress(pa.ArrowInvalid):
        values: Any = np.from_dlpack(column.cells.cast(pa.float64()).combine_chunks())
        if column.cells.type != pa.string():
            return {".": np.where(np.isfinite(values), values, np.nan)}
        if np.isfinite(values).all():
            # Neither 0.123 nor 1.2345 can have thousands. Nearly always the first rows hold one.
            first = values[:1000].clip(-1e15, 1e15)
            if (first != first.round(3) * (abs(first) >= 1)).any():
                return {".": values}
            if not pc.any(pc.match_substring(column.cells, ".")).as_py():
                return {".": values, ",": values}
    indices, cells = column.coded
    cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    both = {".": _parse(cells, ".", ","), ",": _parse(cells, ",", ".")}
    fewest = min(np.isnan(values).sum() for values in both.values())
    return {mark: own[indices] for mark, own in both.items() if np.isnan(own).sum() == fewest}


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


def _parse(cells: pa.Array, mark: str, other: str) -> Numbers:
    fits = pc.match_substring_regex(cells, _pattern(mark, other))
    plain = pc.replace_substring_regex(cells.filter(fits), f"[{_SPACERS}{other}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, mark, "."), "\N{MINUS SIGN}", "-")
    values = np.full(len(cells), np.nan)
    values[np.from_dlpack(fits.cast(pa.uint8())) == 1] = np.from_dlpack(plain.cast(pa.float64()))
    return np.where(np.isfinite(values), values, np.nan)


def _settle(column: Column, readings: dict[str, Numbers], proven: set[str]) -> Numbers:
    """Read values such as 1,234 by the decimal mark that the file's other columns prove."""
    point, comma = readings.get("."), readings.get(",")
    if point is None or comma is None or not (differ := abs(point - comma) > 0).any():
        return next(iter(readings.values()))
    if len(proven) == 1:
        return readings[next(iter(proven))]
    row = differ.argmax()
    text = column.text(row)
    # 1.169 beside a bare 950 suggests thousands, and 12.400 beside it does even among commas.
    doubtful = (point == comma).any() and (column.separator != "," or any(comma[differ] % 10 == 0))
    if "." in text and column.separator != ";" and not doubtful:
        return point
    problem = f"{quote(text)} may mean {point[row]:g} or {comma[row]:g}. Save the numbers without"
    raise column.refusal(f"{problem} thousands separators, or with four decimals.", row)


def check_complete(column: Column, values: Numbers, fix: str) -> Numbers:
    """Refuse a column in which some cell holds no number."""
    if (gaps := np.isnan(values)).any():
        text = column.text(row := gaps.argmax())
        problem = f"{quote(text)} is no finite number" if text else "the cell is empty"
        raise column.refusal(f"{problem}. {fix}", row)
    return values


def read_amounts(column: Column, what: str) -> Numbers:
    """Return a column in which every cell holds a number of 0 or more."""
    fix = f"Give a {what} of 0 or more."
    values = check_complete(column, read_numbers([column])[0], fix)
    if values[row := values.argmin()] < 0:
        raise column.refusal(f"{quote(column.text(row))} is negative. {fix}", row)
    return values


def check_target(column: Column, values: Numbers) -> Numbers:
    """Return a copy of a target for regression, if it has no gap and no total."""
    check_complete(column, values, "Give the true value, or delete the row.")
    above, last = values[:-1], values[-1]
    if above.size > MANY and last > above.max() and np.isclose(last, above.sum()):
        raise column.refusal("this is the total of the rows above. Delete it.", above.size)
    return values.copy()


def check_not_id(column: Column, values: Numbers) -> None:
    """Refuse whole numbers that run in order, or fill their range, or are named like an id."""
    values = values[~np.isnan(values)]
    if values.size < 2 or (values != values.round()).any():
        return
    steps, distinct = np.diff(values), np.unique(values).size
    in_order = max((steps >= 0).mean(), (steps <= 0).mean()) >= 0.9 and distinct >= values.size / 3
    fills_range = distinct >= max(0.9 * values.size, 0.8 * (np.ptp(values) + 1))
    is_named = _ID_NAME.fullmatch(column.name) and distinct > values.size / 2
    if is_named or (distinct > MANY and (in_order or fills_range)):
        problem = f"it numbers the rows, like an id. If it is one, {leave_out(column.name)}"
        hint = "" if is_named or fills_range else "; if the rows are sorted by it, shuffle them"
        raise column.refusal(f"{problem}{hint}.", 0)
