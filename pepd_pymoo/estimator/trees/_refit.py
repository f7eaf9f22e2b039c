"""Refits the leaves of a few trees, so that their mean stands in for the teacher."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._compile._jit import kernel
from pepd_pymoo._types import Floats
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator.trees._answers import Trees
from pepd_pymoo.estimator.trees._leaves import Leaves
from pepd_pymoo.estimator.trees._nodes import Tree
from pepd_pymoo.estimator.trees._transfer_set import TransferSet

N_SCALINGS = 20  # rounds of iterative proportional fitting


def refit_trees(
    trees: Trees, kept: list[int], transfer: TransferSet, scarce: Sequence[object]
) -> list[tuple[Floats, NDArray[np.int32]]]:
    """Return, for each kept tree, new values for its nodes, and the leaf that each merged into."""
    classes = list(getattr(trees.adapter.model, "classes_", ()))
    scarce_columns = [classes.index(label) for label in scarce]
    students = []
    for member, row_leaves in zip(kept, transfer.leaves(trees, kept), strict=True):
        tree = trees.adapter.members[member].tree_
        ridge = _ridge(tree, len(kept), transfer, scarce_columns)
        students.append(Leaves(tree, row_leaves, ridge))

    row_shares = transfer.real_weights / transfer.real_weights.sum()
    mean = row_shares @ transfer.real_answers
    # Each leaf's weight in the kept trees' mean answer on the real rows.
    leaf_shares: list[np.ndarray] = []
    for student, leaves in zip(students, trees.leaves(transfer.real_X, kept), strict=True):
        leaf_shares.append(np.bincount(leaves, row_shares / len(kept), student.tree.node_count))
    _backfit(trees, students, transfer, leaf_shares, mean)

    if trees.width > 1:
        probabilities = transfer.answers.astype(np.float32)
        for student in students:
            student.smooth(probabilities, constants.SMOOTHING)
    # Last, the leaves of all trees are adjusted together, to give the full model's mean answer.
    values = np.vstack([student.values[student.merged_into] for student in students])
    shares = np.concatenate(leaf_shares)
    if trees.width > 1:
        values = _match_probabilities(values, shares, mean, transfer.n_groups)
    else:
        values = (values + mean - shares @ values).clip(*_value_limits(trees))
    ends = np.cumsum([student.tree.node_count for student in students])
    tables = np.split(values, ends[:-1])
    return [(table, student.merged_into) for table, student in zip(tables, students, strict=True)]


def _backfit(
    trees: Trees,
    students: list[Leaves],
    transfer: TransferSet,
    leaf_shares: list[np.ndarray],
    mean: Floats,
) -> None:
    """Fit one tree at a time to what the others leave unexplained, by ridge regression.

    That alone would pull the answers towards their mean, and so overrate a rare class. So between
    sweeps the goal is shifted until the trees give the `mean` answer on the real rows, and
    stretched until their answers have the wanted slope against the teacher's.
    """
    n_kept = len(students)
    limits = _value_limits(trees)
    slope = _wanted_slope(students, transfer)
    # Single precision halves the memory traffic. A regressor's values may need more digits.
    dtype = np.float32 if trees.width > 1 else np.float64
    shares = transfer.importance / transfer.importance.sum()
    centre = shares @ transfer.answers
    teacher = (transfer.answers - centre).astype(dtype)
    weighted = teacher * shares.astype(dtype)[:, None]
    variance = np.einsum("ij,ij", weighted, teacher, dtype=float)
    # The goal and the residuals are on the scale of the trees' sum.
    goal = n_kept * teacher
    residuals = goal.copy()
    for student in students:
        student.subtract(student.values - centre, residuals)
    # The squared error of a tree before the refit. It scales the threshold for merging leaves.
    tree_error = np.square(residuals, dtype=float).sum() / n_kept
    merge = constants.MERGE if trees.settings.tolerance is None else constants.MERGE_FOR_TOLERANCE
    n_sweeps = np.clip(100 // n_kept, *constants.SWEEPS)
    for sweep in trees.settings.progress(f"Refitting {n_kept} trees", range(n_sweeps)):
        answers = (goal - residuals) / n_kept
        weights = _close_call_weights(transfer.answers, answers, centre)
        if sweep > 0 and variance:
            shift = mean - _mean_answer(students, leaf_shares)
            stretch = slope - np.einsum("ij,ij", weighted, answers, dtype=float) / variance
            change = n_kept * (dtype(stretch) * teacher + shift.astype(dtype))
            goal += change
            residuals += change
        for student in students:
            student.fit(residuals, weights, limits)
        if sweep == 1:
            for student in students:
                student.merge(residuals, weights, merge * tree_error / student.tree.n_leaves)


def _value_limits(trees: Trees) -> tuple[float, float]:
    """Return the range of a leaf's values. A regressor stays within its trained leaves."""
    if trees.width > 1:
        return 0.0, 1.0
    return float(min(map(np.min, trees.values))), float(max(map(np.max, trees.values)))


def _wanted_slope(students: list[Leaves], transfer: TransferSet) -> float:
    """Return the slope that the kept trees' answers should have against the teacher's."""
    if transfer.answers.shape[1] == 1:
        return 1.0  # For an accurate regressor, any other slope would outweigh its own error.
    coverage = min(transfer.n_groups / students[0].tree.n_node_samples[0], 1)
    return constants.SLOPE - constants.SOFTENING * coverage / max(len(students), 10)


def _mean_answer(students: list[Leaves], leaf_shares: list[np.ndarray]) -> Floats:
    """Return the kept trees' mean answer on the real rows."""
    pairs = zip(leaf_shares, students, strict=True)
    return np.sum([shares @ each.values[each.merged_into] for shares, each in pairs], axis=0)


def _close_call_weights(target: Floats, answers: np.ndarray, centre: Floats) -> np.ndarray:
    """Return row weights that are highest where a class wins narrowly. Regressors get ones."""
    if target.shape[1] == 1:
        return np.ones(len(target), np.float32)
    leads = np.empty(len(target), np.float32)
    _narrowest_leads(target, answers, centre, leads)
    weights = np.exp(-constants.CLOSE_CALLS * leads) + np.float32(constants.LEAST_WEIGHT)
    return weights / weights.mean()


def _ridge(tree: Tree, n_kept: int, transfer: TransferSet, scarce: list[int]) -> Floats:
    """Return the weight of each node's trained value, in synthetic rows.

    The training rows of a `scarce` class count in full, because no synthetic rows stand for them.
    """
    shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    unseen = shares * tree.value[:, 0, scarce].sum(axis=1)
    return len(transfer.answers) * (constants.RIDGE * n_kept / transfer.n_groups + unseen)


def _match_probabilities(values: Floats, leaf_shares: Floats, mean: Floats, n_rows: int) -> Floats:
    """Scale each class's probability in all leaves, until it has this `mean` on the real rows.

    This is iterative proportional fitting. A prior of one row pulls each factor towards 1.
    """
    factors = np.ones(len(mean))
    prior = 1 / n_rows
    for _ in range(N_SCALINGS):
        found = factors * ((leaf_shares / (values @ factors)) @ values)
        factors *= (mean + prior) / (found + prior * factors)
    return values * factors / (values @ factors)[:, None]


@kernel
def _narrowest_leads(
    target: np.ndarray, answers: np.ndarray, centre: np.ndarray, out: np.ndarray
) -> None:
    """Write into `out` the lead of each row's winning class in `target` over the runner-up.

    If that class leads by less in `answers` + `centre`, the smaller lead counts, down to 0.
    """
    for row in range(out.size):
        winner = 0
        lead = 1.0
        for column in range(target.shape[1]):
            if target[row, column] > target[row, winner]:
                winner = column
        for column in range(target.shape[1]):
            if column != winner:
                own = answers[row, winner] + centre[winner] - answers[row, column] - centre[column]
                lead = min(lead, own, target[row, winner] - target[row, column])
        out[row] = max(lead, 0.0)
