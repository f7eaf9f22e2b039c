"""Members' columns as labels, probabilities or values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._headings import is_for_first_class
from pepd_pymoo._inputs._labels import in_order
from pepd_pymoo.tables._column import Column
from pepd_pymoo.tables._labels import Label, as_array, as_label, has_text, read_target
from pepd_pymoo.tables._messages import TableError, leave_out, listing, quote
from pepd_pymoo.tables._numbers import (
    MANY,
    Numbers,
    check_complete,
    check_not_id,
    check_target,
    read_numbers,
)
from pepd_pymoo.tables.predictions._joining import Order
from pepd_pymoo.tables.predictions._probabilities import (
    Group,
    check_unpaired,
    has_fractions,
    read_probabilities,
)
from pepd_pymoo.tables.predictions._votes import read_members

Outputs = dict[str, NDArray[Any]]


class Members:
    """Collects members file by file, and settles what kind they are once all are known.

    Fractions become numbers at once, so that their text can be freed. Whole numbers and names
    wait, since they are labels, or probabilities of 0 and 1, or values, as the others decide.
    """

    def __init__(self, kind: str, truth: Column | None, classes: list[Label]) -> None:
        self.kind, self.truth, self.classes = kind, truth, classes
        self.numbers: dict[str, Numbers] = {}
        self.waiting: dict[str, tuple[Column, Order]] = {}
        self.headers: set[tuple[str, ...]] = set()  # each way in which members name the classes
        self._misfit: TableError | None = None  # for the first fractions that no class explains

    def add(self, members: dict[str, Column | Group], order: Order, is_wide: bool) -> None:
        fractional = {}
        for name, member in members.items():
            if isinstance(member, dict):
                self.numbers[name] = self._read_group(member)[order]
            elif self.kind != "labels" and has_fractions(member):
                fractional[name] = member
            else:
                self.waiting[name] = member, order
        for name, values in zip(fractional, read_numbers([*fractional.values()]), strict=True):
            self.numbers[name] = self._read_single(fractional[name], values, is_wide)[order]
        if is_wide and self.truth and len(self.classes) == 2:
            check_unpaired({column: self.numbers[name] for name, column in fractional.items()})

    def _read_group(self, group: Group) -> Numbers:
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

    def _read_single(self, column: Column, values: Numbers, is_wide: bool) -> Numbers:
        if len(self.classes) == 2:
            values = read_probabilities([column], [values])
            is_for_first = not is_wide and is_for_first_class(column.name, self.classes)
            return 1 - values if is_for_first else values
        if self._misfit is None:
            row = (values != values.round()).argmax()
            problem = (
                f"{quote(column.text(row))} is no class label; it looks like a probability or a "
                "score. Save labels, or for each class a column named after it, with rows that "
                f"sum to 1; or {leave_out(column.name)}. For regression give --error squared."
            )
            self._misfit = column.refusal(problem, row)
        return _complete(column, values)

    def close(self) -> tuple[str, Outputs, NDArray[Any] | None, NDArray[Any] | None]:
        """Return the kind, the members' outputs, the truth and the classes."""
        if self.kind == "values" or (self.kind == "auto" and self._look_like_values()):
            for name, (column, order) in self.waiting.items():
                self.numbers[name] = _complete(column, *read_numbers([column]))[order]
                check_not_id(column, self.numbers[name])
            y = check_target(self.truth, *read_numbers([self.truth])) if self.truth else None
            return "values", self.numbers, y, None

        labels = read_target(self.truth) if self.truth else []
        if self._misfit:
            raise self._misfit
        if self.numbers or self.kind == "probabilities":
            for name, (column, order) in self.waiting.items():
                self.numbers[name] = self._certainties(column)[order]
            for label in labels:
                if self.truth and label not in self.classes:
                    problem = f"the members know only the classes {listing(self.classes)}."
                    raise self.truth.refusal(problem, self.truth.texts[labels.index(label)])
            as_text = has_text(self.classes)
            y = as_array(labels, as_text)[self.truth.coded[0]] if self.truth else None
            if self.truth and len(self.classes) == 2:
                self._check_direction(self.truth, y == as_array(self.classes, as_text)[1])
            return "probabilities", self.numbers, y, as_array(self.classes, as_text)

        known = list(dict.fromkeys([*labels, *self.classes]))
        return "labels", *read_members(self.waiting, self.truth, known)

    def _look_like_values(self) -> bool:
        """Tell whether the target is a measurement, or most members answer it in fractions."""
        if self.truth is None or any(values.ndim > 1 for values in self.numbers.values()):
            return False
        y = read_numbers([self.truth])[0]
        distinct = np.unique(y[~np.isnan(y)])
        if distinct.size <= 2 or np.isnan(y).mean() > 0.5:
            return False
        if not self.classes:
            return distinct.size > MANY or bool(self.numbers)
        are_shares = all(0 <= values.min() <= values.max() <= 1 for values in self.numbers.values())
        return len(self.numbers) >= len(self.waiting) and not are_shares

    def _check_direction(self, truth: Column, is_last: NDArray[np.bool_]) -> None:
        """Refuse single columns that clearly hold the probability of the other class."""
        total = sum(self.numbers.values(), np.zeros(is_last.size))
        products = (total - total.mean()) * (is_last - is_last.mean())
        if products.sum() < -4 * total.std() * is_last.std() * is_last.size**0.5 - 1e-6:
            first, last = map(quote, map(str, self.classes))
            problem = f"the members give {last} the highest probability where the target is {first}"
            raise truth.refusal(f"{problem}. If they mean {first}, give --positive {first}.")

    def _certainties(self, column: Column) -> Numbers:
        """Read a member without fractions among others that give probabilities."""
        codes = {str(label): code for code, label in enumerate(self.classes)}
        own = [str(as_label(text)) for text in column.texts]
        if len(codes) == 2 and not codes.keys() >= set(own) and set(own) <= {"0", "1"}:
            codes = {"0": 0, "1": 1}
        for text, label in zip(column.texts, own, strict=True):
            if label not in codes:
                problem = f"{quote(text)} is no probability, and none of {listing(self.classes)}."
                fix = f"Correct it; or if this is an id, give --id; or {leave_out(column.name)}."
                raise column.refusal(f"{problem} {fix}", text)
        votes = np.array([codes[label] for label in own])[column.coded[0], None]
        return (votes[:, 0] if len(codes) == 2 else votes == range(len(codes))).astype(np.float64)


def classes_of(truth: Column, positive: Label | None) -> list[Label]:
    """Return the target's classes in order, with `positive` last; none if it holds fractions."""
    if has_fractions(truth):
        return []
    classes = in_order({label for text in truth.texts if (label := as_label(text)) is not None})
    # Whole numbers with thousands separators are text too, but may yet turn out to be values.
    if has_text(classes) and np.isnan(read_numbers([truth])[0]).any():
        read_target(truth)  # Name a slip now, before the members are blamed for lacking its class.
    if positive is None:
        return classes
    chosen = [label for label in classes if str(label) == str(as_label(str(positive)))]
    if len(classes) != 2 or not chosen:
        problem = f"--positive must name one of two classes; the target holds {listing(classes)}."
        raise truth.refusal(problem)
    return sorted(classes, key=chosen.__contains__)


def _complete(column: Column, values: Numbers) -> Numbers:
    return check_complete(column, values, f"Give a number, or {leave_out(column.name)}.")
