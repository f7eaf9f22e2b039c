"""Members' columns as labels, probabilities or values."""

from typing import NamedTuple

import numpy as np

from pepd_pymoo._inputs._headings import is_for_first_class
from pepd_pymoo._inputs._labels import in_order
from pepd_pymoo._types import Floats
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import Label, as_label, has_fractions, has_text, label_array
from pepd_pymoo.tables._messages import TableError, leave_out, listing, quote
from pepd_pymoo.tables._numbers import check_complete, column_numbers, read_numbers
from pepd_pymoo.tables._slips import MANY, check_direction, check_not_id, check_unpaired
from pepd_pymoo.tables._target import target_labels, target_values
from pepd_pymoo.tables.predictions._joining import Order
from pepd_pymoo.tables.predictions._probabilities import Group, read_probabilities
from pepd_pymoo.tables.predictions._votes import read_member_labels

Outputs = dict[str, np.ndarray]


class Contents(NamedTuple):
    """What the files turned out to hold. `ParsedPredictions` describes the fields."""

    kind: str
    outputs: Outputs
    y: np.ndarray | None
    classes: np.ndarray | None


class Members:
    """Collects members file by file, and decides what they predict once all are known.

    Fractions become `numbers` at once, so that their text can be freed. Whole numbers and names
    stay `undecided`. They may be labels, values or probabilities of 0 and 1, as the others show.
    """

    def __init__(self, kind: str, truth: Column | None, classes: list[Label]) -> None:
        self.kind = kind
        self.truth = truth
        self.classes = classes
        self.numbers: dict[str, Floats] = {}
        self.undecided: dict[str, tuple[Column, Order]] = {}
        self.headers: set[tuple[str, ...]] = set()  # each way in which members name the classes
        self._unless_regression: TableError | None = None  # raised by `finish`

    def add(self, members: dict[str, Column | Group], order: Order, is_wide: bool) -> None:
        """Take in the members of one file. `is_wide` says that it is the table of all members."""
        fractional = {}
        for name, member in members.items():
            if isinstance(member, dict):
                self.numbers[name] = self._read_group(member)[order]
            elif self.kind != "labels" and has_fractions(member):
                fractional[name] = member
            else:
                self.undecided[name] = member, order
        for name, values in zip(fractional, read_numbers([*fractional.values()]), strict=True):
            self.numbers[name] = self._read_single(fractional[name], values, is_wide)[order]
        if is_wide and self.truth and len(self.classes) == 2:
            check_unpaired({column: self.numbers[name] for name, column in fractional.items()})

    def _read_group(self, group: Group) -> Floats:
        """Read a member with a column for each class. Of two classes, keep only the last."""
        if self.kind == "labels":
            raise next(iter(group.values())).refusal("labels take one column for each member.")
        if more := [label for label in group if label not in self.classes]:
            if self.numbers or self.truth is None:
                raise group[more[0]].refusal("other files lack this class. Give all the same ones.")
            self.classes = in_order(group)
        columns = [group[label] for label in self.classes]
        self.headers.add(tuple(column.name for column in columns))
        table = read_probabilities(columns, read_numbers(columns))
        return table[:, 1].copy() if len(columns) == 2 else table

    def _read_single(self, column: Column, values: Floats, is_wide: bool) -> Floats:
        """Read one column of fractions: probabilities if there are two classes, or else values."""
        if len(self.classes) == 2:
            values = read_probabilities([column], [values])
            is_for_first = not is_wide and is_for_first_class(column.name, self.classes)
            return 1 - values if is_for_first else values
        if self._unless_regression is None:
            row = (values != values.round()).argmax()
            problem = (
                f"{quote(column.text(row))} is no class label; it looks like a probability or a "
                "score. Save labels, or for each class a column named after it, with rows that "
                f"sum to 1; or {leave_out(column.name)}. For regression give --error squared."
            )
            self._unless_regression = column.refusal(problem, row)
        return _complete(column, values)

    def finish(self) -> Contents:
        """Decide on the kind of predictions, and read the undecided members and the target."""
        if self.kind == "values" or (self.kind == "auto" and self._look_like_values()):
            return self._as_values()
        labels = target_labels(self.truth) if self.truth else []
        if self._unless_regression:
            raise self._unless_regression
        if self.numbers or self.kind == "probabilities":
            return self._as_probabilities(labels)
        known = list(dict.fromkeys([*labels, *self.classes]))
        return Contents("labels", *read_member_labels(self.undecided, self.truth, known))

    def _as_values(self) -> Contents:
        for name, (column, order) in self.undecided.items():
            self.numbers[name] = _complete(column, column_numbers(column))[order]
            check_not_id(column, self.numbers[name])
        y = target_values(self.truth, column_numbers(self.truth)) if self.truth else None
        return Contents("values", self.numbers, y, None)

    def _as_probabilities(self, true_labels: list[Label]) -> Contents:
        for name, (column, order) in self.undecided.items():
            self.numbers[name] = self._one_hot(column)[order]
        as_text = has_text(self.classes)
        classes = label_array(self.classes, as_text)
        if self.truth is None:
            return Contents("probabilities", self.numbers, None, classes)
        for text, label in zip(self.truth.texts, true_labels, strict=True):
            if label not in self.classes:
                problem = f"the members know only the classes {listing(self.classes)}."
                raise self.truth.refusal(problem, text)
        y = label_array(true_labels, as_text)[self.truth.codes]
        if len(classes) == 2:
            check_direction(self.truth, self.classes, y == classes[1], self.numbers)
        return Contents("probabilities", self.numbers, y, classes)

    def _look_like_values(self) -> bool:
        """Tell whether the target is a measurement, or most members answer it in fractions."""
        if self.truth is None or any(values.ndim > 1 for values in self.numbers.values()):
            return False
        y = column_numbers(self.truth)
        distinct = np.unique(y[~np.isnan(y)])
        if distinct.size <= 2 or np.isnan(y).mean() > 0.5:
            return False
        if not self.classes:
            return distinct.size > MANY or bool(self.numbers)
        are_shares = all(0 <= values.min() <= values.max() <= 1 for values in self.numbers.values())
        return len(self.numbers) >= len(self.undecided) and not are_shares

    def _one_hot(self, column: Column) -> Floats:
        """Turn a member's labels into probabilities of 0 and 1."""
        codes = {str(label): code for code, label in enumerate(self.classes)}
        labels = [str(as_label(text)) for text in column.texts]
        are_classes = all(label in codes for label in labels)
        if len(codes) == 2 and not are_classes and set(labels) <= {"0", "1"}:
            codes = {"0": 0, "1": 1}  # They are probabilities already.
        for text, label in zip(column.texts, labels, strict=True):
            if label not in codes:
                problem = f"{quote(text)} is no probability, and none of {listing(self.classes)}."
                fix = f"Correct it; or if this is an id, give --id; or {leave_out(column.name)}."
                raise column.refusal(f"{problem} {fix}", text)
        votes = np.array([codes[label] for label in labels])[column.codes]
        if len(codes) == 2:
            return votes.astype(np.float64)
        return (votes[:, None] == np.arange(len(codes))).astype(np.float64)


def classes_of(truth: Column, positive: Label | None) -> list[Label]:
    """Return the target's classes in order, with `positive` last; none if it holds fractions."""
    if has_fractions(truth):
        return []
    classes = in_order({label for text in truth.texts if (label := as_label(text)) is not None})
    # Whole numbers with thousands separators are text too, but may yet turn out to be values.
    if has_text(classes) and np.isnan(column_numbers(truth)).any():
        target_labels(truth)  # Refuse a misspelt class now, before members seem to lack it.
    if positive is None:
        return classes
    chosen = [label for label in classes if str(label) == str(as_label(str(positive)))]
    if len(classes) != 2 or not chosen:
        problem = f"--positive must name one of two classes; the target holds {listing(classes)}."
        raise truth.refusal(problem)
    return sorted(classes, key=chosen.__contains__)


def _complete(column: Column, values: Floats) -> Floats:
    return check_complete(column, values, f"Give a number, or {leave_out(column.name)}.")
