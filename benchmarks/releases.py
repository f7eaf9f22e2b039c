"""Time this checkout, beside that of another release if given, each case in a fresh process."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from data_sets import ROOT, Source, new_parser
from figures import show
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

Job = tuple[str, dict[str, Any]]  # a function of release_cases.py, and its arguments

LARGE = {"n_members": 1000, "n_rows": 100_000, "n_eval": 1_000_000}
TINY = {"n_members": 60, "n_rows": 300, "n_eval": 100}


def on_probabilities(error: str, n_classes: int, n_rows: int, n_eval: int) -> Job:
    arguments = {"error": error, "n_classes": n_classes, "n_rows": n_rows, "n_eval": n_eval}
    return "probabilities", arguments


# A child's peak memory counts its parent's, so the large pools come before the large inputs.
CASES: dict[str, Job] = {
    "First run, 2 classes": ("first_run", {"n_classes": 2}),
    "First run, 5 classes": ("first_run", {"n_classes": 5}),
    "The paper's budget, magic": ("papers_budget", {"name": "magic"}),
    "The paper's budget, letter": ("papers_budget", {"name": "letter"}),
    "Large pool, 2 classes": ("large_pool", LARGE | {"n_classes": 2}),
    "Large pool, 10 classes": ("large_pool", LARGE | {"n_classes": 10}),
    "Large pool, 10 classes, one thread": ("large_pool", LARGE | {"n_classes": 10, "n_jobs": 1}),
    "Probabilities, zero-one, 10,000 rows": on_probabilities("zero_one", 2, 10_000, 20_000),
    "Probabilities, zero-one, 100,000 rows": on_probabilities("zero_one", 2, 100_000, 20_000),
    "Probabilities, zero-one, 5 classes": on_probabilities("zero_one", 5, 10_000, 3_000),
    "Probabilities, zero-one, 50 classes": on_probabilities("zero_one", 50, 10_000, 3_000),
    "Probabilities, log loss": on_probabilities("log_loss", 2, 10_000, 20_000),
    "Probabilities, AUC": on_probabilities("roc_auc", 2, 10_000, 20_000),
}


def forest_probabilities(n_classes: int, n_rows: int, tiny: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return each tree's probabilities for rows that its forest has not seen, and the labels."""
    n_trained = 500 if tiny else 5000
    is_many = n_classes >= 10
    # The same number is drawn for any `n_rows`, so that cases which differ in it share a forest.
    X, y = make_classification(
        n_trained + (n_rows if tiny else 100_000),
        n_informative=12,
        n_classes=n_classes,
        n_clusters_per_class=1 if is_many else 2,
        class_sep=2 if is_many else 1,
        random_state=1,
    )
    # Leaves of several rows give fractions, where full trees would give votes.
    forest = RandomForestClassifier(10 if tiny else 100, min_samples_leaf=3, random_state=1)
    forest.fit(X[:n_trained], y[:n_trained])
    unseen = slice(n_trained, n_trained + n_rows)
    return np.array([tree.predict_proba(X[unseen]) for tree in forest]), y[unseen]


def prepare(job: Job, source: Source, file: Path) -> Job:
    """Write a case's input to `file`, so that both checkouts get the very same."""
    work, given = job
    arguments = {
        key: TINY.get(key, value) if source.tiny else value for key, value in given.items()
    }
    if work == "papers_budget":
        name = arguments.pop("name")
        pool = source.forest_pool("wine" if source.tiny else name)
        np.savez(file, answers=pool.votes, y=pool.truth)
    elif work == "probabilities":
        n_classes = arguments.pop("n_classes")
        answers, y = forest_probabilities(n_classes, arguments.pop("n_rows"), source.tiny)
        np.savez(file, answers=answers, y=y)
    else:
        return work, arguments
    return work, arguments | {"file": str(file)}


def run(jobs: list[Job], checkout: Path, compiles: bool) -> list[dict[str, float]]:
    command = [sys.executable, Path(__file__).with_name("release_cases.py"), json.dumps(jobs)]
    env = os.environ | {"PYTHONPATH": str(checkout)}
    if jobs[0][0] == "probabilities":
        env |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as empty:
        if compiles:
            env["NUMBA_CACHE_DIR"] = empty
        return json.loads(subprocess.check_output(command, env=env))


def measure(cases: list[str], checkouts: dict[str, Path], source: Source) -> pd.DataFrame:
    """Run some cases in one process for each checkout."""
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        jobs = [prepare(CASES[case], source, Path(folder, f"{case}.npz")) for case in cases]
        compiles = jobs[0][0] == "first_run" and not source.tiny
        for label, checkout in checkouts.items():
            figures = map(pd.Series, run(jobs, checkout, compiles))
            columns[label] = pd.concat(figures, keys=cases)
    return pd.DataFrame(columns)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--other", type=Path, metavar="CHECKOUT", help="a release to compare with")
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    options = parser.parse_args()
    cases = [name for name in CASES if options.only in name]
    if not cases:
        parser.error(f"no case's name contains {options.only!r}. They are: {'; '.join(CASES)}")
    checkouts = {"this": ROOT}
    if options.other:
        # Otherwise the installed package would be timed against itself, unnoticed.
        if not (options.other / "pepd_pymoo").is_dir():
            parser.error(f"{options.other} holds no folder pepd_pymoo")
        checkouts["other"] = options.other
    source = Source(options.data, options.tiny)
    batches = [cases] if options.tiny else [[case] for case in cases]
    table = pd.concat([measure(batch, checkouts, source) for batch in batches])
    if options.other:
        table["other / this"] = table["other"] / table["this"]
    show("Seconds on the clock, peak memory and errors", table, 4)


if __name__ == "__main__":
    main()
