"""The timed side of releases.py, which runs this file with each checkout on the path.

It imports little, so that it suits earlier releases and its peak memory is that of the work.
"""

import json
import resource
import sys
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from pymoo.optimize import minimize

from pepd_pymoo import POSS, EnsemblePruningProblem, Pool, POSSPlus

Figures = dict[str, float]


def seconds(work: Callable[[], object], repeat: int = 1) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeat))


def simulate(n_members: int, n_rows: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels of members that are wrong on a quarter of the rows, mostly hard ones."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    hardness = rng.beta(0.6, 1.8, n_rows)
    labels = np.empty((n_members, n_rows), np.int8)
    for member in labels:
        shift = rng.integers(1, n_classes, size=n_rows)
        member[:] = (y + shift * (rng.random(n_rows) < hardness)) % n_classes
    return labels, y


def first_run(n_classes: int) -> Figures:
    pool = Pool(*simulate(20, 200, n_classes))

    def run(**settings: str) -> float:
        return seconds(lambda: minimize(EnsemblePruningProblem(pool, **settings), POSS()))

    return {"s": run(), "then entropy, s": run(diversity="entropy")}


def papers_budget(file: str) -> Figures:
    with np.load(file) as stored:
        problem = EnsemblePruningProblem(Pool(stored["answers"], stored["y"]))
    runs = [seconds(partial(minimize, problem, POSS(), seed=seed), 3) for seed in range(3)]
    return {"s": np.mean(runs)}


def large_pool(
    n_members: int, n_rows: int, n_classes: int, n_eval: int, n_jobs: int | None = None
) -> Figures:
    def run(labels: np.ndarray, y: np.ndarray, n_eval: int) -> None:
        problem = EnsemblePruningProblem(Pool(labels, y), max_size=50, n_jobs=n_jobs)
        minimize(problem, POSSPlus(), ("n_eval", n_eval), seed=1)

    labels, y = simulate(n_members, n_rows, n_classes)
    run(labels[:, :200], y[:200], 1)  # Compiling must not be timed.
    total = seconds(partial(run, labels, y, n_eval), 3 if n_classes == 2 else 1)
    return {"s": total, "GiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}


def probabilities(file: str, error: str, n_eval: int) -> Figures:
    """Time the search and the building of its problem, on one thread."""
    with np.load(file) as stored:
        pool = Pool.from_probabilities(stored["answers"], stored["y"])
    lowest_errors = []

    def run(n_eval: int) -> None:
        problem = EnsemblePruningProblem(pool, mu=1, error=error, n_jobs=1)
        result = minimize(problem, POSSPlus(), ("n_eval", n_eval), seed=1)
        lowest_errors.append(result.F[:, 0].min())

    run(10)  # Compiling must not be timed.
    total = seconds(partial(run, n_eval), 2)
    # The error shows whether speed was bought with a worse front.
    return {"s": total, "lowest error": lowest_errors[-1]}


WORK = {work.__name__: work for work in (first_run, papers_budget, large_pool, probabilities)}

if __name__ == "__main__":
    jobs = json.loads(sys.argv[1])
    print(json.dumps([WORK[name](**arguments) for name, arguments in jobs]))
