"""The Pareto archive under weak dominance."""

from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from pepd_pymoo._compile._jit import inlined
from pepd_pymoo._compile._llvm import call, copy
from pepd_pymoo._compile._structs import Address, Floats2D, Ints, Masks, Packed
from pepd_pymoo.algorithms._dominance_filter import find_comparable, is_no_worse, new_filter
from pepd_pymoo.objectives._batch import Batch

SMALL = 128  # An archive that is built or enlarged with more rows than this gets a filter.

STATUS = np.dtype(
    [
        ("length", np.int64),  # the number of rows in use
        ("violation", np.float64),  # of the constraints; it is the same for all archived masks
    ]
)


class Archive(NamedTuple):
    """Masks of which none weakly dominates another, in the first `status.length` rows."""

    masks: Masks  # (capacity, n_var)
    F: Floats2D  # (capacity, n_obj)
    status: Annotated[Any, STATUS, 0]
    rows: Ints  # the rows to compare a new mask with; in a small archive, all of them
    find_comparable: Address  # fills `rows` in a large archive; None in a small one
    dominance_filter: Packed | None  # the state of `find_comparable`


class ScoredMasks(NamedTuple):
    """A copy of an archive's masks and their scores."""

    masks: np.ndarray
    F: np.ndarray
    violation: float  # of the constraints; it is the same for all the masks

    def by_last_objective(self) -> Self:
        order = np.lexsort(self.F.T)
        return self._replace(masks=self.masks[order], F=self.F[order])


@inlined
def offer(archive: Archive, batch: Batch, i: int) -> bool:
    """Add `batch.mask`, whose scores are in row `i`, unless it is dominated; say if it was added.

    Archived masks that it weakly dominates leave. So an equal newcomer replaces the incumbent, and
    the search can cross plateaus. Unlike in the papers, a smaller violation of the constraints wins
    outright, as in pymoo's algorithms. The archive must have a spare row.
    """
    masks = archive.masks
    F = archive.F
    status = archive.status
    rows = archive.rows
    if batch.violation[i] > status.violation:
        return False
    # A smaller violation empties the archive.
    length = status.length * (batch.violation[i] == status.violation)
    n_rows = length
    if archive.find_comparable:
        copy(F[status.length], batch.F[i])
        n_rows = call(archive.find_comparable, archive.dominance_filter, length, status.length)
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
    status.length = length + 1
    status.violation = batch.violation[i]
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
    rows = np.arange(capacity)
    is_large = length > SMALL
    return Archive(
        masks=all_masks,
        F=all_F,
        status=np.array((length, violation), STATUS),
        rows=rows,
        find_comparable=find_comparable if is_large else None,
        dominance_filter=Packed(new_filter(all_F, rows, length)) if is_large else None,
    )


def contents(archive: Archive) -> ScoredMasks:
    length, violation = archive.status.item()
    return ScoredMasks(archive.masks[:length].copy(), archive.F[:length].copy(), violation)


def enlarged(archive: Archive) -> Archive:
    return new_archive(*contents(archive), capacity=2 * len(archive.F))
