"""Recognises an ensemble of trees, and finds the leaves in which rows end."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.tree import BaseDecisionTree

from pepd_pymoo.models._adapters import Adapter
from pepd_pymoo.models._wrappers import unwrap


def holds_trees(adapter: Adapter) -> bool:
    """Tell whether all members are trees of one ensemble, with one output over all its classes."""
    return not adapter.mixed and all(
        isinstance(member, BaseDecisionTree)
        and member.n_outputs_ == 1
        and member.tree_.value.shape[2] == getattr(adapter.model, "n_classes_", 1)
        for member in adapter.members
    )


def find_leaves(model: BaseEstimator, X: object) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield two arrays for each tree: the training rows per leaf, and the leaf of each row of `X`.

    A model that is neither a tree nor an ensemble of trees yields nothing.
    """
    unwrapped = unwrap(model)
    if isinstance(tree := unwrapped.ensemble, BaseDecisionTree):
        yield _leaf_sizes(tree), tree.apply(unwrapped.transform(X))
        return
    if not unwrapped.has_members:
        return
    adapter = unwrapped.adapter
    if adapter.mixed or not isinstance(adapter.members[0], BaseDecisionTree):
        return
    rows = adapter.prepare(unwrapped.transform(X))
    for member, tree in enumerate(adapter.members):
        yield _leaf_sizes(tree), adapter.ask(member, "apply", rows)


def _leaf_sizes(member: BaseDecisionTree) -> np.ndarray:
    """Return the number of training rows in each leaf, by node. Inner nodes get 0."""
    tree = member.tree_
    return np.where(tree.children_left < 0, tree.n_node_samples, 0)
