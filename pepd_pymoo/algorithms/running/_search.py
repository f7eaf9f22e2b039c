"""The interface of a search, and the compiled loop that scores the batches that it asks for.

A search never sees the problem. The batches that it asks for are scored either by a compiled
scorer or by the problem's `evaluate`, so both ways run the same code on the same random numbers.
All its state is in arrays, so it can stop, be pickled and go on after any single evaluation.
"""

import math
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import call, wall_time
from pepd_pymoo._compile._structs import Packed, unpack
from pepd_pymoo.algorithms._archive import ScoredMasks, contents, enlarged, new_archive
from pepd_pymoo.algorithms._state import SearchState
from pepd_pymoo.algorithms.running._limits import RunLimits
from pepd_pymoo.algorithms.running._variation import Variation
from pepd_pymoo.objectives._batch import STEP_IN
from pepd_pymoo.objectives._scorer import Scorer

# Why the compiled loop returns, besides the scorer's `STEP_IN`.
LACKS_ROOM = 0
AT_LIMIT = 1
AWAITS_VARIATION = STEP_IN + 1
TURN_IS_OVER = STEP_IN + 2

# A turn is one call of the compiled loop. Python notices Ctrl-C only between turns.
OPERATOR_SECONDS = 0.05
NO_EVALUATIONS = RunLimits(n_eval=0, n_iterations=sys.maxsize, deadline=math.inf)


class Scores(NamedTuple):
    """What a search learns of some masks, a row for each."""

    F: np.ndarray
    violation: np.ndarray  # of the constraints, summed
    # The violation or, if that is 0, the tightest constraint's value (at most 0)
    excess: np.ndarray


class Search(Protocol):
    """What an algorithm needs of its search."""

    @property
    def n_eval(self) -> int: ...

    @property
    def n_iterations(self) -> int: ...

    def front(self) -> ScoredMasks:
        """Return the archive, by rising last objective."""

    def run(self, take_scorer: Callable[[], Scorer], limits: RunLimits) -> None:
        """Search in compiled code, no further than the limits. It may return sooner."""

    def ask(self, limits: RunLimits, most: int) -> np.ndarray:
        """Return up to `most` masks that need scores, and none once the limits are reached."""

    def tell(self, scores: Scores) -> None:
        """Take in the scores of the masks that `ask` returned."""

    def waiting(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the masks and scores of a batch that is only partly scored, so not yet offered."""

    def release_scorers(self) -> Scorer | None:
        """Let go of the scorers, and return one of them. `run` gets new ones if it needs them."""


@callback
def _run(
    advance: int,
    address: int,
    vary: int,
    vary_arguments: int,
    score: int,
    scorer: int,
    max_eval: int,
    max_iterations: int,
    turn_end_ms: int,
) -> int:
    """Score batches and advance the search until a limit is reached or Python is needed.

    The first six arguments are pairs of addresses, each of a callback and of what it works on: the
    search, a user's compiled operators (or zeros), and the scorer.
    """
    search = unpack(address, SearchState)
    progress = search.progress
    while True:
        if progress.awaits_variation:
            if not vary or call(vary, vary_arguments):
                return AWAITS_VARIATION
            progress.awaits_variation = False
            if wall_time() * 1000 > turn_end_ms:  # A user's operator may be slow.
                return TURN_IS_OVER

        n_asked = progress.n_flips + (progress.n_flips == 0)  # No flips means the mask itself.
        if progress.n_scored == n_asked:
            if search.archive.status.length + n_asked >= len(search.archive.F):
                return LACKS_ROOM
            take_scores = search.take_start if progress.n_starts_left else advance
            if not call(take_scores, address):
                return LACKS_ROOM
            progress.n_scored = 0
            progress.n_eval += n_asked
            continue

        stop = n_asked if progress.n_eval + n_asked < max_eval else max_eval - progress.n_eval
        if stop <= progress.n_scored or progress.n_iterations >= max_iterations:
            return AT_LIMIT
        last_flip = stop if progress.n_flips else 0
        progress.n_scored = call(score, scorer, address, progress.n_scored, last_flip)
        if progress.n_scored < stop:
            return STEP_IN


class CompiledSearch:
    """A `Search` that runs one compiled state, and enlarges its arrays as they fill up.

    The state's method `advance()` returns its callback, which takes in a scored batch and asks for
    the next. If an array of the state is full, the callback does nothing and returns 0. The state
    is then replaced by its `with_room()`.
    """

    def __init__(
        self, state: Any, variation: Variation | None = None, scorer: Scorer | None = None
    ) -> None:
        self.scorer = scorer
        self._variation = variation
        self._pack(state)

    @property
    def state(self) -> Any:
        return self._packed.state

    @property
    def n_eval(self) -> int:
        progress = self.state.search.progress
        return int(progress["n_eval"]) + int(progress["n_scored"])

    @property
    def n_iterations(self) -> int:
        return int(self.state.search.progress["n_iterations"])

    def front(self) -> ScoredMasks:
        return contents(self.state.search.archive).by_last_objective()

    def run(self, take_scorer: Callable[[], Scorer], limits: RunLimits) -> None:
        self.scorer = self.scorer or take_scorer()
        self._loop(self.scorer, limits)

    def ask(self, limits: RunLimits, most: int) -> np.ndarray:
        progress = self.state.search.progress
        if progress["n_scored"] or progress["awaits_variation"]:
            self.advance()  # in case Ctrl-C came between the last scores and their use
        first = int(progress["n_scored"])
        n_unscored = max(int(progress["n_flips"]), 1) - first
        count = min(n_unscored, limits.n_eval - self.n_eval, most)
        if count < 0 or self.n_iterations >= limits.n_iterations:
            count = 0
        return self._masks_of_batch(first, count)

    def tell(self, scores: Scores) -> None:
        search = self.state.search
        first = int(search.progress["n_scored"])
        rows = slice(first, first + len(scores.F))
        search.batch.F[rows] = scores.F
        search.batch.violation[rows] = scores.violation
        search.excess[rows] = scores.excess
        search.progress["n_scored"] = rows.stop
        self.advance()

    def waiting(self) -> tuple[np.ndarray, np.ndarray]:
        search = self.state.search
        n_scored = int(search.progress["n_scored"])
        return self._masks_of_batch(0, n_scored), search.batch.F[:n_scored]

    def release_scorers(self) -> Scorer | None:
        scorer = self.scorer
        self.scorer = None
        return scorer

    def advance(self) -> None:
        """If the batch has all its scores, take them in and make the next batch."""
        self._loop(None, NO_EVALUATIONS)

    def _masks_of_batch(self, first: int, count: int) -> np.ndarray:
        search = self.state.search
        masks = search.batch.mask[None].repeat(count, axis=0)
        if search.progress["n_flips"]:
            masks[np.arange(count), search.batch.flips[first : first + count]] ^= True
        return masks

    def _loop(self, scorer: Scorer | None, limits: RunLimits) -> None:
        """Run the compiled loop, and do for it what only Python can."""
        while (status := self._take_turn(scorer, limits)) != AT_LIMIT:
            if status == LACKS_ROOM:
                self._make_room()
            elif status == AWAITS_VARIATION and self._variation:
                if self._vary:  # Compiled operators hand back to Python only if they fail.
                    self._variation.raise_error_of(self._vary)
                self._variation.finish_child(self.state.search)
            if time.time() >= limits.deadline:
                return

    def _take_turn(self, scorer: Scorer | None, limits: RunLimits) -> int:
        vary_addresses = (self._vary.address, self._vary.arguments) if self._vary else (0, 0)
        scorer_addresses = scorer.addresses if scorer else (0, 0)
        turn_end = min(time.time() + OPERATOR_SECONDS, limits.deadline)
        arguments = (
            self.state.advance().address,
            self._packed.address,
            *vary_addresses,
            *scorer_addresses,
            limits.n_eval,
            limits.n_iterations,
            int(1000 * turn_end),
        )
        if scorer:
            return scorer.run(_run, *arguments, deadline=limits.deadline)
        return _run(*arguments)

    def _make_room(self) -> None:
        search = self.state.search
        archive = search.archive
        if archive.status["length"] + search.progress["n_scored"] >= len(archive.F):
            self._pack(replace_in_search(self.state, archive=enlarged(archive)))
        else:
            self._pack(self.state.with_room())

    def _pack(self, state: Any) -> None:
        vary = self._variation.compiled_for(state.search) if self._variation else None
        # One statement, so that Ctrl-C cannot leave `_vary` pointing to the old state's arrays.
        self._packed, self._vary = Packed(state), vary

    def __getstate__(self) -> tuple[object, ScoredMasks, int, Variation | None]:
        archive = self.state.search.archive
        without_archive = replace_in_search(self.state, archive=None)
        return without_archive, contents(archive), len(archive.F), self._variation

    def __setstate__(self, saved: tuple[object, ScoredMasks, int, Variation | None]) -> None:
        without_archive, archived, capacity, self._variation = saved
        # joblib may hand back arrays that are read-only, or that no longer share their memory.
        state = _writable(without_archive)
        self.scorer = None
        self._pack(replace_in_search(state, archive=new_archive(*archived, capacity)))


def replace_in_search(state: Any, **fields: object) -> object:
    """Return a search's state with these fields of its `SearchState` replaced."""
    return state._replace(search=state.search._replace(**fields))


def _writable(state: Any) -> Any:
    if isinstance(state, tuple):
        return type(state)(*map(_writable, state))
    return np.array(state) if isinstance(state, np.ndarray) else state
