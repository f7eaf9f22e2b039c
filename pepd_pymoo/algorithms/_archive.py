"""The Pareto archive under weak dominance."""

from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from pepd_pymoo._compile._jit import inlined
from pepd_pymoo._compile._llvm import call, copy
from pepd_pymoo._compile._structs import Address, Floats2D, Ints, Masks, Packed
from pepd_pymoo.algorithms._dominance_filter import is_no_worse, new_sieve, sift
from pepd_pymoo.objectives._batch import Batch

SMALL = 128  # rows, up to which an offer is simply compared with all

HELD = np.dtype(
    [
        ("length", np.int64),
        ("violation", np.float64),  # of the constraints, by every member alike
    ]
)


class Archive(NamedTuple):
    """Masks of which none weakly dominates another, in the first `held.length` rows."""

    masks: Masks  # (capacity, n_var)
    F: Floats2D  # (capacity, n_obj)
    held: Annotated[Any, HELD, 0]
    rows: Ints  # those to compare an offer with
    sift: Address  # finds them in a large archive
    sieve: Packed


class ScoredMasks(NamedTuple):
    """A copy of an archive's members."""

    masks: np.ndarray
    F: np.ndarray
    violation: float  # of the constraints, by every member alike

    def by_last_objective(self) -> Self:
        order = np.lexsort(self.F.T)
        return self._replace(masks=self.masks[order], F=self.F[order])


@inlined
def offer(archive: Archive, batch: Batch, i: int) -> bool:
    """Add the batch's mask with its scores `i`, unless a member dominates it; say if it was added.

    Members that it weakly dominates leave. So an equal newcomer replaces the incumbent, and the
    search can cross plateaus. Ours: a smaller violation wins outright, as in pymoo's algorithms.
    The caller leaves a spare row.
    """
    masks, F, held, rows = archive.masks, archive.F, archive.held, archive.rows
    if batch.violation[i] > held.violation:
        return False
    n_rows = length = held.length * (batch.violation[i] == held.violation)
    if archive.sift:
        copy(F[held.length], batch.F[i])
        n_rows = call(archive.sift, archive.sieve, length, held.length)
    for k in range(n_rows):
        if is_no_worse(F, rows[k], batch.F, i) and not is_no_worse(batch.F, i, F, rows[k]):
            return False
    for k in range(n_rows - 1, -1, -1):
        if is_no_worse(batch.F, i, F, rows[k]):
            length -= 1
            copy(masks[rows[k]], masks[length])
            copy(F[rows[k]], F[length])
    copy(masks[length], batch.mask)
    copy(F[length], batch.F[i])
    held.length = length + 1
    held.violation = batch.violation[i]
    return True


def new_archive(
    masks: np.ndarray, F: np.ndarray, violation: float = np.inf, capacity: int = 0
) -> Archive:
    """Return an archive of these masks and scores, with rows to spare."""
    length = len(masks)
    capacity = max(capacity, 2 * length, 2 * SMALL)
    all_masks = np.zeros((capacity, masks.shape[1]), bool)
    all_masks[:length] = masks
    all_F = np.zeros((capacity, F.shape[1]))
    all_F[:length] = F
    sieve = Packed(new_sieve(all_F, length))
    return Archive(
        masks=all_masks,
        F=all_F,
        held=np.array((length, violation), HELD),
        rows=sieve.state.rows,
        sift=sift if length > SMALL else None,
        sieve=sieve,
    )


def contents(archive: Archive) -> ScoredMasks:
    length, violation = archive.held.item()
    return ScoredMasks(archive.masks[:length].copy(), archive.F[:length].copy(), violation)


def enlarged(archive: Archive) -> Archive:
    return new_archive(*contents(archive), capacity=2 * len(archive.F))
