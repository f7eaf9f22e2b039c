"""Pareto local search for sparse blends, on a Gram matrix. It never looks at the rows.

It keeps the best blend of each size, or of each narrow band of cost. From each it tries every
addition, removal and swap of a member. One elimination gives the error of all those neighbours if
weights could be negative; only those for which that bound is good enough are solved exactly.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._structs import (
    Floats,
    Floats2D,
    Floats3D,
    Indices,
    Ints,
    Mask,
    Packed,
    unpack,
)
from pepd_pymoo.objectives.fitting._mixture import least_weights
from pepd_pymoo.objectives.fitting._simplex import descend, solve

BAND = 1.01  # costs within this factor compete for one place
RESOLUTION = 1e-10  # the least gain that counts, relative to the best member's error
MOST_VISITS = 20  # to one place
MOST_SEARCHED = 25  # members. Swaps among more take long and gain next to nothing.
SIZE_STEP = 1.25  # between the larger blends


class Limits(NamedTuple):
    costs: np.ndarray  # (n_members,)
    max_size: int
    max_cost: float
    is_sound: np.ndarray  # (n_members,): The others get no weight.

    @property
    def eligible(self) -> np.ndarray:
        """Mark the members that a blend may hold."""
        return self.is_sound & (self.costs <= self.max_cost)

    def allow(self, weights: np.ndarray) -> bool:
        used = weights > 0
        fits = used.sum() <= self.max_size and self.costs @ used <= self.max_cost
        return bool(fits and self.is_sound[used].all())


class Search(NamedTuple):
    solver: int  # for `descend`
    gram: Floats2D  # scaled so that the best member has 1. Members come by rising cost.
    costs: Floats
    max_size: int
    ceilings: Floats  # (n_places,): the most that a blend in each place costs
    blends: Floats3D  # (n_places, depth, n_members): the weights of the best found, and the next
    errors: Floats2D  # (n_places, depth)
    bars: Floats  # (n_places,): a blend must beat all cheaper ones, and the last of its place
    is_due: Mask  # (n_places,): whether the best has yet to be explored
    visits: Ints  # (n_places,)
    base: Indices  # scratch, (n_members,): the members of the blend that is being explored,
    start: Floats  # its weights,
    members: Indices  # and the same for a neighbour
    weights: Floats


def search(gram: np.ndarray, limits: Limits, depth: int = 1) -> np.ndarray:
    """Return a row of weights for each point of the front of w'Gw against cost.

    With `depth`, each point is followed by runners-up of the same cost, to that number in all.
    """
    blends = _search(gram, limits._replace(max_size=min(limits.max_size, MOST_SEARCHED)), depth)
    if np.count_nonzero(blends, axis=1).max() < MOST_SEARCHED:
        return blends
    return np.vstack([blends, *_large_blends(gram, limits)])


def _large_blends(gram: np.ndarray, limits: Limits) -> Iterator[np.ndarray]:
    """Begin with the best blend of all, and drop those that get the least weight for their cost."""
    weights = least_weights(gram, limits.eligible)
    prices = limits.costs + (limits.costs.mean() or 1) * 1e-9
    while (size := np.count_nonzero(weights)) > MOST_SEARCHED:
        order = np.argsort(-weights / prices, kind="stable")[:size]
        allowed = min(limits.max_size, (limits.costs[order].cumsum() <= limits.max_cost).sum())
        if size <= allowed:
            yield weights
        kept = order[: max(int(size / SIZE_STEP), allowed * (size > allowed))]
        weights = least_weights(gram, np.bincount(kept, minlength=weights.size) > 0)


def _search(gram: np.ndarray, limits: Limits, depth: int) -> np.ndarray:
    order = np.argsort(limits.costs, kind="stable")
    order = order[limits.eligible[order]]
    costs, n = limits.costs[order], order.size
    gram, ceilings = gram[order][:, order], _ceilings(costs, limits)
    alone = gram.diagonal()
    state = Search(
        solver=solve.address,
        gram=np.ascontiguousarray(gram / alone[alone > 0].min(initial=alone.max() or 1)),
        costs=costs,
        max_size=limits.max_size,
        ceilings=ceilings,
        blends=np.zeros((ceilings.size, depth, n)),
        errors=np.full((ceilings.size, depth), math.inf),
        bars=np.full(ceilings.size, math.inf),
        is_due=np.zeros(ceilings.size, bool),
        visits=np.zeros(ceilings.size, np.int64),
        base=np.zeros(n, np.uint32),
        start=np.zeros(n),
        members=np.zeros(n, np.uint32),
        weights=np.zeros(n),
    )
    packed = Packed(state)
    _explore(packed.address, True)
    while _explore(packed.address, False):  # Ctrl-C gets its turn between the calls
        pass
    cheaper = np.minimum.accumulate(np.append(math.inf, state.errors[:-1, 0]))
    found = state.blends[state.errors < cheaper[:, None] - RESOLUTION]
    blends = np.zeros((len(found), limits.costs.size))
    blends[:, order] = found / found.sum(axis=1, keepdims=True)
    return blends


def _ceilings(costs: np.ndarray, limits: Limits) -> np.ndarray:
    most = min(costs[-limits.max_size :].sum() * (1 + 1e-12), limits.max_cost)
    if costs[0] == costs[-1] > 0:
        steps = costs[0] * (np.arange(limits.max_size) + 1.5)
    else:
        least = costs[costs > 0].min(initial=most)
        steps = np.append(0, least * BAND ** np.arange(math.log(most / least, BAND) if most else 0))
    return np.append(steps[steps < most], most)


@callback
def _explore(address: int, is_first: int) -> int:
    """Try the neighbours of the cheapest blend that awaits it. Return whether there was one.

    The first call explores the empty blend.
    """
    state, size = unpack(address, Search), 0
    costs, n, n_places = state.costs, state.costs.size, state.ceilings.size
    if not is_first:
        for due in range(n_places):
            if state.is_due[due] and state.visits[due] < MOST_VISITS:
                state.is_due[due], state.visits[due] = False, state.visits[due] + 1
                for member in range(n):
                    state.base[size], state.start[size] = member, state.blends[due, 0, member]
                    size += state.start[size] > 0
                break
        if not size:
            return 0

    # With A = G + 1, the least error of members S is 1 / (1' inverse(A[S, S]) 1) - 1.
    table, fit = _eliminate(state, size), 0.0
    for i in range(size):
        fit += table[i, n]
    for out in range(size, -1, -1):  # the member that leaves; at first, none does
        share, pivot, spent, place = 0.0, math.inf, 0.0, 0
        if out < size:
            share, pivot = table[out, n], table[out, n + 1 + out]
        for i in range(size):
            spent += costs[state.base[i]] * (i != out)
        rest, has_room = fit - share * share / pivot, out < size or size < state.max_size
        for member in range(-1 if out < size > 1 else 0, n * has_room):  # -1 is for no newcomer
            gain, cost = 0.0, spent
            if member >= 0:
                link = table[out, member]
                pull = table[size, member] + link * share / pivot
                novelty = table[size + 1, member] + link * link / pivot
                if not (pull > 0 and novelty > 0):
                    continue
                gain, cost = pull * pull / novelty, spent + costs[member]
            while place < n_places and state.ceilings[place] < cost:
                place += 1
            if place < n_places and (rest + gain) * (state.bars[place] + 1) > 1:
                _solve_and_offer(state, size, out, member)
    return 1


@inlined
def _eliminate(state: Search, size: int) -> np.ndarray:
    """Return inverse(A[S, S]) times [A[S, :], 1, I], and two more rows.

    They hold what is left of each member's 1 and of its A[j, j] when S has explained what it can.
    """
    n = state.costs.size
    width = n + 1 + size
    table = np.empty((size + 2, width))
    for i in range(size):
        for member in range(n):
            table[i, member] = state.gram[state.base[i], member] + 1
        for column in range(size + 1):
            table[i, n + column] = (column == 0) | (column == i + 1)
    for member in range(n):
        table[size, member], table[size + 1, member] = 1.0, state.gram[member, member] + 1
    for i in range(size):
        own = state.base[i]
        scale, pull = 1 / table[i, own], table[size, own]
        for member in range(n):
            table[size, member] -= pull * scale * table[i, member]
            table[size + 1, member] -= scale * table[i, member] * table[i, member]
        for column in range(width):
            table[i, column] *= scale
        for other in range(size):
            factor = table[other, own]
            for column in range(width if other != i else 0):
                table[other, column] -= factor * table[i, column]
    for i in range(size):
        table[size + 1, state.base[i]] = -math.inf  # They cannot join again.
    return table


@inlined
def _solve_and_offer(state: Search, size: int, out: int, newcomer: int) -> None:
    members, weights, n_members, total = state.members, state.weights, 0, 0.0
    for i in range(size):
        total += state.start[i] * (i != out)
    for i in range(size):
        if i != out:
            members[n_members], weights[state.base[i]] = state.base[i], state.start[i] / total
            n_members += 1
    if newcomer >= 0:
        members[n_members], weights[newcomer] = newcomer, n_members == 0
        n_members += 1
    error, cost, place = descend(state.solver, state.gram, members, weights, n_members), 0.0, 0
    for i in range(n_members):
        cost += state.costs[members[i]] * (weights[members[i]] > 0)
    while place < state.ceilings.size - 1 and state.ceilings[place] < cost:
        place += 1
    if error < state.bars[place]:
        _keep(state, place, error)
    for i in range(n_members):
        weights[members[i]] = 0.0


@inlined
def _keep(state: Search, place: int, error: float) -> None:
    """Rank the neighbour among the blends of its place, unless it equals one of them."""
    errors, blends, rank, last = state.errors, state.blends, 0, state.errors.shape[1] - 1
    for other in range(last + 1):
        if abs(error - errors[place, other]) < RESOLUTION:
            return
        rank += errors[place, other] < error
    for other in range(last, rank - 1, -1):
        moves = other > rank
        errors[place, other] = errors[place, other - 1] if moves else error
        for member in range(state.weights.size):
            weight = blends[place, other - 1, member] if moves else state.weights[member]
            blends[place, other, member] = weight
    state.bars[place] = min(state.bars[place], errors[place, last] - RESOLUTION)
    state.is_due[place] |= rank == 0
    for dearer in range(place + 1, state.bars.size):
        state.bars[dearer] = min(state.bars[dearer], error - RESOLUTION)
        state.is_due[dearer] &= errors[dearer, 0] < error
