"""False alarms and detections of the check that `blend` makes of its members."""

import warnings
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from data_sets import CLASSIFICATION, REGRESSION, Source, new_parser
from sklearn import dummy, ensemble, linear_model, neighbors, tree
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from pepd_pymoo import Pool
from pepd_pymoo.blending._sense import check_members

SETS = [name for name in CLASSIFICATION + REGRESSION if name != "letter"]
MOST_ROWS = 1200
FEW_ROWS = 150
DRAWS = 10
Members = dict[str, np.ndarray]


def trained(X: np.ndarray, y: np.ndarray) -> tuple[Members, Members]:
    """Return seven models' out-of-fold predictions, and two models' for their training rows."""
    regression = y.dtype == float
    X = scale(SimpleImputer().fit_transform(X))
    kind = "Regressor" if regression else "Classifier"
    method = "predict" if regression else "predict_proba"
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
    return honest, leaked


def variants(
    honest: Members, leaked: Members, y: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, Members]]:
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


def measure(source: Source) -> dict[tuple[str, str], list[bool]]:
    rng = np.random.default_rng(0)
    flags = defaultdict(list)
    for name in source.names(SETS, "wine", "progression"):
        X, y = source.rows(name)
        if y.dtype != float:
            y = np.unique(y, return_inverse=True)[1]
        sample = rng.permutation(len(y))[:MOST_ROWS]
        y = y[sample]
        honest, leaked = trained(X[sample], y)
        for kind, members in variants(honest, leaked, y, rng):
            flags[kind, "all rows"].append(is_flagged(members, y, np.arange(len(y))))
            for _ in range(1 if source.tiny else DRAWS):
                rows = rng.permutation(len(y))[:FEW_ROWS]
                flags[kind, f"{FEW_ROWS} rows"].append(is_flagged(members, y, rows))
    return flags


def main() -> None:
    options = new_parser(__doc__).parse_args()
    with warnings.catch_warnings(action="ignore"):  # Many of these members are bad on purpose.
        flags = measure(Source(options.data, options.tiny))
    for (kind, rows), found in sorted(flags.items()):
        print(f"{kind:45} {rows}: {sum(found)} of {len(found)}")


if __name__ == "__main__":
    main()
