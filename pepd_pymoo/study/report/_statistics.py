"""Tests over data sets, after Demšar, JMLR 7 (2006), and over the splits of one problem.

`losses` has a row per data set or split and a column per algorithm, and lower is better.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from pepd_pymoo._types import Floats

ALPHA = 0.05
MARKS = "+", "\N{MINUS SIGN}", "≈"
BETTER, WORSE, SIMILAR = MARKS
ROUNDING = 1e-10  # numbers this close, for their size, differ only by the order of summation


def gain(first: ArrayLike, second: ArrayLike) -> Floats:
    """Return by how much the first is lower, or 0 if they differ only by rounding."""
    gap = np.subtract(second, first)
    return np.where(abs(gap) <= ROUNDING * np.maximum(np.abs(first), np.abs(second)), 0.0, gap)


def rank(values: ArrayLike) -> Floats:
    """Rank along the last axis, the lowest first. Ties share the mean of their places."""
    signs = np.sign(gain(np.expand_dims(values, -2), np.expand_dims(values, -1)))
    return (signs.sum(-1) + signs.shape[-1] + 1) / 2


def rows_needed(n_pairs: int) -> int:
    """Return the fewest data sets or seeds with which Wilcoxon's test survives Holm's correction.

    Winning on all N of them gives p = 2 / 2**N, and Holm multiplies that by `n_pairs`.

    >>> rows_needed(1), rows_needed(66)
    (6, 12)
    """
    return math.ceil(math.log2(2 * n_pairs / ALPHA))


@dataclass(frozen=True)
class Friedman:
    statistic: float  # Friedman's chi-square
    f: float  # Iman and Davenport's form of it, from which p comes
    p: float
    critical_difference: float  # Nemenyi's


@dataclass(frozen=True)
class Comparison:
    """All algorithms on one measure.

    `pairs` is indexed by two algorithms, and has the first one's wins, ties and losses. Its
    `wilcoxon` and `wilcoxon_holm` count only if `tested`. With Friedman's test it has `rank_holm`.
    """

    n_rows: int
    ranks: pd.Series
    pairs: pd.DataFrame
    tested: bool
    friedman: Friedman | None


def compare_all(losses: pd.DataFrame, *, independent: bool = True) -> Comparison:
    """Rank two or more algorithms, and test them if the rows are independent and enough."""
    n_datasets, n_algorithms = losses.shape
    ranks = pd.DataFrame(rank(losses.to_numpy()), columns=losses.columns)
    pairs = compare_pairs(losses, combinations(losses.columns, 2))
    pairs["rank_gain"] = [ranks[b].mean() - ranks[a].mean() for a, b in pairs.index]
    tested = independent and n_datasets >= rows_needed(1)
    friedman = None
    if tested and n_algorithms >= 3:
        standard_error = math.sqrt(n_algorithms * (n_algorithms + 1) / (6 * n_datasets))
        friedman = _friedman(ranks, standard_error)
        pairs["rank_holm"] = _holm(2 * stats.norm.sf(pairs["rank_gain"].abs() / standard_error))
    return Comparison(n_datasets, ranks.mean().sort_values(kind="stable"), pairs, tested, friedman)


def marks_of(gains: pd.Series, corrected_p: pd.Series) -> dict[str, str]:
    """Mark the first algorithm of each pair as better than the second, worse, or neither."""
    marks = np.where(corrected_p < ALPHA, np.where(gains > 0, BETTER, WORSE), SIMILAR)
    return dict(zip(gains.index.get_level_values(0), marks, strict=True))


def compare_pairs(losses: pd.DataFrame, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """Count the first one's wins, ties and losses in each pair, and apply Wilcoxon's test."""
    gains = _gains(losses, pairs)
    table = pd.DataFrame(
        {"wins": (gains > 0).sum(), "ties": (gains == 0).sum(), "losses": (gains < 0).sum()}
    )
    signed_ranks = np.sign(gains) * rank(gains.abs().to_numpy().T).T
    table["signed_ranks"] = signed_ranks.sum()
    table["wilcoxon"] = signed_ranks.apply(_wilcoxon)
    return table.assign(wilcoxon_holm=_holm(table["wilcoxon"]))


def _gains(losses: pd.DataFrame, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    columns = pd.MultiIndex.from_tuples(list(pairs))
    first, second = (losses[columns.get_level_values(side)].to_numpy() for side in (0, 1))
    return pd.DataFrame(gain(first, second), losses.index, columns)


def compare_splits(
    losses: pd.DataFrame, test_share: float, pairs: Iterable[tuple[str, str]] | None = None
) -> tuple[str, pd.DataFrame]:
    """Test pairs, by default all, on splits that share rows. `losses` is indexed by seed and fold.

    Return the test's name, and for each pair the first one's mean `gain`, `p` and `holm`. Where a
    difference does not vary, there is no p.
    """
    gains = _gains(losses, pairs or combinations(losses.columns, 2))
    n_splits = len(losses)
    if test_share == 0.5 and n_splits == 10 and (gains.groupby("seed").size() == 2).all():
        name = "Alpaydin's combined 5x2 F-test"
        spread = _unless_zero(gains.groupby("seed").var().sum(), gains)
        p = stats.f.sf((gains**2).sum() / (2 * spread), 10, 5)
    else:
        name = "Nadeau and Bengio's corrected resampled t-test"
        overlap = test_share / (1 - test_share)
        variance = (1 / n_splits + overlap) * _unless_zero(gains.var(), gains)
        p = 2 * stats.t.sf(gains.mean().abs() / variance**0.5, n_splits - 1)
    holm = np.where(np.isnan(p), np.nan, _holm(np.nan_to_num(p, nan=1)))
    return name, pd.DataFrame({"gain": gains.mean(), "p": p, "holm": holm})


def _unless_zero(variances: pd.Series, gains: pd.DataFrame) -> pd.Series:
    return variances.where(variances**0.5 > ROUNDING * gains.abs().max())


def groups_within(ranks: pd.Series, difference: float) -> list[tuple[float, float]]:
    """Return the ends of each largest group of sorted ranks that spans less than `difference`.

    >>> groups_within(pd.Series([1.0, 1.5, 2.0, 2.75, 4.0]), 1.1)
    [(1.0, 2.0), (2.0, 2.75)]
    """
    values = ranks.tolist()
    groups = []
    reached = 0
    for start, low in enumerate(values):
        end = sum(value - low < difference for value in values) - 1
        if end > max(start, reached):
            groups.append((low, values[end]))
            reached = end
    return groups


def _wilcoxon(signed_ranks: pd.Series) -> float:
    """Return the exact two-sided p. Zeros are ranked, and count for neither side (Pratt).

    With ties or zeros scipy either approximates, or tries all 2**N patterns of signs.
    """
    doubled = (2 * signed_ranks.to_numpy()).astype(int)  # tied ranks may end in a half
    smaller_sum = min(doubled[doubled > 0].sum(), -doubled[doubled < 0].sum())
    # The chance of each sum up to that one, as fair coins give the ranks their signs.
    chances = np.zeros(smaller_sum + 1)
    chances[0] = 1
    for step in abs(doubled[doubled != 0]):
        chances[step:] += chances[:-step]
        chances /= 2
    return min(2 * chances.sum(), 1.0)


def _friedman(ranks: pd.DataFrame, standard_error: float) -> Friedman:
    n, k = ranks.shape
    all_tied = (ranks.nunique(axis=1) == 1).all()  # the correction for ties would divide by zero
    statistic = 0.0 if all_tied else stats.friedmanchisquare(*ranks.to_numpy().T).statistic
    denominator = round(n * (k - 1) - statistic, 10)  # 0 if all data sets give the same ranks
    f = (n - 1) * statistic / denominator if denominator else math.inf
    p = stats.f.sf(f, k - 1, (k - 1) * (n - 1))
    quantile = stats.studentized_range.ppf(1 - ALPHA, k, np.inf)
    return Friedman(statistic, f, p, quantile / math.sqrt(2) * standard_error)


def _holm(p: Floats) -> Floats:
    """Multiply the smallest p by their number, the next by one less, and keep them in order."""
    order = np.argsort(np.asarray(p))
    corrected = np.maximum.accumulate(np.sort(p) * np.arange(len(p), 0, -1))
    return np.minimum(corrected[order.argsort()], 1)
