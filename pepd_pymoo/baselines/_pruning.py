"""What every pruner returns, and the steps that they share."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._checks import check_choice, check_count
from pepd_pymoo.objectives._settings import MeasureLike
from pepd_pymoo.objectives._subset import error_scorer
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import check_pool, member_weights
from pepd_pymoo.problems import EnsemblePruningProblem, Front

NOISE = 1e-12  # Scores this close count as equal, so that rounding decides no choice.


class Pruning(NamedTuple):
    """The subsets that a pruner considered, and its pick among them.

    Attributes
    ----------
    masks : bool ndarray of shape (n_candidates, n_members)
        At most one candidate of each size, by rising size.
    chosen : int
        The row of the pruner's own pick.
    weights : ndarray shaped like `masks`, or None
        How much each member's vote counts, as a factor on the pool's member weights. None means 1.
    n_eval : int
        How many subsets the pruner scored.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0]], [0, 1, 1, 0])
    >>> Pruning(np.array([[True, True]]), 0, np.array([[2, 1]]), 0).error(pool).tolist()
    [0.25]
    """

    masks: np.ndarray
    chosen: int
    weights: np.ndarray | None
    n_eval: int

    def front(self, problem: EnsemblePruningProblem, held_out: Pool | None = None) -> Front:
        """Return the candidates as the problem scores them, with their weights."""
        if problem.n_var != self.masks.shape[1]:
            raise ValueError(
                f"pool must hold the {self.masks.shape[1]} members that were pruned, "
                f"on any rows; got {problem.n_var} members."
            )
        weights = self.weights
        if weights is not None:
            weights = weights * member_weights(problem.pool)
        return problem.front(self.masks, held_out, weights)

    def error(self, pool: Pool, error: MeasureLike | None = None) -> np.ndarray:
        """Return each candidate's error, by default zero-one or squared, on any rows.

        A function `error(pool, mask)` finds a candidate's weights in `pool.member_weights`.
        """
        return self.front(EnsemblePruningProblem(pool, mu=1, error=error)).scores["error"]


Pruner = Callable[..., Pruning]


def check_arguments(pool: Pool, max_size: int | None, seed: int | None, stop: str = "best") -> int:
    """Check the arguments that pruners share, and return the largest size allowed."""
    check_pool("pool", pool)
    limit = pool.n_members if max_size is None else check_count("max_size", max_size)
    if seed is not None:
        check_count("seed", seed, minimum=0)
    check_choice("stop", stop, ("best", "last"))
    return min(limit, pool.n_members)


def fixed_size(pool: Pool, max_size: int | None) -> int:
    """Return the size for a pruner that cannot choose one: `max_size`, or a fifth of the pool."""
    return math.ceil(pool.n_members / 5) if max_size is None else min(max_size, pool.n_members)


def check_votes(pruner: str, pool: Pool) -> None:
    if pool.is_regression:
        raise ValueError(
            f"{pruner} counts right and wrong votes, so it is not for regressors. "
            "Use another pruner, such as reduce_error or caruana."
        )


def errors_of(pool: Pool, masks: np.ndarray, error: MeasureLike | None = None) -> np.ndarray:
    return error_scorer(pool, error).evaluate(masks)[:, 0]


def first_lowest(*criteria: np.ndarray, noise: float = NOISE) -> int:
    """Return the first index that minimises the first criterion; later ones break its ties."""
    tied = np.arange(len(criteria[0]))
    for values in criteria:
        tied = tied[values[tied] <= values[tied].min() + noise]
    return int(tied[0])


def prefixes(order: ArrayLike, n_members: int) -> np.ndarray:
    """Return the masks of the first member of `order`, the first two, and so on."""
    return np.logical_or.accumulate(np.asarray(order)[:, None] == np.arange(n_members))


def by_rising_size(best: dict[int, tuple[float, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Turn the best (error, candidate) of each size into arrays of errors and of candidates."""
    errors, candidates = zip(*(best[size] for size in sorted(best)), strict=True)
    return np.array(errors), np.array(candidates)


def pick(pool: Pool, masks: np.ndarray, stop: str, n_eval: int = 0) -> Pruning:
    """Pick the last candidate, or score them all and pick the smallest of the best."""
    if stop == "last":
        return Pruning(masks, len(masks) - 1, None, n_eval)
    return Pruning(masks, int(errors_of(pool, masks).argmin()), None, n_eval + len(masks))
