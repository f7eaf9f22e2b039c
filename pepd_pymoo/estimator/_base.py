"""Training and pruning as one scikit-learn estimator: what classifier and regressor share."""

import copy
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pymoo.core.algorithm import Algorithm
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, assert_all_finite, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from pepd_pymoo._checks import check_count
from pepd_pymoo._inputs._alignment import align_rows
from pepd_pymoo._types import Bools
from pepd_pymoo.algorithms.running._limits import TerminationLike
from pepd_pymoo.estimator._full_model import FullModel
from pepd_pymoo.estimator._rows import LabelledRows, as_array_if_shapeless, hash_rows, read_rows
from pepd_pymoo.estimator._settings import RandomState, Settings, seed_from
from pepd_pymoo.estimator._training import Splits, train
from pepd_pymoo.estimator.pruners import Pruner, new_pruner
from pepd_pymoo.estimator.pruners._base import Choice
from pepd_pymoo.estimator.report._report import pruning_report
from pepd_pymoo.estimator.report._summary import PruningReport
from pepd_pymoo.models._adapters import Model, is_library
from pepd_pymoo.models._costs import Costs
from pepd_pymoo.models._library import as_ensemble
from pepd_pymoo.objectives._settings import MeasureLike

# What `front_` calls the scores, so that nobody takes them for estimates of accuracy.
SCORES = {"g": "selection_g", "error": "selection_loss", "diversity": "selection_diversity"}
N_PLOTTED = 8  # the most points of a front that are refitted for a report's plot


class ParetoPruned(BaseEstimator):
    """See `ParetoPrunedClassifier`."""

    _default: type

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        max_size: int | None = None,
        *,
        tolerance: float | None = None,
        costs: Costs | None = None,
        max_cost: float | None = None,
        refit: bool = True,
        voting: str = "auto",
        mu: float = 1.0,
        diversity: MeasureLike | None = None,
        error: MeasureLike = "auto",
        algorithm: str | Algorithm | None = None,
        termination: TerminationLike = None,
        validation_fraction: float | None = None,
        cv: Splits | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: RandomState = None,
    ) -> None:
        self.estimator = estimator
        self.max_size = max_size
        self.tolerance = tolerance
        self.costs = costs
        self.max_cost = max_cost
        self.refit = refit
        self.voting = voting
        self.mu = mu
        self.diversity = diversity
        self.error = error
        self.algorithm = algorithm
        self.termination = termination
        self.validation_fraction = validation_fraction
        self.cv = cv
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @np.errstate(under="ignore")
    def fit(
        self,
        X: object,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train the ensemble, unless it is frozen, and prune it.

        `sample_weight` is used in training and in pruning. Rows with the same label in `groups`
        stay together in folds and hold-outs.
        """
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        self._check_estimator()
        settings.check_kind(is_regressor(self))
        seed = seed_from(self.random_state)
        X, y, sample_weight, groups = align_rows(
            X=X, y=y, sample_weight=sample_weight, groups=groups
        )
        rows = self._read_rows(X, y, sample_weight, groups)
        if isinstance(self.estimator, FrozenEstimator):
            full = FullModel(self._unpruned(), rows, self.voting)
        else:
            rng = np.random.default_rng(seed)
            training = train(
                self._unpruned(), rows, self.validation_fraction, self.cv, settings, rng
            )
            full = FullModel(training.model, training.rows, self.voting, training)
        pruner = new_pruner(full, settings, seed)
        self._fitted_rows = hash_rows(rows.X)
        choice = pruner.choose(self.max_size, self.max_cost, self.tolerance)
        return self._set_result(pruner, choice)

    def predict(self, X: object) -> np.ndarray:
        """Return the pruned model's predictions."""
        check_is_fitted(self)
        return self.pruned_estimator_.predict(X)

    def score(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the pruned model's accuracy, or its R² for regression."""
        check_is_fitted(self)
        return self.pruned_estimator_.score(*align_rows(X=X, y=y, sample_weight=sample_weight))

    @np.errstate(under="ignore")
    def at(
        self,
        *,
        point: int | None = None,
        max_size: int | None = None,
        tolerance: float | None = None,
        costs: Costs | None = None,
        max_cost: float | None = None,
    ) -> Self:
        """Return a fitted copy for another budget, without training again.

        Give `point`, a row number of `front_`, or budgets as for `prune`. `max_size` and `max_cost`
        pick from `front_`. With `tolerance` or `costs`, the copy gets a front from a new search.
        """
        check_is_fitted(self)
        has_budget = any(value is not None for value in (max_size, tolerance, costs, max_cost))
        if has_budget == (point is not None):
            raise TypeError("Give either point, or budgets such as max_size or tolerance.")
        pruner = self._pruner
        n_points = len(self.front_)
        if point is not None:
            if check_count("point", point, minimum=0) >= n_points:
                raise ValueError(
                    f"point must be a row of front_, 0 to {n_points - 1}; got {point}."
                )
            return copy.copy(self)._set_result(pruner, Choice(point, pruner.build(point)))
        settings = replace(  # This also checks the budgets.
            pruner.settings,
            max_size=max_size,
            tolerance=tolerance,
            costs=pruner.settings.costs if costs is None else costs,
            max_cost=max_cost,
        )
        if tolerance is not None or costs is not None:
            pruner = new_pruner(pruner.full, settings, pruner.seed)
        choice = pruner.choose(max_size, max_cost, tolerance)
        return copy.copy(self)._set_result(pruner, choice)

    @np.errstate(under="ignore")
    def report(
        self,
        X: object,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **options: Any,
    ) -> PruningReport:
        """Return the `pruning_report`, with the front. Rows that `fit` saw are left out."""
        check_is_fitted(self)
        rows = read_rows(X, y, sample_weight, groups)
        new = np.flatnonzero(~self._was_fitted_on(rows.X))
        if not new.size:
            raise ValueError(
                f"X only repeats rows that fit saw (all {len(rows.y):,}), and a score on those is "
                "no estimate of accuracy. Set rows aside before fit, and report on them."
            )
        options.setdefault("random_state", self.random_state)
        n_left_out = len(rows.y) - len(new)
        rows = rows.take(new)
        return pruning_report(
            self.full_estimator_,
            self.pruned_estimator_,
            rows.X,
            rows.y,
            sample_weight=rows.weights,
            groups=rows.groups,
            front=self._front_to_report(),
            n_left_out=n_left_out,
            **options,
        )

    def _was_fitted_on(self, X: object) -> Bools:
        """Mark the rows that `fit` saw. The columns of a DataFrame may be in another order."""
        names = getattr(self, "feature_names_in_", None)
        if isinstance(X, pd.DataFrame) and names is not None and set(names) <= set(X.columns):
            X = X[names]
        return np.isin(hash_rows(X), self._fitted_rows)

    def _front_to_report(self) -> Bools | list[BaseEstimator]:
        """Return the front's masks, or a few of its models if refits or wrappers change them."""
        pruner = self._pruner
        if not pruner.refits and not pruner.full.unwrapped.changes_answers:
            return self.front_masks_
        points = np.unique(np.geomspace(1, len(self.front_), N_PLOTTED).round().astype(int) - 1)
        models = [pruner.build(point) for point in points]
        pruner.clear_cache()
        return models

    def _set_result(self, pruner: Pruner, choice: Choice) -> Self:
        """Set the fitted attributes."""
        point, model = choice
        pruner.clear_cache()
        self._pruner = pruner
        self.pruned_estimator_ = model
        self.full_estimator_ = pruner.full.model
        if is_library(pruner.full.model):
            self.full_estimator_ = as_ensemble(pruner.full.model, pruner.full.voting)
        self.front_masks_ = pruner.front.masks
        table = pruner.front.table()
        self.front_ = table.rename(columns=SCORES).assign(chosen=table.index == point)
        self.support_ = self.front_masks_[point].copy()
        self.members_ = table["members"][point]
        self.pruning_note_ = pruner.note
        if is_classifier(self):
            self.classes_ = model.classes_
        return self

    def _unpruned(self) -> Model:
        if isinstance(self.estimator, FrozenEstimator):
            return self.estimator.estimator
        return self._default() if self.estimator is None else self.estimator

    def _check_estimator(self) -> None:
        if is_library(self.estimator):
            raise TypeError(
                "estimator must be one model. To train several, put them in a VotingClassifier or "
                "VotingRegressor; if they are fitted, pass FrozenEstimator(models)."
            )
        if isinstance(self.estimator, FrozenEstimator) and self.validation_fraction is not None:
            raise ValueError(
                "validation_fraction keeps rows out of training, but a FrozenEstimator is not "
                "trained. Leave it out: all rows then guide the pruning."
            )
        model = self._unpruned()
        if is_library(model):
            model = as_ensemble(model)
        if isinstance(model, BaseEstimator) and is_regressor(model) != is_regressor(self):
            kind = "Regressor" if is_regressor(model) else "Classifier"
            raise TypeError(f"estimator is a {kind.lower()}. Use ParetoPruned{kind}.")

    def _read_rows(
        self, X: object, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> LabelledRows:
        """Read the rows, and refuse bad targets with scikit-learn's usual messages."""
        X = as_array_if_shapeless(X)
        validate_data(self, X, y, skip_check_array=True)
        y = np.asarray(y)
        if y.ndim != 2 or y.shape[1] == 1 or is_regressor(self):
            y = column_or_1d(y, dtype=np.float64 if is_regressor(self) else None, warn=True)
        assert_all_finite(y, input_name="y")
        if is_classifier(self):
            check_classification_targets(y)
        return read_rows(X, y, sample_weight, groups)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "pruned_estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(model := self._unpruned(), BaseEstimator):
            tags.input_tags = copy.copy(get_tags(model).input_tags)
        return tags
