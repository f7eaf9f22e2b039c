"""From a problem, its rows and a seed to the validation pool and the test pool."""

import io
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from time import perf_counter
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from pepd_pymoo._checks import check_count
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._capacity import check_probability_limit, check_vote_limits
from pepd_pymoo.study.problem._arrays import pool_arrays, pool_from
from pepd_pymoo.study.problem._data import HashedData
from pepd_pymoo.study.problem._encoding import EncodedData
from pepd_pymoo.study.problem._predictions import StoredPools
from pepd_pymoo.study.problem._problem import ProblemDefinition


@dataclass(frozen=True)
class TrainedPools:
    """The same members on the validation and the test rows, and the time to train and ask them.

    It unpacks as these three. `member_bytes` is there if the problem has ``costs = "bytes"``.
    """

    validation: Pool
    test: Pool
    seconds: float = 0.0
    member_bytes: NDArray[np.int64] | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.validation, self.test, self.seconds))


def train_pools(
    definition: ProblemDefinition, dataset: HashedData | StoredPools, seed: int, fold: int = 0
) -> TrainedPools:
    """Split the rows, train the pool on one thread, and record what its members predict.

    Equal arguments give equal pools, and problems that differ only in their pool or objective
    get the same split. Stored predictions are only split.

    Examples
    --------
    >>> from pepd_pymoo.study.problem import load_dataset
    >>> pool = {"recipe": "bagging", "size": 5}
    >>> problem = ProblemDefinition(name="iris", data={"sklearn": "iris"}, pool=pool)
    >>> train_pools(problem, load_dataset(problem), seed=0).validation
    Pool(5 members, 30 rows, 3 classes, hard votes)
    """
    start = perf_counter()
    rng = np.random.default_rng(check_count("seed", seed, minimum=0))
    if check_count("fold", fold, minimum=0) >= definition.n_folds:
        raise ValueError(f"fold must be less than {definition.n_folds}; got {fold}.")
    if isinstance(dataset, StoredPools) and dataset.test:
        return TrainedPools(_numbered(dataset.pool), _numbered(dataset.test))
    assert definition.split
    train, *held_out = definition.split.draw(dataset.strata, rng, fold)
    if isinstance(dataset, StoredPools):
        validation, test = (_numbered(dataset.pool.take_rows(rows)) for rows in held_out)
        return TrainedPools(validation, test)

    recipe = definition.pool
    assert recipe
    data = EncodedData(dataset.X, dataset.y, train)
    with threadpool_limits(1):
        ensemble = recipe.fit(data, rng)
        validation, test = (ensemble.pool_on(data, rows, recipe.voting) for rows in held_out)
    seconds = perf_counter() - start
    if definition.objective.costs != "bytes":
        return TrainedPools(validation, test, seconds)
    member_bytes = np.array([_count_bytes(model) for model in ensemble.models()])
    return TrainedPools(validation, test, seconds, member_bytes)


def _numbered(pool: Pool) -> Pool:
    """Number the classes from 0, as those of a pool from the store are."""
    return pool_from(pool_arrays(pool))


class _Pickler(pickle.Pickler):
    def persistent_id(self, part: object) -> str | None:
        """Name code without looking it up, which fails for that of a lone file or a notebook."""
        return part.__qualname__ if isinstance(part, type | FunctionType) else None


def _count_bytes(model: object) -> int:
    """Return a length of the pickle that, unlike a plain one, is the same in every process."""
    file = io.BytesIO()
    pickler = _Pickler(file, protocol=4)  # The default varies with the Python.
    pickler.fast = True  # Otherwise the count depends on which strings a process happens to share.
    pickler.dump(model)
    return file.tell()


class PoolShape(NamedTuple):
    """What is known of a problem's pools before any is trained."""

    n_members: int
    n_answers: int  # of one member on the validation rows
    is_regression: bool


def checked_shape(definition: ProblemDefinition, dataset: HashedData | StoredPools) -> PoolShape:
    """Refuse a split that leaves too few rows, and a pool that would be too large."""
    n_validation = n_test = len(dataset.strata)
    if definition.split:
        with definition.refusing("split"):
            _, n_validation, n_test = definition.split.sizes(dataset.strata)
    if isinstance(dataset, StoredPools):
        pool = dataset.pool
        width = pool.n_outputs * (pool.n_classes if pool.is_soft else 1)
        return PoolShape(pool.n_members, n_validation * width, pool.is_regression)

    recipe = definition.pool
    assert recipe
    n_classes = len(set(dataset.strata))  # 1 in regression
    n_rows = max(n_validation, n_test)
    with definition.refusing("pool"):
        check_vote_limits("it", recipe.n_members, n_rows)
        if recipe.voting == "own" or dataset.is_regression:
            check_probability_limit("it", recipe.n_members * n_rows * n_classes, "numbers")
    width = n_classes if recipe.voting == "own" else 1
    return PoolShape(recipe.n_members, n_validation * width, dataset.is_regression)
