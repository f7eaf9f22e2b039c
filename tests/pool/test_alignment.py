"""Pandas objects are matched by their labels, on both axes, or refused with the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier

from pepd_pymoo import Pool

Y = pd.Series([0, 1, 1, 0, 1, 0], index=[12, 7, 30, 4, 9, 21])
WEIGHTS = pd.Series(np.arange(1.0, 7), index=Y.index)
ORDER = [3, 1, 5, 0, 2, 4]
CONSTRUCTORS = [Pool, Pool.from_probabilities, Pool.from_values]


@pytest.mark.parametrize("build", CONSTRUCTORS)
@pytest.mark.parametrize(
    "form",
    [
        lambda member: [Y, member],
        lambda member: {"a": Y.to_numpy(), "b": member.to_frame("vote")},
        lambda member: pd.DataFrame({"a": member, "b": member}).T,
    ],
)
def test_rows_follow_y(build, form):
    pool = build(form(Y.iloc[ORDER]), Y, sample_weight=WEIGHTS[::-1])
    assert_array_equal(pool.predict([0, 1]), Y)
    assert_array_equal(pool.sample_weight, WEIGHTS)


@pytest.mark.parametrize("build", CONSTRUCTORS)
def test_a_fresh_numbering_and_equal_repeated_labels_go_by_position(build):
    fresh, repeated = Y.reset_index(drop=True), Y.set_axis([*"aabbcc"])
    for member, y in [(fresh, Y), (Y, fresh), (repeated, repeated), (Y, Y.to_numpy())]:
        assert_array_equal(build([member], y).predict(), Y)


@pytest.mark.parametrize("build", CONSTRUCTORS)
@pytest.mark.parametrize(
    ("members", "y", "cause"),
    [
        ([Y.rename({7: 8})], Y, "'member_0'.* only one has 8"),
        ([Y.set_axis([*"aabbcc"])], Y.set_axis([*"abcabc"]), "labels repeat"),
        ([Y.set_axis(ORDER)], Y.reset_index(drop=True), "sort_index"),
        ([Y.reset_index(drop=True)], Y.set_axis(ORDER), "sort_index"),
        ([Y, Y[::-1]], Y.to_numpy(), "y has no pandas index"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(build, members, y, cause):
    with pytest.raises(ValueError, match=cause):
        build(members, y)


def test_y_and_weights_follow_x():
    X = pd.DataFrame({"x": Y + 0.5})
    forest = RandomForestClassifier(3, bootstrap=False).fit(X, Y)
    pool = Pool.from_estimator(forest, X, Y.iloc[ORDER], sample_weight=WEIGHTS[::-1])
    assert_array_equal(pool.y, forest.predict(X))
    assert_array_equal(pool.sample_weight, WEIGHTS)
    pool = Pool.from_estimator(forest, X.reset_index(drop=True), Y, sample_weight=WEIGHTS[::-1])
    assert_array_equal(pool.sample_weight, WEIGHTS)


@pytest.mark.parametrize("build", CONSTRUCTORS[:2])
def test_multilabel_columns_follow_y(build):
    y = pd.DataFrame({"a": Y, "b": 1 - Y, "c": 1})
    assert_array_equal(build([y.iloc[ORDER, [2, 0, 1]]], y).predict(), y)
    assert_array_equal(build([y.add_prefix("is_")], y).predict(), y)
    with pytest.raises(ValueError, match="only one has 'd'"):
        build([y.rename(columns={"a": "d"})], y)


@pytest.mark.parametrize("heading", [lambda c: c, str, "p_{}".format, "P({}) of m1".format])
@pytest.mark.parametrize("classes", [range(12), range(1, 13), np.arange(12.0), [*"abcdefghijkl"]])
def test_probability_columns_are_read_by_their_headings(heading, classes):
    table = np.random.default_rng(0).dirichlet(np.ones(12), 24)
    frame = pd.DataFrame(table, columns=[heading(c) for c in classes])
    shuffled = frame.sample(frac=1, axis=1, random_state=0)
    pool = Pool.from_probabilities([shuffled, frame], np.tile(classes, 2))
    assert_array_equal(pool.probabilities, [table, table])


@pytest.mark.parametrize("headings", [["Dog", "Cat"], ["p1", "p0"], [1, 0]])
def test_headings_may_differ_in_case_or_count_the_classes(headings):
    frame = pd.DataFrame([[0.25, 0.75], [0.875, 0.125]], columns=headings)
    assert Pool.from_probabilities([frame], ["cat", "dog"]).positive.tolist() == [[0.25, 0.875]]


def test_headings_may_add_and_omit_classes():
    wide = pd.DataFrame({"fox": [0.5, 0], "dog": [0.25, 1], "cat": [0.25, 0]})
    narrow = pd.DataFrame({"fox": [0.25, 0], "cat": [0.75, 1]})
    pool = Pool.from_probabilities([wide, narrow], ["cat", "dog"])
    assert pool.classes.tolist() == ["cat", "dog", "fox"]
    assert pool.probabilities[:, 0].tolist() == [[0.25, 0.25, 0.5], [0.75, 0, 0.25]]


def test_a_lone_column_may_name_its_class():
    frame = pd.DataFrame({"no": [0.25, 0.875], "yes": [0.75, 0.125]})
    pool = Pool.from_probabilities([frame["no"], frame[["no"]], frame["yes"]], ["yes", "no"])
    assert pool.positive.tolist() == [[0.75, 0.125]] * 3


def test_headings_that_name_no_class_must_agree_with_each_other():
    frame = pd.DataFrame({"healthy": [0.25, 0.875], "ill": [0.75, 0.125]})
    pool = Pool.from_probabilities([frame, frame[["ill", "healthy"]]], [1, 0])
    assert pool.positive.tolist() == [[0.75, 0.125]] * 2
    with pytest.raises(ValueError, match="Head each column with its class"):
        Pool.from_probabilities([frame], ["ill", "well"])
    with pytest.raises(ValueError, match="classes has another order"):
        Pool.from_probabilities([frame.set_axis([0, 1], axis=1)], [1, 0], classes=[1, 0])


def test_masks_and_weights_follow_the_members_names():
    weights = pd.Series({"c": 3, "a": 1, "b": 2})
    pool = Pool({"a": Y, "b": Y, "c": 1 - Y}, Y, member_weights=weights)
    assert pool.member_weights.tolist() == [1, 2, 3]
    assert pool.select(weights > 2).names == ("c",)
    assert_array_equal(pool.predict(weights > 2), 1 - Y)
    with pytest.raises(ValueError, match="names reorders"):
        Pool({"a": Y, "b": Y}, Y, names=["b", "a"])


def weights_as_read(weights, names):
    return Pool(dict.fromkeys(names, Y), Y, member_weights=weights).member_weights.tolist()


def test_member_values_follow_numbers_and_names():
    weights = pd.Series([30, 10, 20])
    for names in ("abc", "012"):
        assert weights_as_read(weights.sort_values(), names) == [30, 10, 20]
    assert weights_as_read(weights.set_axis([7, 5, 6]), "57") == [10, 30]
    assert weights_as_read(pd.DataFrame({"weight": {"b": 1, "a": 2}}), "ab") == [2, 1]
    for labels, cause in [("xyz", "no value for member 'a'"), ("abz", "'c'"), ("abca", "repeats")]:
        with pytest.raises(ValueError, match=cause):
            weights_as_read(pd.Series(1, index=[*labels]), "abc")
