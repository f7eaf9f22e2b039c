"""Regression pools, judged by NumPy and by the models' own predictions."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_regression
from sklearn.ensemble import (
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from pepd_pymoo import Pool

X, Y = make_regression(60, 4, noise=5, random_state=0)
X = pd.DataFrame(X, columns=[*"abcd"])


def test_the_prediction_is_the_weighted_mean():
    values, weights = np.random.default_rng(0).normal(size=(4, 60)), np.array([1, 0, 2, 5])
    pool, mask = Pool.from_values(values, Y, member_weights=weights), np.arange(4) != 2
    assert_allclose(pool.predict(mask), np.average(values[mask], 0, weights[mask]))
    assert_array_equal(pool.select(mask).predict(), pool.predict(mask))
    assert repr(pool) == "Pool(4 members, 60 rows, regression, weighted mean)"
    assert (pool.is_regression, pool.is_soft, pool.probabilities) == (True, False, None)
    assert not np.shares_memory(pool.values, values)
    assert Y.flags.writeable
    with pytest.raises(ValueError, match="weight zero"):
        pool.predict([0, 1, 0, 0])
    with pytest.raises(TypeError, match="no probabilities"):
        pool.predict_proba()


@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(4),
        make_pipeline(StandardScaler(), ExtraTreesRegressor(4)),
        BaggingRegressor(SVR(), 4, max_features=2, bootstrap_features=True),
        VotingRegressor([("a", Ridge()), ("gone", "drop"), ("b", SVR())], weights=[1, 9, 3]),
    ],
)
def test_all_members_reproduce_the_ensemble(model):
    model.fit(X[:30], Y[:30])
    assert_allclose(Pool.from_estimator(model, X, Y).predict(), model.predict(X))
    with pytest.raises(ValueError, match="averaged"):
        Pool.from_estimator(model, X, Y, voting="hard")


def test_listed_regressors_may_answer_in_a_column():
    members = {"column": LinearRegression().fit(X, Y[:, None]), "svr": SVR().fit(X, Y)}
    pool = Pool.from_estimator(members, X, Y)
    assert_array_equal(pool.values, [member.predict(X).ravel() for member in members.values()])


@pytest.mark.parametrize(
    ("predictions", "y", "message"),
    [
        ([[1, 2, 3], [1, np.nan, 3]], [1, 2, 3], "'member_1' of predictions holds nan in row 1"),
        ([[1, 2, 3]], [1, 2, np.inf], "y holds inf in row 2"),
        ([[1, pd.NA, 3]], [1, 2, 3], "without gaps"),
        ([[1, 2, 3]], ["a", "b", "c"], "y must hold numbers"),
        (np.ones((3, 2)), [1, 2, 3], "transposed"),
        (np.ones((1, 3, 2)), np.ones((3, 2)), "several outputs"),
        ([[1, 2]], [1, 2, 3], r"expected \(3,\)"),
    ],
)
def test_bad_values_are_refused(predictions, y, message):
    with pytest.raises(ValueError, match=message):
        Pool.from_values(predictions, y)


def test_pools_of_arrays_need_only_numpy():
    script = """
import sys
from pepd_pymoo import Pool
for build in (Pool, Pool.from_probabilities, Pool.from_values):
    build({"a": [0, 1], "b": [1, 1]}, [0, 1], member_weights=[1, 2]).predict([1, 0])
print(sorted({"sklearn", "pandas", "scipy"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_pool_takes_other_member_weights():
    pool = Pool.from_values({"a": [0.0, 4.0], "b": [4.0, 8.0]}, [1.0, 5.0])
    weighted = pool.with_member_weights({"b": 1, "a": 3})
    assert (weighted.predict().tolist(), pool.predict().tolist()) == ([1, 5], [2, 6])
    assert weighted.values is pool.values
    with pytest.raises(ValueError, match="all zero"):
        pool.with_member_weights([0, 0])
