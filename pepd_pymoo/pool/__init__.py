"""Pools: what the trained members of an ensemble predict on the validation rows."""

# The guide to pools names the limits and the error as members of this module.
from pepd_pymoo.pool._capacity import MAX_MEMBERS as MAX_MEMBERS
from pepd_pymoo.pool._capacity import MAX_PROBABILITIES as MAX_PROBABILITIES
from pepd_pymoo.pool._capacity import MAX_VOTES as MAX_VOTES
from pepd_pymoo.pool._coding import LabelCodingError as LabelCodingError
from pepd_pymoo.pool._pool import Pool

__all__ = ["Pool"]
