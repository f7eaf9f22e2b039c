"""The pool: an immutable record of what each member predicts."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pepd_pymoo._checks import check_choice, check_masks
from pepd_pymoo._inputs._alignment import align_members
from pepd_pymoo._inputs._arguments import check_member_values, drop_if_equal
from pepd_pymoo._types import Floats, Index
from pepd_pymoo.pool._axes import PoolAxes
from pepd_pymoo.pool._builder import collect_labels, collect_probabilities, collect_values
from pepd_pymoo.pool._probabilities import as_table, is_one_hot, most_probable
from pepd_pymoo.pool._record import Fields, Record, read_only

if TYPE_CHECKING:
    from pepd_pymoo.models._wrappers import Model

PerMember: TypeAlias = ArrayLike | Mapping[str, ArrayLike]  # by position, or by name

# The attributes that can hold the members' answers. A pool stores one of them. It can work out
# `probabilities` from `_positive`, and `votes` from either, and caches them when asked.
FORMS = ("values", "_positive", "probabilities", "votes")


class Pool(Record):
    """The predictions of trained members on validation rows, and the true answers.

    A pool is immutable and holds copies of its input. It counts in *cells*: (row, output) pairs
    in row-major order. Unless the problem is multi-label, a cell is a row. Pandas objects are
    matched by their labels. docs/guide/pools.md lists the attributes.

    Parameters
    ----------
    predictions : array-like of shape (n_members, n_samples), or dict by member name
        Labels of any type. If multi-label, 0 and 1 in shape (n_members, n_samples, n_labels).
    y : array-like of shape (n_samples,) or, if multi-label, (n_samples, n_labels)
        The true labels.
    names : sequence of str, optional
        One distinct name per member. By default ``member_0``, ``member_1`` and so on.
    classes : array-like, optional
        Every class, in the order in which they win ties. By default the sorted labels of `y` and
        `predictions`. Listing them also confirms labels that look coded differently from `y`.
    member_weights : array-like of shape (n_members,), optional
        How much each member's vote counts.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts.

    Examples
    --------
    >>> pool = Pool([["cat", "dog"], ["cat", "cat"], ["dog", "dog"]], ["cat", "dog"])
    >>> pool.predict().tolist()
    ['cat', 'dog']
    """

    names: tuple[str, ...]
    classes: np.ndarray
    y: np.ndarray
    truth: NDArray[np.unsignedinteger]  # the index into `classes` of each cell's true label
    values: Floats | None = None
    _positive: Floats | None = None  # set if only the second of two classes' column was given
    _given_probabilities: bool = False  # True even if, being all 0 or 1, they became votes
    member_weights: Floats | None
    sample_weight: Floats | None

    def __init__(
        self,
        predictions: PerMember,
        y: ArrayLike,
        *,
        names: Iterable[object] | None = None,
        classes: ArrayLike | None = None,
        member_weights: PerMember | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        axes = PoolAxes("predictions", predictions, y, names, member_weights, sample_weight)
        self.__setstate__(collect_labels(axes, classes))

    @classmethod
    @np.errstate(under="ignore")
    def from_probabilities(
        cls,
        probabilities: PerMember,
        y: ArrayLike,
        *,
        classes: ArrayLike | None = None,
        names: Iterable[object] | None = None,
        member_weights: PerMember | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Build a pool whose members vote by averaging probabilities.

        Parameters
        ----------
        probabilities : array-like of shape (n_members, n_samples, n_classes), or dict by name
            Rows sum to 1, up to rounding. Of two classes, the second's probability will do, in
            shape (n_members, n_samples). If multi-label, that of 1 for each row and label.
        classes : array-like, optional
            The label of each column. By default the sorted labels of `y`.
        y, names, member_weights, sample_weight
            As for `Pool`.

        Examples
        --------
        >>> pool = Pool.from_probabilities([[[0.75, 0.25]], [[0.0, 1.0]]], [7], classes=[3, 7])
        >>> pool.predict_proba().tolist()
        [[0.375, 0.625]]
        """
        axes = PoolAxes("probabilities", probabilities, y, names, member_weights, sample_weight)
        return cls._from_fields(collect_probabilities(axes, classes))

    @classmethod
    def from_values(
        cls,
        predictions: PerMember,
        y: ArrayLike,
        *,
        names: Iterable[object] | None = None,
        member_weights: PerMember | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Build a regression pool from predictions of shape (n_members, n_samples), or a dict.

        The members' predictions are averaged. The other arguments are as for `Pool`.

        Examples
        --------
        >>> Pool.from_values({"tree": [1.0, 4.0], "knn": [2.0, 3.0]}, [1.4, 3.3]).predict()
        array([1.5, 3.5])
        """
        axes = PoolAxes("predictions", predictions, y, names, member_weights, sample_weight)
        return cls._from_fields(collect_values(axes, axes.answers()))

    @classmethod
    @np.errstate(under="ignore")
    def from_estimator(
        cls,
        estimator: "Model",
        X: object,
        y: ArrayLike,
        *,
        voting: str = "auto",
        names: Iterable[object] | None = None,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Build a pool from what the members of a fitted ensemble predict for `X`.

        Parameters
        ----------
        estimator : fitted ensemble, or list or dict of fitted classifiers or regressors
            A random forest, extra trees, Bagging or Voting model or an AdaBoost classifier, also
            at the end of a Pipeline, in a FrozenEstimator or as the best of a parameter search.
        X : array-like, DataFrame or sparse matrix
            The validation rows, as ``estimator.predict`` takes them.
        voting : {"auto", "hard", "soft"}
            "auto" adopts the ensemble's own rule, and is "hard" for a list or dict. "hard" is an
            unweighted majority. "soft" averages probabilities, with the ensemble's weights.
        y, names, classes, sample_weight
            As for `Pool`.
        """
        from pepd_pymoo.pool._from_model import fields_from_model  # Loads scikit-learn.

        check_choice("voting", voting, ("auto", "hard", "soft"))
        return cls._from_fields(
            fields_from_model(estimator, X, y, voting, names, classes, sample_weight)
        )

    @property
    def n_members(self) -> int:
        return len(self.names)

    @property
    def kind(self) -> Literal["labels", "probabilities", "values"]:
        """What the members gave. Probabilities count as such even if all of them are 0 or 1."""
        if self.is_regression:
            return "values"
        return "probabilities" if self._given_probabilities or self.is_soft else "labels"

    @property
    def is_regression(self) -> bool:
        return self.values is not None

    @property
    def is_soft(self) -> bool:
        """Whether probabilities are averaged. If all are 0 or 1, the vote is hard."""
        return self._form in ("_positive", "probabilities")

    @cached_property
    def votes(self) -> NDArray[np.unsignedinteger]:
        """Indices into `classes`, shape (n_members, n_cells); the most probable ones if soft."""
        if self.is_regression:
            raise AttributeError("A regression pool has values, and no votes.")
        votes = np.empty((self.n_members, self.truth.size), self.truth.dtype)
        for member, table in enumerate(self._answers):
            votes[member] = most_probable(table)
        return read_only(votes)

    @cached_property
    def probabilities(self) -> Floats | None:
        """Shape (n_members, n_cells, n_classes), or None unless `is_soft`."""
        if self._positive is None:
            return None
        return read_only(np.stack([1 - self._positive, self._positive], axis=2))

    @property
    def positive(self) -> Floats | None:
        """The second of two classes' probability, shape (n_members, n_cells), or else None."""
        if self._form == "probabilities" and self.n_classes == 2:
            return self._answers[:, :, 1]
        return self._positive

    @property
    def n_samples(self) -> int:
        return len(self.y)

    @property
    def n_outputs(self) -> int:
        return self.y.size // len(self.y)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def select(self, mask: ArrayLike) -> Self:
        """Return the pool of the members that `mask` marks, with the same rows and classes."""
        members = self._members(mask)
        fields = self.__getstate__()
        if self.is_soft and all(is_one_hot(self._answers[member]) for member in members):
            del fields[self._form]  # These members alone make a hard vote.
            fields["votes"] = self.votes[members]
        else:
            fields[self._form] = self._answers[members]
        fields["names"] = tuple(self.names[member] for member in members)
        if self.member_weights is not None:
            argument = "The member_weights that mask selects"
            fields["member_weights"] = drop_if_equal(argument, self.member_weights[members])
        return self._from_fields(fields)

    def take_rows(self, rows: ArrayLike) -> Self:
        """Return the pool of these rows, given by number or as a mask, with the same classes."""
        rows = np.arange(self.n_samples)[np.asarray(rows)]
        if rows.ndim != 1 or not rows.size:
            raise ValueError(f"rows must list one row or more; got shape {rows.shape}.")
        cells = (rows[:, None] * self.n_outputs + np.arange(self.n_outputs)).ravel()
        fields = self.__getstate__()
        fields["y"] = self.y[rows]
        fields[self._form] = self._answers.take(cells, axis=1)
        if not self.is_regression:
            fields["truth"] = self.truth[cells]
        if self.sample_weight is not None:
            argument = "The rows' sample_weight"
            fields["sample_weight"] = drop_if_equal(argument, self.sample_weight[rows])
        return self._from_fields(fields)

    def with_member_weights(self, weights: PerMember) -> Self:
        """Return this pool with other `member_weights`. Both share the members' answers."""
        checked = check_member_values("weights", weights, self.names)
        fields = self.__getstate__()
        fields["member_weights"] = drop_if_equal("weights", checked)
        return self._from_fields(fields)

    def predict(self, mask: ArrayLike | None = None) -> np.ndarray:
        """Return the vote or weighted mean of the members in `mask` (default: all), shaped like y.

        A tie goes to the first class, as it does in scikit-learn.
        """
        members = np.arange(self.n_members) if mask is None else self._members(mask)
        if self.is_regression:
            return self._mean_value(members)
        winners = self._vote_shares(members).argmax(axis=1)
        return self.classes[winners].reshape(self.y.shape)

    def predict_proba(self, mask: ArrayLike | None = None) -> Floats:
        """Return each class's share of the vote of the members in `mask` (default: all).

        The shape is (n_samples, n_classes). If multi-label, it is (n_samples, n_labels) and holds
        the share of 1.
        """
        if self.is_regression:
            raise TypeError("A regression pool has no probabilities; use predict.")
        members = np.arange(self.n_members) if mask is None else self._members(mask)
        shares = self._vote_shares(members)
        return shares if self.y.ndim == 1 else shares[:, 1].reshape(self.y.shape)

    @property
    def _form(self) -> str:
        """The name of the attribute that stores the members' answers."""
        return next(form for form in FORMS if vars(self).get(form) is not None)

    @property
    def _answers(self) -> np.ndarray:
        return getattr(self, self._form)

    def _members(self, mask: ArrayLike) -> Index:
        """Return the numbers of the members that `mask` marks."""
        mask = align_members("mask", mask, self.names)
        members = np.flatnonzero(check_masks("mask", mask, self.n_members, ndim=1))
        if members.size == 0:
            raise ValueError("mask selects no member; mark at least one.")
        return members

    @np.errstate(under="ignore")
    def _mean_value(self, members: Index) -> Floats:
        """Return the weighted mean of these members' values."""
        weights = member_weights(self)[members]
        if not weights.any():
            raise ValueError("mask selects only members of weight zero; mark one that counts.")
        values = self._answers
        sums = np.zeros(self.y.shape)
        for member, weight in zip(members, weights, strict=True):
            sums += values[member] if weight == 1 else weight * values[member]
        return sums / weights.sum()

    @np.errstate(under="ignore")
    def _vote_shares(self, members: Index) -> Floats:
        """Return each class's share of these members' vote, shape (n_cells, n_classes)."""
        weights = member_weights(self)[members]
        sums = np.zeros((self.truth.size, self.n_classes))
        if not weights.any():
            return np.full_like(sums, 1 / self.n_classes)
        # Summing in member order and dividing last rounds as scikit-learn does, so ties agree.
        if self.is_soft:
            for member, weight in zip(members, weights, strict=True):
                table = as_table(self._answers[member])
                sums += table if weight == 1 else weight * table
        else:
            starts = np.arange(0, sums.size, self.n_classes)
            for member, weight in zip(members, weights, strict=True):
                sums.ravel()[starts + self.votes[member]] += weight
        # Summed in the same order, the weights never leave a share above 1.
        return sums / weights.cumsum()[-1]

    def __getstate__(self) -> Fields:
        """Return the fields, without the forms of the answers that were only cached."""
        cached = set(FORMS) - {self._form}
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __repr__(self) -> str:
        if self.is_regression:
            task = "regression"
            rule = "mean"
        else:
            classes = _count(self.n_classes, "class", "classes")
            task = f"{self.n_outputs} labels" if self.n_outputs > 1 else classes
            rule = "soft votes" if self.is_soft else "hard votes"
        if self.member_weights is not None:
            rule = f"weighted {rule}"
        members = _count(self.n_members, "member", "members")
        rows = _count(self.n_samples, "row", "rows")
        return f"Pool({members}, {rows}, {task}, {rule})"


def _count(number: int, singular: str, plural: str) -> str:
    return f"{number} {singular if number == 1 else plural}"


def row_weights(pool: Pool) -> np.ndarray:
    """Return the pool's `sample_weight`, or ones if it has none."""
    return np.ones(pool.n_samples) if pool.sample_weight is None else pool.sample_weight


def member_weights(pool: Pool) -> np.ndarray:
    """Return the pool's `member_weights`, or ones if it has none."""
    return np.ones(pool.n_members) if pool.member_weights is None else pool.member_weights


def check_pool(argument: str, pool: object) -> None:
    if not isinstance(pool, Pool):
        raise TypeError(
            f"{argument} must be a Pool; got {type(pool).__name__}. "
            "Build one with Pool(predictions, y) or Pool.from_estimator(model, X, y)."
        )


def check_same_members(argument: str, pool: Pool, names: Sequence[str]) -> None:
    """Refuse anything but a pool of the members with these names, in this order."""
    check_pool(argument, pool)
    if pool.n_members != len(names):
        raise ValueError(
            f"{argument} must hold the same {len(names)} members, on other rows; "
            f"got {pool.n_members} members."
        )
    for place, (name, expected) in enumerate(zip(pool.names, names, strict=True)):
        if name != expected:
            raise ValueError(
                f"{argument} must hold the same members in the same order; "
                f"its member {place} is {name!r}, not {expected!r}. Give both the same names."
            )
