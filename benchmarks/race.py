"""Time how much sooner POSSPlus has the front of genoxide's NSGA-II, which is written in Rust."""

import argparse
import bisect
import time
import timeit
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import genoxide
import numpy as np
import pandas as pd
from pools import REPORT_SETS, TUNING_SETS, forest_pool
from pymoo.optimize import minimize
from search import BUDGET, volume

from pepd_pymoo import EnsemblePruningProblem, POSSPlus
from pepd_pymoo.objectives._scorer import CachePolicy

MOST_EVALUATIONS = 2**19


def run_genoxide(
    problem: EnsemblePruningProblem, seed: int, cache_policy: CachePolicy
) -> np.ndarray:
    """It hands whole generations straight to our compiled scorer, with no pymoo between them."""
    search = genoxide.Nsga2(
        genoxide.Binary(problem.n_var),
        objectives=["minimize"] * problem.n_obj,
        population_size=100,
        crossover=genoxide.UniformCrossover(),
        mutation=genoxide.BitFlip(rate=1 / problem.n_var),
        seed=seed,
    )
    result = search.run(
        problem._new_scorer(cache_policy=cache_policy).evaluate, batch=True, evaluations=BUDGET[1]
    )
    return result.front_objectives[result.front_genomes.any(axis=1)]


def run_poss_plus(problem: EnsemblePruningProblem, seed: int, n_eval: int) -> np.ndarray:
    return minimize(problem, POSSPlus(), ("n_eval", n_eval), seed=seed).F


def milliseconds(run: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(run, timer=time.process_time, repeat=3, number=1))


def race(problem: EnsemblePruningProblem, seed: int) -> dict[str, float]:
    """POSSPlus gets the fewest evaluations with which it reaches genoxide's hypervolume."""
    theirs, ours = partial(run_genoxide, problem, seed), partial(run_poss_plus, problem, seed)
    goal = volume(problem, theirs(CachePolicy.NOTHING)) - 1e-9

    def is_enough(n_eval: int) -> bool:
        return volume(problem, ours(n_eval)) >= goal

    most = 256
    while not is_enough(most):
        if (most := 2 * most) > MOST_EVALUATIONS:
            return {"evaluations": np.inf, "sooner": 0}
    n_eval = bisect.bisect_left(range(most), True, lo=1, key=is_enough)
    # genoxide gets the faster of our scorer with and without its memory.
    their_time = min(
        milliseconds(partial(theirs, each)) for each in (CachePolicy.NOTHING, CachePolicy.MASKS)
    )
    our_time = milliseconds(partial(ours, n_eval))
    return {
        "evaluations": n_eval,
        "genoxide ms": their_time,
        "POSSPlus ms": our_time,
        "sooner": their_time / our_time,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    parser.add_argument("--sets", nargs="+", default=TUNING_SETS + REPORT_SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    options = parser.parse_args()
    rows = {}
    for name in options.sets:
        pool = forest_pool(options.data, name)
        for mu, seed in product((0.5, 1), options.seeds):
            rows[name, mu, seed] = race(EnsemblePruningProblem(pool, mu=mu, n_jobs=1), seed)
    runs = pd.DataFrame(rows).T.rename_axis(["data", "mu", "seed"])
    print("Medians", runs.groupby("data").median().round(2), sep="\n")
    print("\nTimes sooner", runs["sooner"].groupby(["data", "mu"]).median().unstack().round())
    print("\nSingle runs", runs["sooner"].describe().round(), sep="\n")


if __name__ == "__main__":
    main()
