"""Pools built from fitted models, judged by the models' own predictions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

from pepd_pymoo import Pool
from pepd_pymoo.pool import _capacity

TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
FOREST = RandomForestClassifier(6, min_samples_leaf=4, random_state=0)
VOTERS = [
    ("tree", TREE),
    ("gone", "drop"),
    ("bayes", GaussianNB()),
    ("knn", KNeighborsClassifier()),
]
ENSEMBLES = {
    "pure forest": RandomForestClassifier(6, random_state=0),
    "soft forest": FOREST,
    "extra trees": ExtraTreesClassifier(6, max_depth=3, class_weight="balanced", random_state=0),
    "subspaces": BaggingClassifier(TREE, 6, max_features=0.5, random_state=0),
    "drawn columns": BaggingClassifier(TREE, 6, bootstrap_features=True, random_state=0),
    "missed classes": BaggingClassifier(KNeighborsClassifier(2), 8, max_samples=3, random_state=0),
    "no probabilities": BaggingClassifier(RidgeClassifier(), 6, max_features=2, random_state=0),
    "boosting": AdaBoostClassifier(n_estimators=8, random_state=0),
    "early stop": AdaBoostClassifier(DecisionTreeClassifier(), n_estimators=8, random_state=0),
    "hard voting": VotingClassifier(VOTERS, weights=[1, 9, 2, 1]),
    "soft voting": VotingClassifier(VOTERS, voting="soft", weights=[3, 9, 1, 2]),
    "pipeline": make_pipeline(StandardScaler(), "passthrough", make_pipeline(None, FOREST)),
}


def data(labels=(1, 2, 3), frame=False):
    """Return training X and y, then validation X and y."""
    X, y = make_classification(
        240, 6, n_informative=4, n_classes=len(labels), flip_y=0.1, random_state=0
    )
    X = pd.DataFrame(X, columns=list("abcdef")) if frame else X
    y = np.array(labels)[y]
    return X[:120], y[:120], X[120:], y[120:]


def fit(model, labels=(1, 2, 3), frame=False):
    X_train, y_train, X, y = data(labels, frame)
    return clone(model).fit(X_train, y_train), X, y


@pytest.mark.parametrize("kind", ENSEMBLES)
@pytest.mark.parametrize(
    ("labels", "frame"), [((1, 2), False), ((-1, 1), True), ((1, 2, 3), False), ([*"cab"], True)]
)
def test_all_members_reproduce_the_ensemble(kind, labels, frame):
    model, X, y = fit(ENSEMBLES[kind], labels, frame)
    pool = Pool.from_estimator(model, X, y)
    assert_array_equal(pool.predict(), model.predict(X))
    assert_array_equal(pool.classes, model.classes_)
    if hasattr(model, "predict_proba") and not isinstance(model, AdaBoostClassifier):
        assert_allclose(pool.predict_proba(), model.predict_proba(X), atol=1e-15)


@pytest.mark.parametrize("kind", ["subspaces", "missed classes", "boosting", "soft voting"])
def test_hard_and_soft_members_vote_alike(kind):
    model, X, y = fit(ENSEMBLES[kind], [*"cab"])
    hard = Pool.from_estimator(model, X, y, voting="hard")
    soft = Pool.from_estimator(model, X, y, voting="soft")
    assert hard.probabilities is None
    assert hard.member_weights is None
    assert soft.probabilities is not None
    assert_array_equal(hard.votes, soft.votes)


def test_hard_voting_is_the_majority_of_the_trees():
    forest, X, y = fit(FOREST)
    majority = stats.mode([tree.predict(X) for tree in forest.estimators_]).mode + 1
    assert (majority != forest.predict(X)).any()
    assert_array_equal(Pool.from_estimator(forest, X, y, voting="hard").predict(), majority)


def test_subsets_break_soft_ties_as_a_forest_of_those_trees_does():
    forest, X, y = fit(RandomForestClassifier(12, min_samples_leaf=2, random_state=0))
    pool, trees = Pool.from_estimator(forest, X, y), forest.estimators_
    rng = np.random.default_rng(0)
    for _ in range(20):
        mask = rng.permutation(12) < 4
        forest.estimators_ = [trees[member] for member in np.flatnonzero(mask)]
        assert_array_equal(pool.predict_proba(mask), forest.predict_proba(X))


def test_only_pools_that_need_probabilities_meet_their_limit(monkeypatch):
    monkeypatch.setattr(_capacity, "MAX_PROBABILITIES", 1_000)
    assert Pool.from_estimator(*fit(ENSEMBLES["pure forest"])).probabilities is None
    with pytest.raises(ValueError, match="2,160 probabilities"):
        Pool.from_estimator(*fit(FOREST))


def test_voting_keeps_the_names_and_weights_of_the_members_not_dropped():
    pool = Pool.from_estimator(*fit(ENSEMBLES["soft voting"]))
    assert pool.names == ("tree", "bayes", "knn")
    assert pool.member_weights.tolist() == [3, 1, 2]


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_frozen_voters_answer_in_the_original_labels(voting):
    tree, bayes = fit(TREE)[0], fit(GaussianNB())[0]
    frozen = [("tree", FrozenEstimator(tree)), ("bayes", FrozenEstimator(bayes))]
    model, X, y = fit(VotingClassifier(frozen, voting="soft"))
    pool = Pool.from_estimator(model, X, y, voting=voting)
    assert_array_equal(pool.classes[pool.votes], [tree.predict(X), bayes.predict(X)])


def test_a_frozen_ensemble_is_unwrapped_and_untouched():
    model, X, y = fit(ENSEMBLES["pipeline"])
    before, X_before = pickle.dumps(model), X.copy()
    assert_array_equal(
        Pool.from_estimator(FrozenEstimator(model), X, y).predict(), model.predict(X)
    )
    assert pickle.dumps(model) == before
    assert_array_equal(X, X_before)


def test_samplers_in_a_pipeline_are_skipped():
    class Sampler(BaseEstimator):
        def fit_resample(self, X, y):
            raise AssertionError

    forest, X, y = fit(FOREST)
    pipeline = Pipeline([("sampler", Sampler()), ("forest", forest)])
    assert_array_equal(Pool.from_estimator(pipeline, X, y).predict(), forest.predict(X))


@pytest.mark.parametrize("kind", ["soft forest", "extra trees", "subspaces"])
@pytest.mark.parametrize(
    "form", [sparse.coo_array, np.ndarray.tolist, lambda X: np.where(X > -1, X, np.nan)]
)
def test_sparse_rows_lists_and_nan_work_as_in_the_model(kind, form):
    model, X, y = fit(ENSEMBLES[kind])
    X = form(X)
    assert_array_equal(Pool.from_estimator(model, X, y).predict(), model.predict(X))


@pytest.mark.parametrize("kind", ["soft forest", "subspaces", "boosting"])
def test_columns_are_checked_against_the_ensemble(kind):
    model, X, y = fit(ENSEMBLES[kind], frame=True)
    with pytest.raises(ValueError, match="same order"):
        Pool.from_estimator(model, X[X.columns[::-1]], y)
    with pytest.raises(ValueError, match="X has 119 rows, but y has 120"):
        Pool.from_estimator(model, X[1:], y)


def test_a_forest_refuses_the_values_that_it_refuses_alone():
    forest, X, y = fit(FOREST)
    with pytest.raises(ValueError, match="NaN"):
        Pool.from_estimator(forest, sparse.csr_array(X * np.nan), y)
    with pytest.raises(ValueError, match="infinity"):
        Pool.from_estimator(forest, X + np.inf, y)


@pytest.mark.parametrize("voting", ["auto", "hard"])
def test_y_may_lack_a_class_and_hold_one_that_the_model_never_saw(voting):
    forest, X, y = fit(ENSEMBLES["pure forest"])
    X, y = X[y != 1], y[y != 1]
    y[0] = 0
    pool = Pool.from_estimator(forest, X, y, voting=voting)
    assert pool.classes.tolist() == [0, 1, 2, 3]
    assert_array_equal(pool.predict(), forest.predict(X))
    assert_array_equal(pool.predict_proba()[:, 1:], forest.predict_proba(X))


def test_any_single_row_makes_a_pool():
    forest, X, y = fit(FOREST)
    for row in range(10):
        pool = Pool.from_estimator(forest, X[[row]], y[[row]])
        assert_array_equal(pool.predict(), forest.predict(X[[row]]))


def test_classes_sets_the_order_of_the_columns():
    forest, X, y = fit(FOREST)
    pool = Pool.from_estimator(forest, X, y, classes=[3, 2, 1])
    assert_array_equal(pool.predict_proba(), forest.predict_proba(X)[:, ::-1])


@pytest.mark.parametrize("labels", [(1, 2), (-1, 1), (1, 2, 3), [*"cab"]])
@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_mixed_label_codings_are_refused(labels, voting):
    forest, X, y = fit(FOREST, labels)
    bayes, _, _ = fit(GaussianNB(), labels)
    assert Pool.from_estimator([forest, bayes], X, y, voting=voting).n_members == 2
    for members in ([*forest.estimators_, bayes], forest.estimators_):
        with pytest.raises(ValueError, match=r"'member_0'.*label codings.* mixed"):
            Pool.from_estimator(members, X, y, voting=voting)
    with pytest.raises(ValueError, match=r"label codings.* mixed"):
        Pool.from_estimator(forest, X, np.searchsorted(forest.classes_, y), voting=voting)


def test_listed_members_may_know_different_classes():
    X_train, y_train, X, y = data()
    members = {c: GaussianNB().fit(X_train[y_train != c], y_train[y_train != c]) for c in (1, 2)}
    pool = Pool.from_estimator(members, X, y, voting="soft")
    assert pool.names == ("1", "2")
    assert_array_equal(pool.probabilities[0], np.insert(members[1].predict_proba(X), 0, 0, axis=1))
    assert_array_equal(pool.probabilities[1], np.insert(members[2].predict_proba(X), 1, 0, axis=1))


def test_a_frame_reaches_listed_and_voting_members_intact():
    X, y, _, _ = data(frame=True)
    X = X.assign(text=np.where(X["a"] > 0, "high tide", "low tide"))
    steps = {"numbers": (StandardScaler(), ["b", "c"]), "text": (CountVectorizer(), "text")}
    members = [
        (name, make_pipeline(make_column_transformer(step), LogisticRegression()).fit(X, y))
        for name, step in steps.items()
    ]
    for model in (members, dict(members), VotingClassifier(members).fit(X, y)):
        pool = Pool.from_estimator(model, X, y)
        assert pool.names == ("numbers", "text")
        assert pool.probabilities is None
        assert_array_equal(pool.classes[pool.votes], [member.predict(X) for _, member in members])


def test_a_listed_member_needs_only_predict():
    class Rule:
        def predict(self, X):
            return np.where(X[:, 0] > 0, 1, 3)

    tree, X, y = fit(TREE)
    assert_array_equal(Pool.from_estimator((tree, Rule()), X, y).predict([0, 1]), Rule().predict(X))
    with pytest.raises(ValueError, match=r"'member_1'.*predict_proba.*voting='hard'"):
        Pool.from_estimator((tree, Rule()), X, y, voting="soft")


def test_a_failing_member_is_named():
    tree, X, y = fit(TREE)
    with pytest.raises(ValueError, match="'narrow' of estimator could not predict X"):
        Pool.from_estimator({"wide": tree, "narrow": GaussianNB().fit(X[:, :2], y)}, X, y)


@pytest.mark.parametrize("voting", ["auto", "hard"])
@pytest.mark.parametrize("leaf", [1, 5])
def test_multilabel_forests_with_constant_outputs(voting, leaf):
    X, y = make_multilabel_classification(160, n_classes=4, random_state=0)
    y[:80, 1], y[:80, 2] = 0, 1
    forest = RandomForestClassifier(6, min_samples_leaf=leaf, random_state=0).fit(X[:80], y[:80])
    pool = Pool.from_estimator(forest, X, sparse.csr_array(y), voting=voting)
    assert pool.n_outputs == 4
    assert (pool.probabilities is None) == (leaf == 1 or voting == "hard")
    if leaf == 1 or voting == "auto":
        assert_array_equal(pool.predict(), forest.predict(X))
    with pytest.raises(ValueError, match="predicts 4 outputs"):
        Pool.from_estimator(forest, X, y[:, :3], voting=voting)


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_a_list_of_multilabel_models(voting):
    X, y = make_multilabel_classification(80, n_classes=3, random_state=0)
    wrappers = (OneVsRestClassifier, MultiOutputClassifier, ClassifierChain)
    members = [wrapper(LogisticRegression(C=0.01)).fit(X, y) for wrapper in wrappers]
    members.append(KNeighborsClassifier().fit(X, y))
    pool = Pool.from_estimator(members, X, y, voting=voting)
    assert_array_equal(pool.votes, [member.predict(X).ravel() for member in members])


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (GradientBoostingClassifier(n_estimators=2), "stages.*not voters"),
        (HistGradientBoostingClassifier(max_iter=1), "stages.*not voters"),
        (StackingClassifier([("tree", TREE)], cv=2), "needs every member"),
        (GradientBoostingRegressor(n_estimators=2), "fewer rounds at a higher learning rate"),
        (AdaBoostRegressor(n_estimators=2), "weighted median"),
        (XGBClassifier(n_estimators=2, n_jobs=1), "stages"),
        (LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1), "stages"),
        (XGBRFClassifier(n_estimators=2, n_jobs=1), "is a forest.*one xgboost model"),
        (XGBRegressor(n_estimators=1, num_parallel_tree=3, n_jobs=1), "is a forest"),
        (
            LGBMRegressor(boosting_type="rf", colsample_bytree=0.5, n_jobs=1, verbose=-1),
            "is a forest",
        ),
        (CalibratedClassifierCV(FOREST, cv=2), "recalibrates"),
        (FixedThresholdClassifier(FOREST), "threshold of its own"),
        (OneVsRestClassifier(TREE), "wraps DecisionTreeClassifier"),
        (make_pipeline(StandardScaler(), TREE), "single classifier"),
        (GridSearchCV(FixedThresholdClassifier(FOREST), {}, cv=2), "threshold of its own"),
    ],
)
def test_models_whose_members_do_not_vote_are_refused(model, reason):
    with pytest.raises(TypeError, match=reason):
        Pool.from_estimator(*fit(model, (0, 1)))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda tree: FOREST, r"estimator \(RandomForestClassifier\) is not fitted"),
        (lambda tree: [tree, GaussianNB()], r"estimator\[1\] \(GaussianNB\) is not fitted"),
        (lambda tree: {"a": tree, "b": make_pipeline(TREE)}, r"estimator\['b'\].* not fitted"),
        (lambda tree: [tree, fit(Ridge())[0]], r"estimator\[1\] is a regressor"),
        (lambda tree: [tree, GaussianNB], r"estimator\[1\].* no fitted model"),
        (lambda tree: [], "empty"),
        (lambda tree: [tree] * 5_001, "limit is 5,000"),
        (lambda tree: "model.pkl", "must be a fitted random forest"),
    ],
)
def test_bad_members_are_named(build, message):
    tree, X, y = fit(TREE)
    with pytest.raises((TypeError, ValueError), match=message):
        Pool.from_estimator(build(tree), X, y)


def test_misplaced_arguments_point_to_the_fix():
    forest, X, y = fit(FOREST)
    with pytest.raises(ValueError, match="Did you mean 'soft'"):
        Pool.from_estimator(forest, X, y, voting="sotf")
    for models in (forest, [forest]):
        with pytest.raises(TypeError, match=r"Pool\.from_estimator"):
            Pool(models, y)
