"""Members are not judged on rows that they have memorised, and some need no labels at all."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1, make_multilabel_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from pepd_pymoo import ParetoPrunedClassifier, keep_members, prune, pruning_report

X, Y = make_classification(6000, n_informative=6, weights=[0.9], flip_y=0.1, random_state=0)
TRAIN, VALIDATION, TEST = ((X[rows], Y[rows]) for rows in np.split(np.arange(6000), [400, 800]))
QUICK = {"termination": ("n_eval", 300), "random_state": 0}
TREES = {
    "forest": ensemble.RandomForestClassifier(20, random_state=0),
    "leaves of five": ensemble.RandomForestClassifier(min_samples_leaf=5, random_state=0),
    "extra trees": ensemble.ExtraTreesClassifier(20, random_state=0),
    "bagging": ensemble.BaggingClassifier(
        None, 100, max_samples=0.5, max_features=0.5, random_state=0
    ),
    "boosting": ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=6), random_state=0),
    "pipeline": make_pipeline(StandardScaler(), ensemble.RandomForestClassifier(9, random_state=0)),
}


@pytest.mark.parametrize("kind", TREES)
def test_a_named_error_refuses_the_training_rows_and_takes_any_number_of_others(kind):
    full = TREES[kind].fit(*TRAIN)
    for rows in (np.arange(400)[::-1], np.arange(500)):
        with pytest.raises(ValueError, match="rows that they have memorised"):
            prune(full, X[rows], Y[rows], error="brier", **QUICK)
    for end in (420, 800, 6000):
        assert prune(full, X[400:end], Y[400:end], error="brier", **QUICK).score(*TEST) > 0.7


def test_stumps_memorise_nothing():
    full = ensemble.ExtraTreesClassifier(20, max_depth=1, max_features=None, random_state=0)
    assert len(prune(full.fit(*TRAIN), *TRAIN, 3, error="brier", **QUICK)) <= 3


@pytest.mark.parametrize("seed", range(6))
def test_new_rows_of_discrete_features_are_not_taken_for_training_rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((1000, 2)) < [0.5, 0.02]  # Every tree has the same few leaves.
    y = X.sum(axis=1) + rng.normal(size=1000) > 1.2
    full = ensemble.RandomForestClassifier(random_state=0).fit(X[:500], y[:500])
    assert len(prune(full, X[500:], y[500:], 3, error="brier", **QUICK)) <= 3


@pytest.mark.parametrize("row", range(4))
def test_a_tolerance_takes_training_rows_with_a_class_of_one_row(row):
    X, y = TRAIN[0], TRAIN[1].copy()
    y[row] = -1
    full = ensemble.RandomForestClassifier(12, random_state=0).fit(X, y)
    assert_array_equal(prune(full, X, y, tolerance=0.02, **QUICK).classes_, [-1, 0, 1])


@pytest.mark.parametrize("seed", range(6))
def test_held_out_groups_leave_training_every_class(seed):
    X, y = TRAIN[0], TRAIN[1].copy()
    y[0] = 2
    groups = np.arange(400) // 50
    forest = ensemble.RandomForestClassifier(5)
    model = ParetoPrunedClassifier(forest, error="brier", **QUICK | {"random_state": seed})
    assert_array_equal(model.fit(X, y, groups=groups).classes_, [0, 1, 2])


def test_an_estimator_judges_a_tolerance_for_several_labels_on_rows_kept_out_of_training():
    X, y = make_multilabel_classification(1400, random_state=0)
    forest = ensemble.ExtraTreesClassifier(20)  # Each tree is perfect on its training rows.
    model = ParetoPrunedClassifier(forest, tolerance=0.02, **QUICK).fit(X[:400], y[:400])
    own = np.mean(model.predict(X[400:]) == y[400:])
    assert own > np.mean(model.full_estimator_.predict(X[400:]) == y[400:]) - 0.02
    with pytest.raises(ValueError, match="validation_fraction"):
        model.set_params(tolerance=None).fit(X[:400], y[:400]).at(tolerance=0.02)


def test_under_a_named_error_an_estimator_keeps_rows_out_of_training():
    forest = ensemble.RandomForestClassifier(40, random_state=0)
    model = ParetoPrunedClassifier(forest, 15, error="roc_auc", random_state=0)
    model.fit(X[:1600], Y[:1600])
    assert model.full_estimator_[0].tree_.weighted_n_node_samples[0] == 1200
    fewer = keep_members(model.full_estimator_, np.arange(40) < len(model.members_))
    own, untouched = (
        roc_auc_score(Y[1600:], m.predict_proba(X[1600:])[:, 1]) for m in (model, fewer)
    )
    assert own > untouched - 0.01
    with pytest.raises(ValueError, match="Pass other rows"):
        model.set_params(estimator=FrozenEstimator(forest.fit(*TRAIN))).fit(*TRAIN)


@pytest.mark.parametrize("settings", [{"tolerance": 0.05}, {"error": "absolute"}], ids=str)
def test_a_library_of_regressors_with_a_forest_refuses_its_training_rows(settings):
    X, y = make_friedman1(900, noise=3, random_state=0)
    forest = make_pipeline(StandardScaler(), ensemble.RandomForestRegressor(30, random_state=0))
    library = [member.fit(X[:300], y[:300]) for member in (Ridge(), KNeighborsRegressor(), forest)]
    with pytest.raises(ValueError, match="memorised"):
        prune(library, X[:300], y[:300], **settings)
    assert prune(library, X[300:], y[300:], random_state=0, **settings).score(X, y) > 0.4


@pytest.mark.parametrize("kind", ["library", "named error"])
def test_a_report_refuses_the_rows_whose_labels_chose_the_members(kind):
    full = TREES["forest"].fit(*TRAIN)
    if kind == "library":
        full = [full, GaussianNB().fit(*TRAIN), LogisticRegression().fit(*TRAIN)]
    small = prune(full, *VALIDATION, error="auto" if kind == "library" else "zero_one", **QUICK)
    with pytest.raises(ValueError, match="would flatter"):
        pruning_report(full, small, VALIDATION[0][::-1], VALIDATION[1][::-1])
    assert pruning_report(full, small, *TEST, n_draws=1).n_rows == 5200


def test_a_report_on_a_forests_pruning_rows_does_not_praise_it():
    full = TREES["forest"].fit(*TRAIN)
    small = prune(full, *VALIDATION, 4, random_state=0)
    on_pruning_rows = pruning_report(full, small, *VALIDATION, n_draws=1).scores
    assert (on_pruning_rows.loc[["accuracy"], "low"] <= 0).all()


def test_an_estimators_report_takes_the_groups_of_the_rows_that_it_keeps():
    model = ParetoPrunedClassifier(TREES["forest"], 3, random_state=0).fit(*TRAIN)
    report = model.report(X[:800], Y[:800], groups=np.arange(800) // 10, n_draws=1)
    assert (report.n_rows, report.n_groups) == (400, 40)


@pytest.mark.parametrize("kind", TREES)
def test_trees_need_no_labels(kind):
    full = TREES[kind].fit(*TRAIN)
    small = prune(full, VALIDATION[0], max_size=5, random_state=0)
    assert_array_equal(small.classes_, full.classes_)
    assert np.mean(small.predict(TEST[0]) == full.predict(TEST[0])) > 0.9


def test_all_else_names_the_labels_that_it_lacks():
    full = TREES["forest"].fit(*TRAIN)
    with pytest.raises(ValueError, match="y is needed to judge a tolerance"):
        prune(full, X, tolerance=0.01)
    with pytest.raises(ValueError, match="y is needed to judge an error"):
        prune(full, X, error="brier")
    with pytest.raises(ValueError, match="y is needed to prune this model"):
        prune([full, GaussianNB().fit(*TRAIN)], X)
