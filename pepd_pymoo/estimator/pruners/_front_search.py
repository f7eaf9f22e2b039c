"""The search for the best subset of each size, or of each cost."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.optimize import minimize

from pepd_pymoo._inputs._arguments import check_member_values
from pepd_pymoo._types import Bools, Floats
from pepd_pymoo.blending import blend
from pepd_pymoo.estimator._full_model import FullModel
from pepd_pymoo.estimator._losses import accepting_weights
from pepd_pymoo.estimator._settings import ALGORITHMS, Settings
from pepd_pymoo.models._costs import Costs, member_costs
from pepd_pymoo.objectives import ERRORS, GramError
from pepd_pymoo.objectives._settings import MeasureLike
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import member_weights
from pepd_pymoo.problems import BlendProblem, EnsemblePruningProblem, Front, front_masks

# The default evaluations per member under error="auto". A weighted vote gets fewer, because it is
# far slower to score than a Gram matrix.
GRAM_EVALUATIONS = 1000
VOTE_EVALUATIONS = 200
TIE_BREAK = 1e-6  # as a share of the members' mean squared distance from the teacher
NEGLIGIBLE = 1e-3  # as a share of the squared error on the labels
# A model can cost this many times less than the sum of its members, because they share parts of
# a pickle, and because leaves merge.
MOST_SHRINKAGE = 4
# For a tolerance, trees that will be refitted are searched up to this size, or a third of them if
# that is more. Larger subsets are slow to search, and after a refit any of them does as well.
TOLERANCE_SIZE = 100


class FrontSearch:
    """Sets up and runs pymoo's search as the user's settings say."""

    def __init__(self, full: FullModel, settings: Settings, seed: int) -> None:
        self._settings = settings
        self._seed = seed
        self._costs = member_costs(settings.costs, full.adapter, full.rows.X, full.is_soft)
        averages = full.adapter.is_regression or full.is_soft
        self.can_fit_weights = (
            settings.refit and settings.mu == 1 and full.adapter.mixed and averages
        )

    def front(self, pool: Pool, error: MeasureLike, will_refit: bool = False) -> Front:
        """Return the best subsets within the limits, at the members' own weights."""
        needs_full_model = self._needs_full_model(pool)
        search = self
        if needs_full_model and will_refit and pool.n_members > TOLERANCE_SIZE:
            search = self._with(max_size=max(pool.n_members // 3, TOLERANCE_SIZE))
        problem = search.problem(pool, error)
        masks = self.masks(problem)
        if needs_full_model:
            masks = np.vstack([masks, _growing_to_all(masks[-1])])
        return problem.front(masks)

    def weighted_front(self, pool: Pool, error: MeasureLike) -> Front:
        """Return the best subsets within the limits, with fitted weights.

        Unless the user chose an algorithm or a termination, they are the front of `blend`, up to
        the size that it picks.
        """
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
        if self._settings.auto:
            weights = weights[: _count_useful_points(front, pool)]
        masks = weights > 0
        if self._needs_full_model(pool):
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
        """Return the pruning problem for a pool and an error, with the user's other settings."""
        return kind(
            pool,
            mu=self._settings.mu,
            diversity=self._settings.diversity,
            error=error,
            max_size=self._size_limit(pool),
            costs=self._costs,
            weights=weights,
            n_jobs=self._settings.n_jobs,
        )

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

            def show_progress(run: Algorithm) -> None:
                bar.update(run.evaluator.n_eval - bar.n)

            options = {"callback": show_progress} if settings.verbose else {}
            result = minimize(problem, algorithm, termination, seed=self._seed, **options)
        return front_masks(result)

    def with_weighted_diversity(self) -> Self:
        """Return a copy whose measure of diversity works on weighted rows, whatever it is."""
        return self._with(diversity=accepting_weights(self._settings.diversity))

    def _with(self, **changes: Any) -> Self:
        search = copy.copy(self)
        search._settings = replace(self._settings, **changes)
        return search

    def _searched_at_fitted_weights(self, problem: EnsemblePruningProblem) -> Front:
        """Run the algorithm, refine the weights, and keep the points that are still best."""
        improve = problem._weighted_error().improve
        weights = np.array([improve(each) for each in problem.weights(self.masks(problem))])
        front = problem.front(weights > 0, weights=weights)
        budget = "size" if self._costs is None else "cost"
        front = front.take(front.is_best([budget, "error"]))
        return front.take(front.scores[budget].argsort())

    def _needs_full_model(self, pool: Pool) -> bool:
        """Tell whether the front must end in all members, so that some point meets a tolerance."""
        return self._settings.tolerance is not None and self._size_limit(pool) is None

    def _size_limit(self, pool: Pool) -> int | None:
        settings = self._settings
        if settings.max_size is not None or not settings.auto:
            return settings.max_size
        if settings.max_cost is not None:  # Spend the search on subsets that might be affordable.
            cheapest = np.sort(check_member_values("costs", self._costs, pool.names)).cumsum()
            limit = max(
                int((cheapest <= member_cost_limit(settings.costs, settings.max_cost)).sum()), 1
            )
            return limit if limit < pool.n_members else None
        return max(pool.n_members // 3, 3) if settings.tolerance is None else None


def _growing_to_all(mask: Bools) -> Bools:
    """Return the masks that add the missing members to `mask`, one at a time and in order."""
    turns = np.argsort(~mask, kind="stable").argsort()
    return turns <= np.arange(mask.sum(), len(mask))[:, None]


def _count_useful_points(front: Front, pool: Pool) -> int:
    """Count the points up to the first that imitates the teacher nearly as well as the last.

    Further members still bring the blend closer, but by too little to matter on the labels.
    """
    distances = front.scores["error"]
    on_labels = WeightedError(pool, ERRORS["squared" if pool.is_regression else "brier"])
    negligible = NEGLIGIBLE * on_labels(np.asarray(front.weights)[-1])
    return 1 + int(np.sum(distances > distances[-1] + negligible))


def distance_from_teacher(gram: Floats, pool: Pool) -> GramError:
    """Return the squared distance from the teacher as an error. Ties go to larger subsets."""
    matrix = gram if pool.is_regression else gram / 2  # on the scale of Brier's error
    ridge = TIE_BREAK * (matrix.diagonal().mean() or 1)
    return GramError(matrix + ridge * np.eye(len(gram)))


def member_cost_limit(costs: Costs | None, max_cost: float) -> float:
    """Return the largest sum of members' costs at which their model might meet `max_cost`."""
    return max_cost * (MOST_SHRINKAGE if isinstance(costs, str) else 1)
