"""Digests that change with code and settings, so that no stale run is reused."""
