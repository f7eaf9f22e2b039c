"""Scoring stops soon after Ctrl-C or a deadline, and where it stops changes no result."""

import ctypes
import signal
import sys
import time

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pymoo.optimize import minimize
from samples import random_pool, random_values

from pepd_pymoo import POSS, EnsemblePruningProblem, Metric, Pool, POSSPlus, SubsetProblem
from pepd_pymoo._compile import _threads
from pepd_pymoo._compile._structs import Packed
from pepd_pymoo.algorithms import SEARCHES
from pepd_pymoo.objectives import _scorer
from pepd_pymoo.objectives._batch import STEP_IN, new_batch

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs the C library of POSIX")

N = 40
N_QUICK_CALLS = 150
MASKS = np.random.default_rng(0).random((300, N)) < 0.3
WAYS = {
    "evaluate": lambda problem: problem.evaluate(MASKS),
    "neighbours": lambda problem: [problem.neighbours(mask) for mask in MASKS],
    "pareto_front": lambda problem: problem.pareto_front(),
} | {
    name: lambda problem, make=make: minimize(problem, make(), ("n_eval", 5000), seed=1)
    for name, make in SEARCHES.items()
}


@pytest.fixture(scope="module")
def slows_down():
    """Return a function that suddenly becomes slow, and at that moment gets Ctrl-C."""
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)
    send = kind(("raise", ctypes.CDLL(None)))
    sleep = kind(("usleep", ctypes.CDLL(None)))
    interrupt = int(signal.SIGINT)

    @numba.njit
    def function(mask, n_calls):
        n_calls[0] += 1
        if n_calls[0] == N_QUICK_CALLS + 1:
            send(interrupt)
        if n_calls[0] > N_QUICK_CALLS:
            sleep(60_000)
        return np.sin(np.flatnonzero(mask)).sum()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield function
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("way", WAYS)
def test_ctrl_c_waits_for_two_calls_of_a_compiled_function_at_most(way, slows_down):
    n_calls = np.zeros(1, int)
    with pytest.raises(KeyboardInterrupt):
        WAYS[way](SubsetProblem(slows_down, N, (n_calls,), max_size=7))
    assert n_calls[0] - N_QUICK_CALLS in (1, 2)


@pytest.mark.parametrize("search", ["POSS", "POSSPlus", "PORSS"])
def test_a_time_limit_waits_for_two_calls_of_a_function_at_most(search):
    starts = []

    def function(mask):
        starts.append(time.time())
        time.sleep(0.06 if len(starts) > N_QUICK_CALLS else 0)
        return np.sin(np.flatnonzero(mask)).sum()

    minimize(SubsetProblem(np.sum, N), SEARCHES[search](), ("n_eval", 500), seed=1)  # compiles
    result = minimize(SubsetProblem(function, N), SEARCHES[search](), ("time", 0.3), seed=1)
    assert sum(start > result.algorithm.start_time + 0.3 for start in starts) <= 2
    assert len(result.F)


def test_a_deadline_that_has_passed_allows_one_subset():
    asked = []
    scorer = SubsetProblem(lambda mask: asked.append(mask) or 1.0, N)._new_scorer()
    batch = Packed(new_batch(MASKS[0].copy(), 2))
    batch.state.flips[:] = range(N)
    score = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)(scorer.addresses[0])
    n_scored = 0

    def loop():
        nonlocal n_scored
        n_scored = score(scorer.addresses[1], batch.address, n_scored, N)
        return STEP_IN if n_scored < N else 0

    for n_runs in range(1, 4):
        assert scorer.run(loop, deadline=time.time() - 1) == STEP_IN
        assert len(asked) == n_scored == n_runs


@pytest.mark.parametrize("settings", [{"error": "roc_auc"}, {"weights": "fitted"}, {}])
def test_a_turn_ends_amid_our_own_terms_and_amid_cached_scores(settings):
    scorer = EnsemblePruningProblem(random_pool(0, N, soft=True), **settings)._new_scorer()
    batch = Packed(new_batch(MASKS[0].copy(), 2))
    score = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)(scorer.addresses[0])
    complete = []

    def loop():
        complete.extend(score(scorer.addresses[1], batch.address, 0, 0) for _ in range(2))
        return STEP_IN

    scorer.evaluate(MASKS[:1])
    scorer.run(loop, deadline=time.time() - 1)
    assert complete == [1, 0]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_an_evaluation_of_hours(n_jobs):
    rng = np.random.default_rng(0)
    pool = Pool.from_values(rng.normal(size=(N, 5000)), rng.normal(size=5000))
    problem = EnsemblePruningProblem(pool, 1, error="absolute", weights="fitted", n_jobs=n_jobs)
    masks = rng.random((200_000, N)) < 0.5
    problem.evaluate(masks[:2])  # compiles
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            problem.evaluate(masks)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def miss(y, p):
    return np.abs(p[:, 1] - y).max() + p[0, 0]


PROBLEMS = {
    "votes": lambda: EnsemblePruningProblem(random_pool(0, 10, n_classes=4), max_size=6),
    "log loss": lambda: EnsemblePruningProblem(random_pool(1, 10, soft=True), error="log_loss"),
    "fitted": lambda: EnsemblePruningProblem(random_values(2, 10), weights="fitted"),
    "metric": lambda: EnsemblePruningProblem(random_pool(3, 10, soft=True), error=Metric(miss)),
}


@pytest.mark.kernels
@pytest.mark.parametrize("kind", PROBLEMS)
def test_results_do_not_depend_on_where_turns_end(kind, monkeypatch):
    def results():
        for make in (POSS, POSSPlus):
            result = minimize(PROBLEMS[kind](), make(), ("n_eval", 1500), seed=1)
            yield from (result.X, result.F)
        yield PROBLEMS[kind]().pareto_set()
        yield PROBLEMS[kind]().neighbours(MASKS[0, :10])
        yield PROBLEMS[kind]().evaluate(MASKS[:, :10], return_values_of=["F"])

    expected = list(results())
    monkeypatch.setattr(_scorer, "TURN_SECONDS", 5e-8)
    monkeypatch.setattr(_threads, "INTERRUPT_SECONDS", 1e-3)
    for found, wanted in zip(results(), expected, strict=True):
        assert_array_equal(found, wanted)
