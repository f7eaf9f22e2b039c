"""Clonal selection on masks, after Castro, Coelho, Caetano and Von Zuben (2005)."""

import numpy as np
from pymoo.core.infill import InfillCriterion
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.survival import Survival

from pepd_pymoo._checks import check_count
from pepd_pymoo.algorithms import binary_operators, ga
from pepd_pymoo.algorithms.running._limits import TerminationLike
from pepd_pymoo.baselines._genetic import evolve
from pepd_pymoo.baselines._pruning import Pruning
from pepd_pymoo.objectives._settings import MeasureLike
from pepd_pymoo.pool import Pool

MOST_FLIPS = 4  # on average, in a clone of the worst cell; one in a clone of the best


def immune(
    pool: Pool,
    *,
    max_size: int | None = None,
    seed: int | None = None,
    termination: TerminationLike = None,
    metric: MeasureLike | None = None,
    pop_size: int = 20,
    radius: int = 2,
) -> Pruning:
    """Minimise the error by clonal selection: an artificial immune network whose cells are masks.

    Better cells get more clones, and worse ones harder mutation. Each cell gives way to its best
    clone unless that is worse. Of two cells that are too alike the worse dies, and random cells
    refill the network. The candidates, the pick, `termination` and `metric` are as for `genetic`.

    Parameters
    ----------
    pop_size
        The number of cells.
    radius
        Two cells are too alike if they differ in at most this many members.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> immune(pool, seed=1).error(pool).tolist()
    [0.25, 0.25, 0.0]
    """
    cloning = Cloning(repair=binary_operators()["repair"])
    suppression = Suppression(check_count("radius", radius, minimum=0))
    network = ga(pop_size=pop_size, mating=cloning, survival=suppression)
    network.advance_after_initial_infill = True  # so the first cells are ranked too
    return evolve(pool, network, max_size, seed, termination, metric)


class Cloning(InfillCriterion):
    """Makes mutated clones of the cells, and random cells for the empty places.

    The population must be sorted best first. A child's "cell" is the place that it competes for.
    """

    def do(
        self,
        problem: Problem,
        pop: Population,
        n_cells: int,
        random_state: np.random.Generator,
        **_: object,
    ) -> Population:
        n = problem.n_var
        ranks = np.arange(len(pop))
        n_clones = np.ceil(n_cells / (ranks + 1)).astype(int)
        parents = ranks.repeat(n_clones)
        rates = np.linspace(1, MOST_FLIPS, n_cells)[parents, None] / n
        flips = random_state.random((parents.size, n)) < rates.clip(max=0.5)
        # A clone that would equal its parent gets one random flip.
        spare_bits = random_state.integers(n, size=parents.size)
        flips[np.arange(parents.size), spare_bits] |= ~flips.any(axis=1)
        clones = pop.get("X")[parents] ^ flips

        places = np.arange(len(pop), n_cells)
        draws = random_state.random((places.size, n))
        densities = random_state.random((places.size, 1))
        masks = np.vstack([clones, draws < densities])
        children = Population.new(X=masks, cell=np.append(parents, places))
        return self.repair(problem, children, random_state=random_state)


class Suppression(Survival):
    """Keeps the best of each cell and its clones, and then the better of any two alike."""

    def __init__(self, radius: int) -> None:
        super().__init__(filter_infeasible=False)
        self.radius = radius

    def _do(self, problem: Problem, pop: Population, *_: object, **__: object) -> Population:
        pop = pop[::-1]  # clones come first, so they win ties and can cross plateaus
        pop = pop[np.argsort(pop.get("F")[:, 0], kind="stable")]
        if pop[0].get("cell") is not None:
            best_of_each = np.unique(pop.get("cell"), return_index=True)[1]
            pop = pop[np.sort(best_of_each)]
        masks = pop.get("X")
        kept = [0]
        for row in range(1, len(pop)):
            distances = (masks[kept] != masks[row]).sum(axis=1)
            if distances.min() > self.radius:
                kept.append(row)
        return pop[kept].set("cell", np.arange(len(kept)))
