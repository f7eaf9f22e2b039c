"""The rows that a user gives: lined up, picked from, and recognised by their content."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from pepd_pymoo._inputs._alignment import align_rows
from pepd_pymoo._inputs._arguments import check_sample_weight, read_y
from pepd_pymoo._inputs._rows import take_rows


class LabelledRows(NamedTuple):
    """Features in any form that a model takes, with targets and optional weights and groups."""

    X: Any
    y: Any  # an array, or None if the user gave no labels
    weights: NDArray[np.float64] | None = None
    groups: NDArray[Any] | None = None

    def take(self, rows: NDArray[np.intp]) -> "LabelledRows":
        others = (None if each is None else each[rows] for each in self[1:])
        return LabelledRows(take_rows(self.X, rows), *others)

    def weights_or_ones(self) -> NDArray[np.float64]:
        return np.ones(len(self.y)) if self.weights is None else self.weights


def read_rows(X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> LabelledRows:
    """Line up pandas objects by their labels. What `X` may hold is for the model to say."""
    X, y, weights, groups = align_rows(X=X, y=y, sample_weight=sample_weight, groups=groups)
    if hasattr(X, "__array__") and not hasattr(X, "shape"):
        X = np.asarray(X)
    if not (isinstance(X, list | tuple) or getattr(X, "shape", None)):
        raise TypeError(f"X must be an array, DataFrame or list of rows; got {type(X).__name__}.")
    n_rows = len(X) if isinstance(X, list | tuple) else X.shape[0]
    if y is not None:
        y = read_y(y)
        y = y[:, 0] if y.shape[1:] == (1,) else y
        if n_rows != len(y):
            raise ValueError(f"X has {n_rows} rows, but y has {len(y)}. Pass the same rows.")
    if weights is not None:
        check_sample_weight(weights, n_rows)
        weights = np.array(weights, np.float64)
    if groups is not None:
        groups = _read_groups(groups, n_rows)
    return LabelledRows(X, y, weights, groups)


def _read_groups(groups: Any, n_rows: int) -> NDArray[Any]:
    groups = np.asarray(groups)
    if groups.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"groups needs one label per row, shape ({n_rows},); got {groups.shape}.")
    if (gaps := np.flatnonzero(pd.isna(groups))).size:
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
        X = [sorted(map(str, row.items())) for row in X]  # not a column for every key
    elif isinstance(X, list | tuple):
        X = [np.ravel(row) for row in X] if np.ndim(X[0]) > 1 else X
    elif not isinstance(X, pd.DataFrame):
        X = np.asarray(X).reshape(X.shape[0], -1)
    frame = pd.DataFrame(X).infer_objects()
    hashes = np.zeros(len(frame), np.uint64)
    numeric = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], bool)
    for columns in np.array_split(np.flatnonzero(numeric), 1 + frame.size // 10**6):
        numbers = frame.iloc[:, columns].to_numpy(np.float32, na_value=np.nan)
        hashes += _hash_numbers(numbers, columns).sum(axis=1)
    for column in np.flatnonzero(~numeric):
        texts = frame.iloc[:, column].map(str).to_numpy(object)
        hashes += pd.util.hash_array(pd.util.hash_array(texts) + np.uint64(column))
    return hashes


def hash_of_all(X: Any) -> int:
    """Return one hash for a set of rows, in whatever order they are."""
    return int(hash_rows(X).sum())


def _hash_numbers(numbers: NDArray[np.float32], columns: NDArray[Any]) -> NDArray[np.uint64]:
    """Hash each number with its column. Zero gives zero, as if a sparse row had left it out."""
    bits = np.where(np.isnan(numbers), np.float32(np.nan), numbers).view(np.uint32)
    keys = bits + (columns.astype(np.uint64) << np.uint64(32))
    return pd.util.hash_array(keys.ravel()).reshape(keys.shape) * (numbers != 0)


def content_order(rows: LabelledRows, hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Return the rows that count, in an order that looks random but follows from their features."""
    weights = rows.weights_or_ones()
    counting = np.flatnonzero(weights)
    hashes, y = hashes[counting], rows.y[counting]
    is_number = y.ndim == 1 and y.dtype.kind in "biuf"
    order = np.lexsort((weights[counting], y if is_number else hash_rows(y), hashes))
    # Equal rows are spread out by their rank among their like, so that any first part is a sample.
    ranks = np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])
    places = pd.util.hash_array(hashes[order] + ranks.astype(np.uint64))
    return counting[order[places.argsort(kind="stable")]]


def number_groups(rows: LabelledRows, hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Number the groups by their content. Without groups, equal rows form one."""
    if rows.groups is not None:
        hashes = pd.Series(hashes).groupby(pd.factorize(rows.groups)[0]).transform("sum").to_numpy()
    return np.unique(hashes, return_inverse=True)[1]
