"""Study which subsets hold on unseen rows, and print the tables and tests."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import figures
import numpy as np
import pandas as pd
from data_sets import ROOT, Source, new_parser
from pymoo.optimize import minimize
from scipy.stats import wilcoxon

from pepd_pymoo import EnsemblePruningProblem, POSSPlus, cross_validate_front, subset_error
from pepd_pymoo.problems import front_of
from pepd_pymoo.study import Competitor, ProblemDefinition, compare, read_study
from pepd_pymoo.study.problem import TrainedPools, load_dataset, train_pools

DATASETS = (
    "banana",
    "contraceptive",
    "credit-g",
    "diabetes",
    "kr-vs-kp",
    "letter",
    "magic",
    "marketing",
    "optdigits",
    "page-blocks0",
    "penbased",
    "phoneme",
    "ring",
    "satimage",
    "segment",
    "spambase",
    "splice",
    "texture",
    "twonorm",
    "vehicle",
)
MAX_ROWS = 2_400
SPLIT = {"validation": 0.25, "test": 0.4}
LIMITS = {"At most 11": 11, "At most 21": 21, "No limit": None}
FEW_ROWS = 100
MUS = (0.25, 0.5, 0.75, 1.0)

MIXED_MEMBERS = [
    {
        "learner": "tree",
        "vary": {
            "max_depth": [2, 4, 6, 8, 12, 20],
            "criterion": ["gini", "entropy"],
            "max_features": ["sqrt", 0.5],
            "min_samples_leaf": [1, 5],
        },
    },
    {
        "learner": "knn",
        "vary": {
            "n_neighbors": [1, 3, 5, 7, 9, 15, 21, 31, 45, 61],
            "weights": ["uniform", "distance"],
        },
    },
    {"learner": "svm", "vary": {"C": [0.3, 1, 3, 10], "gamma": [0.003, 0.01, 0.03, 0.1]}},
    {
        "learner": "logistic",
        "parameters": {"max_iter": 1_000},
        "vary": {"C": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]},
    },
    {
        "learner": "naive_bayes",
        "vary": {"var_smoothing": [1e-9, 1e-6, 1e-4, 1e-3, 1e-2, 0.1, 0.3, 1]},
    },
]
KINDS: dict[str, dict[str, Any]] = {
    "Forests": {"recipe": "random_forest"},
    "Bagged trees": {"recipe": "bagging", "learner": "tree"},
    "Bagged k-NN": {"recipe": "bagging", "learner": "knn"},
    "Mixed": {"recipe": "library", "members": MIXED_MEMBERS},
}
RECOMMENDED: dict[str, Any] = {"mu": 0.5, "error": "brier", "diversity": "fidelity"}
OURS = Competitor(name="Brier and fidelity", algorithm="POSSPlus", objective=RECOMMENDED)
MDEP = Competitor(
    name="MDEP",
    algorithm="MDEP",
    objective={"objectives": ["error", "margin", "size"]},
    pick=["error", "size"],
)
SEARCHES = [
    Competitor(name="PEPD", algorithm="POSS", objective={"mu": 0.5, "diversity": "disagreement"}),
    Competitor(name="PEP", algorithm="POSS", objective={"mu": 1}),
    Competitor(name="PEP by POSSPlus", algorithm="POSSPlus", objective={"mu": 1}),
    Competitor(name="Brier alone", algorithm="POSSPlus", objective={"mu": 1, "error": "brier"}),
    OURS,
]
ORDERINGS = {
    "Reduce-error": "reduce_error",
    "Kappa": "kappa",
    "Complementarity": "complementarity",
    "Margin distance": "margin_distance",
}

Pools = dict[tuple[str, str], TrainedPools]


class Scale(NamedTuple):
    repeats: int
    kinds: list[str]
    limits: list[int | None]
    evaluations: int
    mdep_evaluations: int  # MDEP takes over a hundred times as long for each.


FULL = Scale(3, list(KINDS), list(LIMITS.values()), 100_000, 20_000)
TINY = Scale(1, ["Mixed"], [11, None], 200, 200)


def capped_copy(source: Source, name: str, out: Path) -> Path:
    """Write a random sample of at most MAX_ROWS of a data set's rows, and return its file."""
    X, y = source.table(name)
    table = X.assign(**{"class": y})
    sample = table.sample(min(len(table), MAX_ROWS), random_state=0)
    copy = out / f"{name}-sample.csv"
    sample.to_csv(copy, index=False)
    return copy


def train(files: dict[str, Path], kinds: list[str], seed: int) -> Pools:
    """Train each kind of pool on each data set, once for all size limits."""
    pools = {}
    for name, kind in product(files, kinds):
        data = {"file": files[name], "target": "class", "regression": False}
        problem = ProblemDefinition(name=name, data=data, pool=KINDS[kind], split=SPLIT)
        pools[name, kind] = train_pools(problem, load_dataset(problem), seed)
    return pools


def classic_pruners(limit: int | None) -> list[Competitor]:
    """List random members and the orderings, which under a limit also run right up to it."""
    pruners = [Competitor(name="Random members", algorithm="random")]
    for name, pruner in ORDERINGS.items():
        pruners.append(Competitor(name=name, algorithm=pruner))
        if limit:
            to_limit = f"{name}, to the limit"
            pruners.append(Competitor(name=to_limit, algorithm=pruner, settings={"stop": "last"}))
    return pruners


def run_study(
    pools: Pools,
    competitors: list[Competitor],
    limit: int | None,
    evaluations: int,
    seed: int,
    out: Path,
) -> None:
    """Run every competitor on every pool, under one size limit and one budget."""
    problems = [
        ProblemDefinition(
            name=f"{name}, {kind}",
            predictions={"name": name, "validation": trained.validation, "test": trained.test},
            objective={"max_size": limit},
        )
        for (name, kind), trained in pools.items()
    ]
    results = compare(
        problems,
        competitors,
        out=out / f"seed-{seed}-limit-{limit}",
        seeds=[seed],
        evaluations=evaluations,
        n_jobs=1,
        report=False,
        progress=False,
    )
    if len(results.failed):
        raise SystemExit(f"Some runs failed:\n{results.failed}")


def try_mu(trained: TrainedPools, mu: float, evaluations: int, seed: int) -> dict[str, float]:
    """Return the unlimited pick's cross-validated Brier error, its size and its test error."""
    problem = EnsemblePruningProblem(trained.validation, n_jobs=1, **RECOMMENDED | {"mu": mu})
    budget = ("n_eval", evaluations)
    estimates = cross_validate_front(problem, POSSPlus(), budget, seed=seed)
    front = front_of(minimize(problem, POSSPlus(), budget, seed=seed))
    mask = front.masks[front.pick(["g"])]
    return {
        "estimate": estimates["error"].iloc[-1],
        "size": mask.sum(),
        "test_error": subset_error(trained.test, mask),
        "pool_test_error": subset_error(trained.test, np.ones_like(mask)),
    }


def sweep_mu(pools: Pools, evaluations: int, seed: int) -> pd.DataFrame:
    """Try each value of mu on each pool."""
    rows = []
    for (name, kind), mu in product(pools, MUS):
        scores = try_mu(pools[name, kind], mu, evaluations, seed)
        rows.append({"dataset": name, "kind": kind, "mu": mu, **scores})
    return pd.DataFrame(rows)


def run_with_few_rows(pools: Pools, scale: Scale, seed: int, out: Path) -> None:
    """Repeat the main study with only a few of each pool's validation rows."""
    rng = np.random.default_rng(seed)
    cut = {}
    for key, trained in pools.items():
        rows = rng.choice(trained.validation.n_samples, FEW_ROWS, replace=False)
        cut[key] = replace(trained, validation=trained.validation.take_rows(rows))
    for limit in scale.limits:
        run_study(cut, classic_pruners(limit) + SEARCHES, limit, scale.evaluations, seed, out)


def measure(source: Source, out: Path) -> None:
    """Run the main study and the three lesser ones, and store them in `out`."""
    out.mkdir(parents=True, exist_ok=True)
    scale = TINY if source.tiny else FULL
    names = source.names(DATASETS, "breast_cancer")
    if "marketing" in names and not source.folder_of("marketing"):
        print("Leaving out marketing, which only KEEL has. Give a copy of it with --data.")
        names.remove("marketing")
    files = {name: capped_copy(source, name, out) for name in names}
    for seed in range(scale.repeats):
        pools = train(files, scale.kinds, seed)
        for limit in scale.limits:
            competitors = classic_pruners(limit) + SEARCHES
            run_study(pools, competitors, limit, scale.evaluations, seed, out / "main")
        if seed == 0:  # The lesser studies get one repeat.
            run_with_few_rows(pools, scale, seed, out / "few")
            sweep_mu(pools, scale.evaluations, seed).to_csv(out / "mu.csv", index=False)
            for limit in scale.limits:
                run_study(pools, [MDEP, OURS], limit, scale.mdep_evaluations, seed, out / "mdep")


def points_above_pool(runs: pd.DataFrame) -> pd.Series:
    return 100 * (runs["test_error"] - runs["pool_test_error"])


def read_runs(folder: Path) -> pd.DataFrame:
    """Join the stored studies of all repeats and limits."""
    tables = []
    for label, limit in LIMITS.items():
        for study in sorted(folder.glob(f"seed-*-limit-{limit}")):
            tables.append(read_study(study).runs.assign(limit=label))
    runs = pd.concat(tables, ignore_index=True)
    runs["kind"] = runs["problem"].str.split(", ").str[-1]
    runs["points"] = points_above_pool(runs)
    return runs


def means(runs: pd.DataFrame, score: str, index: str, columns: str) -> pd.DataFrame:
    return runs.pivot_table(score, index=index, columns=columns, sort=False)


def paired_tests(gains: pd.DataFrame) -> pd.DataFrame:
    """Test each column of gains over its rows, which are the data sets."""
    gains = gains.round(9)
    table = pd.DataFrame(
        {
            "gain": gains.mean(),
            "standard error": gains.sem(),
            "wins": (gains > 0).sum(),
            "losses": (gains < 0).sum(),
            "p": gains.apply(lambda column: wilcoxon(column).pvalue if column.any() else 1.0),
        }
    )
    table["Holm"] = figures.holm(table["p"])
    return table


def show(title: str, table: pd.DataFrame) -> None:
    figures.show(title, table, decimals=4)


def show_study(title: str, runs: pd.DataFrame) -> None:
    """Print each competitor's points of test error above the whole pool's, and the tests."""
    show(f"{title}: points", means(runs, "points", "algorithm", "limit"))
    show(f"{title}: members", means(runs, "size", "algorithm", "limit"))
    for limit, limited in runs.groupby("limit"):
        show(f"{title}, {limit}: points by kind", means(limited, "points", "algorithm", "kind"))
        points = means(limited, "points", "dataset", "algorithm")
        ours = points.pop(OURS.name)
        show(f"{title}, {limit}: our gain over each", paired_tests(points.sub(ours, axis=0)))


def show_ours(runs: pd.DataFrame) -> None:
    """Print the recommended problem's unlimited pick on each data set and kind of pool."""
    ours = runs[(runs["algorithm"] == OURS.name) & (runs["limit"] == "No limit")]
    points = means(ours, "points", "dataset", "kind")
    show("The unlimited pick: points", points)
    show("The unlimited pick: members", ours.groupby("kind")[["size"]].mean())
    points["All"] = points.mean(axis=1)
    show("The unlimited pick: gain over the whole pool", paired_tests(-points))


def show_mu(sweep: pd.DataFrame) -> None:
    """Compare each fixed mu, and the mu with the lowest cross-validated error, with mu = 0.5."""
    sweep = sweep.assign(points=points_above_pool(sweep))
    chosen = sweep.loc[sweep.groupby(["dataset", "kind"])["estimate"].idxmin()]
    show("How often each mu was chosen", pd.crosstab(chosen["kind"], chosen["mu"]))
    rules = pd.concat([sweep, chosen.assign(mu="chosen")])
    rules["mu"] = rules["mu"].astype(str)
    show("Choosing mu", rules.groupby("mu")[["points", "size"]].mean())
    show("Choosing mu: points by kind", means(rules, "points", "mu", "kind"))
    points = means(rules, "points", "dataset", "mu")
    default = points.pop("0.5")
    show("The gain over mu = 0.5", paired_tests(points.rsub(default, axis=0)))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--out", type=Path, default=ROOT / "results/unseen", help="keeps the runs, to resume from"
    )
    options = parser.parse_args()
    out = options.out / "tiny" if options.tiny else options.out
    measure(Source(options.data, options.tiny), out)
    runs = read_runs(out / "main")
    show_study("Main study", runs)
    show_ours(runs)
    show_mu(pd.read_csv(out / "mu.csv"))
    show_study("Few rows", read_runs(out / "few"))
    show_study("MDEP", read_runs(out / "mdep"))


if __name__ == "__main__":
    main()
