"""A set of masks, kept as 64-bit fingerprints."""

from typing import Any, NamedTuple, cast

import numpy as np

from pepd_pymoo._compile._jit import inlined
from pepd_pymoo._compile._structs import Ints, Words
from pepd_pymoo.objectives._batch import fingerprint_of, member_keys


class MaskSet(NamedTuple):
    keys: Words  # a random word for each bit, from which a mask's fingerprint is made
    table: Words  # a hash table with linear probing; its size is a power of two, and 0 means free
    length: Ints  # (1,)


@inlined
def is_crowded(masks: MaskSet) -> bool:
    return 2 * masks.length[0] >= masks.table.size


@inlined
def add(masks: MaskSet, mask: np.ndarray) -> bool:
    """Record a mask, and say whether it is new. The table must not be crowded."""
    is_new = _insert(masks.table, fingerprint_of(mask, masks.keys))
    masks.length[0] += is_new
    return is_new


@inlined
def _insert(table: np.ndarray, fingerprint: np.uint64) -> bool:
    last = np.uint64(table.size - 1)
    place = fingerprint & last
    while table[place] and table[place] != fingerprint:
        place = (place + np.uint64(1)) & last
    is_new = table[place] == 0
    table[place] = fingerprint
    return is_new


def new_mask_set(n_var: int) -> MaskSet:
    return MaskSet(member_keys(n_var), np.zeros(1024, np.uint64), np.zeros(1, np.int64))


def with_larger_table(masks: MaskSet) -> MaskSet:
    table = np.zeros(8 * masks.table.size, np.uint64)
    for fingerprint in masks.table[masks.table > 0]:
        cast(Any, _insert).py_func(table, fingerprint)  # too rare to be worth compiling
    return masks._replace(table=table)
