"""What an error or a diversity measure is. Ours and a user's have one form."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo.objectives._term import Term
from pepd_pymoo.objectives.fitting._mixture import Mixture
from pepd_pymoo.pool import Pool

AtWeights = Callable[[np.ndarray], float]


class Fitting(NamedTuple):
    """How members get weights under an error, and what the error is at any weights.

    For the Brier and the squared error, `gram` gives a matrix G. The error at weights w is w'Gw,
    and the best weights minimise it. Other errors are computed by `evaluate`, from the members'
    weighted mean, or by a user's `function`. Their weights come from `fit` if they have one, and
    else from the `gram` matrix of a smooth error. Without `gram`, `blend` needs an `expansion`.
    """

    gram: Callable[[Pool], np.ndarray] | None = None
    evaluate: callback | None = None
    fit: callback | None = None
    function: Callable[[Pool], AtWeights] | None = None
    worst: float | None = None  # if the error has a fixed bound
    is_balanced: bool = False  # whether each class counts the same
    # The Gram matrix of the error's second-order expansion, on some rows and around some weights.
    expansion: Callable[[Mixture, np.ndarray], np.ndarray] | None = None
    fit_many_rows: Callable[[Mixture, np.ndarray], np.ndarray] | None = None  # faster than `fit`
    fit_passes: int = 0  # about how often `fit` reads the rows
    is_piecewise_linear: bool = False  # Then no expansion can tell the best members of all.
    is_ranking: bool = False  # whether it compares rows of different classes, and so needs two
    reads_true_class: bool = False  # whether the other classes' probabilities play no part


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
    # Computes M for a mask, where `offset` and `slope` cannot recover it from the penalty.
    unscaled: Callable[[Pool, np.ndarray], float] | None = None
    # Whether it compares a subset with the whole pool, and not its members with each other.
    needs_whole_pool: bool = False
    tie_breaker: str | None = None  # the smooth error that settles ties in a count of votes
    # For a score that is a matrix's mean over the subset: makes that matrix from Brier's.
    from_brier: Callable[[Pool, np.ndarray], np.ndarray] | None = None

    @property
    def calls_function(self) -> bool:
        """Whether a user's function is called for each subset."""
        return bool(self.fitting and self.fitting.function) and self.reads != "pairs"
