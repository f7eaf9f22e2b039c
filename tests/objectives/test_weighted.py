"""The log loss, the AUC and fitted weights, against scikit-learn, SciPy and enumeration."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.optimize import minimize
from samples import metric, random_library, random_pool, random_values
from scipy import optimize

from pepd_pymoo import (
    POSS,
    EnsemblePruningProblem,
    Pool,
    POSSPlus,
    blend,
    front_table,
    subset_error,
)
from pepd_pymoo.algorithms import nsga2
from pepd_pymoo.objectives import GramError
from pepd_pymoo.objectives.terms._gram import squared_matrix

KINDS = {
    "hard": {},
    "hard, four classes": {"n_classes": 4, "row_weights": True},
    "soft": {"soft": True, "member_weights": True},
    "soft, three classes": {"soft": True, "n_classes": 3},
    "all at once": {"soft": True, "member_weights": True, "row_weights": True, "n_classes": 3},
    "multi-label": {"n_labels": 3, "row_weights": True},
    "soft multi-label": {"n_labels": 2, "soft": True},
}
CONVEX = [("squared", 0), ("absolute", 0), ("brier", 3), ("log_loss", 2), ("log_loss", 4)]


def some_masks(n_members, count=12):
    rng = np.random.default_rng(0)
    masks = rng.random((count, n_members)) < rng.random((count, 1))
    masks[:, 0] |= ~masks.any(axis=1)
    return masks


def fitted(pool, error, **settings):
    return EnsemblePruningProblem(pool, **{"mu": 1, **settings}, error=error, weights="fitted")


def least_error(pool, error, mask):
    """Solve with SciPy: as a linear program for the absolute error, and else by SLSQP."""
    k, n = mask.sum(), pool.n_samples
    if error == "absolute":
        rows = np.ones(n) if pool.sample_weight is None else pool.sample_weight
        equations = np.block(
            [[pool.values[mask].T, np.eye(n), -np.eye(n)], [np.ones(k), np.zeros(2 * n)]]
        )
        return optimize.linprog(
            np.r_[[0] * k, rows, rows] / rows.sum(), A_eq=equations, b_eq=[*pool.y, 1]
        ).fun
    rows, answers = pool.sample_weight, pool.values if pool.is_regression else pool.probabilities

    def loss(weights):
        mean = np.tensordot(weights / weights.sum(), answers[mask], 1)
        if error == "log_loss":
            return np.average(-np.log(mean[range(n), pool.truth].clip(2.0**-52)), weights=rows)
        if error == "squared":
            return np.average((mean - pool.y) ** 2, weights=rows)
        return np.average(((mean - np.eye(3)[pool.truth]) ** 2).sum(axis=1), weights=rows) / 2

    one = optimize.LinearConstraint(np.ones(k), 1, 1)
    options = {"bounds": [(0, 1)] * k, "constraints": one, "tol": 1e-14, "method": "SLSQP"}
    return optimize.minimize(loss, np.full(k, 1 / k), **options).fun


@pytest.mark.kernels
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("error", ["log_loss", "roc_auc"])
def test_errors_equal_scikit_learns_with_ties_and_zeros(error, kind):
    pool, masks = random_pool(1, 7, 300, **KINDS[kind]), some_masks(7, 6)
    masks[:, 0] = True
    expected = [metric(error, pool, pool.predict_proba(mask)) for mask in masks]
    assert_allclose([subset_error(pool, mask, error) for mask in masks], expected, rtol=1e-11)


@pytest.mark.parametrize("error", ["log_loss", "roc_auc"])
def test_probabilities_next_to_0_and_1_are_told_apart(error):
    rng = np.random.default_rng(0)
    small = 10 ** rng.uniform(-320, 0, (2, 900))
    chances = np.where(rng.random(900) < 0.5, small, 1 - small**0.06)
    pool = Pool.from_probabilities(chances, rng.integers(2, size=900))
    expected = metric(error, pool, np.c_[(1 - chances).mean(axis=0), chances.mean(axis=0)])
    assert subset_error(pool, error=error) == pytest.approx(expected, rel=1e-11)


def test_the_auc_leaves_out_a_class_without_rows_and_refuses_a_single_one():
    chances = [[[0.5, 0.2, 0.3], [0.3, 0.3, 0.4], [0.4, 0.5, 0.1]]]
    pool = Pool.from_probabilities(chances, [0, 0, 1], classes=[0, 1, 2])
    assert subset_error(pool, error="roc_auc") == 0.25
    with pytest.raises(ValueError, match="two classes or more"):
        subset_error(Pool.from_probabilities(chances, [0] * 3, classes=[0, 1, 2]), error="roc_auc")


@pytest.mark.kernels
@pytest.mark.parametrize("row_weights", [False, True])
@pytest.mark.parametrize(("error", "n_classes"), CONVEX)
def test_fitted_weights_are_the_best_also_with_repeated_and_constant_members(
    error, n_classes, row_weights
):
    pool = random_library(0, 10, 300 if row_weights else 40, n_classes, row_weights=row_weights)
    problem, masks = fitted(pool, error), some_masks(10, 8)
    masks[0] = True
    answers = pool.values if pool.is_regression else pool.probabilities
    for mask, score, weights in zip(
        masks, problem.scores(masks)["error"], problem.weights(masks), strict=True
    ):
        assert (weights >= 0).all()
        assert not weights[~mask].any()
        assert weights.sum() == pytest.approx(1, abs=1e-14)
        assert score == pytest.approx(metric(error, pool, np.tensordot(weights, answers, 1)), 1e-9)
        assert score == pytest.approx(least_error(pool, error, mask), rel=1e-7)


@pytest.mark.kernels
def test_more_members_than_rows_reach_no_error():
    rng = np.random.default_rng(0)
    pool = Pool.from_values(rng.normal(size=(40, 5)), np.zeros(5))
    for error in ("squared", "absolute"):
        assert_allclose(fitted(pool, error).weights([True] * 40) @ pool.values, 0, atol=1e-7)


AWKWARD = {
    "plain": lambda values: values,
    "whole numbers": np.round,
    "mostly zeros": lambda values: np.round(values - 1).clip(0),
    "heavy tails": lambda values: np.exp(2 * values),
    "repeated rows": lambda values: np.tile(values[:, :20].round(1), 5),
    "repeated members": lambda values: np.r_[values[:6], values[1:6]].round(),
    "few rows": lambda values: values[:, :6].round(),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_the_absolute_error_reaches_the_optimum_of_the_linear_program(kind):
    for seed in range(8):
        n_rows = 2100 if seed > 5 else 150
        rng, everyone = np.random.default_rng(seed), np.ones(10, bool)
        y, *values = AWKWARD[kind](rng.normal(size=n_rows) + rng.normal(size=(11, n_rows)) * 0.7)
        rows = rng.integers(3, size=y.size) + (np.arange(y.size) == 0) if seed % 2 else None
        pool = Pool.from_values(values, y, sample_weight=rows)
        least = pytest.approx(least_error(pool, "absolute", everyone), rel=1e-8, abs=1e-12)
        weights = fitted(pool, "absolute").weights(everyone)
        assert np.average(abs(weights @ values - y), weights=rows) == least
        assert blend(pool, "absolute").points[-1].error == least


@pytest.mark.parametrize("error", ["squared", "absolute"])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_neither_the_unit_nor_a_diverged_member_spoils_the_weights(error, scale):
    sound, everyone = random_values(), np.ones(12, bool)
    expected = fitted(sound, error).weights(everyone)
    scaled = random_values(scale=scale)
    assert_allclose(fitted(scaled, error).weights(everyone), expected, atol=1e-6)
    wild = Pool.from_values(sound.values * np.c_[[1e14] + [1] * 11], sound.y)
    with_it, without = fitted(wild, error).scores([everyone, np.arange(12) > 0])["error"]
    assert 0.9 * without < with_it <= without * (1 + 1e-7)


@pytest.mark.kernels
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("error", ["roc_auc", "zero_one", "balanced"])
def test_briers_error_proposes_the_weights_of_errors_with_steps(error, kind):
    pool, masks = random_pool(2, 8, **KINDS[kind]), some_masks(8, 4)
    problem = fitted(pool, error)
    weights = problem.weights(masks)
    proposer = "balanced_brier" if error == "balanced" else "brier"
    assert_array_equal(weights, fitted(pool, proposer).weights(masks))
    for own, score in zip(weights, problem.scores(masks)["error"], strict=True):
        options = {"member_weights": own, "sample_weight": pool.sample_weight}
        if not pool.is_soft:
            weighted = Pool(pool.votes.reshape(8, *pool.y.shape), pool.y, **options)
        elif pool.n_outputs > 1:
            weighted = Pool.from_probabilities(pool.positive.reshape(8, -1, 2), pool.y, **options)
        else:
            weighted = Pool.from_probabilities(pool.probabilities, pool.y, **options)
        assert score == pytest.approx(
            subset_error(weighted, error=error), abs=2e-3 if error == "roc_auc" else 1e-9
        )


@pytest.mark.parametrize(("error", "n_classes"), [*CONVEX, ("roc_auc", 2)])
def test_a_member_without_weight_changes_no_digit(error, n_classes):
    problem, masks = fitted(random_library(1, 12, 80, n_classes), error), some_masks(12, 30)
    used = problem.weights(masks) > 0
    assert (used != masks).any()
    assert_array_equal(problem.scores(masks)["error"], problem.scores(used)["error"])


@pytest.mark.parametrize(("error", "n_classes"), [("squared", 0), ("log_loss", 2)])
@pytest.mark.parametrize("search", [POSS, POSSPlus, nsga2])
def test_searches_find_the_front_that_enumeration_with_scipy_finds(search, error, n_classes):
    pool = random_library(3, 6, 60, n_classes)
    result = minimize(fitted(pool, error, max_size=3), search(), ("n_eval", 600), seed=0)
    expected = [
        min(least_error(pool, error, np.isin(range(6), each)) for each in combinations(range(6), k))
        for k in (1, 2, 3)
    ]
    assert_allclose(front_table(result)["error"], expected, rtol=1e-7)


def test_other_rows_are_scored_at_the_weights_of_the_problems_own():
    pool, other = random_library(0, 8, 90, 0), random_library(1, 8, 50, 0)
    problem = fitted(pool, None, mu=0.5, objectives=["error", "diversity", "size"])
    result = minimize(pickle.loads(pickle.dumps(problem)), POSSPlus(), ("n_eval", 300), seed=0)
    table = front_table(result, held_out=other)
    masks = np.array([np.isin(pool.names, members) for members in table["members"]])
    expected = ((problem.weights(masks) @ other.values - other.y) ** 2).mean(axis=1)
    assert_allclose(table["held_out_error"], expected)
    plain = EnsemblePruningProblem(pool).scores(masks)["diversity"]
    assert_array_equal(table["diversity"], plain)


def test_a_gram_error_is_fitted_if_it_is_convex():
    pool, mask = random_values(), np.ones(12, bool)
    own = fitted(pool, GramError(squared_matrix(pool)))
    assert_allclose(own.weights(mask), fitted(pool, "squared").weights(mask))
    with pytest.raises(ValueError, match="positive semidefinite"):
        fitted(pool, GramError(-squared_matrix(pool)))


def test_without_fitting_the_weights_are_the_pools():
    pool = Pool([[0, 1], [1, 1], [0, 0]], [0, 1], member_weights=[1, 3, 5])
    assert_allclose(EnsemblePruningProblem(pool).weights([True, True, False]), [0.25, 0.75, 0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": "fit"}, "Did you mean 'fitted'"),
        ({"weights": np.ones(12)}, "give the pool member_weights"),
    ],
)
def test_weights_that_cannot_be_fitted_are_refused(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        EnsemblePruningProblem(random_pool(), **settings)


def test_the_default_budget_shrinks_with_the_work_of_an_evaluation():
    pools = [random_library(0, 30, n_samples) for n_samples in (100, 1000, 100_000)]
    searches = [POSSPlus().setup(fitted(pool, "log_loss")) for pool in pools]
    small, medium, large = (search.termination.n_max_evals for search in searches)
    assert 25_000 * 30 > small > medium > large == 50 * 30
