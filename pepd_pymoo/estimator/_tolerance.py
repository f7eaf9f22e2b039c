"""Finds the smallest model within a tolerance, on rows that its search never saw."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pepd_pymoo._types import Floats
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator._full_model import FinalAnswers, FullModel
from pepd_pymoo.estimator._losses import HeldOut, error_lost, reads_decisions
from pepd_pymoo.estimator._memorising import are_training_rows
from pepd_pymoo.estimator.trees._distiller import Distiller
from pepd_pymoo.objectives import Metric, subset_error
from pepd_pymoo.objectives._settings import MeasureLike
from pepd_pymoo.pool import Pool

Mask = NDArray[np.bool_]
Index = NDArray[np.intp]
N_RETRAINED = 30  # trees, to see how the model does on rows that are new to it
POWERS = np.geomspace(constants.LEAST_POWER, 64, 20)
MOST_JUDGED = 5000  # real rows, which are plenty for that


class Loss(NamedTuple):
    """What a model loses. For regressors, `error` is a share of the full model's error."""

    error: float
    classes: float = 0.0  # The worst class's loss, as a share of what any class may lose.


class Check:
    """Judges subsets of a model's members, on the rows `X` that `pool` and `held_out` describe."""

    X: Any
    pool: Pool
    held_out: HeldOut

    def __init__(self, full: FullModel, searched: Index, error: MeasureLike) -> None:
        self.full = full
        self.searched = searched
        self.error = error
        self.everyone = np.ones(len(full.adapter.members), bool)

    def loss(self, mask: Mask, weights: Floats | None, tolerance: float) -> Loss:
        """Return what the members in `mask` lose, with these `weights` or else their own."""
        small = self._predict(self._answer(mask, weights), mask, self.X)
        if isinstance(self.error, str | Metric):
            lost = self._lost(small, self.error)
        else:  # Such an error judges members, and not predictions.
            kept = self.pool if weights is None else self.pool.with_member_weights(weights)
            errors = subset_error(self.pool, None, self.error), subset_error(kept, mask, self.error)
            lost = error_lost(*errors, relative=self.pool.is_regression)
        return Loss(lost, self.held_out.lost_of_classes(small, tolerance))

    def _predict(self, answers: Floats, mask: Mask, X: Any) -> FinalAnswers:
        return self.full.predictions(answers, X, mask, self.searched)

    def _answer(self, mask: Mask, weights: Floats | None) -> Floats:
        raise NotImplementedError

    def _lost(self, small: FinalAnswers, error: str | Metric) -> float:
        return self.held_out.lost_on_labels(small, error)


class LabelCheck(Check):
    """Judges by the labels of real rows."""

    def __init__(
        self, full: FullModel, error: MeasureLike, searched: Index, held_out: Index
    ) -> None:
        super().__init__(full, searched, error)
        self.X = full.rows.take(held_out).X
        self.pool = pool = full.pool(held_out)
        self._columns: slice | Index = slice(None)
        truth = pool.y.reshape(pool.n_samples, -1)
        if not pool.is_regression and pool.n_outputs == 1:
            if full.unwrapped.decider is not full.ensemble:  # It reads the model's own classes.
                self._columns = pd.Index(pool.classes).get_indexer(full.ensemble.classes_)
            truth = np.eye(pool.n_classes)[:, self._columns][pool.truth]
        weights = full.rows.weights_or_ones()[held_out]
        before = self._predict(self._answer(self.everyone, None), self.everyone, self.X)
        self.held_out = HeldOut(before, truth, weights, truth if full.is_soft else None)

    def _answer(self, mask: Mask, weights: Floats | None) -> Floats:
        pool = self.pool if weights is None else self.pool.with_member_weights(weights)
        if pool.is_regression:
            return pool.predict(mask)[:, None]
        return pool.predict_proba(mask)[:, self._columns]


class SyntheticCheck(Check):
    """Judges trees on synthetic rows, whose truth follows from the full model's own answers.

    Labels could not do this. The rows may have trained the trees, and half a point of accuracy is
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
        before = self._predict(rows.answers, self.everyone, self.X)
        if full.adapter.is_regression:
            truth = before.values + self._draw_residuals(len(rows.answers))[:, None]
            if isinstance(error, Metric):  # Noise may carry a label out of the function's domain.
                real = full.given.y.astype(float)
                truth = truth.clip(real.min(), real.max())
        elif reads_decisions(error) or full.adapter.boosted:
            truth = _sharpened(before.values, self._best_power())
        else:
            truth = before.values
        # Sharpened, the truth would lack the rare rows that the full model only suspects.
        ranked = truth if full.adapter.boosted else before.values
        self.held_out = HeldOut(before, truth, rows.importance, ranked)

    @cached_property
    def pool(self) -> Pool:  # type: ignore[override]
        labels = self.held_out.labels
        if self.full.adapter.is_regression:  # Noise may carry a label out of a transformer's range.
            real = self.full.given.y.astype(float)
            labels = self.full.unwrapped.encode(labels.clip(real.min(), real.max()))
        return self.distiller.trees.pool(self.X, labels, self.held_out.weights)

    def _answer(self, mask: Mask, weights: Floats | None) -> Floats:
        return self.distiller.held_out_answers(mask, self._refits)

    def _lost(self, small: FinalAnswers, error: str | Metric) -> float:
        if error == "auto" and small.decisions is not None:
            return constants.MARGIN * self.held_out.expected_lost_accuracy(small)
        return constants.MARGIN * super()._lost(small, error)

    def _draw_residuals(self, count: int) -> Floats:
        answers, index = self._answers_on_new_rows()
        residuals = self.full.given.y[index].astype(float) - answers[:, 0]
        weights = self.full.rows.weights_or_ones()[index]
        return np.random.default_rng(0).choice(residuals, count, p=weights / weights.sum())

    def _best_power(self) -> float:
        """Return the power that turns the model's probabilities into chances of being right."""
        answers, index = self._answers_on_new_rows()
        is_label = self.full.rows.y[index, None] == self.full.ensemble.classes_
        weights = self.full.rows.weights_or_ones()[index]

        def brier_error(power: float) -> float:
            return weights @ np.square(_sharpened(answers, power) - is_label).sum(axis=1)

        return min(POWERS, key=brier_error)

    def _answers_on_new_rows(self) -> tuple[Floats, Index]:
        """Return the model's final answers for real rows that are new to it, and those rows.

        If the rows trained it, a few trees are trained again without the held-out ones.
        """
        full = self.full
        trees = self.distiller.trees
        retrains = not full.adapter.boosted and are_training_rows(full.ensemble, full.rows.X)
        held_out = self.distiller.held_out
        index = held_out if retrains else np.append(self.searched, held_out)
        index = index[:MOST_JUDGED]
        X = full.rows.take(index).X
        if retrains:
            answers = trees.answer_retrained(N_RETRAINED, full.rows.take(self.searched), X)
        else:
            answers = trees.answer(trees.adapter.matrix(X), trees.weights)
        return self._predict(answers, self.everyone, X).values, index


def _sharpened(shares: Floats, power: float) -> Floats:
    odds = (shares / shares.max(axis=1, keepdims=True)) ** power
    return odds / odds.sum(axis=1, keepdims=True)


def smallest_within(
    sizes: np.ndarray, n_members: int, loss_of: Callable[[int], Loss], tolerance: float
) -> int:
    """Close in on the first of some growing models that passes, to within a tenth of its size."""
    low = 0  # All below it fail.
    high = len(sizes)  # It passes, unless it is past the end.
    guess = 20.0
    while low < high and (high == len(sizes) or sizes[high] > 1.1 * sizes[low]):
        at = min(int(np.searchsorted(sizes, guess)), len(sizes) - 1)
        at = at if low <= at < high else (low + high) // 2
        loss = loss_of(at)
        if loss.error <= tolerance and loss.classes <= 1:
            high = at
        else:
            low = at + 1
        excess = max(loss.error / tolerance, loss.classes, 1e-3) if tolerance else 1e3
        if high == at and excess > 0.9:
            break
        # Each try costs a refit. The loss falls about as the variance of a sample's mean does.
        guess = 1 / ((1 / sizes[at] - 1 / n_members) / min(1.05 * excess, 1e3) + 1 / n_members)
        guess = max(guess, 1.1 * sizes[at]) if low > at else min(guess, sizes[at] / 1.1)
    if high == len(sizes):
        lost = "too much of one class" if loss.error <= tolerance else f"{loss.error:.2g}"
        raise ValueError(
            f"tolerance is {tolerance:g}, but the best model within max_size and max_cost "
            f"loses {lost}. Raise one of them."
        )
    return high
