"""A search as a machine that asks for scores, and the compiled loop that answers it.

A search never sees the problem. The batches that it asks for are scored either here or by pymoo's
evaluator, so both ways run the same code on the same random numbers. All its state is in arrays,
so it can stop, be pickled and go on after any single evaluation.
"""

import sys
from functools import partial
from typing import Any, cast

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import call
from pepd_pymoo._compile._structs import Packed, unpack
from pepd_pymoo.algorithms._archive import enlarged, new_archive
from pepd_pymoo.algorithms._state import SearchState
from pepd_pymoo.algorithms.running._variation import Variation
from pepd_pymoo.objectives import STEP_IN, Scorer

LACKS_ROOM, AT_LIMIT, AWAITS_VARIATION = 0, 1, STEP_IN + 1


@callback
def _run(
    advance: int,
    address: int,
    vary: int,
    varied: int,
    score: int,
    scorer: int,
    max_eval: int,
    max_iterations: int,
) -> int:
    """Go on until a limit is reached or Python is needed, and return which."""
    search = unpack(address, SearchState)
    progress, held = search.progress, search.archive.held
    while True:
        if progress.awaits_variation:
            if not vary or call(vary, varied):
                return AWAITS_VARIATION
            progress.awaits_variation = False
        n_asked = progress.n_flips + (progress.n_flips == 0)
        if progress.n_scored == n_asked:
            if held.length + n_asked >= len(search.archive.F) or not call(advance, address):
                return LACKS_ROOM
            progress.n_scored, progress.n_eval = 0, progress.n_eval + n_asked
            continue
        stop = n_asked if progress.n_eval + n_asked < max_eval else max_eval - progress.n_eval
        if stop <= progress.n_scored or progress.n_iterations >= max_iterations:
            return AT_LIMIT
        last = stop if progress.n_flips else 0
        progress.n_scored = call(score, scorer, address, progress.n_scored, last)
        if progress.n_scored < stop:
            return STEP_IN


class Stream:
    """Runs the state of one search, and gives it room as it grows.

    The state's method `advance()` returns its callback, which takes in a scored batch and asks for
    the next. That returns 0, having done nothing, if it needs the state's `with_room()` first.
    """

    def __init__(self, state: Any, variation: Variation | None = None) -> None:
        self._variation = variation
        self._pack(state)

    def _pack(self, state: Any) -> None:
        vary = self._variation and self._variation.compiled_for(state.search)
        self._packed, self._vary = Packed(state), vary

    @property
    def state(self) -> Any:
        return self._packed.state

    @property
    def search(self) -> SearchState:
        return self.state.search

    @property
    def n_eval(self) -> int:
        n_scored, n_eval = self.search.progress.item()[2:4]
        return n_eval + n_scored

    def run(
        self, scorer: Scorer | None = None, max_eval: int = 0, max_iterations: int = sys.maxsize
    ) -> None:
        """Score and advance up to the limits. Without a scorer, take in what was scored."""
        scoring = scorer.addresses if scorer else (0, 0)
        advance = self.state.advance().address
        run = partial(scorer.run, _run) if scorer else _run
        while True:
            varying = (self._vary.address, self._vary.arguments) if self._vary else (0, 0)
            status = run(
                advance, self._packed.address, *varying, *scoring, max_eval, max_iterations
            )
            if status == AT_LIMIT:
                return
            search, archive = self.search, self.search.archive
            if status == AWAITS_VARIATION and self._variation:
                self._variation.step_in(search, has_failed=self._vary is not None)
            elif archive.held["length"] + search.progress["n_scored"] >= len(archive.F):
                self._pack(self.state._replace(search=search._replace(archive=enlarged(archive))))
            else:
                self._pack(self.state.with_room())

    def __getstate__(self) -> tuple[Any, ...]:
        archive = self.search.archive
        length, violation = archive.held.item()
        bare = self.state._replace(search=self.search._replace(archive=cast(Any, None)))
        held = archive.masks[:length], archive.F[:length], violation, len(archive.F)
        return bare, held, self._variation

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        # joblib may hand back arrays that are read-only, or that no longer share their memory.
        state, self._variation = _writable(saved[0]), saved[2]
        search = state.search._replace(archive=new_archive(*saved[1]))
        self._pack(state._replace(search=search))


def _writable(state: Any) -> Any:
    if isinstance(state, tuple):
        return type(state)(*map(_writable, state))
    return np.array(state) if isinstance(state, np.ndarray) else state
