"""A study's problems: from a definition to its data, its splits and its trained pools."""

from pepd_pymoo.study.problem._problem import ProblemDefinition, load_dataset, read_problem
from pepd_pymoo.study.problem._training import TrainedPools, train_pools

__all__ = ["ProblemDefinition", "TrainedPools", "load_dataset", "read_problem", "train_pools"]
