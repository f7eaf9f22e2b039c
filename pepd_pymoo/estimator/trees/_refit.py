"""Refits the leaves of a few trees, so that their mean stands in for the teacher."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._compile._jit import kernel
from pepd_pymoo._types import Floats
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator.trees._answers import Trees
from pepd_pymoo.estimator.trees._leaves import Leaves
from pepd_pymoo.estimator.trees._transfer_set import TransferSet

N_SCALINGS = 20


def refit_trees(
    trees: Trees, kept: list[int], transfer: TransferSet, scarce: Sequence[Any]
) -> list[tuple[Floats, NDArray[np.int32]]]:
    """Return, for each kept tree, new values for its nodes, and the leaf that each merged into."""
    classes = list(getattr(trees.adapter.model, "classes_", ()))
    columns = [classes.index(label) for label in scarce]
    students = []
    for member, of_rows in zip(kept, transfer.leaves(trees, kept), strict=True):
        tree = trees.adapter.members[member].tree_
        students.append(Leaves(tree, of_rows, _ridge(tree, len(kept), transfer, columns)))
    real_shares = transfer.real_weights / transfer.real_weights.sum()
    mean = real_shares @ transfer.real_answers
    occupied = [  # the share of the real rows in each leaf, over all the kept trees
        np.bincount(leaves, real_shares / len(kept), len(student.homes))
        for student, leaves in zip(students, trees.leaves(transfer.real_X, kept), strict=True)
    ]
    limits = 0.0, 1.0
    if trees.width == 1:
        limits = float(min(map(np.min, trees.values))), float(max(map(np.max, trees.values)))
    merge = constants.MERGE if trees.settings.tolerance is None else constants.MERGE_FOR_TOLERANCE
    n_sweeps = np.clip(100 // len(kept), *constants.SWEEPS)
    sweeps = trees.settings.progress(f"Refitting {len(kept)} trees", range(n_sweeps))
    _backfit(students, transfer, occupied, mean, limits, merge, sweeps)

    if trees.width > 1:
        probabilities = transfer.answers.astype(np.float32)
        for student in students:
            student.smooth(probabilities, constants.SMOOTHING)
    values = np.vstack([student.values[student.homes] for student in students])
    if trees.width > 1:
        values = _match_probabilities(values, np.concatenate(occupied), mean, transfer.n_groups)
    else:
        values = (values + mean - np.concatenate(occupied) @ values).clip(*limits)
    tables = np.split(values, np.cumsum([len(student.homes) for student in students])[:-1])
    return [(table, student.homes) for table, student in zip(tables, students, strict=True)]


def _backfit(
    students: list[Leaves],
    transfer: TransferSet,
    occupied: list[np.ndarray],
    mean: Floats,
    limits: tuple[float, float],
    merge: float,
    sweeps: Iterable[int],
) -> None:
    """Fit one tree at a time to what the others leave unexplained, by ridge regression.

    Left at that, the trees would answer nearer to the middle than the teacher does, and so overrate
    a rare class. After each sweep, the goal is shifted by what they miss of the `mean` on the real
    rows, and stretched by what they miss of their slope on the teacher.
    """
    n_kept = len(students)
    # Single precision halves the memory traffic of probabilities. A regressor's unit may be any.
    dtype = np.float32 if len(mean) > 1 else np.float64
    shares = transfer.importance / transfer.importance.sum()
    centre = shares @ transfer.answers
    teacher = (transfer.answers - centre).astype(dtype)
    weighted = teacher * shares.astype(dtype)[:, None]
    variance = np.einsum("ij,ij", weighted, teacher, dtype=float)
    # The goal and the residuals are on the scale of the trees' sum.
    goal = n_kept * teacher
    residuals = goal.copy()
    weights = np.ones(len(goal), np.float32)
    for student in students:
        student.subtract(student.values - centre, residuals)
    # The squared error of a tree before the refit. It scales the threshold for merging leaves.
    tree_error = np.square(residuals, dtype=float).sum() / n_kept
    coverage = min(transfer.n_groups / students[0].tree.n_node_samples[0], 1)
    slope = constants.SLOPE - constants.SOFTENING * coverage / max(n_kept, 10)
    if len(mean) == 1:  # For an accurate regressor, any other slope would outweigh its own error.
        slope = 1.0
    for sweep in sweeps:
        answers = (goal - residuals) / n_kept
        if len(mean) > 1:
            leads = np.empty(len(goal), np.float32)
            _narrowest_leads(transfer.answers, answers, centre, leads)
            weights = np.exp(-constants.CLOSE_CALLS * leads) + np.float32(constants.LEAST_WEIGHT)
            weights /= weights.mean()
        if sweep and variance:
            pairs = zip(occupied, students, strict=True)
            shift = mean - sum(share @ each.values[each.homes] for share, each in pairs)
            stretch = slope - np.einsum("ij,ij", weighted, answers, dtype=float) / variance
            change = n_kept * (dtype(stretch) * teacher + shift.astype(dtype))
            goal += change
            residuals += change
        for student in students:
            student.fit(residuals, weights, limits)
        if sweep == 1:
            for student in students:
                student.merge(residuals, weights, merge * tree_error / student.tree.n_leaves)


def _ridge(tree: Any, n_kept: int, transfer: TransferSet, scarce: list[int]) -> Floats:
    """Return as how many synthetic rows each node's trained value counts.

    The training rows of a `scarce` class count in full, because no synthetic rows stand for them.
    """
    shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    unseen = shares * tree.value[:, 0, scarce].sum(axis=1)
    return len(transfer.answers) * (constants.RIDGE * n_kept / transfer.n_groups + unseen)


def _match_probabilities(values: Floats, occupied: Floats, mean: Floats, n_rows: int) -> Floats:
    """Scale each class's probability in all leaves, until it has this `mean` on the real rows.

    This is iterative proportional fitting. One row's worth of each class holds its factor at 1.
    """
    factors = np.ones(len(mean))
    prior = 1 / n_rows
    for _ in range(N_SCALINGS):
        found = factors * ((occupied / (values @ factors)) @ values)
        factors *= (mean + prior) / (found + prior * factors)
    return values * factors / (values @ factors)[:, None]


@kernel
def _narrowest_leads(
    target: np.ndarray, answers: np.ndarray, centre: np.ndarray, out: np.ndarray
) -> None:
    """Find how narrowly the target's class wins, in the target or among the centred `answers`."""
    for row in range(out.size):
        winner = 0
        lead = 1.0
        for column in range(target.shape[1]):
            winner = column if target[row, column] > target[row, winner] else winner
        for column in range(target.shape[1]):
            if column != winner:
                own = answers[row, winner] + centre[winner] - answers[row, column] - centre[column]
                lead = min(lead, own, target[row, winner] - target[row, column])
        out[row] = max(lead, 0.0)
