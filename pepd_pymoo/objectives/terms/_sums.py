"""For each row, the exact weighted sum of one number from each of a subset's members."""

import math
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import inlined
from pepd_pymoo._compile._llvm import clear
from pepd_pymoo._compile._structs import Floats, Floats2D, Floats3D, shared
from pepd_pymoo.objectives._term import Query
from pepd_pymoo.objectives._weights import limbs

LANES = 128  # rows that are worked on together: they fill vectors, and keep one fixed order


class RowSums(NamedTuple):
    """The first axis of `values` and `totals` runs over `limbs`. Rows are padded to fill lanes."""

    values: Floats3D  # (n_limbs, n_members, n_rows), times the member's weight
    member_weights: Floats
    totals: Floats2D  # (n_limbs, n_rows)
    subset_weight: Floats  # (1,): the sum of its members' weights
    finer: Floats  # scratch, (LANES,): what the limbs after the first add


def new_row_sums(
    values: np.ndarray, member_weights: np.ndarray, tolerance: float, padding: float
) -> RowSums:
    """Return the sums of no member. Each weighted value is kept to within `tolerance`."""
    n_members, n_rows = values.shape
    weighted = np.full((n_members, math.ceil(n_rows / LANES) * LANES), padding)
    weighted[:, :n_rows] = values
    weighted *= member_weights[:, None]
    parts = limbs(weighted, tolerance, axis=0)
    totals = np.zeros_like(parts[:, 0], order="C")
    return RowSums(shared(parts), shared(member_weights), totals, np.zeros(1), np.zeros(LANES))


@inlined
def make_moves(sums: RowSums, query: Query) -> None:
    n_limbs, n_rows = sums.totals.shape
    if query.subset.restart:
        sums.subset_weight[0] = 0.0
        clear(sums.totals)
    for side in range(2):
        step = 1.0 - 2 * side
        for i in range(query.n_moves[side]):
            member = query.moves[side, i]
            sums.subset_weight[0] += step * sums.member_weights[member]
            for limb in range(n_limbs):
                for row in range(n_rows):
                    sums.totals[limb, row] += step * sums.values[limb, member, row]


@inlined
def prepare_lanes(sums: RowSums, member: int, step: float, first: int) -> None:
    """Get ready for `sum_after_flip` on the `LANES` rows from `first`."""
    for limb in range(1, len(sums.totals)):
        for lane in range(LANES):
            row = np.uint64(first + lane)
            total = sums.totals[limb, row] + step * sums.values[limb, member, row]
            sums.finer[lane] = sums.finer[lane] + total if limb > 1 else total


@inlined
def sum_after_flip(sums: RowSums, member: int, step: float, first: int, lane: int) -> float:
    """Return one row's sum once the member is added (step 1) or dropped (step -1)."""
    row = np.uint64(first + lane)
    return sums.totals[0, row] + step * sums.values[0, member, row] + sums.finer[lane]
