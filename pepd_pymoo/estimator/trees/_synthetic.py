"""Synthetic rows between neighbouring real rows, after MUNGE (Bucilua et al., 2006).

Neighbours are found through the trees, so no scale or distance between features is needed, and
gaps, categories and sparse rows take no special care.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pepd_pymoo._compile._jit import kernel
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator.trees._answers import Matrix, Trees

Index = NDArray[np.intp]
# The search for neighbours is approximate. These set its effort.
N_ORDERS, N_NEIGHBOURS, N_CANDIDATES, REACH = 16, 8, 4, 8
N_PARENTS = 4  # a row, and three of its neighbours
N_COINS = 256  # per synthetic row; wider rows use them again


def draw_parents(
    trees: Trees, X: Matrix, groups: Index, odds: np.ndarray, count: int, rng: np.random.Generator
) -> Index:
    """Draw `count` rows by their `odds`, each with neighbours from other `groups`.

    The shape is (count, N_PARENTS). A row with no such neighbour stands in for it.
    """
    leaves = trees.leaves(X, range(min(N_ORDERS, len(trees.values))))
    # Leaves are numbered depth first, so rows that are close in this order took similar paths.
    orders = np.argsort(leaves + rng.random(leaves.shape), axis=1)
    # Similar rows in a run keep the processor's branch prediction right, as the trees are walked.
    cumulated = odds[orders[0]].cumsum()
    rows = orders[0, cumulated.searchsorted((np.arange(count) + 0.5) * (cumulated[-1] / count))]
    neighbours = np.array([_neighbours(orders, groups, rng) for _ in range(N_NEIGHBOURS)])
    drawn = rng.integers(N_NEIGHBOURS, size=(count, N_PARENTS - 1))
    return np.column_stack([rows, neighbours[drawn, rows[:, None]]])


def _neighbours(orders: Index, groups: Index, rng: np.random.Generator) -> Index:
    """For each row, draw some that are close in one tree's order, and keep the closest in all."""
    rows, last = np.arange(len(groups)), len(groups) - 1
    ranks = np.empty(orders.shape[::-1], np.int32)
    np.put_along_axis(ranks, orders.T, rows[:, None], axis=0)
    reach = REACH * round(len(groups) / len(np.unique(groups)))
    best, least = rows, np.full(len(rows), np.inf)
    for _ in range(N_CANDIDATES):
        trees = rng.integers(len(orders), size=len(rows))
        steps = rng.integers(1, reach + 1, len(rows)) * rng.choice([-1, 1], len(rows))
        others = orders[trees, (last - np.abs(last - np.abs(ranks[rows, trees] + steps))).clip(0)]
        distance = np.where(groups[others] == groups, np.inf, np.abs(ranks[others] - ranks).sum(1))
        best, least = np.where(distance < least, others, best), np.minimum(distance, least)
    return best


def blend_parents(
    X: Matrix, parents: Index, categorical: NDArray[np.bool_], rng: np.random.Generator
) -> Matrix:
    """Return a synthetic row for each row of `parents`.

    Numbers take a random step within the span of the parents, so correlated columns move together.
    Categories, flags, gaps and all of a sparse row come from one of the first two parents.
    """
    if sparse.issparse(X):
        is_flag, is_set = np.ones(X.shape[1], bool), X != 0
    else:
        is_flag = ~((np.fmin.reduce(X) < X) & (np.fmax.reduce(X) > X)).any(axis=0)
        is_set = (X.min(axis=0) < X) & is_flag
    features, flags = np.zeros(X.shape[1], np.intp), sparse.csc_array(is_set)
    starts, rows = flags.indptr.astype(np.intp), flags.indices.astype(np.intp)
    _join_one_hot_columns(starts, rows, is_flag, np.full(X.shape[0], -1, np.intp), features)
    features %= N_COINS
    coins = rng.integers(2, size=(len(parents), features.max() + 1), dtype=bool)
    if sparse.issparse(X):
        halves = X[parents[:, 0]], X[parents[:, 1]]
        for side, half in enumerate(halves):
            rows = np.arange(len(parents)).repeat(np.diff(half.indptr))
            half.data[coins[rows, features[half.indices]] != side] = 0
        return halves[0] + halves[1]
    steps = rng.normal(constants.STEP_MEAN, constants.STEP_SPREAD, (len(parents), N_PARENTS - 1))
    is_whole, out = ~(X % 1 > 0).any(axis=0), np.empty((len(parents), X.shape[1]), np.float32)
    _blend_dense(X, parents, steps, coins, features, is_flag | categorical, is_whole, out)
    return out


@kernel
def _join_one_hot_columns(
    starts: np.ndarray, rows: np.ndarray, is_flag: np.ndarray, taken: np.ndarray, out: np.ndarray
) -> None:
    """Number the features. A flag joins the run before it, unless a row has both set."""
    feature = 0
    for column in range(out.size):
        joins = column > 0 and is_flag[column] and is_flag[column - 1]
        for at in range(starts[column], starts[column + 1]):
            joins = joins and taken[rows[at]] != feature
        feature += not joins
        out[column] = feature
        for at in range(starts[column], starts[column + 1]):
            taken[rows[at]] = feature


@kernel
def _blend_dense(
    X: np.ndarray,
    parents: np.ndarray,
    steps: np.ndarray,
    coins: np.ndarray,
    features: np.ndarray,
    is_copied: np.ndarray,
    is_whole: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(parents)):
        for column in range(X.shape[1]):
            own, shift = np.float64(X[parents[row, 0], column]), 0.0
            for other in range(1, N_PARENTS):
                shift += steps[row, other - 1] * (X[parents[row, other], column] - own)
            if is_copied[column] or np.isnan(shift):
                out[row, column] = X[parents[row, int(coins[row, features[column]])], column]
            else:
                out[row, column] = own + (np.rint(shift) if is_whole[column] else shift)
