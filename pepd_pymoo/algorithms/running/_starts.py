"""Reads `sampling=`: the masks from which a search starts."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.sampling import Sampling

from pepd_pymoo._checks import check_masks
from pepd_pymoo._compile._calls import name_of
from pepd_pymoo._inputs._alignment import align_members
from pepd_pymoo.algorithms.running._protocol import as_subsets, size_range
from pepd_pymoo.algorithms.running._variables import to_masks
from pepd_pymoo.algorithms.running._variation import (
    Operator,
    call_function,
    call_pymoo,
    check_operator,
)

SamplingLike: TypeAlias = ArrayLike | Population | Operator


def check_sampling(given: Any) -> SamplingLike | None:
    """Check an operator. Masks and Populations are checked later, once the problem is known."""
    if hasattr(given, "__len__") and not isinstance(given, str | type):
        return given
    return check_operator("sampling", given)


def starting_masks(sampling: SamplingLike, algorithm: Algorithm) -> np.ndarray:
    """Return the masks that `sampling` holds or draws, each cut down to `max_size`."""
    problem = algorithm.problem
    masks = _drawn(sampling, algorithm) if callable(sampling) else given_masks(sampling, problem)
    _, max_size = size_range(problem)
    for mask in masks:
        trim(mask, max_size, algorithm.random_state)
    return masks


def trim(mask: np.ndarray, max_size: int, rng: np.random.Generator) -> None:
    """Drop random members from a mask, in place, until it has at most `max_size`."""
    members = rng.permutation(np.flatnonzero(mask))
    mask[members[max_size:]] = False


def single_member(n_var: int, rng: np.random.Generator) -> np.ndarray:
    """Return one row: the mask of a random member alone."""
    return np.arange(n_var)[None] == rng.integers(n_var)


def given_masks(sampling: Any, problem: Problem) -> np.ndarray:
    """Return a row for each of the masks or individuals that a user gave."""
    if not len(sampling):
        raise ValueError("sampling must hold at least one mask; got none.")
    if isinstance(sampling, Population):
        sampling = sampling.get("X")
    if as_subsets(problem):
        sampling = align_members("sampling", sampling, problem.names)
    masks = np.atleast_2d(to_masks(problem, np.asarray(sampling)))
    return check_masks("sampling", masks, problem.n_var, ndim=2)


def _drawn(sampling: Operator, algorithm: Algorithm) -> np.ndarray:
    problem = algorithm.problem
    if isinstance(sampling, Sampling):
        pop = call_pymoo("sampling", sampling, algorithm, 1)
        mask = to_masks(problem, pop.get("X"))[0]
    else:
        mask = call_function("sampling", sampling, problem.n_var, algorithm.random_state)
    argument = f"The mask from the sampling {name_of(sampling)}"
    return check_masks(argument, mask, problem.n_var, ndim=1)[None]
