"""The first and last steps of pruning: out of a model's wrappers, and back into them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array

from pepd_pymoo.estimator._rows import LabelledRows
from pepd_pymoo.models._calibration import recalibrated
from pepd_pymoo.models._keep import independent_copy
from pepd_pymoo.models._wrappers import Unwrapped, unwrap
from pepd_pymoo.pool import Pool, scale_sides

LEAST_CALIBRATED = 50  # rows. On fewer, new curves are worse than the old ones.
MOST_CALIBRATED = 100_000  # rows times classes
MOST_COMPARED = 1000  # rows


class FinalAnswers(NamedTuple):
    """What a model finally says: a column of values, or probabilities and the classes' numbers."""

    values: NDArray[np.float64]
    decisions: np.ndarray | None = None


class _Given(ClassifierMixin, BaseEstimator):
    """Takes an ensemble's place inside its wrappers. Each row of `X` is already its answer."""

    classes_: np.ndarray

    def fit(self, X: None, classes: np.ndarray) -> "_Given":
        self.classes_ = classes
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X


class FullModel:
    """A fitted model as the steps of pruning see it: a bare `ensemble`, and its `rows`.

    These are transformed, their targets are on the ensemble's scale, and their weights have a mean
    of 1. `model` and `given` are as the user passed them.
    """

    def __init__(self, model: Any, given: LabelledRows) -> None:
        self.model, self.given = model, given
        self.unwrapped = unwrap(model)
        self.ensemble, self.adapter = self.unwrapped.ensemble, self.unwrapped.adapter
        y, weights = given.y, given.weights
        if weights is not None:
            weights = weights / weights.max()  # Equal weights become exactly 1.
            weights /= weights[weights > 0].mean()
        if self.adapter.is_regression and self.unwrapped.decider is not self.ensemble:
            y = self.unwrapped.encode(check_array(y, ensure_2d=False, input_name="y"))
            if not np.isfinite(y).all():
                raise ValueError(
                    f"y holds {given.y[~np.isfinite(y)][0]}, which the model's target transformer "
                    "turns into no finite number. Pass targets as the model's fit took them."
                )
        self.rows = LabelledRows(self.unwrapped.transform(given.X), y, weights, given.groups)
        if self.adapter.is_regression:
            _check_scale(self.ensemble, self.rows)

    def calibrated(self, small: Any, index: NDArray[np.intp]) -> Unwrapped:
        """Return the wrappers for `small`. A calibrator is fitted again, on the rows in `index`."""
        if (calibrator := self.unwrapped.calibrator) is None or len(index) < LEAST_CALIBRATED:
            return self.unwrapped
        index = index[: MOST_CALIBRATED // len(calibrator.classes_)]
        rows, shares = self.rows.take(index), self.model.predict_proba(self.given.take(index).X)
        return recalibrated(self.unwrapped, small, rows.X, shares * rows.weights_or_ones()[:, None])

    def predictions(
        self, answers: NDArray[np.float64], X: Any, mask: NDArray[np.bool_], index: NDArray[np.intp]
    ) -> FinalAnswers:
        """Pass what the members in `mask` answer for the rows `X` through the wrappers."""
        if self.adapter.is_regression:
            return FinalAnswers(self.unwrapped.decode(answers))
        if self.rows.y.ndim > 1:
            return FinalAnswers(answers, 1 * (answers > 0.5))
        if self.unwrapped.decider is self.ensemble:
            return FinalAnswers(answers, answers.argmax(axis=1))
        classes = self.ensemble.classes_
        if hasattr(self.ensemble, "decision_function"):  # The wrappers may read that instead.
            small = self.adapter.keep(np.flatnonzero(mask).tolist())
            head = self.calibrated(small, index).head(small)
            if hasattr(small, "feature_names_in_") and isinstance(X, np.ndarray):
                X = pd.DataFrame(X, columns=small.feature_names_in_)
        else:
            head, X = self.unwrapped.head(_Given().fit(None, classes)), answers
        return FinalAnswers(head.predict_proba(X), classes.searchsorted(head.predict(X)))

    def wrap(self, small: Any, index: NDArray[np.intp]) -> Any:
        """Return the plain model around `small`. Its wrappers share nothing with the full one's."""
        return independent_copy(self.calibrated(small, index).wrap(small), keep=small)


def _check_scale(ensemble: Any, rows: LabelledRows) -> None:
    """Refuse labels that lie far to one side of every member's answers."""
    counting = np.flatnonzero(rows.weights_or_ones())
    rows = rows.take(counting[:: 1 + len(counting) // MOST_COMPARED])
    pool = Pool.from_estimator(ensemble, rows.X, rows.y)
    answers, y = np.asarray(pool.values), pool.y
    if abs(scale_sides(answers, y).mean()) == 1:
        raise ValueError(
            f"y is on another scale than the model's answers: its median is {np.median(y):.3g}, "
            f"and theirs is {np.median(answers):.3g}. Transform y as you did for training, or pass "
            "the whole TransformedTargetRegressor."
        )
