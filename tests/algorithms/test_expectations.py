"""What a pymoo user expects of every search: no effect of watching, declared types, time limits."""

import pickle
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.termination import TerminateIfAll, TerminateIfAny
from pymoo.core.variable import Binary, Real
from pymoo.optimize import minimize
from pymoo.termination import get_termination
from pymoo.termination.cv import ConstraintViolationTermination
from pymoo.termination.ftol import MultiObjectiveSpaceTermination
from pymoo.termination.robust import RobustTermination
from pymoo.termination.xtol import DesignSpaceTermination
from samples import random_pool

from pepd_pymoo import POSS, EnsemblePruningProblem, POSSPlus, SubsetProblem
from pepd_pymoo.algorithms import PORSS, SEARCHES, Trace, binary_operators, ga

COMPILED = (POSS, POSSPlus, PORSS)


@pytest.fixture(params=SEARCHES)
def make(request):
    search = SEARCHES[request.param]
    return search if search in COMPILED else lambda: search(pop_size=10)


def at_most(n_eval, criterion):
    return TerminateIfAny(criterion, get_termination("n_eval", n_eval))


TERMINATIONS = {
    "n_eval": get_termination("n_eval", 333),
    "n_gen": get_termination("n_gen", 6),
    "ftol": RobustTermination(MultiObjectiveSpaceTermination(tol=0.005, n_skip=1), period=3),
    "xtol": at_most(600, RobustTermination(DesignSpaceTermination(tol=0.5), period=2)),
    "cv": at_most(600, ConstraintViolationTermination()),
    "default": get_termination("moo", period=3, n_skip=1),
    "all": TerminateIfAll(get_termination("n_eval", 77), get_termination("n_gen", 4)),
}


@pytest.mark.parametrize("termination", TERMINATIONS)
def test_watching_never_changes_a_run(make, termination):
    problem = EnsemblePruningProblem(random_pool(0, 14), mu=1, max_size=6)

    def outcome(**watchers):
        result = minimize(problem, make(), TERMINATIONS[termination], seed=1, **watchers)
        run = result.algorithm
        return result.X.tolist(), run.evaluator.n_eval, run.n_gen, run.random_state.random()

    unwatched = outcome()
    assert outcome(callback=lambda algorithm: algorithm.opt) == unwatched
    assert outcome(callback=Trace()) == unwatched
    assert outcome(verbose=True) == unwatched
    assert outcome(save_history=True) == unwatched


def test_a_trace_does_not_change_a_run_in_streams():
    problem = EnsemblePruningProblem(random_pool(0, 60, 400, 3, soft=True), mu=1)
    plain = minimize(problem, POSSPlus(), ("n_eval", 70_000), seed=1)
    traced = minimize(problem, POSSPlus(), ("n_eval", 70_000), seed=1, callback=Trace())
    assert_array_equal(traced.X, plain.X)
    assert traced.algorithm.n_gen == plain.algorithm.n_gen


@pytest.mark.parametrize("search", COMPILED)
def test_a_termination_that_only_still_masks_can_meet_is_refused(search):
    problem = EnsemblePruningProblem(random_pool())
    xtol = RobustTermination(DesignSpaceTermination())
    for termination in (xtol, TerminateIfAll(xtol, get_termination("n_gen", 3))):
        with pytest.raises(ValueError, match="equal scores, so it may never end"):
            minimize(problem, search(), termination)


PRICES = np.random.default_rng(0).integers(1, 30, (2, 12))
NAMES = [f"supplier {number}" for number in range(12)]


class Suppliers(ElementwiseProblem):
    """Exactly one of the first two. Booleans would add up to True, and so allow both."""

    def __init__(self, **declaration):
        super().__init__(n_obj=2, n_eq_constr=1, **declaration)
        self.types = set()

    def _evaluate(self, x, out, *args, **kwargs):
        self.types.add(x.dtype if isinstance(x, np.ndarray) else type(x[NAMES[0]]))
        bits = x if isinstance(x, np.ndarray) else [x[name] for name in NAMES]
        out["F"] = PRICES @ bits * [-1, 1]
        out["H"] = bits[0] + bits[1] - 1


def of_integers(vtype=int):
    return Suppliers(n_var=12, xl=0, xu=1, vtype=vtype)


def of_named_bits():
    return Suppliers(vars={name: Binary() for name in NAMES})


@pytest.mark.parametrize("vtype", [int, np.int8])
def test_a_problem_of_integers_gets_and_gives_integers(make, vtype):
    problem = of_integers(vtype)
    result = minimize(problem, make(), ("n_eval", 300), seed=1)
    assert problem.types == {np.dtype(vtype)}
    assert result.X.dtype == result.opt.get("X").dtype == result.pop.get("X").dtype == vtype
    assert (result.X[:, :2].sum(axis=1) == 1).all()
    assert_array_equal(result.F, result.X @ PRICES.T * [-1, 1])


def test_a_problem_of_named_bits_gets_and_gives_dicts_of_the_same_run(make):
    problem = of_named_bits()
    named = minimize(problem, make(), ("n_eval", 300), seed=1)
    numbered = minimize(of_integers(), make(), ("n_eval", 300), seed=1)
    assert problem.types == {bool}
    assert [[x[name] for name in NAMES] for x in named.X] == numbered.X.tolist()


@pytest.mark.parametrize("new_problem", [of_integers, of_named_bits])
def test_ask_gives_the_declared_type_and_a_finished_run_goes_on(make, new_problem):
    problem = new_problem()
    algorithm = make().setup(problem, termination=("n_eval", 112), seed=1)
    while algorithm.has_next():
        algorithm.tell(infills=algorithm.evaluator.eval(problem, algorithm.ask()))
    whole = minimize(new_problem(), make(), ("n_eval", 112), seed=1)
    assert algorithm.result().X.tolist() == whole.X.tolist()
    algorithm = pickle.loads(pickle.dumps(algorithm))
    algorithm.termination = get_termination("n_eval", 200)
    algorithm.run()
    assert algorithm.evaluator.n_eval == 200
    assert algorithm.problem.types == whole.problem.types


def test_the_binary_operators_give_integers_to_pymoos_own_algorithms():
    problem = of_integers()
    result = minimize(problem, NSGA2(20, **binary_operators()), ("n_gen", 10), seed=1)
    assert problem.types == {np.dtype(int)}
    assert (result.X[:, :2].sum(axis=1) == 1).all()
    with pytest.raises(ValueError, match="takes dicts"):
        minimize(of_named_bits(), NSGA2(20, **binary_operators()))


def test_the_single_objective_preset_gives_one_solution_of_the_declared_type():
    class Sum(ElementwiseProblem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = (x[0] + x[1] + x[2] - 2) ** 2 + x[2:].sum()

    result = minimize(Sum(n_var=4, xl=0, xu=1, vtype=int), ga(), seed=1)
    assert (result.X.dtype, result.X.tolist()) == (int, [1, 1, 0, 0])


def test_a_named_variable_that_is_no_bit_is_named(make):
    problem = Suppliers(vars={"on": Binary(), "dose": Real(bounds=(0, 1))})
    with pytest.raises(ValueError, match=r"variable 'dose' is Real\(\)"):
        minimize(problem, make())


@pytest.mark.parametrize("penalty", [1e200, np.inf])
def test_forbidden_subsets_do_not_upset_a_search(make, penalty):
    def worth(mask):
        return -PRICES[0, mask].sum() if 2 <= mask.sum() <= 4 else penalty

    result = minimize(SubsetProblem(worth, 12), make(), ("n_eval", 1500), seed=1)
    best = -np.sort(PRICES[0])[::-1].cumsum()
    assert result.F.tolist() == [[penalty, 1], [best[1], 2], [best[2], 3], [best[3], 4]]


def test_ftol_and_a_trace_work_while_a_forbidden_subset_is_on_the_front(make):
    def worth(mask):
        return -PRICES[0, mask].sum() if mask.sum() > 1 else np.inf

    trace = Trace()
    result = minimize(
        SubsetProblem(worth, 12), make(), TERMINATIONS["ftol"], seed=1, callback=trace
    )
    assert_array_equal(trace.snapshots[-1].F, result.F)
    assert_array_equal(result.opt.get("F"), result.F)
    assert np.isfinite(result.algorithm.opt.get("F")).all()


def test_named_bits_run_under_pymoos_default_termination(make):
    trace = Trace()
    result = minimize(of_named_bits(), make(), TERMINATIONS["default"], seed=1, callback=trace)
    assert [[x[name] for name in NAMES] for x in result.X] == trace.masks[-1].tolist()


class Clock:
    """Stands in for Python's clocks. Only a call of `slow` moves it, by ten seconds."""

    def __init__(self):
        self.now = time.time()
        self.n_calls = 0

    def slow(self, mask):
        self.now += 10
        self.n_calls += 1
        return float(PRICES[0] @ mask)


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: clock.now)
    monkeypatch.setattr(time, "perf_counter", lambda: clock.now)
    return clock


@pytest.mark.parametrize("n_calls", [1, 4, 17, 45])
def test_a_time_limit_is_late_by_two_slow_evaluations_at_most(make, clock, n_calls):
    class Slow(ElementwiseProblem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = -clock.slow(x), x.sum()

    problem = Slow(n_var=12, n_obj=2, xl=0, xu=1, vtype=bool)
    result = minimize(problem, make(), ("time", 10 * n_calls - 5), seed=1)
    assert n_calls <= clock.n_calls <= n_calls + 1
    assert len(result.X) >= 1


def test_remembered_answers_do_not_make_a_time_limit_late(make, clock):
    class Subclass(SubsetProblem):
        def _evaluate(self, X, out, *args, **kwargs):
            super()._evaluate(X, out, *args, **kwargs)

    problem = Subclass(lambda mask: -clock.slow(mask), 12)
    minimize(problem, make(), ("n_eval", 40), seed=1)
    clock.n_calls = 0
    minimize(problem, make(), ("time", 5), seed=1)
    assert 1 <= clock.n_calls <= 2


@pytest.mark.parametrize("n_quick", [0, 30, 400])
@pytest.mark.parametrize("search", COMPILED)
def test_a_compiled_search_stops_in_time_when_a_function_turns_slow(search, n_quick):
    weights = np.random.default_rng(0).normal(size=40)
    calls = []

    def total(mask):
        calls.append(mask)
        assert len(calls) <= n_quick + 2
        time.sleep(0.25 if len(calls) > n_quick else 0)
        return weights[mask].sum()

    assert len(minimize(SubsetProblem(total, 40), search(), ("time", 0.2), seed=1).X) >= 1


def test_a_time_limit_holds_under_a_slow_mutation(clock):
    def mutation(mask, rng):
        clock.slow(mask)

    problem = EnsemblePruningProblem(random_pool())
    minimize(problem, POSS(mutation=mutation), ("time", 45), seed=1)
    assert 5 <= clock.n_calls <= 6
