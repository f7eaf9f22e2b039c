"""Running a study: train the pools that are missing, then do the runs that are."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from joblib import effective_n_jobs
from tqdm.auto import tqdm

from pepd_pymoo._checks import check_choice, check_count
from pepd_pymoo.study._competitor import Budget, Competitor
from pepd_pymoo.study._plan import File, PoolSource, Training, make_plan
from pepd_pymoo.study._record import failed_record
from pepd_pymoo.study._results import StudyResults, read_study
from pepd_pymoo.study._run import check_entry, exact_front, run, warmed_up
from pepd_pymoo.study._workers import Cluster, Cores, Failure, OneWorker, Task, Workers
from pepd_pymoo.study.fingerprint._values import compiled_functions
from pepd_pymoo.study.problem import ProblemDefinition, TrainedPools, train_pools
from pepd_pymoo.study.storage._outputs import REPORT, TABLES, output_files
from pepd_pymoo.study.storage._pools import pack
from pepd_pymoo.study.storage._store import Store, open_store

if TYPE_CHECKING:
    from distributed import Client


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
    client: "Client | None" = None,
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
    if evaluations is not None:
        evaluations = check_count("evaluations", evaluations)
    budget = Budget(evaluations=evaluations, seconds=seconds)
    plan = make_plan(problems, algorithms, seeds, budget, data_dir)
    if control is not None:
        check_choice("control", control, [each.name for each in plan.competitors])
    problem_code = [(each.objective, each.pool) for each in plan.problems]
    compiled = compiled_functions([plan.competitors, problem_code])
    trainers: Workers = Cores(n_jobs, plan.code) if client is None else Cluster(client, compiled)
    # A competitor that ends its process must not take the study with it.
    is_serial = client is None and effective_n_jobs(n_jobs) == 1
    is_imported = any(each._is_imported for each in plan.competitors)
    runners = OneWorker() if is_serial and is_imported else trainers

    with open_store(Path(out).absolute(), [*TABLES, REPORT] if report else TABLES) as store:
        due = _unfinished(plan.trainings, store)
        if progress:
            for name, source in plan.contents["settings"]["sources"].items():
                tqdm.write(f"{name!r}: {source}", sys.stderr)
        if due:
            # numba froze the globals when it compiled, but the runs' keys hold today's values.
            for function in compiled:
                function.recompile()
            warmed_up.clear()
        _check_first_runs(due, store, trainers, progress)
        store.write_index(plan.contents)
        for pool_key, failure in _train(due, store, trainers, progress):
            message = f"Training failed. {failure.message}"
            for key, (entry, _) in due.pop(pool_key).runs.items():
                store.write_run(key, failed_record(entry.conditions, message))
        _run(due, store, runners, progress)
        results = read_study(out)
        store.publish(output_files(results, report, control))
    return results


def _unfinished(trainings: dict[str, Training], store: Store) -> dict[str, Training]:
    """Return the trainings without the runs and exact fronts that the store holds."""
    due = {}
    for pool_key, training in trainings.items():
        runs = {k: each for k, each in training.runs.items() if not store.is_finished(k)}
        fronts = {k: each for k, each in training.exact_fronts.items() if not store.is_finished(k)}
        if runs or fronts:
            due[pool_key] = training._replace(runs=runs, exact_fronts=fronts)
    return due


def _check_first_runs(
    due: dict[str, Training], store: Store, workers: Workers, progress: bool
) -> None:
    """Train each problem's first pool, and refuse any definition that fails on it."""
    firsts = {key: each for key, each in due.items() if each.first_runs.keys() & each.runs}
    for pool_key, failure in _train(firsts, store, workers, progress):
        with firsts[pool_key].source.problem.refusing("pool"):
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
        (key, partial(_packed_pools, training.source))
        for key, training in due.items()
        if training.source.problem.pool and not store.has_pools(key)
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
    """Read trained pools from the store. Stored predictions need only be split."""
    source = training.source
    return store.read_pools(key) if source.problem.pool else train_pools(*source)


def _packed_pools(source: PoolSource) -> bytes:
    return pack(train_pools(*source))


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
                conditions = entries[key].conditions if key in entries else {}
                outcome = failed_record(conditions, outcome.message)
            store.write_run(key, outcome)
            bar.update(key in entries)  # Exact fronts are not counted.
