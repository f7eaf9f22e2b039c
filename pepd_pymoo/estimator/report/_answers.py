"""Caches a model's answers on the report's rows, so that all scores share one prediction."""

import copy
from functools import cached_property
from time import perf_counter

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags

from pepd_pymoo._types import Floats

METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
RowIndex = NDArray[np.intp] | slice


class Answers:
    """A model's answers on `X`. `seconds` is how long it took to give its predictions."""

    def __init__(self, model: BaseEstimator, X: object) -> None:
        self.model = model
        self.X = X
        start = perf_counter()
        predictions = np.asarray(model.predict(X))
        self.seconds = perf_counter() - start
        self.predictions = predictions[:, 0] if predictions.shape[1:] == (1,) else predictions
        self._by_method = {"predict": self.predictions}

    def ask(self, method: str) -> np.ndarray | list[Floats]:
        """Return what a method of the model gives for `X`. It is called only once."""
        if method not in self._by_method:
            self._by_method[method] = getattr(self.model, method)(self.X)
        return self._by_method[method]

    @cached_property
    def probabilities(self) -> Floats:
        """A column for each of the model's classes or, if multi-label, for each label's 1."""
        answer = self.ask("predict_proba")
        if isinstance(answer, list) and self.predictions.ndim == 2:
            pairs = zip(answer, self.model.classes_, strict=True)
            return np.column_stack([table @ (classes == 1) for table, classes in pairs])
        table = np.asarray(answer, np.float64).reshape(len(self.predictions), -1)
        if table.shape[1] == 1 and len(self.model.classes_) == 2:  # only the second class's
            return np.hstack([1 - table, table])
        return table

    def with_predictions(self, predictions: np.ndarray) -> "Answers":
        """Return these answers as if the model had predicted otherwise."""
        other = copy.copy(self)
        other.predictions = predictions
        other._by_method = self._by_method | {"predict": predictions}
        return other


class CachedModel:
    """Stands in for a model in scikit-learn's scorers.

    `X` holds the given `rows` of `answers.X`. Asked about `X`, it returns the cached answers. Any
    other request goes to the model itself.
    """

    def __init__(self, answers: Answers, X: object, rows: RowIndex) -> None:
        self._answers = answers
        self._X = X
        self._rows = rows

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._answers.model)

    def __getattr__(self, name: str) -> object:
        own = getattr(self._answers.model, name)

        def stored(X: object) -> np.ndarray | list[Floats]:
            if X is not self._X:
                return own(X)
            answer = self._answers.ask(name)
            if isinstance(answer, list) and self._answers.predictions.ndim == 2:
                return [table[self._rows] for table in answer]
            return np.asarray(answer)[self._rows]

        stored.__name__ = name  # scikit-learn's scorers read the method's name.
        return stored if name in METHODS else own
