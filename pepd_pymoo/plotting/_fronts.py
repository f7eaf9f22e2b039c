"""The fronts of results: which scores to draw, and what to draw beside them."""

from typing import Any

from matplotlib.axes import Axes
from pymoo.core.result import Result

from pepd_pymoo._checks import check_choice
from pepd_pymoo.objectives import MEASURES, OBJECTIVES
from pepd_pymoo.plotting._common import (
    Results,
    axes_or_new,
    axis_title,
    finish,
    named_results,
    score_key,
)
from pepd_pymoo.plotting._full_set import draw_full_sets, full_sets
from pepd_pymoo.plotting._steps import draw_fronts, shown_points
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import EnsemblePruningProblem, Front, front_of
from pepd_pymoo.problems._base import TermProblem


def plot_fronts(
    results: Results,
    *,
    held_out: Pool | None = None,
    x: str | None = None,
    y: str | None = None,
    full_ensemble: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw each result's front as steps, by default against size or cost.

    With three objectives, a staircase shows the best trade-offs of `x` and `y` within each of some
    limits on the third. A fourth sets the size of a dot for each subset.

    Parameters
    ----------
    results : dict of name to Result, or Result
        Runs on an `EnsemblePruningProblem` or a `SubsetProblem`.
    held_out : Pool, optional
        The same members on rows that the search did not see. The fronts' subsets are then scored
        on these rows, and all of them are drawn, so a line may rise.
    x, y : str, optional
        The objectives to draw across and upwards, named as in `front_table`. A score that is no
        objective takes the place of the default, so fronts found under different `mu` or
        `diversity` can share ``y="error"``.
    full_ensemble : bool
        Whether to draw the score of all members together. If `max_size` forbids that set, the
        axes do not grow for it, and a function of your own is not asked about it. Nor do they
        grow for a huge penalty. The legend gives a score that lies outside them.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from pymoo.optimize import minimize
    >>> from pepd_pymoo import POSS, EnsemblePruningProblem
    >>> problem = EnsemblePruningProblem(Pool([[0, 1, 0], [0, 0, 1]], [0, 1, 1]))
    >>> result = minimize(problem, POSS(), seed=1)
    >>> plot_fronts(result, ax=Figure().subplots()).get_xlabel()
    'Members'
    """
    runs = named_results(results)
    columns = _shared_columns(runs, x, y)
    problem = next(iter(runs.values())).problem
    fronts = {name: _front(name, result, held_out) for name, result in runs.items()}
    # Against size or cost, all members make a level line to compare each subset with.
    marked = columns[1:2] if columns[0] in problem._size_and_cost else columns[:2]
    marks = full_sets(runs, marked, held_out) if full_ensemble else []
    is_sliced = len(columns) > 2
    lone = []
    if is_sliced and _is_diversity(problem, columns[0]):
        lone = _set_lone_members_apart(fronts, columns[1])

    ax = axes_or_new(ax, width=8 if is_sliced else 6)
    lines = draw_fronts(ax, fronts, {name: problem.label(name) for name in columns})
    if lone:
        label = "Best single member"
        lines.append(ax.axhline(min(lone)[1], color="0.4", linestyle=":", label=label))
    lines += draw_full_sets(ax, marks)
    xlabel, ylabel = (_title(problem, name, held_out) for name in columns[:2])
    finish(ax, lines, xlabel, ylabel, is_crowded=is_sliced)
    return ax


def _title(problem: TermProblem, name: str, held_out: Pool | None) -> str:
    if name in problem._size_and_cost or not isinstance(problem, EnsemblePruningProblem):
        return axis_title(problem.label(name))
    return axis_title(f"{'validation' if held_out is None else 'held-out'} {problem.label(name)}")


def _is_diversity(problem: TermProblem, name: str) -> bool:
    """Say whether a score compares a subset's members, so that a single member has none."""
    row = problem.measures.get(name) if isinstance(problem, EnsemblePruningProblem) else None
    if row is None or row.needs_whole_pool:
        return False
    return name in ("diversity", *MEASURES) or row.reads == "pairs"


def _set_lone_members_apart(fronts: dict[Any, Front], y: str) -> list[tuple[float, float]]:
    """Take out single members, whose lack of diversity squashes the rest, and return their y."""
    lone: list[tuple[float, float]] = []
    for name, front in fronts.items():
        if (several := front.masks.sum(axis=1) > 1).any():
            singles, fronts[name] = front.take(~several), front.take(several)
            lone += zip(singles.scores[y], shown_points(singles, [y])[:, 0], strict=True)
    return lone


def _columns(problem: TermProblem, x: str | None, y: str | None) -> list[str]:
    """Return the scores to draw across and upwards, and then the remaining objectives."""
    for argument, name in ("x", x), ("y", y):
        if name is not None:
            check_choice(argument, name, problem.score_names)
    if x is not None and x == y:
        raise ValueError(f"x and y must differ; both are {x!r}.")

    def rank(name: str) -> tuple[bool, int]:
        kind = "diversity" if name in MEASURES or _is_diversity(problem, name) else "error"
        return name in problem._size_and_cost, OBJECTIVES.index(
            name if name in OBJECTIVES else kind
        )

    rest = sorted((name for name in problem.objectives if name not in (x, y)), key=rank)
    if y not in problem.objectives:
        y, rest = y or rest[0], rest[1:]
    if x not in problem.objectives:
        x, rest = x or [*rest, "size"][0], rest[1:]
    # Of two further objectives, size or cost makes the better limits.
    return [str(x), str(y), *sorted(rest, key=lambda name: name not in problem._size_and_cost)]


def _shared_columns(runs: dict[Any, Result], x: str | None, y: str | None) -> list[str]:
    """Return the `_columns`, if they mean the same for every run."""
    problems = [result.problem for result in runs.values()]
    columns = [_columns(problem, x, y) for problem in problems]
    meanings = {
        tuple(score_key(problem, name) for name in own): [problem.label(n) for n in own]
        for problem, own in zip(problems, columns, strict=True)
    }
    if len(meanings) > 1:
        keys, labels = list(meanings), list(meanings.values())
        errors = {score_key(problem, "error") for problem in problems}
        same_error = len(errors) == 1 and "error" in problems[0].score_names
        if len({(key[0], *key[2:]) for key in keys}) == 1:
            labels = [own[1:2] for own in labels]
            fix = "Pass y='error' to compare their errors" if same_error else "Plot them apart"
        else:
            fix = "Plot them on separate axes"
        things = "; ".join(map(", ".join, labels))
        raise ValueError(f"results measure different things ({things}). {fix}.")
    return columns[0]


def _front(name: Any, result: Result, held_out: Pool | None) -> Front:
    try:
        return front_of(result, held_out)
    except ValueError as error:
        raise ValueError(f"results[{name!r}] cannot be drawn: {error}") from None
