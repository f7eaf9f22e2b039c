"""POSS with variable-depth search (VDS): the algorithm of PEP and PEPD.

Read the plain Python version in docs/method/method.md first: the tests prove that this file gives
the same run, draw for draw. Step numbers refer to that page, and "ours" marks a departure from the
papers. There is no loop here: `_advance` takes in one batch of scores and asks for the next.
"""

import math
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pymoo.core.problem import Problem
from pymoo.core.termination import Termination

from pepd_pymoo._checks import check_count, check_flag
from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import clear, copy, uniform
from pepd_pymoo._compile._structs import Mask, unpack
from pepd_pymoo.algorithms._archive import offer
from pepd_pymoo.algorithms._mask_set import (
    MaskSet,
    add,
    is_crowded,
    new_mask_set,
    with_larger_table,
)
from pepd_pymoo.algorithms._state import SearchState, draw_direction, new_search, weighted_sum
from pepd_pymoo.algorithms.running._driver import ArchiveAlgorithm
from pepd_pymoo.algorithms.running._limits import MaximumIterationTermination
from pepd_pymoo.algorithms.running._protocol import is_heavy, size_range
from pepd_pymoo.algorithms.running._search import CompiledSearch
from pepd_pymoo.algorithms.running._starts import (
    SamplingLike,
    check_sampling,
    single_member,
    starting_masks,
    trim,
)
from pepd_pymoo.algorithms.running._variation import Operator, Variation, check_operator
from pepd_pymoo.objectives._batch import size_of
from pepd_pymoo.objectives._scorer import CachePolicy

STATUS = np.dtype(
    [
        ("has_begun", np.bool_),  # whether the first mask has been offered to the archive
        ("walking", np.bool_),  # whether the batch holds the neighbours in a VDS walk
        ("empty_is_parent", np.bool_),  # whether the empty mask can be drawn as a parent
    ]
)


class Poss(NamedTuple):
    """The state of a run. A walk is one variable-depth search: it flips each bit at most once."""

    search: SearchState
    vds: int  # a flag; a compiled state has no bool fields
    min_size: int  # 1 on our problems, where the empty mask is no solution
    max_size: int
    own_selection: int  # whether a user's operator takes the place of the paper's
    own_mutation: int
    status: Annotated[Any, STATUS, 0]
    flipped: Mask  # the bits that the current walk has flipped
    walked: MaskSet  # the masks from which a walk has started

    def advance(self) -> callback:
        return _advance

    def with_room(self) -> Self:
        return self._replace(walked=with_larger_table(self.walked))


@callback
def _advance(address: int) -> int:
    """Take in the scores that were asked for, and ask for the next."""
    poss = unpack(address, Poss)
    if is_crowded(poss.walked):
        return 0  # Python calls `with_room`, and then this function again.
    search = poss.search
    status = poss.status
    mask = search.batch.mask
    is_first = not status.has_begun
    status.has_begun = True

    # Offer the first mask (step 1), a child (step 2.2), or the next mask of a walk.
    row = _take_best_flip(poss) if status.walking else 0
    size = size_of(mask)
    accepted = size >= poss.min_size and offer(search.archive, search.batch, row)
    if size == 0 and not accepted:
        # PEP never loses the empty mask. It is no solution, so we keep it outside the archive.
        status.empty_is_parent = True
        accepted = True  # so that it may start a walk

    # Step 2.2: an accepted child starts a walk. Ours: only once, since a repeat finds nothing new.
    is_child = not (is_first or status.walking)
    if is_child and accepted and poss.vds and add(poss.walked, mask):
        status.walking = True
        clear(poss.flipped)
        draw_direction(search, address)

    # Ask for the neighbours of the walk's mask or, once there are none, for a new child.
    search.progress.n_flips = _list_flips(poss, size) if status.walking else 0
    status.walking = search.progress.n_flips > 0
    if not status.walking:
        if not is_first:
            search.progress.n_iterations += 1
        _make_child(poss)
    return 1


@inlined
def _make_child(poss: Poss) -> None:
    """Step 2.1: pick a parent uniformly, and flip each of its bits with probability 1/n."""
    archive = poss.search.archive
    child = poss.search.batch.mask
    rng = poss.search.rng
    clear(child)
    if not poss.own_selection:
        n_parents = archive.status.length + poss.status.empty_is_parent
        parent = np.int64(uniform(rng) * n_parents)
        if parent < archive.status.length:  # Otherwise the parent is the empty mask.
            copy(child, archive.masks[parent])
    if not poss.own_mutation:
        for bit in range(child.size):
            child[bit] ^= uniform(rng) * child.size < 1
    poss.search.progress.awaits_variation = poss.own_selection | poss.own_mutation


@inlined
def _list_flips(poss: Poss, size: int) -> int:
    """VDS: list and count the bits that this walk has not flipped. Ours: it keeps to `max_size`."""
    batch = poss.search.batch
    n_flips = 0
    for bit in range(batch.mask.size):
        batch.flips[np.uint64(n_flips)] = bit
        n_flips += (not poss.flipped[bit]) & ((size < poss.max_size) | batch.mask[bit])
    return n_flips


@inlined
def _take_best_flip(poss: Poss) -> int:
    """VDS: flip the bit that gives the lowest g, even if g gets worse; return its row in the batch.

    Ties go to the lowest index. Ours: under constraints, the least violation comes first.
    """
    batch = poss.search.batch
    best = 0
    least_violation = math.inf
    lowest = math.inf
    for i in range(poss.search.progress.n_flips):
        violation = batch.violation[i]
        g = weighted_sum(poss.search.direction, batch.F, i)
        if violation < least_violation or (violation == least_violation and g < lowest):
            best = i
            least_violation = violation
            lowest = g
    bit = batch.flips[best]
    batch.mask[bit] = not batch.mask[bit]
    poss.flipped[bit] = True
    return best


class POSS(ArchiveAlgorithm):
    """Pareto optimisation for subset selection with variable-depth search (VDS).

    `POSS()` is the search of PEP and PEPD. The POSS of Qian, Yu and Zhou (NIPS 2015) has no VDS and
    starts from the empty mask: ``POSS(vds=False, sampling=np.zeros(n_var, bool))``.

    It solves any binary pymoo problem. With two objectives VDS descends the first, and with more a
    random weighted sum of all but the last (or all but size and cost). On our problems it runs
    compiled, to the same archive and the same `n_eval`.

    Parameters
    ----------
    iterations
        The number of children. Without it and without a termination, the budget is the paper's
        ceil(n^2 ln n). With both, the run ends at whichever comes first.
    vds
        Whether an accepted child starts a walk, which scores n(n + 1) / 2 masks.
    sampling
        Where to start: masks, such as an earlier `result.X`, a pymoo Population or Sampling, or a
        function `sampling(n_var, rng)` that returns a mask. By default, one random mask.
    selection, mutation
        Operators in place of the paper's: pymoo's, or functions, which numba may have compiled.
        `selection(F, rng)` returns the parent's row in the archive, and `mutation(mask, rng)`
        changes a copy of the parent in place.
    compiled
        False sends every evaluation through pymoo's evaluator, even where kernels could do it.
    **options
        Options of pymoo's `Algorithm`, such as `termination`, `seed` or `callback`.

    References
    ----------
    Qian, Yu and Zhou, "Pareto Ensemble Pruning", AAAI 2015.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pepd_pymoo import EnsemblePruningProblem, Pool
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 0, 0], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> minimize(EnsemblePruningProblem(pool, mu=1), POSS(100), seed=1).F.tolist()
    [[0.25, 1.0], [0.0, 3.0]]
    """

    _own_keywords = ("iterations", "vds", "sampling", "selection", "mutation", "compiled")

    def __init__(
        self,
        iterations: int | None = None,
        *,
        vds: bool = True,
        sampling: SamplingLike | None = None,
        selection: Operator | None = None,
        mutation: Operator | None = None,
        compiled: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(compiled=compiled, **options)
        self.iterations = None if iterations is None else check_count("iterations", iterations)
        self.vds = check_flag("vds", vds)
        self.sampling = check_sampling(sampling)
        self.selection = check_operator("selection", selection)
        self.mutation = check_operator("mutation", mutation)

    def _budget(self, problem: Problem, requested: Termination | None) -> list[Termination]:
        if self.iterations is not None:
            return [MaximumIterationTermination(self.iterations)]
        if requested:
            return []
        n = problem.n_var
        n_iterations = max(math.ceil(n * n * math.log(n)), 1)
        return [MaximumIterationTermination(n_iterations)]

    def _cache_policy(self) -> CachePolicy:
        # Walks cross each other, so half of their neighbours are already in the cache.
        return CachePolicy.NEIGHBOURS if self.vds and is_heavy(self.problem) else CachePolicy.MASKS

    def _new_search(self) -> CompiledSearch:
        n = self.problem.n_var
        min_size, max_size = size_range(self.problem)
        starts = self._starting_masks(max_size)
        is_solution = starts.sum(axis=1) >= min_size
        status = np.zeros((), STATUS)
        status["empty_is_parent"] = not is_solution.all()
        starts = starts[is_solution]
        if not len(starts):
            # Ours: a random member joins the empty mask, so that there is always a front.
            starts = single_member(n, self.random_state)
        state = Poss(
            search=new_search(self.problem, starts, self.random_state),
            vds=self.vds,
            min_size=min_size,
            max_size=max_size,
            own_selection=self.selection is not None,
            own_mutation=self.mutation is not None,
            status=status,
            flipped=np.zeros(n, bool),
            walked=new_mask_set(n),
        )
        if self.selection is None and self.mutation is None:
            return CompiledSearch(state)
        return CompiledSearch(state, Variation(self.selection, self.mutation, self))

    def _starting_masks(self, max_size: int) -> np.ndarray:
        """Step 1. Ours: the random mask is neither empty nor too large."""
        if self.sampling is not None:
            return starting_masks(self.sampling, self)
        mask = np.zeros(self.problem.n_var, bool)
        while not mask.any():
            mask = self.random_state.random(mask.size) < 0.5
        trim(mask, max_size, self.random_state)
        return mask[None]
