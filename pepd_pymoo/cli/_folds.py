"""The folds on which the commands cross-validate their choice."""

import math

import numpy as np

from pepd_pymoo.objectives._measure import Measure
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._folds import Fold, split_rows

FOLDS = 5
# Once this many rows outside the commonest class are scored, more folds would mostly add time.
ENOUGH_ROWS = 10_000


def folds_to_score(pool: Pool, error: Measure, seed: int) -> tuple[list[Fold], int]:
    """Return as many folds as are worth scoring, and the number that the rows were split into.

    A ValueError says that the rows are too few.
    """
    n_folds = min(FOLDS, pool.n_samples)
    n_informative = pool.n_samples
    if not pool.is_regression:
        counts = np.sort(np.bincount(pool.truth, minlength=2))
        n_informative = counts[:-1].sum()
        if error.fitting and error.fitting.is_ranking:  # Every fold needs two classes.
            n_folds = min(n_folds, int(counts[-2]))
    n_scored = math.ceil(n_folds * ENOUGH_ROWS / max(n_informative, 1))
    return split_rows(pool, n_folds, seed=seed)[:n_scored], n_folds


def describe_folds(n_scored: int, n_folds: int) -> str:
    return f"{n_folds} folds" if n_scored == n_folds else f"{n_scored} of {n_folds} folds"
