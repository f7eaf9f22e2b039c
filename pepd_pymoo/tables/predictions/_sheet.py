"""Reads one file, and sorts its columns into predictions, ids, target and weights."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import label_or_text
from pepd_pymoo.tables._messages import refusal
from pepd_pymoo.tables._table import Table
from pepd_pymoo.tables._text import MAX_CELLS
from pepd_pymoo.tables.predictions._files import is_array

# A heading like this is really the first row of a file without a header, as np.savetxt writes it.
_DECIMAL = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")


class Sheet(NamedTuple):
    """What one file holds: predictions, and perhaps the rows' ids, true labels and weights."""

    path: Path
    columns: list[Column]
    ids: Sequence[Column] = ()
    truth: Column | None = None
    weights: Column | None = None

    @property
    def n_rows(self) -> int:
        return len((self.truth or self.columns[0]).cells)

    def key(self) -> Column | None:
        """Return the id, or one column that stands for all of its parts."""
        if len(self.ids) < 2:
            return next(iter(self.ids), None)
        parts = []
        for part in self.ids:
            labels = {text: label_or_text(text) for text in part.texts}  # so that 7.0 equals 7
            parts.append([labels[text] for text in part.row_texts()])
        keys = [str(row) for row in zip(*parts, strict=True)]
        place = " and ".join(part.place for part in self.ids)
        return replace(self.ids[0], cells=pa.chunked_array([keys]), place=place)

    def take(self, rows: NDArray[np.integer]) -> "Sheet":
        return Sheet(
            self.path,
            columns=[column.take(rows) for column in self.columns],
            ids=[part.take(rows) for part in self.ids],
            truth=self.truth.take(rows) if self.truth else None,
            weights=self.weights.take(rows) if self.weights else None,
        )


class SheetReader(NamedTuple):
    """Reads files, given the names of the columns that hold no predictions."""

    target: str | None
    ids: list[str]
    weights: str | None
    ignore: list[str]
    encoding: str
    needs_truth: bool  # whether a table of predictions must hold the target
    needs_ids: bool
    is_strict: bool  # whether it must hold every ignored column, as a single wide table must

    def read_labels(self, path: Path) -> Sheet:
        """Read the file that holds the target."""
        if is_array(path):
            truth, *others = _read_array(path)
            if others:
                raise refusal(path, f"it has {len(others) + 1} columns; the target needs one.")
            return Sheet(path, [], (), truth)
        if self.target is None:
            raise refusal(path, "name its column of true labels with --target.")
        table = Table(path, self.target, (), self.encoding)
        truth = table.column(self.target, "--target")
        return Sheet(path, [], self._ids(table), truth, self._weights(table))

    def read(self, path: Path) -> Sheet:
        """Read a file of predictions."""
        if is_array(path):
            return Sheet(path, _read_array(path))
        key = self.target if self.needs_truth else next(iter(self.ids), None)
        table = Table(path, key, self.ignore, self.encoding)
        ids = self._ids(table)
        weights = self._weights(table)
        if not (ids or self.is_strict):
            if not self.needs_truth and any(map(_DECIMAL.fullmatch, table.header.names)):
                return Sheet(path, table.without_header())
            if table.header.names[:1] == [""] and "" not in self.ignore:
                fix = "Join the files by it with --id '', or leave it out with --ignore ''."
                raise refusal(path, f"the first column has no name, like a saved index. {fix}")
        if not self.is_strict:
            table.ignore = [name for name in self.ignore if not name or table.header.find(name)]
        used = [column.name for column in (*ids, weights) if column]
        truth = None
        if self.target is not None and (self.needs_truth or table.header.find(self.target)):
            truth = table.column(self.target, "--target; give --labels if another file has it")
        # In a submission, the only column is named after the target but holds predictions.
        if truth and (self.needs_truth or len(table.others(*used)) > 1):
            return Sheet(path, table.others(*used, truth.name), ids, truth, weights)
        return Sheet(path, table.others(*used), ids, None, weights)

    def _ids(self, table: Table) -> list[Column]:
        if not self.needs_ids and not any(map(table.header.find, self.ids)):
            return []
        return [table.column(name, "--id") for name in self.ids]

    def _weights(self, table: Table) -> Column | None:
        if self.weights is None or not table.header.find(self.weights):
            return None
        return table.column(self.weights, "--sample-weight")


def _read_array(path: Path) -> list[Column]:
    """Return the columns of a .npy file."""
    try:
        array = np.lib.format.open_memmap(path, "r")  # which never unpickles
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        fix = "Save an array of numbers or of dtype str with np.save."
        raise refusal(path, f"cannot be read ({reason}). {fix}") from None
    is_table = array.ndim in (1, 2) and 0 < array.size <= MAX_CELLS and array[0].size <= 10_000
    if not is_table or array.dtype.kind not in "biufSU":
        problem = f"it holds {array.dtype} in shape {array.shape}, not a row for each prediction"
        raise refusal(path, f"{problem}, within the limit of {MAX_CELLS:,} cells.")
    dtype = {"f": np.float64, "S": np.str_, "U": np.str_}.get(array.dtype.kind, np.int64)
    return [
        Column(path, "", f"column {at}", pa.chunked_array([cells.astype(dtype)]), "row {}".format)
        for at, cells in enumerate(np.asarray(array).reshape(len(array), -1).T)
    ]
