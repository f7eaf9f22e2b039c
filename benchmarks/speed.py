"""Time POSS against NSGA-II and ZOOpt's POSS, as ratios within this run."""

import argparse
import time
import timeit
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import zoopt
from pools import forest_pool
from pymoo.optimize import minimize

from pepd_pymoo import POSS, EnsemblePruningProblem
from pepd_pymoo.algorithms import nsga2

SEEDS = range(5)


def fastest(work: Callable[[], object], repeat: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeat))


def time_runs(problem: EnsemblePruningProblem) -> dict[str, float]:
    minimize(problem, POSS(1))
    poss, rival = [], []
    for seed in SEEDS:
        poss.append(fastest(lambda seed=seed: minimize(problem, POSS(), seed=seed), 2))
        rival.append(fastest(lambda seed=seed: minimize(problem, nsga2(), seed=seed), 2))
    ours, theirs = np.mean(poss), np.mean(rival)
    return {"POSS s": ours, "nsga2 s": theirs, "share": ours / theirs}


def time_zoopt(problem: EnsemblePruningProblem) -> dict[str, float]:
    """ZOOpt's POSS has no VDS. It gets our compiled objective, without pymoo around it."""
    n, scorer = problem.n_var, problem._new_scorer()
    ours = {vds: minimize(problem, POSS(vds=vds), seed=0) for vds in (False, True)}
    objective = zoopt.Objective(
        func=lambda solution: scorer.evaluate(np.array([solution.get_x()], bool))[0, 0],
        dim=zoopt.Dimension(n, [[0, 1]] * n, [False] * n),
        constraint=lambda solution: n - solution.get_x().sum(),
    )
    budget = ours[False].algorithm.n_iterations
    start = time.perf_counter()
    with redirect_stdout(None):
        best = zoopt.Opt.min(objective, zoopt.Parameter(algorithm="poss", budget=budget, seed=0))
    seconds = time.perf_counter() - start
    return {
        "ZOOpt s": seconds,
        "no VDS s": ours[False].exec_time,
        "speed-up": seconds / ours[False].exec_time,
        "ZOOpt g": best.get_value()[0],
        "no VDS g": ours[False].F[:, 0].min(),
        "VDS g": ours[True].F[:, 0].min(),
    }


def show(title: str, rows: dict[str, dict[str, float]]) -> None:
    print(f"\n{title}\n{pd.DataFrame(rows).T.to_string(float_format='{:.4g}'.format)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds magic.csv and letter.csv")
    data = parser.parse_args().data
    pools = {name: forest_pool(data, name) for name in ("magic", "letter")}
    problems = {
        f"{name}, {diversity}": EnsemblePruningProblem(pool, diversity=diversity)
        for name, pool in pools.items()
        for diversity in ("disagreement", "entropy")
    }
    show("A whole run", {name: time_runs(problem) for name, problem in problems.items()})
    show("ZOOpt", {name: time_zoopt(problems[f"{name}, disagreement"]) for name in pools})


if __name__ == "__main__":
    main()
