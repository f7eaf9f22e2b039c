"""What an error or a diversity measure is. Ours and a user's are rows of one kind."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo.objectives._term import Term
from pepd_pymoo.pool import Pool

AtWeights = Callable[[np.ndarray], float]


class Fitting(NamedTuple):
    """How members get weights under an error, and what the error is at any weights.

    The weights minimise the form of a `gram` matrix, unless `fit` finds them. That form is also the
    error, unless `judge` works it out from the members' mean, or a `function` from the weights.
    """

    gram: Callable[[Pool], np.ndarray] | None = None
    judge: callback | None = None
    fit: callback | None = None
    function: Callable[[Pool], AtWeights] | None = None
    worst: float | None = None  # if the error has a fixed bound
    is_balanced: bool = False  # whether each class counts the same


class Measure(NamedTuple):
    """An error or a diversity penalty. Lower is better."""

    name: str
    label: str  # for plots and tables
    term: Callable[[Pool, int], Term]  # from the pool and a number of threads
    for_regression: bool | None = False  # None if it is for either kind of pool
    fitting: Fitting | None = None  # None for our diversity measures
    reads: str = "labels"  # or "probabilities", "values", or "pairs" of members
    offset: float = 1.0  # A diversity penalty is offset + slope * M, for the published measure M.
    slope: float = -1.0
    tie_breaker: str | None = None  # the smooth error that settles ties in a count of votes
