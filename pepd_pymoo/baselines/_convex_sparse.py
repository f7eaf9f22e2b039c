"""Convex weights with sparsity and diversity, after Yin, Huang, Yang and Hao (2014)."""

import math
from collections.abc import Iterator
from numbers import Real

import numpy as np

from pepd_pymoo.baselines._pruning import Pruning, by_rising_size, check_arguments, errors_of
from pepd_pymoo.objectives import brier_matrix
from pepd_pymoo.objectives._settings import error_of
from pepd_pymoo.objectives._weights import cell_weights, relative_weights
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.objectives.terms._gram import squared_matrix
from pepd_pymoo.pool import Pool

BETAS = (0.0, 0.1, 1.0)
RIDGE = 1e-9  # keeps the equations solvable where members' outputs depend on each other
NEGLIGIBLE = 1e-6
TIE = 1e-9  # errors within this share of each other are equal


def convex_sparse(
    pool: Pool, *, max_size: int | None = None, seed: int | None = None, beta: float | None = None
) -> Pruning:
    """Weigh the members to minimise squared error + alpha sum(w) - beta ambiguity(w), with w >= 0.

    As alpha falls, members enter. The candidates are the best vote of each size along that path,
    by the pool's usual error. The pick is the smallest of the best.

    Parameters
    ----------
    beta
        The weight of diversity. By default the paths of 0, 0.1 and 1 all compete.

    Examples
    --------
    >>> pool = Pool.from_values([[1.5, 2.5], [0.0, 1.0], [3.0, 0.0]], [1.0, 2.0])
    >>> pruning = convex_sparse(pool, beta=0)
    >>> pruning.weights[pruning.chosen].round(3).tolist()
    [0.667, 0.333, 0.0]
    """
    limit = check_arguments(pool, max_size, seed)
    if beta is not None and not (isinstance(beta, Real) and 0 <= beta < math.inf):
        raise ValueError(f"beta must be a finite number, 0 or more; got {beta!r}.")
    pool_weights = relative_weights(pool)
    voters = np.flatnonzero(pool_weights)
    Q, agreement = _products(pool)
    Q = Q[np.ix_(voters, voters)]
    agreement = agreement[voters]

    # Members that tie enter together, so unlike the paper we add the best single one.
    singles = np.eye(pool.n_members, dtype=bool)[voters]
    errors = errors_of(pool, singles)
    best = {1: (errors.min(), singles[errors.argmin()].astype(float))}
    n_eval = voters.size

    weighted_error = WeightedError(pool, error_of(None, pool.is_regression))
    betas = BETAS if beta is None else (beta,)
    for each in betas:
        path = lasso_path((1 + each) * Q, agreement + each * Q.diagonal() / 2, limit)
        last_of_size = {int(np.count_nonzero(weights)): weights for _, weights in path}
        for size, weights in last_of_size.items():
            factors = np.zeros(pool.n_members)  # on the pool's own member weights
            factors[voters] = weights / pool_weights[voters]
            error = weighted_error(factors * pool_weights / weights.sum())
            n_eval += 1
            if size not in best or error < best[size][0] * (1 - TIE):
                best[size] = error, factors / factors.sum()
    errors, weights = by_rising_size(best)
    chosen = int(np.argmax(errors <= errors.min() * (1 + TIE)))
    return Pruning(weights > 0, chosen, weights, n_eval)


def _products(pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean products of the members' outputs with each other and with the truth.

    Outputs are measured from the target's mean, or from equal probabilities. Each output is the
    truth plus a residual, so the products follow from those of the residuals and the truth.
    """
    weights = cell_weights(pool)
    shares = weights / weights.sum()
    if pool.values is not None:
        y = pool.y - shares @ pool.y
        residual_products = squared_matrix(pool)
        truth_squared = shares @ y**2
        with_truth = np.array([(values - pool.y) @ (shares * y) for values in pool.values])
    else:
        residual_products = 2 * brier_matrix(pool)
        truth_squared = 1 - 1 / pool.n_classes
        if pool.is_soft:
            on_truth = np.asarray(pool.probabilities)[:, np.arange(shares.size), pool.truth]
        else:
            on_truth = pool.votes == pool.truth
        with_truth = np.einsum("mc,c->m", on_truth, shares) - 1
    products = residual_products + with_truth + with_truth[:, None] + truth_squared
    return products, with_truth + truth_squared


def lasso_path(Q: np.ndarray, b: np.ndarray, limit: int) -> Iterator[tuple[float, np.ndarray]]:
    """Yield alpha and the w >= 0 that minimises w'Qw / 2 - (b - alpha)'w, at each bend of the path.

    It ends at alpha = 0, or when more than `limit` members have entered.
    """
    Q = Q + np.diag(RIDGE * Q.diagonal())
    active = np.zeros(b.size, bool)
    targets = np.column_stack([b, np.ones(b.size)])
    noise = 1e-12 * abs(b.max())
    for _ in range(10 * b.size):  # exact ties could go round in circles
        # Until the next bend, the weights and the others' gains are each `level - alpha * slope`.
        solved = np.linalg.solve(Q[np.ix_(active, active)], targets[active])
        lines = targets - Q[:, active] @ solved
        lines[active] = solved
        level, slope = lines.T
        crosses = np.where(active, slope < 0, slope > NEGLIGIBLE)
        bends = np.divide(level, slope, out=np.zeros(b.size), where=crosses)
        member = np.argmax(bends >= bends.max() - noise)
        alpha = bends[member] if bends[member] > noise else 0.0
        weights = np.where(active, level - alpha * slope, 0)
        if weights.max() > NEGLIGIBLE * np.abs(level[active]).max(initial=0):
            yield alpha, np.where(weights > NEGLIGIBLE * weights.max(), weights, 0)
        active[member] = not active[member]
        if alpha == 0 or active.sum() > limit:
            return
