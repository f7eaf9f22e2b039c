"""Pools: what the trained members of an ensemble predict on the validation rows."""

from pepd_pymoo._inputs._alignment import align_members, align_rows
from pepd_pymoo._inputs._arguments import (
    check_member_values,
    check_names,
    check_sample_weight,
    read_y,
)
from pepd_pymoo._inputs._labels import in_order
from pepd_pymoo.pool._answers import ProbabilityError, as_probabilities, rounding_of_sum
from pepd_pymoo.pool._capacity import MAX_MEMBERS, MAX_PROBABILITIES, MAX_VOTES
from pepd_pymoo.pool._coding import LabelCodingError, find_miscoded
from pepd_pymoo.pool._pool import Pool
from pepd_pymoo.pool._scale import scale_sides

__all__ = [
    "MAX_MEMBERS",
    "MAX_PROBABILITIES",
    "MAX_VOTES",
    "LabelCodingError",
    "Pool",
    "ProbabilityError",
    "align_members",
    "align_rows",
    "as_probabilities",
    "check_member_values",
    "check_names",
    "check_sample_weight",
    "find_miscoded",
    "in_order",
    "read_y",
    "rounding_of_sum",
    "scale_sides",
]
