"""The one interface behind every error, diversity measure, margin and cost."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._structs import Floats, Indices, Indices2D, Ints

# The two sides of a list of members. A side changes the size by 1 - 2 * side.
ADD, DROP = range(2)
MOST_BITS = 16  # in a count of votes
HEADROOM = 1 + 1e-9  # keeps a computed `worst` above scores that were rounded up

SUBSET = np.dtype(
    [
        ("size", np.int64),
        ("restart", np.int64),  # whether the moves start from the empty subset
        # The bits that hold the size, with 3 to spare for comparing counts. It changes only at a
        # restart, and setting it to 0 forces one.
        ("n_bits", np.int64),
        ("neighbour", np.uint64),  # for a slow term: the fingerprint of the one it is to score
    ]
)


class Query(NamedTuple):
    """Asks a term to move to a subset, and to score some of its neighbours."""

    subset: Annotated[Any, SUBSET, 0]
    counts: Indices  # (n_members,): how often each is in the subset
    moves: Indices2D  # [side, :n_moves[side]]: the members that lead there from the last subset
    n_moves: Ints
    flips: Indices2D  # [side, :n_flips[side]]: each of these alone makes a neighbour
    n_flips: Ints
    scores: Floats  # (n_members,): the answers, by the member flipped


class Caller(Protocol):
    """The part of a term that runs in Python, to call a user's function. Each scorer has one."""

    @property
    def state(self) -> tuple: ...

    def step_in(self, query: Query) -> None: ...


class Term(NamedTuple):
    """A score that follows a subset as members come and go.

    `score(state, query)` gets the addresses of both. The score must depend on the subset alone
    and not on the moves that led to it, so running sums are exact. What it says about the empty
    subset is ignored. It returns 0, or 1 if its `Caller` must step in.

    A slow term is one whose time cannot be foreseen. It is asked about one neighbour at a time,
    with a look at the clock in between, and must go by `query.counts` and not by the moves.
    """

    score: callback
    state: tuple  # `shared` tables and writable running sums
    worst: float = 1.0  # no subset scores more
    # The size of a typical score, which sets how finely scores are rounded. 0 means exact.
    unit: float = 1.0
    work: float = 0.0  # about the nanoseconds that a neighbour takes, if that grows with the rows
    is_slow: bool = False
    # For a user's function, in place of `state`. It is told whether to remember new answers.
    new_caller: Callable[[bool], Caller] | None = None
    # Returns how many answers the user's function has given so far.
    count_answers: Callable[[], int] | None = None


def new_query(n_members: int, most_moves: int) -> Query:
    return Query(
        subset=np.zeros((), SUBSET),
        counts=np.zeros(n_members, np.uint32),
        moves=np.zeros((2, most_moves), np.uint32),
        n_moves=np.zeros(2, np.int64),
        flips=np.zeros((2, n_members), np.uint32),
        n_flips=np.zeros(2, np.int64),
        scores=np.zeros(n_members),
    )
