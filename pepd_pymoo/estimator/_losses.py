"""Measures what one model loses against another, in an error and in each class."""

from functools import cached_property

import numpy as np

from pepd_pymoo._types import Floats
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator._full_model import FinalAnswers
from pepd_pymoo.objectives import Metric
from pepd_pymoo.objectives._settings import MeasureLike, error_of
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.pool import Pool

N_RESAMPLES = 20


class HeldOut:
    """Rows that judge pruned models: the full model's predictions, the truth and the weights.

    For classifiers the truth has a column per class. Where that holds probabilities, as for
    synthetic rows, `labels` are drawn from them. `ranked` is the truth by which the AUC is judged,
    or None if the model has no probabilities to rank by.
    """

    def __init__(
        self, full: FinalAnswers, truth: Floats, weights: Floats, ranked: Floats | None
    ) -> None:
        self.full, self.truth, self.ranked = full, truth, ranked
        self.weights = weights / weights.sum()

    @cached_property
    def labels(self) -> np.ndarray:
        if self.full.decisions is None:
            return self.truth[:, 0]
        if self.full.decisions.ndim > 1:
            return self.truth.astype(int)
        draws = np.random.default_rng(0).random((len(self.truth), 1))
        return (self.truth.cumsum(axis=1)[:, :-1] <= draws).sum(axis=1)

    def lost_on_labels(self, small: FinalAnswers, error: str | Metric) -> float:
        """Return the loss in an error, with a margin for chance from the Bayesian bootstrap."""
        rng, losses = np.random.default_rng(0), []
        for resample in range(N_RESAMPLES + 1):
            weights = self.weights * (rng.exponential(size=len(self.weights)) if resample else 1)
            full, pruned = (self._error(each, error, weights) for each in (self.full, small))
            losses.append(error_lost(full, pruned, relative=small.decisions is None))
        chance = np.std(losses[1:]) if np.isfinite(losses).all() else 0.0
        return losses[0] + constants.STANDARD_ERRORS * float(chance)

    def expected_lost_accuracy(self, small: FinalAnswers) -> float:
        rows = np.arange(len(self.truth))
        lost = self.truth[rows, self.full.decisions] - self.truth[rows, small.decisions]
        return float(self.weights @ lost)

    def lost_of_classes(self, small: FinalAnswers, tolerance: float) -> float:
        """Return the worst loss of a class's recall or AUC, as a share of what is allowed."""
        if small.decisions is None or small.decisions.ndim > 1:
            return 0.0
        recall, auc = self._full_figures - self._recall_and_auc(small)
        # A class that the full model hardly ever finds has little recall to keep.
        recall /= constants.RECALL_LOSS * np.maximum(self._full_figures[0], 0.1)
        return max(recall.max(), auc.max() / max(constants.AUC_LOSS, tolerance))

    def _error(self, model: FinalAnswers, error: str | Metric, weights: Floats) -> float:
        y = self.labels
        if model.decisions is None:
            pool = Pool.from_values([model.values[:, 0]], y, sample_weight=weights)
        elif error == "auto":
            wrong = (model.decisions != y).reshape(len(y), -1).any(axis=1)
            return np.average(wrong, weights=weights)
        else:
            classes = np.arange(self.truth.shape[1] if y.ndim == 1 else 2)
            make = Pool if reads_decisions(error) else Pool.from_probabilities
            answers = model.decisions if reads_decisions(error) else model.values
            pool = make([answers], y, classes=classes, sample_weight=weights)
        measure = error_of(None if error == "auto" else weighable(error), pool.is_regression)
        return WeightedError(pool, measure)(np.ones(1))

    @cached_property
    def _full_figures(self) -> Floats:
        return self._recall_and_auc(self.full)

    def _recall_and_auc(self, model: FinalAnswers) -> Floats:
        """Return both for each class against the rest. A row may be partly of either."""
        figures = np.zeros((2, self.truth.shape[1]))
        for code in np.flatnonzero(np.ptp(self.truth, axis=0)):
            positive = self.weights * self.truth[:, code]
            figures[0, code] = positive @ (model.decisions == code) / positive.sum()
            if self.ranked is not None:
                ranks = np.unique(model.values[:, code], return_inverse=True)[1]
                hits = np.bincount(ranks, self.weights * self.ranked[:, code])
                misses = np.bincount(ranks, self.weights * (1 - self.ranked[:, code]))
                figures[1, code] = hits @ (misses.cumsum() - misses / 2) / hits.sum() / misses.sum()
        return figures


def reads_decisions(error: MeasureLike) -> bool:
    """Tell whether an error is known to look only at the classes that a model chooses."""
    return isinstance(error, str) and (error == "auto" or error_of(error, None).reads == "labels")


def weighable(measure: MeasureLike | None) -> MeasureLike | None:
    """Let any Metric meet weights of our making, by repeating rows in proportion to them."""
    if not isinstance(measure, Metric) or measure.takes_weights:
        return measure

    def resampled(y: np.ndarray, p: Floats, sample_weight: Floats) -> float:
        steps = (np.arange(len(y)) + 0.5) / len(y)
        rows = np.searchsorted(sample_weight.cumsum() / sample_weight.sum(), steps)
        if y.ndim < p.ndim:  # A metric may need every class.
            present, firsts = np.unique(y, return_index=True)
            rows = np.r_[rows, firsts[~np.isin(present, y[rows])]]
        return measure.function(y[rows], p[rows])

    resampled.__name__ = measure.row().name
    return Metric(resampled)


def error_lost(full: float, pruned: float, relative: bool) -> float:
    if not relative or pruned == full:
        return pruned - full
    return (pruned - full) / abs(full) if full else np.inf * (pruned - full)
