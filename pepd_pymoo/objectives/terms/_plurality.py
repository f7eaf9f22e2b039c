"""The error of a hard vote of equal members among many classes, on 256 rows at a time.

Each block of rows has a box for the truth, one for each row's most named rival, one for its second,
and so on. One vote can change a row's outcome only if the row is *close*: its strongest rival is
within one vote of the truth. Close rows are rare and sorted together, so most blocks are only
counted, and cost the neighbours nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import ROWS, WORDS, RowSet, all_if, clear, has_any, load, store
from pepd_pymoo._compile._structs import Indices, Ints, RowSets, shared, unpack
from pepd_pymoo.objectives._term import ADD, Query, Term
from pepd_pymoo.objectives._weights import divisible_weights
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

MOST_RIVALS = 63  # on one row. The table grows with them: a bit for each member, row and rival.

AHEAD, LEVEL, BEHIND = range(3)  # a rival's lead over the truth: 1, 0 or -1
DECIDES, WIDENS = range(2)  # a rival's vote settles whether the truth ties, or with how many


class Plurality(NamedTuple):
    votes: RowSets  # (n_members, n_boxes): block by block, the truth's box first
    first_box: Ints  # (n_blocks + 1,)
    weights: RowWeights
    # [t]: the weight that a row wins in a tie of t classes, if all rows weigh the same
    shares: Ints
    total_weight: float
    counts: RowSets
    # The rest is scratch, for one block at a time.
    near_boxes: Indices  # the rivals that are within a vote of the truth on some row,
    near: RowSets  # and the rows on which each is AHEAD, LEVEL or BEHIND
    swing_boxes: Indices  # those of them whose votes matter to one side's flips,
    swings: RowSets  # and the rows on which each DECIDES or WIDENS
    width: RowSets  # [0, t]: the rows on which a tie for first place would be of t classes
    wins: Ints  # (n_members,): what each neighbour wins on close rows


class Close(NamedTuple):
    """A block's close rows, by the truth's lead over its strongest rival."""

    trails: RowSet  # -1
    trails_one: RowSet  # those of them on which just one rival is ahead
    ties: RowSet  # 0
    leads: RowSet  # 1
    n_near: int


@callback
def _score(term_address: int, query_address: int) -> int:
    term = unpack(term_address, Plurality)
    query = unpack(query_address, Query)
    not_safe = 0  # the weight of the rows that are lost or close
    clear(term.wins)
    half = count_votes(term.counts, term.votes, query)
    for block in range(term.first_box.size - 1):
        if _is_safe(term, query, block, half):
            continue
        lost, close = _compare_rivals(term, query, block)
        rows = lost | close.trails | close.ties | close.leads
        not_safe += weight_of(rows, term.weights, block, term.shares[1], 1)
        for side in range(2):
            if close.n_near and query.n_flips[side]:
                _add_wins(term, query, block, close, side)
    for side in range(2):
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            query.scores[member] = (not_safe - term.wins[member]) / term.total_weight
    return 0


@inlined
def _is_safe(term: Plurality, query: Query, block: int, half: int) -> bool:
    """Say whether on each row the truth leads all its rivals together by two or more."""
    truth = term.first_box[block]
    by_two, by_one, _, _ = compare_counts(term.counts, truth, half, query.subset.n_bits)
    is_even = all_if(query.subset.size % 2 == 0)
    return not has_any(~(by_two | (by_one & is_even)))


@inlined
def _compare_rivals(term: Plurality, query: Query, block: int) -> tuple[RowSet, Close]:
    """Return the rows that are lost by two or more, and the close ones."""
    truth = term.first_box[block]
    n_near = 0
    lost = any_ahead = two_ahead = any_level = any_behind = all_if(False)
    for box in range(truth + 1, term.first_box[block + 1]):
        far, ahead, level, behind = compare_counts(term.counts, box, truth, query.subset.n_bits)
        lost = lost | far
        two_ahead = two_ahead | (any_ahead & ahead)
        any_ahead = any_ahead | ahead
        any_level = any_level | level
        any_behind = any_behind | behind
        store(term.near, n_near, AHEAD, ahead)
        store(term.near, n_near, LEVEL, level)
        store(term.near, n_near, BEHIND, behind)
        term.near_boxes[n_near] = box
        n_near += has_any((ahead | level | behind) & ~lost)
    trails = any_ahead & ~lost
    ties = any_level & ~(lost | any_ahead)
    leads = any_behind & ~(lost | any_ahead | any_level)
    return lost, Close(trails, trails & ~two_ahead, ties, leads, n_near)


@inlined
def _add_wins(term: Plurality, query: Query, block: int, close: Close, side: int) -> None:
    """Add what the close rows win after each flip of one side.

    =======  ==============================  ========================================
    truth    if a member is added that is    if a member is dropped that was
    =======  ==============================  ========================================
    trails   right: a tie                    for the one rival ahead: a tie
    ties     right: won                      right: lost
             for a level rival: lost         for a level rival: a tie of one fewer
             for one behind: a wider tie
    leads    for one behind: a tie of two    right: a tie with those behind
    =======  ==============================  ========================================
    """
    adds = all_if(side == ADD)
    drops = all_if(side != ADD)
    trails, trails_one, ties, leads, _ = close
    win_if_right = (ties | leads) & adds
    tie_if_right = (trails & adds) | (leads & drops)
    win_if_wrong = leads & drops
    tie_if_wrong = ties | (leads & adds)  # Here a lead counts as a tie of one.

    store(term.width, 0, 1, all_if(True))
    widest = 1
    n_swings = 0
    for i in range(close.n_near):
        ahead = load(term.near, i, AHEAD)
        level = load(term.near, i, LEVEL)
        behind = load(term.near, i, BEHIND)
        decides = (level & ties & adds) | (ahead & trails_one & drops)
        widens = (behind & win_if_right) | (level & ties & drops)
        store(term.swings, n_swings, DECIDES, decides)
        store(term.swings, n_swings, WIDENS, widens)
        term.swing_boxes[n_swings] = term.near_boxes[i]
        n_swings += has_any(decides | widens)
        joins = (ahead & trails) | (level & (ties | (trails_one & drops))) | (behind & win_if_wrong)
        widest += _widen(term.width, widest, joins)
    store(term.width, 0, widest + 1, all_if(False))

    for i in range(query.n_flips[side]):
        member = query.flips[side, i]
        decides = widens = all_if(False)
        for j in range(n_swings):
            votes = load(term.votes, member, term.swing_boxes[j])
            decides = decides | (votes & load(term.swings, j, DECIDES))
            widens = widens | (votes & load(term.swings, j, WIDENS))
        right = load(term.votes, member, term.first_box[block])
        tied = ((right & tie_if_right) | (~right & tie_if_wrong)) ^ decides ^ widens
        alone = (right & win_if_right) | (~right & win_if_wrong)
        won = 0
        for t in range(1, widest + 2 - side):
            rows = alone | (tied & load(term.width, 0, t))
            rows = rows | (widens & load(term.width, 0, t + 1 if side else t - 1))
            won += weight_of(rows, term.weights, block, term.shares[np.uint64(t)], t)
            alone = all_if(False)
        term.wins[member] += won


@inlined
def _widen(width: np.ndarray, widest: int, joins: RowSet) -> bool:
    """Move the rows on which a rival joins the tie up by one; say if that makes a new widest."""
    rising = all_if(False)
    for t in range(1, widest + 1):
        rows = load(width, 0, t)
        store(width, 0, t, (rows & ~joins) | rising)
        rising = rows & joins
    store(width, 0, widest + 1, rising)
    return has_any(rising)


def plurality_error(pool: Pool, choices: np.ndarray, weights: np.ndarray, n_threads: int) -> Term:
    """Return the term, given the pool's `number_choices`, of which none is above `MOST_RIVALS`."""
    n_rivals = choices.max(axis=0).astype(np.int64)
    lead = count_matches(choices, 0) - count_matches(choices, 1)
    cells = np.flatnonzero(n_rivals)  # rows that nobody misses cost nothing
    cells = cells[np.argsort(lead[cells], kind="stable")]
    # Past the hardest sixth, few rows are ever close. Those are packed into as few boxes as can be.
    hard = math.ceil(cells.size / (6 * ROWS)) * ROWS
    cells[hard:] = cells[hard:][np.argsort(-n_rivals[cells[hard:]], kind="stable")]
    n_boxes = in_blocks(n_rivals[cells]).max(axis=1) + 1
    first_box = np.append(0, n_boxes.cumsum())
    most = int(n_boxes.max(initial=1))

    def pack(members: slice) -> np.ndarray:
        named = in_blocks(choices[members].take(cells, axis=1))  # the padding votes for the truth
        boxes = np.empty((len(named), first_box[-1], WORDS), np.uint64)
        for choice in range(most):
            blocks = np.flatnonzero(n_boxes > choice)
            boxes[:, first_box[blocks] + choice] = pack_rows(named[:, blocks] == choice)
        return boxes

    same = (weights == 1).all()
    # With equal weights, the padding of the last block counts as rows, so leave room for it.
    scaled = divisible_weights(np.append(weights, np.full(ROWS, int(same))))
    state = Plurality(
        votes=shared(by_members(pool, pack, n_threads)),
        first_box=shared(first_box),
        weights=new_row_weights(None if same else scaled[cells]),
        shares=shared(scaled[0] // np.arange(most + 3).clip(1)),
        total_weight=float(scaled[:-ROWS].sum()),
        counts=new_counts(first_box[-1]),
        near_boxes=np.zeros(most, np.uint32),
        near=np.zeros((most, 3, WORDS), np.uint64),
        swing_boxes=np.zeros(most, np.uint32),
        swings=np.zeros((most, 2, WORDS), np.uint64),
        width=np.zeros((1, most + 2, WORDS), np.uint64),
        wins=np.zeros(pool.n_members, np.int64),
    )
    return Term(_score, state, work=2 * first_box[-1])
