"""POSSPlus's walks on a problem of which nothing is known but that its variables are bits.

No objective need be a size, and there may be constraints. So each walk draws its own weights for
the objectives, and the search learns what each flip does to each objective and to the constraints.
"""

import math
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined, kernel
from pepd_pymoo._compile._llvm import clear, copy, uniform
from pepd_pymoo._compile._structs import Floats, Floats2D, Ints, unpack
from pepd_pymoo.algorithms._archive import offer
from pepd_pymoo.algorithms._state import SearchState
from pepd_pymoo.algorithms.poss_plus._sweep import ask_next_mask

TINY = 1e-300  # keeps a divisor above 0


class GeneralTuning(NamedTuple):
    """The constants of POSSPlus on other problems than ours."""

    n_tried: int = 14  # flips in a step
    patience: int = 20  # the most steps that a walk goes on without improving
    tabu: int = 10  # the most steps for which a flipped bit stays as it is
    learning_rate: float = 0.7
    curiosity: float = 1.0  # the bonus of a flip that has waited a full round, in typical effects
    price_step: float = 1.2  # the factor by which the price of violation rises or falls in a step
    crossover: float = 0.3  # the share of walks that start between two archived masks
    most_steps: int = 40  # of one walk, so that a small budget still allows many weightings
    chebyshev: float = 0.5  # the share of walks that lower their worst objective, and not the sum

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pymoo copies the algorithm for each run, and this would be slow to copy.


WALK = np.dtype(
    [
        ("step", np.int64),  # counted over all walks
        ("end", np.int64),  # the step at which the walk ends at the latest
        ("idle", np.int64),  # the steps since the walk last improved
        ("lowest", np.float64),  # its lowest value among masks of the least violation,
        ("violation", np.float64),  # and that violation
        ("price", np.float64),  # a Lagrange multiplier for the constraints
        ("is_chebyshev", np.int64),
    ]
)


class GeneralWalks(NamedTuple):
    """The state of a run.

    A point is a mask's objectives and, last, its excess: the violation of the constraints, or the
    slack as a negative number.
    """

    search: SearchState
    tuning: GeneralTuning
    n_masks: int  # 2 ** n_var, or 0 if that is too many to go through
    n_swept: Ints  # (1,): how far `ask_next_mask` has gone through them
    walk: Annotated[Any, WALK, 0]
    point: Floats  # that of the walk's mask
    weights: Floats  # (n_obj + 1,): the walk's weights, each divided by its objective's range
    ideal: Floats  # (n_obj,): the lowest of each objective in the archive
    effects: Floats2D  # (n_var, n_obj + 1): what setting each bit does to the point
    last_tried: Ints  # (n_var,): the step in which each flip was last scored
    tabu_until: Ints  # (n_var,): the step from which it may be made again
    trial: Floats  # scratch, a point
    values: Floats  # scratch, (n_var,)

    def advance(self) -> callback:
        return _advance


def new_general_walks(search: SearchState, tuning: GeneralTuning, n_masks: int) -> GeneralWalks:
    n_var, n_obj = search.batch.F.shape
    walk = np.zeros((), WALK)
    walk["price"] = 1.0
    return GeneralWalks(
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
    """Take in the scores that were asked for, and ask for the next."""
    state = unpack(address, GeneralWalks)
    search = state.search
    walk = state.walk
    batch = search.batch
    progress = search.progress
    n_flips = progress.n_flips
    is_first = walk.step == 0
    has_flips = n_flips > 0  # Otherwise the batch is the mask itself.
    for i in range(max(n_flips, 1)):
        batch.mask[batch.flips[i]] ^= has_flips
        offer(search.archive, batch, i)
        batch.mask[batch.flips[i]] ^= has_flips
    if has_flips:
        _learn(state, n_flips)
        _take_step(state, n_flips)
    else:
        _read_point(search, 0, state.point)

    # A small problem is swept once the walks have spent half of what that takes.
    sweeps = 2 * progress.n_eval >= state.n_masks
    if sweeps and ask_next_mask(search, state.n_swept, state.n_masks, batch.mask.size):
        walk.idle = state.tuning.patience + 1  # so that a new walk follows the sweep
    elif is_first and not has_flips:  # Every flip is tried once, so that its effect is known.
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
def _value(state: GeneralWalks, point: np.ndarray) -> float:
    """Return what the walk lowers: the sum or the worst of a point's weighted objectives."""
    total = 0.0
    worst = -math.inf
    for objective in range(state.ideal.size):
        distance = state.weights[objective] * (point[objective] - state.ideal[objective])
        total += distance
        worst = max(worst, distance)
    # A little of the sum keeps the other objectives from drifting.
    return worst + 0.1 * total if state.walk.is_chebyshev else total


@kernel
def _priced_value(state: GeneralWalks, point: np.ndarray) -> float:
    """Return the point's value plus the price of its excess over the constraints."""
    last = point.size - 1
    return _value(state, point) + state.walk.price * state.weights[last] * point[last]


@inlined
def _learn(state: GeneralWalks, n_flips: int) -> None:
    """Move each scored flip's estimated effect towards the effect that it just had."""
    batch = state.search.batch
    rate = state.tuning.learning_rate if state.walk.step else 1.0
    for i in range(n_flips):
        bit = batch.flips[i]
        sign = 1 - 2 * batch.mask[bit]  # 1 if the flip sets the bit, -1 if it clears it
        _read_point(state.search, i, state.trial)
        for column in range(state.trial.size):
            effect = sign * (state.trial[column] - state.point[column])
            if math.isfinite(effect):
                state.effects[bit, column] += rate * (effect - state.effects[bit, column])
        state.last_tried[bit] = state.walk.step


@inlined
def _take_step(state: GeneralWalks, n_flips: int) -> None:
    """Make the best flip of the shortlist, even if it is for the worse."""
    search = state.search
    walk = state.walk
    best = 0
    lowest = math.inf
    for i in range(n_flips):
        _read_point(search, i, state.trial)
        value = _priced_value(state, state.trial)
        if value < lowest:
            best = i
            lowest = value
    bit = search.batch.flips[best]
    violation = search.batch.violation[best]
    search.batch.mask[bit] ^= True
    _read_point(search, best, state.point)
    walk.step += 1
    state.tabu_until[bit] = walk.step + math.ceil(uniform(search.rng) * state.tuning.tabu)

    # The price swings the walk to and fro across the constraints' boundary, where the best lie.
    factor = state.tuning.price_step if violation > 0 else 1 / state.tuning.price_step
    walk.price = min(max(walk.price * factor, 1e-3), 1e3)
    value = _value(state, state.point)
    walk.idle += 1
    if violation < walk.violation or (violation == walk.violation and value < walk.lowest):
        walk.idle = 0
        walk.lowest = value
        walk.violation = violation


@inlined
def _begin_walk(state: GeneralWalks) -> None:
    """Draw weights for the objectives, and start at the archive's best mask for them."""
    search = state.search
    archive = search.archive
    walk = state.walk
    _draw_weights(state)
    walk.is_chebyshev = uniform(search.rng) < state.tuning.chebyshev
    start = 0
    walk.lowest = math.inf
    for row in range(archive.status.length):
        value = _value(state, archive.F[row])
        if value < walk.lowest:
            start = row
            walk.lowest = value
    copy(search.batch.mask, archive.masks[start])
    clear(state.tabu_until)
    walk.idle = 0
    walk.violation = archive.status.violation
    walk.end = walk.step + state.tuning.most_steps
    if uniform(search.rng) < state.tuning.crossover:
        _cross_and_mutate(search)
        walk.lowest = math.inf
    search.progress.n_flips = 0  # The archive keeps no excess, so the start is scored again.
    search.progress.n_iterations += 1


@inlined
def _draw_weights(state: GeneralWalks) -> None:
    """Draw the walk's weights, and set the ideal point from which it measures the objectives."""
    archive = state.search.archive
    n_obj = state.ideal.size
    typical_change = 0.0  # of the weighted sum, by one flip
    for objective in range(n_obj):
        effect = _typical_effect(state.effects, objective)
        low = math.inf
        high = -math.inf
        for row in range(archive.status.length):
            low = min(low, archive.F[row, objective])
            high = max(high, archive.F[row, objective])
        # Squared, the draws often favour one objective, which stretches the front's ends.
        weight = math.log(1 - uniform(state.search.rng)) ** 2 + 1e-9
        state.ideal[objective] = low - effect
        state.weights[objective] = weight / (high - low + effect)
        typical_change += state.weights[objective] * effect
    # At a price of 1, a typical flip's excess weighs as much as its change in value.
    effect = _typical_effect(state.effects, n_obj)
    state.weights[n_obj] = typical_change / effect if effect > TINY else 0.0


@kernel
def _typical_effect(effects: np.ndarray, column: int) -> float:
    """Return the mean size of the flips' effects on one entry of a point. It is never 0."""
    mean = TINY
    for bit in range(len(effects)):
        mean += abs(effects[bit, column]) / len(effects)
    return mean


@inlined
def _cross_and_mutate(search: SearchState) -> None:
    """Cross the mask with an archived one and flip about two bits, to escape a deep basin."""
    mask = search.batch.mask
    other = int(uniform(search.rng) * search.archive.status.length)
    for bit in range(mask.size):
        if uniform(search.rng) < 0.5:
            mask[bit] = search.archive.masks[other, bit]
        mask[bit] ^= uniform(search.rng) * mask.size < 2


@inlined
def _ask_shortlist(state: GeneralWalks) -> None:
    """Ask for the flips that the learned effects favour, or that have waited long."""
    values = state.values
    n_var = values.size
    step = state.walk.step
    typical = _predict_changes(state) or 1.0
    n_flips = min(state.tuning.n_tried, (n_var + 1) // 2)
    bonus = state.tuning.curiosity * typical * n_flips / n_var
    for bit in range(n_var):
        values[bit] -= bonus * (step - state.last_tried[bit]) * uniform(state.search.rng)
        values[bit] += 1e6 * typical * (state.tabu_until[bit] > step)  # Tabu flips come last.
    for i in range(n_flips):
        best = 0
        for bit in range(n_var):
            best = bit if values[bit] < values[best] else best
        state.search.batch.flips[i] = best
        values[best] = math.inf
    state.search.progress.n_flips = n_flips


@inlined
def _predict_changes(state: GeneralWalks) -> float:
    """Put each flip's expected change of priced value in `values`, and return their mean size."""
    mask = state.search.batch.mask
    here = _priced_value(state, state.point)
    mean = 0.0
    for bit in range(mask.size):
        sign = 1 - 2 * mask[bit]
        for column in range(state.trial.size):
            state.trial[column] = state.point[column] + sign * state.effects[bit, column]
        change = _priced_value(state, state.trial) - here
        state.values[bit] = change if math.isfinite(change) else 0.0
        mean += abs(state.values[bit]) / mask.size
    return mean
