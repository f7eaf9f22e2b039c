"""POSSPlus against NSGA-II on problems that are not about ensembles, at 10,000 evaluations."""

from collections.abc import Callable

import moocore
import numpy as np
from binary_problems import REPORTED, TUNED_ON
from data_sets import new_parser
from pymoo.core.algorithm import Algorithm
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

from pepd_pymoo import POSSPlus
from pepd_pymoo.algorithms import nsga2

SIZES = (30, 100, 300)
EVALUATIONS = 10_000
N_INSTANCES = 3


def front(problem: Problem, make: Callable[[], Algorithm], n_eval: int, seed: int) -> np.ndarray:
    F = minimize(problem, make(), ("n_eval", n_eval), seed=seed).F
    return np.zeros((0, problem.n_obj)) if F is None else F


def volume_ratio(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Compare hypervolumes, with a reference a tenth beyond the worst of both fronts."""
    both = np.vstack([ours, theirs])
    if not len(both):
        return np.nan
    reference = both.max(axis=0) + 0.1 * np.ptp(both, axis=0) + 1e-9
    own, other = (moocore.hypervolume(F, ref=reference) if len(F) else 0 for F in (ours, theirs))
    return own / other if other else np.inf


def main() -> None:
    tiny = new_parser(__doc__, reads_data=False).parse_args().tiny
    n_eval = 200 if tiny else EVALUATIONS
    for kind in (*TUNED_ON, *REPORTED):
        for size in [16] if tiny else SIZES:
            ratios = []
            for seed in range(1 if tiny else N_INSTANCES):
                problem = kind(size, np.random.default_rng(seed))
                ours = front(problem, POSSPlus, n_eval, seed)
                theirs = front(problem, nsga2, n_eval, seed)
                ratios.append(volume_ratio(ours, theirs))
            print(f"{kind.__name__:11} {size:4} bits: hypervolume ratio {np.mean(ratios):.3f}")


if __name__ == "__main__":
    main()
