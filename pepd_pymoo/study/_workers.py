"""Where tasks run: in this process, on this machine's cores, or on a Dask cluster.

Each `run` yields a task's key and outcome as it ends, and holds only a few tasks at a time.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import joblib
from joblib.externals.loky import ProcessPoolExecutor
from numba.core.dispatcher import Dispatcher

from pepd_pymoo.study._definition import describe_error
from pepd_pymoo.study.fingerprint._sources import digest_own_sources
from pepd_pymoo.study.fingerprint._values import fingerprint

if TYPE_CHECKING:
    from distributed import Client

Task = tuple[str, Callable[[], object]]
Outcome = tuple[str, Any]  # a task's key, and its result or a Failure

# The fingerprint that each compiled function had when it first went to a cluster.
_as_sent: WeakKeyDictionary[Dispatcher, str] = WeakKeyDictionary()


class Failure(NamedTuple):
    """What a task gives in place of its result."""

    message: str


def attempt(key: str, work: Callable[[], object]) -> Outcome:
    try:
        return key, work()
    except (Exception, SystemExit) as error:
        return key, Failure(describe_error(error))


class Cores:
    """joblib's processes, or with one job the caller's. Studies of equal `code` reuse them."""

    def __init__(self, n_jobs: int, code: str) -> None:
        self._n_jobs = n_jobs
        self._code = code

    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
        waiting = iter(tasks)
        begun: dict[str, Callable[[], object]] = {}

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
                # One crash ends all running tasks. Repeat them singly, so that only it fails.
                yield from OneWorker().run(begun.popitem() for _ in list(begun))

    def _parallel(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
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

    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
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
    """Make this worker watch the study's process and end with it, even if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere a process keeps the id of a dead parent
        threading.Thread(target=watch, daemon=True).start()


class Cluster:
    """A Dask client's workers. They need the package, but no access to the study's folder."""

    def __init__(self, client: "Client", compiled: list[Dispatcher]) -> None:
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

    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
        from distributed import as_completed

        waiting = iter(tasks)
        running = as_completed(loop=self._client.loop)
        keys: dict[object, str] = {}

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


Workers = Cores | OneWorker | Cluster
