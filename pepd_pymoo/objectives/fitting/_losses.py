"""The log loss and the absolute error of a weighted mean, and the best weights for the first."""

import math

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined, kernel
from pepd_pymoo._compile._llvm import clear, copy, plus
from pepd_pymoo._compile._structs import unpack
from pepd_pymoo.objectives.fitting._mixture import Mixture, list_members
from pepd_pymoo.objectives.fitting._simplex import descend

EPSILON = float(np.finfo(float).eps)  # scikit-learn keeps probabilities so far from 0 and 1
BLOCK = 256  # rows that are worked on together, so that they stay in the cache
CONVERGED = 1e-8  # the relative gain of a last step, which leaves about its square
MOST_PASSES = 200
ROOT_OF_HALF = int(np.sqrt(0.5).view(np.int64))
SERIES = tuple(2 / power for power in range(19, 0, -2))


@kernel
def _log(x: float) -> float:
    """Return the logarithm of a positive number. Unlike `math.log`, it runs in vectors."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - ROOT_OF_HALF) >> 52
    near_one = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio, series = (near_one - 1) / (near_one + 1), 0.0
    for coefficient in SERIES:  # of 2 atanh
        series = series * (ratio * ratio) + coefficient
    return np.int32(exponent) * math.log(2) + series * ratio


@callback
def judge_log_loss(address: int) -> int:
    """The mean is the probability of the truth, or of the other class where `truth` is 0."""
    mixture, error = unpack(address, Mixture), 0.0
    for cell in range(mixture.mean.size):
        chance = abs(1 - mixture.truth[cell] - mixture.mean[cell])
        error = plus(error, -mixture.stakes[cell] * _log(min(max(chance, EPSILON), 1 - EPSILON)))
    mixture.result.error = error
    return 0


@callback
def judge_absolute(address: int) -> int:
    mixture, error = unpack(address, Mixture), 0.0
    for cell in range(mixture.mean.size):
        error = plus(error, mixture.stakes[cell] * abs(mixture.mean[cell] - mixture.truth[cell]))
    mixture.result.error = error
    return 0


@callback
def fit_log_loss(address: int) -> int:
    """Move to the lowest point of the loss's quadratic model until it stays."""
    mixture = unpack(address, Mixture)
    size = list_members(mixture.weights, mixture.members)
    members, weights = mixture.members, mixture.weights
    model, block = np.empty((size + 1, size)), np.empty((size + 3, BLOCK))
    trial, start, target = np.empty(size), np.empty(size), np.empty(size)
    places, total, heaviest = np.empty(size, np.uint32), 0.0, 0
    for i in range(size):
        total += weights[members[i]]
        heaviest = i if weights[members[i]] > weights[members[heaviest]] else heaviest
    for i in range(size):
        places[i], target[i] = i, i == heaviest
        trial[i] = start[i] = weights[members[i]] / total

    lowest, steepest, length, is_last = math.inf, math.inf, 1.0, False
    for _ in range(MOST_PASSES):
        loss, steepness = _expand(mixture, trial, model, block), 0.0
        for i in range(size):
            steepness = max(steepness, -model[size, i])
        if is_last:  # It gains too little to show, but leaves exact zeros.
            if loss <= lowest + CONVERGED * abs(lowest):
                copy(start, trial)
            break
        # Next to a probability of 0 the log loss is a wall, which Newton's steps leave slowly.
        if loss < lowest and steepness < 2 * steepest + 1:
            lowest, steepest, length = loss, steepness, 1.0
            copy(start, trial)
            gain = -descend(mixture.solver, model, places, target, size)
            is_last = gain <= CONVERGED * abs(loss)
        else:
            length *= 0.75 * length
            if length < 1e-12:
                break
        for i in range(size):
            trial[i] = (1 - length) * start[i] + length * target[i]
    for i in range(size):
        weights[members[i]] = start[i]
    return 0


@inlined
def _expand(mixture: Mixture, weights: np.ndarray, model: np.ndarray, block: np.ndarray) -> float:
    """Return the loss. Make `model` the M whose w'Mw is its change, and a row of slopes."""
    size, loss, truth, stakes = weights.size, 0.0, mixture.truth, mixture.stakes
    means, slopes, roots = size, size + 1, size + 2  # rows of the block, after the members'
    clear(model)
    for start in range(0, truth.size, BLOCK):
        n, first = min(BLOCK, truth.size - start), np.uint64(start)
        for row in range(n):
            block[means, row] = 0.0
        for i in range(size):
            member, weight = mixture.members[i], weights[i]
            for row in range(n):
                cell = first + np.uint64(row)
                own = abs(1 - truth[cell] - mixture.outputs[member, cell])
                block[i, row] = own
                block[means, row] += weight * own

        for row in range(n):
            stake, chance = stakes[first + np.uint64(row)], block[means, row] + EPSILON
            loss = plus(loss, -stake * _log(chance))
            block[slopes, row], block[roots, row] = -stake / chance, math.sqrt(stake) / chance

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
