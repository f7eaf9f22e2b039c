"""The front of any algorithm's result."""

from typing import TYPE_CHECKING

import numpy as np
from pymoo.core.result import Result

from pepd_pymoo._checks import check_masks
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems._base import TermProblem
from pepd_pymoo.problems._front import Front

if TYPE_CHECKING:
    import pandas as pd


def front_masks(result: Result) -> np.ndarray:
    """Return one mask for each point of a result's front, in the order of the last objective.

    That is smallest (or cheapest) first, unless you chose other objectives.
    Genetic algorithms repeat points, and some report their whole population. Empty, oversized,
    dominated and repeated rows are left out, and so are those with an infinite objective.
    """
    problem = getattr(result, "problem", None)
    if not isinstance(problem, TermProblem):
        raise TypeError(
            "result must come from minimize() on an EnsemblePruningProblem or a SubsetProblem; "
            f"got {type(result).__name__} with problem {type(problem).__name__}."
        )
    found = np.empty((0, problem.n_var)) if result.X is None else result.X
    masks, points = problem._best_of(check_masks("result.X", found, problem.n_var, ndim=2))
    if not len(masks):
        raise ValueError(
            "result holds no subset of an allowed size with finite objectives. Run the algorithm "
            "for longer, set max_size, or give the algorithm **binary_operators(), which keeps "
            "every subset within max_size."
        )
    return masks[np.lexsort(points.T)]


def front_of(result: Result, held_out: Pool | None = None) -> Front:
    """Return the `front_masks` with their scores, and with `held_out` those on other rows too."""
    masks = front_masks(result)
    return result.problem.front(masks, held_out)


def front_table(result: Result, held_out: Pool | None = None) -> "pd.DataFrame":
    """Return a result's front as a table, with a row for each of its `front_masks`.

    The columns are the problem's `scores`, and members (a tuple of names). These scores come from
    the rows that guided the search, so they flatter it. Give `held_out`, a pool of the same members
    on other rows, to add held_out_g, held_out_error and so on.
    """
    return front_of(result, held_out).table()
