"""A trained ensemble, and the pool of its answers."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from pepd_pymoo._types import Index
from pepd_pymoo.pool import Pool
from pepd_pymoo.study.problem._encoding import EncodedData
from pepd_pymoo.study.problem._learners import Member


class Ensemble(NamedTuple):
    """A fitted model, its input for every row of the data, and its own rule of voting."""

    model: Any  # a scikit-learn ensemble, or a dict of members by name
    X: np.ndarray
    voting: str = "auto"

    @classmethod
    def averaged(cls, members: list[Member]) -> Self:
        named = {f"{member.learner.name}_{at}": member for at, member in enumerate(members)}
        return cls(named, members[0].data.row_numbers, "soft")

    def pool_on(self, data: EncodedData, rows: Index, voting: str) -> Pool:
        X = self.X[rows]
        y = data.y[rows]
        if data.is_regression:
            names = list(self.model) if isinstance(self.model, dict) else None
            return Pool.from_values([each.predict(X) for each in self._members()], y, names=names)
        voting = "hard" if voting == "hard" else self.voting
        return Pool.from_estimator(self.model, X, y, voting=voting, classes=data.classes)

    def models(self) -> list[BaseEstimator]:
        """Return the scikit-learn model of each member."""
        models = [each.model_ if isinstance(each, Member) else each for each in self._members()]
        if any(model is None for model in models):
            raise ValueError('C4.5 runs in Java, so costs = "bytes" cannot measure it.')
        return models

    def _members(self) -> list[BaseEstimator]:
        return list(self.model.values()) if isinstance(self.model, dict) else self.model.estimators_
