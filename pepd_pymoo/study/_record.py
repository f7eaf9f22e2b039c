"""The record of a run: what it found, scored as the problem judges it."""

import moocore
import numpy as np

from pepd_pymoo.objectives import MEASURES, diversity_measure, diversity_penalty, subset_error
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import EnsemblePruningProblem, Front
from pepd_pymoo.study._entry import Entry, measure_name, new_problem
from pepd_pymoo.study._format import Record, further_columns
from pepd_pymoo.study._indicators import hypervolume, in_box
from pepd_pymoo.study._search import Found, Stage, minimised_score, score
from pepd_pymoo.study.problem import TrainedPools


def new_record(
    entry: Entry, searched: EnsemblePruningProblem, found: Found, pools: TrainedPools
) -> Record:
    """Score what a competitor `found` on the problem `searched`, on validation and test rows."""
    is_pruner = entry.competitor.is_pruner
    problem = new_problem(entry.judged, pools)
    front = problem.front(found.front.masks, pools.test, found.front.weights if is_pruner else None)
    columns = _columns(problem, front)
    for name, column in columns.items():
        if not np.isfinite(column[found.chosen]):
            raise ValueError(f"The chosen subset's {name} is {column[found.chosen]}.")
    columns["g"] = found.front.scores[minimised_score(searched)]
    columns |= {name: score(front, problem, each) for name, each in entry.own_measures.items()}

    # The validation rows say which subsets are on the front, also for the test rows.
    points = in_box(problem, front.points(problem.objectives))
    on_front = front.masks.sum(axis=1) <= problem.size_limit
    if on_front.any():
        on_front[on_front] = moocore.is_nondominated(points[on_front])
    shown = on_front.copy() if is_pruner else np.ones_like(on_front)
    shown[found.chosen] = True

    *earlier, last = found.stages
    end = _trace_row(last, points[on_front])
    summary = {
        "status": "ok",
        "message": "",
        **entry.conditions,
        **end,
        **{name: _number(column, found.chosen) for name, column in columns.items()},
        **_about_pools(problem, pools, front.masks[found.chosen]),
        "own_measures": list(entry.own_measures),
        "weighted": front.weights is not None,
        "test_hypervolume": hypervolume(_test_points(problem, front)[on_front]),
    }
    return {
        "summary": summary,
        "front": _rows(front, columns, shown, found.chosen),
        "trace": [*_trace(problem, earlier), end],
        "points": points[on_front].tolist(),
    }


def failed_record(conditions: Record, message: str) -> Record:
    summary = {"status": "failed", "message": message, **conditions}
    return {"summary": summary, "front": [], "trace": [], "points": []}


def _about_pools(problem: EnsemblePruningProblem, pools: TrainedPools, mask: np.ndarray) -> Record:
    """Describe the whole pool, and the diversity of the chosen members."""
    about: Record = {
        "train_seconds": pools.seconds,
        "n_members": pools.validation.n_members,
        "max_size": problem.size_limit,
        "pool_test_error": subset_error(pools.test, error=problem.error),
        "entropy": _entropy(pools.validation, mask),
        "test_entropy": _entropy(pools.test, mask),
        "penalties": _penalties(pools.validation, mask),
    }
    if not isinstance(problem.diversity, str):
        about["diversity_measure"] = measure_name(problem.diversity)
    return about


def _test_points(problem: EnsemblePruningProblem, front: Front) -> np.ndarray:
    same = problem._size_and_cost  # on any rows
    names = [each if each in same else f"held_out_{each}" for each in problem.objectives]
    return in_box(problem, front.points(names))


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
    """Return None for an infinity, which a user's measure may give and JSON cannot hold."""
    return column.item(row) if np.isfinite(column[row]) else None


def _trace(problem: EnsemblePruningProblem, stages: list[Stage]) -> list[Record]:
    if not stages:
        return []
    # Most subsets outlast several stages, and are scored once.
    distinct = {mask.tobytes(): mask for stage in stages for mask in stage.masks}
    scores = problem.scores(np.array([*distinct.values()]))
    F = np.column_stack([scores[name] for name in problem.objectives])
    points = dict(zip(distinct, in_box(problem, F), strict=True))
    return [
        _trace_row(stage, np.array([points[mask.tobytes()] for mask in stage.masks]))
        for stage in stages
    ]


def _trace_row(stage: Stage, points: np.ndarray) -> Record:
    return {"n_eval": stage.n_eval, "seconds": stage.seconds, "hypervolume": hypervolume(points)}


def _penalties(pool: Pool, mask: np.ndarray) -> dict[str, float]:
    """Score by every measure, the default first, since later competitors may name any."""
    kinds = (pool.is_regression, None)
    names = [name for name, each in MEASURES.items() if each.for_regression in kinds]
    return {name: diversity_penalty(pool, mask, name) for name in names}


def _entropy(pool: Pool, mask: np.ndarray) -> float | None:
    defined = mask.sum() > 1 and not pool.is_regression
    return diversity_measure(pool, mask, "entropy") if defined else None
