"""What every compiled search holds, and the direction in which its walks descend."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pymoo.core.problem import Problem

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import call, uniform
from pepd_pymoo._compile._structs import Address, Floats, Ints, unpack
from pepd_pymoo.algorithms._archive import Archive, new_archive
from pepd_pymoo.algorithms.running._protocol import as_subsets
from pepd_pymoo.objectives import Batch, new_batch

PROGRESS = np.dtype(
    [
        ("n_flips", np.int64),  # in the open batch. With none, it asks about its mask itself.
        ("n_iterations", np.int64),  # the search sets these two, and the loop the others
        ("n_scored", np.int64),  # of the open batch
        ("n_eval", np.int64),  # before the open batch
        ("awaits_variation", np.int64),  # whether a user's operators have yet to finish its mask
    ]
)


class Direction(NamedTuple):
    """A weighted sum of the objectives that say how good a subset is. In the paper it is g."""

    descended: Ints  # all but size and cost; on other problems, all but the last objective
    weights: Floats  # one for each of those
    spent: int  # the cost, or the last objective of another problem; -1 if there is none
    draw: Address  # `_draw_weights`, if there are several


class SearchState(NamedTuple):
    """What every search has. Each one's state begins with it, in a field named `search`.

    So the state's address is also that of its `SearchState`, and of its `Batch`.
    """

    batch: Batch
    archive: Archive
    progress: Annotated[Any, PROGRESS, 0]
    direction: Direction
    rng: np.random.Generator
    excess: Floats  # by which each of the batch exceeds the constraints; negative if it has room


def new_search(problem: Problem, first_mask: np.ndarray, rng: np.random.Generator) -> SearchState:
    """Return a search that asks for the score of its first mask."""
    names = ["error"] * (problem.n_obj - 1) + ["cost"]
    if subsets := as_subsets(problem):
        names = [name if name in subsets.amounts else "error" for name in subsets.objectives]
    descended = [i for i, name in enumerate(names) if name not in ("size", "cost")] or [0, 1]
    direction = Direction(
        descended=np.array(descended, np.int64),
        weights=np.ones(len(descended)),
        spent=names.index("cost") if "cost" in names else -1,
        draw=_draw_weights if len(descended) > 1 else None,
    )
    archive = new_archive(np.zeros((0, problem.n_var), bool), np.zeros((0, problem.n_obj)))
    batch = new_batch(first_mask, problem.n_obj)
    return SearchState(
        batch, archive, np.zeros((), PROGRESS), direction, rng, np.zeros(problem.n_var)
    )


@inlined
def count_members(mask: np.ndarray) -> int:
    size = 0
    for member in range(mask.size):
        size += mask[member]
    return size


@inlined
def ask_next_mask(search: SearchState, n_swept: np.ndarray, n_masks: int, max_size: int) -> bool:
    """Go once through all masks of a small problem, so its front is exact; say if one is left."""
    mask = search.batch.mask
    while n_swept[0] + 1 < n_masks:
        n_swept[0] += 1
        bits, size = n_swept[0] ^ (n_swept[0] >> 1), 0  # Gray's code: one flip at a time
        for member in range(mask.size):
            mask[member] = (bits >> member) & 1
            size += mask[member]
        if size <= max_size:
            search.progress.n_flips = 0
            return True
    return False


@inlined
def height(direction: Direction, F: np.ndarray, i: int) -> float:
    """Return the weighted sum of the scores `F[i]`."""
    total, k = 0.0, direction.weights.size
    while k:
        k -= 1
        total += direction.weights[k] * F[i, direction.descended[k]]
    return total


@inlined
def draw_direction(search: SearchState, address: int) -> None:
    if search.direction.draw:
        call(search.direction.draw, address)


@callback
def _draw_weights(address: int) -> int:
    """Weigh the objectives at random, on the scale by which two archived masks differ."""
    _, archive, _, direction, rng, _ = unpack(address, SearchState)
    one, other = int(uniform(rng) * archive.held.length), int(uniform(rng) * archive.held.length)
    for k, objective in enumerate(direction.descended):
        gap = archive.F[one, objective] - archive.F[other, objective]
        scale, weight = abs(gap if gap else archive.F[one, objective]), -math.log(1 - uniform(rng))
        direction.weights[k] = weight / scale if 0 < scale < math.inf else weight
    return 0
