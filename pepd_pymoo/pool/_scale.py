"""Detects predictions on another scale than the labels, as after a forgotten logarithm."""

from collections.abc import Callable

import numpy as np

from pepd_pymoo._types import Bools, Floats
from pepd_pymoo.pool._similarity import correlate_with_ranks, mean_distances

BEYOND_CHANCE = 5  # A correlation of this many standard errors is not due to chance.
CLOSE_CORRELATION = 0.5  # Above this correlation, a member follows the labels closely.
OTHER_SCALE = 3  # Numbers this many times as large, or as small, are on another scale.
LEAST_DISTINCT = 30  # With fewer different labels, chance decides their mean.


@np.errstate(all="ignore")
def scale_sides(values: Floats, y: Floats, correlations: Floats | None = None) -> Floats:
    """Return 1 for each member that lies far above `y`, -1 for far below, and otherwise 0.

    The mean and the median must agree. An outlier in `y` moves only the mean, and a weak model, or
    many zeros, only the median.
    """
    if correlations is None:
        correlations = correlate_with_ranks(values, y)
    sides, far = _offsets(values, y, np.mean, mean_distances)
    far &= correlations > CLOSE_CORRELATION
    off = (sides != 0) | far
    if not off.any():
        return np.zeros(len(values))

    # Medians are slow, so they only confirm what the means suggest.
    median_sides, median_far = _offsets(values[off], y, np.median, _median_distances)
    same_side = sides[off] * median_sides == 1
    both_far = far[off] & median_far
    off[off] = same_side | both_far
    is_correlated = correlations * len(y) ** 0.5 > BEYOND_CHANCE
    can_tell = is_correlated | (len(np.unique(y)) >= LEAST_DISTINCT)
    return np.sign(values.mean(axis=1) - y.mean()) * (off & can_tell)


def _offsets(
    values: Floats,
    y: Floats,
    centre: Callable[..., Floats],
    distances: Callable[[Floats, Floats], Floats],
) -> tuple[Floats, Bools]:
    """Compare each member with `y`, either by means and mean distances or by medians.

    Return the side, 1 or -1, on which its centre is far from that of `y`, or else 0. Also return
    whether its errors are far larger than the spread of `y`.
    """
    gaps = centre(values, axis=1) - centre(y)
    sizes = np.maximum(distances(values, np.zeros(len(y))), centre(np.abs(y)))
    sides = np.sign(gaps) * (np.abs(gaps) > (1 - 1 / OTHER_SCALE) * sizes)
    far = distances(values, y) > OTHER_SCALE * centre(np.abs(y - y.mean()))
    return sides, far


def _median_distances(values: Floats, target: Floats) -> Floats:
    return np.median(np.abs(values - target), axis=1)
