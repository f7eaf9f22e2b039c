"""Matches pandas objects by their labels. Anything else is read by position."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Data = TypeVar("Data")


def is_pandas(values: object) -> TypeGuard["pd.Series | pd.DataFrame"]:
    """Recognise a Series or DataFrame without loading pandas."""
    return hasattr(values, "iloc")


def is_numbering(labels: "pd.Index") -> bool:
    """Tell whether an index is 0, 1, 2, ..., which pandas gives to data without labels."""
    return labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels)))


class Axis:
    """An axis that several arguments share. The first argument with labels sets the order.

    Parameters
    ----------
    entries : str
        What error messages call the entries of the axis, such as "rows".
    strict : bool
        If False, an argument that has none of the axis's labels is read by position.
    """

    def __init__(self, entries: str, strict: bool = True) -> None:
        self.entries = entries
        self.strict = strict
        self.labels: pd.Index | None = None
        self.source = ""  # the argument that the labels come from

    def align(self, source: str, values: Data, axis: int = 0) -> Data:
        """Return `values` in this axis's order. A wrong length is left for the caller to refuse."""
        if not is_pandas(values) or axis >= values.ndim:
            return values
        own = values.axes[axis]
        wanted = self.labels
        if wanted is not None and (len(own) != len(wanted) or own.equals(wanted)):
            return values
        if wanted is None or (is_numbering(wanted) and not _is_permutation(own, wanted)):
            self.labels = own
            self.source = source
            return values

        if _is_permutation(own, wanted):
            if not is_numbering(own) and not is_numbering(wanted):
                return values.take(own.get_indexer(wanted), axis=axis)
            cause = "one counts 0, 1, 2, ... and may or may not follow the other's shuffle"
            fix = "Use .sort_index() to match by label"
        elif is_numbering(own) or (not self.strict and not own.isin(wanted).any()):
            return values
        else:
            extra = [*own.difference(wanted, sort=False), *wanted.difference(own, sort=False)]
            cause = f"only one has {extra[0]!r}" if extra else "labels repeat, in another order"
            fix = "Give both the same labels"
        raise ValueError(
            f"{source} and {self.source} label their {self.entries} differently: in the pandas "
            f"index, {cause}. {fix}, or .to_numpy() to match by position."
        )


def align_rows(**arguments: object) -> list[Any]:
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


def align_members(argument: str, values: Data, names: Sequence[str]) -> Data:
    """Put a Series, or the columns of a DataFrame, in the order of the members' `names`.

    The labels may be those names or the members' numbers. Anything but pandas is left as it is.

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
    own = values.axes[axis]
    wanted = pd.Index(names)
    texts = pd.Index([str(label) for label in own])
    if texts.is_unique and wanted.isin(texts).all():
        return values.take(texts.get_indexer(wanted), axis=axis)
    if not texts.isin(wanted).any() or is_numbering(own):
        numbers = pd.RangeIndex(len(names))
        if _is_permutation(own, numbers):
            return values.take(own.get_indexer(numbers), axis=axis)
        if tuple(names) == default_names(len(names)) or len(own) != len(names):
            return values  # It is read by position, and the caller refuses a wrong length.
    absent = wanted.difference(texts, sort=False)
    cause = f"has no value for member {absent[0]!r}" if absent.size else "repeats a label"
    raise ValueError(
        f"{argument} {cause}. Label it with the members' names, or use .to_numpy() to match by "
        "position."
    )


def default_names(n_members: int) -> tuple[str, ...]:
    return tuple(f"member_{member}" for member in range(n_members))


def _is_permutation(own: "pd.Index", wanted: "pd.Index") -> bool:
    """Tell whether two indexes hold the same labels, each of them once."""
    distinct = len(own) == len(wanted) and own.is_unique and wanted.is_unique
    return distinct and bool((own.get_indexer(wanted) >= 0).all())
