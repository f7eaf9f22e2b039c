"""The leaves of one tree, while they are refitted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._compile._jit import kernel
from pepd_pymoo._types import Floats
from pepd_pymoo.estimator.trees._nodes import merge_siblings

Rows = NDArray[np.floating]  # a number, or one for each class, for each synthetic row


class Leaves:
    """A kept tree, and the leaf in which each synthetic row ends.

    `values` has a row per node of the trained tree, and `homes` the leaf that each merged into.
    `ridge` says as how many rows a node's trained value counts.
    """

    def __init__(self, tree: Any, of_rows: NDArray[np.int32], ridge: Floats) -> None:
        self.tree = tree
        self.of_rows = of_rows
        self.ridge = ridge
        self.trained: Floats = tree.value[:, 0]
        self.values = self.trained.copy()
        self.homes = np.arange(tree.node_count, dtype=np.int32)

    def fit(self, residuals: Rows, weights: Rows, limits: tuple[float, float]) -> None:
        """Give the leaves the values that best explain the `residuals`, and update those."""
        steps, counts = self.sums(residuals, weights)
        _solve_leaves(steps, counts, self.ridge, self.trained, *limits, self.values)
        self.subtract(steps, residuals)

    def merge(self, residuals: Rows, weights: Rows, allowance: float) -> None:
        """Merge siblings if that adds at most `allowance` to the sum of squared residuals."""
        counts = np.bincount(self.of_rows, weights, len(self.homes))
        before = self.values.copy()
        self.homes = merge_siblings(self.tree, counts + self.ridge, allowance, self.values)
        self.subtract(self.values[self.homes] - before, residuals)
        self.of_rows = self.homes[self.of_rows]

    def smooth(self, probabilities: Rows, share: float) -> None:
        """Mix each leaf with this `share` of the mean of its rows' `probabilities`."""
        sums = self.values + self.sums(probabilities, np.ones(len(probabilities), np.float32))[0]
        self.values += share * (sums / sums.sum(axis=1, keepdims=True) - self.values)

    def sums(self, rows: Rows, weights: Rows) -> tuple[Rows, Floats]:
        """Return the weighted sum of the `rows` in each leaf, and the sum of their weights."""
        sums = np.zeros(self.values.shape, rows.dtype)
        counts = np.zeros(len(self.values))
        _sum_by_leaf(self.of_rows, weights, rows, sums, counts)
        return sums, counts

    def subtract(self, table: np.ndarray, rows: Rows) -> None:
        """Take from each of the `rows` its leaf's entry in the `table`."""
        _subtract_leaves(self.of_rows, table.astype(rows.dtype, copy=False), rows)


@kernel
def _subtract_leaves(leaves: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for row in range(leaves.size):
        leaf = np.uint64(leaves[row])
        for column in range(out.shape[1]):
            out[row, column] -= values[leaf, column]


@kernel
def _sum_by_leaf(
    leaves: np.ndarray, weights: np.ndarray, rows: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    for row in range(leaves.size):
        leaf = np.uint64(leaves[row])
        counts[leaf] += weights[row]
        for column in range(rows.shape[1]):
            sums[leaf, column] += weights[row] * rows[row, column]


@kernel
def _solve_leaves(
    sums: np.ndarray,
    counts: np.ndarray,
    ridge: np.ndarray,
    trained: np.ndarray,
    low: float,
    high: float,
    values: np.ndarray,
) -> None:
    """Move each leaf by its rows' mean residual, within what is allowed. `sums` gets the moves."""
    width = values.shape[1]
    wanted = np.empty(width)
    for leaf in range(counts.size):
        if counts[leaf] == 0:
            continue
        for column in range(width):
            total = sums[leaf, column] + ridge[leaf] * (
                trained[leaf, column] - values[leaf, column]
            )
            wanted[column] = values[leaf, column] + total / (counts[leaf] + ridge[leaf])
        cut = _excess(wanted) if width > 1 else 0.0
        for column in range(width):
            value = min(max(wanted[column] - cut, low), high)
            sums[leaf, column], values[leaf, column] = value - values[leaf, column], value


@kernel
def _excess(point: np.ndarray) -> float:
    """Return the cut from each entry after which the positive ones sum to 1 (Michelot, 1986)."""
    cut, n_above = point.max() - 2, point.size + 1
    while True:
        total, count = 0.0, 0
        for entry in point:
            total += entry if entry > cut else 0.0
            count += entry > cut
        if count >= n_above:
            return cut
        cut, n_above = (total - 1) / count, count
