"""Runs the hot loops as machine code. See "The compile layer" in docs/design.md."""
