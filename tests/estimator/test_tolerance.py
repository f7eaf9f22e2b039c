"""The check of a tolerance, and the synthetic rows on which it judges trees."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor, RandomForestRegressor
from threadpoolctl import threadpool_info, threadpool_limits

from pepd_pymoo import prune, subset_error

X = np.random.default_rng(0).normal(size=(300, 5))
Y = np.exp(X[:, 0] + X[:, 1])
QUICK = {"tolerance": 0.05, "termination": ("n_eval", 60), "random_state": 0}


def forest(**options):
    return RandomForestRegressor(8, random_state=0, **options)


def test_the_seed_decides_the_result_for_a_forest_that_has_none():
    full = forest().fit(X, Y).set_params(random_state=None)
    before = np.random.get_state()  # noqa: NPY002
    first, second = (prune(full, X, Y, **QUICK).predict(X) for _ in range(2))
    assert_array_equal(first, second)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_members_may_have_drawn_more_rows_than_the_search_has():
    full = BaggingRegressor(max_samples=280, bootstrap=False, random_state=0).fit(X, Y)
    assert prune(full, X, Y, **QUICK).score(X, Y) > 0.7


def test_groups_that_share_a_row_stay_apart():
    shared = X * (np.arange(300) % 4 > 0)[:, None]
    full = forest().fit(shared, Y)
    small = prune(full, shared, Y, groups=np.arange(300) // 4, **QUICK)
    assert small.score(shared, full.predict(shared)) > 0.8


def test_a_function_judges_a_forest_of_logarithms():
    full = TransformedTargetRegressor(forest(), func=np.log, inverse_func=np.exp)
    full.fit(X[:150], Y[:150])
    assert prune(full, X[150:], Y[150:], error=subset_error, **QUICK).score(X, Y) > 0.7


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_synthetic_rows_have_one_level_of_each_category(form):
    """The trees count the levels that are set, and an error function sees what they answer."""
    flags = 1.0 * (np.arange(128)[:, None] >> np.arange(7) & 1)
    full = forest(bootstrap=False).fit(flags, flags @ [1, 1, 1, 10, 10, 10, 10])
    rng, seen = np.random.default_rng(0), []
    rows = np.hstack([np.eye(count)[rng.integers(count, size=90)] for count in (3, 4)])

    def error(pool, mask):
        seen.append(pool)
        return subset_error(pool, mask)

    prune(full, form(rows), rng.normal(11, 1, 90), error=error, **QUICK)
    assert seen[-1].n_samples > 90
    assert_array_equal(seen[-1].values, 11)


def test_blas_has_one_thread_while_trees_are_searched_and_checked():
    full, seen = forest().fit(X[:150], Y[:150]), {}

    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    def error(pool, mask):
        if pool.n_samples not in seen:
            seen[pool.n_samples] = blas_threads()
        return subset_error(pool, mask)

    with threadpool_limits(2):
        before = blas_threads()
        prune(full, X[150:], Y[150:], error=error, **QUICK)
        assert blas_threads() == before
    assert len(seen) == 2
    assert set.union(*seen.values()) <= {1}
