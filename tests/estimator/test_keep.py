"""Models with some of their members: what they predict, what they hold, and how they travel."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from pepd_pymoo import Pool, keep_members

MASK = np.array([0, 1, 0, 1, 1, 0], bool)
TREES = [(f"t{depth}", DecisionTreeClassifier(max_depth=depth)) for depth in (1, 2, 3, 4)]
VOTERS = [("gone", "drop"), *TREES, ("bayes", GaussianNB()), ("linear", LogisticRegression())]
WEIGHTS = [9, 1, 2, 3, 4, 5, 6]
MODELS = {
    "forest": RandomForestClassifier(6, max_depth=4, random_state=0),
    "extra": ExtraTreesClassifier(6, random_state=0),
    "bagging": BaggingClassifier(n_estimators=6, max_features=0.5, random_state=0),
    "neighbours": BaggingClassifier(
        KNeighborsClassifier(1), 6, max_samples=4, bootstrap_features=True, random_state=0
    ),
    "boosting": AdaBoostClassifier(n_estimators=6, random_state=0),
    "soft": VotingClassifier(VOTERS, voting="soft", weights=WEIGHTS, flatten_transform=False),
    "hard": VotingClassifier(VOTERS, weights=WEIGHTS),
    "pipeline": make_pipeline(StandardScaler(), make_pipeline(RandomForestClassifier(6))),
    "soft list": [model for _, model in VOTERS[1:]],
    "hard list": [RidgeClassifier(), *(model for _, model in VOTERS[2:])],
}


@pytest.fixture(scope="module")
def fitted(rows):
    def fit(model):
        return list(map(fit, model)) if isinstance(model, list) else clone(model).fit(*rows[:2])

    return {name: fit(model) for name, model in MODELS.items()}


def parts_of(value, found):
    """Collect everything mutable that can be reached from `value`, by id."""
    if isinstance(value, BaseEstimator | list | dict | np.ndarray):
        found[id(value)] = value
    if isinstance(value, BaseEstimator | dict):
        value = list((value if isinstance(value, dict) else vars(value)).values())
    for part in value if isinstance(value, list | tuple) else ():
        parts_of(part, found)
    return found


@pytest.mark.parametrize("name", MODELS)
def test_the_rule_optimised_is_the_rule_deployed(name, fitted, rows):
    model, (X, y) = fitted[name], rows[2:]
    soft = isinstance(model, list) and all(hasattr(member, "predict_proba") for member in model)
    pool = Pool.from_estimator(model, X, y, voting="soft" if soft else "auto")
    for mask in [MASK, ~MASK, np.ones(6, bool), np.arange(6) < 2, np.arange(6) == 5]:
        small = keep_members(model, mask)
        assert type(small) is (VotingClassifier if isinstance(model, list) else type(model))
        assert_array_equal(small.predict(X), pool.predict(mask))
        assert_allclose(Pool.from_estimator(small, X, y).predict_proba(), pool.predict_proba(mask))
        if hasattr(small, "predict_proba") and name != "boosting":
            assert_allclose(small.predict_proba(X), pool.predict_proba(mask))


@pytest.mark.parametrize("name", MODELS)
def test_the_original_is_untouched_and_shares_nothing(name, fitted):
    model = fitted[name]
    keep_members(model, MASK)  # Pickling for the first time caches things.
    before = pickle.dumps(model)
    small = keep_members(model, MASK)
    assert pickle.dumps(model) == before
    assert not parts_of(model, {}).keys() & parts_of(small, {}).keys()


@pytest.mark.parametrize("name", MODELS)
def test_refitting_gives_the_small_size(name, fitted, rows):
    refitted = clone(keep_members(fitted[name], MASK)).fit(*rows[:2])
    assert Pool.from_estimator(refitted, *rows[2:]).n_members == 3


@pytest.mark.parametrize("kind", [RandomForestClassifier, BaggingClassifier])
def test_nothing_stale_and_nothing_per_training_row_remains(kind, rows):
    X, y = rows[:2]
    mask = np.arange(40) % 8 == 1
    model = kind(n_estimators=40, oob_score=True, random_state=0).fit(X, y)
    assert_array_equal(
        keep_members(model, mask).estimators_samples_, np.array(model.estimators_samples_)[mask]
    )
    small = keep_members(model.fit(X, y, sample_weight=1 + np.arange(len(y)) % 2), mask)
    assert not [name for name in vars(small) if name.startswith("oob_") and name.endswith("_")]
    lengths = {len(part) for part in vars(small).values() if isinstance(part, list | np.ndarray)}
    assert 5 in lengths
    assert not lengths & {40, len(y)}
    assert small._repr_html_()


def test_voting_forgets_dropped_members_and_fitted_templates(rows):
    neighbours = KNeighborsClassifier().fit(*rows[2:])
    model = VotingClassifier([("gone", "drop"), *TREES[:2], ("near", neighbours)])
    small = keep_members(model.set_params(weights=[1, 2, 3, 4]).fit(*rows[:2]), [0, 1, 1])
    assert list(small.named_estimators) == list(small.named_estimators_) == ["t2", "near"]
    assert small.weights.tolist() == [3, 4]
    assert not hasattr(small.named_estimators["near"], "classes_")


def test_boosting_that_stopped_early_keeps_one_weight_per_member(rows):
    model = AdaBoostClassifier(DecisionTreeClassifier(), n_estimators=10).fit(*rows[:2])
    small = keep_members(model, [True])
    assert small.estimator_weights_.shape == small.estimator_errors_.shape == (1,)
    assert_array_equal(small.predict(rows[2]), model.predict(rows[2]))


def test_frozen_wrappers_are_taken_off(fitted):
    model = FrozenEstimator(Pipeline([("forest", FrozenEstimator(fitted["forest"]))]))
    assert type(keep_members(model, MASK)[-1]) is RandomForestClassifier


def test_a_sampler_forgets_the_training_rows(fitted, rows):
    class Sampler(StandardScaler):
        def fit_resample(self, X, y):
            self.rows_ = X

    sampler = Sampler()
    sampler.fit_resample(*rows[:2])
    small = keep_members(Pipeline([("sampler", sampler), ("forest", fitted["forest"])]), MASK)
    assert (hasattr(sampler, "rows_"), hasattr(small[0], "rows_")) == (True, False)


@pytest.mark.parametrize(
    ("mask", "message"), [([0] * 6, "no member"), ([1, 3], r"shape \(6,\)"), ([2] * 6, "0 and 1")]
)
def test_bad_masks_are_refused(mask, message, fitted):
    with pytest.raises(ValueError, match=message):
        keep_members(fitted["forest"], mask)


def test_members_without_a_vote_are_refused(rows):
    model = VotingClassifier(TREES[:2], weights=[0, 1]).fit(*rows[:2])
    with pytest.raises(ValueError, match="weight zero"):
        keep_members(model, [1, 0])


def test_pickles_load_where_this_package_cannot_be_imported(fitted, rows, tmp_path):
    models = [keep_members(model, MASK) for model in fitted.values()]
    path = tmp_path / "models.pickle"
    path.write_bytes(pickle.dumps((models, rows[2])))
    script = """
import pickle, sys
sys.modules["pepd_pymoo"] = sys.modules["pymoo"] = sys.modules["numba"] = None
models, X = pickle.load(open(sys.argv[1], "rb"))
for model in models:
    print(*model.predict(X))
"""
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert output.splitlines() == [" ".join(model.predict(rows[2])) for model in models]


@pytest.mark.parametrize("kind", [RandomForestRegressor, BaggingRegressor])
def test_regressors_keep_the_mean_of_their_members(kind, rows):
    X, mask = rows[0], np.arange(30) % 7 == 2
    model = kind(n_estimators=30, max_features=0.5, oob_score=True, random_state=0).fit(X, X[:, 0])
    small = keep_members(model, mask)
    assert type(small) is kind
    assert not hasattr(small, "oob_prediction_")
    assert_allclose(small.predict(X), Pool.from_estimator(model, X, X[:, 0]).predict(mask))


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier])
def test_growing_and_pruning_in_turn_never_repeats_a_member(kind, rows):
    X, y = rows[:2]
    model = kind(n_estimators=3, warm_start=True, random_state=0).fit(X, y)
    for _ in range(3):
        model.set_params(n_estimators=6).fit(X, y)
        assert len({tree.tree_.threshold.tobytes() for tree in model.estimators_}) == 6
        expected = Pool.from_estimator(model, *rows[2:]).predict(MASK)
        model = keep_members(model, MASK)
        assert_array_equal(model.predict(rows[2]), expected)
