"""What a search has learned about each member, and which flips it should therefore try."""

import math
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import inlined
from pepd_pymoo._compile._structs import Floats, Indices, Ints


class Merits(NamedTuple):
    """Running estimates of how much each member helps a subset, from the scores seen so far.

    A merit is in standard deviations of the neighbours compared, so the scale of g does not matter.
    """

    learning_rate: float
    curiosity: float  # the priority that a member gains with each step in which it is not tried
    merit: Floats  # (n_var,)
    last_tried: Floats  # (n_var,): the step in which each member's flip was last scored
    tabu_until: Ints  # (n_var,): the step from which it may be flipped again
    eligible: Indices  # scratch, (n_var,)


def new_merits(n_var: int, learning_rate: float, curiosity: float) -> Merits:
    return Merits(
        learning_rate=learning_rate,
        curiosity=curiosity,
        merit=np.zeros(n_var),
        last_tried=np.zeros(n_var),
        tabu_until=np.zeros(n_var, np.int64),
        eligible=np.zeros(n_var, np.uint32),
    )


@inlined
def shortlist(
    merits: Merits, mask: np.ndarray, sign: int, step: int, length: int, out: np.ndarray
) -> int:
    """Put up to `length` promising members to add (sign=1) or drop (-1) in `out`; count them.

    Those that are not tabu are dealt into `length` groups, and each group sends its best. That
    needs no sort, and gives outsiders a chance.
    """
    n_eligible = 0
    for member in range(mask.size):
        merits.eligible[np.uint64(n_eligible)] = member
        n_eligible += (mask[member] == (sign < 0)) & (merits.tabu_until[member] <= step)
    for group in range(min(length, n_eligible)):
        place = group
        best = merits.eligible[group]
        highest = -math.inf
        while place < n_eligible:
            member = merits.eligible[np.uint64(place)]
            priority = sign * merits.merit[member] - merits.curiosity * merits.last_tried[member]
            best = member if priority > highest else best
            highest = max(priority, highest)
            place += length
        out[group] = best
    return min(length, n_eligible)


@inlined
def learn(
    merits: Merits, members: np.ndarray, n: int, sign: int, step: int, values: np.ndarray
) -> None:
    """Take in the values (lower is better) that flipping each of the first `n` members gave."""
    total_gap = 0.0  # from the first value, so that equal values have exactly no spread
    total_merit = 0.0
    for i in range(n):
        merits.last_tried[members[i]] = step
        total_gap += values[i] - values[0]
        total_merit += merits.merit[members[i]]
    mean = values[0] + total_gap / n
    mean_merit = total_merit / n
    sum_of_squares = 0.0
    for i in range(n):
        sum_of_squares += (values[i] - mean) * (values[i] - mean)
    if 0 < sum_of_squares < math.inf:
        # A shortlist is no random sample, so its members are rated around their own mean merit.
        per_unit = sign / math.sqrt(sum_of_squares / n)
        for i in range(n):
            observed = mean_merit + per_unit * (mean - values[i])
            merits.merit[members[i]] += merits.learning_rate * (observed - merits.merit[members[i]])
