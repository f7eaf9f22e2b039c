"""Errors that are the mean of a Gram matrix over the subset: Brier's, the squared and your own."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pepd_pymoo._blocks import blocks
from pepd_pymoo._checks import check_masks
from pepd_pymoo.objectives._term import HEADROOM, Term
from pepd_pymoo.objectives._weights import cell_weights, relative_weights, smallest_positive
from pepd_pymoo.objectives.terms._pairs import outcomes, same_mistakes
from pepd_pymoo.objectives.terms._quadratic import quadratic
from pepd_pymoo.pool import Pool

LARGEST = 1e200
CACHED_ENTRIES = 2**16  # A block of so many residuals stays in the cache.


def gram_error(pool: Pool, matrix: np.ndarray, worst: float | None = None) -> Term:
    """Return the term for w'Mw at the subset's weights w. `worst` is its bound, if one is known."""
    weights = relative_weights(pool)
    weighted = matrix * np.outer(weights, weights)
    unit = worst or _smallest_that_matters(matrix)
    largest = float(np.abs(matrix).max() or 1)
    worst = worst or max(largest * HEADROOM, 0.0 if pool.is_regression else 1.0)
    smallest = _smallest_that_matters(weighted)
    return quadratic(weighted, weights, weights, worst=worst, unit=unit, smallest=smallest)


def _smallest_that_matters(matrix: np.ndarray) -> float:
    """Return a lower bound on the largest magnitude in any subset's block that is not all zero."""
    is_zero = matrix.diagonal() == 0
    entries = np.append(matrix.diagonal(), matrix[is_zero][:, is_zero])
    return smallest_positive(np.abs(entries))


def brier_matrix(
    pool: Pool, out_of_bag: np.ndarray | None = None, *, balanced: bool = False, n_threads: int = 1
) -> np.ndarray:
    """Return half the mean product of every two members' residuals (probabilities less truth).

    With `out_of_bag`, of shape (n_members, n_samples), only the marked answers are used, and rows
    without one do not count. On each row a member's residual is then the marked members' mean,
    plus, if it is marked, its own deviation from that mean divided by the share of members marked.
    Entries off the diagonal so estimate those on new rows, and the diagonal errs on the high side.
    """
    if out_of_bag is not None:
        return _out_of_bag_matrix(pool, out_of_bag, balanced)
    weights = cell_weights(pool, balanced)
    if not pool.is_soft:
        both_wrong = outcomes(pool, weights, n_threads).both_wrong
        same = same_mistakes(pool, weights, n_threads) if pool.n_classes > 2 else both_wrong
        return (both_wrong + same) / (2.0 * weights.sum())
    positive = pool.positive
    if positive is not None:  # the other class's residual mirrors this one
        return _mean_products(pool, lambda at: positive[:, at] - pool.truth[at], weights, 1)
    return _mean_products(pool, partial(residuals_of, pool), weights, pool.n_classes) / 2


def residuals_of(pool: Pool, cells: slice | np.ndarray) -> np.ndarray:
    """Return the answers less the truth, as (n_members, n_cells), with a last axis for classes."""
    if pool.values is not None:
        return pool.values[:, cells] - pool.y[cells]
    classes = np.arange(pool.n_classes)
    soft = pool.probabilities
    answers = pool.votes[:, cells, None] == classes if soft is None else soft[:, cells]
    return answers - (pool.truth[cells, None] == classes).astype(float)


def _out_of_bag_matrix(pool: Pool, out_of_bag: np.ndarray, balanced: bool) -> np.ndarray:
    by_row = check_masks("out_of_bag.T", np.transpose(out_of_bag), pool.n_members, ndim=2)
    if len(by_row) != pool.n_samples:
        raise ValueError(f"out_of_bag needs {pool.n_samples} columns; got {len(by_row)}.")
    if not np.average(by_row.any(axis=1), weights=pool.sample_weight):
        raise ValueError("out_of_bag marks no answer on any row that counts.")
    all_marked = by_row.T.repeat(pool.n_outputs, axis=1)

    def residuals(cells: slice) -> np.ndarray:
        own = residuals_of(pool, cells)
        marked = all_marked[:, cells, None]
        count = marked.sum(axis=0).clip(1)
        mean = (own * marked).sum(axis=0) / count
        return mean + (own - mean) * (marked * pool.n_members / count)

    weights = cell_weights(pool, balanced, counted=by_row.any(axis=1))
    return _mean_products(pool, residuals, weights, pool.n_classes) / 2


def squared_matrix(pool: Pool) -> np.ndarray:
    """Return the mean product of every two regressors' residuals."""
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = _mean_products(pool, partial(residuals_of, pool), cell_weights(pool), 1)
    if (wild := np.flatnonzero(~(matrix.diagonal() < LARGEST))).size:
        raise ValueError(
            f"The squared error of member {pool.names[wild[0]]!r} is above {LARGEST:g}. "
            "Leave it out, or rescale the target."
        )
    return matrix


def _mean_products(
    pool: Pool, residuals: Callable[[slice], np.ndarray], weights: np.ndarray, width: int
) -> np.ndarray:
    same = (weights == 1).all()
    products = gram_of(residuals, pool.n_members, weights.size, width, None if same else weights)
    return products / weights.sum()


def centred_on(matrix: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the Gram matrix of the members' differences from their mean at these `shares`."""
    links = matrix @ shares
    return matrix - links - links[:, None] + links @ shares


def gram_of(
    residuals: Callable[[slice], np.ndarray],
    n_members: int,
    n_cells: int,
    width: int = 1,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Return the sum over cells of the products of every two members' residuals.

    `residuals` gives `width` numbers for each member and cell, for a block of cells at a time.
    """
    products = np.zeros((n_members, n_members))
    for cells in blocks(n_cells, n_members * width, max(CACHED_ENTRIES, 4 * n_members**2)):
        block = residuals(cells).reshape(n_members, -1)
        if weights is not None:
            block *= np.sqrt(weights[cells]).repeat(width)
        products += block @ block.T
    return products
