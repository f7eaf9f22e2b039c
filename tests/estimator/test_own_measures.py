"""Pruning under a user's own error or measure of diversity."""

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import root_mean_squared_log_error

from pepd_pymoo import Metric, Pairwise, prune

X, Y = make_classification(600, 8, random_state=0)
FOREST = RandomForestClassifier(20, max_depth=4, random_state=0).fit(X[:300], Y[:300])
QUICK = {"termination": ("n_eval", 600), "random_state": 0}


def brier(y, p):
    return np.mean((p[:, 1] - y) ** 2)


def weighted_brier(y, p, sample_weight=None):
    return np.average((p[:, 1] - y) ** 2, weights=sample_weight)


def agreement(pool):
    return (pool.votes[:, None] == pool.votes).mean(axis=2)


@pytest.mark.parametrize("function", [brier, weighted_brier])
@pytest.mark.parametrize("tolerance", [0.004, 0.02])
def test_a_tolerance_in_a_metric_is_that_in_its_built_in_twin(function, tolerance):
    own, ours = (
        len(prune(FOREST, X[300:], Y[300:], error=error, tolerance=tolerance, **QUICK))
        for error in (Metric(function), "brier")
    )
    assert abs(own - ours) <= 0.15 * ours * (function is brier)  # which gets resampled rows
    assert own < len(FOREST)


def test_the_weights_that_boosting_puts_on_rows_refuse_no_metric():
    model = AdaBoostClassifier(n_estimators=10, random_state=0).fit(X[:300], Y[:300])
    assert len(prune(model, X[300:], Y[300:], 3, mu=0.5, diversity=Metric(brier), **QUICK)) <= 3


def test_a_metric_meets_no_label_outside_the_range_of_the_real_ones():
    X, y = make_friedman1(400, noise=2, random_state=0)
    y = (y - 10).clip(0)
    forest = RandomForestRegressor(20, max_depth=4, random_state=0).fit(X[:200], y[:200])
    error = Metric(root_mean_squared_log_error)
    assert len(prune(forest, X[200:], y[200:], error=error, tolerance=0.2, **QUICK)) < len(forest)


@pytest.mark.parametrize("tolerance", [None, 0.05])
def test_a_measure_of_pairs_prunes_as_its_built_in_twin(tolerance):
    own, ours = (
        prune(FOREST, X[300:], Y[300:], mu=0.5, diversity=each, tolerance=tolerance, **QUICK)
        for each in (Pairwise(agreement), "disagreement")
    )
    assert np.array_equal(own.predict_proba(X), ours.predict_proba(X))
