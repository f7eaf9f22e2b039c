"""What a model costs to store and to run."""

import pickle
from collections.abc import Callable, Mapping
from functools import partial
from time import perf_counter
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from pepd_pymoo.models._adapters import Adapter, Model
from pepd_pymoo.models._wrappers import Unwrapped, unwrap

COST_UNITS = ("bytes", "nodes", "seconds")
Costs: TypeAlias = str | ArrayLike | Mapping[str, float]  # a unit, or a number for each member
PICKLE_PROTOCOLS = (4, 5)  # Python's defaults before and from 3.14. Either can be the longer.
N_TIMINGS = 3
LONG_ENOUGH = 0.2  # seconds. A call that takes this long is timed only once.


def count_bytes(model: object, protocol: int = pickle.HIGHEST_PROTOCOL) -> int:
    """Return the length of the model's pickle, without holding it in memory."""
    sizes: list[int] = []
    sink = SimpleNamespace(write=lambda chunk: sizes.append(memoryview(chunk).nbytes))
    pickle.dump(model, sink, protocol)
    return sum(sizes)


def count_members(model: Unwrapped) -> float:
    """Return the number of members that vote in a model, or NaN if it has none."""
    if model.calibrator is not None:
        folds = model.calibrator.calibrated_classifiers_
        return sum(count_members(unwrap(fold.estimator)) for fold in folds)
    if hasattr(model.ensemble, "pruned_estimator_"):
        return count_members(unwrap(model.ensemble.pruned_estimator_))
    return len(model.adapter.members) if model.has_members else np.nan


def count_nodes(model: Model) -> int:
    """Return the number of nodes in a scikit-learn tree, or in an ensemble of them."""
    unwrapped = unwrap(model)
    if (calibrator := unwrapped.calibrator) is not None:
        return count_nodes([fold.estimator for fold in calibrator.calibrated_classifiers_])
    model = unwrapped.ensemble
    if isinstance(model, list | np.ndarray):
        return sum(map(count_nodes, model))
    if hasattr(model, "estimators_"):
        return count_nodes(model.estimators_)
    if hasattr(model, "tree_"):
        return model.tree_.node_count
    raise ValueError(
        f"costs='nodes' needs scikit-learn trees, but the model holds a {type(model).__name__}. "
        "Use costs='bytes', or give a number per member."
    )


def count_seconds(call: Callable[[], object]) -> float:
    """Return the least time that a few calls take."""
    seconds: list[float] = []
    while len(seconds) < N_TIMINGS and min(seconds, default=0) < LONG_ENOUGH:
        start = perf_counter()
        call()
        seconds.append(perf_counter() - start)
    return min(seconds)


def member_costs(costs: Costs | None, adapter: Adapter, X: object, soft: bool) -> Any:
    """Measure each member if `costs` is a unit. Anything else is left for the problem to check."""
    if not isinstance(costs, str):
        return costs
    if costs == "bytes":
        return [count_bytes(member) for member in adapter.members]
    if costs == "nodes":
        return [count_nodes(member) for member in adapter.members]
    X = adapter.prepare(X)
    method = "predict_proba" if soft else "predict"
    members = range(len(adapter.members))
    return [count_seconds(partial(adapter.ask, member, method, X)) for member in members]


def whole_cost(unit: str, model: BaseEstimator, X: object) -> float:
    """Return the bytes or seconds of a model, including its wrappers."""
    if unit == "seconds":
        return count_seconds(partial(model.predict, X))
    return max(count_bytes(model, protocol) for protocol in PICKLE_PROTOCOLS)
