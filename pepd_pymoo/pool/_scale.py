"""Whether predictions lie on the scale of other numbers, such as the labels."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._types import Floats

Flags = NDArray[np.bool_]

BEYOND_CHANCE = 5  # standard errors of a correlation
CLOSELY = 0.5  # a correlation
OTHER_SCALE = 3  # times as large or as small
LEAST_DISTINCT = 30  # With fewer different labels, chance decides their mean.


@np.errstate(all="ignore")
def scale_sides(values: Floats, y: Floats, correlations: Floats | None = None) -> Floats:
    """Return 1 for each member that lies far above `y`, -1 for far below, and otherwise 0.

    Mean and median must agree. A wild label moves only the mean, and a weak model, or many zeros,
    only the median.
    """
    correlations = correlate(values, y) if correlations is None else correlations
    telling = (correlations * len(y) ** 0.5 > BEYOND_CHANCE) | (len(np.unique(y)) >= LEAST_DISTINCT)
    sides, far = _offsets(values, y, np.mean)
    far &= correlations > CLOSELY
    off = telling & ((sides != 0) | far)
    if off.any():  # Medians are slow, so only suspects get them.
        median_sides, median_far = _offsets(values[off], y, np.median)
        off[off] = (sides[off] * median_sides == 1) | (far[off] & median_far)
    return np.sign(values.mean(axis=1) - y.mean()) * off


def _offsets(values: Floats, y: Floats, centre: Callable[..., Floats]) -> tuple[Floats, Flags]:
    """Return the side on which each member's centre is off, and whether its rows are far off."""
    gaps, scratch = centre(values, axis=1) - centre(y), np.abs(values)
    sizes = np.maximum(centre(scratch, axis=1), centre(np.abs(y)))
    misses = np.abs(np.subtract(values, y, out=scratch), out=scratch)
    far = centre(misses, axis=1) > OTHER_SCALE * centre(np.abs(y - y.mean()))
    return np.sign(gaps) * (np.abs(gaps) > (1 - 1 / OTHER_SCALE) * sizes), far


def correlate(answers: Floats, truth: Floats) -> Floats:
    """Correlate each member with the ranks of the truth, which a wild label cannot upset."""
    _, places, counts = np.unique(truth, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places] - len(truth) / 2
    centred = answers - answers.mean(axis=1, keepdims=True)
    squares = np.einsum("ij,ij->i", centred, centred)
    return np.einsum("ij,j->i", centred, ranks) / np.sqrt(squares * (ranks**2).sum())
