"""Terms that are a quadratic form in the mask: squared errors and most diversity measures."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._llvm import clear
from pepd_pymoo._compile._structs import Floats, Floats2D, Floats3D, shared, unpack
from pepd_pymoo.objectives._term import Query, Term
from pepd_pymoo.objectives._weights import limbs, smallest_positive

PRECISION = 1e-13
SUMS = np.dtype([("form", float), ("left", float), ("right", float)])  # c'Mc, u'c and v'c


class Quadratic(NamedTuple):
    """offset[k] + scale[k] * c'Mc / (u'c v'c) for a mask c of k members, or the root of that.

    A neighbour costs constant time, whatever the number of rows. The first axis of the tables
    and the sums runs over `limbs`.
    """

    matrix: Floats3D  # M, symmetric
    diagonal: Floats2D
    left: Floats2D  # u
    right: Floats2D  # v
    offset: Floats  # by size, or one for all sizes
    scale: Floats  # likewise
    takes_root: int
    worst: float  # the highest score, and the one where u'c or v'c is not positive
    links: Floats2D  # Mc
    sums: Annotated[Any, SUMS, 1]


@callback
def _score(term_address: int, query_address: int) -> int:
    term = unpack(term_address, Quadratic)
    query = unpack(query_address, Query)
    n_limbs, n_members = term.links.shape
    if query.subset.restart:
        clear(term.links)
        clear(term.sums)
    for limb in range(n_limbs):
        sums = term.sums[limb]
        for side in range(2):
            step = 1.0 - 2 * side
            for i in range(query.n_moves[side]):
                member = query.moves[side, i]
                sums.form += 2 * step * term.links[limb, member] + term.diagonal[limb, member]
                sums.left += step * term.left[limb, member]
                sums.right += step * term.right[limb, member]
                for other in range(n_members):
                    term.links[limb, other] += step * term.matrix[limb, member, other]

    for side in range(2):
        if not query.n_flips[side]:  # its size may then be past the pool's
            continue
        step = 1.0 - 2 * side
        size = query.subset.size + 1 - 2 * side if term.scale.size > 1 else 0
        offset = term.offset[size]
        scale = term.scale[size]
        for i in range(query.n_flips[side]):
            member = query.flips[side, i]
            form = 0.0
            left = 0.0
            right = 0.0
            for limb in range(n_limbs):
                change = 2 * step * term.links[limb, member] + term.diagonal[limb, member]
                form += term.sums[limb].form + change
                left += term.sums[limb].left + step * term.left[limb, member]
                right += term.sums[limb].right + step * term.right[limb, member]
            score = offset + scale * form / (left * right)
            if term.takes_root:
                score = math.sqrt(abs(score))
            defined = (left > 0) & (right > 0) & (score < term.worst)
            query.scores[member] = score if defined else term.worst
    return 0


def quadratic(
    matrix: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    offset: ArrayLike = (0.0,),
    scale: ArrayLike = (1.0,),
    *,
    takes_root: bool = False,
    worst: float = 1.0,
    unit: float = 1.0,
    smallest: float | None = None,
) -> Term:
    """Return the term. The matrix is kept to `PRECISION` times the `smallest` entry that matters.

    By default that is the smallest on the diagonal, or if that is all zeros, the largest of all.
    """
    if smallest is None:
        smallest = smallest_positive(np.abs(matrix.diagonal()), default=np.abs(matrix).max())
    tables = [limbs((matrix + matrix.T) / 2, PRECISION * smallest)]
    tables += [limbs(each, PRECISION * smallest_positive(np.abs(each))) for each in (left, right)]
    n_limbs = max(map(len, tables))
    matrix, left, right = (_padded(each, n_limbs) for each in tables)
    state = Quadratic(
        matrix=matrix,
        diagonal=shared(matrix.diagonal(axis1=1, axis2=2)),
        left=left,
        right=right,
        offset=shared(np.array(offset, float)),
        scale=shared(np.array(scale, float)),
        takes_root=takes_root,
        worst=worst,
        links=np.zeros(left.shape),
        sums=np.zeros(n_limbs, SUMS),
    )
    return Term(_score, state, worst, unit)


def _padded(table: np.ndarray, n_limbs: int) -> np.ndarray:
    if len(table) < n_limbs:
        zeros = np.zeros((n_limbs - len(table), *table.shape[1:]))
        table = np.concatenate([table, zeros])
    return shared(table)


def pair_mean(
    matrix: np.ndarray,
    offset: float,
    slope: float,
    diagonal: bool = False,
    worst: float = 1.0,
    smallest: float | None = None,
) -> Term:
    """Return offset + slope * the matrix's mean over a subset, and 1 for a single member.

    The mean is over the k(k - 1) entries off the diagonal, or with `diagonal` over all k * k.
    Entries that are not all of one scale need the size of the `smallest`.
    """
    sizes = np.arange(len(matrix) + 1)
    ones = np.ones(len(matrix))
    slopes = np.where(sizes > 1, slope, 0.0)
    if not diagonal:
        np.fill_diagonal(matrix, 0)
        slopes *= sizes / np.maximum(sizes - 1, 1)
    offsets = np.where(sizes > 1, offset, 1.0)
    unit = min(smallest or 1.0, 1.0)
    return quadratic(matrix, ones, ones, offsets, slopes, worst=worst, unit=unit, smallest=smallest)
