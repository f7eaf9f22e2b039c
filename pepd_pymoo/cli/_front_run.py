"""The work of `pepd front`: check, read, search, report."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.result import Result
from pymoo.optimize import minimize

from pepd_pymoo._compile._threads import count_threads
from pepd_pymoo.algorithms import SEARCHES, POSSPlus
from pepd_pymoo.algorithms.running._limits import TerminationLike
from pepd_pymoo.cli._folds import describe_folds, folds_to_score
from pepd_pymoo.cli._inputs import Inputs
from pepd_pymoo.cli._outputs import image, write_whole
from pepd_pymoo.cli._report import Report
from pepd_pymoo.objectives import OBJECTIVES
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import EnsemblePruningProblem, Front, front_of
from pepd_pymoo.problems._cross_validation import scores_by_size


class Estimate(NamedTuple):
    """The cross-validated error of the best subset up to each size."""

    errors: dict[int, float]
    n_scored: int
    n_folds: int


def run(
    inputs: Inputs,
    *,
    as_json: bool,
    plot: Path | None,
    algorithm: str,
    evaluations: int | None,
    seconds: float | None,
    seed: int,
    max_size: int | None,
    **objective: Any,
) -> None:
    pool, held_out, _ = inputs.read(objective["error"], {"--plot": plot})
    problem, shown = _problem(pool, max_size, objective)
    termination: TerminationLike = None
    if evaluations:
        termination = "n_eval", evaluations
    elif seconds:
        termination = "time", seconds
    result = minimize(problem, SEARCHES[algorithm](), termination, seed=seed)
    if result.X is None:
        raise ValueError(
            "The search found no subset of an allowed size. Raise --evaluations or --seconds, or "
            "use the default --algorithm."
        )

    estimate = None
    if held_out is None:
        search = SEARCHES[algorithm]()
        # The default search is short, calls no function of the user's, and uses only one core.
        is_default_problem = all(value is None for value in objective.values())
        is_default = is_default_problem and isinstance(search, POSSPlus) and termination is None
        n_threads = count_threads(None) if is_default else 1
        estimate = _cross_validate(problem, search, termination, seed, shown, n_threads)
    report = _report(result, held_out, estimate, shown)
    if as_json:
        click.echo(_json(report, result, estimate, shown))
    else:
        click.echo(_text(report, result, estimate))
    if plot:
        write_whole({plot: _draw(plot, result, held_out, None if shown == "error" else shown)})


def _problem(
    pool: Pool, max_size: int | None, objective: Mapping[str, Any]
) -> tuple[EnsemblePruningProblem, str]:
    """Return the problem that the options describe, and the score to show as its error."""
    given = {option: value for option, value in objective.items() if value is not None}
    if given or pool.is_regression:
        is_mixed = "diversity" in given and "objectives" not in given
        given.setdefault("mu", 0.5 if is_mixed else 1.0)
        return EnsemblePruningProblem(pool, max_size=max_size, **given), "error"
    problem = EnsemblePruningProblem(
        pool, error="brier", diversity="fidelity", max_size=max_size, extra_scores=["zero_one"]
    )
    return problem, "zero_one"


def _cross_validate(
    problem: EnsemblePruningProblem,
    algorithm: Algorithm,
    termination: TerminationLike,
    seed: int,
    shown: str,
    n_threads: int,
) -> Estimate | None:
    """Return None if some fold cannot be searched or scored, as when the rows are too few."""
    try:
        folds, n_folds = folds_to_score(problem.pool, problem.measures[shown], seed)
        columns = scores_by_size(problem, algorithm, termination, folds, seed, [shown], n_threads)
    except ValueError:
        return None
    errors = dict(zip(columns["size"].tolist(), columns[shown].tolist(), strict=True))
    return Estimate(errors, len(folds), n_folds)


def _report(result: Result, held_out: Pool | None, estimate: Estimate | None, shown: str) -> Report:
    problem = result.problem
    front = _rename_errors(front_of(result, held_out), problem, shown)
    front = front.take(front.scores["size"].argsort(kind="stable"))
    if estimate:
        errors = [estimate.errors.get(size) for size in front.scores["size"].tolist()]
        front = replace(front, scores=front.scores | {"cross_validated_error": np.array(errors)})
    everyone = _rename_errors(problem.front(np.ones(problem.n_var, bool), held_out), problem, shown)
    scores_of_all = {name: column[0] for name, column in everyone.scores.items()}
    return Report(front, scores_of_all, problem.pool, held_out)


def _rename_errors(front: Front, problem: EnsemblePruningProblem, shown: str) -> Front:
    """Rename the score `shown` to "error", and the minimised error to its measure's name."""
    # If `shown` is "error", the second entry replaces the first, so nothing is renamed.
    names = {"error": problem.measures["error"].name, shown: "error"}
    names |= {f"held_out_{old}": f"held_out_{new}" for old, new in names.items()}
    scores = {names.get(name, name): column for name, column in front.scores.items()}
    return replace(front, scores=scores)


def _json(report: Report, result: Result, estimate: Estimate | None, shown: str) -> str:
    problem = result.problem
    settings = {
        "algorithm": type(result.algorithm).__name__,
        "seed": result.algorithm.seed,
        "objectives": problem.objectives,
        "mu": problem.mu,
        "max_size": problem.max_size,
        "diversity": problem.measures["diversity"].name,
        "error": problem.measures["error"].name,
        "shown_error": problem.measures[shown].name,
    }
    folds = {"folds": estimate.n_folds, "scored_folds": estimate.n_scored} if estimate else None
    return report.json(
        minimised=_minimised(problem),
        cross_validation=folds,
        settings=settings,
        evaluations=int(result.algorithm.evaluator.n_eval),
    )


def _text(report: Report, result: Result, estimate: Estimate | None) -> str:
    problem = result.problem
    asked = problem.objectives
    scores = ["g"] if "g" in asked and problem.mu < 1 else []
    scores += ["error", "held_out_error", "cross_validated_error"]
    for name in asked:
        if name not in OBJECTIVES:
            scores += [name, f"held_out_{name}"]
    scores += [name for name in ("diversity", "margin") if name in asked]
    algorithm = result.algorithm
    n_eval = algorithm.evaluator.n_eval
    search = f"Search: {type(algorithm).__name__}, seed {algorithm.seed}, {n_eval:,} evaluations"
    lines = [report.text(_minimised(problem), scores, search)]
    if estimate:
        folds = describe_folds(estimate.n_scored, estimate.n_folds)
        lines.append(
            f"The cross-validated error repeats the whole search in {folds}. It is what\n"
            "to expect on new rows of the best subset up to that size."
        )
    elif report.held_out is None:
        lines.append(
            "The search could not be cross-validated. The rows or the budget may be too few."
        )
    return "\n".join(lines)


def _minimised(problem: EnsemblePruningProblem) -> list[str]:
    return [name if name == "size" else problem.label(name) for name in problem.objectives]


def _draw(plot: Path, result: Result, held_out: Pool | None, y: str | None) -> bytes:
    """Draw the selection rows' front and, beside it, the same subsets on the held-out rows."""
    from matplotlib.figure import Figure

    from pepd_pymoo.plotting import plot_fronts

    views = [None] if held_out is None else [None, held_out]
    width = 5.5 if result.problem.n_obj == 2 else 7.5
    figure = Figure(figsize=(width * len(views), 4), layout="constrained")
    axes = figure.subplots(1, len(views), sharey=True, squeeze=False)[0]
    for ax, rows in zip(axes, views, strict=True):
        plot_fronts({type(result.algorithm).__name__: result}, held_out=rows, y=y, ax=ax)
        ax.set_title("Selection rows (optimistic)" if rows is None else "Held-out rows")
    return image(figure, plot)
