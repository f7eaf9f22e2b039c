"""Checks the targets, the members' names, and a number for each member or row."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

import numpy as np

from pepd_pymoo._inputs._alignment import align_members, default_names, is_pandas
from pepd_pymoo._inputs._labels import Array, as_array
from pepd_pymoo._types import Floats


def read_y(y: object) -> Array:
    """Return `y` as an array of shape (n_samples,), or (n_samples, n_labels) if multi-label."""
    array = as_array(y)
    if array.ndim not in (1, 2) or array.size == 0:
        got = f"shape {array.shape}" if array.ndim else type(y).__name__
        raise ValueError(
            "y needs at least one row, and shape (n_samples,) or, if multi-label, "
            f"(n_samples, n_labels); got {got}."
        )
    return array


def check_names(names: Iterable[object] | None, n_members: int) -> tuple[str, ...]:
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


def check_member_values(argument: str, values: object, names: Sequence[str]) -> Floats:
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
        by_name = {str(name): value for name, value in values.items()}
        for name in names:
            if name not in by_name:
                raise ValueError(f"{argument} has no value for member {name!r}; add one.")
        values = [by_name[name] for name in names]
    return _check_non_negative(argument, values, "member", names)


def check_sample_weight(weights: object, n_samples: int) -> Floats | None:
    """Return the rows' weights, or None if all count alike."""
    if weights is None:
        return None
    numbers = _check_non_negative("sample_weight", weights, "row", range(n_samples))
    return drop_if_equal("sample_weight", numbers)


def drop_if_equal(argument: str, weights: Floats) -> Floats | None:
    """Return the weights, or None if they are equal, so that votes are then counted exactly."""
    if not weights.any():
        raise ValueError(f"{argument} must not be all zero; at least one has to count.")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError(f"The sum of {argument} overflows; scale the weights down.")
    return None if (weights == weights[0]).all() else weights


def _check_non_negative(
    argument: str, values: object, owner: str, owners: Sequence[object]
) -> Floats:
    """Return a finite number, zero or more, for each of the `owners`: the members or the rows."""
    given = values if isinstance(values, np.ndarray) else np.asarray(as_array(values))
    if given.shape != (len(owners),):
        raise ValueError(
            f"{argument} needs one number per {owner}, shape ({len(owners)},); "
            f"got shape {given.shape}."
        )
    try:
        numbers = given.astype(np.float64)
    except (TypeError, ValueError):
        numbers = np.array([x if isinstance(x, Real) else np.nan for x in given], np.float64)
    bad = np.flatnonzero(~np.isfinite(numbers) | (numbers < 0))
    if bad.size:
        raise ValueError(
            f"{argument} must be finite numbers, zero or more; "
            f"{owner} {owners[bad[0]]!r} has {given.item(bad[0])!r}."
        )
    return numbers
