"""Splits the rows of a pool into folds, for cross-validation."""

from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._checks import check_count
from pepd_pymoo.pool._pool import Pool

if TYPE_CHECKING:
    from sklearn.model_selection import BaseCrossValidator

Fold = tuple[np.ndarray, np.ndarray]


def split_rows(
    pool: Pool,
    cv: "int | BaseCrossValidator | Iterable[Fold]",
    groups: ArrayLike | None = None,
    seed: int | None = 0,
) -> list[Fold]:
    """Return the numbers of the training rows and of the test rows of each fold.

    `cv` is a number of shuffled, stratified folds, a scikit-learn splitter, or pairs of rows.
    With `groups`, a number of folds keeps each group whole, and `seed` is not used.
    """
    n = pool.n_samples
    rows = np.arange(n)
    has_classes = not pool.is_regression and pool.y.ndim == 1
    if groups is not None and np.shape(groups) != (n,):
        raise ValueError(f"groups needs one entry for each of {n} rows; got {np.shape(groups)}.")
    if isinstance(cv, Integral):
        n_folds = check_count("cv", cv, minimum=2)
        if n_folds > n:
            raise ValueError(f"{n_folds} folds need {n_folds} rows or more; the pool has {n}.")
        if groups is None:  # Dealt class by class, which copes with classes of a single row.
            order = np.random.default_rng(seed).permutation(n)
            if has_classes:
                order = order[np.argsort(pool.truth[order], kind="stable")]
            turns = np.argsort(order) % n_folds
            return [(rows[turns != fold], rows[turns == fold]) for fold in range(n_folds)]
        from sklearn.model_selection import GroupKFold, StratifiedGroupKFold  # slow to load

        cv = (StratifiedGroupKFold if has_classes else GroupKFold)(n_folds)
    if hasattr(cv, "split") and not isinstance(cv, str):
        cv = cv.split(rows, pool.truth if has_classes else pool.y, groups)
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise TypeError(f"cv must be a number of folds, a splitter or pairs of rows; got {cv!r}.")
    folds = [(rows[train], rows[test]) for train, test in cv]
    if not folds or any(np.isin(test, train).any() for train, test in folds):
        raise ValueError("cv must give one fold or more, and no test row may be a training row.")
    return folds
