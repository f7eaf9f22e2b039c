"""Trains an ensemble, and decides which rows judge its members."""

from itertools import takewhile
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed

from pepd_pymoo._strata import stratified_order
from pepd_pymoo.estimator._rows import LabelledRows
from pepd_pymoo.estimator._settings import Settings
from pepd_pymoo.models._adapters import Adapter, adapter_for
from pepd_pymoo.models._wrappers import Unwrapped, unwrap
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._capacity import MAX_MEMBERS

Index = NDArray[np.intp]
N_FOLDS = 5
VALIDATION_FRACTION = 0.25  # where members are judged by labels, unless the user gives one


class Trained(NamedTuple):
    """A model that was trained here, and the rows on which to choose its members."""

    model: Any
    rows: LabelledRows
    is_held_out: bool  # whether the answers for those rows come from training on others
    # Each member's answers for those rows, from clones that did not see them.
    cross_validated: NDArray[Any] | None = None


def train(
    estimator: Any,
    rows: LabelledRows,
    validation_fraction: float | None,
    cv: Any,
    settings: Settings,
    rng: np.random.Generator,
) -> Trained:
    """Fit a clone of `estimator`."""
    template = _seeded(estimator, rng)
    ensemble = unwrap(template).ensemble
    mixed = adapter_for(ensemble).mixed
    _check_member_count(ensemble)
    stratify = is_classifier(template) and rows.y.ndim == 1
    # Synthetic rows can stand in for new ones under a tolerance, but only for one output.
    needs_new_rows = not settings.auto or (settings.tolerance is not None and rows.y.ndim > 1)
    if validation_fraction is None and needs_new_rows and not mixed:
        validation_fraction = VALIDATION_FRACTION
    if validation_fraction is not None:
        rest, held_out = _hold_out(rows.y, stratify, rows.groups, validation_fraction, rng)
        return Trained(_fit(template, rows.take(rest)), rows.take(held_out), is_held_out=True)

    # Members of different kinds would be rewarded for memorising the rows.
    folds = _folds(cv, rows, stratify) if mixed else []
    model = _fit(template, rows)
    judged = np.concatenate([np.empty(0, np.intp), *(test for _, test in folds)])
    if not rows.weights_or_ones()[judged].any():
        return Trained(model, rows, is_held_out=False)
    full = unwrap(model)
    answers = Parallel(settings.n_jobs)(
        delayed(_answers)(template, rows.take(rest), rows.take(test), full)
        for rest, test in settings.progress("Training the folds", folds)
    )
    return Trained(model, rows.take(judged), is_held_out=True, cross_validated=np.hstack(answers))


def pool_from(training: Trained, adapter: Adapter, rows: LabelledRows, index: Index) -> Pool:
    """Return the ensemble's pool for the `rows` that `index` picks from the training's."""
    options: dict[str, Any] = {"sample_weight": rows.weights}
    if not adapter.is_regression and rows.y.ndim == 1:
        options["classes"] = training.model.classes_
    if training.cross_validated is None:
        return Pool.from_estimator(adapter.model, rows.X, rows.y, **options)
    make = Pool.from_probabilities if adapter.is_soft() else Pool
    return (Pool.from_values if adapter.is_regression else make)(
        training.cross_validated[:, index],
        rows.y,
        names=adapter.names(),
        member_weights=adapter.weights(),
        **options,
    )


def _answers(
    template: Any, rest: LabelledRows, test: LabelledRows, full: Unwrapped
) -> NDArray[Any]:
    fold, classes = unwrap(_fit(template, rest)), getattr(full.ensemble, "classes_", None)
    pool = Pool.from_estimator(fold.ensemble, fold.transform(test.X), test.y, classes=classes)
    if pool.values is not None:  # Each fold has fitted a target transformer of its own.
        return full.encode(fold.decode(pool.values))
    if not fold.adapter.is_soft():
        return pool.classes[pool.votes]
    return np.eye(pool.n_classes)[pool.votes] if pool.probabilities is None else pool.probabilities


def _check_member_count(ensemble: Any) -> None:
    members = [member for _, member in getattr(ensemble, "estimators", ()) if member != "drop"]
    count = getattr(ensemble, "n_estimators", len(members))
    if isinstance(count, Integral) and int(count) > MAX_MEMBERS:
        raise ValueError(f"estimator has {count:,} members; the limit is {MAX_MEMBERS:,}.")


def _seeded(estimator: Any, rng: np.random.Generator) -> Any:
    """Return a clone with a seed wherever the user gave none."""
    template = clone(estimator)
    seeds = {
        name: int(rng.integers(np.iinfo(np.int32).max))
        for name, value in template.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return template.set_params(**seeds)


def _fit(template: Any, rows: LabelledRows) -> Any:
    keyword = None if rows.weights is None else _weight_keyword(template)
    return clone(template).fit(rows.X, rows.y, **{keyword: rows.weights} if keyword else {})


def _weight_keyword(model: Any) -> str | None:
    """Return the name under which `fit` takes the weights, or None if it has declined them."""
    unwrapped = unwrap(model)
    if get_config()["enable_metadata_routing"]:
        routing = get_routing_for_object(model)
        if routing.consumes("fit", ["sample_weight"]):
            return "sample_weight"
        last = unwrapped.ensemble
        parts = [part for _, part in getattr(last, "estimators", ()) if part != "drop"]
        requests = map(get_routing_for_object, parts or [getattr(last, "estimator", None), last])
        wishes = (getattr(getattr(each, "fit", None), "requests", {}) for each in requests)
        return (
            None if any(wish.get("sample_weight") is False for wish in wishes) else "sample_weight"
        )
    # A calibrator takes the weights itself.
    layers = takewhile(lambda layer: layer is not unwrapped.calibrator, unwrapped.layers)
    steps = [layer.steps[-1][0] for layer in layers if isinstance(layer, Pipeline)]
    return "__".join([*steps, "sample_weight"])


def _hold_out(
    y: NDArray[Any], stratify: bool, groups: Any, fraction: Any, rng: np.random.Generator
) -> tuple[Index, Index]:
    """Split off whole groups, or else a stratified share. Training keeps every class."""
    if not isinstance(fraction, Real) or not 0 < float(fraction) < 1:
        raise ValueError(f"validation_fraction must lie between 0 and 1; got {fraction!r}.")
    strata = y if stratify else np.zeros(len(y))
    if groups is not None:
        return _hold_out_groups(strata, groups, float(fraction), rng)
    if not (n_spare := len(y) - len(np.unique(strata))):
        raise ValueError(
            f"validation_fraction needs a row that training can spare, but of the {len(y)} "
            "sample(s) none is. Give more rows, or leave validation_fraction out."
        )
    count = min(max(round(float(fraction) * len(y)), 1), n_spare)
    order = stratified_order(strata, rng)
    return np.sort(order[:-count]), np.sort(order[-count:])


def _hold_out_groups(
    strata: NDArray[Any], groups: NDArray[Any], fraction: float, rng: np.random.Generator
) -> tuple[Index, Index]:
    splitter = GroupShuffleSplit(1, test_size=fraction, random_state=int(rng.integers(2**31)))
    rest, held_out = next(splitter.split(strata, groups=groups))
    classes, first_rows = np.unique(strata, return_index=True)
    needed = groups[first_rows[~np.isin(classes, strata[rest])]]
    held_out = held_out[~np.isin(groups[held_out], needed)]
    if not held_out.size:
        raise ValueError(
            "validation_fraction needs a group that training can spare, but those drawn hold "
            "classes that no other has. Give more groups, or a larger validation_fraction."
        )
    return np.delete(np.arange(len(strata)), held_out), held_out


def _folds(cv: Any, rows: LabelledRows, stratify: bool) -> list[tuple[Index, Index]]:
    """Split as scikit-learn's stacking does. A class too small to split stays in training."""
    groups = rows.groups
    if not isinstance(cv, Integral | None):
        return list(check_cv(cv).split(rows.X, rows.y, groups))
    strata = rows.y if stratify else np.zeros(len(rows.y))
    _, codes, counts = np.unique(strata, return_inverse=True, return_counts=True)
    n_folds: Any = cv
    if cv is None:
        n_folds = min(N_FOLDS, counts.max(), N_FOLDS if groups is None else len(np.unique(groups)))
        if n_folds < 2 and groups is None:
            return []
    kinds = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
    splitter = kinds[stratify](n_folds)
    spare = np.flatnonzero(counts[codes] >= min(n_folds, counts.max()))
    parts = splitter.split(spare, codes[spare], None if groups is None else groups[spare])
    tests = [spare[test] for _, test in parts if test.size]
    return [(np.delete(np.arange(len(codes)), test), test) for test in tests]
