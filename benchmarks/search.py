"""Rank all searches by hypervolume at equal evaluations and at equal time; time POSSPlus's lead."""

import time
from pathlib import Path

import moocore
import numpy as np
import pandas as pd
from data_sets import CLASSIFICATION, Source, new_parser
from figures import show
from pymoo.optimize import minimize

from pepd_pymoo import EnsemblePruningProblem, POSSPlus
from pepd_pymoo.algorithms import SEARCHES, Trace

EVALUATIONS = 20_000
TINY_EVALUATIONS = 200
PROBLEMS = {
    "g, size": {"mu": 0.5},
    "error, size": {"mu": 1},
    "error, diversity, size": {"objectives": ["error", "diversity", "size"]},
    "error, margin, size": {"objectives": ["error", "margin", "size"]},
}
TINY_PROBLEMS = ("error, size", "error, margin, size")
COMPILED = ("POSS", "POSSPlus", "PORSS")
SEED = 1
TIE = 1e-9


def volume(problem: EnsemblePruningProblem, F: np.ndarray) -> float:
    """Return the share of the reference box that a front dominates, in points."""
    return 100 * moocore.hypervolume(F / problem.reference_point, ref=np.ones(problem.n_obj))


def compare(problem: EnsemblePruningProblem, n_eval: int) -> dict[str, dict[str, float]]:
    """Run each search with its defaults. Equal time is what NSGA-II takes for `n_eval`."""
    rows: dict[str, dict[str, float]] = {}
    for name in sorted(SEARCHES, key=lambda name: name != "nsga2"):
        search = SEARCHES[name]
        minimize(problem, search(), ("n_eval", 1), seed=SEED)  # Compiling must not be timed.
        trace = Trace()
        result = minimize(problem, search(), ("n_eval", n_eval), seed=SEED, callback=trace)
        rows[name] = {"evaluations": volume(problem, result.F), "seconds": result.exec_time}
        allowed = rows["nsga2"]["seconds"]
        if name in COMPILED or result.exec_time < 0.9 * allowed:
            timed = minimize(problem, search(), ("time", allowed), seed=SEED).F
        else:
            # A slower search is read off its trace. It always gets its first generation.
            in_time = [each for each in trace.snapshots if each.seconds <= allowed]
            timed = (in_time or trace.snapshots[:1])[-1].F
        rows[name]["time"] = volume(problem, timed)
    goal = rows["nsga2"]["evaluations"]
    rows["POSSPlus"]["sooner"] = allowed / seconds_to(goal, problem, 25 * n_eval)
    return rows


def seconds_to(goal: float, problem: EnsemblePruningProblem, most_evaluations: int) -> float:
    """Return the time of the shortest call of `minimize` in which POSSPlus reaches a volume."""
    trace = Trace()
    minimize(problem, POSSPlus(), ("n_eval", most_evaluations), seed=SEED, callback=trace)
    reached = [each.n_eval for each in trace.snapshots if volume(problem, each.F) >= goal - TIE]
    if not reached:
        return np.inf
    start = time.perf_counter()
    minimize(problem, POSSPlus(), ("n_eval", reached[0]), seed=SEED)
    return time.perf_counter() - start


def measure(source: Source) -> pd.DataFrame:
    n_eval = TINY_EVALUATIONS if source.tiny else EVALUATIONS
    rows = {}
    for name in source.names(CLASSIFICATION, "breast_cancer"):
        pool = source.forest_pool(name, SEED)
        for label in TINY_PROBLEMS if source.tiny else PROBLEMS:
            problem = EnsemblePruningProblem(pool, n_jobs=1, **PROBLEMS[label])
            for search, row in compare(problem, n_eval).items():
                rows[problem.n_obj, label, name, search] = row
    return pd.DataFrame(rows).T.rename_axis(["objectives", "problem", "data", "search"])


def summarise(runs: pd.DataFrame) -> None:
    for budget in ("time", "evaluations"):
        volumes = runs[budget].unstack()
        gaps = volumes.sub(volumes["POSSPlus"], axis=0)
        ranks = volumes.round(9).rank(axis=1, ascending=False)
        means = {
            "mean rank": ranks.groupby("objectives").mean().T,
            "volume less POSSPlus's": gaps.groupby("objectives").mean().T,
        }
        show(f"Equal {budget}", pd.concat(means, axis=1))
        leaders = pd.DataFrame({"rival": gaps.idxmax(axis=1), "gap": gaps.max(axis=1)})
        ahead = leaders[leaders["gap"] > TIE]
        show(f"A rival was ahead in {len(ahead)} of {len(leaders)} runs", ahead)
    sooner = runs["sooner"].dropna().loc[2]
    show("Times sooner than NSGA-II, with two objectives", sooner.groupby("data").median(), 0)
    show("Median seconds at equal evaluations", runs["seconds"].groupby("search").median(), 3)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--out", type=Path, help="a CSV file for the single runs")
    options = parser.parse_args()
    runs = measure(Source(options.data, options.tiny))
    if options.out:
        runs.to_csv(options.out)
    summarise(runs)


if __name__ == "__main__":
    main()
