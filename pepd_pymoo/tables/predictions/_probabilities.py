"""Columns as probabilities, and the classes that their names stand for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pepd_pymoo._inputs._headings import find_class_columns
from pepd_pymoo._inputs._labels import in_order
from pepd_pymoo._types import Floats
from pepd_pymoo.pool._answers import ProbabilityError, as_probabilities, rounding_of_sum
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import Label, has_fractions, has_text, label_or_text
from pepd_pymoo.tables._messages import leave_out, listing, quote, refusal
from pepd_pymoo.tables._numbers import check_complete, read_numbers

_JOINS = " _-.:/("  # what stands between a member's name and a class in a heading
Group = dict[Label, Column]  # one member's column for each class


def _class_groups(
    columns: Sequence[Column], classes: Sequence[Label], by_index: bool
) -> Iterator[tuple[str, str, Group]]:
    """Yield each set of columns that is named after the classes, such as knn_cat and knn_dog.

    The first two values are the text before and after the class: here "knn_" and "".
    If `by_index`, headings may also number the sorted classes from 0, as `predict_proba` does.
    """
    headings = [column.name for column in columns]
    numbered = in_order(classes) if by_index else []
    for before, after, positions in find_class_columns(headings, classes, numbered):
        yield before, after, {label: columns[at] for label, at in positions.items()}


def wide_members(columns: list[Column], classes: Sequence[Label]) -> dict[str, Column | Group]:
    """Return the members in a table of them all, by name.

    Columns such as "m0" and "m1" belong to one member only if their rows sum to 1.
    """
    owners: dict[str, tuple[str, Group]] = {}  # from a heading to its member's name and columns
    for before, after, group in _class_groups(columns, classes, by_index=True):
        names = [column.name for column in group.values()]
        if owners.keys().isdisjoint(names) and _sum_to_one(list(group.values())):
            stem = (before.rstrip(_JOINS) + after.lstrip(")")).strip(_JOINS)
            owners |= dict.fromkeys(names, (stem or "model", group))
    if owners and not any(map(has_fractions, columns)):
        owners = {}  # Votes of 0 and 1 can sum to 1 by chance.
    members: dict[str, Column | Group] = {}
    for column in columns:
        name, member = owners.get(column.name, (column.name, column))
        if members.setdefault(name, member) is not member:
            raise column.refusal(
                f"{quote(name)} already has columns. Rename this one, or {leave_out(column.name)}."
            )
    return members


def file_member(columns: list[Column], classes: Sequence[Label]) -> Column | Group:
    """Return the one member in a file. It may know classes that the target lacks."""
    if len(columns) == 1:
        return columns[0]
    path = columns[0].path
    names = [column.name for column in columns]
    if not any(names):  # An array has its classes in scikit-learn's order.
        if len(columns) == len(classes):
            return dict(zip(in_order(classes), columns, strict=True))
        wanted = f", or one for each of the {len(classes)} classes" if classes else ""
        raise refusal(path, f"it has {len(columns):,} columns. Save one{wanted}.")
    for before, after, group in _class_groups(columns, classes, len(columns) == len(classes)):
        rest = [column for column in columns if column not in group.values()]
        more = {
            label_or_text(column.name.removeprefix(before).removesuffix(after)): column
            for column in rest
        }
        if rest and (has_text(more) != has_text(classes) or not _sum_to_one(columns)):
            raise rest[0].refusal(
                f"this is no class. If it is the id, give --id; or {leave_out(rest[0].name)}."
            )
        return group | more
    wanted = f", or one named after each of the classes {listing(classes)}" if classes else ""
    problem = f"it has the columns {listing(names)}, but a member's file holds one{wanted}."
    raise refusal(path, f"{problem} Name the id with --id, and leave others out with --ignore.")


def read_probabilities(columns: Sequence[Column], numbers: Sequence[Floats]) -> Floats:
    """Return one column of probabilities, or one per class. An error names the faulty cell."""
    try:
        return as_probabilities(numbers[0] if len(columns) == 1 else np.column_stack(numbers))
    except ProbabilityError as error:
        row = error.index[0]
        at = error.index[1] if len(error.index) > 1 else 0
        check_complete(columns[at], numbers[at], "Give a probability between 0 and 1.")
        raise columns[at].refusal(str(error), row) from None


def _sum_to_one(columns: Sequence[Column]) -> bool:
    """Tell whether most of the first rows sum to 1. Any that do not are refused later."""
    first = [replace(column, cells=column.cells[:1000]) for column in columns]
    gaps = np.abs(np.sum(read_numbers(first), axis=0) - 1)
    return bool(np.mean(gaps <= rounding_of_sum(len(columns))) >= 0.75)
