"""Refitted trees: closer to the full model, and still a plain scikit-learn model."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification, make_friedman1
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pepd_pymoo import ParetoPrunedClassifier, prune

X, y = make_classification(3000, 10, n_informative=6, n_classes=3, random_state=0)
X = X.astype(np.float32)
FORESTS = {
    "forest": ensemble.RandomForestClassifier(30, random_state=0),
    "extra": ensemble.ExtraTreesClassifier(30, max_leaf_nodes=200, random_state=0),
    "bagging": ensemble.BaggingClassifier(n_estimators=30, max_features=0.7, random_state=0),
}
FORMS = {
    "dense": lambda X: X,
    "sparse": lambda X: sparse.csr_array(X * (X > 0)),
    "gaps": lambda X: np.where(np.abs(X) < 0.2, np.nan, X),
}


@pytest.fixture(scope="module")
def forest():
    return ensemble.RandomForestClassifier(30, random_state=0).fit(X[:600], y[:600])


@pytest.mark.kernels
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", FORESTS)
def test_refitted_trees_come_closer_to_the_full_model(kind, form):
    seen, new = FORMS[form](X[:600]), FORMS[form](X[600:])
    full = FORESTS[kind].fit(seen, y[:600])
    before = pickle.dumps(full.estimators_[0].tree_.value), full.predict_proba(new)
    refitted, trained = (
        prune(full, seen, y[:600], 4, refit=refit, random_state=0).predict_proba(new)
        for refit in (True, False)
    )
    assert np.mean((refitted - before[1]) ** 2) < 0.75 * np.mean((trained - before[1]) ** 2)
    assert refitted.min() >= 0
    assert_allclose(refitted.sum(axis=1), 1, rtol=1e-12)
    assert_array_equal(full.predict_proba(new), before[1])


@pytest.mark.parametrize("settings", [{"refit": False}, {"error": "brier"}, {"error": "zero_one"}])
def test_otherwise_the_trees_stay_as_trained(settings, forest):
    trained = {tree.random_state: tree for tree in forest.estimators_}
    small = prune(forest, X[600:900], y[600:900], 4, termination=("n_eval", 500), **settings)
    for tree in small.estimators_:
        assert_array_equal(tree.tree_.value, trained[tree.random_state].tree_.value)


def test_a_refitted_tree_is_sound(forest):
    small = prune(forest, X[:600], y[:600], 4, random_state=0)
    assert b"pepd_pymoo" not in pickle.dumps(small)
    trained = {tree.random_state: tree.tree_.node_count for tree in forest.estimators_}
    for member in small.estimators_:
        tree, paths = member.tree_, member.decision_path(X[:600])
        assert tree.node_count == 2 * tree.n_leaves - 1 <= trained[member.random_state]
        assert paths.sum(axis=1).max() - 1 == member.get_depth()
        ends = tree.children_left < 0
        mean = np.average(tree.value[ends], axis=0, weights=tree.weighted_n_node_samples[ends])
        assert_allclose(tree.value[0], mean)
    assert small.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("n_rows", [2, 12, 60])
def test_few_rows_do_no_harm(n_rows, forest):
    guide = slice(600, 600 + n_rows)
    refitted, trained = (
        prune(forest, X[guide], y[guide], 5, refit=refit, random_state=0).score(X[700:], y[700:])
        for refit in (True, False)
    )
    assert refitted > trained - 0.01


def test_a_monotonic_forest_stays_monotonic():
    X, y = make_friedman1(300, 5, noise=3, random_state=0)
    full = ensemble.RandomForestRegressor(12, monotonic_cst=[0, 0, 0, 1, 0], random_state=0)
    small = prune(full.fit(X, y), X, y, random_state=0)
    steps = [small.predict(np.where(np.arange(5) == 3, at, X)) for at in np.linspace(0, 1, 30)]
    assert np.diff(steps, axis=0).min() >= 0


@pytest.mark.parametrize("layout", ["folds", "one", "frozen", "inner", "outer"])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_a_calibrated_forest_is_pruned_and_calibrated_again(layout, method):
    timid = ensemble.RandomForestClassifier(15, max_depth=3, max_features=1, random_state=0)
    labels, seen = np.where(y == 0, "yes", "no"), slice(1200)
    inner = make_pipeline(StandardScaler(), timid) if layout == "inner" else timid
    if layout == "frozen":
        inner, seen = FrozenEstimator(timid.fit(X[:600], labels[:600])), slice(600, 1200)
    full = CalibratedClassifierCV(inner, method=method, cv=2)
    full.set_params(ensemble=False if layout == "one" else "auto")
    full = make_pipeline(StandardScaler(), full) if layout == "outer" else full
    small = prune(full.fit(X[seen], labels[seen]), X[seen], labels[seen], 5, random_state=0)
    small = pickle.loads(pickle.dumps(small))

    assert type(small) is type(full)
    (fold,) = (small[-1] if layout == "outer" else small).calibrated_classifiers_
    assert (fold.estimator[-1] if layout == "inner" else fold.estimator).n_estimators <= 5
    before, after = (log_loss(labels[1200:], m.predict_proba(X[1200:])) for m in (full, small))
    assert after < before + 0.05
    rows = small[0].transform(X[1200:]) if layout == "outer" else X[1200:]
    wanted = full.predict_proba(X[1200:])
    calibrated = np.abs(small.predict_proba(X[1200:]) - wanted).mean()
    assert calibrated < np.abs(fold.estimator.predict_proba(rows) - wanted).mean()


def test_the_estimator_trains_and_reports_on_a_calibrated_forest():
    calibrated = CalibratedClassifierCV(ensemble.RandomForestClassifier(6), method="isotonic", cv=2)
    model = ParetoPrunedClassifier(calibrated, 3, random_state=0).fit(X[:600], y[:600])
    report = model.report(X[600:], y[600:])
    assert report.table["members"].tolist() == [12, 3, 3]
    assert report.front["size"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_class_that_the_rows_lack_is_still_predicted(weighted):
    forest = clone(FORESTS["forest"]).fit(X[:600], y[:600])
    rows = np.arange(600, 900)
    rows = rows if weighted else rows[y[rows] != 1]
    weights = 1.0 * (y[rows] != 1) if weighted else None
    small = prune(forest, X[rows], y[rows], 9, sample_weight=weights, random_state=0)
    unseen = X[900:][y[900:] == 1]
    assert np.mean(small.predict(unseen) == 1) > np.mean(forest.predict(unseen) == 1) - 0.1
    assert "labels were not used" in small.pruning_note_
