"""Finds the smallest model within a tolerance, on rows that its search never saw."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pepd_pymoo._types import Bools, Floats, Index
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator._full_model import FinalAnswers, FullModel
from pepd_pymoo.estimator._losses import HeldOutRows, error_lost, reads_decisions
from pepd_pymoo.estimator._memorising import are_training_rows
from pepd_pymoo.estimator.trees._distiller import Distiller
from pepd_pymoo.objectives import Metric, subset_error
from pepd_pymoo.objectives._settings import MeasureLike
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import row_weights

N_RETRAINED = 30  # trees, to see how the model does on rows that are new to it
EXPONENTS = np.geomspace(constants.LEAST_EXPONENT, 64, 20)
MOST_REAL_ROWS = 5000  # enough to fit the exponent, or to draw residuals from


class Loss(NamedTuple):
    """What a model loses. For regressors, `error` is a share of the full model's error."""

    error: float
    classes: float = 0.0  # The worst class's loss, as a share of what any class may lose.


class ToleranceCheck(ABC):
    """Measures what subsets of a model's members lose, on rows that the search has not seen.

    A subclass provides those rows: their features `X`, the members' answers in `pool`, and the
    truth in `held_out`.
    """

    X: object
    pool: Pool
    held_out: HeldOutRows

    def __init__(self, full: FullModel, searched: Index, error: MeasureLike) -> None:
        self.full = full
        self.searched = searched
        self.error = error
        self.full_mask = np.ones(len(full.adapter.members), bool)

    def loss(self, mask: Bools, weights: Floats | None, tolerance: float) -> Loss:
        """Return what the members in `mask` lose, with these `weights` or else their own."""
        small = self._predict(self._answer(mask, weights), mask, self.X)
        if isinstance(self.error, str | Metric):
            lost = self._lost(small, self.error)
        else:  # A function of the user's scores a subset of a pool, and not predictions.
            before = subset_error(self.pool, None, self.error)
            after = subset_error(self._pool_at(weights), mask, self.error)
            lost = error_lost(before, after, relative=self.pool.is_regression)
        return Loss(lost, self.held_out.lost_of_classes(small, tolerance))

    def _predict(self, answers: Floats, mask: Bools, X: object) -> FinalAnswers:
        return self.full.final_answers(answers, X, mask, self.searched)

    def _pool_at(self, weights: Floats | None) -> Pool:
        return self.pool if weights is None else self.pool.with_member_weights(weights)

    @abstractmethod
    def _answer(self, mask: Bools, weights: Floats | None) -> Floats:
        """Return the mean answer of the members in `mask`, before the wrappers."""

    def _lost(self, small: FinalAnswers, error: str | Metric) -> float:
        return self.held_out.lost_on_labels(small, error)


class LabelCheck(ToleranceCheck):
    """Measures the loss on real rows, by their labels."""

    def __init__(
        self, full: FullModel, error: MeasureLike, searched: Index, held_out: Index
    ) -> None:
        super().__init__(full, searched, error)
        self.X = full.rows.take(held_out).X
        pool = full.pool(held_out)
        self.pool = pool
        self._columns: slice | Index = slice(None)
        truth = pool.y.reshape(pool.n_samples, -1)
        if not pool.is_regression and pool.n_outputs == 1:
            if full.unwrapped.changes_answers:  # A wrapper expects the ensemble's own classes.
                self._columns = pd.Index(pool.classes).get_indexer(full.ensemble.classes_)
            truth = np.eye(pool.n_classes)[:, self._columns][pool.truth]
        before = self._predict(self._answer(self.full_mask, None), self.full_mask, self.X)
        self.held_out = HeldOutRows(
            before, truth, row_weights(pool), truth if full.is_soft else None
        )

    def _answer(self, mask: Bools, weights: Floats | None) -> Floats:
        pool = self._pool_at(weights)
        if pool.is_regression:
            return pool.predict(mask)[:, None]
        return pool.predict_proba(mask)[:, self._columns]


class SyntheticCheck(ToleranceCheck):
    """Measures the loss of trees on synthetic rows, whose truth comes from the full model.

    Real labels cannot do this. The rows may have trained the trees, and half a point of accuracy is
    lost in the noise of a few thousand.
    """

    def __init__(
        self, full: FullModel, error: MeasureLike, distiller: Distiller, refits: bool
    ) -> None:
        super().__init__(full, distiller.searched, error)
        self.distiller = distiller
        self._refits = refits
        rows = distiller.held_out_set
        self.X = rows.X
        before = self._predict(rows.answers, self.full_mask, self.X)
        if full.adapter.is_regression:
            truth = before.values + self._draw_residuals(len(rows.answers))[:, None]
            if isinstance(error, Metric):  # Noise may carry a label out of the function's domain.
                truth = self._clip_to_real_range(truth)
        elif reads_decisions(error) or full.adapter.boosted:
            truth = _sharpened(before.values, self._best_exponent())
        else:
            truth = before.values
        # Sharpening would erase a rare class from the rows where it is merely possible.
        auc_truth = truth if full.adapter.boosted else before.values
        self.held_out = HeldOutRows(before, truth, rows.importance, auc_truth)

    @cached_property
    def pool(self) -> Pool:  # type: ignore[override]
        labels = self.held_out.labels
        if self.full.adapter.is_regression:  # Noise may carry a label out of a transformer's range.
            labels = self.full.unwrapped.encode(self._clip_to_real_range(labels))
        return self.distiller.trees.pool(self.X, labels, self.held_out.weights)

    def _answer(self, mask: Bools, weights: Floats | None) -> Floats:
        return self.distiller.held_out_answers(mask, self._refits)

    def _lost(self, small: FinalAnswers, error: str | Metric) -> float:
        if error == "auto" and small.decisions is not None:
            return constants.MARGIN * self.held_out.expected_lost_accuracy(small)
        return constants.MARGIN * super()._lost(small, error)

    def _clip_to_real_range(self, targets: Floats) -> Floats:
        real = self.full.given.y.astype(float)
        return targets.clip(real.min(), real.max())

    def _draw_residuals(self, count: int) -> Floats:
        answers, index = self._answers_on_new_rows()
        residuals = self.full.given.y[index].astype(float) - answers[:, 0]
        weights = self.full.rows.weights_or_ones()[index]
        return np.random.default_rng(0).choice(residuals, count, p=weights / weights.sum())

    def _best_exponent(self) -> float:
        """Return the exponent with which the model's probabilities fit the real labels best."""
        answers, index = self._answers_on_new_rows()
        is_label = self.full.rows.y[index, None] == self.full.ensemble.classes_
        weights = self.full.rows.weights_or_ones()[index]

        def brier_error(exponent: float) -> float:
            return weights @ np.square(_sharpened(answers, exponent) - is_label).sum(axis=1)

        return min(EXPONENTS, key=brier_error)

    def _answers_on_new_rows(self) -> tuple[Floats, Index]:
        """Return the model's final answers for real rows that are new to it, and those rows.

        If the rows trained it, a few trees are trained again without the held-out ones.
        """
        full = self.full
        trees = self.distiller.trees
        retrains = not full.adapter.boosted and are_training_rows(full.ensemble, full.rows.X)
        held_out = self.distiller.held_out
        index = held_out if retrains else np.append(self.searched, held_out)
        index = index[:MOST_REAL_ROWS]
        X = full.rows.take(index).X
        if retrains:
            answers = trees.answer_retrained(N_RETRAINED, full.rows.take(self.searched), X)
        else:
            sets = self.distiller.searched_set, self.distiller.held_out_set
            answers = np.vstack([each.real_answers for each in sets])[:MOST_REAL_ROWS]
        return self._predict(answers, self.full_mask, X).values, index


def _sharpened(probabilities: Floats, exponent: float) -> Floats:
    odds = (probabilities / probabilities.max(axis=1, keepdims=True)) ** exponent
    return odds / odds.sum(axis=1, keepdims=True)


def smallest_within(
    sizes: np.ndarray, n_members: int, loss_of: Callable[[int], Loss], tolerance: float
) -> int:
    """Return the index of the smallest model that meets the tolerance, to a tenth of its size.

    `sizes` rise, and `loss_of` takes an index into them. Each call may cost a refit, so this is a
    bisection that predicts from each loss which size to try next.
    """
    low = 0  # All models below this index fail.
    high = len(sizes)  # This one passes, unless it is past the end.
    guess = 20.0
    while low < high and (high == len(sizes) or sizes[high] > 1.1 * sizes[low]):
        tried = min(int(np.searchsorted(sizes, guess)), len(sizes) - 1)
        if not low <= tried < high:
            tried = (low + high) // 2
        loss = loss_of(tried)
        # The loss as a multiple of what is allowed. A tolerance of 0 can only barely be met.
        excess = max(loss.error / tolerance, loss.classes, 1e-3) if tolerance else 1e3
        size = sizes[tried]
        predicted = _predict_size(size, n_members, excess)
        if loss.error <= tolerance and loss.classes <= 1:
            high = tried
            if excess > 0.9:  # It barely passes, so a smaller model is unlikely to.
                break
            guess = min(predicted, size / 1.1)
        else:
            low = tried + 1
            guess = max(predicted, 1.1 * size)
    if high == len(sizes):
        lost = "too much of one class" if loss.error <= tolerance else f"{loss.error:.2g}"
        raise ValueError(
            f"tolerance is {tolerance:g}, but the best model within max_size and max_cost "
            f"loses {lost}. Raise one of them."
        )
    return high


def _predict_size(size: int, n_members: int, excess: float) -> float:
    """Return the size that should just pass, if a model of `size` loses `excess` times too much.

    The loss is about proportional to 1/size - 1/n_members, like the variance of a sample's mean.
    """
    return 1 / ((1 / size - 1 / n_members) / min(1.05 * excess, 1e3) + 1 / n_members)
