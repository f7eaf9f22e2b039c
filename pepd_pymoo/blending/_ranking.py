"""Gram matrices that stand in for the AUC, so that a search need not read the rows."""

import numpy as np

from pepd_pymoo.objectives.fitting._expansions import BLOCK_ENTRIES
from pepd_pymoo.objectives.fitting._mixture import Mixture
from pepd_pymoo.objectives.terms._gram import gram_of

LEAST_GAP = 1e-9
CLOSE = 0.03  # of the rows: the unit of a lead in rank
WANTED_LEAD = 3.0  # in that unit. The more, the bolder the model.
PAIRS_PER_ROW, MOST_PAIRS = 20, 400_000


def fisher_matrix(rows: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """Return the scatter of scores within the classes, and each member's gap between their means.

    The scatter is in units of the gaps, so calibration matters no more than it does to the AUC.
    Weights found on it are to be divided by the gaps. A member without a gap gets a tiny one.
    """
    n, stakes = len(rows.outputs), rows.stakes.reshape(-1, rows.n_columns)
    scores = rows.outputs.reshape(n, *stakes.shape)
    positive, negative = stakes.clip(0), (-stakes).clip(0) / max(stakes.any(axis=0).sum(), 1)
    sums = [np.einsum("mrc,rc->mc", scores, each) for each in (positive, negative)]
    high, low = (
        total / np.where(each.any(axis=0), each.sum(axis=0), 1)
        for total, each in zip(sums, (positive, negative), strict=True)
    )

    def residuals(at: slice) -> np.ndarray:
        block = scores[:, at] - np.where(stakes[at] > 0, high[:, None], low[:, None])
        block *= np.sqrt(positive[at] + negative[at])
        return block

    gaps = (sums[0] - sums[1]).sum(axis=1)
    scatter = gram_of(residuals, n, len(stakes), rows.n_columns, entries=BLOCK_ENTRIES)
    scatter += np.diag(gaps < LEAST_GAP)
    gaps = gaps.clip(LEAST_GAP)
    return scatter / np.outer(gaps, gaps), gaps


def pair_matrix(rows: Mixture, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a model of the AUC of two classes around these weights.

    Only a positive and a negative of nearly equal rank can change places. The model rewards a
    sample of such pairs for the positive's lead in rank, as long as it does not change too much.
    """
    scores, n_rows = weights @ rows.outputs, rows.stakes.size
    order, ranks = np.argsort(scores), np.empty(n_rows, np.intp)
    ranks[order], reach = np.arange(n_rows), max(int(CLOSE * n_rows), 2)
    count = min(PAIRS_PER_ROW * n_rows, MOST_PAIRS)
    first, second = (
        np.repeat(np.arange(n_rows), rng.multinomial(count, odds / odds.sum()))
        for odds in (rows.stakes.clip(0), (-rows.stakes).clip(0))
    )
    rng.shuffle(second)
    close = np.abs(ranks[first] - ranks[second]) < 4 * reach
    first, second = first[close], second[close]
    middle = (ranks[first] + ranks[second]) // 2
    low, high = (middle - reach).clip(0), (middle + reach).clip(max=n_rows - 1)
    slopes = (high - low) / reach / (scores[order[high]] - scores[order[low]] + LEAST_GAP)
    roots = 1 / np.cosh((ranks[first] - ranks[second]) / reach / 2)  # of a sigmoid's slope

    def residuals(at: slice) -> np.ndarray:
        leads = rows.outputs.take(first[at], axis=1) - rows.outputs.take(second[at], axis=1)
        return ((leads - weights @ leads) * slopes[at] - WANTED_LEAD) * roots[at]

    return gram_of(residuals, weights.size, first.size, entries=BLOCK_ENTRIES)
