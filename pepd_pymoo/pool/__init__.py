"""Pools: what the trained members of an ensemble predict on the validation rows."""

from pepd_pymoo.pool._pool import Pool

__all__ = ["Pool"]
