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
from pepd_pymoo.pool._capacity import MAX_MEMBERS
from pepd_pymoo.study._definition import Definition, Described, named_or_own
from pepd_pymoo.study.problem._encoding import EncodedData
from pepd_pymoo.study.problem._ensemble import Ensemble
from pepd_pymoo.study.problem._learners import LEARNERS, Member, Rows, check_parameters, learner_for


class Recipe(Definition):
    """The ``[pool]`` table of a problem."""

    recipe: str
    voting: Literal["hard", "own"] = "hard"

    @property
    @abstractmethod
    def label(self) -> str:
        """What a report calls this pool."""

    @property
    @abstractmethod
    def n_members(self) -> int:
        """The size of the pool, unless boosting stops early."""

    @abstractmethod
    def fit(self, table: EncodedData, rng: Generator) -> Ensemble:
        """Train the members on the table's training rows."""


class SizedRecipe(Recipe):
    """A recipe that makes as many members as it is asked for."""

    size: int = Field(default=100, ge=1, le=MAX_MEMBERS)

    @property
    def n_members(self) -> int:
        return self.size


class Learner(Definition):
    """A kind of member, and the parameters that all such members share."""

    learner: Annotated[Any, *named_or_own(LEARNERS)] = "tree"
    parameters: Annotated[dict[str, Any], Described] = Field(default_factory=dict)

    @field_validator("learner")
    @classmethod
    def _check_learner(cls, learner: Any) -> Any:
        learner_for(learner)
        return learner

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if "learner" in info.data:
            learner_for(info.data["learner"]).check(parameters)
        return parameters

    def train(
        self,
        table: EncodedData,
        rows: Rows,
        rng: Generator,
        features: Rows | None = None,
        **varied: Any,
    ) -> Member:
        learner, parameters = learner_for(self.learner), self.parameters | varied
        return Member(learner, parameters, table, features, _seed(rng)).fit(rows[:, None])


class LearnerGrid(Learner):
    """A member for each combination of the values in `vary`."""

    vary: dict[str, Annotated[list[Any], Field(min_length=1), Described]] = Field(
        default_factory=dict
    )

    @field_validator("vary")
    @classmethod
    def _check_vary(cls, vary: dict[str, list[Any]], info: ValidationInfo) -> dict[str, list[Any]]:
        for name, values in vary.items() if "learner" in info.data else ():
            if name in info.data.get("parameters", ()):
                raise ValueError(f"{name} is in parameters too. Keep one of the two.")
            for value in values:
                learner_for(info.data["learner"]).check({name: value})
        return vary

    def train_all(self, table: EncodedData, rng: Generator) -> Iterator[Member]:
        return (self.train(table, table.train, rng, **v) for v in ParameterGrid(self.vary))


class Forest(SizedRecipe):
    """scikit-learn's random forest."""

    estimators: ClassVar[Any] = RandomForestClassifier, RandomForestRegressor

    recipe: str = "random_forest"
    parameters: Annotated[dict[str, Any], Described] = Field(default_factory=dict)

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        check_parameters([each() for each in cls.estimators], parameters, "n_estimators")
        return parameters

    @property
    def label(self) -> str:
        return self.recipe.replace("_", " ")

    def fit(self, table: EncodedData, rng: Generator) -> Ensemble:
        estimator = self.estimators[table.is_regression]
        forest = estimator(self.size, random_state=_seed(rng), **self.parameters)
        X = table.matrix.values
        return Ensemble(forest.fit(X[table.train], table.y[table.train]), X)


class ExtraTrees(Forest):
    """scikit-learn's extremely randomised trees."""

    estimators: ClassVar[Any] = ExtraTreesClassifier, ExtraTreesRegressor

    recipe: str = "extra_trees"


class Bagging(SizedRecipe, Learner):
    """Each member learns from its own bootstrap sample of the rows."""

    recipe: str = "bagging"

    @property
    def label(self) -> str:
        return f"{self.recipe} of {learner_for(self.learner).label}"

    def fit(self, table: EncodedData, rng: Generator) -> Ensemble:
        draws = (rng.choice(table.train, len(table.train)) for _ in range(self.size))
        return Ensemble.averaged([self.train(table, rows, rng) for rows in draws])


class Boosting(SizedRecipe, Learner):
    """AdaBoost (SAMME): each member attends to the rows that the earlier ones got wrong."""

    recipe: str = "boosting"
    voting: Literal["hard", "own"] = "own"  # Boosted members are not made to count alike.

    @field_validator("learner")
    @classmethod
    def _check_weights(cls, learner: Any) -> Any:
        if not (kind := learner_for(learner)).takes_weights:
            raise ValueError(f"boosting weights the rows, which {kind.label} cannot. Try tree.")
        return learner

    @property
    def label(self) -> str:
        return f"boosting of {learner_for(self.learner).label}"

    def fit(self, table: EncodedData, rng: Generator) -> Ensemble:
        if table.is_regression:
            raise ValueError("boosted regressors are not averaged. Try bagging.")
        # A full tree makes no mistake, which would end the boosting at one member.
        defaults = {"max_depth": 1} if self.learner == "tree" else {}
        member = Member(learner_for(self.learner), defaults | self.parameters, table)
        booster = AdaBoostClassifier(member, n_estimators=self.size, random_state=_seed(rng))
        booster.fit(table.train[:, None], table.y[table.train])
        return Ensemble(booster, table.row_numbers)


class Subspaces(SizedRecipe, Learner):
    """Each member sees its own random share of the features."""

    recipe: str = "subspaces"
    features: float = Field(default=0.5, gt=0, le=1)

    @property
    def label(self) -> str:
        return f"random subspaces of {learner_for(self.learner).label}"

    def fit(self, table: EncodedData, rng: Generator) -> Ensemble:
        width = table.X.shape[1]
        kept = max(1, round(self.features * width))
        draws = (np.sort(rng.choice(width, kept, replace=False)) for _ in range(self.size))
        return Ensemble.averaged([self.train(table, table.train, rng, own) for own in draws])


class Varied(Recipe, LearnerGrid):
    """One learner under many settings."""

    recipe: str = "varied"

    @model_validator(mode="after")
    def _varies(self) -> Self:
        if not self.vary:
            raise ValueError("it needs the key vary, as in vary = { max_depth = [2, 4, 8] }.")
        return self

    @property
    def label(self) -> str:
        return f"varied {learner_for(self.learner).label}"

    @property
    def n_members(self) -> int:
        return len(ParameterGrid(self.vary))

    def fit(self, table: EncodedData, rng: Generator) -> Ensemble:
        return Ensemble.averaged(list(self.train_all(table, rng)))


class Library(Recipe):
    """Several learners, each under one or many settings."""

    recipe: str = "library"
    members: list[LearnerGrid] = Field(min_length=1)

    @property
    def label(self) -> str:
        return "mixed library"

    @property
    def n_members(self) -> int:
        return sum(len(ParameterGrid(grid.vary)) for grid in self.members)

    def fit(self, table: EncodedData, rng: Generator) -> Ensemble:
        return Ensemble.averaged([m for grid in self.members for m in grid.train_all(table, rng)])


RECIPES: dict[str, type[Recipe]] = {
    each.model_fields["recipe"].default: each
    for each in (Forest, ExtraTrees, Bagging, Boosting, Subspaces, Varied, Library)
}


def choose_recipe(table: Any, info: ValidationInfo) -> Any:
    """Validate a ``[pool]`` table as the recipe that it names."""
    if not isinstance(table, dict):
        return table
    check_choice("recipe", table.get("recipe"), RECIPES)
    return RECIPES[table["recipe"]].model_validate(table, context=info.context)


def _seed(rng: Generator) -> int:
    return int(rng.integers(2**31))
