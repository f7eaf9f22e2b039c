"""Pareto local search for sparse blends, on a Gram matrix G. It never looks at the rows.

The error of weights w is w'Gw. The search keeps the best blend in each band of cost; without costs,
a band is one size. From each such blend it tries every addition, removal and swap of a member.

One Gauss-Jordan elimination gives the error that all those neighbours would have if weights could
be negative. That is a lower bound, so only neighbours with a good enough bound are solved exactly.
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

BAND_WIDTH = 1.01  # Blends whose costs lie within this factor compete with each other.
RESOLUTION = 1e-10  # the least gain that counts, relative to the best member's error
MOST_VISITS = 20  # how often the best blend of one band is explored
MOST_SEARCHED = 25  # Swaps among more members than this take long and gain next to nothing.
SIZE_STEP = 1.25  # Beyond MOST_SEARCHED, each blend is this many times as large as the last.
NOBODY = -1  # stands for the newcomer when a member only leaves


class Limits(NamedTuple):
    """Which blends are allowed."""

    costs: np.ndarray  # (n_members,)
    max_size: int
    max_cost: float
    is_sound: np.ndarray  # (n_members,): False for a member that must get no weight

    @property
    def eligible(self) -> np.ndarray:
        """Mark the members that a blend may hold."""
        return self.is_sound & (self.costs <= self.max_cost)

    def allow(self, weights: np.ndarray) -> bool:
        used = weights > 0
        fits = used.sum() <= self.max_size and self.costs @ used <= self.max_cost
        return bool(fits and self.is_sound[used].all())


class State(NamedTuple):
    """The state of the compiled search. Its members are in order of rising cost."""

    solver: int  # the address of the solver that `descend` calls
    gram: Floats2D  # scaled so that the best member's error is 1
    costs: Floats
    max_size: int
    ceilings: Floats  # (n_bands,): the highest cost in each band
    blends: Floats3D  # (n_bands, depth, n_members): the weights of each band's best blends
    errors: Floats2D  # (n_bands, depth): their errors, the lowest first
    thresholds: Floats  # (n_bands,): the error that a blend must beat to be kept
    is_unexplored: Mask  # (n_bands,): whether the best blend's neighbours have yet to be tried
    visits: Ints  # (n_bands,)
    # The rest is scratch space of shape (n_members,).
    base_members: Indices  # the members of the blend whose neighbours are being tried
    base_weights: Floats  # their weights, in the same order
    members: Indices  # the members of one neighbour
    weights: Floats  # its weight for every member of the pool


def sparse_blends(gram: np.ndarray, limits: Limits, depth: int = 1) -> np.ndarray:
    """Return a row of weights for each point of the front of w'Gw against cost.

    Each point is followed by up to `depth - 1` runners-up of about the same cost.
    """
    max_size = min(limits.max_size, MOST_SEARCHED)
    blends = _small_blends(gram, limits._replace(max_size=max_size), depth)
    if np.count_nonzero(blends, axis=1).max() < MOST_SEARCHED:
        return blends
    return np.vstack([blends, *_large_blends(gram, limits)])


def _large_blends(gram: np.ndarray, limits: Limits) -> Iterator[np.ndarray]:
    """Thin out the best blend of all, by dropping the members with least weight for their cost."""
    weights = least_weights(gram, limits.eligible)
    positive_costs = limits.costs + (limits.costs.mean() or 1) * 1e-9
    while (size := np.count_nonzero(weights)) > MOST_SEARCHED:
        order = np.argsort(-weights / positive_costs, kind="stable")[:size]
        n_affordable = (limits.costs[order].cumsum() <= limits.max_cost).sum()
        n_allowed = min(limits.max_size, n_affordable)
        n_kept = int(size / SIZE_STEP)
        if size <= n_allowed:
            yield weights
        else:
            n_kept = max(n_kept, n_allowed)
        mask = np.zeros(weights.size, bool)
        mask[order[:n_kept]] = True
        weights = least_weights(gram, mask)


def _small_blends(gram: np.ndarray, limits: Limits, depth: int) -> np.ndarray:
    """Run the local search, and return the blends that beat all cheaper ones."""
    order = np.argsort(limits.costs, kind="stable")
    order = order[limits.eligible[order]]
    in_order = gram.take(order, axis=0).take(order, axis=1)
    state = _new_state(in_order, limits.costs[order], limits, depth)
    packed = Packed(state)
    _explore(packed.address, True)
    while _explore(packed.address, False):  # Python hears Ctrl-C between the calls.
        pass
    best_cheaper = np.minimum.accumulate(np.append(math.inf, state.errors[:-1, 0]))
    found = state.blends[state.errors < best_cheaper[:, None] - RESOLUTION]
    blends = np.zeros((len(found), limits.costs.size))
    blends[:, order] = found / found.sum(axis=1, keepdims=True)
    return blends


def _new_state(gram: np.ndarray, costs: np.ndarray, limits: Limits, depth: int) -> State:
    n_members = costs.size
    ceilings = _ceilings(costs, limits)
    n_bands = ceilings.size
    own_errors = gram.diagonal()
    unit = own_errors[own_errors > 0].min(initial=own_errors.max() or 1)
    return State(
        solver=solve.address,
        gram=gram / unit,
        costs=costs,
        max_size=limits.max_size,
        ceilings=ceilings,
        blends=np.zeros((n_bands, depth, n_members)),
        errors=np.full((n_bands, depth), math.inf),
        thresholds=np.full(n_bands, math.inf),
        is_unexplored=np.zeros(n_bands, bool),
        visits=np.zeros(n_bands, np.int64),
        base_members=np.zeros(n_members, np.uint32),
        base_weights=np.zeros(n_members),
        members=np.zeros(n_members, np.uint32),
        weights=np.zeros(n_members),
    )


def _ceilings(costs: np.ndarray, limits: Limits) -> np.ndarray:
    """Return the highest cost of each band. `costs` are sorted."""
    most = min(costs[-limits.max_size :].sum() * (1 + 1e-12), limits.max_cost)
    if costs[0] == costs[-1] > 0:  # Equal costs give a band for each size.
        steps = costs[0] * (np.arange(limits.max_size) + 1.5)
    else:
        least = costs[costs > 0].min(initial=most)
        n_steps = math.log(most / least, BAND_WIDTH) if most else 0
        steps = np.append(0, least * BAND_WIDTH ** np.arange(n_steps))
    return np.append(steps[steps < most], most)


@callback
def _explore(address: int, is_first: int) -> int:
    """Try the neighbours of the cheapest unexplored blend, and return whether there was one.

    The first call tries the neighbours of the empty blend, which are the single members.
    """
    state = unpack(address, State)
    size = 0
    if not is_first:
        size = _load_next_base(state)
        if size == 0:
            return 0
    table = _eliminate(state, size)
    for leaver in range(size, -1, -1):
        _try_neighbours(state, table, size, leaver)
    return 1


@inlined
def _load_next_base(state: State) -> int:
    """Make the cheapest unexplored blend the base. Return its size, or 0 if there is none."""
    size = 0
    for band in range(state.ceilings.size):
        if state.is_unexplored[band] and state.visits[band] < MOST_VISITS:
            state.is_unexplored[band] = False
            state.visits[band] += 1
            for member in range(state.costs.size):
                if state.blends[band, 0, member] > 0:
                    state.base_members[size] = member
                    state.base_weights[size] = state.blends[band, 0, member]
                    size += 1
            break
    return size


@inlined
def _eliminate(state: State, size: int) -> np.ndarray:
    """Return the table from which the bounds of all the base's neighbours follow.

    Let S be the base's members, A = G + 1, and B = inverse(A[S, S]). The first `size` rows are
    B [A[S, :], 1, I]. For each member j, the next row holds its residual, 1 - A[j, S] B 1. The last
    holds its Schur complement, A[j, j] - A[j, S] B A[S, j].
    """
    n = state.costs.size
    width = n + 1 + size
    table = np.empty((size + 2, width))
    for i in range(size):
        for member in range(n):
            table[i, member] = state.gram[state.base_members[i], member] + 1
        for column in range(size + 1):
            table[i, n + column] = (column == 0) | (column == i + 1)
    for member in range(n):
        table[size, member] = 1.0
        table[size + 1, member] = state.gram[member, member] + 1
    for i in range(size):
        pivot_column = state.base_members[i]
        scale = 1 / table[i, pivot_column]
        residual = table[size, pivot_column]
        for member in range(n):
            table[size, member] -= residual * scale * table[i, member]
            table[size + 1, member] -= scale * table[i, member] * table[i, member]
        for column in range(width):
            table[i, column] *= scale
        for other in range(size):
            if other != i:
                factor = table[other, pivot_column]
                for column in range(width):
                    table[other, column] -= factor * table[i, column]
    for i in range(size):
        table[size + 1, state.base_members[i]] = -math.inf  # They cannot join again.
    return table


@inlined
def _try_neighbours(state: State, table: np.ndarray, size: int, leaver: int) -> None:
    """Solve the promising neighbours that lack the base's member at position `leaver`.

    If `leaver` equals `size`, nobody leaves. A set's `fit` is the sum of the entries of its B, as
    defined in `_eliminate`, and the lower bound on its error is 1 / fit - 1.
    """
    n = state.costs.size
    n_bands = state.ceilings.size
    fit = 0.0
    base_cost = 0.0
    for i in range(size):
        fit += table[i, n]
        if i != leaver:
            base_cost += state.costs[state.base_members[i]]
    share = 0.0
    pivot = math.inf
    if leaver < size:
        share = table[leaver, n]
        pivot = table[leaver, n + 1 + leaver]
    fit -= share * share / pivot

    first = NOBODY if leaver < size and size > 1 else 0
    stop = n if leaver < size or size < state.max_size else 0
    band = 0  # Newcomers come by rising cost, so the band only rises.
    for newcomer in range(first, stop):
        gain = 0.0
        cost = base_cost
        if newcomer != NOBODY:
            link = table[leaver, newcomer]
            residual = table[size, newcomer] + link * share / pivot
            complement = table[size + 1, newcomer] + link * link / pivot
            if not (residual > 0 and complement > 0):  # It would get no positive weight.
                continue
            gain = residual * residual / complement
            cost += state.costs[newcomer]
        while band < n_bands and state.ceilings[band] < cost:
            band += 1
        if band < n_bands and (fit + gain) * (state.thresholds[band] + 1) > 1:
            _solve_neighbour(state, size, leaver, newcomer)


@inlined
def _solve_neighbour(state: State, size: int, leaver: int, newcomer: int) -> None:
    """Find a neighbour's best non-negative weights, and keep it if it is good enough."""
    members = state.members
    weights = state.weights
    total = 0.0
    for i in range(size):
        if i != leaver:
            total += state.base_weights[i]
    n_members = 0
    for i in range(size):
        if i != leaver:
            members[n_members] = state.base_members[i]
            weights[state.base_members[i]] = state.base_weights[i] / total
            n_members += 1
    if newcomer != NOBODY:
        members[n_members] = newcomer
        weights[newcomer] = 1.0 if n_members == 0 else 0.0
        n_members += 1
    error = descend(state.solver, state.gram, members, weights, n_members)

    cost = 0.0
    for i in range(n_members):
        if weights[members[i]] > 0:
            cost += state.costs[members[i]]
    band = 0
    while band < state.ceilings.size - 1 and state.ceilings[band] < cost:
        band += 1
    if error < state.thresholds[band]:
        _keep(state, band, error)
    for i in range(n_members):
        weights[members[i]] = 0.0


@inlined
def _keep(state: State, band: int, error: float) -> None:
    """Insert the neighbour among the best blends of its band, unless one of them has its error."""
    errors = state.errors
    blends = state.blends
    last = errors.shape[1] - 1
    rank = 0
    for other in range(last + 1):
        if abs(error - errors[band, other]) < RESOLUTION:
            return
        rank += errors[band, other] < error
    for other in range(last, rank, -1):
        errors[band, other] = errors[band, other - 1]
        for member in range(state.weights.size):
            blends[band, other, member] = blends[band, other - 1, member]
    errors[band, rank] = error
    for member in range(state.weights.size):
        blends[band, rank, member] = state.weights[member]

    # From now on a blend must beat the last of its own band, and all cheaper blends.
    state.thresholds[band] = min(state.thresholds[band], errors[band, last] - RESOLUTION)
    state.is_unexplored[band] |= rank == 0
    for costlier in range(band + 1, state.thresholds.size):
        state.thresholds[costlier] = min(state.thresholds[costlier], error - RESOLUTION)
        state.is_unexplored[costlier] &= errors[costlier, 0] < error
