"""Reads and checks what users pass to any layer: labels, names, weights and pandas objects."""
