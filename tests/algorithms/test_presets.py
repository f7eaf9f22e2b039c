import functools
import itertools
import pickle
import warnings

import moocore
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.algorithms.moo.rvea import RVEA
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.algorithms.moo.spea2 import SPEA2
from pymoo.core.duplicate import DefaultDuplicateElimination
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import TerminateIfAny
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from pymoo.termination import get_termination
from pymoo.termination.collection import TerminationCollection
from pymoo.util.ref_dirs import get_reference_directions
from samples import random_pool, random_values

from pepd_pymoo import EnsemblePruningProblem, Pool, front_table
from pepd_pymoo.algorithms import (
    MDEP,
    PORSS,
    SparseEA,
    binary_operators,
    moead,
    nsga2,
    nsga3,
    sms_emoa,
    spea2,
)

DIRECTIONS = get_reference_directions("uniform", 2, n_partitions=19)


@functools.cache
def noisy_problem(n_members, **options):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=90)
    return EnsemblePruningProblem(Pool(y ^ (rng.random((n_members, 90)) < 0.35), y), **options)


@functools.cache
def problem_with(objectives, max_size):
    return EnsemblePruningProblem(random_pool(0, 13), objectives=objectives, max_size=max_size)


@functools.cache
def enumerated_front(problem):
    masks = np.array(list(itertools.product([False, True], repeat=problem.n_var))[1:])
    front = []
    for size, g in sorted(map(tuple, problem.evaluate(masks)[:, ::-1])):
        if not front or g < front[-1][0]:
            front.append((g, size))
    return front


class MissingValue(Problem):
    """Pick few items and leave little value behind. Picking none is on the front."""

    def __init__(self):
        super().__init__(n_var=8, n_obj=2, xl=0, xu=1, vtype=bool)
        self.n_calls = 0

    def _evaluate(self, X, out):
        self.n_calls += len(X)
        out["F"] = np.column_stack([~X @ np.arange(1, 9), X.sum(axis=1)])


class Rescaled(Problem):
    """A pruning problem in other units."""

    def __init__(self, problem, units):
        super().__init__(n_var=problem.n_var, n_obj=problem.n_obj, xl=0, xu=1, vtype=bool)
        self.original, self.units = problem, units

    def _evaluate(self, X, out):
        out["F"] = self.original.evaluate(X) * self.units


class AtLeastSix(MissingValue):
    def __init__(self):
        super().__init__()
        self.n_ieq_constr = 1

    def _evaluate(self, X, out):
        super()._evaluate(X, out)
        out["G"] = 6 - X.sum(axis=1)


WITH_ANY_START = [nsga2, nsga3, spea2, moead, sms_emoa]


@pytest.fixture(params=[*WITH_ANY_START, SparseEA, MDEP])
def preset(request):
    return request.param


def test_presets_are_pymoos_algorithms():
    assert isinstance(nsga2(), NSGA2)
    assert isinstance(spea2(), SPEA2)
    assert isinstance(nsga3(), NSGA3)
    assert isinstance(sms_emoa(), SMSEMOA)


@pytest.mark.parametrize("max_size", [None, 4])
@pytest.mark.parametrize(
    "objectives", [("error", "margin", "size"), ("diversity", "error", "size", "margin")]
)
def test_more_objectives_come_near_the_exact_front(preset, objectives, max_size):
    problem = problem_with(objectives, max_size)
    result = minimize(problem, preset(pop_size=40), ("n_eval", 800), seed=0)
    assert result.X.sum(axis=1).max() <= problem.size_limit
    assert_array_equal(problem.evaluate(result.X, return_values_of=["F"]), result.F)
    assert moocore.is_nondominated(result.F).all()
    found, exact = (
        moocore.hypervolume(F, ref=problem.reference_point)
        for F in (result.F, problem.pareto_front())
    )
    assert found > 0.95 * exact


def test_the_units_of_the_objectives_change_nothing(preset):
    objectives = ("error", "diversity", "size")
    problem = EnsemblePruningProblem(random_values(n_members=30), objectives=objectives)
    plain, scaled = (
        minimize(Rescaled(problem, units), preset(pop_size=20), ("n_eval", 300), seed=0)
        for units in (1, 2.0 ** np.array([-70, 70, 3]))
    )
    assert_array_equal(plain.X, scaled.X)


def test_other_constraints_are_kept_and_repeatable(preset):
    first, second = (
        minimize(AtLeastSix(), preset(pop_size=16), ("n_eval", 400), seed=0) for _ in range(2)
    )
    assert_array_equal(first.F, [(3, 6), (1, 7), (0, 8)])
    assert_array_equal(first.pop.get("X"), second.pop.get("X"))


@pytest.mark.parametrize("preset", [nsga3, moead, MDEP])
def test_reference_directions_suit_the_objectives_or_are_checked(preset):
    for n_obj, count in ((2, 100), (3, 91), (4, 84)):
        problem = Problem(n_var=20, n_obj=n_obj, xl=0, xu=1, vtype=bool)
        assert preset().setup(problem).ref_dirs.shape == (count, n_obj)
    assert_array_equal(preset(ref_dirs=DIRECTIONS).setup(noisy_problem(20)).ref_dirs, DIRECTIONS)
    with pytest.raises(ValueError, match="each of the 4 objectives"):
        preset(ref_dirs=DIRECTIONS).setup(problem)
    with pytest.raises(ValueError, match="no row of zeros"):
        preset(ref_dirs=[[0, 0], [1, 0]]).setup(noisy_problem(20))


@pytest.mark.parametrize("pop_size", [1, 2, 3])
def test_the_smallest_populations_work(preset, pop_size):
    result = minimize(noisy_problem(20), preset(pop_size=pop_size), ("n_eval", 50), seed=0)
    assert result.algorithm.evaluator.n_eval == 50


@pytest.mark.parametrize("n_members", [1, 2, 7, 10])
def test_small_pools_give_the_exact_front_sorted_and_without_repeats(preset, n_members):
    problem = noisy_problem(n_members, mu=1)
    result = minimize(problem, preset(), ("n_eval", 1500), seed=0)
    assert_array_equal(result.F, enumerated_front(problem))
    assert result.X.dtype == bool
    assert_array_equal(problem.evaluate(result.X), result.F)


@pytest.mark.parametrize(("n_members", "max_size", "n_masks"), [(7, None, 127), (15, 2, 120)])
def test_a_tiny_space_is_evaluated_once(preset, n_members, max_size, n_masks):
    result = minimize(noisy_problem(n_members, max_size=max_size), preset(), seed=0)
    assert result.algorithm.evaluator.n_eval == n_masks


@pytest.mark.parametrize(
    ("n_members", "termination", "spread"),
    [
        (100, ("n_eval", 10_000), False),
        (100, ("n_eval", 9_999), True),
        (100, ("time", 60), True),
        (500, ("n_eval", 100_000), True),
    ],
)
@pytest.mark.parametrize("preset", [nsga2, spea2])
def test_the_start_spreads_over_sizes_unless_there_is_time(preset, n_members, termination, spread):
    algorithm = preset().setup(noisy_problem(n_members), termination=termination, seed=0)
    assert (algorithm.ask().get("X").sum(axis=1).min() == 1) == spread


def test_three_objectives_keep_the_spread_start():
    problem = noisy_problem(50, objectives=("error", "diversity", "size"))
    assert nsga2().setup(problem, seed=0).ask().get("X").sum(axis=1).min() == 1


@pytest.mark.parametrize("preset", [nsga2, spea2])
def test_a_coin_flip_start_reaches_single_members_on_its_least_budget(preset):
    assert minimize(noisy_problem(100, mu=1), preset(), ("n_eval", 10_000), seed=0).F[0, 1] == 1


def test_other_binary_problems_keep_their_empty_solution(preset):
    result = minimize(MissingValue(), preset(pop_size=20), ("n_eval", 1000), seed=0)
    assert_array_equal(result.F, [(sum(range(9 - size)), size) for size in range(9)])


def test_large_pools_reach_small_subsets(preset):
    result = minimize(noisy_problem(500, mu=1), preset(), ("n_eval", 1500), seed=0)
    assert result.F[0, 1] == 1
    assert (result.F[:, 1] <= 10).sum() >= 3


@pytest.mark.parametrize(("max_size", "budget"), [(1, 200), (5, 1), (5, 1000), (500, 200)])
def test_a_size_cap_always_gives_a_front(preset, max_size, budget):
    problem = noisy_problem(100, max_size=max_size)
    result = minimize(problem, preset(), ("n_eval", budget), seed=0)
    sizes = result.pop.get("X").sum(axis=1)
    assert 1 <= sizes.min() <= sizes.max() <= max_size
    assert len(result.X) >= 1


@pytest.mark.parametrize("preset", WITH_ANY_START)
def test_a_constant_objective_does_not_stall_the_search(preset):
    y = np.arange(10) % 2
    problem = EnsemblePruningProblem(Pool(np.tile(y, (30, 1)), y), mu=1)
    start = np.random.default_rng(0).random((20, 30)) < 0.5
    result = minimize(problem, preset(pop_size=20, sampling=start), ("n_eval", 1000), seed=0)
    assert_array_equal(result.F, [[0, 1]])


def test_a_run_leaves_the_warning_filters_alone(preset):
    problem = noisy_problem(20)
    before = list(warnings.filters)
    minimize(problem, preset(), ("n_eval", 300), seed=0)
    assert warnings.filters == before


def test_a_seed_gives_one_result_whatever_ran_before(preset):
    def run(seed, **options):
        problem = noisy_problem(40, **options)
        algorithm = preset(pop_size=20).setup(problem, termination=("n_eval", 300), seed=seed)
        return algorithm.run().pop.get("X")

    first = run(0, max_size=7)
    run(0, mu=1)
    assert_array_equal(run(0, max_size=7), first)
    assert not np.array_equal(run(1, max_size=7), first)


def test_a_pickled_run_resumes_to_the_same_result(preset):
    algorithm = preset(pop_size=20).setup(noisy_problem(40), termination=("n_eval", 300), seed=0)
    for _ in range(4):
        algorithm.next()
    resumed = pickle.loads(pickle.dumps(algorithm))
    assert_array_equal(resumed.run().pop.get("X"), algorithm.run().pop.get("X"))


@pytest.mark.parametrize("budget", [7, 53])
@pytest.mark.parametrize("combine", [None, TerminationCollection, TerminateIfAny])
def test_a_limit_on_evaluations_is_exact(preset, budget, combine):
    termination = get_termination("n_eval", budget)
    if combine:
        termination = combine(termination, get_termination("n_gen", 99))
    problem = MissingValue()
    result = minimize(problem, preset(pop_size=20), termination, seed=0)
    assert problem.n_calls == result.algorithm.evaluator.n_eval == budget


def test_the_constructors_termination_holds_unless_minimize_has_one(preset):
    problem, algorithm = noisy_problem(30), preset(termination=("n_eval", 250))
    assert minimize(problem, algorithm, seed=0).algorithm.evaluator.n_eval == 250
    assert minimize(problem, algorithm, ("n_eval", 120), seed=0).algorithm.evaluator.n_eval == 120


def test_none_stands_for_the_default(preset):
    algorithm = preset(pop_size=None, termination=None).setup(noisy_problem(30), callback=None)
    algorithm.next()
    assert algorithm.termination.n_max_evals == 20_000
    assert algorithm.pop_size == preset().pop_size


def test_verbose_works_in_either_place(preset, capsys):
    minimize(noisy_problem(30), preset(verbose=True), ("n_gen", 2), seed=0)
    printed = capsys.readouterr().out
    minimize(noisy_problem(30), preset(), ("n_gen", 2), seed=0, verbose=True)
    assert "n_eval" in printed
    assert capsys.readouterr().out == printed


def test_bad_options_are_refused(preset):
    problem = noisy_problem(5)
    with pytest.raises(TypeError, match="Did you mean 'pop_size'"):
        preset(popsize=10)
    with pytest.raises(TypeError, match="Did you mean 'seed'"):
        minimize(problem, preset(), random_state=0)
    with pytest.raises(ValueError, match="pop_size must be at least 1"):
        preset(pop_size=0)
    with pytest.raises(ValueError, match="positive limit"):
        minimize(problem, preset(), ("n_eval", 0))
    with pytest.raises(ValueError, match="variables are bits"):
        minimize(Problem(n_var=3, n_obj=2, xl=0, xu=1, vtype=float), preset())
    with pytest.raises(TypeError, match=r"problem must be a pymoo Problem.*got Pool"):
        minimize(problem.pool, preset())
    with pytest.raises(ValueError, match="max_size must be at least 1"):
        binary_operators(max_size=0)


@pytest.mark.parametrize("preset", WITH_ANY_START)
def test_a_starting_population_may_be_integers_and_is_left_untouched(preset):
    start = np.eye(10, dtype=int)
    problem = noisy_problem(10, mu=1)
    result = minimize(problem, preset(sampling=start), ("n_gen", 2), seed=0)
    assert result.F[0].tolist() == list(enumerated_front(problem)[0])
    assert result.X.dtype == bool
    assert_array_equal(start, np.eye(10))
    with pytest.raises(ValueError, match="sampling must hold only 0 and 1"):
        minimize(problem, preset(sampling=start * 0.4))


def test_repair_changes_no_more_than_it_must():
    rng = np.random.default_rng(0)
    masks = rng.random((300, 12)) < rng.random((300, 1))
    repair = binary_operators()["repair"]
    repaired = repair(noisy_problem(12, max_size=4), Population.new(X=masks), random_state=rng)
    sizes = masks.sum(axis=1)
    assert {0, 4, 12} <= set(sizes)
    assert_array_equal(repaired.get("X").sum(axis=1), sizes.clip(1, 4))
    assert_array_equal((repaired.get("X") ^ masks).sum(axis=1), abs(sizes - sizes.clip(1, 4)))


def test_duplicates_are_those_that_pymoo_finds():
    rng = np.random.default_rng(0)
    new, old = (Population.new(X=rng.random((40, 6)) < 0.5) for _ in range(2))
    kept = nsga2().eliminate_duplicates.do(new, old)
    assert 0 < len(kept) < 40
    assert kept.tolist() == DefaultDuplicateElimination().do(new, old).tolist()


# RVEA takes the angle of a cosine that rounding has put above 1.
@pytest.mark.filterwarnings("ignore:invalid value encountered in arccos")
@pytest.mark.parametrize("max_size", [None, 3])
@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (NSGA3, {"ref_dirs": DIRECTIONS}),
        (RVEA, {"ref_dirs": DIRECTIONS}),
        (SMSEMOA, {"pop_size": 20}),
    ],
)
def test_other_algorithms_are_reproducible_and_near_the_exact_front(algorithm, options, max_size):
    problem = noisy_problem(10, mu=1, max_size=max_size)
    first, second = (
        minimize(problem, algorithm(**options, **binary_operators()), ("n_eval", 600), seed=0)
        for _ in range(2)
    )
    assert_array_equal(first.X, second.X)
    assert_near_the_exact_front(first, max_size)


@pytest.mark.parametrize("max_size", [None, 3])
def test_moead_takes_the_size_cap_from_the_operators(max_size):
    algorithm = MOEAD(DIRECTIONS * [100, 1], n_neighbors=5, **binary_operators(max_size))
    result = minimize(noisy_problem(10, mu=1), algorithm, ("n_eval", 600), seed=0)
    assert_near_the_exact_front(result, max_size)


def assert_near_the_exact_front(result, max_size):
    sizes = result.X.sum(axis=1)
    assert 1 <= sizes.min() <= sizes.max() <= (max_size or 10)
    exact = [g for g, size in enumerated_front(noisy_problem(10, mu=1)) if size <= (max_size or 10)]
    found = front_table(result)["g"]
    assert found.iloc[0] == exact[0]
    assert found.iloc[-1] <= exact[-1] + 0.03


def test_watching_a_run_costs_no_evaluations_and_leaves_it_picklable(preset):
    sizes = []
    problem = EnsemblePruningProblem(noisy_problem(12).pool)
    problem.callback = lambda X, out: sizes.append(len(X))
    minimize(problem, preset(), ("n_eval", 200), seed=0, verbose=True)
    assert sum(sizes) == 200
    result = minimize(noisy_problem(12), preset(), ("n_eval", 200), seed=0, progress=True)
    assert (pickle.loads(pickle.dumps(result)).F == result.F).all()


@pytest.mark.parametrize("rival", [nsga2, spea2, nsga3, sms_emoa, moead, SparseEA, MDEP, PORSS])
@pytest.mark.parametrize("options", [{}, {"max_size": 1}, {"objectives": ("error", "diversity")}])
def test_a_rival_that_is_stopped_at_once_reports_no_empty_mask(rival, options):
    budgets = [("n_eval", 1), ("n_eval", 3), ("n_gen", 1), ("time", 1e-6)]
    for n_members, budget, seed in itertools.product([2, 5], budgets, range(3)):
        algorithm = rival() if rival is PORSS else rival(pop_size=4)
        result = minimize(noisy_problem(n_members, **options), algorithm, budget, seed=seed)
        assert len(result.X) > 0
        assert result.X.any(axis=1).all()


@pytest.mark.parametrize("least_infeasible", [False, True])
def test_the_empty_mask_does_not_beat_oversized_ones_without_a_repair(least_infeasible):
    problem = noisy_problem(4, max_size=1)
    for seed in range(40):
        algorithm = NSGA2(pop_size=3, sampling=BinaryRandomSampling())
        algorithm.return_least_infeasible = least_infeasible
        result = minimize(problem, algorithm, ("n_gen", 1), seed=seed)
        assert result.X is None or result.X.any(axis=1).all()
