"""Count votes on 256 rows at a time.

A *box* holds the votes for one class on one block of rows. `votes[member, box]` is the set of rows
on which a member votes into it, and `counts[box, plane]` those whose count has that bit set.
"""

from typing import Any, NamedTuple, cast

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
    """Make the query's moves in one box."""
    n_bits = query.subset.n_bits
    if query.subset.restart:
        for plane in range(MOST_BITS):  # a fixed range unrolls into straight code
            if plane == n_bits:
                break
            store(counts, box, plane, all_if(False))
    for side in range(2):
        inverse, i, n_moves = all_if(side == DROP), 0, query.n_moves[side]
        # To subtract, add to the complement. Eight votes carry out of the lowest three planes
        # once at most, so those stay in registers.
        while i < n_moves:
            ones, twos = load(counts, box, 0) ^ inverse, load(counts, box, 1) ^ inverse
            fours, eights = load(counts, box, 2) ^ inverse, all_if(False)
            while True:
                one = load(votes, query.moves[side, np.uint64(i)], box)
                ones, carry = ones ^ one, ones & one
                if i + 1 < n_moves:  # of two votes, one at most carries
                    i += 1
                    one = load(votes, query.moves[side, np.uint64(i)], box)
                    ones, carry = ones ^ one, carry | (ones & one)
                twos, carry = twos ^ carry, twos & carry
                fours, eights = fours ^ carry, eights | (fours & carry)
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
def compare(
    counts: np.ndarray, box: int, other_box: int, n_bits: int
) -> tuple[RowSet, RowSet, RowSet, RowSet]:
    """Return the rows on which a box leads another by two or more, by one, by none and by -1."""
    # The sum with the other's complement is the lead less one.
    own, other = load(counts, box, 0), ~load(counts, other_box, 0)
    odd, carry = own ^ other, own & other
    all_set, any_set = all_if(True), all_if(False)
    for plane in range(1, MOST_BITS):
        if plane == n_bits:
            break
        own, other = load(counts, box, plane), ~load(counts, other_box, plane)
        differ = own ^ other
        bit, carry = differ ^ carry, (own & other) | (differ & carry)
        all_set, any_set = all_set & bit, any_set | bit
    beyond, just_short = any_set | odd, all_set & ~carry
    return carry & beyond, carry & ~beyond, just_short & odd, just_short & ~odd


class RowWeights(NamedTuple):
    """What the rows weigh. Both fields are None if all weigh the same."""

    add_up: Address
    table: Packed


class _Weights(NamedTuple):
    weights: Ints2D  # `in_blocks`


def row_weights(weights: np.ndarray | None) -> RowWeights:
    if weights is None:
        return RowWeights(None, cast(Packed, None))
    return RowWeights(_add_up, Packed(_Weights(shared(in_blocks(weights)))))


@kernel
def weigh(rows: RowSet, weights: RowWeights, block: Any, usual: int, divisor: int) -> int:
    """Sum `weight // divisor` over rows of a block. If weights are equal, each gives `usual`."""
    if not weights.add_up:
        return count(rows) * usual
    a, b, c, d = word_of(rows, 0), word_of(rows, 1), word_of(rows, 2), word_of(rows, 3)
    return call(weights.add_up, weights.table, block, divisor, a, b, c, d)


@callback
def _add_up(address: int, block: int, divisor: int, a: int, b: int, c: int, d: int) -> int:
    weights, total = unpack(address, _Weights).weights[block], 0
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
