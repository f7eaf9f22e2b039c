"""Orderings by a criterion other than the error."""

from numbers import Real

import numpy as np

from pepd_pymoo.baselines._pruning import (
    NOISE,
    Pruning,
    check_votes,
    first_lowest,
    pick,
    prefixes,
    size_limit,
)
from pepd_pymoo.objectives._weights import cell_weights, relative_weights
from pepd_pymoo.objectives.terms._pairs import outcomes, same_mistakes
from pepd_pymoo.pool import Pool


def kappa(
    pool: Pool, *, max_size: int | None = None, seed: int | None = None, stop: str = "best"
) -> Pruning:
    """Order the members by taking pairs in rising order of Cohen's kappa between their labels.

    The more accurate member of a pair comes first. `stop` is as for `reduce_error`.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 0], [0, 1, 1, 1], [0, 0, 1, 0]], [0, 1, 1, 0])
    >>> kappa(pool, max_size=2).masks.tolist()
    [[False, True, False], [False, True, True]]
    """
    limit = size_limit(pool, max_size, seed, stop)
    check_votes("kappa", pool)
    weights = cell_weights(pool)
    both_right = outcomes(pool, weights).both_right
    agreement = (both_right + same_mistakes(pool, weights)) / weights.sum()
    by_class = np.array([np.bincount(votes, weights, pool.n_classes) for votes in pool.votes])
    chance = by_class @ by_class.T / float(weights.sum()) ** 2
    # Two members that always name the same one class agree fully, though kappa is 0 / 0.
    kappas = np.divide(agreement - chance, 1 - chance, out=np.ones_like(chance), where=chance < 1)

    by_accuracy = np.argsort(-(both_right.diagonal() / weights.sum()).round(12), kind="stable")
    first, second = by_accuracy[np.array(np.triu_indices(pool.n_members, k=1))]
    rising = np.argsort(kappas[first, second].round(12), kind="stable")
    listed = np.append(np.column_stack([first, second])[rising], 0)  # a lone member has no pair
    order = np.argsort(np.unique(listed, return_index=True)[1])
    return pick(pool, prefixes(order[:limit], pool.n_members), stop)


def complementarity(
    pool: Pool, *, max_size: int | None = None, seed: int | None = None, stop: str = "best"
) -> Pruning:
    """Order the members by adding the one that is most often right where the vote is wrong.

    A tied row counts by its loss. Ties between members go to the more accurate one.
    `stop` is as for `reduce_error`.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 1], [1, 0, 0, 0]], [0, 1, 1, 0])
    >>> complementarity(pool, max_size=2).masks.tolist()
    [[True, False, False], [True, False, True]]
    """
    limit = size_limit(pool, max_size, seed, stop)
    check_votes("complementarity", pool)
    weights, right, cells = cell_weights(pool), pool.votes == pool.truth, np.arange(pool.truth.size)
    shares, totals = weights / weights.sum(), np.zeros((pool.n_classes, cells.size))
    accuracy = np.einsum("mc,c->m", right, shares)
    rest, order, n_eval = np.arange(pool.n_members), [], 0
    for _ in range(limit):
        winners = (totals >= totals.max(axis=0) * (1 - NOISE)) & (totals > 0)
        at_stake = shares * (1 - winners[pool.truth, cells] / winners.sum(axis=0).clip(1))
        missed = np.flatnonzero(at_stake)
        mended = np.einsum("mc,c->m", right.take(missed, axis=1), at_stake[missed])
        order.append(best := rest[first_lowest(-mended[rest], -accuracy[rest])])
        totals += relative_weights(pool)[best] * (
            np.asarray(pool.probabilities)[best].T
            if pool.is_soft
            else pool.votes[best] == np.c_[: pool.n_classes]
        )
        rest, n_eval = rest[rest != best], n_eval + rest.size
    return pick(pool, prefixes(order, pool.n_members), stop, n_eval)


def margin_distance(
    pool: Pool,
    *,
    max_size: int | None = None,
    seed: int | None = None,
    stop: str = "best",
    p: float | None = None,
) -> Pruning:
    """Order the members by adding the one that brings all rows' margins nearest to `p`.

    A member's signature is +1 on the rows where it is right and -1 elsewhere. The margins are
    the sum of the chosen signatures over the size n of the whole pool. The distance is Euclidean.

    Parameters
    ----------
    stop
        As for `reduce_error`.
    p
        A fixed target in (0, 1), such as 0.075. By default it moves: 2 sqrt(2u) / n in step u.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 1, 1], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> margin_distance(pool, max_size=2).masks.tolist()
    [[True, False, False], [True, False, True]]
    """
    limit = size_limit(pool, max_size, seed, stop)
    check_votes("margin_distance", pool)
    if p is not None and not (isinstance(p, Real) and 0 < p < 1):
        raise ValueError(f"p must lie between 0 and 1, or be None for a moving target; got {p!r}.")
    weights = cell_weights(pool)
    a, b, c, e = outcomes(pool, weights)
    products = (a + e - b - c) / weights.sum()
    means = (a - e).diagonal() / weights.sum()
    rest, overlaps = np.arange(pool.n_members), np.zeros(pool.n_members)
    order, n_eval = [], 0
    for step in range(1, limit + 1):
        target = 2 * np.sqrt(2 * step) / pool.n_members if p is None else p
        # Of the squared distance, only these terms depend on the member added.
        best = first_lowest((overlaps / pool.n_members - target * means)[rest])
        order.append(rest[best])
        overlaps += products[rest[best]]
        n_eval += rest.size
        rest = np.delete(rest, best)
    return pick(pool, prefixes(order, pool.n_members), stop, n_eval)
