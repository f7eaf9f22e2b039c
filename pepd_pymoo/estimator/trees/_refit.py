"""Refits the leaves of a few trees, so that their mean stands in for the teacher."""

from typing import Any

import numpy as np

from pepd_pymoo._compile._jit import kernel
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator.trees._answers import Floats, Trees
from pepd_pymoo.estimator.trees._leaves import Leaves
from pepd_pymoo.estimator.trees._nodes import rebuild
from pepd_pymoo.estimator.trees._transfer_set import TransferSet

N_SCALINGS = 20


def refit_trees(
    trees: Trees, kept: list[int], transfer: TransferSet, scarce: list[Any], members: list[Any]
) -> None:
    """Give new leaves to `members`, which are copies of the `kept` trees."""
    classes = list(getattr(trees.adapter.model, "classes_", ()))
    columns = [classes.index(label) for label in scarce]
    students = [
        Leaves(member.tree_, of_rows, _ridge(member.tree_, len(kept), transfer, columns))
        for member, of_rows in zip(members, trees.leaves(transfer.X, kept), strict=True)
    ]
    real_shares = transfer.real_weights / transfer.real_weights.sum()
    mean = real_shares @ transfer.real_answers
    occupied = [  # the share of the real rows in each leaf, over all the kept trees
        np.bincount(leaves, real_shares / len(kept), len(student.homes))
        for student, leaves in zip(students, trees.leaves(transfer.real_X, kept), strict=True)
    ]
    limits, merge = (0.0, 1.0), constants.MERGE
    if trees.width == 1:
        limits = float(min(map(np.min, trees.values))), float(max(map(np.max, trees.values)))
    if trees.settings.tolerance is not None:
        merge = constants.MERGE_FOR_TOLERANCE
    n_sweeps = np.clip(100 // len(kept), *constants.SWEEPS)
    sweeps = trees.settings.progress(f"Refitting {len(kept)} trees", range(n_sweeps))
    _backfit(students, transfer, occupied, mean, limits, merge, sweeps)

    if trees.width > 1:
        probabilities = transfer.teacher.astype(np.float32)
        for student in students:
            student.smooth(probabilities, constants.SMOOTHING)
    values = np.vstack([student.values[student.homes] for student in students])
    if trees.width > 1:
        values = _match_probabilities(values, np.concatenate(occupied), mean, transfer.n_groups)
    else:
        values = (values + mean - np.concatenate(occupied) @ values).clip(*limits)
    tables = np.split(values, np.cumsum([len(student.homes) for student in students])[:-1])
    for member, student, table in zip(members, students, tables, strict=True):
        member.tree_ = rebuild(member, table, student.homes)


def _backfit(
    students: list[Leaves],
    transfer: TransferSet,
    occupied: list[np.ndarray],
    mean: Floats,
    limits: tuple[float, float],
    merge: float,
    sweeps: Any,
) -> None:
    """Fit one tree at a time to what the others leave unexplained, by ridge regression.

    Left at that, the trees would answer nearer to the middle than the teacher does, and so overrate
    a rare class. After each sweep, the goal is shifted by what they miss of the `mean` on the real
    rows, and stretched by what they miss of their slope on the teacher.
    """
    n_kept, shares = len(students), transfer.importance / transfer.importance.sum()
    centre = shares @ transfer.teacher
    teacher = (transfer.teacher - centre).astype(np.float32)
    weighted = teacher * shares.astype(np.float32)[:, None]
    variance = np.einsum("ij,ij", weighted, teacher, dtype=float)
    # Both are on the scale of the trees' sum.
    goal = (n_kept * (transfer.target - centre)).astype(np.float32)
    residuals, weights = goal.copy(), np.ones(len(goal), np.float32)
    for student in students:
        student.subtract(student.values - centre, residuals)
    # That of an untouched tree. The labels have no say in it, as they have none in the check.
    tree_error = n_kept * np.square((goal - residuals) / n_kept - teacher, dtype=float).sum()
    coverage = min(transfer.n_groups / students[0].tree.n_node_samples[0], 1)
    slope = constants.SLOPE - constants.SOFTENING * coverage / max(n_kept, 10)
    if len(mean) == 1:  # For an accurate regressor, any other slope would outweigh its own error.
        slope = 1.0
    for sweep in sweeps:
        answers = (goal - residuals) / n_kept
        if len(mean) > 1:
            leads = np.empty(len(goal), np.float32)
            _narrowest_leads(transfer.target, answers, centre, leads)
            weights = np.exp(-constants.CLOSE_CALLS * leads) + np.float32(constants.LEAST_WEIGHT)
            weights /= weights.mean()
        if sweep and variance:
            pairs = zip(occupied, students, strict=True)
            shift = mean - sum(share @ each.values[each.homes] for share, each in pairs)
            stretch = slope - np.einsum("ij,ij", weighted, answers, dtype=float) / variance
            change = n_kept * (np.float32(stretch) * teacher + shift.astype(np.float32))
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
    return len(transfer.target) * (constants.RIDGE * n_kept / transfer.n_groups + unseen)


def _match_probabilities(values: Floats, occupied: Floats, mean: Floats, n_rows: int) -> Floats:
    """Scale each class's probability in all leaves, until it has this `mean` on the real rows.

    This is iterative proportional fitting. One row's worth of each class holds its factor at 1.
    """
    factors, prior = np.ones(len(mean)), 1 / n_rows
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
        winner, lead = 0, 1.0
        for column in range(target.shape[1]):
            winner = column if target[row, column] > target[row, winner] else winner
        for column in range(target.shape[1]):
            if column != winner:
                own = answers[row, winner] + centre[winner] - answers[row, column] - centre[column]
                lead = min(lead, own, target[row, winner] - target[row, column])
        out[row] = max(lead, 0.0)
