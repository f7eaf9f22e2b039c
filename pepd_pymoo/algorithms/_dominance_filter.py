"""Finds, in an archive of thousands of points, the few that an offer must be compared with."""

from typing import Annotated, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined, kernel
from pepd_pymoo._compile._structs import Floats2D, Ints, unpack

WIDTH = 4  # objectives looked at; the last one is repeated if there are fewer
CHUNK = 64  # rows
N_HINTS = 8


class DominanceFilter(NamedTuple):
    """Keeps rough copies of the scores, which vector instructions compare eight at a time.

    Rounding keeps their order, so no row that matters slips through.
    """

    F: Floats2D  # the archive's
    rows: Ints  # the answer, in rising order
    rough: Annotated[np.ndarray, np.float32, 2]  # (WIDTH, capacity)
    stale: Ints  # (1,): how many of `rows`, which the last offer may have overwritten
    hints: Ints  # the rows that dominated the latest offers, and may well dominate the next


@callback
def sift(address: int, length: int, offered: int) -> int:
    """List the rows below `length` that may dominate row `offered` or be dominated; count them."""
    F, rows, rough, stale, hints = unpack(address, DominanceFilter)
    last = F.shape[1] - 1
    for k in range(stale[0] + 2):
        row = rows[k] if k < stale[0] else max(offered - 1, 0) if k == stale[0] else offered
        for j in range(WIDTH):
            rough[j, row] = F[row, min(j, last)]

    stale[0] = 1
    for row in hints:
        if row < length and is_no_worse(F, row, F, offered):
            rows[0] = row
            return 1
    x, n_rows = (rough[0, offered], rough[1, offered], rough[2, offered], rough[3, offered]), 0
    for first in range(0, length, CHUNK):
        n_comparable = np.int32(0)
        for row in range(np.uint64(first), np.uint64(first + CHUNK)):
            n_comparable = np.int32(n_comparable + _is_comparable(rough, row, x))
        for row in range(first, min(first + CHUNK, length) if n_comparable else 0):
            if _is_comparable(rough, row, x):
                if is_no_worse(F, row, F, offered):  # then no other row matters
                    for older in range(N_HINTS - 1, 0, -1):
                        hints[older] = hints[older - 1]
                    rows[0] = hints[0] = row
                    return 1
                rows[n_rows], n_rows = row, n_rows + 1
    stale[0] = n_rows
    return n_rows


@inlined
def _is_comparable(rough: np.ndarray, row: int, x: tuple[float, ...]) -> bool:
    a, b, c, d = rough[0, row], rough[1, row], rough[2, row], rough[3, row]
    below = (a <= x[0]) & (b <= x[1]) & (c <= x[2]) & (d <= x[3])
    return below | ((a >= x[0]) & (b >= x[1]) & (c >= x[2]) & (d >= x[3]))


@kernel
def is_no_worse(F: np.ndarray, i: int, others: np.ndarray, j: int) -> bool:
    """Say whether `F[i]` weakly dominates `others[j]`."""
    last = F.shape[1] - 1
    no_worse = (F[i, 0] <= others[j, 0]) & (F[i, last] <= others[j, last])
    while no_worse & (last > 1):
        last -= 1
        no_worse = F[i, last] <= others[j, last]
    return no_worse


def new_sieve(F: np.ndarray, length: int) -> DominanceFilter:
    rough = np.zeros((WIDTH, len(F) + CHUNK), np.float32)
    if length:
        with np.errstate(over="ignore"):
            rough[:, :length] = F[:length].T[np.arange(WIDTH).clip(max=F.shape[1] - 1)]
    return DominanceFilter(
        F, np.arange(len(F)), rough, np.zeros(1, np.int64), np.zeros(N_HINTS, np.int64)
    )
