"""The summed cost of a subset's members."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._structs import Ints, shared, unpack
from pepd_pymoo._inputs._arguments import check_member_values
from pepd_pymoo.objectives._term import Query, Term
from pepd_pymoo.pool import Pool

DIGITS = 15


class Cost(NamedTuple):
    """Sums in decimal fixed point, so that 0.1 + 0.2 costs as much as 0.3."""

    costs: Ints  # (n_members,), times `grid`
    grid: float


@callback
def _score(term_address: int, query_address: int) -> int:
    term = unpack(term_address, Cost)
    query = unpack(query_address, Query)
    total = 0
    for member in range(term.costs.size):
        total += query.counts[member] * term.costs[member]
    for side in range(2):
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            query.scores[member] = (total + (1 - 2 * side) * term.costs[member]) / term.grid
    return 0


def cost_term(costs: np.ndarray) -> Term:
    grid = float(10.0 ** (DIGITS - np.ceil(np.log10(costs.sum() or 1))))
    state = Cost(shared(np.rint(costs * grid).astype(np.int64)), grid)
    return Term(_score, state, worst=float(costs.sum() + (costs.max() or 1)), unit=0.0)


def check_costs(given: ArrayLike, pool: Pool) -> np.ndarray:
    if isinstance(given, str):
        raise TypeError(
            f"costs must hold a number for each member; got {given!r}. For each tree of a "
            "forest, take tree.tree_.node_count or len(pickle.dumps(tree))."
        )
    costs = check_member_values("costs", given, pool.names)
    total = sum(costs.tolist())
    if total and not 1e-100 < total < 1e100:
        raise ValueError(f"costs must add up to between 1e-100 and 1e100; got {total:g}.")
    if (lost := np.flatnonzero((costs > 0) & (costs < total * 1e-12))).size:
        raise ValueError(
            f"costs span too wide a range: {costs[lost[0]]:g} for member {pool.names[lost[0]]!r} "
            "is under 1e-12 of their sum. Make it 0, or leave out the most costly members."
        )
    return costs
