import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import metric, random_library, random_pool

from pepd_pymoo import EnsemblePruningProblem, Pool, blend

CASES = [("squared", 0), ("absolute", 0), ("brier", 3), ("log_loss", 2), ("log_loss", 4)]
RANKED = [("roc_auc", 2), ("roc_auc", 3)]


def answers(pool):
    return pool.values if pool.is_regression else pool.probabilities


def exact_front(pool, error, **settings):
    problem = EnsemblePruningProblem(pool, 1, error=error, weights="fitted", **settings)
    return problem.pareto_front()[::-1]


@pytest.mark.kernels
@pytest.mark.parametrize("row_weights", [False, True])
@pytest.mark.parametrize(("error", "n_classes"), CASES + RANKED)
def test_every_point_has_the_error_that_scikit_learn_finds(error, n_classes, row_weights):
    pool = random_library(0, 12, 300, n_classes, row_weights=row_weights)
    mix = blend(pool, error)
    assert len(mix.points) > 3
    assert (mix.front["size"].diff()[1:] > 0).all()
    assert (mix.front["error"].diff()[1:] < 0).all()
    for point in mix.points:
        assert (point.weights >= 0).all()
        assert point.weights.sum() == pytest.approx(1, abs=1e-14)
        assert point.error == pytest.approx(metric(error, pool, point.apply(answers(pool))), 1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("error", "n_classes"), CASES)
def test_the_front_is_that_of_enumeration(error, n_classes, seed):
    pool = random_library(seed, 8, 200, n_classes)
    mix = blend(pool, error)
    for lowest, size in exact_front(pool, error):
        tolerance = 3e-3 if error == "absolute" else 1e-7
        assert mix.at(max_size=int(size)).error == pytest.approx(lowest, rel=tolerance)


@pytest.mark.kernels
@pytest.mark.parametrize("max_size", [None, 3])
@pytest.mark.parametrize("seed", range(4))
def test_the_front_of_costs_is_that_of_enumeration(seed, max_size):
    pool, costs = (
        random_library(seed, 10, 200, 0),
        np.random.default_rng(seed).integers(12, size=10),
    )
    front = blend(pool, costs=costs, max_size=max_size).front
    expected = exact_front(pool, "squared", costs=costs, max_size=max_size)
    assert_allclose(front[["error", "cost"]], expected)


def test_limits_hold_and_a_budget_may_be_spent_to_the_last_digit():
    pool = Pool.from_values([[0, 1, 2], [4, 5, 6], [1, 2, 3.1]], [1, 2, 3])
    mix = blend(pool, costs=[0.1, 0.2, 0.31], max_cost=0.3)
    assert_allclose(mix.at(max_cost=0.3).weights, [0.75, 0.25, 0])
    assert mix.at(max_cost=0.29).members == mix.at(max_size=1).members == {"member_0": 1}
    assert blend(random_library(), max_size=2).front["size"].tolist() == [1, 2]


@pytest.mark.kernels
@pytest.mark.parametrize("error", ["squared", "absolute", "log_loss", "roc_auc", "zero_one"])
@pytest.mark.parametrize("members", [[0], [0, 0, 0], [1, 1], [1, 0, 2], [2, 1, 0, 2]])
@pytest.mark.parametrize("costs", [None, 0])
def test_perfect_constant_and_repeated_members(error, members, costs):
    y = np.arange(10) % 2
    outputs = np.array([0.3 + 0.4 * y, [0.5] * 10, y])[members]
    build = Pool.from_values if error in ("squared", "absolute") else Pool.from_probabilities
    mix = blend(build(outputs, y), error, costs=None if costs is None else [0] * len(members))
    assert [point.size for point in mix.points] == [1]
    assert (mix.error < 1e-12) == (
        2 in members or (0 in members and error in ("roc_auc", "zero_one"))
    )


@pytest.mark.parametrize("error", ["squared", "log_loss"])
@pytest.mark.parametrize(
    "limits", [{}, {"max_size": 33}, {"costs": np.arange(70), "max_cost": 999}]
)
def test_blends_of_many_members_end_at_the_best_within_the_limits(error, limits):
    rng = np.random.default_rng(0)
    signal, noise = rng.normal(size=900) * 2, rng.normal(size=(70, 900)) * 2
    pool = Pool.from_values(signal + noise, signal)
    if error == "log_loss":
        chances = 1 / (1 + np.exp(-signal))
        pool = Pool.from_probabilities((chances + noise / 9).clip(0.01, 0.99), signal > 0)
    last = blend(pool, error, **limits).points[-1]
    problem = EnsemblePruningProblem(pool, 1, error=error, weights="fitted")
    mask = last.weights > 0 if limits else np.ones(70, bool)
    assert last.error == pytest.approx(problem.scores(mask)["error"][0], rel=1e-5)
    assert last.size <= limits.get("max_size", 70)
    assert (last.cost or 0) <= 999
    assert last.size > 30 or error == "log_loss"


def test_a_seed_decides_the_sample_of_a_large_pool():
    pool = random_library(0, 8, 40_000)
    first, again, other = (blend(pool, random_state=seed) for seed in (0, 0, 1))
    assert_array_equal(first.weights, again.weights)
    assert_allclose(first.front["error"], other.front["error"], rtol=1e-6)


def test_the_pick_leaves_out_a_member_that_gains_next_to_nothing():
    residuals = np.array([[1, -1, 1, -1], [9, 7.02, 9, 7.02]]).repeat(50, axis=1)
    mix = blend(Pool.from_values(residuals, np.zeros(200)))
    assert (mix.size, mix.points[-1].size) == (1, 2)


def test_the_auc_finds_members_that_rank_well_on_any_scale():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    scores = y + rng.normal(size=(6, 2000)) * np.c_[[1, 1, 3, 3, 3, 3]]
    chances = np.vstack(
        [0.9 + scores[0] / 1e3, 0.1 + scores[1] / 1e2, 1 / (1 + np.exp(-scores[2:] / 9))]
    )
    pool = Pool.from_probabilities(chances, y)
    even = metric("roc_auc", pool, np.c_[y, scores[0] + scores[1]])
    assert blend(pool, "roc_auc", max_size=2).error == pytest.approx(even, abs=1e-3)


def test_new_rows_may_come_in_any_form():
    pool, new = random_library(n_classes=2), random_library(1, n_samples=30).positive
    mix = pickle.loads(pickle.dumps(blend(pool).at(max_size=3)))
    expected, frame = mix.weights @ new, pd.DataFrame(new.T, columns=pool.names)
    frame.index += 100
    shuffled = {name: frame[name][:: -1 if i else 1] for i, name in enumerate(mix.members)}
    for given in (new, list(new), frame, frame.iloc[:, ::-1], frame.T[::-1], shuffled):
        assert_allclose(mix.apply(given), expected)
    assert_allclose(mix.apply(np.stack([1 - new, new], 2)), np.c_[1 - expected, expected])


def test_columns_of_classes_are_read_by_name():
    chances, classes = random_library(n_classes=3).probabilities, np.array(["a", "b", "c"])
    mix = blend(Pool.from_probabilities(chances, classes[random_library(n_classes=3).y]))
    frames = [pd.DataFrame(each, columns=classes).iloc[:, ::-1] for each in chances]
    assert_allclose(mix.apply(frames), np.tensordot(mix.weights, chances, 1))


def test_labels_give_a_weighted_vote():
    votes = random_pool(n_classes=3)
    labels = np.array(["a", "b", "c"])
    mix = blend(Pool(labels[votes.votes], labels[votes.y]))
    shares = np.tensordot(mix.weights, np.eye(3)[votes.votes], 1)
    assert mix.metric == "brier"
    assert_array_equal(mix.apply(labels[votes.votes]), labels[shares.argmax(axis=1)])


def test_members_that_were_certain_on_the_pools_rows_may_doubt_on_new_ones():
    soft = random_library(n_classes=3)
    mix = blend(Pool.from_probabilities(np.eye(3)[soft.votes], soft.y))
    assert_allclose(mix.apply(soft.probabilities), np.tensordot(mix.weights, soft.probabilities, 1))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_weights_that_were_fitted_to_votes_refuse_probabilities(n_classes):
    soft = random_library(n_classes=n_classes)
    mix = pickle.loads(pickle.dumps(blend(Pool(soft.votes, soft.y))))
    for given in soft.probabilities, soft.probabilities[:, :, 1]:
        with pytest.raises(ValueError, match=r'fitted to votes.*voting="soft"'):
            mix.apply(given)
    assert_array_equal(mix.apply(1.0 * soft.votes), mix.apply(soft.votes))


def test_certain_probabilities_give_a_mean_and_not_a_vote():
    votes = random_pool()
    mix = blend(Pool.from_probabilities(1.0 * votes.votes, votes.y))
    assert_allclose(mix.apply(1.0 * votes.votes), mix.weights @ votes.votes)


def test_a_members_name_is_not_taken_for_a_class():
    pool = random_library()
    frame = pd.DataFrame(pool.positive[4:6].T, columns=["model_a", "model_b"])
    mix = blend(Pool.from_probabilities(frame.T, np.array(["a", "b"])[pool.y]))
    assert mix.size == 2
    assert_allclose(mix.apply(frame), frame @ mix.weights)


def test_several_labels_for_each_row():
    pool = random_pool(n_labels=3, soft=True)
    mix, chances = blend(pool, "roc_auc"), pool.positive.reshape(12, -1, 3)
    assert mix.error == pytest.approx(metric("roc_auc", pool, mix.apply(chances)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.full((5, 10), 0.5), "each of the pool's 10 members"),
        ({"member_2": [0.5]}, "nothing for member"),
        (np.full((10, 5), 1.5), "between 0 and 1"),
        (np.full((10, 5), np.nan), "'nan' is no probability"),
        ([[0.5] * (1 + i) for i in range(10)], "the same rows"),
        ([0.5] * 10, "a row or more"),
        (pd.DataFrame(0.5, range(10), list("abcdefghij")), "named after a member"),
        (np.full((10, 5, 4), 0.25), "expected"),
    ],
)
def test_wrong_predictions_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        blend(random_library()).apply(given)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"error": "auc"}, "Did you mean 'roc_auc'"),
        ({"error": "squared"}, "is for regressors"),
        ({"max_size": 0}, "at least 1"),
        ({"max_cost": 3}, "needs costs"),
        ({"max_cost": 0.5, "costs": [1] * 10}, "the least cost is 1"),
        ({"max_cost": np.nan, "costs": [1] * 10}, "max_cost is nan"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        blend(random_library(), **settings)


def test_blending_loads_neither_pandas_nor_scikit_learn():
    script = """
import sys
from pepd_pymoo import Pool, blend
blend(Pool.from_values([[0, 1], [2, 4]], [1, 2])).apply([[1], [2]])
assert not {"pandas", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
