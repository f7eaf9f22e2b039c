import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.indicators.igd import IGD
from pymoo.optimize import minimize
from samples import random_pool, reference
from sklearn.metrics import zero_one_loss

from pepd_pymoo import POSS, EnsemblePruningProblem, Pool, diversity_penalty, subset_error
from pepd_pymoo.objectives import MEASURES

NAMES = random_pool().names


@pytest.mark.parametrize("name", ["breast_cancer", "digits"])
def test_reference_values(name):
    pool, expected = reference(name)
    for subset in expected["subsets"]:
        mask = np.isin(np.arange(12), subset["members"])
        assert subset_error(pool, mask) == pytest.approx(subset["f"], abs=1e-12)
        for measure, d in subset["d"].items():
            assert diversity_penalty(pool, mask, measure) == pytest.approx(d, abs=1e-12)
            F = EnsemblePruningProblem(pool, mu=0.3, diversity=measure).evaluate(mask)
            assert_allclose(F, [0.3 * subset["f"] + 0.7 * d, mask.sum()], atol=1e-12)


@pytest.mark.parametrize("name", ["breast_cancer", "digits"])
def test_reference_fronts(name):
    pool, expected = reference(name)
    for front in expected["fronts"]:
        problem = EnsemblePruningProblem(pool, front["mu"], front["diversity"])
        points = sorted((g, int(size)) for size, g in front["g_by_size"].items())
        assert_allclose(problem.pareto_front(), points, atol=1e-12)
        assert_array_equal(problem.evaluate(problem.pareto_set()), problem.pareto_front())
        found = minimize(problem, POSS(100_000), seed=1).F
        assert IGD(problem.pareto_front()).do(found) == 0


@pytest.mark.parametrize(
    "settings", [{"mu": 0}, {"max_size": 3}, {"error": "brier", "costs": [3, 1, 4, 1, 5, 9, 2.5]}]
)
def test_the_exact_front_matches_plain_enumeration(settings):
    problem = EnsemblePruningProblem(random_pool(2, 7), **settings)
    assert_allclose(problem.pareto_front()[::-1], plain.exact_front(problem), atol=1e-12)


def test_enumeration_is_refused_past_its_limit_unless_the_size_is_capped():
    pool = random_pool(0, 60)
    with pytest.raises(ValueError, match="at most 1,073,741,824 subsets"):
        EnsemblePruningProblem(pool).pareto_front()
    assert EnsemblePruningProblem(pool, max_size=2).pareto_front()[:, 1].tolist() == [2, 1]


def test_the_empty_mask_scores_worst_and_max_size_is_a_constraint():
    problem = EnsemblePruningProblem(random_pool(), max_size=5)
    F, G = problem.evaluate([[0] * 12, [1] * 12])
    assert F[0].tolist() == [1, 13]
    assert G.tolist() == [[8], [7]]
    assert problem.reference_point.tolist() == [1, 6]


@pytest.mark.parametrize("diversity", [name for name in MEASURES if name != "ambiguity"])
@pytest.mark.parametrize(
    ("predictions", "y"),
    [
        ([[0, 1, 1]], [0, 1, 0]),
        ([[1], [0], [1]], [1]),
        ([[0, 1, 2]] * 3, [0, 1, 2]),
        ([[0, 1]] * 3, [0, 1]),
        ([[1, 0]] * 3, [0, 1]),
        ([[7, 7]] * 2, [7, 7]),
        ([[0, 0, 0], [1, 1, 1], [2, 2, 2]], [0, 1, 2]),
    ],
)
def test_degenerate_pools_just_work(predictions, y, diversity):
    problem = EnsemblePruningProblem(Pool(predictions, y), diversity=diversity)
    assert_allclose(problem.pareto_front()[::-1], plain.exact_front(problem), atol=1e-12)
    for error in ("zero_one", "brier", "balanced", "balanced_brier"):
        everyone = np.ones(problem.n_var, bool)
        expected = plain.error(problem.pool, everyone, error)
        assert subset_error(problem.pool, error=error) == pytest.approx(expected)


def test_one_perfect_member_among_bad_ones_stands_alone():
    y = np.arange(40) % 2
    predictions = np.random.default_rng(0).integers(2, size=(10, 40))
    predictions[6] = y
    result = minimize(EnsemblePruningProblem(Pool(predictions, y), mu=1), POSS(), seed=0)
    assert result.X.tolist() == [[member == 6 for member in range(10)]]


def test_of_two_equal_members_the_cheap_one_is_kept():
    problem = EnsemblePruningProblem(Pool([[0, 1, 1]] * 2, [0, 1, 0]), mu=1, costs=[100, 1])
    assert problem.pareto_set().tolist() == [[False, True]]
    assert problem.reference_point.tolist() == [1, 201]


@pytest.mark.parametrize("seed", range(8))
def test_decimal_costs_give_the_front_of_whole_ones(seed):
    pool, costs = random_pool(seed, 10), np.random.default_rng(seed).integers(1, 6, 10)
    whole, tenths = (EnsemblePruningProblem(pool, costs=c) for c in (costs, costs / 10))
    assert_array_equal(tenths.pareto_front(), whole.pareto_front() / [1, 10])


def test_a_metric_passed_as_the_error_is_told_how_to_wrap_it():
    with pytest.raises((TypeError, ValueError), match=r"zero_one_loss failed .* pass Metric\(f\)"):
        EnsemblePruningProblem(random_pool(), error=zero_one_loss).evaluate(np.ones(12))


def test_an_error_function_gives_what_the_built_in_error_gives():
    pool = random_pool(n_members=8)
    own = EnsemblePruningProblem(pool, error=plain.error)
    built_in = EnsemblePruningProblem(pool)
    assert_allclose(own.pareto_front(), built_in.pareto_front(), atol=1e-12)
    assert_array_equal(minimize(own, POSS(), seed=1).X, minimize(built_in, POSS(), seed=1).X)


@pytest.mark.parametrize("value", [np.nan, -np.inf, None])
def test_an_error_function_must_return_a_number(value):
    with pytest.raises(ValueError, match="must return a finite number"):
        EnsemblePruningProblem(random_pool(), error=lambda pool, mask: value).evaluate(np.ones(12))


@pytest.mark.parametrize(
    ("settings", "kind", "message"),
    [
        ({"mu": 1.5}, ValueError, r"mu must lie in \[0, 1\]"),
        ({"mu": np.nan}, ValueError, r"mu must lie in \[0, 1\]"),
        ({"mu": "0.5"}, TypeError, "mu must be a number"),
        ({"diversity": "q"}, ValueError, "diversity must be one of 'disagreement'"),
        ({"error": "briar"}, ValueError, "Did you mean 'brier'"),
        ({"max_size": 0}, ValueError, "max_size must be at least 1"),
        ({"max_size": 2.5}, TypeError, "max_size must be a whole number"),
        ({"error": "squared"}, ValueError, "is for regressors, but the members are classifiers"),
        ({"objectives": "error"}, TypeError, "a list of names"),
        ({"objectives": ["error"]}, ValueError, "two to four different names"),
        ({"objectives": ["error", "error"]}, ValueError, "two to four different names"),
        ({"objectives": ["error", "seize"]}, ValueError, "Did you mean 'size'"),
        ({"objectives": ["error", "cost"]}, ValueError, "needs costs="),
        ({"n_jobs": 0}, ValueError, "n_jobs must be a number of threads"),
        ({"maxsize": 3}, TypeError, "Did you mean 'max_size'"),
        ({"costs": [1, 2]}, ValueError, "costs"),
        ({"costs": [1] * 11 + [-1]}, ValueError, "member_11"),
        ({"costs": [1] * 11 + [1e20]}, ValueError, "too wide a range: 1 for member 'member_0'"),
        ({"costs": [1e308] * 12}, ValueError, "costs must add up to"),
        ({"costs": pd.Series(1, [*NAMES[1:], "Member_0"])}, ValueError, "no value for member"),
        ({"costs": "bytes"}, TypeError, "pickle.dumps"),
        ({"pool": np.zeros((3, 4))}, TypeError, r"pool must be a Pool.*Pool\(predictions, y\)"),
    ],
)
def test_bad_settings_are_named(settings, kind, message):
    with pytest.raises(kind, match=message):
        EnsemblePruningProblem(**{"pool": random_pool()} | settings)


@pytest.mark.parametrize(
    "X", [[0.4] * 12, [[-1] * 12], [np.nan] * 12, np.ones((12, 3)), ["1"] * 12]
)
def test_anything_but_masks_is_refused(X):
    with pytest.raises(ValueError, match=r"^X (must hold only 0 and 1|needs one True or False)"):
        EnsemblePruningProblem(random_pool()).evaluate(X)


def test_plain_nsga2_is_told_the_fix():
    with pytest.raises(ValueError, match=r"nsga2\(\).*binary_operators"):
        minimize(EnsemblePruningProblem(random_pool()), NSGA2(), ("n_gen", 2), seed=1)


def test_settings_are_read_only_and_copies_share_the_tables():
    problem = EnsemblePruningProblem(random_pool(), max_size=4)
    with pytest.raises(AttributeError):
        problem.mu = 1
    assert copy.deepcopy(problem)._weighted_error() is problem._weighted_error()
    assert_array_equal(pickle.loads(pickle.dumps(problem)).pareto_front(), problem.pareto_front())


def test_threads_can_share_a_problem():
    problem = EnsemblePruningProblem(random_pool(0, 40, 2000, 4))
    batches = np.random.default_rng(0).random((8, 200, 40)) < 0.5
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(problem.evaluate, batches))
    assert_array_equal(together, [problem.evaluate(batch) for batch in batches])
