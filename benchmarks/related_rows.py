"""What a pruned regression forest loses on independent, grouped and time-ordered rows.

DIR has the folders regression, grouped and ordered, of CSV files whose target is `target`. A
grouped file has a column `group`, which decides the split but is not told to `prune`. An ordered
file is in the order of time, and is split into earlier and later rows.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import Judge, Rows
from sklearn.ensemble import RandomForestRegressor

from pepd_pymoo import Pool, prune

FOLDERS = ("regression", "grouped", "ordered")
BUDGETS = {"11": {"max_size": 11}, "a third": {}, "tolerance": {"tolerance": 0.05}}
LEAF_SIZES = (1, 20)
MOST_TRAINED = 3000


def split(path: Path, seed: int) -> list[Rows]:
    """Return training, validation and test rows, of which no two share a group."""
    table = pd.read_csv(path)
    y = table.pop("target").to_numpy()
    groups = pd.factorize(table.pop("group"))[0] if "group" in table else np.arange(len(y))
    X = pd.get_dummies(table).to_numpy(dtype=float)
    if path.parent.name != "ordered":
        groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    order = np.argsort(groups, kind="stable")
    size = min(int(0.42 * len(y)), MOST_TRAINED)
    cuts = groups[order].searchsorted(groups[order][[size, size + size // 3]])
    return [(X[rows], y[rows]) for rows in np.split(order, cuts)]


def measure(path: Path) -> Iterator[dict[str, object]]:
    for seed, leaf_size in enumerate(LEAF_SIZES):
        training, validation, test = split(path, seed)
        forest = RandomForestRegressor(min_samples_leaf=leaf_size, random_state=seed)
        judge = Judge(forest.fit(*training), test)
        for rows, seen in {"training": training, "validation": validation}.items():
            for budget, options in BUDGETS.items():
                small = prune(forest, *seen, random_state=seed, **options)
                predicted = small.predict(test[0])
                yield {
                    "kind": path.parent.name,
                    "data": path.stem,
                    "budget": budget,
                    "rows": rows,
                    "size": len(small),
                    "loss": judge.loss(predicted),
                    "random": judge.chance(len(small)),
                    "distance": relative_distance(judge.pool, predicted, len(small)),
                }


def relative_distance(pool: Pool, predicted: np.ndarray, size: int) -> float:
    """Return the squared distance from the forest's answers, over that of as many random trees."""
    rng = np.random.default_rng(0)
    by_chance = [pool.predict(rng.permutation(pool.n_members) < size) for _ in range(100)]
    full = pool.predict()
    return np.mean((predicted - full) ** 2) / np.mean((by_chance - full) ** 2)


def summary(runs: pd.DataFrame) -> pd.Series:
    excess = runs["loss"] - runs["random"]
    return pd.Series(
        {
            "runs": len(runs),
            "median size": runs["size"].median(),
            "loss": runs["loss"].mean(),
            "worst loss": runs["loss"].max(),
            "random trees' loss": runs["random"].mean(),
            "share of that": runs["loss"].sum() / runs["random"].sum(),
            "runs worse than random": (excess > 0).sum(),
            "by at most": excess.max(),
            "distance": runs["distance"].mean(),
            "worst distance": runs["distance"].max(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    data = parser.parse_args().data
    paths = [path for folder in FOLDERS for path in sorted((data / folder).glob("*.csv"))]
    runs = pd.DataFrame([record for path in paths for record in measure(path)])
    by_setting = runs.groupby(["budget", "kind", "rows"], sort=False)
    print(by_setting.apply(summary, include_groups=False).sort_index().round(2).to_string())
    print(runs[runs["loss"] > runs["random"]].round(2).to_string(index=False))


if __name__ == "__main__":
    main()
