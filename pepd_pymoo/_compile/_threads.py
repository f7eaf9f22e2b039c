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
Job = Callable[[float], bool]  # It works until this `time.time()`, and says if it has finished.

UNHEARD_SECONDS = 0.25  # Only the main thread hears Ctrl-C, so the others work this long at a time.


def count_threads(n_jobs: int | None) -> int:
    """Return the threads that `n_jobs` allows: all cores for None or -1, all but one for -2."""
    if n_jobs is not None and (isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral)):
        raise TypeError(f"n_jobs must be a whole number or None; got {n_jobs!r}.")
    if n_jobs == 0:
        raise ValueError("n_jobs must be a number of threads, or None or -1 for all cores; got 0.")
    cores = numba.config.NUMBA_NUM_THREADS  # joblib lowers it in its workers
    return cores if n_jobs is None else int(n_jobs if n_jobs > 0 else max(cores + 1 + n_jobs, 1))


def in_threads(
    function: Callable[[Item], Outcome], items: Iterable[Item], n_threads: int
) -> list[Outcome]:
    """Return `function` of each item."""
    items = list(items)
    if min(n_threads, len(items)) <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(n_threads) as threads:
        return list(threads.map(function, items))


def work_a_while(jobs: Sequence[Job]) -> list[Job]:
    """Let each job work in a thread of its own, and return those that have not finished."""
    deadline = time.time() + UNHEARD_SECONDS
    has_finished = in_threads(lambda job: job(deadline), jobs, len(jobs))
    return [job for job, finished in zip(jobs, has_finished, strict=True) if not finished]


@contextmanager
def held_interrupt() -> Iterator[None]:
    """Hold Ctrl-C back until a short block ends. Amid starting a thread, it would lose that one."""
    handler, pressed = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: pressed.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if pressed:
        handler(*pressed[0])
