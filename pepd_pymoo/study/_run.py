"""One run, from trained pools to the record that is stored, and the brief trial before it."""

from contextlib import suppress
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from pepd_pymoo.study._competitor import Budget
from pepd_pymoo.study._definition import named_in_errors
from pepd_pymoo.study._entry import Entry, Settings, new_problem
from pepd_pymoo.study._format import Record
from pepd_pymoo.study._indicators import in_box
from pepd_pymoo.study._record import new_record
from pepd_pymoo.study._search import find, pick, run_pruner, run_search
from pepd_pymoo.study.problem import ProblemDefinition, TrainedPools

WARM_UP_BUDGET = Budget(evaluations=20)

# What this process has compiled: entries, each with its kind of pool, which decides the kernels.
warmed_up: set[tuple[object, ...]] = set()


def run(entry: Entry, seed: int, pools: TrainedPools) -> Record:
    # One thread, so that neither sums nor seconds depend on how many runs go at once.
    with _threads().limit(limits=1):
        with suppress(Exception):  # The real run reports what is wrong.
            _warm_up(entry, seed, pools)
        problem = new_problem(entry.minimised, pools, entry.competitor.problem)
        return new_record(entry, problem, find(entry.competitor, problem, seed), pools)


def exact_front(judged: Settings, pools: TrainedPools) -> Record:
    with _threads().limit(limits=1):
        problem = new_problem(judged, pools)
        points = in_box(problem, problem.pareto_front())
    return {"summary": {"status": "ok"}, "points": points.tolist()}


def check_entry(
    definition: ProblemDefinition, entry: Entry, seed: int, pools: TrainedPools
) -> None:
    """Refuse a competitor that does not suit a problem, and name the key at fault."""
    competitor = entry.competitor
    on_problem = f" (on {definition.name})"
    first_member = np.eye(1, pools.validation.n_members, dtype=bool)
    with definition.refusing("objective"):
        new_problem(entry.judged, pools).scores(first_member)
    with competitor.refusing("objective" + on_problem):
        problem = new_problem(entry.minimised, pools)
        front = problem.front(first_member)
    if competitor.problem:
        with competitor.refusing("problem" + on_problem):
            problem = new_problem(entry.minimised, pools, competitor.problem)
            with named_in_errors(competitor.problem):
                front = problem.front(first_member)
    if isinstance(competitor.pick, list):  # A function may need a real front.
        with competitor.refusing("pick" + on_problem):
            pick(front, problem, competitor.pick)
    if competitor.is_built_in:  # The user's own may crash, which must cost only its runs.
        with competitor.refusing(competitor.key_of_method + on_problem):
            _warm_up(entry, seed, pools)


def _warm_up(entry: Entry, seed: int, pools: TrainedPools) -> None:
    """Run briefly, once in each process, so that no clock includes compilation."""
    pool = pools.validation
    n_classes = 0 if pool.is_regression else pool.n_classes
    kind = entry.key, n_classes, pool.y.ndim, pool.is_soft, pool.member_weights is None
    if kind in warmed_up:
        return
    warmed_up.add(kind)
    competitor = entry.competitor.with_budget(WARM_UP_BUDGET)
    problem = new_problem(entry.minimised, pools, competitor.problem)
    method = run_pruner if competitor.is_pruner else run_search
    method(competitor, problem, seed)


@cache
def _threads() -> ThreadpoolController:
    return ThreadpoolController()  # It scans the loaded libraries, which is slow.
