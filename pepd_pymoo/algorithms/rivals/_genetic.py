"""pymoo's genetic algorithms, mended in how they take options, start, stop and report."""

import copy
import math
import sys
import time
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.algorithms.moo import nsga2, nsga3, sms, spea2
from pymoo.algorithms.soo.nonconvex import ga
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.result import Result
from pymoo.core.sampling import Sampling
from pymoo.core.survival import Survival
from pymoo.core.termination import Termination
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.operators.selection.tournament import TournamentSelection
from pymoo.util.optimum import filter_optimum

from pepd_pymoo._types import Bools, Index
from pepd_pymoo.algorithms.rivals._directions import RangeNormalization, reference_directions
from pepd_pymoo.algorithms.rivals._operators import (
    MaskDuplicateElimination,
    binary_operators,
    every_mask,
)
from pepd_pymoo.algorithms.running._batch_sizer import BatchSizer
from pepd_pymoo.algorithms.running._capped import LARGEST_SCORE, cap, uncapped
from pepd_pymoo.algorithms.running._checked import CheckedAlgorithm
from pepd_pymoo.algorithms.running._limits import RunLimits, limits_ahead
from pepd_pymoo.algorithms.running._protocol import size_range
from pepd_pymoo.algorithms.running._starts import given_masks
from pepd_pymoo.algorithms.running._variables import (
    has_named_variables,
    takes_masks,
    to_masks,
    to_variables,
)


class Preset(CheckedAlgorithm, GeneticAlgorithm):
    """One of pymoo's genetic algorithms, set up for bit strings. The search itself is unchanged.

    It keeps limits on evaluations and time within a generation, scores every mask of a tiny
    problem, and reports a sorted front without repeated points.
    """

    opt: Population | None
    termination: Termination

    def __init__(self, termination: Termination, **options: Any) -> None:
        defaults = binary_operators() | {"eliminate_duplicates": MaskDuplicateElimination()}
        super().__init__(**defaults | options)
        self._chooses_start = "sampling" not in options
        self.termination = termination  # NSGA2 and SPEA2 overwrite the one they are given
        self._batch_sizer = BatchSizer()

    def _setup(self, problem: Problem, **_: object) -> None:
        if not self._chooses_start:
            given = self.initialization.sampling
            if has_named_variables(problem) and not callable(given):
                self.initialization.sampling = given_masks(given, problem)
            return
        # Where a population holds much of the space, mating spends minutes on finding new masks.
        masks = every_mask(problem, at_most=4 * self.pop_size)
        if masks is None:
            self.initialization.sampling = self._start(problem)
        else:
            self.initialization.sampling = self.random_state.permutation(masks)
            self.termination.terminate()  # This takes effect after the first generation.

    def _start(self, problem: Problem) -> Sampling | Bools:
        """Return the sampling that suits the problem and the budget."""
        return self.initialization.sampling

    def _limits(self) -> RunLimits:
        return limits_ahead(self.termination, self.evaluator.n_eval, 0, self.start_time or 0)

    def _evaluations_left(self) -> int:
        return self._limits().n_eval - self.evaluator.n_eval

    def next(self) -> None:
        infills = self.infill()
        if infills is not None:
            infills = self._evaluate_in_time(infills)
        self.advance(infills=infills)

    def _evaluate_in_time(self, infills: Population) -> Population:
        """Evaluate the infills until the time is up, and return those that were reached."""
        deadline = self._limits().deadline
        n_done = 0
        while n_done < len(infills):
            size = self._batch_sizer.batch_size if deadline < math.inf else len(infills)
            batch = infills[n_done : n_done + size]
            self._batch_sizer.start_batch(self.problem)
            self.evaluator.eval(self.problem, batch, algorithm=self)
            self._batch_sizer.end_batch(self.problem, len(batch))
            n_done += len(batch)
            if time.time() >= deadline:
                break
        return infills[:n_done]

    # The population holds masks and capped scores. The problem and the result get the true ones.

    def infill(self) -> Population | None:
        candidates = super().infill()
        if candidates is None:
            return None
        return self._as_declared(candidates[: self._evaluations_left()])

    def advance(self, infills: Population | None = None, **options: object) -> Population | Result:
        if infills is not None:
            if not takes_masks(self.problem):
                infills.set("X", to_masks(self.problem, infills.get("X")).astype(bool))
            F = np.array([individual.F for individual in infills])
            for individual in infills[(F > LARGEST_SCORE).any(axis=1)]:
                cap(individual)
        return super().advance(infills, **options)

    def _set_optimum(self) -> None:
        # Terminations and callbacks compare it with the problem's bounds, so it needs their type.
        self.opt = self._declared_copy(self._optimum())

    def _optimum(self) -> Population:
        super()._set_optimum()
        return self.opt

    def result(self) -> Result:
        if self.opt is not None:
            _, distinct = np.unique(self.opt.get("F")[:, ::-1], axis=0, return_index=True)
            self.opt = self.opt[distinct]
        result = super().result()
        if result.opt is not None:
            result.pop = uncapped(self._declared_copy(result.pop))
            result.opt = uncapped(result.opt)
            is_single = result.F.ndim == 1  # pymoo's form for the one optimum of one objective
            optimum = result.opt[0] if is_single else result.opt
            result.X, result.F = optimum.get("X", "F")
        return result

    def _as_declared(self, pop: Population) -> Population:
        """Turn the masks, in place, into the type of variable that the problem declares."""
        if takes_masks(self.problem):
            return pop
        return pop.set("X", to_variables(self.problem, pop.get("X").astype(bool)))

    def _declared_copy(self, pop: Population) -> Population:
        if takes_masks(self.problem):
            return pop
        return self._as_declared(Population([copy.copy(individual) for individual in pop]))


class CoinFlipPreset(Preset):
    """Starts from fair coin flips if the budget is large, and else from masks of every size."""

    def _start(self, problem: Problem) -> Sampling | Bools:
        # With two objectives, coin flips end with better fronts, but reach small subsets late.
        budget = self._evaluations_left()
        has_time = problem.n_var * self.pop_size <= budget < sys.maxsize
        _, max_size = size_range(problem)
        allows_all = max_size == problem.n_var
        if has_time and allows_all and problem.n_obj <= 2 and problem.n_var <= self.pop_size:
            return BinaryRandomSampling()
        return super()._start(problem)


class GA(CoinFlipPreset, ga.GA):
    """The algorithm that `ga` builds."""


class NSGA2(CoinFlipPreset, nsga2.NSGA2):
    """The algorithm that `nsga2` builds."""


class SPEA2(CoinFlipPreset, spea2.SPEA2):
    """The algorithm that `spea2` builds."""

    def __init__(self, **options: Any) -> None:
        # pymoo's default survival is one stateful object, shared by every SPEA2 in the process.
        survival = spea2.SPEA2Survival(normalize=True)
        survival.norm = RangeNormalization()
        super().__init__(**{"survival": survival} | options)


class SMSEMOA(Preset, sms.SMSEMOA):
    """The algorithm that `sms_emoa` builds."""

    def __init__(self, **options: Any) -> None:
        # With normalize=False, pymoo scales by parents and children together. Scaled by the parents
        # alone, a child can land beyond the reference point, where it counts for nothing.
        defaults = {"normalize": False, "selection": TournamentSelection(_less_dominated)}
        super().__init__(**defaults | options)


def _less_dominated(*arguments: object, **options: object) -> Index:
    """pymoo's tournament for SMS-EMOA, under a name that can be pickled."""
    return sms.cv_and_dom_tournament(*arguments, **options)


class NSGA3(Preset, nsga3.NSGA3):
    """The algorithm that `nsga3` builds."""

    ref_dirs: Any
    survival: Survival | None

    def __init__(self, ref_dirs: ArrayLike | None = None, **options: Any) -> None:
        # pymoo's tournament ignores the seed when infeasible parents tie.
        defaults = {"selection": TournamentSelection(_less_violation), "survival": None}
        super().__init__(ref_dirs=None, **defaults | options)
        self.ref_dirs = ref_dirs

    def _setup(self, problem: Problem, **options: object) -> None:
        self.ref_dirs = reference_directions(self.ref_dirs, problem.n_obj, self.pop_size)
        if self.survival is None:
            self.survival = nsga3.ReferenceDirectionSurvival(self.ref_dirs)
            self.survival.norm = RangeNormalization()
        super()._setup(problem, **options)

    def _optimum(self) -> Population:
        # pymoo's would report at most one point for each direction.
        return filter_optimum(self.pop, least_infeasible=True)


def _less_violation(pop: Population, pairs: Index, **_: object) -> Index:
    """Return the less violating parent of each pair, or in a tie the first."""
    violation = pop.get("CV")[pairs, 0]
    return np.where(violation[:, 0] <= violation[:, 1], pairs[:, 0], pairs[:, 1])
