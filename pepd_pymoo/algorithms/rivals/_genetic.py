"""pymoo's genetic algorithms, mended in how they take options, start, stop and report."""

import copy
import math
import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.algorithms.moo import nsga2, nsga3, sms, spea2
from pymoo.algorithms.soo.nonconvex import ga
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.result import Result
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.operators.selection.tournament import TournamentSelection
from pymoo.util.optimum import filter_optimum
from pymoo.util.ref_dirs import get_reference_directions

from pepd_pymoo.algorithms.rivals._operators import (
    MaskDuplicateElimination,
    binary_operators,
    every_mask,
)
from pepd_pymoo.algorithms.running._capped import LARGEST_SCORE, cap, uncapped
from pepd_pymoo.algorithms.running._checked import CheckedAlgorithm
from pepd_pymoo.algorithms.running._limits import Pace, RunLimits, limits_ahead
from pepd_pymoo.algorithms.running._protocol import size_range
from pepd_pymoo.algorithms.running._starts import given_masks
from pepd_pymoo.algorithms.running._variables import (
    has_named_variables,
    takes_masks,
    to_masks,
    to_variables,
)


class Preset(CheckedAlgorithm, GeneticAlgorithm):
    """Mends how a genetic algorithm takes options, stops and reports. The search is pymoo's."""

    opt: Population | None
    termination: Any

    def __init__(self, termination: Any, **options: Any) -> None:
        defaults = binary_operators() | {"eliminate_duplicates": MaskDuplicateElimination()}
        super().__init__(**defaults | options)
        self._chooses_start = "sampling" not in options
        self.termination = termination  # NSGA2 and SPEA2 overwrite the one they are given
        self._pace = Pace()

    def _setup(self, problem: Problem, **_: Any) -> None:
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
            self.termination.terminate()  # which takes effect after the first generation

    def _start(self, problem: Problem) -> Any:
        """Return the sampling that suits the problem and the budget."""
        return self.initialization.sampling

    def _limits(self) -> RunLimits:
        return limits_ahead(self.termination, self.evaluator.n_eval, 0, self.start_time or 0)

    def _evaluations_left(self) -> int:
        return self._limits().n_eval - self.evaluator.n_eval

    def next(self) -> None:
        infills = self.infill()
        self.advance(infills=None if infills is None else self._evaluate_in_time(infills))

    def _evaluate_in_time(self, infills: Population) -> Population:
        """Evaluate the infills until the time is up, and return those that were reached."""
        deadline = self._limits().deadline
        n_done = 0
        while n_done < len(infills):
            size = self._pace.batch_size if deadline < math.inf else len(infills)
            batch = infills[n_done : n_done + size]
            self._pace.start_batch(self.problem)
            self.evaluator.eval(self.problem, batch, algorithm=self)
            self._pace.end_batch(self.problem, len(batch))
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

    def advance(self, infills: Population | None = None, **options: Any) -> Population | Result:
        if infills is not None:
            if not takes_masks(self.problem):
                infills.set("X", to_masks(self.problem, infills.get("X")).astype(bool))
            F = np.array([individual.F for individual in infills])
            for individual in infills[(F > LARGEST_SCORE).any(axis=1)]:
                cap(individual)
        return super().advance(infills, **options)

    def _set_optimum(self) -> None:
        # Terminations and callbacks read it beside the problem's own bounds.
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
            result.X, result.F = (result.opt[0] if is_single else result.opt).get("X", "F")
        return result

    def _as_declared(self, pop: Population) -> Population:
        if takes_masks(self.problem):
            return pop
        return pop.set("X", to_variables(self.problem, pop.get("X").astype(bool)))

    def _declared_copy(self, pop: Population) -> Population:
        if takes_masks(self.problem):
            return pop
        return self._as_declared(Population([copy.copy(individual) for individual in pop]))


class CoinFlipPreset(Preset):
    """Starts from coin flips if there is time, and else from masks of every size."""

    def _start(self, problem: Problem) -> Any:
        # With two objectives they end with better fronts, but reach small subsets late.
        budget = self._evaluations_left()
        has_time = problem.n_var * self.pop_size <= budget < sys.maxsize
        if (
            has_time
            and problem.n_obj <= 2
            and problem.n_var == size_range(problem)[1] <= self.pop_size
        ):
            return BinaryRandomSampling()
        return super()._start(problem)


class GA(CoinFlipPreset, ga.GA):
    """What `ga` returns."""


class NSGA2(CoinFlipPreset, nsga2.NSGA2):
    """What `nsga2` returns."""


class SPEA2(CoinFlipPreset, spea2.SPEA2):
    """What `spea2` returns."""

    def __init__(self, **options: Any) -> None:
        # pymoo's default survival is one stateful object, shared by every SPEA2 in the process.
        survival = spea2.SPEA2Survival(normalize=True)
        survival.norm = RangeNormalization()
        super().__init__(**{"survival": survival} | options)


class SMSEMOA(Preset, sms.SMSEMOA):
    """What `sms_emoa` returns."""

    def __init__(self, **options: Any) -> None:
        # This scales by parents and children together. By the parents alone, a child can land
        # beyond the reference point, where it counts for nothing.
        defaults = {"normalize": False, "selection": TournamentSelection(_less_dominated)}
        super().__init__(**defaults | options)


def _less_dominated(*arguments: Any, **options: Any) -> Any:
    """pymoo's tournament for SMS-EMOA, under a name that can be pickled."""
    return sms.cv_and_dom_tournament(*arguments, **options)


class NSGA3(Preset, nsga3.NSGA3):
    """What `nsga3` returns."""

    ref_dirs: Any
    survival: Any

    def __init__(self, ref_dirs: Any = None, **options: Any) -> None:
        # pymoo's tournament ignores the seed when infeasible parents tie.
        defaults = {"selection": TournamentSelection(_less_violation), "survival": None}
        super().__init__(ref_dirs=None, **defaults | options)
        self.ref_dirs = ref_dirs

    def _setup(self, problem: Problem, **options: Any) -> None:
        self.ref_dirs = reference_directions(self.ref_dirs, problem.n_obj, self.pop_size)
        if self.survival is None:
            self.survival = nsga3.ReferenceDirectionSurvival(self.ref_dirs)
            self.survival.norm = RangeNormalization()
        super()._setup(problem, **options)

    def _optimum(self) -> Population:
        # pymoo's would report at most one point for each direction.
        return filter_optimum(self.pop, least_infeasible=True)


def _less_violation(pop: Population, pairs: NDArray[np.intp], **_: Any) -> NDArray[np.intp]:
    violation = pop.get("CV")[pairs, 0]
    return np.where(violation[:, 0] <= violation[:, 1], pairs[:, 0], pairs[:, 1])


def reference_directions(given: Any, n_obj: int, most: int) -> NDArray[np.float64]:
    """Check the directions given, or return the finest even lattice of at most `most`."""
    if given is None:
        fitting = (p for p in range(1, most) if math.comb(p + n_obj - 1, p) <= most)
        return get_reference_directions("uniform", n_obj, n_partitions=max(fitting, default=1))
    directions = np.array(given, dtype=float)
    if directions.ndim != 2 or directions.shape[1] != n_obj:
        raise ValueError(
            f"ref_dirs must have a column for each of the {n_obj} objectives; "
            f"got shape {directions.shape}."
        )
    if not (np.isfinite(directions).all() and directions.min() >= 0 and directions.any(1).all()):
        raise ValueError("ref_dirs must be finite and not negative, with no row of zeros.")
    return directions


class RangeNormalization:
    """Scales each objective by its range among the rows `nds`, or among all where those agree.

    It takes the place of pymoo's hyperplane, which depends on the objectives' units, divides 0 by 0
    when one is constant, and switches off warnings for the whole process.
    """

    def update(self, F: NDArray[np.float64], nds: Any = slice(None)) -> None:
        self.ideal_point = F.min(axis=0)
        self.spread = np.where(self.ideal_point == 0, 1, np.abs(self.ideal_point))
        for rows in (F, F[nds]):
            spread = rows.max(axis=0) - self.ideal_point
            self.spread = np.where(spread > 1e-12 * np.abs(self.ideal_point), spread, self.spread)
        self.nadir_point = self.ideal_point + self.spread
        self.extreme_points = F[[np.lexsort((*F.T, objective))[0] for objective in F.T]]
