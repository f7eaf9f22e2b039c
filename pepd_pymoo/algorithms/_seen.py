"""A set of masks, kept as 64-bit fingerprints."""

from typing import Any, NamedTuple, cast

import numpy as np

from pepd_pymoo._compile._jit import inlined
from pepd_pymoo._compile._structs import Ints, Words
from pepd_pymoo.objectives import fingerprint_of, member_keys


class Seen(NamedTuple):
    keys: Words
    table: Words  # open-addressed, a power of two long; 0 marks a free place
    length: Ints  # (1,)


@inlined
def is_crowded(seen: Seen) -> bool:
    return 2 * seen.length[0] >= seen.table.size


@inlined
def add(seen: Seen, mask: np.ndarray) -> bool:
    """Record a mask, and say whether it is new. The table must not be crowded."""
    is_new = _insert(seen.table, fingerprint_of(mask, seen.keys))
    seen.length[0] += is_new
    return is_new


@inlined
def _insert(table: np.ndarray, fingerprint: np.uint64) -> bool:
    last = np.uint64(table.size - 1)
    place = fingerprint & last
    while table[place] and table[place] != fingerprint:
        place = (place + np.uint64(1)) & last
    is_new, table[place] = table[place] == 0, fingerprint
    return is_new


def new_seen(n_var: int) -> Seen:
    return Seen(member_keys(n_var), np.zeros(1024, np.uint64), np.zeros(1, np.int64))


def uncrowded(seen: Seen) -> Seen:
    table = np.zeros(8 * seen.table.size, np.uint64)
    for fingerprint in seen.table[seen.table > 0]:
        cast(Any, _insert).py_func(table, fingerprint)  # too rare to be worth compiling
    return seen._replace(table=table)
