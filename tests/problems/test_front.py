import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.core.result import Result
from pymoo.optimize import minimize
from samples import random_pool

from pepd_pymoo import POSS, EnsemblePruningProblem, Pool, SubsetProblem, front_masks, front_table
from pepd_pymoo.problems import front_of


def result_with(problem, X):
    result = Result()
    result.problem, result.X = problem, X
    return result


def test_the_table_describes_the_front_on_both_pools():
    pool, held_out = random_pool(0), random_pool(1, n_samples=70)
    result = minimize(EnsemblePruningProblem(pool, mu=0.9), POSS(), seed=1)
    table = front_table(result, held_out)
    assert_array_equal(table[["g", "size"]], result.F)
    for prefix, scored in (("", pool), ("held_out_", held_out)):
        f = np.array([plain.error(scored, mask) for mask in result.X])
        d = np.array([plain.penalty(scored, mask) for mask in result.X])
        columns = [prefix + name for name in ("g", "error", "diversity")]
        assert_allclose(table[columns].T, [0.9 * f + 0.1 * d, f, d])
    assert table.members.tolist() == [tuple(np.array(pool.names)[mask]) for mask in result.X]
    assert "cost" not in table


def test_costs_get_a_column():
    costs = np.arange(1, 13) / 2
    result = minimize(EnsemblePruningProblem(random_pool(), costs=costs), POSS(), seed=1)
    assert_array_equal(front_table(result).cost, result.X @ costs)


def test_a_whole_population_is_reduced_to_its_front():
    problem = EnsemblePruningProblem(random_pool(n_members=6), max_size=3)
    everything = np.arange(128)[:, None] >> np.arange(6) & 1
    F, _ = problem.evaluate(front_masks(result_with(problem, everything)))
    assert_allclose(F, plain.exact_front(problem))


def test_a_result_without_a_front_is_explained():
    problem = EnsemblePruningProblem(random_pool(), max_size=3)
    with pytest.raises(ValueError, match="no subset of an allowed size"):
        front_table(result_with(problem, None))
    with pytest.raises(TypeError, match="result must come from minimize"):
        front_table(problem)


def test_the_held_out_pool_must_have_the_same_members():
    pool = random_pool()
    result = minimize(EnsemblePruningProblem(pool), POSS(5), seed=1)
    with pytest.raises(ValueError, match="held_out must hold the same 12 members"):
        front_table(result, random_pool(n_members=11))
    with pytest.raises(ValueError, match="its member 0 is 'member_11'"):
        front_table(result, Pool(pool.votes[::-1], pool.y, names=pool.names[::-1]))


def test_pick_takes_the_lowest_error_or_the_lowest_value_of_a_function():
    prices = np.array([3.0, 9, 1, 7, 5])
    problem = SubsetProblem(lambda mask: -prices[mask].sum(), 5)
    front = front_of(minimize(problem, POSS(), seed=1))
    assert prices[front.masks[front.pick(max_size=3)]].tolist() == [9, 7, 5]
    assert front.masks[front.pick()].all()

    pool = random_pool(0)
    front = front_of(minimize(EnsemblePruningProblem(pool, mu=0.1), POSS(), seed=1))
    errors = [plain.error(pool, mask) for mask in front.masks]
    assert front.pick() == np.argmin(errors) != front.pick(["g"])


def test_one_mask_at_two_sets_of_weights_is_refused():
    problem = EnsemblePruningProblem(random_pool(n_members=2), mu=1)
    with pytest.raises(ValueError, match="repeats a mask with other weights"):
        problem.front([[1, 1], [1, 1]], weights=[[1, 3], [3, 1]])
