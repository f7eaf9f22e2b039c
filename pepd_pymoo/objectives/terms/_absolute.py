"""The mean absolute error of an average of regressors."""

from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._structs import Floats, unpack
from pepd_pymoo.objectives._term import HEADROOM, Query, Term
from pepd_pymoo.objectives._weights import cell_weights, smallest_positive, summable_weights
from pepd_pymoo.objectives.terms._sums import (
    LANES,
    RowSums,
    make_moves,
    new_row_sums,
    prepare_lanes,
    sum_after_flip,
)
from pepd_pymoo.pool import Pool

PRECISION = 1e-12


class Absolute(NamedTuple):
    sums: RowSums  # of the residuals, times the row's weight
    worst: float
    lanes: Floats  # scratch, (LANES,)


@callback
def _score(term_address: int, query_address: int) -> int:
    term = unpack(term_address, Absolute)
    query = unpack(query_address, Query)
    sums = term.sums
    make_moves(sums, query)
    for side in range(2):
        step = 1.0 - 2 * side
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            for first in range(0, sums.totals.shape[1], LANES):
                prepare_lanes(sums, member, step, first)
                for lane in range(LANES):
                    term.lanes[lane] += abs(sum_after_flip(sums, member, step, first, lane))
            error = 0.0
            for lane in range(LANES):
                error += term.lanes[lane]
                term.lanes[lane] = 0.0
            weight = sums.subset_weight[0] + step * sums.member_weights[member]
            query.scores[member] = error / weight if weight else term.worst
    return 0


def absolute_error(pool: Pool) -> Term:
    weights = cell_weights(pool)
    member_weights = summable_weights(pool)
    residuals = (pool.values - pool.y) * (weights / weights.sum())
    alone = np.abs(residuals).sum(axis=1)
    # The error is convex, so no average does worse than its worst member.
    worst = float(alone.max() or 1) * HEADROOM
    tolerance = PRECISION * smallest_positive(alone * member_weights) / weights.size
    sums = new_row_sums(residuals, member_weights, tolerance, padding=0.0)
    state = Absolute(sums, worst, np.zeros(LANES))
    return Term(_score, state, worst, smallest_positive(alone), work=sums.totals.size / 4)
