"""The models that wrap an ensemble: how to take it out, and how to put another in its place."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import Pipeline

from pepd_pymoo.models._adapters import (
    Adapter,
    LibraryAdapter,
    Model,
    adapter_for,
    check_fitted,
    is_library,
)


class Wrapper(NamedTuple):
    """One kind of wrapper, fitted or not.

    `inside` returns the model that it wraps, and `around` a copy of it that wraps another model.
    `changes_answers` says whether its predictions differ from those of the model inside.
    """

    inside: Callable[[BaseEstimator], BaseEstimator]
    around: Callable[[BaseEstimator, BaseEstimator], BaseEstimator]
    changes_answers: bool = False


def _with(model: BaseEstimator, **attributes: object) -> BaseEstimator:
    """Return a shallow copy of a model with some attributes replaced."""
    changed = copy.copy(model)
    vars(changed).update(attributes)
    return changed


def _holding(parameter: str) -> Wrapper:
    """Describe a wrapper that fits a clone of its `parameter`, and stores it as `parameter_`.

    `around` replaces both, because the parameter may itself be the fitted full model.
    """
    fitted = f"{parameter}_"
    return Wrapper(
        lambda model: getattr(model, fitted, getattr(model, parameter)),
        lambda model, inner: _with(model, **{parameter: clone(inner), fitted: inner}),
        changes_answers=True,
    )


def _around_pipeline(pipeline: Pipeline, inner: BaseEstimator) -> Pipeline:
    *earlier, (name, _) = pipeline.steps
    return _with(pipeline, steps=[*earlier, (name, inner)])


def _inside_calibrator(calibrator: CalibratedClassifierCV) -> BaseEstimator:
    """Return one forest with the trees of all folds, or else the first fold's model."""
    folds = [fold.estimator for fold in getattr(calibrator, "calibrated_classifiers_", ())]
    if not folds:
        return calibrator.estimator
    first = folds[0]
    if not isinstance(first, RandomForestClassifier | ExtraTreesClassifier):
        return first
    if getattr(first, "is_categorical_", None) is not None:  # Folds code categories differently.
        return first
    alike = [fold for fold in folds if np.array_equal(fold.classes_, first.classes_)]
    trees = [tree for fold in alike for tree in fold.estimators_]
    return _with(first, estimators_=trees, n_estimators=len(trees))


def _around_calibrator(
    calibrator: CalibratedClassifierCV, inner: BaseEstimator
) -> CalibratedClassifierCV:
    """Keep the first fold's curves, as if the calibrator had trained `inner` on all rows."""
    folds = [_with(calibrator.calibrated_classifiers_[0], estimator=inner)]
    return _with(
        calibrator, calibrated_classifiers_=folds, estimator=clone(inner), ensemble=False, cv=None
    )


def _without_wrapper(wrapper: BaseEstimator, inner: BaseEstimator) -> BaseEstimator:
    return inner


def _inside_search(search: BaseEstimator) -> BaseEstimator:
    return search.best_estimator_ if hasattr(search, "best_estimator_") else search.estimator


_SEARCH = Wrapper(_inside_search, _without_wrapper)
WRAPPERS: dict[type, Wrapper] = {
    FrozenEstimator: Wrapper(lambda frozen: frozen.estimator, _without_wrapper),
    GridSearchCV: _SEARCH,
    RandomizedSearchCV: _SEARCH,
    Pipeline: Wrapper(lambda pipeline: pipeline.steps[-1][1], _around_pipeline),
    CalibratedClassifierCV: Wrapper(_inside_calibrator, _around_calibrator, changes_answers=True),
    TransformedTargetRegressor: _holding("regressor"),
    FixedThresholdClassifier: _holding("estimator"),
    TunedThresholdClassifierCV: _holding("estimator"),
}


def _wrapper_of(model: BaseEstimator) -> Wrapper | None:
    for kind, wrapper in WRAPPERS.items():
        if isinstance(model, kind):
            return wrapper
    return _SEARCH if hasattr(model, "best_estimator_") else None  # any other library's search


@dataclass(frozen=True)
class Unwrapped:
    """A model taken apart: the `ensemble` inside, and its wrappers (`layers`), outermost first.

    Nothing is copied deeply: the results share their parts with the model.
    """

    ensemble: BaseEstimator
    layers: tuple[BaseEstimator, ...] = ()

    @cached_property
    def adapter(self) -> Adapter:
        """The fitted ensemble's adapter. A TypeError says why a model has none."""
        if is_library(self.ensemble):
            return LibraryAdapter(self.ensemble)
        adapter_type = adapter_for(self.ensemble)
        # These wrappers must be fitted too. A fixed threshold works without a fit.
        learning = CalibratedClassifierCV, TransformedTargetRegressor, TunedThresholdClassifierCV
        for model in (*self._layers_of(learning), self.ensemble):
            check_fitted("estimator", model)
        return adapter_type(self.ensemble)

    @cached_property
    def has_members(self) -> bool:
        """Whether the model is an ensemble of a kind that has an `adapter`."""
        try:
            return bool(self.adapter.members)
        except TypeError:
            return False

    @property
    def decider(self) -> BaseEstimator:
        """The outermost wrapper that changes the ensemble's answers, or else the ensemble."""
        kinds = tuple(kind for kind, wrapper in WRAPPERS.items() if wrapper.changes_answers)
        return next(iter(self._layers_of(kinds)), self.ensemble)

    @property
    def changes_answers(self) -> bool:
        """Whether a wrapper makes the model's answers differ from the ensemble's."""
        return self.decider is not self.ensemble

    @property
    def calibrator(self) -> CalibratedClassifierCV | None:
        """The outermost calibrator, if there is one."""
        return next(iter(self._layers_of(CalibratedClassifierCV)), None)

    def transform(self, X: object) -> object:
        """Return the rows as the ensemble sees them."""
        for pipeline in self._layers_of(Pipeline):
            for _, step in pipeline.steps[:-1]:
                # Samplers act only while fitting.
                if step not in (None, "passthrough") and not hasattr(step, "fit_resample"):
                    X = step.transform(X)
        return X

    def encode(self, y: np.ndarray) -> np.ndarray:
        """Return the targets on the ensemble's scale."""
        for layer in self._layers_of(TransformedTargetRegressor):
            y = np.reshape(np.asarray(layer.transformer_.transform(y.reshape(-1, 1))), y.shape)
        return y

    def decode(self, answers: np.ndarray) -> np.ndarray:
        """Return answers of the ensemble, in any shape, on the scale of the targets."""
        for layer in reversed(self._layers_of(TransformedTargetRegressor)):
            column = layer.transformer_.inverse_transform(answers.reshape(-1, 1))
            answers = np.reshape(np.asarray(column), answers.shape)
        return answers

    def wrap(self, ensemble: BaseEstimator) -> BaseEstimator:
        """Return the plain model around another ensemble. Frozen wrappers and searches are gone."""
        for layer in reversed(self.layers):
            ensemble = (_wrapper_of(layer) or _SEARCH).around(layer, ensemble)
        return ensemble

    def wrap_without_pipelines(self, ensemble: BaseEstimator) -> BaseEstimator:
        """Like `wrap`, for a model that takes rows which `transform` has already transformed."""
        rest = tuple(layer for layer in self.layers if not isinstance(layer, Pipeline))
        return Unwrapped(ensemble, rest).wrap(ensemble)

    def snapshot(self) -> "Unwrapped":
        """Return a copy that a new fit of the model cannot change. Members' arrays are shared."""
        shallow = {id(member): copy.copy(member) for member in self.adapter.members}
        ensemble, layers = copy.deepcopy((self.ensemble, self.layers), memo=shallow)
        return Unwrapped(ensemble, layers)

    def _layers_of(self, kinds: type | tuple[type, ...]) -> list[BaseEstimator]:
        return [layer for layer in self.layers if isinstance(layer, kinds)]


def unwrap(model: Model) -> Unwrapped:
    """Take any model out of its wrappers, which may be nested in any order, and fitted or not."""
    layers = []
    while (wrapper := _wrapper_of(model)) is not None:
        layers.append(model)
        model = wrapper.inside(model)
    return Unwrapped(model, tuple(layers))
