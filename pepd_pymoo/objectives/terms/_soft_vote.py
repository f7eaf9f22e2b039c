"""The error of a vote that sums the members' probabilities.

Rows are sorted by the whole pool's margin, and cut into blocks. Each row's rivals are sorted by
their strength. One member can then change the outcome in only a few blocks, and through only a few
rivals there. A neighbour reads just those, in vectors.
"""

from typing import Annotated, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import clear, copy
from pepd_pymoo._compile._structs import Indices, Ints, Ints2D, Mask, shared, unpack
from pepd_pymoo.objectives._term import ADD, DROP, Query, Term
from pepd_pymoo.objectives._weights import divisible_weights, relative_weights
from pepd_pymoo.pool import Pool

CERTAINTY = 2**30  # a probability of 1, in fixed point
# Short blocks are more often skipped, and long ones are read faster.
N_BLOCKS = 16
SHORTEST_BLOCK = 64
LONGEST_BLOCK = 2048
LOST = 2**30  # marks a row's outcome. Otherwise that is the number of rivals that tie.
OUT_OF_REACH = CERTAINTY + CERTAINTY // 2  # No member can bring so large a total to a tie.

Small1D = Annotated[np.ndarray, np.int32, 1]
Small2D = Annotated[np.ndarray, np.int32, 2]
Small3D = Annotated[np.ndarray, np.int32, 3]


class SoftVote(NamedTuple):
    """Sums, in fixed point, how far each rival's weighted probability exceeds the truth's.

    Each is rounded by up to a unit, so totals that differ by no more units than there are members
    count as tied. A box holds one rival on one block of rows, and a block's boxes are consecutive.
    """

    excess: Small3D  # (n_members, n_boxes, block_size)
    reach: Small2D  # (n_boxes, block_size): the most that one member can change a total by
    first_box: Indices  # (n_blocks + 1,)
    has_weight: Mask  # (n_members,)
    row_weights: Ints2D  # (n_blocks, block_size)
    block_weights: Ints  # that of each of a block's rows, or 0 if they differ
    total_weight: float
    totals: Ints2D  # (n_boxes, block_size)
    n_voters: Ints  # (1,): the chosen members that have weight
    losses: Ints  # (n_members,): each neighbour's, on the blocks so far
    # The rest is scratch, for one block at a time.
    settled: Small1D  # `LOST` for the rows that every neighbour loses, and else 0
    outcomes: Small1D
    near_boxes: Indices  # the rivals that can tie or win on a row that is not settled
    near_totals: Small2D  # and their totals, cut off at `OUT_OF_REACH`


@callback
def _score(term_address: int, query_address: int) -> int:
    term = unpack(term_address, SoftVote)
    query = unpack(query_address, Query)
    if query.subset.restart:
        term.n_voters[0] = 0
    for side in range(2):
        for i in range(query.n_moves[side]):
            term.n_voters[0] += (1 - 2 * side) * term.has_weight[query.moves[side, i]]

    clear(term.losses)
    loss_of_all = 0
    for block in range(len(term.row_weights)):
        _make_moves(term, query, block)
        n_near = _list_near_boxes(term, block, query.subset.size + 1)
        if not n_near:
            loss_of_all += _loss(term, term.settled, block)
            continue
        for side in range(2):
            if query.n_flips[side]:
                _add_losses(term, query, block, n_near, side)

    for side in range(2):
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            n_voters = term.n_voters[0] + (1 - 2 * side) * term.has_weight[member]
            loss = loss_of_all + term.losses[member]
            query.scores[member] = loss / term.total_weight if n_voters else 1.0
    return 0


@inlined
def _make_moves(term: SoftVote, query: Query, block: int) -> None:
    """Bring a block's totals up to date, and find its settled rows."""
    slack = query.subset.size + 1
    totals = term.totals
    clear(term.settled)
    for box in range(term.first_box[block], term.first_box[block + 1]):
        if query.subset.restart:
            for row in range(term.settled.size):
                totals[box, row] = 0
        for i in range(query.n_moves[ADD]):
            member = query.moves[ADD, i]
            for row in range(term.settled.size):
                totals[box, row] += term.excess[member, box, row]
        for i in range(query.n_moves[DROP]):
            member = query.moves[DROP, i]
            for row in range(term.settled.size):
                totals[box, row] -= term.excess[member, box, row]
        for row in range(term.settled.size):
            term.settled[row] |= LOST * (totals[box, row] - term.reach[box, row] > slack)


@inlined
def _list_near_boxes(term: SoftVote, block: int, slack: int) -> int:
    n_near = np.uint64(0)
    for box in range(term.first_box[block], term.first_box[block + 1]):
        is_near = False
        for row in range(term.settled.size):
            total = term.totals[box, row]
            is_near |= (total + term.reach[box, row] >= -slack) & (term.settled[row] == 0)
            term.near_totals[n_near, row] = min(max(total, -OUT_OF_REACH), OUT_OF_REACH)
        term.near_boxes[n_near] = box
        n_near += np.uint64(is_near)
    return int(n_near)


@inlined
def _add_losses(term: SoftVote, query: Query, block: int, n_near: int, side: int) -> None:
    """Add what a block's rows lose after each flip of one side."""
    step = np.int32(1 - 2 * side)
    slack = np.int32(query.subset.size + step)
    outcomes = term.outcomes
    for i in range(query.n_flips[side]):
        member = query.flips[side, i]
        copy(outcomes, term.settled)
        for place in range(n_near):
            box = term.near_boxes[place]
            for row in range(outcomes.size):
                # Staying in 32 bits puts twice as many rows into a vector.
                change = np.int32(step * term.excess[member, box, row])
                total = term.near_totals[place, row]
                ties = change >= np.int32(-slack - total)
                wins = change > np.int32(slack - total)
                outcomes[row] = LOST if wins else np.int32(outcomes[row] + ties)
        term.losses[member] += _loss(term, outcomes, block)


@inlined
def _loss(term: SoftVote, outcomes: np.ndarray, block: int) -> int:
    """Sum the weights of the rows, less 1 / t of each on which t classes tie for first place."""
    n_lost = n_pairs = n_not_won = np.int32(0)
    for row in range(outcomes.size):
        n_lost = np.int32(n_lost + (outcomes[row] >= LOST))
        n_pairs = np.int32(n_pairs + (outcomes[row] == 1))
        n_not_won = np.int32(n_not_won + (outcomes[row] != 0))

    weight = term.block_weights[block]
    loss = (n_lost + n_pairs) * weight - n_pairs * (weight >> 1)
    if not weight:
        for row in range(outcomes.size):
            own = term.row_weights[block, row]
            loss += own if outcomes[row] >= LOST else 0
            loss += own - (own >> 1) if outcomes[row] == 1 else 0
    if n_not_won > n_lost + n_pairs:  # Wider ties need a division, which has no vector form.
        for row in range(outcomes.size):
            if 1 < outcomes[row] < LOST:
                own = term.row_weights[block, row]
                loss += own - np.int64(np.uint64(own) // np.uint64(outcomes[row] + 1))
    return loss


def soft_vote_error(pool: Pool, weights: np.ndarray) -> Term:
    member_weights = relative_weights(pool)
    rows, rivals, n_boxes = _arrange(np.asarray(pool.probabilities), pool.truth)
    block_size = rows.shape[1]
    first_box = np.append(0, n_boxes.cumsum()).astype(np.uint32)
    excess, reach = _fill_boxes(pool, member_weights, rows, rivals, n_boxes)

    row_weights = divisible_weights(weights)[rows]
    row_weights.reshape(-1)[weights.size :] = 0  # the padding of the last block
    most_boxes = n_boxes.max()
    state = SoftVote(
        excess=shared(excess),
        reach=shared(reach),
        first_box=shared(first_box),
        has_weight=shared(member_weights > 0),
        row_weights=shared(row_weights),
        block_weights=shared(row_weights[:, 0] * (np.ptp(row_weights, axis=1) == 0)),
        total_weight=float(row_weights.sum()),
        totals=np.zeros(reach.shape, np.int64),
        n_voters=np.zeros(1, np.int64),
        losses=np.zeros(pool.n_members, np.int64),
        settled=np.zeros(block_size, np.int32),
        outcomes=np.zeros(block_size, np.int32),
        near_boxes=np.zeros(most_boxes, np.uint32),
        near_totals=np.zeros((most_boxes, block_size), np.int32),
    )
    return Term(_score, state, work=weights.size * (pool.n_classes - 1) / 4)


def _arrange(probabilities: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the rows of each block, each row's rivals in order, and how many each block needs.

    A class to which no member gives half of an even share never comes first, so it needs no box.
    """
    _, n_rows, n_classes = probabilities.shape
    everyone = np.arange(n_rows)
    strength = probabilities.mean(axis=0)
    of_truth = strength[everyone, truth]
    strength[probabilities.max(axis=0) < 0.5 / n_classes] = -1
    strength[everyone, truth] = -2
    rivals = np.argsort(-strength, axis=1, kind="stable")[:, :-1]
    order = np.argsort(of_truth - strength.max(axis=1), kind="stable")
    block_size = np.clip(n_rows // N_BLOCKS, SHORTEST_BLOCK, LONGEST_BLOCK)
    block_size -= block_size % SHORTEST_BLOCK
    rows = np.pad(order, (0, -n_rows % block_size), mode="edge").reshape(-1, block_size)
    return rows, rivals, np.count_nonzero(strength >= 0, axis=1)[rows].max(axis=1)


def _fill_boxes(
    pool: Pool,
    member_weights: np.ndarray,
    rows: np.ndarray,
    rivals: np.ndarray,
    n_boxes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a `SoftVote`'s excess and reach, for the boxes that `_arrange` has laid out."""
    probabilities = np.asarray(pool.probabilities)
    # Where each box finds its rival and its truth among a member's probabilities
    blocks, ranks = np.nonzero(np.arange(rivals.shape[1]) < n_boxes[:, None])
    of_rival = rows[blocks] * pool.n_classes + rivals[rows[blocks], ranks[:, None]]
    of_truth = rows * pool.n_classes + pool.truth[rows]

    excess = np.empty((pool.n_members, *of_rival.shape), np.int32)
    reach = np.zeros(of_rival.shape, np.int32)
    # The members reuse these arrays. With many classes, new memory costs more than the arithmetic.
    scaled = np.empty(probabilities.shape[1:])
    rounded = np.empty(scaled.shape, np.int32)
    scratch = np.empty_like(reach)
    for own, weight, own_excess in zip(probabilities, member_weights, excess, strict=True):
        with np.errstate(under="ignore"):
            np.multiply(own, weight * CERTAINTY, out=scaled)
        np.rint(scaled, out=rounded, casting="unsafe")
        rounded.take(of_rival, out=own_excess, mode="clip")  # The default mode would make a copy.
        rounded.take(of_truth).take(blocks, axis=0, out=scratch, mode="clip")
        own_excess -= scratch
        np.abs(own_excess, out=scratch)
        np.maximum(reach, scratch, out=reach)
    return excess, reach
