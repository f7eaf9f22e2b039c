"""Tells an error from a score, such as R² or accuracy, for which higher is better."""

import math
import warnings

import numpy as np

from pepd_pymoo._compile._calls import name_of
from pepd_pymoo.objectives._own import Metric
from pepd_pymoo.pool import Pool


def check_is_error(error: object, pool: Pool) -> None:
    """Refuse a `Metric` that is higher for perfect predictions than for the members' worst.

    That takes two calls, and neither is about a subset. A metric that gives no finite number for
    one of them, as after the logarithm of 0, passes.
    """
    if not isinstance(error, Metric):
        return
    of_predictions = error._of_predictions(pool)
    truth = _perfect_predictions(pool)
    predictions = truth.copy(), _worst_predictions(pool, truth)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            perfect, worst = (of_predictions(p, lambda: np.zeros(0)) for p in predictions)
    except Exception:  # If subsets fail too, the first of them raises the error.
        return
    if worst < perfect < math.inf:
        name = name_of(error.function)
        raise ValueError(
            f"error is minimised, but {name} gives {perfect:.3g} for perfect predictions and "
            f"{worst:.3g} for the members' worst. If higher is better, wrap it in a function that "
            "returns its negative, or one minus it."
        )


def _perfect_predictions(pool: Pool) -> np.ndarray:
    if pool.is_regression:
        return pool.y.astype(float)
    if pool.y.ndim > 1:
        return pool.truth.reshape(pool.y.shape).astype(float)
    return (pool.truth[:, None] == np.arange(pool.n_classes)).astype(float)


def _worst_predictions(pool: Pool, truth: np.ndarray) -> np.ndarray:
    """Return, for each row, the prediction of the member that is furthest from the truth."""
    unweighted = pool.with_member_weights(np.ones(pool.n_members))
    predict = unweighted.predict if pool.is_regression else unweighted.predict_proba
    worst = truth.copy()
    furthest = np.zeros(len(truth))
    for member in range(pool.n_members):
        own = predict(np.arange(pool.n_members) == member)
        distance = np.abs(own - truth).reshape(len(truth), -1).sum(axis=1)
        is_further = distance > furthest
        worst[is_further] = own[is_further]
        furthest[is_further] = distance[is_further]
    return worst
