"""A neighbour's mean answer, added up as `Pool.predict_proba` or `Pool.predict` does."""

from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import copy
from pepd_pymoo._compile._structs import Floats, Floats2D, Indices, Indices2D, Ints, Packed, unpack
from pepd_pymoo.objectives._term import Query
from pepd_pymoo.objectives.terms._function import Input
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import member_weights


class Tally(NamedTuple):
    """Counts of unweighted votes. They are exact, so they can follow the subset in any order."""

    votes: Indices2D  # (n_members, n_rows): the entry of the mean that each vote is for
    counted: Indices  # (n_members,): whether each is in the counts
    counts: Floats  # (n_entries,)
    step: Ints  # (1,): the change in size for which the next two hold, or 0
    stayed: Floats  # the shares of the entries that the flipped member does not vote for,
    moved: Floats  # and of those that it does
    mean: Floats


@callback
def _fill_tally(address: int, query_address: int, flipped: int) -> int:
    """Write the mean of the neighbour in which the member `flipped` has joined or left."""
    tally = unpack(address, Tally)
    query = unpack(query_address, Query)
    votes = tally.votes
    step = -1 if query.counts[flipped] else 1
    for member in range(len(votes)):
        if query.counts[member] != tally.counted[member]:
            change = 1.0 if query.counts[member] else -1.0
            tally.counted[member] = query.counts[member]
            tally.step[0] = 0
            for row in range(votes.shape[1]):
                tally.counts[votes[member, row]] += change
    if tally.step[0] != step:
        tally.step[0] = step
        size = query.subset.size + step
        for entry in range(tally.mean.size):
            tally.stayed[entry] = tally.counts[entry] / size
            tally.moved[entry] = (tally.counts[entry] + step) / size
    copy(tally.mean, tally.stayed)
    for row in range(votes.shape[1]):
        tally.mean[votes[flipped, row]] = tally.moved[votes[flipped, row]]
    return 0


class Sums(NamedTuple):
    """Any other answers. Their rounding depends on the order, so they are added in the pool's.

    A neighbour starts from the sum of the subset's members that come before the flipped one.
    """

    outputs: Floats2D  # (n_members, n_entries); empty for hard votes
    votes: Indices2D  # (n_members, n_rows): the entry that each hard vote is for
    weights: Floats
    members: Indices  # (n_members,): those whose sums are in `prefixes`,
    n_summed: Ints  # (1,): and their number
    prefixes: Floats2D  # [k]: the sum of the first k of them
    mean: Floats


@callback
def _fill_sums(address: int, query_address: int, flipped: int) -> int:
    """Write a neighbour's mean from `Sums`. Return 1 if none of its members has any weight."""
    sums = unpack(address, Sums)
    counts = unpack(query_address, Query).counts
    place = 0
    total = 0.0
    for member in range(flipped):
        if counts[member]:
            if place >= sums.n_summed[0] or sums.members[place] != member:
                copy(sums.prefixes[place + 1], sums.prefixes[place])
                _add(sums, member, sums.prefixes[place + 1])
                sums.members[place] = member
                sums.n_summed[0] = place + 1
            place = place + 1
            total = total + sums.weights[member]
    copy(sums.mean, sums.prefixes[place])
    for member in range(flipped, counts.size):
        if (counts[member] > 0) != (member == flipped):
            _add(sums, member, sums.mean)
            total += sums.weights[member]
    for entry in range(sums.mean.size):
        sums.mean[entry] /= total
    return 0 if total else 1


@inlined
def _add(sums: Sums, member: int, out: np.ndarray) -> None:
    weight = sums.weights[member]
    for entry in range(sums.outputs.shape[1]):
        out[entry] += weight * sums.outputs[member, entry]
    for row in range(sums.votes.shape[1]):
        out[sums.votes[member, row]] += weight


class Means:
    """The members' answers, which all scorers share. `new_input` adds one scorer's running sums."""

    def __init__(self, pool: Pool) -> None:
        n = pool.n_members
        self._pool = pool
        self._outputs = np.zeros((n, 0))
        self._votes = np.zeros((n, 0), np.uint32)
        self._shape = pool.y.shape
        if pool.is_regression or pool.n_outputs > 1:
            answers = pool.values if pool.is_regression else pool.positive
            self._outputs = np.ascontiguousarray(pool.votes if answers is None else answers, float)
            return
        self._shape = pool.n_samples, pool.n_classes
        if pool.is_soft:
            self._outputs = np.ascontiguousarray(pool.probabilities).reshape(n, -1)
        else:
            starts = np.arange(pool.n_samples, dtype=np.uint32) * np.uint32(pool.n_classes)
            self._votes = pool.votes + starts

    def new_input(self) -> Input:
        pool = self._pool
        mean = np.zeros(self._shape)
        n = pool.n_members
        flat = mean.reshape(-1)
        one = np.zeros(1, np.int64)
        members = np.zeros(n, np.uint32)
        if self._votes.size and pool.member_weights is None:
            counts, stayed, moved = np.zeros((3, mean.size))
            tally = Tally(self._votes, members, counts, one, stayed, moved, flat)
            return Input(_fill_tally, Packed(tally), mean)
        weights = member_weights(pool)
        prefixes = np.zeros((n, mean.size))  # The system gives memory only to the rows in use.
        sums = Sums(self._outputs, self._votes, weights, members, one, prefixes, flat)
        return Input(_fill_sums, Packed(sums), mean)
