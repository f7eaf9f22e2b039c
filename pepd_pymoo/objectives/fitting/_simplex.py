"""The lowest point of a convex quadratic form among weights that are non-negative and sum to 1.

The solver is written by hand because a search calls it for thousands of small subsets, from
compiled code and from a nearby solution. With SciPy's, `blend` takes 19 to 74 times as long.
"""

import math
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import call
from pepd_pymoo._compile._structs import Floats, Floats2D, Indices, unpack
from pepd_pymoo._compile._words import pack

NOISE = 1e-14  # of a sum, relative to its terms


class Simplex(NamedTuple):
    matrix: Floats2D
    members: Indices
    weights: Floats


@inlined
def descend(
    solver: int, matrix: np.ndarray, members: np.ndarray, weights: np.ndarray, size: int
) -> float:
    """Return the least w'Mw over the first `size` of `members`, by an active-set method.

    `weights` has an entry for every row of the matrix. It holds the start, which is 0 outside those
    members, and is overwritten with the solution. `members` is reordered. A member that repeats
    others is never brought in, so the matrix may be singular. `solver` is `solve.address`.
    """
    return np.int64(call(solver, pack((matrix, members, weights)), size)).view(np.float64)


@callback
def solve(address: int, size: int) -> int:
    """Do the work of `descend`, and return the bits of its result. This way it compiles once."""
    simplex = unpack(address, Simplex)
    matrix = simplex.matrix
    members = simplex.members
    weights = simplex.weights
    # The active members, which have weight, come first in `members`.
    scratch = np.empty((size + 2, size))
    n_active = 0
    for i in range(size):
        if weights[members[i]] > 0:
            members[i], members[n_active] = members[n_active], members[i]
            n_active += 1

    slopes = size
    steps = size + 1
    n_factored = 1
    at_bottom = False
    value = 0.0
    for _ in range(20 * size):
        if n_factored == 1:  # With the heaviest member first, the fewest digits are lost.
            for i in range(n_active):
                if weights[members[i]] > weights[members[0]]:
                    members[i], members[0] = members[0], members[i]

        # At the lowest point of the active members, bring in the member with the steepest slope.
        value = 0.0
        entering = -1
        steepest = 0.0
        for i in range(size if at_bottom else n_active):
            slope = 0.0
            magnitude = abs(value)
            for j in range(n_active):
                part = matrix[members[i], members[j]] * weights[members[j]]
                slope = slope + part
                magnitude = magnitude + abs(part)
            scratch[slopes, i] = slope
            value = value + slope * weights[members[i]]
            if i >= n_active and value - slope > max(steepest, NOISE * magnitude):
                entering = i
                steepest = value - slope
        if at_bottom:
            if entering < 0:
                break
            members[entering], members[n_active] = members[n_active], members[entering]
            scratch[slopes, n_active] = scratch[slopes, entering]
            n_active += 1

        # Move towards their lowest point, and stop where a weight reaches 0.
        _step_to_bottom(matrix, members, n_active, n_factored, scratch)
        length = 1.0
        leaving = -1
        for i in range(n_active):
            if weights[members[i]] + length * scratch[steps, i] <= 0:
                length = weights[members[i]] / max(-scratch[steps, i], 1e-300)
                leaving = i
        if at_bottom and leaving == n_active - 1:  # only rounding brought it in
            break
        for i in range(n_active):
            weights[members[i]] = max(weights[members[i]] + length * scratch[steps, i], 0.0)
        n_factored = n_active
        at_bottom = leaving < 0
        if leaving >= 0:
            n_active = n_active - 1
            n_factored = max(leaving, 1)
            weights[members[leaving]] = 0.0
            members[leaving], members[n_active] = members[n_active], members[leaving]
    return int(np.float64(value).view(np.int64))


@inlined
def _step_to_bottom(
    matrix: np.ndarray, members: np.ndarray, n_active: int, n_factored: int, scratch: np.ndarray
) -> None:
    """Solve for the lowest point of the active members' plane, where weights may be negative.

    The first member takes up what the others gain or lose. `scratch` holds a Cholesky factor, of
    which `n_factored` rows are still valid, then a row of slopes and a row for the result.
    """
    first = members[0]
    slopes = len(scratch) - 2
    steps = len(scratch) - 1
    for i in range(1, n_active):
        own = members[i]
        rest = scratch[slopes, 0] - scratch[slopes, i]
        for j in range(1, i + 1 if i >= n_factored else 0):
            entry = matrix[own, members[j]] - matrix[own, first]
            entry -= matrix[first, members[j]] - matrix[first, first]
            for earlier in range(1, j):
                entry -= scratch[i, earlier] * scratch[j, earlier]
            if j < i:
                scratch[i, j] = entry / scratch[j, j]
            else:  # Along a flat direction the step is long, and ends at a weight of 0.
                floor = NOISE * (abs(matrix[own, own]) + abs(matrix[first, first]))
                scratch[i, i] = math.sqrt(max(entry, floor + 1e-200))
        for j in range(1, i):
            rest -= scratch[i, j] * scratch[steps, j]
        scratch[steps, i] = rest / scratch[i, i]
    scratch[steps, 0] = 0.0
    for i in range(n_active - 1, 0, -1):
        step = scratch[steps, i] = scratch[steps, i] / scratch[i, i]
        scratch[steps, 0] -= step
        for j in range(1, i):
            scratch[steps, j] -= scratch[i, j] * step
