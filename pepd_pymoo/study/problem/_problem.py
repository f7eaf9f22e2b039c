"""The definition of a problem: data and pool or stored predictions, objective and split."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pepd_pymoo.objectives import ERRORS, MEASURES, OBJECTIVES, Metric
from pepd_pymoo.pool import Pool
from pepd_pymoo.study._definition import (
    Definition,
    DefinitionError,
    Listed,
    named_or_own,
    read_definition,
)
from pepd_pymoo.study.problem._data import Data, HashedData
from pepd_pymoo.study.problem._predictions import Predictions, StoredPools
from pepd_pymoo.study.problem._recipes import Forest, Recipe, choose_recipe
from pepd_pymoo.study.problem._split import Split

_Objective = Annotated[Any, *named_or_own((*OBJECTIVES, *ERRORS, *MEASURES))]


class Overrides(Definition):
    """What a competitor may change in the objective. Size limit and costs bind everybody."""

    objectives: Annotated[list[_Objective], Field(min_length=1), Listed] | None = None
    mu: Annotated[float, Field(ge=0, le=1)] | None = None
    diversity: Annotated[Any, *named_or_own(MEASURES)] = None
    error: Annotated[Any, *named_or_own(ERRORS)] = None
    weights: Literal["equal", "fitted"] | None = None


class ObjectiveSettings(Overrides):
    """The ``[objective]`` table of a problem: keywords of `EnsemblePruningProblem`."""

    max_size: PositiveInt | None = None
    costs: list[float] | dict[str, float] | Literal["bytes"] | None = None

    @field_validator("costs", mode="before")
    @classmethod
    def _as_plain_numbers(cls, costs: object) -> object:
        if hasattr(costs, "items"):
            return dict(costs.items())
        if isinstance(costs, str) and costs != "bytes":
            raise ValueError(f'it must be "bytes" or a number for each member; got {costs!r}.')
        return list(costs) if isinstance(costs, Iterable) and not isinstance(costs, str) else costs


def _reads_probabilities(measure: object) -> bool:
    row = ERRORS.get(measure) if isinstance(measure, str) else None
    return row.reads == "probabilities" if row else isinstance(measure, Metric)


def _as_table(given: object) -> object:
    return {"file": given} if isinstance(given, Pool) else given


class ProblemDefinition(Definition):
    """Data and a pool to train, or stored predictions; and what to minimise. Tables may be dicts.

    Examples
    --------
    >>> pool = {"recipe": "bagging", "learner": "knn"}
    >>> problem = ProblemDefinition(name="wine-knn", data={"sklearn": "wine"}, pool=pool)
    >>> problem.data.name, problem.pool.label
    ('wine', 'bagging of k-NN')
    >>> ProblemDefinition(name="mine", predictions=Pool([[0, 1], [1, 1]], [0, 1])).split.test
    0.5
    """

    name: str = Field(min_length=1)
    data: Data | None = None
    predictions: Annotated[Predictions | None, BeforeValidator(_as_table)] = None
    objective: ObjectiveSettings = ObjectiveSettings()
    pool: Annotated[SerializeAsAny[Recipe] | None, BeforeValidator(choose_recipe)] = Field(
        default=None, validate_default=True
    )
    split: Split | None = Field(default=None, validate_default=True)

    @field_validator("pool")
    @classmethod
    def _suits_the_source(cls, pool: Recipe | None, info: ValidationInfo) -> Recipe | None:
        if info.data.get("predictions"):
            if pool:
                raise ValueError("stored predictions are not trained. Remove this table.")
            return None
        pool = pool or Forest()
        objective = info.data.get("objective", ObjectiveSettings())
        used = objective.error, objective.diversity, *(objective.objectives or ())
        if any(map(_reads_probabilities, used)) and "voting" not in pool.model_fields_set:
            return pool.model_copy(update={"voting": "own"})
        return pool

    @field_validator("split")
    @classmethod
    def _has_all_shares(cls, split: Split | None, info: ValidationInfo) -> Split | None:
        stored = info.data.get("predictions")
        if stored and stored.test:
            if split:
                raise ValueError("validation and test rows are given. Remove this table.")
            return None
        return (split or Split()).completed(trains=not stored)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.data is None) == (self.predictions is None):
            raise ValueError("give exactly one of the tables data and predictions.")
        return self

    @property
    def n_folds(self) -> int:
        return (self.split and self.split.folds) or 1

    @property
    def labels(self) -> dict[str, str]:
        """What the tables of a study call the problem, its data set and its pool."""
        dataset = getattr(self.data or self.predictions, "name", None) or self.name
        pool = self.pool.label if self.pool else "stored predictions"
        return {"problem": self.name, "dataset": dataset, "pool": pool}


def read_problem(path: str | PathLike[str]) -> ProblemDefinition:
    """Read a problem from a TOML file. A `DefinitionError` names the file and the key at fault."""
    return read_definition(path, ProblemDefinition)


def problem_for_file(
    path: str | PathLike[str],
    target: str,
    *,
    ignore: Iterable[str] = (),
    encoding: str = "auto",
    regression: bool | None = None,
    predictions: bool = False,
    folds: int | None = None,
) -> ProblemDefinition:
    """Return the default problem for a file: 100 trees, judged on error and size.

    With `predictions`, the columns are the members' answers, and nothing is trained.

    Examples
    --------
    >>> problem = problem_for_file("data/heart.csv", "class")
    >>> problem.name, problem.pool.label
    ('heart', 'random forest')
    """
    ignore = [ignore] if isinstance(ignore, str) else list(ignore)
    keys: dict[str, Any] = {
        "file": Path(path),
        "target": target,
        "ignore": ignore,
        "encoding": encoding,
    }
    data = Data(**keys, regression=regression)
    split = Split(folds=folds)
    if not predictions:
        return ProblemDefinition(name=data.name, data=data, split=split)
    stored = Predictions(**keys, kind="values" if regression else "auto")
    return ProblemDefinition(name=data.name, predictions=stored, split=split)


def load_dataset(
    definition: ProblemDefinition, data_dir: str | PathLike[str] | None = None
) -> HashedData | StoredPools:
    """Load a problem's rows or predictions. A copy in `data_dir` replaces an OpenML set.

    Raises
    ------
    DefinitionError
        If they cannot be read, or leave nothing to predict.

    Examples
    --------
    >>> load_dataset(ProblemDefinition(name="iris", data={"sklearn": "iris"})).X.shape
    (150, 4)
    """
    folder = None if data_dir is None else Path(data_dir)
    if folder and not folder.is_dir():
        raise DefinitionError(f"{folder}: there is no such folder (--data).")
    if definition.predictions:
        with definition.refusing("predictions"):
            return definition.predictions.load()
    assert definition.data
    with definition.refusing("data"):
        dataset = definition.data.load(folder)
        if dataset.X.columns.empty:
            raise ValueError("no column is left to learn from.")
        if len(set(dataset.y)) < 2:
            raise ValueError("the target has one class or value; it needs at least two.")
    return dataset
