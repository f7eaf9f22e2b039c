"""The quality of POSSPlus's search. Its pymoo habits are in test_habits.py."""

import pickle
import signal

import numpy as np
import plain
import pytest
from numpy.testing import assert_array_equal
from pymoo.optimize import minimize
from pymoo.termination import get_termination
from samples import random_pool
from threadpoolctl import threadpool_limits

from pepd_pymoo import EnsemblePruningProblem, Pool, POSSPlus, SubsetProblem
from pepd_pymoo._compile._threads import held_interrupt
from pepd_pymoo.algorithms import Tuning, _poss_plus
from pepd_pymoo.algorithms._merits import learn, new_merits, shortlist
from pepd_pymoo.algorithms.running import _driver, _rounds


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
    "settings", [{}, {"mu": 0.9}, {"max_size": 4}, {"costs": np.arange(13) + 1}]
)
def test_the_walks_alone_find_the_exact_front(settings, monkeypatch):
    monkeypatch.setattr(_poss_plus, "SMALL_POOL", (0, 0))
    problem = EnsemblePruningProblem(random_pool(13, 13), **settings)
    found = minimize(problem, POSSPlus(), ("n_eval", 40_000), seed=1)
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


@pytest.fixture
def heavy(monkeypatch):
    """A problem on which the run forks into streams after 500 evaluations."""
    monkeypatch.setattr(EnsemblePruningProblem, "work", 1000)
    monkeypatch.setattr(_rounds, "FORK_AFTER", 500)
    return EnsemblePruningProblem(
        random_pool(0, 30, 400, 3), objectives=["error", "diversity", "size"]
    )


@pytest.mark.kernels
def test_streams_give_one_front_on_any_number_of_threads(heavy):
    ways = [{"n_jobs": 1}, {"n_jobs": 2}, {"n_jobs": 5}, {"compiled": False}]
    results = [minimize(heavy, POSSPlus(**way), ("n_eval", 9001), seed=1) for way in ways]
    assert len(results[0].algorithm._round.streams) == 8
    for result in results:
        assert result.algorithm.evaluator.n_eval == 9001
        assert_array_equal(result.X, results[0].X)
    assert_array_equal(results[0].F, plain.non_dominated(results[0].F.tolist()))


def test_streams_can_be_pickled_and_extended_in_the_middle_of_a_round(heavy):
    algorithm = minimize(heavy, POSSPlus(), ("n_eval", 4003), seed=1).algorithm
    algorithm = pickle.loads(pickle.dumps(algorithm))
    algorithm.termination = get_termination("n_eval", 9001)
    assert_array_equal(algorithm.run().X, minimize(heavy, POSSPlus(), ("n_eval", 9001), seed=1).X)


def test_streams_keep_a_generation_to_a_fiftieth_of_a_long_run(heavy):
    run = minimize(heavy, POSSPlus(), ("n_gen", 70), seed=1).algorithm
    assert run.evaluator.n_eval < 70 * 8 * 10 * heavy.n_var * 1.1


def test_ctrl_c_waits_for_the_threads_of_a_slice():
    before, finished = signal.signal(signal.SIGINT, signal.default_int_handler), []
    with pytest.raises(KeyboardInterrupt), held_interrupt():  # noqa: PT012
        signal.raise_signal(signal.SIGINT)
        finished.append(True)
    assert finished
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize(("own", "problems", "expected"), [(1, 3, 1), (None, 3, 3), (2, None, 2)])
def test_n_jobs_limits_the_threads(heavy, monkeypatch, own, problems, expected):
    asked = set()

    def serially(function, items, n_threads):
        asked.add(n_threads)
        return list(map(function, items))

    monkeypatch.setattr(_driver, "in_threads", serially)
    problem = EnsemblePruningProblem(heavy.pool, n_jobs=problems)
    minimize(problem, POSSPlus(n_jobs=own), ("n_eval", 2000))
    assert asked == {expected}


def test_members_that_helped_are_added_first_and_dropped_last():
    merits, out = new_merits(4, 0.5, 0.0), np.zeros(1, np.uint32)
    members, g = np.arange(4, dtype=np.uint32), np.array([0.3, 0.1, 0.4, 0.2])

    def choice(sign):
        learn.py_func(merits, members, 4, 1, 0, g)
        shortlist.py_func(merits, np.full(4, sign < 0), sign, 0, 1, out)
        return out[0]

    assert (choice(1), choice(-1)) == (1, 2)
    merits.tabu_until[1] = 1
    assert choice(1) == 3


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
