"""Gram matrices that stand in for the AUC, so that a search need not read the rows."""

import numpy as np

from pepd_pymoo.objectives.fitting._mixture import Mixture
from pepd_pymoo.objectives.terms._gram import gram_of

LEAST_GAP = 1e-9  # keeps divisors above 0
RANK_UNIT = 0.03  # Differences in rank are measured in this share of the rows.
WANTED_LEAD = 3.0  # how many such units a positive should gain. More makes the steps larger.
PAIRS_PER_ROW = 20
MOST_PAIRS = 400_000


def fisher_matrix(rows: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix of Fisher's discriminant, and each member's gap between the class means.

    The matrix is the scatter of the scores within the classes, in units of the gaps. So a member's
    calibration matters no more than it does to the AUC. Divide the weights that minimise it by the
    gaps. A member without a gap gets a tiny one.
    """
    n_members = len(rows.outputs)
    signed_weights = rows.cell_weights.reshape(-1, rows.n_columns)  # above 0 for a positive
    scores = rows.outputs.reshape(n_members, *signed_weights.shape)
    positive = signed_weights.clip(0)
    negative = (-signed_weights).clip(0) / max(signed_weights.any(axis=0).sum(), 1)
    positive_sums, positive_means = _sums_and_means(scores, positive)
    negative_sums, negative_means = _sums_and_means(scores, negative)

    def residuals(at: slice) -> np.ndarray:
        means = np.where(signed_weights[at] > 0, positive_means[:, None], negative_means[:, None])
        block = scores[:, at] - means
        block *= np.sqrt(positive[at] + negative[at])
        return block

    gaps = (positive_sums - negative_sums).sum(axis=1)
    scatter = gram_of(residuals, n_members, len(positive), rows.n_columns)
    scatter += np.diag(gaps < LEAST_GAP)
    gaps = gaps.clip(LEAST_GAP)
    return scatter / np.outer(gaps, gaps), gaps


def _sums_and_means(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted sum and mean over the rows, for each member and class."""
    sums = np.einsum("mrc,rc->mc", scores, weights)
    return sums, sums / np.where(weights.any(axis=0), weights.sum(axis=0), 1)


def pair_matrix(
    rows: Mixture, weights: np.ndarray, positives: np.ndarray, negatives: np.ndarray
) -> np.ndarray:
    """Return a quadratic approximation of the AUC of two classes, around these weights.

    After a small step, only a positive and a negative of nearly equal rank can change places. On a
    sample of such pairs, the approximation asks that the positive gain WANTED_LEAD in rank.
    """
    scores = weights @ rows.outputs
    n_rows = scores.size
    order = np.argsort(scores)
    ranks = np.empty(n_rows, np.intp)
    ranks[order] = np.arange(n_rows)
    unit = max(int(RANK_UNIT * n_rows), 2)

    is_close = np.abs(ranks[positives] - ranks[negatives]) < 4 * unit
    positives = positives[is_close]
    negatives = negatives[is_close]

    # Near each pair, this slope turns a difference in score into one in rank.
    middle = (ranks[positives] + ranks[negatives]) // 2
    low = (middle - unit).clip(0)
    high = (middle + unit).clip(max=n_rows - 1)
    slopes = (high - low) / unit / (scores[order[high]] - scores[order[low]] + LEAST_GAP)
    # A pair counts as much as a sigmoid's slope at its distance. These are the square roots.
    roots = 1 / np.cosh((ranks[positives] - ranks[negatives]) / unit / 2)
    wanted = (scores[positives] - scores[negatives]) * slopes + WANTED_LEAD

    def residuals(at: slice) -> np.ndarray:
        block = rows.outputs.take(positives[at], axis=1)
        block -= rows.outputs.take(negatives[at], axis=1)
        block *= slopes[at] * roots[at]
        block -= wanted[at] * roots[at]
        return block

    return gram_of(residuals, weights.size, positives.size)


def sample_pairs(
    signed_weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of positives and of negatives, drawn in proportion to their weights."""
    n_rows = signed_weights.size
    n_pairs = min(PAIRS_PER_ROW * n_rows, MOST_PAIRS)

    def draw(weights: np.ndarray) -> np.ndarray:
        return np.repeat(np.arange(n_rows), rng.multinomial(n_pairs, weights / weights.sum()))

    positives = draw(signed_weights.clip(0))
    negatives = draw((-signed_weights).clip(0))
    rng.shuffle(negatives)
    return positives, negatives
