"""The search of `blend`, as a pymoo algorithm."""

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.termination.max_gen import MaximumGenerationTermination
from pymoo.util.display.multi import MultiObjectiveOutput

from pepd_pymoo.blending._front import find_front, improves_ranking
from pepd_pymoo.problems import EnsemblePruningProblem


class BlendSearch(Algorithm):
    """The local search of `blend`, for an `EnsemblePruningProblem` with mu=1 and fitted weights.

    It ends by itself, in one generation. Only the subsets that it returns count as evaluations.
    It refuses the AUC of probabilities and functions of your own, because `blend` then finds better
    weights than the problem gives to the same members.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pepd_pymoo import Pool
    >>> pool = Pool.from_values([[0, 1, 2], [4, 5, 6], [9, 0, 9]], [1, 2, 3])
    >>> problem = EnsemblePruningProblem(pool, mu=1, weights="fitted")
    >>> minimize(problem, BlendSearch()).F.round(6).tolist()
    [[1.0, 1.0], [0.0, 2.0]]
    """

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**{"output": MultiObjectiveOutput()} | kwargs)

    def _setup(self, problem: Problem, **kwargs: object) -> None:
        if not _is_blending_problem(problem):
            raise ValueError(
                'BlendSearch needs EnsemblePruningProblem(pool, mu=1, weights="fitted"), with its '
                "usual objectives and evaluation. For any other problem, use POSSPlus."
            )
        error = problem._weighted_error()
        if error.calls_function or improves_ranking(error):
            raise ValueError(
                f"BlendSearch cannot search under {error.measure.name!r}: a mask does not carry "
                "the weights that it would find. Use blend(pool, error).as_front(), or POSSPlus."
            )
        self.termination = MaximumGenerationTermination(1)

    def _initialize_infill(self) -> Population:
        everyone = np.ones(self.problem.n_var, bool)
        return Population.new(X=find_front(self.problem, everyone, None, self.seed).masks)


def _is_blending_problem(problem: Problem) -> bool:
    """Tell whether a problem trades the error at fitted weights against size or cost, alone."""
    if not isinstance(problem, EnsemblePruningProblem) or problem._overrides_evaluation:
        return False
    first = problem.objectives[0]
    is_error = first == "error" or (first == "g" and problem.mu == 1)
    return problem._is_fitted and is_error and problem.objectives[1:] == problem._size_and_cost[-1:]
