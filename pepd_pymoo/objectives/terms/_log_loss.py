"""The log loss of a subset's mean probabilities.

Logarithms are slow, so rows of equal weight share one: that of their probabilities' product.
"""

import math
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, kernel
from pepd_pymoo._compile._structs import Floats, shared, unpack
from pepd_pymoo.objectives._term import Query, Term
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

EPSILON = float(np.finfo(float).eps)  # scikit-learn keeps probabilities so far from 0 and 1
MOST_FACTORS = 16  # A product of so many times `EPSILON` is still a normal float.
PRECISION = 1e-11  # of the smallest probability
ROOT_OF_HALF = int(np.sqrt(0.5).view(np.int64))
SERIES = tuple(2 / power for power in range(19, 0, -2))


@kernel
def log(x: float) -> float:
    """Return the logarithm of a positive number. Unlike `math.log`, it runs in vectors."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - ROOT_OF_HALF) >> 52
    near_one = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    series = 0.0
    for coefficient in SERIES:  # of 2 atanh
        series = series * (ratio * ratio) + coefficient
    return np.int32(exponent) * math.log(2) + series * ratio


class LogLoss(NamedTuple):
    sums: RowSums  # of the true class's probabilities
    row_weights: Floats  # They sum to 1, apart from the padding.
    n_factors: int  # the rows in each product
    worst: float
    products: Floats  # scratch, (LANES,)
    losses: Floats  # scratch, (LANES,)


@callback
def _score(term_address: int, query_address: int) -> int:
    term = unpack(term_address, LogLoss)
    query = unpack(query_address, Query)
    sums = term.sums
    n_rows = term.row_weights.size
    make_moves(sums, query)
    for side in range(2):
        step = 1.0 - 2 * side
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            weight = sums.subset_weight[0] + step * sums.member_weights[member]
            if not weight:
                query.scores[member] = term.worst
                continue
            share = 1 / weight
            for start in range(0, n_rows, term.n_factors * LANES):
                for first in range(start, min(start + term.n_factors * LANES, n_rows), LANES):
                    prepare_lanes(sums, member, step, first)
                    for lane in range(LANES):
                        mean = share * sum_after_flip(sums, member, step, first, lane)
                        term.products[lane] *= min(max(mean, EPSILON), 1 - EPSILON)
                for lane in range(LANES):
                    row_weight = term.row_weights[np.uint64(start + lane)]
                    term.losses[lane] -= row_weight * log(term.products[lane])
                    term.products[lane] = 1.0
            loss = 0.0
            for lane in range(LANES):
                loss += term.losses[lane]
                term.losses[lane] = 0.0
            query.scores[member] = loss
    return 0


def log_loss(pool: Pool) -> Term:
    weights = cell_weights(pool)
    shares = weights / weights.sum()
    member_weights = summable_weights(pool)
    probabilities = true_class_probabilities(pool)
    smallest = max(smallest_positive(probabilities), EPSILON) * smallest_positive(member_weights)
    # The padding is certain, so it loses nothing at any weight.
    sums = new_row_sums(probabilities, member_weights, PRECISION * smallest, padding=1.0)
    # The loss is convex, so no mean is worse than all its members, but for log 2 from clipping.
    alone = [-np.log(own.clip(EPSILON, 1 - EPSILON)) @ shares for own in probabilities]
    worst = float(max(alone)) + math.log(2)
    state = LogLoss(
        sums=sums,
        row_weights=shared(np.pad(shares, (0, -shares.size % LANES), mode="edge")),
        n_factors=MOST_FACTORS if np.ptp(weights) == 0 else 1,
        worst=worst,
        products=np.ones(LANES),
        losses=np.zeros(LANES),
    )
    return Term(_score, state, worst, work=sums.totals.size * (0.5 + 2 / state.n_factors))


def true_class_probabilities(pool: Pool) -> np.ndarray:
    """Return what each member gives the true class, as (n_members, n_cells)."""
    if not pool.is_soft:
        return (pool.votes == pool.truth).astype(float)
    entries = np.arange(pool.truth.size) * pool.n_classes + pool.truth
    return np.asarray(pool.probabilities).reshape(pool.n_members, -1).take(entries, axis=1)
