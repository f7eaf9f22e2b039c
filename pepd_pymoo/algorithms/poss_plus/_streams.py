"""Runs several searches side by side, with the same result on any number of threads.

Each search is a stream. The streams share a generation's evaluations equally, search apart during
it, and merge their archives after it.
"""

import copy
import time
from collections.abc import Callable, Sequence
from typing import Self

import moocore
import numpy as np

from pepd_pymoo._compile._structs import fork
from pepd_pymoo._compile._threads import count_threads, held_interrupt, in_threads
from pepd_pymoo.algorithms._archive import ScoredMasks, contents, new_archive
from pepd_pymoo.algorithms.running._limits import RunLimits
from pepd_pymoo.algorithms.running._search import CompiledSearch, Scores, replace_in_search
from pepd_pymoo.objectives._scorer import Scorer

N_STREAMS = 8
STREAM_SECONDS = 0.2  # Only the main thread notices Ctrl-C, so streams return this often.


class Streams:
    """A `Search` that is made of several, for one generation that begins at `n_eval`."""

    def __init__(
        self,
        streams: Sequence[CompiledSearch],
        n_eval: int,
        n_shared_walks: int,
        n_jobs: int | None,
    ) -> None:
        self._n_shared_walks = n_shared_walks  # from before the split, which every stream counts
        self._streams = streams
        self._n_jobs = n_jobs
        self._first_n_eval = n_eval
        self._first_counts = [stream.n_eval for stream in streams]
        self._asking = streams[0]  # the stream whose masks `ask` last returned

    @classmethod
    def split(cls, search: CompiledSearch, n_jobs: int | None) -> Self:
        """Return copies of a search, each with random numbers of its own."""
        state = search.state
        seeds = copy.deepcopy(state.search.rng).integers(2**63, size=N_STREAMS)
        streams = []
        for seed in seeds:
            own = replace_in_search(fork(state), rng=np.random.default_rng(seed))
            streams.append(CompiledSearch(own))
        streams[0].scorer = search.scorer
        return cls(streams, search.n_eval, search.n_iterations, n_jobs)

    def merged(self) -> Self:
        """Return the streams for the next generation, each with the best of all archives."""
        front = self.front()
        streams = []
        for stream in self._streams:
            state = replace_in_search(stream.state, archive=new_archive(*front))
            streams.append(CompiledSearch(state, scorer=stream.scorer))
        return type(self)(streams, self.n_eval, self._n_shared_walks, self._n_jobs)

    @property
    def n_eval(self) -> int:
        spent = sum(stream.n_eval for stream in self._streams) - sum(self._first_counts)
        return self._first_n_eval + spent

    @property
    def n_iterations(self) -> int:
        own_walks = sum(stream.n_iterations - self._n_shared_walks for stream in self._streams)
        return self._n_shared_walks + own_walks

    def front(self) -> ScoredMasks:
        archives = [contents(stream.state.search.archive) for stream in self._streams]
        violation = min(each.violation for each in archives)
        archives = [each for each in archives if each.violation == violation]
        masks = np.vstack([each.masks for each in archives])
        F = np.vstack([each.F for each in archives])
        is_best = moocore.is_nondominated(F)
        return ScoredMasks(masks[is_best], F[is_best], violation).by_last_objective()

    def run(self, take_scorer: Callable[[], Scorer], limits: RunLimits) -> None:
        for stream in self._streams:
            stream.scorer = stream.scorer or take_scorer()
        deadline = min(limits.deadline, time.time() + STREAM_SECONDS)

        def run_stream(job: tuple[CompiledSearch, RunLimits]) -> None:
            stream, share = job
            if time.time() < deadline:
                stream.run(take_scorer, share._replace(deadline=deadline))

        with held_interrupt():
            in_threads(run_stream, self._shares(limits), count_threads(self._n_jobs))

    def ask(self, limits: RunLimits, most: int) -> np.ndarray:
        for stream, share in self._shares(limits):
            masks = stream.ask(share, most)
            if len(masks):
                self._asking = stream
                break
        return masks

    def tell(self, scores: Scores) -> None:
        self._asking.tell(scores)

    def waiting(self) -> tuple[np.ndarray, np.ndarray]:
        masks, F = zip(*(stream.waiting() for stream in self._streams), strict=True)
        return np.vstack(masks), np.vstack(F)

    def release_scorers(self) -> Scorer | None:
        scorers = [stream.release_scorers() for stream in self._streams]
        return scorers[0]

    def _shares(self, limits: RunLimits) -> list[tuple[CompiledSearch, RunLimits]]:
        """Return each stream with its own limits. The first ones get any evaluations left over."""
        each, n_left_over = divmod(limits.n_eval - self._first_n_eval, N_STREAMS)
        shares = []
        for place, stream in enumerate(self._streams):
            count = each + 1 if place < n_left_over else each
            shares.append((stream, limits._replace(n_eval=self._first_counts[place] + count)))
        return shares
