"""ParetoPrunedClassifier among scikit-learn's tools, and the rows that guide it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pymoo.core.algorithm import Algorithm
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from pepd_pymoo import Pool
from pepd_pymoo.estimator import ParetoPrunedClassifier, prune

QUICK = {"termination": ("n_eval", 200), "random_state": 0}
FOREST = RandomForestClassifier(8)
TREES = [("deep", DecisionTreeClassifier()), ("shallow", DecisionTreeClassifier(max_depth=3))]


@pytest.mark.parametrize("estimator", [FOREST, VotingClassifier(TREES, voting="soft")])
def test_scikit_learns_checks_pass(estimator):
    random_draws = {
        f"check_sample_weight_equivalence_on_{kind}_data": "Bootstraps and folds draw rows."
        for kind in ("dense", "sparse")
    }
    model = ParetoPrunedClassifier(estimator, **QUICK)
    results = check_estimator(model, expected_failed_checks=random_draws, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_the_default_is_a_forest_pruned_on_its_training_rows(rows):
    model = ParetoPrunedClassifier(max_size=3, **QUICK).fit(*rows[:2])
    assert type(model.pruned_estimator_) is RandomForestClassifier
    assert model.full_estimator_.estimators_samples_[0].size == 250
    alone = prune(model.full_estimator_, *rows[:2], 3, **QUICK)
    assert_array_equal(model.predict_proba(rows[2]), alone.predict_proba(rows[2]))
    assert model.members_ == tuple(f"member_{at}" for at in np.flatnonzero(model.support_))


def test_a_seed_of_the_users_own_stands(rows):
    model = ParetoPrunedClassifier(RandomForestClassifier(3, random_state=7), **QUICK)
    assert model.fit(*rows[:2]).full_estimator_.random_state == 7


def test_frames_in_and_around_pipelines_and_a_grid_search(frames):
    X, y, X_test, y_test = frames
    encode = make_column_transformer((OneHotEncoder(), ["word"]), remainder="passthrough")
    inside = ParetoPrunedClassifier(make_pipeline(encode, FOREST), error="brier", **QUICK)
    inside.set_params(validation_fraction=0.3)
    inside.fit(X, y, sample_weight=1 + np.arange(len(y)) % 2)
    assert_array_equal(inside.feature_names_in_, X.columns)
    assert inside.score(X_test, y_test) > 0.5

    around = make_pipeline(encode, ParetoPrunedClassifier(FOREST, error="brier", **QUICK))
    grid = {"paretoprunedclassifier__estimator__max_depth": [1, None]}
    search = GridSearchCV(around, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_estimator_[-1].pruned_estimator_.max_depth is None


@pytest.mark.parametrize("estimator", [FOREST, VotingClassifier(TREES)])
def test_sparse_rows_and_gaps(estimator, rows):
    X, y = rows[:2]
    model = ParetoPrunedClassifier(estimator, error="brier", **QUICK)
    for given in (sparse.coo_array(X), np.where(np.abs(X) < 0.1, np.nan, X)):
        assert model.fit(given, y).score(given, y) > 0.6


def test_a_frozen_model_is_never_refitted(rows, monkeypatch):
    forest = clone(FOREST).fit(*rows[:2])
    library = {"forest": forest, "svc": SVC().fit(*rows[:2])}
    monkeypatch.setattr(RandomForestClassifier, "fit", None)
    for fitted in (forest, library):
        model = ParetoPrunedClassifier(FrozenEstimator(fitted), **QUICK)
        search = GridSearchCV(model, {"max_size": [2]}, cv=2, error_score="raise").fit(*rows[2:])
        expected = prune(fitted, *rows[2:], 2, **QUICK).predict(rows[0])
        assert_array_equal(search.predict(rows[0]), expected)
        assert hasattr(model, "predict_proba") == (fitted is forest)
        assert search.best_estimator_.report(*rows[:2], n_draws=1).n_rows == 250


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_voters_gain_nothing_by_memorising(voting):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 10))
    y = np.where(X[:, 0] + 0.5 * rng.normal(size=300) > 0, "yes", "no")
    y[0] = "one"
    members = [("memory", KNeighborsClassifier(1)), ("linear", LogisticRegression())]
    estimator = make_pipeline(StandardScaler(), VotingClassifier(members, voting=voting))
    model = ParetoPrunedClassifier(estimator, 1, error="zero_one", **QUICK).fit(X, y)
    assert model.members_ == ("linear",)
    assert model.classes_.tolist() == ["no", "one", "yes"]
    assert model.full_estimator_[-1].estimators_[0].n_samples_fit_ == 300
    with pytest.raises(ValueError, match="rows that they have memorised"):
        prune(model.full_estimator_, X, y, 1, error="zero_one", **QUICK)


def test_other_points_of_the_front_need_no_search(rows, monkeypatch):
    model = ParetoPrunedClassifier(RandomForestClassifier(20), error="brier", **QUICK)
    model.fit(*rows[:2])
    before = pickle.dumps(model)
    monkeypatch.setattr(Algorithm, "setup", None)
    pool = Pool.from_estimator(model.full_estimator_, *rows[2:])
    assert len(model.front_) > 3
    for point, mask in enumerate(model.front_masks_):
        other = model.at(point=point)
        assert_array_equal(other.predict(rows[2]), pool.predict(mask))
        assert np.flatnonzero(other.front_["chosen"]).tolist() == [point]
    assert len(model.at(max_size=3).members_) == 3
    assert pickle.loads(before).front_.equals(model.front_)
    assert pickle.loads(before).members_ == model.members_
    assert not {"error", "accuracy", "g"} & set(model.front_)
    with pytest.raises(ValueError, match="row of front_"):
        model.at(point=99)
    with pytest.raises(TypeError, match="either"):
        model.at()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mu": 2}, "mu must"),
        ({"max_size": 0}, "max_size"),
        ({"error": "bier"}, "brier"),
        ({"algorithm": "nsga"}, "nsga2"),
        ({"costs": "node"}, "nodes"),
        ({"validation_fraction": 1}, "validation_fraction"),
        ({"estimator": FrozenEstimator(FOREST), "validation_fraction": 0.2}, "not trained"),
        ({"estimator": GradientBoostingClassifier()}, "not voters"),
        ({"estimator": [SVC()]}, "VotingClassifier"),
        ({"estimator": RandomForestClassifier(5001)}, "5,001 members; the limit is 5,000"),
        ({"estimator": RandomForestRegressor()}, "Use ParetoPrunedRegressor"),
        ({"error": "squared"}, "is for regressors"),
        ({"voting": "firm"}, "voting"),
        ({"tolerance": -0.1}, "tolerance"),
        ({"refit": "no"}, "refit"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_are_refused_before_training(settings, message, rows, monkeypatch):
    for kind in (RandomForestClassifier, RandomForestRegressor, GradientBoostingClassifier):
        monkeypatch.setattr(kind, "fit", None)
    with pytest.raises((ValueError, TypeError), match=message):
        ParetoPrunedClassifier(**settings).fit(*rows[:2])
