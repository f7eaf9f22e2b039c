"""Functions that forbid subsets or have no bound, and problems of very many items."""

import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.algorithms.moo.rvea import RVEA
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.algorithms.moo.spea2 import SPEA2, SPEA2Survival
from pymoo.core.result import Result
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.optimize import minimize
from samples import random_pool, random_values

from pepd_pymoo import POSS, EnsemblePruningProblem, POSSPlus, SubsetProblem, front_masks
from pepd_pymoo.algorithms import SEARCHES

PRICES = np.array([7.0, 3, 9, 4, 8, 5, 6, 2])
EVERY_MASK = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
DIRECTIONS = np.column_stack([np.linspace(0, 1, 12), np.linspace(1, 0, 12)])
STOCK = {
    "NSGA2": lambda **options: NSGA2(12, **options),
    "NSGA3": lambda **options: NSGA3(DIRECTIONS, **options),
    "SPEA2": lambda **options: SPEA2(12, survival=SPEA2Survival(normalize=True), **options),
    "SMSEMOA": lambda **options: SMSEMOA(12, **options),
    "RVEA": lambda **options: RVEA(DIRECTIONS, **options),
    "MOEAD": lambda **options: MOEAD(DIRECTIONS, n_neighbors=4, **options),
}


def shortfall(mask):
    return 1 / PRICES[mask].sum()


class Doubled(SubsetProblem):
    def _evaluate(self, X, out, *args, **kwargs):
        super()._evaluate(X, out, *args, **kwargs)
        out["F"][:, 0] *= 2


def test_a_function_is_asked_only_about_the_subsets_that_are_scored():
    asked = []

    def own(*arguments):
        asked.append(np.flatnonzero(arguments[-1]).tolist())
        return 1.0

    problems = [
        SubsetProblem(own, 8, max_size=3),
        EnsemblePruningProblem(random_pool(0, 8), error=own),
        EnsemblePruningProblem(random_pool(0, 8), objectives=[own, "brier"]),
        EnsemblePruningProblem(random_values(0, 8), mu=1, error=own),
    ]
    for problem in problems:
        problem.evaluate(EVERY_MASK[[0, 6]])
    assert asked == [[1, 2]] * len(problems)


@pytest.mark.parametrize("others", [["size"], ["cost"], ["brier"], ["g", "diversity"]])
def test_real_subsets_dominate_the_empty_mask_under_any_objectives(others):
    def own(pool, mask):
        return 1e90 if mask.sum() == 3 else -shortfall(mask)

    problem = EnsemblePruningProblem(
        random_pool(0, 8), error=own, costs=PRICES, objectives=["error", *others]
    )
    F = problem.evaluate(EVERY_MASK)
    assert np.isfinite(F).all()
    assert (F[1:] <= F[0]).all()
    assert (F[1:] < F[0]).any(axis=1).all()
    assert_array_equal(problem.neighbours(EVERY_MASK[1])[0], F[0])


@pytest.mark.parametrize("make", [POSS, POSSPlus])
@pytest.mark.parametrize("other", ["size", "brier"])
def test_our_searches_leave_out_the_empty_mask_however_large_the_values(make, other):
    objectives = [lambda pool, mask: 1.7e308 / mask.sum(), other]
    problem = EnsemblePruningProblem(random_pool(0, 5), objectives=objectives)
    result = minimize(problem, make(), ("n_eval", 1000), seed=1)
    assert result.X.any(axis=1).all()
    assert_allclose(result.F[:, 0].min(), 1.7e308 / 5)


@pytest.mark.parametrize("search", ["POSS", "POSSPlus", "PORSS", "nsga2"])
def test_a_penalty_on_the_smallest_and_largest_sets_leaves_the_front_alone(search):
    problem = SubsetProblem(lambda mask: -1.0 if 2 <= mask.sum() <= 4 else 1e200, 8)
    result = minimize(problem, SEARCHES[search](), ("n_eval", 1000), seed=1)
    assert_allclose(np.unique(result.F, axis=0), [[-1, 2], [1e200, 1]])


@pytest.mark.parametrize("name", STOCK)
def test_pymoos_algorithms_can_calculate_with_the_empty_masks_score(name):
    start = np.vstack([EVERY_MASK[0], np.random.default_rng(0).permutation(EVERY_MASK[1:])[:11]])
    algorithm = STOCK[name](
        sampling=start, crossover=UniformCrossover(), mutation=BitflipMutation()
    )
    # Some of these algorithms mute all warnings, so NumPy raises instead.
    with warnings.catch_warnings(), np.errstate(over="raise", invalid="raise"):
        result = minimize(SubsetProblem(shortfall, 8), algorithm, ("n_gen", 10), seed=1)
    assert result.X.any(axis=1).all()


@pytest.mark.parametrize("penalty", [1e6, 1e200])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n_forbidden", [0, 1, 6])
def test_the_reference_is_the_worst_single_member_without_a_penalty(n_forbidden, sign, penalty):
    def own(mask):
        is_forbidden = mask[:n_forbidden].any() or mask.sum() > 4
        return penalty if is_forbidden else sign * PRICES[mask].mean()

    worst = (sign * PRICES[n_forbidden:]).max()
    assert SubsetProblem(own, 8).reference_point.tolist() == [worst, 9]
    assert Doubled(own, 8).reference_point.tolist() == [2 * worst, 9]


def test_the_reference_holds_a_score_that_grows_with_the_subset():
    def latency(pool, mask):
        return 10.0 * mask.sum()

    problem = EnsemblePruningProblem(
        random_pool(0, 300), objectives=["error", latency], max_size=200
    )
    assert problem.reference_point.tolist() == [1, 2000]


def test_a_subclass_forbids_a_subset_by_an_infinite_objective():
    class NoSingles(SubsetProblem):
        def _evaluate(self, X, out, *args, **kwargs):
            super()._evaluate(X, out, *args, **kwargs)
            out["F"][X.sum(axis=1) == 1, 0] = np.inf

    result = Result()
    result.problem = NoSingles(shortfall, 8)
    result.X = EVERY_MASK
    assert front_masks(result).sum(axis=1).tolist() == [2, 3, 4, 5, 6, 7, 8]
    result.X = np.eye(8, dtype=bool)
    with pytest.raises(ValueError, match="with finite objectives"):
        front_masks(result)


@pytest.mark.parametrize(("kind", "factor"), [(SubsetProblem, 1), (Doubled, 2)])
def test_memory_grows_linearly_with_the_number_of_items(kind, factor):
    def first(mask):
        return 1.0 + mask.argmax()

    n = 12_000
    SubsetProblem(first, 3).neighbours([1, 0, 0])  # Compiling takes memory too.
    tracemalloc.start()
    try:
        problem = kind(first, n, max_size=10)
        reference = problem.reference_point
        F = problem.neighbours(np.arange(n) == n - 1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < n**2 / 3
    assert reference.tolist() == [factor * n, 11]
    assert_array_equal(F[:-1, 0], factor * np.arange(1, n))
