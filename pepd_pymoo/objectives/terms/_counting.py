"""Count votes on 256 rows at a time.

A set of rows is a vector with a bit for each, so one instruction works on all of them. A *box*,
as in an election, holds the votes for one class on one block of rows. `votes[member, box]` is the
set of rows on which the member votes for that class. The counts are binary numbers, stored as bit
planes: `counts[box, plane]` is the set of rows whose count has that bit set.
"""

from typing import NamedTuple, cast

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined, kernel
from pepd_pymoo._compile._llvm import (
    ROWS,
    WORDS,
    RowSet,
    all_if,
    call,
    count,
    load,
    popcount,
    store,
    word_of,
)
from pepd_pymoo._compile._structs import Address, Ints2D, Packed, shared, unpack
from pepd_pymoo.objectives._term import DROP, MOST_BITS, Query


@inlined
def count_votes(counts: np.ndarray, votes: np.ndarray, box: int, query: Query) -> None:
    """Add the votes of the members that join to one box, and subtract those that leave."""
    n_bits = query.subset.n_bits
    if query.subset.restart:
        for plane in range(MOST_BITS):  # a fixed range unrolls into straight code
            if plane == n_bits:
                break
            store(counts, box, plane, all_if(False))
    for side in range(2):
        inverse = all_if(side == DROP)
        i = 0
        n_moves = query.n_moves[side]
        # To subtract, add to the complement. Eight votes carry out of the lowest three planes
        # once at most, so those stay in registers.
        while i < n_moves:
            ones = load(counts, box, 0) ^ inverse
            twos = load(counts, box, 1) ^ inverse
            fours = load(counts, box, 2) ^ inverse
            eights = all_if(False)
            while True:
                one = load(votes, query.moves[side, np.uint64(i)], box)
                carry = ones & one
                ones = ones ^ one
                if i + 1 < n_moves:  # of two votes, one at most carries
                    i += 1
                    one = load(votes, query.moves[side, np.uint64(i)], box)
                    carry = carry | (ones & one)
                    ones = ones ^ one
                twos, carry = twos ^ carry, twos & carry
                eights = eights | (fours & carry)
                fours = fours ^ carry
                i += 1
                if i == n_moves or i & 7 == 0:
                    break
            store(counts, box, 0, ones ^ inverse)
            store(counts, box, 1, twos ^ inverse)
            store(counts, box, 2, fours ^ inverse)
            for plane in range(3, MOST_BITS):
                if plane == n_bits:
                    break
                bits = load(counts, box, plane)
                store(counts, box, plane, bits ^ eights)
                eights = eights & (bits ^ inverse)


@inlined
def compare_counts(
    counts: np.ndarray, box: int, other_box: int, n_bits: int
) -> tuple[RowSet, RowSet, RowSet, RowSet]:
    """Return the rows on which a box leads another by two or more, by one, by none and by -1."""
    # The sum with the other's complement is the lead less one.
    own = load(counts, box, 0)
    other = ~load(counts, other_box, 0)
    odd = own ^ other
    carry = own & other
    all_set = all_if(True)
    any_set = all_if(False)
    for plane in range(1, MOST_BITS):
        if plane == n_bits:
            break
        own = load(counts, box, plane)
        other = ~load(counts, other_box, plane)
        differ = own ^ other
        bit = differ ^ carry
        carry = (own & other) | (differ & carry)
        all_set = all_set & bit
        any_set = any_set | bit
    beyond = any_set | odd
    just_short = all_set & ~carry
    return carry & beyond, carry & ~beyond, just_short & odd, just_short & ~odd


class RowWeights(NamedTuple):
    """A table of the rows' weights, and the callback that sums them. Equal weights need neither."""

    add_up: Address
    table: Packed


class _Weights(NamedTuple):
    weights: Ints2D  # (n_blocks, ROWS)


def new_row_weights(weights: np.ndarray | None) -> RowWeights:
    if weights is None:
        return RowWeights(None, cast(Packed, None))
    return RowWeights(_add_up, Packed(_Weights(shared(in_blocks(weights)))))


@kernel
def weight_of(
    rows: RowSet, weights: RowWeights, block: int | np.integer, usual: int, divisor: int
) -> int:
    """Sum `weight // divisor` over rows of a block. If weights are equal, each gives `usual`."""
    if not weights.add_up:
        return count(rows) * usual
    words = word_of(rows, 0), word_of(rows, 1), word_of(rows, 2), word_of(rows, 3)
    return call(weights.add_up, weights.table, block, divisor, *words)


@callback
def _add_up(address: int, block: int, divisor: int, a: int, b: int, c: int, d: int) -> int:
    """Do the work of `weight_of` for the rows whose bits are set in the four words."""
    weights = unpack(address, _Weights).weights[block]
    total = 0
    for place, word in enumerate((a, b, c, d)):
        bits = np.uint64(word)
        while bits:
            below = bits - np.uint64(1)
            own = weights[np.uint64(64 * place + popcount(below & ~bits))]
            total += own >> (divisor - 1) if divisor <= 2 else own // divisor
            bits &= below
    return total


def new_counts(n_boxes: int) -> np.ndarray:
    # An odd number of cache lines spreads the boxes over all of a cache's sets.
    return np.zeros((n_boxes, MOST_BITS + 2, WORDS), np.uint64)


def in_blocks(values: np.ndarray) -> np.ndarray:
    """Cut the last axis into blocks of rows, padded with zeros."""
    n_rows = values.shape[-1]
    padded = np.zeros((*values.shape[:-1], n_rows + -n_rows % ROWS), values.dtype)
    padded[..., :n_rows] = values
    return padded.reshape(*values.shape[:-1], padded.shape[-1] // ROWS, ROWS)


def pack_rows(events: np.ndarray) -> np.ndarray:
    """Return a set of rows for each block of a bool array that is `in_blocks`."""
    bits = np.packbits(events.ravel(), bitorder="little")
    return bits.view("<u8").reshape(*events.shape[:2], WORDS)
