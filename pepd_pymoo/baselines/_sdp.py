"""Pruning by a semidefinite relaxation (Zhang, Burer and Street, 2006)."""

import numpy as np

from pepd_pymoo._checks import check_count
from pepd_pymoo.baselines._pruning import Pruning, check_arguments, first_lowest, fixed_size
from pepd_pymoo.objectives._weights import cell_weights
from pepd_pymoo.objectives.terms._gram import squared_matrix
from pepd_pymoo.objectives.terms._pairs import outcomes
from pepd_pymoo.pool import Pool

MOST_MEMBERS = 500  # each of the solver's steps decomposes an n by n matrix
N_ROUNDINGS = 100
# A regressor's error is capped at this many times a good one's, or the solver loses the good ones.
MOST_SPREAD = 100


def sdp(
    pool: Pool, *, max_size: int | None = None, seed: int | None = None, size: int | None = None
) -> Pruning:
    """Keep a fixed number of members that are accurate and rarely wrong together.

    The quadratic programme is relaxed to a semidefinite one, which cvxpy solves. The solution is
    rounded along 100 random hyperplanes, and the best rounding is the one candidate.

    Parameters
    ----------
    size
        How many to keep, within `max_size`. By default `max_size`, or else a fifth of the pool.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 1], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> sdp(pool, size=2, seed=1).masks.tolist()
    [[True, False, True]]
    """
    limit = check_arguments(pool, max_size, seed)
    size = fixed_size(pool, max_size) if size is None else min(check_count("size", size), limit)
    if size == pool.n_members:
        return Pruning(np.ones((1, size), bool), 0, None, 0)
    if pool.n_members > MOST_MEMBERS:
        raise ValueError(
            f"sdp takes up to {MOST_MEMBERS} members; got {pool.n_members}. Use another pruner."
        )
    G = _residual_products(pool, size) if pool.is_regression else _shared_errors(pool)
    G = G.round(12)
    roundings = _roundings(relaxation(G, size), np.random.default_rng(seed))
    masks = np.array([_resized(G, mask, size) for mask in roundings])
    costs = ((masks @ G) * masks).sum(axis=1)
    return Pruning(masks[[first_lowest(costs)]], 0, None, N_ROUNDINGS)


def _roundings(V: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a mask for each random hyperplane: the members on the same side as V's first row."""
    values, vectors = np.linalg.eigh(V)
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    sides = rng.normal(size=(N_ROUNDINGS, len(root))) @ root > 0
    return sides[:, 1:] == sides[:, :1]


def _shared_errors(pool: Pool) -> np.ndarray:
    """Return the paper's matrix G, which has the members' errors on its diagonal.

    Off the diagonal is the share of one member's mistakes that the other makes too, averaged over
    the two ways round.
    """
    weights = cell_weights(pool)
    both_wrong = outcomes(pool, weights).both_wrong
    shares = both_wrong / both_wrong.diagonal().clip(1)
    G = (shares + shares.T) / 2
    np.fill_diagonal(G, both_wrong.diagonal() / weights.sum())
    return G


def _residual_products(pool: Pool, size: int) -> np.ndarray:
    """Return the squared error's matrix, in units of the error of the `size`-th best member."""
    G = squared_matrix(pool)
    errors = np.sort(G.diagonal())[size - 1 :]
    unit = errors[np.argmax(errors > 0)] or 1.0
    scales = np.sqrt(np.maximum(G.diagonal() / MOST_SPREAD, unit))
    return G / np.outer(scales, scales)


def relaxation(G: np.ndarray, size: int) -> np.ndarray:
    """Minimise x'Gx with `size` ones in x, where V = vv' for v = (1, 2x - 1) may have any rank."""
    try:
        import cvxpy
    except ImportError as error:
        raise ImportError("sdp needs cvxpy: pip install 'pepd-pymoo[sdp]'.") from error

    n = len(G)
    lift = np.column_stack([np.ones(n), np.eye(n)]) / 2  # x = lift @ v
    V = cvxpy.Variable((n + 1, n + 1), PSD=True)
    entries = cvxpy.vec(V, "F")
    cost = entries @ (lift.T @ (G / size) @ lift).ravel()  # x'Gx / size
    count = entries @ (lift.T @ lift).ravel()  # x'x
    problem = cvxpy.Problem(cvxpy.Minimize(cost), [count == size, cvxpy.diag(V) == 1])
    problem.solve(cvxpy.SCS, eps=1e-4)  # another digit takes twenty times as long
    return np.asarray(V.value)


def _resized(G: np.ndarray, mask: np.ndarray, size: int) -> np.ndarray:
    """Add or drop one member at a time, each time the one that leaves x'Gx lowest."""
    overlaps = G @ mask
    while step := np.sign(size - mask.sum()):
        members = np.flatnonzero(mask == (step < 0))
        member = members[first_lowest((2 * step * overlaps + G.diagonal())[members])]
        mask[member] = step > 0
        overlaps += step * G[member]
    return mask
