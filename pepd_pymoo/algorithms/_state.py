"""What every compiled search holds, and the direction in which its walks descend."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pymoo.core.problem import Problem

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import call, copy, uniform
from pepd_pymoo._compile._structs import Address, Floats, Ints, Masks, shared, unpack
from pepd_pymoo.algorithms._archive import Archive, new_archive, offer
from pepd_pymoo.algorithms.running._protocol import as_subsets
from pepd_pymoo.objectives._batch import Batch, new_batch

PROGRESS = np.dtype(
    [
        # The search sets these.
        ("n_flips", np.int64),  # the neighbours in the batch; 0 if it asks about the mask itself
        ("n_iterations", np.int64),
        ("awaits_variation", np.int64),  # whether a user's operators have yet to finish the mask
        # The loop that runs it sets these.
        ("n_scored", np.int64),  # the rows of the batch that have their scores
        ("n_eval", np.int64),  # the evaluations before this batch
        ("n_starts_left", np.int64),  # the starting masks that come after this batch
    ]
)


class Direction(NamedTuple):
    """The weighted sum of objectives that a walk lowers. In the paper it is the objective g."""

    descended: Ints  # columns of F: all but size and cost, or on other problems all but the last
    weights: Floats  # one for each of those
    cost_column: int  # on other problems, the last objective; -1 if there is no cost
    draw: Address  # `_draw_weights`, if several objectives are descended


class SearchState(NamedTuple):
    """What every search has. Each one's state begins with it, in a field named `search`.

    So the state's address is also that of its `SearchState`, and of its `Batch`.
    """

    batch: Batch
    archive: Archive
    progress: Annotated[Any, PROGRESS, 0]
    direction: Direction
    rng: np.random.Generator
    excess: Floats  # for each row of the batch: its violation, or its slack as a negative number
    starts: Masks  # the starting masks
    take_start: Address  # `_take_start`, if there are several starting masks


def new_search(problem: Problem, starts: np.ndarray, rng: np.random.Generator) -> SearchState:
    """Return a search that asks for the scores of its starting masks.

    All but the last go straight to the archive. The search's own steps begin with the last.
    """
    progress = np.zeros((), PROGRESS)
    progress["n_starts_left"] = len(starts) - 1
    return SearchState(
        batch=new_batch(starts[0].copy(), problem.n_obj),
        archive=new_archive(np.zeros((0, problem.n_var), bool), np.zeros((0, problem.n_obj))),
        progress=progress,
        direction=_new_direction(problem),
        rng=rng,
        excess=np.zeros(problem.n_var),
        starts=shared(starts),
        take_start=_take_start if len(starts) > 1 else None,
    )


@callback
def _take_start(address: int) -> int:
    """Offer the starting mask that was scored, and ask for the next one."""
    search = unpack(address, SearchState)
    offer(search.archive, search.batch, 0)
    next_start = len(search.starts) - search.progress.n_starts_left
    copy(search.batch.mask, search.starts[next_start])
    search.progress.n_starts_left -= 1
    return 1


def _new_direction(problem: Problem) -> Direction:
    if subsets := as_subsets(problem):
        names = subsets.objectives
        descended = [j for j, name in enumerate(names) if name not in subsets._size_and_cost]
        has_cost = "cost" in names and "cost" in subsets._size_and_cost
        cost_column = names.index("cost") if has_cost else -1
    else:
        descended = list(range(problem.n_obj - 1))
        cost_column = problem.n_obj - 1
    if not descended:  # Size and cost are the only objectives.
        descended = [0, 1]
    return Direction(
        descended=np.array(descended, np.int64),
        weights=np.ones(len(descended)),
        cost_column=cost_column,
        draw=_draw_weights if len(descended) > 1 else None,
    )


@inlined
def weighted_sum(direction: Direction, F: np.ndarray, i: int) -> float:
    """Return the direction's weighted sum of the scores `F[i]`."""
    total = 0.0
    k = direction.weights.size
    while k:
        k -= 1
        total += direction.weights[k] * F[i, direction.descended[k]]
    return total


@inlined
def draw_direction(search: SearchState, address: int) -> None:
    """Draw new weights for the next walk, if it has more than one objective to lower."""
    if search.direction.draw:
        call(search.direction.draw, address)


@callback
def _draw_weights(address: int) -> int:
    """Draw a weight for each objective, scaled by how much two archived masks differ in it."""
    search = unpack(address, SearchState)
    F = search.archive.F
    one = int(uniform(search.rng) * search.archive.status.length)
    other = int(uniform(search.rng) * search.archive.status.length)
    for k, objective in enumerate(search.direction.descended):
        gap = F[one, objective] - F[other, objective]
        scale = abs(gap if gap else F[one, objective])
        weight = -math.log(1 - uniform(search.rng))
        search.direction.weights[k] = weight / scale if 0 < scale < math.inf else weight
    return 0
