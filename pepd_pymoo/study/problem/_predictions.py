"""Problems that need no training: stored predictions, in files or as pools."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import joblib
import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, ValidationInfo, model_validator

from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import check_same_members
from pepd_pymoo.study._definition import Definition, RelativePath, beside_definition
from pepd_pymoo.study.problem._arrays import pool_arrays
from pepd_pymoo.tables import read_predictions


class StoredPools(NamedTuple):
    """A pool whose rows are split anew for each seed, unless there is a `test` pool."""

    pool: Pool
    test: Pool | None
    digest: str

    @property
    def strata(self) -> np.ndarray:
        pool = self.pool
        return np.zeros(pool.n_samples) if pool.is_regression or pool.y.ndim > 1 else pool.truth

    @property
    def about(self) -> str:
        test = f" and {self.test.n_samples:,} test rows" if self.test else ""
        return f"Read the predictions of {self.pool!r}{test}"


def _pool_or_file(given: object, info: ValidationInfo) -> Pool | Path | None:
    if not isinstance(given, Pool | str | Path | None):
        raise ValueError(f"it must be a file's name or a Pool; got {type(given).__name__}.")
    return beside_definition(Path(given), info) if isinstance(given, str | Path) else given


Source = Annotated[
    Any,
    BeforeValidator(_pool_or_file),
    PlainSerializer(lambda given: given and str(given), when_used="json"),
]


class Predictions(Definition):
    """The ``[predictions]`` table of a problem."""

    file: Source = None
    validation: Source = None
    test: Source = None
    name: str | None = None
    target: str | None = None
    labels: RelativePath | None = None
    test_labels: RelativePath | None = None
    id: str | None = None
    kind: str = "auto"
    positive: str | int | None = None
    ignore: list[str] = Field(default_factory=list)
    encoding: str = "auto"

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        sources = [self.file, self.validation, self.test]
        given = [each is not None for each in sources]
        if given not in ([True, False, False], [False, True, True]):
            raise ValueError("give either the key file, or the keys validation and test.")
        if self.test_labels and not self.test:
            raise ValueError("test_labels belongs to the key test. Use labels.")
        if not (self.target or self.labels) and any(isinstance(each, Path) for each in sources):
            raise ValueError("a file needs the key target, which names the column of true values.")
        return self

    def load(self) -> StoredPools:
        options = self.model_dump(
            include={"target", "id", "kind", "positive", "ignore", "encoding"}
        )
        pools = []
        like = None  # The test file is read as the validation file was.
        parts = (self.file or self.validation, self.labels), (self.test, self.test_labels)
        for source, labels in parts:
            if isinstance(source, Path):
                like = read_predictions(source, labels=labels, like=like, **options)
                pools.append(like.pool())
            elif source:
                pools.append(source)
        return StoredPools(pools[0], _checked_test(*pools) if self.test else None, _digest(pools))


def _checked_test(validation: Pool, test: Pool) -> Pool:
    check_same_members("test", test, validation.names)
    for what in "is_regression", "n_outputs", "member_weights":
        if not np.array_equal(getattr(validation, what), getattr(test, what)):
            raise ValueError(f"validation and test must be the same pool, but differ in {what}.")
    if _digest([validation]) == _digest([test]):
        raise ValueError("validation and test hold the same rows. Give one of them as file.")
    return test


def _digest(pools: list[Pool]) -> str:
    contents = [  # joblib's hash depends on the layout in memory.
        {name: np.ascontiguousarray(array) for name, array in pool_arrays(pool).items()}
        for pool in pools
    ]
    return joblib.hash(contents, "sha1")
