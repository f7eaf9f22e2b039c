"""The record of a run: what it found, scored as the problem judges it."""

import moocore
import numpy as np

from pepd_pymoo.objectives import MEASURES, diversity_measure, diversity_penalty, subset_error
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import EnsemblePruningProblem, Front
from pepd_pymoo.study._entry import Entry, name_of, new_problem
from pepd_pymoo.study._format import Record, further_columns
from pepd_pymoo.study._indicators import hypervolume, in_box
from pepd_pymoo.study._search import Found, Stage, minimised_score, score
from pepd_pymoo.study.problem import TrainedPools


def new_record(
    entry: Entry, searched: EnsemblePruningProblem, found: Found, pools: TrainedPools
) -> Record:
    is_pruner = entry.competitor.is_pruner
    problem = new_problem(entry.judged, pools)
    front = problem.front(found.front.masks, pools.test, found.front.weights if is_pruner else None)
    columns = _columns(problem, front)
    for name, column in columns.items():
        if not np.isfinite(column[found.chosen]):
            raise ValueError(f"The chosen subset's {name} is {column[found.chosen]}.")
    columns["g"] = found.front.scores[minimised_score(searched)]
    columns |= {name: score(front, problem, each) for name, each in entry.own_measures.items()}

    # Validation rows say which subsets count on the test rows too.
    points = in_box(problem, front.points(problem.objectives))
    counts = front.masks.sum(axis=1) <= problem.size_limit
    if counts.any():
        counts[counts] = moocore.is_nondominated(points[counts])
    unseen = [
        each if each in problem._size_and_cost else f"held_out_{each}"
        for each in problem.objectives
    ]
    test_points = in_box(problem, front.points(unseen))

    # A search's whole front is shown, and of a pruner's candidates those that count.
    shown = counts | (not is_pruner)
    shown[found.chosen] = True
    *earlier, last = found.stages
    end = {"n_eval": last.n_eval, "seconds": last.seconds}
    end["hypervolume"] = hypervolume(points[counts])
    mask = front.masks[found.chosen]
    summary = {
        "status": "ok",
        "message": "",
        **entry.terms,
        **end,
        **{name: _number(column, found.chosen) for name, column in columns.items()},
        "own_measures": list(entry.own_measures),
        "weighted": front.weights is not None,
        "train_seconds": pools.seconds,
        "n_members": pools.validation.n_members,
        "max_size": problem.size_limit,
        "entropy": _entropy(pools.validation, mask),
        "penalties": _penalties(pools.validation, mask),
        "test_entropy": _entropy(pools.test, mask),
        "test_hypervolume": hypervolume(test_points[counts]),
        "pool_test_error": subset_error(pools.test, error=problem.error),
    }
    if not isinstance(problem.diversity, str):
        summary["diversity_measure"] = name_of(problem.diversity)
    return {
        "summary": summary,
        "front": _rows(front, columns, shown, found.chosen),
        "trace": [*_trace(problem, earlier), end],
        "points": points[counts].tolist(),
    }


def _columns(problem: EnsemblePruningProblem, front: Front) -> dict[str, np.ndarray]:
    """Return the scores that the problem reports, by their columns in the tables."""
    used = {*problem.objectives, *problem._size_and_cost}
    if not isinstance(problem.diversity, str):
        used.add("diversity")
    sources = {name: name for name in sorted(used & {"cost", "diversity", "margin", "size"})}
    sources |= further_columns(", ".join(problem.objectives))
    sources |= {"error": "validation_error", "held_out_error": "test_error"}
    return {column: front.scores[name] for name, column in sources.items()}


def _rows(
    front: Front, columns: dict[str, np.ndarray], shown: np.ndarray, chosen: int
) -> list[Record]:
    """Return a record for each subset that is shown, the smallest first."""
    lists = {name: each for name, each in front.columns().items() if name not in front.scores}
    return [
        {name: _number(column, row) for name, column in columns.items()}
        | {name: list(column[row]) for name, column in lists.items()}
        | {"chosen": row == chosen}
        for row in sorted(np.flatnonzero(shown).tolist(), key=columns["size"].item)
    ]


def _number(column: np.ndarray, row: int) -> float | None:
    """JSON has no infinity, which a user's measure may give."""
    return column.item(row) if np.isfinite(column[row]) else None


def failed_record(terms: Record, message: str) -> Record:
    summary = {"status": "failed", "message": message, **terms}
    return {"summary": summary, "front": [], "trace": [], "points": []}


def _trace(problem: EnsemblePruningProblem, stages: list[Stage]) -> list[Record]:
    if not stages:
        return []
    # Most subsets outlast several stages, and are scored once.
    distinct = {mask.tobytes(): mask for stage in stages for mask in stage.masks}
    scores = problem.scores(np.array([*distinct.values()]))
    F = np.column_stack([scores[name] for name in problem.objectives])
    points = dict(zip(distinct, in_box(problem, F), strict=True))
    volumes = (hypervolume(np.array([points[m.tobytes()] for m in each.masks])) for each in stages)
    return [
        {"n_eval": stage.n_eval, "seconds": stage.seconds, "hypervolume": volume}
        for stage, volume in zip(stages, volumes, strict=True)
    ]


def _penalties(pool: Pool, mask: np.ndarray) -> dict[str, float]:
    """Score by every measure, the default first: a run outlasts changes to its rivals' measures."""
    kinds = (pool.is_regression, None)
    names = [name for name, each in MEASURES.items() if each.for_regression in kinds]
    return {name: diversity_penalty(pool, mask, name) for name in names}


def _entropy(pool: Pool, mask: np.ndarray) -> float | None:
    defined = mask.sum() > 1 and not pool.is_regression
    return diversity_measure(pool, mask, "entropy") if defined else None
