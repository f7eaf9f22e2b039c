"""The mark for all members together, beside the fronts."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pymoo.core.result import Result

from pepd_pymoo.plotting._common import line_style
from pepd_pymoo.plotting._steps import shown_points
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import EnsemblePruningProblem
from pepd_pymoo.problems._base import TermProblem

MOST_STRETCH = 10  # The axes make room for a mark up to this many times the fronts' largest score.


class FullSet(NamedTuple):
    """A mark for all members of a pool."""

    label: str
    colour: str
    point: tuple[float, ...]  # its scores on the axes: upwards alone for a line, or both for a star
    is_allowed: bool  # whether `max_size` allows all members together


def full_sets(
    runs: Mapping[Hashable, Result], columns: list[str], held_out: Pool | None
) -> list[FullSet]:
    """Return a mark for each run at the scores `columns`, or a single mark if they all agree.

    A run has none if the score is infinite, or if it would take asking a user's function about a
    set that `max_size` forbids.
    """
    marks = []
    problems = []
    for index, (name, result) in enumerate(runs.items()):
        problem = result.problem
        is_allowed = problem.size_limit == problem.n_var
        if not is_allowed and _runs_user_code(problem):
            continue
        everyone = problem.front(np.ones(problem.n_var, bool), held_out)
        point = tuple(shown_points(everyone, columns)[0])
        if np.isfinite(point).all():
            colour = line_style(index, len(runs))["color"]
            marks.append(FullSet(f"{name}: all members", colour, point, is_allowed))
            problems.append(problem)
    if len({mark.point for mark in marks}) != 1 or len({each.n_var for each in problems}) != 1:
        return marks
    whole = "Full ensemble" if isinstance(problems[0], EnsemblePruningProblem) else "All"
    is_allowed = any(mark.is_allowed for mark in marks)
    return [FullSet(f"{whole} ({problems[0].n_var:,})", "0.4", marks[0].point, is_allowed)]


def _runs_user_code(problem: TermProblem) -> bool:
    """Say whether any of the problem's scores passes each subset to a user's code."""
    if problem._overrides_evaluation or not isinstance(problem, EnsemblePruningProblem):
        return True
    return any(measure.calls_function for measure in problem.measures.values())


def draw_full_sets(ax: Axes, marks: list[FullSet]) -> list[Line2D]:
    """Draw the marks on axes that already hold the fronts, and return the legend's lines.

    The axes do not grow for a set that `max_size` forbids, or whose score would flatten the
    fronts. If a mark then lies outside them, the legend gives its score.
    """
    largest = np.abs(ax.dataLim.get_points()).max(axis=0)
    reach = MOST_STRETCH * np.where(largest > 0, largest, 1)
    lines = []
    for mark in marks:
        line = _new_line(ax, mark)
        is_near = (np.abs(mark.point) <= reach[-len(mark.point) :]).all()
        if mark.is_allowed and is_near:
            ax.add_line(line)
        else:
            ax.add_artist(line)  # which leaves the axes' limits alone
        lines.append(line)
    ax.autoscale_view()
    for line, mark in zip(lines, marks, strict=True):
        if not _is_in_view(ax, mark.point):
            scores = ", ".join(f"{score:.4g}" for score in mark.point)
            line.set_label(f"{mark.label},\noff scale at {scores}")
    return lines


def _new_line(ax: Axes, mark: FullSet) -> Line2D:
    if len(mark.point) == 1:
        line = Line2D([0, 1], 2 * mark.point, linewidth=0.9, zorder=1.5)
        line.set_transform(ax.get_yaxis_transform())
    else:
        line = Line2D(mark.point[:1], mark.point[1:], linestyle="none", marker="*", markersize=13)
        line.set(markeredgecolor="black", markeredgewidth=0.7)
    line.set(color=mark.colour, label=mark.label)
    return line


def _is_in_view(ax: Axes, point: tuple[float, ...]) -> bool:
    bounds = [ax.get_xbound(), ax.get_ybound()][-len(point) :]
    return all(low <= score <= high for score, (low, high) in zip(point, bounds, strict=True))
