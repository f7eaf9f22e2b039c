"""One competitor at work on validation rows. Nothing here sees a test row."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.optimize import minimize

from pepd_pymoo._checks import check_choice
from pepd_pymoo.algorithms import Trace
from pepd_pymoo.baselines import BASELINES
from pepd_pymoo.objectives import MeasureLike, Metric, error_scorer
from pepd_pymoo.problems import EnsemblePruningProblem, Front, front_of
from pepd_pymoo.study._competitor import Competitor

TRACE_STEP = 1.4  # a trace keeps one point each time the evaluations grow by this factor


class Stage(NamedTuple):
    """The subsets that a search would have returned, had it stopped here."""

    n_eval: int
    seconds: float
    masks: np.ndarray


class _TraceBeside(Trace):
    """A trace that also calls the algorithm's own callback."""

    def __init__(self, own_callback: Callable[[Algorithm], None]) -> None:
        super().__init__()
        self._own_callback = own_callback

    def notify(self, algorithm: Algorithm) -> None:
        self._own_callback(algorithm)


def search(
    competitor: Competitor, problem: EnsemblePruningProblem, seed: int
) -> tuple[Front, int, list[Stage]]:
    """Return the front, the row that is picked, and the stages, of which the last is the end."""
    algorithm = competitor.new_search()
    trace = _TraceBeside(algorithm.callback)
    with warnings.catch_warnings():  # some of pymoo's algorithms mute the whole process
        termination = competitor.budget.termination
        result = minimize(
            problem, algorithm, termination, seed=seed, callback=trace, copy_algorithm=False
        )
    front, n_eval = front_of(result), int(algorithm.evaluator.n_eval)
    stages = {
        int(math.log(max(spent, 1), TRACE_STEP)): Stage(int(spent), seconds, masks)
        for (spent, seconds, _), masks in zip(trace.snapshots, trace.masks, strict=True)
        if spent < n_eval and len(masks)
    }
    end = Stage(n_eval, result.exec_time, front.masks)
    return front, pick(front, problem, competitor.pick or ["g"]), [*stages.values(), end]


def pick(front: Front, problem: EnsemblePruningProblem, by: list[MeasureLike]) -> int:
    """Pick by the front's scores, or by a user's measures, which the search need not have had."""

    def score(measure: MeasureLike) -> np.ndarray:
        if isinstance(measure, str):
            check_choice("each name", measure, front.scores)
            return front.scores[measure]
        judge = EnsemblePruningProblem(problem.pool, mu=1, error=measure, n_jobs=1)
        return judge.front(front.masks, weights=front.weights).scores["error"]

    scores = {str(place): score(measure) for place, measure in enumerate(by)}
    return replace(front, scores=front.scores | scores).pick(list(scores))


def prune(
    competitor: Competitor, problem: EnsemblePruningProblem, seed: int
) -> tuple[Front, int, list[Stage]]:
    """Return the same for a baseline."""
    pruner, settings = BASELINES[competitor.algorithm], dict(competitor.settings)
    if competitor.budget.termination:
        settings["termination"] = competitor.budget.termination
    if isinstance(settings.get("metric"), Metric):  # Compile it before the clock starts.
        error_scorer(problem.pool, settings["metric"])
    began = time.perf_counter()
    pruning = pruner(problem.pool, max_size=problem.max_size, seed=seed, **settings)
    end = Stage(int(pruning.n_eval), time.perf_counter() - began, pruning.masks)
    return pruning.front(problem), pruning.chosen, [end]
