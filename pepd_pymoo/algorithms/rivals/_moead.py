"""MOEA/D (Zhang and Li, 2007), with a generation's children bred and scored together.

pymoo's class refuses constraints, leaves the objectives unscaled and cannot always be pickled.
"""

from numbers import Real
from typing import Any

import moocore
import numpy as np
from numpy.typing import NDArray
from pymoo.core.decomposition import Decomposition
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.decomposition.tchebicheff import Tchebicheff
from scipy.spatial.distance import cdist

from pepd_pymoo.algorithms.rivals._genetic import Preset, RangeNormalization, reference_directions

LEAST_WEIGHT = 1e-6  # so that an objective of weight 0 still breaks ties


class MOEAD(Preset):
    """What `moead` returns. `pop[i]` is the best mask for the direction `ref_dirs[i]`."""

    pop: Any
    pop_size: int
    ref_dirs: Any
    n_neighbors: int
    prob_neighbor_mating: float
    decomposition: Decomposition

    def __init__(
        self,
        ref_dirs: Any = None,
        n_neighbors: int = 20,
        prob_neighbor_mating: float = 0.9,
        decomposition: Decomposition | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if not (isinstance(prob_neighbor_mating, Real) and 0 <= prob_neighbor_mating <= 1):
            raise ValueError(
                f"prob_neighbor_mating must lie in [0, 1]; got {prob_neighbor_mating!r}."
            )
        self.ref_dirs, self.n_neighbors = ref_dirs, n_neighbors
        self.prob_neighbor_mating = float(prob_neighbor_mating)
        self.decomposition = decomposition or Tchebicheff()

    def _setup(self, problem: Problem, **options: Any) -> None:
        self.ref_dirs = reference_directions(self.ref_dirs, problem.n_obj, self.pop_size)
        nearest = cdist(self.ref_dirs, self.ref_dirs).argsort(axis=1, kind="stable")
        self.neighbors = nearest[:, : self.n_neighbors]
        super()._setup(problem, **options)

    def _initialize_advance(self, infills: Any = None, **_: Any) -> None:
        self._external = Population()
        self._keep_best(infills, np.ones((len(infills), len(self.ref_dirs)), bool))

    def _infill(self) -> Population | None:
        problem, mating, rng = self.problem, self.mating, self.random_state
        for _ in range(mating.n_max_iterations):
            homes = rng.permutation(len(self.pop))[: self.n_offsprings]
            shape = len(homes), mating.crossover.n_parents
            near = self.neighbors[homes[:, None], rng.integers(self.neighbors.shape[1], size=shape)]
            is_local = rng.random((len(homes), 1)) < self.prob_neighbor_mating
            parents = np.where(is_local, near, rng.integers(len(self.pop), size=shape))
            children = mating.crossover(problem, self.pop[parents], random_state=rng)[: len(homes)]
            children = mating.mutation(problem, children, random_state=rng)
            children = self.repair(problem, children, random_state=rng).set("home", homes)
            if len(children := self.eliminate_duplicates.do(children, self.pop)):
                return children
        self.termination.terminate()
        return None

    def _advance(self, infills: Population | None = None, **_: Any) -> None:
        if infills is not None:
            # A child competes in its direction's neighbourhood, and comes first so as to win ties.
            competes = np.zeros((len(infills), len(self.pop)), bool)
            np.put_along_axis(competes, self.neighbors[infills.get("home")], True, axis=1)
            incumbents = np.eye(len(self.pop), dtype=bool)
            self._keep_best(Population.merge(infills, self.pop), np.vstack([competes, incumbents]))

    def _keep_best(self, entrants: Population, competes: NDArray[np.bool_]) -> None:
        """Update the front, and give direction j the best entrant i with `competes[i, j]`."""
        known = Population.merge(entrants, self._external)
        F, violation = known.get("F"), known.get("CV")[:, 0]
        least = np.flatnonzero(violation == violation.min())
        front = least[moocore.is_nondominated(F[least])]
        self._external = known[front]

        norm = RangeNormalization()
        norm.update(F, front)
        entrant, direction = np.nonzero(competes)
        scaled = (F[entrant] - norm.ideal_point) / norm.spread
        weights = self.ref_dirs[direction].clip(LEAST_WEIGHT)
        values = self.decomposition.do(scaled, weights, _type="one_to_one")
        order = np.lexsort((values, violation[entrant], direction))
        self.pop = entrants[entrant[order][np.unique(direction[order], return_index=True)[1]]]

    def _optimum(self) -> Population:
        """Return the paper's external population, which `_keep_best` has updated."""
        return self._external
