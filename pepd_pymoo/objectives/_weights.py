"""The weights of rows and members, as numbers whose sums are exact in any order."""

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import row_weights

ROW_BITS = 49  # exact in a float64, and leaves room in an int64 to multiply by any subset size
NEGLIGIBLE_WEIGHT = 1e-6
MOST_LIMBS = 8


def fixed_point(values: np.ndarray, bits: int) -> np.ndarray:
    """Scale by a power of two and round, to integers whose magnitudes sum to about 2**bits."""
    exponent = bits - int(np.frexp(np.abs(values).sum())[1])
    return np.rint(np.ldexp(values, exponent, dtype=float)).astype(np.int64)


def limbs(values: np.ndarray, tolerance: float, axis: int | None = None) -> np.ndarray:
    """Split floats into parts (limbs), largest first, that add up to them within `tolerance`.

    Within a part, every sum along `axis` is exact. One part mostly does. More are needed where
    magnitudes differ widely, as when one regressor has diverged.
    """
    parts: list[np.ndarray] = []
    rest = np.array(values, dtype=float)
    while not parts or (len(parts) < MOST_LIMBS and max(rest.max(), -rest.min()) > tolerance):
        # Each number of a part is a multiple of the last bit of the largest possible sum.
        exponent = np.frexp(np.abs(rest).sum(axis, keepdims=True))[1]
        step = np.spacing(np.ldexp(1.0, exponent))
        part = rest / step
        np.rint(part, out=part)
        part *= step
        parts.append(part)
        rest -= part
    return parts[0][None] if len(parts) == 1 else np.array(parts)


def smallest_positive(values: np.ndarray, default: float = 1.0) -> float:
    positive = values[values > 0]
    return float(positive.min()) if positive.size else default


def cell_weights(pool: Pool, balanced: bool = False, counted: ArrayLike = True) -> np.ndarray:
    """Return an integer weight for each (row, output) cell; all ones if the cells weigh the same.

    With `balanced`, the classes present in an output share that output's weight equally.
    Rows that are not `counted` weigh nothing.
    """
    rows = row_weights(pool)
    weights = np.repeat((rows * np.asarray(counted))[:, None], pool.n_outputs, axis=1)
    if balanced:
        truths = pool.truth.reshape(weights.shape)
        for truth, column in zip(truths.T, weights.T, strict=True):
            by_class = np.bincount(truth, column)
            column /= np.where(by_class > 0, by_class, 1)[truth] * np.count_nonzero(by_class)
    if np.ptp(weights) == 0:
        return np.ones(weights.size, np.int64)
    return fixed_point(weights.ravel(), ROW_BITS)


def divisible_weights(weights: np.ndarray) -> np.ndarray:
    """Return row weights as integers so large that tied classes can share one almost exactly."""
    return fixed_point(weights, 61)


def relative_weights(pool: Pool) -> np.ndarray:
    """Return the members' weights relative to the largest.

    A weight too small for the integer sums to resolve counts as zero.
    """
    if pool.member_weights is None:
        return np.ones(pool.n_members)
    relative = pool.member_weights / (pool.member_weights.max() or 1)
    return np.where(relative < NEGLIGIBLE_WEIGHT, 0, relative)


def summable_weights(pool: Pool) -> np.ndarray:
    """Return the `relative_weights`, rounded so that their sum is exact for any subset."""
    return limbs(relative_weights(pool), np.inf)[0]
