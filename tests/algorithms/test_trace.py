import pickle
import time
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pymoo.core.callback import CallbackCollection
from pymoo.core.population import Population
from pymoo.optimize import minimize

from pepd_pymoo import POSS, EnsemblePruningProblem, Pool, POSSPlus
from pepd_pymoo.algorithms import PORSS, Trace, nsga2, spea2


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=90)
    return EnsemblePruningProblem(Pool(y ^ (rng.random((14, 90)) < 0.35), y), mu=1)


def plain_front(F):
    points = set(map(tuple, F.tolist()))
    best = [p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)]
    return sorted(best, reverse=True)


def as_lists(trace):
    return [(n_eval, list(map(tuple, F.tolist()))) for n_eval, _, F in trace.snapshots]


def standing_at(F, G):
    return SimpleNamespace(
        opt=Population.new(F=np.array(F, float), G=np.array(G, float)),
        problem=SimpleNamespace(n_obj=2, n_var=3),
        evaluator=SimpleNamespace(n_eval=len(F)),
        n_gen=1,
        start_time=0.0,
    )


@pytest.mark.parametrize("algorithm", [nsga2(pop_size=20), spea2(pop_size=20)])
def test_snapshots_are_the_changes_in_the_history_and_its_end(problem, algorithm):
    trace = Trace()
    result = minimize(
        problem, algorithm, ("n_eval", 1000), seed=0, callback=trace, save_history=True
    )
    states = [(state.evaluator.n_eval, plain_front(state.opt.get("F"))) for state in result.history]
    changes = [
        state
        for index, state in enumerate(states)
        if index in (0, len(states) - 1) or state[1] != states[index - 1][1]
    ]
    assert 2 < len(changes) < len(states)
    assert as_lists(trace) == changes
    assert_array_equal(trace.snapshots[-1].F, plain_front(result.F))


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("search", [POSS, POSSPlus, PORSS])
def test_our_searches_add_true_fronts_within_their_generations(problem, search, compiled):
    trace = Trace()
    options = {"seed": 0, "callback": CallbackCollection(trace), "save_history": True}
    result = minimize(problem, search(compiled=compiled), ("n_eval", 1000), **options)
    for n_eval, front in as_lists(trace):
        assert front == plain_front(minimize(problem, search(), ("n_eval", n_eval), seed=0).F)
    for state in result.history:
        before = [front for n_eval, front in as_lists(trace) if n_eval <= state.evaluator.n_eval]
        assert before[-1] == plain_front(state.opt.get("F"))
    second_generation = range(2, result.history[1].evaluator.n_eval)
    assert sum(snapshot.n_eval in second_generation for snapshot in trace.snapshots) >= 2


def test_infeasible_dominated_and_repeated_points_are_left_out():
    trace = Trace()
    trace(standing_at([[0, 9], [2, 3], [2, 3], [3, 3], [4, 1]], [[1], [0], [0], [0], [0]]))
    assert as_lists(trace) == [(5, [(4, 1), (2, 3)])]


def test_a_run_with_nothing_feasible_has_an_empty_front():
    trace = Trace()
    trace(standing_at([[0, 9]], [[1]]))
    assert trace.snapshots[0].F.shape == (0, 2)


def test_the_runs_clock_stops_while_the_trace_works(monkeypatch):
    # The run works for 1 s and the trace for 10 s, then the run for 2 s and the trace for 20 s.
    readings = iter([1, 11, 13, 33])
    trace, algorithm = Trace(), standing_at([[1, 1]], [[0]])
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", readings.__next__)
        trace(algorithm)
        algorithm.n_gen += 1
        trace(algorithm)
    assert [snapshot.seconds for snapshot in trace.snapshots] == [1, 3]
    assert 33 - algorithm.start_time == 3  # what a time limit and exec_time read


def test_a_trace_survives_pickling_and_works_in_a_collection(problem):
    algorithm = nsga2(pop_size=20)
    algorithm.setup(problem, termination=("n_eval", 400), seed=0, callback=Trace())
    algorithm.next()
    resumed = pickle.loads(pickle.dumps(algorithm))
    resumed.run()
    unbroken = Trace()
    callback = CallbackCollection(unbroken)
    minimize(problem, nsga2(pop_size=20), ("n_eval", 400), seed=0, callback=callback)
    assert as_lists(resumed.callback) == as_lists(unbroken)
    assert unbroken.snapshots[-1].n_eval == 400


def test_a_second_run_is_refused_and_the_first_is_kept(problem):
    trace = Trace()
    minimize(problem, nsga2(), ("n_gen", 1), seed=0, callback=trace)
    first = as_lists(trace)
    with pytest.raises(ValueError, match="already holds a run"):
        minimize(problem, nsga2(), ("n_gen", 2), seed=1, callback=trace)
    assert as_lists(trace) == first
