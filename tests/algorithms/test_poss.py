"""POSS against the paper's listing. Its pymoo habits are in test_habits.py."""

import math
import re
from pathlib import Path

import numpy as np
import plain
import pytest
from pymoo.optimize import minimize
from samples import random_pool

from pepd_pymoo import POSS, EnsemblePruningProblem, SubsetProblem

METHOD = Path(__file__).parents[2] / "docs/method/method.md"


def plain_poss(*arguments):
    """Run the listing that the manual shows."""
    blocks = re.findall(r"^```python\n(.*?)^```", METHOD.read_text("utf-8"), re.M | re.S)
    (listing,) = (code for code in blocks if "def poss(" in code)
    names = {}
    exec(listing, names)
    return names["poss"](*arguments)


def assert_runs_as_listed(problem, score, iterations, seed, vds=True):
    archive, n_eval = plain_poss(score, problem.n_var, iterations, np.random.default_rng(seed), vds)
    result = minimize(problem, POSS(iterations, vds=vds), seed=seed)
    assert sorted(result.X.tolist()) == sorted(mask.tolist() for _, mask in archive)
    assert result.algorithm.evaluator.n_eval == n_eval
    return n_eval


@pytest.mark.kernels
@pytest.mark.parametrize("vds", [True, False])
@pytest.mark.parametrize(("seed", "mu"), [(0, 0.5), (1, 1), (2, 0.5), (3, 1), (4, 0)])
def test_it_follows_the_listing_draw_for_draw(seed, mu, vds):
    problem = EnsemblePruningProblem(random_pool(seed, 10, 45, 2 + seed % 2), mu)

    def score(mask):
        g, size = plain.objectives(problem, mask)
        return round(g, 11), size

    assert_runs_as_listed(problem, score, 120, seed, vds)


@pytest.mark.kernels
def test_it_follows_the_listing_where_scoring_is_slow_enough_to_remember_neighbours():
    problem = EnsemblePruningProblem(random_pool(0, 12, 3000, 3, soft=True), mu=1)
    assert_runs_as_listed(problem, lambda mask: tuple(problem.evaluate(mask)), 200, seed=1)


@pytest.mark.kernels
def test_it_follows_the_listing_through_more_than_a_thousand_walks():
    def score(mask):  # Only the size matters, so that every child is accepted.
        return -mask.sum() if mask.any() else math.inf, mask.sum()

    problem = SubsetProblem(lambda mask: -mask.sum(), 12)
    assert assert_runs_as_listed(problem, score, 5000, seed=1) > 5000 + 1000 * 78


@pytest.mark.parametrize("n", [1, 2, 12, 100])
def test_the_default_budget_is_the_papers(n):
    result = minimize(EnsemblePruningProblem(random_pool(0, n)), POSS(), seed=1)
    assert result.algorithm.n_iterations == max(1, math.ceil(n**2 * math.log(n)))


def test_a_termination_replaces_the_papers_budget_but_not_a_stated_one():
    problem = EnsemblePruningProblem(random_pool())
    assert minimize(problem, POSS(), ("n_eval", 9000), seed=1).algorithm.n_iterations > 358
    assert minimize(problem, POSS(40), ("n_eval", 9000), seed=1).algorithm.n_iterations == 40
    assert minimize(problem, POSS(40), ("n_eval", 9), seed=1).algorithm.evaluator.n_eval == 9


def test_without_vds_each_iteration_is_one_evaluation():
    result = minimize(EnsemblePruningProblem(random_pool()), POSS(77, vds=False), seed=1)
    assert result.algorithm.evaluator.n_eval == 78


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"iterations": 0}, ValueError, "iterations must be at least 1"),
        ({"iterations": 1e3}, TypeError, "iterations must be a whole number"),
        ({"vds": "no"}, TypeError, "vds must be True or False"),
        ({"iteration": 5}, TypeError, "Did you mean 'iterations'"),
    ],
)
def test_bad_options_are_named(options, kind, message):
    with pytest.raises(kind, match=message):
        POSS(**options)
