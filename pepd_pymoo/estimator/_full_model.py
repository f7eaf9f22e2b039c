"""The model that is to be pruned, out of its wrappers, with the rows that guide the pruning."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array

from pepd_pymoo._types import Index
from pepd_pymoo.estimator._memorising import are_training_rows, has_perfect_member
from pepd_pymoo.estimator._rows import LabelledRows, content_order, hash_rows, number_groups
from pepd_pymoo.estimator._training import Trained, pool_from
from pepd_pymoo.models._adapters import Model
from pepd_pymoo.models._calibration import check_calibration, recalibrated
from pepd_pymoo.models._keep import independent_copy, keep_members
from pepd_pymoo.models._leaves import holds_trees
from pepd_pymoo.models._library import all_classes, voting_rule
from pepd_pymoo.models._wrappers import Unwrapped, unwrap
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._scale import scale_sides

LEAST_CALIBRATED = 50  # rows. On fewer, new curves are worse than the old ones.
MOST_CALIBRATED = 100_000  # rows times classes
MOST_COMPARED = 1000  # rows, to check that y is on the model's scale


class FinalAnswers(NamedTuple):
    """A model's answers after its wrappers.

    For a regressor, `values` is one column. For a classifier it holds the probabilities, and
    `decisions` holds the indices of the predicted classes.
    """

    values: NDArray[np.float64]
    decisions: np.ndarray | None = None


class _PassThrough(ClassifierMixin, BaseEstimator):
    """Returns `X` as its probabilities, so that known answers can be sent through wrappers."""

    classes_: np.ndarray

    def fit(self, X: None, classes: np.ndarray) -> "_PassThrough":
        self.classes_ = classes
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X


class FullModel:
    """A fitted model and its rows, prepared for pruning.

    `model` and `given` are the model and the rows as the user passed them. `ensemble` is the model
    without its wrappers, and `rows` are the rows as it sees them: features and targets are
    transformed, and the weights have a mean of 1. If there are no labels, the ensemble's own
    predictions are the targets.
    """

    def __init__(
        self, model: Model, given: LabelledRows, voting: str, training: Trained | None = None
    ) -> None:
        self.model: BaseEstimator = model
        self.given = given
        self.has_labels = given.y is not None
        self.unwrapped = unwrap(model)
        self.ensemble = self.unwrapped.ensemble
        self.adapter = self.unwrapped.adapter
        check_calibration(self.unwrapped)
        self._training = training
        X = self.unwrapped.transform(given.X)
        self.is_of_trees = holds_trees(self.adapter) and self.adapter.matrix(X) is not None
        self.rows = LabelledRows(X, self._targets(X), _mean_of_one(given.weights), given.groups)
        if self.adapter.is_regression and self.has_labels:
            _check_scale(self.ensemble, self.rows)
        self.voting = voting_rule(self.ensemble, X, voting)
        self.is_soft = self.voting == "soft" or self.adapter.is_soft()
        hashes = hash_rows(X)
        self._order = content_order(self.rows, hashes)
        self.groups = number_groups(self.rows, hashes)

    def _targets(self, X: object) -> np.ndarray:
        given = self.given.y
        if not self.has_labels:
            if not self.is_of_trees:
                raise ValueError(
                    "y is needed to prune this model. Only an ensemble of trees with one output "
                    "can do without labels."
                )
            return self.ensemble.predict(X)
        if not self.adapter.is_regression or not self.unwrapped.changes_answers:
            return given
        y = self.unwrapped.encode(check_array(given, ensure_2d=False, input_name="y"))
        if not np.isfinite(y).all():
            raise ValueError(
                f"y holds {given[~np.isfinite(y)][0]}, which the model's target transformer "
                "turns into no finite number. Pass targets as the model's fit took them."
            )
        return y

    def split(self, holds_out: bool) -> tuple[Index, Index]:
        """Return the rows to search on, and those held out: a third of the groups, or none.

        The order of both depends only on the rows' content.
        """
        if not holds_out:
            return self._order, self._order[:0]
        distinct, ranks = np.unique(self.groups[self._order], return_inverse=True)
        if len(distinct) < 3:
            what = "different rows" if self.given.groups is None else "groups"
            raise ValueError(f"tolerance needs at least 3 {what}; got {len(distinct)}.")
        is_held_out = ranks % 3 == 2
        return self._order[~is_held_out], self._order[is_held_out]

    def pool(self, index: Index) -> Pool:
        """Return the members' answers for some rows, under the rule by which they will vote."""
        rows = self.rows.take(index)
        if self._training is not None:
            return pool_from(self._training, self.adapter, rows, index)
        pool = Pool.from_estimator(
            self.ensemble, rows.X, rows.y, voting=self.voting, sample_weight=rows.weights
        )
        if self.voting != "auto":
            self._check_can_vote(pool)
        return pool

    def _check_can_vote(self, pool: Pool) -> None:
        """Refuse a library whose answers a VotingClassifier could not count."""
        if pool.n_outputs > 1:
            raise ValueError(
                "y is multi-label, but a list of classifiers becomes a VotingClassifier, which "
                "gives one label per row. Prune a forest, or search the members' Pool yourself."
            )
        if self.voting == "hard":
            unlisted = ~np.isin(pool.classes, all_classes(self.adapter))
            for name, votes in zip(pool.names, pool.votes, strict=True):
                if unlisted[votes].any():
                    raise ValueError(
                        f"Member {name!r} predicts labels that are not in its classes_."
                    )

    def has_memorised(self, pool: Pool) -> bool:
        """Tell whether some member seems to have memorised the rows of this model's `pool`."""
        if self._training is not None and self._training.is_held_out:
            return False
        models = self.adapter.members if self.adapter.mixed else [self.ensemble]
        if any(are_training_rows(model, self.rows.X) for model in models):
            return True
        return not self.is_of_trees and has_perfect_member(pool)

    def keep(
        self, mask: NDArray[np.bool_], weights: NDArray[np.float64] | None = None
    ) -> BaseEstimator:
        """Return a copy of the bare ensemble with only some members."""
        if self.adapter.mixed:
            return keep_members(self.ensemble, mask, weights=weights, voting=self.voting)
        return independent_copy(self.adapter.keep(np.flatnonzero(mask).tolist()))

    def calibrated(self, small: BaseEstimator, index: Index) -> Unwrapped:
        """Return the wrappers for `small`. A calibrator is fitted again, on the rows in `index`."""
        calibrator = self.unwrapped.calibrator
        if calibrator is None or len(index) < LEAST_CALIBRATED:
            return self.unwrapped
        index = index[: MOST_CALIBRATED // len(calibrator.classes_)]
        rows = self.rows.take(index)
        probabilities = self.model.predict_proba(self.given.take(index).X)
        weighted = probabilities * rows.weights_or_ones()[:, None]
        return recalibrated(self.unwrapped, small, rows.X, weighted)

    def final_answers(
        self, answers: NDArray[np.float64], X: object, mask: NDArray[np.bool_], index: Index
    ) -> FinalAnswers:
        """Pass the `answers` of the members in `mask`, for the rows `X`, through the wrappers.

        `index` picks the rows on which a calibrator is fitted again, where that is needed.
        """
        if self.adapter.is_regression:
            return FinalAnswers(self.unwrapped.decode(answers))
        if self.rows.y.ndim > 1:
            return FinalAnswers(answers, 1 * (answers > 0.5))
        if not self.unwrapped.changes_answers:
            return FinalAnswers(answers, answers.argmax(axis=1))
        classes = self.ensemble.classes_
        if hasattr(self.ensemble, "decision_function"):  # The wrappers may read that instead.
            small = self.adapter.keep(np.flatnonzero(mask).tolist())
            wrapped = self.calibrated(small, index).wrap_without_pipelines(small)
            if hasattr(small, "feature_names_in_") and isinstance(X, np.ndarray):
                X = pd.DataFrame(X, columns=small.feature_names_in_)
        else:
            wrapped = self.unwrapped.wrap_without_pipelines(_PassThrough().fit(None, classes))
            X = answers
        return FinalAnswers(wrapped.predict_proba(X), classes.searchsorted(wrapped.predict(X)))

    def wrap(self, small: BaseEstimator, index: Index) -> BaseEstimator:
        """Return the plain model around `small`. Its wrappers share nothing with the full one's."""
        return independent_copy(self.calibrated(small, index).wrap(small), keep=small)


def _mean_of_one(weights: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
    if weights is None:
        return None
    scaled = weights / weights.max()  # Equal weights become exactly 1.
    return scaled / scaled[scaled > 0].mean()


def _check_scale(ensemble: BaseEstimator, rows: LabelledRows) -> None:
    """Refuse labels that lie far to one side of every member's answers."""
    counting = np.flatnonzero(rows.weights_or_ones())
    rows = rows.take(counting[:: 1 + len(counting) // MOST_COMPARED])
    pool = Pool.from_estimator(ensemble, rows.X, rows.y)
    answers = np.asarray(pool.values)
    y = pool.y
    if abs(scale_sides(answers, y).mean()) == 1:
        raise ValueError(
            f"y is on another scale than the model's answers: its median is {np.median(y):.3g}, "
            f"and theirs is {np.median(answers):.3g}. Transform y as you did for training, or pass "
            "the whole TransformedTargetRegressor."
        )
