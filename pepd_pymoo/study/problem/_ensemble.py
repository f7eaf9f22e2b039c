"""A trained ensemble, and the pool of its answers."""

from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from pepd_pymoo.pool import Pool
from pepd_pymoo.study.problem._encoding import EncodedData
from pepd_pymoo.study.problem._learners import Member, Rows


class Ensemble(NamedTuple):
    """A fitted model, its input for every row of the table, and its own rule of voting."""

    model: Any
    X: NDArray[Any]
    voting: str = "auto"

    @classmethod
    def averaged(cls, members: list[Member]) -> Self:
        named = {f"{member.learner.name}_{at}": member for at, member in enumerate(members)}
        return cls(named, members[0].table.row_numbers, "soft")

    def ask(self, table: EncodedData, rows: Rows, voting: str) -> Pool:
        X, y = self.X[rows], table.y[rows]
        if table.is_regression:
            names = list(self.model) if isinstance(self.model, dict) else None
            return Pool.from_values([each.predict(X) for each in self._members()], y, names=names)
        voting = "hard" if voting == "hard" else self.voting
        return Pool.from_estimator(self.model, X, y, voting=voting, classes=table.classes)

    def models(self) -> list[Any]:
        """Return the scikit-learn model of each member."""
        models = [each.model_ if isinstance(each, Member) else each for each in self._members()]
        if any(model is None for model in models):
            raise ValueError('C4.5 runs in Java, so costs = "bytes" cannot measure it.')
        return models

    def _members(self) -> list[Any]:
        return list(self.model.values()) if isinstance(self.model, dict) else self.model.estimators_
