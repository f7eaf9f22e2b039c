"""The transfer set for distillation: synthetic rows, labelled by the teacher."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._types import Floats
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator._rows import LabelledRows
from pepd_pymoo.estimator.trees._answers import Trees, stack_rows
from pepd_pymoo.estimator.trees._synthetic import draw_parents, mix_parents
from pepd_pymoo.models._adapters import Matrix

MOST_ROWS = 1_000_000
# The trees are compared on a sample of about this many numbers, within these limits on its rows.
GRAM_NUMBERS = 4_000_000
GRAM_ROWS = 500, 10_000


class TransferSet(NamedTuple):
    """Synthetic rows with their answers, and the real rows that they came from."""

    X: Matrix
    answers: Floats  # the teacher's
    importance: Floats  # weights that undo the uneven drawing; they sum to the real rows' weights
    real_X: Matrix
    real_weights: Floats
    real_answers: Floats  # the full model's
    n_groups: int  # among the real rows
    known_leaves: dict[int, NDArray[np.int32]]  # by tree, since a tolerance refits several subsets

    def leaves(self, trees: Trees, members: list[int]) -> list[NDArray[np.int32]]:
        """Return, for each of the `members`, the leaf in which each synthetic row ends."""
        new = [member for member in members if member not in self.known_leaves]
        self.known_leaves.update(zip(new, trees.leaves(self.X, new), strict=True))
        return [self.known_leaves[member] for member in members]

    def join(self, other: "TransferSet", trees: Trees, members: list[int]) -> "TransferSet":
        """Return the rows of both sets, with their leaves in some `members`."""
        leaves = zip(self.leaves(trees, members), other.leaves(trees, members), strict=True)
        return TransferSet(
            X=None,  # A refit needs only the leaves.
            answers=np.vstack([self.answers, other.answers]),
            importance=np.append(self.importance, other.importance),
            real_X=stack_rows([self.real_X, other.real_X]),
            real_weights=np.append(self.real_weights, other.real_weights),
            real_answers=np.vstack([self.real_answers, other.real_answers]),
            n_groups=self.n_groups + other.n_groups,
            known_leaves=dict(zip(members, map(np.concatenate, leaves), strict=True)),
        )

    def gram(self, trees: Trees) -> Floats:
        """Return the mean product of every two trees' differences from the teacher, on a sample."""
        count = np.clip(GRAM_NUMBERS // len(trees.values) // trees.width, *GRAM_ROWS)
        rows = np.unique(np.linspace(0, len(self.answers) - 1, count).astype(np.intp))
        leaves = trees.leaves(self.X[rows], range(len(trees.values)))
        target = self.answers[rows]
        differences = np.empty((len(leaves), *target.shape))
        for table, own, out in zip(trees.values, leaves, differences, strict=True):
            np.subtract(table.take(own, axis=0), target, out=out)
        flat = differences.reshape(len(leaves), -1)
        return flat @ flat.T / len(rows)


def draw_transfer_set(
    trees: Trees,
    rows: LabelledRows,
    teacher_weights: Floats,
    share: float,
    rng: np.random.Generator,
) -> TransferSet:
    """Draw synthetic rows around the real `rows`, which get this `share` of the total number."""
    X = trees.adapter.matrix(rows.X)
    groups = np.asarray(rows.groups)
    weights = rows.weights_or_ones()
    real_answers = trees.answer(X, trees.weights)
    odds = weights
    if trees.width > 1:
        uncertainty = np.sqrt((1 - np.einsum("ij,ij->i", real_answers, real_answers)).clip(0))
        odds = weights * (uncertainty + constants.EVEN_ODDS * uncertainty.mean() + 1e-9)
    parents = draw_parents(trees, X, groups, odds, _count_rows(trees, X, share), rng)
    importance = (weights / odds)[parents[:, 0]]
    importance *= weights.sum() / importance.sum()
    synthetic = mix_parents(X, parents, trees.adapter.categorical(), rng)
    answers = trees.answer(synthetic, teacher_weights)
    n_groups = len(np.unique(groups))
    return TransferSet(synthetic, answers, importance, X, weights, real_answers, n_groups, {})


def _count_rows(trees: Trees, X: Matrix, share: float) -> int:
    """Return how many synthetic rows to draw, so that pruning stays quicker than training."""
    first = trees.adapter.members[0]
    # What a row costs, in answers of a shallow tree. The divisors are measured times.
    n_columns = X.shape[1] if isinstance(X, np.ndarray) else 4 * X.nnz / X.shape[0]
    per_tree = max(first.tree_.max_depth / 40, 1) + trees.width / 50
    cost = max(len(trees.values), 100) * per_tree + n_columns / 8
    # Trees that draw their splits train three times faster than those that search for them.
    per_row = constants.ROWS_PER_TRAINING_ROW / (3 if first.splitter == "random" else 1)
    count = max(constants.LEAST_ANSWERS / cost, per_row * first.tree_.n_node_samples[0])
    count = min(share * min(count, MOST_ROWS), constants.MOST_PER_REAL_ROW * X.shape[0])
    return int(np.ceil(count))
