"""On simulated pools: is the cross-validated error honest, and what does fidelity cost in time?"""

import time
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from data_sets import new_parser
from pymoo.core.algorithm import Algorithm
from pymoo.optimize import minimize

from pepd_pymoo import POSS, EnsemblePruningProblem, Pool, POSSPlus, cross_validate_front
from pepd_pymoo.problems import front_of

RECOMMENDED: dict[str, Any] = {"mu": 0.5, "error": "brier", "diversity": "fidelity"}
PAPER: dict[str, Any] = {"mu": 0.5, "error": "zero_one", "diversity": "disagreement"}
COIN_POOLS = 20
SHAPES = [(100, 600, 2), (100, 600, 10), (300, 10_000, 2)]
BUDGETS = {"default": None, "equal": ("n_eval", 100_000)}
TIMINGS = 3

Budget = tuple[str, int] | None


def coin_errors(seed: int, n_members: int) -> dict[str, float]:
    """Return the unlimited pick's zero-one errors on a pool whose true error is a half."""
    rng = np.random.default_rng(seed)
    pool = Pool(rng.integers(2, size=(n_members, 200)), rng.integers(2, size=200))
    problem = EnsemblePruningProblem(pool, extra_scores=["zero_one"], n_jobs=1, **RECOMMENDED)
    front = front_of(minimize(problem, POSSPlus(), seed=seed))
    estimates = cross_validate_front(problem, POSSPlus(), seed=seed)
    return {
        "on the search's rows": front.scores["zero_one"][front.pick(["g"])],
        "cross-validated": estimates["zero_one"].iloc[-1],
    }


def simulated_pool(n_members: int, n_rows: int, n_classes: int) -> Pool:
    """Make members that are wrong on a quarter of the rows, mostly on the same hard ones."""
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n_rows)
    difficulty = rng.beta(1, 3, size=n_rows)
    is_wrong = rng.random((n_members, n_rows)) < difficulty
    shifts = rng.integers(1, n_classes, size=(n_members, n_rows))
    return Pool((truth + is_wrong * shifts) % n_classes, truth)


def time_search(
    pool: Pool, objective: dict[str, Any], search: type[Algorithm], budget: Budget
) -> tuple[float, int]:
    """Return the least CPU time to build and search the problem, and the evaluations."""
    seconds = []
    for _ in range(TIMINGS):  # The first may include compilation.
        start = time.process_time()
        problem = EnsemblePruningProblem(pool, n_jobs=1, **objective)
        result = minimize(problem, search(), budget, seed=1)
        seconds.append(time.process_time() - start)
    return min(seconds), result.algorithm.evaluator.n_eval


def compare_times(shape: tuple[int, int, int], budgets: dict[str, Budget]) -> pd.DataFrame:
    """Time both problems on one pool, under each search and budget."""
    pool = simulated_pool(*shape)
    rows = {}
    for search, (label, budget) in product((POSSPlus, POSS), budgets.items()):
        our_seconds, our_evaluations = time_search(pool, RECOMMENDED, search, budget)
        paper_seconds, paper_evaluations = time_search(pool, PAPER, search, budget)
        rows[search.__name__, label] = {
            "ratio": our_seconds / paper_seconds,
            "our seconds": our_seconds,
            "paper's seconds": paper_seconds,
            "our evaluations": our_evaluations,
            "paper's evaluations": paper_evaluations,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> None:
    tiny = new_parser(__doc__, reads_data=False).parse_args().tiny
    n_members = 10 if tiny else 100
    seeds = range(2 if tiny else COIN_POOLS)
    coins = pd.DataFrame([coin_errors(seed, n_members) for seed in seeds])
    print(f"Coin flips\n{coins.agg(['mean', 'sem', 'min', 'max']).round(3)}")
    budgets = {"equal": ("n_eval", 200)} if tiny else BUDGETS
    for shape in [(10, 100, 2)] if tiny else SHAPES:
        table = compare_times(shape, budgets).round(3)
        print(f"\nMembers, rows and classes: {shape}\n{table.to_string()}", flush=True)


if __name__ == "__main__":
    main()
