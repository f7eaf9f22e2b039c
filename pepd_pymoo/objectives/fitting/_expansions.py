"""Second-order expansions of errors that are not quadratic, as Gram matrices of the members."""

import numpy as np

from pepd_pymoo.objectives.fitting._mixture import Mixture
from pepd_pymoo.objectives.terms._gram import gram_of

LEAST_PROBABILITY = 1e-9
SMOOTHING = 0.5  # of the absolute error, relative to its value at the centre


def expand_log_loss(rows: Mixture, weights: np.ndarray) -> np.ndarray:
    """Return the expansion of the log loss around these weights, up to scale and shift."""
    # This is the true class's probability, with a minus sign where that is the first class.
    probabilities = weights @ rows.outputs - (1 - rows.truth)
    probabilities += (2 * rows.truth - 1) * LEAST_PROBABILITY
    shifts = 1 - rows.truth + 2 * probabilities
    scales = np.sqrt(rows.cell_weights) / probabilities

    def residuals(cells: slice) -> np.ndarray:
        block = rows.outputs[:, cells] - shifts[cells]
        block *= scales[cells]
        return block

    return gram_of(residuals, weights.size, rows.truth.size)


def expand_absolute(rows: Mixture, weights: np.ndarray) -> np.ndarray:
    """Return the expansion of the mean of sqrt(r^2 + smoothing^2) over the residuals r."""
    error = (
        rows.cell_weights
        @ np.abs(weights @ rows.outputs - rows.truth)
        / (rows.cell_weights.sum() or 1)
    )
    smoothing = SMOOTHING * error or 1.0

    def residuals(cells: slice) -> np.ndarray:
        block = rows.outputs[:, cells] - rows.truth[cells]
        miss = weights @ block / smoothing
        block += smoothing * miss * miss * miss
        block *= np.sqrt(rows.cell_weights[cells] / (1 + miss**2) ** 1.5) / smoothing
        return block

    return gram_of(residuals, weights.size, rows.truth.size)
