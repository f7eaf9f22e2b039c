"""Matches pandas objects by their labels. Anything else is read by position."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def is_pandas(values: Any) -> bool:
    """Recognise a Series or DataFrame without loading pandas."""
    return hasattr(values, "iloc")


def is_numbering(labels: Any) -> bool:
    """Tell whether an index is 0, 1, 2, ..., which pandas gives to data without labels."""
    return labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels)))


class Axis:
    """An axis that several arguments share. The first one with labels sets the order.

    Unless `strict`, labels that have nothing in common with these are read by position.
    """

    def __init__(self, entries: str, strict: bool = True) -> None:
        self.entries, self.strict, self.source = entries, strict, ""
        self.labels: Any = None

    def align(self, source: str, values: Any, axis: int = 0) -> Any:
        """Return `values` in this axis's order. A wrong length is left for the caller to refuse."""
        if not is_pandas(values) or axis >= values.ndim:
            return values
        own, wanted = values.axes[axis], self.labels
        if wanted is not None and (len(own) != len(wanted) or own.equals(wanted)):
            return values
        if wanted is None or (is_numbering(wanted) and not _shuffles(own, wanted)):
            self.source, self.labels = source, own
            return values
        if not _shuffles(own, wanted):
            if is_numbering(own) or not (self.strict or own.isin(wanted).any()):
                return values
            odd = [*own.difference(wanted, sort=False), *wanted.difference(own, sort=False)]
            cause = f"only one has {odd[0]!r}" if odd else "labels repeat, in another order"
            fix = "Give both the same labels"
        elif is_numbering(own) or is_numbering(wanted):
            cause = "one counts 0, 1, 2, ... and may or may not follow the other's shuffle"
            fix = "Use .sort_index() to match by label"
        else:
            return values.take(own.get_indexer(wanted), axis=axis)
        raise ValueError(
            f"{source} and {self.source} label their {self.entries} differently: in the pandas "
            f"index, {cause}. {fix}, or .to_numpy() to match by position."
        )


def align_rows(**arguments: Any) -> list[Any]:
    """Return the arguments, with the rows of all pandas objects in the order of the first.

    Examples
    --------
    >>> import pandas as pd
    >>> X, y = align_rows(X=pd.DataFrame({"x": {"a": 1, "b": 2}}), y=pd.Series({"b": 0, "a": 1}))
    >>> y.tolist()
    [1, 0]
    """
    rows = Axis("rows")
    return [rows.align(argument, values) for argument, values in arguments.items()]


def align_members(argument: str, values: Any, names: Sequence[str]) -> Any:
    """Return `values` in the order of `names`, if it is a Series, or a frame of a column each.

    Examples
    --------
    >>> import pandas as pd
    >>> align_members("mask", pd.Series({"svm": True, "tree": False}), ["tree", "svm"]).tolist()
    [False, True]
    """
    if not is_pandas(values):
        return values
    import pandas as pd

    axis = values.ndim - 1
    own, wanted = values.axes[axis], pd.Index(names)
    texts = pd.Index([str(label) for label in own])
    if texts.is_unique and wanted.isin(texts).all():
        return values.take(texts.get_indexer(wanted), axis=axis)
    numbers = pd.RangeIndex(len(names))
    if not texts.isin(wanted).any() or is_numbering(own):
        if _shuffles(own, numbers):
            return values.take(own.get_indexer(numbers), axis=axis)
        if tuple(names) == default_names(len(names)) or len(own) != len(names):
            return values
    absent = wanted.difference(texts, sort=False)
    cause = f"has no value for member {absent[0]!r}" if absent.size else "repeats a label"
    raise ValueError(
        f"{argument} {cause}. Label it with the members' names, or use .to_numpy() to match by "
        "position."
    )


def default_names(n_members: int) -> tuple[str, ...]:
    return tuple(f"member_{member}" for member in range(n_members))


def _shuffles(own: Any, wanted: Any) -> bool:
    """Tell whether two indexes hold the same labels, each of them once."""
    distinct = len(own) == len(wanted) and own.is_unique and wanted.is_unique
    return distinct and bool((own.get_indexer(wanted) >= 0).all())
