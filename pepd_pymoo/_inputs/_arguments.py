"""Checks the targets, the members' names, and a number for each member or row."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._alignment import align_members, default_names, is_pandas
from pepd_pymoo._inputs._labels import as_array


def read_y(y: Any) -> Any:
    """Return `y` as an array of shape (n_samples,), or (n_samples, n_labels) if multi-label."""
    array = as_array(y)
    if array.ndim not in (1, 2) or array.size == 0:
        got = f"shape {array.shape}" if array.ndim else type(y).__name__
        raise ValueError(
            "y needs at least one row, and shape (n_samples,) or, if multi-label, "
            f"(n_samples, n_labels); got {got}."
        )
    return array


def check_names(names: Iterable[Any] | None, n_members: int) -> tuple[str, ...]:
    """Return one distinct name per member."""
    if names is None:
        return default_names(n_members)
    if isinstance(names, str | bytes | set | frozenset) or not isinstance(names, Iterable):
        raise TypeError(f"names must be a list with one name per member; got {names!r}.")
    texts = tuple(map(str, names))
    if len(texts) != n_members:
        raise ValueError(f"names needs one name per member ({n_members}); got {len(texts)}.")
    name, count = Counter(texts).most_common(1)[0]
    if count > 1:
        raise ValueError(f"names must differ from each other; {name!r} appears {count} times.")
    return texts


def check_member_values(argument: str, values: Any, names: Sequence[str]) -> NDArray[np.float64]:
    """Return one finite, non-negative number per member, as a new array.

    Parameters
    ----------
    argument : str
        What error messages call `values`.
    values : array-like of shape (n_members,), or dict or Series keyed by member name
    names : sequence of str
        The members' names, in order.

    Examples
    --------
    >>> check_member_values("costs", {"svm": 40, "tree": 1}, ["tree", "svm"]).tolist()
    [1.0, 40.0]
    """
    if is_pandas(values) and values.shape[1:] == (1,):
        values = values.iloc[:, 0]
    values = align_members(argument, values, names)
    if isinstance(values, Mapping):
        values = {str(name): value for name, value in values.items()}
        if absent := [name for name in names if name not in values]:
            raise ValueError(f"{argument} has no value for member {absent[0]!r}; add one.")
        values = [values[name] for name in names]
    return _check_amounts(argument, values, "member", names)


def check_sample_weight(weights: Any, n_samples: int) -> NDArray[np.float64] | None:
    """Return the rows' weights, or None if all count alike."""
    if weights is None:
        return None
    amounts = _check_amounts("sample_weight", weights, "row", range(n_samples))
    return drop_if_equal("sample_weight", amounts)


def drop_if_equal(argument: str, weights: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return None for weights that change nothing, so that votes are counted exactly."""
    if not weights.any():
        raise ValueError(f"{argument} must not be all zero; at least one has to count.")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError(f"The sum of {argument} overflows; scale the weights down.")
    return None if (weights == weights[0]).all() else weights


def _check_amounts(
    argument: str, values: Any, owner: str, owners: Sequence[Any]
) -> NDArray[np.float64]:
    given = values if isinstance(values, np.ndarray) else np.asarray(as_array(values))
    if given.shape != (len(owners),):
        raise ValueError(
            f"{argument} needs one number per {owner}, shape ({len(owners)},); "
            f"got shape {given.shape}."
        )
    try:
        amounts = given.astype(np.float64)
    except (TypeError, ValueError):
        amounts = np.array([x if isinstance(x, Real) else np.nan for x in given], np.float64)
    if (bad := np.flatnonzero(~np.isfinite(amounts) | (amounts < 0))).size:
        raise ValueError(
            f"{argument} must be finite numbers, zero or more; "
            f"{owner} {owners[bad[0]]!r} has {given.item(bad[0])!r}."
        )
    return amounts
