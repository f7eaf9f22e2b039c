"""prune(), on ensembles and on libraries of separately fitted models."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.optimize import minimize
from sklearn import config_context, ensemble
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_multilabel_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from pepd_pymoo import POSS, EnsemblePruningProblem, Pool, front_masks
from pepd_pymoo.algorithms import nsga2
from pepd_pymoo.estimator import ParetoPrunedClassifier, keep_members, prune

QUICK = {"termination": ("n_eval", 500), "random_state": 0}
LABELS = [[0, 1, 2], [1, 2, 3], [-1, 0, 1], [0.0, 1.0, 2.0], ["b", "a", "c"], [True, False, True]]


@pytest.fixture(scope="module")
def forest(rows):
    return RandomForestClassifier(20, random_state=0).fit(*rows[:2])


def seeds(forest):
    return [tree.random_state for tree in forest.estimators_]


def majority(members, X):
    votes = np.transpose([member.predict(X).tolist() for member in members]).tolist()
    return [max(sorted(row), key=Counter(row).get) for row in votes]


@pytest.mark.parametrize("algorithm", [None, "poss", "possplus", "nsga2", "spea2", nsga2()])
def test_every_algorithm_keeps_the_limit_and_repeats_itself(algorithm, forest, rows):
    first, second = (prune(forest, *rows[2:], 4, algorithm=algorithm, **QUICK) for _ in "12")
    assert 1 <= first.n_estimators <= 4
    assert seeds(first) == seeds(second)
    assert set(seeds(first)) < set(seeds(forest))


def test_the_papers_settings_give_pepd(forest, rows):
    problem = EnsemblePruningProblem(Pool.from_estimator(forest, *rows[2:]))
    mask = front_masks(minimize(problem, POSS(), seed=3))[-1]
    small = prune(forest, *rows[2:], error="zero_one", mu=0.5, algorithm="poss", random_state=3)
    assert seeds(small) == np.compress(mask, seeds(forest)).tolist()


def test_a_random_state_object_seeds_the_search(forest, rows):
    options = {"error": "zero_one", "termination": ("n_eval", 60)}
    picks = [
        tuple(seeds(prune(forest, *rows[2:], random_state=np.random.RandomState(seed), **options)))
        for seed in (0, 0, 1, 2, 3)
    ]
    assert picks[0] == picks[1]
    assert len(set(picks)) > 1


def test_row_weights_decide(rows):
    X, y, X_test, y_test = rows
    library = {
        label: DummyClassifier(strategy="constant", constant=label).fit(X, y)
        for label in ("cat", "dog")
    }
    for label in library:
        weights = 1 + 9.0 * (y_test == label)
        small = prune(library, X_test, y_test, 1, error="zero_one", sample_weight=weights, **QUICK)
        assert list(small.named_estimators_) == [label]


@pytest.mark.parametrize("costs", ["bytes", "nodes", {"large": 100, "small": 1}])
def test_of_two_equal_members_the_cheap_one_is_kept(costs, rows):
    tree = DecisionTreeClassifier(random_state=0).fit(*rows[:2])
    library = {"large": keep_members([tree] * 5, [True] * 5), "small": make_pipeline(tree)}
    small = prune(library, *rows[2:], error="zero_one", costs=costs, **QUICK)
    assert list(small.named_estimators_) == ["small"]


def test_a_multilabel_forest():
    X, y = make_multilabel_classification(80, random_state=0)
    y[:, 0] = 0
    forest = RandomForestClassifier(10, max_depth=4, random_state=0).fit(X, y)
    small = prune(forest, X, y, 3, **QUICK)
    mask = np.isin(seeds(forest), seeds(small))
    assert mask.sum() <= 3
    assert_array_equal(small.predict(X), Pool.from_estimator(forest, X, y).predict(mask))
    with pytest.raises(ValueError, match="multi-label"):
        prune([OneVsRestClassifier(GaussianNB()).fit(X, y[:, 1:])], X, y[:, 1:])


@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_libraries_predict_the_original_labels(labels, rows):
    X, X_test = rows[0], rows[2]
    y = np.array(labels)[np.unique(rows[1], return_inverse=True)[1]]
    booster = LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1)
    soft = [model.fit(X, y) for model in (booster, GaussianNB(), LogisticRegression())]
    hard = [*soft, SVC().fit(X, y), OneVsRestClassifier(RidgeClassifier()).fit(X, y)]

    mean = np.mean([member.predict_proba(X_test) for member in soft[:2]], axis=0)
    small = keep_members(soft, [1, 1, 0])
    assert_allclose(small.predict_proba(X_test), mean)
    assert_array_equal(small.predict(X_test), np.unique(y)[mean.argmax(axis=1)], strict=True)
    small = keep_members(hard, [1, 0, 1, 1, 1])
    assert_array_equal(small.predict(X_test), majority([hard[0], *hard[2:]], X_test), strict=True)
    # The rule is the whole library's, even if every member kept has probabilities.
    assert_array_equal(keep_members(hard, [1, 1, 0, 0, 0]).predict(X), majority(hard[:2], X))
    assert prune(hard, X, y, 2, **QUICK).voting == "hard"


@pytest.mark.parametrize("third", [GaussianNB(), SVC()])
def test_boosters_are_members_like_any_other(third, rows):
    X, y = rows[0], np.unique(rows[1], return_inverse=True)[1]
    library = {
        "xgboost": XGBClassifier(n_estimators=20, n_jobs=1).fit(X, y),
        "lightgbm": LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1).fit(X, y),
        "third": third.fit(X, y),
    }
    new = rows[2], np.unique(rows[3], return_inverse=True)[1]
    only_xgboost = {"costs": {"xgboost": 1, "lightgbm": 2, "third": 2}, "max_cost": 1}
    small = prune(library, *new, error="zero_one", **only_xgboost, **QUICK)
    small = pickle.loads(pickle.dumps(small))
    assert list(small.named_estimators_) == ["xgboost"]
    assert_array_equal(small.predict(rows[2]), library["xgboost"].predict(rows[2]))
    with pytest.raises(TypeError, match="not voters"):
        prune(library["xgboost"], X, y)


def test_members_that_know_different_classes_vote_by_majority(rows):
    X, y = rows[0], np.unique(rows[1], return_inverse=True)[1]
    library = [GaussianNB().fit(X[y != left], y[y != left]) for left in (0, 1, 2, None)]
    small = keep_members(library, [1, 1, 1, 0])
    assert_array_equal(small.predict(X), majority(library[:3], X))
    assert_array_equal(Pool.from_estimator(small, X, y).predict(), small.predict(X))


@pytest.mark.parametrize("last", [LogisticRegression, RidgeClassifier])
def test_frames_reach_the_members_intact(last, frames):
    X, y, X_test, y_test = frames
    library = [
        make_pipeline(make_column_transformer(columns), last()).fit(X, y)
        for columns in [(OneHotEncoder(), ["word"]), ("passthrough", list("abcdefg"))]
    ]
    small = prune(library, X_test, y_test, 1, error="zero_one", **QUICK)
    assert small.n_features_in_ == 9
    assert_array_equal(small.feature_names_in_, X.columns)
    assert_array_equal(small.predict(X_test), library[1].predict(X_test))


def test_a_hard_vote_ignores_the_global_output_setting(rows):
    library = [SVC().fit(*rows[:2])]
    small, expected = keep_members(library, [1]), library[0].predict(rows[2])
    with config_context(transform_output="pandas"):
        assert_array_equal(small.predict(rows[2]), expected)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (ensemble.GradientBoostingClassifier(), "not voters"),
        (ensemble.StackingClassifier([]), "not voters"),
        (SVC(), "single classifier"),
    ],
)
def test_models_without_voters_are_refused(model, reason, rows):
    with pytest.raises(TypeError, match=reason):
        prune(model, *rows[2:])


def test_bad_input_names_the_cause(forest, rows):
    svc = SVC().fit(*rows[:2])
    with pytest.raises(NotFittedError, match=r"\[1\] \(GaussianNB\) is not fitted"):
        prune([svc, GaussianNB()], *rows[2:])
    with pytest.raises(ValueError, match="codings are mixed"):
        prune([*forest.estimators_, svc], *rows[2:])
    with pytest.raises(ValueError, match=r"holds a SVC\. Use costs='bytes'"):
        prune([forest, svc], *rows[2:], costs="nodes")
    with pytest.raises(ValueError, match="Did you mean 'bytes'"):
        prune(forest, *rows[2:], costs="byte")
    with pytest.raises(TypeError, match="random_state"):
        prune(forest, *rows[2:], random_state=0.5)


def test_voting_is_the_users_to_choose(rows):
    library = [GaussianNB().fit(*rows[:2]), LogisticRegression().fit(*rows[:2])]
    assert prune(library, *rows[2:], **QUICK).voting == "soft"
    assert prune(library, *rows[2:], voting="hard", **QUICK).voting == "hard"


def test_a_member_with_a_threshold_of_its_own_keeps_its_decisions(rows):
    X, y = rows[0], rows[1] == "cat"
    library = [FixedThresholdClassifier(GaussianNB(), threshold=0.05).fit(X, y)]
    assert_array_equal(prune(library, X, y, **QUICK).predict(rows[2]), library[0].predict(rows[2]))


def test_pandas_objects_are_matched_by_their_labels(frames):
    X, y, X_new, _ = frames
    X, X_new = X.drop(columns="word"), X_new.drop(columns="word")
    weights = pd.Series(1.0 + np.arange(len(y)) % 5)
    X, y, weights = (part.rename(index="row {}".format) for part in (X, y, weights))
    mixed = y.sample(frac=1, random_state=0), weights.sample(frac=1, random_state=1)
    forest = RandomForestClassifier(9, random_state=0).fit(X, y)
    estimator = ParetoPrunedClassifier(forest, 3, **QUICK)
    for make in (
        lambda y, weights: prune(forest, X, y, 3, sample_weight=weights, **QUICK),
        lambda y, weights: clone(estimator).fit(X, y, weights),
    ):
        assert_array_equal(make(*mixed).predict_proba(X_new), make(y, weights).predict_proba(X_new))
    assert estimator.fit(X, y).score(X, mixed[0]) == estimator.score(X, y)

    library = {"cheap": forest, "dear": forest}
    costs = pd.Series({"dear": 9, "cheap": 1})
    small = prune(library, X, y, costs=costs, max_cost=5, **QUICK)
    assert list(small.named_estimators_) == ["cheap"]


def test_progress_is_shown_only_on_request(forest, rows, capsys):
    quiet = prune(forest, *rows[2:], 3, **QUICK)
    assert capsys.readouterr() == ("", "")
    shown = prune(forest, *rows[2:], 3, verbose=True, n_jobs=2, **QUICK)
    assert {"Asking", "Searching:", "Refitting"} <= set(capsys.readouterr().err.split())
    assert_array_equal(shown.predict_proba(rows[0]), quiet.predict_proba(rows[0]))
