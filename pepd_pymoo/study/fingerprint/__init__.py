"""Digests that change with code and settings, so that no stale run is reused."""

from pepd_pymoo.study.fingerprint._sources import FOUNDATION, digest_own_sources, digest_sources
from pepd_pymoo.study.fingerprint._values import compiled_functions, described, fingerprint

__all__ = [
    "FOUNDATION",
    "compiled_functions",
    "described",
    "digest_own_sources",
    "digest_sources",
    "fingerprint",
]
