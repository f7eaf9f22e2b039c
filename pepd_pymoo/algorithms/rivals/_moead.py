"""MOEA/D (Zhang and Li, 2007), with a generation's children bred and scored together.

pymoo's class refuses constraints, leaves the objectives unscaled and cannot always be pickled.
"""

from numbers import Real
from typing import Any

import moocore
import numpy as np
from numpy.typing import ArrayLike
from pymoo.core.decomposition import Decomposition
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.decomposition.tchebicheff import Tchebicheff
from scipy.spatial.distance import cdist

from pepd_pymoo._types import Bools
from pepd_pymoo.algorithms.rivals._directions import RangeNormalization, reference_directions
from pepd_pymoo.algorithms.rivals._genetic import Preset

LEAST_WEIGHT = 1e-6  # so that an objective of weight 0 still breaks ties


class MOEAD(Preset):
    """The algorithm that `moead` builds. `pop[i]` is the best mask for `ref_dirs[i]`."""

    pop: Population
    pop_size: int
    ref_dirs: Any
    n_neighbors: int
    prob_neighbor_mating: float
    decomposition: Decomposition

    def __init__(
        self,
        ref_dirs: ArrayLike | None = None,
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
        self.ref_dirs = ref_dirs
        self.n_neighbors = n_neighbors
        self.prob_neighbor_mating = float(prob_neighbor_mating)
        self.decomposition = decomposition or Tchebicheff()

    def _setup(self, problem: Problem, **options: object) -> None:
        self.ref_dirs = reference_directions(self.ref_dirs, problem.n_obj, self.pop_size)
        nearest = cdist(self.ref_dirs, self.ref_dirs).argsort(axis=1, kind="stable")
        self.neighbors = nearest[:, : self.n_neighbors]
        super()._setup(problem, **options)

    def _initialize_advance(self, infills: Population, **_: object) -> None:
        self._external = Population()
        self._keep_best(infills, np.ones((len(infills), len(self.ref_dirs)), bool))

    def _infill(self) -> Population | None:
        for _ in range(self.mating.n_max_iterations):
            children = self.eliminate_duplicates.do(self._breed(), self.pop)
            if len(children):
                return children
        self.termination.terminate()
        return None

    def _breed(self) -> Population:
        """Return a child for each of some random directions, with that direction as its "home"."""
        rng = self.random_state
        homes = rng.permutation(len(self.pop))[: self.n_offsprings]
        shape = len(homes), self.mating.crossover.n_parents
        places = rng.integers(self.neighbors.shape[1], size=shape)
        near = self.neighbors[homes[:, None], places]
        is_local = rng.random((len(homes), 1)) < self.prob_neighbor_mating
        anywhere = rng.integers(len(self.pop), size=shape)
        parents = self.pop[np.where(is_local, near, anywhere)]
        children = self.mating.crossover(self.problem, parents, random_state=rng)[: len(homes)]
        children = self.mating.mutation(self.problem, children, random_state=rng)
        children = self.repair(self.problem, children, random_state=rng)
        return children.set("home", homes)

    def _advance(self, infills: Population | None = None, **_: object) -> None:
        if infills is not None:
            # A child competes in its direction's neighbourhood, and comes first so as to win ties.
            competes = np.zeros((len(infills), len(self.pop)), bool)
            np.put_along_axis(competes, self.neighbors[infills.get("home")], True, axis=1)
            incumbents = np.eye(len(self.pop), dtype=bool)
            self._keep_best(Population.merge(infills, self.pop), np.vstack([competes, incumbents]))

    def _keep_best(self, entrants: Population, competes: Bools) -> None:
        """Update the front, and give direction j the best entrant i with `competes[i, j]`."""
        known = Population.merge(entrants, self._external)
        F = known.get("F")
        violation = known.get("CV")[:, 0]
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
        _, first_of_each = np.unique(direction[order], return_index=True)
        self.pop = entrants[entrant[order[first_of_each]]]

    def _optimum(self) -> Population:
        """Return the paper's external population, which `_keep_best` has updated."""
        return self._external
