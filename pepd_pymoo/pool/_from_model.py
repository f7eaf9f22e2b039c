"""Collects the answers of a fitted ensemble's members into a pool."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._alignment import align_rows
from pepd_pymoo._inputs._arguments import check_names, read_y
from pepd_pymoo.models._polling import Poll
from pepd_pymoo.pool._answers import check_probabilities
from pepd_pymoo.pool._axes import PoolAxes
from pepd_pymoo.pool._builder import VoteCollector, collect_values
from pepd_pymoo.pool._capacity import check_probability_limit


def fields_from_model(
    estimator: Any, X: Any, y: Any, voting: str, names: Any, classes: Any, sample_weight: Any
) -> dict[str, Any]:
    """Return the fields of the pool that `Pool.from_estimator` describes."""
    poll = Poll(estimator)
    adapter = poll.adapter
    _check_rows(X, y)
    X, y, sample_weight = align_rows(X=X, y=y, sample_weight=sample_weight)
    weights = None if voting == "hard" else adapter.weights()
    members: Any = adapter.members
    if (own_names := adapter.names()) is not None:
        members = dict(zip(check_names(own_names, len(members)), members, strict=True))
    axes = PoolAxes("estimator", members, y, names, weights, sample_weight)

    if adapter.is_regression:
        if voting == "hard" or classes is not None:
            raise ValueError("Regressors are averaged: leave out voting and classes.")
        return collect_values(axes, poll.answers("predict", X, axes.describe))

    votes = VoteCollector(axes, classes)
    known = [poll.known_labels(at, axes.y.shape, axes.describe) for at in range(len(members))]
    votes.declare(known)
    if voting == "hard" or (voting == "auto" and not adapter.is_soft()):
        for member, answer in enumerate(poll.answers("predict", X, axes.describe)):
            votes.add_labels(member, *poll.decode(member, answer))
        return votes.close()

    # The whole pool is held to the limit only once a member turns out not to be one-hot.
    check_probability_limit("estimator", axes.y.size * len(votes.codes))
    for member, model in enumerate(adapter.members):
        if known[member] is None or not hasattr(model, "predict_proba"):
            raise ValueError(
                f"{axes.describe(member)} needs predict_proba and classes_ for a soft vote. "
                "Use voting='hard'."
            )
    for member, answer in enumerate(poll.answers("predict_proba", X, axes.describe)):
        if poll.has_outputs(member) and isinstance(answer, list):
            joined = _join(axes.describe(member), answer, len(axes.y), adapter.classes(member))
            votes.add_checked(member, joined)
        else:
            votes.add_probabilities(member, answer, [0, 1] if axes.y.ndim == 2 else known[member])
    return votes.close()


def _check_rows(X: Any, y: Any) -> None:
    if shape := getattr(X, "shape", None):
        n_rows = shape[0]
    elif isinstance(X, Sequence) and not isinstance(X, str):
        n_rows = len(X)
    else:
        raise TypeError(f"X must be an array, DataFrame or list of rows; got {type(X).__name__}.")
    if n_rows != (n_samples := len(read_y(y))):
        raise ValueError(f"X has {n_rows} rows, but y has {n_samples}. Pass the same rows.")


def _join(source: str, answer: list[Any], n_rows: int, classes: list[Any]) -> NDArray[np.float64]:
    """Join a table per output, one column wide if the output was constant, into (n_cells, 2)."""
    joined = np.zeros((n_rows, len(classes), 2))
    for output, (table, columns) in enumerate(zip(answer, classes, strict=True)):
        checked = check_probabilities(source, table, (n_rows,), len(columns))
        joined[:, output, np.intp(columns)] = checked
    return joined.reshape(-1, 2)
