"""POSSPlus's walks on a problem of which nothing is known but that its variables are bits.

No objective need be a size, and there may be constraints. So each walk draws its own mix of the
objectives, and the search learns what each flip does to each objective and to the constraints.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined, kernel
from pepd_pymoo._compile._llvm import clear, copy, uniform
from pepd_pymoo._compile._structs import Floats, Floats2D, Ints, unpack
from pepd_pymoo.algorithms._archive import offer
from pepd_pymoo.algorithms._state import SearchState
from pepd_pymoo.algorithms.poss_plus._sweep import ask_next_mask


class GeneralTuning(NamedTuple):
    """The constants of POSSPlus on other problems than ours."""

    n_tried: int = 14  # flips in a step
    patience: int = 20  # the most steps that a walk goes on without improving
    tabu: int = 10  # the most steps for which a flipped bit stays as it is
    learning_rate: float = 0.7
    curiosity: float = 1.0  # the typical effects that a flip gains by waiting for its turn
    price_step: float = 1.2  # the factor by which the price of violation rises or falls in a step
    crossover: float = 0.3  # the share of walks that start between two archived masks
    most_steps: int = 40  # of one walk, so that a small budget still serves many mixes
    chebyshev: float = 0.5  # the share of walks that lower their worst objective, and not the sum


WALK = np.dtype(
    [
        ("step", np.int64),  # counted over all walks
        ("end", np.int64),  # the step at which the walk ends at the latest
        ("idle", np.int64),  # the steps since the walk last improved
        ("record", np.float64),  # its lowest value among masks of the least violation,
        ("violation", np.float64),  # and that violation
        ("price", np.float64),  # a Lagrange multiplier for the constraints
        ("is_chebyshev", np.int64),
    ]
)


class General(NamedTuple):
    """A point is a mask's objectives and, last, its signed excess over the constraints."""

    search: SearchState
    tuning: GeneralTuning
    n_masks: int  # 2 ** n_var, or 0 if that is too many to go through
    n_swept: Ints  # (1,)
    walk: Annotated[Any, WALK, 0]
    point: Floats  # that of the walk's mask
    weights: Floats  # (n_obj + 1,): the walk's, each over its objective's range
    ideal: Floats  # (n_obj,): the lowest of each objective in the archive
    effects: Floats2D  # (n_var, n_obj + 1): what setting each bit does to the point
    last_tried: Ints  # (n_var,): a step number
    tabu_until: Ints
    trial: Floats  # scratch, a point
    values: Floats  # scratch, (n_var,)

    def advance(self) -> callback:
        return _advance


def new_general(search: SearchState, tuning: GeneralTuning, n_masks: int) -> General:
    n_var, n_obj = search.batch.F.shape
    walk = np.zeros((), WALK)
    walk["price"] = 1.0
    return General(
        search=search,
        tuning=tuning,
        n_masks=n_masks,
        n_swept=np.full(1, -1, np.int64),  # so that the sweep begins with the empty mask
        walk=walk,
        point=np.zeros(n_obj + 1),
        weights=np.zeros(n_obj + 1),
        ideal=np.zeros(n_obj),
        effects=np.zeros((n_var, n_obj + 1)),
        last_tried=np.zeros(n_var, np.int64),
        tabu_until=np.zeros(n_var, np.int64),
        trial=np.zeros(n_obj + 1),
        values=np.zeros(n_var),
    )


@callback
def _advance(address: int) -> int:
    state = unpack(address, General)
    search = state.search
    walk = state.walk
    batch = search.batch
    progress = search.progress
    n_flips = progress.n_flips
    is_first = walk.step == 0
    for i in range(max(n_flips, 1)):
        batch.mask[batch.flips[i]] ^= n_flips > 0
        offer(search.archive, batch, i)
        batch.mask[batch.flips[i]] ^= n_flips > 0
    if n_flips:
        _learn(state, n_flips)
        _take_step(state, n_flips)
    else:
        _read_point(search, 0, state.point)

    if 2 * progress.n_eval >= state.n_masks and ask_next_mask(
        search, state.n_swept, state.n_masks, batch.mask.size
    ):
        walk.idle = state.tuning.patience + 1
    elif is_first and not n_flips:  # Every flip is tried once, so that each has an effect.
        for bit in range(batch.mask.size):
            batch.flips[bit] = bit
        progress.n_flips = batch.mask.size
    elif is_first or walk.idle > state.tuning.patience or walk.step >= walk.end:
        _begin_walk(state)
    else:
        _ask_shortlist(state)
    return 1


@kernel
def _read_point(search: SearchState, i: int, out: np.ndarray) -> None:
    for objective in range(out.size - 1):
        out[objective] = search.batch.F[i, objective]
    out[out.size - 1] = search.excess[i]


@kernel
def _value(state: General, point: np.ndarray) -> float:
    """Return the walk's mix of a point's objectives."""
    total, worst = 0.0, -math.inf
    for objective in range(state.ideal.size):
        distance = state.weights[objective] * (point[objective] - state.ideal[objective])
        total, worst = total + distance, max(worst, distance)
    # A little of the sum keeps the other objectives from drifting.
    return worst + 0.1 * total if state.walk.is_chebyshev else total


@kernel
def _priced(state: General, point: np.ndarray) -> float:
    last = point.size - 1
    return _value(state, point) + state.walk.price * state.weights[last] * point[last]


@inlined
def _learn(state: General, n_flips: int) -> None:
    batch = state.search.batch
    for i in range(n_flips):
        bit = batch.flips[i]
        sign, rate = 1 - 2 * batch.mask[bit], state.tuning.learning_rate if state.walk.step else 1.0
        _read_point(state.search, i, state.trial)
        for column in range(state.trial.size):
            effect = sign * (state.trial[column] - state.point[column])
            if math.isfinite(effect):
                state.effects[bit, column] += rate * (effect - state.effects[bit, column])
        state.last_tried[bit] = state.walk.step


@inlined
def _take_step(state: General, n_flips: int) -> None:
    """Make the best flip of the shortlist, even if it is for the worse."""
    search, walk, best, lowest = state.search, state.walk, 0, math.inf
    for i in range(n_flips):
        _read_point(search, i, state.trial)
        value = _priced(state, state.trial)
        if value < lowest:
            best, lowest = i, value
    bit, violation = search.batch.flips[best], search.batch.violation[best]
    search.batch.mask[bit] ^= True
    _read_point(search, best, state.point)
    walk.step += 1
    state.tabu_until[bit] = walk.step + math.ceil(uniform(search.rng) * state.tuning.tabu)

    # The price swings the walk to and fro across the constraints' boundary, where the best lie.
    factor = state.tuning.price_step if violation > 0 else 1 / state.tuning.price_step
    walk.price = min(max(walk.price * factor, 1e-3), 1e3)
    value, walk.idle = _value(state, state.point), walk.idle + 1
    if violation < walk.violation or (violation == walk.violation and value < walk.record):
        walk.idle, walk.record, walk.violation = 0, value, violation


@inlined
def _begin_walk(state: General) -> None:
    """Draw a mix of the objectives, and start at the archive's best mask for it."""
    search, walk, F, rng = state.search, state.walk, state.search.archive.F, state.search.rng
    length, n_obj, total = search.archive.held.length, state.ideal.size, 0.0
    for column in range(n_obj + 1):
        span, low, high = 1e-300, math.inf, -math.inf
        for bit in range(len(state.effects)):
            span += abs(state.effects[bit, column]) / len(state.effects)
        if column == n_obj:  # At a price of 1, a typical flip's excess weighs as its value does.
            state.weights[column] = total / span if span > 1e-300 else 0.0
            break
        for row in range(length):
            low, high = min(low, F[row, column]), max(high, F[row, column])
        # Squared, the draws often favour one objective, which stretches the front's ends.
        weight = math.log(1 - uniform(rng)) ** 2 + 1e-9
        state.ideal[column], state.weights[column] = low - span, weight / (high - low + span)
        total += state.weights[column] * span
    walk.is_chebyshev = uniform(rng) < state.tuning.chebyshev
    start, walk.record = 0, math.inf
    for row in range(length):
        value = _value(state, F[row])
        if value < walk.record:
            start, walk.record = row, value
    copy(search.batch.mask, search.archive.masks[start])
    clear(state.tabu_until)
    walk.idle, walk.violation = 0, search.archive.held.violation
    walk.end = walk.step + state.tuning.most_steps
    if uniform(rng) < state.tuning.crossover:
        # A child of two, with about two bits flipped, gets out of basins that no walk leaves.
        other, walk.record = int(uniform(rng) * length), math.inf
        for bit in range(search.batch.mask.size):
            if uniform(rng) < 0.5:
                search.batch.mask[bit] = search.archive.masks[other, bit]
            search.batch.mask[bit] ^= uniform(rng) * search.batch.mask.size < 2
    # The archive keeps no excess, so the start is scored again.
    search.progress.n_flips, search.progress.n_iterations = 0, search.progress.n_iterations + 1


@inlined
def _ask_shortlist(state: General) -> None:
    """Ask for the flips that the learned effects favour, or that have waited long."""
    batch, values, step, typical = state.search.batch, state.values, state.walk.step, 0.0
    here, n_var = _priced(state, state.point), values.size
    for bit in range(n_var):
        for column in range(state.trial.size):
            change = (1 - 2 * batch.mask[bit]) * state.effects[bit, column]
            state.trial[column] = state.point[column] + change
        value = _priced(state, state.trial) - here
        values[bit] = value if math.isfinite(value) else 0.0
        typical += abs(values[bit]) / n_var
    n_flips = min(state.tuning.n_tried, (n_var + 1) // 2)
    bonus = state.tuning.curiosity * (typical or 1.0) * n_flips / n_var
    for bit in range(n_var):
        values[bit] -= bonus * (step - state.last_tried[bit]) * uniform(state.search.rng)
        values[bit] += 1e6 * (typical or 1.0) * (state.tabu_until[bit] > step)
    for i in range(n_flips):
        best = 0
        for bit in range(n_var):
            best = bit if values[bit] < values[best] else best
        batch.flips[i], values[best] = best, math.inf
    state.search.progress.n_flips = n_flips
