"""Time each feature as users call it: in a fresh process, once more, and with nothing compiled."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from data_sets import new_parser
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

SIZES = {"small": (100, 1_000), "10 x rows": (100, 10_000), "10 x members": (1_000, 1_000)}

# Cases are source text, so that each process imports only what a user's script would.
POOL = """
import numpy as np, pepd_pymoo as pepd
p, y = np.load("p.npy"), np.load("y.npy")
pool = pepd.Pool.from_probabilities(p, y)
"""
SEARCH = f"""{POOL}
from pymoo.optimize import minimize
def search(problem): return minimize(problem, pepd.POSSPlus(), ("n_eval", 20_000), seed=1)
"""
FOREST = """
import pathlib, pickle, numpy as np, pepd_pymoo as pepd
forest, X, y = pickle.loads(pathlib.Path("forest.pickle").read_bytes())
"""
SHELL = """
from tempfile import mkdtemp
from pepd_pymoo.cli import main
def pepd(line): main(line.split(), standalone_mode=False)
"""
CASES = {
    "Pool.from_estimator": (FOREST, "pepd.Pool.from_estimator(forest, X, y)"),
    "POSSPlus": (SEARCH, "search(pepd.EnsemblePruningProblem(pool))"),
    "blend": (POOL, "pepd.blend(pool)"),
    "prune, size": (FOREST, "pepd.prune(forest, X, y, max_size=11, random_state=0)"),
    "prune, tolerance": (FOREST, "pepd.prune(forest, X, y, tolerance=0.01, random_state=0)"),
    "pruning_report": (
        f"{FOREST}small = pepd.keep_members(forest, np.arange(len(forest)) < 11)",
        "str(pepd.pruning_report(forest, small, X, y, random_state=0))",
    ),
    "pepd front": (SHELL, 'pepd("front votes.csv --target y")'),
    "pepd compare": (
        SHELL,
        "pepd('compare votes.csv --target y --predictions --seeds 1 --jobs 1'"
        " + ' --evaluations 2000 --out ' + mkdtemp(dir='.'))",
    ),
}
FIRST_USE = ["POSSPlus", "blend", "prune, size", "pepd front"]
TIMER = """
import json, pathlib, sys, time
def clock(): return time.perf_counter(), time.process_time()
start = time.perf_counter()
exec(sys.argv[1])
exec(sys.argv[2])
cold = clock()
status = pathlib.Path("/proc/self/status").read_text()  # getrusage would count the parent's peak
peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
exec(sys.argv[2])
warm = clock()
figures = {"cold": cold[0] - start, "cold CPU": cold[1], "warm": warm[0] - cold[0]}
print(json.dumps(figures | {"warm CPU": warm[1] - cold[1], "MiB": peak}))
"""


def write_inputs(folder: Path, n_members: int, n_rows: int) -> None:
    """Save a forest of three classes, rows that it has not seen, and its trees' answers."""
    X, y = make_classification(1_000 + n_rows, n_informative=8, n_classes=3, random_state=7)
    forest = RandomForestClassifier(n_members, min_samples_leaf=3, random_state=7)
    forest.fit(X[:1_000], y[:1_000])
    X = X[1_000:]
    y = y[1_000:]
    p = np.array([tree.predict_proba(X) for tree in forest])
    folder.mkdir()
    (folder / "forest.pickle").write_bytes(pickle.dumps((forest, X, y)))
    np.save(folder / "p.npy", p)
    np.save(folder / "y.npy", y)
    votes = pd.DataFrame(p.argmax(axis=2).T).add_prefix("c")
    votes.assign(y=y).to_csv(folder / "votes.csv", index=False)


def python(folder: Path, *arguments: str, **variables: str) -> str:
    command = [sys.executable, "-c", *arguments]
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | variables
    run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return run.stdout


def measure(case: str, size: str, folder: Path, **variables: str) -> None:
    figures = json.loads(python(folder, TIMER, *CASES[case], **variables).splitlines()[-1])
    cells = "  ".join(f"{name} {value:7.3f}" for name, value in figures.items())
    print(f"{case:20}{size:14}{cells}", flush=True)


def main() -> None:
    parser = new_parser(__doc__, reads_data=False)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "tiny")
        write_inputs(folder, 12, 300)
        # One process runs every case, so that all is compiled before anything is timed.
        python(folder, "\n".join(code for case in options.cases for code in CASES[case]))
        if options.tiny:
            measure(options.cases[0], "tiny", folder)
            return
        for size in options.sizes:
            folder = Path(temporary, size)
            write_inputs(folder, *SIZES[size])
            for case in options.cases:
                if size == "small" and case in FIRST_USE:
                    empty = tempfile.mkdtemp(dir=temporary)
                    measure(case, "empty cache", folder, NUMBA_CACHE_DIR=empty)
                measure(case, size, folder)


if __name__ == "__main__":
    main()
