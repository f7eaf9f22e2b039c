"""One competitor at work on validation rows. Nothing here sees a test row."""

import math
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pymoo.core.algorithm import Algorithm
from pymoo.core.result import Result
from pymoo.optimize import minimize

from pepd_pymoo._checks import check_choice, check_count, check_masks
from pepd_pymoo.algorithms import Trace
from pepd_pymoo.baselines import Pruning, full
from pepd_pymoo.objectives._settings import MeasureLike
from pepd_pymoo.problems import EnsemblePruningProblem, Front, front_of
from pepd_pymoo.study._competitor import Competitor
from pepd_pymoo.study._definition import named_in_errors

TRACE_STEP = 1.4  # a trace keeps one point each time the evaluations grow by this factor
IDLE_GENERATIONS = 100  # without an evaluation, after which a search counts as finished


class Stage(NamedTuple):
    """The subsets that a search would have returned, had it stopped here."""

    n_eval: int
    seconds: float
    masks: np.ndarray


class Found(NamedTuple):
    """A competitor's front, the row that it chose, and its stages, of which the last is the end."""

    front: Front
    chosen: int
    stages: list[Stage]


class _StudyCallback(Trace):
    """A trace that also calls the algorithm's own callback, and ends a search that has finished.

    A budget of evaluations replaces the algorithm's termination, and may never be reached.
    """

    def __init__(self, own_callback: Callable[[Algorithm], None], counts_evaluations: bool) -> None:
        super().__init__()
        self._own_callback = own_callback
        self._counts_evaluations = counts_evaluations
        self._n_eval = 0
        self._n_idle = 0

    def notify(self, algorithm: Algorithm) -> None:
        self._own_callback(algorithm)
        self._n_idle = self._n_idle + 1 if algorithm.evaluator.n_eval == self._n_eval else 0
        self._n_eval = algorithm.evaluator.n_eval
        if self._counts_evaluations and self._n_idle >= IDLE_GENERATIONS:
            algorithm.termination.terminate()


def find(competitor: Competitor, problem: EnsemblePruningProblem, seed: int) -> Found:
    """Run a competitor, and choose one subset from its front."""
    method = _prune if competitor.is_pruner else _search
    found = method(competitor, problem, seed)
    if competitor.pick is None:
        return found
    return found._replace(chosen=pick(found.front, problem, competitor.pick))


def run_search(
    competitor: Competitor, problem: EnsemblePruningProblem, seed: int
) -> tuple[Result, Trace]:
    algorithm = competitor.new_search()
    budget = competitor.budget
    trace = _StudyCallback(algorithm.callback, counts_evaluations=bool(budget.evaluations))
    with warnings.catch_warnings():  # Some of pymoo's algorithms mute them for the whole process.
        result = minimize(
            problem, algorithm, budget.termination, seed=seed, callback=trace, copy_algorithm=False
        )
    return result, trace


def run_pruner(
    competitor: Competitor, problem: EnsemblePruningProblem, seed: int
) -> Pruning | ArrayLike:
    settings = dict(competitor.settings)
    if competitor.budget.termination:
        settings["termination"] = competitor.budget.termination
    return competitor.method(problem.pool, max_size=problem.max_size, seed=seed, **settings)


def minimised_score(problem: EnsemblePruningProblem) -> str:
    return "g" if "g" in problem.objectives else "error"


def pick(
    front: Front, problem: EnsemblePruningProblem, by: list[MeasureLike] | Callable[[Front], int]
) -> int:
    """Return the row that a function chooses, or that is best by a list of scores.

    Only subsets within the size limit take part, if there are any.
    """
    rows = front.within(max(problem.size_limit, front.masks.sum(axis=1).min()))
    allowed = front.take(rows)  # a copy, which a function may change
    if isinstance(by, list):
        scores = {str(place): score(allowed, problem, each) for place, each in enumerate(by)}
        return int(rows[replace(allowed, scores=allowed.scores | scores).pick(list(scores))])
    with named_in_errors(by, "The pick"):
        row = by(allowed)
        if isinstance(row, bool) or not isinstance(row, Integral):
            raise TypeError(f"it must return the number of a row; got {type(row).__name__}.")
        return int(rows[int(row)])


def score(front: Front, problem: EnsemblePruningProblem, measure: MeasureLike) -> np.ndarray:
    """Return one of the front's scores, or a user's measure, which the search need not have had."""
    if isinstance(measure, str):
        check_choice("each name", measure, front.scores)
        return front.scores[measure]
    scoring = EnsemblePruningProblem(problem.pool, mu=1, extra_scores=[measure], n_jobs=1)
    return scoring.front(front.masks, weights=front.weights).scores[scoring.score_names[-1]]


def _search(competitor: Competitor, problem: EnsemblePruningProblem, seed: int) -> Found:
    with (
        named_in_errors(competitor.problem, "The search on")
        if competitor.problem
        else nullcontext()
    ):
        result, trace = run_search(competitor, problem, seed)
        front = front_of(result)
    n_eval = int(result.algorithm.evaluator.n_eval)
    stages = {  # The last snapshot of each step stays.
        int(math.log(max(spent, 1), TRACE_STEP)): Stage(int(spent), seconds, masks)
        for (spent, seconds, _), masks in zip(trace.snapshots, trace.masks, strict=True)
        if spent < n_eval and len(masks)
    }
    end = Stage(n_eval, result.exec_time, front.masks)
    return Found(front, front.pick([minimised_score(problem)]), [*stages.values(), end])


def _prune(competitor: Competitor, problem: EnsemblePruningProblem, seed: int) -> Found:
    with named_in_errors(competitor.method, "The pruner"):
        began = time.perf_counter()
        returned = run_pruner(competitor, problem, seed)
        seconds = time.perf_counter() - began
        pruning = _checked(returned, problem)
        front = pruning.front(problem)
        chosen = pruning.chosen
        if not isinstance(returned, Pruning):
            chosen = pick(front, problem, [minimised_score(problem)])
        size = front.masks[chosen].sum()
        if size > problem.size_limit and competitor.method is not full:
            raise ValueError(f"it kept {size} members, but max_size is {problem.size_limit}.")
    return Found(front, chosen, [Stage(pruning.n_eval, seconds, front.masks)])


def _checked(returned: Pruning | ArrayLike, problem: EnsemblePruningProblem) -> Pruning:
    """Return a pruner's result as a `Pruning`. Each bare mask counts as one evaluation."""
    if not isinstance(returned, Pruning):
        n_dimensions = 2 if np.ndim(returned) > 1 else 1
        candidates = np.atleast_2d(check_masks("its result", returned, problem.n_var, n_dimensions))
        returned = Pruning(candidates, chosen=0, weights=None, n_eval=len(candidates))
    masks = check_masks("its result", returned.masks, problem.n_var, ndim=2)
    if not masks.any(axis=1).all():
        raise ValueError("each of its masks must keep a member.")
    if returned.weights is not None and not (np.asarray(returned.weights) >= 0).all():
        raise ValueError("its weights must not be negative.")
    chosen = range(len(masks))[returned.chosen]
    return Pruning(masks, chosen, returned.weights, check_count("n_eval", returned.n_eval, 0))
