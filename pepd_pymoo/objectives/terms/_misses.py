"""The error of a vote between two classes, and the entropy measure.

Both depend only on how many of the subset's members are wrong on each row, against half its size.
"""

from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import WORDS, all_if, has_any, load, store
from pepd_pymoo._compile._structs import Indices, Ints, RowSets, shared, unpack
from pepd_pymoo.objectives._term import Query, Term
from pepd_pymoo.objectives.terms._counting import (
    RowWeights,
    compare_counts,
    count_votes,
    in_blocks,
    new_counts,
    new_row_weights,
    pack_rows,
    weight_of,
)
from pepd_pymoo.objectives.terms._mistakes import by_members, count_matches
from pepd_pymoo.pool import Pool

# The kinds of rows in `Misses.listed`. The error has the first, and the entropy the other two.
CLOSE = 0
LOST, NOT_WON = range(2)


class Misses(NamedTuple):
    wrong: RowSets  # (n_members, n_blocks)
    weights: RowWeights
    total_weight: float
    counts: RowSets  # a box of wrong votes for each block, and one for half the size
    blocks: Indices  # scratch: the blocks in which a flip matters,
    listed: RowSets  # and, by kind, the rows there on which it does


@callback
def _majority_error(term_address: int, query_address: int) -> int:
    """Count the error in half rows, since a tie costs half of what a lost vote does."""
    term = unpack(term_address, Misses)
    query = unpack(query_address, Query)
    half = count_votes(term.counts, term.wrong, query)
    odd = query.subset.size & 1
    weights = term.weights
    halves = 0
    close_weight = 0
    n_listed = 0
    for block in range(term.blocks.size):
        far, by_one, at_half, _ = compare_counts(term.counts, block, half, query.subset.n_bits)
        # One vote changes the outcome only of a tie, or of a row that is won or lost by one.
        barely_lost = by_one & all_if(odd)
        close = at_half | barely_lost
        if has_any(far | by_one | at_half):
            halves += 2 * weight_of((far | by_one) & ~close, weights, block, 1, 1)
            halves += weight_of(barely_lost, weights, block, 1, 1)
            close_weight += weight_of(close, weights, block, 1, 1)
        term.blocks[n_listed] = block
        store(term.listed, CLOSE, n_listed, close)
        n_listed += has_any(close)

    half_row = 0.5 / term.total_weight
    swing = 2 - odd  # in half rows: a lead becomes a tie, or a tie a lead
    for side in range(2):
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            wrong = 0
            for j in range(n_listed):
                place = np.int64(term.blocks[j])
                rows = load(term.listed, CLOSE, j) & load(term.wrong, member, place)
                wrong += weight_of(rows, weights, place, 1, 1)
            # To drop a right vote does the harm of adding a wrong one.
            harmed = close_weight - wrong if side else wrong
            query.scores[member] = (halves + swing * harmed) * half_row
    return 0


class Entropy(NamedTuple):
    misses: Misses
    member_misses: Ints  # (n_members,): the weight of the rows that each gets wrong


@callback
def _entropy_penalty(term_address: int, query_address: int) -> int:
    """Sum the minority over the rows: the smaller of the numbers of right and of wrong votes."""
    entropy = unpack(term_address, Entropy)
    term = entropy.misses
    member_misses = entropy.member_misses
    query = unpack(query_address, Query)
    half = count_votes(term.counts, term.wrong, query)
    size = query.subset.size
    n_bits = query.subset.n_bits
    weights = term.weights
    minority = 0
    lost_weight = 0
    not_won_weight = 0
    n_listed = 0
    for member in range(member_misses.size):
        minority += query.counts[member] * member_misses[member]
    for block in range(term.blocks.size):
        far, by_one, at_half, _ = compare_counts(term.counts, block, half, n_bits)
        lost = far | by_one
        not_won = lost | (at_half & all_if(size % 2 == 0))
        if has_any(not_won):
            lost_weight += weight_of(lost, weights, block, 1, 1)
            not_won_weight += weight_of(not_won, weights, block, 1, 1)
            for plane in range(n_bits):  # on lost rows the right votes are fewer
                has_bit = lost & load(term.counts, 0, block * n_bits + plane)
                minority -= weight_of(has_bit, weights, block, 1, 1) << (plane + 1)
            term.blocks[n_listed] = block
            store(term.listed, LOST, n_listed, lost)
            store(term.listed, NOT_WON, n_listed, not_won)
            n_listed += 1
    minority += size * lost_weight

    # A newcomer joins the minority where it is wrong on a won row or right on a lost one.
    # A leaver shrinks it on those rows, and on every tied row.
    for side in range(2):
        unit = 1.0 / (term.total_weight * max((size + 1 - 2 * side) >> 1, 1))
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            change = member_misses[member]
            for kind in range(2 - size % 2):  # an odd size has no ties, so the kinds are the same
                for j in range(n_listed):
                    place = np.int64(term.blocks[j])
                    rows = load(term.listed, kind, j) & load(term.wrong, member, place)
                    change -= weight_of(rows, weights, place, 1, 1) << (size % 2)
            after = minority - not_won_weight - change if side else minority + lost_weight + change
            query.scores[member] = 1.0 - after * unit
    return 0


def majority_error(pool: Pool, weights: np.ndarray, n_threads: int) -> Term:
    """Return the error of a hard vote between two classes, without member weights."""
    state = _misses(pool, weights, n_threads)
    return Term(_majority_error, state, work=state.blocks.size)


def entropy_penalty(pool: Pool, weights: np.ndarray, n_threads: int) -> Term:
    """Return the penalty of the one diversity measure that is no sum over pairs."""
    misses = _misses(pool, weights, n_threads)
    member_misses = by_members(pool, lambda m: (pool.votes[m] != pool.truth) @ weights, n_threads)
    state = Entropy(misses, shared(member_misses))
    return Term(_entropy_penalty, state, work=3 * misses.blocks.size)


def _misses(pool: Pool, weights: np.ndarray, n_threads: int) -> Misses:
    # Hardest first, so that close votes lie in few blocks. Rows that nobody misses cost nothing.
    misses = pool.n_members - count_matches(pool.votes, pool.truth)
    cells = np.argsort(-misses, kind="stable")[: np.count_nonzero(misses)]

    def pack(members: slice) -> np.ndarray:
        return pack_rows(in_blocks((pool.votes[members] != pool.truth).take(cells, axis=1)))

    wrong = by_members(pool, pack, n_threads)
    n_blocks = wrong.shape[1]
    return Misses(
        wrong=shared(wrong),
        weights=new_row_weights(None if (weights == 1).all() else weights[cells]),
        total_weight=float(weights.sum()),
        counts=new_counts(n_blocks),
        blocks=np.zeros(n_blocks, np.uint32),
        listed=np.zeros((2, n_blocks, WORDS), np.uint64),
    )
