"""Synthetic rows between neighbouring real rows, after MUNGE (Bucilua et al., 2006).

Neighbours are found through the trees, so no scale or distance between features is needed, and
gaps, categories and sparse rows take no special care.
"""

import numpy as np
from scipy import sparse

from pepd_pymoo._compile._jit import kernel
from pepd_pymoo._types import Bools, Index
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator.trees._answers import Trees
from pepd_pymoo.models._adapters import Matrix

# The search for neighbours is approximate. These set its effort.
N_ORDERS = 16  # trees, each of which puts the rows in an order
N_NEIGHBOURS = 8  # found for each row
N_CANDIDATES = 4  # tried for each neighbour
MOST_PLACES = 8  # between a row and a candidate in an order, if all groups are single rows
N_PARENTS = 4  # a row, and three of its neighbours
# A coin flip chooses the parent from which a feature is copied. Rows with more features than this
# use the same flips again.
N_COINS = 256


def draw_parents(
    trees: Trees, X: Matrix, groups: Index, odds: np.ndarray, count: int, rng: np.random.Generator
) -> Index:
    """Draw `count` rows in proportion to `odds`, each with neighbours from other `groups`.

    The shape is (count, N_PARENTS). A row that has no such neighbour is its own neighbour.
    """
    leaves = trees.leaves(X, range(min(N_ORDERS, len(trees.values))))
    # Leaves are numbered depth first, so rows that are close in this order took similar paths.
    orders = np.argsort(leaves + rng.random(leaves.shape), axis=1)
    # Similar rows in a run keep the processor's branch prediction right, as the trees are walked.
    cumulated = odds[orders[0]].cumsum()
    evenly_spaced = (np.arange(count) + 0.5) * (cumulated[-1] / count)
    rows = orders[0, cumulated.searchsorted(evenly_spaced)]
    neighbours = np.array([_neighbours(orders, groups, rng) for _ in range(N_NEIGHBOURS)])
    drawn = rng.integers(N_NEIGHBOURS, size=(count, N_PARENTS - 1))
    return np.column_stack([rows, neighbours[drawn, rows[:, None]]])


def _neighbours(orders: Index, groups: Index, rng: np.random.Generator) -> Index:
    """Return one neighbour from another group for each row.

    Each candidate lies near the row in one tree's order. The nearest over all orders is kept.
    """
    rows = np.arange(len(groups))
    last = len(groups) - 1
    ranks = np.empty(orders.shape[::-1], np.int32)
    np.put_along_axis(ranks, orders.T, rows[:, None], axis=0)
    most_places = MOST_PLACES * round(len(groups) / len(np.unique(groups)))
    best = rows
    least = np.full(len(rows), np.inf)
    for _ in range(N_CANDIDATES):
        trees = rng.integers(len(orders), size=len(rows))
        steps = rng.integers(1, most_places + 1, len(rows)) * rng.choice([-1, 1], len(rows))
        places = ranks[rows, trees] + steps
        places = (last - np.abs(last - np.abs(places))).clip(0)  # reflected at both ends
        others = orders[trees, places]
        distance = np.where(groups[others] == groups, np.inf, np.abs(ranks[others] - ranks).sum(1))
        best = np.where(distance < least, others, best)
        least = np.minimum(distance, least)
    return best


def mix_parents(X: Matrix, parents: Index, categorical: Bools, rng: np.random.Generator) -> Matrix:
    """Return a synthetic row for each row of `parents`.

    Numbers take a random step within the span of the parents, so correlated columns move together.
    Categories, flags (columns of two values), missing values and all entries of a sparse row are
    copied from one of the first two parents.
    """
    is_flag, features = _find_features(X)
    coin_of_column = features % N_COINS
    coins = rng.integers(2, size=(len(parents), coin_of_column.max() + 1), dtype=bool)
    if sparse.issparse(X):
        return _mix_sparse(X, parents, coins, coin_of_column)
    steps = rng.normal(constants.STEP_MEAN, constants.STEP_SPREAD, (len(parents), N_PARENTS - 1))
    is_whole = ~np.any(X % 1 > 0, axis=0)
    out = np.empty((len(parents), X.shape[1]), np.float32)
    _mix_dense(X, parents, steps, coins, coin_of_column, is_flag | categorical, is_whole, out)
    return out


def _find_features(X: Matrix) -> tuple[Bools, Index]:
    """Return which columns are flags, and each column's feature. One-hot columns share one."""
    if sparse.issparse(X):
        is_flag = np.ones(X.shape[1], bool)
        is_set = X != 0
    else:
        is_between = (np.fmin.reduce(X) < X) & (np.fmax.reduce(X) > X)
        is_flag = ~is_between.any(axis=0)
        is_set = (X.min(axis=0) < X) & is_flag
    flags = sparse.csc_array(is_set)
    starts = flags.indptr.astype(np.intp)
    rows = flags.indices.astype(np.intp)
    last_set = np.full(X.shape[0], -1, np.intp)
    features = np.zeros(X.shape[1], np.intp)
    _join_one_hot_columns(starts, rows, is_flag, last_set, features)
    return is_flag, features


def _mix_sparse(
    X: sparse.csr_array, parents: Index, coins: np.ndarray, coin_of_column: Index
) -> sparse.csr_array:
    """Keep of each of the first two parents the entries that the coins give to it."""
    halves = [X[parents[:, 0]], X[parents[:, 1]]]
    for side, half in enumerate(halves):
        rows = np.arange(len(parents)).repeat(np.diff(half.indptr))
        half.data[coins[rows, coin_of_column[half.indices]] != side] = 0
    return halves[0] + halves[1]


@kernel
def _join_one_hot_columns(
    starts: np.ndarray, rows: np.ndarray, is_flag: np.ndarray, last_set: np.ndarray, out: np.ndarray
) -> None:
    """Write each column's feature into `out`. Adjacent flags share one if no row sets two.

    `starts` and `rows` list the set rows by column, as in a CSC matrix. `last_set` is scratch space
    for the latest feature that each row has set.
    """
    feature = 0
    for column in range(out.size):
        joins = column > 0 and is_flag[column] and is_flag[column - 1]
        for at in range(starts[column], starts[column + 1]):
            joins = joins and last_set[rows[at]] != feature
        feature += not joins
        out[column] = feature
        for at in range(starts[column], starts[column + 1]):
            last_set[rows[at]] = feature


@kernel
def _mix_dense(
    X: np.ndarray,
    parents: np.ndarray,
    steps: np.ndarray,
    coins: np.ndarray,
    coin_of_column: np.ndarray,
    is_copied: np.ndarray,
    is_whole: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the synthetic rows into `out`. Columns of whole numbers stay whole."""
    for row in range(len(parents)):
        for column in range(X.shape[1]):
            own = np.float64(X[parents[row, 0], column])
            shift = 0.0
            for other in range(1, N_PARENTS):
                shift += steps[row, other - 1] * (X[parents[row, other], column] - own)
            if is_copied[column] or np.isnan(shift):
                side = int(coins[row, coin_of_column[column]])
                out[row, column] = X[parents[row, side], column]
            else:
                out[row, column] = own + (np.rint(shift) if is_whole[column] else shift)
