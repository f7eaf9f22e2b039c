"""Pruning by a statistical test, after Tsoumakas, Angelis and Vlahavas (2005)."""

from functools import cache
from numbers import Real

import numpy as np

from pepd_pymoo._checks import check_count
from pepd_pymoo.baselines._pruning import Pruning, check_arguments, prefixes
from pepd_pymoo.objectives._weights import cell_weights
from pepd_pymoo.pool import Pool


def selective_fusion(
    pool: Pool,
    *,
    max_size: int | None = None,
    seed: int | None = None,
    n_folds: int = 10,
    alpha: float = 0.05,
) -> Pruning:
    """Keep the members that Tukey's test does not find worse than the best, over folds of the rows.

    If they are more than `max_size`, the most accurate stay. The candidates are the prefixes of
    their order by accuracy, and the pick is the last.

    Parameters
    ----------
    n_folds
        The rows are dealt at random into this many folds, or into one for each row if fewer.
    alpha
        The significance level, for all pairs of members together.

    Examples
    --------
    >>> pool = Pool([[0] * 19 + [1], [1] * 20, [0] * 20], [0] * 20, classes=[0, 1])
    >>> selective_fusion(pool, seed=1).masks.tolist()
    [[False, False, True], [True, False, True]]
    """
    limit = check_arguments(pool, max_size, seed)
    n_folds = check_count("n_folds", n_folds, minimum=2)
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise ValueError(f"alpha must lie between 0 and 1; got {alpha!r}.")
    errors = _fold_errors(pool, n_folds, np.random.default_rng(seed))
    errors /= errors.mean(axis=1).min() or errors.max() or 1  # so that no square overflows
    means = errors.mean(axis=1).round(12)
    n, n_folds = errors.shape

    order = np.argsort(means, kind="stable")[:limit]
    if n > 1 and n_folds > 1:
        standard_error = np.sqrt(errors.var(axis=1, ddof=1).mean() / n_folds)
        honest_difference = _critical_range(alpha, n, n_folds) * standard_error
        order = order[means[order] <= means.min() + honest_difference]
    return Pruning(prefixes(order, n), order.size - 1, None, n)


@cache
def _critical_range(alpha: float, n_members: int, n_folds: int) -> float:
    from scipy.stats import studentized_range  # slow to load, and to integrate

    return studentized_range.isf(alpha, n_members, n_members * (n_folds - 1))


def _fold_errors(pool: Pool, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Return each member's zero-one or squared error on each fold. Rows of weight 0 join none."""
    weights = cell_weights(pool)
    rows = rng.permutation(np.flatnonzero(weights[:: pool.n_outputs]))
    folds = np.zeros(pool.n_samples, int)
    folds[rows] = np.arange(rows.size) % n_folds
    folds = folds.repeat(pool.n_outputs)
    if pool.values is not None:
        losses = ((values - pool.y) ** 2 for values in pool.values)
    else:
        losses = (votes != pool.truth for votes in pool.votes)
    sums = np.array([np.bincount(folds, weights * each) for each in losses])
    return sums / np.bincount(folds, weights)
