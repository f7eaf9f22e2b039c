"""False alarms and detections of the check that `blend` makes: python benchmarks/sense.py DATA"""

import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pools import load
from sklearn import dummy, ensemble, linear_model, neighbors, tree
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from pepd_pymoo import Pool
from pepd_pymoo.blending._sense import check_members

MOST_ROWS, DRAWS = 1200, 10
CLASSIFICATION = "credit-g diabetes heart ionosphere kr-vs-kp magic segment spambase vehicle vote"
Members = dict[str, np.ndarray]
rng = np.random.default_rng(0)


def trained(X: np.ndarray, y: np.ndarray, regression: bool) -> tuple[Members, Members]:
    """Return seven models' out-of-fold predictions, and two models' for their training rows."""
    rows = rng.permutation(len(y))[:MOST_ROWS]
    X, y = scale(SimpleImputer().fit_transform(X[rows])), y[rows]
    kind, method = ("Regressor", "predict") if regression else ("Classifier", "predict_proba")
    linear = linear_model.Ridge() if regression else linear_model.LogisticRegression()
    models = {
        "forest": getattr(ensemble, f"RandomForest{kind}")(25, max_features="sqrt", random_state=0),
        "tree": getattr(tree, f"DecisionTree{kind}")(random_state=0),
        "stump": getattr(tree, f"DecisionTree{kind}")(max_depth=1, random_state=0),
        "near": getattr(neighbors, f"KNeighbors{kind}")(3),
        "far": getattr(neighbors, f"KNeighbors{kind}")(40),
        "linear": linear,
        "constant": getattr(dummy, f"Dummy{kind}")(),
    }
    honest = {name: cross_val_predict(m, X, y, cv=3, method=method) for name, m in models.items()}
    leaked = {name: getattr(models[name].fit(X, y), method)(X) for name in ("forest", "tree")}
    return honest | {"y": y}, leaked


def libraries(data: Path) -> Iterator[tuple[Members, Members]]:
    for name in CLASSIFICATION.split():
        X, labels = load(data, name)
        yield trained(X, np.unique(labels, return_inverse=True)[1], regression=False)
    for file in sorted((data / "regression").glob("*.csv")):
        table = pd.read_csv(file)
        y = table.pop("target").to_numpy(float)
        yield trained(table.to_numpy(float), y, regression=True)
    table = pd.read_csv(data / "predictions" / "adult.csv")
    y = table.pop("target").to_numpy()
    yield {name: np.column_stack([1 - p, p]) for name, p in table.items()} | {"y": y}, {}


def variants(honest: Members, leaked: Members, y: np.ndarray) -> Iterator[tuple[str, Members]]:
    """Yield libraries by their kind. A member at fault is called "odd"."""
    regression = y.dtype.kind == "f"
    truth = y if regression else np.eye(y.max() + 1)[y]
    best, *rest = sorted(honest.values(), key=lambda own: np.mean((own - truth) ** 2))
    noise = {f"noise {at}": rng.permutation(best) for at in range(10)}
    others = {str(at): own for at, own in enumerate(rest)}
    yield "Honest: all members", honest
    yield "Honest: the best and the three worst", dict(list(others.items())[-3:], best=best)
    yield "Honest: all, and ten that know nothing", honest | noise
    yield "Honest: the best, and ten that know nothing", noise | {"best": best}
    yield "Honest: only ten that know nothing", noise
    if regression:
        yield "Scale: logarithm", others | {"odd": np.log1p(best.clip(0))}
        yield "Scale: times 100", others | {"odd": 100 * best}
        yield "Scale: standardised", others | {"odd": (best - y.mean()) / y.std()}
    else:
        yield "Reversed classes", others | {"odd": best[:, ::-1]}
    for name, own in leaked.items():
        yield f"Leak: {name}, {'values' if regression else 'classes'}", honest | {"odd": own}


def is_flagged(members: Members, y: np.ndarray, rows: np.ndarray) -> bool:
    """Tell whether the odd member is named or, if there is none, whether anything is said."""
    members = {name: own[rows] for name, own in members.items()}
    if y.dtype.kind == "f":
        pool = Pool.from_values(members, y[rows])
    else:
        pool = Pool.from_probabilities(members, y[rows], classes=range(y.max() + 1))
    try:
        said = " ".join(check_members(pool)[1])
    except ValueError as error:
        said = str(error)
    return "'odd'" in said if "odd" in members else bool(said)


def main(data: Path) -> None:
    flags = defaultdict(list)
    for honest, leaked in libraries(data):
        y = honest.pop("y")
        for kind, members in variants(honest, leaked, y):
            flags[kind, "all rows"].append(is_flagged(members, y, np.arange(len(y))))
            for _ in range(DRAWS):
                flags[kind, "150 rows"].append(
                    is_flagged(members, y, rng.permutation(len(y))[:150])
                )
    for (kind, rows), found in sorted(flags.items()):
        print(f"{kind:45} {rows}: {sum(found)} of {len(found)}")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main(Path(sys.argv[1]))
