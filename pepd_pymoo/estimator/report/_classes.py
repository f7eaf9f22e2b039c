"""What a score over all rows can hide: each class's recall, and a shift in the mean answer."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pepd_pymoo._types import Floats
from pepd_pymoo.estimator.report._answers import Answers
from pepd_pymoo.estimator.report._interval import Sample
from pepd_pymoo.estimator.report._scores import Evaluation, class_probabilities
from pepd_pymoo.pool import Pool

# A shift is material beyond this share of y's mean absolute deviation, whatever y's unit and
# origin. For a rare class, or a target that is mostly zero, that is a tenth of the mean.
MATERIAL_SHIFT = 0.05


def recalls(answers: Answers, evaluation: Evaluation) -> Floats:
    """Return the recall of each class or label, or NaN if it has no row that counts."""
    actual = _indicators(evaluation.truth.y, evaluation.truth)
    found = actual & _indicators(answers.predictions, evaluation.truth)
    with np.errstate(invalid="ignore"):
        return evaluation.sample.weights @ found / (evaluation.sample.weights @ actual)


def means(answers: Answers, truth: Pool) -> Floats:
    """Return the mean prediction, or the mean probability of each class or label."""
    return np.average(_outputs(answers, truth), axis=0, weights=truth.sample_weight)


def recall_table(
    table: pd.DataFrame, full: Answers, pruned: Answers, evaluation: Evaluation, confidence: float
) -> pd.DataFrame:
    """Add intervals and flags to a table of the models' `recalls`.

    A class is `worse` if its recall fell beyond chance, and `halved` if it fell to half or less. A
    halved class is `lost` if it is never predicted, or if its interval lies below zero.
    """
    truth = evaluation.truth
    actual = _indicators(truth.y, truth)
    old = _indicators(full.predictions, truth)
    new = _indicators(pruned.predictions, truth)
    table = table.dropna()
    corrected = _bonferroni(confidence, len(table))
    sample = evaluation.sample
    ends = []
    for column in table.index:
        rows = np.flatnonzero(actual[:, column])
        changes = new[rows, column].astype(float) - old[rows, column]
        of_class = Sample(sample.weights[rows], sample.groups[rows])
        ends.append([of_class.tango_interval(changes, level) for level in (confidence, corrected)])
    low, high, _, corrected_high = np.reshape(ends, (-1, 4)).T
    halved = (table["full"] > 0) & (table["pruned"] <= table["full"] / 2)
    return table.assign(
        difference=table["pruned"] - table["full"],
        low=low,
        high=high,
        rows=actual.sum(axis=0)[table.index],
        worse=corrected_high < 0,
        halved=halved,
        lost=halved & (~new[:, table.index].any(axis=0) | (high < 0)),
    ).set_axis(_labels(truth)[table.index])


def means_table(
    table: pd.DataFrame, full: Answers, pruned: Answers, evaluation: Evaluation, confidence: float
) -> pd.DataFrame:
    """Add intervals, the mean of y and the flag of a shift to the models' `means`."""
    truth = evaluation.truth
    actual = truth.y[:, None] if truth.is_regression else _indicators(truth.y, truth)
    changes = _outputs(pruned, truth) - _outputs(full, truth)
    corrected = _bonferroni(confidence, len(table))
    interval = evaluation.sample.t_interval
    low, high = np.transpose([interval(column, confidence) for column in changes.T])
    corrected_low, corrected_high = np.transpose(
        [interval(column, corrected) for column in changes.T]
    )
    observed = np.average(actual, axis=0, weights=truth.sample_weight)
    deviation = np.average(np.abs(actual - observed), axis=0, weights=truth.sample_weight)
    difference = table["pruned"] - table["full"]
    is_sure = (corrected_low > 0) | (corrected_high < 0)
    return table.assign(
        difference=difference,
        low=low,
        high=high,
        observed=observed,
        shifted=is_sure & (difference.abs() > MATERIAL_SHIFT * deviation),
    ).set_axis(_labels(truth))


def _bonferroni(confidence: float, n_classes: int) -> float:
    """Return the confidence that a flag needs, since among many classes some move by chance."""
    return 1 - (1 - confidence) / max(n_classes, 1)


def _labels(truth: Pool) -> pd.Index:
    if truth.is_regression:
        return pd.Index(["prediction"])
    labels = truth.classes.tolist() if truth.n_outputs == 1 else range(truth.n_outputs)
    return pd.Index(labels, name="class")


def _indicators(labels: np.ndarray, truth: Pool) -> NDArray[np.bool_]:
    """Return a column for each class or label of y, which marks the rows that have it."""
    return labels[:, None] == truth.classes if truth.n_outputs == 1 else labels == 1


def _outputs(answers: Answers, truth: Pool) -> Floats:
    if truth.is_regression:
        return answers.predictions[:, None].astype(float)
    return class_probabilities(answers, truth)
