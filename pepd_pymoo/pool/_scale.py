"""Detects predictions on another scale than the labels, as after a forgotten logarithm."""

from collections.abc import Callable

import numpy as np

from pepd_pymoo._blocks import blocks
from pepd_pymoo._types import Bools, Floats

BEYOND_CHANCE = 5  # A correlation of this many standard errors is not due to chance.
CLOSE_CORRELATION = 0.5  # Above this correlation, a member follows the labels closely.
OTHER_SCALE = 3  # Numbers this many times as large, or as small, are on another scale.
LEAST_DISTINCT = 30  # With fewer different labels, chance decides their mean.
BLOCK_ENTRIES = 2**15  # of the values, which are worked on at a time


@np.errstate(all="ignore")
def scale_sides(values: Floats, y: Floats, correlations: Floats | None = None) -> Floats:
    """Return 1 for each member that lies far above `y`, -1 for far below, and otherwise 0.

    The mean and the median must agree. An outlier in `y` moves only the mean, and a weak model, or
    many zeros, only the median.
    """
    if correlations is None:
        correlations = correlate(values, y)
    is_correlated = correlations * len(y) ** 0.5 > BEYOND_CHANCE
    can_tell = is_correlated | (len(np.unique(y)) >= LEAST_DISTINCT)
    sides, far = _offsets(values, y, np.mean)
    far &= correlations > CLOSE_CORRELATION
    off = can_tell & ((sides != 0) | far)
    if off.any():  # Medians are slow, so they only confirm what the means suggest.
        median_sides, median_far = _offsets(values[off], y, np.median)
        same_side = sides[off] * median_sides == 1
        both_far = far[off] & median_far
        off[off] = same_side | both_far
    return np.sign(values.mean(axis=1) - y.mean()) * off


def _offsets(values: Floats, y: Floats, centre: Callable[..., Floats]) -> tuple[Floats, Bools]:
    """Compare each member with `y` by `centre`, which is the mean or the median.

    Return the side, 1 or -1, on which its centre is far from that of `y`, or else 0. Also return
    whether its errors are far larger than the spread of `y`.
    """
    gaps = centre(values, axis=1) - centre(y)
    sizes = _in_blocks(lambda block: centre(np.abs(block), axis=1), values)
    sizes = np.maximum(sizes, centre(np.abs(y)))
    sides = np.sign(gaps) * (np.abs(gaps) > (1 - 1 / OTHER_SCALE) * sizes)
    errors = _in_blocks(lambda block: centre(np.abs(block - y), axis=1), values)
    far = errors > OTHER_SCALE * centre(np.abs(y - y.mean()))
    return sides, far


def correlate(answers: Floats, truth: Floats) -> Floats:
    """Correlate each member with the ranks of the truth, which an outlier cannot upset."""
    _, places, counts = np.unique(truth, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places] - len(truth) / 2

    def projections(block: Floats) -> Floats:
        centred = block - block.mean(axis=1, keepdims=True)
        return np.vecdot(centred, ranks) / np.sqrt(np.vecdot(centred, centred))

    return _in_blocks(projections, answers) / np.linalg.norm(ranks)


def _in_blocks(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Apply a function to a few members at a time."""
    parts = blocks(len(values), values.shape[1], BLOCK_ENTRIES)
    return np.concatenate([function(values[members]) for members in parts])
