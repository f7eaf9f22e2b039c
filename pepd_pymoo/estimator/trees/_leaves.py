"""The leaves of one tree, while they are refitted."""

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._compile._jit import kernel
from pepd_pymoo._types import Floats
from pepd_pymoo.estimator.trees._nodes import Tree, merge_siblings

Rows = NDArray[np.floating]  # a number, or one for each class, for each synthetic row


class Leaves:
    """A kept tree, and the leaf in which each synthetic row ends.

    `values`, `merged_into` and `ridge` have an entry for each node of the trained tree: its value,
    the leaf that now stands for it, and the weight of its trained value, in synthetic rows.
    """

    def __init__(self, tree: Tree, row_leaves: NDArray[np.int32], ridge: Floats) -> None:
        self.tree = tree
        self.row_leaves = row_leaves
        self.ridge = ridge
        self.trained: Floats = tree.value[:, 0]
        self.values = self.trained.copy()
        self.merged_into = np.arange(tree.node_count, dtype=np.int32)

    def fit(self, residuals: Rows, weights: Rows, limits: tuple[float, float]) -> None:
        """Give the leaves the values that best explain the `residuals`, and update those."""
        steps, counts = self.sums(residuals, weights)
        _solve_leaves(steps, counts, self.ridge, self.trained, *limits, self.values)
        self.subtract(steps, residuals)

    def merge(self, residuals: Rows, weights: Rows, allowance: float) -> None:
        """Merge siblings if that adds at most `allowance` to the sum of squared residuals."""
        counts = np.bincount(self.row_leaves, weights, len(self.merged_into))
        before = self.values.copy()
        self.merged_into = merge_siblings(self.tree, counts + self.ridge, allowance, self.values)
        self.subtract(self.values[self.merged_into] - before, residuals)
        self.row_leaves = self.merged_into[self.row_leaves]

    def smooth(self, probabilities: Rows, share: float) -> None:
        """Mix each leaf with this `share` of the mean of its rows' `probabilities`."""
        of_rows, _ = self.sums(probabilities, np.ones(len(probabilities), np.float32))
        sums = self.values + of_rows  # A leaf without rows keeps its value.
        self.values += share * (sums / sums.sum(axis=1, keepdims=True) - self.values)

    def sums(self, rows: Rows, weights: Rows) -> tuple[Rows, Floats]:
        """Return the weighted sum of the `rows` in each leaf, and the sum of their weights."""
        sums = np.zeros(self.values.shape, rows.dtype)
        counts = np.zeros(len(self.values))
        _sum_by_leaf(self.row_leaves, weights, rows, sums, counts)
        return sums, counts

    def subtract(self, table: np.ndarray, rows: Rows) -> None:
        """Take from each of the `rows` its leaf's entry in the `table`."""
        _subtract_leaves(self.row_leaves, table.astype(rows.dtype, copy=False), rows)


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
    """Move each leaf to its ridge solution, and overwrite `sums` with the moves.

    A value stays between `low` and `high`, and probabilities keep a sum of 1.
    """
    width = values.shape[1]
    wanted = np.empty(width)
    for leaf in range(counts.size):
        if counts[leaf] == 0:
            continue
        for column in range(width):
            pull = ridge[leaf] * (trained[leaf, column] - values[leaf, column])
            total = sums[leaf, column] + pull
            wanted[column] = values[leaf, column] + total / (counts[leaf] + ridge[leaf])
        shift = _simplex_shift(wanted) if width > 1 else 0.0
        for column in range(width):
            value = min(max(wanted[column] - shift, low), high)
            sums[leaf, column] = value - values[leaf, column]
            values[leaf, column] = value


@kernel
def _simplex_shift(point: np.ndarray) -> float:
    """Return what to subtract from all entries so that the positive ones sum to 1.

    This is Michelot's (1986) projection onto the simplex.
    """
    shift = point.max() - 2
    n_above = point.size + 1
    while True:
        total = 0.0
        count = 0
        for entry in point:
            total += entry if entry > shift else 0.0
            count += entry > shift
        if count >= n_above:
            return shift
        shift = (total - 1) / count
        n_above = count
