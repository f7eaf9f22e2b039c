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
        if groups is None:
            return _shuffled_folds(n, pool.truth if has_classes else None, n_folds, seed)
        from sklearn.model_selection import GroupKFold, StratifiedGroupKFold  # slow to load

        cv = StratifiedGroupKFold(n_folds) if has_classes else GroupKFold(n_folds)
    if hasattr(cv, "split") and not isinstance(cv, str):
        cv = cv.split(rows, pool.truth if has_classes else pool.y, groups)
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise TypeError(f"cv must be a number of folds, a splitter or pairs of rows; got {cv!r}.")
    folds = [(rows[train], rows[test]) for train, test in cv]
    if not folds or any(np.isin(test, train).any() for train, test in folds):
        raise ValueError("cv must give one fold or more, and no test row may be a training row.")
    return folds


def _shuffled_folds(
    n_rows: int, classes: np.ndarray | None, n_folds: int, seed: int | None
) -> list[Fold]:
    """Deal the rows to the folds in turn, class by class, which allows a class of a single row."""
    order = np.random.default_rng(seed).permutation(n_rows)
    if classes is not None:
        order = order[np.argsort(classes[order], kind="stable")]
    fold_of_row = np.argsort(order) % n_folds
    rows = np.arange(n_rows)
    return [(rows[fold_of_row != fold], rows[fold_of_row == fold]) for fold in range(n_folds)]
