"""Run the paper's experiment, and test each of its claims. C4.5 needs the weka extra and Java."""

from itertools import product
from pathlib import Path

import pandas as pd
from data_sets import ROOT, Source, new_parser
from figures import holm, show
from scipy.stats import wilcoxon

from pepd_pymoo.study import ProblemDefinition, compare

PEPD = ["PEPD disagreement, mu=0.5", "PEPD entropy, mu=0.5"]
# Each claim says that the first algorithm has more of the measure than the second.
CLAIMS = {
    1: [("accuracy", pruner, "Full pool") for pruner in ("PEP", *PEPD)],
    2: [("accuracy", pruner, "PEP") for pruner in PEPD],
    3: [("entropy", pruner, "PEP") for pruner in PEPD],
}


def judge_claim(means: pd.DataFrame, comparisons: list[tuple[str, str, str]]) -> pd.DataFrame:
    """Compare over data sets, for each kind of pool, with Holm's correction within the claim."""
    rows = {}
    for pool, (measure, first, second) in product(means.index.unique("pool"), comparisons):
        scores = means.loc[pool, measure].unstack()
        gaps = (scores[first] - scores[second]).round(9)
        record = "/".join(str(sum(side)) for side in (gaps > 0, gaps == 0, gaps < 0))
        rows[pool, first] = {"gap": gaps.mean(), "win/tie/loss": record, "p": wilcoxon(gaps).pvalue}
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.assign(holm=holm(table["p"]))


def run_study(source: Source, out: Path) -> pd.DataFrame:
    problems = sorted(ROOT.glob("problems/paper/*.toml"))
    if source.tiny:
        pool = {"recipe": "bagging", "learner": "tree", "size": 9, "parameters": {"max_depth": 1}}
        objective = {"mu": 1, "diversity": "entropy"}
        problems = [
            ProblemDefinition(name=name, data={"sklearn": name}, pool=pool, objective=objective)
            for name in ("breast_cancer", "digits")
        ]
    results = compare(
        problems,
        sorted(ROOT.glob("algorithms/paper/*.toml")),
        out=out / "tiny" if source.tiny else out,
        seeds=1 if source.tiny else 10,
        data_dir=source.folder_of("heart"),  # A study takes a single folder.
        n_jobs=1 if source.tiny else -1,
        report=False,
    )
    if len(results.failed):
        raise SystemExit(f"Some runs failed:\n{results.failed}")
    return results.runs


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--out", type=Path, default=ROOT / "results/paper", help="keeps the runs, to resume from"
    )
    options = parser.parse_args()
    runs = run_study(Source(options.data, options.tiny), options.out)
    runs = runs.assign(accuracy=100 * (1 - runs["test_error"]), entropy=runs["entropy"].fillna(0))
    means = runs.groupby(["pool", "dataset", "algorithm"])[["accuracy", "size", "entropy"]].mean()
    show("Means over the data sets", means.groupby(["pool", "algorithm"]).mean(), 3)
    show("Each data set's accuracy", means["accuracy"].unstack()[["Full pool", "PEP", *PEPD]])
    for number, comparisons in CLAIMS.items():
        show(f"Claim {number}", judge_claim(means, comparisons), 3)


if __name__ == "__main__":
    main()
