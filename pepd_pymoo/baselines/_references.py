"""The simplest baselines: the whole pool, its best member alone, and a random subset."""

import numpy as np

from pepd_pymoo.baselines._pruning import Pruning, check_arguments, errors_of, fixed_size, prefixes
from pepd_pymoo.pool import Pool


def full(pool: Pool, *, max_size: int | None = None, seed: int | None = None) -> Pruning:
    """Keep every member. The others are compared with it, so `max_size` does not bind it.

    Examples
    --------
    >>> full(Pool([[0, 1], [1, 1]], [0, 1])).masks.tolist()
    [[True, True]]
    """
    check_arguments(pool, max_size, seed)
    return Pruning(np.ones((1, pool.n_members), bool), 0, None, 0)


def best_single(pool: Pool, *, max_size: int | None = None, seed: int | None = None) -> Pruning:
    """Keep the first member with the lowest zero-one (or squared) error.

    Examples
    --------
    >>> best_single(Pool([[1, 1], [0, 1]], [0, 1])).masks.tolist()
    [[False, True]]
    """
    check_arguments(pool, max_size, seed)
    singles = np.eye(pool.n_members, dtype=bool)
    best = errors_of(pool, singles).argmin()
    return Pruning(singles[[best]], 0, None, pool.n_members)


def random(pool: Pool, *, max_size: int | None = None, seed: int | None = None) -> Pruning:
    """Keep `max_size` random members, or else a fifth of the pool, without looking at a vote.

    The candidates are the prefixes of one random order.

    Examples
    --------
    >>> pruning = random(Pool([[0, 1], [1, 1], [0, 0]], [0, 1]), max_size=2, seed=1)
    >>> int(pruning.masks[pruning.chosen].sum())
    2
    """
    limit = check_arguments(pool, max_size, seed)
    order = np.random.default_rng(seed).permutation(pool.n_members)[:limit]
    return Pruning(prefixes(order, pool.n_members), fixed_size(pool, max_size) - 1, None, 0)
