"""The column of true labels or values."""

from pepd_pymoo._types import Floats
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import Label, read_labels
from pepd_pymoo.tables._numbers import check_complete
from pepd_pymoo.tables._slips import check_classes, check_no_total


def target_labels(column: Column) -> list[Label]:
    """Return the label of each distinct text in the target of a classification."""
    labels = read_labels(column, "target")
    if not column.is_nominal:
        check_classes(column, labels)
    return labels


def target_values(column: Column, values: Floats) -> Floats:
    """Check the values in the target of a regression, and return a copy that can be changed."""
    check_complete(column, values, "Give the true value, or delete the row.")
    check_no_total(column, values)
    return values.copy()
