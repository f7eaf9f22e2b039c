"""Cuts work on a large array into pieces, because large temporary arrays are slow to allocate."""


def blocks(length: int, entries_each: int, most_entries: int) -> list[slice]:
    """Cut a range of rows or members into slices of at most `most_entries`, or else of one item."""
    step = max(most_entries // max(entries_each, 1), 1)
    return [slice(start, start + step) for start in range(0, length, step)]
