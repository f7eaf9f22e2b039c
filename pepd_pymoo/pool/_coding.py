"""Tells labels that are coded differently from y from classes that y merely lacks.

A foreign label, one that y does not hold, proves nothing: a small validation set misses rare
classes. So a pool is refused only when another reading of its labels explains it better.
"""

from collections.abc import Iterator, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._labels import in_order, kind_of

CLEAR = 4.0  # Standard deviations beyond which a lead is not put down to chance.


class LabelCodingError(ValueError):
    """Members answer in other labels than y holds. `reason` says so, without advice on code."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason, advice)
        self.reason, self.advice = reason, advice

    def __str__(self) -> str:
        return (
            f"{self.reason} Members taken out of a scikit-learn ensemble answer in class indices; "
            f"pass the ensemble itself to Pool.from_estimator. {self.advice}"
        ).strip()


class Rereading(NamedTuple):
    """How one member fares under another reading of its labels."""

    gained: int  # Cells that turn right.
    lost: int  # Cells that turn wrong.
    accuracy: float
    beats_guessing: bool


def find_miscoded(
    votes: Sequence[NDArray[np.integer]] | NDArray[np.integer],
    truth: NDArray[np.integer],
    labels: Sequence[Any],
    declared: Sequence[Set[Any] | None] | None = None,
) -> int | None:
    """Return the first member that is evidently coded differently from y, or None.

    `votes`, with a row per member, and `truth` are indices into `labels`. `declared` holds the
    classes that each member was trained on, where they are known.

    Examples
    --------
    >>> find_miscoded(np.array([[1, 2, 1, 2], [0, 1, 0, 1]]), np.array([1, 2, 1, 2]), [0, 1, 2])
    1
    """
    return Evidence(votes, truth, labels, declared or [None] * len(votes)).find_miscoded()


class Evidence:
    """What a pool's labels and votes say about their coding."""

    def __init__(self, votes: Any, truth: Any, labels: Any, declared: Any) -> None:
        self.codes = {label: code for code, label in enumerate(labels)}
        self.truth, self.votes, self.declared = truth, votes, declared
        self.shares = np.bincount(truth, minlength=len(labels)) / truth.size
        self.in_y = {labels[code] for code in np.flatnonzero(self.shares)}
        self.labels = [
            known or {labels[code] for code in np.flatnonzero(np.bincount(own))}
            for known, own in zip(declared, votes, strict=True)
        ]

    def find_miscoded(self) -> int | None:
        """Return a member that is coded differently from y, if there is one."""
        strangers = [member for member, own in enumerate(self.labels) if not own <= self.in_y]
        if (member := next(_trained_on_indices(strangers, self.declared), None)) is not None:
            return member
        if not strangers or len(self.in_y) == 1:  # A single class shows no coding.
            return None
        if self._all_miscoded():
            return strangers[0]

        beside_y = set().union(*(own for own in self.labels if not own.isdisjoint(self.in_y)))
        classes_repeat = self.truth.size >= 2 * len(self.in_y)  # Then y lacks few classes.
        for member in strangers:
            own = self.labels[member]
            if self._is_no_vote(member):
                return member
            if len(own) == 1 or own >= self.in_y:
                continue
            if classes_repeat and own.isdisjoint(beside_y):
                return member
            if any(self._reads_better(member, way) for way in _readings(own, self.in_y)):
                return member
        return None

    def _is_no_vote(self, member: int) -> bool:
        """Recognise an id or a feature: mostly labels that y lacks, and more than it has."""
        if self.declared[member] or len(self.labels[member] - self.in_y) <= len(self.in_y):
            return False
        lacks_none = self.shares[self.shares > 0].min() * self.truth.size > 1.5  # None is rare.
        return lacks_none and (self.shares[self.votes[member]] == 0).mean() > 0.5

    def _all_miscoded(self) -> bool:
        """Tell whether the members share no label with y, or use as many but other ones."""
        everyone = set().union(*self.labels)
        if everyone.isdisjoint(self.in_y):
            return True
        if len(everyone) != len(self.in_y):
            return False
        if len(everyone) > 3 and not (_is_run(everyone) and _is_run(self.in_y)):
            return False  # Among many classes, equal counts come about by chance.
        if not _moves_half(reading := _by_rank(everyone, self.in_y)):
            return False
        results = [self._compare(member, reading) for member in range(len(self.labels))]
        gained, lost = sum(r.gained for r in results), sum(r.lost for r in results)
        # Here the labels bear the burden of proof: they must do twice as well as the reading.
        return 2 * gained > lost

    def _reads_better(self, member: int, reading: dict[Any, Any]) -> bool:
        gained, lost, accuracy, beats_guessing = self._compare(member, reading)
        if beats_guessing and gained - lost > CLEAR * (gained + lost) ** 0.5:
            return True
        # With few rows, or a rare class, the lead cannot be clear, so the labels must back it up.
        turns_good = accuracy >= 0.75 and gained - lost >= self.truth.size / 4
        return (
            gained - lost >= 2
            and (beats_guessing or turns_good)
            and _moves_half(reading)
            and _keeps_apart(self.labels[member], self.in_y, self.labels)
        )

    def _compare(self, member: int, reading: dict[Any, Any]) -> Rereading:
        codes, n_cells = self.codes, self.truth.size
        recode = np.array([codes.get(reading.get(label), code) for label, code in codes.items()])
        recoded = recode.take(self.votes[member])
        before, after = self.votes[member] == self.truth, recoded == self.truth

        # Mean and variance of the hits if the votes were shuffled, as in testing Cohen's kappa.
        voted = np.bincount(recoded, minlength=len(codes)) / n_cells
        chance = voted @ self.shares
        variance = chance + chance**2 - (voted * self.shares) @ (voted + self.shares)
        lead = after.sum() - n_cells * chance
        return Rereading(
            gained=int((after & ~before).sum()),
            lost=int((before & ~after).sum()),
            accuracy=after.mean(),
            beats_guessing=lead > CLEAR * max(n_cells * float(variance), 1.0) ** 0.5,
        )


def _trained_on_indices(strangers: list[int], declared: Sequence[Set[Any] | None]) -> Iterator[int]:
    """Yield members trained on 0..K-1 beside a member trained on K other labels."""
    codings = {frozenset(own) for own in declared if own}
    sizes = {len(own) for own in codings if own != set(range(len(own)))}
    for member in strangers:
        own = declared[member]
        if own and len(own) in sizes and own == set(range(len(own))):
            yield member


def _readings(own: Set[Any], in_y: Set[Any]) -> Iterator[dict[Any, Any]]:
    """Yield the plausible translations of a member's labels into those of y."""
    if own <= set(range(len(in_y))):
        yield dict(enumerate(in_order(in_y)))
    elif len(own) == len(in_y) and (own.isdisjoint(in_y) or _is_run(own) or _is_run(in_y)):
        yield _by_rank(own, in_y)
    if _are_numbers(own) and min(own) >= 0 and min(in_y) >= 1:
        yield {label: label + 1 for label in own}  # Still right when y lacks some of 1..K.


def _by_rank(own: Set[Any], in_y: Set[Any]) -> dict[Any, Any]:
    return dict(zip(in_order(own), in_order(in_y), strict=True))


def _are_numbers(labels: Set[Any]) -> bool:
    return kind_of(next(iter(labels))) == "numbers"


def _is_run(labels: Set[Any]) -> bool:
    """Tell whether the labels are consecutive whole numbers, as an encoder gives them."""
    return _are_numbers(labels) and max(labels) - min(labels) < len(labels)


def _moves_half(reading: dict[Any, Any]) -> bool:
    """Tell another coding from one rare class that stands in the place of another."""
    return 2 * sum(old != new for old, new in reading.items()) >= len(reading)


def _keeps_apart(own: Set[Any], in_y: Set[Any], labels: Sequence[Set[Any]]) -> bool:
    """Tell whether no member mixes this one's foreign labels with the labels of y it avoids."""
    foreign, avoided = own - in_y, in_y - own
    return all(other.isdisjoint(foreign) or other.isdisjoint(avoided) for other in labels)
