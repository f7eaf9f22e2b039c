"""Pools: what the trained members of an ensemble predict on the validation rows."""

from pepd_pymoo.pool._capacity import MAX_MEMBERS, MAX_PROBABILITIES, MAX_VOTES
from pepd_pymoo.pool._coding import LabelCodingError
from pepd_pymoo.pool._pool import Pool

__all__ = ["MAX_MEMBERS", "MAX_PROBABILITIES", "MAX_VOTES", "LabelCodingError", "Pool"]
