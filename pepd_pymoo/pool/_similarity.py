"""How closely each member's numbers follow a target. It is compiled to need no temporary arrays."""

import math
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import plus
from pepd_pymoo._compile._structs import Floats, Floats2D, Packed, unpack


class _Comparison(NamedTuple):
    values: Floats2D  # (n_members, n_rows)
    target: Floats  # (n_rows,)
    results: Floats  # (n_members,)


def correlate(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return each member's correlation with the target."""
    centred = target - target.mean()
    return _compare(_project, values, centred) / np.linalg.norm(centred)


def correlate_with_ranks(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Correlate each member with the ranks of the target, which an outlier cannot upset."""
    _, places, counts = np.unique(target, return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - counts / 2
    return correlate(values, ranks[places])


def mean_distances(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return each member's mean absolute difference from the target."""
    return _compare(_sum_distances, values, target) / len(target)


def _compare(kernel: callback, values: np.ndarray, target: np.ndarray) -> np.ndarray:
    if values.shape[1:] != target.shape:
        raise ValueError(f"Expected {len(target)} values of each member; got shape {values.shape}.")
    comparison = _Comparison(
        values=np.ascontiguousarray(values, float),
        target=np.ascontiguousarray(target, float),
        results=np.empty(len(values)),
    )
    packed = Packed(comparison)
    kernel(packed.address)
    return comparison.results


@callback
def _project(address: int) -> int:
    """Multiply the target by each member's values, once they are centred and of length 1."""
    comparison = unpack(address, _Comparison)
    values = comparison.values
    target = comparison.target
    for member in range(len(values)):
        total = 0.0
        for row in range(target.size):
            total = plus(total, values[member, row])
        mean = total / target.size
        product = 0.0
        squares = 0.0
        for row in range(target.size):
            centred = values[member, row] - mean
            product = plus(product, centred * target[row])
            squares = plus(squares, centred * centred)
        comparison.results[member] = product / math.sqrt(squares)
    return 0


@callback
def _sum_distances(address: int) -> int:
    comparison = unpack(address, _Comparison)
    values = comparison.values
    target = comparison.target
    for member in range(len(values)):
        total = 0.0
        for row in range(target.size):
            total = plus(total, abs(values[member, row] - target[row]))
        comparison.results[member] = total
    return 0
