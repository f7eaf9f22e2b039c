"""Collects the members' answers one at a time, so that no large temporary is needed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._alignment import Axis, is_numbering, is_pandas
from pepd_pymoo._inputs._labels import (
    as_array,
    check_one_kind,
    in_order,
    kind_of,
    label_array,
    read_classes,
    read_labels,
    show,
)
from pepd_pymoo.pool._answers import check_probabilities, check_values, column_classes
from pepd_pymoo.pool._axes import PoolAxes
from pepd_pymoo.pool._capacity import check_probability_limit
from pepd_pymoo.pool._coding import LabelCodingError, find_miscoded

OTHER_POOLS = "For probabilities use Pool.from_probabilities, and for regression Pool.from_values."


def collect_labels(axes: PoolAxes, classes: Any) -> dict[str, Any]:
    """Return the fields of a pool of hard votes."""
    votes = VoteCollector(axes, classes)
    for member, answer in enumerate(axes.answers()):
        votes.add_labels(member, answer)
    return votes.close()


def collect_probabilities(axes: PoolAxes, classes: Any) -> dict[str, Any]:
    """Return the fields of a pool that averages probabilities."""
    votes = VoteCollector(axes, classes)
    votes.declare_headings()
    columns = list(votes.codes)
    check_probability_limit(axes.argument, len(axes.names) * axes.y.size * len(columns))
    for member, answer in enumerate(axes.answers()):
        votes.add_probabilities(member, answer, columns)
    return votes.close()


def collect_values(axes: PoolAxes, answers: Iterable[Any]) -> dict[str, Any]:
    """Return the fields of a regression pool."""
    y = check_values("y", axes.y, len(axes.y)).copy()
    check_probability_limit(axes.argument, len(axes.names) * len(y), "values")
    values = np.empty((len(axes.names), len(y)))
    for member, answer in enumerate(answers):
        values[member] = check_values(axes.describe(member), answer, len(y))
    return axes.fields | {"y": y, "values": values}


class VoteCollector:
    """The arrays of a pool of classifiers, under construction.

    Call `declare` if some members' classes are known, then `add_labels` or `add_probabilities`
    for each member in order, then `close`.
    """

    def __init__(self, axes: PoolAxes, classes: Any) -> None:
        y = axes.y
        self._layout, self._multilabel = axes, y.ndim == 2
        self._y_indices, self._y_labels = read_labels(
            "y", y, "Classes are whole numbers or text; for regression use Pool.from_values."
        )
        check_one_kind("y", self._y_labels)
        typed = y if isinstance(y, np.ndarray) and y.dtype != object else self._y_labels
        self._dtype = np.asarray(typed).dtype if kind_of(self._y_labels[0]) == "numbers" else None

        self._fixed = classes is not None or self._multilabel
        listed = in_order(self._y_labels) if classes is None else read_classes(classes)
        if self._multilabel:
            if classes is not None and listed != [0, 1]:
                raise ValueError("classes is always [0, 1] for a multi-label y; leave it out.")
            listed = [0, 1]
        self.codes = {label: code for code, label in enumerate(listed)}
        self._declared: list[frozenset[Any] | None] = [None] * len(axes.names)
        self._headings = Axis("columns", strict=False)
        self._votes = np.empty((len(axes.names), y.size), self._code_dtype)
        self._soft: NDArray[np.float64] | None = None
        self._given_probabilities = False
        self._admit("y", self._y_labels)

    def declare(self, classes_by_member: Sequence[list[Any] | None]) -> None:
        """Note the classes that each member was trained on, whether or not it predicts them."""
        seen: dict[frozenset[Any], frozenset[Any]] = {}
        for member, classes in enumerate(classes_by_member):
            if classes is not None:
                if (key := frozenset(classes)) not in seen:
                    self._admit(self._layout.describe(member), classes)
                self._declared[member] = seen.setdefault(key, key)
        if not self._fixed:
            self.codes = {label: code for code, label in enumerate(in_order(self.codes))}

    def declare_headings(self) -> None:
        """Take the classes that y lacks from frames whose headings hold all of its labels."""
        extra: set[Any] = set()
        for frame in () if self._fixed else filter(is_pandas, self._layout.members):
            if frame.ndim == 2 and set(frame) > set(self.codes) and not is_numbering(frame.columns):
                extra.update(h for h in frame if kind_of(h) == kind_of(self._y_labels[0]))
        self._admit(self._layout.argument, list(extra))
        self.declare([])
        self._fixed = True

    def add_labels(self, member: int, answer: Any, meaning: dict[Any, Any] | None = None) -> None:
        """Record a member's label for each cell. `meaning` translates its labels into y's."""
        source, shape, array = self._layout.describe(member), self._layout.y.shape, as_array(answer)
        if array.shape != shape:
            soft = array.ndim > len(shape)
            fix = OTHER_POOLS if soft else "Every member must predict the rows of y."
            raise ValueError(f"{source} has shape {array.shape}, but y has shape {shape}. {fix}")
        if meaning is None and self._add_known(self._votes[member], array):
            return
        indices, labels = read_labels(source, array, OTHER_POOLS)
        if meaning is not None:
            labels = [meaning.get(label, label) for label in labels]
        self._admit(source, labels)
        self._votes[member] = self._encode(labels).take(indices)

    def add_probabilities(self, member: int, answer: Any, columns: list[Any]) -> None:
        """Record a member's probabilities, whose classes are `columns` unless headings differ."""
        source, n_classes = self._layout.describe(member), len(self.codes)
        if not self._multilabel:
            named = column_classes(source, answer, columns, self._layout.names[member])
            if named is None:
                answer = self._headings.align(source, answer, axis=1)
            columns = named or columns
        table = check_probabilities(source, answer, self._layout.y.shape, len(columns))
        if columns != list(self.codes):
            given, table = as_table(table), np.zeros((len(table), n_classes))
            table[:, self._encode(columns)] = given
        self.add_checked(member, table)

    def add_checked(self, member: int, table: NDArray[np.float64]) -> None:
        """Record a column for each class, or the second of two as a vector."""
        self._given_probabilities = True
        if self._soft is None:
            if is_one_hot(table):
                self._votes[member] = most_probable(table)
                return
            check_probability_limit(self._layout.argument, self._votes.size * len(self.codes))
            self._soft = np.empty((len(self._votes), *table.shape))
            for earlier, votes in enumerate(self._votes[:member]):
                one_hot = votes if table.ndim == 1 else votes[:, None] == np.arange(table.shape[1])
                self._soft[earlier] = one_hot
        if self._soft.ndim == 3:
            self._soft[member] = as_table(table)
        else:
            self._soft[member] = table if table.ndim == 1 else table[:, 1]

    def close(self) -> dict[str, Any]:
        """Put the classes in their final order, check their coding and return the fields."""
        if not self._fixed and (ordered := in_order(self.codes)) != list(self.codes):
            arrival = list(self.codes)
            self.codes = {label: code for code, label in enumerate(ordered)}
            new_codes = self._encode(arrival)
            for votes in self._votes:
                votes[:] = new_codes.take(votes)
        truth = self._encode(self._y_labels).take(self._y_indices)
        if not self._fixed and len(self.codes) > len(self._y_labels):
            self._check_coding(truth)
        classes = label_array(list(self.codes), self._dtype)
        y = classes.take(truth).reshape(self._layout.y.shape)
        fields = self._layout.fields | {"classes": classes, "y": y, "truth": truth}
        fields["_given_probabilities"] = self._given_probabilities
        if self._soft is None:
            return fields | {"votes": self._votes}
        return fields | {"probabilities" if self._soft.ndim == 3 else "_positive": self._soft}

    def _add_known(self, votes: NDArray[Any], array: Any) -> bool:
        """Code two classes by comparison and consecutive ones by addition, if that can be done."""
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "iu" or self._dtype is None:
            return False
        if len(self.codes) == 2:
            first, second = (array.ravel() == int(label) for label in self.codes)
            votes[:] = second
            return bool((first | second).all())
        low, high = int(array.min()), int(array.max())
        shift = self.codes.get(low, 0) - low
        votes[:] = array.ravel()  # Both this and the sum wrap around, which cancels out.
        votes += shift % 256**votes.itemsize
        return all(self.codes.get(label) == label + shift for label in range(low, high + 1))

    def _check_coding(self, truth: NDArray[np.unsignedinteger]) -> None:
        if self._soft is not None:
            for votes, table in zip(self._votes, self._soft, strict=True):
                votes[:] = most_probable(table)
        labels = list(self.codes)
        if (member := find_miscoded(self._votes, truth, labels, self._declared)) is not None:
            own = self._declared[member] or [labels[at] for at in np.unique(self._votes[member])]
            raise LabelCodingError(
                f"{self._layout.describe(member)} answers in {show(own)}, but y holds "
                f"{show(self._y_labels)}: the label codings look mixed. Give both the same labels.",
                "If the labels are right as they are, list them all in classes=.",
            )

    @property
    def _code_dtype(self) -> np.dtype:
        return np.min_scalar_type(len(self.codes) - 1)

    def _encode(self, labels: list[Any]) -> NDArray[np.unsignedinteger]:
        return np.array([self.codes[label] for label in labels], dtype=self._code_dtype)

    def _admit(self, source: str, labels: list[Any]) -> None:
        """Give each new label a code, unless it cannot be a class of this pool."""
        for label in labels:
            if label in self.codes:
                continue
            if self._multilabel:
                raise ValueError(
                    f"{source} holds {label!r}, but a 2-D y means multi-label, with only 0 and 1. "
                    "For outputs with other classes, build one pool per output."
                )
            if kind_of(label) != (kind := kind_of(self._y_labels[0])):
                raise LabelCodingError(
                    f"{source} uses {kind_of(label)} as labels, {show(labels)}, but y uses "
                    f"{kind}, {show(self._y_labels)}: the label codings are mixed. Give both "
                    "the same labels."
                )
            if self._fixed:
                raise ValueError(
                    f"{source} has the label {label!r}, which is not in classes, "
                    f"{show(self.codes)}. List every class, coded as in y."
                )
            self.codes[label] = len(self.codes)
            self._votes = self._votes.astype(self._code_dtype, copy=False)


def as_table(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a member's column for each class, also if only the second of two is given."""
    if probabilities.ndim == 2:
        return probabilities
    return np.column_stack([1 - probabilities, probabilities])


def most_probable(probabilities: NDArray[np.float64]) -> NDArray[Any]:
    """Return the code of a member's most probable class for each cell, the first on a tie."""
    if probabilities.ndim == 1:
        return probabilities > 0.5
    if probabilities.shape[1] == 2:  # argmax is slow along so short an axis.
        return probabilities[:, 1] > probabilities[:, 0]
    return probabilities.argmax(axis=1)


def is_one_hot(probabilities: NDArray[np.float64]) -> bool:
    """Tell whether a member's checked probabilities are all 0 or 1."""
    return bool(((probabilities == 0) | (probabilities == 1)).all())
