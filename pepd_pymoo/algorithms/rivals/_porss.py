"""PORSS: Pareto optimisation for subset selection with recombination.

"Ours" marks a departure from the paper.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pymoo.core.problem import Problem
from pymoo.core.termination import Termination
from pymoo.termination.max_eval import MaximumFunctionCallTermination

from pepd_pymoo._checks import check_choice
from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import copy, uniform
from pepd_pymoo._compile._structs import Mask, unpack
from pepd_pymoo.algorithms._archive import ScoredMasks, offer
from pepd_pymoo.algorithms._state import SearchState, new_search
from pepd_pymoo.algorithms.running._driver import ArchiveAlgorithm
from pepd_pymoo.algorithms.running._protocol import as_subsets, size_range
from pepd_pymoo.algorithms.running._search import CompiledSearch
from pepd_pymoo.objectives._batch import size_of

MOST_EVALUATIONS = 10**6  # by default

STATUS = np.dtype([("sibling_waits", np.bool_)])  # whether a pair's second child is yet unscored


class Porss(NamedTuple):
    search: SearchState
    one_point: int  # a flag: one-point crossover, or else uniform
    # 1 on our problems, where the empty mask is a parent but stays out of the archive
    smallest: int
    max_size: int  # of a solution
    largest: int  # of an archived mask
    sibling: Mask  # the second child of the current pair
    status: Annotated[Any, STATUS, 0]

    def advance(self) -> callback:
        return _advance


@callback
def _advance(address: int) -> int:
    """Offer the child that was scored, and ask for its sibling or the first of a new pair."""
    porss = unpack(address, Porss)
    batch = porss.search.batch
    size = size_of(batch.mask)
    if porss.smallest <= size <= porss.largest:
        # An oversized mask competes as a parent like any other. `front` leaves it out.
        batch.violation[0] -= max(size - porss.max_size, 0)
        offer(porss.search.archive, batch, 0)

    if porss.status.sibling_waits:
        copy(batch.mask, porss.sibling)
    else:
        _draw_parent(porss, batch.mask)
        _draw_parent(porss, porss.sibling)
        _cross(porss, batch.mask, porss.sibling)
        _mutate(porss, batch.mask)
        _mutate(porss, porss.sibling)
        porss.search.progress.n_iterations += 1
    porss.status.sibling_waits = not porss.status.sibling_waits
    return 1


@inlined
def _draw_parent(porss: Porss, out: np.ndarray) -> None:
    """Copy a random archived mask into `out`. On our problems it may also be the empty mask."""
    archive = porss.search.archive
    parent = int(uniform(porss.search.rng) * (archive.status.length + porss.smallest))
    is_archived = parent < archive.status.length
    for bit in range(out.size):
        out[bit] = archive.masks[parent, bit] & is_archived


@inlined
def _cross(porss: Porss, one: np.ndarray, other: np.ndarray) -> None:
    """Swap the bits after a random one, or else each bit by a fair coin."""
    rng = porss.search.rng
    first = 1 + int(uniform(rng) * one.size) if porss.one_point else 0
    for bit in range(first, one.size):
        if one[bit] != other[bit] and (porss.one_point or uniform(rng) < 0.5):
            one[bit], other[bit] = other[bit], one[bit]


@inlined
def _mutate(porss: Porss, mask: np.ndarray) -> None:
    """Flip each bit with probability 1/n, by drawing the gaps between flips."""
    log_stay = math.log1p(-1 / mask.size)  # of the chance that a bit stays as it is
    bit = -1
    while True:
        bit += 1 + int(math.log1p(-uniform(porss.search.rng)) / log_stay)
        if bit >= mask.size:
            return
        mask[bit] = not mask[bit]


class PORSS(ArchiveAlgorithm):
    """Pareto optimisation for subset selection with recombination.

    Each step crosses two archived masks into two children, flips each of their bits with
    probability 1/n, and offers both to the archive. Under a `max_size` of k, masks of fewer than 2k
    members stay as parents, though not in the result. With no termination the budget is the
    authors' 2e k^2 n evaluations, but at most a million. Like `POSS`, it solves any binary problem.

    Parameters
    ----------
    crossover : {"uniform", "one_point"}
    compiled
        False sends every evaluation through pymoo's evaluator, even where kernels could do it.
    **options
        Options of pymoo's `Algorithm`, such as `termination`, `seed` or `callback`.

    References
    ----------
    Qian, Bian and Feng, "Subset Selection by Pareto Optimization with Recombination", AAAI 2020.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pepd_pymoo import EnsemblePruningProblem, Pool
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> minimize(EnsemblePruningProblem(pool, mu=1), PORSS(), seed=1).F.tolist()
    [[0.25, 1.0], [0.0, 3.0]]
    """

    _own_keywords = ("crossover", "compiled")

    def __init__(
        self, crossover: str = "uniform", *, compiled: bool = True, **options: Any
    ) -> None:
        super().__init__(compiled=compiled, **options)
        check_choice("crossover", crossover, ("uniform", "one_point"))
        self.crossover = crossover

    def _budget(self, problem: Problem, requested: Termination | None) -> list[Termination]:
        if requested:
            return []
        _, max_size = size_range(problem)
        n_eval = round(2 * math.e * max_size**2 * problem.n_var)
        return [MaximumFunctionCallTermination(min(n_eval, MOST_EVALUATIONS))]

    def _new_search(self) -> CompiledSearch:
        problem = self.problem
        smallest, max_size = size_range(problem)
        # Ours: a pruning starts with one member beside the empty mask, so there is always a front.
        start = np.zeros(problem.n_var, bool)
        start[self.random_state.integers(problem.n_var)] = smallest
        # Ours: unless size is an objective, oversized masks would push out the allowed ones.
        has_size_objective = as_subsets(problem) and "size" in problem.objectives
        state = Porss(
            search=new_search(problem, start[None], self.random_state),
            one_point=self.crossover == "one_point",
            smallest=smallest,
            max_size=max_size,
            largest=2 * max_size - 1 if has_size_objective else max_size,
            sibling=np.zeros_like(start),
            status=np.zeros((), STATUS),
        )
        return CompiledSearch(state)

    def front(self) -> ScoredMasks:
        masks, F, violation = super().front()
        _, max_size = size_range(self.problem)
        allowed = masks.sum(axis=1) <= max_size
        return ScoredMasks(masks[allowed], F[allowed], violation)
