"""ParetoPrunedClassifier and ParetoPrunedRegressor."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from pepd_pymoo.estimator._base import ParetoPruned
from pepd_pymoo.models._adapters import is_library
from pepd_pymoo.models._library import as_ensemble


def _model_has(method: str) -> Callable[[ParetoPruned], bool]:
    """Return a test of whether the pruned model, or before a fit the full one, has a method."""

    def check(self: ParetoPruned) -> bool:
        model = self.pruned_estimator_ if self.__sklearn_is_fitted__() else self._unpruned()
        if is_library(model):
            model = as_ensemble(model, self.voting)
        return hasattr(model, method)

    return check


class ParetoPrunedClassifier(ClassifierMixin, ParetoPruned):
    """Train an ensemble, and predict with a small part of it.

    Deploy `pruned_estimator_`. It is a plain scikit-learn model, whereas this object also
    holds the full ensemble and the rows that it was fitted on, and needs this package to load.

    Forests, Bagging and AdaBoost are trained on all rows and pruned on the same rows. Under a
    named `error`, or a `tolerance` with multi-label targets, a quarter of the rows is kept out of
    training to prune on. A Voting model is trained on all rows, and its members are scored on
    cross-validated predictions. A FrozenEstimator is only pruned, on all rows.

    Parameters
    ----------
    estimator : ensemble or FrozenEstimator, optional
        Any ensemble that `prune` takes, but unfitted; or anything that it takes, frozen.
        By default, a random forest.
    max_size, tolerance, costs, max_cost, refit, voting, mu, diversity, error, algorithm
        As for `prune`.
    termination, n_jobs, verbose
        As for `prune`. If `n_jobs` is given, it also trains the folds side by side.
    validation_fraction : float, optional
        Keep this stratified share of the rows out of training and prune on it, as in the paper.
    cv : int, splitter or list of splits, optional
        The folds for a Voting model, as in scikit-learn's stacking. By default five, unshuffled.
    random_state : int, RandomState or None
        Seeds the pruning, the hold-out, and each part of `estimator` that has no seed of its own.

    Attributes
    ----------
    pruned_estimator_ : estimator
        The plain pruned model, which makes all predictions.
    full_estimator_ : estimator
        The ensemble before pruning.
    members_ : tuple of str
        The names of the members kept.
    support_ : ndarray of shape (n_members,)
        True for each member kept.
    front_ : DataFrame
        A row per point of the front: size, cost (if any), selection_g, selection_loss,
        selection_diversity, members and chosen. The scores are those that guided the search,
        before any refit, so they say nothing about accuracy; `report` does.
    front_masks_ : ndarray of shape (n_points, n_members)
    pruning_note_ : str
        How error="auto" read the rows.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ParetoPrunedClassifier(RandomForestClassifier(30), max_size=5).fit(X, y)
    >>> len(model.pruned_estimator_.estimators_) <= 5
    True
    """

    _default = RandomForestClassifier
    score = ParetoPruned.score

    @available_if(_model_has("predict_proba"))
    def predict_proba(self, X: object) -> np.ndarray | list[np.ndarray]:
        """Return the pruned model's probabilities."""
        check_is_fitted(self)
        return self.pruned_estimator_.predict_proba(X)

    @available_if(_model_has("decision_function"))
    def decision_function(self, X: object) -> NDArray[np.float64]:
        """Return the pruned model's decision function."""
        check_is_fitted(self)
        return self.pruned_estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(model := self._unpruned(), BaseEstimator):
            inner = get_tags(model)
            tags.target_tags.multi_output = inner.target_tags.multi_output
            tags.classifier_tags = inner.classifier_tags or tags.classifier_tags
        return tags


class ParetoPrunedRegressor(RegressorMixin, ParetoPruned):
    """Train an ensemble of regressors, and predict with a small part of it.

    The parameters and attributes are those of `ParetoPrunedClassifier`, without `classes_`.
    `tolerance` is relative: 0.02 allows 2% more squared error than the full model has.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ParetoPrunedRegressor(RandomForestRegressor(30), max_size=5).fit(X, y)
    >>> len(model.pruned_estimator_.estimators_) <= 5
    True
    """

    _default = RandomForestRegressor
    score = ParetoPruned.score
