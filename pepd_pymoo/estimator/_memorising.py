"""Tells whether members have memorised some rows, so that their errors there say nothing."""

import numpy as np
from scipy.special import pdtrc
from sklearn.base import BaseEstimator

from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.models._leaves import find_leaves
from pepd_pymoo.objectives import brier_matrix
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import row_weights

SMALL_LEAF = 10  # training rows. Larger leaves average the noise away.
CHANCE = 1e-4  # how often new rows may be mistaken for training rows


def are_training_rows(model: BaseEstimator, X: object) -> bool:
    """Tell whether `X` includes all the training rows of a model whose trees have small leaves.

    Training rows put at least as many rows into every leaf as training did. For new rows, the
    count of a small leaf is about Poisson, so that hardly ever happens. Leaves of several trees
    that hold the same rows, as they often do with discrete features, are evidence only once.
    """
    log_chance = 0.0
    seen = np.empty(0)
    for trained, leaves in find_leaves(model, X):
        found = np.bincount(leaves, minlength=len(trained))
        if (found < trained).any():
            return False
        marks = np.random.default_rng(0).random(len(leaves))
        contents = np.bincount(leaves, marks, len(trained))  # equal only for the same rows
        is_evidence = (trained > 0) & (trained <= SMALL_LEAF) & ~np.isin(contents, seen)
        seen = np.append(seen, contents[is_evidence])
        small = trained[is_evidence]
        expected = small * found.sum() / trained.sum()
        log_chance += np.log(pdtrc(small - 1, expected)).sum()
        if log_chance < np.log(CHANCE):
            return True
    return False


def has_perfect_member(pool: Pool) -> bool:
    """Tell whether one member makes almost no error, while the typical member makes some."""
    if pool.values is not None:  # A regressor can truly be far better than the rest, but not exact.
        misses = (pool.values != pool.y).sum(axis=1)
    else:
        errors = brier_matrix(pool).diagonal()
        counts = np.bincount(pool.truth, row_weights(pool).repeat(pool.n_outputs))
        frequencies = counts / counts.sum()
        guessing_error = (1 - frequencies @ frequencies) / 2
        if np.median(errors) >= 0.75 * guessing_error:  # The others may simply be useless.
            return False
        misses = errors * pool.truth.size
    typical = np.median(misses)
    return bool(typical >= 3 and misses.min() < constants.MEMORISED * typical)
