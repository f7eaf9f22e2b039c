"""Scores of fitted models on labelled rows, and intervals for their differences."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from pepd_pymoo._inputs._rows import take_rows
from pepd_pymoo._types import Floats
from pepd_pymoo.estimator.report._answers import Answers, CachedModel, RowIndex
from pepd_pymoo.estimator.report._interval import (
    Sample,
    allow_for_draws,
    allow_for_rare_rows,
    jackknife_interval,
)
from pepd_pymoo.objectives.terms._log_loss import EPSILON
from pepd_pymoo.pool import Pool

N_FOLDS = 20  # for the jackknife
SklearnScorer = Callable[..., float]
ScoringLike = (
    str | SklearnScorer | Collection[str | SklearnScorer] | Mapping[str, str | SklearnScorer] | None
)


def hits(answers: Answers, truth: Pool) -> Floats:
    """Return 1 for each row that is predicted rightly, and 0 for the others."""
    return (answers.predictions == truth.y).reshape(truth.n_samples, -1).all(axis=1).astype(float)


def class_probabilities(answers: Answers, truth: Pool) -> Floats:
    """Return a column for each class or label of y. One that the model never saw gets zeros."""
    if truth.n_outputs > 1:
        return answers.probabilities
    known = pd.Index(np.asarray(answers.model.classes_).tolist(), dtype=object)
    columns = known.get_indexer(pd.Index(truth.classes.tolist(), dtype=object))
    table = answers.probabilities.take(columns, axis=1)
    table[:, columns < 0] = 0
    return table


def _probability_of_truth(answers: Answers, truth: Pool) -> Floats:
    table = class_probabilities(answers, truth)
    if truth.n_outputs > 1:
        return np.where(truth.y, table, 1 - table)
    return np.take_along_axis(table, truth.truth[:, None], axis=1)


def _neg_log_loss(answers: Answers, truth: Pool) -> Floats:
    return np.log(np.maximum(_probability_of_truth(answers, truth), EPSILON)).mean(axis=1)


def _neg_brier_score(answers: Answers, truth: Pool) -> Floats:
    table = answers.probabilities
    of_truth = _probability_of_truth(answers, truth)
    if truth.n_outputs > 1:
        return -((1 - of_truth) ** 2).mean(axis=1)
    squares = np.einsum("ij,ij->i", table, table) - 2 * of_truth[:, 0] + 1
    return -squares / (2 if table.shape[1] == 2 else 1)


# The default scores. The table of errors gives only means, and an interval needs every row's score.
RowScores = dict[str, Callable[[Answers, Pool], Floats]]
OF_LABELS: RowScores = {"accuracy": hits}
OF_PROBABILITIES: RowScores = {"neg_log_loss": _neg_log_loss, "neg_brier_score": _neg_brier_score}
OF_VALUES: RowScores = {
    "neg_mean_squared_error": lambda answers, truth: -((answers.predictions - truth.y) ** 2),
    "neg_mean_absolute_error": lambda answers, truth: -np.abs(answers.predictions - truth.y),
}


class Estimate(NamedTuple):
    """A score, and what its interval needs: its value on each row, or without each fold."""

    score: float
    samples: Floats


class Evaluation:
    """Scores models on the report's rows, and gives intervals for their differences.

    `truth` is a pool that holds y and the rows' weights. `names` lists the scores that were asked
    for, then the defaults. Higher is better. A default score has a value for each row. A scorer of
    scikit-learn has none, so its interval comes from the jackknife.
    """

    def __init__(
        self, truth: Pool, sample: Sample, scoring: ScoringLike, has_probabilities: bool, seed: int
    ) -> None:
        self.truth = truth
        self.sample = sample
        self._seed = seed
        self.has_means = truth.is_regression or has_probabilities
        if truth.is_regression:
            self._by_row = OF_VALUES
        elif has_probabilities:
            self._by_row = OF_LABELS | OF_PROBABILITIES
        else:
            self._by_row = OF_LABELS
        asked = _read_scoring(scoring)
        self.names = list(asked | self._by_row)
        self._scorers: dict[str, SklearnScorer] = {
            name: get_scorer(scorer)
            for name, scorer in asked.items()
            if scorer != name or name not in self._by_row
        }

    def score(self, answers: Answers, name: str, truth: Pool) -> float:
        """Return one score of a model's answers against `truth`."""
        if name in self._scorers:
            return self._call(name, answers, truth, slice(None))
        return float(np.average(self._by_row[name](answers, truth), weights=truth.sample_weight))

    def error(self, answers: Answers) -> float:
        """Return the share of wrong rows, or the mean squared error."""
        if self.truth.is_regression:
            squares = (answers.predictions - self.truth.y) ** 2
            return float(np.average(squares, weights=self.truth.sample_weight))
        return 1 - float(np.average(hits(answers, self.truth), weights=self.truth.sample_weight))

    def estimate(self, answers: Answers, name: str) -> Estimate:
        """Return one score of a model's answers, with what its interval needs."""
        if name in self._scorers:
            replicates = [self._call(name, answers, self.truth, rows) for rows in self._resamples]
            return Estimate(self.score(answers, name, self.truth), np.array(replicates))
        by_row = self._by_row[name](answers, self.truth)
        return Estimate(float(np.average(by_row, weights=self.truth.sample_weight)), by_row)

    def difference(
        self, name: str, new: Estimate, old: list[Estimate], row_effect: float, confidence: float
    ) -> tuple[float, float, float]:
        """Return the `new` score minus the mean of the `old` ones, and its interval."""
        draws = [estimate.score for estimate in old]
        difference = new.score - float(np.mean(draws))
        changes = np.mean([new.samples - estimate.samples for estimate in old], axis=0)
        if name in self._scorers:
            ends = jackknife_interval(difference, changes, row_effect, confidence)
        elif name == "accuracy":
            ends = self.sample.tango_interval(changes, confidence)
        else:
            ends = self.sample.t_interval(changes, confidence)
        return difference, *allow_for_draws(difference, ends, draws, confidence)

    def row_effect(self, name: str, full: Answers, pruned: Answers, confidence: float) -> float:
        """Return how much a scorer gains by getting one more row of the rarest class right.

        Related rows change together, so it is multiplied by the design effect of the groups.
        """
        truth = self.truth
        if name not in self._scorers or truth.is_regression or truth.n_classes == 1:
            return 0.0
        rarest, *_, commonest = np.bincount(truth.truth, minlength=2).argsort(kind="stable")
        cell = (truth.truth == rarest).argmax()

        def score_if_predicted(code: int) -> float:
            labels = pruned.predictions.astype(np.result_type(pruned.predictions, truth.classes))
            labels.flat[cell] = truth.classes[code]
            return self.score(pruned.with_predictions(labels), name, truth)

        gain = score_if_predicted(rarest) - score_if_predicted(commonest)
        changes = hits(pruned, truth) - hits(full, truth)
        design_effect = self.sample.n_rows / self.sample.independent_rows(changes, confidence)
        return gain * design_effect

    def allow_for_confident_mistakes(
        self, scores: pd.DataFrame, full: Answers, pruned: Answers, confidence: float
    ) -> None:
        """Lower the `low` column of `scores` in place, to allow for confident mistakes.

        A pruned model may give a possible class almost no probability. Such a mistake is costly but
        rare, so by luck the rows may hold none.
        """
        unlucky = self._with_confident_mistake(full, pruned)
        if unlucky is None:
            return
        for name, difference, low in scores.drop("accuracy")[["difference", "low"]].itertuples():
            after = self.score(pruned, name, unlucky) - self.score(full, name, unlucky)
            harm = max(difference - after, 0)
            scores.loc[name, "low"] = allow_for_rare_rows(difference, low, harm, confidence)

    def _with_confident_mistake(self, full: Answers, pruned: Answers) -> Pool | None:
        """Return the truth with one group relabelled to the class that `pruned` underrates most."""
        truth = self.truth
        groups = self.sample.groups
        if "neg_log_loss" not in self._by_row or truth.n_outputs > 1:
            return None
        ratios = class_probabilities(full, truth) / class_probabilities(pruned, truth).clip(EPSILON)
        # y must keep its classes, or some scorers would refuse it.
        confined = truth.truth[_first_of_confined_classes(truth, groups)]
        ratios[np.isin(truth.truth, confined)] = 0
        row, column = np.unravel_index(ratios.argmax(), ratios.shape)
        if ratios[row, column] <= 1:
            return None
        y = truth.y.copy()
        y[(groups == groups[row]) & (ratios[:, column] > 1)] = truth.classes[column]
        return Pool([y], y, sample_weight=truth.sample_weight)

    def _call(self, name: str, answers: Answers, truth: Pool, rows: RowIndex) -> float:
        X = answers.X if isinstance(rows, slice) else take_rows(answers.X, rows)
        weights = truth.sample_weight
        options = {} if weights is None else {"sample_weight": weights[rows]}
        model = CachedModel(answers, X, rows)
        try:
            return float(self._scorers[name](model, X, truth.y[rows], **options))
        except Exception as error:
            error.add_note(f"The scorer {name!r} failed on a {type(answers.model).__name__}.")
            raise

    @cached_property
    def _resamples(self) -> list[NDArray[np.intp]]:
        """For each fold of whole groups, the rows outside it. Every class keeps at least a row."""
        groups = self.sample.groups
        folds = np.random.default_rng(self._seed).permutation(groups.max() + 1)[groups] % N_FOLDS
        if not self.truth.is_regression and self.truth.n_outputs == 1:
            folds[_first_of_confined_classes(self.truth, folds)] = -1
        return [np.flatnonzero(folds != fold) for fold in range(folds.max() + 1)]


def _first_of_confined_classes(truth: Pool, parts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the first row of each class whose rows all lie in one of the numbered `parts`."""
    firsts = np.unique(truth.truth, return_index=True)[1]
    n_elsewhere = np.bincount(truth.truth, parts != parts[firsts][truth.truth])
    return firsts[n_elsewhere == 0]


def _read_scoring(scoring: ScoringLike) -> dict[str, str | SklearnScorer]:
    """Return scorers, or their names in scikit-learn, by the name that the report gives them."""
    if scoring is None or isinstance(scoring, Mapping):
        named = {str(name): scorer for name, scorer in (scoring or {}).items()}
    else:
        listed = scoring if isinstance(scoring, list | tuple | set) else [scoring]
        named = {_name_of(scorer): scorer for scorer in listed}
        if len(named) < len(listed):
            raise ValueError("scoring has two scorers of one name; name them in a dict.")
    for name, scorer in named.items():
        if name in ("members", "size", "error", "difference", "low", "high", "bytes", "seconds"):
            raise ValueError(f"The report has a column {name!r}; give the scorer another name.")
        if getattr(scorer, "__module__", "").startswith("sklearn.") and hasattr(scorer, "__name__"):
            raise TypeError(
                f"scoring takes scorers, but {name} is a metric. Wrap it in make_scorer."
            )
    return named


def _name_of(scorer: object) -> str:
    return scorer if isinstance(scorer, str) else getattr(scorer, "__name__", "score")
