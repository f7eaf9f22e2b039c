"""Scores a mask or its neighbours on every objective, each a weighted sum of terms."""

import math
import time
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined, kernel
from pepd_pymoo._compile._llvm import call, copy
from pepd_pymoo._compile._structs import (
    Floats,
    Floats2D,
    Indices,
    Ints,
    Mask,
    Masks,
    Packed,
    Words,
    fork,
    shared,
    unpack,
)
from pepd_pymoo.objectives._term import ADD, DROP, MOST_BITS, Query, Term, new_query

# Dominance compares for equality. Subsets can reach the same score by different sums, so scores
# keep this many digits: well above the noise of those sums and well below any real difference.
DIGITS = 13
MEMORY = {0: 1, 1: 2**14, 2: 2**18}  # scores, for each `Recall`
STEP_IN = 2  # what compiled code returns when a term waits for Python


class Batch(NamedTuple):
    """A mask, the flips that make some of its neighbours, and room for their scores."""

    mask: Mask
    flips: Indices  # (n_var,)
    F: Floats2D  # (n_var, n_obj): a row for each flip, or the first for the mask itself
    violation: Floats  # (n_var,): of the constraints, likewise


def new_batch(mask: np.ndarray, n_obj: int) -> Batch:
    n = mask.size
    return Batch(mask, np.zeros(n, np.uint32), np.zeros((n, n_obj)), np.zeros(n))


Parts = Sequence[tuple[float, Term]]  # a weighted sum of terms


class TermSum(NamedTuple):
    """One objective: `per_member` times the size, or else the weighted sum of its terms."""

    terms: Parts
    grid: float  # It is rounded to a multiple of 1 / grid; if that is 0, to `DIGITS` digits.
    empty: float = 0.0  # what the empty mask scores
    per_member: float = 0.0


def column_of(terms: Parts) -> TermSum:
    """Return the column of a weighted sum, rounded on the scale of its terms if that is known."""
    if any(term.new_caller for _, term in terms):
        return TermSum(terms, 0.0)
    unit = max((weight * term.unit for weight, term in terms), default=1.0)
    return TermSum(terms, 10.0 ** min(DIGITS - math.ceil(math.log10(unit or 1)), 300))


class Recall(IntEnum):
    """Whose scores a scorer remembers."""

    NOTHING = 0  # A user's function may answer otherwise next time.
    MASKS = 1  # Most children repeat an earlier one.
    NEIGHBOURS = 2  # Walks cross, but remembering pays only if scoring is slow.


TERM = np.dtype([("score", np.int64), ("state", np.int64), ("query", np.int64)])  # addresses
COLUMN = np.dtype([("grid", float), ("empty", float), ("per_member", float)])


class Mixer(NamedTuple):
    query: Query
    terms: Annotated[Any, TERM, 1]
    scores: Floats2D  # (n_terms, n_members): where each term's copy of the query puts them
    weights: Floats2D  # (n_obj, n_terms)
    columns: Annotated[Any, COLUMN, 1]
    max_size: int
    keys: Words
    memory: Floats2D  # by the fingerprint's last bits: its `_tag`, and the scores
    recall: int
    unknown: Indices  # scratch: the places in a batch that the memory could not answer


class Scorer:
    """The running sums of a list of objectives. One thread may use it at a time."""

    def __init__(
        self,
        columns: Sequence[TermSum],
        n_members: int,
        max_size: int,
        recall: Recall = Recall.MASKS,
    ) -> None:
        terms = list({id(term): term for each in columns for _, term in each.terms}.values())
        weights = [[sum(w for w, t in c.terms if t is term) for term in terms] for c in columns]
        query, scores = new_query(n_members, n_members), np.zeros((len(terms), n_members))
        self._terms, self._callers = [], []
        for term, own in zip(terms, scores, strict=True):
            asked, caller = (
                Packed(query._replace(scores=own)),
                term.new_caller and term.new_caller(),
            )
            self._terms.append(
                (term.score, Packed(caller.state if caller else fork(term.state)), asked)
            )
            self._callers += [(caller, asked)] if caller else []
        mixer = Mixer(
            query=query,
            terms=np.array([tuple(each.address for each in term) for term in self._terms], TERM),
            scores=scores,
            weights=np.array(weights, float),
            columns=np.array([each[1:] for each in columns], COLUMN),
            max_size=max_size,
            keys=member_keys(n_members),
            memory=np.zeros((MEMORY[recall], 1 + len(columns))),
            recall=int(recall),
            unknown=np.zeros(n_members, np.uint32),
        )
        self._mixer = Packed(mixer)
        self.addresses = _score.address, self._mixer.address

    @cached_property
    def _batch(self) -> Packed[Batch]:
        mixer = self._mixer.state
        return Packed(new_batch(np.zeros(mixer.unknown.size, bool), mixer.columns.size))

    def evaluate(self, masks: np.ndarray) -> np.ndarray:
        """Return a row of objectives for each row of a checked bool array."""
        F = np.empty((len(masks), self._mixer.state.columns.size))
        job = Packed(_Job(np.ascontiguousarray(masks), F, np.zeros(1, np.int64)))
        self.run(_score_each, *self.addresses, self._batch.address, job.address)
        return F

    def evaluate_flips(self, mask: np.ndarray) -> np.ndarray:
        """Return a row of objectives for each flip of a checked mask."""
        batch = self._batch.state
        batch.mask[:], batch.flips[:] = mask, np.arange(mask.size)
        n_scored = 0

        def score_the_rest() -> int:
            nonlocal n_scored
            n_scored = _score(self._mixer.address, self._batch.address, n_scored, mask.size)
            return STEP_IN if n_scored < mask.size else 0

        self.run(score_the_rest)
        return batch.F.copy()

    def run(self, loop: Callable[..., int], *arguments: int, deadline: float = math.inf) -> int:
        """Run a compiled loop that asks this scorer, and step in whenever that waits for Python.

        Return the loop's status, which is `STEP_IN` if `time.time()` passed the deadline first.
        """
        try:
            while (status := loop(*arguments)) == STEP_IN and time.time() < deadline:
                for caller, query in self._callers:
                    caller.step_in(query)
            return status
        finally:
            for caller, _ in self._callers:
                caller.forget()

    @cached_property
    def _repeats(self) -> Packed[Query]:
        return Packed(new_query(self._batch.state.mask.size, 2**MOST_BITS))

    def neighbours(self, counts: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Return the objectives after one more vote of each of `members` alone.

        `counts` says how often each member votes so far, which may be more than once.
        """
        mixer, size = self._mixer.state, int(counts.sum())
        if size + 3 >= 2**MOST_BITS:
            raise ValueError(f"A subset can cast {2**MOST_BITS - 4:,} votes; got {size:,}.")
        packed, n_bits = self._repeats, max((size + 3).bit_length(), 3)
        query, F = packed.state, np.zeros((members.size, mixer.columns.size))
        restart = n_bits != query.subset["n_bits"] or mixer.query.subset["n_bits"] > 0
        change = counts if restart else counts - query.counts.astype(int)
        for side, times in ((ADD, change.clip(0)), (DROP, (-change).clip(0))):
            moves = np.repeat(np.arange(counts.size), times)
            query.moves[side, : moves.size], query.n_moves[side] = moves, moves.size
        query.subset[()], query.counts[:] = (size, restart, n_bits), counts
        query.flips[ADD, : members.size], query.n_flips[ADD] = members, members.size
        for (score, state, _), weights in zip(self._terms, mixer.weights.T, strict=True):
            score(state.address, packed.address)
            F += np.outer(query.scores[members], weights)
        mixer.query.subset["n_bits"] = 0  # the terms have moved, so the next query restarts them
        return np.rint(F * mixer.columns["grid"]) / mixer.columns["grid"] + 0.0


@lru_cache(maxsize=8)
def member_keys(n_members: int) -> np.ndarray:
    """Return 64 random bits for each member, and for the empty mask."""
    return shared(np.random.PCG64(0).random_raw(n_members + 1))


@kernel
def fingerprint_of(mask: np.ndarray, keys: np.ndarray) -> np.uint64:
    """Return 64 bits that stand for a mask. Flipping a member XORs them with its key."""
    fingerprint = keys[mask.size]
    for member in range(mask.size):
        fingerprint ^= keys[member] & -np.uint64(mask[member])
    return fingerprint


@callback
def _score(mixer_address: int, batch_address: int, first: int, stop: int) -> int:
    """Score the batch's flips from `first` to `stop`, or its mask itself if `stop` is 0.

    Return how many rows of `batch.F` are then complete. If that is fewer than were asked for, the
    caller returns `STEP_IN`, and asks for the rest when it is called again.
    """
    mixer, batch = unpack(mixer_address, Mixer), unpack(batch_address, Batch)
    query, mask, flips, memory = mixer.query, batch.mask, batch.flips, mixer.memory
    whole, fingerprint, size, pivot = stop == 0, fingerprint_of(mask, mixer.keys), 0, 0
    for member in range(mask.size):
        size += mask[member]
    if whole:  # It is scored as a neighbour, so terms need no other way. That also saves a move.
        for member in range(mask.size):
            pivot = member if mask[member] != query.counts[member] else pivot
        flips[0], stop, size = pivot, 1, size + 1 - 2 * mask[pivot]
        fingerprint ^= mixer.keys[pivot]
        mask[pivot] ^= True

    recalls, last = mixer.recall + whole >= 2, np.uint64(len(memory) - 1)
    for i in range(np.uint64(first), np.uint64(stop * recalls)):  # so the cache misses overlap
        batch.F[i, 0] = memory[(fingerprint ^ mixer.keys[flips[i]]) & last, 0]
    n_added, n_dropped = np.uint64(0), np.uint64(0)
    for i in range(np.uint64(first), np.uint64(stop)):
        member = flips[i]
        excess = size + 1 - 2 * mask[member] - mixer.max_size
        batch.violation[i], key = excess * (excess > 0), fingerprint ^ mixer.keys[member]
        if recalls and batch.F[i, 0] == _tag(key):
            for objective in range(mixer.columns.size):
                batch.F[i, objective] = memory[key & last, objective + 1]
        else:
            query.flips[ADD, n_added] = query.flips[DROP, n_dropped] = member
            mixer.unknown[n_added + n_dropped] = i
            n_added += np.uint64(not mask[member])
            n_dropped += np.uint64(mask[member])

    if n_added + n_dropped:
        query.n_flips[ADD], query.n_flips[DROP] = n_added, n_dropped
        _list_moves(query, mask, size)
        waits = 0
        for term in range(mixer.terms.size):
            waits |= call(mixer.terms[term].score, mixer.terms[term].state, mixer.terms[term].query)
        if waits:
            mask[pivot] ^= whole
            return first
    for objective in range(mixer.columns.size):
        column = mixer.columns[objective]
        grid, empty, per_member = column.grid, column.empty, column.per_member
        for k in range(n_added + n_dropped):
            i = mixer.unknown[k]
            member = flips[i]
            after = size + 1 - 2 * mask[member]
            score = per_member * after
            if not per_member:
                term = 0
                while term < mixer.terms.size:
                    score += mixer.weights[objective, term] * mixer.scores[term, member]
                    term += 1
                if not column.grid:
                    grid = 10.0 ** min(DIGITS - np.ceil(np.log10(abs(score))), 300.0)
                score = np.rint(score * grid) / grid + 0.0
            score = batch.F[i, objective] = score if after else empty
            if recalls:
                key = fingerprint ^ mixer.keys[member]
                memory[key & last, 0], memory[key & last, objective + 1] = _tag(key), score
    mask[pivot] ^= whole
    return stop


@inlined
def _tag(key: np.uint64) -> float:
    """The bits of a fingerprint that its place in the memory does not tell."""
    return np.float64(np.int64(key >> np.uint64(11)))


@inlined
def _list_moves(query: Query, mask: np.ndarray, size: int) -> None:
    """Find the shorter way to a mask, from the last one or from nothing."""
    subset, n_added, n_dropped = query.subset, 0, 0
    for member in range(mask.size):
        if mask[member] != query.counts[member]:
            query.counts[member] = mask[member]
            query.moves[ADD, n_added] = query.moves[DROP, n_dropped] = member
            n_added, n_dropped = n_added + mask[member], n_dropped + 1 - mask[member]
    subset.size = size
    subset.restart = (n_added + n_dropped > size) | (size + 3 >= 1 << subset.n_bits)
    if subset.restart:
        n_added, n_dropped, subset.n_bits = 0, 0, 3
        for member in range(mask.size):
            query.moves[ADD, n_added] = member
            n_added += mask[member]
        while size + 3 >= 1 << subset.n_bits:
            subset.n_bits += 1
    query.n_moves[ADD], query.n_moves[DROP] = n_added, n_dropped


class _Job(NamedTuple):
    masks: Masks
    F: Floats2D
    n_done: Ints  # (1,)


@callback
def _score_each(score: int, mixer_address: int, batch_address: int, job_address: int) -> int:
    batch, job = unpack(batch_address, Batch), unpack(job_address, _Job)
    for row in range(job.n_done[0], len(job.masks)):
        copy(batch.mask, job.masks[row])
        if not call(score, mixer_address, batch_address, 0, 0):
            job.n_done[0] = row
            return STEP_IN
        copy(job.F[row], batch.F[0])
    return 0
