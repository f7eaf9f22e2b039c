"""The record of a run: what it found, scored by the problem's yardstick."""

import moocore
import numpy as np

from pepd_pymoo.objectives import MEASURES, diversity_measure, diversity_penalty, subset_error
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import EnsemblePruningProblem, Front
from pepd_pymoo.study._entry import Entry, name_of, new_problem
from pepd_pymoo.study._format import Record, further_columns
from pepd_pymoo.study._indicators import hypervolume, in_box
from pepd_pymoo.study._search import Stage
from pepd_pymoo.study.problem import TrainedPools


def new_record(
    entry: Entry, found: Front, chosen: int, stages: list[Stage], pools: TrainedPools
) -> Record:
    yardstick, is_baseline = new_problem(entry.yardstick, pools), entry.competitor.is_baseline
    judged = yardstick.front(found.masks, pools.test, found.weights if is_baseline else None)
    scores, names = judged.scores, yardstick.objectives
    points = in_box(yardstick, judged.points(names))
    # Validation rows say which subsets count on the test rows too.
    kept = (scores["size"] > 0) & (scores["size"] <= yardstick.size_limit)
    if kept.any():
        kept[kept] = moocore.is_nondominated(points[kept])
    unseen = [name if name in yardstick.amounts else f"held_out_{name}" for name in names]
    points, test_points = points[kept], in_box(yardstick, judged.points(unseen))[kept]

    has_own_measure = not isinstance(yardstick.diversity, str)
    used = {*names, *yardstick.amounts} | ({"diversity"} if has_own_measure else set())
    others = sorted(used.intersection(["diversity", "margin", "size", "cost"]))
    columns = {name: scores[name] for name in others}
    columns |= {to: scores[name] for name, to in further_columns(", ".join(names)).items()}
    columns |= {"validation_error": scores["error"], "test_error": scores["held_out_error"]}
    columns["g"] = scores["error"] if is_baseline else found.scores["g"]
    voters = {name: each for name, each in judged.columns().items() if name not in scores}

    # A search's whole front is shown, and of a baseline's candidates those that count.
    shown = kept | (not is_baseline)
    shown[chosen] = True
    front = [
        {name: column.item(row) for name, column in columns.items()}
        | {name: list(column[row]) for name, column in voters.items()}
        | {"chosen": row == chosen}
        for row in sorted(np.flatnonzero(shown).tolist(), key=scores["size"].item)
    ]

    end = {"n_eval": stages[-1].n_eval, "seconds": stages[-1].seconds}
    end["hypervolume"] = hypervolume(points)
    summary = {
        "status": "ok",
        "message": "",
        **entry.terms,
        **end,
        **{name: column.item(chosen) for name, column in columns.items()},
        "weighted": judged.weights is not None,
        "train_seconds": pools.seconds,
        "n_members": pools.validation.n_members,
        "max_size": yardstick.size_limit,
        "entropy": _entropy(pools.validation, found.masks[chosen]),
        "penalties": _penalties(pools.validation, found.masks[chosen]),
        "test_entropy": _entropy(pools.test, found.masks[chosen]),
        "test_hypervolume": hypervolume(test_points),
        "pool_test_error": subset_error(pools.test, error=yardstick.error),
    }
    if has_own_measure:
        summary["diversity_measure"] = name_of(yardstick.diversity)
    trace = [*_trace(yardstick, stages[:-1]), end]
    return {"summary": summary, "front": front, "trace": trace, "points": points.tolist()}


def failed_record(terms: Record, message: str) -> Record:
    summary = {"status": "failed", "message": message, **terms}
    return {"summary": summary, "front": [], "trace": [], "points": []}


def _trace(yardstick: EnsemblePruningProblem, stages: list[Stage]) -> list[Record]:
    if not stages:
        return []
    # Most subsets outlast several stages, and are scored once.
    distinct = {mask.tobytes(): mask for stage in stages for mask in stage.masks}
    scores = yardstick.scores(np.array([*distinct.values()]))
    F = np.column_stack([scores[name] for name in yardstick.objectives])
    points = dict(zip(distinct, in_box(yardstick, F), strict=True))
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
