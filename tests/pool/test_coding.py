"""Members coded differently from y are refused, and classes that y merely lacks are not."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pepd_pymoo import Pool
from pepd_pymoo.pool import LabelCodingError

CODINGS = [[1, 2], [-1, 1], [2, 4], [1, 2, 3], [-1, 0, 1], [0, 1, 3], range(1, 27), range(3, 10)]


def noisy_members(rng, shares, n_samples, n_members=10, accuracy=0.8):
    """Return class indices: of members that guess when they do not know, and the true ones."""
    shares = np.divide(shares, np.sum(shares))
    truth = rng.choice(len(shares), n_samples, p=shares)
    guesses = rng.choice(len(shares), (n_members, n_samples), p=shares)
    return np.where(rng.random(guesses.shape) < accuracy, truth, guesses), truth


@pytest.mark.parametrize("labels", CODINGS)
@pytest.mark.parametrize("miscoded", [slice(None), slice(4, 5), slice(4, None)])
def test_class_indices_are_refused(labels, miscoded):
    labels = np.array(labels)
    votes, truth = noisy_members(np.random.default_rng(0), np.ones(len(labels)), 200)
    predictions = labels[votes]
    predictions[miscoded] = votes[miscoded]
    with pytest.raises(ValueError, match=f"'member_{miscoded.start or 0}'.*mixed.*classes="):
        Pool(predictions, labels[truth])

    pool = Pool(predictions, labels[truth], classes=np.union1d(labels, votes))
    assert_array_equal(pool.classes[pool.votes], predictions)


@pytest.mark.parametrize("labels", CODINGS)
def test_original_labels_against_an_encoded_y_are_refused(labels):
    votes, truth = noisy_members(np.random.default_rng(0), np.ones(len(labels)), 200)
    votes[7] = np.array(labels)[votes[7]]
    with pytest.raises(ValueError, match=r"'member_7'.*mixed"):
        Pool(votes, truth)


@pytest.mark.parametrize("shares", [[1, 19], [19, 1]])
@pytest.mark.parametrize("labels", [[-1, 1], [1, 2]])
def test_one_miscoded_member_is_found_on_skewed_data(labels, shares):
    votes, truth = noisy_members(np.random.default_rng(0), shares, 200)
    predictions = np.take(labels, votes)
    predictions[3] = votes[3]
    with pytest.raises(ValueError, match=r"'member_3'.*mixed"):
        Pool(predictions, np.take(labels, truth))


@pytest.mark.parametrize("step", [1, -1], ids=["first class common", "first class rare"])
def test_indices_are_found_when_y_lacks_many_classes(step):
    votes, truth = noisy_members(np.random.default_rng(0), 1 / np.arange(1, 301)[::step], 400)
    with pytest.raises(ValueError, match="mixed"):
        Pool(votes, truth + 1)


@pytest.mark.parametrize(
    ("predictions", "y"),
    [
        ([[0, 1, 0, 1]], [1, 2, 1, 2]),
        ([[0, 1, 1, 1]], [-1, 1, -1, 1]),
        ([[1, 2, 1, 2], [0, 1, 0, 1]], [1, 2, 1, 2]),
        ([[0, 0], [0, 0]], [1, 2]),
        ([[0, 1]], ["a", "b"]),
        ([["0", "1"]], [0, 1]),
        ([["a", "b"], [0, 1]], ["a", "b"]),
        ([[b"a", b"b"]], ["a", "b"]),
        ([["yes", "no", "no"]], ["Y", "N", "N"]),
        ([["a", "b", "a", "b"], ["A", "B", "B", "B"]], ["a", "b", "a", "b"]),
    ],
)
def test_tiny_miscoded_pools_are_refused(predictions, y):
    with pytest.raises(ValueError, match="mixed"):
        Pool(predictions, y)


@pytest.mark.parametrize(
    ("predictions", "y"),
    [
        ([[1]], [1]),
        ([[0]], [1]),
        ([["a"], ["b"], ["c"]], ["b"]),
        ([[0, 0, 0], [0, 1, 0]], [1, 1, 1]),
        ([[1, 1, 1], [1, 1, 1]], [0, 1, 2]),
        ([[1, 0, 1, 0]], [0, 1, 0, 1]),
        ([[1, 2, 1, 2], [0, 0, 0, 0]], [1, 2, 1, 2]),
        ([[1, 2, 0, 2]], [1, 2, 1, 2]),
        ([[0, 1, 3, 0]], [0, 1, 2, 0]),
        ([[4, 1, 2, 3]], [0, 1, 2, 3]),
        ([["a", "b", "d"], ["a", "a", "b"]], ["a", "b", "c"]),
    ],
)
def test_degenerate_pools_just_work(predictions, y):
    pool = Pool(predictions, y)
    assert pool.classes[pool.votes].tolist() == predictions
    assert pool.classes[pool.truth].tolist() == y


@pytest.mark.parametrize("n_classes", [3, 5, 26, 300])
@pytest.mark.parametrize("n_samples", [30, 300])
@pytest.mark.parametrize("accuracy", [0, 0.5, 0.95])
def test_rare_classes_are_never_taken_for_another_coding(n_classes, n_samples, accuracy):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        shares = rng.permutation(np.arange(1, n_classes + 1) ** -1.5)
        votes, truth = noisy_members(rng, shares, n_samples, accuracy=accuracy)
        votes[0] = rng.integers(n_classes)
        first = seed % 2
        pool = Pool(votes + first, truth + first)
        assert_array_equal(pool.classes, np.union1d(votes, truth) + first)


def test_an_id_or_a_feature_is_no_member():
    y = np.arange(40) % 2
    with pytest.raises(LabelCodingError, match="'age'") as refusal:
        Pool({"tree": y, "age": np.arange(40) // 2}, y)
    assert "from_estimator" in str(refusal.value)
    assert "from_estimator" not in refusal.value.reason
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_an_always_wrong_member_among_many_classes_just_works():
    votes, truth = noisy_members(np.random.default_rng(0), np.ones(300), 200)
    votes[0] = (truth + 1) % 300
    pool = Pool(votes, truth)
    assert not (pool.votes[0] == pool.truth).any()
