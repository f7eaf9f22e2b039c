"""Checks of one member's numbers: its probabilities, or its values in regression."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from pepd_pymoo._inputs._alignment import is_numbering
from pepd_pymoo._inputs._headings import find_class_columns, is_for_first_class
from pepd_pymoo._inputs._labels import as_array, format_labels
from pepd_pymoo._types import Floats

if TYPE_CHECKING:
    import pandas as pd

FLOAT32_NOISE = 1e-5
ROUNDING_PER_CLASS = 0.005  # What an export with two decimals can lose.
MAX_ROUNDING = 0.1
BITS_OF_ONE = np.float64(1).view(np.uint64)


class ProbabilityError(ValueError):
    """Bad probabilities. `index` locates the number or row, so that the caller can name it."""

    def __init__(self, problem: str, *index: int) -> None:
        super().__init__(problem)
        self.index = index


def check_values(source: str, answer: object, n_samples: int) -> Floats:
    """Return a finite number for each row."""
    array = _as_floats(source, answer)
    if array.shape != (n_samples,):
        raise ValueError(
            f"{source} has shape {array.shape}; expected ({n_samples},). Regression takes one "
            "number for each row of y; for several outputs, build a pool for each."
        )
    finite = np.isfinite(array)
    row = finite.argmin()
    if not finite[row]:
        raise ValueError(f"{source} holds {array[row]} in row {row}. Fill it in or drop the row.")
    return array


def check_probabilities(
    source: str, answer: object, shape: tuple[int, ...], n_classes: int
) -> Floats:
    """Check one member's probabilities against the `shape` of y, and undo their rounding.

    The result has shape (n_cells, n_classes), or (n_cells,) if only the second of two is given.
    """
    array = _as_floats(source, answer)
    multilabel = len(shape) == 2
    if n_classes == 1 and array.shape == shape and (array == 1).all():
        return array[:, None]
    wanted = shape if multilabel else (*shape, n_classes)
    is_second_of_two = n_classes == 2 and array.shape == shape
    if array.shape != wanted and not is_second_of_two:
        if multilabel:
            fix = "Give the probability of 1 for each row and label of y."
        elif array.shape[:1] == shape:
            fix = "Give a column per class, and list the columns' labels in classes=."
        else:
            fix = "The axes are (n_members, n_samples, n_classes)."
        raise ValueError(f"{source} has shape {array.shape}; expected {wanted}. {fix}")

    try:
        return as_probabilities(array.ravel() if multilabel else array)
    except ProbabilityError as error:
        row = error.index[0] // (shape[1] if multilabel else 1)
        raise ValueError(f"{source}, in row {row}: {error}") from None


def as_probabilities(array: Floats) -> Floats:
    """Check a vector of probabilities, or a column per class, and undo their rounding."""
    # Read as integers, negative numbers and NaN are huge, so one pass tests both ends.
    bits = array.view(np.uint64)
    if bits.flat[bits.argmax()] > BITS_OF_ONE:  # `max` takes longer to call.
        in_range = np.abs(array - 0.5) <= 0.5 + FLOAT32_NOISE
        bad = np.argwhere(~in_range)
        if bad.size:
            raise ProbabilityError(
                f"'{array[*bad[0]]:g}' is no probability between 0 and 1. Convert scores, logits "
                "and percentages.",
                *bad[0],
            )
        array = array.clip(0, 1)
    return array if array.ndim == 1 else _sum_to_one(array)


def rounding_of_sum(n_classes: int) -> float:
    """Return how far from 1 the sum of a row's probabilities may be."""
    return min(ROUNDING_PER_CLASS * n_classes, MAX_ROUNDING) + FLOAT32_NOISE


def column_classes(
    source: str, answer: "pd.Series | pd.DataFrame", classes: list[Hashable], member: str
) -> list[Hashable] | None:
    """Return the class of each column of a pandas object, or None if its headings name none."""
    headings = list(answer.columns) if answer.ndim == 2 else [answer.name]
    if len(headings) == 1:
        heading = headings[0]
        # A Series under the member's own name is a column of a table of members, as in a file.
        may_name_class = isinstance(heading, str) and (answer.ndim == 2 or heading != member)
        return classes[::-1] if may_name_class and is_for_first_class(heading, classes) else None
    if is_numbering(answer.columns):
        if headings != classes and set(headings) == set(classes):
            raise ValueError(
                f"{source} has the columns 0, 1, ..., but classes has another order. Sort "
                "classes to match by label, or use .to_numpy() to match by position."
            )
        return None
    named = _exact_classes(headings, classes)  # Exact headings may leave classes out.
    if len(set(named)) == len(headings):
        return named
    if len(headings) == len(classes):
        for found in find_class_columns(list(map(str, headings)), classes, numbered=classes):
            return sorted(classes, key=found.positions.__getitem__)
    if named:
        raise ValueError(
            f"{source} has the columns {format_labels(headings)}, but the classes are "
            f"{format_labels(classes)}. Head each column with its class, or use .to_numpy() to "
            "match by position."
        )
    return None


def _exact_classes(headings: list[Hashable], classes: list[Hashable]) -> list[Hashable]:
    """Return the class of each heading that is a class, or a class written as text."""
    class_of: dict[Hashable, Hashable] = {}
    for label in classes:
        class_of[str(label)] = label
        class_of[str(label).removesuffix(".0")] = label
    class_of |= {label: label for label in classes}
    return [class_of[heading] for heading in headings if heading in class_of]


def _as_floats(source: str, answer: object) -> Floats:
    array = as_array(answer)
    try:
        return np.asarray(array, np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"{source} must hold numbers without gaps, in rows of equal length. For labels use "
            "Pool(...)."
        ) from None


def _sum_to_one(array: Floats) -> Floats:
    """Rescale rounded rows. Others stay bit for bit, since ties depend on the last digit."""
    sums = array[:, 0] + array[:, 1] if array.shape[1] == 2 else np.einsum("ij->i", array)
    if max(1 - sums.min(), sums.max() - 1) <= FLOAT32_NOISE:
        return array
    gaps = np.abs(sums - 1)
    wrong = gaps > rounding_of_sum(array.shape[1])
    if wrong.any():
        raise ProbabilityError(
            f"the classes' probabilities sum to {sums[wrong][0]:.6g}, not to 1. Give a column for "
            "every class, or divide each row by its sum.",
            int(wrong.argmax()),
        )
    return array / np.where(gaps > FLOAT32_NOISE, sums, 1)[:, None]
