"""Trains an ensemble, and decides on which rows its members are scored."""

from collections.abc import Iterable
from itertools import takewhile
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import (
    BaseCrossValidator,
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
from pepd_pymoo._types import Index
from pepd_pymoo.estimator._rows import LabelledRows
from pepd_pymoo.estimator._settings import Settings
from pepd_pymoo.models._adapters import Adapter, adapter_for
from pepd_pymoo.models._wrappers import Unwrapped, unwrap
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._capacity import check_member_limit

Splits: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Index, Index]]
N_FOLDS = 5
VALIDATION_FRACTION = 0.25  # the default, where members must be scored on rows that are new to them


class Trained(NamedTuple):
    """A model that was trained here, and the rows on which to choose its members."""

    model: BaseEstimator
    rows: LabelledRows
    is_held_out: bool  # whether the members that answer for those rows were trained without them
    # Each member's answers for those rows, from clones that did not see them.
    cross_validated: np.ndarray | None = None


def train(
    estimator: BaseEstimator,
    rows: LabelledRows,
    validation_fraction: float | None,
    cv: Splits | None,
    settings: Settings,
    rng: np.random.Generator,
) -> Trained:
    """Fit a clone of `estimator`, with a hold-out or cross-validation where pruning needs one."""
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

    # On training rows, a member that memorises them would beat members of other kinds.
    folds = _folds(cv, rows, stratify) if mixed else []
    model = _fit(template, rows)
    tested = np.concatenate([np.empty(0, np.intp), *(test for _, test in folds)])
    if not rows.weights_or_ones()[tested].any():
        return Trained(model, rows, is_held_out=False)
    full = unwrap(model)
    answers = Parallel(settings.n_jobs)(
        delayed(_fold_answers)(template, rows.take(rest), rows.take(test), full)
        for rest, test in settings.progress("Training the folds", folds)
    )
    return Trained(model, rows.take(tested), is_held_out=True, cross_validated=np.hstack(answers))


def pool_from(training: Trained, adapter: Adapter, rows: LabelledRows, index: Index) -> Pool:
    """Return the ensemble's pool for `rows`, which are the rows `index` of `training.rows`."""
    options: dict[str, Any] = {"sample_weight": rows.weights}
    if not adapter.is_regression and rows.y.ndim == 1:
        options["classes"] = training.model.classes_
    if training.cross_validated is None:
        return Pool.from_estimator(adapter.model, rows.X, rows.y, **options)
    answers = training.cross_validated[:, index]
    options.update(names=adapter.names(), member_weights=adapter.weights())
    if adapter.is_regression:
        return Pool.from_values(answers, rows.y, **options)
    if adapter.is_soft():
        return Pool.from_probabilities(answers, rows.y, **options)
    return Pool(answers, rows.y, **options)


def _fold_answers(
    template: BaseEstimator, rest: LabelledRows, test: LabelledRows, full: Unwrapped
) -> np.ndarray:
    """Train on `rest`, and return each member's answers for `test` in the `full` model's terms."""
    fold = unwrap(_fit(template, rest))
    classes = getattr(full.ensemble, "classes_", None)
    pool = Pool.from_estimator(fold.ensemble, fold.transform(test.X), test.y, classes=classes)
    if pool.values is not None:  # Each fold has fitted a target transformer of its own.
        return full.encode(fold.decode(pool.values))
    if not fold.adapter.is_soft():
        return pool.classes[pool.votes]
    return np.eye(pool.n_classes)[pool.votes] if pool.probabilities is None else pool.probabilities


def _check_member_count(ensemble: BaseEstimator) -> None:
    """Refuse too many members before any time is spent on training them."""
    count = getattr(ensemble, "n_estimators", len(_listed_members(ensemble)))
    if isinstance(count, Integral):
        check_member_limit("estimator", int(count))


def _listed_members(ensemble: BaseEstimator) -> list[BaseEstimator]:
    """Return the unfitted members of a Voting model. Other ensembles list none."""
    return [member for _, member in getattr(ensemble, "estimators", ()) if member != "drop"]


def _seeded(estimator: BaseEstimator, rng: np.random.Generator) -> BaseEstimator:
    """Return a clone with a seed wherever the user gave none."""
    template = clone(estimator)
    seeds = {
        name: int(rng.integers(np.iinfo(np.int32).max))
        for name, value in template.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return template.set_params(**seeds)


def _fit(template: BaseEstimator, rows: LabelledRows) -> BaseEstimator:
    keyword = None if rows.weights is None else _weight_keyword(template)
    options = {keyword: rows.weights} if keyword else {}
    return clone(template).fit(rows.X, rows.y, **options)


def _weight_keyword(model: BaseEstimator) -> str | None:
    """Return the name under which `fit` takes the weights, or None if it has declined them."""
    unwrapped = unwrap(model)
    if get_config()["enable_metadata_routing"]:
        is_consumed = get_routing_for_object(model).consumes("fit", ["sample_weight"])
        if not is_consumed and _declines_weights(unwrapped.ensemble):
            return None
        return "sample_weight"
    # A calibrator takes the weights itself.
    layers = takewhile(lambda layer: layer is not unwrapped.calibrator, unwrapped.layers)
    steps = [layer.steps[-1][0] for layer in layers if isinstance(layer, Pipeline)]
    return "__".join([*steps, "sample_weight"])


def _declines_weights(ensemble: BaseEstimator) -> bool:
    """Tell whether the ensemble or a member has ``set_fit_request(sample_weight=False)``."""
    parts = _listed_members(ensemble) or [getattr(ensemble, "estimator", None), ensemble]
    for part in parts:
        fit = getattr(get_routing_for_object(part), "fit", None)
        if getattr(fit, "requests", {}).get("sample_weight") is False:
            return True
    return False


def _hold_out(
    y: np.ndarray,
    stratify: bool,
    groups: np.ndarray | None,
    fraction: float,
    rng: np.random.Generator,
) -> tuple[Index, Index]:
    """Split off whole groups, or else a stratified share. Training keeps every class."""
    if not isinstance(fraction, Real) or not 0 < float(fraction) < 1:
        raise ValueError(f"validation_fraction must lie between 0 and 1; got {fraction!r}.")
    strata = y if stratify else np.zeros(len(y))
    if groups is not None:
        return _hold_out_groups(strata, groups, float(fraction), rng)
    n_spare = len(y) - len(np.unique(strata))
    if not n_spare:
        raise ValueError(
            f"validation_fraction needs a row that training can spare, but of the {len(y)} "
            "sample(s) none is. Give more rows, or leave validation_fraction out."
        )
    count = min(max(round(float(fraction) * len(y)), 1), n_spare)
    order = stratified_order(strata, rng)
    return np.sort(order[:-count]), np.sort(order[-count:])


def _hold_out_groups(
    strata: np.ndarray, groups: np.ndarray, fraction: float, rng: np.random.Generator
) -> tuple[Index, Index]:
    splitter = GroupShuffleSplit(1, test_size=fraction, random_state=int(rng.integers(2**31)))
    rest, held_out = next(splitter.split(strata, groups=groups))
    # A class that training would lack gets one of its groups back.
    classes, first_rows = np.unique(strata, return_index=True)
    needed = groups[first_rows[~np.isin(classes, strata[rest])]]
    held_out = held_out[~np.isin(groups[held_out], needed)]
    if not held_out.size:
        raise ValueError(
            "validation_fraction needs a group that training can spare, but those drawn hold "
            "classes that no other has. Give more groups, or a larger validation_fraction."
        )
    return np.delete(np.arange(len(strata)), held_out), held_out


def _folds(cv: Splits | None, rows: LabelledRows, stratify: bool) -> list[tuple[Index, Index]]:
    """Split as scikit-learn's stacking does: unshuffled, unlike a pool's `split_rows`.

    A class with fewer rows than there are folds stays in training.
    """
    groups = rows.groups
    if not isinstance(cv, Integral | None):
        return list(check_cv(cv).split(rows.X, rows.y, groups))
    strata = rows.y if stratify else np.zeros(len(rows.y))
    _, codes, counts = np.unique(strata, return_inverse=True, return_counts=True)
    if cv is not None:
        n_folds = int(cv)
    elif groups is not None:
        n_folds = min(N_FOLDS, counts.max(), len(np.unique(groups)))
        if n_folds < 2:
            raise ValueError("groups must hold two groups or more, to keep one out of training.")
    else:
        n_folds = min(N_FOLDS, counts.max())
        if n_folds < 2:
            return []
    spare = np.flatnonzero(counts[codes] >= min(n_folds, counts.max()))
    if groups is None:
        splitter = StratifiedKFold(n_folds) if stratify else KFold(n_folds)
        parts = splitter.split(spare, codes[spare])
    else:
        splitter = StratifiedGroupKFold(n_folds) if stratify else GroupKFold(n_folds)
        parts = splitter.split(spare, codes[spare], groups[spare])
    tests = [spare[test] for _, test in parts if test.size]
    return [(np.delete(np.arange(len(codes)), test), test) for test in tests]
