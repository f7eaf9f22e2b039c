"""What a pruned regression forest loses on independent, grouped and time-ordered rows.

Groups decide the split, but are not told to `prune`. Ordered rows are split into earlier and later.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from accuracy import Judge
from data_sets import R_SETS, Rows, Source, new_parser, one_hot
from figures import show
from sklearn.ensemble import RandomForestRegressor

from pepd_pymoo import prune

KINDS = ("regression", "grouped", "ordered")
BUDGETS = {"11": {"max_size": 11}, "tolerance": {"tolerance": 0.05}}
LEAF_SIZES = (1, 20)
MOST_TRAINED = 3000


def split(source: Source, kind: str, name: str, seed: int) -> list[Rows]:
    """Return training, validation and test rows, of which no two share a group."""
    table, y = source.r_table(kind, name)
    groups = pd.factorize(table.pop("group"))[0] if kind == "grouped" else np.arange(len(y))
    X = one_hot(table)
    if kind != "ordered":
        groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    order = np.argsort(groups, kind="stable")
    size = min(int(0.42 * len(y)), MOST_TRAINED)
    cuts = groups[order].searchsorted(groups[order][[size, size + size // 3]])
    return [(X[rows], y[rows]) for rows in np.split(order, cuts)]


def measure(source: Source, kind: str, name: str) -> Iterator[dict[str, object]]:
    n_trees = 20 if source.tiny else 100
    for seed, leaf_size in enumerate(LEAF_SIZES[:1] if source.tiny else LEAF_SIZES):
        training, validation, test = split(source, kind, name, seed)
        forest = RandomForestRegressor(n_trees, min_samples_leaf=leaf_size, random_state=seed)
        judge = Judge(forest.fit(*training), test)
        for rows, seen in {"training": training, "validation": validation}.items():
            for budget, options in BUDGETS.items():
                small = prune(forest, *seen, random_state=seed, **options)
                yield {
                    "kind": kind,
                    "data": name,
                    "budget": budget,
                    "rows": rows,
                    "size": len(small),
                    "loss": judge.loss(small.predict(test[0])),
                    "random": judge.chance(len(small)),
                }


def summary(runs: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "runs": len(runs),
            "median size": runs["size"].median(),
            "loss": runs["loss"].mean(),
            "worst loss": runs["loss"].max(),
            "random trees' loss": runs["random"].mean(),
            "runs worse than random": (runs["loss"] > runs["random"]).sum(),
        }
    )


def main() -> None:
    options = new_parser(__doc__).parse_args()
    source = Source(options.data, options.tiny)
    records = []
    for kind in KINDS:
        for name in source.names(R_SETS[kind], "simulated"):
            records += measure(source, kind, name)
    runs = pd.DataFrame(records)
    by_setting = runs.groupby(["budget", "kind", "rows"])
    show("Percent more squared error", by_setting.apply(summary, include_groups=False))
    show("The runs worse than random", runs[runs["loss"] > runs["random"]])


if __name__ == "__main__":
    main()
