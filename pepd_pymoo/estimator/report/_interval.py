"""Confidence intervals for the difference between two models' scores on the same rows."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

from pepd_pymoo._types import Floats

Interval = tuple[float, float]


class Sample:
    """The weights and group numbers of some rows. Groups are independent, and may be single rows.

    `n_rows` and `n_groups` are Kish's effective numbers, which unequal weights or sizes lower.
    """

    def __init__(self, weights: Floats, groups: NDArray[np.intp]) -> None:
        self.weights = weights
        self.groups = groups
        self.shares = weights / weights.sum()
        self.n_rows = _effective_count(weights)
        self.n_groups = _effective_count(np.bincount(groups, weights))

    def t_interval(self, changes: Floats, confidence: float) -> Interval:
        """Return the cluster-robust t interval for the weighted mean of the rows' `changes`."""
        if self.n_groups <= 1:
            return -math.inf, math.inf
        mean = float(self.shares @ changes)
        totals = np.bincount(self.groups, self.shares * (changes - mean))
        return _around(mean, _variance(totals, self.n_groups), self.n_groups - 1, confidence)

    def tango_interval(self, changes: Floats, confidence: float) -> Interval:
        """Return Tango's score interval for the change in the share of rows that are right.

        A row's change is 1 if only the new model is right, and -1 if only the old one is. Wald's
        interval and the bootstrap shrink to a point when no row changes; this one does not.
        """
        n_rows = self.independent_rows(changes, confidence)
        gained = n_rows * min(self.shares @ changes.clip(0), 1)
        lost = n_rows * min(self.shares @ (-changes).clip(0), 1)
        z = _z(confidence)
        return _lower_end(gained, lost, n_rows, z), -_lower_end(lost, gained, n_rows, z)

    def independent_rows(self, changes: Floats, confidence: float) -> float:
        """Return how many unrelated rows would tell as much about these changes of right and wrong.

        The design effect is the variance between groups over that between rows. Both variances
        include one imagined change, of a row together with its whole group. Until many rows have
        changed, nothing shows that they change independently.
        """
        if not 2 <= self.n_groups < self.n_rows:
            return self.n_groups
        deviations = self.shares * (changes - self.shares @ changes)
        totals = np.bincount(self.groups, deviations)
        of_groups = _variance(totals, self.n_groups) + 1 / (self.n_rows * self.n_groups)
        of_rows = _variance(deviations, self.n_rows) + 1 / self.n_rows**2
        # Few groups give an uncertain variance, so they have a larger quantile.
        quantiles = _t(self.n_rows - 1, confidence) / _t(self.n_groups - 1, confidence)
        n_rows = self.n_rows * of_rows / of_groups * quantiles**2
        return min(max(n_rows, self.n_groups), self.n_rows)


def jackknife_interval(
    difference: float, replicates: Floats, row_effect: float, confidence: float
) -> Interval:
    """Return the jackknife's interval, given the differences with each fold left out.

    Models that disagree on few rows would seem surely equal. So, as in Bonett and Price's
    interval, the variance counts a further gain and a further loss, each worth `row_effect`.
    """
    degrees = len(replicates) - 1
    if degrees < 1:
        return -math.inf, math.inf
    variance = degrees * float(np.var(replicates)) + 2 * row_effect**2
    return _around(difference, variance, degrees, confidence)


def allow_for_rare_rows(difference: float, low: float, harm: float, confidence: float) -> float:
    """Lower an interval's `low` end, for rare rows that the sample may have missed.

    Each such row would cost `harm`. The correction is that of the score interval for a count.
    """
    shift = _z(confidence) ** 2 * harm / 2
    return difference - shift - math.hypot(difference - low, shift)


def allow_for_draws(
    difference: float, ends: Interval, draws: list[float], confidence: float
) -> Interval:
    """Widen an interval by the sampling error of a score that is the mean of random `draws`."""
    if len(draws) < 2:
        return ends
    half_width = _t(len(draws) - 1, confidence) * np.std(draws, ddof=1) / math.sqrt(len(draws))
    below, above = np.hypot(np.subtract(ends, difference), half_width)
    return difference - below, difference + above


def _lower_end(gained: float, lost: float, n_rows: float, z: float) -> float:
    """Return the lower end of Tango's interval: the difference at which his statistic is `z`."""

    def excess(difference: float) -> float:
        # The likeliest share of lost rows, given the difference, is the root of a quadratic.
        linear = (2 * n_rows - gained + lost) * difference - gained - lost
        spread = difference * (1 - difference)
        root = math.sqrt(max(linear**2 + 8 * n_rows * lost * spread, 0))
        variance = n_rows * max((root - linear) / (2 * n_rows) + spread, 0)
        return gained - lost - n_rows * difference - z * math.sqrt(variance)

    if lost > n_rows - 1e-5:
        return -1.0
    # The estimate itself is a false root when its variance is zero.
    return brentq(excess, -1, (gained - lost - 1e-6) / n_rows)


def _effective_count(weights: np.ndarray) -> float:
    return float(1 / np.square(weights / weights.sum()).sum())


def _variance(deviations: np.ndarray, count: float) -> float:
    """Return the variance of a mean of `count` independent parts, from their weighted residuals."""
    return float(np.square(deviations).sum()) * count / (count - 1)


def _around(centre: float, variance: float, degrees: float, confidence: float) -> Interval:
    half_width = _t(degrees, confidence) * math.sqrt(variance)
    return centre - half_width, centre + half_width


def _z(confidence: float) -> float:
    return float(ndtri((1 + confidence) / 2))


def _t(degrees: float, confidence: float) -> float:
    return float(stdtrit(degrees, (1 + confidence) / 2))
