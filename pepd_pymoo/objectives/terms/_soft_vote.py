"""The error of a vote that sums the members' probabilities."""

from typing import Annotated, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import clear
from pepd_pymoo._compile._structs import Indices, Ints, Ints2D, Mask, shared, unpack
from pepd_pymoo.objectives._term import Query, Term
from pepd_pymoo.objectives._weights import divisible_weights, relative_weights
from pepd_pymoo.pool import Pool

CERTAINTY = 2**30


class SoftVote(NamedTuple):
    """Sums, in fixed point, how far each rival's weighted probability exceeds the truth's.

    Each is rounded by up to a unit, so totals that differ by no more units than there are members
    count as tied.
    """

    excess: Annotated[np.ndarray, np.int32, 3]  # (n_members, n_rivals, n_rows)
    reach: Ints2D  # (n_rivals, n_rows): the most that one member can change a total by
    has_weight: Mask  # (n_members,)
    row_weights: Ints  # (n_rows,)
    total_weight: float
    totals: Ints2D  # (n_rivals, n_rows)
    n_voters: Ints  # (1,): the chosen members that have weight
    lowest: Ints  # scratch, (n_rows,): the least that a row's strongest total can become,
    highest: Ints  # and the most
    close: Indices  # scratch, (n_rows,)


@callback
def _score(term_address: int, query_address: int) -> int:
    term = unpack(term_address, SoftVote)
    query = unpack(query_address, Query)
    totals = term.totals
    n_rivals, n_rows = term.totals.shape
    if query.subset.restart:
        term.n_voters[0] = 0
        clear(totals)
    for side in range(2):
        for i in range(query.n_moves[side]):
            term.n_voters[0] += (1 - 2 * side) * term.has_weight[query.moves[side, i]]
    for rival in range(n_rivals):
        for side in range(2):
            for i in range(query.n_moves[side]):
                member = query.moves[side, i]
                for row in range(n_rows):
                    excess = np.int64(term.excess[member, rival, row])
                    totals[rival, row] += -excess if side else excess
        for row in range(n_rows):
            low = totals[rival, row] - term.reach[rival, row]
            high = totals[rival, row] + term.reach[rival, row]
            term.lowest[row] = max(term.lowest[row], low) if rival else low
            term.highest[row] = max(term.highest[row], high) if rival else high

    size = query.subset.size
    settled = 0
    n_close = 0
    for row in range(n_rows):
        lost = term.lowest[row] > size + 1
        settled += term.row_weights[row] * lost
        term.close[n_close] = row
        n_close += (not lost) & (term.highest[row] >= -size - 1)
    for side in range(2):
        step = 1 - 2 * side
        slack = size + 1 - 2 * side
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            loss = settled
            for j in range(n_close):
                row = term.close[j]
                lost = False
                n_tied = 1
                for rival in range(n_rivals):
                    total = totals[rival, row] + step * term.excess[member, rival, row]
                    lost |= total > slack
                    n_tied += abs(total) <= slack
                loss += term.row_weights[row] * lost
                if n_tied > 1 and not lost:
                    loss += term.row_weights[row] - term.row_weights[row] // n_tied
            n_voters = term.n_voters[0] + step * term.has_weight[member]
            query.scores[member] = loss / term.total_weight if n_voters else 1.0
    return 0


@np.errstate(under="ignore")
def soft_vote_error(pool: Pool, weights: np.ndarray) -> Term:
    member_weights = relative_weights(pool)
    rows = np.arange(pool.truth.size)
    row_weights = divisible_weights(weights)
    rivals = (pool.truth + np.arange(1, pool.n_classes)[:, None]) % pool.n_classes
    excess = np.empty((pool.n_members, *rivals.shape), np.int32)
    reach = np.zeros(rivals.shape, np.int64)
    for own, probabilities, weight in zip(
        excess, np.asarray(pool.probabilities), member_weights, strict=True
    ):
        scaled = np.rint(probabilities * (weight * CERTAINTY))
        own[:] = scaled[rows, rivals] - scaled[rows, pool.truth]
        np.maximum(reach, np.abs(own), out=reach)
    state = SoftVote(
        excess=shared(excess),
        reach=shared(reach),
        has_weight=shared(member_weights > 0),
        row_weights=shared(row_weights),
        total_weight=float(row_weights.sum()),
        totals=np.zeros(rivals.shape, np.int64),
        n_voters=np.zeros(1, np.int64),
        lowest=np.zeros(rows.size, np.int64),
        highest=np.zeros(rows.size, np.int64),
        close=np.zeros(rows.size, np.uint32),
    )
    return Term(_score, state, work=rivals.size / 4)
