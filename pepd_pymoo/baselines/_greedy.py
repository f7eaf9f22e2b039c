"""Forward selection by the error of the vote, without and with replacement."""

import numpy as np

from pepd_pymoo._checks import check_count
from pepd_pymoo.baselines._pruning import (
    Pruning,
    by_rising_size,
    check_arguments,
    first_lowest,
    prefixes,
)
from pepd_pymoo.objectives._settings import MeasureLike, error_of
from pepd_pymoo.objectives._subset import error_scorer
from pepd_pymoo.pool import Pool


def reduce_error(
    pool: Pool, *, max_size: int | None = None, seed: int | None = None, stop: str = "best"
) -> Pruning:
    """Order the members by adding the one that gives the vote the lowest zero-one error.

    Ties go to the lower Brier error. Regressors are ordered by the squared error.

    Parameters
    ----------
    stop : {"best", "last"}
        Pick the smallest candidate with the lowest error, or the largest that `max_size` allows.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> reduce_error(pool).error(pool).tolist()
    [0.25, 0.25, 0.0]
    """
    limit = check_arguments(pool, max_size, seed, stop)
    selection = _Selection(pool, None)
    steps = [selection.add_best_of(selection.counts == 0) for _ in range(limit)]
    order, errors = zip(*steps, strict=True)
    chosen = int(np.argmin(errors)) if stop == "best" else limit - 1
    return Pruning(prefixes(order, pool.n_members), chosen, None, selection.n_eval)


def caruana(
    pool: Pool,
    *,
    max_size: int | None = None,
    seed: int | None = None,
    metric: MeasureLike | None = None,
    n_rounds: int | None = None,
) -> Pruning:
    """Select with replacement: each round gives one more vote to the member that helps most.

    The candidates are the best round of each size, and the pick is the best round of all.

    Parameters
    ----------
    max_size
        The most distinct members. Once there are so many, the rounds go on among them.
    metric
        The name of the error to minimise; by default "zero_one", or "squared" for regressors.
        Ties in zero-one error go to the lower Brier error.
    n_rounds
        By default 100, or the largest size allowed if that is more.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0], [1, 0, 0, 1]], [0, 1, 1, 0])
    >>> pruning = caruana(pool, metric="brier")
    >>> pruning.weights[pruning.chosen].tolist()
    [1, 1, 0]
    """
    limit = check_arguments(pool, max_size, seed)
    n_rounds = max(100, limit) if n_rounds is None else check_count("n_rounds", n_rounds)
    selection = _Selection(pool, metric)
    best: dict[int, tuple[float, np.ndarray]] = {}
    for _ in range(n_rounds):
        present = selection.counts > 0
        has_room = present.sum() < limit
        _, error = selection.add_best_of(present | has_room)
        size = int(np.count_nonzero(selection.counts))
        if size not in best or error < best[size][0]:
            best[size] = error, selection.counts.copy()
    errors, weights = by_rising_size(best)
    return Pruning(weights > 0, int(errors.argmin()), weights, selection.n_eval)


class _Selection:
    """A vote that grows greedily. `counts` says how many votes each member has in it."""

    def __init__(self, pool: Pool, metric: MeasureLike | None) -> None:
        self.counts = np.zeros(pool.n_members, int)
        self.n_eval = 0
        row = error_of(metric, pool.is_regression, "metric")
        if row.fitting and row.fitting.function:
            raise ValueError(
                f"metric cannot be {row.name}: caruana gives a member several votes, and your "
                "function scores subsets. Name one of our errors, or use genetic or immune."
            )
        errors = [metric, row.tie_breaker] if row.tie_breaker else [metric]
        self._scorers = [error_scorer(pool, error) for error in errors]

    def add_best_of(self, allowed: np.ndarray) -> tuple[int, float]:
        """Give a vote to the best member in a mask; return that member and the new error."""
        members = np.flatnonzero(allowed)
        errors = [scorer.neighbours(self.counts, members)[:, 0] for scorer in self._scorers]
        best = first_lowest(*errors, noise=0)  # The scorers have rounded them already.
        self.counts[members[best]] += 1
        self.n_eval += members.size
        return int(members[best]), errors[0][best]
