"""Tells labels that are coded differently from y from classes that y merely lacks.

A member may answer 0 and 1 where y holds 1 and 2. But a *foreign* label, one that y does not hold,
proves nothing, since a small validation set misses rare classes. So a pool is refused only if
translating a member's labels into those of y explains its votes better.
"""

from collections.abc import Hashable, Iterator, Sequence, Set
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._labels import in_order, kind_of

Labels = Set[Hashable]
Translation = dict[Hashable, Hashable]  # from a member's labels to those of y
Votes = Sequence[NDArray[np.integer]] | NDArray[np.integer]

CLEAR = 4.0  # A lead of this many standard deviations is not due to chance.


class LabelCodingError(ValueError):
    """The members' labels are coded differently from y. `reason` leaves out the advice."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason, advice)
        self.reason = reason
        self.advice = advice

    def __str__(self) -> str:
        return (
            f"{self.reason} Members taken out of a scikit-learn ensemble answer in class indices; "
            f"pass the ensemble itself to Pool.from_estimator. {self.advice}"
        ).strip()


class Effect(NamedTuple):
    """What happens to a member's votes if its labels are translated."""

    gained: int  # Cells that turn right.
    lost: int  # Cells that turn wrong.
    accuracy: float
    beats_guessing: bool


def find_miscoded(
    votes: Votes,
    truth: NDArray[np.integer],
    labels: Sequence[Hashable],
    declared: Sequence[Labels | None] | None = None,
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

    def __init__(
        self,
        votes: Votes,
        truth: NDArray[np.integer],
        labels: Sequence[Hashable],
        declared: Sequence[Labels | None],
    ) -> None:
        self.votes = votes
        self.truth = truth
        self.declared = declared
        self.codes = {label: code for code, label in enumerate(labels)}
        self.shares = np.bincount(truth, minlength=len(labels)) / truth.size
        self.in_y = {labels[code] for code in np.flatnonzero(self.shares).tolist()}
        # Each member's labels: those that it was trained on, or else those that it votes for.
        self.labels = [
            known or {labels[code] for code in np.flatnonzero(np.bincount(own)).tolist()}
            for known, own in zip(declared, votes, strict=True)
        ]

    def find_miscoded(self) -> int | None:
        """Return a member that is coded differently from y, if there is one."""
        suspects = [member for member, own in enumerate(self.labels) if not own <= self.in_y]
        member = _trained_on_indices(suspects, self.declared)
        if member is not None:
            return member
        if not suspects or len(self.in_y) == 1:  # A single class shows no coding.
            return None
        if self._all_miscoded():
            return suspects[0]

        overlapping = [own for own in self.labels if not own.isdisjoint(self.in_y)]
        used_beside_y = set().union(*overlapping)
        classes_repeat = self.truth.size >= 2 * len(self.in_y)  # Then y lacks few classes.
        for member in suspects:
            own = self.labels[member]
            if self._is_id_or_feature(member):
                return member
            if len(own) == 1 or own >= self.in_y:
                continue
            if classes_repeat and own.isdisjoint(used_beside_y):
                return member
            if any(self._fits_better(member, each) for each in _translations(own, self.in_y)):
                return member
        return None

    def _is_id_or_feature(self, member: int) -> bool:
        """Tell whether most votes are foreign, and of more different labels than y has."""
        if self.declared[member] or len(self.labels[member] - self.in_y) <= len(self.in_y):
            return False
        # If no class of y occurs just once, then y is unlikely to lack any.
        all_repeat = self.shares[self.shares > 0].min() * self.truth.size > 1.5
        foreign_share = (self.shares[self.votes[member]] == 0).mean()
        return all_repeat and foreign_share > 0.5

    def _all_miscoded(self) -> bool:
        """Tell whether the members share no label with y, or use as many but other ones."""
        used = set().union(*self.labels)
        if used.isdisjoint(self.in_y):
            return True
        if len(used) != len(self.in_y):
            return False
        if len(used) > 3 and not (_are_consecutive(used) and _are_consecutive(self.in_y)):
            return False  # Among many classes, equal counts come about by chance.
        translation = _by_rank(used, self.in_y)
        if not _changes_half(translation):
            return False
        effects = [self._effect(member, translation) for member in range(len(self.labels))]
        gained = sum(effect.gained for effect in effects)
        lost = sum(effect.lost for effect in effects)
        # The labels already look miscoded, so they must do twice as well as the translation.
        return 2 * gained > lost

    def _fits_better(self, member: int, translation: Translation) -> bool:
        """Tell whether a member's votes agree with y so much better that chance is ruled out."""
        gained, lost, accuracy, beats_guessing = self._effect(member, translation)
        if beats_guessing and gained - lost > CLEAR * (gained + lost) ** 0.5:
            return True
        # With few rows, or a rare class, the lead cannot be clear, so the labels must back it up.
        turns_good = accuracy >= 0.75 and gained - lost >= self.truth.size / 4
        return (
            gained - lost >= 2
            and (beats_guessing or turns_good)
            and _changes_half(translation)
            and _keeps_apart(self.labels[member], self.in_y, self.labels)
        )

    def _effect(self, member: int, translation: Translation) -> Effect:
        codes = self.codes
        n_cells = self.truth.size
        new_codes = [codes.get(translation.get(label), code) for label, code in codes.items()]
        recoded = np.take(new_codes, self.votes[member])
        before = self.votes[member] == self.truth
        after = recoded == self.truth

        # Mean and variance of the hits if the votes were shuffled, as in testing Cohen's kappa.
        voted = np.bincount(recoded, minlength=len(codes)) / n_cells
        chance = voted @ self.shares
        variance = chance + chance**2 - (voted * self.shares) @ (voted + self.shares)
        lead = after.sum() - n_cells * chance
        return Effect(
            gained=int((after & ~before).sum()),
            lost=int((before & ~after).sum()),
            accuracy=after.mean(),
            beats_guessing=lead > CLEAR * max(n_cells * float(variance), 1.0) ** 0.5,
        )


def _trained_on_indices(suspects: list[int], declared: Sequence[Labels | None]) -> int | None:
    """Return a suspect that was trained on 0..K-1, if a member was trained on K other labels."""
    codings = {frozenset(own) for own in declared if own}
    sizes = {len(own) for own in codings if not _are_indices(own)}
    for member in suspects:
        own = declared[member]
        if own and len(own) in sizes and _are_indices(own):
            return member
    return None


def _translations(own: Labels, in_y: Labels) -> Iterator[Translation]:
    """Yield the plausible translations of a member's labels into those of y."""
    if own <= set(range(len(in_y))):
        yield dict(enumerate(in_order(in_y)))
    elif len(own) == len(in_y) and (
        own.isdisjoint(in_y) or _are_consecutive(own) or _are_consecutive(in_y)
    ):
        yield _by_rank(own, in_y)
    numbers = _as_numbers(own)
    if numbers and min(numbers) >= 0 and min(cast("Set[float]", in_y)) >= 1:
        yield {number: number + 1 for number in numbers}  # Still right when y lacks some of 1..K.


def _by_rank(own: Labels, in_y: Labels) -> Translation:
    """Translate the smallest label into the smallest of y, and so on."""
    return dict(zip(in_order(own), in_order(in_y), strict=True))


def _as_numbers(labels: Labels) -> Set[float] | None:
    """Return the labels if they are numbers, and otherwise None. They are all of one kind."""
    return cast("Set[float]", labels) if kind_of(next(iter(labels))) == "numbers" else None


def _are_indices(labels: Labels) -> bool:
    return labels == set(range(len(labels)))


def _are_consecutive(labels: Labels) -> bool:
    """Tell whether the labels are consecutive whole numbers, as an encoder gives them."""
    numbers = _as_numbers(labels)
    return numbers is not None and max(numbers) - min(numbers) < len(numbers)


def _changes_half(translation: Translation) -> bool:
    """Tell whether at least half the labels change. Fewer suggest a rare class, not a coding."""
    n_changed = sum(old != new for old, new in translation.items())
    return 2 * n_changed >= len(translation)


def _keeps_apart(own: Labels, in_y: Labels, labels: Sequence[Labels]) -> bool:
    """Tell whether no member mixes this one's foreign labels with the labels of y it avoids."""
    foreign = own - in_y
    avoided = in_y - own
    return all(other.isdisjoint(foreign) or other.isdisjoint(avoided) for other in labels)
