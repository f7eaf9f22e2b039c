"""A user's own measures and problems, against plain definitions and our own measures."""

import copy
import pickle
from functools import partial
from itertools import product

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.constraints.as_obj import ConstraintsAsObjective
from pymoo.optimize import minimize
from samples import random_pool, random_values
from sklearn.metrics import mean_absolute_error

from pepd_pymoo import (
    POSS,
    EnsemblePruningProblem,
    Metric,
    Pairwise,
    POSSPlus,
    SubsetProblem,
    front_masks,
    front_table,
    subset_error,
)
from pepd_pymoo.algorithms import SEARCHES, nsga2

BUDGET = ("n_eval", 1500)
POOLS = {
    "votes": random_pool(0, 9, n_classes=3),
    "weighted votes": random_pool(1, 9, n_classes=3, member_weights=True),
    "soft": random_pool(2, 9, soft=True),
    "weighted soft": random_pool(3, 9, n_classes=4, soft=True, member_weights=True),
    "multi-label": random_pool(4, 9, n_labels=3),
    "values": random_values(5, 9),
}
DISTANCES = np.random.default_rng(0).random((10, 30))


def agreement(pool):
    right = 1.0 * (pool.votes == pool.truth)
    return (right @ right.T + (1 - right) @ (1 - right).T) / pool.n_samples


@numba.njit
def cubic(y, p):
    total = 0.0
    for row in range(y.size):
        total += (1 - p[row, y[row]]) ** 3
    return total / y.size


@numba.njit
def travel(mask, distances, power):
    total = 0.0
    for town in range(distances.shape[1]):
        total += distances[:, town][mask].min() ** power
    return total


def test_pairwise_gives_the_front_of_the_same_measure_of_ours():
    pool = random_pool(0, 12)
    own, ours = (EnsemblePruningProblem(pool, diversity=d) for d in (Pairwise(agreement), None))
    assert_allclose(own.pareto_front(), ours.pareto_front())


def test_pairwise_is_the_mean_over_distinct_pairs_on_any_scale():
    matrix, calls = np.random.default_rng(0).normal(0, 1e4, (8, 8)), []

    def own(pool):
        calls.append(pool)
        return matrix

    problem = EnsemblePruningProblem(random_pool(0, 8), diversity=Pairwise(own))
    masks = np.array(list(product([False, True], repeat=8)))[1:]
    blocks = [matrix[mask][:, mask][~np.eye(mask.sum(), dtype=bool)] for mask in masks]
    expected = [block.mean() if block.size else 1 for block in blocks]
    assert_allclose(problem.describe(masks)[["diversity", "own"]].T, [expected] * 2, atol=1e-7)
    assert len(calls) == 1


@pytest.mark.kernels
@pytest.mark.parametrize("make", [POSS, POSSPlus])
@pytest.mark.parametrize("kind", POOLS)
def test_a_metric_gets_what_the_pool_predicts(kind, make):
    pool, seen = POOLS[kind], {}
    predict = pool.predict if pool.is_regression else pool.predict_proba
    masks = np.array(list(product([False, True], repeat=9)))[1:]
    noise = np.random.default_rng(0).random(len(masks))
    values = {
        predict(mask).round(12).tobytes(): value for mask, value in zip(masks, noise, strict=True)
    }

    def lookup(y, p):
        seen["y"], seen["shape"], value = y, p.shape, values[p.round(12).tobytes()]
        p[:] = -1
        return value

    result = minimize(EnsemblePruningProblem(pool, 1, error=Metric(lookup)), make(), BUDGET, seed=0)
    assert_allclose(
        result.F[:, 0], [values[predict(mask).round(12).tobytes()] for mask in result.X]
    )
    assert_array_equal(seen["y"] if pool.is_regression else pool.classes[seen["y"]], pool.y)
    assert seen["shape"] == predict().shape


@pytest.mark.kernels
@pytest.mark.parametrize("search", ["POSS", "POSSPlus", "PORSS", "nsga2"])
def test_compiled_and_plain_functions_give_the_same_front(search):
    def problems(metric, function):
        objectives = [Metric(metric), Pairwise(agreement), "size"]
        yield EnsemblePruningProblem(POOLS["soft"], objectives=objectives)
        yield EnsemblePruningProblem(POOLS["votes"], error=Metric(metric))
        yield SubsetProblem(function, 10, (np.asfortranarray(DISTANCES), 2), max_size=6)

    for pair in zip(problems(cubic, travel), problems(cubic.py_func, travel.py_func), strict=True):
        compiled, plain = (minimize(each, SEARCHES[search](), BUDGET, seed=1) for each in pair)
        assert_array_equal(compiled.X, plain.X)
        assert_array_equal(compiled.F, plain.F)


def test_a_compiled_function_is_not_called_through_python():
    class Counting(type(travel)):
        def __call__(self, *arguments):
            raise AssertionError

    function = numba.njit(travel.py_func)
    function.__class__ = Counting
    assert len(minimize(SubsetProblem(function, 10, (DISTANCES, 1.0)), POSSPlus(), seed=1).F) > 3


def test_the_table_names_functions_and_scores_them_on_other_rows():
    pool, other = POOLS["soft"], random_pool(7, 9, soft=True)
    objectives = [Metric(cubic), Pairwise(agreement), "size"]
    problem = pickle.loads(pickle.dumps(EnsemblePruningProblem(pool, objectives=objectives)))
    result = minimize(problem, POSSPlus(), BUDGET, seed=1)
    table = front_table(result, other)
    assert_array_equal(table[["cubic", "agreement", "size"]], result.F)
    expected = [cubic(other.truth.astype(int), other.predict_proba(mask)) for mask in result.X]
    assert_allclose(table["held_out_cubic"], expected)
    assert "held_out_agreement" in table


def test_functions_of_one_name_get_a_column_each():
    objectives = [lambda pool, mask: mask[0], lambda pool, mask: mask[1], "brier", "size"]
    problem = EnsemblePruningProblem(POOLS["votes"], objectives=objectives)
    assert problem.objectives == ("<lambda>", "<lambda>_2", "brier", "size")
    assert problem.evaluate(np.arange(9) == 1)[[0, 1, 3]].tolist() == [0, 1, 1]


def test_row_weights_are_given_to_a_metric_or_refused():
    pool = random_values(0, 6, weighted=True)
    own, ours = (
        EnsemblePruningProblem(pool, error=error).pareto_front()
        for error in (Metric(mean_absolute_error), "absolute")
    )
    assert_allclose(own, ours)
    with pytest.raises(ValueError, match="rows have weights, which cubic would ignore"):
        EnsemblePruningProblem(random_pool(row_weights=True), error=Metric(cubic))


def test_a_metric_is_scored_at_fitted_weights():
    pool, mask = POOLS["soft"], np.arange(9) < 5
    problem = EnsemblePruningProblem(pool, mu=1, error=Metric(cubic), weights="fitted")
    mean = np.tensordot(problem.weights(mask), pool.probabilities, 1)
    assert problem.evaluate(mask)[0] == pytest.approx(cubic(pool.truth.astype(int), mean))


def fragile(mask, fault):
    if mask.sum() == 3:
        if fault:
            raise KeyError("three")
        return np.nan
    return 1 / mask.sum()


@pytest.mark.parametrize("function", [fragile, numba.njit(fragile)], ids=["plain", "compiled"])
@pytest.mark.parametrize(("fault", "kind"), [(True, KeyError), (False, ValueError)])
def test_a_function_that_fails_in_a_search_is_named(function, fault, kind):
    problem = SubsetProblem(function, 20, (fault,))
    with pytest.raises(kind, match=r"fragile .* members \[\d+, \d+, \d+\]"):
        minimize(problem, POSSPlus(), seed=1)
    assert problem.evaluate(np.arange(20) < 4).tolist() == [0.25, 4]


def rows_of(y, p):
    return p[:, 0]


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (Metric(rows_of), "rows_of must return a finite number; got shape"),
        (Metric(numba.njit(rows_of)), "rows_of must return a finite number; got shape"),
        (Pairwise(lambda pool: np.ones(3)), r"<lambda> must return .* shape \(9, 9\)"),
        (Pairwise(partial(lambda x, pool: np.full((9, 9), x), np.nan)), "<lambda> must be finite"),
    ],
)
def test_a_wrong_answer_names_the_function(measure, message):
    with pytest.raises(ValueError, match=message):
        EnsemblePruningProblem(POOLS["votes"], error=measure).evaluate(np.ones(9))


@pytest.mark.parametrize("search", SEARCHES)
def test_every_search_solves_a_subset_problem(search):
    problem = SubsetProblem(travel, 7, (DISTANCES[:7], 1.0), max_size=4, names=list("abcdefg"))
    masks = np.array([mask for mask in product([False, True], repeat=7) if 0 < sum(mask) <= 4])
    values, sizes = (
        np.array([travel(mask, DISTANCES[:7], 1.0) for mask in masks]),
        masks.sum(axis=1),
    )
    best = [values[sizes == size].min() for size in (1, 2, 3, 4)]
    assert_allclose(problem.pareto_front()[::-1, 0], best)
    table = front_table(minimize(problem, SEARCHES[search](), ("n_eval", 4000), seed=1))
    assert list(table) == ["size", "travel", "members"]
    assert_allclose(table["travel"], best)


def test_changed_arguments_need_a_new_problem():
    def gain(mask, prices):
        return -prices[mask].sum()

    prices = np.ones(4)
    problem = SubsetProblem(gain, 4, (prices,))
    assert problem.evaluate(np.ones(4))[0] == -4
    prices[:] = 2
    assert problem.evaluate(np.ones(4))[0] == -4
    assert SubsetProblem(gain, 4, (prices,)).evaluate(np.ones(4))[0] == -8


class WithoutTheFirst(EnsemblePruningProblem):
    """Prefers late members, and forbids the first."""

    def __init__(self, pool):
        super().__init__(pool)
        self.n_ieq_constr = 1

    def _evaluate(self, X, out, *args, **kwargs):
        super()._evaluate(X, out, *args, **kwargs)
        out["F"][:, 0] -= X @ np.arange(self.n_var) / 100
        out["G"] = X[:, 0] - 0.5


def test_a_subclass_is_honoured_by_tables_and_exact_fronts():
    pool, other = random_pool(0, 8), random_pool(1, 8)
    result = minimize(WithoutTheFirst(pool), POSSPlus(), ("n_eval", 2000), seed=1)
    table = front_table(result, other)
    assert_array_equal(table[["g", "size"]], result.F)
    assert_array_equal(result.problem.pareto_front()[::-1], result.F)
    assert_array_equal(table["held_out_g"], WithoutTheFirst(other).evaluate(result.X)[0][:, 0])
    assert not front_masks(result)[:, 0].any()


def test_a_copy_of_a_subclass_has_its_own_exact_front():
    class Scaled(EnsemblePruningProblem):
        def _evaluate(self, X, out, *args, **kwargs):
            super()._evaluate(X, out, *args, **kwargs)
            out["F"] *= self.scale

    first = Scaled(POOLS["votes"])
    second = copy.deepcopy(first)
    first.scale, second.scale = 1, 2
    assert_allclose(second.pareto_front(), 2 * first.pareto_front())


def test_a_wrapper_that_moves_the_columns_does_not_move_their_names():
    problem = SubsetProblem(travel, 7, (DISTANCES[:7], 1.0), max_size=3)
    result = minimize(ConstraintsAsObjective(problem), nsga2(pop_size=10), ("n_gen", 5), seed=1)
    table, masks = front_table(result), front_masks(result)
    assert_allclose(table["travel"], [travel(mask, DISTANCES[:7], 1.0) for mask in masks])
    assert_array_equal(table["size"], masks.sum(axis=1))
    assert_array_equal(table[["f2", "f3"]], problem.evaluate(masks)[0])


def test_the_empty_subset_stays_off_a_front_of_huge_values():
    problem = SubsetProblem(lambda mask: 1e250 / mask.sum(), 4)
    assert sorted(minimize(problem, POSSPlus(), BUDGET, seed=1).F[:, 1]) == [1, 2, 3, 4]


def test_an_array_without_dimensions_is_a_number():
    problem = SubsetProblem(lambda mask: np.where(mask[2], 0.0, 1.0), 3)
    assert problem.pareto_front().tolist() == [[0, 1]]


def test_a_metric_keeps_its_own_row_weights():
    pool = POOLS["values"]
    own = partial(mean_absolute_error, sample_weight=np.arange(pool.n_samples))
    assert subset_error(pool, error=Metric(own)) == pytest.approx(own(pool.y, pool.predict()))


def spoils(y, p):
    y -= p
    return (y * y).sum()


@pytest.mark.parametrize("function", [spoils, numba.njit(spoils)], ids=["plain", "compiled"])
def test_a_metric_that_changes_the_truth_gets_it_afresh(function):
    pool = POOLS["values"]
    masks = np.tri(9, dtype=bool)
    problem = EnsemblePruningProblem(pool, mu=1, error=Metric(function))
    expected = [function(pool.y.copy(), pool.predict(mask)) for mask in masks]
    assert_array_equal(problem.evaluate(masks)[:, 0], expected)


def test_a_problem_with_fitted_weights_is_ready_before_a_search_starts_its_clock():
    asked = []
    measure = Pairwise(lambda pool: asked.append(pool) or agreement(pool))
    EnsemblePruningProblem(POOLS["soft"], diversity=measure, weights="fitted")
    assert asked == [POOLS["soft"]]
