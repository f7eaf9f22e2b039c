"""SparseEA: NSGA-II with a start and operators that follow each member's rank when alone."""

from typing import Any

import moocore
import numpy as np
from pymoo.core.crossover import Crossover
from pymoo.core.mutation import Mutation
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding

from pepd_pymoo._types import Bools
from pepd_pymoo.algorithms.rivals._genetic import NSGA2
from pepd_pymoo.algorithms.running._protocol import size_range


class SparseEA(NSGA2):
    """The algorithm that the function `SparseEA` builds. It first scores the single members."""

    ranks: np.ndarray  # each member's front number; lower is better

    def __init__(self, **options: Any) -> None:
        super().__init__(
            crossover=RankCrossover(), mutation=RankMutation(), survival=DistinctFronts(), **options
        )

    def _start(self, problem: Problem) -> Bools:
        return np.eye(problem.n_var, dtype=bool)

    def _initialize_advance(self, infills: Population, **options: object) -> None:
        self.ranks = moocore.pareto_rank(np.hstack(infills.get("F", "CV")))
        super()._initialize_advance(infills, **options)

    def _infill(self) -> Population | None:
        if self.n_gen > 2:
            return super()._infill()
        # The second generation is the paper's first: each mask holds the winners of some
        # tournaments between members. Unlike in the paper, there are at most `max_size` of them.
        rng = self.random_state
        n = self.problem.n_var
        _, max_size = size_range(self.problem)
        masks = np.zeros((self.pop_size, n), bool)
        for mask in masks:
            n_tournaments = rng.integers(max_size) + 1
            one, other = rng.integers(n, size=(2, n_tournaments))
            mask[np.where(self.ranks[one] <= self.ranks[other], one, other)] = True
        return self.repair(self.problem, Population.new(X=masks), random_state=rng)


class RankCrossover(Crossover):
    """Copy the first parent, and take over one of the bits in which the second differs."""

    def __init__(self) -> None:
        super().__init__(n_parents=2, n_offsprings=1, prob=1.0)

    def _do(self, problem: Problem, X: Bools, *, algorithm: SparseEA, **_: object) -> Bools:
        return flip_by_rank(X[0], X[0] != X[1], algorithm.ranks, algorithm.random_state)[None]


class RankMutation(Mutation):
    """Flip one of all the bits."""

    def _do(self, problem: Problem, X: Bools, *, algorithm: SparseEA, **_: object) -> Bools:
        return flip_by_rank(X, np.ones_like(X), algorithm.ranks, algorithm.random_state)


def flip_by_rank(masks: Bools, free: Bools, ranks: np.ndarray, rng: np.random.Generator) -> Bools:
    """By a fair coin, clear the worse of two random set bits or set the better of two clear ones.

    Only `free` bits are drawn. A mask with none of the kind stays as it is.
    """
    clearing = rng.random(len(masks)) < 0.5
    drawable = free & (masks == clearing[:, None])
    counts = drawable.sum(axis=1)
    rows = np.flatnonzero(counts)
    # Draw two bits for each row, from one flat list of all the rows' drawable bits.
    starts = counts.cumsum() - counts
    places = starts[rows] + rng.integers(counts[rows], size=(2, rows.size))
    one, other = np.flatnonzero(drawable)[places] % ranks.size
    one_is_worse = ranks[one] > ranks[other]
    bits = np.where(one_is_worse == clearing[rows], one, other)
    flipped = masks.copy()
    flipped[rows, bits] ^= True
    return flipped


class DistinctFronts(RankAndCrowding):
    """NSGA-II's survival among distinct objective vectors, each held by its oldest mask."""

    def _do(
        self, problem: Problem, pop: Population, *args: object, **options: object
    ) -> Population:
        _, oldest = np.unique(pop.get("F"), axis=0, return_index=True)
        return super()._do(problem, pop[np.sort(oldest)], *args, **options)
