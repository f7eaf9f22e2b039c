"""An ensemble is pruned alike in any wrappers, and whatever the scale of its rows' weights."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification, make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from pepd_pymoo import (
    ParetoPrunedClassifier,
    ParetoPrunedRegressor,
    Pool,
    keep_members,
    prune,
    pruning_report,
)

QUICK = {"termination": ("n_eval", 300), "random_state": 0}
X, Y = make_classification(600, 6, n_informative=4, weights=[0.7], flip_y=0.1, random_state=0)
LABELS = np.array(["no", "yes"])[Y]
FEATURES, LOGS = make_friedman1(600, 5, noise=1, random_state=0)
PRICES = np.exp(LOGS / 4)
OLD, NEW = slice(400), slice(400, None)
FOREST = ensemble.RandomForestClassifier(20, min_samples_leaf=3, random_state=0)
REGRESSOR = ensemble.RandomForestRegressor(20, random_state=0)
THRESHOLDS = {
    "fixed": lambda inner: FixedThresholdClassifier(inner, threshold=0.2),
    "tuned": lambda inner: TunedThresholdClassifierCV(inner, scoring="balanced_accuracy", cv=2),
}
FROM_1_10 = "categorical_features" in FOREST.get_params()
needs_categories = pytest.mark.skipif(not FROM_1_10, reason="needs scikit-learn 1.10")


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def on_logs(model):
    return TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)


@pytest.mark.parametrize("nest", [lambda m: scaled(on_logs(m)), lambda m: on_logs(scaled(m))])
def test_a_wrapped_forest_is_pruned_as_the_bare_one_on_its_own_rows(nest):
    full = nest(clone(REGRESSOR)).fit(FEATURES[OLD], PRICES[OLD])
    rows = StandardScaler().fit(FEATURES[OLD]).transform(FEATURES)
    bare = clone(REGRESSOR).fit(rows[OLD], np.log(PRICES[OLD]))
    expected = prune(bare, rows[NEW], np.log(PRICES[NEW]), 4, **QUICK).predict(rows)
    before = full.predict(FEATURES)
    small = prune(full, FEATURES[NEW], PRICES[NEW], 4, **QUICK)
    assert type(small) is type(full)
    assert_allclose(pickle.loads(pickle.dumps(small)).predict(FEATURES), np.exp(expected))
    frozen = ParetoPrunedRegressor(FrozenEstimator(full), 4, **QUICK)
    assert_allclose(frozen.fit(FEATURES[NEW], PRICES[NEW]).predict(FEATURES), np.exp(expected))
    small.fit(FEATURES[:50] + 1, PRICES[:50])
    assert_array_equal(full.predict(FEATURES), before)


def test_a_tolerance_holds_on_the_scale_of_the_targets():
    X, logs = make_friedman1(6000, 5, noise=1, random_state=0)
    full = on_logs(clone(REGRESSOR).set_params(n_estimators=40)).fit(
        X[:700], np.exp(logs[:700] / 8)
    )
    small = prune(full, X[:700], np.exp(logs[:700] / 8), tolerance=0.1, random_state=0)
    before, after = (1 - model.score(X[700:], np.exp(logs[700:] / 8)) for model in (full, small))
    assert after < 1.1 * before
    assert small.regressor_.n_estimators < 15


def test_an_estimator_trains_through_the_wrappers_with_its_weights():
    weights, template = 1.0 + np.arange(600) % 3, on_logs(scaled(REGRESSOR))
    model = ParetoPrunedRegressor(template, 4, **QUICK).fit(FEATURES, PRICES, weights)
    full = clone(template).fit(FEATURES, PRICES, randomforestregressor__sample_weight=weights)
    small = prune(full, FEATURES, PRICES, 4, sample_weight=weights, **QUICK)
    assert_allclose(model.predict(FEATURES), small.predict(FEATURES))


def test_the_folds_of_a_vote_answer_on_the_scale_of_the_full_model():
    vote = ensemble.VotingRegressor([("linear", LinearRegression())])
    template, order = TransformedTargetRegressor(vote, transformer=StandardScaler()), LOGS.argsort()
    rows, y = FEATURES[order], LOGS[order]  # Each fold sees another mean.
    model = ParetoPrunedRegressor(template, error="squared", **QUICK).fit(rows, y)
    errors = cross_val_predict(template, rows, y, cv=KFold(5)) - y
    assert_allclose(model.front_["selection_loss"], np.mean(errors**2) / y.var())


@pytest.mark.parametrize("inner", [FOREST, scaled(FOREST), CalibratedClassifierCV(FOREST, cv=2)])
@pytest.mark.parametrize("kind", THRESHOLDS)
def test_the_threshold_is_kept(kind, inner):
    template = THRESHOLDS[kind](inner)
    full = clone(template).fit(X[OLD], LABELS[OLD])
    threshold = getattr(full, "best_threshold_", 0.2)
    for small in (
        prune(full, X[OLD], LABELS[OLD], 5, **QUICK),
        ParetoPrunedClassifier(FrozenEstimator(full), 5, **QUICK).fit(X[OLD], LABELS[OLD]),
        ParetoPrunedClassifier(clone(full), 5, **QUICK).fit(X[OLD], LABELS[OLD]),
    ):
        plain = getattr(small, "pruned_estimator_", small)
        assert type(plain) is type(full)
        assert pruning_report(plain, plain, X, LABELS, n_draws=1).table["members"]["pruned"] <= 5
        threshold = getattr(plain, "best_threshold_", 0.2) if small is not plain else threshold
        assert_array_equal(small.predict(X) == "yes", small.predict_proba(X)[:, 1] >= threshold)
        assert np.mean(small.predict(X[NEW]) == full.predict(X[NEW])) > 0.8


@pytest.mark.parametrize("hold", [lambda forest: forest, FrozenEstimator])
def test_a_threshold_around_a_fitted_forest_leaves_the_dropped_trees_behind(hold):
    forest = clone(FOREST).fit(X, LABELS)
    small = keep_members(FixedThresholdClassifier(hold(forest), threshold=0.2), np.arange(20) < 2)
    assert len(pickle.dumps(small)) < 0.2 * len(pickle.dumps(forest))
    shares = np.mean([tree.predict_proba(X)[:, 1] for tree in forest.estimators_[:2]], axis=0)
    assert_array_equal(small.predict(X) == "yes", shares >= 0.2)


def test_a_search_stands_for_its_best_model():
    search = GridSearchCV(scaled(FOREST), {"randomforestclassifier__max_depth": [1, 6]}, cv=2)
    model = ParetoPrunedClassifier(search, 4, **QUICK).fit(X, Y)
    assert model.pruned_estimator_[-1].max_depth == 6
    search.fit(X, Y)
    assert_allclose(Pool.from_estimator(search, X, Y).predict_proba(), search.predict_proba(X))


@pytest.mark.parametrize(
    ("wrap", "inner"),
    [
        (THRESHOLDS["fixed"], CalibratedClassifierCV(FOREST, cv=2)),
        (THRESHOLDS["fixed"], FOREST),
        (on_logs, REGRESSOR),
    ],
)
def test_a_pipeline_on_either_side_of_a_wrapper_changes_no_pruning(wrap, inner):
    rows = StandardScaler().fit_transform(X)
    bare = wrap(clone(inner)).fit(rows, 1 + Y)
    expected = prune(bare, rows, 1 + Y, tolerance=0.05, **QUICK).predict(rows)
    for model in (scaled(wrap(clone(inner))), wrap(scaled(clone(inner)))):
        small = prune(model.fit(X, 1 + Y), X, 1 + Y, tolerance=0.05, **QUICK)
        assert_allclose(small.predict(X), expected)


def test_what_cannot_be_reproduced_is_refused():
    full = scaled(on_logs(clone(REGRESSOR))).fit(FEATURES, PRICES)
    with pytest.raises(TypeError, match="transforms the mean"):
        Pool.from_estimator(full, FEATURES, PRICES)
    with np.errstate(invalid="ignore"), pytest.raises(ValueError, match="target transformer"):
        prune(full, FEATURES, PRICES - 5)
    with pytest.raises(TypeError, match="calibrates again"):
        keep_members(CalibratedClassifierCV(FOREST, ensemble=False).fit(X, Y), np.ones(20, bool))


@pytest.mark.parametrize("change", [np.log, lambda y: y / 1000, lambda y: (y - y.mean()) / y.std()])
def test_labels_on_another_scale_are_refused(change):
    for trained, given in ((change(PRICES), PRICES), (PRICES, change(PRICES))):
        full = clone(REGRESSOR).fit(FEATURES[OLD], trained[OLD])
        with pytest.raises(ValueError, match="another scale"):
            prune(full, FEATURES[NEW], given[NEW], 3, **QUICK)


@pytest.mark.parametrize("member", [None, DummyRegressor(), DummyRegressor(strategy="median")])
@pytest.mark.parametrize(
    "y",
    [
        np.r_[PRICES[:-1], 1e9],
        np.r_[1e9, PRICES[1:]],
        PRICES * (np.arange(600) % 6 == 0),
        PRICES - PRICES.mean(),
        PRICES + np.arange(600) / 10,
    ],
    ids=["wild label", "wild in training", "mostly zero", "centred", "trend"],
)
def test_awkward_labels_on_the_same_scale_are_not(y, member):
    full = ensemble.BaggingRegressor(member, random_state=0).fit(FEATURES[OLD], y[OLD])
    assert len(prune(full, FEATURES[NEW], y[NEW], 3, **QUICK).estimators_) <= 3


@pytest.mark.parametrize("weights", [np.ones(200), np.arange(200) % 4])
@pytest.mark.parametrize("model", [FOREST, CalibratedClassifierCV(FOREST, cv=2)])
def test_the_scale_of_the_weights_changes_nothing(model, weights):
    full = clone(model).fit(X[OLD], Y[OLD])
    one, *others = (
        prune(full, X[NEW], Y[NEW], 5, sample_weight=factor * weights, **QUICK).predict_proba(X)
        for factor in (1, 1e-3, 7e5)
    )
    assert_allclose(others, [one, one], atol=1e-6)


def test_groups_are_checked():
    full = clone(FOREST).fit(X, Y)
    for groups, message in (([1, 2], "one label per row"), ([1, None] * 300, "missing in row 1")):
        with pytest.raises(ValueError, match=message):
            prune(full, X, Y, groups=groups)
        with pytest.raises(ValueError, match=message):
            ParetoPrunedClassifier(FOREST).fit(X, Y, groups=groups)


@pytest.mark.parametrize("algorithm", [None, "poss", "nsga2"])
def test_numpy_may_raise_on_every_error(algorithm):
    whole = (10 * X).round()  # Thresholds of zero, next to which lie the smallest floats.
    model = ParetoPrunedClassifier(FOREST, 5, algorithm=algorithm, **QUICK)
    expected = clone(model).fit(whole, Y).predict_proba(whole)
    with np.errstate(all="raise"):
        small = prune(
            model.fit(whole, Y).full_estimator_, whole, Y, 5, algorithm=algorithm, **QUICK
        )
        assert len(model.at(tolerance=0.1).members_) < 20
        assert np.geterr()["under"] == "raise"
    assert_array_equal(small.predict_proba(whole), expected)


def test_a_pool_takes_the_smallest_probabilities_while_numpy_raises():
    answers = np.array([[[0.9999, 5e-324, 1e-310]], [[0.5, 0.5, 1e-320]]])
    with np.errstate(all="raise"):
        pool = Pool.from_probabilities(answers, [0], classes=[0, 1, 2], member_weights=[0.3, 0.7])
        shares = pool.predict_proba()
    assert_allclose(shares, [[0.65, 0.35, 0]], atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_bagged_tree_is_refitted_on_its_own_columns(form):
    full = ensemble.BaggingClassifier(n_estimators=20, max_features=0.5, random_state=0)
    expected = full.fit(X[OLD], Y[OLD]).predict_proba(X[NEW])
    gaps = []
    for refit in (True, False):
        small = prune(full, form(X[OLD]), Y[OLD], 4, refit=refit, **QUICK)
        gaps.append(np.mean((small.predict_proba(X[NEW]) - expected) ** 2))
    assert gaps[0] < 0.7 * gaps[1]


MONTHS = np.random.default_rng(0).integers(1, 13, 600)
BUSY = np.isin(MONTHS, [1, 4, 5, 9, 12]) ^ (X[:, 0] > 1.5)


@needs_categories
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # from the forest's fit
@pytest.mark.parametrize("months", [MONTHS, np.array(list("-abcdefghijkl"))[MONTHS]])
def test_a_forest_with_categorical_splits(months):
    frame = pd.DataFrame({"x": X[:, 0], "month": pd.Categorical(months)})
    full = clone(FOREST).set_params(categorical_features="from_dtype").fit(frame[OLD], BUSY[OLD])
    pool = Pool.from_estimator(full, frame, BUSY)
    assert_allclose(pool.predict_proba(), full.predict_proba(frame))
    small = prune(full, frame[OLD], BUSY[OLD], 5, **QUICK)
    assert small.score(frame[NEW], BUSY[NEW]) > 0.95


@needs_categories
@pytest.mark.parametrize("months", [10 * MONTHS, MONTHS / 10, MONTHS.astype(str)])
@pytest.mark.parametrize("kind", [ensemble.BaggingClassifier, ensemble.AdaBoostClassifier])
def test_trees_that_each_encode_their_categories(kind, months):
    rows = pd.DataFrame({"x": X[:, 0], "month": months}).to_numpy()
    tree = DecisionTreeClassifier(max_depth=3, categorical_features=[1])
    full = kind(tree, n_estimators=10, random_state=0).fit(rows[OLD], BUSY[OLD])
    assert_array_equal(Pool.from_estimator(full, rows, BUSY).predict(), full.predict(rows))
    assert prune(full, rows[OLD], BUSY[OLD], 5, **QUICK).score(rows[NEW], BUSY[NEW]) > 0.95


@needs_categories
def test_calibrated_folds_that_saw_different_categories_are_not_mixed():
    rows = np.column_stack([X[:, 0], np.r_[0, MONTHS[1:]]])  # Only one fold knows month 0.
    forest = clone(FOREST).set_params(categorical_features=[1])
    full = CalibratedClassifierCV(forest, cv=2).fit(rows, BUSY)
    (fold,) = prune(full, rows, BUSY, refit=False, **QUICK).calibrated_classifiers_
    inside = fold.estimator
    assert inside.score(rows, BUSY) > 0.95
    assert inside.predict_proba(rows)[BUSY, 1].mean() > 0.8
    untouched = pruning_report(full, full, rows, BUSY, n_draws=1, random_state=0).random
    assert untouched["size"].max() == 20  # the trees of one fold


@pytest.mark.parametrize("n_rows", [1, 2, 10])
@pytest.mark.parametrize(("n_trees", "method"), [(9, "sigmoid"), (9, "isotonic"), (100, "sigmoid")])
def test_a_few_rows_do_not_spoil_a_calibration(n_rows, n_trees, method):
    rows = np.random.default_rng(0).normal(size=(400, 3))
    y = rows[:, 0] > 0
    forest = ensemble.RandomForestClassifier(n_trees, random_state=0)
    full = CalibratedClassifierCV(forest, method=method, cv=2).fit(rows[:200], y[:200])
    if FROM_1_10 and (n_trees, method) == (9, "sigmoid"):
        with pytest.raises(ValueError, match=r"only 9 trees.*isotonic.*on other rows"):
            prune(full, rows[-n_rows:], y[-n_rows:])
    else:
        small = prune(full, rows[-n_rows:], y[-n_rows:], random_state=0)
        assert np.abs(small.predict_proba(rows) - full.predict_proba(rows)).mean() < 0.06
