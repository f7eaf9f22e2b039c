"""How often each search holds every optimum that enumeration has proved."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from data_sets import Source, new_parser
from figures import show
from joblib import Memory
from pymoo.optimize import minimize
from search import COMPILED, EVALUATIONS, TINY_EVALUATIONS

from pepd_pymoo import EnsemblePruningProblem, Pool
from pepd_pymoo.algorithms import SEARCHES

SETS = ("ionosphere", "diabetes", "kr-vs-kp", "magic", "vote")
PROVED_SIZE = {50: 7, 100: 5}  # by the number of members
TINY_PROVED_SIZE = {10: 3}
N_FORESTS = 3
POSS_PLUS_SEEDS = 5


def prove(pool: Pool, max_size: int) -> np.ndarray:
    return EnsemblePruningProblem(pool, mu=1, max_size=max_size).pareto_front()


def count_seeds(search: str, forest: int) -> int:
    """The searches that run in Python are slow, so they get only the first forest."""
    if search == "POSSPlus":
        return POSS_PLUS_SEEDS
    return 1 if search in COMPILED or forest == 0 else 0


def run_searches(
    searches: list[str], pool: Pool, forest: int, size: int, optima: np.ndarray, n_eval: int
) -> Iterator[dict[str, Any]]:
    for search, max_size in product(searches, (size, None)):
        budget = None if search in COMPILED else ("n_eval", n_eval)
        for seed in range(count_seeds(search, forest)):
            problem = EnsemblePruningProblem(pool, mu=1, max_size=max_size, n_jobs=1)
            found = minimize(problem, SEARCHES[search](), budget, seed=seed).F.tolist()
            yield {
                "search": search,
                "limit": "with max_size" if max_size else "without",
                "percent": 100.0 * all(point in found for point in optima.tolist()),
            }


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the proved optima")
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=list(SEARCHES))
    options = parser.parse_args()
    source = Source(options.data, options.tiny)
    proved = Memory(options.cache, verbose=0).cache(prove)
    sizes = TINY_PROVED_SIZE if options.tiny else PROVED_SIZE
    forests = range(1 if options.tiny else N_FORESTS)
    n_eval = TINY_EVALUATIONS if options.tiny else EVALUATIONS
    records = []
    for name, forest in product(source.names(SETS, "breast_cancer"), forests):
        whole = source.forest_pool(name, forest)
        for n_members, size in sizes.items():
            pool = whole.select(np.arange(whole.n_members) < n_members)
            optima = proved(pool, size)
            records += run_searches(options.searches, pool, forest, size, optima, n_eval)
    runs = pd.DataFrame(records).groupby(["search", "limit"])["percent"]
    show("Percent of runs that hold all optima", runs.agg(["mean", "size"]).unstack(), 1)


if __name__ == "__main__":
    main()
