"""Test loss of pruned models against the full one, over repeated 60/20/20 splits.

The loss is in points of error, or in percent more squared error.
"""

import math
import pickle
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from data_sets import CLASSIFICATION, REGRESSION, Rows, Source, new_parser
from figures import show
from libraries import mixed_library
from scipy import stats
from sklearn import ensemble
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

from pepd_pymoo import (
    ParetoPrunedClassifier,
    ParetoPrunedRegressor,
    Pool,
    keep_members,
    prune,
)
from pepd_pymoo.baselines import BASELINES

KINDS = {
    "forest": "RandomForest",
    "bagging": "Bagging",
    "extra-trees": "ExtraTrees",
    "AdaBoost": "AdaBoost",
}
Outcome = tuple[str, float, float]  # the way of choosing, its loss, its size


class Split(NamedTuple):
    train: Rows
    val: Rows
    test: Rows
    seed: int
    regression: bool
    n_members: int

    @property
    def unseen(self) -> Rows:
        """The rows that are new to whatever saw only the training rows."""
        return np.vstack([self.val[0], self.test[0]]), np.r_[self.val[1], self.test[1]]

    def estimator(self, kind: str, **settings: Any) -> Any:
        task = "Regressor" if self.regression else "Classifier"
        full = getattr(ensemble, KINDS[kind] + task)(n_estimators=self.n_members)
        pruner = ParetoPrunedRegressor if self.regression else ParetoPrunedClassifier
        return pruner(full, random_state=self.seed, **settings)


class Judge:
    """Losses against the full model, on rows that are new to all."""

    def __init__(self, full: Any, rows: Rows, **options: Any) -> None:
        self.rows = rows
        self.pool = Pool.from_estimator(full, *rows, **options)

    def loss(self, predicted: np.ndarray) -> float:
        y = self.rows[1]
        full = self.pool.predict()
        if self.pool.is_regression:
            return 100 * (np.mean((predicted - y) ** 2) / np.mean((full - y) ** 2) - 1)
        return 100 * (np.mean(predicted != y) - np.mean(full != y))

    def outcome(self, label: str, model: Any) -> Outcome:
        return label, self.loss(model.predict(self.rows[0])), len(model.estimators_)

    def chance(self, size: int) -> float:
        """Return the mean loss of random subsets. For a forest, these are forests of that size."""
        rng = np.random.default_rng(0)
        pool = self.pool
        masks = (rng.permutation(pool.n_members) < size for _ in range(20))
        return np.mean([self.loss(pool.predict(mask)) for mask in masks])


def prune_ensemble(split: Split, kind: str) -> Iterator[Outcome]:
    fitted = split.estimator(kind, max_size=11).fit(*split.train)
    full = fitted.full_estimator_
    unseen = Judge(full, split.unseen)
    test = Judge(full, split.test)
    yield "fit: random 11", unseen.chance(11), 11
    yield unseen.outcome("fit: 11", fitted.pruned_estimator_)
    yield "prune: random 11", test.chance(11), 11
    yield "prune: random 33", test.chance(33), 33
    ways: dict[str, dict[str, Any]] = {"11": {"max_size": 11}, "default size": {}}
    if kind == "forest":
        ways["11 as trained"] = {"max_size": 11, "refit": False}
    if kind == "forest" and not split.regression:
        paper = {"max_size": 11, "error": "zero_one", "termination": ("n_eval", 30_000)}
        ways["11 by PEP"] = paper
        ways["11 by PEPD"] = paper | {"mu": 0.5}
    for label, settings in ways.items():
        small = prune(full, *split.val, random_state=split.seed, **settings)
        yield test.outcome(f"prune: {label}", small)
    if kind == "AdaBoost":
        for size in (11, 33):
            first = keep_members(full, np.arange(len(full.estimators_)) < size)
            yield test.outcome(f"prune: first {size} rounds", first)
    if kind == "forest":
        small = prune(full, *split.train, random_state=split.seed)
        yield unseen.outcome("fit: default size", small)


def prune_library(split: Split) -> Iterator[Outcome]:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        library = [member.fit(*split.train) for member in mixed_library(split.seed)]
    test = Judge(library, split.test, voting="soft")
    small = prune(library, *split.val, random_state=split.seed)
    yield test.outcome("prune", small)
    on_val = Pool.from_estimator(library, *split.val, voting="soft")
    for metric in ("zero_one", "brier"):
        greedy = BASELINES["caruana"](on_val, max_size=len(small.estimators_), metric=metric)
        loss = greedy.error(test.pool)[greedy.chosen] - np.mean(test.pool.predict() != test.pool.y)
        yield f"Caruana, {metric}", 100 * loss, greedy.masks[greedy.chosen].sum()


def n_bytes(model: Any) -> int:
    return len(pickle.dumps(model))


def at_equal_bytes(split: Split) -> Iterator[Outcome]:
    """Give each rival the bytes of 11 pruned trees, and its best set-up by the validation rows.

    The size that is yielded is the share of those bytes that a model uses.
    """
    full = split.estimator("forest").estimator.set_params(random_state=split.seed)
    full.fit(*split.train)
    small = prune(full, *split.val, 11, random_state=split.seed)
    test = Judge(full, split.test)
    budget = n_bytes(small)
    yield "prune", test.loss(small.predict(split.test[0])), 1
    per_tree = n_bytes(full) / split.n_members
    count = max(round(budget / per_tree), 1)
    yield "fewer trees", test.chance(count), count * per_tree / budget
    rivals = {
        "shallower trees": [shallower(full, n_trees, budget, split) for n_trees in (20, 40)],
        "LightGBM": [booster(n_leaves, budget, split) for n_leaves in (6, 31)],
    }
    for label, models in rivals.items():
        best = max(models, key=lambda model: model.score(*split.val))
        yield label, test.loss(best.predict(split.test[0])), n_bytes(best) / budget


def shallower(full: Any, n_trees: int, budget: int, split: Split) -> Any:
    # A leaf adds two nodes of 64 bytes and their values, and a tree's pickle adds about 350.
    per_leaf = 2 * (64 + full.estimators_[0].tree_.value[0].nbytes)
    n_leaves = max(int((budget / n_trees - 350) / per_leaf), 2)
    return clone(full).set_params(n_estimators=n_trees, max_leaf_nodes=n_leaves).fit(*split.train)


def booster(n_leaves: int, budget: int, split: Split) -> Any:
    """Train until the validation loss stops falling, or the bytes run out."""
    kind = lightgbm.LGBMRegressor if split.regression else lightgbm.LGBMClassifier
    model = kind(num_leaves=n_leaves, n_estimators=5, min_child_samples=10, n_jobs=1, verbose=-1)
    per_round = n_bytes(model.fit(*split.train)) / 5
    model.set_params(n_estimators=max(min(int(budget / per_round), 1000), 1))
    y_val = split.val[1] if split.regression else np.searchsorted(model.classes_, split.val[1])
    stop = lightgbm.early_stopping(20, verbose=False)
    return model.fit(*split.train, eval_X=split.val[0], eval_y=y_val, callbacks=[stop])


def draw_split(X: np.ndarray, y: np.ndarray, seed: int, regression: bool, n_members: int) -> Split:
    def cut(rows: np.ndarray, share: float) -> list[np.ndarray]:
        strata = None if regression else y[rows]
        return train_test_split(rows, test_size=share, stratify=strata, random_state=seed)

    rest, test = cut(np.arange(len(y)), 0.2)
    train, val = cut(rest, 0.25)
    parts = [(X[rows], y[rows]) for rows in (train, val, test)]
    return Split(*parts, seed, regression, n_members)


class Part(NamedTuple):
    run: Callable[[Split], Iterator[Outcome]]
    thinning: int  # by how much the number of splits is divided
    has_regression: bool = False


PARTS = {
    "forest": Part(partial(prune_ensemble, kind="forest"), 1, has_regression=True),
    "bagging": Part(partial(prune_ensemble, kind="bagging"), 3),
    "extra-trees": Part(partial(prune_ensemble, kind="extra-trees"), 3),
    "AdaBoost": Part(partial(prune_ensemble, kind="AdaBoost"), 3),
    "library": Part(prune_library, 3),
    "equal-bytes": Part(at_equal_bytes, 4, has_regression=True),
}


def measure(source: Source, part: Part, regression: bool) -> pd.DataFrame:
    """Return the mean loss and size, for each data set and way of choosing."""
    if regression:
        names = source.names(REGRESSION, "progression")
    else:
        names = source.names(CLASSIFICATION, "wine")
    n_members = 20 if source.tiny else 100
    records = []
    for name in names:
        X, y = source.rows(name)
        # Small sets have noisy splits, and cheap ones. Squared errors are steadier than counts.
        n_splits = np.clip(3000 / len(y), 1, 4) if regression else np.clip(12_000 / len(y), 2, 30)
        for seed in range(1 if source.tiny else math.ceil(n_splits / part.thinning)):
            split = draw_split(X, y, seed, regression, n_members)
            records += [(name, *outcome) for outcome in part.run(split)]
    runs = pd.DataFrame(records, columns=["data", "way", "loss", "size"])
    return runs.groupby(["data", "way"], sort=False).mean().unstack(sort=False)


def with_interval(statistic: Callable[..., float], *samples: pd.Series) -> str:
    """Format a statistic with its 95% bootstrap interval over the sets, if there are several."""
    text = f"{statistic(*samples):.2f}"
    if len(samples[0]) == 1:
        return text
    low, high = stats.bootstrap(
        samples, statistic, n_resamples=999, paired=True, method="percentile", rng=0
    ).confidence_interval
    return f"{text} ({low:.2f} to {high:.2f})"


def summarise(title: str, means: pd.DataFrame) -> None:
    losses = means["loss"]
    rows = {}
    for way, loss in losses.items():
        row = {"size": f"{means['size'][way].mean():.1f}", "loss": with_interval(np.mean, loss)}
        if ": 11" in way:
            chance = losses[f"{way.partition(':')[0]}: random 11"]
            row["of random"] = with_interval(lambda a, b: a.mean() / b.mean(), loss, chance)
        elif way.startswith("Caruana"):
            row["prune less this"] = with_interval(np.mean, losses["prune"] - loss)
        rows[way] = row
    show(f"{title}: each set's loss", losses.T)
    show(f"{title}: means", pd.DataFrame(rows).T.fillna(""))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    source = Source(options.data, options.tiny)
    for name in options.parts:
        part = PARTS[name]
        summarise(name, measure(source, part, regression=False))
        if part.has_regression:
            summarise(f"{name}, regression", measure(source, part, regression=True))


if __name__ == "__main__":
    main()
