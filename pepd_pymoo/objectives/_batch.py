"""The compiled half of a scorer, which scores a batch of neighbours.

Only Python hears Ctrl-C, so compiled code returns to it after a short time, which we call a turn.
Every score depends on its subset alone, so it does not matter where a turn ends.
"""

from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import call, wall_time
from pepd_pymoo._compile._structs import (
    Address,
    Floats,
    Floats2D,
    Indices,
    Mask,
    Words,
    shared,
    unpack,
)
from pepd_pymoo.objectives._rounding import round_score
from pepd_pymoo.objectives._term import ADD, DROP, Query

STEP_IN = 2  # what a compiled loop returns when it needs Python before it can go on
NO_TERM = -1

TERM = np.dtype([("score", np.int64), ("state", np.int64), ("query", np.int64)])  # addresses
COLUMN = np.dtype([("grid", float), ("empty", float), ("per_member", float)])
TURN = np.dtype(
    [
        ("end", float),  # by `time.time()`
        ("calls_left", np.int64),  # before the clock is read again
    ]
)
PROGRESS = np.dtype(
    [
        ("fingerprint", np.uint64),  # of the batch's mask
        ("size", np.int64),  # likewise
        ("n_pending", np.int64),  # the neighbours that the cache does not hold
        ("n_ready", np.int64),  # those of them that the slow terms have scored
        ("waiting", np.int64),  # the term that has asked for Python in this batch, or `NO_TERM`
    ]
)


class Batch(NamedTuple):
    """A mask, the flips that make some of its neighbours, and room for their scores."""

    mask: Mask
    flips: Indices  # (n_var,)
    F: Floats2D  # (n_var, n_obj): a row for each flip, or the first for the mask itself
    violation: Floats  # (n_var,): of the constraints, likewise


def new_batch(mask: np.ndarray, n_obj: int) -> Batch:
    n = mask.size
    return Batch(mask, np.zeros(n, np.uint32), np.zeros((n, n_obj)), np.zeros(n))


class ScorerState(NamedTuple):
    """The terms, how they add up to objectives, and how far the current batch has come."""

    query: Query
    terms: Annotated[Any, TERM, 1]  # the slow ones first
    n_slow: int
    score_slow_terms: Address  # the callback below, if there are any
    scores: Floats2D  # (n_terms, n_members): where each term's copy of the query puts them
    weights: Floats2D  # (n_obj, n_terms)
    columns: Annotated[Any, COLUMN, 1]
    max_size: int
    keys: Words
    cache: Floats2D  # by the fingerprint's last bits: its `_tag`, and the objectives
    caches_masks: int
    caches_neighbours: int
    pending_rows: Indices  # (n_members,): the pending neighbours' places in the batch
    pending_flips: Indices  # (n_members,): and the members flipped
    progress: Annotated[Any, PROGRESS, 0]
    turn: Annotated[Any, TURN, 0]
    calls_per_reading: int  # of the clock
    most_rows: int  # that the fast terms can score within a turn


@lru_cache(maxsize=8)
def member_keys(n_members: int) -> np.ndarray:
    """Return 64 random bits for each member, and for the empty mask."""
    return shared(np.random.PCG64(0).random_raw(n_members + 1))


@inlined
def fingerprint_of(mask: np.ndarray, keys: np.ndarray) -> np.uint64:
    """Return 64 bits that stand for a mask. Flipping a member XORs them with its key."""
    fingerprint = keys[mask.size]
    for member in range(mask.size):
        fingerprint ^= keys[member] & -np.uint64(mask[member])
    return fingerprint


@inlined
def size_of(mask: np.ndarray) -> int:
    """Count a mask's members. `mask.sum()` takes far longer to compile."""
    size = 0
    for member in range(mask.size):
        size += mask[member]
    return size


@callback
def score_batch(address: int, batch_address: int, first: int, stop: int) -> int:
    """Score the batch's flips from `first` to `stop`, or its mask itself if `stop` is 0.

    Return how many rows of `batch.F` are then complete. If that is fewer than were asked for, the
    caller returns `STEP_IN`, and asks for the rest when it is called again.
    """
    state = unpack(address, ScorerState)
    batch = unpack(batch_address, Batch)
    progress = state.progress
    if _is_turn_over(state):
        return first
    is_whole = stop == 0
    stop = min(max(stop, 1), first + state.most_rows)
    use_cache = state.caches_masks if is_whole else state.caches_neighbours
    if progress.waiting == NO_TERM:
        _describe(state, batch, is_whole)
        _look_up(state, batch, is_whole, first, stop, use_cache)
        if not progress.n_pending:
            return stop
        _list_moves(state.query, batch, is_whole, progress.size)
        progress.n_ready = 0 if state.n_slow else progress.n_pending
        if state.n_slow:
            progress.waiting = call(state.score_slow_terms, address)
            if progress.waiting != NO_TERM:
                return first
    progress.waiting = NO_TERM
    _score_fast_terms(state)
    _add_up(state, batch, use_cache)
    if progress.n_ready < progress.n_pending:
        first_unready = state.pending_rows[progress.n_ready]
        return first_unready if first_unready < stop else stop  # `min` would compile anew here.
    return stop


@callback
def score_slow_terms(address: int) -> int:
    """Go on with the pending neighbours one by one, until the turn is over. One is always scored.

    Return the term that needs Python before it can go on, or else `NO_TERM`.
    """
    state = unpack(address, ScorerState)
    query = state.query
    progress = state.progress
    while progress.n_ready < progress.n_pending:
        member = state.pending_flips[progress.n_ready]
        query.flips[ADD, 0] = query.flips[DROP, 0] = member
        query.n_flips[DROP] = query.counts[member]
        query.n_flips[ADD] = 1 - query.n_flips[DROP]
        query.subset.neighbour = progress.fingerprint ^ state.keys[member]
        for place in range(state.n_slow):
            term = state.terms[place]
            if call(term.score, term.state, term.query):
                return place
        progress.n_ready += 1
        if wall_time() >= state.turn.end:
            state.turn.calls_left = 0
            break
    return NO_TERM


@inlined
def _is_turn_over(state: ScorerState) -> bool:
    """Reading the clock takes as long as a cheap score, so most calls skip it."""
    state.turn.calls_left -= 1
    if state.turn.calls_left >= 0:
        return False
    state.turn.calls_left = state.calls_per_reading - 1
    return wall_time() >= state.turn.end


@inlined
def _describe(state: ScorerState, batch: Batch, is_whole: bool) -> None:
    """Note the fingerprint and the size of the subset whose neighbours are to be scored.

    A whole mask is scored as the one neighbour of a subset next to it, so terms need no other way.
    That subset is on the way from the last one, which saves a move.
    """
    mask = batch.mask
    fingerprint = fingerprint_of(mask, state.keys)
    size = size_of(mask)
    if is_whole:
        pivot = 0
        for member in range(mask.size):
            pivot = member if mask[member] != state.query.counts[member] else pivot
        batch.flips[0] = pivot
        fingerprint ^= state.keys[pivot]
        size += 1 - 2 * mask[pivot]
    state.progress.fingerprint = fingerprint
    state.progress.size = size


@inlined
def _look_up(
    state: ScorerState, batch: Batch, is_whole: bool, first: int, stop: int, use_cache: int
) -> None:
    """Fill in the violations and the rows that the cache holds. List the others as pending."""
    cache = state.cache
    last = np.uint64(len(cache) - 1)
    fingerprint = state.progress.fingerprint
    excess_after_adding = state.progress.size + 1 - state.max_size
    if use_cache:  # Fetch all tags first, into column 0 of F, so that the memory reads overlap.
        for row in range(np.uint64(first), np.uint64(stop)):
            batch.F[row, 0] = cache[(fingerprint ^ state.keys[batch.flips[row]]) & last, 0]
    n_pending = np.uint64(0)
    for row in range(np.uint64(first), np.uint64(stop)):
        member = batch.flips[row]
        # A whole mask is scored from the subset next to it, in which this member is flipped.
        batch.violation[row] = max(excess_after_adding - 2 * (batch.mask[member] ^ is_whole), 0)
        key = fingerprint ^ state.keys[member]
        if use_cache and batch.F[row, 0] == _tag(key):
            for objective in range(state.columns.size):
                batch.F[row, objective] = cache[key & last, objective + 1]
        else:
            state.pending_rows[n_pending] = row
            state.pending_flips[n_pending] = member
            n_pending += np.uint64(1)
    state.progress.n_pending = n_pending


@inlined
def _list_moves(query: Query, batch: Batch, is_whole: bool, size: int) -> None:
    """Find the shorter way to the subset, from the last one or from nothing."""
    mask = batch.mask
    subset = query.subset
    mask[batch.flips[0]] ^= is_whole
    n_added = n_dropped = 0
    for member in range(mask.size):
        if mask[member] != query.counts[member]:
            query.counts[member] = mask[member]
            # To avoid a branch, write to both lists, and advance only the one that it belongs to.
            query.moves[ADD, n_added] = query.moves[DROP, n_dropped] = member
            n_added += mask[member]
            n_dropped += 1 - mask[member]
    subset.size = size
    subset.restart = (n_added + n_dropped > size) | (size + 3 >= 1 << subset.n_bits)
    if subset.restart:
        n_added = n_dropped = 0
        for member in range(mask.size):
            query.moves[ADD, n_added] = member
            n_added += mask[member]
        subset.n_bits = 3
        while size + 3 >= 1 << subset.n_bits:
            subset.n_bits += 1
    query.n_moves[ADD] = n_added
    query.n_moves[DROP] = n_dropped
    mask[batch.flips[0]] ^= is_whole


@inlined
def _score_fast_terms(state: ScorerState) -> None:
    """Have each term make the moves, and score all the neighbours that are ready at once."""
    query = state.query
    n_dropped = np.uint64(0)
    for place in range(np.uint64(state.progress.n_ready)):
        member = state.pending_flips[place]
        is_dropped = query.counts[member]
        query.flips[ADD, place - n_dropped] = query.flips[DROP, n_dropped] = member
        n_dropped += is_dropped
    query.n_flips[ADD] = state.progress.n_ready - np.int64(n_dropped)
    query.n_flips[DROP] = n_dropped
    for at in range(state.n_slow, state.terms.size):
        call(state.terms[at].score, state.terms[at].state, state.terms[at].query)


@inlined
def _add_up(state: ScorerState, batch: Batch, use_cache: int) -> None:
    """Write the objectives of the neighbours that are ready, to the batch and to the cache."""
    last = np.uint64(len(state.cache) - 1)
    size = state.progress.size
    for objective in range(state.columns.size):
        column = state.columns[objective]
        grid = column.grid
        empty = column.empty
        per_member = column.per_member
        for place in range(np.uint64(state.progress.n_ready)):
            member = state.pending_flips[place]
            size_after = size + 1 - 2 * np.int64(state.query.counts[member])
            score = per_member * size_after
            if not per_member:
                term = np.uint64(0)
                # LLVM would spend time on vectors for a `for`.
                while term < np.uint64(state.terms.size):
                    weight = state.weights[objective, term]
                    part = weight * state.scores[term, member]
                    score += part if weight else 0.0  # Another column's term may be infinite.
                    term += np.uint64(1)
                if grid:
                    score = round_score(score, grid)
            score = score if size_after else empty
            batch.F[state.pending_rows[place], objective] = score
            if use_cache:
                key = state.progress.fingerprint ^ state.keys[member]
                state.cache[key & last, 0] = _tag(key)
                state.cache[key & last, objective + 1] = score


@inlined
def _tag(key: np.uint64) -> float:
    """The bits of a fingerprint that its place in the cache does not tell."""
    return np.float64(np.int64(key >> np.uint64(11)))
