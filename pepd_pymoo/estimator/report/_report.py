"""The evidence for or against deploying a pruned model."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils import check_consistent_length

from pepd_pymoo._checks import check_count
from pepd_pymoo.estimator._prune import RandomState, seed_from
from pepd_pymoo.estimator.report._answers import Answers, Floats
from pepd_pymoo.estimator.report._classes import means, means_table, recall_table, recalls
from pepd_pymoo.estimator.report._scores import Estimate, Scorers, Scoring, hits
from pepd_pymoo.estimator.report._subsets import FrontLike, Subsets, count_members
from pepd_pymoo.estimator.report._summary import PruningReport
from pepd_pymoo.models._costs import count_bytes
from pepd_pymoo.models._library import as_ensemble, voting_rule
from pepd_pymoo.pool import Pool, align_rows, read_y


def pruning_report(
    full: Any,
    pruned: Any,
    X: Any,
    y: ArrayLike,
    *,
    scoring: Scoring = None,
    sample_weight: ArrayLike | None = None,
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
        rows, so this cannot be checked here.
    scoring : str, scorer, or a list or dict of them, optional
        Scores as scikit-learn takes them. They come before the defaults: accuracy, log loss and
        Brier score, or mean squared and absolute error.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts.
    front : array-like of shape (n_points, n_members), or list of fitted models, optional
        Further points for the plot, such as `front_masks`.
    n_draws : int
        The number of random subsets of each size. AdaBoost is cut to its first rounds instead.
    confidence : float
        The level of the paired intervals.
    random_state : int, RandomState or None
        Seeds the draws, and the groups of rows behind a scorer's interval.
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
    n_draws, seed = check_count("n_draws", n_draws), seed_from(random_state)
    n_left_out = check_count("n_left_out", n_left_out, minimum=0)
    if not isinstance(confidence, Real) or not 0.5 <= confidence < 1:
        raise ValueError(f"confidence must be at least 0.5 and below 1; got {confidence!r}.")
    X, y, sample_weight = align_rows(X=X, y=y, sample_weight=sample_weight)
    check_consistent_length(X, y := read_y(y))
    pruned = _as_model("pruned", pruned, X)
    full = _as_model("full", full, X, getattr(pruned, "voting", None))
    if _is_regressor(full) != _is_regressor(pruned):
        raise TypeError("full and pruned must both be classifiers, or both regressors.")

    old, new = Answers(full, X), Answers(pruned, X)
    truth, size = _truth(y, sample_weight, {"full": old, "pruned": new}), count_members(pruned)
    has_probabilities = not truth.is_regression and all(
        hasattr(model, "predict_proba") for model in (full, pruned)
    )
    has_means = truth.is_regression or has_probabilities
    scorers = Scorers(truth, scoring, has_probabilities, seed)
    subsets = Subsets(full, X, scorers, size, front, n_draws, seed)

    # Each draw is measured and let go, so that memory does not grow with their number.
    models = {"full": [old], "pruned": [new], "random": subsets.draws(size)}
    figures = {
        model: measured
        for model, draws in models.items()
        if (measured := [_measure(answers, scorers, has_means) for answers in draws])
    }
    scores = _score_table(figures, scorers, new, confidence)
    scorers.allow_for_sure_mistakes(scores, old, new, confidence)
    table = _model_table(figures, scores, count_members(full), size)
    mean = recall = gained = lost = None
    if has_means:
        mean = means_table(_by_model(figures, "means"), old, new, truth, confidence)
    if not truth.is_regression:
        recall = recall_table(_by_model(figures, "recalls"), old, new, truth, confidence)
        changes = hits(new, truth) - hits(old, truth)
        gained, lost = int((changes > 0).sum()), int((changes < 0).sum())
    return PruningReport(
        table, scores, mean, recall, truth.n_samples, n_left_out, gained, lost, confidence, subsets
    )


def _as_model(argument: str, model: Any, X: Any, pruned_rule: str | None = None) -> BaseEstimator:
    """Return something that predicts. A library votes hard if what was pruned from it does."""
    if isinstance(model, list | tuple | Mapping):
        rule = voting_rule(model, None if pruned_rule else X)
        return as_ensemble(model, "hard" if pruned_rule == "hard" and rule == "soft" else rule)
    if not hasattr(model, "predict"):
        raise TypeError(f"{argument} must be a fitted model; got {type(model).__name__}.")
    return model


def _is_regressor(model: BaseEstimator) -> bool:
    if hasattr(model, "__sklearn_tags__"):
        return is_regressor(model)
    return not hasattr(model, "classes_")


def _truth(y: NDArray[Any], sample_weight: ArrayLike | None, answers: dict[str, Answers]) -> Pool:
    """Return y and the weights as a pool, once the models' predictions are seen to fit them."""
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


class _Figures(NamedTuple):
    """All that the report keeps of one model, or of one draw of untouched members."""

    costs: tuple[int, float]
    estimates: dict[str, Estimate]
    scores: list[float]
    means: Floats | None
    recalls: Floats | None


def _measure(answers: Answers, scorers: Scorers, has_means: bool) -> _Figures:
    truth = scorers.truth
    estimates = {name: scorers.estimate(answers, name) for name in scorers.names}
    return _Figures(
        (count_bytes(answers.model), answers.seconds),
        estimates,
        [estimate.score for estimate in estimates.values()],
        means(answers, truth) if has_means else None,
        None if truth.is_regression else recalls(answers, truth),
    )


def _by_model(figures: dict[str, list[_Figures]], field: str) -> pd.DataFrame:
    """Return one field of the figures, with a column per model. Draws are averaged."""
    return pd.DataFrame(
        {
            model: np.mean([getattr(draw, field) for draw in draws], axis=0)
            for model, draws in figures.items()
        }
    )


def _score_table(
    figures: dict[str, list[_Figures]], scorers: Scorers, pruned: Answers, confidence: float
) -> pd.DataFrame:
    scores = _by_model(figures, "scores").set_axis(scorers.names)
    rivals = {"full": ["difference", "low", "high"], "random": ["gain", "gain_low", "gain_high"]}
    for rival in scores.columns.drop("pruned"):
        scores[rivals[rival]] = [
            scorers.compare(
                name, pruned, new, [draw.estimates[name] for draw in figures[rival]], confidence
            )
            for name, new in figures["pruned"][0].estimates.items()
        ]
    return scores


def _model_table(
    figures: dict[str, list[_Figures]], scores: pd.DataFrame, n_members: float, size: float
) -> pd.DataFrame:
    table, costs = scores[list(figures)].T, _by_model(figures, "costs").T
    table["difference"] = table.iloc[:, 0] - table.iloc[0, 0]
    table.loc["pruned", ["low", "high"]] = scores[["low", "high"]].iloc[0]
    table.insert(0, "members", [n_members, size, size][: len(table)])
    return table.assign(bytes=costs[0].round().astype(int), seconds=costs[1])
