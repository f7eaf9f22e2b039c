"""Whether a pruned forest stands in for the full one: probabilities, a rare class, a tolerance.

DIR is as for accuracy.py. With --ablate, each part of the refit is switched off in turn.
"""

import argparse
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from accuracy import Rows, read_sets
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

from pepd_pymoo import keep_members, prune

TOLERANCE, RARE, MOST_TRAINED, LEAST_TESTED = 0.005, 0.05, 3000, 2000
ABLATIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "drawing by uncertainty": {"EVEN_ODDS": 1e3},
    "the weight of close calls": {"CLOSE_CALLS": 0},
    "the steps to neighbours": {"STEP_MEAN": 0, "STEP_SPREAD": 0},
    "the ridge": {"RIDGE": 1e-6},
    "the stretch (slope 0.92)": {"SLOPE": 0.92, "SOFTENING": 0},
    "softening": {"SOFTENING": 0},
    "smoothing": {"SMOOTHING": 0},
    "half the synthetic rows": {"ROWS_PER_TRAINING_ROW": 4, "LEAST_ANSWERS": 2_000_000},
}
Task = tuple[str, RandomForestClassifier, dict[str, Rows], Rows]


def tasks(data: Path, n_seeds: int) -> Iterator[Task]:
    """Yield a forest for each set, and for each large one also with its smallest class at 5%."""
    for name, X, y in read_sets(data, regression=False):
        labels, counts = np.unique(y, return_counts=True)
        is_rare = y == labels[np.where(counts > 300, counts, len(y)).argmin()]
        for seed in range(n_seeds):
            yield task(name, X, y, seed)
            rare = np.random.default_rng(seed).permutation(np.flatnonzero(is_rare))
            common = np.flatnonzero(~is_rare)
            rows = np.r_[common, rare[: round(len(common) * RARE / (1 - RARE))]]
            if len(rows) > 3000:
                yield task(f"rare {name}", X[rows], is_rare[rows], seed)


def task(name: str, X: np.ndarray, y: np.ndarray, seed: int) -> Task:
    size, rows = min(int(0.42 * len(y)), MOST_TRAINED), np.arange(len(y))
    train, rest = train_test_split(rows, train_size=size, stratify=y, random_state=seed)
    val, test = train_test_split(rest, train_size=size // 3, stratify=y[rest], random_state=seed)
    forest = RandomForestClassifier(100, random_state=seed).fit(X[train], y[train])
    seen = {"training": (X[train], y[train]), "validation": (X[val], y[val])}
    return name, forest, seen, (X[test], y[test])


def scores(model: RandomForestClassifier, X: np.ndarray, y: np.ndarray) -> pd.Series:
    p = model.predict_proba(X)
    found = {
        "error": 100 * np.mean(model.classes_[p.argmax(axis=1)] != y),
        "Brier": ((p - (y[:, None] == model.classes_)) ** 2).sum(axis=1).mean(),
        "log loss": log_loss(y, p, labels=model.classes_),
    }
    if y.dtype == bool:
        chance = p[:, 1]
        found |= {"mean": chance.mean(), "flagged": np.mean(chance > 0.1)}
        found["AUC"] = roc_auc_score(y, chance)
    return pd.Series(found)


def measure(all_tasks: list[Task], **budget: Any) -> pd.DataFrame:
    records = []
    for name, forest, seen, test in all_tasks:
        full, rng = scores(forest, *test), np.random.default_rng(0)
        for rows, (X, y) in seen.items():
            small = prune(forest, X, y, random_state=forest.random_state, **budget)
            masks = (rng.permutation(100) < len(small) for _ in range(5))
            fewer = sum(scores(keep_members(forest, mask), *test) for mask in masks) / 5
            own, was_wrong = scores(small, *test), forest.predict(test[0]) != test[1]
            changes = 100.0 * (small.predict(test[0]) != test[1]) - 100 * was_wrong
            record = {"data": name, "rows": rows, "tested": len(changes), "loss": changes.mean()}
            record["standard error"] = changes.std() / np.sqrt(len(changes))
            record["random loss"] = fewer["error"] - full["error"]
            record["shrinkage"] = len(pickle.dumps(forest)) / len(pickle.dumps(small))
            record |= (own / fewer)[["Brier", "log loss"]].to_dict()
            if "AUC" in own:
                record |= (100 * abs(own / full - 1))[["mean", "flagged"]].to_dict()
                record["AUC"] = full["AUC"] - own["AUC"]
            records.append(record)
    return pd.DataFrame(records)


def summary(runs: pd.DataFrame) -> pd.Series:
    ordinary, large = runs[runs["AUC"].isna()], runs[runs["tested"] >= LEAST_TESTED]
    by_set = runs.groupby("data")[["Brier", "log loss"]].mean()
    return pd.Series(
        {
            "share of random's loss": ordinary["loss"].sum() / ordinary["random loss"].sum(),
            "Brier over untouched, mean": by_set["Brier"].mean(),
            "Brier over untouched, worst set": by_set["Brier"].max(),
            "log loss over untouched, mean": by_set["log loss"].mean(),
            "log loss over untouched, worst set": by_set["log loss"].max(),
            "rare: runs": runs["AUC"].count(),
            "rare: mean probability, % off, worst": runs["mean"].max(),
            "rare: share above 0.1, % off, median": runs["flagged"].median(),
            "rare: AUC lost, worst": runs["AUC"].max(),
            "large: runs": len(large),
            "large: over the tolerance by a standard error": sum(
                large["loss"] - large["standard error"] > 100 * TOLERANCE
            ),
            "large: loss, worst": large["loss"].max(),
            "large: shrinkage, median": large["shrinkage"].median(),
            "large, not rare: loss, mean": large["loss"][large["AUC"].isna()].mean(),
            "large, not rare: shrinkage, median": large["shrinkage"][large["AUC"].isna()].median(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    all_tasks, columns = list(tasks(arguments.data, arguments.seeds)), {}
    if arguments.ablate:
        for part, constants in ABLATIONS.items():
            with mock.patch.multiple("pepd_pymoo.estimator._constants", __doc__="", **constants):
                columns[part] = summary(measure(all_tasks, max_size=11))
        print(pd.DataFrame(columns).iloc[:9].T.round(3).to_string())
        return
    budgets = {"11": {"max_size": 11}, "default": {}, "tolerance": {"tolerance": TOLERANCE}}
    for label, budget in budgets.items():
        for rows, runs in measure(all_tasks, **budget).groupby("rows"):
            columns[label, rows] = summary(runs)
    print(pd.DataFrame(columns).round(3).to_string())


if __name__ == "__main__":
    main()
