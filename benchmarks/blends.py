"""`blend` against AutoGluon's EnsembleSelection: losses on unseen rows, and time."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from autogluon.core.metrics import get_metric
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
from data_sets import Source, new_parser
from figures import show
from joblib import Memory
from libraries import Library, train_library
from scipy import special, stats
from sklearn import metrics

from pepd_pymoo import Pool, blend
from pepd_pymoo.blending import Blend

# No constant of `blend` was tuned on these.
SETS = (
    *("diabetes", "ionosphere", "kr-vs-kp", "letter", "magic", "vote"),
    *("california", "energy", "power_plant", "wine_white"),
)
PARTS = ("losses", "times", "large")
ROUNDS = 25  # AutoGluon's default
Task = tuple[str, str, Library]  # the data set, the error and the members


class Rows(NamedTuple):
    outputs: np.ndarray
    y: np.ndarray


def ours(rows: Rows, error: str, costs: np.ndarray | None = None) -> Blend:
    build = Pool.from_values if error == "squared" else Pool.from_probabilities
    return blend(build(*rows), error, costs=costs)


def theirs(rows: Rows, error: str, rounds: int = ROUNDS) -> np.ndarray:
    kind = "binary" if rows.outputs.ndim == 2 else "multiclass"
    name = error
    if error == "squared":
        kind = "regression"
        name = "rmse"
    selection = EnsembleSelection(rounds, kind, get_metric(name, kind))
    return selection.fit(list(rows.outputs), rows.y).weights_


def loss(rows: Rows, error: str, weights: np.ndarray) -> float:
    mean = np.tensordot(weights, rows.outputs, 1)
    if error == "squared":
        return metrics.root_mean_squared_error(rows.y, mean)
    if error == "roc_auc":
        return 1 - metrics.roc_auc_score(rows.y, mean)
    return metrics.log_loss(rows.y, mean.clip(0, 1))


def make_tasks(source: Source, cache: Path | None) -> Iterator[Task]:
    train = Memory(cache, verbose=0).cache(train_library)
    for name in source.names(SETS, "breast_cancer", "wine", "progression"):
        library = train(*source.rows(name), source.tiny)
        if library.y.dtype == float:
            yield name, "squared", library
        else:
            yield name, "log_loss", library
            if library.outputs.ndim == 2:
                yield name, "roc_auc", library


def halves(library: Library, seed: int) -> list[Rows]:
    parts = np.array_split(np.random.default_rng(seed).permutation(len(library.y)), 2)
    return [Rows(library.outputs.take(part, axis=1), library.y[part]) for part in parts]


def compare_losses(tasks: list[Task], n_splits: int) -> None:
    records = []
    for name, error, library in tasks:
        for seed in range(n_splits):
            validation, test = halves(library, seed)
            greedy = theirs(validation, error)
            mix = ours(validation, error)
            kept = int(np.count_nonzero(greedy))
            seconds = library.seconds
            budget = max(seconds @ (greedy > 0) / 2, seconds.min())
            picks = {
                "pick": mix,
                "half, rounded up": mix.at(max_size=(kept + 1) // 2),
                "half the time": ours(validation, error, seconds).at(max_cost=budget),
            }
            theirs_loss = loss(test, error, greedy) + 1e-12  # an AUC can be perfect
            more = {
                label: 100 * ((loss(test, error, each.weights) + 1e-12) / theirs_loss - 1)
                for label, each in picks.items()
            }
            records.append({"error": error, "set": name, **more, "ours": mix.size, "theirs": kept})
    table = pd.DataFrame(records)
    title = "Median % more loss than AutoGluon on unseen rows, and the members kept"
    for keys in (["error", "set"], "error", lambda _: "all"):
        show(title, table.groupby(keys).median(numeric_only=True))


def seconds_of(repeat: int, function: Callable[..., Any], *arguments: Any) -> float:
    """Return the best of `repeat` runs, or of as many as fit into a second."""
    times: list[float] = []
    while len(times) < repeat and sum(times) < 1:
        began = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - began)
    return min(times)


def show_times(title: str, records: list[dict[str, Any]]) -> None:
    table = pd.DataFrame(records).eval("ratio = theirs / ours")
    show(f"{title}: seconds", table, 4)
    ratios = table.groupby("error")["ratio"].agg([stats.gmean, "min"])
    ratios.loc["all"] = [stats.gmean(ratios["gmean"]), ratios["min"].min()]
    show(f"{title}: times faster than AutoGluon", ratios, 1)


def compare_times(tasks: list[Task], repeat: int) -> None:
    records = []
    for name, error, library in tasks:
        rows = halves(library, 0)[0]
        ours(rows, error)  # Compiling must not be timed.
        times = {each.__name__: seconds_of(repeat, each, rows, error) for each in (ours, theirs)}
        records.append({"error": error, "set": name, "rows": len(rows.y), **times})
    show_times("Libraries", records)


def synthetic(error: str, alike: bool, n_members: int, n_rows: int) -> Rows:
    """Members in ten families. If they are `alike`, nearly all belong in the best blend."""
    rng = np.random.default_rng(0)
    signal = 2 * rng.normal(size=n_rows)
    families = rng.normal(size=(10, n_rows)) / 2
    outputs = rng.normal(size=(n_members, n_rows))
    for member, own in enumerate(outputs):
        own *= 1 if alike else rng.uniform(0.2, 2)
        own += signal + families[member % 10]
    if error == "squared":
        return Rows(outputs, signal + rng.normal(size=n_rows))
    return Rows(special.expit(outputs, out=outputs), 1 * (rng.logistic(size=n_rows) < signal))


def compare_large(n_members: int, n_rows: int, repeat: int) -> None:
    """AutoGluon's rounds take equal time, so two of them are timed."""
    records = []
    for error in ("squared", "log_loss", "roc_auc"):
        for alike in (False, True):
            rows = synthetic(error, alike, n_members, n_rows)
            size = ours(rows, error).size  # This also compiles.
            times = {
                "ours": seconds_of(repeat, ours, rows, error),
                "theirs": seconds_of(repeat, theirs, rows, error, 2) * ROUNDS / 2,
            }
            records.append({"error": error, "members": size, **times})
    show_times("Large pools", records)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the libraries' predictions")
    options = parser.parse_args()
    repeat = 1 if options.tiny else 5
    tasks = []
    if {"losses", "times"} & set(options.parts):
        tasks = list(make_tasks(Source(options.data, options.tiny), options.cache))
    if "losses" in options.parts:
        compare_losses(tasks, n_splits=1 if options.tiny else 20)
    if "times" in options.parts:
        compare_times(tasks, repeat)
    if "large" in options.parts:
        shape = (10, 300) if options.tiny else (200, 200_000)
        compare_large(*shape, repeat)


if __name__ == "__main__":
    main()
