"""Budgets as engineers state them: a tolerance, bytes, nodes and seconds."""

import pickle
import time
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_squared_error
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from pepd_pymoo import ParetoPrunedClassifier, ParetoPrunedRegressor, keep_members, prune

X, y = make_classification(12000, 10, n_informative=6, flip_y=0.05, random_state=0)
TRAIN, VALIDATION, TEST = ((X[rows], y[rows]) for rows in np.split(np.arange(12000), [900, 1800]))


@pytest.fixture(scope="module")
def forest():
    return ensemble.RandomForestClassifier(60, random_state=0).fit(*TRAIN)


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        *product([TRAIN, VALIDATION], [{}, {"refit": False}]),
        (VALIDATION, {"error": "brier"}),
    ],
)
def test_a_tolerance_holds_on_unseen_rows(rows, settings, forest):
    sizes = []
    for tolerance in (0.01, 0.04):
        quick = {"termination": ("n_eval", 20_000), "random_state": 0}
        small = prune(forest, *rows, tolerance=tolerance, **quick, **settings)
        assert forest.score(*TEST) - small.score(*TEST) < 1.25 * tolerance
        sizes.append(small.n_estimators)
    assert sizes[1] < min(sizes[0], 15)


def test_no_tolerance_at_all_keeps_nearly_everything(forest):
    small = prune(forest, *VALIDATION, tolerance=0, random_state=0)
    assert small.n_estimators > 45
    assert small.score(*TEST) > forest.score(*TEST) - 0.003


@pytest.mark.parametrize("kind", [ensemble.RandomForestClassifier, ensemble.AdaBoostClassifier])
def test_a_tolerance_can_keep_any_number_of_many_trees(kind):
    many = FrozenEstimator(kind(n_estimators=130, random_state=0).fit(*TRAIN))
    quick = {"termination": ("n_eval", 5000), "random_state": 0}
    model = ParetoPrunedClassifier(many, tolerance=0.01, **quick).fit(*VALIDATION)
    assert set(range(101, 131)) <= set(model.front_["size"])


def test_a_tolerance_beyond_the_other_budgets_is_refused(forest):
    with pytest.raises(ValueError, match=r"tolerance is 0\.001, but the best model within"):
        prune(forest, *VALIDATION, 2, tolerance=0.001, random_state=0)


@pytest.mark.parametrize("kind", [ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor])
def test_a_tolerance_is_relative_for_regression(kind):
    X, y = make_friedman1(6000, 6, noise=2, random_state=0)
    model = ParetoPrunedRegressor(kind(40), tolerance=0.06, random_state=0).fit(
        X[:600], 1e6 * y[:600]
    )
    full, small = (
        mean_squared_error(1e6 * y[600:], m.predict(X[600:]))
        for m in (model.full_estimator_, model)
    )
    assert small < (1 + 1.25 * 0.06) * full
    assert len(model.members_) <= 20


def test_a_library_is_judged_by_labels_that_its_search_did_not_see():
    library = [KNeighborsClassifier(k).fit(*TRAIN) for k in (1, 5, 9, 15)]
    library += [DecisionTreeClassifier(max_depth=d, random_state=0).fit(*TRAIN) for d in (2, 3, 4)]
    full = keep_members(library, [True] * 7)
    small = prune(library, *VALIDATION, tolerance=0.03, random_state=0)
    assert len(small.estimators_) < 7
    assert small.score(*TEST) > full.score(*TEST) - 0.03
    with pytest.raises(ValueError, match="needs rows that are new"):
        prune(library, *TRAIN, tolerance=0.02)


def test_at_gives_what_a_fit_with_that_budget_would(forest):
    frozen = FrozenEstimator(forest)
    model = ParetoPrunedClassifier(frozen, random_state=0).fit(*VALIDATION)
    model = pickle.loads(pickle.dumps(model))
    for budget in ({"tolerance": 0.02}, {"costs": "bytes", "max_cost": 60_000}):
        expected = prune(forest, *VALIDATION, random_state=0, **budget)
        assert_array_equal(model.at(**budget).predict_proba(X), expected.predict_proba(X))
    assert_array_equal(model.at(point=19).predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="max_cost needs costs"):
        model.at(max_cost=1)


@pytest.mark.parametrize("limit", [5000, 7000, 12_000])
@pytest.mark.parametrize("kind", ["forest", "boosted", "library"])
def test_max_cost_bounds_the_whole_pickle(kind, limit):
    model = [DecisionTreeClassifier(max_depth=3, max_features=2, random_state=s) for s in range(30)]
    if kind == "library":
        model = [member.fit(*TRAIN) for member in model]
    else:
        trees = ensemble.RandomForestClassifier(30, max_depth=3, random_state=0)
        last = trees if kind == "forest" else ensemble.AdaBoostClassifier(random_state=0)
        model = make_pipeline(StandardScaler(), last).fit(*TRAIN)
    small = prune(model, *VALIDATION, costs="bytes", max_cost=limit, random_state=0)
    assert 0.5 * limit < max(len(pickle.dumps(small, protocol)) for protocol in (4, 5)) <= limit


@pytest.mark.parametrize("refit", [False, True])
def test_max_cost_bounds_the_nodes(forest, refit):
    small = prune(forest, *VALIDATION, costs="nodes", max_cost=1200, refit=refit, random_state=0)
    assert 900 < sum(tree.tree_.node_count for tree in small.estimators_) <= 1200
    with pytest.raises(ValueError, match="max_cost is 3, but the least cost is"):
        prune(forest, *VALIDATION, costs="nodes", max_cost=3, refit=refit)
    with pytest.raises(ValueError, match="max_cost needs costs"):
        prune(forest, *VALIDATION, max_cost=3)


class Slow(KNeighborsClassifier):
    """Takes a minute by the clock that the test installs."""

    delay = 0.0

    def predict_proba(self, X):
        Slow.delay += 60
        return super().predict_proba(X)


def test_seconds_are_measured(monkeypatch):
    clock = lambda: time.perf_counter() + Slow.delay  # noqa: E731
    monkeypatch.setattr("pepd_pymoo.models._costs.perf_counter", clock)
    library = {"slow": Slow(15), "bayes": GaussianNB(), "linear": LogisticRegression()}
    frozen = FrozenEstimator({name: member.fit(*TRAIN) for name, member in library.items()})
    model = ParetoPrunedClassifier(frozen, costs="seconds", random_state=0).fit(*VALIDATION)
    assert "slow" in model.members_
    assert 60 < model.front_["cost"].max() < 90
    assert "slow" not in model.at(max_cost=30).members_
