"""Builds the fields of a pool from one member at a time, so that no large temporary is needed."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._alignment import Axis, is_numbering, is_pandas
from pepd_pymoo._inputs._labels import (
    Array,
    as_array,
    check_one_kind,
    format_labels,
    in_order,
    kind_of,
    label_array,
    read_classes,
    read_labels,
)
from pepd_pymoo._types import Floats
from pepd_pymoo.pool._answers import check_probabilities, check_values, column_classes
from pepd_pymoo.pool._axes import PoolAxes
from pepd_pymoo.pool._capacity import check_probability_limit
from pepd_pymoo.pool._coding import LabelCodingError, find_miscoded
from pepd_pymoo.pool._probabilities import as_table, is_one_hot, most_probable
from pepd_pymoo.pool._record import Fields

OTHER_POOLS = "For probabilities use Pool.from_probabilities, and for regression Pool.from_values."


def collect_labels(axes: PoolAxes, classes: object) -> Fields:
    """Return the fields of a pool of hard votes."""
    votes = VoteCollector(axes, classes)
    for member, answer in enumerate(axes.answers()):
        votes.add_labels(member, answer)
    return votes.finish()


def collect_probabilities(axes: PoolAxes, classes: object) -> Fields:
    """Return the fields of a pool that averages probabilities."""
    votes = VoteCollector(axes, classes)
    votes.fix_classes_by_headings()
    columns = list(votes.codes)
    check_probability_limit(axes.argument, len(axes.names) * axes.y.size * len(columns))
    for member, answer in enumerate(axes.answers()):
        votes.add_probabilities(member, answer, columns)
    return votes.finish()


def collect_values(axes: PoolAxes, answers: Iterable[object]) -> Fields:
    """Return the fields of a regression pool."""
    y = check_values("y", axes.y, len(axes.y)).copy()
    check_probability_limit(axes.argument, len(axes.names) * len(y), "values")
    values = np.empty((len(axes.names), len(y)))
    for member, answer in enumerate(answers):
        values[member] = check_values(axes.describe(member), answer, len(y))
    return axes.fields | {"y": y, "values": values}


class VoteCollector:
    """Collects the votes or the probabilities of a pool of classifiers.

    Call `declare` if some members' classes are known, then `add_labels` or `add_probabilities`
    for each member in order, then `finish`.

    A class's *code* is its index in the pool's `classes`. `codes` maps each label to its code.
    Unless the user has fixed the classes, it grows as members bring new labels.
    """

    def __init__(self, axes: PoolAxes, classes: object) -> None:
        y = axes.y
        self._axes = axes
        self._multilabel = y.ndim == 2
        self._y_indices, self._y_labels = read_labels(
            "y", y, "Classes are whole numbers or text; for regression use Pool.from_values."
        )
        check_one_kind("y", self._y_labels)
        self._label_kind = kind_of(self._y_labels[0])
        self._y_dtype = _numeric_dtype(y, self._y_labels)

        listed = in_order(self._y_labels) if classes is None else read_classes(classes)
        if self._multilabel:
            if classes is not None and listed != [0, 1]:
                raise ValueError("classes is always [0, 1] for a multi-label y; leave it out.")
            listed = [0, 1]
        self.codes = _numbered(listed)
        self._classes_are_fixed = classes is not None or self._multilabel
        self._declared: list[frozenset[Hashable] | None] = [None] * len(axes.names)
        self._headings = Axis("columns", strict=False)
        self._votes = np.empty((len(axes.names), y.size), self._code_dtype)
        self._soft: Floats | None = None  # the probabilities, once some are neither 0 nor 1
        self._given_probabilities = False
        self._admit("y", self._y_labels)

    def declare(self, classes_by_member: Sequence[list[Hashable] | None]) -> None:
        """Note the classes that each member was trained on, whether or not it predicts them."""
        seen: dict[frozenset[Hashable], frozenset[Hashable]] = {}  # Equal sets are stored once.
        for member, classes in enumerate(classes_by_member):
            if classes is None:
                continue
            own = frozenset(classes)
            if own not in seen:
                self._admit(self._axes.describe(member), classes)
                seen[own] = own
            self._declared[member] = seen[own]
        if not self._classes_are_fixed:
            self.codes = _numbered(in_order(self.codes))

    def fix_classes_by_headings(self) -> None:
        """Fix the classes: those of y, and any more in DataFrames with a column for all of y's."""
        if self._classes_are_fixed:
            return
        extra: set[Hashable] = set()
        for frame in filter(is_pandas, self._axes.members):
            if frame.ndim == 2 and set(frame) > set(self.codes) and not is_numbering(frame.columns):
                extra.update(label for label in frame if kind_of(label) == self._label_kind)
        self._admit(self._axes.argument, list(extra))
        self.codes = _numbered(in_order(self.codes))
        self._classes_are_fixed = True

    def add_labels(
        self, member: int, answer: object, meaning: Mapping[Hashable, Hashable] | None = None
    ) -> None:
        """Record a member's label for each cell. `meaning` translates its labels into y's."""
        source = self._axes.describe(member)
        shape = self._axes.y.shape
        array = as_array(answer)
        if array.shape != shape:
            has_extra_axis = array.ndim > len(shape)
            fix = OTHER_POOLS if has_extra_axis else "Every member must predict the rows of y."
            raise ValueError(f"{source} has shape {array.shape}, but y has shape {shape}. {fix}")
        if meaning is None and self._encode_integers(self._votes[member], array):
            return
        indices, labels = read_labels(source, array, OTHER_POOLS)
        if meaning is not None:
            labels = [meaning.get(label, label) for label in labels]
        self._admit(source, labels)
        self._votes[member] = self._encode(labels).take(indices)

    def add_probabilities(self, member: int, answer: object, columns: list[Hashable]) -> None:
        """Record a member's probabilities, whose classes are `columns` unless headings differ."""
        source = self._axes.describe(member)
        if is_pandas(answer) and not self._multilabel:
            named = column_classes(source, answer, columns, self._axes.names[member])
            if named is None:
                answer = self._headings.align(source, answer, axis=1)
            columns = named or columns
        table = check_probabilities(source, answer, self._axes.y.shape, len(columns))
        if columns != list(self.codes):
            given = as_table(table)
            table = np.zeros((len(given), len(self.codes)))
            table[:, self._encode(columns)] = given
        self.add_checked(member, table)

    def add_checked(self, member: int, table: Floats) -> None:
        """Record checked probabilities, whose columns are in the order of `codes`."""
        self._given_probabilities = True
        if self._soft is None:
            if is_one_hot(table):
                self._votes[member] = most_probable(table)
                return
            self._soft = self._votes_as_probabilities(member, table.shape)
        if self._soft.ndim == 3:
            self._soft[member] = as_table(table)
        else:
            self._soft[member] = table if table.ndim == 1 else table[:, 1]

    def finish(self) -> Fields:
        """Put the classes in their final order, check their coding and return the fields."""
        if not self._classes_are_fixed:
            self._sort_classes()
        truth = self._encode(self._y_labels).take(self._y_indices)
        if not self._classes_are_fixed and len(self.codes) > len(self._y_labels):
            self._check_coding(truth)
        classes = label_array(list(self.codes), self._y_dtype)
        y = classes.take(truth).reshape(self._axes.y.shape)
        fields = self._axes.fields | {"classes": classes, "y": y, "truth": truth}
        fields["_given_probabilities"] = self._given_probabilities
        if self._soft is None:
            fields["votes"] = self._votes
        elif self._soft.ndim == 3:
            fields["probabilities"] = self._soft
        else:
            fields["_positive"] = self._soft
        return fields

    def _votes_as_probabilities(self, n_added: int, shape: tuple[int, ...]) -> Floats:
        """Allocate `shape` for every member, and fill in the votes so far as 0 and 1."""
        check_probability_limit(self._axes.argument, self._votes.size * len(self.codes))
        soft = np.empty((len(self._votes), *shape))
        for member, votes in enumerate(self._votes[:n_added]):
            soft[member] = votes if len(shape) == 1 else votes[:, None] == np.arange(shape[1])
        return soft

    def _sort_classes(self) -> None:
        """Renumber the classes, and the votes for them, from order of arrival to sorted order."""
        arrived = list(self.codes)
        ordered = in_order(arrived)
        if ordered == arrived:
            return
        self.codes = _numbered(ordered)
        new_codes = self._encode(arrived)
        for votes in self._votes:
            votes[:] = new_codes.take(votes)

    def _encode_integers(self, votes: np.ndarray, array: Array) -> bool:
        """Try a fast way to write the codes of integer labels to `votes`, and tell if it worked.

        Two classes need only a comparison, and consecutive classes only an addition.
        """
        is_integer = isinstance(array, np.ndarray) and array.dtype.kind in "iu"
        if not is_integer or self._label_kind != "numbers":
            return False
        labels = array.ravel()
        if len(self.codes) == 2:
            first, second = map(int, cast("Iterable[float]", self.codes))
            is_second = labels == second
            votes[:] = is_second
            return bool((is_second | (labels == first)).all())
        low = int(labels.min())
        high = int(labels.max())
        shift = self.codes.get(low, 0) - low
        votes[:] = labels  # Both this and the sum wrap around, which cancels out.
        votes += shift % 256**votes.itemsize
        return all(self.codes.get(label) == label + shift for label in range(low, high + 1))

    def _check_coding(self, truth: NDArray[np.unsignedinteger]) -> None:
        """Refuse a member whose labels are coded differently from those of y."""
        if self._soft is not None:
            for votes, table in zip(self._votes, self._soft, strict=True):
                votes[:] = most_probable(table)
        labels = list(self.codes)
        member = find_miscoded(self._votes, truth, labels, self._declared)
        if member is not None:
            own = self._declared[member] or [labels[at] for at in np.unique(self._votes[member])]
            raise LabelCodingError(
                f"{self._axes.describe(member)} answers in {format_labels(own)}, but y holds "
                f"{format_labels(self._y_labels)}: the label codings look mixed. "
                "Give both the same labels.",
                "If the labels are right as they are, list them all in classes=.",
            )

    @property
    def _code_dtype(self) -> np.dtype:
        return np.min_scalar_type(len(self.codes) - 1)

    def _encode(self, labels: list[Hashable]) -> NDArray[np.unsignedinteger]:
        return np.array([self.codes[label] for label in labels], dtype=self._code_dtype)

    def _admit(self, source: str, labels: list[Hashable]) -> None:
        """Give each new label a code, unless it cannot be a class of this pool."""
        for label in labels:
            if label in self.codes:
                continue
            if self._multilabel:
                raise ValueError(
                    f"{source} holds {label!r}, but a 2-D y means multi-label, with only 0 and 1. "
                    "For outputs with other classes, build one pool per output."
                )
            if kind_of(label) != self._label_kind:
                raise LabelCodingError(
                    f"{source} uses {kind_of(label)} as labels, {format_labels(labels)}, but y "
                    f"uses {self._label_kind}, {format_labels(self._y_labels)}: the label codings "
                    "are mixed. Give both the same labels."
                )
            if self._classes_are_fixed:
                raise ValueError(
                    f"{source} has the label {label!r}, which is not in classes, "
                    f"{format_labels(self.codes)}. List every class, coded as in y."
                )
            self.codes[label] = len(self.codes)
            self._votes = self._votes.astype(self._code_dtype, copy=False)


def _numbered(labels: Iterable[Hashable]) -> dict[Hashable, int]:
    return {label: code for code, label in enumerate(labels)}


def _numeric_dtype(y: Array, labels: list[Hashable]) -> np.dtype | None:
    """Return the dtype of numeric labels, which the pool's `classes` keep, or None for others."""
    if kind_of(labels[0]) != "numbers":
        return None
    if isinstance(y, np.ndarray) and y.dtype != object:
        return y.dtype
    return np.asarray(labels).dtype
