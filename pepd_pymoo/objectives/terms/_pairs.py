"""Sums over rows for every pair of members.

They are whole numbers below 2**53, so they are exact in whatever order they are added.
"""

from typing import NamedTuple

import numpy as np

from pepd_pymoo._blocks import blocks
from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import popcount
from pepd_pymoo._compile._structs import Floats2D, Packed, Words2D, unpack
from pepd_pymoo._compile._threads import in_threads
from pepd_pymoo.objectives.terms._mistakes import number_choices
from pepd_pymoo.pool import Pool

BLOCK_ENTRIES = 2**24
WORTH_COMPILING = 10**8  # products


class Outcomes(NamedTuple):
    """The weight of the rows on which members i and j are right or wrong, as (n, n) matrices."""

    both_right: np.ndarray
    first_right: np.ndarray
    second_right: np.ndarray
    both_wrong: np.ndarray


def outcomes(pool: Pool, weights: np.ndarray, n_threads: int = 1) -> Outcomes:
    """Count the four outcomes of each pair, given an integer weight for each cell."""
    both_wrong = np.zeros((pool.n_members, pool.n_members))
    for cells in blocks(pool.truth.size, pool.n_members, BLOCK_ENTRIES):
        _add_pairs(both_wrong, pool.votes[:, cells] != pool.truth[cells], weights[cells], n_threads)
    first_right = both_wrong.diagonal() - both_wrong
    both_right = weights.sum() - both_wrong - first_right - first_right.T
    return Outcomes(both_right, first_right, first_right.T, both_wrong)


def same_mistakes(pool: Pool, weights: np.ndarray, n_threads: int = 1) -> np.ndarray:
    """Return the weight of the rows on which two members name the same wrong class."""
    choices = number_choices(pool, n_threads)
    same = np.zeros((pool.n_members, pool.n_members))
    n_rivals = choices.max(axis=0)
    order = np.argsort(n_rivals, kind="stable")[::-1]
    for block in blocks(order.size, pool.n_members, BLOCK_ENTRIES):
        cells = order[block]
        named = choices.take(cells, axis=1)
        for rival in range(1, int(n_rivals[cells[0]]) + 1):
            stop = np.count_nonzero(n_rivals[cells] >= rival)
            _add_pairs(same, named[:, :stop] == rival, weights[cells[:stop]], n_threads)
    return same


def _add_pairs(sums: np.ndarray, events: np.ndarray, weights: np.ndarray, n_threads: int) -> None:
    """Add the weight of the cells on which an event holds for both members."""
    if (weights != 1).any() or events.size * len(events) < WORTH_COMPILING:
        for cells in blocks(weights.size, len(events), BLOCK_ENTRIES // 4):
            ones = events[:, cells].astype(float)
            sums += (ones * weights[cells]) @ ones.T
        return
    missing_bytes = -weights.size % 64 // 8  # to fill the last word
    packed = np.pad(np.packbits(events, axis=1), ((0, 0), (0, missing_bytes)))
    pairs = Packed(_Pairs(np.ascontiguousarray(packed).view(np.uint64), sums))
    in_threads(lambda i: _count_pairs(pairs.address, i, n_threads), range(n_threads), n_threads)


class _Pairs(NamedTuple):
    table: Words2D
    sums: Floats2D


@callback
def _count_pairs(address: int, first: int, stride: int) -> int:
    """Add the number of bits that each pair of rows shares, for every `stride`th first row."""
    pairs = unpack(address, _Pairs)
    table = pairs.table
    sums = pairs.sums
    for i in range(np.uint64(first), np.uint64(len(table)), np.uint64(stride)):
        for j in range(np.int64(i) + 1):
            count = 0
            for word in range(table.shape[1]):
                count += popcount(table[i, word] & table[j, word])
            sums[i, j] = sums[j, i] = sums[i, j] + count
    return 0
