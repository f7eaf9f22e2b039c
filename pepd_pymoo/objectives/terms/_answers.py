"""What a user's function has answered, by the fingerprint of each subset.

All the scorers of a problem share one hash table, without a lock. A slot holds the answer, and
the fingerprint XORed with it. If two threads write a slot at once, it therefore matches no subset:
the function is asked again, and no score is wrong.
"""

import math
from threading import Lock
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._structs import Ints, Packed, Words2D, unpack

FIRST_ANSWERS = 2**9
MOST_ANSWERS = 2**21  # in 64 MiB
GROWTH = 4


class AnswerTable(NamedTuple):
    slots: Words2D  # (a power of two, 2). A free slot holds zeros.
    room: Ints  # (1,): for so many more answers, which keeps half the slots free


class Answers:
    """Owns the table. It grows to hold `MOST_ANSWERS`, and is emptied when those are reached."""

    def __init__(self) -> None:
        self._table = _new_table(FIRST_ANSWERS)
        self._lock = Lock()
        _ = _copy_answers.address  # Compile now, so that no search's time limit pays for it.

    def count(self) -> int:
        """Return how many answers the table holds."""
        slots, room = self._table.state
        return len(slots) // 2 - int(room[0])

    def with_room(self) -> Packed[AnswerTable]:
        """Return the current table. One that it replaces stays full, so its users come back."""
        with self._lock:
            slots, room = self._table.state
            capacity = len(slots) // 2
            if room[0] <= 0 and capacity < MOST_ANSWERS:
                larger = _new_table(GROWTH * capacity)
                _copy_answers(self._table.address, larger.address)
                self._table = larger
            elif room[0] <= 0:
                slots[:] = 0
                room[0] = capacity
            return self._table


def _new_table(capacity: int) -> Packed[AnswerTable]:
    slots = np.zeros((2 * capacity, 2), np.uint64)
    return Packed(AnswerTable(slots, np.array([capacity], np.int64)))


@inlined
def look_up(table: AnswerTable, fingerprint: np.uint64) -> tuple[float, np.uint64]:
    """Return a subset's answer, or NaN if it has none; and the slot for it."""
    last = np.uint64(len(table.slots) - 1)
    slot = fingerprint & last
    for _ in range(len(table.slots)):
        check = table.slots[slot, 0]
        bits = table.slots[slot, 1]
        if check ^ bits == fingerprint:
            return np.uint64(bits).view(np.float64), slot
        if not check | bits:
            break
        slot = (slot + np.uint64(1)) & last
    return math.nan, slot


@inlined
def store(table: AnswerTable, slot: np.uint64, fingerprint: np.uint64, answer: float) -> None:
    bits = np.float64(answer).view(np.uint64)
    table.slots[slot, 0] = fingerprint ^ bits
    table.slots[slot, 1] = bits
    table.room[0] -= 1


@callback
def _copy_answers(source_address: int, target_address: int) -> int:
    source = unpack(source_address, AnswerTable)
    target = unpack(target_address, AnswerTable)
    for slot in range(len(source.slots)):
        bits = source.slots[slot, 1]
        fingerprint = source.slots[slot, 0] ^ bits
        if fingerprint:
            answer = np.uint64(bits).view(np.float64)
            store(target, look_up(target, fingerprint)[1], fingerprint, answer)
    return 0
