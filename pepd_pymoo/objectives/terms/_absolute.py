"""The mean absolute error of an average of regressors."""

from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import clear
from pepd_pymoo._compile._structs import Floats, Floats2D, Floats3D, shared, unpack
from pepd_pymoo.objectives._term import HEADROOM, Query, Term
from pepd_pymoo.objectives._weights import cell_weights, limbs, relative_weights, smallest_positive
from pepd_pymoo.pool import Pool

LANES = 128  # sums kept apart, so that they fill vectors and still are added in one fixed order
PRECISION = 1e-12


class Absolute(NamedTuple):
    residuals: Floats3D  # (n_limbs, n_members, n_rows), times the member's and the row's weight
    member_weights: Floats
    worst: float
    totals: Floats2D  # (n_limbs, n_rows)
    subset_weight: Floats  # (1,): the sum of its members' weights
    finer: Floats  # scratch, (LANES,): what the limbs after the first add
    lanes: Floats  # scratch, (LANES,)


@callback
def _score(term_address: int, query_address: int) -> int:
    term = unpack(term_address, Absolute)
    query = unpack(query_address, Query)
    totals = term.totals
    residuals = term.residuals
    n_limbs, n_rows = term.totals.shape
    if query.subset.restart:
        term.subset_weight[0] = 0.0
        clear(totals)
    for side in range(2):
        step = 1.0 - 2 * side
        for i in range(query.n_moves[side]):
            member = query.moves[side, i]
            term.subset_weight[0] += step * term.member_weights[member]
            for limb in range(n_limbs):
                for row in range(n_rows):
                    totals[limb, row] += step * residuals[limb, member, row]

    for side in range(2):
        step = 1.0 - 2 * side
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            error = 0.0
            for first in range(0, n_rows, LANES):
                for limb in range(1, n_limbs):
                    for lane in range(LANES):
                        at = np.uint64(first + lane)
                        total = totals[limb, at] + step * residuals[limb, member, at]
                        term.finer[lane] = term.finer[lane] + total if limb > 1 else total
                for lane in range(LANES):
                    at = np.uint64(first + lane)
                    total = totals[0, at] + step * residuals[0, member, at]
                    term.lanes[lane] += abs(total + term.finer[lane])
            for lane in range(LANES):
                error = error + term.lanes[lane]
                term.lanes[lane] = 0.0
            weight = term.subset_weight[0] + step * term.member_weights[member]
            query.scores[member] = error / weight if weight else term.worst
    return 0


def absolute_error(pool: Pool) -> Term:
    weights = cell_weights(pool)
    member_weights = limbs(relative_weights(pool), np.inf)[0]
    residuals = np.zeros((pool.n_members, -(-weights.size // LANES) * LANES))
    residuals[:, : weights.size] = (pool.values - pool.y) * (weights / weights.sum())
    alone = np.abs(residuals).sum(axis=1)
    # The error is convex, so no average does worse than its worst member.
    worst = float(alone.max() or 1) * HEADROOM
    unit = smallest_positive(alone)
    residuals *= member_weights[:, None]
    residuals = limbs(
        residuals, PRECISION * smallest_positive(alone * member_weights) / weights.size, axis=0
    )
    totals = np.zeros_like(residuals[:, 0], order="C")
    state = Absolute(
        shared(residuals),
        shared(member_weights),
        worst,
        totals,
        np.zeros(1),
        np.zeros(LANES),
        np.zeros(LANES),
    )
    return Term(_score, state, worst, unit, work=totals.size / 4)
