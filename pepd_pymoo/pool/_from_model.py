"""Collects the answers of a fitted ensemble's members into a pool."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from pepd_pymoo._inputs._alignment import align_rows
from pepd_pymoo._inputs._arguments import check_names, read_y
from pepd_pymoo._types import Floats
from pepd_pymoo.models._polling import Poll
from pepd_pymoo.models._wrappers import Model
from pepd_pymoo.pool._answers import check_probabilities
from pepd_pymoo.pool._axes import PoolAxes
from pepd_pymoo.pool._builder import VoteCollector, collect_values
from pepd_pymoo.pool._capacity import check_probability_limit
from pepd_pymoo.pool._record import Fields


def fields_from_model(
    estimator: Model,
    X: object,
    y: object,
    voting: str,
    names: Iterable[object] | None,
    classes: object,
    sample_weight: object,
) -> Fields:
    """Return the fields of the pool that `Pool.from_estimator` describes."""
    poll = Poll(estimator)
    adapter = poll.adapter
    _check_rows(X, y)
    X, y, sample_weight = align_rows(X=X, y=y, sample_weight=sample_weight)
    weights = None if voting == "hard" else adapter.weights()
    own_names = adapter.names()
    members: object = adapter.members
    if own_names is not None:
        checked_names = check_names(own_names, len(adapter.members))
        members = dict(zip(checked_names, adapter.members, strict=True))
    axes = PoolAxes("estimator", members, y, names, weights, sample_weight)

    if adapter.is_regression:
        if voting == "hard" or classes is not None:
            raise ValueError("Regressors are averaged: leave out voting and classes.")
        return collect_values(axes, poll.answers("predict", X, axes.describe))

    votes = VoteCollector(axes, classes)
    known = [
        poll.known_labels(member, axes.y.shape, axes.describe) for member in range(len(axes.names))
    ]
    votes.declare(known)
    if voting == "hard" or (voting == "auto" and not adapter.is_soft()):
        for member, answer in enumerate(poll.answers("predict", X, axes.describe)):
            votes.add_labels(member, *poll.decode(member, answer))
    else:
        _add_probabilities(votes, poll, X, axes, known)
    return votes.finish()


def _add_probabilities(
    votes: VoteCollector,
    poll: Poll,
    X: object,
    axes: PoolAxes,
    known: Sequence[list[Hashable] | None],
) -> None:
    """Add what each member's `predict_proba` returns. `known` holds each member's classes."""
    adapter = poll.adapter
    # The whole pool is held to the limit only once a member turns out not to be one-hot.
    check_probability_limit("estimator", axes.y.size * len(votes.codes))
    columns: list[list[Hashable]] = []
    for member, (model, own) in enumerate(zip(adapter.members, known, strict=True)):
        if own is None or not hasattr(model, "predict_proba"):
            raise ValueError(
                f"{axes.describe(member)} needs predict_proba and classes_ for a soft vote. "
                "Use voting='hard'."
            )
        columns.append([0, 1] if axes.y.ndim == 2 else own)
    for member, answer in enumerate(poll.answers("predict_proba", X, axes.describe)):
        if poll.has_outputs(member) and isinstance(answer, list):
            source = axes.describe(member)
            joined = _join_outputs(source, answer, len(axes.y), adapter.classes(member))
            votes.add_checked(member, joined)
        else:
            votes.add_probabilities(member, answer, columns[member])


def _check_rows(X: object, y: object) -> None:
    if shape := getattr(X, "shape", None):
        n_rows = shape[0]
    elif isinstance(X, Sequence) and not isinstance(X, str):
        n_rows = len(X)
    else:
        raise TypeError(f"X must be an array, DataFrame or list of rows; got {type(X).__name__}.")
    n_samples = len(read_y(y))
    if n_rows != n_samples:
        raise ValueError(f"X has {n_rows} rows, but y has {n_samples}. Pass the same rows.")


def _join_outputs(
    source: str, answer: list[object], n_rows: int, classes: Sequence[np.ndarray]
) -> Floats:
    """Join a multi-output model's tables, one for each output, into shape (n_cells, 2).

    The table of an output that was constant in training has a single column.
    """
    joined = np.zeros((n_rows, len(classes), 2))
    for output, (table, columns) in enumerate(zip(answer, classes, strict=True)):
        checked = check_probabilities(source, table, (n_rows,), len(columns))
        joined[:, output, np.intp(columns)] = checked
    return joined.reshape(-1, 2)
