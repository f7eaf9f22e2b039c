"""Checks the rows that a user gives, and hashes them, so that their order changes no result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from pepd_pymoo._inputs._alignment import align_rows
from pepd_pymoo._inputs._arguments import check_sample_weight, read_y
from pepd_pymoo._inputs._rows import take_rows


class LabelledRows(NamedTuple):
    """Features in any form that a model takes, with targets and optional weights and groups."""

    X: object
    y: Any  # an array, or None if the user gave no labels
    weights: NDArray[np.float64] | None = None
    groups: np.ndarray | None = None

    def take(self, rows: NDArray[np.intp]) -> "LabelledRows":
        def pick(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[rows]

        X = take_rows(self.X, rows)
        return LabelledRows(X, pick(self.y), pick(self.weights), pick(self.groups))

    def weights_or_ones(self) -> NDArray[np.float64]:
        return np.ones(len(self.y)) if self.weights is None else self.weights


def read_rows(
    X: Any,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> LabelledRows:
    """Align pandas objects by their index, and check the lengths. The model checks X's values."""
    X, y, weights, groups = align_rows(X=X, y=y, sample_weight=sample_weight, groups=groups)
    X = as_array_if_shapeless(X)
    if not (isinstance(X, list | tuple) or getattr(X, "shape", None)):
        raise TypeError(f"X must be an array, DataFrame or list of rows; got {type(X).__name__}.")
    n_rows = len(X) if isinstance(X, list | tuple) else X.shape[0]
    if y is not None:
        y = _read_targets(y, n_rows)
    if weights is not None:
        check_sample_weight(weights, n_rows)
        weights = np.array(weights, np.float64)
    if groups is not None:
        groups = _read_groups(groups, n_rows)
    return LabelledRows(X, y, weights, groups)


def as_array_if_shapeless(X: object) -> object:
    """Convert an object that offers only ``__array__``, since its rows cannot be picked."""
    return np.asarray(X) if hasattr(X, "__array__") and not hasattr(X, "shape") else X


def _read_targets(y: ArrayLike, n_rows: int) -> np.ndarray:
    targets = read_y(y)
    if len(targets) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(targets)}. Pass the same rows.")
    return targets[:, 0] if targets.shape[1:] == (1,) else targets


def _read_groups(groups: ArrayLike, n_rows: int) -> np.ndarray:
    groups = np.asarray(groups)
    if groups.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"groups needs one label per row, shape ({n_rows},); got {groups.shape}.")
    gaps = np.flatnonzero(pd.isna(groups))
    if gaps.size:
        raise ValueError(f"groups is missing in row {gaps[0]}. Give such a row a group of its own.")
    return groups.ravel()


@np.errstate(over="ignore")
def hash_rows(X: Any) -> NDArray[np.uint64]:
    """Return a hash of each row. An array, a frame, a sparse and a float32 copy of it agree."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float32, copy=True)
        X.sum_duplicates()
        totals = np.r_[np.uint64(0), _hash_numbers(X.data, X.indices).cumsum()]
        return np.diff(totals[X.indptr])
    if isinstance(X, list | tuple) and isinstance(X[0], Mapping):
        X = [sorted(map(str, row.items())) for row in X]  # A column per key could be huge.
    elif isinstance(X, list | tuple):
        X = [np.ravel(row) for row in X] if np.ndim(X[0]) > 1 else X
    elif not isinstance(X, pd.DataFrame):
        X = np.asarray(X).reshape(X.shape[0], -1)
    return _hash_frame(pd.DataFrame(X).infer_objects())


def _hash_frame(frame: pd.DataFrame) -> NDArray[np.uint64]:
    """Add up the hashes of each row's cells. Numbers are read in blocks, to save memory."""
    hashes = np.zeros(len(frame), np.uint64)
    numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], bool)
    for columns in np.array_split(np.flatnonzero(numeric), 1 + frame.size // 10**6):
        numbers = frame.iloc[:, columns].to_numpy(np.float32, na_value=np.nan)
        hashes += _hash_numbers(numbers, columns).sum(axis=1)
    for column in np.flatnonzero(~numeric):
        texts = frame.iloc[:, column].map(str).to_numpy(object)
        hashes += pd.util.hash_array(pd.util.hash_array(texts) + np.uint64(column))
    return hashes


def hash_of_all(X: object) -> int:
    """Return one hash for a set of rows, in whatever order they are."""
    return int(hash_rows(X).sum())


def _hash_numbers(numbers: NDArray[np.float32], columns: np.ndarray) -> NDArray[np.uint64]:
    """Hash each number with its column. Zero gives zero, as if a sparse row had left it out."""
    bits = np.where(np.isnan(numbers), np.float32(np.nan), numbers).view(np.uint32)
    keys = bits + (columns.astype(np.uint64) << np.uint64(32))
    return pd.util.hash_array(keys.ravel()).reshape(keys.shape) * (numbers != 0)


def content_order(rows: LabelledRows, hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Return the rows of positive weight, shuffled in a way that depends only on their content."""
    weights = rows.weights_or_ones()
    counting = np.flatnonzero(weights)
    hashes = hashes[counting]
    y = rows.y[counting]
    is_number = y.ndim == 1 and y.dtype.kind in "biuf"
    order = np.lexsort((weights[counting], y if is_number else hash_rows(y), hashes))
    # Each copy of a repeated row gets a place of its own, so that any prefix is a fair sample.
    ranks = np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])
    places = pd.util.hash_array(hashes[order] + ranks.astype(np.uint64))
    return counting[order[places.argsort(kind="stable")]]


def number_groups(rows: LabelledRows, hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Return each row's group number, from the group's content.

    If no groups were given, each set of equal rows is a group.
    """
    if rows.groups is not None:
        codes = pd.factorize(rows.groups)[0]
        hashes = pd.Series(hashes).groupby(codes).transform("sum").to_numpy()
    return np.unique(hashes, return_inverse=True)[1]
