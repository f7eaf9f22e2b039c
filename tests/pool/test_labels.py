"""Pools built from labels."""

import copy
import enum
import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pepd_pymoo import Pool
from pepd_pymoo.pool import MAX_MEMBERS, MAX_VOTES

VOTES = [[0, 1, 2, 2], [0, 0, 2, 1], [1, 1, 0, 2]]
TRUTH = [0, 1, 2, 1]
Suit = enum.Enum("Suit", "CLUBS HEARTS SPADES")


def arrays_of(pool):
    return [value for value in vars(pool).values() if isinstance(value, np.ndarray)]


@pytest.fixture
def full_pool():
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], size=(3, 4))
    return Pool.from_probabilities(
        np.asfortranarray(probabilities), TRUTH, member_weights=[1, 2, 0], sample_weight=TRUTH
    )


@pytest.mark.parametrize(
    "labels",
    [[-5, 0, 7], [1.0, 2.0, 9.0], ["NA", "None", "nan"], [b"a", b"b", b"c"], [0, 2**62, 2**62 + 1]],
)
@pytest.mark.parametrize(
    "container",
    [
        list,
        tuple,
        np.array,
        pd.Series,
        pd.Index,
        pd.array,
        pd.Categorical,
        lambda row: np.array(row, dtype=object),
        lambda row: pd.Series(row, index=[3, 2, 1, 0], dtype="category"),
        lambda row: np.array(row)[:, None],
        lambda row: pd.DataFrame({"label": row}),
    ],
)
def test_any_labels_in_any_container_give_the_same_codes(labels, container):
    def wrap(codes):
        return container([labels[code] for code in codes])

    pool = Pool([wrap(row) for row in VOTES], wrap(TRUTH))
    assert pool.votes.tolist() == VOTES
    assert pool.truth.tolist() == TRUTH
    assert pool.classes.tolist() == labels
    assert pool.y.tolist() == [labels[code] for code in TRUTH]
    assert (pool.n_members, pool.n_samples, pool.n_outputs, pool.n_classes) == (3, 4, 1, 3)


@pytest.mark.parametrize("dtype", ["int8", "uint64", ">i4", "float16", "float32", "U1", "T"])
def test_every_array_dtype_gives_the_same_codes(dtype):
    pool = Pool(np.array(VOTES).astype(dtype), np.array(TRUTH).astype(dtype))
    assert pool.votes.tolist() == VOTES
    assert_array_equal(pool.y, np.array(TRUTH).astype(dtype))


@pytest.mark.parametrize(
    ("dtype", "labels"),
    [
        ("int8", range(-128, 128)),
        ("int8", [-128, 0, 127]),
        ("uint8", range(250, 256)),
        ("int16", range(-150, 150)),
        ("int64", range(2**62, 2**62 + 3)),
        ("uint64", [0, 2**64 - 2, 2**64 - 1]),
        ("float16", [-2048, 1, 60000]),
    ],
)
def test_whole_numbers_are_coded_rightly_at_the_ends_of_their_type(dtype, labels):
    labels = np.array(labels, dtype)
    votes = np.random.default_rng(0).integers(len(labels), size=(3, len(labels)))
    votes[0] = len(labels) - 1
    assert_array_equal(Pool(labels[votes], labels).votes, votes)
    assert_array_equal(Pool(labels[votes], labels, classes=labels[::-1]).votes, votes.max() - votes)


def test_labels_without_an_order_work():
    suits = list(Suit)
    pool = Pool([[suits[code] for code in row] for row in VOTES], [suits[code] for code in TRUTH])
    assert pool.votes.tolist() == VOTES


def test_equal_numbers_are_one_class_in_the_type_of_y():
    pool = Pool([[1.0, 0.0], [1, True], [np.int8(0), np.float32(1)]], np.array([True, False]))
    assert pool.votes.tolist() == [[1, 0], [1, 1], [0, 1]]
    assert pool.predict().dtype == bool
    assert Pool([[1.0, 2.0, 3.0]], [1, 2, 2]).y.dtype.kind == "i"


def test_a_class_that_the_dtype_of_y_cannot_hold_is_kept():
    assert Pool([[0, 1, 300]], np.int8([0, 1, 1])).classes.tolist() == [0, 1, 300]
    assert Pool([["a", "b", "long"]], np.array(["a", "b", "b"])).predict()[2] == "long"


@pytest.mark.parametrize(("n_classes", "dtype"), [(256, np.uint8), (257, np.uint16)])
def test_codes_take_the_smallest_dtype_even_if_the_last_member_adds_a_class(n_classes, dtype):
    y = np.arange(1, n_classes) * 2
    predictions = np.array([y, y])
    predictions[1, 0] = 5
    pool = Pool(predictions, y)
    assert pool.votes.dtype == pool.truth.dtype == dtype
    assert_array_equal(pool.classes[pool.votes], predictions)
    assert_array_equal(pool.classes, np.unique(predictions))


def test_names_come_from_a_dict_or_a_frame():
    columns = dict(zip("abc", VOTES, strict=True))
    assert Pool(columns, TRUTH).names == ("a", "b", "c")
    assert Pool(pd.DataFrame(columns).T, TRUTH).names == ("a", "b", "c")
    assert Pool(columns, TRUTH, names=[7, 8, 9]).names == ("7", "8", "9")


@pytest.mark.parametrize("seed", range(10))
def test_predict_is_the_weighted_plurality_with_ties_to_the_first_class(seed):
    rng = np.random.default_rng(seed)
    classes = rng.permutation(["a", "b", "c", "d"]).tolist()
    predictions, weights = rng.choice(classes, (7, 30)), rng.integers(1, 3, 7)
    mask = (rng.random(7) < 0.5) | (np.arange(7) == 3)
    pool = Pool(predictions, predictions[0], classes=classes, member_weights=weights)

    counts = [Counter(np.repeat(row, weights[mask])) for row in predictions[mask].T]
    assert pool.predict(mask).tolist() == [max(classes, key=count.__getitem__) for count in counts]
    shares = [[count[label] / count.total() for label in classes] for count in counts]
    assert_allclose(pool.predict_proba(mask), shares)
    assert_array_equal(pool.select(mask).predict_proba(), pool.predict_proba(mask))


def test_multilabel_cells_are_row_major():
    predictions = np.random.default_rng(0).integers(2, size=(5, 6, 3))
    y = np.asfortranarray(predictions[0])
    pool = Pool(predictions, y, sample_weight=range(6))
    assert (pool.n_samples, pool.n_outputs, pool.n_classes) == (6, 3, 2)
    assert_array_equal(pool.votes, predictions.reshape(5, 18))
    assert_array_equal(pool.truth, y.ravel())
    assert_array_equal(pool.y, y)
    assert_array_equal(pool.predict(), predictions.sum(axis=0) >= 3)
    assert_allclose(pool.predict_proba(), predictions.mean(axis=0))
    assert repr(pool) == "Pool(5 members, 6 rows, 3 labels, hard votes)"


def test_equal_weights_are_dropped():
    pool = Pool(VOTES, TRUTH, member_weights=[2, 2, 2], sample_weight=[0.1] * 4)
    assert pool.member_weights is None
    assert pool.sample_weight is None
    assert Pool(VOTES, TRUTH, member_weights=[2, 1, 2]).select([1, 0, 1]).member_weights is None


def test_members_without_weight_tie_and_make_no_pool(full_pool):
    assert_allclose(full_pool.predict_proba([0, 0, 1]), 1 / 3)
    with pytest.raises(ValueError, match="all zero"):
        full_pool.select([0, 0, 1])


@pytest.mark.parametrize("method", ["select", "predict", "predict_proba"])
@pytest.mark.parametrize("mask", [[0, 0, 0], [0, 1], [0, 1, 2]])
def test_bad_masks_are_refused(full_pool, method, mask):
    with pytest.raises(ValueError, match="mask"):
        getattr(full_pool, method)(mask)


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_arrays_stay_read_only_and_contiguous(full_pool, protocol):
    restored = pickle.loads(pickle.dumps(full_pool, protocol))
    assert_array_equal(restored.predict_proba(), full_pool.predict_proba())
    for pool in (full_pool, restored, full_pool.select([1, 1, 0])):
        assert_array_equal(pool.votes, pool.probabilities.argmax(axis=2))
        assert len(arrays_of(pool)) == 7
        assert all(a.flags.c_contiguous and not a.flags.writeable for a in arrays_of(pool))


def test_a_pool_cannot_change_and_is_never_copied(full_pool):
    assert copy.copy(full_pool) is copy.deepcopy(full_pool) is full_pool
    with pytest.raises(AttributeError, match="immutable"):
        full_pool.votes = None
    with pytest.raises(AttributeError, match="immutable"):
        del full_pool.votes


def test_a_pool_shares_no_memory_with_its_input():
    given = np.uint8(VOTES), np.uint8(TRUTH), np.arange(3), np.arange(3.0), np.arange(4.0)
    votes, y, classes, member_weights, row_weights = given
    pool = Pool(votes, y, classes=classes, member_weights=member_weights, sample_weight=row_weights)
    assert not any(np.shares_memory(own, other) for own in arrays_of(pool) for other in given)
    assert all(array.flags.writeable for array in given)


@pytest.mark.parametrize("dtype", ["int8", "int64", "U1"])
def test_encoding_needs_little_more_memory_than_the_votes(dtype):
    row = (np.arange(2_000) % 3).astype(dtype)
    predictions = np.broadcast_to(row, (500, row.size))
    tracemalloc.start()
    pool = Pool(predictions, row)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * pool.votes.nbytes


@pytest.mark.parametrize(
    ("predictions", "y", "message"),
    [
        ([], TRUTH, "predictions is empty"),
        ([[]], [], "y needs at least one row"),
        (VOTES, None, "y needs"),
        (TRUTH, TRUTH, r"single member pass \[predictions\]"),
        (np.transpose(VOTES), TRUTH, "transposed"),
        (pd.DataFrame(np.transpose(VOTES)), TRUTH, "transposed"),
        (VOTES, TRUTH[:2], r"shape \(4,\), but y has shape \(2,\)"),
        ([TRUTH, TRUTH[:3]], TRUTH, r"'member_1' of predictions has shape \(3,\)"),
        ([[0, 1, [2, 2], 1]], TRUTH, "single labels"),
        ([TRUTH, [0, 1, np.nan, 1]], TRUTH, "'member_1'.* missing label in row 2"),
        ([["a", np.nan]], ["a", "b"], "missing label in row 1"),
        ([pd.array([0, 1, pd.NA, 1])], TRUTH, "missing label in row 2"),
        (np.ma.masked_equal(VOTES, 2), TRUTH, "missing label in row 2"),
        (VOTES, [0, None, 2, 1], "y has a missing label in row 1"),
        (VOTES, [0, 0.5, 2, 1], "y holds 0.5"),
        (VOTES, [0, "1", 2, 1], "y mixes numbers"),
        ([[0, 1, np.inf, 1]], TRUTH, "holds inf"),
        ([[0.25, 0.75]], [0, 1], "from_probabilities"),
        (np.eye(3)[VOTES], TRUTH, "from_probabilities"),
        (np.full((1, 2, 2), 0.5), np.eye(2), "from_probabilities"),
        ([np.eye(2)], [[0, 1], [2, 0]], "multi-label, with only 0 and 1"),
        ([-np.eye(2)], np.eye(2), "multi-label, with only 0 and 1"),
    ],
)
def test_bad_labels_are_refused(predictions, y, message):
    with pytest.raises(ValueError, match=message):
        Pool(predictions, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["a", "b"]}, "one name per member"),
        ({"names": [1, "1", 2]}, "'1' appears 2 times"),
        ({"names": "abc"}, "names must be a list"),
        ({"classes": [0, 1]}, "label 2, which is not in classes"),
        ({"classes": [0, 1, 1.0, 2]}, "each class once"),
        ({"classes": 3}, "classes must be a list"),
        ({"classes": ["0", "1", "2"]}, "not in classes"),
        ({"member_weights": [1, -1, 1]}, "member_weights.* member 'member_1' has -1"),
        ({"member_weights": [1, 1, np.nan]}, "member 'member_2' has nan"),
        ({"member_weights": [1, None, 1]}, "member 'member_1' has None"),
        ({"member_weights": ["big", 1, 1]}, "member 'member_0' has 'big'"),
        ({"member_weights": [1, 1]}, "one number per member"),
        ({"member_weights": [0, 0, 0]}, "all zero"),
        ({"member_weights": [1e308, 1e308, 1]}, "overflows"),
        ({"sample_weight": [1, 1, np.inf, 1]}, "sample_weight.* row 2 has inf"),
        ({"sample_weight": "balanced"}, "one number per row"),
        ({"sample_weight": np.zeros(4)}, "all zero"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Pool(VOTES, TRUTH, **options)


def test_member_values_are_matched_by_name():
    votes = {"a": TRUTH, "b": TRUTH}
    pool = Pool(votes, TRUTH, member_weights=pd.Series({"b": 2, "a": 0}))
    assert pool.member_weights.tolist() == [0, 2]
    with pytest.raises(ValueError, match="member_weights has no value for member 'a'"):
        Pool(votes, TRUTH, member_weights={"b": 2})


def test_pools_past_the_limits_are_refused():
    assert Pool(np.zeros((MAX_MEMBERS, 1)), [0]).n_members == MAX_MEMBERS
    with pytest.raises(ValueError, match="limit is 5,000"):
        Pool(np.zeros((MAX_MEMBERS + 1, 1)), [0])
    predictions = np.broadcast_to(0, (1_000, MAX_VOTES // 1_000 + 1))
    with pytest.raises(ValueError, match="limit is 1,000,000,000"):
        Pool(predictions, predictions[0])
