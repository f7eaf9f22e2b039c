"""The Pareto archive under weak dominance."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import moocore
import numpy as np

from pepd_pymoo._compile._jit import inlined
from pepd_pymoo._compile._llvm import call, copy
from pepd_pymoo._compile._structs import Address, Floats2D, Ints, Masks, Packed
from pepd_pymoo.algorithms._sieve import is_no_worse, new_sieve, sift
from pepd_pymoo.objectives import Batch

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
    held.length, held.violation = length + 1, batch.violation[i]
    return True


def new_archive(
    masks: np.ndarray, F: np.ndarray, violation: float = np.inf, capacity: int = 0
) -> Archive:
    """Return an archive of these masks and scores, with rows to spare."""
    length, capacity = len(masks), max(capacity, 2 * len(masks), 2 * SMALL)
    all_masks, all_F = np.zeros((capacity, masks.shape[1]), bool), np.zeros((capacity, F.shape[1]))
    all_masks[:length], all_F[:length] = masks, F
    sieve, held = Packed(new_sieve(all_F, length)), np.array((length, violation), HELD)
    return Archive(
        all_masks, all_F, held, sieve.state.rows, sift if length > SMALL else None, sieve
    )


def enlarged(archive: Archive) -> Archive:
    length, violation = archive.held.item()
    return new_archive(archive.masks[:length], archive.F[:length], violation, 2 * len(archive.F))


def joint_front(archives: Sequence[Archive]) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the masks, scores and violation of the archives' best, by rising last objective."""
    violation = min(float(each.held["violation"]) for each in archives)
    least = [each for each in archives if each.held["violation"] == violation]
    masks = np.concatenate([each.masks[: each.held["length"]] for each in least])
    F = np.concatenate([each.F[: each.held["length"]] for each in least])
    rows = np.flatnonzero(moocore.is_nondominated(F)) if len(least) > 1 else np.arange(len(F))
    rows = rows[np.lexsort(F[rows].T)]
    return masks[rows], F[rows], violation
