"""The weights of least absolute error, by the simplex method with Barrodale and Roberts' steps.

The error is linear between *walls*, where a weight or a row's residual is 0. Its least value is at
a corner, where as many walls meet as there are free weights. Each step leaves one wall, and follows
the others for as long as the error falls. The members' walls are numbered first, then the rows'.
"""

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import clear
from pepd_pymoo._compile._structs import Packed, unpack
from pepd_pymoo.objectives.fitting._losses import plus
from pepd_pymoo.objectives.fitting._mixture import Mixture, list_members, new_mixture

JITTER = 1e-10  # of the best member's error. It parts walls that tie, so that steps cannot cycle.
NOISE = 1e-13  # of a sum, relative to its terms
MOST_STEPS = 200  # for each member; a few are usual
NEAR = 3  # times sqrt(rows * members): the rows whose residual may well change its sign


def refit_absolute(rows: Mixture, start: np.ndarray) -> np.ndarray:
    """Do what `fit_absolute` does, sooner if `start` is close (after Portnoy and Koenker).

    Rows far above the blend are merged into one, and so are those far below. That can only lower
    the error, and not at all if they stay on their side. Those that do not are set apart again.
    """
    used = start > 0
    misses = rows.outputs[used]
    misses -= rows.truth
    residuals = start[used] @ misses
    last = min(int(NEAR * misses.size**0.5), residuals.size - 1)
    is_apart = abs(residuals) <= np.partition(abs(residuals), last)[last]
    while True:
        merged = [misses @ (rows.stakes * (side * residuals > 0) * ~is_apart) for side in (1, -1)]
        stakes = np.append(rows.stakes[is_apart], [1, 1])
        outputs = np.ascontiguousarray(np.column_stack([misses[:, is_apart], *merged]))
        few = new_mixture(len(misses))._replace(
            outputs=outputs, truth=0 * stakes, stakes=stakes, weights=np.ones(len(misses))
        )
        packed = Packed(few)
        fit_absolute(packed.address)
        has_crossed = (np.sign(residuals) * (few.weights @ misses) < 0) & ~is_apart
        if not has_crossed.any():
            return np.bincount(np.flatnonzero(used), few.weights / few.weights.sum(), start.size)
        is_apart |= has_crossed


@callback
def fit_absolute(address: int) -> int:
    mixture = unpack(address, Mixture)
    outputs, truth, stakes = mixture.outputs, mixture.truth, mixture.stakes
    members, size, n = mixture.members, list_members(mixture.weights, mixture.members), truth.size
    # edges[i] moves away from walls[i] by 1, and along the others. edges[best] is the corner.
    edges, walls = np.empty((size, size)), np.empty(size, np.int64)
    alone, gradient, normal, best = np.empty(size), np.empty(size), np.empty(size), 0
    gaps, rates, pulls = np.empty(size + n), np.empty(size + n), np.empty(n)
    crossings, crossed = np.empty((2, size + n)), np.empty(size + n, np.int64)
    residuals, changes, state = gaps[size:], rates[size:], 1

    for i in range(size):
        own, error = outputs[members[i]], 0.0
        for cell in range(n):
            error = plus(error, stakes[cell] * abs(own[cell] - truth[cell]))
        alone[i] = error
        best = i if error < alone[best] else best
    for i in range(size):
        walls[i], gaps[i], gradient[i] = i, i == best, 0.0
        for j in range(size):
            edges[i, j] = 1.0 * (j == i) - (j == best != i)
    for cell in range(n):
        state = state * 48271 % (2**31 - 1)  # Lehmer's generator
        jitter = JITTER * alone[best] * (state / 2**30 - 1)
        residuals[cell], pulls[cell] = outputs[members[best], cell] - truth[cell] + jitter, 0.0

    for _ in range(MOST_STEPS * size if alone[best] else 0):
        for cell in range(n):
            pull = stakes[cell] * ((residuals[cell] > 0) - 1.0 * (residuals[cell] < 0))
            if pull != pulls[cell]:
                for j in range(size):
                    gradient[j] += (pull - pulls[cell]) * (outputs[members[j], cell] - truth[cell])
                pulls[cell] = pull

        leaving, steepest, fall, side = -1, NOISE, 0.0, 1.0
        for i in range(size):
            slope, length = 0.0, 0.0
            for j in range(size):
                slope += gradient[j] * edges[i, j]
                length += alone[j] * abs(edges[i, j])
            gain = -slope if walls[i] < size else abs(slope) - stakes[walls[i] - size]
            if i != best and gain > steepest * length:
                leaving, steepest, fall, side = i, gain / length, gain, 1.0 - 2 * (slope > 0)
        if leaving < 0:
            break

        clear(rates)
        for j in range(size):
            own, rate = outputs[members[j]], side * edges[leaving, j]
            rates[j] = rate
            for cell in range(n if rate else 0):
                changes[cell] += rate * (own[cell] - truth[cell])
        for i in range(size):
            if i != best and i != leaving:
                rates[walls[i]] = 0.0
        count = 0
        for wall in range(size + n):
            rise = 2 * fall if wall < size else 2 * stakes[wall - size] * abs(rates[wall])
            crossings[0, count], crossings[1, count] = -gaps[wall] / rates[wall], rise
            crossed[count] = wall
            count += rates[wall] < 0 if wall < size else (crossings[0, count] > 0) & (rise > 0)
        entering = _last_crossing(crossings, crossed, count, fall)
        if entering < 0:
            break

        step = max(-gaps[entering] / rates[entering], 0.0)
        for wall in range(size + n):
            gaps[wall] += step * rates[wall]
        gaps[entering], walls[leaving] = 0.0, entering
        for j in range(size):
            cell = entering - size
            normal[j] = (
                1.0 * (j == entering) if cell < 0 else outputs[members[j], cell] - truth[cell]
            )
        _pivot(edges, leaving, normal, side * rates[entering])

    for j in range(size):  # The corner was found with jitter, but lies on the true walls.
        counts = edges[best, j] * alone[j] >= NOISE * alone[best]
        mixture.weights[members[j]] = max(edges[best, j], 0.0) * counts
    return 0


@inlined
def _last_crossing(crossings: np.ndarray, walls: np.ndarray, count: int, fall: float) -> int:
    """Return the wall at which the slope has risen by `fall`: a weighted median, by quickselect.

    `crossings` has a row for the distance to each wall, and one for the rise of the slope there.
    """
    wall = -1
    while count:
        wall, pivot, before, at = walls[count // 2], crossings[0, count // 2], 0.0, 0.0
        for i in range(count):
            before = plus(before, crossings[1, i] if crossings[0, i] < pivot else 0.0)
            at = plus(at, crossings[1, i] if crossings[0, i] == pivot else 0.0)
        if before < fall <= before + at:
            break
        side, kept = 1.0 if before < fall else -1.0, 0
        fall -= (before + at) * (side > 0)
        for i in range(count):
            distance = crossings[0, i]
            crossings[0, kept], crossings[1, kept], walls[kept] = (
                distance,
                crossings[1, i],
                walls[i],
            )
            kept += side * (distance - pivot) > 0
        count = kept
    return wall


@inlined
def _pivot(edges: np.ndarray, leaving: int, normal: np.ndarray, rate: float) -> None:
    """Make the edges follow a new wall, which edge `leaving` approaches at this rate."""
    for j in range(normal.size):
        edges[leaving, j] /= rate
    for i in range(normal.size):
        across = 0.0
        for j in range(normal.size):
            across += normal[j] * edges[i, j]
        for j in range(normal.size if i != leaving else 0):
            edges[i, j] -= across * edges[leaving, j]
