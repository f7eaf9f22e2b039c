"""Line up the rows of several files, by id or by position."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pepd_pymoo._types import Bools, Index
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import as_label
from pepd_pymoo.tables._messages import TableError, quote, refusal
from pepd_pymoo.tables._numbers import column_numbers
from pepd_pymoo.tables._slips import check_no_extra_column
from pepd_pymoo.tables.predictions._sheet import Sheet

# For each row of the reference, its number in another file, or -1 if that file lacks it. A slice
# means that both files have the same rows in the same order.
Order: TypeAlias = NDArray[np.integer] | slice
_GAP = r"(?i)^\s*(|\?|#?n/?a|nan|<na>|null)\s*$"


class Alignment:
    """Lines up files with a reference: the file of `labels`, or else the `first` member's file.

    If `may_drop`, the rows that the first file does not predict are left out, and no other file
    may predict them. `kept` is the reference without those rows.
    """

    def __init__(self, first: Sheet, labels: Sheet | None, may_drop: bool) -> None:
        self._reference = labels or first
        key = self._reference.key()
        self._key = check_ids(key) if key else None
        # A file without ids is matched by position. That is unsafe once some other file orders its
        # ids differently, unless the file of labels has ids and so states the order.
        self._is_order_stated = bool(labels and labels.ids)
        self._file_without_ids = None if key else self._reference.path
        self._reordered_file: Path | None = None

        self._may_drop = may_drop
        self._first = first
        self._first_order = self._order_of(first)
        self._is_kept = np.ones(self._reference.n_rows, bool)
        if may_drop:
            is_predicted = self._is_predicted(first, self._first_order)
            if is_predicted.any():
                self._is_kept = is_predicted
        self.n_left_out = int((~self._is_kept).sum())
        self.kept = self._reference
        if self.n_left_out:
            self.kept = self._reference.take(np.flatnonzero(self._is_kept))

    def align(self, sheet: Sheet) -> tuple[Sheet, Order]:
        """Return `sheet` without the rows left out, and where each kept row stands in it."""
        order = self._first_order if sheet is self._first else self._order_of(sheet)
        rows = np.arange(sheet.n_rows) if isinstance(order, slice) else order
        is_present = self._is_predicted(sheet, order) if self.n_left_out else rows >= 0
        differs = is_present != self._is_kept
        if differs.any():
            row = int(differs.argmax())
            if is_present[row]:
                raise self._missing_row(self._first, self._first_order, row)
            raise self._missing_row(sheet, order, row)
        if self.n_left_out:
            sheet = sheet.take(rows[is_present])
            order = slice(None)
        if self.kept.truth and sheet.truth and sheet.path != self.kept.path:
            _check_same_truth(self.kept.truth, sheet.truth, order)
        if sheet.ids and not self.kept.ids:
            self.kept = self.kept._replace(ids=sheet.ids)
        return sheet, order

    def check_extra_columns(self) -> None:
        """Refuse a column of the first file that kept unpredicted rows from being left out."""
        if self._may_drop:
            gaps = np.array([self._gaps(column) for column in self._first.columns], ndmin=2)
            check_no_extra_column(self._first.columns, gaps)

    def _order_of(self, sheet: Sheet) -> Order:
        """Match a file's rows to the reference: by id if both have one, or else by position."""
        order: Order = slice(None)
        key = sheet.key()
        if key is None or self._key is None:
            reference = self._reference
            if sheet.n_rows != reference.n_rows:
                problem = (
                    f"it has {sheet.n_rows:,} rows, but {reference.path} has {reference.n_rows:,}. "
                    "Give both the same rows, and each table a header."
                )
                raise refusal(sheet.path, problem)
            if key is None:
                self._file_without_ids = sheet.path
            else:
                self._key = check_ids(key)
        elif not key.cells.equals(self._key.cells):
            order = _join(self._key, key)
            if (np.diff(order[order >= 0]) < 0).any():
                self._reordered_file = sheet.path
        if self._file_without_ids and self._reordered_file and not self._is_order_stated:
            problem = (
                f"it has no ids, and its order is unknown, since {self._reordered_file} orders its "
                "rows unlike others. Sort them all alike."
            )
            raise refusal(self._file_without_ids, problem)
        return order

    def _is_predicted(self, sheet: Sheet, order: Order) -> Bools:
        """Mark the rows of the reference for which `sheet` holds a prediction."""
        is_gap = np.ones(sheet.n_rows, bool)
        for column in sheet.columns:
            is_gap &= self._gaps(column)
            if not is_gap.any():
                break
        return ~is_gap if isinstance(order, slice) else ~is_gap[order] & (order >= 0)

    def _gaps(self, column: Column) -> Bools:
        cells = column.cells.combine_chunks()
        is_text = cells.type == pa.string()
        gaps = pc.match_substring_regex(cells, _GAP) if is_text else pc.is_nan(cells)
        is_gap: Bools = np.from_dlpack(gaps.cast(pa.uint8())) == 1
        if is_text and self._reference.truth and is_gap.any():  # "NA" may be a class.
            classes = set(self._reference.truth.texts) - {""}
            is_gap[is_gap] = [column.text(row) not in classes for row in is_gap.nonzero()[0]]
        return is_gap

    def _missing_row(self, sheet: Sheet, order: Order, row: int) -> TableError:
        """Return the error for a file that lacks a row which another member predicts."""
        file_row = row if isinstance(order, slice) else order[row]
        if file_row < 0 and self._key:
            return sheet.ids[0].refusal(
                f"the id {quote(self._key.text(row))} is missing, which {self._reference.path} "
                f"has on {self._key.locate(row)}. Give all members the same rows."
            )
        problem = "the prediction is empty, but another member has one. Give all the same rows."
        return sheet.columns[0].refusal(problem, file_row)


def check_ids(ids: Column) -> Column:
    """Return the column, or refuse it if an id is empty or repeated."""
    if "" in ids.texts:
        raise ids.refusal("the id is empty. Fill it in, or delete the row.", "")
    if len(set(ids.texts)) < len(ids.cells):
        _refuse_repeat(ids, ids.row_texts())
    return ids


def _refuse_repeat(ids: Column, keys: np.ndarray) -> None:
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    row = (firsts[groups] != np.arange(keys.size)).argmax()
    problem = f"the id {quote(ids.text(row))} repeats that of {ids.locate(firsts[groups[row]])}."
    raise ids.refusal(f"{problem} Keep one row for each id.", row)


def _join(wanted: Column, given: Column) -> Index:
    """Return the row of `given` for each of the `wanted` ids, or -1."""
    rows = _find_ids(wanted, given)
    row = rows.argmin()
    if rows[row] < 0:
        problem = f"the id {quote(given.text(row))} is not in {wanted.path}."
        raise given.refusal(f"{problem} Give both files the same rows.", row)
    if np.bincount(rows).max() > 1:
        _refuse_repeat(given, rows)
    order = np.full(len(wanted.cells), -1)
    order[rows] = np.arange(rows.size)
    return order


def _find_ids(wanted: Column, given: Column) -> np.ndarray:
    """Return the row of `wanted` for each `given` id, or -1."""
    wanted_texts = wanted.cells.cast(pa.string())
    found = pc.index_in(given.cells.cast(pa.string()), value_set=wanted_texts).combine_chunks()
    if not found.null_count:
        return np.from_dlpack(found)
    # Some ids are unknown, or spelt in another way, as 7.0 is for 7.
    row_of = {as_label(text): row for row, text in enumerate(wanted.texts)}
    row_of[None] = -1  # A fraction has no label, and matches only its own text.
    row_of |= {text: row for row, text in enumerate(wanted.texts)}
    rows = [row_of.get(text, row_of.get(as_label(text), -1)) for text in given.texts]
    return np.array(rows)[given.codes]


def _check_same_truth(truth: Column, copy: Column, order: Order) -> None:
    """Refuse a member's file whose own copy of the target differs from the reference."""
    if isinstance(order, slice) and copy.cells.equals(truth.cells):
        return
    rows = np.arange(len(copy.cells))[order]
    same = np.isclose(column_numbers(truth), column_numbers(copy)[rows], rtol=1e-4, atol=0)
    if not same.all():
        same |= truth.row_texts() == copy.row_texts()[rows]
    row = same.argmin()
    if not same[row]:
        problem = (
            f"the target is {quote(copy.text(rows[row]))}, but {quote(truth.text(row))} in "
            f"{truth.path}, {truth.locate(int(row))}. If the rows differ in order, give --id."
        )
        raise copy.refusal(problem, rows[row])
