"""Hypervolume over the course of a run."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

import moocore
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pymoo.core.result import Result

from pepd_pymoo._checks import check_choice
from pepd_pymoo.algorithms import Trace
from pepd_pymoo.algorithms._trace import distinct_front
from pepd_pymoo.plotting._common import (
    Results,
    axes_or_new,
    finish,
    line_style,
    named_results,
    score_key,
)

MOST_STEPS = 300  # A hypervolume in four objectives takes milliseconds, and more steps do not show.


class History(NamedTuple):
    """A run's front at some moments, and the evaluations or seconds that it had spent by then."""

    spent: np.ndarray
    fronts: list[np.ndarray]


def plot_convergence(
    results: Results,
    *,
    x: Literal["evaluations", "seconds"] = "evaluations",
    ax: Axes | None = None,
) -> Axes:
    """Draw each run's hypervolume, at the problem's reference point, against what it has spent.

    The horizontal axis is logarithmic, and a marker shows where each run ended. Where the
    reference point is infinite, a value just above the runs' last fronts takes its place.

    Parameters
    ----------
    results : dict of name to Result, or Result
        Runs on one problem, each made with ``callback=Trace()``. For a plot against
        evaluations, ``save_history=True`` serves as well.
    x : {"evaluations", "seconds"}
        The unit of spending.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from pymoo.optimize import minimize
    >>> from pepd_pymoo import POSS, EnsemblePruningProblem, Pool
    >>> problem = EnsemblePruningProblem(Pool([[0, 1, 0], [0, 0, 1]], [0, 1, 1]))
    >>> result = minimize(problem, POSS(), seed=1, callback=Trace())
    >>> plot_convergence(result, x="seconds", ax=Figure().subplots()).get_xlabel()
    'Seconds'
    """
    check_choice("x", x, ("evaluations", "seconds"))
    runs = named_results(results)
    reference = _shared_reference(runs)
    histories = {name: _thin(_history(name, result, x)) for name, result in runs.items()}
    last_fronts = np.vstack([history.fronts[-1] for history in histories.values()])
    reference = _make_finite(reference, last_fronts)
    # POSS starts from one evaluation, so leave out the decades before any run's second record.
    start = min(history.spent[:2].max() for history in histories.values()) / 2

    ax = axes_or_new(ax)
    lines: list[Line2D] = []
    for index, (name, history) in enumerate(histories.items()):
        lines += ax.step(
            np.maximum(history.spent, start),
            [moocore.hypervolume(F, ref=reference) for F in history.fronts],
            where="post",
            markevery=[-1],
            label=str(name),
            **line_style(index, len(histories)),
        )
    ax.set_xscale("log")
    finish(ax, lines, x.capitalize(), "Hypervolume")
    return ax


def _shared_reference(runs: dict[Hashable, Result]) -> np.ndarray:
    problems = [result.problem for result in runs.values()]
    scales = {
        (tuple(score_key(each, name) for name in each.objectives), tuple(each.reference_point))
        for each in problems
    }
    if len(scales) > 1:
        raise ValueError(
            "results come from problems with different objectives or reference points, so their "
            "hypervolumes cannot be compared. Plot them on separate axes."
        )
    return np.array(scales.pop()[1])


def _make_finite(reference: np.ndarray, F: np.ndarray) -> np.ndarray:
    """Replace each infinite coordinate by the worst finite score in `F`, plus a margin."""
    finite = F[np.isfinite(F).all(axis=1)]
    if not len(finite):
        return np.where(np.isfinite(reference), reference, 0)  # Every hypervolume is 0 then.
    spread = np.ptp(finite, axis=0)
    beyond = finite.max(axis=0) + np.where(spread > 0, spread / 10, 1)
    return np.where(np.isfinite(reference), reference, beyond)


def _thin(history: History) -> History:
    """Keep about MOST_STEPS moments, evenly spaced on a logarithmic scale."""
    spent, fronts = history
    if len(fronts) <= MOST_STEPS:
        return history
    moments = np.geomspace(spent[spent > 0][0], spent[-1], MOST_STEPS)
    kept = np.unique([0, 1, *spent.searchsorted(moments[:-1]), len(fronts) - 1])
    return History(spent[kept], [fronts[index] for index in kept])


def _history(name: Hashable, result: Result, x: str) -> History:
    """Return what a `Trace` recorded of a run, or else what pymoo's `save_history` did."""
    if result.algorithm is not None:
        callback = result.algorithm.callback
        for part in getattr(callback, "callbacks", [callback]):  # a CallbackCollection's parts
            if isinstance(part, Trace) and part.snapshots:
                spent = [each.seconds if x == "seconds" else each.n_eval for each in part.snapshots]
                return History(np.array(spent), [each.F for each in part.snapshots])
    if result.history and x == "evaluations":
        spent = [state.evaluator.n_eval for state in result.history]
        return History(np.array(spent), [distinct_front(state)[1] for state in result.history])
    lack = "save_history keeps no times" if result.history else "it has no record of its course"
    fix = "Run it with minimize(..., callback=Trace())."
    if result.algorithm is None:
        fix += " After ask and tell, also set result.algorithm = algorithm."
    raise ValueError(f"results[{name!r}] cannot be drawn against {x}: {lack}. {fix}")
