"""Labels of any type, read into indices and the distinct labels behind them."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from numbers import Number
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from pepd_pymoo._types import Index

if TYPE_CHECKING:
    from pandas.api.extensions import ExtensionArray

Array: TypeAlias = "np.ndarray | ExtensionArray"
Label = TypeVar("Label", bound=Hashable)

SMALL = 2**15  # Whole numbers below this size are counted, which is far quicker than hashing them.


def as_array(values: Any) -> Array:
    """Return `values` as an array, without converting any label. One column becomes a vector."""
    if hasattr(values, "factorize"):  # A pandas Series, Index or array.
        if isinstance(values.dtype, np.dtype):
            return np.asarray(values)
        return getattr(values, "array", values)
    if hasattr(values, "toarray"):
        values = values.toarray()
    elif hasattr(values, "mask") and np.ma.is_masked(values):
        values = np.where(values.mask, np.array(None), values.data)
    # Left to itself, NumPy would turn the list ["a", nan] into text.
    array = np.asarray(values, dtype=None if hasattr(values, "__array__") else object)
    return array[:, 0] if array.shape[1:] == (1,) else array


def read_labels(source: str, array: Array, advice: str) -> tuple[Index, list[Hashable]]:
    """Return an index for each entry, in row-major order, and the distinct labels they point to.

    Errors call the array `source`, and give the `advice` if it holds fractions.
    """
    try:
        indices, found = _factorize(array if array.ndim == 1 else array.ravel())
    except TypeError as error:
        raise ValueError(
            f"{source} must hold single labels, in rows of equal length; got {error}."
        ) from None
    labels = [label.item() if isinstance(label, np.generic) else label for label in found]
    for index, label in enumerate(labels):
        if label is None or (label == label) is not True:  # NaN, NaT or pandas's NA.
            row = np.unravel_index((indices == index).argmax(), array.shape)[0]
            raise ValueError(
                f"{source} has a missing label in row {row}. Fill it in or drop the row."
            )
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(f"{source} holds {label}, which is no class label. {advice}")
    return indices, labels


def _factorize(flat: Array) -> tuple[Index, Iterable[Hashable]]:
    """Do what `pandas.factorize` does, without loading pandas. The labels come in any order."""
    if hasattr(flat, "factorize"):
        return flat.factorize(use_na_sentinel=False)
    if flat.dtype.kind in "biuf":
        low = flat.min().item()
        if low > -SMALL and flat.max() < SMALL:
            whole = flat.astype(np.intp)
            if flat.dtype.kind != "f" or (whole == flat).all():
                return _factorize_by_counting(whole, int(low), flat.dtype)
    items = flat.tolist()
    index_of = {label: index for index, label in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(index_of.__getitem__, items), np.intp, len(items)), index_of


def _factorize_by_counting(whole: Index, low: int, dtype: np.dtype) -> tuple[Index, np.ndarray]:
    """Factorize whole numbers of which `low` is the least. This overwrites `whole`."""
    whole -= low
    occurs = np.bincount(whole) > 0
    labels = (np.flatnonzero(occurs) + low).astype(dtype)
    if occurs.all():
        return whole, labels
    return (occurs.cumsum() - 1).take(whole), labels


def kind_of(label: Hashable) -> str:
    """Name the family of types within which labels can be equal."""
    if isinstance(label, Number):
        return "numbers"
    return "text" if isinstance(label, str) else type(label).__name__


def check_one_kind(argument: str, labels: Sequence[Hashable]) -> None:
    """Refuse labels such as 1 beside "1", which can be neither compared nor sorted."""
    first = labels[0]
    for label in labels:
        if kind_of(label) != kind_of(first):
            raise ValueError(
                f"{argument} mixes {kind_of(first)} ({first!r}) and {kind_of(label)} "
                f"({label!r}). Convert the labels to one type."
            )


def read_classes(classes: object) -> list[Hashable]:
    """Return the user's list of classes, in the user's order."""
    array = as_array(classes)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"classes must be a list of labels; got {classes!r}.")
    indices, labels = read_labels("classes", array, "Use whole numbers or text.")
    check_one_kind("classes", labels)
    if len(labels) != array.size:
        raise ValueError(f"classes must list each class once; got {format_labels(list(array))}.")
    return [labels[index] for index in indices]


def in_order(labels: Iterable[Label]) -> list[Label]:
    """Sort labels as scikit-learn does; those without an order, such as enums, by their text."""
    labels = list(labels)
    try:
        return sorted(labels)  # type: ignore[type-var]
    except TypeError:
        return sorted(labels, key=str)


def label_array(labels: list[Hashable], like: np.dtype | None) -> np.ndarray:
    """Return `labels` as an array, of the dtype `like` if that changes none of them."""
    exact = np.fromiter(labels, dtype=object)
    if kind_of(labels[0]) not in ("numbers", "text", "bytes"):
        return exact
    natural = np.array(labels)
    with np.errstate(invalid="ignore"):
        candidates = [natural] if like is None else [natural.astype(like), natural]
    for array in candidates:
        if array.tolist() == labels:
            return array
    return exact


def format_labels(labels: Collection[Hashable]) -> str:
    """Return a few labels as text for a message."""
    shown = ", ".join(map(repr, in_order(labels)[:6]))
    return f"{{{shown}, ...}}" if len(labels) > 6 else f"{{{shown}}}"
