"""Measures how much worse a pruned model is than the full one, overall and for each class."""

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


class HeldOutRows:
    """The rows on which pruned models are compared with the `full` model's answers.

    For classifiers, `truth` has a column per class. It is one-hot for real rows, and holds
    probabilities for synthetic ones. `auc_truth` is the same for the AUC, or None if the model has
    no probabilities to rank by.
    """

    def __init__(
        self, full: FinalAnswers, truth: Floats, weights: Floats, auc_truth: Floats | None
    ) -> None:
        self.full = full
        self.truth = truth
        self.auc_truth = auc_truth
        self.weights = weights / weights.sum()

    @cached_property
    def labels(self) -> np.ndarray:
        """The target of each row. Where the truth holds probabilities, it is drawn from them."""
        if self.full.decisions is None:
            return self.truth[:, 0]
        if self.full.decisions.ndim > 1:
            return self.truth.astype(int)
        draws = np.random.default_rng(0).random((len(self.truth), 1))
        return (self.truth.cumsum(axis=1)[:, :-1] <= draws).sum(axis=1)

    def lost_on_labels(self, small: FinalAnswers, error: str | Metric) -> float:
        """Return the rise in an error, plus a margin for chance from the Bayesian bootstrap."""

        def lost(weights: Floats) -> float:
            before = self._error(self.full, error, weights)
            after = self._error(small, error, weights)
            return error_lost(before, after, relative=small.decisions is None)

        estimate = lost(self.weights)
        rng = np.random.default_rng(0)
        n_rows = len(self.weights)
        resampled = [lost(self.weights * rng.exponential(size=n_rows)) for _ in range(N_RESAMPLES)]
        if not np.isfinite([estimate, *resampled]).all():
            return estimate
        return estimate + constants.STANDARD_ERRORS * float(np.std(resampled))

    def expected_lost_accuracy(self, small: FinalAnswers) -> float:
        """Return the fall in accuracy, in expectation over the truth's probabilities."""
        rows = np.arange(len(self.truth))
        lost = self.truth[rows, self.full.decisions] - self.truth[rows, small.decisions]
        return float(self.weights @ lost)

    def lost_of_classes(self, small: FinalAnswers, tolerance: float) -> float:
        """Return the worst loss of a class's recall or AUC, as a share of what is allowed."""
        if small.decisions is None or small.decisions.ndim > 1:
            return 0.0
        lost_recall, lost_auc = self._full_recall_and_auc - self._recall_and_auc(small)
        # A class that the full model hardly ever finds has little recall to keep.
        allowed_recall = constants.RECALL_LOSS * np.maximum(self._full_recall_and_auc[0], 0.1)
        allowed_auc = max(constants.AUC_LOSS, tolerance)
        return max((lost_recall / allowed_recall).max(), lost_auc.max() / allowed_auc)

    def _error(self, model: FinalAnswers, error: str | Metric, weights: Floats) -> float:
        """Score a model's answers as a pool of one member, so that any named error applies."""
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
        measure = error_of(
            None if error == "auto" else accepting_weights(error), pool.is_regression
        )
        return WeightedError(pool, measure)(np.ones(1))

    @cached_property
    def _full_recall_and_auc(self) -> Floats:
        return self._recall_and_auc(self.full)

    def _recall_and_auc(self, model: FinalAnswers) -> Floats:
        """Return a row of recalls and a row of one-against-rest AUCs, with a column per class."""
        figures = np.zeros((2, self.truth.shape[1]))
        for code in np.flatnonzero(np.ptp(self.truth, axis=0)):
            positive = self.weights * self.truth[:, code]
            figures[0, code] = positive @ (model.decisions == code) / positive.sum()
            if self.auc_truth is not None:
                figures[1, code] = _auc(
                    model.values[:, code], self.auc_truth[:, code], self.weights
                )
        return figures


def _auc(scores: Floats, truth: Floats, weights: Floats) -> float:
    """Return the weighted AUC. `truth` is each row's probability of being positive."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positives = np.bincount(ranks, weights * truth)
    negatives = np.bincount(ranks, weights * (1 - truth))
    return positives @ (negatives.cumsum() - negatives / 2) / positives.sum() / negatives.sum()


def reads_decisions(error: MeasureLike) -> bool:
    """Tell whether an error is known to look only at the classes that a model chooses."""
    return isinstance(error, str) and (error == "auto" or error_of(error, None).reads == "labels")


def accepting_weights(measure: MeasureLike | None) -> MeasureLike | None:
    """Wrap a Metric that takes no `sample_weight`, so that rows are repeated by their weights.

    Pruning weights the rows even where the user gave no weights.
    """
    if not isinstance(measure, Metric) or measure.takes_weights:
        return measure

    def resampled(y: np.ndarray, p: Floats, sample_weight: Floats) -> float:
        steps = (np.arange(len(y)) + 0.5) / len(y)
        rows = np.searchsorted(sample_weight.cumsum() / sample_weight.sum(), steps)
        if y.ndim < p.ndim:  # A metric may need every class.
            present, firsts = np.unique(y, return_index=True)
            rows = np.r_[rows, firsts[~np.isin(present, y[rows])]]
        return measure.function(y[rows], p[rows])

    resampled.__name__ = measure.as_measure().name
    return Metric(resampled)


def error_lost(full: float, pruned: float, relative: bool) -> float:
    """Return the rise in error. If `relative`, it is a share of the `full` model's error."""
    rise = pruned - full
    if not relative or pruned == full:
        return rise
    return rise / abs(full) if full else np.inf * rise
