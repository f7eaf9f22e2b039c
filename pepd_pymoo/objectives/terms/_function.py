"""Terms that call a user's function for each neighbour.

A compiled function is called from compiled code. For any other, the term asks Python to step in.
So it does when a compiled function fails, and Python's own call then raises the proper error.
"""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pepd_pymoo._compile._calls import CompiledCall, name_of
from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import call
from pepd_pymoo._compile._structs import Address, Floats, Ints, Mask, Packed, unpack
from pepd_pymoo.objectives._term import Query, Term

IDLE, WAITING, ANSWERED = 0, 1, 2
NO_ANSWER = 1e200  # the score of a subset none of whose members has any weight


class OwnFunction(NamedTuple):
    """A user's function, and how to say so when it fails."""

    function: Callable[..., Any]
    form: str  # how it is called, such as "f(y, p)"

    @property
    def name(self) -> str:
        return name_of(self.function)

    def __call__(
        self, members: Callable[[], np.ndarray], *arguments: Any, **keywords: Any
    ) -> float:
        """Return its value. `members` gives the mask that the arguments stand for."""
        try:
            value = self.function(*arguments, **keywords)
        except Exception as failure:
            failure.add_note(f"{self.name} failed for {_listed(members())}. {self.form}")
            raise
        if isinstance(value, np.ndarray) and not value.ndim:  # as from np.where
            value = value[()]
        if not (isinstance(value, float | Real | np.bool_) and math.isfinite(value)):
            got = f"shape {np.shape(value)}" if isinstance(value, np.ndarray) else repr(value)
            raise ValueError(
                f"{self.name} must return a finite number; got {got} for {_listed(members())}."
            )
        return float(value)


def _listed(mask: np.ndarray) -> str:
    return f"members {np.flatnonzero(mask).tolist()}"


class Input(NamedTuple):
    """What a function gets: `before`, an array that stands for the subset, and `after`."""

    # fill(state, query, member) writes the array for the neighbour of that flip, or returns 1.
    fill: callback
    state: Packed
    array: np.ndarray
    before: tuple[Any, ...] = ()
    after: tuple[Any, ...] = ()
    keywords: tuple[tuple[str, Any], ...] = ()


class Calls(NamedTuple):
    fill: Address
    filled: Packed
    function: int  # of a `CompiledCall`, with the next two
    arguments: int
    value: Floats
    status: Ints  # (1,)


@callback
def _score(term_address: int, query_address: int) -> int:
    term, query = unpack(term_address, Calls), unpack(query_address, Query)
    if term.status[0] == ANSWERED:
        term.status[0] = IDLE
        return 0
    term.status[0] = WAITING
    for side in range(2):
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            if not term.function:
                return 1
            query.scores[member], size = NO_ANSWER, query.subset.size + 1 - 2 * side
            if size and not call(term.fill, term.filled, query_address, np.int64(member)):
                if call(term.function, term.arguments) or not math.isfinite(term.value[0]):
                    return 1
                query.scores[member] = term.value[0]
    term.status[0] = IDLE
    return 0


class Caller:
    """One scorer's calls of a function."""

    def __init__(self, function: OwnFunction, given: Input) -> None:
        self._function, self._given = function, given
        arguments = (*given.before, given.array, *given.after)
        self._compiled = call = CompiledCall(function.function, arguments)
        address = 0 if given.keywords else call.address
        status = np.zeros(1, np.int64)
        self.state = Calls(given.fill, given.state, address, call.arguments, call.value, status)

    def step_in(self, packed: Packed[Query]) -> None:
        """Score in Python what the term has left open, if anything."""
        if self.state.status[0] != WAITING:
            return
        fill, state, array, before, after, keywords = self._given
        query, named = packed.state, dict(keywords)
        n_added, n_dropped = query.n_flips.tolist()
        members = query.flips[0, :n_added].tolist()
        if n_dropped and query.subset["size"] > 1:
            members += query.flips[1, :n_dropped].tolist()

        def mask() -> np.ndarray:
            return (query.counts > 0) ^ (np.arange(query.counts.size) == member)

        for member in members:
            if fill(state.address, packed.address, member):
                query.scores[member] = NO_ANSWER
            else:
                query.scores[member] = self._function(mask, *before, array.copy(), *after, **named)
        self.state.status[0] = ANSWERED

    def forget(self) -> None:
        self.state.status[0] = IDLE


def function_term(
    function: OwnFunction, new_input: Callable[[], Input], worst: float = 1.0
) -> Term:
    """Return the term. `worst` is only the least that the empty subset is to score."""
    return Term(_score, (), worst, new_caller=lambda: Caller(function, new_input()))


class Neighbour(NamedTuple):
    mask: Mask


@callback
def _fill_mask(address: int, query_address: int, flipped: int) -> int:
    mask, counts = unpack(address, Neighbour).mask, unpack(query_address, Query).counts
    for member in range(mask.size):
        mask[member] = counts[member] > 0
    mask[flipped] ^= True
    return 0


def mask_term(
    function: OwnFunction,
    n_members: int,
    before: tuple[Any, ...] = (),
    after: tuple[Any, ...] = (),
    worst: float = 1.0,
) -> Term:
    """Return the term of `function(*before, mask, *after)`."""

    def new_input() -> Input:
        mask = np.zeros(n_members, bool)
        return Input(_fill_mask, Packed(Neighbour(mask)), mask, before, after)

    return function_term(function, new_input, worst)
