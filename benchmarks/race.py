"""Time how much sooner POSSPlus has the front of genoxide's NSGA-II, which is written in Rust."""

import bisect
from functools import partial
from itertools import product

import genoxide
import numpy as np
import pandas as pd
from data_sets import CLASSIFICATION, Source, new_parser
from figures import least_cpu_seconds, show
from pymoo.optimize import minimize
from search import EVALUATIONS, TIE, TINY_EVALUATIONS, volume

from pepd_pymoo import EnsemblePruningProblem, POSSPlus
from pepd_pymoo.objectives._scorer import CachePolicy

MOST_EVALUATIONS = 2**19


def run_genoxide(
    problem: EnsemblePruningProblem, seed: int, n_eval: int, cache_policy: CachePolicy
) -> np.ndarray:
    search = genoxide.Nsga2(
        genoxide.Binary(problem.n_var),
        objectives=["minimize"] * problem.n_obj,
        population_size=100,
        crossover=genoxide.UniformCrossover(),
        mutation=genoxide.BitFlip(rate=1 / problem.n_var),
        seed=seed,
    )
    # Whole generations go straight to our private scorer, since pymoo between them would cost time.
    scorer = problem._new_scorer(cache_policy=cache_policy)
    result = search.run(scorer.evaluate, batch=True, evaluations=n_eval)
    return result.front_objectives[result.front_genomes.any(axis=1)]


def run_poss_plus(problem: EnsemblePruningProblem, seed: int, n_eval: int) -> np.ndarray:
    return minimize(problem, POSSPlus(), ("n_eval", n_eval), seed=seed).F


def race(problem: EnsemblePruningProblem, seed: int, their_evaluations: int) -> dict[str, float]:
    """POSSPlus gets the fewest evaluations with which it reaches genoxide's hypervolume."""
    theirs = partial(run_genoxide, problem, seed, their_evaluations)
    ours = partial(run_poss_plus, problem, seed)
    goal = volume(problem, theirs(CachePolicy.NOTHING)) - TIE

    def is_enough(n_eval: int) -> bool:
        return volume(problem, ours(n_eval)) >= goal

    most = 256
    while not is_enough(most):
        most *= 2
        if most > MOST_EVALUATIONS:
            return {"evaluations": np.inf, "sooner": 0}
    n_eval = bisect.bisect_left(range(most), True, lo=1, key=is_enough)
    # genoxide gets the faster of our scorer with and without its cache.
    policies = (CachePolicy.NOTHING, CachePolicy.MASKS)
    their_seconds = min(least_cpu_seconds(partial(theirs, policy)) for policy in policies)
    our_seconds = least_cpu_seconds(partial(ours, n_eval))
    return {
        "evaluations": n_eval,
        "genoxide ms": 1000 * their_seconds,
        "POSSPlus ms": 1000 * our_seconds,
        "sooner": their_seconds / our_seconds,
    }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=CLASSIFICATION, default=CLASSIFICATION)
    options = parser.parse_args()
    source = Source(options.data, options.tiny)
    n_eval = TINY_EVALUATIONS if options.tiny else EVALUATIONS
    seeds = [1] if options.tiny else [1, 2, 3, 4, 5]
    rows = {}
    for name in source.names(options.sets, "breast_cancer", "wine"):
        pool = source.forest_pool(name)
        for mu, seed in product((0.5, 1), seeds):
            problem = EnsemblePruningProblem(pool, mu=mu, n_jobs=1)
            rows[name, mu, seed] = race(problem, seed, n_eval)
    runs = pd.DataFrame(rows).T.rename_axis(["data", "mu", "seed"])
    table = runs.groupby("data").median()
    table["worst run"] = runs["sooner"].groupby("data").min()
    table["best run"] = runs["sooner"].groupby("data").max()
    show("Medians over the seeds and both problems", table)


if __name__ == "__main__":
    main()
