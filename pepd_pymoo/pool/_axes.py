"""The two axes of a pool: its members with their names, and the rows of y."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from pepd_pymoo._inputs._alignment import Axis, Data, is_numbering, is_pandas
from pepd_pymoo._inputs._arguments import (
    check_member_values,
    check_names,
    check_sample_weight,
    drop_if_equal,
    read_y,
)
from pepd_pymoo.pool._capacity import check_vote_limits
from pepd_pymoo.pool._record import Fields


class PoolAxes:
    """The arguments that all of Pool's constructors share, checked and aligned with each other.

    `members` has an entry for each member: its predictions, or its fitted model. `argument` is
    what error messages call it. `fields` holds the names and the weights, ready for the pool.
    """

    def __init__(
        self,
        argument: str,
        members: object,
        y: object,
        names: Iterable[object] | None,
        weights: object,
        sample_weight: object,
    ) -> None:
        self.argument = argument
        self.y = read_y(y)
        self._rows = Axis("rows")
        self._outputs = Axis("columns", strict=False)
        self._y_has_index = is_pandas(y) and not is_numbering(y.index)
        self._align("y", y)  # It comes first, so that its labels set the order.

        if is_pandas(members) and members.ndim == 2:
            members = self._align(argument, members.T).T
        self.members, own_names = _split_members(argument, members)
        self.names = check_names(own_names if names is None else names, len(self.members))
        if own_names and sorted(self.names) == sorted(own_names) and self.names != own_names:
            raise ValueError(f"names reorders the names that {argument} has; leave it out.")
        check_vote_limits(argument, len(self.names), self.y.size)

        if weights is not None:
            weights = check_member_values("member_weights", weights, self.names)
            weights = drop_if_equal("member_weights", weights)
        sample_weight = self._align("sample_weight", sample_weight)
        self.fields: Fields = {
            "names": self.names,
            "member_weights": weights,
            "sample_weight": check_sample_weight(sample_weight, len(self.y)),
        }

    def describe(self, member: int) -> str:
        """Return what an error message calls this member."""
        return f"Member {self.names[member]!r} of {self.argument}"

    def answers(self) -> Iterator[object]:
        """Yield what each member predicts, with its rows in the order of y."""
        _check_members_come_first(self.argument, self.members, len(self.y))
        for member, answer in enumerate(self.members):
            yield self._align(self.describe(member), answer) if is_pandas(answer) else answer

    def _align(self, source: str, values: Data) -> Data:
        """Put the rows of a pandas object, and its columns if multi-label, in the order of y."""
        aligned = self._rows.align(source, values)
        if aligned is not values and not self._y_has_index:
            raise ValueError(
                f"{source} and {self._rows.source} have their rows in different orders, and y has "
                "no pandas index to say which it follows. Give y one."
            )
        return self._outputs.align(source, aligned, axis=1) if self.y.ndim == 2 else aligned


def _split_members(argument: str, members: Any) -> tuple[Sequence[object], tuple[str, ...] | None]:
    """Return a sequence with one entry per member, and the members' names if they have any."""
    names = None
    if isinstance(members, Mapping):
        names = tuple(map(str, members))
        members = list(members.values())
    elif is_pandas(members):
        if members.index.is_unique and not is_numbering(members.index):
            names = tuple(map(str, members.index))
        members = members.to_numpy()
    elif not isinstance(members, list | tuple):
        array = np.asanyarray(members) if hasattr(members, "__array__") else None
        if array is None or array.ndim == 0:
            raise TypeError(
                f"{argument} must be an array, list or dict with one entry per member; "
                f"got {type(members).__name__}. For a fitted model use Pool.from_estimator."
            )
        members = np.asarray(array) if isinstance(array, np.matrix) else array
    if len(members) == 0:
        raise ValueError(f"{argument} is empty; a pool needs at least one member.")
    return members, names


def _check_members_come_first(argument: str, members: Sequence[object], n_samples: int) -> None:
    """Refuse a table that has no axis of members, or has it in second place."""
    first = members[0]
    if hasattr(first, "predict"):
        raise TypeError(f"{argument} holds models; for those use Pool.from_estimator.")
    if isinstance(first, str | bytes) or not isinstance(first, Sized):
        raise ValueError(
            f"{argument} must have one row per member, but is flat. "
            f"For a single member pass [{argument}]."
        )
    shape = getattr(first, "shape", None) or (len(first),)
    if len(members) == n_samples != shape[0]:
        raise ValueError(
            f"{argument} has shape {(len(members), *shape)}, but y has {n_samples} rows. It looks "
            "transposed: members come first, then rows. Swap the first two axes."
        )
