"""Scores a mask or its neighbours on every objective, each a weighted sum of terms."""

import math
import time
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import call, copy
from pepd_pymoo._compile._structs import Floats2D, Ints, Masks, Packed, fork, unpack
from pepd_pymoo._compile._threads import Job, work_a_while
from pepd_pymoo.objectives._batch import (
    COLUMN,
    NO_TERM,
    PROGRESS,
    STEP_IN,
    TERM,
    TURN,
    Batch,
    ScorerState,
    member_keys,
    new_batch,
    score_batch,
    score_slow_terms,
)
from pepd_pymoo.objectives._rounding import finest_grid, round_scores
from pepd_pymoo.objectives._term import ADD, DROP, MOST_BITS, Query, Term, new_query

TURN_SECONDS = 0.03  # that compiled code runs before Python has control again
READING_WORK = 10**6  # nanoseconds of scoring, at most, between two readings of the clock
MOST_CALLS_PER_READING = 32

Parts = Sequence[tuple[float, Term]]  # a weighted sum of terms


class TermSum(NamedTuple):
    """One objective: `per_member` times the size, or else the weighted sum of its terms."""

    terms: Parts
    grid: float  # the finest that it is rounded to, in steps to a whole number; 0 if it is exact
    empty: float = 0.0  # what the empty mask scores
    per_member: float = 0.0


def column_of(terms: Parts) -> TermSum:
    """Return the column of a weighted sum. An exact term that stands alone is not rounded."""
    units = [weight * term.unit for weight, term in terms]
    if all(units):
        return TermSum(terms, finest_grid(max(units, default=1.0)))
    is_alone = [weight for weight, _ in terms] == [1]
    return TermSum(terms, 0.0 if is_alone else finest_grid(0))


class CachePolicy(IntEnum):
    """Which scores a scorer caches. Unless it is none, a user's function's answers are kept too."""

    NOTHING = 0  # for enumeration, in which no subset comes twice
    MASKS = 1  # those of whole masks, since most of a search's children repeat an earlier one
    NEIGHBOURS = 2  # those of neighbours too, which pays only if scoring is slow


CACHE_ROWS = {CachePolicy.NOTHING: 1, CachePolicy.MASKS: 2**14, CachePolicy.NEIGHBOURS: 2**18}


class Scorer:
    """Scores masks, and keeps its terms' running sums between calls.

    A compiled loop asks for scores with `call(*scorer.addresses, batch, first, stop)`, as
    `score_batch` describes. Python starts that loop with `run`. One thread may use it at a time.
    """

    def __init__(
        self,
        columns: Sequence[TermSum],
        n_members: int,
        max_size: int,
        cache_policy: CachePolicy = CachePolicy.MASKS,
    ) -> None:
        distinct = {id(term): term for column in columns for _, term in column.terms}
        # Functions come first, so that no other term's work is lost when one waits for Python.
        terms = sorted(distinct.values(), key=lambda term: (not term.new_caller, not term.is_slow))
        remembers = cache_policy != CachePolicy.NOTHING
        self._callers = [term.new_caller(remembers) for term in terms if term.new_caller]
        states = [caller.state for caller in self._callers]
        states += [fork(term.state) for term in terms if not term.new_caller]

        state = _new_state(terms, columns, n_members, max_size, cache_policy)
        self._terms = [
            (term.score, Packed(own), Packed(state.query._replace(scores=scores)))
            for term, own, scores in zip(terms, states, state.scores, strict=True)
        ]
        state.terms[:] = [tuple(each.address for each in term) for term in self._terms]
        self._state = state
        self._packed = Packed(state)
        self._waiting = state.progress["waiting"]
        self.addresses = score_batch.address, self._packed.address

    def clear_cache(self) -> None:
        self._state.cache.fill(0)

    def run(self, loop: Callable[..., int], *arguments: int, deadline: float = math.inf) -> int:
        """Run a compiled loop that asks this scorer, and call it again after each `STEP_IN`.

        Return the loop's status, which is `STEP_IN` if `time.time()` passed the deadline first.
        Even then, at least one row has been scored.
        """
        try:
            while True:
                self._state.turn[()] = min(time.time() + TURN_SECONDS, deadline), 1
                status = loop(*arguments)
                if status != STEP_IN:
                    return status
                if (waiting := self._waiting.item()) != NO_TERM:
                    self._step_in(waiting)
                elif time.time() >= deadline:
                    return status
        finally:
            self._state.turn["end"] = math.inf
            if self._waiting.item() != NO_TERM:  # The batch is given up, with its moves unmade.
                self._state.query.subset["n_bits"] = 0
                self._waiting[()] = NO_TERM

    def _step_in(self, waiting: int) -> None:
        """Serve the functions that need Python, until the batch is ready or the turn is over."""
        while waiting != NO_TERM:
            self._callers[waiting].step_in(self._state.query)
            waiting = score_slow_terms(self._packed.address)

    def evaluate(self, masks: np.ndarray, others: Sequence["Scorer"] = ()) -> np.ndarray:
        """Return a row of objectives for each row of a checked bool array.

        `others` are scorers like this one. Each takes a share of the masks, in another thread.
        """
        masks = np.ascontiguousarray(masks)
        F = np.empty((len(masks), self._state.columns.size))
        scorers = [self, *others]
        cuts = [len(masks) * place // len(scorers) for place in range(len(scorers) + 1)]
        jobs: list[Job] = []
        for scorer, (start, stop) in zip(scorers, pairwise(cuts), strict=True):
            share = _Share(masks[start:stop], F[start:stop], np.zeros(1, np.int64))
            jobs.append(partial(scorer._work_on, Packed(share)))
        while jobs:
            jobs = work_a_while(jobs)
        return F

    def _work_on(self, share: "Packed[_Share]", deadline: float) -> bool:
        arguments = *self.addresses, self._batch.address, share.address
        return self.run(_score_each, *arguments, deadline=deadline) != STEP_IN

    def evaluate_flips(self, mask: np.ndarray) -> np.ndarray:
        """Return a row of objectives for each flip of a checked mask."""
        batch = self._batch.state
        batch.mask[:] = mask
        batch.flips[:] = np.arange(mask.size)
        n_scored = 0

        def score_the_rest() -> int:
            nonlocal n_scored
            n_scored = score_batch(self._packed.address, self._batch.address, n_scored, mask.size)
            return STEP_IN if n_scored < mask.size else 0

        self.run(score_the_rest)
        return batch.F.copy()

    def neighbours(self, counts: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Return the objectives after one more vote of each of `members` alone.

        `counts` says how often each member votes so far, which may be more than once. So no term
        may be a user's function.
        """
        query = self._repeats.state
        self._move_repeats_to(counts)
        query.flips[ADD, : members.size] = members
        query.n_flips[ADD] = members.size
        F = np.zeros((members.size, self._state.columns.size))
        for (score, state, _), weights in zip(self._terms, self._state.weights.T, strict=True):
            score(state.address, self._repeats.address)
            F += np.outer(query.scores[members], weights)
        self._state.query.subset["n_bits"] = 0  # The terms have moved, so a batch restarts them.
        return round_scores(F, self._state.columns["grid"])

    def _move_repeats_to(self, counts: np.ndarray) -> None:
        size = int(counts.sum())
        if size + 3 >= 2**MOST_BITS:
            raise ValueError(f"A subset can cast {2**MOST_BITS - 4:,} votes; got {size:,}.")
        query = self._repeats.state
        n_bits = max((size + 3).bit_length(), 3)
        restart = n_bits != query.subset["n_bits"] or self._state.query.subset["n_bits"] > 0
        change = counts if restart else counts - query.counts.astype(int)
        for side, times in ((ADD, change.clip(0)), (DROP, (-change).clip(0))):
            moves = np.repeat(np.arange(counts.size), times)
            query.moves[side, : moves.size] = moves
            query.n_moves[side] = moves.size
        query.subset[()] = size, restart, n_bits, 0
        query.counts[:] = counts

    @cached_property
    def _batch(self) -> Packed[Batch]:
        mask = np.zeros(self._state.query.counts.size, bool)
        return Packed(new_batch(mask, self._state.columns.size))

    @cached_property
    def _repeats(self) -> Packed[Query]:
        return Packed(new_query(self._state.query.counts.size, 2**MOST_BITS))


def _new_state(
    terms: Sequence[Term],
    columns: Sequence[TermSum],
    n_members: int,
    max_size: int,
    cache_policy: CachePolicy,
) -> ScorerState:
    """Return a scorer's state, with the terms' addresses still to be filled in."""
    weights = [
        [sum(weight for weight, part in column.terms if part is term) for term in terms]
        for column in columns
    ]
    n_slow = sum(term.is_slow for term in terms)
    # A move or a neighbour takes about this long, and a batch has up to `n_members` of each.
    work = n_members + sum(term.work for term in terms if not term.is_slow)
    return ScorerState(
        query=new_query(n_members, n_members),
        terms=np.zeros(len(terms), TERM),
        n_slow=n_slow,
        score_slow_terms=score_slow_terms if n_slow else None,
        scores=np.zeros((len(terms), n_members)),
        weights=np.array(weights, float),
        columns=np.array([column[1:] for column in columns], COLUMN),
        max_size=max_size,
        keys=member_keys(n_members),
        cache=np.zeros((CACHE_ROWS[cache_policy], 1 + len(columns))),
        caches_masks=cache_policy >= CachePolicy.MASKS,
        caches_neighbours=cache_policy >= CachePolicy.NEIGHBOURS,
        pending_rows=np.zeros(n_members, np.uint32),
        pending_flips=np.zeros(n_members, np.uint32),
        progress=np.array((0, 0, 0, 0, NO_TERM), PROGRESS),
        turn=np.array((math.inf, 0), TURN),
        calls_per_reading=min(math.ceil(READING_WORK / work / n_members), MOST_CALLS_PER_READING),
        most_rows=math.ceil(TURN_SECONDS * 1e9 / work),
    )


class _Share(NamedTuple):
    """The masks that one scorer is to evaluate."""

    masks: Masks
    F: Floats2D
    n_done: Ints  # (1,)


@callback
def _score_each(score: int, scorer: int, batch_address: int, share_address: int) -> int:
    batch = unpack(batch_address, Batch)
    share = unpack(share_address, _Share)
    for row in range(share.n_done[0], len(share.masks)):
        copy(batch.mask, share.masks[row])
        if not call(score, scorer, batch_address, 0, 0):
            share.n_done[0] = row
            return STEP_IN
        copy(share.F[row], batch.F[0])
    return 0
