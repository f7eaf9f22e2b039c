"""Finds the smallest model within a tolerance, on rows that its search never saw."""

from collections.abc import Callable
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator._losses import Floats, HeldOut, error_lost, reads_decisions
from pepd_pymoo.estimator._unwrapping import FinalAnswers, FullModel
from pepd_pymoo.estimator.trees import Distiller
from pepd_pymoo.models._keep import keep_members
from pepd_pymoo.objectives import MeasureLike, Metric, subset_error
from pepd_pymoo.pool import Pool

Mask = NDArray[np.bool_]
Index = NDArray[np.intp]
N_POWERS = 8
N_RETRAINED = 30  # trees, to estimate a regressor's error on new rows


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
        self.full, self.searched, self.error = full, searched, error
        self.everyone = np.ones(len(full.adapter.members), bool)

    def loss(self, mask: Mask, weights: Floats | None, tolerance: float) -> Loss:
        """Return what the members in `mask` lose, with these `weights` or else their own."""
        small = self._predict(self._answer(mask, weights), mask)
        if isinstance(self.error, str | Metric):
            lost = self._lost(small, self.error)
        else:  # Such an error judges members, and not predictions.
            kept = self.pool if weights is None else self.pool.with_member_weights(weights)
            errors = subset_error(self.pool, None, self.error), subset_error(kept, mask, self.error)
            lost = error_lost(*errors, relative=self.pool.is_regression)
        return Loss(lost, self.held_out.lost_of_classes(small, tolerance))

    def _predict(self, answers: Floats, mask: Mask) -> FinalAnswers:
        return self.full.predictions(answers, self.X, mask, self.searched)

    def _answer(self, mask: Mask, weights: Floats | None) -> Floats:
        raise NotImplementedError

    def _lost(self, small: FinalAnswers, error: str | Metric) -> float:
        return self.held_out.lost_on_labels(small, error)


class LabelCheck(Check):
    """Judges by the labels of real rows."""

    def __init__(
        self,
        full: FullModel,
        searched: Index,
        error: MeasureLike,
        X: Any,
        pool: Pool,
        is_soft: bool,
    ) -> None:
        super().__init__(full, searched, error)
        self.X, self.pool = X, pool
        self._columns: slice | Index = slice(None)
        truth = pool.y.reshape(pool.n_samples, -1)
        if not pool.is_regression and pool.n_outputs == 1:
            if full.unwrapped.decider is not full.ensemble:  # It reads the model's own classes.
                self._columns = pd.Index(pool.classes).get_indexer(full.ensemble.classes_)
            truth = np.eye(pool.n_classes)[:, self._columns][pool.truth]
        weights = np.ones(len(truth)) if pool.sample_weight is None else pool.sample_weight
        before = self._predict(self._answer(self.everyone, None), self.everyone)
        self.held_out = HeldOut(before, truth, weights, truth if is_soft else None)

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

    def __init__(self, full: FullModel, error: MeasureLike, distiller: Distiller) -> None:
        super().__init__(full, distiller.searched, error)
        self.distiller, rows = distiller, distiller.held_out_set
        self.X = rows.X
        before = self._predict(rows.teacher, self.everyone)
        if full.adapter.is_regression:
            residuals, odds = self._residuals_on_new_rows()
            noise = np.random.default_rng(0).choice(
                residuals, len(rows.teacher), p=odds / odds.sum()
            )
            truth = before.values + noise[:, None]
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
        return self.distiller.held_out_answers(mask)

    def _lost(self, small: FinalAnswers, error: str | Metric) -> float:
        if error == "auto" and small.decisions is not None:
            return self.held_out.expected_lost_accuracy(small)
        return constants.SYNTHETIC_MARGIN * super()._lost(small, error)

    def _best_power(self) -> float:
        """Return the power that turns the model's probabilities into chances of being right."""
        real = self.distiller.searched_set  # It has twice the real rows of the held-out set.
        shares = self.full.predictions(
            real.real_answers, real.real_X, self.everyone, self.searched
        ).values
        leads = np.ptp(np.sort(shares, axis=1)[:, -2:], axis=1)
        most = constants.SHARPNESS / (np.average(leads, weights=real.real_weights) or 1)
        is_label = self.distiller.trees.labels_as_answers(self.full.rows.y[self.searched])
        return min(
            np.geomspace(constants.LEAST_POWER, max(most, constants.LEAST_POWER), N_POWERS),
            key=lambda power: (
                real.real_weights @ ((_sharpened(shares, power) - is_label) ** 2).sum(axis=1)
            ),
        )

    def _residuals_on_new_rows(self) -> tuple[Floats, Floats]:
        """Return a regressor's residuals and their weights. On its training rows, a copy tells."""
        full, distiller = self.full, self.distiller

        def residuals(model: Any, index: Index) -> tuple[Floats, Floats]:
            rows = full.rows.take(index)
            errors = full.given.y[index] - full.unwrapped.decode(model.predict(rows.X))
            return errors.astype(float), rows.weights_or_ones()

        found = [residuals(full.ensemble, np.r_[distiller.searched, distiller.held_out])]
        if distiller.trees.may_have_trained_on(full.rows.X):
            few = keep_members(full.ensemble, np.arange(len(self.everyone)) < N_RETRAINED)
            rest = full.rows.take(distiller.searched)
            again = clone(few).set_params(random_state=0)
            if isinstance(again.max_samples, Integral):
                again.set_params(max_samples=min(again.max_samples, len(rest.y)))
            errors, weights = residuals(again.fit(rest.X, rest.y), distiller.held_out)
            found.append((errors * constants.RETRAINED_ERROR**0.5, weights))
        return max(found, key=lambda each: np.average(each[0] ** 2, weights=each[1]))


def _sharpened(shares: Floats, power: float) -> Floats:
    odds = (shares / shares.max(axis=1, keepdims=True)) ** power
    return odds / odds.sum(axis=1, keepdims=True)


def smallest_within(
    sizes: np.ndarray, n_members: int, loss_of: Callable[[int], Loss], tolerance: float
) -> int:
    """Close in on the first of some growing models that passes, to within a tenth of its size."""
    low, high, guess = 0, len(sizes), 10.0  # All below low fail, and high passes.
    while low < high and (high == len(sizes) or sizes[high] > 1.1 * sizes[low]):
        at = min(int(np.searchsorted(sizes, guess)), len(sizes) - 1)
        at = at if low <= at < high else (low + high) // 2
        loss = loss_of(at)
        low, high = (low, at) if loss.error <= tolerance and loss.classes <= 1 else (at + 1, high)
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
