"""What our own algorithms promise as citizens of pymoo."""

import pickle
import signal
import subprocess
import sys
import threading
import time
from itertools import count

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.core.evaluator import Evaluator
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination, TerminateIfAll
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.termination import get_termination
from pymoo.termination.collection import TerminationCollection
from samples import random_pool

from pepd_pymoo import POSS, EnsemblePruningProblem, POSSPlus, SubsetProblem
from pepd_pymoo.algorithms import PORSS, Trace

BUDGET = ("n_eval", 1500)


@pytest.fixture(params=[POSS, POSSPlus, PORSS])
def make(request):
    return request.param


@pytest.fixture(scope="module")
def problem():
    return EnsemblePruningProblem(random_pool(0, 16))


def outcome(result):
    algorithm = result.algorithm
    return result.X.tolist(), result.F.tolist(), algorithm.evaluator.n_eval, algorithm.n_gen


class Counting(EnsemblePruningProblem):
    n_scored = 0

    def _evaluate(self, X, out, *args, **kwargs):
        self.n_scored += len(X)
        super()._evaluate(X, out, *args, **kwargs)


class Knapsack(Problem):
    """Most value for least weight, with an optional least number of items."""

    values, weights = np.array([[6, 5, 8, 9, 6, 7, 3, 1], [2, 3, 6, 7, 5, 9, 4, 3]], dtype=float)

    def __init__(self, fewest=0):
        super().__init__(n_var=8, n_obj=2, n_ieq_constr=int(fewest > 0), xl=0, xu=1, vtype=bool)
        self.fewest = fewest

    def _evaluate(self, X, out, *args, **kwargs):
        out["F"], out["items"] = np.column_stack([-(X @ self.values), X @ self.weights]), X.sum(1)
        if self.fewest:
            out["G"] = self.fewest - X.sum(axis=1)


@pytest.mark.parametrize("termination", [BUDGET, ("n_gen", 7)])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ({}, {}),
        ({}, {"mu": 1, "max_size": 4}),
        ({"row_weights": True}, {"diversity": "entropy", "costs": np.linspace(0.1, 3, 14)}),
        ({"n_classes": 4}, {"diversity": "mcc"}),
        ({"soft": True, "member_weights": True}, {"mu": 1}),
        ({"soft": True}, {"mu": 1, "error": "brier"}),
    ],
)
def test_kernels_and_ordinary_evaluation_give_the_same_run(make, kind, settings, termination):
    pool = random_pool(1, 14, **kind)
    counting = Counting(pool, **settings)
    fast = minimize(EnsemblePruningProblem(pool, **settings), make(), termination, seed=3)
    slow = minimize(counting, make(), termination, seed=3)
    assert fast.algorithm.runs_compiled
    assert outcome(fast) == outcome(slow)
    assert_array_equal(fast.G, slow.G)
    assert counting.n_scored == fast.algorithm.evaluator.n_eval


@pytest.mark.parametrize("max_size", [None, 5])
def test_a_compiled_run_has_the_result_that_pymoo_builds(make, max_size):
    problem = EnsemblePruningProblem(random_pool(0, 20), max_size=max_size)
    expected = minimize(problem, make(compiled=False), BUDGET, seed=1)
    result = minimize(problem, make(), BUDGET, seed=1)
    for each in (pickle.loads(pickle.dumps(result)), result):
        for name in ("X", "F", "G", "H", "CV"):
            wanted = getattr(expected, name)
            assert_array_equal(getattr(each, name), wanted, strict=True)
            assert_array_equal(each.opt.get(name), wanted, strict=True)
            assert_array_equal(each.pop.get(name), wanted, strict=True)
        assert each.exec_time == each.end_time - each.start_time > 0
        assert vars(expected).keys() <= vars(each).keys()


def test_changing_a_results_arrays_leaves_its_individuals(make, problem):
    result = minimize(problem, make(), BUDGET, seed=1)
    X = result.X.copy()
    F = result.F.copy()
    result.X[:] = False
    result.F[:] = 0
    assert_array_equal(result.opt.get("X"), X)
    assert_array_equal(result.opt.get("F"), F)


def test_a_result_keeps_its_individuals_when_other_fields_are_replaced(make, problem):
    result = minimize(problem, make(), BUDGET, seed=1)
    result.problem = result.algorithm = result.opt = None
    assert_array_equal(pickle.loads(pickle.dumps(result)).pop.get("F"), result.F)


def test_what_a_callback_sets_on_individuals_reaches_the_result(make, problem):
    result = minimize(problem, make(), BUDGET, seed=1, callback=lambda run: run.opt.set("tag", 7))
    assert set(result.opt.get("tag")) == {7}


def test_runs_that_take_turns_on_a_used_problem_do_not_disturb_each_other(make):
    pool = random_pool(0, 30)
    alone = [minimize(EnsemblePruningProblem(pool), make(), BUDGET, seed=s) for s in (1, 2)]
    used = EnsemblePruningProblem(pool)
    minimize(used, make(), BUDGET, seed=3)
    runs = [make().setup(used, termination=BUDGET, seed=seed) for seed in (1, 2)]
    while runs[0].has_next():
        for run in runs:
            run.next()
            used.evaluate(np.ones(30, bool))
    assert [outcome(run.result()) for run in runs] == [outcome(each) for each in alone]


@pytest.mark.parametrize("limit", [1, 2, 57, 1000])
@pytest.mark.parametrize("max_size", [None, 5])
def test_a_limit_on_evaluations_is_exact_and_leaves_a_front(make, limit, max_size):
    counting = Counting(random_pool(0, 100), max_size=max_size)
    compiled = EnsemblePruningProblem(counting.pool, max_size=max_size)
    for each in (counting, compiled):
        result = minimize(each, make(), ("n_eval", limit), seed=0)
        assert result.algorithm.evaluator.n_eval == limit
        assert 1 <= result.X.sum(axis=1).min() <= result.X.sum(axis=1).max() <= (max_size or 100)
    assert counting.n_scored == limit


def test_the_result_is_a_sorted_front_with_true_scores(make, problem):
    result = minimize(problem, make(), seed=1)
    assert result.X.dtype == bool
    assert_allclose(result.F, [plain.objectives(problem, mask) for mask in result.X])
    assert_array_equal(result.F, plain.non_dominated(result.F.tolist()))


@pytest.mark.parametrize("n_members", [1, 2, 3])
def test_tiny_pools_never_give_the_empty_mask(make, n_members):
    tiny = EnsemblePruningProblem(random_pool(0, n_members))
    for seed in range(8):
        for termination in (None, ("n_eval", 1), ("n_eval", 50)):
            assert minimize(tiny, make(), termination, seed=seed).X.any(axis=1).all()


def test_the_seed_decides_and_global_state_is_left_alone(make, problem):
    before = np.random.get_state()[1:3]  # noqa: NPY002
    first, again, other = (minimize(problem, make(), ("n_eval", 60), seed=s) for s in (0, 0, 1))
    assert outcome(first) == outcome(again) != outcome(other)
    assert outcome(minimize(problem, make(seed=0), ("n_eval", 60))) == outcome(first)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_combined_and_default_terminations(make, problem):
    def spent(termination):
        return minimize(problem, make(), termination, seed=1).algorithm.evaluator.n_eval

    few, many = (get_termination("n_eval", limit) for limit in (333, 777))
    assert spent(TerminationCollection(many, few, get_termination("time", "01:00:00"))) == 333
    assert spent(TerminateIfAll(few, many)) == 777
    assert spent(get_termination("moo", n_max_evals=555)) == 555
    assert 0 < spent("moo") <= 100_000
    assert minimize(problem, make(termination=("n_gen", 3)), seed=1).algorithm.n_gen == 4


@pytest.mark.parametrize("evaluator", [None, Evaluator()])
def test_ask_and_tell_match_minimize(make, problem, evaluator):
    algorithm = make().setup(problem, termination=BUDGET, seed=5)
    while algorithm.has_next():
        infills = algorithm.ask()
        (evaluator or algorithm.evaluator).eval(problem, infills)
        algorithm.tell(infills=infills)
    assert outcome(algorithm.result()) == outcome(minimize(problem, make(), BUDGET, seed=5))


def test_tell_wants_what_was_asked_with_its_scores(make, problem):
    algorithm = make().setup(problem, seed=5)
    infills = algorithm.ask()
    with pytest.raises(ValueError, match=r"evaluator\.eval"):
        algorithm.tell(infills=infills)
    infills.set("X", ~infills.get("X"))
    with pytest.raises(ValueError, match=r"that ask\(\) returned"):
        algorithm.tell(infills=algorithm.evaluator.eval(problem, infills))


def test_a_pickled_run_finishes_in_a_new_process(make, problem):
    algorithm = make().setup(problem, termination=BUDGET, seed=2)
    for _ in range(3):
        algorithm.next()
    finish = (
        "import pickle, sys; pickle.dump(pickle.load(sys.stdin.buffer).run(), sys.stdout.buffer)"
    )
    command = [sys.executable, "-c", finish]
    done = subprocess.run(command, input=pickle.dumps(algorithm), capture_output=True, check=True)
    assert outcome(pickle.loads(done.stdout)) == outcome(minimize(problem, make(), BUDGET, seed=2))


@pytest.mark.parametrize("compiled", [True, False])
def test_a_finished_run_can_be_extended(make, problem, compiled):
    algorithm = minimize(problem, make(compiled=compiled), ("n_eval", 43), seed=2).algorithm
    algorithm.termination = get_termination(*BUDGET)
    assert outcome(algorithm.run())[:3] == outcome(minimize(problem, make(), BUDGET, seed=2))[:3]


@pytest.mark.parametrize("compiled", [True, False])
def test_ctrl_c_leaves_a_front_and_a_run_that_can_go_on(make, compiled):
    values = np.random.default_rng(0).normal(size=16)
    calls = count(1)

    def interrupted_once(mask):
        if next(calls) == 25:
            raise KeyboardInterrupt
        return values[mask].sum()

    problem = SubsetProblem(interrupted_once, 16)
    algorithm = make(compiled=compiled).setup(problem, termination=BUDGET, seed=2)
    with pytest.raises(KeyboardInterrupt):
        algorithm.run()
    so_far = minimize(problem, make(), ("n_eval", algorithm.evaluator.n_eval), seed=2)
    assert_array_equal(algorithm.result().X, so_far.X)
    assert outcome(algorithm.run()) == outcome(minimize(problem, make(), BUDGET, seed=2))


@pytest.mark.usefixtures("_ctrl_c_works")
# Python drops an exception that lands in a finaliser. The run then ends at its time limit.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_real_signals_at_any_moment_change_nothing(make, problem):
    options = {"seed": 2, "save_history": True, "callback": Trace()}
    algorithm, n_caught = make().setup(problem, termination=NoTermination(), **options), 0
    algorithm.next()
    for delay in np.linspace(0.004, 0.008, 25):
        algorithm.termination = get_termination("time", time.time() - algorithm.start_time + 2)
        timer = threading.Timer(delay, signal.raise_signal, [signal.SIGINT])
        try:
            timer.start()
            algorithm.run()
            timer.join()
        except KeyboardInterrupt:
            n_caught += 1
    assert n_caught > 15
    algorithm.next()
    unbroken = minimize(problem, make(), ("n_eval", algorithm.evaluator.n_eval), seed=2)
    assert_array_equal(algorithm.result().X, unbroken.X)


def test_an_algorithm_serves_one_run(make, problem):
    algorithm = make()
    minimize(problem, algorithm, BUDGET)
    with pytest.raises(ValueError, match="copy_algorithm=False"):
        algorithm.result()
    with pytest.raises(ValueError, match="already set up"):
        algorithm.setup(problem).setup(problem)


def test_callbacks_and_history_see_every_generation(make, problem):
    seen = []
    result = minimize(
        problem,
        make(),
        BUDGET,
        seed=1,
        save_history=True,
        callback=lambda algorithm: seen.append(algorithm.opt.get("F").tolist()),
    )
    assert [past.opt.get("F").tolist() for past in result.history] == seen
    assert len(seen) == result.algorithm.n_gen - 1 > 5
    assert seen[0] != seen[-1] == result.F.tolist()
    assert all(past.problem.pool is problem.pool for past in result.history)


def test_a_callback_can_stop_the_run(make, problem):
    def stop(algorithm):
        if algorithm.n_gen == 3:
            algorithm.termination.terminate()

    assert minimize(problem, make(), NoTermination(), callback=stop).algorithm.n_gen == 5


def test_an_evaluator_callback_sees_every_evaluation(make, problem):
    sizes = []
    watcher = Evaluator(callback=lambda infills: sizes.append(len(infills)))
    minimize(problem, make(), ("n_eval", 200), seed=1, evaluator=watcher)
    assert sum(sizes) == 200


def test_verbose_prints_a_row_per_generation(make, problem, capsys):
    result = minimize(problem, make(), BUDGET, seed=1, verbose=True)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 3 + result.algorithm.n_gen - 1
    last = [float(cell) for cell in lines[-1].split("|")]
    assert last[1] == 1500
    assert_allclose(last[2:5], [len(result.F), *result.F[-1]], rtol=1e-5)


def test_a_run_with_a_progress_bar_pickles(make, problem):
    pickles = []
    options = {"progress": True, "callback": None, "seed": 1}
    algorithm = make().setup(problem, termination=BUDGET, **options)
    while algorithm.has_next():
        pickles.append(pickle.dumps(algorithm))
        algorithm.next()
    assert algorithm.display.progress is not None
    assert outcome(pickle.loads(pickles[2]).run()) == outcome(algorithm.result())


@pytest.mark.parametrize("fewest", [0, 6])
def test_it_solves_another_binary_problem(make, fewest):
    knapsack = Knapsack(fewest)
    masks = np.arange(256)[:, None] >> np.arange(8) & 1
    points = knapsack.evaluate(masks[masks.sum(axis=1) >= fewest], return_values_of=["F"])
    result = minimize(knapsack, make(), ("n_eval", 6000), seed=1)
    assert_array_equal(result.F, plain.non_dominated(points.tolist()))
    assert_array_equal(result.opt.get("items"), result.X.sum(axis=1))


def test_a_nan_from_the_problem_is_reported(make):
    knapsack = Knapsack()
    knapsack.values = knapsack.values * np.nan
    with pytest.raises(ValueError, match="scored NaN"):
        minimize(knapsack, make(), seed=1)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"problem": get_problem("zdt1")}, ValueError, "variables are bits"),
        ({"problem": Problem(n_var=3, n_obj=1)}, ValueError, "two objectives"),
        ({"problem": random_pool()}, TypeError, r"EnsemblePruningProblem\(pool\)"),
        ({"termination": ("n_eval", 0)}, ValueError, "termination needs a positive limit"),
        ({"termination": 1000}, TypeError, r'such as \("n_eval", 1000\)'),
        ({"random_state": 1}, TypeError, "Did you mean 'seed'"),
        ({"verbos": True}, TypeError, "Did you mean 'verbose'"),
    ],
)
def test_bad_arguments_of_minimize_are_named(make, problem, arguments, kind, message):
    with pytest.raises(kind, match=message):
        minimize(algorithm=make(), **{"problem": problem} | arguments)
