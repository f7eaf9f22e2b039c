"""Where tasks run: in this process, on this machine's cores, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from itertools import islice
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import joblib
from joblib.externals.loky import ProcessPoolExecutor
from numba.core.dispatcher import Dispatcher

from pepd_pymoo.study._definition import describe_error
from pepd_pymoo.study.fingerprint._sources import digest_own_sources
from pepd_pymoo.study.fingerprint._values import fingerprint

Task = tuple[str, Callable[[], Any]]

# The fingerprint that each compiled function had when it first went to a cluster.
_as_sent: WeakKeyDictionary[Dispatcher, str] = WeakKeyDictionary()


class Failure(NamedTuple):
    """What a task gives in place of its result."""

    message: str


class Workers(Protocol):
    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[str, Any]]:
        """Yield each task's key and outcome as it ends, holding only a few tasks at a time."""


def attempt(key: str, work: Callable[[], Any]) -> tuple[str, Any]:
    try:
        return key, work()
    except (Exception, SystemExit) as error:
        return key, Failure(describe_error(error))


class Cores:
    """joblib's processes; with one job, the caller's. They serve later studies of equal `code`."""

    def __init__(self, n_jobs: int, code: str) -> None:
        self._n_jobs, self._code = n_jobs, code

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[str, Any]]:
        waiting, begun = iter(tasks), dict[str, Callable[[], Any]]()

        def noted() -> Iterator[Task]:
            for key, work in waiting:
                begun[key] = work
                yield key, work

        while True:
            try:
                for key, outcome in self._parallel(noted()):
                    del begun[key]
                    yield key, outcome
                return
            except BrokenExecutor:
                # A dying process takes its neighbours' tasks with it. Alone, the culprit shows.
                yield from OneWorker().run(begun.popitem() for _ in list(begun))

    def _parallel(self, tasks: Iterable[Task]) -> Iterator[tuple[str, Any]]:
        # Batches would hold back finished runs, and memory maps would pile up until the end.
        parallel = joblib.Parallel(
            self._n_jobs,
            "loky",
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=None,
            initializer=_end_with,
            initargs=(os.getpid(), self._code),  # joblib starts new workers when these change
        )
        return parallel(joblib.delayed(attempt)(*task) for task in tasks)


class OneWorker:
    """One task at a time in a process of its own, which joblib's single job does not give."""

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[str, Any]]:
        waiting = iter(tasks)
        while True:
            worker = ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(), ""))
            try:
                for key, work in waiting:
                    yield worker.submit(attempt, key, work).result()
                return
            except BrokenExecutor as error:
                yield key, Failure(f"The worker process died: {str(error).splitlines()[0]}")
            finally:
                worker.shutdown(kill_workers=True)


def _end_with(parent: int, _code: str) -> None:
    """Make this worker end with the study's process, which has no say if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere a process keeps the id of a dead parent
        threading.Thread(target=watch, daemon=True).start()


class Cluster:
    """A Dask client's workers. They need the package, but no access to the study's folder."""

    def __init__(self, client: Any, compiled: list[Dispatcher]) -> None:
        self._client = client
        for function in compiled:
            digest = fingerprint(function)
            if _as_sent.setdefault(function, digest) != digest:
                raise ValueError(
                    f"The workers keep {function.__name__} as numba first compiled it, but "
                    "something that it reads has changed since. Define the function again."
                )
        for address, code in client.run(digest_own_sources).items():
            if code != digest_own_sources():
                raise ValueError(
                    f"The worker at {address} has other code of pepd-pymoo than this process. "
                    "Install the same on both, and start them again."
                )

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[str, Any]]:
        from distributed import as_completed

        waiting, running = iter(tasks), as_completed(loop=self._client.loop)
        keys: dict[Any, str] = {}

        def fill() -> None:
            room = 2 * max(sum(self._client.nthreads().values()), 1) - len(keys)
            for key, work in islice(waiting, max(room, 0)):
                future = self._client.submit(attempt, key, work, pure=False)
                keys[future] = key
                running.add(future)

        fill()
        for future in running:
            key = keys.pop(future)
            _, outcome = attempt(key, future.result)  # fails if the worker died
            yield (key, outcome) if isinstance(outcome, Failure) else outcome
            fill()
