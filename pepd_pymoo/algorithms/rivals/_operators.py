"""Operators that set up pymoo's genetic algorithms for bit strings."""

from itertools import combinations, islice
from typing import Any

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.duplicate import DuplicateElimination
from pymoo.core.individual import Individual
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.repair import Repair
from pymoo.core.sampling import Sampling
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation

from pepd_pymoo._checks import check_count, check_masks
from pepd_pymoo._types import Bools
from pepd_pymoo.algorithms.running._checked import CheckedAlgorithm
from pepd_pymoo.algorithms.running._protocol import size_range
from pepd_pymoo.algorithms.running._variables import check_bits, declared_dtype, has_named_variables


def binary_operators(max_size: int | None = None) -> dict[str, Any]:
    """Return the keywords that set up one of pymoo's genetic algorithms for bit strings.

    On our problems the operators make no empty mask, and none above the problem's `max_size`. On
    any other problem the empty mask is a solution like the rest.

    Parameters
    ----------
    max_size : int, optional
        Most bits that a mask may have set. This is for algorithms that refuse constraints: give the
        limit here, and none to the problem.

    Returns
    -------
    dict
        New `sampling`, `crossover`, `mutation` and `repair` operators.

    Examples
    --------
    >>> from pymoo.algorithms.moo.rvea import RVEA
    >>> algorithm = RVEA(np.eye(2), **binary_operators())
    """
    if max_size is not None:
        max_size = check_count("max_size", max_size)
    return {
        "sampling": SpreadSampling(max_size),
        "crossover": UniformCrossover(),
        "mutation": MaskMutation(),
        "repair": SizeRepair(max_size),
    }


class SpreadSampling(Sampling):
    """Random masks whose sizes cover the allowed range evenly.

    Fair coin flips would put every start near half the pool, from where a large pool takes very
    long to reach small subsets.
    """

    def __init__(self, max_size: int | None = None) -> None:
        super().__init__()
        self.max_size = max_size

    def _do(
        self,
        problem: Problem,
        n_samples: int,
        *,
        random_state: np.random.Generator,
        algorithm: Algorithm | None = None,
        **_: object,
    ) -> Bools:
        check_bits(problem)
        if has_named_variables(problem) and not isinstance(algorithm, CheckedAlgorithm):
            raise ValueError(
                "binary_operators() make arrays, but a problem with vars= takes dicts. Use nsga2() "
                "or another of our searches, or pymoo's MixedVariableGA."
            )
        smallest, largest = size_range(problem, self.max_size)
        sizes = np.linspace(smallest, largest, n_samples).round()
        return _keep_random(np.ones((n_samples, problem.n_var), bool), sizes, random_state)


class MaskMutation(BitflipMutation):
    """Flip bits, also if they are integers, which pymoo's mutation would turn into -1 and -2."""

    def _do(self, problem: Problem, X: np.ndarray, **options: object) -> Bools:
        return super()._do(problem, X.astype(bool), **options)


class SizeRepair(Repair):
    """Bring masks into the allowed range of sizes, by dropping or adding random members.

    It is the last step before a problem sees them, so it gives them the problem's `vtype`.
    """

    def __init__(self, max_size: int | None = None) -> None:
        super().__init__()
        self.max_size = max_size

    def _do(
        self, problem: Problem, X: np.ndarray, *, random_state: np.random.Generator, **_: object
    ) -> np.ndarray:
        # A starting population of the user's own comes through here, perhaps as integers.
        masks = check_masks("sampling", X, problem.n_var, ndim=2)
        smallest, largest = size_range(problem, self.max_size)
        sizes = masks.sum(axis=1)
        masks[sizes < smallest] = True  # Too small a mask is drawn anew from all the members.
        outside = (sizes < smallest) | (sizes > largest)
        allowed = sizes[outside].clip(smallest, largest)
        masks[outside] = _keep_random(masks[outside], allowed, random_state)
        return masks.astype(declared_dtype(problem))


class MaskDuplicateElimination(DuplicateElimination):
    """Find repeated masks by hashing, where pymoo's default compares every pair."""

    def _do(self, pop: Population, other: Population | None, is_duplicate: Bools) -> Bools:
        seen = set() if other is None else set(map(_bytes_of, other))
        for index, individual in enumerate(pop):
            key = _bytes_of(individual)
            is_duplicate[index] = key in seen
            if other is None:
                seen.add(key)
        return is_duplicate


def _bytes_of(individual: Individual) -> bytes:
    return individual.X.astype(bool, copy=False).tobytes()


def every_mask(problem: Problem, at_most: int) -> Bools | None:
    """Return all masks of an allowed size, or None if there are more than `at_most`."""
    smallest, largest = size_range(problem)
    bits = range(problem.n_var)
    subsets = (each for size in range(smallest, largest + 1) for each in combinations(bits, size))
    listed = list(islice(subsets, at_most + 1))
    if len(listed) > at_most:
        return None
    return np.array([np.isin(bits, subset) for subset in listed])


def _keep_random(masks: Bools, sizes: np.ndarray, random_state: np.random.Generator) -> Bools:
    """Keep `sizes[i]` of the set bits of `masks[i]`, chosen uniformly."""
    order = np.where(masks, random_state.random(masks.shape), np.inf).argsort(axis=1)
    kept = np.empty_like(masks)
    np.put_along_axis(kept, order, np.arange(masks.shape[1]) < sizes[:, None], axis=1)
    return kept
