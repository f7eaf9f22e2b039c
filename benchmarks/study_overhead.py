"""What the runner adds to training and search, and its memory against the number of seeds.

Each study runs serially in a process of its own, after a first one that pays for the imports and
for loading the kernels. Memory is read from `resource`, in the KiB that Linux reports.
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from pepd_pymoo.study import Competitor, ProblemDefinition, compare
from pepd_pymoo.study.report import report_files

CANCER = ProblemDefinition(name="cancer", data={"sklearn": "breast_cancer"})
DIGITS = ProblemDefinition(name="digits", data={"sklearn": "digits"})
QUICK = [
    Competitor(name="Full pool", algorithm="full"),
    Competitor(name="PEP", algorithm="POSS", objective={"mu": 1}),
    Competitor(name="PEPD", algorithm="PEPD"),
]
STUDIES = [
    ("default competitors", CANCER, None, 1),
    ("full pool, PEP, PEPD", DIGITS, QUICK, 10),
    ("full pool, PEP, PEPD", CANCER, QUICK, 5),
    ("full pool, PEP, PEPD", CANCER, QUICK, 50),
]


def measure(problem: ProblemDefinition, competitors: list[Competitor] | None, seeds: int) -> str:
    options = {"n_jobs": 1, "report": False, "progress": False}
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        compare(problem, competitors, out=f"{folder}/first", seeds=1, evaluations=1, **options)
        first = time.perf_counter() - began

        began = time.perf_counter()
        results = compare(problem, competitors, out=f"{folder}/timed", seeds=seeds, **options)
        total = time.perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

        began = time.perf_counter()
        list(report_files(results))
        report = time.perf_counter() - began

    runs = results.runs
    work = runs["seconds"].sum() + runs.groupby("seed")["train_seconds"].first().sum()
    return (
        f"{work:.1f} s | {total / work - 1:.1%} | {peak:.0f} MiB | {first:.1f} s | {report:.1f} s"
    )


if __name__ == "__main__":
    print("| Study | Seeds | Training and search | Overhead | Peak memory | First use | Report |")
    print("|---|---|---|---|---|---|---|")
    for label, problem, competitors, seeds in STUDIES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            figures = process.submit(measure, problem, competitors, seeds).result()
        print(f"| {problem.name}: {label} | {seeds} | {figures} |", flush=True)
