"""What a user's own measure or problem costs, against a built-in or against its bare calls.

One thread, on a synthetic pool of 100 members and 1,000 rows. Each time is the least of three.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from data_sets import new_parser
from figures import least_cpu_seconds
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

from pepd_pymoo import EnsemblePruningProblem, Metric, Pairwise, Pool, POSSPlus, SubsetProblem

N_MEMBERS = 100
N_ROWS = 1000


def overlap(pool: Pool) -> np.ndarray:
    wrong = 1.0 * (pool.votes != pool.truth)
    return (wrong @ wrong.T / pool.n_samples) ** 0.5


@numba.njit
def cubic(y: np.ndarray, p: np.ndarray) -> float:
    total = 0.0
    for row in range(y.size):
        for label in range(p.shape[1]):
            total += abs(p[row, label] - (y[row] == label)) ** 3
    return total / y.size


def numpy_cubic(y: np.ndarray, p: np.ndarray) -> float:
    return np.mean((1 - p[np.arange(y.size), y]) ** 3)


@numba.njit
def travel(mask: np.ndarray, distances: np.ndarray) -> float:
    total = 0.0
    for town in range(len(distances)):
        nearest = np.inf
        for depot in range(mask.size):
            if mask[depot]:
                nearest = min(nearest, distances[town, depot])
        total += nearest
    return total


def numpy_travel(mask: np.ndarray, distances: np.ndarray) -> float:
    return distances[:, mask].min(axis=1).sum()


def repeat(count: int, function: Callable[..., float], *arguments: Any) -> float:
    total = 0.0
    for _ in range(count):
        total += function(*arguments)
    return total


compiled_repeat = numba.njit(repeat)


def least_seconds(work: Callable[[], Any]) -> float:
    work()  # Compiling must not be timed.
    return least_cpu_seconds(work)


def search(new_problem: Callable[[], Problem], n_eval: int) -> float:
    """Return POSSPlus's microseconds for each evaluation."""

    def run() -> None:
        # A problem remembers the function's answers, so a second run on it would make no calls.
        minimize(new_problem(), POSSPlus(n_jobs=1), ("n_eval", n_eval), seed=0)

    return 1e6 * least_seconds(run) / n_eval


def bare(n_calls: int, function: Callable[..., float], *arguments: Any) -> float:
    """Return the microseconds of a call, from a compiled loop if the function is compiled."""
    loop = compiled_repeat if numba.extending.is_jitted(function) else repeat
    return 1e6 * least_seconds(partial(loop, n_calls, function, *arguments)) / n_calls


def pools(class_counts: list[int]) -> dict[str, Pool]:
    rng = np.random.default_rng(0)
    found = {}
    for n_classes in class_counts:
        y = rng.integers(n_classes, size=N_ROWS)
        odds = np.exp(rng.normal(size=(N_MEMBERS, N_ROWS, n_classes)) + np.eye(n_classes)[y])
        found[f"{n_classes} classes, votes"] = Pool(odds.argmax(axis=2), y)
        shares = odds / odds.sum(axis=2, keepdims=True)
        found[f"{n_classes} classes, probabilities"] = Pool.from_probabilities(shares, y)
    return found


def show(work: str, ours: float, against: float) -> None:
    print(f"{work:50} {ours:7.2f} against {against:7.2f} microseconds: {ours / against:.2f}x")


def main() -> None:
    tiny = new_parser(__doc__, reads_data=False).parse_args().tiny
    n_eval = 100 if tiny else 10_000
    all_pools = pools([2] if tiny else [2, 10])
    problem = partial(EnsemblePruningProblem, all_pools["2 classes, votes"], n_jobs=1)
    own = search(partial(problem, diversity=Pairwise(overlap)), 100 * n_eval)
    built_in = search(partial(problem, diversity="double_fault"), 100 * n_eval)
    show("Pairwise", own, built_in)
    for name, pool in all_pools.items():
        arguments = (pool.truth.astype(np.int64), pool.predict_proba())
        for kind, metric in {"compiled": cubic, "NumPy": numpy_cubic}.items():
            problem = partial(EnsemblePruningProblem, pool, mu=1, error=Metric(metric))
            in_search = search(problem, n_eval)
            show(f"Metric, {kind}, {name}", in_search, bare(n_eval // 2, metric, *arguments))
    distances = np.random.default_rng(0).random((100, 60))
    mask = np.arange(60) % 10 == 0
    for kind, function in {"compiled": travel, "NumPy": numpy_travel}.items():
        depots = partial(SubsetProblem, function, 60, (distances,), max_size=8)
        in_search = search(depots, 2 * n_eval)
        show(f"SubsetProblem, {kind}", in_search, bare(n_eval // 2, function, mask, distances))


if __name__ == "__main__":
    main()
