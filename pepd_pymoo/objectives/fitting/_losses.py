"""The log loss and the absolute error of a weighted mean, and the best weights for the first."""

import math

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import clear, copy, plus
from pepd_pymoo._compile._structs import unpack
from pepd_pymoo.objectives.fitting._mixture import Mixture, list_members
from pepd_pymoo.objectives.fitting._simplex import descend
from pepd_pymoo.objectives.terms._log_loss import EPSILON, log

BLOCK = 256  # rows that are worked on together, so that they stay in the cache
CONVERGED = 1e-8  # the relative gain of a last step, which leaves about its square
MOST_PASSES = 200


@callback
def evaluate_log_loss(address: int) -> int:
    """The mean is the true class's probability where `truth` is 1, and else one minus that."""
    mixture = unpack(address, Mixture)
    error = 0.0
    for cell in range(mixture.mean.size):
        probability = abs(1 - mixture.truth[cell] - mixture.mean[cell])
        error = plus(
            error, -mixture.cell_weights[cell] * log(min(max(probability, EPSILON), 1 - EPSILON))
        )
    mixture.result.error = error
    return 0


@callback
def evaluate_absolute(address: int) -> int:
    mixture = unpack(address, Mixture)
    error = 0.0
    for cell in range(mixture.mean.size):
        error = plus(
            error, mixture.cell_weights[cell] * abs(mixture.mean[cell] - mixture.truth[cell])
        )
    mixture.result.error = error
    return 0


@callback
def fit_log_loss(address: int) -> int:
    """Take Newton's steps: move to the lowest point of the loss's quadratic model, and repeat."""
    mixture = unpack(address, Mixture)
    size = list_members(mixture.weights, mixture.members)
    members = mixture.members
    weights = mixture.weights
    model = np.empty((size + 1, size))
    block = np.empty((size + 3, BLOCK))
    trial = np.empty(size)
    start = np.empty(size)
    target = np.empty(size)
    places = np.empty(size, np.uint32)
    total = 0.0
    heaviest = 0
    for i in range(size):
        total += weights[members[i]]
        heaviest = i if weights[members[i]] > weights[members[heaviest]] else heaviest
    for i in range(size):
        places[i] = i
        target[i] = i == heaviest
        trial[i] = start[i] = weights[members[i]] / total

    lowest = math.inf
    steepest = math.inf
    length = 1.0
    is_last = False
    for _ in range(MOST_PASSES):
        loss = _expand(mixture, trial, model, block)
        steepness = 0.0
        for i in range(size):
            steepness = max(steepness, -model[size, i])
        if is_last:  # This step gains almost nothing, but sets unused weights to exactly 0.
            if loss <= lowest + CONVERGED * abs(lowest):
                copy(start, trial)
            break
        # Avoid steps to where a probability is near 0: the loss is so steep that leaving is slow.
        if loss < lowest and steepness < 2 * steepest + 1:
            lowest = loss
            steepest = steepness
            length = 1.0
            copy(start, trial)
            gain = -descend(mixture.solver, model, places, target, size)
            is_last = gain <= CONVERGED * abs(loss)
        else:
            length = 0.75 * length * length  # Shorten the step a little at first, then ever faster.
            if length < 1e-12:
                break
        for i in range(size):
            trial[i] = (1 - length) * start[i] + length * target[i]
    for i in range(size):
        weights[members[i]] = start[i]
    return 0


@inlined
def _expand(mixture: Mixture, weights: np.ndarray, model: np.ndarray, block: np.ndarray) -> float:
    """Return the loss at `weights`, and write its quadratic model there.

    `model` gets a matrix M, for which w'Mw is the change of the loss at w, and a row of slopes.
    """
    size = weights.size
    loss = 0.0
    truth = mixture.truth
    cell_weights = mixture.cell_weights
    # Three rows of the block, after the members'
    means = size
    slopes = size + 1
    roots = size + 2
    clear(model)
    for start in range(0, truth.size, BLOCK):
        n = min(BLOCK, truth.size - start)
        first = np.uint64(start)
        for row in range(n):
            block[means, row] = 0.0
        for i in range(size):
            member = mixture.members[i]
            weight = weights[i]
            for row in range(n):
                cell = first + np.uint64(row)
                own = abs(1 - truth[cell] - mixture.outputs[member, cell])
                block[i, row] = own
                block[means, row] += weight * own

        for row in range(n):
            weight_of_row = cell_weights[first + np.uint64(row)]
            probability = block[means, row] + EPSILON
            loss = plus(loss, -weight_of_row * log(probability))
            block[slopes, row] = -weight_of_row / probability
            block[roots, row] = math.sqrt(weight_of_row) / probability

        for i in range(size):
            total = 0.0
            for row in range(n):
                departure = block[i, row] - block[means, row]
                total = plus(total, departure * block[slopes, row])
                block[i, row] = departure * block[roots, row]
            model[size, i] += total
            for j in range(i + 1):
                total = 0.0
                for row in range(n):
                    total = plus(total, block[i, row] * block[j, row])
                model[i, j] += total
    for i in range(size):
        for j in range(i + 1):  # Weights sum to 1, so the linear part fits into the matrix.
            model[i, j] = model[j, i] = (model[i, j] + model[size, i] + model[size, j]) / 2
    return loss
