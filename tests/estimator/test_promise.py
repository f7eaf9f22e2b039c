"""A pruned model stands in for the full one: in its probabilities, its mean and each class."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.stats import entropy
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_squared_error, recall_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pepd_pymoo import keep_members, prune, subset_error
from pepd_pymoo.pool import Pool


def parts(X, y, *ends):
    return [(X[rows], y[rows]) for rows in np.split(np.arange(len(y)), ends)]


RARE = parts(
    *make_classification(16000, n_informative=6, weights=[0.96], random_state=5), 2500, 3500
)
THREE = parts(
    *make_classification(4000, 10, n_informative=6, n_classes=3, random_state=2), 700, 1100
)
VALUES = parts(*make_friedman1(5000, 6, noise=1, random_state=3), 700, 1100)
on_either_rows = pytest.mark.parametrize("part", [0, 1], ids=["training", "validation"])


@pytest.fixture(scope="module")
def rare():
    return ensemble.RandomForestClassifier(60, random_state=0).fit(*RARE[0])


@pytest.fixture(scope="module")
def three():
    return ensemble.RandomForestClassifier(30, random_state=0).fit(*THREE[0])


@pytest.fixture(scope="module")
def regressor():
    return ensemble.RandomForestRegressor(60, random_state=0).fit(*VALUES[0])


@on_either_rows
@pytest.mark.parametrize("budget", [{}, {"max_size": 11}, {"tolerance": 0.005}], ids=str)
def test_a_rare_class_keeps_its_probability_recall_and_ranking(rare, part, budget):
    small, (X, y) = prune(rare, *RARE[part], random_state=0, **budget), RARE[2]
    before, after = (model.predict_proba(X)[:, 1] for model in (rare, small))
    assert small.n_estimators < 45
    assert after.mean() == pytest.approx(before.mean(), rel=0.12)
    assert np.mean(after > 0.1) == pytest.approx(np.mean(before > 0.1), rel=0.25)
    assert recall_score(y, after > 0.5) > 0.7 * recall_score(y, before > 0.5)
    assert roc_auc_score(y, after) > roc_auc_score(y, before) - 0.03


def test_a_loose_tolerance_gives_up_no_class(rare):
    small, (X, y) = prune(rare, *RARE[1], tolerance=0.05, random_state=0), RARE[2]
    assert recall_score(y, small.predict(X)) > 0.6 * recall_score(y, rare.predict(X)) > 0


def test_a_tolerance_judges_the_decisions_at_a_threshold(rare):
    full, (X, y) = FixedThresholdClassifier(rare, threshold=0.1), RARE[2]
    small = prune(full, *RARE[1], tolerance=0.005, refit=False, random_state=0)
    assert small.score(X, y) > full.score(X, y) - 0.008


@on_either_rows
def test_probabilities_are_no_worse_than_those_of_fewer_trees(part):
    X, y = load_digits(return_X_y=True)
    order, scores = np.random.default_rng(0).permutation(len(y)), []
    *seen, (X, y) = parts(X[order], y[order], 900, 1200)
    for seed in range(3):
        forest = ensemble.RandomForestClassifier(60, random_state=seed).fit(*seen[0])
        small = prune(forest, *seen[part], 15, random_state=seed)
        both = [m.predict_proba(X) for m in (small, keep_members(forest, np.arange(60) < 15))]
        scores.append([[mean_squared_error(np.eye(10)[y], p), log_loss(y, p)] for p in both])
    pruned, untouched = np.mean(scores, axis=0)
    assert (pruned <= untouched).all()


@on_either_rows
def test_the_mean_of_rare_large_targets_is_kept(part):
    rng = np.random.default_rng(4)
    X = rng.random((8000, 5))
    rows = parts(X, (rng.random(8000) < 0.1 * X[:, 0]) * rng.exponential(900, 8000), 2000, 4000)
    full = ensemble.RandomForestRegressor(24, min_samples_leaf=20, random_state=0).fit(*rows[0])
    small = prune(full, *rows[part], 6, random_state=0)
    assert small.predict(X[4000:]).mean() == pytest.approx(full.predict(X[4000:]).mean(), rel=0.04)


@pytest.mark.parametrize("error", ["roc_auc", "brier", "log_loss", "balanced", "function"])
def test_a_tolerance_is_in_the_chosen_error(three, error):
    def doubled(pool, mask):
        return 2 * subset_error(pool, mask, "brier")

    error, test = doubled if error == "function" else error, Pool.from_estimator(three, *THREE[2])
    tolerance, sizes = 0.3 * subset_error(test, error=error), []
    for allowed in (tolerance, 4 * tolerance):
        quick = {"termination": ("n_eval", 300), "random_state": 0}
        small = prune(three, *THREE[1], error=error, tolerance=allowed, **quick)
        found = subset_error(Pool.from_estimator(small, *THREE[2]), error=error)
        assert found - subset_error(test, error=error) < allowed
        sizes.append(small.n_estimators)
    assert sizes[1] <= sizes[0] < 30


def test_a_regressor_sheds_trees_under_a_tolerance_on_its_training_rows(regressor):
    small, (X, y) = prune(regressor, *VALUES[0], tolerance=0.05, random_state=0), VALUES[2]
    before, after = (mean_squared_error(y, model.predict(X)) for model in (regressor, small))
    assert after < 1.05 * before
    assert small.n_estimators <= 20


@pytest.mark.parametrize("n_kept", [0, 2])
@pytest.mark.parametrize("kind", ["forest", "library"])
def test_a_class_with_hardly_any_rows_is_still_found(three, kind, n_kept):
    (X, y), full = THREE[1], three
    if kind == "library":
        members = [LogisticRegression(), GaussianNB(), *map(KNeighborsClassifier, (3, 9, 27))]
        members += [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (2, 4, 6)]
        full = keep_members([member.fit(*THREE[0]) for member in members], [True] * 8)
    rows = np.r_[np.flatnonzero(y != 1), np.flatnonzero(y == 1)[:n_kept]]
    small = prune(full, X[rows], y[rows], 9 if kind == "forest" else 4, random_state=0)
    unseen = THREE[2][0][THREE[2][1] == 1]
    assert np.mean(small.predict(unseen) == 1) > np.mean(full.predict(unseen) == 1) - 0.05
    assert "too few rows are of class 1" in small.pruning_note_


@pytest.mark.parametrize("leaf_size", [1, 20])
@pytest.mark.parametrize("kind", ["grouped", "ordered"])
def test_related_rows_leave_it_no_worse_than_untouched_trees(kind, leaf_size):
    rng = np.random.default_rng(0)

    def related(*shape):
        if kind == "grouped":
            return rng.normal(size=(shape[0] // 6, *shape[1:])).repeat(6, axis=0)
        return lfilter([0.25], [1, -0.97], rng.normal(size=shape), axis=0)

    X = related(9000, 6) + rng.normal(0, 0.03, (9000, 6))
    *seen, test = parts(X, X[:, 0] + related(9000) + rng.normal(0, 0.3, 9000), 1500, 2100)
    full = ensemble.RandomForestRegressor(45, min_samples_leaf=leaf_size, max_features=0.5)
    full.set_params(random_state=0).fit(*seen[0])

    def error(model):
        return mean_squared_error(test[1], model.predict(test[0]))

    untouched = np.mean([error(keep_members(full, np.arange(45) // 9 == at)) for at in range(5)])
    for rows in seen:
        assert error(prune(full, *rows, 9, random_state=0)) < untouched
        assert error(prune(full, *rows, tolerance=0.02, random_state=0)) < 1.02 * error(full)


@on_either_rows
@pytest.mark.parametrize("kind", ["three", "regressor"])
def test_the_labels_do_not_reach_the_leaves(kind, part, request):
    full, rows = request.getfixturevalue(kind), THREE if kind == "three" else VALUES
    (X, y), unseen = rows[part], rows[2][0]
    shuffled = np.random.default_rng(0).permutation(y)
    models = [prune(full, X, labels, 6, random_state=0) for labels in (y, shuffled, None)]
    answers = [getattr(model, "predict_proba", model.predict)(unseen) for model in models]
    assert_array_equal(answers[0], answers[1])
    assert_array_equal(answers[0], answers[2])


def test_without_labels_a_class_that_the_rows_lack_is_still_found(three):
    X, y = THREE[1]
    small = prune(three, X[y != 1], max_size=9, random_state=0)
    unseen = THREE[2][0][THREE[2][1] == 1]
    assert np.mean(small.predict(unseen) == 1) > np.mean(three.predict(unseen) == 1) - 0.05


def test_a_target_encoder_does_not_mislead_it_on_the_training_rows():
    rng = np.random.default_rng(0)
    shops, size = rng.integers(800, size=5000), rng.normal(size=5000)
    X, y = np.c_[shops, size], size + 0.3 * rng.normal(size=800)[shops] + rng.normal(size=5000)
    encoder = TargetEncoder(target_type="continuous")
    columns = make_column_transformer((encoder, [0]), remainder="passthrough")
    forest = ensemble.RandomForestRegressor(30, min_samples_leaf=5, random_state=0)
    full = make_pipeline(columns, forest).fit(X[:1500], y[:1500])
    small, fewer = (
        prune(full, X[:1500], y[:1500], 6, random_state=0),
        keep_members(full, np.arange(30) < 6),
    )
    assert small.score(X[1500:], y[1500:]) > fewer.score(X[1500:], y[1500:]) - 0.01


@pytest.mark.parametrize("budget", [{"max_size": 5}, {"tolerance": 0.03}], ids=str)
class TestInvariances:
    def test_scaled_weights(self, three, budget):
        weights = np.random.default_rng(0).integers(1, 5, 400)
        first, second = (
            prune(three, *THREE[1], sample_weight=weights * scale, random_state=0, **budget)
            for scale in (1, 2.0**-30)
        )
        assert_array_equal(first.predict_proba(THREE[2][0]), second.predict_proba(THREE[2][0]))

    def test_shuffled_rows_and_renamed_groups(self, three, budget):
        (X, y), groups = THREE[1], np.arange(400) // 3
        order = np.random.default_rng(0).permutation(400)
        first = prune(three, X, y, groups=groups, random_state=0, **budget)
        names = (1000 - groups[order]).astype(str)
        second = prune(three, X[order], y[order], groups=names, random_state=0, **budget)
        assert_array_equal(first.predict_proba(THREE[2][0]), second.predict_proba(THREE[2][0]))

    def test_renamed_and_reordered_classes(self, budget):
        found = []
        for names in (np.arange(3), np.array(["z", "a", "m"])):
            forest = ensemble.RandomForestClassifier(30, min_samples_leaf=3, random_state=0)
            forest.fit(THREE[0][0], names[THREE[0][1]])
            small = prune(forest, THREE[1][0], names[THREE[1][1]], random_state=0, **budget)
            found.append(small.predict_proba(THREE[2][0])[:, names.argsort().argsort()])
        assert np.abs(found[0] - found[1]).mean() < 1e-3

    @pytest.mark.parametrize(
        ("scale", "shift"), [(2.0**-170, 0), (2.0**30, 0), (2.0**130, 0), (1, 2.0**20)]
    )
    def test_scaled_or_shifted_target(self, regressor, scale, shift, budget):
        moved, (X, y) = copy.deepcopy(regressor), VALUES[1]
        for member in moved.estimators_:  # Training again would break ties in other ways.
            member.tree_.value[:] = scale * member.tree_.value + shift
        first = prune(regressor, X, y, random_state=0, **budget)
        second = prune(moved, X, scale * y + shift, random_state=0, **budget)
        back = (second.predict(VALUES[2][0]) - shift) / scale
        assert_allclose(back, first.predict(VALUES[2][0]), atol=1e-4)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_impurities_are_those_of_the_new_leaves(criterion):
    forest = ensemble.RandomForestClassifier(9, criterion=criterion, random_state=0).fit(*THREE[0])
    for member in prune(forest, *THREE[1], random_state=0).estimators_:
        shares = member.tree_.value[:, 0]
        gini = 1 - (shares**2).sum(axis=1)
        expected = gini if criterion == "gini" else entropy(shares, base=2, axis=1)
        assert_allclose(member.tree_.impurity, expected, atol=1e-12)
        assert member.feature_importances_.min() >= 0


def test_a_regressors_importances_are_those_of_its_new_predictions():
    X, y = VALUES[0]
    full = ensemble.BaggingRegressor(DecisionTreeRegressor(max_depth=4), 9, bootstrap=False)
    full.set_params(max_features=4, random_state=0).fit(X, y)
    small = prune(full, *VALUES[1], random_state=0)
    for member, columns in zip(small.estimators_, small.estimators_features_, strict=True):
        explained = member.tree_.compute_feature_importances(normalize=False).sum()
        assert explained == pytest.approx(member.predict(X[:, columns]).var())
