"""Finds, in an archive of thousands of points, the few that a new point must be compared with."""

from typing import Annotated, NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined, kernel
from pepd_pymoo._compile._structs import Floats2D, Ints, unpack

WIDTH = 4  # The filter looks at this many objectives. If there are fewer, it repeats the last.
CHUNK = 64  # rows that are tested together, without a branch
N_HINTS = 8


class DominanceFilter(NamedTuple):
    """Keeps float32 copies of the scores, which vector instructions compare eight at a time.

    Two points are comparable if either weakly dominates the other. Rounding never reverses the
    order of two scores, so the filter may list too many rows but never misses a comparable one.
    """

    F: Floats2D  # the archive's own array
    rows: Ints  # the rows found, in rising order
    rounded: Annotated[np.ndarray, np.float32, 2]  # (WIDTH, capacity): F transposed
    n_stale: Ints  # (1,): how many rows were last found; the archive may since have changed them
    hints: Ints  # the rows that dominated the latest points, and may well dominate the next


@callback
def find_comparable(address: int, length: int, offered: int) -> int:
    """List the rows below `length` that may be comparable with row `offered`, and count them.

    If some row weakly dominates it, the list holds only that row, since no other then matters.
    """
    state = unpack(address, DominanceFilter)
    F = state.F
    rows = state.rows
    rounded = state.rounded
    n_stale = state.n_stale
    hints = state.hints
    _refresh(state, offered)

    n_stale[0] = 1  # for the early returns, which list one row
    for row in hints:
        if row < length and is_no_worse(F, row, F, offered):
            rows[0] = row
            return 1

    point = (rounded[0, offered], rounded[1, offered], rounded[2, offered], rounded[3, offered])
    n_rows = 0
    for first in range(0, length, CHUNK):
        n_comparable = np.int32(0)
        for row in range(np.uint64(first), np.uint64(first + CHUNK)):
            n_comparable = np.int32(n_comparable + _is_comparable(rounded, row, point))
        if not n_comparable:
            continue
        for row in range(first, min(first + CHUNK, length)):
            if _is_comparable(rounded, row, point):
                if is_no_worse(F, row, F, offered):
                    _add_hint(hints, row)
                    rows[0] = row
                    return 1
                rows[n_rows] = row
                n_rows += 1
    n_stale[0] = n_rows
    return n_rows


@inlined
def _refresh(state: DominanceFilter, offered: int) -> None:
    """Copy again the rows that may have changed: those last found, the last one, the new one."""
    for k in range(state.n_stale[0]):
        _round_row(state, state.rows[k])
    _round_row(state, max(offered - 1, 0))
    _round_row(state, offered)


@inlined
def _round_row(state: DominanceFilter, row: int) -> None:
    last = state.F.shape[1] - 1
    for j in range(WIDTH):
        state.rounded[j, row] = state.F[row, min(j, last)]


@inlined
def _add_hint(hints: np.ndarray, row: int) -> None:
    for older in range(N_HINTS - 1, 0, -1):
        hints[older] = hints[older - 1]
    hints[0] = row


@inlined
def _is_comparable(rounded: np.ndarray, row: int, point: tuple[float, ...]) -> bool:
    a, b, c, d = rounded[0, row], rounded[1, row], rounded[2, row], rounded[3, row]
    is_below = (a <= point[0]) & (b <= point[1]) & (c <= point[2]) & (d <= point[3])
    is_above = (a >= point[0]) & (b >= point[1]) & (c >= point[2]) & (d >= point[3])
    return is_below | is_above


@kernel
def is_no_worse(F: np.ndarray, i: int, others: np.ndarray, j: int) -> bool:
    """Say whether `F[i]` weakly dominates `others[j]`."""
    last = F.shape[1] - 1
    no_worse = (F[i, 0] <= others[j, 0]) & (F[i, last] <= others[j, last])
    while no_worse & (last > 1):
        last -= 1
        no_worse = F[i, last] <= others[j, last]
    return no_worse


def new_filter(F: np.ndarray, rows: np.ndarray, length: int) -> DominanceFilter:
    """Return the filter of an archive whose scores are the first `length` rows of `F`."""
    rounded = np.zeros((WIDTH, len(F) + CHUNK), np.float32)
    objectives = np.arange(WIDTH).clip(max=F.shape[1] - 1)
    with np.errstate(over="ignore"):
        rounded[:, :length] = F[:length].T[objectives]
    return DominanceFilter(
        F=F,
        rows=rows,
        rounded=rounded,
        n_stale=np.zeros(1, np.int64),
        hints=np.zeros(N_HINTS, np.int64),
    )
