"""Where and how the members of a pool are wrong."""

from collections.abc import Callable

import numpy as np

from pepd_pymoo._blocks import blocks
from pepd_pymoo._compile._structs import aligned
from pepd_pymoo._compile._threads import in_threads
from pepd_pymoo.pool import Pool

BLOCK_ENTRIES = 2**20


def by_members(pool: Pool, function: Callable[[slice], np.ndarray], n_threads: int) -> np.ndarray:
    """Stack what `function` gives for each block of members."""
    empty = function(slice(0))  # to learn the shape and the type
    table = aligned((pool.n_members, *empty.shape[1:]), empty.dtype)
    parts = blocks(pool.n_members, pool.y.size, BLOCK_ENTRIES)
    in_threads(lambda members: np.copyto(table[members], function(members)), parts, n_threads)
    return table


def count_matches(votes: np.ndarray, wanted: np.ndarray | int) -> np.ndarray:
    """Return, for each cell, the number of members whose vote is the wanted one."""
    counts = np.zeros(votes.shape[1], np.int16)
    for members in blocks(len(votes), counts.size, min(BLOCK_ENTRIES, 255 * counts.size)):
        counts += (votes[members] == wanted).view(np.uint8).sum(axis=0, dtype=np.uint8)
    return counts


def number_choices(pool: Pool, n_threads: int) -> np.ndarray:
    """Recode the votes: 0 for the truth, and 1, 2, ... for each cell's rivals, most named first.

    Work on these numbers is bounded by the size of the pool, however many classes there are.
    """
    n = pool.n_members
    n_classes = pool.n_classes
    if n_classes <= 2:
        return (pool.votes != pool.truth).view(np.uint8)
    choices = np.empty(pool.votes.shape, np.min_scalar_type(min(n, n_classes)))

    def number(cells: slice) -> None:
        truth = pool.truth[cells]
        starts = np.arange(truth.size) * n_classes
        places = pool.votes[:, cells] + starts
        named = np.bincount(places.ravel(), minlength=truth.size * n_classes)
        named[starts + truth] = n + 1  # so that the truth comes first
        used = np.flatnonzero(named)
        cell = used // n_classes
        ranks = np.zeros(named.size, choices.dtype)
        most_named_first = used[np.argsort(cell * (n + 2) - named[used], kind="stable")]
        ranks[most_named_first] = np.arange(used.size) - np.searchsorted(used, starts)[cell]
        choices[:, cells] = ranks.take(places)

    parts = blocks(pool.truth.size, max(n, n_classes), BLOCK_ENTRIES // 4)  # to stay in the cache
    in_threads(number, parts, n_threads)
    return choices
