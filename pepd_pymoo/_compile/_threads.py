"""Threads for large work. No result may depend on their number."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from typing import TypeVar

import numba

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
# A job works until a deadline, given as a `time.time()`, and returns whether it has finished.
Job = Callable[[float], bool]

# Only the main thread receives Ctrl-C, so the other threads return to it after this long.
INTERRUPT_SECONDS = 0.25


def count_threads(n_jobs: int | None) -> int:
    """Return the threads that `n_jobs` allows: all cores for None or -1, all but one for -2."""
    if n_jobs is not None and (isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral)):
        raise TypeError(f"n_jobs must be a whole number or None; got {n_jobs!r}.")
    if n_jobs == 0:
        raise ValueError("n_jobs must be a number of threads, or None or -1 for all cores; got 0.")
    cores = numba.config.NUMBA_NUM_THREADS  # joblib lowers it in its workers
    if n_jobs is None:
        return cores
    if n_jobs < 0:
        return int(max(cores + 1 + n_jobs, 1))
    return int(n_jobs)


def in_threads(
    function: Callable[[Item], Outcome], items: Iterable[Item], n_threads: int
) -> list[Outcome]:
    """Call `function` on each item, in up to `n_threads` threads, and list the results in order."""
    items = list(items)
    if min(n_threads, len(items)) <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(n_threads) as threads:
        return list(threads.map(function, items))


def work_a_while(jobs: Sequence[Job]) -> list[Job]:
    """Run each job briefly in a thread of its own, and return those that have not finished."""
    deadline = time.time() + INTERRUPT_SECONDS
    has_finished = in_threads(lambda job: job(deadline), jobs, len(jobs))
    return [job for job, finished in zip(jobs, has_finished, strict=True) if not finished]


@contextmanager
def held_interrupt() -> Iterator[None]:
    """Delay Ctrl-C until a short block ends.

    An interrupt that arrives while a thread is being started would lose track of that thread.
    """
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda *arguments: pressed.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if pressed:
        handler(*pressed[0])
