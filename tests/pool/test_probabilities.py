"""Pools built from probabilities."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier

from pepd_pymoo import Pool
from pepd_pymoo.pool import MAX_PROBABILITIES

Y = ["b", "a", "c", "a", "b"]


@pytest.fixture
def probabilities():
    return np.random.default_rng(0).dirichlet([1, 1, 1], size=(4, 5))


def test_the_vote_is_the_weighted_mean_in_the_order_of_classes(probabilities):
    classes, weights = np.array(["c", "a", "b"]), [1, 0, 2, 5]
    pool = Pool.from_probabilities(probabilities, Y, classes=classes, member_weights=weights)
    mean = np.average(probabilities, axis=0, weights=weights)
    assert_array_equal(pool.probabilities, probabilities)
    assert_array_equal(pool.votes, probabilities.argmax(axis=2))
    assert pool.truth.tolist() == [2, 1, 0, 1, 2]
    assert_allclose(pool.predict_proba(), mean)
    assert_array_equal(pool.predict(), classes[mean.argmax(axis=1)])


def test_columns_default_to_the_sorted_labels(probabilities):
    pool = Pool.from_probabilities([pd.DataFrame(table) for table in probabilities], Y)
    assert pool.classes.tolist() == ["a", "b", "c"]
    assert_array_equal(pool.probabilities, probabilities)


def test_probabilities_are_kept_only_if_some_member_is_not_one_hot(probabilities):
    probabilities[[0, 1, 3]] = np.eye(3)[probabilities[[0, 1, 3]].argmax(axis=2)]
    pool = Pool.from_probabilities(probabilities, Y)
    assert_array_equal(pool.probabilities, probabilities)
    assert pool.select([1, 1, 0, 1]).probabilities is None
    assert_array_equal(pool.select([0, 1, 1, 0]).probabilities, probabilities[1:3])
    assert Pool.from_probabilities(probabilities[:2], Y).probabilities is None


@pytest.mark.parametrize("n_classes", [2, 3, 26])
def test_rounded_exports_are_rescaled_and_float32_is_kept(n_classes):
    exact = np.random.default_rng(0).dirichlet(np.ones(n_classes), size=(3, 200))
    y = np.arange(200) % n_classes
    rounded = Pool.from_probabilities(exact.round(2), y).probabilities
    assert_allclose(rounded.sum(axis=2), 1)
    assert_allclose(rounded, exact, atol=0.02)
    single = exact.astype(np.float32)
    assert_array_equal(Pool.from_probabilities(single, y).probabilities, single)


@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, pd.DataFrame, lambda p: p[..., None], np.asfortranarray]
)
def test_one_probability_per_row_is_that_of_the_second_class(form):
    positive = np.random.default_rng(0).random((4, 5))
    positive[0] = [0, 1, 1, 0, 1]
    pool = Pool.from_probabilities(form(positive), [*"babab"])
    assert pool.is_soft
    assert pool.predict().tolist() == np.where(positive.mean(axis=0) > 0.5, "b", "a").tolist()
    assert_array_equal(pool.probabilities, np.stack([1 - positive, positive], axis=2))
    assert_array_equal(pool.votes, positive > 0.5)
    assert_array_equal(pickle.loads(pickle.dumps(pool)).positive, positive)
    assert_array_equal(pool.select([0, 1, 1, 0]).probabilities, pool.probabilities[1:3])
    assert not pool.select([1, 0, 0, 0]).is_soft


@pytest.mark.parametrize("step", [1, -1])
def test_members_may_give_one_column_or_two(step):
    positive = np.array([[0.25, 0.5], [0.75, 0.125]])
    members = [positive[0], np.column_stack([1 - positive[1], positive[1]])]
    assert_array_equal(Pool.from_probabilities(members[::step], [0, 1]).positive, positive[::step])


def test_one_probability_per_row_is_stored_once():
    positive = np.random.default_rng(0).random((100, 2_000))
    tracemalloc.start()
    Pool.from_probabilities(positive, np.arange(2_000) % 2).predict()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * positive.nbytes


def test_multilabel_takes_the_probability_of_one():
    positive = np.random.default_rng(0).random((3, 4, 2))
    pool = Pool.from_probabilities(positive, np.zeros((4, 2), dtype=bool))
    assert_array_equal(pool.probabilities[..., 1], positive.reshape(3, 8))
    assert_allclose(pool.probabilities.sum(axis=2), 1)
    assert_allclose(pool.predict_proba(), positive.mean(axis=0))
    assert_array_equal(pool.predict(), positive.mean(axis=0) > 0.5)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([np.nan, 0.5, 0.5], "row 3: 'nan' is no probability"),
        ([None, 0.5, 0.5], "row 3: 'nan' is no probability"),
        ([-0.1, 0.6, 0.5], "row 3: '-0.1' is no probability"),
        ([np.inf, 0, 0], "row 3: 'inf' is no probability"),
        ([20, 30, 50], "row 3: '20' is no probability"),
        ([0.3, 0.3, 0.3], "row 3: .*sum to 0.9,"),
        ([0, 0, 0], "row 3: .*sum to 0,"),
        (["a", 0, 0], "must hold numbers"),
        ([0.5, 0.5], "rows of equal length"),
    ],
)
def test_a_bad_row_is_refused_with_its_member(probabilities, row, message):
    tables = probabilities.tolist()
    tables[2][3] = row
    with pytest.raises(ValueError, match=f"Member 'svm' of probabilities.*{message}"):
        Pool.from_probabilities(tables, Y, names=["tree", "knn", "svm", "net"])


@pytest.mark.parametrize(
    ("reshape", "y", "message"),
    [
        (lambda p: p.swapaxes(0, 1), Y, "transposed"),
        (lambda p: p.swapaxes(1, 2), Y, r"'member_0'.*The axes are"),
        (lambda p: p[..., 1], Y, "a column per class"),
        (lambda p: p, ["a", "a", "b", "b", "a"], "classes="),
        (lambda p: [p[0], p[1, :4]], Y, r"'member_1'.*shape \(4, 3\); expected \(5, 3\)"),
        (lambda p: p, np.eye(5, 2), "probability of 1 for each row and label"),
    ],
)
def test_wrong_shapes_are_refused(probabilities, reshape, y, message):
    with pytest.raises(ValueError, match=message):
        Pool.from_probabilities(reshape(probabilities), y)


def test_too_many_probabilities_are_refused():
    n_samples = MAX_PROBABILITIES // (1_000 * 100) + 1
    probabilities = np.broadcast_to(0.01, (1_000, n_samples, 100))
    with pytest.raises(ValueError, match="limit is 500,000,000"):
        Pool.from_probabilities(probabilities, np.arange(n_samples) % 100)


def test_a_pool_remembers_what_it_was_built_from():
    y = [0, 1, 1]
    certain = [[0.0, 1.0, 0.0], [1.0, 1.0, 1.0]]
    X = [[0], [1], [2]]
    trees = [DecisionTreeClassifier().fit(X, y)] * 2
    for kind, pool in [
        ("labels", Pool(certain, y)),
        ("labels", Pool.from_estimator(trees, X, y)),
        ("values", Pool.from_values(certain, y)),
        ("probabilities", Pool.from_probabilities(certain, y)),
        ("probabilities", Pool.from_probabilities([certain[0], [0.2, 0.7, 0.6]], y)),
        ("probabilities", Pool.from_estimator(trees, X, y, voting="soft")),
    ]:
        derived = pool.with_member_weights([1, 2]).take_rows([0, 1]).select([True, False])
        assert pool.kind == pickle.loads(pickle.dumps(derived)).kind == kind
