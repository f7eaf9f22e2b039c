"""Splits a CSV, TSV, ARFF or Parquet file into columns."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pepd_pymoo.tables._arff import arff_as_csv
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._header import Header, find_header, tidy
from pepd_pymoo.tables._messages import TableError, leave_out, listing, quote, refusal
from pepd_pymoo.tables._parquet import read_parquet
from pepd_pymoo.tables._text import read_text


class Table:
    """A file's cells, as text except for Parquet's floats. The header is the line with `key`."""

    def __init__(
        self, path: str | PathLike[str], key: str | None, ignore: Iterable[str], encoding: str
    ) -> None:
        self.path = Path(path)
        self.ignore = [ignore] if isinstance(ignore, str) else list(ignore)
        self._cells: list[pa.ChunkedArray] = []
        self.nominal: list[str] = []
        if self.path.suffix.lower() == ".parquet":
            names, self._cells = read_parquet(self.path)
            self.header = Header(0, 0, 0, ",", names)  # Line 0 means that the file has no lines.
            return
        self.text = read_text(self.path, encoding)
        if ".arff" in map(str.lower, self.path.suffixes[-2:]):
            self.text, self.nominal = arff_as_csv(self.path, self.text)
        self.header = find_header(self.path, self.text, key)

    def column(self, name: str, option: str) -> Column:
        """Return the column called `name`. A message names the `option` that asked for it."""
        positions = self._find(name, option)
        if len(positions) > 1:
            raise self._repeated_name(name)
        return self._column(positions[0])

    def others(self, *used: str) -> list[Column]:
        """Return the columns that are neither `used` nor ignored."""
        taken = {position for name in used for position in self.header.find(name)}
        ignored = {at for name in self.ignore if name for at in self._find(name, "--ignore")}
        if both := taken & ignored:
            problem = "this is the target or the id, so it cannot be ignored."
            raise self._refusal(problem, both.pop())
        columns: dict[str, Column] = {}
        for position, name in enumerate(self.header.names):
            if position in taken or position in ignored or name in self.ignore:
                continue
            if name in columns:
                raise self._repeated_name(name)
            column = self._column(position)
            if re.fullmatch(r"Unnamed: \d+(\.\d+)?", name) or (not name and any(column.texts)):
                problem = "this column has no name, like a saved index. Name it"
                raise self._refusal(f"{problem}, or {leave_out(name)}.", position)
            if name:
                columns[name] = column
        if not columns:
            raise self._refusal("no column is left beside the target or id.")
        return list(columns.values())

    def without_header(self) -> list[Column]:
        """Return the columns, without names, if what passed for the header is the first row."""
        width = len(self.header.names)
        self.header = self.header._replace(stop=self.header.start, names=[""] * width)
        return list(map(self._column, range(width)))

    def _find(self, name: str, option: str) -> list[int]:
        if positions := self.header.find(name):
            return positions
        names = self.header.names
        problem = f"no column is called {quote(name)} ({option}). The header has {listing(names)}."
        if nearest := get_close_matches(name, names, n=1):
            problem += f" Did you mean {quote(nearest[0])}?"
        elif len(names) == 1:
            problem += " Separate the columns by commas, semicolons or tabs."
        elif len(set(names)) < len(names):
            problem += " If this is a row of data, add a header above it."
        raise self._refusal(problem)

    def _repeated_name(self, name: str) -> TableError:
        first, second = self.header.find(name)[:2]
        problem = f"{quote(name)} also names column {first + 1}. Rename one of them."
        return self._refusal(problem, second)

    def _column(self, position: int) -> Column:
        self._cells = self._cells or self._read_cells().columns
        name = self.header.names[position]
        place = f"column {position + 1} ({quote(name)})"
        cells = self._cells[position]
        is_nominal = name in self.nominal
        return Column(
            self.path, name, place, cells, self._locate, self.header.separator, is_nominal
        )

    def _locate(self, row: int) -> str:
        if not self.header.line:
            return f"row {row}"
        return f"line {next(islice(self._rows(), row, None))[0]}"

    def _read_cells(self) -> pa.Table:
        """Split the rows with Arrow: directly if they are plain, and otherwise once tidied."""
        header = self.header
        width = len(header.names)
        heading = self.text[header.start : header.stop] or b"\n"
        has_quotes = self.text.find(b'"', header.stop) >= 0
        repeats_header = self.text.find(b"\n" + heading, header.start) >= 0
        if not has_quotes and not repeats_header:
            with suppress(pa.ArrowInvalid):
                rows = memoryview(self.text)[header.stop :]
                cells = _split(rows, header.separator, width, has_quotes=False)
                # An empty last cell may belong to a blank row, which `_rows` would skip.
                if pc.min(pc.binary_length(pc.utf8_trim_whitespace(cells[-1]))).as_py():
                    return cells
        tidied = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
        csv.writer(tidied).writerows(cells for _, cells in self._rows())
        if not tidied.tell():
            raise self._refusal("there are no rows below the header.")
        return _split(tidied.detach().getbuffer(), ",", width, has_quotes=True)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows that are not blank, as wide as the header, each with its first line."""
        names = self.header.names
        file = io.BytesIO(self.text)
        file.seek(self.header.stop)
        first = self.text.count(b"\n", 0, self.header.stop) + 1
        line = first
        # An added blank line reveals an open quote, which swallows it.
        lines = chain(map(bytes.decode, file), ["\n"])
        last = self.text.count(b"\n") + (not self.text.endswith(b"\n"))
        reader = csv.reader(lines, delimiter=self.header.separator, skipinitialspace=True)
        unclosed = 'a quote (") opens here and is not closed. Close it or remove it.'
        try:
            for cells in reader:
                if cells and first + reader.line_num > last + 1:
                    raise self._refusal(unclosed, len(cells) - 1, line)
                if any(map(str.strip, cells)):
                    if len(cells) != len(names):
                        self._trim_row(cells, line)
                    if tidy(cells[-1]) == names[-1] and list(map(tidy, cells)) == names:
                        raise self._refusal("the header is repeated. Delete this line.", None, line)
                    yield line, cells
                line = first + reader.line_num
        except csv.Error:
            problem = f"a cell has over {csv.field_size_limit():,} characters. Perhaps {unclosed}"
            raise self._refusal(problem, None, line) from None

    def _trim_row(self, cells: list[str], line: int) -> None:
        """Cut empty cells off a row that is too long, and refuse any other wrong length."""
        width = len(self.header.names)
        if len(cells) < width:
            problem = f"the row ends after {len(cells)} of {width} columns. Complete it, or delete"
            raise self._refusal(f"{problem} the line if it is a note.", len(cells), line)
        extra = next(filter(str.strip, cells[width:]), None)
        if extra and "" not in self.ignore:
            problem = (
                f"{quote(extra)} stands beyond the header's {width} columns. Name every column, "
                f"and put quotes around cells that contain {self.header.separator!r}."
            )
            raise self._refusal(problem, cells.index(extra, width), line)
        del cells[width:]

    def _refusal(self, problem: str, position: int | None = None, line: int = 0) -> TableError:
        column = [] if position is None else [f"column {position + 1}"]
        place = [f"line {line or self.header.line}"] if self.header.line else []
        return refusal(self.path, problem, *place, *column)


def column_names(path: str | PathLike[str], *, encoding: str = "auto") -> list[str]:
    """Return the names in a table's header."""
    return Table(path, None, (), encoding).header.names


def _split(text: memoryview, separator: str, width: int, has_quotes: bool) -> pa.Table:
    names = list(map(str, range(width)))
    return arrow_csv.read_csv(
        pa.py_buffer(text),
        arrow_csv.ReadOptions(column_names=names, block_size=2**23),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
