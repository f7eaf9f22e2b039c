"""Count votes on 256 rows at a time.

A set of rows is a vector with a bit for each, so one instruction works on all of them. A *box*,
as in an election, holds the votes for one class on one block of rows. `votes[member, box]` is the
set of rows on which the member votes for that class. The counts are binary numbers, stored as bit
planes: `counts[0, box * n_bits + plane]` is the set of rows whose count has that bit set. No plane
lies unused between two boxes, so the counts take little of the cache. The first axis is there only
because `load` and `store` take two indices.
"""

from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined, kernel
from pepd_pymoo._compile._llvm import (
    ROWS,
    WORDS,
    RowSet,
    all_if,
    call,
    clear,
    count,
    load,
    popcount,
    store,
    word_of,
)
from pepd_pymoo._compile._structs import Address, Ints2D, Packed, shared, unpack
from pepd_pymoo.objectives._term import DROP, MOST_BITS, Query


@inlined
def count_votes(counts: np.ndarray, votes: np.ndarray, query: Query) -> int:
    """Add the votes of the members that join to every box, and subtract those that leave.

    One more box gets half the subset's size on every row, rounded down. Return its number.
    """
    n_bits = query.subset.n_bits
    n_boxes = votes.shape[1]
    if query.subset.restart:
        clear(counts[0, : n_boxes * n_bits])
    for plane in range(n_bits):
        store(counts, 0, n_boxes * n_bits + plane, all_if((query.subset.size >> (plane + 1)) & 1))
    for side in range(2):
        inverse = all_if(side == DROP)  # To subtract, add to the complement.
        n_moves = query.n_moves[side]
        # Eight votes carry out of the lowest three planes once at most, so those stay in registers.
        first = 0
        while first < n_moves:
            stop = min(first + 8, n_moves)
            for box in range(n_boxes):
                lowest = box * n_bits
                ones = load(counts, 0, lowest) ^ inverse
                twos = load(counts, 0, lowest + 1) ^ inverse
                fours = load(counts, 0, lowest + 2) ^ inverse
                eights = all_if(False)
                i = first
                while i < stop:  # LLVM would unroll a `for`, which mostly has one round.
                    carry = load(votes, query.moves[side, np.uint64(i)], box)
                    ones, carry = ones ^ carry, ones & carry
                    twos, carry = twos ^ carry, twos & carry
                    fours, carry = fours ^ carry, fours & carry
                    eights = eights | carry
                    i += 1
                store(counts, 0, lowest, ones ^ inverse)
                store(counts, 0, lowest + 1, twos ^ inverse)
                store(counts, 0, lowest + 2, fours ^ inverse)
                for plane in range(3, MOST_BITS):  # a fixed range unrolls into straight code
                    if plane == n_bits:
                        break
                    bits = load(counts, 0, lowest + plane)
                    store(counts, 0, lowest + plane, bits ^ eights)
                    eights = eights & (bits ^ inverse)
            first = stop
    return n_boxes


@inlined
def compare_counts(
    counts: np.ndarray, box: int, other_box: int, n_bits: int
) -> tuple[RowSet, RowSet, RowSet, RowSet]:
    """Return the rows on which a box leads another by two or more, by one, by none and by -1."""
    # The sum with the other's complement is the lead less one.
    own = load(counts, 0, box * n_bits)
    other = ~load(counts, 0, other_box * n_bits)
    odd = own ^ other
    carry = own & other
    all_set = all_if(True)
    any_set = all_if(False)
    for plane in range(1, MOST_BITS):
        if plane == n_bits:
            break
        own = load(counts, 0, box * n_bits + plane)
        other = ~load(counts, 0, other_box * n_bits + plane)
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
    table: Packed | None


class _Weights(NamedTuple):
    weights: Ints2D  # (n_blocks, ROWS)


def new_row_weights(weights: np.ndarray | None) -> RowWeights:
    if weights is None:
        return RowWeights(None, None)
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
    """Return room for the counts of these boxes, and of the one that `count_votes` adds."""
    return np.zeros((1, (n_boxes + 1) * MOST_BITS, WORDS), np.uint64)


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
