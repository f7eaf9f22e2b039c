"""The fronts of results: which scores to draw, and what to draw beside them."""

from collections.abc import Hashable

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
from pepd_pymoo.plotting._slices import draw_slices
from pepd_pymoo.plotting._steps import draw_steps, shown_points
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
    best_single = None
    if is_sliced and _is_diversity(problem, columns[0]):
        best_single = _remove_single_members(fronts, columns[1])

    ax = axes_or_new(ax, width=8 if is_sliced else 6)
    if is_sliced:
        lines = draw_slices(ax, fronts, {name: problem.label(name) for name in columns})
    else:
        lines = draw_steps(ax, fronts, columns)
    if best_single is not None:
        label = "Best single member"
        lines.append(ax.axhline(best_single, color="0.4", linestyle=":", label=label))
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


def _remove_single_members(fronts: dict[Hashable, Front], y: str) -> float | None:
    """Take single members out of the fronts, since their lack of diversity squashes the rest.

    Return the height at which the best of them would be drawn, or None if none was taken out.
    """
    removed: list[tuple[float, float]] = []
    for name, front in fronts.items():
        has_several = front.masks.sum(axis=1) > 1
        if has_several.any():
            fronts[name] = front.take(has_several)
            singles = front.take(~has_several)
            removed += zip(singles.scores[y], shown_points(singles, [y])[:, 0], strict=True)
    return min(removed)[1] if removed else None


def _columns(problem: TermProblem, x: str | None, y: str | None) -> list[str]:
    """Return the scores to draw across and upwards, and then the remaining objectives."""
    for argument, name in ("x", x), ("y", y):
        if name is not None:
            check_choice(argument, name, problem.score_names)
    if x is not None and x == y:
        raise ValueError(f"x and y must differ; both are {x!r}.")

    def rank(name: str) -> tuple[bool, int]:
        """Order objectives as OBJECTIVES lists their kinds, but with size and cost last."""
        if name in OBJECTIVES:
            kind = name
        elif name in MEASURES or _is_diversity(problem, name):
            kind = "diversity"
        else:
            kind = "error"
        return name in problem._size_and_cost, OBJECTIVES.index(kind)

    rest = sorted((name for name in problem.objectives if name not in (x, y)), key=rank)
    # An axis that was not given an objective uses up the next one, even if it shows another score.
    if y not in problem.objectives:
        y = y or rest[0]
        rest = rest[1:]
    if x not in problem.objectives:
        x = x or (rest[0] if rest else "size")
        rest = rest[1:]
    # Of two further objectives, size or cost makes the better limits.
    return [str(x), str(y), *sorted(rest, key=lambda name: name not in problem._size_and_cost)]


def _shared_columns(runs: dict[Hashable, Result], x: str | None, y: str | None) -> list[str]:
    """Return the `_columns`, if they mean the same for every run."""
    problems = [result.problem for result in runs.values()]
    meanings = {}  # from the settings behind a run's columns to their labels
    for problem in problems:
        columns = _columns(problem, x, y)
        key = tuple(score_key(problem, name) for name in columns)
        meanings[key] = [problem.label(name) for name in columns]
    if len(meanings) == 1:
        return _columns(problems[0], x, y)

    labels = list(meanings.values())
    fix = "Plot them on separate axes"
    only_y_differs = len({(key[0], *key[2:]) for key in meanings}) == 1
    if only_y_differs:
        labels = [each[1:2] for each in labels]
        errors = {score_key(problem, "error") for problem in problems}
        same_error = len(errors) == 1 and "error" in problems[0].score_names
        fix = "Pass y='error' to compare their errors" if same_error else "Plot them apart"
    things = "; ".join(map(", ".join, labels))
    raise ValueError(f"results measure different things ({things}). {fix}.")


def _front(name: Hashable, result: Result, held_out: Pool | None) -> Front:
    try:
        return front_of(result, held_out)
    except ValueError as error:
        raise ValueError(f"results[{name!r}] cannot be drawn: {error}") from None
