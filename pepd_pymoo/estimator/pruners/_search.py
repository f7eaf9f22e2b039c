"""The search for the best subset of each size, or of each cost."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.optimize import minimize

from pepd_pymoo._inputs._arguments import check_member_values
from pepd_pymoo._types import Floats
from pepd_pymoo.blending import blend
from pepd_pymoo.estimator._full_model import FullModel
from pepd_pymoo.estimator._losses import weighable
from pepd_pymoo.estimator._settings import ALGORITHMS, Settings
from pepd_pymoo.models._costs import member_costs
from pepd_pymoo.objectives import ERRORS, GramError
from pepd_pymoo.objectives._settings import MeasureLike
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import member_weights
from pepd_pymoo.problems import BlendProblem, EnsemblePruningProblem, Front, front_masks

# Per member, under error="auto". A weighted vote is far slower to score than a Gram matrix.
GRAM_EVALUATIONS = 1000
VOTE_EVALUATIONS = 200
TIE_BREAK = 1e-6
NEGLIGIBLE = 1e-3  # of the squared error
# A model can cost less than its members apart: they share parts of a pickle, and leaves merge.
SLACK = 4


class Search:
    """Sets up and runs pymoo's search as the user's settings say."""

    def __init__(self, full: FullModel, settings: Settings, seed: int) -> None:
        self._settings = settings
        self._seed = seed
        self._costs = member_costs(settings.costs, full.adapter, full.rows.X, full.is_soft)
        averages = full.adapter.is_regression or full.is_soft
        self.can_fit_weights = (
            settings.refit and settings.mu == 1 and full.adapter.mixed and averages
        )

    def front(self, pool: Pool, error: MeasureLike) -> Front:
        """Search within the limits. With a tolerance and no limit, the front grows to all."""
        problem = self.problem(pool, error)
        masks = self.masks(problem)
        if self._ends_in_all(problem):
            places = np.argsort(~masks[-1], kind="stable").argsort()
            growing = places <= np.arange(masks[-1].sum(), pool.n_members)[:, None]
            masks = np.vstack([masks, growing])
        return problem.front(masks)

    def weighted_front(self, pool: Pool, error: MeasureLike) -> Front:
        """Likewise with fitted weights. By default it is the front of `blend`, up to its pick."""
        if self._settings.algorithm is None and self._settings.termination is None:
            problem = self.problem(pool, error, "fitted", BlendProblem)
            mix = blend(
                pool, error, problem.max_size, self._costs, random_state=self._seed, check=False
            )
            front = mix.as_front().take(np.arange(mix.index + 1))
        else:
            problem = self.problem(pool, error, "fitted")
            front = self._searched_at_fitted_weights(problem)
        weights = np.asarray(front.weights)
        if self._settings.auto:  # The distance from the teacher falls long after it has mattered.
            errors = front.scores["error"]
            labelled = WeightedError(pool, ERRORS["squared" if pool.is_regression else "brier"])
            weights = weights[
                : 1 + np.sum(errors > errors[-1] + NEGLIGIBLE * labelled(weights[-1]))
            ]
        masks = weights > 0
        if self._ends_in_all(problem):
            own = member_weights(pool)
            weights = np.vstack([weights[~masks.all(axis=1)], own / own.sum()])
            masks = weights > 0
            masks[-1] = True
        return problem.front(masks, weights=weights)

    def problem(
        self,
        pool: Pool,
        error: MeasureLike,
        weights: str | None = None,
        kind: type[EnsemblePruningProblem] = EnsemblePruningProblem,
    ) -> EnsemblePruningProblem:
        settings = self._settings
        shared = settings.mu, settings.diversity, error, self._size_limit(pool), self._costs
        return kind(pool, *shared, weights=weights, n_jobs=settings.n_jobs)

    def masks(self, problem: EnsemblePruningProblem) -> np.ndarray:
        """Run the algorithm, and return the masks of its front."""
        settings = self._settings
        algorithm = settings.algorithm
        termination = settings.termination
        if settings.auto and algorithm is None and termination is None:
            effort = GRAM_EVALUATIONS if isinstance(problem.error, GramError) else VOTE_EVALUATIONS
            termination = ("n_eval", effort * problem.n_var)
        if not isinstance(algorithm, Algorithm):
            algorithm = ALGORITHMS[algorithm or "possplus"]()
        with settings.progress("Searching", unit=" subsets") as bar:
            shown = {"callback": lambda run: bar.update(run.evaluator.n_eval - bar.n)}
            hooks = shown if settings.verbose else {}
            return front_masks(minimize(problem, algorithm, termination, seed=self._seed, **hooks))

    def with_weighable_diversity(self) -> Self:
        """Return this search for a pool whose rows have weights that the user did not give."""
        search = copy.copy(self)
        search._settings = replace(self._settings, diversity=weighable(self._settings.diversity))
        return search

    def _searched_at_fitted_weights(self, problem: EnsemblePruningProblem) -> Front:
        improve = problem._weighted_error().improve
        weights = np.array([improve(each) for each in problem.weights(self.masks(problem))])
        front = problem.front(weights > 0, weights=weights)
        amount = "size" if self._costs is None else "cost"
        front = front.take(front.is_best([amount, "error"]))
        return front.take(front.scores[amount].argsort())

    def _ends_in_all(self, problem: EnsemblePruningProblem) -> bool:
        return self._settings.tolerance is not None and problem.max_size is None

    def _size_limit(self, pool: Pool) -> int | None:
        settings = self._settings
        if settings.max_size is not None or not settings.auto:
            return settings.max_size
        if settings.max_cost is not None:  # Spend the search on subsets that might be affordable.
            cheapest = np.sort(check_member_values("costs", self._costs, pool.names)).cumsum()
            limit = max(int((cheapest <= reach(settings.costs, settings.max_cost)).sum()), 1)
            return limit if limit < pool.n_members else None
        return max(pool.n_members // 3, 3) if settings.tolerance is None else None


def gram_error(gram: Floats, pool: Pool) -> GramError:
    """Return the squared distance from the teacher. Where it ties, more members are safer."""
    matrix = gram if pool.is_regression else gram / 2  # on the scale of Brier's error
    return GramError(matrix + TIE_BREAK * (matrix.diagonal().mean() or 1) * np.eye(len(gram)))


def reach(costs: Any, max_cost: float) -> float:
    """Return the most that members may cost apart, if together they are to meet `max_cost`."""
    return max_cost * (SLACK if isinstance(costs, str) else 1)
