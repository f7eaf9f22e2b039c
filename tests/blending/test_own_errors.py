"""Blends under a user's own error, and their search as a pymoo algorithm."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pymoo.optimize import minimize
from samples import random_library

from pepd_pymoo import EnsemblePruningProblem, Metric, Pairwise, Pool, blend
from pepd_pymoo.blending import BlendSearch
from pepd_pymoo.objectives import ERRORS
from pepd_pymoo.problems import front_of


def library(n_members=6, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.lognormal(2, 1.5, 300)
    noise = rng.normal(size=(n_members, y.size)) * np.where(y > 20, 0.1, 0.6)
    noise[::2] = rng.normal(size=noise[::2].shape) * 0.3
    return Pool.from_values(y * np.exp(noise), y)


def rmsle(y, p):
    return np.sqrt(np.mean((np.log1p(y) - np.log1p(p)) ** 2))


def of_mask(pool, mask):
    return rmsle(pool.y, pool.predict(mask))


@pytest.mark.parametrize("error", [Metric(rmsle), of_mask])
def test_weights_are_the_best_under_the_users_error(error):
    pool = library()
    shares = np.linspace(0, 1, 101)
    best = min(
        rmsle(pool.y, share * one + (1 - share) * other)
        for at, one in enumerate(pool.values)
        for other in pool.values[:at]
        for share in shares
    )
    mix = blend(pool, error, max_size=2)
    assert mix.error == pytest.approx(rmsle(pool.y, mix.apply(pool.values)))
    assert mix.error <= best + 1e-6
    assert best < 0.95 * rmsle(pool.y, blend(pool, max_size=2).apply(pool.values))
    folds = mix.cross_validate(3)
    assert (folds["error"] < folds["best_member_error"]).all()


def test_a_measure_of_pairs_finds_its_best_pair():
    matrix = np.full((6, 6), 0.9)
    matrix[np.arange(6), (np.arange(6) + 3) % 6] = 0.2
    mix = blend(library(), Pairwise(lambda pool: matrix))
    assert (mix.size, mix.error) == (2, pytest.approx(0.2))


def test_the_front_scores_other_rows_at_the_same_weights():
    mix, other = pickle.loads(pickle.dumps(blend(library(), Metric(rmsle)))), library(seed=1)
    expected = [rmsle(other.y, point.apply(other.values)) for point in mix.points]
    assert_allclose(mix.as_front(other).scores["held_out_error"], expected)
    with pytest.raises(ValueError, match="must hold the same"):
        mix.as_front(library(5))


@pytest.mark.parametrize("costs", [None, [1, 2, 3, 4, 5, 6]])
def test_the_search_finds_the_exact_front_of_a_fitted_problem(costs):
    problem = EnsemblePruningProblem(library(), mu=1, costs=costs, weights="fitted")
    front = front_of(minimize(problem, BlendSearch(), seed=0))
    assert_allclose(np.sort(front.scores["g"]), np.sort(problem.pareto_front()[:, 0]))
    assert_allclose(front.weights, blend(library(), costs=costs).as_front().weights, atol=1e-9)


@pytest.mark.parametrize("settings", [{"mu": 1}, {"weights": "fitted"}])
def test_the_search_refuses_other_problems(settings):
    with pytest.raises(ValueError, match="BlendSearch needs"):
        minimize(EnsemblePruningProblem(library(), **settings), BlendSearch())


@pytest.mark.parametrize("error", ERRORS)
def test_the_search_finds_the_front_of_blend_under_every_error_that_it_accepts(error):
    pool = random_library(n_classes=0 if ERRORS[error].for_regression else 2)
    if error == "roc_auc":  # It is accepted for votes alone.
        pool = Pool(pool.votes, pool.y)
    problem = EnsemblePruningProblem(pool, mu=1, error=error, weights="fitted")
    searched = front_of(minimize(problem, BlendSearch(), seed=0))
    blended = blend(pool, error).as_front()
    assert_allclose(searched.scores["error"], blended.scores["error"])
    assert_allclose(searched.weights, blended.weights, atol=1e-4)


@pytest.mark.parametrize(("n_classes", "error"), [(2, "roc_auc"), (0, Metric(rmsle)), (0, of_mask)])
def test_the_search_refuses_errors_whose_weights_a_mask_cannot_carry(n_classes, error):
    pool = random_library() if n_classes else library()
    problem = EnsemblePruningProblem(pool, mu=1, error=error, weights="fitted")
    with pytest.raises(ValueError, match=r"Use blend\(pool, error\)"):
        minimize(problem, BlendSearch())
