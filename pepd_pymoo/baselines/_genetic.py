"""A genetic algorithm that minimises the error alone."""

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.optimize import minimize

from pepd_pymoo.algorithms import ga
from pepd_pymoo.algorithms.running._limits import TerminationLike
from pepd_pymoo.baselines._pruning import Pruning, by_rising_size, check_arguments
from pepd_pymoo.objectives._settings import MeasureLike, error_of
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import EnsemblePruningProblem


def genetic(
    pool: Pool,
    *,
    max_size: int | None = None,
    seed: int | None = None,
    termination: TerminationLike = None,
    metric: MeasureLike | None = None,
    pop_size: int | None = None,
) -> Pruning:
    """Minimise the error with pymoo's `GA`, with the operators and the start of `nsga2()`.

    The candidates are the best subset met of each size; the pick is the smallest of the best.

    Parameters
    ----------
    termination
        Any pymoo termination. A limit on evaluations is kept exactly; the default is 20,000.
    metric
        The error to minimise, ours or yours; by default "zero_one", or "squared" for regressors.
    pop_size
        The size of the population; by default 100.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> genetic(pool, seed=1).error(pool).tolist()
    [0.25, 0.25, 0.0]
    """
    return evolve(pool, ga(pop_size=pop_size), max_size, seed, termination, metric)


def evolve(
    pool: Pool,
    algorithm: Algorithm,
    max_size: int | None,
    seed: int | None,
    termination: TerminationLike,
    metric: MeasureLike | None,
) -> Pruning:
    """Run an algorithm for one objective on the error, and keep the best subset of each size."""
    check_arguments(pool, max_size, seed)
    error_of(metric, pool.is_regression, "metric")  # This refuses a wrong metric by that name.
    problem = _ErrorProblem(pool, metric, max_size)
    result = minimize(problem, algorithm, termination, seed=seed)
    errors, masks = by_rising_size(problem.best)
    return Pruning(masks, int(errors.argmin()), None, result.algorithm.evaluator.n_eval)


class _ErrorProblem(EnsemblePruningProblem):
    """Has the error as its one objective, and remembers the best subset of each size."""

    def __init__(self, pool: Pool, metric: MeasureLike | None, max_size: int | None) -> None:
        super().__init__(pool, mu=1, error=metric, max_size=max_size, n_jobs=1)
        self._scorer = self._take_scorer()
        self.n_obj = 1
        self.n_ieq_constr = 0  # The repair operator keeps to max_size.
        self.best: dict[int, tuple[float, np.ndarray]] = {}

    def _evaluate(
        self, X: np.ndarray, out: dict[str, np.ndarray], *args: object, **kwargs: object
    ) -> None:
        errors, sizes = self._scorer.evaluate(X).T
        for mask, error, size in zip(X, errors, sizes.astype(int), strict=True):
            if size not in self.best or error < self.best[size][0]:
                self.best[size] = error, mask.copy()
        out["F"] = errors
