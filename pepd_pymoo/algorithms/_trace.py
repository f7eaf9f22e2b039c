"""A record of how a run's front improves."""

import time
from typing import NamedTuple

import moocore
import numpy as np
from pymoo.core.algorithm import Algorithm

from pepd_pymoo._types import Bools, Floats
from pepd_pymoo.algorithms.running._capped import true_scores
from pepd_pymoo.algorithms.running._checked import CheckedAlgorithm
from pepd_pymoo.algorithms.running._driver import ArchiveAlgorithm, CheckpointCallback
from pepd_pymoo.algorithms.running._variables import to_masks


class Snapshot(NamedTuple):
    """A run's front `F` after `n_eval` evaluations and `seconds` of its own time."""

    n_eval: int
    seconds: float
    F: Floats


class Trace(CheckpointCallback):
    """Record the front whenever it changes, at a small part of the cost of `save_history`.

    Give each run its own: ``minimize(..., callback=Trace())``. The run's clock stops while the
    trace works, so that neither `seconds`, a time limit nor `exec_time` includes it.

    Attributes
    ----------
    snapshots : list of (n_eval, seconds, F)
        One for each generation that changed the front, and one for the last generation. POSS,
        POSSPlus and PORSS add some within their first generations. `F` holds the distinct,
        feasible, non-dominated objective vectors, sorted by the last objective.
    masks : list of ndarray
        For each snapshot, a mask for each row of its `F`.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pepd_pymoo import EnsemblePruningProblem, Pool
    >>> from pepd_pymoo.algorithms import nsga2
    >>> problem = EnsemblePruningProblem(Pool([[0, 1, 1], [0, 0, 0]], [0, 1, 1]), mu=1)
    >>> trace = Trace()
    >>> result = minimize(problem, nsga2(), seed=1, callback=trace)
    >>> trace.snapshots[-1].F
    array([[0., 1.]])
    """

    def __init__(self) -> None:
        super().__init__()
        self._changes: list[tuple[Snapshot, Bools]] = []
        self._latest: tuple[Snapshot, Bools] | None = None
        self._generation = 0

    @property
    def snapshots(self) -> list[Snapshot]:
        return [snapshot for snapshot, _ in self._records]

    @property
    def masks(self) -> list[Bools]:
        return [masks for _, masks in self._records]

    @property
    def _records(self) -> list[tuple[Snapshot, Bools]]:
        if self._latest is None or self._latest is self._changes[-1]:
            return self._changes
        return [*self._changes, self._latest]

    # Not `notify`, which a CallbackCollection never calls.
    def update(self, algorithm: Algorithm) -> None:
        # After Ctrl-C a generation may be reported twice, but a second first one is a new run.
        starts_again = algorithm.n_gen == 1 and self._generation > 0
        if starts_again or algorithm.n_gen < self._generation:
            raise ValueError("This Trace already holds a run. Give each run callback=Trace().")
        self._generation = algorithm.n_gen
        self.checkpoint(algorithm)

    def checkpoint(self, algorithm: Algorithm) -> None:
        """Record the front as it stands, if it has changed."""
        entered = time.time()
        masks, F = distinct_front(algorithm)
        snapshot = Snapshot(algorithm.evaluator.n_eval, entered - algorithm.start_time, F)
        self._latest = snapshot, masks
        if not self._changes or not np.array_equal(F, self._changes[-1][0].F):
            self._changes.append(self._latest)
        algorithm.start_time += time.time() - entered


def distinct_front(algorithm: Algorithm) -> tuple[np.ndarray, Floats]:
    """Return X and F of the current optimum's distinct, feasible, non-dominated points."""
    if isinstance(algorithm, ArchiveAlgorithm):
        X, F, violation = algorithm.front()
        return (X[:0], F[:0]) if violation > 0 else (X, F)
    # Some algorithms, such as RVEA, report their whole population as the optimum.
    feasible = [individual for individual in algorithm.opt if individual.feas]
    if not feasible:
        return np.empty((0, algorithm.problem.n_var), bool), np.empty((0, algorithm.problem.n_obj))
    X = np.array([each.X for each in feasible])
    if isinstance(algorithm, CheckedAlgorithm):
        X = to_masks(algorithm.problem, X).astype(bool)
    F = np.array([true_scores(each) for each in feasible], float)
    rows = np.flatnonzero(moocore.is_nondominated(F))
    rows = rows[np.lexsort(F[rows].T)]
    return X[rows], F[rows]
