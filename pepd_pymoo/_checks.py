"""Checks of arguments that several parts of the package share."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral

import numpy as np

from pepd_pymoo._types import Bools


def check_choice(argument: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of `choices`, and suggest the nearest."""
    if isinstance(value, str) and value in choices:
        return
    nearest = get_close_matches(str(value), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(map(repr, choices))
    raise ValueError(f"{argument} must be one of {listed}; got {value!r}.{hint}")


def check_keywords(caller: str, given: Collection[str], known: Collection[str]) -> None:
    """Refuse unknown keywords, which pymoo would swallow."""
    for keyword in given:
        if keyword in known:
            continue
        nearest = get_close_matches(keyword, known, n=1)
        if keyword == "random_state" and "seed" in known:
            nearest = ["seed"]
        fix = f"Did you mean {nearest[0]!r}?" if nearest else f"It takes {', '.join(known)}."
        raise TypeError(f"{caller} got an unknown keyword {keyword!r}. {fix}")


def check_count(argument: str, value: object, minimum: int = 1) -> int:
    """Return `value` as an int, if it is a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{argument} must be a whole number; got {value!r}.")
    if int(value) < minimum:
        raise ValueError(f"{argument} must be at least {minimum}; got {value}.")
    return int(value)


def check_masks(argument: str, masks: object, n_members: int, ndim: int) -> Bools:
    """Return a new C-ordered bool array of one mask (`ndim=1`) or of a mask per row (`ndim=2`)."""
    array = np.asarray(masks)
    if array.ndim != ndim or array.shape[-1] != n_members:
        wanted = f"({n_members},)" if ndim == 1 else f"(n_masks, {n_members})"
        raise ValueError(
            f"{argument} needs one True or False per pool member, shape {wanted}; "
            f"got shape {array.shape}."
        )
    ones = array == 1
    if array.dtype != bool:
        others = array[~(ones | (array == 0))]
        if others.size:
            raise ValueError(
                f"{argument} must hold only 0 and 1, or False and True; got {others.item(0)!r}."
            )
    return np.ascontiguousarray(ones)


def check_flag(argument: str, value: object) -> bool:
    """Return `value` as a bool, if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{argument} must be True or False; got {value!r}.")
    return bool(value)
