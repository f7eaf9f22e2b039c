"""The work of `pepd front`: check, read, search, report."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.result import Result
from pymoo.optimize import minimize

from pepd_pymoo.algorithms import SEARCHES
from pepd_pymoo.cli._folds import describe_folds, folds_to_score
from pepd_pymoo.cli._inputs import Inputs
from pepd_pymoo.cli._outputs import image, write_whole
from pepd_pymoo.cli._report import Report
from pepd_pymoo.objectives import OBJECTIVES
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import EnsemblePruningProblem, Front, front_of
from pepd_pymoo.problems._cross_validation import scores_by_size

Budget = tuple[str, float] | None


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
    pool, unseen, _ = inputs.read(objective["error"], {"--plot": plot})
    named = {option: value for option, value in objective.items() if value is not None}
    if named or pool.is_regression:
        shown = "error"
        is_mixed = "diversity" in named and "objectives" not in named
        named.setdefault("mu", 0.5 if is_mixed else 1.0)
        problem = EnsemblePruningProblem(pool, max_size=max_size, **named)
    else:
        shown = "zero_one"
        problem = EnsemblePruningProblem(
            pool, error="brier", diversity="fidelity", max_size=max_size, extra_scores=[shown]
        )
    budget = ("n_eval", evaluations) if evaluations else ("time", seconds) if seconds else None
    result = minimize(problem, SEARCHES[algorithm](), budget, seed=seed)
    if result.X is None:
        raise ValueError(
            "The search found no subset of an allowed size. Raise --evaluations or --seconds, or "
            "use the default --algorithm."
        )

    estimate = None
    if unseen is None:
        estimate = _cross_validate(problem, SEARCHES[algorithm](), budget, seed, shown)
    report = _report(result, unseen, estimate, shown)
    click.echo(
        _json(report, result, estimate, shown) if as_json else _text(report, result, estimate)
    )
    if plot:
        write_whole({plot: _draw(plot, result, unseen, None if shown == "error" else shown)})


def _cross_validate(
    problem: EnsemblePruningProblem, algorithm: Algorithm, budget: Budget, seed: int, shown: str
) -> Estimate | None:
    """Return None if some fold cannot be searched or scored, as when the rows are too few."""
    try:
        folds, n_folds = folds_to_score(problem.pool, problem.measures[shown], seed)
        columns = scores_by_size(problem, algorithm, budget, folds, seed)
    except ValueError:
        return None
    errors = dict(zip(columns["size"].tolist(), columns[shown].tolist(), strict=True))
    return Estimate(errors, len(folds), n_folds)


def _report(result: Result, unseen: Pool | None, estimate: Estimate | None, shown: str) -> Report:
    problem = result.problem
    front = _with_error(front_of(result, unseen), problem, shown)
    front = front.take(front.scores["size"].argsort(kind="stable"))
    if estimate:
        errors = [estimate.errors.get(size) for size in front.scores["size"].tolist()]
        front = replace(front, scores=front.scores | {"cross_validated_error": np.array(errors)})
    everyone = _with_error(problem.front(np.ones(problem.n_var, bool), unseen), problem, shown)
    scores_of_all = {name: column[0] for name, column in everyone.scores.items()}
    return Report(front, scores_of_all, problem.pool, unseen)


def _with_error(front: Front, problem: EnsemblePruningProblem, shown: str) -> Front:
    """Call the score `shown` the error. The problem's own error then goes by its name."""
    names = {"error": problem.measures["error"].name, shown: "error"}
    names |= {f"held_out_{old}": f"held_out_{new}" for old, new in names.items()}
    return replace(front, scores={names.get(name, name): own for name, own in front.scores.items()})


def _json(report: Report, result: Result, estimate: Estimate | None, shown: str) -> str:
    problem = result.problem
    settings = {
        "algorithm": type(result.algorithm).__name__,
        "seed": result.algorithm.seed,
        **{name: getattr(problem, name) for name in ("objectives", "mu", "max_size")},
        **{role: problem.measures[role].name for role in ("diversity", "error")},
        "shown_error": problem.measures[shown].name,
    }
    folds = estimate and {"folds": estimate.n_folds, "scored_folds": estimate.n_scored}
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
    run = result.algorithm
    search = f"Search: {type(run).__name__}, seed {run.seed}, {run.evaluator.n_eval:,} evaluations"
    lines = [report.text(_minimised(problem), scores, search)]
    if estimate:
        folds = describe_folds(estimate.n_scored, estimate.n_folds)
        lines.append(
            f"The cross-validated error repeats the whole search in {folds}. It is what\n"
            "to expect on new rows of the best subset up to that size."
        )
    elif report.held_out is None:
        lines.append("The rows or the budget are too few to cross-validate the search.")
    return "\n".join(lines)


def _minimised(problem: EnsemblePruningProblem) -> list[str]:
    return [name if name == "size" else problem.label(name) for name in problem.objectives]


def _draw(plot: Path, result: Result, unseen: Pool | None, y: str | None) -> bytes:
    """Draw the selection rows' front and, beside it, the same subsets on the held-out rows."""
    from matplotlib.figure import Figure

    from pepd_pymoo.plotting import plot_fronts

    views = [None] if unseen is None else [None, unseen]
    width = 5.5 if result.problem.n_obj == 2 else 7.5
    figure = Figure(figsize=(width * len(views), 4), layout="constrained")
    axes = figure.subplots(1, len(views), sharey=True, squeeze=False)[0]
    for ax, rows in zip(axes, views, strict=True):
        plot_fronts({type(result.algorithm).__name__: result}, held_out=rows, y=y, ax=ax)
        ax.set_title("Selection rows (optimistic)" if rows is None else "Held-out rows")
    return image(figure, plot)
