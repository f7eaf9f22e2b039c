"""The weights of least absolute error, by the simplex method with Barrodale and Roberts' steps.

The error is linear between the planes on which a weight or a row's residual is 0. Its least value
is at a corner, where as many planes meet as there are free weights. Each step leaves one plane, and
follows the others for as long as the error falls. The members' planes are numbered first, and then
the rows'.
"""

from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._llvm import clear, plus
from pepd_pymoo._compile._structs import Packed, unpack
from pepd_pymoo.objectives.fitting._mixture import Mixture, list_members, new_mixture

JITTER = 1e-10  # of the best member's error. It parts planes that tie, so that steps cannot cycle.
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
        merged = [
            misses @ (rows.cell_weights * (side * residuals > 0) * ~is_apart) for side in (1, -1)
        ]
        cell_weights = np.append(rows.cell_weights[is_apart], [1, 1])
        outputs = np.ascontiguousarray(np.column_stack([misses[:, is_apart], *merged]))
        few = new_mixture(len(misses))._replace(
            outputs=outputs,
            truth=0 * cell_weights,
            cell_weights=cell_weights,
            weights=np.ones(len(misses)),
        )
        packed = Packed(few)
        fit_absolute(packed.address)
        has_crossed = (np.sign(residuals) * (few.weights @ misses) < 0) & ~is_apart
        if not has_crossed.any():
            return np.bincount(np.flatnonzero(used), few.weights / few.weights.sum(), start.size)
        is_apart |= has_crossed


class Corner(NamedTuple):
    """Where the search stands. The arrays have an entry for each member, row or plane."""

    best: int  # the member with the least error of its own
    alone: np.ndarray  # each member's own error
    planes: np.ndarray  # those that meet here. planes[best] stands for the weights' sum.
    edges: np.ndarray  # [i] leaves planes[i] by 1, along the others. [best] holds the weights.
    gaps: np.ndarray  # to all planes: the weights, and then the residuals
    rates: np.ndarray  # at which the gaps change along the chosen edge
    pulls: np.ndarray  # each row's weight, with the sign of its residual
    gradient: np.ndarray


@callback
def fit_absolute(address: int) -> int:
    """Give the members that have weight the weights of least absolute error."""
    mixture = unpack(address, Mixture)
    size = list_members(mixture.weights, mixture.members)
    corner = _best_member_alone(mixture, size)
    least_alone = corner.alone[corner.best]
    crossings = np.empty((2, corner.gaps.size))
    crossed = np.empty(corner.gaps.size, np.int64)
    normal = np.empty(size)

    for _ in range(MOST_STEPS * size):
        _update_gradient(mixture, corner)
        leaving, side, fall = _steepest_edge(mixture, corner)
        if leaving < 0 or least_alone == 0:
            break
        _set_rates(mixture, corner, leaving, side)
        count = _list_crossings(mixture, corner, fall, crossings, crossed)
        entering = _last_crossing(crossings, crossed, count, fall)
        if entering < 0:
            break
        step = max(-corner.gaps[entering] / corner.rates[entering], 0.0)
        for plane in range(corner.gaps.size):
            corner.gaps[plane] += step * corner.rates[plane]
        corner.gaps[entering] = 0.0
        corner.planes[leaving] = entering
        _set_normal(mixture, entering, normal)
        _pivot(corner.edges, leaving, normal, side * corner.rates[entering])

    for j in range(size):  # The corner was found with jitter, but lies on the true planes.
        weight = corner.edges[corner.best, j]
        is_noise = weight * corner.alone[j] < NOISE * least_alone
        mixture.weights[mixture.members[j]] = 0.0 if is_noise else max(weight, 0.0)
    return 0


@inlined
def _residual(mixture: Mixture, place: int, row: int) -> float:
    return mixture.outputs[mixture.members[place], row] - mixture.truth[row]


@inlined
def _best_member_alone(mixture: Mixture, size: int) -> Corner:
    n_rows = mixture.truth.size
    alone = np.empty(size)
    best = 0
    for i in range(size):
        own = mixture.outputs[mixture.members[i]]
        error = 0.0
        for row in range(n_rows):
            error = plus(error, mixture.cell_weights[row] * abs(own[row] - mixture.truth[row]))
        alone[i] = error
        best = i if error < alone[best] else best
    corner = Corner(
        best=best,
        alone=alone,
        planes=np.empty(size, np.int64),
        edges=np.empty((size, size)),
        gaps=np.empty(size + n_rows),
        rates=np.empty(size + n_rows),
        pulls=np.empty(n_rows),
        gradient=np.empty(size),
    )
    clear(corner.pulls)
    clear(corner.gradient)
    for i in range(size):
        corner.planes[i] = i
        corner.gaps[i] = i == best
        for j in range(size):
            corner.edges[i, j] = 1.0 * (j == i) - (j == best and i != best)
    draw = 1
    for row in range(n_rows):
        draw = draw * 48271 % (2**31 - 1)  # Lehmer's generator
        jitter = JITTER * alone[best] * (draw / 2**30 - 1)
        corner.gaps[size + row] = _residual(mixture, best, row) + jitter
    return corner


@inlined
def _update_gradient(mixture: Mixture, corner: Corner) -> None:
    """Allow for the rows whose residual has changed its sign."""
    size = corner.alone.size
    residuals = corner.gaps[size:]
    for row in range(residuals.size):
        pull = mixture.cell_weights[row] * ((residuals[row] > 0) - 1.0 * (residuals[row] < 0))
        if pull != corner.pulls[row]:
            for j in range(size):
                corner.gradient[j] += (pull - corner.pulls[row]) * _residual(mixture, j, row)
            corner.pulls[row] = pull


@inlined
def _steepest_edge(mixture: Mixture, corner: Corner) -> tuple[int, float, float]:
    """Return the edge along which the error falls fastest (or -1), its direction and that fall."""
    size = corner.alone.size
    found = -1, 1.0, 0.0
    steepest = NOISE
    for i in range(size):
        slope = length = 0.0
        for j in range(size):
            slope += corner.gradient[j] * corner.edges[i, j]
            length += corner.alone[j] * abs(corner.edges[i, j])
        row = corner.planes[i] - size
        fall = -slope if row < 0 else abs(slope) - mixture.cell_weights[row]
        if i != corner.best and fall > steepest * length:
            steepest = fall / length
            found = i, -1.0 if slope > 0 else 1.0, fall
    return found


@inlined
def _set_rates(mixture: Mixture, corner: Corner, leaving: int, side: float) -> None:
    size = corner.alone.size
    changes = corner.rates[size:]
    clear(corner.rates)
    for j in range(size):
        own = mixture.outputs[mixture.members[j]]
        rate = side * corner.edges[leaving, j]
        corner.rates[j] = rate
        if rate:
            for row in range(changes.size):
                changes[row] += rate * (own[row] - mixture.truth[row])
    for i in range(size):
        if i != corner.best and i != leaving:
            corner.rates[corner.planes[i]] = 0.0


@inlined
def _list_crossings(
    mixture: Mixture, corner: Corner, fall: float, crossings: np.ndarray, planes: np.ndarray
) -> int:
    """List the planes that lie ahead, in the form that `_last_crossing` takes, and count them."""
    size = corner.alone.size
    count = 0
    for plane in range(corner.gaps.size):
        rate = corner.rates[plane]
        distance = -corner.gaps[plane] / rate
        # No weight may become negative, so the slope rises past zero at a member's plane.
        rise = 2 * fall if plane < size else 2 * mixture.cell_weights[plane - size] * abs(rate)
        crossings[0, count] = distance
        crossings[1, count] = rise
        planes[count] = plane
        count += rate < 0 if plane < size else (distance > 0) & (rise > 0)
    return count


@inlined
def _set_normal(mixture: Mixture, plane: int, normal: np.ndarray) -> None:
    row = plane - normal.size
    for j in range(normal.size):
        normal[j] = 1.0 * (j == plane) if row < 0 else _residual(mixture, j, row)


@inlined
def _last_crossing(crossings: np.ndarray, planes: np.ndarray, count: int, fall: float) -> int:
    """Return the plane at which the slope has risen by `fall`: a weighted median, by quickselect.

    `crossings` has a row for the distance to each plane, and one for the rise of the slope there.
    """
    plane = -1
    while count:
        plane = planes[count // 2]
        pivot = crossings[0, count // 2]
        before = 0.0
        at = 0.0
        for i in range(count):
            before = plus(before, crossings[1, i] if crossings[0, i] < pivot else 0.0)
            at = plus(at, crossings[1, i] if crossings[0, i] == pivot else 0.0)
        if before < fall <= before + at:
            break
        side = 1.0 if before < fall else -1.0
        kept = 0
        fall -= (before + at) * (side > 0)
        for i in range(count):
            distance = crossings[0, i]
            crossings[1, kept] = crossings[1, i]
            crossings[0, kept] = distance
            planes[kept] = planes[i]
            kept += side * (distance - pivot) > 0
        count = kept
    return plane


@inlined
def _pivot(edges: np.ndarray, leaving: int, normal: np.ndarray, rate: float) -> None:
    """Make the edges follow a new plane, which edge `leaving` approaches at this rate."""
    for j in range(normal.size):
        edges[leaving, j] /= rate
    for i in range(normal.size):
        across = 0.0
        for j in range(normal.size):
            across += normal[j] * edges[i, j]
        if i != leaving:
            for j in range(normal.size):
                edges[i, j] -= across * edges[leaving, j]
