"""Whether a pruned forest keeps to a tolerance, and to a rare class's probabilities."""

import pickle
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from data_sets import R_SETS, Rows, Source, new_parser, one_hot
from figures import show
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from pepd_pymoo import prune

TOLERANCE = 0.005
RARE_SHARE = 0.05
MOST_TRAINED = 3000


class Scale(NamedTuple):
    n_seeds: int
    n_trees: int
    least_rows: int  # of a set that is cut down to a rare class
    least_tested: int  # With fewer test rows, chance would hide a loss of the tolerance's size.


FULL = Scale(n_seeds=2, n_trees=100, least_rows=3000, least_tested=2000)
TINY = Scale(n_seeds=1, n_trees=20, least_rows=0, least_tested=0)


def tasks(source: Source, scale: Scale) -> Iterator[tuple[Rows, int]]:
    """Yield each set with a seed, and each large one also with its smallest class made rare."""
    for name in source.names(R_SETS["classification"], "simulated"):
        table, y = source.r_table("classification", name)
        X = one_hot(table)
        labels, counts = np.unique(y, return_counts=True)
        is_rare = y == labels[np.where(counts > 300, counts, len(y)).argmin()]
        common = np.flatnonzero(~is_rare)
        n_rare = round(len(common) * RARE_SHARE / (1 - RARE_SHARE))
        for seed in range(scale.n_seeds):
            yield (X, y), seed
            rare = np.random.default_rng(seed).permutation(np.flatnonzero(is_rare))
            rows = np.r_[common, rare[:n_rare]]
            if len(rows) > scale.least_rows:
                yield (X[rows], is_rare[rows]), seed


def measure(X: np.ndarray, y: np.ndarray, seed: int, scale: Scale) -> Iterator[dict[str, Any]]:
    size = min(int(0.42 * len(y)), MOST_TRAINED)
    rows = np.arange(len(y))
    train, rest = train_test_split(rows, train_size=size, stratify=y, random_state=seed)
    val, test = train_test_split(rest, train_size=size // 3, stratify=y[rest], random_state=seed)
    forest = RandomForestClassifier(scale.n_trees, random_state=seed).fit(X[train], y[train])
    for label, seen in {"training": train, "validation": val}.items():
        record: dict[str, Any] = {"rows": label}
        if len(test) >= scale.least_tested:
            small = prune(forest, X[seen], y[seen], tolerance=TOLERANCE, random_state=seed)
            record["loss"] = 100 * (forest.score(X[test], y[test]) - small.score(X[test], y[test]))
            record["shrinkage"] = len(pickle.dumps(forest)) / len(pickle.dumps(small))
        if y.dtype == bool:
            small = prune(forest, X[seen], y[seen], max_size=11, random_state=seed)
            before = forest.predict_proba(X[test])[:, 1]
            after = small.predict_proba(X[test])[:, 1]
            record["percent off"] = 100 * abs(after.mean() / before.mean() - 1)
            record["AUC lost"] = roc_auc_score(y[test], before) - roc_auc_score(y[test], after)
        yield record


def summary(runs: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "tolerance: runs": runs["loss"].count(),
            "tolerance: runs that lost more": (runs["loss"] > 100 * TOLERANCE).sum(),
            "tolerance: worst loss, points": runs["loss"].max(),
            "tolerance: median times fewer bytes": runs["shrinkage"].median(),
            "rare, 11 trees: runs": runs["AUC lost"].count(),
            "rare, 11 trees: mean probability, worst % off": runs["percent off"].max(),
            "rare, 11 trees: worst AUC lost": runs["AUC lost"].max(),
        }
    )


def main() -> None:
    options = new_parser(__doc__).parse_args()
    scale = TINY if options.tiny else FULL
    records = []
    for (X, y), seed in tasks(Source(options.data, options.tiny), scale):
        records += measure(X, y, seed, scale)
    by_rows = pd.DataFrame(records).groupby("rows")
    show("By the rows given to prune", by_rows.apply(summary, include_groups=False).T, 3)


if __name__ == "__main__":
    main()
