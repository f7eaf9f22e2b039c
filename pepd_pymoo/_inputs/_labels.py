"""Labels of any type, read into indices and the distinct labels behind them."""

from collections.abc import Collection, Iterable
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

SMALL = 2**15  # Whole numbers within this are counted, which is far quicker than hashing them.


def as_array(values: Any) -> Any:
    """Return `values` as an array in which every label has kept its type, a column as a vector."""
    if hasattr(values, "factorize"):  # A pandas Series, Index or array.
        plain = isinstance(values.dtype, np.dtype)
        return np.asarray(values) if plain else getattr(values, "array", values)
    if hasattr(values, "toarray"):
        values = values.toarray()
    elif hasattr(values, "mask") and np.ma.is_masked(values):
        values = np.where(values.mask, np.array(None), values.data)
    # Left to itself, NumPy would turn the list ["a", nan] into text.
    array = np.asarray(values, dtype=None if hasattr(values, "__array__") else object)
    return array[:, 0] if array.shape[1:] == (1,) else array


def read_labels(source: str, array: Any, advice: str) -> tuple[NDArray[np.intp], list[Any]]:
    """Return indices, in row-major order, and the labels that they point to.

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


def _factorize(flat: Any) -> tuple[NDArray[np.intp], Iterable[Any]]:
    if hasattr(flat, "factorize"):
        return flat.factorize(use_na_sentinel=False)
    if flat.dtype.kind in "biuf" and (low := flat.min().item()) > -SMALL and flat.max() < SMALL:
        whole = flat.astype(np.intp)
        if flat.dtype.kind != "f" or (whole == flat).all():
            whole -= int(low)
            found = np.bincount(whole) > 0
            labels = (np.flatnonzero(found) + int(low)).astype(flat.dtype)
            return whole if found.all() else (found.cumsum() - 1).take(whole), labels
    items = flat.tolist()
    index = {label: at for at, label in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(index.__getitem__, items), np.intp, len(items)), index


def kind_of(label: Any) -> str:
    """Name the family of types within which labels can be equal."""
    if isinstance(label, Number):
        return "numbers"
    return "text" if isinstance(label, str) else type(label).__name__


def check_one_kind(argument: str, labels: list[Any]) -> None:
    """Refuse labels such as 1 beside "1", which can be neither compared nor sorted."""
    first = labels[0]
    for label in labels:
        if kind_of(label) != kind_of(first):
            raise ValueError(
                f"{argument} mixes {kind_of(first)} ({first!r}) and {kind_of(label)} "
                f"({label!r}). Convert the labels to one type."
            )


def read_classes(classes: Any) -> list[Any]:
    """Return the user's list of classes, in the user's order."""
    array = as_array(classes)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"classes must be a list of labels; got {classes!r}.")
    indices, labels = read_labels("classes", array, "Use whole numbers or text.")
    check_one_kind("classes", labels)
    if len(labels) != array.size:
        raise ValueError(f"classes must list each class once; got {show(list(array))}.")
    return [labels[index] for index in indices]


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Sort labels as scikit-learn does; those without an order, such as enums, by their text."""
    labels = list(labels)
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=str)


def label_array(labels: list[Any], like: np.dtype | None) -> NDArray[Any]:
    """Return `labels` as an array, of the dtype `like` if that changes none of them."""
    exact = np.fromiter(labels, dtype=object)
    if kind_of(labels[0]) not in ("numbers", "text", "bytes"):
        return exact
    natural = np.array(labels)
    with np.errstate(invalid="ignore"):
        candidates = [natural] if like is None else [natural.astype(like), natural]
    return next((array for array in candidates if array.tolist() == labels), exact)


def show(labels: Collection[Any]) -> str:
    """Return a few labels as text for a message."""
    shown = ", ".join(map(repr, in_order(labels)[:6]))
    return f"{{{shown}, ...}}" if len(labels) > 6 else f"{{{shown}}}"
