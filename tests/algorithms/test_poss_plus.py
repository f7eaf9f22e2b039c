"""The quality of POSSPlus's search. Its pymoo habits are in test_habits.py."""

import pickle
import signal
import threading

import numpy as np
import plain
import pytest
from numpy.testing import assert_array_equal
from pymoo.optimize import minimize
from pymoo.termination import get_termination
from samples import random_pool
from threadpoolctl import threadpool_limits

from pepd_pymoo import EnsemblePruningProblem, Pool, POSSPlus, SubsetProblem
from pepd_pymoo.algorithms import Tuning


@pytest.mark.kernels
@pytest.mark.parametrize("n_members", [1, 2, 5, 13])
@pytest.mark.parametrize(
    "settings", [{}, {"mu": 0.9}, {"max_size": 1}, {"max_size": 4}, {"costs": True}]
)
def test_it_finds_the_exact_front_of_a_small_pool(n_members, settings):
    if "costs" in settings:
        settings = {"costs": np.random.default_rng(0).lognormal(size=n_members)}
    problem = EnsemblePruningProblem(random_pool(n_members, n_members), **settings)
    found = minimize(problem, POSSPlus(), ("n_eval", 3000 * n_members), seed=1)
    assert_array_equal(found.F[::-1], problem.pareto_front())


def test_the_default_budget_finds_every_point_of_a_front_of_hundreds():
    costs = np.random.default_rng(0).lognormal(size=15)
    objectives = ["error", "diversity", "margin", "cost"]
    problem = EnsemblePruningProblem(random_pool(0, 15), objectives=objectives, costs=costs)
    found = minimize(problem, POSSPlus(), seed=1).F.tolist()
    assert len(found) > 200
    assert sorted(found) == sorted(problem.pareto_front().tolist())


@pytest.mark.parametrize(
    "settings", [{}, {"mu": 0.9}, {"max_size": 4}, {"costs": np.arange(19) + 1}]
)
def test_the_walks_alone_find_the_exact_front(settings):
    # One member more than the search would go through, on a fraction of the 524,287 subsets.
    problem = EnsemblePruningProblem(random_pool(13, 19), **settings)
    found = minimize(problem, POSSPlus(), ("n_eval", 150_000), seed=1)
    assert_array_equal(found.F[::-1], problem.pareto_front())


def test_it_scores_nothing_above_max_size():
    problem, sizes = EnsemblePruningProblem(random_pool(0, 60), max_size=6), []
    problem.callback = lambda X, out: sizes.extend(X.sum(axis=1))
    minimize(problem, POSSPlus(), ("n_eval", 3000), seed=1)
    assert (len(sizes), max(sizes)) == (3000, 6)


def test_it_finds_a_planted_trio_among_a_thousand_members():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    wrong, trio = rng.random((1000, 600)) < 0.38, [17, 512, 903]
    wrong[trio] = np.arange(600) % 3 == np.arange(3)[:, None]
    problem = EnsemblePruningProblem(Pool(y ^ wrong, y), mu=1)
    result = minimize(problem, POSSPlus(), ("n_eval", 100_000), seed=1)
    assert np.flatnonzero(result.X[-1]).tolist() == trio


def test_default_budgets():
    def spent(n_members, **settings):
        problem = EnsemblePruningProblem(random_pool(0, n_members), **settings)
        return minimize(problem, POSSPlus()).algorithm.evaluator.n_eval

    assert [spent(4), spent(120)] == [100_000, 2_500_000]
    assert spent(4, error=lambda pool, mask: 0.5) == 800


def test_the_number_of_blas_threads_does_not_matter():
    pool, fronts = random_pool(0, 150, 3000, 3, soft=True), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            problem = EnsemblePruningProblem(pool, mu=1, error="brier")
            fronts.append(minimize(problem, POSSPlus(), ("n_eval", 20_000), seed=1).X)
    assert_array_equal(*fronts)


@pytest.fixture(scope="module")
def heavy():
    """A problem on which the run splits into streams after 50,000 evaluations."""
    pool = random_pool(0, 30, 400, 3, soft=True)
    return EnsemblePruningProblem(pool, objectives=["error", "diversity", "size"])


@pytest.mark.kernels
def test_streams_give_one_front_on_any_number_of_threads(heavy):
    ways = [{"n_jobs": 1}, {"n_jobs": 2}, {"n_jobs": 5}, {"compiled": False}]
    results = [minimize(heavy, POSSPlus(**way), ("n_eval", 59_001), seed=1) for way in ways]
    for result in results:
        assert result.algorithm.evaluator.n_eval == 59_001
        assert_array_equal(result.X, results[0].X)
    assert_array_equal(results[0].F, plain.non_dominated(results[0].F.tolist()))


def test_streams_can_be_pickled_and_extended_in_the_middle_of_a_generation(heavy):
    algorithm = minimize(heavy, POSSPlus(), ("n_eval", 54_003), seed=1).algorithm
    algorithm = pickle.loads(pickle.dumps(algorithm))
    algorithm.termination = get_termination("n_eval", 59_001)
    unbroken = minimize(heavy, POSSPlus(), ("n_eval", 59_001), seed=1)
    assert_array_equal(algorithm.run().X, unbroken.X)


def test_each_of_eight_streams_gets_ten_evaluations_per_member_in_a_generation(heavy):
    counts = []
    minimize(
        heavy, POSSPlus(), ("n_gen", 200), callback=lambda run: counts.append(run.evaluator.n_eval)
    )
    assert np.diff(counts).tolist() == [300] * 167 + [8 * 300] * 32


@pytest.mark.usefixtures("_ctrl_c_works")
def test_ctrl_c_while_threads_start_leaves_a_run_that_can_go_on(heavy, monkeypatch):
    start = threading.Thread.start

    def interrupted(thread):
        start(thread)
        signal.raise_signal(signal.SIGINT)

    algorithm = POSSPlus(n_jobs=2).setup(heavy, termination=("n_eval", 59_001), seed=1)
    n_threads = threading.active_count()
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", interrupted)
        with pytest.raises(KeyboardInterrupt):
            algorithm.run()
    assert threading.active_count() == n_threads
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    unbroken = minimize(heavy, POSSPlus(), ("n_eval", 59_001), seed=1)
    assert_array_equal(algorithm.run().X, unbroken.X)


@pytest.mark.parametrize(
    ("own", "problems", "uses_threads"),
    [(1, 3, False), (None, 1, False), (None, 3, True), (2, 1, True)],
)
def test_n_jobs_limits_the_threads(heavy, monkeypatch, own, problems, uses_threads):
    problem = EnsemblePruningProblem(heavy.pool, n_jobs=problems)
    start, started = threading.Thread.start, []
    monkeypatch.setattr(threading.Thread, "start", lambda each: started.append(start(each)))
    minimize(problem, POSSPlus(n_jobs=own), ("n_eval", 51_000))
    assert bool(started) == uses_threads


def test_learning_which_members_help_finds_them_sooner():
    weights = np.random.default_rng(0).normal(size=500)
    problem = SubsetProblem(lambda mask: weights[mask].sum(), 500, max_size=10)

    def lowest(seed, **constants):
        search = POSSPlus(tuning=Tuning(**constants))
        return minimize(problem, search, ("n_eval", 1500), seed=seed).F[-1, 0]

    learned = np.mean([lowest(seed) for seed in range(10)])
    assert learned < np.mean([lowest(seed, learning_rate=0) for seed in range(10)])


@pytest.mark.parametrize("max_size", [1, 2, 4])
def test_restarts_alone_find_the_exact_front_within_the_size_limit(max_size):
    weights, sizes = np.random.default_rng(0).integers(-99, 99, 25), set()

    def total(mask):
        sizes.add(mask.sum())
        return float(weights @ mask)

    search = POSSPlus(tuning=Tuning(restarts=1, first_restart=0))
    found = minimize(SubsetProblem(total, n_var=25, max_size=max_size), search, seed=0).F
    assert found[:, 0].tolist() == np.sort(weights)[:max_size].cumsum().tolist()
    assert max(sizes) == max_size
