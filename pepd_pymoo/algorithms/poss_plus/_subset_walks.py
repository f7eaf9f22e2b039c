"""POSSPlus on our problems: short tabu walks from the archive, over the most promising flips.

In each step a walk scores a shortlist of flips, offers them to the archive, and makes the best one.
It lowers g: the paper's first objective or, if there are more, a random weighted sum of them.
"""

import math
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import clear, copy, uniform
from pepd_pymoo._compile._structs import Floats, Ints, unpack
from pepd_pymoo.algorithms._archive import offer
from pepd_pymoo.algorithms._dominance_filter import is_no_worse
from pepd_pymoo.algorithms._state import SearchState, draw_direction, weighted_sum
from pepd_pymoo.algorithms.poss_plus._merits import Merits, learn, new_merits, shortlist
from pepd_pymoo.algorithms.poss_plus._sweep import ask_next_mask
from pepd_pymoo.objectives._batch import size_of

RESTART_MEMBERS = 100  # the largest pool that gets its full share of restarts


class Tuning(NamedTuple):
    """The constants of the search. Pools of over 100 members get fewer `restarts` than it says."""

    focus: float = 0.7  # the share of walks that start at the lowest g
    size_spread: float = 2.0  # the median distance of a walk's target size from its start
    patience: int = 25  # the most steps that a walk goes on without improving
    first_patience: int = 4  # the first walk's patience; it grows by one in every two walks
    n_tried: int = 16  # the mean number of flips tried in a step
    tabu: int = 4  # the most steps for which a dropped member stays out; one added stays for one
    learning_rate: float = 0.15
    curiosity: float = 1.5  # the priority that a member gains in n_var steps of waiting
    weighs_costs: int = True  # whether walks trade g against the members' costs
    restarts: float = 0.25  # the share of later walks that start afresh, from one random member
    first_restart: int = 100  # the number of walks before the first restart
    restart_size: int = 8  # the largest target size of a restart
    restart_tried: int = 40  # `n_tried` in a restart

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pymoo copies the algorithm for each run, and this would be slow to copy.


WALK = np.dtype(
    [
        ("step", np.int64),  # counted over all walks
        ("size", np.int64),  # of the mask
        ("sign", np.int64),  # 1 if this step adds a member, -1 if it drops one
        ("target", np.int64),  # the size that the walk heads for, and then stays near
        ("n_tried", np.int64),  # the mean length of its shortlists
        ("price", np.float64),  # what a unit of cost is worth in g
        ("lowest", np.float64),  # the lowest g so far at the target
        ("idle", np.int64),  # the steps since then
    ]
)


class SubsetWalks(NamedTuple):
    """The state of a run. Each walk stays near one size, so two steps swap one member."""

    search: SearchState
    tuning: Tuning
    max_size: int
    n_masks: int  # 2 ** n_var, or 0 if that is too many to go through
    n_swept: Ints  # (1,): how far `ask_next_mask` has gone through them
    merits: Merits
    walk: Annotated[Any, WALK, 0]
    values: Floats  # scratch, (n_var,): each flip's g, plus the price of its cost

    def advance(self) -> callback:
        return _advance


def new_subset_walks(
    search: SearchState, tuning: Tuning, max_size: int, n_masks: int
) -> SubsetWalks:
    """Return the state of a search whose last starting mask is a single member."""
    n_var = search.batch.mask.size
    walk = np.zeros((), WALK)
    walk["size"] = 1
    walk["target"] = min(2, max_size)
    walk["lowest"] = math.inf
    walk["n_tried"] = tuning.n_tried
    # The more pairs of members there are, the less likely a restart is to hit a better subset.
    restarts = tuning.restarts * min(RESTART_MEMBERS / n_var, 1) ** 2
    return SubsetWalks(
        search=search,
        tuning=tuning._replace(restarts=restarts),
        max_size=max_size,
        n_masks=n_masks,
        n_swept=np.zeros(1, np.int64),
        merits=new_merits(n_var, tuning.learning_rate, tuning.curiosity / n_var),
        walk=walk,
        values=np.zeros(n_var),
    )


@callback
def _advance(address: int) -> int:
    """Take in the scores that were asked for, and ask for the next."""
    state = unpack(address, SubsetWalks)
    search = state.search
    tuning = state.tuning
    best = _rate_flips(state)
    _offer_batch(state, best)
    if search.progress.n_flips:
        _take_step(state, best)

    # A small problem is swept once the walks have spent half of what that takes.
    sweeps = 2 * search.progress.n_eval >= state.n_masks
    if sweeps and ask_next_mask(search, state.n_swept, state.n_masks, state.max_size):
        state.walk.idle = tuning.patience + 1  # so that a new walk follows the sweep
        return 1
    patience = min(tuning.first_patience + search.progress.n_iterations // 2, tuning.patience)
    if state.walk.idle > patience:
        draw_direction(search, address)
        _begin_walk(state)
        may_restart = search.progress.n_iterations > tuning.first_restart
        if may_restart and uniform(search.rng) < tuning.restarts:
            _restart(state)
    _ask_shortlist(state)
    return 1


@inlined
def _begin_walk(state: SubsetWalks) -> None:
    """Start from an archived mask, and draw a target size near its own."""
    search = state.search
    walk = state.walk
    direction = search.direction
    rng = search.rng
    F = search.archive.F
    length = search.archive.status.length
    start = int(uniform(rng) * length)
    walk.price = 0.0
    if uniform(rng) < state.tuning.focus:
        for row in range(length):
            is_lower = weighted_sum(direction, F, row) < weighted_sum(direction, F, start)
            start = row if is_lower else start
    elif state.tuning.weighs_costs and direction.cost_column >= 0:
        # The price of cost is the slope from the start to another archived point, each in turn.
        other = search.progress.n_iterations % length
        gain = weighted_sum(direction, F, other) - weighted_sum(direction, F, start)
        slope = gain / (F[start, direction.cost_column] - F[other, direction.cost_column])
        walk.price = slope if 0 < slope < math.inf else 0.0
    copy(search.batch.mask, search.archive.masks[start])
    clear(state.merits.tabu_until)
    walk.size = size_of(search.batch.mask)

    # Cauchy's heavy tails reach every size now and then.
    jump = state.tuning.size_spread * math.tan(math.pi * (uniform(rng) - 0.5))
    walk.target = min(max(np.rint(walk.size + jump), 2), state.max_size)
    walk.lowest = math.inf
    walk.idle = 0
    walk.n_tried = state.tuning.n_tried
    search.progress.n_iterations += 1


@inlined
def _restart(state: SubsetWalks) -> None:
    """Start from one random member: the best small subset may lie far from all archived ones."""
    walk = state.walk
    mask = state.search.batch.mask
    rng = state.search.rng
    clear(mask)
    mask[int(uniform(rng) * mask.size)] = True
    walk.size = 1
    walk.price = 0.0
    walk.n_tried = state.tuning.restart_tried
    # Larger sizes have more subsets, so they get more walks.
    largest = min(state.tuning.restart_size, state.max_size)
    walk.target = math.ceil(largest * math.sqrt(1 - uniform(rng)))


@inlined
def _ask_shortlist(state: SubsetWalks) -> None:
    """Decide whether to add or drop a member, and ask for the scores of the promising ones."""
    walk = state.walk
    batch = state.search.batch
    rng = state.search.rng
    grows = walk.size < walk.target or (walk.size == walk.target and uniform(rng) < 0.5)
    # The first step drops the first mask's only member, so the search starts from nothing.
    walk.sign = 1 if grows and walk.size < state.max_size and walk.step else -1
    length = int(walk.n_tried * (0.5 + uniform(rng))) if walk.size else batch.mask.size
    n_flips = 0
    while not n_flips:
        n_flips = shortlist(state.merits, batch.mask, walk.sign, walk.step, length, batch.flips)
        if not n_flips:
            clear(state.merits.tabu_until)
    state.search.progress.n_flips = n_flips


@inlined
def _rate_flips(state: SubsetWalks) -> int:
    """Learn the members' merits from the scored flips, and return the row of the best flip."""
    search = state.search
    walk = state.walk
    batch = search.batch
    n_flips = search.progress.n_flips
    for i in range(n_flips):
        state.values[i] = weighted_sum(search.direction, batch.F, i)
        if walk.price:
            cost = search.direction.cost_column
            state.values[i] += walk.price * (batch.F[i, cost] - batch.F[0, cost])
    learn(state.merits, batch.flips, n_flips, walk.sign, walk.step, state.values)
    return _choose_flip(state)


@inlined
def _offer_batch(state: SubsetWalks, best: int) -> None:
    """Offer the best neighbour and those that it does not dominate, or else the batch's mask."""
    batch = state.search.batch
    n_flips = state.search.progress.n_flips
    has_flips = n_flips > 0
    if has_flips & (state.walk.size + state.walk.sign == 0):
        return  # The only neighbour is the empty mask.
    for i in range(max(n_flips, 1)):
        if (i == best) | (not is_no_worse(batch.F, best, batch.F, i)):
            batch.mask[batch.flips[i]] ^= has_flips
            offer(state.search.archive, batch, i)
            batch.mask[batch.flips[i]] ^= has_flips


@inlined
def _take_step(state: SubsetWalks, best: int) -> None:
    """Make the best flip of the shortlist, even if it is for the worse."""
    search = state.search
    walk = state.walk
    batch = search.batch
    member = batch.flips[best]
    g = weighted_sum(search.direction, batch.F, best)
    batch.mask[member] ^= True
    walk.step += 1
    walk.size += walk.sign
    longest = state.tuning.tabu if walk.sign < 0 else min(state.tuning.tabu, 1)
    state.merits.tabu_until[member] = walk.step + math.ceil(uniform(search.rng) * longest)
    if abs(walk.size - walk.target) <= 1:
        walk.idle = 0 if g < walk.lowest else walk.idle + 1
        walk.lowest = min(walk.lowest, g)


@inlined
def _choose_flip(state: SubsetWalks) -> int:
    """Return the flip of least violation, then of lowest value; a random one of equals."""
    values = state.values
    violation = state.search.batch.violation
    best = 0
    n_equal = 1
    for i in range(1, state.search.progress.n_flips):
        if violation[i] < violation[best] or (
            violation[i] == violation[best] and values[i] < values[best]
        ):
            best = i
            n_equal = 1
        elif violation[i] == violation[best] and values[i] == values[best]:
            n_equal += 1
            best = i if uniform(state.search.rng) * n_equal < 1 else best
    return best
