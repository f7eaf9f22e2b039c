"""Members' columns as predicted labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._labels import in_order
from pepd_pymoo.pool._coding import find_miscoded
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import Label, as_array, check_strangers, has_text, read_labels
from pepd_pymoo.tables._messages import leave_out, listing
from pepd_pymoo.tables.predictions._joining import Order


def read_members(
    members: Mapping[str, tuple[Column, Order]], truth: Column | None, known: list[Label]
) -> tuple[dict[str, NDArray[Any]], NDArray[Any] | None, NDArray[Any]]:
    """Return the members' labels, the true ones, and all classes: the `known` and any others."""
    labels = {column: read_labels(column, "vote") for column, _ in members.values()}
    voted, classes = set[Label]().union(*labels.values()), set(known)
    everyone = in_order(classes | voted)
    codes = {label: code for code, label in enumerate(everyone)}

    def coded(column: Column, own: list[Label]) -> NDArray[np.integer]:
        return np.array([*map(codes.get, own)], np.min_scalar_type(len(codes)))[column.coded[0]]

    def refuse(column: Column) -> None:
        held = f"it holds {listing(column.texts)}, but the target holds {listing(known)}"
        fix = "If these are votes, give them the target's labels; if an id or a note"
        stranger = column.texts[[label in classes for label in labels[column]].index(False)]
        raise column.refusal(f"{held}. {fix}, {leave_out(column.name)}.", stranger)

    for column, own in labels.items():
        check_strangers(column, own, classes, "vote")
        if has_text(own) > has_text(classes) or (len(classes) > 1 and classes.isdisjoint(own)):
            refuse(column)
    votes = [coded(column, labels[column])[order] for column, order in members.values()]
    names, y = as_array(everyone, has_text(everyone)), None
    if truth:
        check_strangers(truth, true := read_labels(truth, "target"), voted, "target")
        if (member := find_miscoded(votes, coded(truth, true), everyone)) is not None:
            refuse(list(labels)[member])
        y = names[coded(truth, true)]
    return {name: names[own] for name, own in zip(members, votes, strict=True)}, y, names
