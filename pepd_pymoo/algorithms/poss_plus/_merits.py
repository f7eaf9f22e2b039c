"""What a search has learned about each member, and which flips it should therefore try."""

import math
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import inlined
from pepd_pymoo._compile._structs import Floats, Indices, Ints


class Merits(NamedTuple):
    """Running estimates of how much each member helps a subset, from scores already paid for.

    A merit is in standard deviations of the neighbours compared, so the scale of g does not matter.
    """

    learning_rate: float
    curiosity: float  # the priority that a member gains with each step in which it is not tried
    merit: Floats  # (n_var,)
    last_tried: Floats  # (n_var,): a step number
    tabu_until: Ints  # (n_var,): a step number
    eligible: Indices  # scratch, (n_var,)


def new_merits(n_var: int, learning_rate: float, curiosity: float) -> Merits:
    steps, members = np.zeros(n_var, np.int64), np.zeros(n_var, np.uint32)
    return Merits(learning_rate, curiosity, np.zeros(n_var), np.zeros(n_var), steps, members)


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
        place, best, highest = group, merits.eligible[group], -math.inf
        while place < n_eligible:
            member = merits.eligible[np.uint64(place)]
            priority = sign * merits.merit[member] - merits.curiosity * merits.last_tried[member]
            best, highest = (member if priority > highest else best), max(priority, highest)
            place += length
        out[group] = best
    return min(length, n_eligible)


@inlined
def learn(
    merits: Merits, members: np.ndarray, n: int, sign: int, step: int, values: np.ndarray
) -> None:
    """Take in the values (lower is better) that flipping each of the first `n` members gave."""
    mean, level, spread = 0.0, 0.0, 0.0
    for i in range(n):
        merits.last_tried[members[i]] = step
        mean += values[i] - values[0]
        level += merits.merit[members[i]]
    mean, level = values[0] + mean / n, level / n
    for i in range(n):
        spread += (values[i] - mean) * (values[i] - mean)
    if 0 < spread < math.inf:
        # A shortlist is no random sample, so its members are rated against its own level.
        per_unit = sign / math.sqrt(spread / n)
        for i in range(n):
            surprise = level + per_unit * (mean - values[i]) - merits.merit[members[i]]
            merits.merit[members[i]] += merits.learning_rate * surprise
