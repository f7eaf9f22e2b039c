"""Terms that ask a user's function about each neighbour, unless it has answered that before.

A compiled function is called from compiled code. For any other, the term asks Python to step in.
So it does when a compiled function fails, and when the table of answers is full.
"""

import math
from collections.abc import Callable
from numbers import Real
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._calls import CompiledCall, name_of
from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import call, copy
from pepd_pymoo._compile._structs import Address, Floats, Ints, Mask, Packed, Words, unpack
from pepd_pymoo.objectives._term import ADD, DROP, Query, Term
from pepd_pymoo.objectives.terms._answers import Answers, AnswerTable, look_up, store

Members = Callable[[], np.ndarray]  # gives the mask that a call is about, for an error's message


class OwnFunction(NamedTuple):
    """A user's function, and how to say so when it fails."""

    function: Callable[..., object]
    form: str  # how it is called, such as "f(y, p)"

    @property
    def name(self) -> str:
        return name_of(self.function)

    def __call__(self, members: Members, *arguments: object, **keywords: object) -> float:
        """Return its checked value for these arguments."""
        try:
            value = self.function(*arguments, **keywords)
        except Exception as failure:
            self.add_note(failure, members)
            raise
        return self.checked(value, members)

    def add_note(self, failure: Exception, members: Members) -> None:
        failure.add_note(f"{self.name} failed for {_listed(members())}. {self.form}")

    def checked(self, value: object, members: Members) -> float:
        if isinstance(value, np.ndarray) and not value.ndim:  # as from np.where
            value = value[()]
        if isinstance(value, float | Real | np.bool_) and (number := float(value)) > -math.inf:
            return number
        got = f"shape {np.shape(value)}" if isinstance(value, np.ndarray) else repr(value)
        raise ValueError(
            f"{self.name} must return a finite number; got {got} for {_listed(members())}. "
            "To forbid a subset, return inf."
        )


def _listed(mask: np.ndarray) -> str:
    return f"members {np.flatnonzero(mask).tolist()}"


class Input(NamedTuple):
    """What a function gets: `before`, an array that stands for the subset, and `after`."""

    # fill(state, query, member) writes the array for the neighbour of that flip. It returns 1 if
    # none of that neighbour's members has any weight.
    fill: callback
    state: Packed
    array: np.ndarray
    before: tuple[object, ...] = ()
    after: tuple[object, ...] = ()
    keywords: tuple[tuple[str, object], ...] = ()
    # The memory of any further arguments that the function may change. Each call gets it afresh.
    scratch: np.ndarray = np.zeros(0, np.uint64)


class Calls(NamedTuple):
    """What the compiled term needs to call a function, or to ask Python to do so."""

    fill: Address
    filled: Packed
    scratch: Words
    original: Words  # what `scratch` is to hold
    function: int  # of a `CompiledCall`, with the next two
    arguments: int
    value: Floats  # (1,): the last answer, or NaN until there is one
    asked: Words  # (1,): the fingerprint of the subset that it is for
    table: Ints  # (1,): the address of an `AnswerTable`, or 0 when that is full
    remembers: int  # whether new answers go into the table


@callback
def _score(term_address: int, query_address: int) -> int:
    """Score the query's one neighbour."""
    term = unpack(term_address, Calls)
    query = unpack(query_address, Query)
    member = query.flips[ADD, 0]
    fingerprint = query.subset.neighbour
    if query.subset.size == 1 and query.n_flips[DROP]:  # the empty subset
        return 0
    if not term.table[0]:
        return 1
    table = unpack(term.table[0], AnswerTable)
    answer, slot = look_up(table, fingerprint)
    if math.isnan(answer):
        if table.room[0] <= 0:
            term.table[0] = 0
            return 1
        # NaN means that there is no answer yet, and minus infinity is an invalid one.
        if term.asked[0] != fingerprint or not term.value[0] > -math.inf:
            term.asked[0] = fingerprint
            term.value[0] = math.nan
            copy(term.scratch, term.original)
            if call(term.fill, term.filled, query_address, np.int64(member)):
                term.value[0] = math.inf
            elif term.function:
                call(term.function, term.arguments)
        answer = term.value[0]
        if not answer > -math.inf:
            return 1
        if term.remembers:
            store(table, slot, fingerprint, answer)
    query.scores[member] = answer
    return 0


class FunctionCaller:
    """Makes one scorer's calls of a function that compiled code cannot make itself."""

    def __init__(
        self, function: OwnFunction, given: Input, answers: Answers, remembers: bool
    ) -> None:
        self._function = function
        self._given = given
        self._keywords = dict(given.keywords)
        self._answers = answers
        self._table = answers.with_room()
        arguments = (*given.before, given.array, *given.after)
        self._compiled = CompiledCall(function.function, arguments)
        self.state = Calls(
            fill=given.fill,
            filled=given.state,
            scratch=given.scratch,
            original=given.scratch.copy(),
            function=0 if given.keywords else self._compiled.address,
            arguments=self._compiled.arguments,
            value=self._compiled.value,
            asked=np.zeros(1, np.uint64),
            table=np.array([self._table.address], np.int64),
            remembers=remembers,
        )

    def step_in(self, query: Query) -> None:
        """Do what the term waits for: find room, call the function, or say why that failed."""
        state = self.state
        given = self._given

        def members() -> np.ndarray:
            return (query.counts > 0) ^ (np.arange(query.counts.size) == query.flips[ADD, 0])

        if not state.table[0]:
            self._table = self._answers.with_room()
            state.table[0] = self._table.address
        elif not state.function:
            state.value[0] = self._function(
                members, *given.before, given.array.copy(), *given.after, **self._keywords
            )
        else:
            try:
                self._compiled.raise_error()
            except Exception as failure:
                self._function.add_note(failure, members)
                raise
            self._function.checked(state.value.item(), members)


def function_term(
    function: OwnFunction, new_input: Callable[[], Input], worst: float = 1.0
) -> Term:
    """Return the term. `worst` is only the least that the empty subset is to score."""
    answers = Answers()

    def new_caller(remembers: bool) -> FunctionCaller:
        return FunctionCaller(function, new_input(), answers, remembers)

    return Term(
        _score,
        (),
        worst,
        unit=0.0,
        is_slow=True,
        new_caller=new_caller,
        count_answers=answers.count,
    )


class Neighbour(NamedTuple):
    mask: Mask


@callback
def _fill_mask(address: int, query_address: int, flipped: int) -> int:
    mask = unpack(address, Neighbour).mask
    counts = unpack(query_address, Query).counts
    for member in range(mask.size):
        mask[member] = counts[member] > 0
    mask[flipped] ^= True
    return 0


def mask_term(
    function: OwnFunction,
    n_members: int,
    before: tuple[object, ...] = (),
    after: tuple[object, ...] = (),
    worst: float = 1.0,
) -> Term:
    """Return the term of `function(*before, mask, *after)`."""

    def new_input() -> Input:
        mask = np.zeros(n_members, bool)
        return Input(_fill_mask, Packed(Neighbour(mask)), mask, before, after)

    return function_term(function, new_input, worst)
