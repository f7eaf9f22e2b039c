"""The ways to make a pool. A new one is a subclass of `Recipe`, listed in `RECIPES`."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, ValidationInfo, field_validator, model_validator
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.model_selection import ParameterGrid

from pepd_pymoo._checks import check_choice
from pepd_pymoo._types import Index
from pepd_pymoo.pool._capacity import MAX_MEMBERS
from pepd_pymoo.study._definition import Definition, Described, named_or_own
from pepd_pymoo.study.problem._encoding import EncodedData
from pepd_pymoo.study.problem._ensemble import Ensemble
from pepd_pymoo.study.problem._learners import LEARNERS, Member, check_parameters, learner_for


class Recipe(Definition):
    """The ``[pool]`` table of a problem."""

    recipe: str
    voting: Literal["hard", "own"] = "hard"

    title: ClassVar[str]  # "{}" stands for the learner

    @property
    def label(self) -> str:
        """What a report calls this pool."""
        if isinstance(self, Learner):
            return self.title.format(learner_for(self.learner).label)
        return self.title

    @property
    @abstractmethod
    def n_members(self) -> int:
        """The size of the pool, unless boosting stops early."""

    @abstractmethod
    def fit(self, data: EncodedData, rng: Generator) -> Ensemble:
        """Train the members on the training rows."""


class SizedRecipe(Recipe):
    """A recipe that makes as many members as it is asked for."""

    size: int = Field(default=100, ge=1, le=MAX_MEMBERS)

    @property
    def n_members(self) -> int:
        return self.size


class Learner(Definition):
    """A kind of member, and the parameters that all such members share."""

    learner: Annotated[Any, *named_or_own(LEARNERS)] = "tree"
    parameters: Annotated[dict[str, object], Described] = Field(default_factory=dict)

    @field_validator("learner")
    @classmethod
    def _check_learner(cls, learner: object) -> object:
        learner_for(learner)
        return learner

    @field_validator("parameters")
    @classmethod
    def _check_parameters(
        cls, parameters: dict[str, object], info: ValidationInfo
    ) -> dict[str, object]:
        if "learner" in info.data:
            learner_for(info.data["learner"]).check(parameters)
        return parameters

    def train(
        self, data: EncodedData, rows: Index, rng: Generator, features: Index | None = None
    ) -> Member:
        member = Member(learner_for(self.learner), self.parameters, data, features, _seed(rng))
        return member.fit(rows[:, None])


class LearnerGrid(Learner):
    """A member for each combination of the values in `vary`."""

    vary: dict[str, Annotated[list[object], Field(min_length=1), Described]] = Field(
        default_factory=dict
    )

    @field_validator("vary")
    @classmethod
    def _check_vary(
        cls, vary: dict[str, list[object]], info: ValidationInfo
    ) -> dict[str, list[object]]:
        if "learner" not in info.data:  # It has been refused already.
            return vary
        for name, values in vary.items():
            if name in info.data.get("parameters", ()):
                raise ValueError(f"{name} is in parameters too. Keep one of the two.")
            for value in values:
                learner_for(info.data["learner"]).check({name: value})
        return vary

    def train_all(self, data: EncodedData, rng: Generator) -> Iterator[Member]:
        for varied in ParameterGrid(self.vary):
            learner = self.model_copy(update={"parameters": self.parameters | varied})
            yield learner.train(data, data.train, rng)


class Forest(SizedRecipe):
    """scikit-learn's random forest."""

    estimators: ClassVar[tuple[type, type]] = RandomForestClassifier, RandomForestRegressor

    title = "random forest"
    recipe: str = "random_forest"
    parameters: Annotated[dict[str, object], Described] = Field(default_factory=dict)

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: dict[str, object]) -> dict[str, object]:
        check_parameters([each() for each in cls.estimators], parameters, "n_estimators")
        return parameters

    def fit(self, data: EncodedData, rng: Generator) -> Ensemble:
        classifier, regressor = self.estimators
        estimator = regressor if data.is_regression else classifier
        forest = estimator(self.size, random_state=_seed(rng), **self.parameters)
        X = data.matrix.values
        return Ensemble(forest.fit(X[data.train], data.y[data.train]), X)


class ExtraTrees(Forest):
    """scikit-learn's extremely randomised trees."""

    estimators: ClassVar[tuple[type, type]] = ExtraTreesClassifier, ExtraTreesRegressor

    title = "extra trees"
    recipe: str = "extra_trees"


class Bagging(SizedRecipe, Learner):
    """Each member learns from its own bootstrap sample of the rows."""

    title = "bagging of {}"
    recipe: str = "bagging"

    def fit(self, data: EncodedData, rng: Generator) -> Ensemble:
        draws = (rng.choice(data.train, len(data.train)) for _ in range(self.size))
        return Ensemble.averaged([self.train(data, rows, rng) for rows in draws])


class Boosting(SizedRecipe, Learner):
    """AdaBoost (SAMME): each member attends to the rows that the earlier ones got wrong."""

    title = "boosting of {}"
    recipe: str = "boosting"
    voting: Literal["hard", "own"] = "own"  # Boosted members are not made to count alike.

    @field_validator("learner")
    @classmethod
    def _check_weights(cls, learner: object) -> object:
        kind = learner_for(learner)
        if not kind.takes_weights:
            raise ValueError(f"boosting weights the rows, which {kind.label} cannot. Try tree.")
        return learner

    def fit(self, data: EncodedData, rng: Generator) -> Ensemble:
        if data.is_regression:
            raise ValueError("boosted regressors are not averaged. Try bagging.")
        # A full tree makes no mistake, which would end the boosting at one member.
        defaults = {"max_depth": 1} if self.learner == "tree" else {}
        member = Member(learner_for(self.learner), defaults | self.parameters, data)
        booster = AdaBoostClassifier(member, n_estimators=self.size, random_state=_seed(rng))
        booster.fit(data.train[:, None], data.y[data.train])
        return Ensemble(booster, data.row_numbers)


class Subspaces(SizedRecipe, Learner):
    """Each member sees its own random share of the features."""

    title = "random subspaces of {}"
    recipe: str = "subspaces"
    features: float = Field(default=0.5, gt=0, le=1)

    def fit(self, data: EncodedData, rng: Generator) -> Ensemble:
        width = data.X.shape[1]
        kept = max(1, round(self.features * width))
        draws = (np.sort(rng.choice(width, kept, replace=False)) for _ in range(self.size))
        return Ensemble.averaged([self.train(data, data.train, rng, own) for own in draws])


class Varied(Recipe, LearnerGrid):
    """One learner under many settings."""

    title = "varied {}"
    recipe: str = "varied"

    @model_validator(mode="after")
    def _varies(self) -> Self:
        if not self.vary:
            raise ValueError("it needs the key vary, as in vary = { max_depth = [2, 4, 8] }.")
        return self

    @property
    def n_members(self) -> int:
        return len(ParameterGrid(self.vary))

    def fit(self, data: EncodedData, rng: Generator) -> Ensemble:
        return Ensemble.averaged(list(self.train_all(data, rng)))


class Library(Recipe):
    """Several learners, each under one or many settings."""

    title = "mixed library"
    recipe: str = "library"
    members: list[LearnerGrid] = Field(min_length=1)

    @property
    def n_members(self) -> int:
        return sum(len(ParameterGrid(grid.vary)) for grid in self.members)

    def fit(self, data: EncodedData, rng: Generator) -> Ensemble:
        return Ensemble.averaged([m for grid in self.members for m in grid.train_all(data, rng)])


RECIPES: dict[str, type[Recipe]] = {
    each.model_fields["recipe"].default: each
    for each in (Forest, ExtraTrees, Bagging, Boosting, Subspaces, Varied, Library)
}


def choose_recipe(table: object, info: ValidationInfo) -> object:
    """Validate a ``[pool]`` table as the recipe that it names."""
    if not isinstance(table, dict):
        return table
    check_choice("recipe", table.get("recipe"), RECIPES)
    return RECIPES[table["recipe"]].model_validate(table, context=info.context)


def _seed(rng: Generator) -> int:
    return int(rng.integers(2**31))
