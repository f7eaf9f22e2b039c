"""How a run's evaluations are dealt out to streams, in a way that no number of threads changes.

A run begins as one stream. On heavy problems it later forks into several, which search apart
during a round and pool their archives after it.
"""

import copy
from typing import NamedTuple, Self

import numpy as np

from pepd_pymoo._compile._structs import fork
from pepd_pymoo.algorithms._archive import joint_front, new_archive
from pepd_pymoo.algorithms.running._stream import Stream

# pymoo's work between two generations would dwarf a single child, so a round has this many
# evaluations per variable and stream, or a fiftieth of the run so far if that is more. It does
# not grow where a budget counts generations.
EVALUATIONS_PER_BIT = 10
GROWTH = 50
FORK_AFTER = 50_000  # evaluations. Until then each walk learns too much from the one before.


class Round(NamedTuple):
    streams: list[Stream]
    begun_at: list[int]  # each stream's count of evaluations,
    start: int  # and the run's
    end: int

    @property
    def n_eval(self) -> int:
        return self.start + sum(each.n_eval for each in self.streams) - sum(self.begun_at)

    def shares(self, n_eval: int) -> list[int]:
        """Return each stream's count when the run's is `n_eval`, or at the round's end."""
        n, dealt = len(self.streams), min(n_eval, self.end) - self.start
        return [count + (dealt + n - 1 - i) // n for i, count in enumerate(self.begun_at)]

    def front(self) -> tuple[np.ndarray, np.ndarray, float]:
        return joint_front([each.search.archive for each in self.streams])

    def following(self, n_streams: int, grows: bool) -> Self:
        """Return the next round. This one is left as it is, so Ctrl-C may come at any point."""
        streams = self.streams
        if n_streams > 1 and self.end >= FORK_AFTER:
            states, front = [each.state for each in streams], self.front()
            rngs = [state.search.rng for state in states]
            if len(states) == 1:
                seeds = copy.deepcopy(rngs[0]).integers(2**63, size=n_streams)
                states, rngs = (
                    [fork(states[0]) for _ in seeds],
                    list(map(np.random.default_rng, seeds)),
                )
            streams = [
                Stream(
                    state._replace(
                        search=state.search._replace(archive=new_archive(*front), rng=rng)
                    )
                )
                for state, rng in zip(states, rngs, strict=True)
            ]
        each = max(
            EVALUATIONS_PER_BIT * streams[0].search.batch.mask.size,
            grows * self.end // (GROWTH * len(streams)),
        )
        counts = [stream.n_eval for stream in streams]
        return type(self)(streams, counts, self.end, self.end + len(streams) * each)


def first_round(stream: Stream, n_eval: int) -> Round:
    """The first round scores the first mask, and nothing else."""
    return Round([stream], [0], n_eval, n_eval + 1)
