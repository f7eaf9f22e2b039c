"""A study's problems: from a definition to its data, its splits and its trained pools."""

from pepd_pymoo.study.problem._arrays import pool_arrays, pool_from
from pepd_pymoo.study.problem._data import HashedData
from pepd_pymoo.study.problem._predictions import StoredPools
from pepd_pymoo.study.problem._problem import (
    Overrides,
    ProblemDefinition,
    load_dataset,
    problem_for_file,
    read_problem,
)
from pepd_pymoo.study.problem._training import PoolShape, TrainedPools, checked_shape, train_pools

__all__ = [
    "HashedData",
    "Overrides",
    "PoolShape",
    "ProblemDefinition",
    "StoredPools",
    "TrainedPools",
    "checked_shape",
    "load_dataset",
    "pool_arrays",
    "pool_from",
    "problem_for_file",
    "read_problem",
    "train_pools",
]
