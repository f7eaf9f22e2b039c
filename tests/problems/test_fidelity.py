"""The fidelity penalty, and the problem that we recommend."""

from itertools import product

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.optimize import minimize
from samples import random_pool, random_values
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from pepd_pymoo import (
    EnsemblePruningProblem,
    Metric,
    Pool,
    POSSPlus,
    diversity_measure,
    diversity_penalty,
    front_masks,
    front_table,
    subset_error,
)
from pepd_pymoo.algorithms import SEARCHES

WEIGHTED = {"member_weights": True, "row_weights": True}
POOLS = {
    "votes": random_pool(0, 9),
    "five classes": random_pool(1, 9, n_classes=5),
    "probabilities": random_pool(2, 9, n_classes=3, soft=True),
    "weighted votes": random_pool(3, 9, n_classes=3, **WEIGHTED),
    "weighted probabilities": random_pool(4, 9, soft=True, **WEIGHTED),
    "several labels": random_pool(5, 9, n_labels=3),
    "values": random_values(6, 9),
    "weighted values": random_values(7, 9, scale=1e-8, weighted=True),
}
MASKS = np.array(list(product([False, True], repeat=9))[1:])


def recommended(pool, **settings):
    error = None if pool.is_regression else "brier"
    return EnsemblePruningProblem(pool, error=error, diversity="fidelity", **settings)


def with_weight(pool):
    return MASKS if pool.member_weights is None else MASKS[MASKS @ pool.member_weights > 0]


@pytest.mark.kernels
@pytest.mark.parametrize("kind", POOLS)
def test_the_penalty_is_the_distance_from_the_whole_pool(kind):
    pool = POOLS[kind]
    masks = with_weight(pool)
    expected = [plain.fidelity(pool, mask) for mask in masks]
    assert_allclose(recommended(pool).scores(masks)["diversity"], expected, atol=1e-12)
    assert expected[-1] == pytest.approx(0, abs=1e-12)
    for mask in masks[[0, 40, 200]]:
        assert diversity_penalty(pool, mask, "fidelity") == pytest.approx(
            plain.fidelity(pool, mask)
        )
        distance = plain.distance_from_pool(pool, mask)
        assert diversity_measure(pool, mask, "fidelity") == pytest.approx(distance, abs=0, rel=1e-9)


def test_a_large_pool_is_still_compared_whole():
    pool = random_pool(0, 500, 9000)
    mask = np.arange(500) < 3
    assert diversity_penalty(pool, mask, "fidelity") == pytest.approx(plain.fidelity(pool, mask))


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("kind", ["five classes", "weighted probabilities", "values"])
def test_every_search_finds_the_front_of_the_plain_definition(kind, name):
    problem = recommended(POOLS[kind], max_size=4)
    result = minimize(problem, SEARCHES[name](), ("n_eval", 20_000), seed=1)
    assert_allclose(result.F, plain.exact_front(problem), rtol=1e-9)


def test_the_unit_of_the_target_changes_no_subset():
    small, large = (recommended(random_values(0, 9, scale=scale)) for scale in (1e-9, 1e12))
    assert_array_equal(small.pareto_set(), large.pareto_set())


def test_equal_members_have_no_penalty():
    votes = Pool([[0, 1, 1]] * 3, [0, 1, 0])
    exact = Pool.from_values([[1, 2, 3]] * 3, [1, 2, 3])
    assert [diversity_penalty(pool, [1, 0, 0], "fidelity") for pool in (votes, exact)] == [0, 0]


def test_extra_scores_are_shown_and_do_not_change_the_search():
    pool, unseen = random_pool(0, 20, n_classes=3), random_pool(1, 20, n_classes=3)
    bare = minimize(recommended(pool), POSSPlus(), ("n_eval", 2000), seed=1)
    shown = recommended(pool, extra_scores=["zero_one", "entropy"])
    result = minimize(shown, POSSPlus(), ("n_eval", 2000), seed=1)
    assert_array_equal(result.F, bare.F)
    table = front_table(result, held_out=unseen)
    assert_allclose(table["zero_one"], [plain.error(pool, mask) for mask in result.X])
    assert_allclose(table["held_out_zero_one"], [plain.error(unseen, mask) for mask in result.X])
    assert_allclose(table["entropy"], [plain.penalty(pool, mask, "entropy") for mask in result.X])
    with pytest.raises(TypeError, match="extra_scores must be a list"):
        recommended(pool, extra_scores="zero_one")
    with pytest.raises(ValueError, match="Did you mean 'zero_one'"):
        recommended(pool, extra_scores=["zeroone"])


def test_an_extra_score_does_not_replace_an_objective_of_the_same_name():
    @Metric
    def brier(y, p):
        return (1 - p[range(len(y)), y]).mean()

    bare, shown = (
        EnsemblePruningProblem(
            POOLS["probabilities"], objectives=[brier, "size"], extra_scores=more
        )
        for more in ([], ["brier"])
    )
    assert_array_equal(shown.evaluate(MASKS), bare.evaluate(MASKS))
    assert shown.objectives == ("brier_2", "size")


def test_the_cost_is_no_extra_score_without_costs():
    with pytest.raises(ValueError, match="needs costs="):
        recommended(POOLS["votes"], extra_scores=["cost"])


def test_its_pick_beats_the_papers_on_unseen_rows():
    gains = []
    for seed in range(6):
        X, y = make_classification(5000, n_informative=8, flip_y=0.05, random_state=seed)
        forest = RandomForestClassifier(60, random_state=seed).fit(X[:600], y[:600])
        pool, unseen = (
            Pool.from_estimator(forest, X[rows], y[rows])
            for rows in np.split(np.arange(600, 5000), [200])
        )
        problems = (
            EnsemblePruningProblem(pool, mu=1),
            EnsemblePruningProblem(pool),
            recommended(pool),
        )
        picks = [
            front_masks(minimize(each, POSSPlus(), ("n_eval", 50_000), seed=1))[-1]
            for each in problems
        ]
        *papers, ours = (subset_error(unseen, mask) for mask in picks)
        gains.append(np.subtract(papers, ours))
    assert (np.mean(gains, axis=0) > 0.005).all()
