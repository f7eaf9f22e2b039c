"""An honest estimate of a front, for those who have no held-out rows."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from pymoo.core.algorithm import Algorithm
from pymoo.core.termination import Termination
from pymoo.optimize import minimize

from pepd_pymoo._compile._threads import in_threads
from pepd_pymoo.objectives._rounding import finest_grid, round_scores
from pepd_pymoo.pool._folds import Fold, split_rows
from pepd_pymoo.problems._front import Front
from pepd_pymoo.problems._pruning import EnsemblePruningProblem
from pepd_pymoo.problems._results import front_masks

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.model_selection import BaseCrossValidator


def cross_validate_front(
    problem: EnsemblePruningProblem,
    algorithm: Algorithm,
    termination: Termination | tuple[str, float | str] | None = None,
    *,
    cv: "int | BaseCrossValidator | Iterable[Fold]" = 5,
    groups: ArrayLike | None = None,
    seed: int | None = 1,
) -> "pd.DataFrame":
    """Repeat the search on each fold's training rows, and score its choices on the other rows.

    For each size, a fold chooses the subset of at most that size that is best on its training
    rows, by the first objective other than size and cost. The figures describe that way of
    choosing, and not any one subset. The members themselves are not trained again.

    Parameters
    ----------
    problem, algorithm, termination
        As for pymoo's ``minimize``. Each fold gets the whole budget.
    cv
        A number of folds, which are shuffled and stratified by class; a scikit-learn splitter;
        or pairs of training and test rows.
    groups
        A label for each row, in the pool's order. A number of folds keeps each group whole.
    seed
        Seeds the folds and the searches.

    Returns
    -------
    A row for each "size" up to the problem's limit. The column "error" is the mean over folds of
    the error on the rows left out. The problem's other scores, such as "g", follow likewise.

    Examples
    --------
    >>> from pepd_pymoo import Pool, POSSPlus
    >>> pool = Pool([[0, 1, 0, 1], [0, 1, 1, 1]], [0, 1, 0, 1])
    >>> table = cross_validate_front(EnsemblePruningProblem(pool, mu=1), POSSPlus(), cv=2)
    >>> table["size"].tolist(), table["error"].tolist()
    ([1, 2], [0.0, 0.0])
    """
    import pandas as pd  # slow to load, and the command line does without it

    if not isinstance(problem, EnsemblePruningProblem):
        raise TypeError(
            "problem must be an EnsemblePruningProblem, whose pool has rows to split; "
            f"got {type(problem).__name__}."
        )
    folds = split_rows(problem.pool, cv, groups, seed)
    every_name = dict.fromkeys(["error", *problem.score_names])
    names = [name for name in every_name if name not in problem._size_and_cost]
    return pd.DataFrame(scores_by_size(problem, algorithm, termination, folds, seed, names))


def scores_by_size(
    problem: EnsemblePruningProblem,
    algorithm: Algorithm,
    termination: Termination | tuple[str, float | str] | None,
    folds: list[Fold],
    seed: int | None,
    names: Sequence[str],
    n_threads: int = 1,
) -> dict[str, np.ndarray]:
    """Return the size and these columns of `cross_validate_front`.

    Ctrl-C cannot stop a search in another thread, so use threads only for short ones.
    """
    if algorithm.problem is not None:
        raise ValueError(
            "algorithm has run before, and pymoo would not start it again. Make a new one."
        )
    by = next((name for name in problem.objectives if name not in problem._size_and_cost), "error")

    def search(fold: int) -> Front:
        train, test = folds[fold]
        try:
            part = problem._on_rows(train)
            masks = front_masks(minimize(part, algorithm, termination, seed=seed))
            scores = part._scores_of(masks, ["size", by])
            unseen = part.on(problem.pool.take_rows(test))._scores_of(masks, names)
        except ValueError as error:
            raise ValueError(f"Fold {fold} cannot be scored. {error}") from error
        scores |= {f"held_out_{name}": column for name, column in unseen.items()}
        return Front(masks, scores, problem.names)

    fronts = in_threads(search, range(len(folds)), n_threads)

    # A search need not find a single member, and constraints may forbid it.
    smallest = max(front.masks.sum(axis=1).min() for front in fronts)
    sizes = np.arange(smallest, problem.size_limit + 1)
    chosen = [_best_up_to(front, by, sizes) for front in fronts]
    columns = {"size": sizes}
    for name in names:
        means = np.mean([front.scores[f"held_out_{name}"] for front in chosen], axis=0)
        columns[name] = round_scores(means, finest_grid(0))
    return columns


def _best_up_to(front: Front, by: str, sizes: np.ndarray) -> Front:
    return front.take([front.pick([by], max_size=size) for size in sizes])
