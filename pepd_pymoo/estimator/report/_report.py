"""`pruning_report`: measures the models, and puts the figures into the report's tables."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor

from pepd_pymoo._checks import check_count
from pepd_pymoo._types import Floats
from pepd_pymoo.estimator._rows import hash_of_all, read_rows
from pepd_pymoo.estimator._settings import RandomState, seed_from
from pepd_pymoo.estimator.report._answers import Answers
from pepd_pymoo.estimator.report._classes import means, means_table, recall_table, recalls
from pepd_pymoo.estimator.report._interval import Sample
from pepd_pymoo.estimator.report._scores import Evaluation, ScoringLike, hits
from pepd_pymoo.estimator.report._subsets import FrontLike, Subsets
from pepd_pymoo.estimator.report._summary import PruningReport
from pepd_pymoo.models._adapters import Model
from pepd_pymoo.models._costs import count_bytes, count_members
from pepd_pymoo.models._library import as_predictor
from pepd_pymoo.models._wrappers import unwrap
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import row_weights

# The columns for the pruned model's difference from each other model, and for its interval.
COMPARISONS = {"full": ["difference", "low", "high"], "random": ["gain", "gain_low", "gain_high"]}


def pruning_report(
    full: Model,
    pruned: Model,
    X: object,
    y: ArrayLike,
    *,
    scoring: ScoringLike = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    front: FrontLike | None = None,
    n_draws: int = 10,
    confidence: float = 0.95,
    random_state: RandomState = None,
    n_left_out: int = 0,
) -> PruningReport:
    """Compare a pruned model with the full one, and with as many of its members untouched.

    Parameters
    ----------
    full, pruned
        What `prune` was given and what it returned, or any two fitted classifiers or regressors.
    X, y
        Rows that neither trained the members nor guided the search. A plain model remembers no
        rows, so the report can only refuse the very set whose labels `prune` has learned from.
    scoring : str, scorer, or a list or dict of them, optional
        Scores as scikit-learn takes them. They come before the defaults: accuracy, log loss and
        Brier score, or mean squared and absolute error.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts.
    groups : array-like of shape (n_samples,), optional
        A label for each row, such as its customer. The intervals then allow for related rows.
    front : array-like of shape (n_points, n_members), or list of fitted models, optional
        Further points for the plot, such as `front_masks`.
    n_draws : int
        The number of random subsets of each size. AdaBoost is cut to its first rounds instead.
    confidence : float
        The level of the paired intervals.
    random_state : int, RandomState or None
        Seeds the draws, and the folds of rows behind a scorer's interval.
    n_left_out : int
        How many fitted rows you have taken out of `X`, for the printed report to state.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> forest, small = (RandomForestClassifier(n).fit(X[::2], y[::2]) for n in (9, 3))
    >>> report = pruning_report(forest, small, X[1::2], y[1::2], scoring="f1_macro")
    >>> report.scores.index.tolist()
    ['f1_macro', 'accuracy', 'neg_log_loss', 'neg_brier_score']
    """
    seed = seed_from(random_state)
    n_draws = check_count("n_draws", n_draws)
    n_left_out = check_count("n_left_out", n_left_out, minimum=0)
    if not isinstance(confidence, Real) or not 0.5 <= confidence < 1:
        raise ValueError(f"confidence must be at least 0.5 and below 1; got {confidence!r}.")
    rows = read_rows(X, y, sample_weight, groups)
    _refuse_pruning_rows(pruned, rows.X)
    full, pruned = _as_predictors(full, pruned, rows.X)

    old = Answers(full, rows.X)
    new = Answers(pruned, rows.X)
    truth = _truth(rows.y, rows.weights, {"full": old, "pruned": new})
    has_probabilities = hasattr(full, "predict_proba") and hasattr(pruned, "predict_proba")
    evaluation = Evaluation(truth, _sample(truth, rows.groups), scoring, has_probabilities, seed)
    unwrapped = unwrap(full)
    size = count_members(unwrap(pruned))
    subsets = Subsets(unwrapped, old, evaluation, size, front, n_draws, seed)

    figures = _measure({"full": [old], "pruned": [new], "random": subsets.draws(size)}, evaluation)
    scores = _score_table(figures, evaluation, old, new, confidence)
    mean = recall = gained = lost = None
    if evaluation.has_means:
        mean = means_table(_by_model(figures, "means"), old, new, evaluation, confidence)
    if not truth.is_regression:
        recall = recall_table(_by_model(figures, "recalls"), old, new, evaluation, confidence)
        changes = hits(new, truth) - hits(old, truth)
        gained = int((changes > 0).sum())
        lost = int((changes < 0).sum())
    return PruningReport(
        table=_model_table(figures, scores, count_members(unwrapped), size),
        scores=scores,
        means=mean,
        recall=recall,
        n_rows=truth.n_samples,
        n_groups=None if groups is None else int(evaluation.sample.groups.max()) + 1,
        n_left_out=n_left_out,
        gained=gained,
        lost=lost,
        confidence=confidence,
        _subsets=subsets,
    )


def _refuse_pruning_rows(pruned: Model, X: object) -> None:
    if hasattr(pruned, "pruning_rows_hash_") and pruned.pruning_rows_hash_ == hash_of_all(X):
        raise ValueError(
            "X holds the rows by whose labels the members were chosen, so they would flatter the "
            "pruned model. Report on rows that neither trained nor pruned it."
        )


def _as_predictors(full: Model, pruned: Model, X: object) -> tuple[BaseEstimator, BaseEstimator]:
    """Turn libraries into Voting models, and refuse a classifier beside a regressor."""
    pruned = as_predictor("pruned", pruned, X)
    full = as_predictor("full", full, X, getattr(pruned, "voting", None))
    if _is_regressor(full) != _is_regressor(pruned):
        raise TypeError("full and pruned must both be classifiers, or both regressors.")
    return full, pruned


def _is_regressor(model: BaseEstimator) -> bool:
    if hasattr(model, "__sklearn_tags__"):
        return is_regressor(model)
    return not hasattr(model, "classes_")


def _truth(y: np.ndarray, sample_weight: Floats | None, answers: dict[str, Answers]) -> Pool:
    """Return y and the weights as a pool. Refuse predictions of another shape or coding than y."""
    predictions = {name: given.predictions for name, given in answers.items()}
    if _is_regressor(answers["full"].model):
        return Pool.from_values(predictions, y, sample_weight=sample_weight)
    truth = Pool([y], y, sample_weight=sample_weight)
    for name, given in answers.items():
        known = getattr(given.model, "classes_", ())
        fits = given.predictions.shape == y.shape
        if not fits or y.ndim > 1 or not set(truth.classes) <= set(known):
            Pool({name: given.predictions}, y)  # Refuses other shapes and other codings.
    return truth


def _sample(truth: Pool, groups: np.ndarray | None) -> Sample:
    weights = row_weights(truth)
    if groups is None:
        return Sample(weights, np.arange(truth.n_samples))
    numbers = pd.factorize(groups)[0]
    if np.ptp(numbers[weights > 0]) == 0:
        raise ValueError(
            "groups puts all rows that count in one group, and an interval needs at least two. "
            "Report on rows from more groups."
        )
    return Sample(weights, numbers)


class _Figures:
    """All that the report keeps of one model, or of one draw of untouched members."""

    def __init__(self, answers: Answers, evaluation: Evaluation) -> None:
        truth = evaluation.truth
        self.costs = count_bytes(answers.model), answers.seconds
        self.estimates = {name: evaluation.estimate(answers, name) for name in evaluation.names}
        self.scores = [estimate.score for estimate in self.estimates.values()]
        self.means = means(answers, truth) if evaluation.has_means else None
        self.recalls = None if truth.is_regression else recalls(answers, evaluation)


def _measure(
    models: dict[str, Iterable[Answers]], evaluation: Evaluation
) -> dict[str, list[_Figures]]:
    """Return the figures of each model's draws. A model without draws is left out."""
    figures = {}
    for model, draws in models.items():
        # Each draw's answers are dropped once measured, so memory does not grow with their number.
        measured = [_Figures(answers, evaluation) for answers in draws]
        if measured:
            figures[model] = measured
    return figures


def _by_model(figures: dict[str, list[_Figures]], field: str) -> pd.DataFrame:
    """Return one field of the figures, with a column per model. Draws are averaged."""
    columns = {}
    for model, draws in figures.items():
        columns[model] = np.mean([getattr(draw, field) for draw in draws], axis=0)
    return pd.DataFrame(columns)


def _score_table(
    figures: dict[str, list[_Figures]],
    evaluation: Evaluation,
    old: Answers,
    new: Answers,
    level: float,
) -> pd.DataFrame:
    """Return `PruningReport.scores`. `level` is the confidence of its intervals."""
    scores = _by_model(figures, "scores").set_axis(evaluation.names)
    row_effects = {name: evaluation.row_effect(name, old, new, level) for name in evaluation.names}
    for other in scores.columns.drop("pruned"):
        comparisons = []
        for name, estimate in figures["pruned"][0].estimates.items():
            draws = [draw.estimates[name] for draw in figures[other]]
            comparisons.append(
                evaluation.difference(name, estimate, draws, row_effects[name], level)
            )
        scores[COMPARISONS[other]] = comparisons
    evaluation.allow_for_confident_mistakes(scores, old, new, level)
    return scores


def _model_table(
    figures: dict[str, list[_Figures]], scores: pd.DataFrame, n_members: float, size: float
) -> pd.DataFrame:
    """Return `PruningReport.table`."""
    costs = _by_model(figures, "costs").T
    table = scores[list(figures)].T
    table["difference"] = table.iloc[:, 0] - table.iloc[0, 0]
    table.loc["pruned", ["low", "high"]] = scores[["low", "high"]].iloc[0]
    table.insert(0, "members", [n_members, size, size][: len(table)])
    return table.assign(bytes=costs[0].round().astype(int), seconds=costs[1])
