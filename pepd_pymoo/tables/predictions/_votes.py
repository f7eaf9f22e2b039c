"""Members' columns as predicted labels."""

from collections.abc import Mapping

import numpy as np

from pepd_pymoo._inputs._labels import in_order
from pepd_pymoo.pool._coding import find_miscoded
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import Label, has_text, label_array, read_labels
from pepd_pymoo.tables._messages import TableError, leave_out, listing
from pepd_pymoo.tables._slips import check_unknown_labels
from pepd_pymoo.tables.predictions._joining import Order


def read_member_labels(
    members: Mapping[str, tuple[Column, Order]], truth: Column | None, known: list[Label]
) -> tuple[dict[str, np.ndarray], np.ndarray | None, np.ndarray]:
    """Return the members' labels, the true ones, and all classes: the `known` and any others."""
    labels = {column: read_labels(column, "vote") for column, _ in members.values()}
    known_set = set(known)
    for column, predicted in labels.items():
        check_unknown_labels(column, predicted, known_set, "vote")
        has_stray_text = has_text(predicted) and not has_text(known)
        if has_stray_text or (len(known_set) > 1 and known_set.isdisjoint(predicted)):
            raise _other_labels(column, predicted, known)

    voted = set[Label]().union(*labels.values())
    classes = in_order(known_set | voted)
    code_of = {label: code for code, label in enumerate(classes)}

    def encode(column: Column, distinct: list[Label]) -> np.ndarray:
        codes = np.array([code_of[label] for label in distinct], np.min_scalar_type(len(classes)))
        return codes[column.codes]

    votes = [encode(column, labels[column])[order] for column, order in members.values()]
    class_array = label_array(classes, has_text(classes))
    y = None
    if truth:
        true_labels = read_labels(truth, "target")
        check_unknown_labels(truth, true_labels, voted, "target")
        true_codes = encode(truth, true_labels)
        member = find_miscoded(votes, true_codes, classes)
        if member is not None:
            column = list(labels)[member]
            raise _other_labels(column, labels[column], known)
        y = class_array[true_codes]
    outputs = {name: class_array[codes] for name, codes in zip(members, votes, strict=True)}
    return outputs, y, class_array


def _other_labels(column: Column, labels: list[Label], known: list[Label]) -> TableError:
    """Return the error for a column that does not use the target's labels."""
    problem = f"it holds {listing(column.texts)}, but the target holds {listing(known)}"
    fix = "If these are votes, give them the target's labels; if an id or a note"
    first_unknown = column.texts[[label in known for label in labels].index(False)]
    return column.refusal(f"{problem}. {fix}, {leave_out(column.name)}.", first_unknown)
