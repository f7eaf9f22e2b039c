"""Orderings by a criterion other than the error."""

from numbers import Real

import numpy as np

from pepd_pymoo.baselines._pruning import (
    NOISE,
    Pruning,
    check_arguments,
    check_votes,
    first_lowest,
    pick,
    prefixes,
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
    limit = check_arguments(pool, max_size, seed, stop)
    check_votes("kappa", pool)
    weights = cell_weights(pool)
    both_right = outcomes(pool, weights).both_right
    agreement = (both_right + same_mistakes(pool, weights)) / weights.sum()
    by_class = np.array([np.bincount(votes, weights, pool.n_classes) for votes in pool.votes])
    chance = by_class @ by_class.T / float(weights.sum()) ** 2
    # Two members that always name the same one class agree fully, though kappa is 0 / 0.
    kappas = np.divide(agreement - chance, 1 - chance, out=np.ones_like(chance), where=chance < 1)

    accuracy = both_right.diagonal() / weights.sum()
    by_accuracy = np.argsort(-accuracy.round(12), kind="stable")
    first, second = by_accuracy[np.array(np.triu_indices(pool.n_members, k=1))]
    rising = np.argsort(kappas[first, second].round(12), kind="stable")
    pairs = np.column_stack([first, second])[rising]
    listed = np.append(pairs, 0)  # The 0 is for a pool of one member, which has no pair.
    _, first_places = np.unique(listed, return_index=True)
    order = np.argsort(first_places)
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
    limit = check_arguments(pool, max_size, seed, stop)
    check_votes("complementarity", pool)
    weights = cell_weights(pool)
    shares = weights / weights.sum()
    member_weights = relative_weights(pool)
    right = pool.votes == pool.truth
    accuracy = np.einsum("mc,c->m", right, shares)
    totals = np.zeros((pool.n_classes, pool.truth.size))  # the votes of the members chosen so far
    rest = np.arange(pool.n_members)
    order = []
    n_eval = 0
    for _ in range(limit):
        losses = shares * _zero_one_losses(totals, pool.truth)
        missed = np.flatnonzero(losses)
        mended = np.einsum("mc,c->m", right.take(missed, axis=1), losses[missed])
        best = rest[first_lowest(-mended[rest], -accuracy[rest])]
        order.append(best)
        totals += member_weights[best] * _votes_by_class(pool, best)
        n_eval += rest.size
        rest = rest[rest != best]
    return pick(pool, prefixes(order, pool.n_members), stop, n_eval)


def _zero_one_losses(totals: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the vote's loss in each cell. A tie of k classes with the true one loses 1 - 1/k."""
    winners = (totals >= totals.max(axis=0) * (1 - NOISE)) & (totals > 0)
    truth_wins = winners[truth, np.arange(truth.size)]
    return 1 - truth_wins / winners.sum(axis=0).clip(1)


def _votes_by_class(pool: Pool, member: int) -> np.ndarray:
    """Return a member's probabilities or one-hot votes, with a row for each class."""
    if pool.is_soft:
        return np.asarray(pool.probabilities)[member].T
    return pool.votes[member] == np.arange(pool.n_classes)[:, None]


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
    limit = check_arguments(pool, max_size, seed, stop)
    check_votes("margin_distance", pool)
    if p is not None and not (isinstance(p, Real) and 0 < p < 1):
        raise ValueError(f"p must lie between 0 and 1, or be None for a moving target; got {p!r}.")
    weights = cell_weights(pool)
    both_right, first_right, second_right, both_wrong = outcomes(pool, weights)
    # The mean of each signature, and of the product of each two.
    means = (both_right - both_wrong).diagonal() / weights.sum()
    products = (both_right + both_wrong - first_right - second_right) / weights.sum()
    overlaps = np.zeros(pool.n_members)  # each member's products with those chosen, summed
    rest = np.arange(pool.n_members)
    order = []
    n_eval = 0
    for step in range(1, limit + 1):
        target = 2 * np.sqrt(2 * step) / pool.n_members if p is None else p
        # Of the squared distance, only these terms depend on the member added.
        best = first_lowest((overlaps / pool.n_members - target * means)[rest])
        order.append(rest[best])
        overlaps += products[rest[best]]
        n_eval += rest.size
        rest = np.delete(rest, best)
    return pick(pool, prefixes(order, pool.n_members), stop, n_eval)
