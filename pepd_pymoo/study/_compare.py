"""Running a study: train the pools that are missing, then do the runs that are."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs
from numba.core.dispatcher import Dispatcher
from tqdm.auto import tqdm

from pepd_pymoo._checks import check_choice, check_count
from pepd_pymoo.study._competitor import Budget, Competitor
from pepd_pymoo.study._plan import File, Training, make_plan
from pepd_pymoo.study._record import failed_record
from pepd_pymoo.study._results import StudyResults, read_study
from pepd_pymoo.study._run import check_entry, exact_front, run, tried
from pepd_pymoo.study._workers import Cluster, Cores, Failure, OneWorker, Task, Workers
from pepd_pymoo.study.fingerprint._values import compiled_functions
from pepd_pymoo.study.problem import ProblemDefinition, TrainedPools, train_pools
from pepd_pymoo.study.storage._outputs import REPORT, TABLES, output_files
from pepd_pymoo.study.storage._pools import pack
from pepd_pymoo.study.storage._store import Store, open_store


def compare(
    problems: ProblemDefinition | File | Iterable[ProblemDefinition | File],
    algorithms: Competitor | File | Iterable[Competitor | File] | None = None,
    *,
    out: File,
    seeds: int | Iterable[int] = 3,
    evaluations: int | None = None,
    seconds: float | None = None,
    data_dir: File | None = None,
    n_jobs: int = -1,
    client: Any = None,
    report: bool = True,
    control: str | None = None,
    progress: bool = True,
) -> StudyResults:
    """Run every algorithm on every problem with every seed, and write the tables and the report.

    Runs that `out` already holds are not repeated. A run that fails is listed in the result's
    `failed`, and is tried again next time.

    Parameters
    ----------
    problems
        Problem definitions, or their TOML files.
    algorithms
        Competitors, or their TOML files; by default, `default_competitors()`.
    out
        The study's folder.
    seeds
        A list, or a count n for 0 to n - 1. A seed fixes the split, the pool and the search.
        A problem with folds runs all of them for each seed.
    evaluations, seconds
        One budget for all searches, in place of their own.
    data_dir
        A folder with local copies of the data sets.
    n_jobs
        The number of processes; -1 is one for each core. With 1 the work is done in this process,
        unless a competitor is given by import path.
    client
        A `dask.distributed.Client`, whose workers then do the work.
    report
        Whether to write report.html, with its tables and figures.
    control
        The algorithm against which the report marks the others; by default, the first.
    progress
        Whether to say what was read, and show progress bars, on standard error.

    Raises
    ------
    ValueError
        For a bad definition or a folder that cannot be used, before any run is made.
    """
    if n_jobs != -1:
        check_count("n_jobs, unless -1,", n_jobs)
    evaluations = None if evaluations is None else check_count("evaluations", evaluations)
    budget = Budget(evaluations=evaluations, seconds=seconds)
    competitors = None if algorithms is None else _listed(algorithms)
    plan = make_plan(_listed(problems), competitors, seeds, budget, data_dir)
    compiled = compiled_functions(
        [plan.competitors, [(p.objective, p.pool) for p in plan.problems]]
    )
    trainers: Workers = Cores(n_jobs, plan.code) if client is None else Cluster(client, compiled)
    # A competitor that ends its process must not take the study with it.
    is_serial = client is None and effective_n_jobs(n_jobs) == 1
    is_imported = any(each.is_imported for each in plan.competitors)
    runners = OneWorker() if is_serial and is_imported else trainers
    if control is not None:
        check_choice("control", control, [each.name for each in plan.competitors])

    with open_store(Path(out).absolute(), [*TABLES, REPORT] if report else TABLES) as store:
        due = _unfinished(plan.trainings, store)
        if progress:
            for name, source in plan.contents["settings"]["sources"].items():
                tqdm.write(f"{name!r}: {source}", sys.stderr)
        if due:
            _recompile(compiled)
        _check_first_runs(due, store, trainers, progress)
        store.write_index(plan.contents)
        for pool_key, failure in _train(due, store, trainers, progress):
            message = f"Training failed. {failure.message}"
            for key, (entry, _) in due.pop(pool_key).runs.items():
                store.write_run(key, failed_record(entry.terms, message))
        _run(due, store, runners, progress)
        results = read_study(out)
        store.publish(output_files(results, report, control))
    return results


def _listed(given: Any) -> list[Any]:
    single = isinstance(given, str | PathLike | ProblemDefinition | Competitor)
    return [given] if single or not isinstance(given, Iterable) else list(given)


def _unfinished(trainings: dict[str, Training], store: Store) -> dict[str, Training]:
    def missing(planned: dict[str, Any]) -> dict[str, Any]:
        return {key: each for key, each in planned.items() if not store.is_finished(key)}

    due = {
        key: each._replace(runs=missing(each.runs), exact_fronts=missing(each.exact_fronts))
        for key, each in trainings.items()
    }
    return {key: each for key, each in due.items() if each.runs or each.exact_fronts}


def _recompile(functions: list[Dispatcher]) -> None:
    """Make compiled functions read their globals anew, as the runs' keys have.

    numba keeps the values that it found when it compiled them.
    """
    for function in functions:
        function.recompile()
    tried.clear()


def _check_first_runs(
    due: dict[str, Training], store: Store, workers: Workers, progress: bool
) -> None:
    """Train each problem's first pool, and refuse any definition that fails on it."""
    firsts = {key: each for key, each in due.items() if each.first_runs.keys() & each.runs}
    for pool_key, failure in _train(firsts, store, workers, progress):
        with firsts[pool_key].problem.refusing("pool"):
            raise ValueError(failure.message.removeprefix("ValueError: "))
    for pool_key, training in firsts.items():
        pools = _stored_pools(pool_key, training, store)
        for key, (entry, seed) in training.runs.items():
            if key in training.first_runs:
                check_entry(training.first_runs[key], entry, seed, pools)


def _train(
    due: dict[str, Training], store: Store, workers: Workers, progress: bool
) -> list[tuple[str, Failure]]:
    """Store the pools that are missing, and return the keys of those that cannot be trained."""
    tasks: list[Task] = [
        (key, partial(_packed_pools, training._replace(runs={}, exact_fronts={}, first_runs={})))
        for key, training in due.items()
        if training.problem.pool and not store.has_pools(key)
    ]
    if not tasks:
        return []
    failures = []
    outcomes = workers.run(tasks)
    for key, outcome in tqdm(outcomes, "Pools", len(tasks), unit="pool", disable=not progress):
        if isinstance(outcome, Failure):
            failures.append((key, outcome))
        else:
            store.write_pools(key, outcome)
    return failures


def _stored_pools(key: str, training: Training, store: Store) -> TrainedPools:
    return store.read_pools(key) if training.problem.pool else _pools(training)


def _pools(training: Training) -> TrainedPools:
    return train_pools(training.problem, training.dataset, training.seed, training.fold)


def _packed_pools(training: Training) -> bytes:
    return pack(_pools(training))


def _run(due: dict[str, Training], store: Store, workers: Workers, progress: bool) -> None:
    entries = {key: entry for each in due.values() for key, (entry, _) in each.runs.items()}

    def tasks() -> Iterator[Task]:
        for pool_key, each in due.items():
            pools = _stored_pools(pool_key, each, store)
            for key, judged in each.exact_fronts.items():
                yield key, partial(exact_front, judged, pools)
            for key, (entry, seed) in each.runs.items():
                yield key, partial(run, entry, seed, pools)

    if not due:
        return
    with tqdm(desc="Runs", total=len(entries), unit="run", disable=not progress) as bar:
        for key, outcome in workers.run(tasks()):
            if isinstance(outcome, Failure):
                terms = entries[key].terms if key in entries else {}
                outcome = failed_record(terms, outcome.message)
            store.write_run(key, outcome)
            bar.update(key in entries)
